//! What each of the owner's commands does and prints.

pub(crate) mod account;
pub(crate) mod approve;
pub(crate) mod arm;
pub(crate) mod audit;
pub(crate) mod backtest;
pub(crate) mod bars;
pub(crate) mod combine;
pub(crate) mod completions;
pub(crate) mod demo;
pub(crate) mod desk;
mod files;
pub(crate) mod flatten;
mod halt;
pub(crate) mod identity;
pub(crate) mod init;
pub(crate) mod ledger;
pub(crate) mod mandate;
pub(crate) mod ops;
mod owner;
pub(crate) mod research;
pub(crate) mod run;
pub(crate) mod settle;
pub(crate) mod sim;
pub(crate) mod status;
pub(crate) mod strategies;
pub(crate) mod swing;
pub(crate) mod trades;
pub(crate) mod view;
pub(crate) mod watch;

use std::process::ExitCode;

use checkrein_tools::Failure;

use crate::{cli::Command, hook, mcp, place::Place};

pub(crate) fn run(command: Command, place: &Place) -> Result<ExitCode, Failure> {
    if matches!(
        command,
        Command::Backtest(_) | Command::Bars(_) | Command::Demo(_) | Command::View(_)
    ) {
        crate::memory::use_huge_pages(true);
    }
    let done = match command {
        Command::Mcp(args) => return mcp::run(args, place),
        Command::Run(command) => return run::run(command, place),
        Command::Identity(command) => return identity::run(command, place),
        Command::Hook(args) => hook::run(&args, place),
        Command::Audit(args) => audit::run(&args, place),
        Command::Demo(args) => demo::run(args),
        Command::Init(args) => init::run(args, place),
        Command::Account(command) => account::run(command, place),
        Command::Status(args) => status::run(&args, place),
        Command::View(args) => view::run(&args, place),
        Command::Sim(command) => sim::run(command, place),
        Command::Halt => halt::halt(place),
        Command::Resume => halt::resume(place),
        Command::Flatten(args) => flatten::run(&args, place),
        Command::Approve(args) => approve::run(&args, place),
        Command::Reject(args) => approve::reject(&args, place),
        Command::Arm(args) => arm::arm(&args, place),
        Command::Disarm(args) => arm::disarm(args, place),
        Command::Adopt(args) => settle::adopt(&args, place),
        Command::Resolve(args) => settle::resolve(&args, place),
        Command::Mandate(command) => mandate::run(command, place),
        Command::Trades(args) => trades::run(&args, place),
        Command::Ledger(command) => ledger::run(command, place),
        Command::Combine(command) => combine::run(command, place),
        Command::Swing(command) => swing::run(command, place),
        Command::Strategies(command) => strategies::run(command, place),
        Command::Bars(command) => bars::run(command, place),
        Command::Desk(command) => desk::run(command, place),
        Command::Backtest(args) => backtest::run(*args, place),
        Command::Ops(command) => ops::run(command, place),
        Command::Research(command) => research::run(command, place),
        Command::Completions(args) => completions::run(&args),
        Command::Watch => watch::run(place),
    };
    done.map(|()| ExitCode::SUCCESS)
}
