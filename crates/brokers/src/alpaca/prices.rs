//! Quotes, bars and splits.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    sync::atomic::Ordering,
};

use checkrein_kernel::Quote;
use checkrein_market::{
    Bar, Calendar, Date, Duration, Instrument, Kind, Percent, Price, Symbol, Time, Timeframe,
};
use checkrein_net::Request;
use serde::Deserialize;

use super::{Alpaca, api::forbidden};
use crate::{
    Split,
    remote::{CallError, Histories, Need},
};

/// How old the free plan's bars of all exchanges are, and a minute for clocks that differ.
const DELAY: Duration = Duration::minutes(16);
/// One exchange's own book can be far wider than the market, and says nothing of the price then.
const WIDEST_QUOTE: Percent = Percent::new(1, 0);
/// As long as a stop can rest at Alpaca with nobody watching.
const SPLIT_AGE: Duration = Duration::hours(90 * 24);
const BARS_PER_PAGE: usize = 10_000;

#[derive(Debug, Clone, Copy, Deserialize)]
pub(super) struct WireQuote {
    pub(super) bp: Price,
    pub(super) ap: Price,
    pub(super) t: Time,
}

impl WireQuote {
    pub(super) fn of_stock(self) -> Option<Quote> {
        let Self { bp: bid, ap: ask, t: at } = self;
        let widest = ask.percent(WIDEST_QUOTE).max(Price::new(5, 2));
        (Price::ZERO < bid && bid <= ask && ask - bid <= widest).then_some(Quote { bid, ask, at })
    }

