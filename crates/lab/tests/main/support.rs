//! Bars, strategies and mandates to test with.

use std::sync::LazyLock;

use checkrein_kernel::{MandateFile, Preset};
use checkrein_lab::{Backtest, Error, Input, Question, Spec, TradeRow};
use checkrein_market::{Bar, Bars, Catalog, Date, Duration, Time, Timeframe};
use checkrein_signals::{Library, Strategy};

pub(crate) static LIBRARY: LazyLock<Library> = LazyLock::new(Library::bundled);

/// One contract at a time, with no costs and no limit that binds. SYN never closes.
pub(crate) const FREE: &str = r#"
[accounts.sim]
id = 1
broker = "paper"
starting_balance = 1000000
instruments = ["SYN", "MNQ", "MES"]
limits = { order_size = 1, position_size = 1, open_symbols = 3, risk_per_trade = 9000, daily_loss = 90000 }
fills = { slippage_ticks = 0, limit = "touch" }

[instruments.SYN]
kind = "future"
tick = 0.25
tick_value = 0.50
calendar = "24x7"
"#;

/// `keys` come after those that every test's strategy has.
pub(crate) fn strategy(name: &str, keys: &str) -> Strategy {
    let common = "description: A strategy that exists only to be tested.\n\
                  instruments: [futures, stocks]\nmtf: reversal";
    let text = format!("---\nname: {name}\n{common}\n{keys}\n---\n");
    Strategy::parse(&text, name).unwrap_or_else(|invalid| panic!("{invalid}"))
}

/// A moving-average cross on `timeframe`, with `keys`.
pub(crate) fn cross(timeframe: &str, keys: &str) -> Strategy {
    let rules = "rules:\n  long: [ema(fast) crosses_above ema(slow)]\n  \
                 short: [ema(fast) crosses_below ema(slow)]";
    let params = "params: {fast: 9, slow: 20}";
    strategy("cross", &format!("timeframe: {timeframe}\n{params}\n{rules}\n{keys}"))
}

pub(crate) fn bracket() -> Strategy {
    cross("1m", "risk: {stop: 10}\nexit: {target_r: 2}")
}

pub(crate) fn time(text: &str) -> Time {
    text.parse().unwrap()
}

/// One-minute bars for this many calendar days from Monday, 5 January 2026.
pub(crate) fn generated(symbol: &str, days: usize) -> Bars {
    let dates = std::iter::successors(Date::new(2026, 1, 5).ok(), |day| day.tomorrow().ok());
    let instrument = Catalog::default().get(symbol.parse().unwrap());
    checkrein_sim::generate(&instrument, dates.take(days), 3).unwrap()
}

/// A bar of no range for each price, a minute apart.
pub(crate) fn steps(first: &str, prices: &[f64]) -> Bars {
    let bar = |(minute, &at): (i64, &f64)| {
        let time = time(first) + Duration::minutes(minute);
        Bar { time, open: at, high: at, low: at, close: at, volume: 1.0 }
    };
    Bars::new(Timeframe::MINUTE, (0..).zip(prices).map(bar).collect()).unwrap()
}

pub(crate) fn preset(preset: Preset, symbols: &[&str]) -> String {
    preset.text(&symbols.iter().map(|symbol| symbol.parse().unwrap()).collect::<Vec<_>>())
}

#[derive(Debug, Clone)]
pub(crate) struct Case<'a> {
    pub(crate) inputs: Vec<Input>,
    pub(crate) spec: Spec<'a>,
}

impl<'a> Case<'a> {
    pub(crate) fn new(mandate: &str, strategies: &[&'a Strategy], data: &[(&str, &Bars)]) -> Self {
        let file = MandateFile::parse(mandate.as_bytes()).unwrap();
        let input = |&(symbol, bars): &(&str, &Bars)| {
            let (instrument, bars) = (file.catalog.get(symbol.parse().unwrap()), bars.clone());
            Input { instrument, bars, source: "a test".into(), notes: Vec::new(), traded: true }
        };
        let strategies = strategies.iter().map(|&one| (one, Default::default())).collect();
        let spec = Spec::new(strategies, &LIBRARY, file.accounts["sim"].clone());
        Self { inputs: data.iter().map(input).collect(), spec }
    }

    pub(crate) fn try_prepare(&self) -> Result<Backtest<'a>, Error> {
        Backtest::new(self.inputs.clone(), self.spec.clone())
    }

    pub(crate) fn prepare(&self) -> Backtest<'a> {
        self.try_prepare().unwrap()
    }

    pub(crate) fn trades(&self) -> Vec<TradeRow> {
        self.prepare().report(Question::default()).unwrap().rows().collect()
    }
}
