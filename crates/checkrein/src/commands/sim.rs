//! `checkrein sim step` and `sim play`.

use std::{ops::ControlFlow, thread};

use checkrein_kernel::Change;
use checkrein_market::{Duration, Time, Timeframe};
use checkrein_tools::{
    Context, Failure, Strategies, Upcoming, fail,
    show::{self, story},
    upcoming,
};
use checkrein_trading::{Entry, Ledger};

use crate::place::Place;

/// How many events one step prints. The ledger has them all.
const EVENTS_SHOWN: usize = 40;
/// How far ahead a signal is looked for first. It outlasts a weekend.
const SOON: Duration = Duration::hours(72);

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Move it forward, filling orders and carrying out duties at each bar
    Step {
        /// How many bars [default: 1]
        #[arg(group = "distance", value_parser = clap::value_parser!(u32).range(1..))]
        bars: Option<u32>,
        /// To this time, such as 2025-03-03T14:30:00Z
        #[arg(long, value_name = "TIME", group = "distance")]
        to: Option<Time>,
        /// To the next bar on which a strategy is a candidate
        #[arg(long, group = "distance")]
        to_signal: bool,
        /// Stop only for this strategy. It can be repeated
        #[arg(long, value_name = "NAME", requires = "to_signal")]
        strategy: Vec<String>,
    },
    /// Keep it moving, a bar at a time, until you press Ctrl-C
    Play {
        /// The pause between bars
        #[arg(long, default_value = "1s")]
        every: Duration,
    },
}

pub(crate) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    let context = &mut place.context(None)?;
    let (simulation, (file, _)) = (context.simulation()?, context.harness()?.mandate()?);
    let end = simulation.end(&file.catalog)?;
    let ended = || {
        Failure(format!(
            "the bars end at {end}; start afresh with `checkrein init --sim --home NAME`"
        ))
    };
    match command {
        Command::Step { to: Some(to), .. } if to > end => Err(ended()),
        Command::Step { to: Some(to), .. } => step(context, to),
        Command::Step { to_signal: true, strategy, .. } => {
            let signals = next_signals(context, &strategy)?;
            let Some(&Upcoming { at, symbol, timeframe, .. }) = signals.first() else {
                fail!("no strategy fires again before the bars end at {end}")
            };
            step(context, at)?;
            for Upcoming { symbol, timeframe, strategy, side, .. } in signals {
                say!(
                    "{strategy} is a {} candidate on {symbol} {timeframe} bars.",
                    side.direction()
                );
            }
            say!(
                "Next: {} bars fetch --symbol {symbol} --timeframe {}",
                place.program(),
                show::bar_size(timeframe)
            );
            Ok(())
        }
        Command::Step { bars, .. } => step(
            context,
            simulation.after_bars(&file.catalog, bars.unwrap_or(1) as usize)?.ok_or_else(ended)?,
        ),
        Command::Play { every } => {
            while let Some(next) = simulation.after_bars(&file.catalog, 1)? {
                step(context, next)?;
                thread::sleep(every.into());
            }
            say!("The bars have ended.");
            Ok(())
        }
    }
}

/// All that fire at the next time that any does.
pub(super) fn next_signals(
    context: &mut Context,
    names: &[String],
) -> Result<Vec<Upcoming>, Failure> {
    let library = context.strategies().library()?;
    let mut strategies =
        names.iter().map(|name| Strategies::find(&library, name)).collect::<Result<Vec<_>, _>>()?;
    if names.is_empty() {
        // The bundled one-minute strategies fire so often that they would hide all the others.
        let is_noisy =
            |name: &str, timeframe| library.is_bundled(name) && timeframe == Timeframe::MINUTE;
        strategies.extend(
            library
                .valid()
                .filter(|strategy| !is_noisy(strategy.name.as_str(), strategy.timeframe)),
        );
    }
    let (tapes, catalog) =
        (context.tapes()?.symbols(), context.harness()?.mandate()?.0.catalog.clone());
    strategies.retain(|strategy| {
        tapes.iter().any(|(&symbol, finest)| {
            finest.divides(strategy.timeframe) && strategy.covers(&catalog.get(symbol))
        })
    });
    if strategies.is_empty() {
        let bars =
            show::listed(tapes.iter().map(|(symbol, finest)| format!("{symbol} {finest}")), "");
        fail!(
            "no strategy is for these bars ({bars}); copy one with `checkrein strategies show orb` to strategies/orb/STRATEGY.md in your desk, and set its instruments and timeframe"
        );
    }
    let mut signals = upcoming(context, &strategies, Some(SOON))?;
    if signals.is_empty() {
        signals = upcoming(context, &strategies, None)?;
    }
    let first = signals.first().map(|signal| signal.at);
    signals.retain(|signal| Some(signal.at) == first);
    Ok(signals)
}

fn step(context: &mut Context, to: Time) -> Result<(), Failure> {
    let (home, simulation) = (context.home()?, context.simulation()?);
    let harness = context.harness()?;
    let mut ledgers = Vec::new();
    for name in harness.account_names()? {
        let ledger = Ledger::of(&home, &name);
        ledgers.push((name, ledger.log().seek(|_, _| true)?, ledger));
    }
    simulation.advance(harness, to)?;
    let mut events = Vec::new();
    for (name, head, ledger) in &ledgers {
        // Damage is for `status` and `ledger verify` to report, and does not stop the clock.
        let _ = ledger.log().read_from(*head, |line| {
            let record = checkrein_trading::Record::of(line)?;
            events.extend(
                notable(&record.event)
                    .into_iter()
                    .map(|text| format!("  {} {name}: {text}", record.at)),
            );
            Ok(ControlFlow::Continue(()))
        });
    }
    events.iter().take(EVENTS_SHOWN).for_each(|event| say!("{event}"));
    if events.len() > EVENTS_SHOWN {
        say!("  and {} more; see `checkrein ledger show`", events.len() - EVENTS_SHOWN);
    }
    say!("The clock stands at {to}.");
    Ok(())
}

fn notable(entry: &Entry) -> Vec<String> {
    let matters = |change: &&Change| {
        matches!(
            change,
            Change::Filled(_)
                | Change::Ended { .. }
                | Change::Tripped(_)
                | Change::TicketEnded { .. }
        )
    };
    match entry {
        Entry::Reported(reported) => {
            reported.changes.iter().filter(matters).map(story::change).collect()
        }
        Entry::Change(change) => {
            Some(change).filter(matters).map(story::change).into_iter().collect()
        }
        Entry::Decision(_) | Entry::SetAside { .. } => story::entry(entry),
        _ => Vec::new(),
    }
}
