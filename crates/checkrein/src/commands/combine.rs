//! `checkrein combine start`, `stop`, `record-day` and `profiles`.

use checkrein_kernel::{Attempt, Profile, Trailing};
use checkrein_market::{Date, Money};
use checkrein_tools::{Failure, fail, show};

use crate::{cli::Account, place::Place};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Begin an attempt, or take up one that is under way
    Start(Start),
    /// End the attempt, and lift its rules
    Stop(Account),
    /// Add a finished day that was traded where Checkrein could not see it
    RecordDay {
        /// The trading day
        #[arg(value_name = "YYYY-MM-DD")]
        day: Date,
        /// That day's result after fees, such as 450 or -120.50
        #[arg(allow_negative_numbers = true)]
        pnl: Money,
        #[command(flatten)]
        account: Account,
    },
    /// List the built-in profiles, with their sources and the firms' rules on automation
    Profiles,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Start {
    /// Such as topstep-50k [default: the mandate's prop]
    pub(super) profile: Option<String>,
    /// For an attempt under way: its balance
    #[arg(long, requires = "floor")]
    pub(super) balance: Option<Money>,
    /// For an attempt under way: its floor, as the firm's dashboard shows it
    #[arg(long, requires = "balance", allow_negative_numbers = true)]
    pub(super) floor: Option<Money>,
    /// For an attempt under way: the profit of its best day
    #[arg(long, requires = "balance")]
    pub(super) best_day: Option<Money>,
    /// For an attempt under way: how many days it has traded
    #[arg(long, requires = "balance")]
    pub(super) days: Option<u32>,
    #[command(flatten)]
    pub(super) account: Account,
}

impl Start {
    pub(super) fn attempt(&self, name: &str, profile: &Profile) -> Result<Attempt, Failure> {
        let fresh = Attempt::new(name, profile.clone());
        let (Some(balance), Some(floor)) = (self.balance, self.floor) else { return Ok(fresh) };
        let (best_day, earlier_days) =
            (self.best_day.unwrap_or_default(), self.days.unwrap_or_default());
        let peak = (floor + profile.max_loss).max(balance).max(profile.starting_balance);
        let attempt =
            Attempt { balance, last_close: balance, peak, best_day, earlier_days, ..fresh };
        if attempt.floor() != floor {
            fail!(
                "under {name}, a balance of {balance} puts the floor at {}, not {floor}; check both figures and the profile. If today's gain explains it, give the higher floor",
                attempt.floor()
            );
        }
        if self.best_day.is_none()
            && profile.consistency.is_some()
            && balance > profile.starting_balance
        {
            fail!("{name} has a consistency rule, so give --best-day too");
        }
        Ok(attempt)
    }
}

pub(crate) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let turn = match command {
        Command::Profiles => {
            Profile::built_in()
                .iter()
                .for_each(|(name, profile)| say!("{}\n", describe(name, profile)));
            return Ok(());
        }
        Command::Start(start) => {
            let (file, _) = context.harness()?.mandate()?;
            let mut turn = context.harness()?.turn(start.account.one())?;
            let Some(name) = start.profile.clone().or_else(|| turn.mandate().prop.clone()) else {
                fail!("name a profile; `checkrein combine profiles` lists them");
            };
            let profile = file.profile(&name)?;
            let attempt = start.attempt(&name, profile)?;
            // The cushion is reckoned from this balance, and never again from the broker's.
            let is_misstated = |&stated: &Money| {
                stated < attempt.balance || (stated != attempt.balance && start.floor.is_none())
            };
            let stated = turn.facts().broker.balance.filter(|_| turn.mandate().is_real());
            if let Some(stated) = stated.filter(is_misstated) {
                fail!(
                    "the broker's balance is {stated}, not {}; give that as --balance, and --floor as the dashboard shows it",
                    attempt.balance
                );
            }
            turn.begin_attempt(attempt)?;
            say!(
                "{}\nFirms change their rules. Check these against your own agreement.\n",
                describe(&name, profile)
            );
            turn
        }
        Command::Stop(account) => {
            let mut turn = context.harness()?.turn(account.one())?;
            let last = turn.view().prop;
            turn.stop_attempt()?;
            say!("Stopped. It ended so:\n{}", show::lines(last.iter().map(show::prop), ""));
            turn
        }
        Command::RecordDay { day, pnl, account } => {
            let mut turn = context.harness()?.turn(account.one())?;
            turn.record_day(day, pnl)?;
            turn
        }
    };
    turn.view().prop.iter().for_each(|prop| say!("{}", show::prop(prop)));
    Ok(())
}

fn describe(name: &str, profile: &Profile) -> String {
    let trailing = match profile.trailing {
        Trailing::EndOfDay => "trails the closing balance",
        Trailing::Intraday => "trails equity",
        Trailing::Static => "is fixed",
    };
    let rules = [
        show::optional(" and locks at ", profile.floor_locks_at),
        show::optional("; daily loss ", profile.daily_loss),
        show::optional("; best day at most ", profile.consistency),
        show::optional("; minis ", profile.max_minis),
        show::optional("; flat by ", profile.flat_by.as_ref()),
    ];
    let said = |text: &String| (!text.is_empty()).then(|| show::inert(text));
    format!(
        "{name}: from {}, target {}; the floor is {} below, {trailing}{}.{}{}",
        profile.starting_balance,
        profile.profit_target,
        profile.max_loss,
        rules.concat(),
        show::optional("\n  Source: ", said(&profile.source)),
        show::optional("\n  Automation: ", said(&profile.automation)),
    )
}
