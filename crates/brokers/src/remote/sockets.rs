//! The watcher's sockets: a thread for each, which reconnects until it is no longer wanted.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration as Wait, Instant},
};

use checkrein_kernel::Quote;
use checkrein_market::{Contract, Instrument};
use checkrein_store::{Alert, Home, Severity};

use super::{Adapter, Connection, Link, Remote, Stream, quotes::SharedQuote};
use crate::Clock;

/// A busy contract changes many times faster than anything here reads it.
const SHARE_EVERY: Wait = Wait::from_millis(100);
const FIRST_PAUSE: Wait = Wait::from_millis(250);
const LONGEST_PAUSE: Wait = Wait::from_secs(60);
/// A socket that lasted this long was sound. Drops are routine.
const SOUND_AFTER: Wait = Wait::from_secs(30);
const FAILURES_TO_ALERT: u32 = 4;

/// Dropping it closes them.
#[derive(Debug)]
pub struct Sockets {
    home: Home,
    clock: Arc<dyn Clock>,
    connections: Vec<(String, Connection)>,
    sinks: Vec<Arc<Sink>>,
}

/// Where the sockets of one login deliver.
#[derive(Debug)]
pub struct Sink {
    link: Link,
    adapter: Arc<dyn Adapter>,
    /// Each account's name in the home, and its id at the broker.
    accounts: Vec<(String, String)>,
    markets: Mutex<Vec<(Instrument, Contract)>>,
    unshared: Mutex<(BTreeMap<Contract, Quote>, Instant)>,
    is_stirred: AtomicBool,
    is_closed: AtomicBool,
}

impl Sockets {
    pub fn new(home: Home, clock: Arc<dyn Clock>) -> Self {
        Self { home, clock, connections: Vec::new(), sinks: Vec::new() }
    }

    /// Has sockets open for the home's connections as they are now, with quotes of `markets`.
    pub fn tend(&mut self, markets: &[(Instrument, Contract)]) {
        let connections = Connection::all(&self.home);
        if connections != self.connections {
            self.close();
            self.connections = connections;
            self.open();
        }
        let mut left = markets.to_vec();
        for sink in &self.sinks {
            let covered = left.extract_if(.., |(instrument, _)| sink.adapter.covers(instrument));
            *held(&sink.markets) = covered.collect();
        }
    }

    /// Makes the next turn ask the broker afresh about each account that a socket had news of.
    pub fn take_news(&self) {
        let stirred =
            self.sinks.iter().filter(|sink| sink.is_stirred.swap(false, Ordering::Relaxed));
        stirred
            .flat_map(|sink| &sink.accounts)
            .for_each(|(name, _)| Remote::forget(&self.home, name));
    }

    fn open(&mut self) {
        let mut logins = BTreeMap::<_, Vec<_>>::new();
        for named @ (_, connection) in &self.connections {
            logins.entry(connection.login()).or_default().push(named);
        }
        for named in logins.into_values() {
            let Some((_, connection)) = named.first() else { continue };
            let (home, clock) = (self.home.clone(), self.clock.clone());
            let link = Link { home, clock, connection: connection.clone() };
            // The account's own turn tells why it cannot be opened.
            let Ok(adapter) = link.clone().open() else { continue };
            let streams = adapter.clone().streams();
            if streams.is_empty() {
                continue;
            }
            let sink = Arc::new(Sink {
                link,
                adapter,
                accounts: named
                    .iter()
                    .map(|(name, to)| (name.clone(), to.account.clone()))
                    .collect(),
                markets: Mutex::default(),
                unshared: Mutex::new((BTreeMap::new(), Instant::now())),
                is_stirred: AtomicBool::default(),
                is_closed: AtomicBool::default(),
            });
            for stream in streams {
                let sink = sink.clone();
                thread::spawn(move || sink.keep_open(stream));
            }
            self.sinks.push(sink);
        }
    }

    fn close(&mut self) {
        for sink in self.sinks.drain(..) {
            // Under this lock, so that nothing is written to the home afterwards.
            let _unshared = held(&sink.unshared);
            sink.is_closed.store(true, Ordering::Relaxed);
        }
    }
}

impl Drop for Sockets {
    fn drop(&mut self) {
        self.close();
    }
}

impl Sink {
    /// A stream asks this between messages, and returns once it is false.
    pub fn is_wanted(&self) -> bool {
        let (quotes, shared_at) = &mut *held(&self.unshared);
        let is_wanted = !self.is_closed.load(Ordering::Relaxed);
        if is_wanted && shared_at.elapsed() >= SHARE_EVERY {
            *shared_at = Instant::now();
            for (contract, quote) in std::mem::take(quotes) {
                SharedQuote::offer(&self.link.home, contract, Some(quote), self.link.clock.now());
            }
        }
        is_wanted
    }

    /// The broker's ids of the accounts to listen to.
    pub fn accounts(&self) -> impl Iterator<Item = &str> {
        self.accounts.iter().map(|(_, id)| id.as_str())
    }

    /// What to have quotes of. It changes while a stream listens.
    pub fn markets(&self) -> Vec<(Instrument, Contract)> {
        held(&self.markets).clone()
    }

    /// One that is older than a quote already given is ignored.
    pub fn quote(&self, contract: Contract, quote: Quote) {
        let (quotes, _) = &mut *held(&self.unshared);
        if quotes.get(&contract).is_none_or(|known| known.at <= quote.at) {
            quotes.insert(contract, quote);
        }
    }

    /// Something happened to an account, or may have while the socket was down.
    pub fn stir(&self) {
        self.is_stirred.store(true, Ordering::Relaxed);
    }

    fn keep_open(&self, mut stream: Box<dyn Stream>) {
        let mut failures = 0;
        while self.is_wanted() {
            let began = Instant::now();
            let Err(error) = stream.listen(self) else { continue };
            failures = if began.elapsed() < SOUND_AFTER { failures + 1 } else { 1 };
            if failures == FAILURES_TO_ALERT && self.is_wanted() {
                let error = self.adapter.line().clean(error);
                self.link.home.alert(&Alert {
                    at: self.link.clock.now().to_string(),
                    severity: Severity::Warning,
                    account: self
                        .accounts
                        .first()
                        .map(|(name, _)| name.clone())
                        .unwrap_or_default(),
                    code: "socket_lost".into(),
                    text: format!(
                        "{error}; until it is back, prices and fills are polled and come later"
                    ),
                });
            }
            let until =
                Instant::now() + (FIRST_PAUSE * (1 << (failures - 1).min(8))).min(LONGEST_PAUSE);
            while self.is_wanted() && Instant::now() < until {
                thread::sleep(SHARE_EVERY);
            }
        }
    }
}

pub(crate) fn held<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
