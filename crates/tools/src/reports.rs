//! The reports of a home's latest backtests, kept for the viewer.
//!
//! A file has two lines of JSON, so that a list reads only the short first one.

use std::{cmp::Reverse, io, path::PathBuf};

use checkrein_brokers::{Clock, SystemClock};
use checkrein_lab::{Contents, Headline, Report};
use checkrein_market::Time;
use checkrein_store::{Durability, FileError, Home, stems_in};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

const FORMAT: u32 = 1;
const KEPT: usize = 100;
const LONGEST_HEADLINE: usize = 16 << 10;
const LARGEST_FILE: usize = 16 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Kept {
    format: u32,
    /// Later reports have higher ones.
    pub id: u64,
    /// By this machine's clock, in a simulated home too.
    pub made: Time,
    pub headline: Headline,
}

#[derive(Debug, Clone, Copy)]
pub struct Reports<'a>(&'a Home);

impl<'a> Reports<'a> {
    pub fn of(home: &'a Home) -> Self {
        Self(home)
    }

    /// Never fails: a report that cannot be kept is still printed.
    pub fn keep(self, report: &Report<'_>) {
        let made = SystemClock.now();
        // The last digits keep apart the reports that processes finish in one millisecond.
        let id = made.millis().unsigned_abs() * 1000 + u64::from(std::process::id() % 1000);
        let kept = Kept { format: FORMAT, id, made, headline: report.headline() };
        if let (Ok(first), Ok(second)) =
            (serde_json::to_string(&kept), serde_json::to_string(&report.contents()))
        {
            let lines = format!("{first}\n{second}\n");
            let _ = self.0.disk().replace(&self.path(id), lines.as_bytes(), Durability::Cache);
        }
        for old in self.ids().into_iter().skip(KEPT) {
            let _ = self.0.disk().remove(&self.path(old));
        }
    }

    /// Newest first. One that cannot be read is left out.
    pub fn list(self) -> Vec<Kept> {
        let read = |id| self.line::<Kept>(id, 0, LONGEST_HEADLINE).ok();
        self.ids().into_iter().filter_map(read).filter(|kept| kept.format == FORMAT).collect()
    }

    pub fn contents(self, kept: &Kept) -> Result<Contents, FileError> {
        self.line(kept.id, 1, LARGEST_FILE)
    }

    fn line<T: DeserializeOwned>(self, id: u64, nth: usize, limit: usize) -> Result<T, FileError> {
        let path = self.path(id);
        let read = || -> io::Result<T> {
            let bytes = self.0.disk().read_at(&path, 0, limit)?;
            let line = bytes.split(|&byte| byte == b'\n').nth(nth).unwrap_or_default();
            Ok(serde_json::from_slice(line)?)
        };
        read().map_err(FileError::at(&path))
    }

    fn ids(self) -> Vec<u64> {
        let stems = stems_in(&self.folder(), ".jsonl");
        let mut ids: Vec<u64> = stems.iter().filter_map(|stem| stem.parse().ok()).collect();
        ids.sort_unstable_by_key(|&id| Reverse(id));
        ids
    }

    fn folder(self) -> PathBuf {
        self.0.path().join("backtests")
    }

    fn path(self, id: u64) -> PathBuf {
        self.folder().join(format!("{id}.jsonl"))
    }
}
