//! `checkrein forward`.

use checkrein_market::Date;
use checkrein_swing::{ForwardTests, Start};
use checkrein_tools::{Failure, Strategies, show};
use checkrein_trading::AccountRef;
use serde_json::json;

use crate::place::Place;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Fix the terms of a test, and add its paper account to the mandate
    Start(StartArgs),
    /// Show how each test stands
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Make no more entries for a test. What is open still reaches its exits
    Stop {
        /// The strategy's name
        strategy: String,
    },
}

#[derive(Debug, clap::Args)]
pub(crate) struct StartArgs {
    /// The strategy's name
    strategy: String,
    /// The first day whose signals are taken [default: today]
    #[arg(long, value_name = "YYYY-MM-DD")]
    start: Option<Date>,
    /// The calendar days that a verdict needs
    #[arg(long, value_name = "N", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    days: u32,
    /// The closed trades that a verdict needs
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(2..))]
    trades: u32,
    /// The most entries in a night
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = super::picks())]
    count: u8,
    /// The account whose limits the new one copies, if there are several
    #[arg(long, value_name = "ACCOUNT")]
    like: Option<String>,
    /// Give this paper or practice account over to the test, in place of adding one
    #[arg(long, value_name = "ACCOUNT", conflicts_with = "like")]
    account: Option<String>,
}

pub(super) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    let (mut context, program) = (super::context(place)?, place.program());
    match command {
        Command::Start(StartArgs { strategy, start, days, trades, count, like, account }) => {
            let library = context.strategies().library()?;
            let (strategy, picks) = (Strategies::find(&library, &strategy)?, count.into());
            let (account, like) = (account.as_deref(), like.as_deref());
            let terms = Start { strategy, account, like, start, days, trades, picks };
            let test = ForwardTests::start(&mut context, &terms)?;
            let (name, start, account) = (test.strategy, test.start, &test.account);
            say!("{name} is under test from {start} on account {account}.");
            say!("A verdict needs {days} days and {trades} closed trades. {}", test.benchmark);
            if test.is_nightly {
                say!("Each evening's `{program} pick` trades it, with no approval from you.");
            } else {
                say!(
                    "Trade it with `{program} run --agent rules --account {account} --strategy {name}`."
                );
            }
        }
        Command::Stop { strategy } => {
            let test = ForwardTests::stop(&mut context, &strategy)?;
            say!("Stopped. Account {} stays in the mandate, with its record.", test.account);
        }
        Command::Status { json } => {
            let tests = ForwardTests::read(&context.home()?)?;
            for test in &tests.tests {
                // The turn records the latest fills. Without one, the ledger still has the others.
                drop(context.harness()?.turn(AccountRef::Name(&test.account)));
            }
            let standings = tests.standings(&mut context)?;
            let lines = standings.iter().map(|one| format!("{one}\n  {}", one.test.benchmark));
            let none = format!("There are no forward tests. Try `{program} forward start NAME`.");
            say!("{}", if json { json!(standings).to_string() } else { show::lines(lines, &none) });
        }
    }
    Ok(())
}
