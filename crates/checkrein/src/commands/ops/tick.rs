//! `checkrein tick`, which runs every minute and seldom has anything to do.

use checkrein_market::Time;
use checkrein_ops::{
    Settings, Tick,
    jobs::{Schedule, Timetable},
    surroundings,
};
use checkrein_store::{Home, Realm};
use checkrein_tools::{Context, Failure, fail, show};
use checkrein_trading::Watcher;

use crate::{commands::watch, place::Place};

pub(crate) const NAME: &str = "tick";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Return at once, and leave the jobs running
    #[arg(long)]
    detach: bool,
    /// Move a simulated home's clock to this time, stopping to run each job when it is due
    #[arg(long, value_name = "TIME", conflicts_with = "detach")]
    to: Option<Time>,
}

pub(crate) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let context = &mut place.owners_context()?;
    if let Some(to) = args.to {
        return walk(context, to);
    }
    let (home, now) = (context.home()?, context.now()?);
    if home.realm() == Realm::Real && !Watcher::is_running(&home) {
        watch::revive(home.path());
    }
    once(&home, now, args.detach)
}

fn once(home: &Home, now: Time, detach: bool) -> Result<(), Failure> {
    let tick = Tick::begin(home, now);
    if !tick.has_work() {
        return Ok(());
    }
    if detach {
        return Ok(home.detach(&[NAME], surroundings(home).variables)?);
    }
    let ticked = tick.run();
    for (job, run) in ticked.runs {
        say!("{} {} {}", job.times.local(run.due.unwrap_or(run.at)), job.name, run.outcome);
    }
    if !ticked.faults.is_empty() {
        fail!("{}", show::lines(ticked.faults, ""));
    }
    Ok(())
}

fn walk(context: &mut Context, to: Time) -> Result<(), Failure> {
    let (home, simulation) = (context.home()?, context.simulation()?);
    let end = simulation.end(&context.harness()?.mandate()?.0.catalog)?;
    if to > end {
        fail!("the bars end at {end}");
    }
    loop {
        let now = context.now()?;
        once(&home, now, false)?;
        if now == to {
            say!("The clock stands at {to}.");
            return Ok(());
        }
        let (timetable, schedule) = (Timetable::load(&home).strict()?, Schedule::read(&home)?);
        let times = timetable.jobs.iter().filter_map(|job| schedule.next(job, now));
        simulation.advance(context.harness()?, times.fold(to, Time::min))?;
    }
}
