//! Whether an account's runner lives and works, for a person or a watchdog.

use std::fmt;

use checkrein_market::{Duration, Time, display_as_stored};
use checkrein_store::{Durability, Home};
use checkrein_tools::{Post, show};
use serde::{Deserialize, Serialize};

use crate::{
    cycles::{Cycles, Kind},
    memory::Day,
};

const FORMAT: u32 = 1;
const FILE: &str = "status.json";
const PERIOD: Duration = Duration::seconds(5);
/// A step may wait out a slow broker and a stuck lock.
const GRACE: Duration = Duration::minutes(2);

/// What a runner says of itself. Its times are this machine's, even in a simulated home.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Beat {
    format: u32,
    pid: u32,
    agent: String,
    at: Time,
    /// It is stuck if it has not written again by then. `None` once it has stopped.
    next_by: Option<Time>,
    cycle: Option<Kind>,
    trouble: Option<String>,
}

impl Beat {
    /// The last beat, and whether its runner has not said that it stopped. Beats are not synced, so
    /// a power cut is likely to garble the file, and that must not pass for a clean stop.
    fn read(post: &Post) -> (Option<Self>, bool) {
        let Ok(beat) = post.home.disk().read_json::<Self>(&post.file(FILE)) else {
            return (None, true);
        };
        let is_unfinished = beat.as_ref().is_some_and(|beat| beat.next_by.is_some());
        (beat, is_unfinished)
    }
}

fn wall_clock() -> Time {
    jiff::Timestamp::now().into()
}

/// The runner's end of the status file. Dropping it says that the runner has stopped.
#[derive(Debug)]
pub(crate) struct Pulse {
    post: Post,
    agent: String,
    last: Option<Beat>,
    /// Whether the runner before this one ended without stopping.
    pub(crate) follows_a_death: bool,
}

impl Pulse {
    /// Trouble that the last runner had stands until a step says otherwise.
    pub(crate) fn start(post: &Post, agent: String) -> Self {
        let (last, follows_a_death) = Beat::read(post);
        let mut pulse = Self { post: post.clone(), agent, last, follows_a_death };
        pulse.beat(pulse.trouble());
        pulse
    }

    pub(crate) fn had_trouble(&self) -> bool {
        self.trouble().is_some()
    }

    /// Beats again, if the last beat is not recent or speaks of a cycle.
    pub(crate) fn keep(&mut self) {
        let is_recent = |last: &Beat| (Duration::ZERO..PERIOD).contains(&(wall_clock() - last.at));
        if !self.last.as_ref().is_some_and(|last| is_recent(last) && last.cycle.is_none()) {
            self.beat(self.trouble());
        }
    }

    pub(crate) fn beat(&mut self, trouble: Option<String>) {
        self.write(Some(GRACE), None, trouble);
    }

    pub(crate) fn busy_for(&mut self, time: std::time::Duration, cycle: Kind) {
        self.write(Some(Duration::from(time) + GRACE), Some(cycle), self.trouble());
    }

    fn trouble(&self) -> Option<String> {
        self.last.as_ref()?.trouble.clone()
    }