    /// Nobody need bid for an option.
    pub(super) fn of_option(self) -> Option<Quote> {
        let Self { bp: bid, ap: ask, t: at } = self;
        (Price::ZERO < ask && (Price::ZERO..=ask).contains(&bid)).then_some(Quote { bid, ask, at })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Snapshot {
    latest_quote: Option<WireQuote>,
    latest_trade: Option<Print>,
}

#[derive(Deserialize)]
struct Print {
    p: Price,
    t: Time,
}

#[derive(Deserialize)]
struct Quotes {
    quotes: HashMap<String, WireQuote>,
}

#[derive(Deserialize)]
struct BarsPage {
    bars: BTreeMap<Symbol, Vec<WireBar>>,
}

#[derive(Deserialize)]
struct WireBar {
    t: Time,
    o: f64,
    h: f64,
    l: f64,
    c: f64,
    v: f64,
}

#[derive(Deserialize)]
struct ActionsPage {
    corporate_actions: Actions,
}

#[derive(Deserialize)]
struct Actions {
    #[serde(default)]
    forward_splits: Vec<WireSplit>,
    #[serde(default)]
    reverse_splits: Vec<WireSplit>,
}

#[derive(Deserialize)]
struct WireSplit {
    new_rate: f64,
    old_rate: f64,
    ex_date: Date,
}

impl Alpaca {
    pub(super) fn stock_quote(
        &self,
        symbol: Symbol,
        need: Need,
    ) -> Result<Option<Quote>, CallError> {
        let request = Request::get("/v2/stocks/snapshots").query("symbols", symbol);
        let mut snapshots: HashMap<String, Option<Snapshot>> = self.data.get(request, need)?;
        Ok(snapshots.remove(symbol.as_str()).flatten().and_then(|snapshot| {
            let trade = snapshot.latest_trade.filter(|trade| trade.p > Price::ZERO);
            let last = trade.map(|trade| Quote::last(trade.p, trade.t));
            snapshot.latest_quote.and_then(WireQuote::of_stock).or(last)
        }))
    }

    pub(super) fn option_quote(
        &self,
        symbol: Symbol,
        need: Need,
    ) -> Result<Option<Quote>, CallError> {
        let request = Request::get("/v1beta1/options/quotes/latest").query("symbols", symbol);
        let Quotes { quotes } = self.data.get(request, need)?;
        Ok(quotes.get(symbol.as_str()).and_then(|quote| quote.of_option()))
    }

    /// Of regular hours, and adjusted for splits. `instruments` are all stocks or all options.
    ///
    /// On the free plan a day's bar is that of all exchanges, which comes a quarter of an hour late,
    /// and shorter bars are those of IEX, which come at once.
    pub(super) fn read_bars(
        &self,
        instruments: &[Instrument],
        timeframe: Timeframe,
        span: Range<Time>,
        need: Need,
    ) -> Result<Histories, CallError> {
        let symbols: Vec<_> = instruments.iter().map(|it| it.symbol.as_str()).collect();
        let is_option = instruments.iter().any(|it| it.kind == Kind::Option);
        let start = if timeframe.is_intraday() {
            span.start
        } else {
            Time::from_date(span.start.utc_date())
        };
        let request = match is_option {
            true => Request::get("/v1beta1/options/bars"),
            false => Request::get("/v2/stocks/bars").query("adjustment", "split"),
        };
        let request = request
            .query("symbols", symbols.join(","))
            .query("timeframe", spell(timeframe)?)
            .query("start", start)
            .query("limit", BARS_PER_PAGE);
        let read = |feed: &str, end: Time| {
            let request =
                if is_option { request.clone() } else { request.clone().query("feed", feed) };
            let pages = self.data.pages(&request.query("end", end.max(start)), need)?;
            Ok::<_, CallError>(pages.map(|pages| collect(pages, timeframe, end)))
        };
        let latest =
            if self.is_delayed.load(Ordering::Relaxed) { None } else { read("sip", span.end)? };
        if let Some(histories) = latest {
            return Ok(histories);
        }
        self.is_delayed.store(true, Ordering::Relaxed);
        match timeframe.is_intraday() && !is_option {
            true => read("iex", span.end)?,
            false => read("sip", span.end.min(self.link.clock.now() - DELAY))?,
        }
        .ok_or_else(forbidden)
    }

    pub(super) fn read_split(
        &self,
        symbol: Symbol,
        need: Need,
    ) -> Result<Option<Split>, CallError> {
        let now = self.link.clock.now();
        let [first, today] =
            [now - SPLIT_AGE, now].map(|time| Calendar::UsStocks.trading_day(time));
        let request = Request::get("/v1/corporate-actions")
            .query("symbols", symbol)
            .query("types", "forward_split,reverse_split")
            .query("start", first)
            .query("end", today);
        let pages = self.splits.pages(&request, need);
        // Alpaca counts it with the calls for prices.
        if !matches!(pages, Err(CallError::Throttled(_))) {
            self.data.line.count();
        }
        let pages: Vec<ActionsPage> = pages?.ok_or_else(forbidden)?;
        let actions = pages.into_iter().map(|page| page.corporate_actions);
        let splits = actions.flat_map(|it| it.forward_splits.into_iter().chain(it.reverse_splits));
        let latest =
            splits.filter(|split| split.ex_date <= today).max_by_key(|split| split.ex_date);
        Ok(latest.and_then(|split| {
            let (new, old) = whole_ratio(split.new_rate, split.old_rate)?;
            Some(Split { new, old, day: split.ex_date })
        }))
    }
}

/// A split of 3 for 2 may be given as 1.5 for 1.
fn whole_ratio(new: f64, old: f64) -> Option<(u32, u32)> {
    let whole = |rate: f64| {
        ((rate - rate.round()).abs() < 1e-6 && rate >= 1.0).then(|| rate.round() as u32)
    };
    (1..=100).map(f64::from).find_map(|scale| whole(new * scale).zip(whole(old * scale)))
}

fn spell(timeframe: Timeframe) -> Result<String, CallError> {
    let millis = timeframe.duration().millis();
    match (timeframe, millis / 60_000, millis % 60_000) {
        (Timeframe::Day, ..) => Ok("1Day".into()),
        (_, minutes @ 1..60, 0) => Ok(format!("{minutes}Min")),
        _ => Err(CallError::Refused(format!("Alpaca has no {timeframe} bars"))),
    }
}

/// Nothing marks a bar as unfinished, so each must have closed by `end`.
fn collect(pages: Vec<BarsPage>, timeframe: Timeframe, end: Time) -> Histories {
    let (calendar, mut histories) = (Calendar::UsStocks, Histories::new());
    for (symbol, rows) in pages.into_iter().flat_map(|page| page.bars) {
        let bars = rows.into_iter().filter_map(|WireBar { t, o, h, l, c, v }| {
            let time =
                if timeframe.is_intraday() { t } else { Time::from_date(calendar.trading_day(t)) };
            let span = calendar.bar_span(time, timeframe);
            let counts =
                span.1 <= end && (!timeframe.is_intraday() || calendar.trades_during(span));
            counts.then_some(Bar { time, open: o, high: h, low: l, close: c, volume: v })
        });
        histories.entry(symbol).or_default().extend(bars);
    }
    histories
}
