//! Times around news in which no entry is made. They can be added, and never removed.

use checkrein_kernel::Blackout;
use checkrein_market::{Duration, Time};
use checkrein_store::{Durability, FileError, Home};
use serde::{Deserialize, Serialize};

use crate::{Error, turn::LOCK_PATIENCE};

const LONGEST: Duration = Duration::hours(12);
const MOST: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewsBlackout {
    pub start: Time,
    pub end: Time,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blackouts {
    format: u32,
    /// Sorted by start.
    pub blackouts: Vec<NewsBlackout>,
}

impl Blackouts {
    pub fn read(home: &Home) -> Result<Self, FileError> {
        let stored = home.disk().read_json(&home.path().join("blackouts.json"))?;
        Ok(stored.unwrap_or(Self { format: 1, blackouts: Vec::new() }))
    }

    pub fn add(home: &Home, blackout: NewsBlackout, now: Time) -> Result<(), Error> {
        let invalid = |why: String| Err(Error::Invalid(why));
        match blackout.end - blackout.start {
            length if length <= Duration::ZERO => return invalid("end must be after start".into()),
            length if length > LONGEST => {
                return invalid(format!("a blackout lasts at most {LONGEST}"));
            }
            _ if blackout.end <= now => {
                return invalid(format!("it is already over; the time is {now}"));
            }
            _ => {}
        }
        let path = home.path().join("blackouts.json");
        let lock = home.disk().hold(&path.with_extension("lock"), LOCK_PATIENCE)?;
        let _lock =
            lock.ok_or_else(|| Error::Invalid("the blackouts are busy; try again".into()))?;
        let mut file = Self::read(home)?;
        // Those long over are dropped, but not so soon that a wrong clock could drop a live one.
        file.blackouts
            .retain(|known| *known != blackout && now - known.end < Duration::hours(7 * 24));
        if file.blackouts.len() >= MOST {
            return invalid(format!("there are already {MOST} blackouts, which is the limit"));
        }
        file.blackouts.push(blackout);
        file.blackouts.sort_by_key(|blackout| blackout.start);
        Ok(home.disk().write_json(&path, &file, Durability::Synced)?)
    }

    pub(crate) fn covering(&self, now: Time) -> Vec<Blackout> {
        let current =
            self.blackouts.iter().filter(|blackout| (blackout.start..blackout.end).contains(&now));
        current.map(|&NewsBlackout { start, end, .. }| Blackout { start, end }).collect()
    }
}
