//! From an action to the broker and back: admit, write the intent, check the halt, send.

use checkrein_brokers::Urgency;
use checkrein_kernel::{
    Action, Admitted, Answer, Change, Duty, Intent, OptionChange, OptionTrade, OrderId, Refusal,
    Request, Roll, Source, Ticket, TicketId, Verdict, admit, duties,
};
use checkrein_market::{Duration, Time};
use checkrein_store::Severity;

use crate::{Actor, Agent, Citation, Decision, Entry, Ruling, Turn, requests::Receipt};

/// Bounds on one turn's duties. The watcher goes on with whatever is left.
const MOST_DUTIES: usize = 200;
const DUTY_TIME: Duration = Duration::seconds(5);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ask {
    pub by: Actor,
    pub action: Action,
    pub rationale: String,
    pub request_id: Option<String>,
    pub artifact: Option<Box<Citation>>,
}

impl Ask {
    pub fn new(by: Actor, action: Action) -> Self {
        Self { by, action, rationale: String::new(), request_id: None, artifact: None }
    }
}

/// `repeat` marks the earlier result of a request that was recognised as a retry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// For a close, the order is its market exit once that has been sent.
    Sent {
        order: OrderId,
        answer: Answer,
        repeat: bool,
    },
    Ticket {
        ticket: TicketId,
        repeat: bool,
    },
    Refused(Vec<Refusal>),
}

impl Outcome {
    pub fn is_accepted(&self) -> bool {
        matches!(self, Self::Sent { answer: Answer::Accepted, .. })
    }
}

impl From<Receipt> for Outcome {
    fn from(receipt: Receipt) -> Self {
        match receipt {
            Receipt::Order(order, answer) => {
                let answer =
                    answer.unwrap_or_else(|| Answer::Unknown("the broker has not answered".into()));
                Self::Sent { order, answer, repeat: true }
            }
            Receipt::Ticket(ticket) => Self::Ticket { ticket, repeat: true },
        }
    }
}

