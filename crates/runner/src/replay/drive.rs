//! Moves a replay's clock from each moment at which the runner could have work to the next.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Instant,
};

use checkrein_kernel::Attempt;
use checkrein_market::{Catalog, Money, Time};
use checkrein_signals::Evaluator;
use checkrein_tools::{Failure, Options, autonomy::Series, fail};
use checkrein_trading::{AccountRef, Simulation};

use super::{Estimate, Outcome};
use crate::{Runner, Settings, Trigger, run::reading::Source};

pub(super) struct Drive {
    pub(super) runner: Runner,
    settings: Settings,
    simulation: Simulation,
    catalog: Catalog,
    series: Vec<Series>,
}

/// The times at which a bar can be acted on, in order. Only the driver sees them.
struct Moments {
    bars: Vec<Time>,
    signals: Vec<Time>,
}

impl Drive {
    pub(super) fn new(
        options: Options,
        settings: Settings,
        stop: Arc<AtomicBool>,
    ) -> Result<Self, Failure> {
        let mut runner = Runner::start(options, settings.clone(), stop)?;
        let (context, library) = (&mut runner.context, &runner.library);
        let lanes = runner.watch.lanes.iter();
        let series = lanes
            .map(|lane| Series::whole(context, library, lane.pair()))
            .collect::<Result<_, _>>()?;
        let (simulation, catalog) =
            (context.simulation()?, context.harness()?.mandate()?.0.catalog.clone());
        Ok(Self { runner, settings, simulation, catalog, series })
    }

    /// From the clock to the last bar's close.
    pub(super) fn remaining(&mut self) -> Result<(Time, Time), Failure> {
        Ok((self.runner.context.now()?, self.simulation.end(&self.catalog)?))
    }

    /// How many cycles are left, for an agent that holds positions for as long as `like` did.
    pub(super) fn estimate(&mut self, like: &Outcome) -> Result<Estimate, Failure> {
        let (now, end) = self.remaining()?;
        let evaluators: Vec<_> = self.series.iter().map(Series::evaluator).collect();
        let Moments { bars, signals } = moments(&self.runner, &evaluators, now, true);
        let schedule = &self.runner.schedule;
        let turns =
            std::iter::successors(schedule.next_turn(now), |&turn| schedule.next_turn(turn));
        let turns = turns.take_while(|&turn| turn < end).count()
            + usize::from(schedule.hours_at(now).is_some());
        let is_busy = |time: &&Time| {
            signals.binary_search(time).is_ok()
                || like.held.iter().any(|(from, to)| from < *time && *time <= to)
        };
        let (least, likely) = match self.settings.trigger {
            Trigger::Signal => (signals.len(), bars.iter().filter(is_busy).count()),
            Trigger::Bar => (bars.len(), bars.len()),
        };
        let allowed = turns.div_ceil(2) * self.settings.bounds.cycles as usize;
        let [if_flat, likely, most] =
            [least, likely, bars.len()].map(|bars| (bars + turns).min(allowed));
        Ok(Estimate { if_flat, likely, most })
    }

    /// Runs to the last bar, and ends flat. Returns false if it was stopped first.
    pub(super) fn run(
        &mut self,
        most_spend: Money,
        reached: &mut dyn FnMut(Time),
    ) -> Result<bool, Failure> {
        let Self { runner, settings, simulation, catalog, series } = self;
        let (home, is_model) = (runner.context.home()?, settings.decider.is_model());
        // To start it again is to say that whatever halted it has been mended.
        if runner.log.state().halt.is_some() {
            home.resume()?;
        }
        begin_attempt(runner)?;
        let evaluators: Vec<_> = series.iter().map(Series::evaluator).collect();
        let (mut now, last_call) = (runner.context.now()?, simulation.before_end(catalog)?);
        let Moments { bars, signals } = moments(runner, &evaluators, now, is_model);
        while now < last_call {
            let spent = runner.log.state().spend;
            if spent >= most_spend {
                fail!(
                    "the replay stopped at {now}, because the model has cost {spent}. Repeat the command with a higher --max-total to go on"
                );
            }
            // Only this loop moves the clock, so its file need not be read for every fact.
            simulation.clock.hold(Some(now));
            runner.step(Source::Recorded(&evaluators), Instant::now())?;
            if runner.is_stopping() {
                return Ok(false);
            }
            if home.is_halted() {
                let why = runner.log.state().halt.as_deref().unwrap_or("its home was halted");
                fail!(
                    "the replay stopped at {now}, because {why}. Mend that, and repeat the command to go on"
                );
            }
            let every_bar = is_model
                && (settings.trigger == Trigger::Bar || !runner.standing()?.held.is_empty());
            let times = if every_bar { &bars } else { &signals };
            let bar = times.get(times.partition_point(|&time| time <= now)).copied();
            let turn = match runner.open_day() {
                Some(hours) if hours.close <= now => simulation.after_bars(catalog, 1)?,
                Some(hours) => Some(hours.close),
                None => runner.schedule.next_turn(now).filter(|_| is_model),
            };
            now = bar.into_iter().chain(turn).fold(last_call, Time::min);
            simulation.advance(runner.context.harness()?, now)?;
            reached(now);
        }
        let harness = runner.context.harness()?;
        harness.turn(AccountRef::Name(&runner.account))?.flatten(false);
        simulation.advance(harness, simulation.end(catalog)?.max(now))?;
        Ok(true)
    }
}

/// Starts the evaluation that the mandate names, so that the report can say how it went.
fn begin_attempt(runner: &mut Runner) -> Result<(), Failure> {
    let harness = runner.context.harness()?;
    let (file, _) = harness.mandate()?;
    let mut turn = harness.turn(AccountRef::Name(&runner.account))?;
    if let Some(name) = turn.mandate().prop.clone().filter(|_| turn.state().attempt.is_none()) {
        turn.begin_attempt(Attempt::new(&name, file.profile(&name)?.clone()))?;
    }
    Ok(())
}

fn moments(runner: &Runner, evaluators: &[Evaluator<'_>], from: Time, with_bars: bool) -> Moments {
    let strategies = || {
        runner.watch.strategies.iter().filter_map(|name| runner.library.get(name.as_str())?.ok())
    };
    let (mut bars, mut signals) = (Vec::new(), Vec::new());
    for (lane, evaluator) in runner.watch.lanes.iter().zip(evaluators) {
        let (all, calendar) = (evaluator.bars(), lane.instrument.calendar);
        let rows = all.closed_by(from, calendar).saturating_sub(1)..all.len();
        let moment = |row: usize| {
            let time = calendar.actionable(lane.close_of(*all.time.get(row)?), lane.timeframe)?;
            runner.schedule.hours_at(time).filter(|_| time >= from).map(|_| time)
        };
        bars.extend(rows.clone().filter(|_| with_bars).filter_map(moment));
        let fired = strategies().flat_map(|strategy| evaluator.signals_in(strategy, rows.clone()));
        signals.extend(fired.filter_map(|signal| moment(signal.row)));
    }
    for times in [&mut bars, &mut signals] {
        times.sort_unstable();
        times.dedup();
    }
    Moments { bars, signals }
}