    fn write(&mut self, within: Option<Duration>, cycle: Option<Kind>, trouble: Option<String>) {
        let (at, pid, agent) = (wall_clock(), std::process::id(), self.agent.clone());
        let next_by = within.map(|within| at + within);
        let beat = Beat { format: FORMAT, pid, agent, at, next_by, cycle, trouble };
        // Without a beat it looks stuck, which is all that a failure here should cause.
        let _ = self.post.home.disk().write_json(&self.post.file(FILE), &beat, Durability::Cache);
        self.last = Some(beat);
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.write(None, None, self.trouble());
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Life {
    Running,
    /// Its process lives, and has overstayed its own deadline.
    Stuck,
    /// It ended cleanly, or never ran.
    Stopped,
    /// It ended without stopping.
    Dead,
}

display_as_stored!(Life);

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Status {
    pub account: String,
    pub state: Life,
    pub agent: Option<String>,
    /// While its process lives.
    pub pid: Option<u32>,
    pub last_beat: Option<Time>,
    /// The kind of the cycle that is running.
    pub cycle: Option<Kind>,
    pub halted: bool,
    /// Why the runner halted the home, if it did.
    pub halt_reason: Option<String>,
    /// Why its last step failed, or which bars it cannot read.
    pub trouble: Option<String>,
    /// When the newest bar that it read closed.
    pub last_bar: Option<Time>,
    pub cycles: u64,
    pub skipped_bars: u64,
    pub failures_in_a_row: u32,
    pub day: Option<Day>,
}

impl Status {
    /// Of each account that has ever had a runner. It writes nothing and calls no broker.
    pub fn all(home: &Home) -> Vec<Self> {
        Post::all(home).iter().map(|post| Self::of(home, &post.account)).collect()
    }

    pub fn of(home: &Home, account: &str) -> Self {
        let (post, mut log) = (Post::of(home, account), Cycles::of(home, account).0);
        let (is_held, (beat, is_unfinished)) = (post.is_held(), Beat::read(&post));
        let state = match (is_held, beat.as_ref().and_then(|beat| beat.next_by)) {
            (true, Some(next_by)) if next_by < wall_clock() => Life::Stuck,
            (true, _) => Life::Running,
            (false, _) if is_unfinished => Life::Dead,
            (false, _) => Life::Stopped,
        };
        log.salvage();
        let (memory, halted) = (log.state(), home.is_halted());
        let living = beat.as_ref().filter(|_| is_held);
        Self {
            account: account.to_owned(),
            state,
            agent: beat.as_ref().map(|beat| beat.agent.clone()),
            pid: living.map(|beat| beat.pid),
            last_beat: beat.as_ref().map(|beat| beat.at),
            cycle: living.and_then(|beat| beat.cycle),
            halted,
            halt_reason: memory.halt.clone().filter(|_| halted),
            trouble: beat.and_then(|beat| beat.trouble),
            last_bar: memory.seen.values().max().copied(),
            cycles: memory.cycles,
            skipped_bars: memory.skipped,
            failures_in_a_row: memory.failures,
            day: memory.day.clone(),
        }
    }

    /// What needs the owner. A runner that was stopped on purpose needs nothing.
    pub fn problem(&self) -> Option<String> {
        let problem = match (self.state, &self.halt_reason) {
            (Life::Dead, _) => "it ended without stopping".into(),
            (Life::Stuck, _) => "it has stopped answering".into(),
            (_, Some(why)) => format!("it halted entries, because {why}"),
            (_, None) => self.trouble.clone()?,
        };
        Some(show::inert(&problem))
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.agent.is_none() && self.state == Life::Stopped {
            return write!(f, "Account {}: no runner has run.", self.account);
        }
        let agent = self.agent.as_deref().unwrap_or("its agent is not known");
        let (pid, cycle) =
            (show::optional(", process ", self.pid), show::optional(", in a cycle: ", self.cycle));
        let halted = if self.halted { ", HALTED" } else { "" };
        writeln!(
            f,
            "Account {}: {} ({}{pid}){cycle}{halted}",
            self.account,
            self.state,
            show::inert(agent)
        )?;
        write!(
            f,
            "In all {} and {}{}. Failed in a row: {}.",
            show::count(self.cycles as usize, "cycle"),
            show::count(self.skipped_bars as usize, "skipped bar"),
            show::optional("; the last bar closed at ", self.last_bar),
            self.failures_in_a_row,
        )?;
        if let Some(Day { date, cycles, spend, exhausted, .. }) = &self.day {
            let exhausted = show::optional(", and it has used ", exhausted.as_ref());
            write!(
                f,
                "\nOn {date}: {}, costing {spend}{exhausted}.",
                show::count(*cycles as usize, "cycle")
            )?;
        }
        self.problem().iter().try_for_each(|problem| write!(f, "\nAttention: {problem}."))
    }
}