impl Turn<'_> {
    /// Decides on one action and carries it out, with whatever duties follow from it.
    pub fn act(&mut self, ask: &Ask) -> Outcome {
        self.catch_up(self.urgency(ask.by, &ask.action));
        let outcome = match self.books().requests.find(ask, self.state(), self.facts.now) {
            Ok(Some(receipt)) => receipt.into(),
            Ok(None) => self.decide_in_time(ask),
            Err(refusal) => self.rule(ask, None, refusal.into()),
        };
        let followed = self.do_duties();
        let _ = self.commit();
        // A close begins by taking its legs away, but what the caller cares about is the exit.
        let closed = match ask.action {
            Action::Close { contract, .. } | Action::Reduce { contract, .. } => Some(contract),
            Action::Place(proposal) => Some(proposal.contract),
            _ => None,
        };
        let continues = |action: &Action| matches!(action, Action::Close { contract, .. } if Some(*contract) == closed);
        let last_step = followed
            .into_iter()
            .rfind(|(action, step)| continues(action) && matches!(step, Outcome::Sent { .. }));
        match (&outcome, last_step) {
            (Outcome::Sent { order, repeat: false, .. }, Some((_, step))) if !order.is_entry() => {
                step
            }
            _ => outcome,
        }
    }

    fn urgency(&self, by: Actor, action: &Action) -> Urgency {
        match action {
            _ if by == Actor::Owner => Urgency::Owner,
            Action::Close { .. } | Action::Reduce { .. } | Action::Cancel { .. } => Urgency::Exit,
            Action::Place(proposal) if self.state().is_exit(proposal) => Urgency::Exit,
            _ => Urgency::Ordinary,
        }
    }

    /// A report that was used again does for looking, but a decision gets a new one.
    pub(crate) fn catch_up(&mut self, urgency: Urgency) {
        if self.account.broker.renew(urgency) {
            self.gather();
            self.do_duties();
        }
    }

    /// A decision that went stale, or straddled the day's end, is made again on fresh facts.
    fn decide_in_time(&mut self, ask: &Ask) -> Outcome {
        let is_exit = |turn: &Self| matches!(&ask.action, Action::Place(proposal) if turn.state().is_exit(proposal));
        let was_exit = is_exit(self);
        match self.decide(ask) {
            // What was asked as an exit never goes as an entry, should its position vanish.
            Outcome::Sent { order, answer: Answer::Unsent(_), .. }
                if !matches!(ask.action, Action::Redeem { .. }) && was_exit == is_exit(self) =>
            {
                // An entry may need the new day begun. An exit would only be overtaken by its duty.
                if order.is_entry()
                    && matches!(ask.action, Action::Place(_) | Action::Modify { .. })
                {
                    self.do_duties();
                }
                // The first try recorded how much to shed, and must not be added to.
                let closing = self.books().state.positions.iter().find_map(|position| {
                    let contract = position.lot.contract;
                    let closing = position.closing.filter(|_| ask.action.reduces(position))?;
                    Some(Action::Close { contract, keep: closing.keep, reason: closing.reason })
                });
                self.decide(&Ask { action: closing.unwrap_or(ask.action), ..ask.clone() })
            }
            outcome => outcome,
        }
    }

    fn decide(&mut self, ask: &Ask) -> Outcome {
        self.raise_accidents();
        let regime = self.prepare(&ask.action);
        let verdict = match admit(self.state(), &self.facts, &self.mandate, &ask.action) {
            Verdict::Admitted(admitted) => match self.too_blind_for(ask, admitted.request()) {
                Some(source) => Refusal::Unreadable { source }.into(),
                None => Verdict::Admitted(admitted),
            },
            verdict => verdict,
        };
        self.rule(ask, regime, verdict)
    }

    /// The source without which the state that admitted `request` may itself be wrong.
    fn too_blind_for(&self, ask: &Ask, request: &Request) -> Option<Source> {
        let contract = match *request {
            Request::Place(order) => Some(order.contract),
            _ => self.state().order(request.order()).map(|order| order.contract),
        };
        let is_behind = contract.and_then(|contract| self.withheld(contract)).is_some();
        match (request, ask.action) {
            // Without the broker's word on what has filled, even an exit could open a position.
            _ if !self.can_read(Source::Broker) => Some(Source::Broker),
            _ if is_behind && !request.order().is_entry() => Some(Source::Broker),
            _ if self.can_read(Source::Ledger) => None,
            // Nothing is left to tell which exits are already working.
            (Request::Place(_), _) => {
                self.facts.broker.foreign_orders.is_none().then_some(Source::Orders)
            }
            // The terms that the change was judged against may be old ones.
            (_, Action::Modify { .. }) => (ask.by == Actor::Agent).then_some(Source::Ledger),
            _ => None,
        }
    }

    fn rule(&mut self, ask: &Ask, regime: Option<String>, verdict: Verdict) -> Outcome {
        let Ask { by, action, rationale, request_id, artifact } = ask.clone();
        let decision = Decision {
            by,
            action,
            rationale,
            request_id,
            artifact,
            regime,
            agent: if by == Actor::Agent {
                self.wiring.vantage.agent.clone()
            } else {
                Agent::default()
            },
            verdict: Ruling::from(&verdict),
            facts: self.facts.clone(),
        };
        self.push(Entry::Decision(Box::new(decision)));
        match verdict {
            Verdict::Admitted(admitted) => {
                if let Some(option) = OptionTrade::begun_by(admitted.intent(), &self.facts) {
                    self.push(Entry::Change(OptionChange::Began(option).into()));
                }
                self.send(admitted)
            }
            Verdict::NeedsApproval(ticket) if self.commit().is_ok() => {
                // No agent is there to tell the owner of a roll's ticket.
                if let Some(Roll { from, to, .. }) = ticket.roll {
                    let Ticket { id, expires, .. } = *ticket;
                    let text = format!(
                        "{from} is due to roll into {to}; run `checkrein approve {id}` by {expires}, or it is kept"
                    );
                    self.alert(Severity::Warning, "roll_ticket", text);
                }
                Outcome::Ticket { ticket: ticket.id, repeat: false }
            }
            Verdict::NeedsApproval(_) => {
                Outcome::Refused(vec![Refusal::Unreadable { source: Source::Ledger }])
            }
            Verdict::Refused(refusals) => Outcome::Refused(refusals),
        }
    }

    fn send(&mut self, admitted: Admitted) -> Outcome {
        let (intent, order) = (*admitted.intent(), admitted.request().order());
        let doubted = match intent.request {
            Request::Place(exit) if intent.closing.is_some() => {
                self.doubt(exit.contract).and(Some(exit.contract))
            }
            _ => None,
        };
        // An exit that was admitted without the ledger has an id that needs none.
        let unrecorded = !self.can_read(Source::Ledger);
        if unrecorded {
            self.note_unrecorded(intent, &Answer::Unknown("its sender did not hear back".into()));
        }
        let answer = if !unrecorded && self.commit().is_err() {
            Answer::Unsent("the ledger could not be written".into())
        } else if intent.terms.is_some() && self.wiring.home.is_halted() {
            Answer::Unsent("trading was halted".into())
        } else if self.present() >= admitted.expires() {
            Answer::Unsent("the decision was too old".into())
        } else {
            self.account.broker.send(admitted)
        };
        if unrecorded {
            self.note_unrecorded(intent, &answer);
        }
        self.push(Entry::Change(Change::Answered { order, answer: answer.clone() }));
        self.gather();
        if let (Some(stock), Answer::Accepted | Answer::Unknown(_)) = (doubted, &answer) {
            self.alert_on_remainder(stock);
        }
        Outcome::Sent { order, answer, repeat: false }
    }

    fn note_unrecorded(&mut self, intent: Intent, answer: &Answer) {
        let account = &mut *self.account;
        account.unrecorded.note(&account.ledger.state().state, intent, answer);
    }

    /// Carries out what is due, and returns each action with its outcome.
    pub(crate) fn do_duties(&mut self) -> Vec<(Action, Outcome)> {
        let mut done = Vec::new();
        for _ in 0..MOST_DUTIES {
            let now = self.facts.now;
            let is_ready = |duty: &Duty| !matches!(duty, Duty::Act(action) if self.account.backoff.holds(action, now));
            let due = self
                .can_read(Source::Broker)
                .then(|| duties(self.state(), &self.facts, &self.mandate));
            match due.into_iter().flatten().find(is_ready) {
                Some(Duty::Record(change)) => {
                    self.push(Entry::Change(change));
                    self.settle_rules();
                }
                Some(Duty::Act(action)) if self.has_time_for(&action, &done) => {
                    let urgency = self.urgency(Actor::Duty, &action);
                    // A new report may show that it is no longer due.
                    if self.account.broker.renew(urgency) {
                        self.gather();
                        continue;
                    }
                    let outcome = self.decide(&Ask::new(Actor::Duty, action));
                    self.account.backoff.note(action, &outcome, now);
                    done.push((action, outcome));
                }
                _ => break,
            }
        }
        done
    }

    /// A slow broker must not keep the lock for long, but a close is never left half done for that.
    fn has_time_for(&self, action: &Action, done: &[(Action, Outcome)]) -> bool {
        let allowed =
            if matches!(action, Action::Close { .. }) { DUTY_TIME + DUTY_TIME } else { DUTY_TIME };
        done.is_empty() || self.gathered_at - self.began < allowed
    }

    /// An accidental or adopted position may be gone before the turn ends, and with it the concern.
    fn raise_accidents(&mut self) {
        if self.state().positions.iter().any(|held| held.is_accidental() || held.was_adopted()) {
            self.raise_concerns();
        }
    }
}

