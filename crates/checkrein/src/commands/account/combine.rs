//! Takes up the prop evaluation that an account is under. No broker's API tells its floor.

use checkrein_brokers::remote::AccountSummary;
use checkrein_kernel::{Attempt, MandateFile};
use checkrein_market::Money;
use checkrein_tools::{Failure, fail};

use super::keys;
use crate::{cli::Account, commands::combine::Start};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "For a prop evaluation")]
#[group(id = "combine")]
pub(super) struct Args {
    /// Its profile, such as topstep-50k [default: by the account's name]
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
    /// Topstep names a combine for its size, as in `50KTC-V2-…`.
    pub(super) fn profile(
        &self,
        account: &AccountSummary,
        file: &MandateFile,
    ) -> Result<Option<String>, Failure> {
        let by_name = account.name.split_once("KTC").map(|(size, _)| format!("topstep-{size}k"));
        let profile = self.prop.clone().or(by_name.filter(|name| file.profile(name).is_ok()));
        if profile.is_none() && self.floor.is_some() {
            fail!("--floor needs --prop PROFILE; `checkrein combine profiles` lists them");
        }
        Ok(profile)
    }

    /// `None` if it is under way and its floor is not known.
    pub(super) fn attempt(
        &self,
        name: &str,
        account: &AccountSummary,
        file: &MandateFile,
    ) -> Result<Option<Attempt>, Failure> {
        let profile = file.profile(name)?;
        let Some(balance) = account.balance else { return Ok(None) };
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
            return Ok(None);
        }
        let has_gained = profile.consistency.is_some() && balance > profile.starting_balance;
        let best_day = figure(self.best_day, has_gained, "The profit of its best day")?;
        let (balance, days, account) = (Some(balance), self.days, Account { name: None });
        Start { profile: None, balance, floor, best_day, days, account }
            .attempt(name, profile)
            .map(Some)
    }
}
