//! The one path by which an alert reaches the owner.
//!
//! 1. Raising an alert only appends it to the home's outbox, so it cannot wait on a service.
//! 2. Each channel keeps its own place, and passes an alert only once the service has taken it.
//!    So none is lost, though a crash at the wrong moment may send one twice. For a text that
//!    the service will never take, it is given a note of where to read it.
//! 3. Every text is redacted before it leaves.

mod channel;
mod ping;
mod queue;

use std::{collections::BTreeMap, env, path::PathBuf, time::Duration as Wait};

use checkrein_market::{Duration, FirstFormat, Time};
use checkrein_store::{Alert, Home, Severity, each_at_once};
use checkrein_tools::Failure;
use serde::Deserialize;

pub use self::{
    channel::{Channel, redacted},
    ping::Ping,
    queue::Queue,
};
use crate::{Name, Settings};

/// `alerts.toml`.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Channels {
    #[serde(rename = "format")]
    _format: FirstFormat,
    repeat_after: Duration,
    pub channels: BTreeMap<Name, Channel>,
    pub ping: Option<Ping>,
}

impl Default for Channels {
    fn default() -> Self {
        let (_format, channels, ping) = Default::default();
        Self { _format, repeat_after: Duration::minutes(5), channels, ping }
    }
}

impl Settings for Channels {
    const NAME: &str = "alerts";
}

impl Channels {
    /// Sends what waits, on all channels side by side, and says how each is left.
    ///
    /// A channel on which another process is sending is waited for as long as `patience`, and is
    /// then left to it.
    pub fn deliver(
        &self,
        home: &Home,
        now: Time,
        patience: Wait,
    ) -> Vec<(&Name, Result<Queue, Failure>)> {
        self.each(|name, channel| {
            Queue::drain(home, name, channel, self.repeat_after, now, patience)
        })
    }

    /// Sends `alert` once on each channel that takes its severity, past the outbox.
    pub fn send_now(&self, home: &Home, alert: &Alert) -> Vec<(&Name, Result<(), Failure>)> {
        self.each(|_, channel| match alert.severity >= channel.least() {
            true => channel.send(home, alert),
            false => Ok(()),
        })
    }

    /// Whether there is anything to deliver or a ping is due.
    pub(crate) fn have_work(&self, home: &Home, now: Time) -> bool {
        let is_behind = |name| Queue::read(home, name).is_behind(home);
        self.channels.keys().any(is_behind) || self.ping.iter().any(|ping| ping.is_due(home, now))
    }

    fn each<T: Send>(&self, work: impl Fn(&Name, &Channel) -> T + Sync) -> Vec<(&Name, T)> {
        each_at_once(&self.channels, |(name, channel)| (name, work(name, channel)))
    }
}

fn folder(home: &Home) -> PathBuf {
    home.path().join(Channels::NAME)
}

/// The `alerts.toml` that a new home is given. Notifications are on if it is made at a desktop.
pub fn first_settings() -> String {
    let signs = ["DISPLAY", "WAYLAND_DISPLAY", "TERM_PROGRAM"];
    let has_desktop = signs.iter().any(|name| env::var_os(name).is_some());
    include_str!("../../data/alerts.toml").replace("$DESKTOP ", if has_desktop { "" } else { "# " })
}

/// Puts an alert about `subject` in the outbox.
pub fn raise(home: &Home, now: Time, severity: Severity, subject: &str, code: &str, text: String) {
    home.alert(&redacted(&Alert::new(now, severity, subject, code, text)));
}

/// The same for a trouble that lasts, unless it was raised in the last day.
pub(crate) fn remind(
    home: &Home,
    now: Time,
    severity: Severity,
    subject: &str,
    code: &str,
    text: String,
) {
    let alert = redacted(&Alert::new(now, severity, subject, code, text));
    let is_same = |known: &Alert| {
        (&known.code, known.text.lines().next()) == (&alert.code, alert.text.lines().next())
            && known.at.parse().is_ok_and(|at: Time| now - at < Duration::hours(24))
    };
    if !home.recent_alerts().is_ok_and(|alerts| alerts.iter().any(is_same)) {
        home.alert(&alert);
    }
}
