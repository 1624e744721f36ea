//! A backtest, and an agent that trades a simulated home through the tools, get the same fills.

use std::{fs, sync::Arc};

use checkrein_kernel::Preset;
use checkrein_market::{Bar, Bars, Catalog, Duration, Symbol, Time, Timeframe};
use checkrein_signals::Library;
use checkrein_store::FileSystem;
use checkrein_tools::{
    Context, History, Init, Market, Options, Seed, Strategies, Tool, show, upcoming,
};
use checkrein_trading::AccountRef;
use serde_json::{Value, json};

use super::{CROSS, csv, generated};
use crate::support::{Machine, START, bars_csv, test_data, time};

const COLUMNS: [&str; 8] =
    ["entry_time", "exit_time", "side", "size", "entry_price", "exit_price", "exit", "net_pnl"];

/// A home that stands at its first bar, and an agent that takes each signal while it is flat.
struct Trial {
    machine: Machine,
    context: Context,
    symbol: Symbol,
    /// A time after the last signal at which the agent also takes a turn.
    pause: Option<Time>,
}

impl Trial {
    fn new(symbol: &str, bars: &Bars, mandate: &str) -> Self {
        let (machine, symbol) = (Machine::new(), symbol.parse().unwrap());
        machine.write("bars.csv", &csv(bars));
        let (disk, home) = (Arc::new(FileSystem::with_checkpoints()), machine.path("home"));
        let at = Catalog::default().get(symbol).calendar.bar_span(bars.time[0], bars.timeframe()).0;
        let market =
            Some(Market { seeds: vec![Seed { symbol, bars: bars.clone() }], at: Some(at) });
        Init { mandate: mandate.into(), market }.create(disk.clone(), &home).unwrap();
        let options =
            Options { disk, home, desk: Some(machine.path("")), role: None, revive: None };
        Self { machine, context: Context::new(options), symbol, pause: None }
    }

    fn call(&mut self, tool: &str, mut arguments: Value) -> Value {
        arguments["json"] = json!(true);
        let arguments = arguments.as_object().unwrap().clone();
        let text = Tool::named(tool).unwrap().call(&mut self.context, arguments).text;
        serde_json::from_str(&text).unwrap_or_else(|_| panic!("{text}"))
    }

    /// Returns the trades that both made, as rows of [`COLUMNS`].
    fn compare(&mut self, name: &str) -> Vec<String> {
        let (library, simulation) =
            (self.context.strategies().library().unwrap(), self.context.simulation().unwrap());
        let strategy = Strategies::find(&library, name).unwrap();
        for wake in upcoming(&mut self.context, &[strategy], None).unwrap() {
            simulation.advance(self.context.harness().unwrap(), wake.at).unwrap();
            self.decide(name, wake.timeframe, wake.side.direction());
        }
        let end = simulation.end(&Catalog::default()).unwrap();
        for until in self.pause.into_iter().chain([end]) {
            simulation.advance(self.context.harness().unwrap(), until).unwrap();
            drop(self.context.harness().unwrap().turn(AccountRef::Only).unwrap());
        }
        let home = self.context.home().unwrap();
        let turn = self.context.harness().unwrap().turn(AccountRef::Only).unwrap();
        let history = History::read(&home, turn.name(), Time::MIN..Time::MAX).unwrap();
        let identity = turn.books().identity;
        drop(turn);
        let row = |closed: &checkrein_trading::Attributed| {
            let (trade, (exit_time, exit)) = (closed.trade, closed.trade.exit.unwrap());
            let (entry_time, side, size) = (trade.opened_at, trade.side.direction(), trade.size);
            let (entry_price, exit_price, net) =
                (trade.entry_price(), trade.exit_price(), trade.net());
            format!(
                "{entry_time},{exit_time},{side},{size},{entry_price},{exit_price},{exit},{net:?}"
            )
        };
        let traded: Vec<_> = history.trades.iter().map(row).collect();

        let data = format!("--data {}=bars.csv --home ./home --desk .", self.symbol);
        let report =
            self.machine.json(&format!("backtest {data} --strategy {name} --trades out.csv"));
        let tested = rows(&fs::read_to_string(self.machine.path("out.csv")).unwrap(), &COLUMNS);
        assert_eq!(tested, traded, "{name}");
        assert_eq!(report["identity"], json!(identity));
        traded
    }

