//! Which months a future lists, when each ends, and when traders move to the next.

use jiff::{
    ToSpan,
    civil::{Date, Weekday},
};
use serde::{Deserialize, Serialize};

use crate::{
    Calendar, Month,
    holidays::{business_days_before, is_business_day},
};

/// A family of futures that share their months and their last trading day.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Expiry {
    EquityIndex,
    Crude,
    MicroCrude,
    NaturalGas,
    Gold,
    Silver,
    Currency,
    Treasury,
}

impl Expiry {
    pub(crate) fn calendar(self) -> Calendar {
        match self {
            Self::EquityIndex => Calendar::CmeEquity,
            Self::Crude | Self::MicroCrude | Self::NaturalGas => Calendar::CmeEnergy,
            Self::Gold => Calendar::CmeGold,
            Self::Silver => Calendar::CmeSilver,
            Self::Currency | Self::Treasury => Calendar::CmeFinancial,
        }
    }

    /// The months that become the front month. Gold lists October too, but volume skips it.
    fn is_active(self, month: Month) -> bool {
        let month = month.first_day().month();
        match self {
            Self::EquityIndex | Self::Currency | Self::Treasury => month % 3 == 0,
            Self::Crude | Self::MicroCrude | Self::NaturalGas => true,
            Self::Gold => [2, 4, 6, 8, 12].contains(&month),
            Self::Silver => [3, 5, 7, 9, 12].contains(&month),
        }
    }

    pub fn last_trading_day(self, month: Month) -> Date {
        let first = month.first_day();
        let third = |weekday| first.nth_weekday_of_month(3, weekday).unwrap_or(first);
        match self {
            Self::EquityIndex => on_or_before(third(Weekday::Friday)),
            Self::Crude => {
                let the_25th = first.saturating_sub(1.month()).saturating_add(24.days());
                business_days_before(on_or_before(the_25th), 3)
            }
            Self::MicroCrude => business_days_before(Self::Crude.last_trading_day(month), 1),
            Self::NaturalGas => business_days_before(first, 3),
            Self::Gold | Self::Silver => business_days_before(month.next().first_day(), 3),
            Self::Currency => business_days_before(third(Weekday::Wednesday), 2),
            Self::Treasury => business_days_before(month.next().first_day(), 8),
        }
    }

    /// The first day of delivery notices where they come before the last trading day.
    pub(crate) fn first_unsafe_day(self, month: Month) -> Date {
        match self {
            Self::Gold | Self::Silver | Self::Treasury => {
                business_days_before(month.first_day(), 1)
            }
            _ => self.last_trading_day(month),
        }
    }

    /// The first trading day on which the following month is the front one.
    fn roll_day(self, month: Month) -> Date {
        match self {
            Self::EquityIndex => {
                let last = self.last_trading_day(month);
                last.saturating_sub(last.weekday().to_monday_zero_offset().days())
            }
            Self::MicroCrude => Self::Crude.roll_day(month),
            _ => business_days_before(self.first_unsafe_day(month), 3),
        }
    }

    pub fn front_month(self, trading_day: Date) -> Month {
        let months =
            std::iter::successors(Some(Month::of(trading_day)), |month| Some(month.next()));
        let is_front = |&month: &Month| self.is_active(month) && trading_day < self.roll_day(month);
        months.take(12).find(is_front).unwrap_or(Month::of(trading_day))
    }
}

fn on_or_before(date: Date) -> Date {
    if is_business_day(date) { date } else { business_days_before(date, 1) }
}
