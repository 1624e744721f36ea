//! Runs by a home's own clock: once, or until it is stopped.

use std::{thread, time::Instant};

use checkrein_market::{Duration, StrategyName, Time};
use checkrein_store::{Realm, Severity};
use checkrein_tools::Failure;
use checkrein_trading::{AccountRef, Simulation};

use super::{Runner, lanes::Lane, reading::Source, schedule::Schedule};
use crate::cycles::Event;

const NAP: std::time::Duration = std::time::Duration::from_millis(50);
/// How long a broker is given to finish a bar, and how often it is asked after that.
const SETTLE: Duration = Duration::seconds(2);
/// How long after its time a bar is waited for.
const PATIENCE: Duration = Duration::seconds(60);
/// Between the attempts of an end of day to get flat, and after a step that failed.
const RETRY: Duration = Duration::seconds(10);

impl Runner {
    /// Does what is due now. Returns what could not be read, if anything.
    pub fn once(&mut self) -> Result<Option<String>, Failure> {
        let done = self.live_step();
        let trouble = self.trouble(&done);
        self.pulse.beat(trouble.clone());
        done.map(|()| trouble)
    }

    /// Goes on until it is stopped. A step that fails is reported to `warn`, and tried again.
    pub fn run(&mut self, mut warn: impl FnMut(&str)) -> Result<(), Failure> {
        self.accept_instructions()?;
        // A simulated home's bars never change, so they are parsed once. Each step reports any fault.
        if let Ok(Simulation { tapes, .. }) = self.context.simulation() {
            self.watch.lanes.iter().for_each(|lane| drop(tapes.load(lane.instrument.symbol)));
        }
        let (mut due, mut trouble) = (Time::MIN, None);
        while !self.is_stopping() {
            let now = self.context.now()?;
            // A clock that was set back must not put the next step off.
            if now >= due || due - now > Duration::hours(1) {
                let done = self.live_step();
                let found = self.trouble(&done);
                if let Some(new) = found.as_ref().filter(|_| found != trouble) {
                    warn(new);
                    if done.is_err() && trouble.is_none() {
                        self.alert(
                            now,
                            Severity::Warning,
                            "runner_failing",
                            format!("the runner is failing: {new}"),
                        );
                    }
                }
                (due, trouble) = (self.next_step(now, done.is_ok()), found);
                self.pulse.beat(trouble.clone());
            }
            self.pulse.keep();
            thread::sleep(NAP);
        }
        self.pulse.beat(None);
        Ok(())
    }

    /// To start a runner is to accept the instructions as they stand, unless the last one died: then
    /// it may be a watchdog that starts it, and nobody has looked.
    fn accept_instructions(&mut self) -> Result<(), Failure> {
        if self.settings.decider.is_model() && !self.pulse.follows_a_death {
            let (now, found) = (self.context.now()?, self.instructions()?);
            if found.hashes != self.log.state().instructions {
                self.push(now, Event::Instructed(found.hashes));
                self.context.review_desk()?;
            }
        }
        Ok(self.log.commit()?)
    }

    fn live_step(&mut self) -> Result<(), Failure> {
        let began = Instant::now();
        self.recover()?;
        let (file, _) = self.context.harness()?.mandate()?;
        self.mandate = AccountRef::Name(&self.account).find(&file)?.1.clone();
        // The strategies stay those that it began with, so that a new file trades nothing unseen.
        // A desk that cannot be read must not hold up the end of day.
        self.library = self.context.strategies().library().unwrap_or_else(|_| self.library.clone());
        if self.settings.decider.is_model() {
            let now = self.context.now()?;
            self.review_instructions(now)?;
        }
        self.schedule = Schedule::of(&self.mandate, &self.watch);
        self.step(Source::Feed, began)
    }

    fn trouble(&self, done: &Result<(), Failure>) -> Option<String> {
        let others = self.feed_troubles.len().saturating_sub(1);
        let others = if others > 0 { format!(" (and {others} more)") } else { String::new() };
        let feed = self.feed_troubles.first_key_value();
        let feed = feed.map(|(series, why)| format!("it cannot read {series}{others}: {why}"));
        let is_broken =
            |name: &&StrategyName| !matches!(self.library.get(name.as_str()), Some(Ok(_)));
        let broken = self.watch.strategies.iter().find(is_broken);
        let broken =
            broken.map(|name| format!("strategy {name} is gone or has errors, so it cannot fire"));
        done.as_ref().err().map(ToString::to_string).or(feed).or(broken)
    }

    /// When to step again, after a step that began at `now`.
    fn next_step(&self, now: Time, went_well: bool) -> Time {
        if self.post.home.realm() == Realm::Simulated {
            return now + Duration::from_millis(1);
        }
        if !went_well || self.open_day().is_some_and(|hours| hours.close <= now) {
            return now + RETRY;
        }
        // Every bar closes on a multiple of this, whether its series starts on the hour or the half.
        let half_hour = Duration::minutes(30).millis();
        let lengths = self.watch.lanes.iter().map(|lane| lane.timeframe.duration().millis());
        let grid = lengths.fold(half_hour, common_divisor);
        let into = Duration::from_millis(now.millis().rem_euclid(grid));
        let seen = |lane: &Lane| self.log.state().seen.get(&lane.to_string()).copied();
        let is_late = self
            .watch
            .lanes
            .iter()
            .any(|lane| lane.timeframe.is_intraday() && lane.may_have_news(seen(lane), now));
        let next = if is_late && into < PATIENCE {
            now + SETTLE
        } else {
            now - into + Duration::from_millis(grid) + SETTLE
        };
        self.schedule.next_turn(now).map_or(next, |turn| turn.min(next))
    }
}

fn common_divisor(one: i64, other: i64) -> i64 {
    if other == 0 { one } else { common_divisor(other, one % other) }
}
