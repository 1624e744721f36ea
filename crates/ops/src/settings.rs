//! The owner's settings files, which must go on working with nobody present.

use std::path::PathBuf;

use checkrein_market::from_toml;
use checkrein_store::{Durability, Home};
use checkrein_tools::{Failure, redact};
use serde::de::DeserializeOwned;

/// The largest file that is read, in bytes.
pub const SETTINGS_LIMIT: usize = 256 << 10;
const LONGEST_FAULT: usize = 500;

/// A TOML file in the home.
pub trait Settings: DeserializeOwned + Default {
    /// Its name, less `.toml`, which is also that of the folder for its records.
    const NAME: &str;

    fn path(home: &Home) -> PathBuf {
        home.path().join(format!("{}.toml", Self::NAME))
    }

    fn parse(bytes: &[u8]) -> Result<Self, Failure> {
        // The message may quote a value, and some values are keys.
        from_toml(bytes).map_err(|why| Failure(redact(&why, LONGEST_FAULT)))
    }

    /// The file as it is now, or the defaults if there is none.
    fn load(home: &Home) -> InForce<Self> {
        load(home, false)
    }

    /// The same, for whoever acts on it: a good file is copied, to serve if it is later broken.
    fn load_and_keep(home: &Home) -> InForce<Self> {
        load(home, true)
    }
}

#[derive(Debug)]
pub struct InForce<T> {
    pub settings: T,
    /// Why the file cannot be used. The settings are then the last good ones.
    pub fault: Option<Failure>,
}

impl<T> InForce<T> {
    /// For when the owner is there to mend the file.
    pub fn strict(self) -> Result<T, Failure> {
        self.fault.map_or(Ok(self.settings), Err)
    }
}

fn load<T: Settings>(home: &Home, keep: bool) -> InForce<T> {
    let (disk, path) = (home.disk(), T::path(home));
    let copy = home.path().join(T::NAME).join("last-good.toml");
    let kept = || disk.read(&copy, SETTINGS_LIMIT).ok().flatten().unwrap_or_default();
    let read = || -> Result<T, Failure> {
        let bytes = disk.read(&path, SETTINGS_LIMIT)?.unwrap_or_default();
        let settings = T::parse(&bytes).map_err(Failure::about(path.display()))?;
        if keep && kept() != bytes {
            // On a full disk the older copy stays, which still serves.
            let _ = disk.replace(&copy, &bytes, Durability::Synced);
        }
        Ok(settings)
    };
    match read() {
        Ok(settings) => InForce { settings, fault: None },
        Err(why) => InForce { settings: T::parse(&kept()).unwrap_or_default(), fault: Some(why) },
    }
}
