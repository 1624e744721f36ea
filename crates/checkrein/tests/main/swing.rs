//! The swing trader's desk.

mod evening;
mod quarter;
mod reference;
mod screen;

use std::fmt::Write as _;

use checkrein_market::{Calendar, Date};

use crate::support::Machine;

/// Buys any close under 90, the lowest first, for two days.
const DIP: &str = "rules: {long: [close < 90]}\nscreen: {lowest: close}\nexit: {max_bars: 2}";

/// The trading day of a row, from Monday 2025-02-03.
fn day(row: usize) -> Date {
    let days = std::iter::successors("2025-02-03".parse::<Date>().ok(), |day| day.tomorrow().ok());
    days.filter(|&day| Calendar::UsStocks.session(day).is_some()).nth(row).unwrap()
}

/// Writes `data/SYMBOL.csv`. Each bar opens at the close before it.
fn write_bars(machine: &Machine, symbol: &str, closes: &[f64]) {
    let mut text = String::from("date,open,high,low,close,volume\n");
    for (row, close) in closes.iter().enumerate() {
        let open = closes[row.saturating_sub(1)];
        let (high, low) = (open.max(*close), open.min(*close));
        writeln!(text, "{},{open},{high},{low},{close},1000", day(row)).unwrap();
    }
    machine.write(&format!("data/{symbol}.csv"), &text);
}

/// Writes the desk's daily strategy `dip`.
fn write_strategy(machine: &Machine, keys: &str) {
    let text = format!(
        "---\nname: dip\ndescription: A daily strategy that exists only to be read by a test.\n\
         instruments: [stocks]\ntimeframe: 1d\nmtf: reversal\nrisk: {{stop: 4%}}\n{keys}\n---\n"
    );
    machine.write("strategies/dip/STRATEGY.md", &text);
}
