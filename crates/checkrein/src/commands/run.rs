//! `checkrein run` and `replay`.

mod agent;
mod replay;

use std::{
    path::PathBuf,
    process::ExitCode,
    sync::{Arc, atomic::AtomicBool},
};

use checkrein_market::Time;
use checkrein_runner::{Cycle, Cycles, Life, Runner, Status};
use checkrein_store::Realm;
use checkrein_tools::{Failure, fail, show};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::place::Place;

/// `run --status` for a runner that lives and needs its owner. A restart would not help.
const NEEDS_OWNER: u8 = 3;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Let an agent trade an account with nobody present
    Run(Box<Args>),
    /// Run an agent over past bars, beside the rule follower
    Replay(Box<replay::Args>),
    /// Pass a launched host's tool calls to its runner
    #[command(hide = true)]
    Relay { pass: PathBuf },
}

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    agent: agent::Args,
    /// Do what is due now, and exit
    #[arg(long, requires = "agent")]
    once: bool,
    /// Show the runner. Exits 0 if it runs and is well, 1 if it does not run, and 3 if it needs you
    #[arg(long, conflicts_with = "agent")]
    status: bool,
    /// List the last cycles; with --json, each one's prompt, calls and result
    #[arg(long, value_name = "COUNT", num_args = 0..=1, default_missing_value = "20", conflicts_with_all = ["agent", "status"])]
    cycles: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(command: Command, place: &Place) -> Result<ExitCode, Failure> {
    match command {
        Command::Run(args) if args.status => return status(&args, place),
        Command::Run(args) => match args.cycles {
            Some(count) => cycles(&args, count, place),
            None => start(*args, place),
        },
        Command::Replay(args) => replay::run(*args, place),
        Command::Relay { pass } => crate::mcp::relay::run(&pass),
    }
    .map(|()| ExitCode::SUCCESS)
}

/// A flag that the usual signals set, in place of ending the process.
fn stop_flag() -> Result<Arc<AtomicBool>, Failure> {
    let stop = Arc::<AtomicBool>::default();
    // A hang-up is left alone, so that `nohup` still works.
    for signal in [SIGTERM, SIGINT] {
        signal_hook::flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}

fn start(Args { agent, once, json, .. }: Args, place: &Place) -> Result<(), Failure> {
    let (settings, mut context) = (agent.settings()?, place.context(None)?);
    let is_simulated = context.home()?.realm() == Realm::Simulated;
    let mut runner = Runner::start(context.options().clone(), settings, stop_flag()?)?;
    runner.observe(move |cycle| print_cycle(cycle, json));
    if once {
        runner.once()?.iter().for_each(|trouble| warn!("warning: {trouble}"));
        return Ok(());
    }
    warn!("Running: {runner}. Ctrl-C stops it, and leaves positions with their stops.");
    if is_simulated {
        warn!("This home's clock stands still until you move it: {} sim play", place.program());
    }
    runner.run(|trouble| warn!("warning: {}", show::inert(trouble)))?;
    warn!("Stopped.");
    Ok(())
}

fn print_cycle(cycle: &Cycle, json: bool) {
    if json {
        return say!("{}", serde_json::json!(cycle));
    }
    let (opening, closing) = (&cycle.opening, cycle.closing.clone().unwrap_or_default());
    let signals =
        Some(show::listed(opening.signals.iter().take(5), "")).filter(|all| !all.is_empty());
    let cost = closing.cost.filter(|_| closing.model.is_some() || closing.tokens.input > 0);
    let words = Some(show::inert(&closing.result)).filter(|words| !words.trim().is_empty());
    say!(
        "{} cycle {}, {}{}: {}{}{}",
        cycle.at,
        opening.number,
        opening.kind,
        show::optional(", ", signals),
        cycle.outcome(),
        show::optional(", cost ", cost),
        show::optional("\n  ", words.map(|words| words.chars().take(300).collect::<String>())),
    );
}

fn cycles(args: &Args, count: usize, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let (home, (file, _)) = (context.home()?, context.harness()?.mandate()?);
    let (account, _) = args.agent.account.one().find(&file)?;
    let cycles = Cycles::of(&home, account).before(Time::MAX, count)?;
    if cycles.is_empty() && !args.json {
        say!("Account {account} has had no cycle.");
    }
    cycles.iter().rev().for_each(|cycle| print_cycle(cycle, args.json));
    Ok(())
}

fn status(args: &Args, place: &Place) -> Result<ExitCode, Failure> {
    let mut context = place.owners_context()?;
    let (home, account) = (context.home()?, &args.agent.account);
    let status = match (&account.name, Status::all(&home).as_slice()) {
        (None, [only]) => only.clone(),
        (None, several @ [_, ..]) => {
            let names = show::listed(several.iter().map(|status| &status.account), "");
            fail!("several accounts have had a runner; name one of {names} with --account")
        }
        _ => Status::of(&home, account.one().find(&context.harness()?.mandate()?.0)?.0),
    };
    if args.json {
        say!("{}", serde_json::json!(status));
    } else {
        say!("{status}");
    }
    Ok(match status.state {
        Life::Running if status.halted || status.problem().is_some() => NEEDS_OWNER.into(),
        Life::Running => ExitCode::SUCCESS,
        Life::Stuck | Life::Stopped | Life::Dead => ExitCode::FAILURE,
    })
}
