//! Checks the keys with which a strategy buys options in place of its underlying.

use checkrein_market::{OptionFilter, Percent, Ratio};
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::{
    SignalKind,
    build::Builder,
    front::{Front, span},
};

const MOST_DAYS: u16 = 1100;
const MOST_ROLLS: usize = 12;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OptionKeys {
    delta: Spanned<f64>,
    delta_range: Option<Spanned<Vec<f64>>>,
    days: Option<Spanned<Vec<u16>>>,
    max_spread: Option<Percent>,
    open_interest: Option<u32>,
    monthlies_first: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RollKeys {
    at_r: Spanned<Vec<f64>>,
}

fn delta(value: f64) -> Option<Ratio> {
    Ratio::from_f64(value).filter(|_| 0.0 < value && value <= 1.0)
}

impl Builder<'_> {
    pub(super) fn option(&mut self, front: &Front, signal: SignalKind) -> Option<OptionFilter> {
        let whole = front.option.as_ref()?;
        if signal != SignalKind::Rules || front.entry.is_some() {
            self.error(span(whole), "`option` is only for `signal: rules` without an `entry`");
        }
        let keys = &whole.value;
        let Some(aim) = delta(keys.delta.value) else {
            self.error(span(&keys.delta), "`delta` is above 0 and at most 1, for puts too");
            return None;
        };
        let mut filter = OptionFilter::around(aim);
        if let Some(range) = &keys.delta_range {
            match *range.value.iter().copied().map(delta).collect::<Vec<_>>() {
                [Some(least), Some(most)] if (least..=most).contains(&aim) => {
                    filter.delta_range = (least, most);
                }
                _ => self.error(span(range), "give two deltas around `delta`, as in [0.20, 0.40]"),
            }
        }
        if let Some(days) = &keys.days {
            match *days.value {
                [first, last] if 2 <= first && first <= last && last <= MOST_DAYS => {
                    filter.days = (first, last);
                }
                _ => self.error(
                    span(days),
                    format!(
                        "give the least and the most days, from 2 to {MOST_DAYS}, as in [30, 120]"
                    ),
                ),
            }
        }
        Some(OptionFilter {
            max_spread: keys.max_spread.unwrap_or(filter.max_spread),
            open_interest: keys.open_interest.unwrap_or(filter.open_interest),
            monthlies_first: keys.monthlies_first.unwrap_or(filter.monthlies_first),
            ..filter
        })
    }

    /// The gains at which it rolls.
    pub(super) fn rolls(&mut self, front: &Front) -> Vec<Ratio> {
        let Some(whole) = &front.roll else { return Vec::new() };
        if front.option.is_none() {
            self.error(span(whole), "`roll` needs `option`, which says what to roll into");
        }
        let listed = &whole.value.at_r;
        let gains = listed.value.iter().filter(|&&r| 0.0 < r && r <= 50.0);
        let gains: Vec<_> = gains.copied().filter_map(Ratio::from_f64).collect();
        let is_sound = gains.len() == listed.value.len() && gains.is_sorted_by(|a, b| a < b);
        if !is_sound || !(1..=MOST_ROLLS).contains(&gains.len()) {
            let message = format!("list 1 to {MOST_ROLLS} rising gains in R, as in [0.5, 1, 1.5]");
            self.error(span(listed), message);
        }
        gains
    }
}
