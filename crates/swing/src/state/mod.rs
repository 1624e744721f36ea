//! Named JSON files in the home's `state` folder, for scripts, the digest and the viewer.
//!
//! Each is `{"format": 1, "at": TIME, "data": …}`, and is replaced whole or not at all.

mod derived;

use std::path::PathBuf;

use checkrein_market::{StrategyName, Time};
use checkrein_store::{Durability, Home, stems_in};
use checkrein_tools::{Failure, fail};
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::Value;

pub use self::derived::{DERIVED, Desk, Regime, Throttle, rebuild};

const FORMAT: u32 = 1;
/// Of a file that the owner publishes.
pub const LARGEST_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StateFile<T = Value> {
    format: u32,
    /// When it was written, by the home's clock.
    pub at: Time,
    pub data: T,
}

/// In alphabetical order.
pub fn names(home: &Home) -> Vec<String> {
    let mut names = stems_in(&folder(home), ".json");
    names.retain(|name| path(home, name).is_ok());

    names
}

/// `None` if there is no such file.
pub fn read<T: DeserializeOwned>(home: &Home, name: &str) -> Result<Option<StateFile<T>>, Failure> {
    let path = path(home, name)?;
    match home.disk().read_json::<StateFile<T>>(&path)? {
        Some(file) if file.format != FORMAT => fail!("{} is of another format", path.display()),
        file => Ok(file),
    }
}

pub fn written_at(home: &Home, name: &str) -> Result<Time, Failure> {
    let file = read::<IgnoredAny>(home, name)?;
    file.map(|file| file.at).ok_or_else(|| Failure(format!("there is no state file {name}")))
}

/// Stores the owner's own JSON under `name`.
pub fn publish(home: &Home, name: &str, json: &[u8], at: Time) -> Result<PathBuf, Failure> {
    let path = own_path(home, name)?;
    if json.len() > LARGEST_BYTES {
        fail!("a state file holds at most {} KB", LARGEST_BYTES >> 10);
    }
    let data: Value = serde_json::from_str(&encoding_rs::UTF_8.decode(json).0)
        .map_err(|why| Failure(format!("that is not JSON, so {name} is unchanged: {why}")))?;
    write(home, name, data, at).map(|()| path)
}

/// Removes one that the owner published.
pub fn remove(home: &Home, name: &str) -> Result<(), Failure> {
    let path = own_path(home, name)?;
    if !path.exists() {
        fail!("there is no state file {name}");
    }
    home.disk().remove(&path).map_err(Failure::about(path.display()))
}

pub fn folder(home: &Home) -> PathBuf {
    home.path().join("state")
}

fn write(home: &Home, name: &str, data: impl Serialize, at: Time) -> Result<(), Failure> {
    let durability = if DERIVED.contains(&name) { Durability::Cache } else { Durability::Synced };
    let file = StateFile { format: FORMAT, at, data };
    Ok(home.disk().write_json(&path(home, name)?, &file, durability)?)
}

fn own_path(home: &Home, name: &str) -> Result<PathBuf, Failure> {
    if DERIVED.contains(&name) {
        fail!("Checkrein writes {name} itself; choose another name");
    }
    path(home, name)
}

fn path(home: &Home, name: &str) -> Result<PathBuf, Failure> {
    // A strategy's name is already known to be a safe name for a file.
    if name.parse::<StrategyName>().is_err() {
        fail!("a state file's name is up to 48 lower-case letters, digits, _ and -");
    }
    Ok(folder(home).join(format!("{name}.json")))
}
