//! The owner's commands. Those that are tools are added from the tool table.

use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    commands::{
        account, approve, arm, audit, backtest, bars, combine, demo, desk, flatten, identity, init,
        ledger, mandate, settle, sim, status, strategies, swing, trades, view,
    },
    hook, mcp, overview,
    place::Place,
    tool_commands,
};

/// Stands between your AI agents and your money.
#[derive(Debug, Parser)]
#[command(name = "checkrein", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    place: Place,
}

impl Cli {
    /// With the tools' commands, and the first page of help.
    pub(crate) fn whole() -> clap::Command {
        overview::add_to(tool_commands::add_to(Self::with_groups()))
    }

    /// With the groups whose commands are all tools.
    fn with_groups() -> clap::Command {
        let groups = [
            ("memory", "Read, search or write the desk's notes"),
            ("threads", "Read or update the desk's work in progress"),
        ];
        Self::command().subcommands(groups.map(|(name, about)| {
            clap::Command::new(name)
                .about(about)
                .subcommand_required(true)
                .arg_required_else_help(true)
        }))
    }
}

// Deferred, so that starting one command does not build the flags of all the others.
#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Watch a built-in agent trade a simulated market through the gate
    Demo(demo::Args),
    /// Make a home, with a strict mandate
    Init(init::Args),
    #[command(flatten)]
    Desk(desk::Command),
    #[command(flatten)]
    Account(account::Command),
    /// Show each account: limits left, positions, orders, tickets and alerts
    Status(status::Args),
    /// Serve read-only web pages of your accounts, and of why each trade happened
    View(view::Args),
    /// Serve tools to an agent over standard input and output
    Mcp(mcp::Args),
    /// Answer one of a host's hook events, read from standard input
    Hook(hook::Args),
    /// Move a simulated home's clock
    #[command(subcommand)]
    Sim(sim::Command),
    #[command(flatten)]
    Run(crate::commands::run::Command),
    /// Stop all entries, in every home unless one is named. Exits still work
    Halt,
    /// Lift a halt
    Resume,
    /// Cancel Checkrein's entries and close its positions
    Flatten(flatten::Args),
    /// Send an entry that waits for you
    Approve(approve::Args),
    /// Turn a waiting entry down
    Reject(approve::RejectArgs),
    /// Let an account's entries through without tickets, for a while
    Arm(arm::Args),
    /// End an arm, and cancel the entries that it let through
    Disarm(arm::DisarmArgs),
    /// Hand a position that you opened to Checkrein
    Adopt(settle::AdoptArgs),
    /// Settle an order of unknown outcome, or a position that differs from its fills
    Resolve(settle::ResolveArgs),
    /// Change or check your limits
    #[command(subcommand)]
    Mandate(mandate::Command),
    /// List or export every open and closed trade
    Trades(trades::Args),
    /// Read or check the record of every decision
    #[command(subcommand)]
    Ledger(ledger::Command),
    #[command(flatten)]
    Identity(identity::Command),
    /// Read the log of your agents' tool calls
    Audit(audit::Args),
    /// Test a strategy on past bars, through the same gate and fills as paper trading
    Backtest(Box<backtest::Args>),
    /// Follow a prop firm's evaluation
    #[command(subcommand)]
    Combine(combine::Command),
    /// List, check, scan and activate strategies
    #[command(subcommand)]
    Strategies(strategies::Command),
    #[command(flatten)]
    Swing(swing::Command),
    /// Import a bars file, or fetch a home's bars for a scan
    #[command(subcommand)]
    Bars(bars::Command),
    #[command(flatten)]
    Ops(crate::commands::ops::Command),
    #[command(flatten)]
    Research(crate::commands::research::Command),
    /// Print a script that completes commands in your shell
    Completions(crate::commands::completions::Args),
    /// Carry out a real home's duties. Any turn starts it
    #[command(hide = true)]
    Watch,
}

#[derive(Debug, Clone, clap::Args)]
pub(crate) struct Account {
    /// The account's name or id, if there are several
    #[arg(long = "account", value_name = "ACCOUNT")]
    pub(crate) name: Option<String>,
}

impl Account {
    pub(crate) fn one(&self) -> checkrein_trading::AccountRef<'_> {
        self.name.as_deref().into()
    }

    /// The one that was named, or else all.
    pub(crate) fn each(
        &self,
        harness: &mut checkrein_trading::Harness,
    ) -> Result<Vec<String>, checkrein_trading::Error> {
        match self.name {
            Some(_) => Ok(vec![self.one().find(&harness.mandate()?.0)?.0.to_owned()]),
            None => harness.account_names(),
        }
    }
}