    fn decide(&mut self, name: &str, timeframe: Timeframe, side: &str) {
        let turn = self.context.harness().unwrap().turn(AccountRef::Only).unwrap();
        let (discipline, day) = (turn.mandate().discipline.clone(), turn.state().day.clone());
        // It only saves time not to ask once the day's entries or losses are spent.
        let spent = Some(day.entries) == discipline.entries_per_day
            || Some(day.losses) == discipline.losses_per_day;
        if turn.state().has_exposure() || spent {
            return;
        }
        drop(turn);
        let (symbol, record) = (self.symbol, discipline.needs_setup());
        let count = (!timeframe.is_intraday()).then_some(600);
        let fetch = json!({"symbol": symbol, "timeframe": show::bar_size(timeframe), "count": count, "record": record});
        let bars = self.call("bars_fetch", fetch)["path"].take();
        for _ in (0..day.unreviewed).filter(|_| discipline.review_first) {
            self.call("journal_add", json!({"kind": "review", "text": "As planned."}));
        }
        if discipline.plan_first.is_some() {
            self.call(
                "journal_add",
                json!({"kind": "plan", "text": "Follow it.", "contractId": symbol}),
            );
        }
        let asked = json!({"bars": bars, "symbol": symbol, "strategy": name, "side": side});
        let order = self.call("order_plan", asked)["placeOrder"].take();
        if !order.is_null() {
            self.call("place_order", order);
        }
    }
}

/// The named `columns` of a CSV file that has no quotes.
fn rows(csv: &str, columns: &[&str]) -> Vec<String> {
    let mut lines = csv.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let header = lines.next().unwrap();
    let place = |column: &&str| header.iter().position(|name| name == column).unwrap();
    let places: Vec<_> = columns.iter().map(place).collect();
    lines.map(|cells| places.iter().map(|&at| cells[at]).collect::<Vec<_>>().join(",")).collect()
}

fn mandate(preset: Preset, symbol: &str) -> String {
    preset.text(&[symbol.parse().unwrap()])
}

#[test]
fn on_generated_bars_under_every_rule_of_the_topstep_preset() {
    let bars = generated("MNQ", 0).slice(0..2 * 23 * 60);
    let trades = Trial::new("MNQ", &bars, &mandate(Preset::Topstep, "MNQ")).compare("ema_cross");

    assert!(trades.len() >= 3, "{trades:?}");
}

#[test]
fn with_resting_entries_and_a_trail_on_bars_with_holes() {
    let mut random = fastrand::Rng::with_seed(1);
    let whole = generated("MNQ", 0).slice(0..2 * 23 * 60);
    let bars = Bars::new(Timeframe::MINUTE, whole.iter().filter(|_| random.u8(..10) > 0).collect());
    let mut trial = Trial::new("MNQ", &bars.unwrap(), &mandate(Preset::Learn, "MNQ"));
    let exit = "entry: {limit: {long: low, short: high}, valid_bars: 3}\n\
                exit: {trail_activate_r: 1, trail_giveback_r: 0.5, max_bars: 4}";
    let text = CROSS.replace("1m", "5m").replace("exit: {target_r: 2}", exit);
    trial.machine.write("strategies/cross/STRATEGY.md", &text);
    let trades = trial.compare("cross").concat();

    assert!(["stop", "trail", "max_bars"].iter().all(|exit| trades.contains(exit)), "{trades}");
}

#[test]
fn on_daily_bars_of_a_stock() {
    assert!(daily_strategy_on(Timeframe::Day).compare("cross").len() >= 5);
}

#[test]
fn for_a_daily_strategy_on_finer_bars() {
    assert!(daily_strategy_on("30m".parse().unwrap()).compare("cross").len() >= 5);
}

#[test]
fn a_daily_signal_is_still_to_come_on_the_night_before_its_open() {
    let Trial { context, .. } = &mut daily_strategy_on("30m".parse().unwrap());
    let (library, simulation) = (context.strategies().library().unwrap(), context.simulation());
    let (cross, simulation) = (Strategies::find(&library, "cross").unwrap(), simulation.unwrap());
    let all = upcoming(context, &[cross], None).unwrap();

    simulation.advance(context.harness().unwrap(), all[0].at - Duration::hours(1)).unwrap();
    assert_eq!(upcoming(context, &[cross], None).unwrap(), all);
    simulation.advance(context.harness().unwrap(), all[0].at).unwrap();
    assert_eq!(upcoming(context, &[cross], None).unwrap(), all[1..]);
}

