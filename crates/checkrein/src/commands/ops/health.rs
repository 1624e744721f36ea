//! `checkrein health` and `digest`.

use checkrein_hosts::{Desk, Manifest};
use checkrein_ops::{
    Settings,
    digest::Digest,
    health::{Check, Report, Status},
    jobs::Timetable,
};
use checkrein_store::Home;
use checkrein_tools::{Context, Failure, fail};
use serde_json::json;

use crate::{commands::desk, place::Place, print::quoted};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Raise an alert about what is wrong, in place of failing
    #[arg(long)]
    alert: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct DigestArgs {
    /// Raise no alert
    #[arg(long)]
    no_alert: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let context = &mut place.owners_context()?;
    let (mut report, home) = (examine(context, place)?, context.home()?);
    if args.alert {
        report.triage_if_new(&home);
        report.alert(&home);
    } else {
        report.triage(&home);
    }
    // On a full disk the report matters more than its copy.
    report.save(&home).unwrap_or_else(|why| warn!("The report was not kept: {why}"));
    if args.json {
        say!("{}", json!(report));
    } else {
        print(&report);
    }
    if !args.alert && report.count(Status::Failed) > 0 {
        fail!("{}", report.summary());
    }
    if !args.json {
        say!("{}", report.summary());
    }
    Ok(())
}

fn print(report: &Report) {
    let width = report.checks.iter().map(|check| check.name.len()).max().unwrap_or(0) + 2;
    for Check { name, status, found, remedy, comment } in &report.checks {
        say!("{status:<6}{name:width$}{found}");
        let comment = comment.as_ref().map(|comment| format!("The model's guess: {comment}"));
        remedy.iter().chain(&comment).for_each(|line| say!("{:6}{:width$}{line}", "", ""));
    }
    if report.problems().next().is_some() {
        say!("{}", report.triage);
    }
}

pub(super) fn digest(args: &DigestArgs, place: &Place) -> Result<(), Failure> {
    let context = &mut place.context(None)?;
    let (report, home) = (examine(context, place)?, context.home()?);
    let digest = Digest::gather(context, &report)?;
    if !args.no_alert {
        digest.alert(&home);
    }
    let path = digest.save(&home)?;
    if args.json {
        say!(
            "{}",
            json!({"path": path, "date": digest.date, "at": digest.at, "sections": digest.sections})
        );
    } else {
        say!("{}\nThe page is {}", digest.text(), quoted(&path));
    }
    Ok(())
}

fn examine(context: &mut Context, place: &Place) -> Result<Report, Failure> {
    let desk = attached_desk(&context.home()?, place).transpose();
    Report::examine(context, desk)
}

/// The desk that is named here or in `jobs.toml`, or else the one that we are in if it is this home's.
fn attached_desk(home: &Home, place: &Place) -> Result<Option<Desk>, Failure> {
    let named = place.desk.clone().or_else(|| Timetable::load(home).settings.desk);
    let around = || Context::find_desk(&std::env::current_dir().ok()?);
    let Some(folder) = named.clone().or_else(around) else { return Ok(None) };
    let folder = folder.canonicalize().map_err(Failure::about(folder.display()))?;
    let path = home.path().canonicalize()?;
    match Manifest::read(&folder)?.filter(|manifest| manifest.home == path) {
        Some(manifest) => desk::describe(folder, manifest.hosts, path, home.realm()).map(Some),
        None if named.is_some() => fail!("{} is not attached to this home", quoted(&folder)),
        None => Ok(None),
    }
}
