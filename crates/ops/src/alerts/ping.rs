//! The request whose absence tells an outside service that this machine has gone quiet.

use std::path::PathBuf;

use checkrein_market::{Duration, Time};
use checkrein_net::{Address, Request};
use checkrein_store::{Durability, Home};
use serde::{Deserialize, Serialize};

use super::{channel::call, folder};

const FORMAT: u32 = 1;
const EVERY: Duration = Duration::minutes(5);
/// Ticks come a little early or late, and one that is early must not put a ping off by a minute.
const SLACK: Duration = Duration::seconds(30);

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ping {
    url: Address,
    every: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
struct Last {
    format: u32,
    at: Time,
    trouble: Option<String>,
}

impl Ping {
    /// Why the last one failed, if it did.
    pub fn trouble(&self, home: &Home) -> Option<String> {
        last(home)?.trouble
    }

    pub(super) fn is_due(&self, home: &Home, now: Time) -> bool {
        last(home).is_none_or(|Last { at, trouble, .. }| {
            trouble.is_some() || now < at || now - at + SLACK >= self.every.unwrap_or(EVERY)
        })
    }

    pub(crate) fn send_if_due(&self, home: &Home, now: Time) {
        if self.is_due(home, now) {
            let trouble = call(&self.url, &Request::get("")).err().map(|why| why.0);
            let last = Last { format: FORMAT, at: now, trouble };
            // Unrecorded, it is only sent again sooner.
            let _ = home.disk().write_json(&path(home), &last, Durability::Cache);
        }
    }
}

fn path(home: &Home) -> PathBuf {
    folder(home).join("ping.json")
}

fn last(home: &Home) -> Option<Last> {
    home.disk().read_json(&path(home)).ok().flatten()
}
