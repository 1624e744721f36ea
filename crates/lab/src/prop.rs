//! A prop firm's evaluation, attempted from each day in turn.
//!
//! 1. Only days with a whole attempt's length ahead of them are starts. Later ones would count the
//!    quick endings and miss the slow.
//! 2. Attempts that overlap share their days, so the interval counts only those that do not.

use std::ops::Range;

use checkrein_kernel::{Attempt, Profile, Standing};
use checkrein_market::{Session, Time};
use rayon::prelude::*;
use serde::Serialize;

use crate::{
    Backtest, Error,
    engine::{Charts, Course, Tenure},
    error::refuse,
    stats,
};

#[derive(Debug, Clone, Copy)]
pub struct Attempts<'a> {
    pub name: &'a str,
    pub profile: &'a Profile,
    /// The trading days after which an attempt has timed out.
    pub days: usize,
}

impl Attempts<'_> {
    pub const USUAL_DAYS: usize = 30;
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Prop {
    pub profile: String,
    pub days: usize,
    pub attempts: usize,
    /// How many fit end to end.
    pub independent_attempts: usize,
    pub pass_rate: f64,
    /// 95%, for that many independent attempts.
    pub pass_interval: [f64; 2],
    pub fail_rate: f64,
    pub timeout_rate: f64,
    pub median_days_to_pass: Option<usize>,
}

impl Backtest<'_> {
    pub(crate) fn attempts(
        &self,
        asked: Attempts,
        charts: &Charts,
        tenures: &[Tenure],
        days: &Range<usize>,
    ) -> Result<Prop, Error> {
        let (length, days) = (asked.days.max(1), self.days.get(days.clone()).unwrap_or_default());
        if days.len() < length {
            refuse!("an attempt lasts {length} trading days, and the bars have {}", days.len());
        }
        let attempt = |days: &[Session]| {
            let (start, end) = (days.first()?.open, days.last()?.close);
            let within = |during: &Range<Time>| during.start.max(start)..during.end.min(end);
            let tenures: Vec<_> =
                tenures.iter().map(|one| Tenure::new(one.strategy, &within(&one.during))).collect();
            let begun = Attempt::new(asked.name, asked.profile.clone());
            let run =
                self.run(Course { attempt: Some((begun, end)), ..Course::new(&tenures, charts) });
            // The kernel closes a day when it is next asked anything, which may be days later.
            let last = run.trades.last().map(|last| self.day_of(last.origin.tape, last.exit_row));
            let last = self.days.get(last.unwrap_or(0))?;
            let taken = days.partition_point(|day| day.open <= last.open).max(1);
            Some((run.standing?, if run.standing? == Standing::Running { length } else { taken }))
        };
        let ended: Vec<_> = days.par_windows(length).filter_map(attempt).collect();
        let with = |wanted| ended.iter().filter(move |(standing, _)| *standing == wanted);
        let rate = |standing| with(standing).count() as f64 / ended.len() as f64;
        let next_start = |&start: &usize| Some(start + ended.get(start)?.1);
        let independent_attempts = std::iter::successors(Some(0), next_start).count() - 1;
        let mut passes: Vec<_> = with(Standing::Passed).map(|&(_, days)| days).collect();
        passes.sort_unstable();
        Ok(Prop {
            profile: asked.name.to_owned(),
            days: length,
            attempts: ended.len(),
            independent_attempts,
            pass_rate: rate(Standing::Passed),
            pass_interval: stats::rate_interval(
                rate(Standing::Passed),
                independent_attempts as f64,
            ),
            fail_rate: rate(Standing::Failed),
            timeout_rate: rate(Standing::Running),
            median_days_to_pass: passes.get(passes.len() / 2).copied(),
        })
    }
}
