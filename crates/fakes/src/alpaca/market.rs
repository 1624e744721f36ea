//! Prices: stocks as a test sets them, and their options by Black and Scholes.

use std::collections::BTreeMap;

use checkrein_market::{
    Bar, Bars, Calendar, Date, Duration, OptionTerms, Price, Right, Symbol, Time, Timeframe,
};
use jiff::{ToSpan, civil::Weekday};

use crate::Prices;

pub(super) const CALENDAR: Calendar = Calendar::UsStocks;
pub(super) const VOLATILITY: f64 = 0.3;
const CENT: Price = Price::new(1, 2);

#[derive(Debug)]
pub(super) struct Stock {
    pub(super) prices: Prices,
    /// Daily bars, which are the price at any time that the test has not set one for.
    pub(super) history: Vec<Bar>,
    /// When the test last set a price.
    pub(super) set_at: Time,
    /// The day, the new shares and the old.
    pub(super) splits: Vec<(Date, u32, u32)>,
    /// The first price, from which its strikes are laid out.
    pub(super) anchor: Price,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Touch {
    pub(super) bid: Price,
    pub(super) ask: Price,
    pub(super) at: Time,
    pub(super) delta: f64,
}

#[derive(Debug, Default)]
pub(super) struct Market {
    pub(super) stocks: BTreeMap<Symbol, Stock>,
    pub(super) open_interest: BTreeMap<Symbol, u32>,
}

impl Stock {
    pub(super) fn new(price: Price) -> Self {
        let (history, splits) = Default::default();
        Self { prices: Prices::new(price), history, set_at: Time::MIN, splits, anchor: price }
    }

    pub(super) fn from_daily(bars: &Bars) -> Self {
        Self { history: bars.iter().collect(), ..Self::new(cents(bars.close[0])) }
    }

    /// By its history, a stock stands at the open until midday and then at the close.
    fn last(&self, now: Time) -> (Time, Price) {
        let (at, set) = self.prices.last(now);
        let span = |bar: &Bar| CALENDAR.bar_span(bar.time, Timeframe::Day);
        let begun = self.history.partition_point(|bar| span(bar).0 <= at);
        let bar = self.history[..begun].last().filter(|bar| span(bar).0 > self.set_at);
        let price =
            |bar: &Bar| if at < span(bar).0 + Duration::hours(3) { bar.open } else { bar.close };
        (at, bar.map_or(set, |bar| cents(price(bar))))
    }

    /// As they traded, with the one that is still forming.
    pub(super) fn bars(&self, timeframe: Timeframe, start: Time, end: Time, now: Time) -> Vec<Bar> {
        if timeframe.is_intraday() {
            // Alpaca includes the hours before and after the session.
            let mut bars = self.prices.bars(
                Calendar::AlwaysOpen,
                timeframe,
                start..end + Duration::from_millis(1),
                now,
            );
            bars.retain(|bar| {
                let hour = bar.time.local(checkrein_market::new_york()).hour();
                (4..20).contains(&hour)
                    && CALENDAR.session(CALENDAR.trading_day(bar.time)).is_some()
            });
            return bars;
        }
        let mut bars = match self.history.is_empty() {
            true => self.prices.bars(CALENDAR, timeframe, start..end + Duration::hours(24), now),
            false => self.history.clone(),
        };
        bars.retain(|bar| CALENDAR.bar_span(bar.time, timeframe).0 <= now);
        bars.iter_mut().for_each(|bar| bar.time = CALENDAR.whole_day(bar.time.utc_date()).open);
        bars.retain(|bar| (start..=end).contains(&bar.time));
        bars
    }

    /// How many of today's shares one share at `time` has become.
    pub(super) fn multiple_since(&self, time: Time) -> f64 {
        let later = self.splits.iter().filter(|(day, ..)| CALENDAR.trading_day(time) < *day);
        later.map(|&(_, new, old)| f64::from(new) / f64::from(old)).product()
    }
}

fn cents(value: f64) -> Price {
    Price::from_f64(value).unwrap().round_to(CENT)
}

/// The normal distribution, to within a thousandth.
fn normal(x: f64) -> f64 {
    1.0 / (1.0 + (-1.5976 * x - 0.070_566 * x.powi(3)).exp())
}

impl Market {
    /// A stock is bid and offered at its last price.
    pub(super) fn touch(&self, symbol: Symbol, now: Time) -> Option<Touch> {
        let Some(terms) = OptionTerms::of(symbol) else {
            let (at, price) = self.stocks.get(&symbol)?.last(now);
            return Some(Touch { bid: price, ask: price, at, delta: 1.0 });
        };
        let (at, price) = self.stocks.get(&terms.root)?.last(now);
        let left = CALENDAR.session(terms.expiry)?.close - at;
        let years =
            (left > Duration::ZERO).then(|| left.millis() as f64 / (365.0 * 86_400_000.0))?;
        let (spot, strike, spread) =
            (price.to_f64(), terms.strike.to_f64(), VOLATILITY * years.sqrt());
        let (upper, sign) =
            ((spot / strike).ln() / spread + spread / 2.0, terms.right.side().sign() as f64);
        let value = sign * (spot * normal(sign * upper) - strike * normal(sign * (upper - spread)));
        let half = cents(value * 0.01).max(CENT);
        let (bid, ask) =
            ((cents(value) - half).max(Price::ZERO), cents(value).max(Price::ZERO) + half);
        Some(Touch { bid, ask, at, delta: sign * normal(sign * upper) })
    }

    /// Weeklies for six weeks and monthlies for seven months, at strikes within half the price.
    pub(super) fn options(&self, root: Symbol, now: Time) -> Vec<(Symbol, OptionTerms)> {
        let Some(stock) = self.stocks.get(&root) else { return Vec::new() };
        let (today, price) = (CALENDAR.trading_day(now), stock.last(now).1);
        let steps = [Price::new(5, 0), Price::new(25, 1), Price::new(1, 0)];
        let step =
            steps.into_iter().find(|&step| step * 30 <= stock.anchor).unwrap_or(Price::new(5, 1));
        let strikes = (price.count(step) / 2).max(1)..=price.count(step) * 3 / 2;
        let fridays =
            today.series(1.day()).take(210).filter(|day| day.weekday() == Weekday::Friday);
        let expiries = fridays.map(|day| CALENDAR.session(day).map_or(day - 1.day(), |_| day));
        let mut options = Vec::new();
        for expiry in expiries {
            for (right, letter) in [(Right::Call, 'C'), (Right::Put, 'P')] {
                for strike in strikes.clone().map(|index| step * index) {
                    let terms = OptionTerms { root, expiry, right, strike };
                    if terms.is_monthly() || expiry <= today + 42.days() {
                        let (date, thousandths) =
                            (expiry.strftime("%y%m%d"), strike.count(Price::new(1, 3)));
                        options.push((
                            format!("{root}{date}{letter}{thousandths:08}").parse().unwrap(),
                            terms,
                        ));
                    }
                }
            }
        }
        options
    }
}
