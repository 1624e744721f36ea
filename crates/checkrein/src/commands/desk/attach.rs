//! `checkrein attach` and `detach`.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use checkrein_hosts::{Change, Desk, Host, Manifest, Plan, resolve};
use checkrein_store::{Home, Realm};
use checkrein_tools::{Failure, show};
use similar::TextDiff;

use super::{Folder, describe, open, practice};
use crate::{place::Place, print::quoted};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    common: Common,
    /// Which of claude, codex and opencode [default: those that the desk has, or else all]
    #[arg(long = "host", value_name = "HOSTS", value_delimiter = ',')]
    hosts: Vec<Host>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Common {
    #[command(flatten)]
    folder: Folder,
    /// Show the changes, and make none
    #[arg(long)]
    dry_run: bool,
}

pub(super) fn attach(Args { common, hosts }: Args, place: &Place) -> Result<(), Failure> {
    let folder = common.folder.path(place)?;
    let before = Manifest::read(&folder)?;
    let path = choose_home(place, before.as_ref())?;
    let home = if practice::may_be_made_at(&path)? { None } else { Some(open(&path)?) };
    let hosts: BTreeSet<_> = match &before {
        _ if !hosts.is_empty() => hosts.into_iter().collect(),
        Some(before) => before.hosts.clone(),
        None => Host::ALL.into(),
    };
    let realm = home.as_ref().map_or(Realm::Simulated, Home::realm);
    let desk = describe(folder, hosts, path, realm)?;
    let plan = Plan::attach(&desk)?;
    if common.dry_run {
        if home.is_none() {
            say!("Would make a simulated home at {}", quoted(&desk.home));
        }
        preview(&plan);
        return Ok(());
    }
    let home = home.map_or_else(|| practice::make(&desk.home), Ok)?;
    // Listing it lets `halt` find it, and other desks deny it.
    if !Home::locate_all()?.contains(&desk.home) {
        home.list()?;
    }
    plan.carry_out()?;
    checkrein_tools::review_desk(&home, Some(&desk.folder));
    say!(
        "Attached {} for {}: {}.",
        quoted(&desk.folder),
        show::listed(&desk.hosts, ""),
        tally(&plan)
    );
    plan.notes.iter().for_each(|note| say!("  {note}"));
    let kind = if desk.simulated { "simulated" } else { "REAL" };
    say!("Its home is {kind}: {}", quoted(&desk.home));
    if before.is_none_or(|before| before.home != desk.home || before.hosts != desk.hosts) {
        next_steps(&desk, place)?;
    }
    Ok(())
}

pub(super) fn detach(Common { folder, dry_run }: Common, place: &Place) -> Result<(), Failure> {
    let folder = folder.path(place)?;
    let plan = Plan::detach(&folder)?;
    if dry_run {
        preview(&plan);
        return Ok(());
    }
    plan.carry_out()?;
    say!("Detached {}: {}.", quoted(&folder), tally(&plan));
    plan.notes.iter().for_each(|note| say!("  {note}"));
    say!("Your own files and the home are untouched, and any position is still open.");
    Ok(())
}

/// An update stays with its home, so that making `main` never turns a practice desk real. Only one
/// of the owner's own homes is taken from a desk's record.
fn choose_home(place: &Place, before: Option<&Manifest>) -> Result<PathBuf, Failure> {
    match before.filter(|_| place.home.is_none()) {
        Some(before) if Home::locate_all()?.contains(&before.home) => Ok(before.home.clone()),
        _ => Ok(resolve(&place.home_path()?)?),
    }
}

fn tally(plan: &Plan) -> String {
    let count = |what| plan.changes.iter().filter(|change| verb(change) == what).count();
    let counts = [("add", "added"), ("change", "changed"), ("remove", "removed")]
        .into_iter()
        .filter(|&(what, _)| count(what) > 0)
        .map(|(what, done)| format!("{} {done}", count(what)));
    match show::listed(counts, "") {
        none if none.is_empty() => "every file is up to date".into(),
        counts => format!("of its files, {counts}"),
    }
}

fn verb(change: &Change) -> &'static str {
    match (&change.before, &change.after) {
        (None, _) => "add",
        (_, None) => "remove",
        _ => "change",
    }
}

fn preview(plan: &Plan) {
    for change in &plan.changes {
        say!("Would {} {}", verb(change), change.name);
        if let (Some(before), Some(after)) = (&change.before, &change.after) {
            say!("{}", TextDiff::from_lines(before, after).unified_diff().context_radius(1));
        }
    }
    plan.notes.iter().for_each(|note| say!("  {note}"));
    say!(
        "Nothing was changed{}.",
        if plan.changes.is_empty() { ", and nothing would be" } else { "" }
    );
}

fn next_steps(desk: &Desk, place: &Place) -> Result<(), Failure> {
    let is_default = place.home.is_none() && is_default(&desk.home)?;
    let program = if is_default { "checkrein" } else { &desk.owners_command };
    say!("\nNext:\n  cd {}", quoted(&desk.folder));
    for host in &desk.hosts {
        let trust = match host {
            Host::Claude => "and trust the folder",
            Host::Codex => "and trust the folder, then its hooks with /hooks",
            Host::Opencode => "which gets no shell here",
        };
        say!("  {host:<18}{trust}");
    }
    say!("  {:<18}checks that the hooks and the sandbox are in force", "checkrein doctor");
    if desk.simulated {
        say!("\nSay \"scan MNQ and plan a trade\". The clock moves only when you move it:");
        say!("  {program} sim step    one bar, which fills a market order");
        say!("  {program} sim play    keeps it moving");
    } else {
        say!("\nAn entry on a real account waits for `{program} approve`.");
    }
    Ok(())
}

fn is_default(home: &Path) -> Result<bool, Failure> {
    Ok(resolve(&Home::locate_default()?)? == home)
}
