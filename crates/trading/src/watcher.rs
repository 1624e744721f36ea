//! The one process of a real home that carries out duties while nobody else takes a turn.

use std::{path::PathBuf, time::Duration as Wait};

use checkrein_brokers::remote::Sockets;
use checkrein_market::{Duration, Time};
use checkrein_store::{Alert, Home, Lock, Severity};

use crate::{AccountRef, Error, Harness, Wiring};

/// A pass may wait out a stuck lock, so this is longer than that.
const BEAT_AGE: Duration = Duration::seconds(15);
/// How long a turn waits for the watcher that it has just started.
const START_WAIT: Wait = Wait::from_secs(2);
const START_POLL: Wait = Wait::from_millis(5);
/// How many of an account's instruments have their feed watched while nothing is held in them.
const FEEDS_WATCHED: usize = 20;

#[derive(Debug)]
pub struct Watcher {
    _lock: Lock,
    /// Accounts whose turn cannot be taken, and have been alerted on.
    failing: Vec<String>,
    sockets: Option<Sockets>,
}

/// What one pass over the accounts found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Pass {
    /// Something is held or working, so the machine must stay awake.
    pub exposed: bool,
    /// Something is waiting for a time to come.
    pub expecting: bool,
}

fn lock_path(home: &Home) -> PathBuf {
    home.path().join("watcher.lock")
}

fn beat_path(home: &Home) -> PathBuf {
    home.path().join("watcher.beat")
}

impl Watcher {
    /// Becomes the home's watcher, unless it has one.
    pub fn start(wiring: &Wiring) -> Result<Option<Self>, Error> {
        let path = lock_path(&wiring.home);
        // A turn that asks whether there is a watcher holds this lock for a moment.
        let lock = wiring.home.disk().hold(&path, Wait::from_millis(200))?;
        let watcher = lock.map(|lock| Self { _lock: lock, failing: Vec::new(), sockets: None });
        watcher.iter().for_each(|_| Self::beat(wiring));
        Ok(watcher)
    }

    /// Has each pass keep the sockets of the home's brokers open, and share their quotes.
    pub fn with_sockets(self, wiring: &Wiring) -> Self {
        Self { sockets: Some(Sockets::new(wiring.home.clone(), wiring.clock.clone())), ..self }
    }

    /// Takes one turn on each account. Trouble with one does not stop the others.
    pub fn pass(&mut self, harness: &mut Harness) -> Result<Pass, Error> {
        let (mut pass, mut markets) = (Pass::default(), Vec::new());
        harness.is_watcher = true;
        self.sockets.iter().for_each(Sockets::take_news);
        for name in harness.account_names()? {
            let failure = harness.turn(AccountRef::Name(&name)).map(|mut turn| {
                let symbols: Vec<_> =
                    turn.mandate().instruments.iter().take(FEEDS_WATCHED).copied().collect();
                for symbol in symbols {
                    turn.watch(turn.catalog().get(symbol).front(turn.facts().now));
                }
                markets
                    .extend(turn.facts().markets.iter().map(|one| (one.instrument, one.contract)));
                let state = turn.state();
                pass.exposed |= state.has_exposure();
                pass.expecting |= !state.tickets.is_empty()
                    || state.armed_until.is_some()
                    || turn.troubles().next().is_some();
            });
            match failure {
                Ok(()) => self.failing.retain(|failing| *failing != name),
                Err(error) => self.report(harness.wiring(), name, &error),
            }
            Self::beat(harness.wiring());
        }
        markets.sort_by_key(|&(_, contract)| contract);
        markets.dedup_by_key(|&mut (_, contract)| contract);
        self.sockets.iter_mut().for_each(|sockets| sockets.tend(&markets));
        Ok(pass)
    }

    fn report(&mut self, wiring: &Wiring, account: String, error: &Error) {
        if !self.failing.contains(&account) {
            let (at, text) = (wiring.clock.now().to_string(), error.to_string());
            wiring.home.alert(&Alert {
                at,
                severity: Severity::Urgent,
                account: account.clone(),
                code: "unwatched".into(),
                text,
            });
            self.failing.push(account);
        }
    }

    fn beat(wiring: &Wiring) {
        // Without a beat entries are refused, which is all that a failure here should cause.
        let _ = wiring.home.disk().overwrite(
            &beat_path(&wiring.home),
            format!("{:<32}\n", wiring.clock.now().to_string()).as_bytes(),
        );
    }

    /// Whether a watcher holds its lock and has lately finished a turn.
    pub fn is_alive(wiring: &Wiring) -> bool {
        Self::has_beaten(&wiring.home, wiring.clock.now()) && Self::is_running(&wiring.home)
    }

    /// Whether a watcher has lately finished a turn. It takes no lock.
    pub fn has_beaten(home: &Home, now: Time) -> bool {
        let beat = home.disk().read_at(&beat_path(home), 0, 64).ok();
        let beat = beat.and_then(|bytes| String::from_utf8(bytes).ok()?.parse::<Time>().ok());
        beat.is_some_and(|beat| now - beat <= BEAT_AGE && beat - now <= BEAT_AGE)
    }

    /// Whether a watcher holds its lock.
    pub fn is_running(home: &Home) -> bool {
        matches!(home.disk().lock(&lock_path(home), Wait::ZERO), Ok(None))
    }

    /// Starts a watcher if there is none. Returns whether one is alive. No lock may be held.
    pub(crate) fn ensure(wiring: &Wiring) -> bool {
        match wiring.revive {
            Some(revive) if !Self::is_running(&wiring.home) => {
                revive(wiring.home.path());
                (0..START_WAIT.as_millis() / START_POLL.as_millis()).any(|_| {
                    std::thread::sleep(START_POLL);
                    Self::is_alive(wiring)
                })
            }
            _ => Self::is_alive(wiring),
        }
    }
}
