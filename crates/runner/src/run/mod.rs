//! The autonomous runner: premarket, a cycle after a closed bar, and the end of day.
//!
//! 1. An account has at most one runner, and the runner trades no other account.
//! 2. No bar is given to a model twice, whatever kills the runner.
//! 3. No lock is held while a model thinks. Stops and the flat-by time are the watcher's work, so
//!    a slow model delays neither.
//! 4. Every bound is enforced here, and none is left to a host.

mod briefing;
mod cycle;
pub(crate) mod instructions;
pub(crate) mod lanes;
mod live;
pub(crate) mod reading;
mod rules;
mod schedule;
mod settings;
mod toolbox;

use std::{
    collections::BTreeMap,
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use checkrein_kernel::{Action, ExitReason, ExitRules, Mandate};
use checkrein_market::{Session, Symbol, Time};
use checkrein_signals::Library;
use checkrein_store::{Alert, Digest, Head, Lock, Log, Severity};
use checkrein_tools::{Context, Failure, Options, Post, Role, fail, show};
use checkrein_trading::{AccountRef, Actor, Ask, Identity};

pub use self::settings::{Bounds, Decider, Settings, Trigger};
use self::{
    lanes::{Lane, Watch},
    reading::Source,
    schedule::Schedule,
};
use crate::{
    cycles::{Closing, Cycle, Cycles, Event, Kind, Record},
    memory::Memory,
    standing::Standing,
    status::Pulse,
};

/// Told of each cycle as it ends.
type Observer = Box<dyn FnMut(&Cycle)>;

pub struct Runner {
    pub(crate) context: Context,
    settings: Settings,
    pub(crate) account: String,
    /// As it was at the last step. The gate reads its own.
    mandate: Mandate,
    pub(crate) library: Arc<Library>,
    pub(crate) watch: Watch,
    pub(crate) schedule: Schedule,
    post: Post,
    pub(crate) log: Log<Memory>,
    /// Where in the log the latest cycle begins.
    begun: Head,
    pulse: Pulse,
    stop: Arc<AtomicBool>,
    observer: Option<Observer>,
    step_began: Instant,
    /// What the provider last said that it ran.
    reported_model: Option<String>,
    rules_hash: Digest,
    identity: Option<Identity>,
    /// Why each series that cannot be read cannot be.
    feed_troubles: BTreeMap<String, String>,
    /// Last, so that it is freed only once the pulse has stopped.
    _lock: Lock,
}

impl Runner {
    /// Becomes the account's runner. Setting `stop` ends whatever it is doing.
    pub fn start(
        options: Options,
        settings: Settings,
        stop: Arc<AtomicBool>,
    ) -> Result<Self, Failure> {
        let mut context = Context::new(Options { role: Some(Role::Executor), ..options });
        let (home, (file, _)) = (context.home()?, context.harness()?.mandate()?);
        let (account, mandate) = AccountRef::from(settings.account.as_deref()).find(&file)?;
        let library = context.strategies().library()?;
        let watch = Watch::of(&mut context, &library, mandate, &settings)?;
        instructions::owners_text(&context, settings.instructions.as_ref())?;
        let post = Post::of(&home, account);
        // A process that asks whether there is a runner holds this lock for a moment.
        let (path, patience) = (post.lock_path(), std::time::Duration::from_millis(300));
        let Some(lock) = home.disk().hold(&path, patience)? else {
            fail!("account {account} already has a runner; `checkrein run --status` shows it")
        };
        let mut runner = Self {
            context,
            account: account.to_owned(),
            mandate: mandate.clone(),
            library,
            schedule: Schedule::of(mandate, &watch),
            watch,
            log: Cycles::of(&home, account).0,
            begun: Head::default(),
            pulse: Pulse::start(&post, settings.decider.to_string()),
            post,
            settings,
            stop,
            observer: None,
            step_began: Instant::now(),
            reported_model: None,
            rules_hash: Digest::default(),
            identity: None,
            feed_troubles: BTreeMap::new(),
            _lock: lock,
        };
        runner.name_agent(None)?;
        runner.recover()?;
        Ok(runner)
    }

    pub fn observe(&mut self, observer: impl FnMut(&Cycle) + 'static) {
        self.observer = Some(Box::new(observer));
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Reads the log, and ends a cycle that a kill or a failed write left open.
    fn recover(&mut self) -> Result<(), Failure> {
        self.log.refresh()?;
        if let Some((began, _)) = self.log.state().running {
            let failure = Some("the runner ended during it".into());
            let closing = Closing { failure, is_interrupted: true, ..Closing::default() };
            self.push(began, Event::Ended(Box::new(closing)));
        }
        Ok(self.log.commit()?)
    }

    /// Does all that is due by the home's clock. Its own cost is counted from `began`.
    pub(crate) fn step(&mut self, source: Source<'_>, began: Instant) -> Result<(), Failure> {
        self.step_began = began;
        if !self.close_day()? {
            return Ok(());
        }
        let now = self.context.now()?;
        let hours = self.schedule.hours_at(now);
        let today = self.log.state().day.as_ref().map(|day| day.date);
        if let Some(hours) = hours.filter(|hours| Some(hours.day) > today && !self.is_stopping()) {
            self.push(now, Event::DayOpened(hours.day));
            self.standing()?;
            self.consult(Kind::Premarket, &[])?;
        }
        if !self.is_stopping() {
            self.take_bars(source)?;
        }
        Ok(self.log.commit()?)
    }

    fn take_bars(&mut self, source: Source<'_>) -> Result<(), Failure> {
        let now = self.context.now()?;
        let mut readings = self.read(source, now)?;
        let is_open = self.log.state().day.as_ref().is_some_and(|day| !day.is_closed);
        if readings.is_empty() || !is_open || self.schedule.hours_at(now).is_none() {
            return Ok(());
        }
        let standing = self.standing()?;
        if !self.settings.decider.is_model() {
            readings.retain(|reading| !reading.signals.is_empty());
            if readings.is_empty() || standing.is_barred {
                return Ok(());
            }
            return self.follow_rules(now, &readings, standing);
        }
        readings.retain(|reading| {
            let may_enter = self.settings.trigger == Trigger::Bar || !reading.signals.is_empty();
            standing.held.contains(&reading.scan.symbol) || (may_enter && !standing.is_barred)
        });
        if readings.is_empty() { Ok(()) } else { self.consult(Kind::Bar, &readings) }
    }

    pub(crate) fn standing(&mut self) -> Result<Standing, Failure> {
        let standing = Standing::of(&mut self.context, AccountRef::Name(&self.account))?;
        self.rules_hash = standing.identity;
        Ok(standing)
    }

    /// The hours of the day that has been opened and not closed.
    pub(crate) fn open_day(&self) -> Option<Session> {
        let day = self.log.state().day.as_ref().filter(|day| !day.is_closed)?;
        // A changed mandate can take a day's hours away, and it must end all the same.
        let whole = || self.schedule.calendar.whole_day(day.date);
        Some(self.schedule.hours(day.date).unwrap_or_else(whole))
    }

    /// Ends the day if that is due, however long ago. Returns false until the account is flat.
    fn close_day(&mut self) -> Result<bool, Failure> {
        let now = self.context.now()?;
        let Some(hours) = self.open_day().filter(|hours| hours.close <= now) else {
            return Ok(true);
        };
        if self.watch.shortest.is_intraday() && !self.flatten(hours.close)? {
            return Ok(false);
        }
        self.push(now, Event::DayClosed);
        self.standing()?;
        self.consult(Kind::EndOfDay, &[])?;
        self.log.commit()?;
        Ok(true)
    }

    /// Cancels and closes what Checkrein began before `deadline` in the run's symbols, unless its
    /// strategy holds overnight. Returns whether all of that is gone.
    fn flatten(&mut self, deadline: Time) -> Result<bool, Failure> {
        let mut turn = self.context.harness()?.turn(AccountRef::Name(&self.account))?;
        let is_due = |symbol: Symbol, since: Time, rules: Option<ExitRules>| {
            self.watch.lanes.iter().any(|lane| lane.instrument.symbol == symbol)
                && since <= deadline
                && !rules.is_some_and(|rules| rules.overnight)
        };
        let (state, now) = (turn.state(), turn.facts().now);
        let entries = state.entries().filter(|entry| {
            entry
                .terms
                .is_some_and(|terms| is_due(entry.contract.symbol, terms.sent_at, terms.exit_rules))
        });
        let entries: Vec<_> = entries.collect();
        let positions = state.positions.iter().filter(|held| {
            !held.was_adopted()
                && is_due(held.lot.contract.symbol, held.trade.opened_at, held.exit_rules)
        });
        let is_flat = entries.is_empty() && positions.clone().next().is_none();
        // The kernel carries a close through once it has begun, and none can begin in a shut market.
        let is_open = |contract| turn.facts().market(contract).is_some_and(|one| one.is_open(now));
        let closes = positions.filter(|held| held.closing.is_none() && is_open(held.lot.contract));
        let reason = ExitReason::EndOfDay;
        let actions: Vec<_> = (entries.iter().filter(|entry| entry.pending.is_none()))
            .map(|entry| Action::Cancel { order: entry.id })
            .chain(closes.map(|held| Action::Close {
                contract: held.lot.contract,
                keep: 0,
                reason,
            }))
            .collect();
        for action in actions {
            turn.act(&Ask::new(Actor::Duty, action));
        }
        Ok(is_flat)
    }

    fn push(&mut self, at: Time, event: Event) {
        self.log.push(&Record { at, event });
    }

    fn alert(&self, now: Time, severity: Severity, code: &str, text: String) {
        self.post.home.alert(&Alert::new(now, severity, &self.account, code, text));
    }

    /// Notes that a series cannot be read, or with `None` that it can.
    fn note_feed(&mut self, lane: Lane, trouble: Option<&Failure>, now: Time) {
        let Some(why) = trouble else { return drop(self.feed_troubles.remove(&lane.to_string())) };
        if self.feed_troubles.is_empty() && !self.pulse.had_trouble() {
            let text = format!("the runner cannot read {lane}: {why}");
            self.alert(now, Severity::Warning, "runner_no_bars", text);
        }
        self.feed_troubles.insert(lane.to_string(), why.0.clone());
    }
}

/// What it does, in a sentence.
impl fmt::Display for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lanes = &self.watch.lanes;
        let lanes = if lanes.len() > 8 {
            format!("{} series", lanes.len())
        } else {
            show::listed(lanes, "")
        };
        let strategies = show::listed(&self.watch.strategies, "");
        write!(
            f,
            "{} trades account {} on {lanes}, with {strategies}",
            self.settings.decider, self.account
        )
    }
}

impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Runner({self})")
    }
}
