//! The swing trader's commands: `screen`, `regime`, `pick`, `forward` and `state`.

mod forward;
mod screen;
mod state;

use checkrein_swing::{Evening, Fate};
use checkrein_tools::{Context, Failure, fail, show};
use serde_json::json;

use crate::{cli::Account, place::Place};

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Rank a daily strategy's candidates among many symbols
    Screen(screen::Args),
    /// Show the market's regime at the last close
    Regime(screen::RegimeArgs),
    /// Screen, and turn the best candidate into a ticket for the next open
    Pick(PickArgs),
    /// Test a strategy from now on, on a paper account of its own
    #[command(subcommand)]
    Forward(forward::Command),
    /// Read, rebuild or add to the JSON files that scripts and the viewer read
    #[command(subcommand)]
    State(state::Command),
}

#[derive(Debug, clap::Args)]
pub(crate) struct PickArgs {
    /// It can be repeated [default: each activated daily strategy, and each forward test]
    #[arg(long = "strategy", value_name = "NAME")]
    strategies: Vec<String>,
    #[command(flatten)]
    account: Account,
    /// The most entries tonight for each strategy
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = picks())]
    count: u8,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// No more tickets than this can wait.
fn picks() -> clap::builder::RangedI64ValueParser<u8> {
    clap::value_parser!(u8).range(1..=20)
}

pub(crate) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    match command {
        Command::Screen(args) => screen::run(&args, place),
        Command::Regime(args) => screen::regime(&args, place),
        Command::Pick(args) => pick(args, place),
        Command::Forward(command) => forward::run(command, place),
        Command::State(command) => state::run(command, place),
    }
}

/// A scheduled job stands in no desk, so it works from the one that the home last used.
fn context(place: &Place) -> Result<Context, Failure> {
    Ok(place.context(None)?.or_last_desk())
}

fn pick(args: PickArgs, place: &Place) -> Result<(), Failure> {
    let PickArgs { strategies, account, count, json } = args;
    let (mut context, program) = (context(place)?, place.program());
    let evening = Evening { strategies, account: account.name, count: count.into() };
    let nights = evening.run(&mut context)?;
    let waits = |fate: &Fate| matches!(fate, Fate::Ticket { approved: false, .. });
    if json {
        say!("{}", json!(nights));
    } else if nights.is_empty() {
        say!(
            "There is nothing to pick for. Name a --strategy, or make one part of every evening \
             with `{program} strategies activate NAME` or `{program} forward start NAME`."
        );
    } else {
        say!("{}", show::lines(&nights, ""));
        if nights.iter().flat_map(|night| &night.picks).any(|pick| waits(&pick.fate)) {
            say!("Next: {program} approve");
        }
    }
    checkrein_swing::state::rebuild(&mut context)?;
    let failed: Vec<_> = nights.iter().filter(|night| night.failure.is_some()).collect();
    if !failed.is_empty() {
        fail!(
            "no pick could be made for {}",
            show::listed(failed.iter().map(|it| it.strategy), "")
        );
    }
    Ok(())
}
