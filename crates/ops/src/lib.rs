//! What runs with nobody present: the schedule, alerts, health and the digest.
//!
//! 1. A job never overlaps itself, and never runs twice for one of its times.
//! 2. No alert is lost because a service is down.
//! 3. A model may reorder and explain the health checks, and cannot change or hide a result.
//! 4. A mistake in a settings file is reported, and its last good version stays in force.

pub mod alerts;
pub mod digest;
mod environment;
pub mod health;
mod heartbeat;
pub mod jobs;
mod name;
mod settings;

use checkrein_hosts::delegate::Routes;
use checkrein_kernel::Preset;
use checkrein_store::{Durability, FileError, Home};
pub use environment::surroundings;
pub use heartbeat::{Tick, Ticked};
pub use name::Name;
pub use settings::{InForce, SETTINGS_LIMIT, Settings};

/// Gives a home the settings files that it lacks.
pub fn furnish(home: &Home, preset: Preset) -> Result<(), FileError> {
    let files = [
        (jobs::Timetable::path(home), jobs::trading_day(preset)),
        (alerts::Channels::path(home), alerts::first_settings()),
        (Routes::path(home), Routes::FIRST.to_owned()),
    ];
    files
        .iter()
        .filter(|(path, _)| !path.exists())
        .try_for_each(|(path, text)| home.disk().write(path, text.as_bytes(), Durability::Synced))
}
