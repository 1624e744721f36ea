//! Forward tests: a strategy trades a paper account of its own, on terms that are fixed first.
//!
//! Only those terms are stored. The results are read from the account's ledger.

mod account;
mod benchmark;
mod verdict;

use std::time::Duration as Wait;

use checkrein_kernel::{BrokerKind, MandateFile};
use checkrein_market::{Calendar, Date, StrategyName, Time, Timeframe};
use checkrein_signals::{SignalKind, Status, Strategy};
use checkrein_store::{Digest, Durability, Home};
use checkrein_tools::{Context, Failure, Strategies, fail, show};
use checkrein_trading::AccountRef;
use serde::{Deserialize, Serialize};

pub use self::{
    benchmark::Benchmark,
    verdict::{Standing, Verdict},
};

const FORMAT: u32 = 1;
const FILE: &str = "forward.json";
const LOCK_PATIENCE: Wait = Wait::from_secs(30);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ForwardTests {
    format: u32,
    /// Oldest first.
    pub tests: Vec<ForwardTest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ForwardTest {
    pub strategy: StrategyName,
    /// Of the text under test.
    pub hash: Digest,
    pub account: String,
    /// The first day whose signals are taken.
    pub start: Date,
    pub required_days: u32,
    pub required_trades: u32,
    /// Whether `pick` trades it. Otherwise `run` does.
    pub is_nightly: bool,
    /// The most entries in a night.
    pub picks: usize,
    /// What the backtest led one to expect, or why there is none.
    pub benchmark: Benchmark,
    /// Trades that were opened before this are not its own.
    pub begun_at: Time,
    pub stopped_at: Option<Time>,
}

/// The terms of a new test.
#[derive(Debug, Clone)]
pub struct Start<'a> {
    pub strategy: &'a Strategy,
    /// A paper or practice account to give over to it. Without one, a new one is added.
    pub account: Option<&'a str>,
    /// The account whose limits the new one copies.
    pub like: Option<&'a str>,
    pub start: Option<Date>,
    pub days: u32,
    pub trades: u32,
    pub picks: usize,
}

impl ForwardTests {
    pub fn read(home: &Home) -> Result<Self, Failure> {
        let path = home.path().join(FILE);
        match home.disk().read_json::<Self>(&path)? {
            Some(file) if file.format != FORMAT => fail!("{} is of another format", path.display()),
            file => Ok(file.unwrap_or(Self { format: FORMAT, tests: Vec::new() })),
        }
    }

    pub fn running(&self) -> impl Iterator<Item = &ForwardTest> {
        self.tests.iter().filter(|test| test.stopped_at.is_none())
    }

    /// The account that was `named`, or else the only one that no test has had. One at a broker
    /// comes before the paper account that `init` left beside it.
    pub(crate) fn trading_account<'f>(
        &self,
        file: &'f MandateFile,
        named: Option<&str>,
    ) -> Result<&'f str, Failure> {
        let accounts = file.accounts.iter();
        let free =
            accounts.filter(|(name, _)| self.tests.iter().all(|test| test.account != **name));
        let (paper, outside): (Vec<_>, Vec<_>) =
            free.partition(|(_, mandate)| mandate.broker == BrokerKind::Paper);
        match (named, outside.as_slice(), paper.as_slice()) {
            (None, [(only, _)], _) | (None, [], [(only, _)]) => Ok(only.as_str()),
            _ => Ok(AccountRef::from(named).find(file)?.0),
        }
    }

    pub fn start(context: &mut Context, terms: &Start) -> Result<ForwardTest, Failure> {
        let (home, now, strategy) = (context.home()?, context.now()?, terms.strategy);
        let (name, today) = (strategy.name, Calendar::UsStocks.trading_day(now));
        let start = terms.start.unwrap_or(today);
        if start < today {
            fail!("{start} has passed; a forward test starts today or later");
        }
        if strategy.signal == SignalKind::Manual || strategy.status == Status::Disabled {
            fail!("{name} is manual or disabled, so it has no rules to follow");
        }
        Self::change(&home, |tests| {
            if let Some(test) = tests.running().find(|test| test.strategy == name) {
                fail!("{name} has been under test since {}; `forward stop` ends that", test.start);
            }
            let is_nightly = strategy.timeframe == Timeframe::Day;
            let account = account::prepare(context, tests, terms, is_nightly)?;
            let test = ForwardTest {
                strategy: name,
                hash: Strategies::hash(strategy),
                benchmark: Benchmark::of(context, strategy, &account),
                account,
                start,
                required_days: terms.days,
                required_trades: terms.trades,
                is_nightly,
                picks: terms.picks,
                begun_at: now.max(Calendar::UsStocks.whole_day(start).open),
                stopped_at: None,
            };
            tests.tests.push(test.clone());
            Ok(test)
        })
    }

    /// No more entries are made, and its tickets end. What is open still reaches its exits, and
    /// counts.
    pub fn stop(context: &mut Context, name: &str) -> Result<ForwardTest, Failure> {
        let now = context.now()?;
        let test = Self::change(&context.home()?, |tests| {
            let running = show::listed(tests.running().map(|test| test.strategy), "none");
            let mut all = tests.tests.iter_mut().filter(|test| test.stopped_at.is_none());
            let Some(test) = all.find(|test| test.strategy.as_str() == name) else {
                fail!("no forward test of {name:?} is running; those that are: {running}")
            };
            test.stopped_at = Some(now);
            Ok(test.clone())
        })?;
        test.end_tickets(context).map_err(|why| {
            Failure(format!("the test is stopped, but a ticket of its may still wait: {why}"))
        })?;
        Ok(test)
    }

    fn change<T>(
        home: &Home,
        change: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let path = home.path().join(FILE);
        let lock = home.disk().hold(&path.with_extension("lock"), LOCK_PATIENCE)?;
        let Some(_lock) = lock else { fail!("another forward test is being started; try again") };
        let mut tests = Self::read(home)?;
        let changed = change(&mut tests)?;
        home.disk().write_json(&path, &tests, Durability::Synced)?;
        Ok(changed)
    }
}

impl ForwardTest {
    /// `pick` approved them for the test, so they must not outlive it.
    fn end_tickets(&self, context: &mut Context) -> Result<(), Failure> {
        if !context.harness()?.account_names()?.contains(&self.account) {
            return Ok(());
        }
        let mut turn = context.harness()?.turn(AccountRef::Name(&self.account))?;
        let tickets = turn.state().tickets.iter();
        let own = tickets.filter(|ticket| ticket.proposal.setup == Some(self.strategy));
        for id in own.map(|ticket| ticket.id).collect::<Vec<_>>() {
            turn.reject(id)?;
        }
        Ok(())
    }

    pub(crate) fn has_begun(&self, now: Time) -> bool {
        let closed = Calendar::UsStocks.last_closed(now);
        now >= self.begun_at && closed.is_some_and(|session| session.day >= self.start)
    }

    /// Fails unless the test has begun, and `strategy` is the very text under it.
    pub(crate) fn require(&self, strategy: &Strategy, now: Time) -> Result<(), Failure> {
        let (name, account) = (self.strategy, &self.account);
        if strategy.name != name {
            fail!("account {account} is kept for the forward test of {name}");
        }
        if Strategies::hash(strategy) != self.hash {
            fail!("{name} was edited after its forward test began; undo that, or start a new test");
        }
        if !self.has_begun(now) {
            fail!("the forward test of {name} begins after the close of {}", self.start);
        }
        Ok(())
    }
}
