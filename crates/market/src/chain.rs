//! An underlying's options as a feed quotes them, and the choice of one among them.

use std::{cmp::Reverse, fmt, ops::RangeInclusive};

use jiff::{ToSpan, civil::Date};
use serde::{Deserialize, Serialize};

use crate::{OptionTerms, Percent, Price, Ratio, Right, Symbol, Time};

/// Which part of a chain to read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChainQuery {
    pub underlying: Symbol,
    pub right: Right,
    pub expiries: RangeInclusive<Date>,
    /// Every strike, if `None`.
    pub strike: Option<Price>,
}

impl From<OptionTerms> for ChainQuery {
    fn from(OptionTerms { root, expiry, right, strike }: OptionTerms) -> Self {
        Self { underlying: root, right, expiries: expiry..=expiry, strike: Some(strike) }
    }
}

/// One contract of a chain. What the feed does not know is `None`, and passes no filter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OptionQuote {
    pub symbol: Symbol,
    pub terms: OptionTerms,
    pub bid: Price,
    pub ask: Price,
    pub at: Time,
    /// Negative for a put.
    pub delta: Option<Ratio>,
    pub implied_volatility: Option<Ratio>,
    pub open_interest: Option<u32>,
}

impl OptionQuote {
    pub fn mid(&self) -> Price {
        (self.bid + self.ask).share(1, 2)
    }

    pub fn days_left(&self, today: Date) -> i32 {
        (self.terms.expiry - today).get_days()
    }
}

/// What a contract must be for a strategy to buy it. Deltas are without their sign.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OptionFilter {
    /// The aim.
    pub delta: Ratio,
    pub delta_range: (Ratio, Ratio),
    /// Calendar days to expiry.
    pub days: (u16, u16),
    /// Of the middle of the bid and the ask.
    pub max_spread: Percent,
    /// As a multiple of the contracts to be bought.
    pub open_interest: u32,
    pub monthlies_first: bool,
}

/// How many contracts fell at each test, in the order in which they are applied.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Unsuitable {
    pub expiry: u32,
    pub delta: u32,
    pub spread: u32,
    pub price: u32,
    pub open_interest: u32,
}

impl OptionFilter {
    /// The usual filter for a contract of about this delta.
    pub fn around(delta: Ratio) -> Self {
        let reach = Ratio::new(1, 1);
        Self {
            delta,
            delta_range: ((delta - reach).max(Ratio::ZERO), (delta + reach).min(Ratio::new(1, 0))),
            days: (30, 120),
            max_spread: Percent::new(15, 0),
            open_interest: 5,
            monthlies_first: true,
        }
    }

    pub fn query(&self, underlying: Symbol, right: Right, today: Date) -> ChainQuery {
        let after = |days: u16| today.saturating_add(i32::from(days).days());
        let expiries = after(self.days.0)..=after(self.days.1);
        ChainQuery { underlying, right, expiries, strike: None }
    }

    /// The best contract of `chain`: monthlies first, then the nearest expiry, and within it the
    /// nearest delta, the narrowest spread and the most open interest.
    ///
    /// `size` says how many of a contract would be bought; none means that it costs too much.
    pub fn select<'a>(
        &self,
        chain: impl IntoIterator<Item = &'a OptionQuote>,
        today: Date,
        size: impl Fn(&OptionQuote) -> u32,
    ) -> Result<OptionQuote, Unsuitable> {
        let mut unsuitable = Unsuitable::default();
        let passes = |quote: &&OptionQuote| {
            let failed = self.fault(quote, today, size(quote), &mut unsuitable);
            failed.map(|count| *count += 1).is_none()
        };
        let rank = |quote: &&OptionQuote| {
            let distance = quote.delta.map(|delta| (delta.abs() - self.delta).abs());
            let is_put_off = self.monthlies_first && !quote.terms.is_monthly();
            let spread = quote.ask - quote.bid;
            (is_put_off, quote.terms.expiry, distance, spread, Reverse(quote.open_interest))
        };
        let best = chain.into_iter().filter(passes).min_by_key(rank).copied();
        best.ok_or(unsuitable)
    }

    /// The count of the first test that `quote` fails.
    fn fault<'a>(
        &self,
        quote: &OptionQuote,
        today: Date,
        size: u32,
        counts: &'a mut Unsuitable,
    ) -> Option<&'a mut u32> {
        let (days, deltas) =
            (self.days.0.into()..=self.days.1.into(), self.delta_range.0..=self.delta_range.1);
        let is_tight = Price::ZERO < quote.bid
            && quote.bid <= quote.ask
            && quote.ask - quote.bid <= quote.mid().percent(self.max_spread);
        let is_held = quote.open_interest.unwrap_or(0) >= self.open_interest.saturating_mul(size);
        let tests = [
            (days.contains(&quote.days_left(today)), &mut counts.expiry),
            (quote.delta.is_some_and(|delta| deltas.contains(&delta.abs())), &mut counts.delta),
            (is_tight, &mut counts.spread),
            (size > 0, &mut counts.price),
            (is_held, &mut counts.open_interest),
        ];
        tests.into_iter().find_map(|(passes, count)| (!passes).then_some(count))
    }
}

impl fmt::Display for OptionFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { delta, delta_range: (least, most), days: (first, last), .. } = self;
        write!(
            f,
            "delta {least} to {most} aiming at {delta}, {first} to {last} days, a spread within {} \
             and open interest of {} times the size",
            self.max_spread, self.open_interest
        )
    }
}

impl fmt::Display for Unsuitable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tests = [
            (self.expiry, "expiry"),
            (self.delta, "delta"),
            (self.spread, "spread"),
            (self.price, "price"),
            (self.open_interest, "open interest"),
        ];
        let failed = tests.iter().filter(|(count, _)| *count > 0);
        let failed: Vec<_> = failed.map(|(count, test)| format!("{count} on {test}")).collect();
        match failed.as_slice() {
            [] => f.write_str("the feed quotes none in those days"),
            failed => write!(f, "contracts failed: {}", failed.join(", ")),
        }
    }
}
