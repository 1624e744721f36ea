//! The terms that an OCC option symbol spells.

use jiff::civil::Date;

use crate::{Price, Symbol};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Right {
    Call,
    Put,
}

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
}
