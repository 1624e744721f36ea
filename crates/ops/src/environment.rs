//! What a program started with nobody present finds in its environment.
//!
//! A scheduler gives almost nothing, so `jobs install` notes the few variables by which the owner's
//! shell finds programs, a desktop and the network.

use std::{collections::BTreeMap, env};

use checkrein_store::{Home, Surroundings};

use crate::jobs::Installed;

const NOTED: [&str; 12] = [
    "PATH",
    "LANG",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "DBUS_SESSION_BUS_ADDRESS",
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
];

pub(crate) fn note() -> BTreeMap<String, String> {
    NOTED.into_iter().filter_map(|name| Some((name.to_owned(), env::var(name).ok()?))).collect()
}

/// In the home, with what was noted.
pub fn surroundings(home: &Home) -> Surroundings<'_> {
    let noted = Installed::read(home).ok().flatten().map(|installed| installed.environment);
    let variables = noted.unwrap_or_default();
    Surroundings { home, folder: home.path(), variables, joins_outputs: false }
}
