//! Time in tests.

use std::{
    sync::atomic::{AtomicI64, Ordering},
    thread,
    time::{Duration as Wait, Instant},
};

use checkrein_brokers::{Clock, SystemClock};
use checkrein_market::{Duration, Time};

/// Runs as this machine's clock does, and can also be moved. By default it is that clock.
#[derive(Debug, Default)]
pub struct TestClock {
    ahead_millis: AtomicI64,
}

impl TestClock {
    pub fn set(&self, time: Time) {
        self.ahead_millis.store((time - SystemClock.now()).millis(), Ordering::SeqCst);
    }

    pub fn advance(&self, by: Duration) {
        self.ahead_millis.fetch_add(by.millis(), Ordering::SeqCst);
    }
}

impl Clock for TestClock {
    fn now(&self) -> Time {
        SystemClock.now() + Duration::from_millis(self.ahead_millis.load(Ordering::SeqCst))
    }
}

/// Waits for another thread or process, with far more patience than it needs.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Wait::from_secs(60), "never saw that {what}");
        thread::sleep(Wait::from_millis(25));
    }
}
