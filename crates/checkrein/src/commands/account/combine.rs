//! Takes up the prop evaluation that an account is under. No broker's API tells its floor.

use checkrein_brokers::remote::AccountSummary;
use checkrein_kernel::{Attempt, MandateFile};
use checkrein_market::Money;
use checkrein_tools::{Failure, fail, show};

use super::keys;
use crate::{cli::Account, commands::combine::Start};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "For a prop evaluation")]
#[group(id = "combine")]
pub(super) struct Args {
    /// Its profile, such as topstep-50k, or none [default: by the account's name]
    #[arg(long, value_name = "PROFILE", conflicts_with = "feed_only")]
    prop: Option<String>,
    /// If it is under way: its floor, as the firm's dashboard shows it
    #[arg(long, allow_negative_numbers = true)]
    floor: Option<Money>,
    /// If it is under way: the profit of its best day
    #[arg(long)]
    best_day: Option<Money>,
    /// If it is under way: how many days it has traded
    #[arg(long)]
    days: Option<u32>,
}

impl Args {
    pub(super) fn has_figures(&self) -> bool {
        self.floor.is_some() || self.best_day.is_some() || self.days.is_some()
    }

    /// Topstep names a combine for its size, as in `50KTC-V2-…`, and a funded account `EXPRESS-…`.
    pub(super) fn profile(
        &self,
        account: &AccountSummary,
        file: &MandateFile,
    ) -> Result<Option<String>, Failure> {
        let name = account.name.to_uppercase();
        let by_name = name.split_once("KTC").map(|(size, _)| format!("topstep-{size}k"));
        let has_floor = by_name.is_some() || name.starts_with("EXPRESS");
        match self.prop.clone().or(by_name.filter(|name| file.profile(name).is_ok())) {
            Some(profile) if profile != "none" => Ok(Some(profile)),
            None if has_floor => fail!(
                "{} looks like a prop account, but no profile is known for it; give --prop PROFILE, or --prop none to trade it with no floor guarded",
                show::inert(&account.name)
            ),
            _ if self.has_figures() => fail!(
                "--floor, --best-day and --days need --prop PROFILE; `checkrein combine profiles` lists them"
            ),
            _ => Ok(None),
        }
    }

    pub(super) fn attempt(
        &self,
        name: &str,
        account: &AccountSummary,
        file: &MandateFile,
    ) -> Result<Attempt, Failure> {
        let profile = file.profile(name)?;
        let Some(balance) = account.balance else {
            fail!("the broker gives no balance for this account, so its floor cannot be guarded");
        };
        let is_fresh = balance == profile.starting_balance;
        let figure =
            |given: Option<Money>, is_needed: bool, question: &str| -> Result<_, Failure> {
                let typed = if given.is_none() && is_needed { keys::ask(question)? } else { None };
                Ok(given.or(typed.map(|text| text.replace(['$', ','], "").parse()).transpose()?))
            };
        let floor = figure(
            self.floor,
            !is_fresh,
            "Its floor (maximum loss limit), as the dashboard shows it",
        )?;
        if floor.is_none() && !is_fresh {
            fail!(
                "this evaluation is under way, and no API gives its floor; give --floor with the maximum loss limit that the dashboard shows"
            );
        }
        let has_gained = profile.consistency.is_some() && balance > profile.starting_balance;
        let best_day = figure(self.best_day, has_gained, "The profit of its best day")?;
        let (balance, days, account) = (Some(balance), self.days, Account { name: None });
        Start { profile: None, balance, floor, best_day, days, account }.attempt(name, profile)
    }
}
