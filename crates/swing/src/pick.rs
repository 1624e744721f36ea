//! From a night's screen to tickets for the next open.
//!
//! It calls the tools that any agent does, as the rule follower would for each candidate in turn.
//! What it has already picked is read from the ledger, so running it again adds nothing.

use std::{fmt, time::Duration as Wait};

use checkrein_kernel::{Mandate, OrderId, TicketEnding, TicketId};
use checkrein_market::{StrategyName, Symbol, Time, Timeframe};
use checkrein_signals::{Candidate, Library, Screen, SignalKind};
use checkrein_store::{Alert, Severity};
use checkrein_tools::{Context, Failure, SavedScreen, Screener, Strategies, Tool, fail, show};
use checkrein_trading::{AccountRef, TicketFate};
use serde::Serialize;
use serde_json::{Value, json};

use crate::ForwardTests;

/// After this many refusals the cause is the account's, and more would only fill the ledger.
const MOST_REFUSALS: usize = 5;
const LOCK_PATIENCE: Wait = Wait::from_secs(60);

/// What to pick. With no strategies named, it is each activated daily strategy, and each forward test.
#[derive(Debug, Clone)]
pub struct Evening {
    pub strategies: Vec<String>,
    pub account: Option<String>,
    /// The most entries for each strategy.
    pub count: usize,
}

