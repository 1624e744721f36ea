//! The regime, the episodes and a screen of real bars against pandas, on every day.

use std::process::Command;

use checkrein_market::{Date, MarketRule, Time};
use checkrein_signals::{Episodes, Evaluator, MarketRead, Screen, Sighting, Strategy};
use checkrein_tools::Screener;
use serde_json::{Value, json};

use super::write_strategy;
use crate::support::{Machine, run, test_data};

const KEYS: &str = "market: {allow: [bull, choppy, selloff]}\nepisode: {}
screen: {lowest: rsi(5), exclude_sectors: [Energy], earnings_days: 5}
rules: {long: [rsi(5) < 20, close > 1.01 * sma(200)]}";

/// Made-up sectors, membership and earnings, so that each of those filters has work to do.
fn universe() -> String {
    let symbols = "AAPL ADBE AMZN BAC BRK.B CSCO DIS GOOGL HD INTC JNJ JPM KO META MSFT NVDA PG \
                   SPY TSLA V XOM";
    let row = |(place, symbol): (usize, &str)| {
        let (sector, from, to) = match symbol {
            "XOM" => ("Energy", "", ""),
            "TSLA" => ("Cars", "2020-12-21", ""),
            "INTC" => ("Chips", "2003-03-03", "2018-06-29"),
            _ => ("Other", "", ""),
        };
        let quarters = (2000..2027).flat_map(|year| [1, 4, 7, 10].map(|month| (year, month)));
        let dates = quarters.map(|(year, month)| format!("{year}-{month:02}-{:02} ", place + 5));
        format!("{symbol},{sector},{from},{to},{}\n", dates.collect::<String>())
    };
    let rows: String = symbols.split(' ').enumerate().map(row).collect();
    format!("symbol,sector,from,to,earnings\n{rows}")
}

#[track_caller]
fn assert_agrees(screen: &Screen, expected: &Value) {
    let (mut market, day) = (Value::Null, screen.day);
    if let Some(MarketRead { regime, warning, selloff, moved }) = screen.market {
        market = json!({"regime": regime, "warning": warning, "selloff": selloff});
        for (key, figure) in [("return", moved.change), ("volatility", moved.volatility)] {
            market[key] = expected["market"][key].clone();
            assert!((market[key].as_f64().unwrap() - figure.to_f64()).abs() < 1e-7, "{day} {key}");
        }
    }
    let mut near: Vec<_> =
        screen.near_misses.iter().map(|it| (it.symbol, &it.miss.filter)).collect();
    near.sort();
    let found = json!({
        "day": day, "market": market, "signalDay": screen.episode.as_ref().unwrap().signal_day,
        "candidates": screen.candidates.iter().map(|it| it.symbol).collect::<Vec<_>>(),
        "rejected": screen.funnel.iter().map(|step| step.rejected).collect::<Vec<_>>(),
        "near": near, "skipped": screen.skipped.iter().map(|it| it.symbol).collect::<Vec<_>>(),
    });
    assert_eq!(&found, expected);
}

#[test]
#[ignore = "needs the real daily bars, and Python with pandas"]
fn the_regime_the_episodes_and_the_screen_equal_pandas_on_every_day() {
    let (machine, folder) = (Machine::new(), test_data("bars/daily"));
    write_strategy(&machine, KEYS);
    machine.write("universe.csv", &universe());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/main/swing/reference.py");
    let mut python = Command::new(std::env::var_os("CHECKREIN_TEST_PYTHON").unwrap());
    let ran = run(python.arg(script).arg(&folder).arg(machine.path("universe.csv")));
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    let days: Vec<Value> = ran.stdout.lines().map(|line| line.parse().unwrap()).collect();
    let text = std::fs::read_to_string(machine.path("strategies/dip/STRATEGY.md")).unwrap();
    let (strategy, rule) = (Strategy::parse(&text, "dip").unwrap(), MarketRule::default());
    let universe = checkrein_formats::read_universe(machine.path("universe.csv")).unwrap();
    let screener = Screener::of_folder(&folder, Default::default(), Time::MAX).unwrap();
    let load = |symbol| (screener.bars(symbol).unwrap(), screener.instrument(symbol));
    let (all, (spy, fund)) = (universe.symbols().map(load).collect::<Vec<_>>(), load(rule.symbol));
    let charts = all.iter().map(|(bars, of)| Evaluator::new(bars, of).with_other(&spy, &fund));
    let charts: Vec<_> = universe.members.iter().zip(charts).collect();
    let signals = charts.iter().flat_map(|((_, member), chart)| {
        chart.member_signals(&strategy, member, 0..usize::MAX).into_iter().map(|(day, _)| day)
    });
    let episodes = Episodes::cluster(signals, 7);

    // Reading every file again for each day would take minutes, so these share their series.
    for expected in &days {
        let day: Date = expected["day"].as_str().unwrap().parse().unwrap();
        let sightings = charts.iter().map(|&((&symbol, member), ref chart)| {
            let rows = chart.bars().time.partition_point(|&time| time <= Time::from_date(day));
            let look = chart.look(&strategy, member, rows.saturating_sub(1));
            Sighting { symbol, member, look: Ok(look.unwrap()) }
        });
        let mut screen = Screen::new(&strategy, day, sightings, episodes.clone());
        screen.market = rule.measure(&spy, day).map(|moved| MarketRead::new(&rule, moved));
        assert_agrees(&screen, expected);
    }
    // The command reads the files itself, and sees nothing after its day.
    let signalled: Vec<_> = days.iter().filter(|day| !day["signalDay"].is_null()).collect();
    for expected in signalled.iter().copied().step_by(60).chain(days.last()) {
        let line = "screen --strategy dip --universe universe.csv --json --data";
        let mut command = machine.command(line);
        let ran = run(command.arg(&folder).args(["--date", expected["day"].as_str().unwrap()]));
        assert_agrees(&serde_json::from_str(&ran.stdout).unwrap(), expected);
    }
    let late = signalled.iter().filter(|day| day["signalDay"].as_u64() > Some(2)).count();
    assert!(days.len() > 6000 && signalled.len() > 500 && late > 100, "{} {late}", signalled.len());
}
