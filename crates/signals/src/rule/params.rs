//! Named numbers: those that tune the built-in series, and a strategy's own.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::limits;

/// What a setting may be.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Domain {
    Whole(usize, usize),
    Between(f64, f64),
    /// More than zero, up to this.
    Positive(f64),
}

impl Domain {
    pub(crate) const LENGTH: Self = Self::Whole(1, limits::LENGTH);

    /// The error completes the sentence "… must be".
    pub(crate) fn check(self, value: f64) -> Result<f64, String> {
        let within = |min: f64, max: f64| (min..=max).contains(&value);
        let wanted = match self {
            Self::Whole(min, max) if !within(min as f64, max as f64) || value.fract() != 0.0 => {
                format!("a whole number from {min} to {max}")
            }
            Self::Between(min, max) if !within(min, max) => format!("from {min} to {max}"),
            Self::Positive(max) if !within(f64::MIN_POSITIVE, max) => {
                format!("more than 0 and at most {max}")
            }
            _ => return Ok(value),
        };
        Err(format!("{wanted}, not {value}"))
    }
}

const BUILT_IN: [(&str, f64, Domain); 27] = [
    ("emaFast", 9.0, Domain::LENGTH),
    ("emaSlow", 20.0, Domain::LENGTH),
    ("adxPeriod", 14.0, Domain::Whole(1, limits::LENGTH / 2)),
    ("adxSlopeBars", 5.0, Domain::LENGTH),
    ("stPeriod", 10.0, Domain::Whole(2, limits::LENGTH)),
    ("stMult", 3.0, Domain::Positive(100.0)),
    ("kcLen", 20.0, Domain::LENGTH),
    ("kcMult", 1.5, Domain::Positive(100.0)),
    ("kcAtr", 20.0, Domain::LENGTH),
    ("swingK", 2.0, Domain::LENGTH),
    ("orbMinutes", 15.0, Domain::Whole(1, 390)),
    ("atrStop", 20.0, Domain::LENGTH),
    ("stopAtrMult", 0.5, Domain::Positive(100.0)),
    ("crtSweepBars", 10.0, Domain::LENGTH),
    ("crtShiftBars", 5.0, Domain::LENGTH),
    ("crtMaxDepth", 0.5, Domain::Positive(100.0)),
    ("crtMinRangeAtr", 2.0, Domain::Between(0.0, 100.0)),
    ("crtBufferAtr", 0.25, Domain::Between(0.0, 100.0)),
    ("crtMinRR", 2.0, Domain::Between(0.0, 50.0)),
    ("vpRows", 100.0, Domain::Whole(1, limits::PROFILE_ROWS)),
    ("vpRowSize", 0.0, Domain::Between(0.0, 1e6)),
    ("vpValueArea", 70.0, Domain::Positive(100.0)),
    ("vpNodePct", 9.0, Domain::Between(0.0, 100.0)),
    ("vpTroughPct", 7.0, Domain::Between(0.0, 100.0)),
    ("vpThreshold", 1.0, Domain::Between(0.0, 100.0)),
    ("vpLookback", 360.0, Domain::LENGTH),
    ("adrDays", 10.0, Domain::LENGTH),
];

/// Checked parameters. The default leaves every built-in one at its usual value.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Params(BTreeMap<String, f64>);

impl Params {
    pub fn get(&self, name: &str) -> Option<f64> {
        let usual = || BUILT_IN.iter().find(|row| row.0 == name).map(|row| row.1);
        self.0.get(name).copied().or_else(usual)
    }

    /// Changes a built-in parameter or one that was declared.
    pub fn set(&mut self, name: &str, value: f64) -> Result<(), String> {
        if self.get(name).is_some() {
            return self.declare(name, value);
        }
        Err(match checkrein_market::closest(name, self.names()) {
            Some(meant) => format!("unknown parameter {name:?}; did you mean `{meant}`?"),
            None => {
                let names: Vec<_> = self.names().collect();
                format!("unknown parameter {name:?}; there are {}", names.join(", "))
            }
        })
    }

    pub(crate) fn declare(&mut self, name: &str, value: f64) -> Result<(), String> {
        let built_in = BUILT_IN.iter().find(|row| row.0 == name);
        let domain = built_in.map_or(Domain::Between(-1e15, 1e15), |row| row.2);
        domain.check(value).map_err(|wanted| format!("`{name}` must be {wanted}"))?;
        if super::names::is_series(name) {
            return Err(format!("`{name}` is a series, so a parameter needs another name"));
        }
        self.0.insert(name.to_owned(), value);
        Ok(())
    }

    pub(crate) fn built_in_names<'a>() -> impl Iterator<Item = &'a str> {
        BUILT_IN.iter().map(|row| row.0)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let own = |name: &&str| Self::built_in_names().all(|built_in| built_in != *name);
        self.0.keys().map(String::as_str).filter(own).chain(Self::built_in_names())
    }

    pub(crate) fn value(&self, built_in: &str) -> f64 {
        self.get(built_in).unwrap_or(f64::NAN)
    }

    pub(crate) fn whole(&self, built_in: &str) -> usize {
        self.value(built_in) as usize
    }
}