/// One strategy's evening on one account.
#[derive(Debug, Clone, Serialize)]
pub struct Night {
    pub strategy: StrategyName,
    pub account: String,
    /// `None` if it could not be screened.
    #[serde(skip)]
    pub screen: Option<Screen>,
    pub picks: Vec<Picked>,
    /// What kept it from being screened or picked.
    pub failure: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Picked {
    pub symbol: Symbol,
    #[serde(flatten)]
    pub fate: Fate,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Fate {
    Ticket {
        ticket: TicketId,
        terms: String,
        approved: bool,
    },
    Sent {
        order: OrderId,
    },
    /// It was never proposed.
    Passed {
        why: String,
    },
    Refused {
        why: String,
    },
}

/// What an account has already done about a strategy.
struct Taken {
    /// Held, ordered or ticketed by any strategy, or turned down tonight.
    symbols: Vec<Symbol>,
    /// This strategy's entries and tickets since the close.
    tonight: usize,
}

impl Evening {
    /// One strategy's failure is in its [`Night`], and does not stop the others.
    pub fn run(&self, context: &mut Context) -> Result<Vec<Night>, Failure> {
        let (library, home) = (context.strategies().library()?, context.home()?);
        // Two at once would each find that nothing had been picked yet.
        let path = home.path().join("pick.lock");
        let lock = home.disk().hold(&path, LOCK_PATIENCE)?;
        let Some(_lock) = lock else { fail!("another pick is running; try again") };
        let (screener, tests) = (Screener::of_home(context)?, ForwardTests::read(&home)?);
        let now = context.now()?;
        let mut nights: Vec<Night> = Vec::new();
        for (strategy, account) in self.plans(context, &library, &tests)? {
            let known = nights.iter().find(|night| night.strategy == strategy);
            let screen = known.and_then(|night| night.screen.clone());
            let mut night = Night { strategy, account, screen, picks: Vec::new(), failure: None };
            let mut work = || {
                let strategy = Strategies::find(&library, strategy.as_str())?;
                let test = tests.running().find(|test| test.account == night.account);
                test.iter().try_for_each(|test| test.require(strategy, now))?;
                if night.screen.is_none() {
                    let mut screen = screener.screen(strategy)?;
                    SavedScreen::renew(&home, strategy, None, &mut screen)?;
                    night.screen = Some(screen);
                }
                let count = test.map_or(self.count, |test| test.picks);
                night.pick(context, &screener, count, test.is_some())
            };
            night.failure = work().err().map(|failure| failure.0);
            nights.push(night);
        }
        Ok(nights)
    }

    fn plans(
        &self,
        context: &mut Context,
        library: &Library,
        tests: &ForwardTests,
    ) -> Result<Vec<(StrategyName, String)>, Failure> {
        let is_nightly = |name: &StrategyName| match library.get(name.as_str()) {
            Some(Ok(one)) => one.timeframe == Timeframe::Day && one.signal != SignalKind::Manual,
            // One that has broken or gone is a failure to report.
            _ => true,
        };
        let mut names = Vec::new();
        for name in &self.strategies {
            names.push(Strategies::find(library, name)?.name);
        }
        let (now, mut plans) = (context.now()?, Vec::new());
        if names.is_empty() {
            names.extend(context.strategies().activated()?.into_keys().filter(is_nightly));
            let due = tests.running().filter(|test| test.is_nightly && test.has_begun(now));
            let due = due.filter(|test| self.account.as_ref().is_none_or(|a| *a == test.account));
            plans.extend(due.map(|test| (test.strategy, test.account.clone())));
            if self.account.is_some() && !plans.is_empty() {
                return Ok(plans);
            }
        }
        if !names.is_empty() {
            let (file, _) = context.harness()?.mandate()?;
            let account = tests.trading_account(&file, self.account.as_deref())?;
            plans.retain(|(name, tested_on)| tested_on != account || !names.contains(name));
            plans.splice(..0, names.into_iter().map(|name| (name, account.to_owned())));
        }
        Ok(plans)
    }
}

impl Night {
    fn pick(
        &mut self,
        context: &mut Context,
        screener: &Screener,
        count: usize,
        is_test: bool,
    ) -> Result<(), Failure> {
        let Some(screen) = &self.screen else { return Ok(()) };
        if screen.is_blind() {
            fail!("no symbol could be screened for {}; run `checkrein bars sync`", screen.day);
        }
        let Some(best) = screen.candidates.first() else { return Ok(()) };
        let calendar = screener.instrument(best.symbol).calendar;
        let closed = calendar.bar_span(Time::from_date(screen.day), Timeframe::Day).1;
        let (taken, mandate) = self.taken(context, closed)?;
        let (mut left, mut refusals) = (count.saturating_sub(taken.tonight), 0);
        for candidate in &screen.candidates {
            if left == 0 || refusals == MOST_REFUSALS {
                break;
            }
            let symbol = candidate.symbol;
            let fate = if taken.symbols.contains(&symbol) {
                Fate::Passed { why: "it is held, ordered, ticketed or was turned down".into() }
            } else if !mandate.instruments.contains(&symbol)
                && !mandate.options_on.contains(&symbol)
            {
                Fate::Passed { why: "the mandate does not list it".into() }
            } else {
                let proposed = self.propose(context, mandate.id, screen, candidate, is_test);
                proposed.unwrap_or_else(|failure| Fate::Refused { why: failure.0 })
            };
            left -= usize::from(matches!(fate, Fate::Ticket { .. } | Fate::Sent { .. }));
            if matches!(fate, Fate::Refused { .. }) {
                refusals += 1;
                // It may have failed after its ticket was made, and that one then counts.
                left = left.min(count.saturating_sub(self.taken(context, closed)?.0.tonight));
            }
            self.picks.push(Picked { symbol, fate });
        }
        Ok(())
    }

    fn taken(&self, context: &mut Context, closed: Time) -> Result<(Taken, Mandate), Failure> {
        let turn = context.harness()?.turn(AccountRef::Name(&self.account))?;
        let (state, setup) = (turn.state(), Some(self.strategy));
        let notes = turn.books().tickets.iter().filter(|note| {
            let ticket = &note.ticket;
            ticket.proposal.setup == setup && ticket.for_open.unwrap_or(ticket.expires) > closed
        });
        let rejected = TicketFate::Ended(TicketEnding::Rejected);
        let ticketed = notes.clone().filter(|note| note.fate != rejected);
        let ordered = state.entries().filter(|order| {
            order.terms.is_some_and(|terms| terms.setup == setup && terms.sent_at >= closed)
        });
        let trades = state.positions.iter().map(|position| &position.trade);
        let trades = trades.chain(turn.books().lessons.latest.iter().map(|closed| &closed.trade));
        let entered = trades.filter(|trade| trade.setup == setup && trade.opened_at >= closed);
        let tonight: std::collections::BTreeSet<_> = (ticketed
            .map(|it| it.ticket.proposal.contract))
        .chain(ordered.map(|order| order.contract))
        .chain(entered.map(|trade| trade.contract))
        .map(|contract| contract.symbol.underlying())
        .collect();
        let others = state.contracts().chain(notes.map(|note| note.ticket.proposal.contract));
        let symbols = others
            .map(|contract| contract.symbol.underlying())
            .chain(tonight.iter().copied())
            .collect();
        Ok((Taken { symbols, tonight: tonight.len() }, turn.mandate().clone()))
    }

    fn propose(
        &self,
        context: &mut Context,
        account: u64,
        screen: &Screen,
        &Candidate { symbol, side, rank, .. }: &Candidate,
        is_test: bool,
    ) -> Result<Fate, Failure> {
        let fetch = json!({"symbol": symbol, "timeframe": "daily", "record": true});
        let bars = Tool::call_for_json(context, "bars_fetch", fetch)?.get("path").cloned();
        let asked = json!({"bars": bars, "symbol": symbol, "strategy": self.strategy, "side": side, "accountId": account});
        let plan = Tool::call_for_json(context, "order_plan", asked)?;
        let Some(Value::Object(mut order)) = plan.get("placeOrder").cloned() else {
            fail!("{}", text(&plan, "sizing"))
        };
        if let Some(Value::String(rationale)) = order.get_mut("rationale") {
            let (count, day) = (screen.candidates.len(), screen.day);
            *rationale += &format!("; ranked {rank} of {count} on {day}");
        }
        let placed = Tool::call_for_json(context, "place_order", order.into())?;
        let id = |key| placed.get(key).cloned().unwrap_or_default();
        match text(&placed, "status") {
            "needs_approval" => {
                self.ticket(context, serde_json::from_value(id("ticketId"))?, is_test)
            }
            // One whose outcome is unknown may be live, so no other takes its place.
            "accepted" | "unknown" => {
                Ok(Fate::Sent { order: serde_json::from_value(id("orderId"))? })
            }
            "refused" => {
                let refusals =
                    placed.get("refusals").and_then(Value::as_array).into_iter().flatten();
                let worded = |one| format!("[{}] {}", text(one, "code"), text(one, "message"));
                fail!("{}", refusals.map(worded).collect::<Vec<_>>().join("; "))
            }
            status => fail!("{status}: {}", text(&placed, "detail")),
        }
    }

    fn ticket(&self, context: &mut Context, id: TicketId, is_test: bool) -> Result<Fate, Failure> {
        let home = context.home()?;
        let mut turn = context.harness()?.turn(AccountRef::Name(&self.account))?;
        let terms = show::ticket(turn.waiting_ticket(id)?);
        let approved = is_test && !turn.mandate().in_force().any(Mandate::is_real);
        if approved {
            turn.approve(id)?;
        } else {
            let text = format!("{} picked {terms}\nSee `checkrein approve`.", self.strategy);
            let now = turn.facts().now;
            home.alert(&Alert::new(now, Severity::Warning, &self.account, "pick_waits", text));
        }
        Ok(Fate::Ticket { ticket: id, terms, approved })
    }
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value.get(key).and_then(Value::as_str).unwrap_or_default()
}

impl fmt::Display for Night {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headline = self.screen.as_ref().map_or(self.strategy.to_string(), Screen::headline);
        write!(f, "{headline}. Account {}.", self.account)?;
        for Picked { symbol, fate } in &self.picks {
            match fate {
                Fate::Ticket { terms, approved: false, .. } => write!(f, "\n  {terms}"),
                Fate::Ticket { terms, .. } => write!(f, "\n  {terms} (approved: a forward test)"),
                Fate::Sent { order } => write!(f, "\n  {symbol} sent as order {order}"),
                Fate::Passed { why } => write!(f, "\n  {symbol} passed over: {why}"),
                Fate::Refused { why } => write!(f, "\n  {symbol} refused: {why}"),
            }?;
        }
        if let Some(screen) = &self.screen {
            if !screen.candidates.is_empty() && self.picks.is_empty() && self.failure.is_none() {
                write!(f, "\n  Tonight's picks have been made already.")?;
            }
            screen.warnings().try_for_each(|warning| write!(f, "\n  Note: {warning}"))?;
        }
        self.failure.iter().try_for_each(|why| write!(f, "\n  Failed: {why}"))
    }
}