#[test]
fn when_a_time_stop_falls_due_in_a_bar_that_opened_past_the_stop() {
    // The first bar of each day starts half an hour before the session.
    let bar = |(day, hour): (i64, i64)| {
        let [open, close]: [f64; 2] = match (day, hour) {
            (0, _) => [100.0; 2],
            (2, 0) => [80.0, 101.0],
            _ => [101.0; 2],
        };
        let time = time("2026-01-05T14:00:00Z") + Duration::hours(day * 24 + hour);
        Bar { time, open, high: open.max(close), low: open.min(close), close, volume: 1.0 }
    };
    let bars = (0..4).flat_map(|day| (0..7).map(move |hour| (day, hour))).map(bar).collect();
    let bars = Bars::new("1h".parse().unwrap(), bars).unwrap();
    let unattended = mandate(Preset::Swing, "KO").replace("approval = \"each\"", "");
    let mut trial = Trial::new("KO", &bars, &unattended);
    trial.machine.write(
        "strategies/buy/STRATEGY.md",
        "---\nname: buy\ndescription: Buys at a close of one hundred, and holds for a day.\n\
         instruments: [KO]\ntimeframe: 1d\nmtf: reversal\nrules: {long: [close == 100]}\n\
         risk: {stop: 5}\nexit: {target_r: 3, max_bars: 1}\n---\n",
    );
    trial.pause = Some(time("2026-01-07T14:30:00Z"));

    let trades = trial.compare("buy");

    assert!(matches!(&*trades, [only] if only.contains(",79.99,stop,")), "{trades:?}");
}

fn daily_strategy_on(timeframe: Timeframe) -> Trial {
    let bars = generated("KO", 14).resample(timeframe, checkrein_market::Calendar::UsStocks);
    let unattended = mandate(Preset::Swing, "KO").replace("approval = \"each\"", "");
    let trial = Trial::new("KO", &bars.unwrap(), &unattended);
    let text = CROSS
        .replace("1m", "1d")
        .replace("stop: 10", "stop: 1%")
        .replace("9, slow: 20", "2, slow: 3");
    trial.machine.write(
        "strategies/cross/STRATEGY.md",
        &text.replace("target_r: 2", "target_r: 2, max_bars: 3"),
    );
    trial
}

#[test]
fn a_stop_of_5_30_points_at_2r_is_22_and_44_ticks_in_plan_paper_and_backtest() {
    // Each bar reaches a tick past its price: first the target less a tick, and then the stop plus one.
    let prices = [
        20_000.0, 20_001.0, 20_012.0, 20_012.25, 20_000.0, 20_001.0, 19_996.25, 19_996.0, 19_990.0,
    ];
    let text = bars_csv(time(START) - Duration::minutes(1), 1, &prices);
    let bars = checkrein_formats::read_tool_bars(text.as_bytes()).unwrap().bars;
    let trial = || {
        let trial = Trial::new("MNQ", &bars, &mandate(Preset::Learn, "MNQ"));
        let text = CROSS.replace("ema(fast) crosses_above ema(slow)", "close == 20000");
        trial
            .machine
            .write("strategies/cross/STRATEGY.md", &text.replace("stop: 10", "stop: 5.30"));
        trial
    };
    let mut planning = trial();
    planning.machine.ok("sim step 1 --home ./home");
    let path = planning.call("bars_fetch", json!({"symbol": "MNQ", "timeframe": 1}))["path"].take();
    let plan = planning.call(
        "order_plan",
        json!({"bars": path, "symbol": "MNQ", "strategy": "cross", "side": "long"}),
    );

    assert_eq!((&plan["stopTicks"], &plan["targetTicks"]), (&json!(22), &json!(44)));
    let expected = [
        "2025-01-07T15:00:00Z,2025-01-07T15:02:00Z,long,1,20001.25,20012.25,target,20.78",
        "2025-01-07T15:04:00Z,2025-01-07T15:06:00Z,long,1,20001.25,19995.50,stop,-12.72",
    ];
    assert_eq!(trial().compare("cross"), expected);
}

/// February 2025, for every intraday strategy whose place among them leaves `half` when divided by two.
fn real_month(half: usize) {
    let options = checkrein_formats::Options::default();
    let all = checkrein_formats::read(test_data("bars/NQ-1m-2025.csv"), &options).unwrap().bars;
    let row = |at| all.time.partition_point(|&stamp| stamp < time(at));
    let bars = all.slice(row("2025-02-02T00:00:00Z")..row("2025-03-01T00:00:00Z"));
    let library = Library::bundled();
    let intraday = library.valid().filter(|strategy| strategy.timeframe.is_intraday());
    for name in intraday.skip(half).step_by(2).map(|strategy| strategy.name.as_str()) {
        for preset in [Preset::Learn, Preset::Topstep] {
            let trades = Trial::new("MNQ", &bars, &mandate(preset, "MNQ")).compare(name);
            assert!(!trades.is_empty(), "{name} under {preset}");
        }
    }
}

#[test]
#[ignore = "needs CHECKREIN_TEST_DATA"]
fn for_half_of_the_bundled_strategies_on_a_real_month() {
    real_month(0);
}

#[test]
#[ignore = "needs CHECKREIN_TEST_DATA"]
fn for_the_other_half() {
    real_month(1);
}
