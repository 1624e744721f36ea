//! The checks of the disk, of the runners, and of the ways of reaching the owner.

use checkrein_store::{Home, Realm};
use checkrein_tools::{Failure, show};

use super::{Check, Status};
use crate::{
    InForce, Settings,
    alerts::{Channels, Queue},
};

const LOW_MB: u64 = 1000;
const FULL_MB: u64 = 100;

pub(super) fn disk(home: &Home) -> Result<Vec<Check>, Failure> {
    let space = rustix::fs::statvfs(home.path())?;
    let free = space.f_bavail.saturating_mul(space.f_frsize) / 1_000_000;
    let status = match free {
        ..FULL_MB => Status::Failed,
        FULL_MB..LOW_MB => Status::Warning,
        _ => return Ok(vec![Check::new("disk", Status::Ok, format!("{} GB free", free / 1000))]),
    };
    let remedy = "Free some space. On a full disk every entry is refused.";
    Ok(vec![Check::new("disk", status, format!("{free} MB free")).mend(remedy)])
}

pub(super) fn runners(home: &Home) -> Vec<Check> {
    let check = |runner: checkrein_runner::Status| {
        let name = format!("runner {}", runner.account);
        match runner.problem() {
            Some(why) => {
                Check::new(name, Status::Failed, why).mend("See `checkrein run --status`.")
            }
            None => Check::new(name, Status::Ok, runner.state),
        }
    };
    let checks: Vec<_> = checkrein_runner::Status::all(home).into_iter().map(check).collect();
    if checks.is_empty() {
        vec![Check::new("runner", Status::Skipped, "none has run")]
    } else {
        checks
    }
}

pub(super) fn alerts(home: &Home) -> Vec<Check> {
    let InForce { settings: Channels { channels, ping, .. }, fault } = Channels::load(home);
    let stuck = channels.keys().filter_map(|name| {
        let queue = Queue::read(home, name);
        let waiting = show::count(queue.waiting(), "alert");
        queue.trouble.map(|why| format!("{name} has {waiting} waiting: {why}"))
    });
    let stuck: Vec<_> = stuck.collect();
    let check = |status, found: &str| Check::new("alerts", status, found);
    let alerts = match (fault, channels.is_empty(), home.realm()) {
        (Some(why), ..) => check(Status::Failed, &why.0).mend("Run `checkrein alerts edit`."),
        (_, true, Realm::Simulated) => check(Status::Skipped, "no channel is set"),
        (_, true, Realm::Real) => check(Status::Warning, "no channel is set, so none reaches you")
            .mend("Run `checkrein alerts edit`."),
        _ if stuck.is_empty() => {
            check(Status::Ok, &format!("sent by {}", show::listed(channels.keys(), "")))
        }
        _ => check(Status::Failed, &stuck.join("; ")).mend("Run `checkrein alerts test`."),
    };
    let ping = ping.map(|ping| match ping.trouble(home) {
        Some(why) => Check::new("ping", Status::Warning, why),
        None => Check::new("ping", Status::Ok, "no request has failed"),
    });
    [alerts].into_iter().chain(ping).collect()
}