/// Duties that have just failed, so that the watcher does not repeat them every second.
#[derive(Debug, Default)]
pub(crate) struct Backoff(Vec<Failure>);

#[derive(Debug)]
struct Failure {
    action: Action,
    at: Time,
    wait: Duration,
}

impl Backoff {
    const FIRST: Duration = Duration::seconds(1);
    const LONGEST: Duration = Duration::seconds(16);

    fn holds(&self, action: &Action, now: Time) -> bool {
        self.0.iter().any(|failure| failure.action == *action && now < failure.at + failure.wait)
    }

    fn note(&mut self, action: Action, outcome: &Outcome, now: Time) {
        let earlier = self.0.iter().find(|failure| failure.action == action);
        let wait = match (outcome, earlier) {
            (Outcome::Sent { answer: Answer::Accepted, .. } | Outcome::Ticket { .. }, _) => None,
            // What had no effect is decided again at once, and after that each second.
            (Outcome::Sent { answer: Answer::Unsent(_), .. }, None) => Some(Duration::ZERO),
            (Outcome::Sent { answer: Answer::Unsent(_), .. }, _) | (_, None) => Some(Self::FIRST),
            (_, Some(last)) => Some((last.wait + last.wait).clamp(Self::FIRST, Self::LONGEST)),
        };
        self.0.retain(|failure| {
            failure.action != action && now - failure.at <= Self::LONGEST + Self::LONGEST
        });
        self.0.extend(wait.map(|wait| Failure { action, at: now, wait }));
    }
}
