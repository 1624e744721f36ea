//! `checkrein jobs`.

use std::env;

use checkrein_kernel::Preset;
use checkrein_market::Time;
use checkrein_ops::{
    Settings,
    alerts::Channels,
    jobs::{
        Entry, Installed, Launch, Outcome, Records, Scheduler, Standing, Timetable, last_tick,
        trading_day,
    },
};
use checkrein_store::{Home, Realm};
use checkrein_tools::{Failure, fail, show};
use serde_json::json;

use crate::{place::Place, print::quoted};

const RUNS_SHOWN: usize = 10;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Have the system's scheduler run `checkrein tick` for this home each minute
    Install {
        /// cron, systemd or launchd [default: the one that this machine has]
        #[arg(long)]
        scheduler: Option<Scheduler>,
        /// Print the entry, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Take this home's entry out of the scheduler
    Uninstall,
    /// Show when each job is next due, and how its last run ended
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Run a job now, besides its times
    Run {
        /// As `jobs list` shows it
        job: String,
    },
    /// Print the end of a job's output, and its latest results
    Log {
        /// As `jobs list` shows it
        job: String,
        /// How many lines
        #[arg(long, short = 'n', default_value_t = 50)]
        last: usize,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Open jobs.toml in your editor, and check it
    Edit,
}

pub(super) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    let context = &mut place.owners_context()?;
    let (home, now) = (&context.home()?, context.now()?);
    match command {
        Command::Install { scheduler, dry_run } => {
            let scheduler = scheduler.map_or_else(Scheduler::of_this_machine, Ok)?;
            let program = env::current_exe()?;
            let entry = Entry::new(home, scheduler, &program)?;
            if dry_run {
                say!("{}", entry.text()?.trim_end());
                return Ok(());
            }
            checkrein_ops::furnish(home, Preset::default())?;
            let timetable = Timetable::load(home).strict()?;
            entry.install(now)?;
            let jobs = show::count(timetable.jobs.iter().filter(|job| job.enabled).count(), "job");
            say!(
                "Each minute {scheduler} now runs `checkrein tick` for this home, which has {jobs}."
            );
            advise(home, scheduler, place);
            Ok(())
        }
        Command::Uninstall => {
            let Some(Installed { scheduler, program, .. }) = Installed::read(home)? else {
                fail!("this home's schedule is not installed")
            };
            Entry::new(home, scheduler, &program)?.uninstall()?;
            say!("Took this home's entry out of {scheduler}. Its jobs and their logs are kept.");
            Ok(())
        }
        Command::List { json } => list(home, now, json, place),
        Command::Run { job } => {
            let timetable = Timetable::load(home).strict()?;
            let echo = |line: &str| say!("{}", show::inert(line));
            match (Launch { home, now }).run(timetable.find(&job)?, None, echo).outcome {
                Outcome::Succeeded => Ok(()),
                outcome => fail!("job {job} {outcome}"),
            }
        }
        Command::Log { job, last, json } => log(home, &job, last, json),
        Command::Edit => super::settings::edit::<Timetable>(home, &trading_day(Preset::default())),
    }
}

fn advise(home: &Home, scheduler: Scheduler, place: &Place) {
    let program = place.program();
    if home.realm() == Realm::Simulated {
        say!("This home is simulated, so its jobs come due only as you move its clock.");
    }
    if scheduler == Scheduler::Systemd {
        say!("To keep it running while you are logged out, run `loginctl enable-linger`.");
    }
    if Channels::load(home).settings.channels.is_empty() {
        say!("No alert reaches you yet. Choose a channel with `{program} alerts edit`.");
    }
    say!("Next: {program} jobs list");
}

fn list(home: &Home, now: Time, json: bool, place: &Place) -> Result<(), Failure> {
    let timetable = Timetable::load(home).strict()?;
    let (mut standings, installed) =
        (Standing::of_all(home, &timetable, now)?, Installed::read(home)?);
    standings.sort_by_key(|standing| standing.next.unwrap_or(Time::MAX));
    let scheduler = installed.map(|installed| installed.scheduler);
    let desk = |one: &Standing<'_>| one.job.command.desk(&one.job.surroundings(home));
    if json {
        let row = |one: &Standing<'_>| {
            json!({
                "name": one.job.name, "when": one.job.times.to_string(), "enabled": one.job.enabled,
                "command": one.job.command.to_string(), "sandboxed": desk(one).is_some(),
                "next": one.next, "last": one.runs.last(),
            })
        };
        let jobs: Vec<_> = standings.iter().map(row).collect();
        say!("{}", json!({"scheduler": scheduler, "lastTick": last_tick(home), "jobs": jobs}));
        return Ok(());
    }
    let program = place.program();
    if standings.is_empty() {
        say!("There are no jobs. Start from a usual trading day with `{program} jobs edit`.");
        return Ok(());
    }
    let row = |one: &Standing<'_>| {
        [
            one.job.name.to_string(),
            one.job.times.to_string(),
            one.next_in_words(),
            one.last_in_words(),
        ]
    };
    let heading = ["Job", "When", "Next", "Last"].map(String::from);
    let rows: Vec<_> = [heading].into_iter().chain(standings.iter().map(row)).collect();
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(String::len).max();
    let [first, second, third] = [0, 1, 2].map(|column: usize| width(column).unwrap_or(0));
    for [name, when, next, last] in &rows {
        say!("{name:first$}  {when:second$}  {next:third$}  {last}");
    }
    for (name, desk) in standings.iter().filter_map(|one| Some((&one.job.name, desk(one)?))) {
        say!("{name} uses the desk {}, so it runs in the sandbox.", quoted(&desk));
    }
    match (scheduler, home.realm()) {
        (Some(scheduler), _) => {
            say!(
                "Installed in {scheduler}{}.",
                show::optional("; the last tick was at ", last_tick(home))
            );
        }
        (None, Realm::Real) => say!("None of them runs until `{program} jobs install`."),
        (None, Realm::Simulated) => {
            say!("Run them by the home's clock with `{program} tick --to TIME`.")
        }
    }
    Ok(())
}

fn log(home: &Home, name: &str, last: usize, json: bool) -> Result<(), Failure> {
    let timetable = Timetable::load(home).settings;
    let job = timetable.find(name)?;
    let records = Records::of(home, &job.name);
    let (lines, runs) = (records.last_lines(last)?, records.runs()?);
    if json {
        say!("{}", json!({"path": records.log_path(), "lines": lines, "runs": runs}));
    } else if runs.is_empty() {
        say!("{name} has not yet run.");
    } else {
        say!("{}\n\nLatest runs:", lines.join("\n"));
        for run in runs.iter().skip(runs.len().saturating_sub(RUNS_SHOWN)) {
            say!(
                "  {} {}{}",
                job.times.local(run.at),
                run.outcome,
                show::optional(", in ", run.took)
            );
        }
        say!("The whole log is {}", quoted(&records.log_path()));
    }
    Ok(())
}
