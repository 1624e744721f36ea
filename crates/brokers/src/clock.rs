//! The time of a home: this machine's, or a simulation's own.

use std::{
    fmt::Debug,
    sync::{Mutex, PoisonError},
};

use checkrein_market::Time;
use checkrein_store::{Durability, FileError, Home};
use serde::{Deserialize, Serialize};

pub trait Clock: Debug + Send + Sync {
    fn now(&self) -> Time;
}

#[derive(Debug, Clone, Copy)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Time {
        jiff::Timestamp::now().into()
    }
}

/// Stands still until the owner moves it. Every process of the home reads the same file.
#[derive(Debug)]
pub struct SimClock {
    home: Home,
    /// While this process is moving the clock, the time it has reached.
    moving: Mutex<Option<Time>>,
}

#[derive(Serialize, Deserialize)]
struct ClockFile {
    format: u32,
    now: Time,
}

impl SimClock {
    pub fn new(home: Home) -> Self {
        Self { home, moving: Mutex::default() }
    }

    /// The time that all processes see.
    pub fn stored(&self) -> Result<Time, FileError> {
        let path = self.home.simulation().join("clock.json");
        let file: Option<ClockFile> = self.home.disk().read_json(&path)?;
        file.map(|file| file.now)
            .ok_or_else(|| FileError::new(&path, std::io::ErrorKind::NotFound.into()))
    }

    /// Sets the time for this process alone, or with `None` goes back to the stored one.
    pub fn hold(&self, time: Option<Time>) {
        *self.moving.lock().unwrap_or_else(PoisonError::into_inner) = time;
    }

    pub fn store(&self, now: Time) -> Result<(), FileError> {
        let path = self.home.simulation().join("clock.json");
        self.home.disk().write_json(&path, &ClockFile { format: 1, now }, Durability::Synced)
    }
}

impl Clock for SimClock {
    /// If the file cannot be read, a time before any bar, at which nothing can be seen or entered.
    fn now(&self) -> Time {
        let moving = *self.moving.lock().unwrap_or_else(PoisonError::into_inner);
        moving.or_else(|| self.stored().ok()).unwrap_or_default()
    }
}
