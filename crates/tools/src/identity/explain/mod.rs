//! One decision whole: the rules, what could be seen, each check, and all that came of it.
//!
//! It is a view of the ledger, read from the milestone before the decision. It takes no lock, and
//! writes nothing.

mod checks;
mod sequel;
mod subject;
mod words;

use std::{collections::BTreeMap, ops::ControlFlow};

use checkrein_kernel::{Action, Change, TicketId, View, observe};
use checkrein_market::Time;
use checkrein_store::{Head, Home};
use checkrein_trading::{
    Books, Citation, Decision, Description, Entry, Identities, Identity, Ledger, Record, Rules,
    Ruling,
};
use serde::Serialize;
use serde_json::Value;

use self::sequel::Follower;
pub use self::{
    checks::Check,
    sequel::{After, Sequel, Step},
    subject::Subject,
    words::Section,
};
use super::Rederived;
use crate::{Context, Failure, research::Provenance, show::story};

#[derive(Debug, Clone, Serialize)]
pub struct Explanation {
    pub account: String,
    /// Of the decision, in the account's ledger.
    pub line: u64,
    pub at: Time,
    pub identity: Identity,
    /// As it was hashed, with nothing that is unset.
    pub mandate: Value,
    /// The account as the kernel let it be seen at that moment.
    pub shown: View,
    /// The typed action, the agent's words, the verdict, and all that the kernel was told.
    pub decision: Decision,
    /// The research that it cites, or that the ticket which it redeems cited.
    pub artifact: Option<Box<Citation>>,
    /// What that rests on, once it has been [traced](Self::traced).
    pub research: Option<Provenance>,
    pub checks: Vec<Check>,
    pub rederived: Rederived,
    #[serde(flatten)]
    pub sequel: Sequel,
    /// What else its subject could have meant.
    #[serde(skip)]
    pub namesake: Option<Subject>,
}

impl Explanation {
    /// `None` if the account has no such decision.
    pub fn of(home: &Home, account: &str, subject: Subject) -> Result<Option<Self>, Failure> {
        let ledger = Ledger::of(home, account);
        let (Some((line, action)), namesake) = subject.locate(&ledger)? else { return Ok(None) };
        let milestone = Subject::origin(line, action).milestone(&ledger);
        Ok(Self::read(home, account, line, milestone)?.map(|found| Self { namesake, ..found }))
    }

    /// The decision on `line`, read from a milestone that its [origin](Subject::origin) follows.
    pub fn read(
        home: &Home,
        account: &str,
        line: u64,
        (from, mut books): (Head, Books),
    ) -> Result<Option<Self>, Failure> {
        let (ledger, mut tickets) = (Ledger::of(home, account), Tickets::default());
        let mut found: Option<(Self, Follower)> = None;
        ledger.after(from, |number, record| {
            if number < line {
                tickets.note(number, &record);
                books.fold(&record, &mut |_| {});
                return ControlFlow::Continue(());
            }
            if number == line {
                found = Self::begin(home, &books, &record, &mut tickets);
            }
            match &mut found {
                Some((explanation, follower)) => {
                    follower.take(&mut books, number, &record, &mut explanation.sequel)
                }
                None => ControlFlow::Break(()),
            }
        })?;
        let account = account.to_owned();
        Ok(found.map(|(explanation, _)| Self { account, line, ..explanation }))
    }

    /// With the sources of the artifact that it cites, from the desk of `context`.
    pub fn traced(self, context: &Context) -> Self {
        Self {
            research: self.artifact.as_ref().map(|cited| Provenance::of(context, cited)),
            ..self
        }
    }

    /// All that was known when `record` was written. `books` are from just before it.
    fn begin(
        home: &Home,
        books: &Books,
        record: &Record,
        tickets: &mut Tickets,
    ) -> Option<(Self, Follower)> {
        let Entry::Decision(decision) = &record.event else { return None };
        let rules = books.rules.as_ref()?;
        let mandate = rules.effective();
        let description = as_recorded(home, rules, record);
        let (approval, artifact) = match decision.action {
            Action::Redeem { ticket } => tickets.0.remove(&ticket).unwrap_or_default(),
            _ => (Vec::new(), decision.artifact.clone()),
        };
        let shown = observe(&books.state, &decision.facts, &mandate);
        let explanation = Self {
            account: String::new(),
            line: 0,
            at: record.at,
            identity: Identity { agent: decision.agent.clone(), ..description.identity },
            mandate: description.admission.get("mandate").cloned().unwrap_or_default(),
            artifact,
            research: None,
            checks: checks::of(&books.state, &mandate, &shown, decision),
            rederived: Rederived::of(books, decision),
            shown,
            decision: (**decision).clone(),
            sequel: Sequel { approval, ..Sequel::default() },
            namesake: None,
        };
        Some((explanation, Follower::default()))
    }
}

/// Another release may have hashed the same rules otherwise, and then its description stands.
fn as_recorded(home: &Home, rules: &Rules, record: &Record) -> Description {
    let ours = rules.describe();
    if ours.identity.hash == record.identity {
        return ours;
    }
    Identities::of(home).find(record.identity.as_str()).unwrap_or(ours)
}

/// What led up to each ticket that could still be redeemed.
#[derive(Default)]
struct Tickets(BTreeMap<TicketId, (Vec<Step>, Option<Box<Citation>>)>);

impl Tickets {
    fn note(&mut self, line: u64, record: &Record) {
        let ticket = match &record.event {
            Entry::Decision(decision) => match (&decision.verdict, decision.action) {
                (Ruling::NeedsApproval(ticket), _) => {
                    self.0.entry(ticket.id).or_default().1.clone_from(&decision.artifact);
                    ticket.id
                }
                (_, Action::Redeem { ticket }) => return drop(self.0.remove(&ticket)),
                _ => return,
            },
            Entry::Change(Change::Approved { ticket }) => *ticket,
            Entry::Change(Change::TicketEnded { ticket, .. }) => {
                return drop(self.0.remove(ticket));
            }
            _ => return,
        };
        let steps =
            story::record(record).into_iter().map(|text| Step { line, at: record.at, text });
        self.0.entry(ticket).or_default().0.extend(steps);
    }
}
