//! `checkrein doctor`.

use checkrein_hosts::{Check, Desk, Error, Host, Manifest, Verdict, examine};
use checkrein_store::Home;
use checkrein_tools::{Failure, fail};

use super::{Folder, describe, open};
use crate::{commands::mandate, place::Place, print::quoted};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    folder: Folder,
    /// Check only these of claude, codex and opencode
    #[arg(long = "host", value_name = "HOSTS", value_delimiter = ',')]
    hosts: Vec<Host>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args, place: &Place) -> Result<(), Failure> {
    let folder = args.folder.path(place)?;
    let Manifest { home, hosts, .. } =
        Manifest::read(&folder)?.ok_or_else(|| Error::NotAttached(folder.clone()))?;
    if let Some(host) = args.hosts.iter().find(|host| !hosts.contains(host)) {
        fail!("this desk is not attached for {host}; name it in `checkrein attach --host`");
    }
    let Ok(opened) = open(&home) else {
        fail!(
            "this desk's home, {}, cannot be opened. Run `checkrein attach` at your own terminal",
            quoted(&home)
        )
    };
    let chosen =
        if args.hosts.is_empty() { hosts.clone() } else { args.hosts.into_iter().collect() };
    let desk = describe(folder, hosts, home, opened.realm())?;
    let checks: Vec<_> =
        [check_home(&desk, &opened)].into_iter().chain(examine(&desk, &chosen)).collect();
    if args.json {
        say!("{}", serde_json::json!({"desk": desk.folder, "home": desk.home, "checks": checks}));
    } else {
        checks.iter().for_each(print);
    }
    match checks.iter().filter(|check| check.verdict == Verdict::Failed).count() {
        0 => Ok(()),
        failed => fail!("{failed} of {} checks failed", checks.len()),
    }
}

fn check_home(desk: &Desk, home: &Home) -> Check {
    let mandate = mandate::read(&home.mandate());
    let (verdict, found, remedy) = match mandate {
        Ok(_) => {
            let kind = if desk.simulated { "simulated" } else { "REAL" };
            (Verdict::Passed, format!("{kind}, at {}", quoted(&desk.home)), None)
        }
        Err(Failure(why)) => {
            (Verdict::Failed, why, Some(format!("Run `{} mandate edit`.", desk.owners_command)))
        }
    };
    Check { subject: "home".into(), verdict, found, remedy }
}

fn print(Check { subject, verdict, found, remedy }: &Check) {
    let mark = match verdict {
        Verdict::Passed => "ok",
        Verdict::Skipped => "-",
        Verdict::Failed => "FAIL",
    };
    say!("{mark:<6}{subject:<17}{found}");
    if let Some(remedy) = remedy {
        say!("{:23}{remedy}", "");
    }
}
