//! `checkrein alerts`, and the process that carries an urgent alert.

use std::{thread, time::Duration};

use checkrein_market::Time;
use checkrein_ops::{
    Settings,
    alerts::{Channels, Queue, first_settings, raise, redacted},
    surroundings,
};
use checkrein_store::{Alert, Home, Severity};
use checkrein_tools::{Failure, fail, show};
use serde_json::json;

use crate::place::Place;

/// Longer than a send on which another process may be waiting.
const PATIENCE: Duration = Duration::from_secs(20);
/// Seconds between tries at an urgent alert. After these, each tick tries it.
const PAUSES: [u64; 5] = [1, 2, 4, 8, 16];

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Print the latest alerts, and what waits on each channel
    List {
        /// How many
        #[arg(long, short = 'n', default_value_t = 20)]
        last: usize,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Raise an alert of your own, as from a script, and send it
    Send {
        /// What it says
        text: String,
        /// info, warning or urgent
        #[arg(long, default_value = "warning", value_parser = severity)]
        severity: Severity,
    },
    /// Send a test on every channel, and say which took it
    Test,
    /// Send all that waits, without waiting for a tick
    Flush,
    /// Open alerts.toml in your editor, and check it
    Edit,
    /// Deliver an urgent alert, trying again for half a minute
    #[command(hide = true)]
    Carry {
        /// As JSON, one that the outbox could not take
        unstored: Option<String>,
    },
}

fn severity(text: &str) -> Result<Severity, &'static str> {
    serde_json::from_value(text.into()).map_err(|_| "it is info, warning or urgent")
}

/// Starts the delivery of an urgent alert. Whoever raised it may hold an account's lock.
pub(crate) fn courier(home: &Home, alert: &Alert, is_stored: bool) {
    if Channels::load(home).settings.channels.is_empty() {
        return;
    }
    let unstored = (!is_stored).then(|| json!(redacted(alert)).to_string());
    let words: Vec<_> = ["alerts", "carry"].into_iter().chain(unstored.as_deref()).collect();
    // If it cannot start, the next tick sends the alert.
    let _ = home.detach(&words, surroundings(home).variables);
}

pub(super) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    let context = &mut place.owners_context()?;
    let (home, now) = (&context.home()?, context.now()?);
    match command {
        Command::List { last, json } => list(home, last, json),
        Command::Send { text, .. } if text.trim().is_empty() => fail!("an alert needs some text"),
        Command::Send { text, severity } => {
            raise(home, now, severity, "script", "raised", text);
            if Channels::load(home).settings.channels.is_empty() {
                warn!("No channel is set; choose one with `{} alerts edit`.", place.program());
            }
            // It is safe in the outbox, so the script that raised it has not failed.
            flush(home, now).unwrap_or_else(|why| warn!("The alert is stored; {why}"));
            Ok(())
        }
        Command::Test => test(home, now, place),
        Command::Flush => flush(home, now),
        Command::Edit => super::settings::edit::<Channels>(home, &first_settings()),
        Command::Carry { unstored } => {
            carry(home, now, unstored.as_deref().map(serde_json::from_str).transpose()?);
            Ok(())
        }
    }
}

fn carry(home: &Home, now: Time, unstored: Option<Alert>) {
    let mut channels = Channels::load_and_keep(home).settings;
    for pause in [0].into_iter().chain(PAUSES) {
        thread::sleep(Duration::from_secs(pause));
        if !home.path().exists() {
            return;
        }
        let done: Vec<_> = match &unstored {
            Some(alert) => (channels.send_now(home, alert).into_iter())
                .filter_map(|(name, sent)| sent.is_ok().then(|| name.clone()))
                .collect(),
            // A queue that cannot be saved would be sent again at every try.
            None => (channels.deliver(home, now, PATIENCE).into_iter())
                .filter(|(_, queue)| !queue.as_ref().is_ok_and(Queue::has_urgent))
                .map(|(name, _)| name.clone())
                .collect(),
        };
        channels.channels.retain(|name, _| !done.contains(name));
        if channels.channels.is_empty() {
            return;
        }
    }
}

fn flush(home: &Home, now: Time) -> Result<(), Failure> {
    let in_force = Channels::load_and_keep(home);
    let stuck =
        in_force.settings.deliver(home, now, PATIENCE).into_iter().filter_map(|(name, queue)| {
            let why = queue.map_or_else(|why| Some(why.0), |queue| queue.trouble)?;
            Some(format!("{name} will be tried again at each tick: {why}"))
        });
    let troubles: Vec<_> = in_force.fault.iter().map(Failure::to_string).chain(stuck).collect();
    if !troubles.is_empty() {
        fail!("{}", troubles.join("\n"));
    }
    Ok(())
}

fn test(home: &Home, now: Time, place: &Place) -> Result<(), Failure> {
    let channels = Channels::load_and_keep(home).strict()?;
    if channels.channels.is_empty() {
        fail!("no channel is set; choose one with `{} alerts edit`", place.program());
    }
    let text = "This is only a test. An urgent alert would reach you like this.";
    let alert = Alert::new(now, Severity::Urgent, "test", "test", text.into());
    let results = channels.send_now(home, &alert);
    for (name, sent) in &results {
        say!("{name}: {}", sent.as_ref().err().map_or("sent", |why| &why.0));
    }
    match results.iter().filter(|(_, sent)| sent.is_err()).count() {
        0 => Ok(()),
        failed => fail!("{failed} of {} failed", show::count(results.len(), "channel")),
    }
}

fn list(home: &Home, last: usize, json: bool) -> Result<(), Failure> {
    let recent = home.recent_alerts()?;
    let alerts: Vec<_> =
        recent.iter().skip(recent.len().saturating_sub(last)).map(redacted).collect();
    let in_force = Channels::load(home);
    in_force.fault.iter().for_each(|why| warn!("{why}"));
    let queues = in_force.settings.channels.keys().map(|name| (name, Queue::read(home, name)));
    if json {
        let row = |(name, queue): (_, Queue)| json!({"name": name, "sent": queue.sent, "waiting": queue.waiting(), "repeats": queue.repeats, "trouble": queue.trouble});
        say!("{}", json!({"alerts": alerts, "channels": queues.map(row).collect::<Vec<_>>()}));
        return Ok(());
    }
    let line = |Alert { at, severity, account, text, .. }: &Alert| {
        format!("{at} {severity:<7} {account}: {}", text.replace('\n', "\n    "))
    };
    say!("{}", show::lines(alerts.iter().map(line), "There are no alerts."));
    for (name, queue) in queues {
        let trouble = show::optional(": ", queue.trouble.as_ref());
        say!("Channel {name}: {} sent, {} waiting{trouble}", queue.sent, queue.waiting());
    }
    Ok(())
}
