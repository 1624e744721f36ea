//! The terms that an OCC option symbol spells.

use jiff::civil::{Date, Weekday};
use serde::{Deserialize, Serialize};

use crate::{Calendar, Instrument, Kind, Price, Side, Symbol, display_as_stored};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Right {
    Call,
    Put,
}

impl Right {
    /// What to buy for a signal on `side`.
    pub fn for_side(side: Side) -> Self {
        match side {
            Side::Buy => Self::Call,
            Side::Sell => Self::Put,
        }
    }

    /// The side of the underlying that its buyer is on.
    pub fn side(self) -> Side {
        match self {
            Self::Call => Side::Buy,
            Self::Put => Side::Sell,
        }
    }
}

display_as_stored!(Right);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OptionTerms {
    /// Usually the underlying, but not for `SPXW` or an adjusted `AAPL1`.
    pub root: Symbol,
    pub expiry: Date,
    pub right: Right,
    pub strike: Price,
}

impl OptionTerms {
    /// `None` unless `symbol` is a root followed by `YYMMDD`, `C` or `P`, and eight digits.
    pub fn of(symbol: Symbol) -> Option<Self> {
        let text = symbol.as_str();
        let (root, terms) = text.split_at_checked(text.len().checked_sub(15)?)?;
        let (date, terms) = terms.split_at_checked(6)?;
        let (right, thousandths) = terms.split_at_checked(1)?;
        let date: i32 = date.parse().ok()?;
        let (year, month, day) = (2000 + date / 10_000, date / 100 % 100, date % 100);
        Some(Self {
            root: root.parse().ok()?,
            expiry: Date::new(year as i16, month as i8, day as i8).ok()?,
            right: match right {
                "C" => Right::Call,
                "P" => Right::Put,
                _ => return None,
            },
            strike: Price::new(thousandths.parse().ok()?, 3),
        })
    }

    /// Whether it expires on the third Friday, or the day before when that is a holiday.
    pub fn is_monthly(&self) -> bool {
        self.expiry.nth_weekday_of_month(3, Weekday::Friday).is_ok_and(|friday| {
            let is_holiday = Calendar::UsStocks.session(friday).is_none();
            self.expiry.day() == friday.day() - i8::from(is_holiday)
        })
    }
}

impl Instrument {
    #[inline]
    pub fn option_terms(&self) -> Option<OptionTerms> {
        if self.kind == Kind::Option { OptionTerms::of(self.symbol) } else { None }
    }

    /// What a trade in it is a view on: an option's underlying, or else itself.
    #[inline]
    pub fn subject(&self) -> Symbol {
        self.option_terms().map_or(self.symbol, |terms| terms.root)
    }

    /// The side of its [`subject`](Self::subject) that an entry on `side` takes. Options are only
    /// ever bought.
    #[inline]
    pub fn direction(&self, side: Side) -> Side {
        self.option_terms().map_or(side, |terms| terms.right.side())
    }
}

impl Symbol {
    /// An option's root. Any other symbol is its own.
    pub fn underlying(self) -> Self {
        OptionTerms::of(self).map_or(self, |terms| terms.root)
    }
}
