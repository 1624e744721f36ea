//! Grids, shards and walking forward.

use std::sync::atomic::{AtomicUsize, Ordering};

use checkrein_lab::{Axis, Backtest, Grid, Question, Shard, Sweep, Walk};
use checkrein_market::{Bar, Bars, Money, Timeframe};
use serde_json::{Value, json};

use crate::support::{Case, FREE, bracket, cross, generated, steps, strategy};

fn grid(axes: &[&str]) -> Grid {
    Grid::new(axes.iter().map(|axis| axis.parse().unwrap()).collect()).unwrap()
}

fn swept(backtest: &Backtest, grid: &Grid, shard: &str) -> Sweep {
    backtest.sweep(grid, shard.parse().unwrap(), || ()).unwrap()
}

/// Without its timings.
fn json_of(backtest: &Backtest, question: Question) -> Value {
    let mut json = serde_json::to_value(backtest.report(question).unwrap()).unwrap();
    json["engine_seconds"].take();
    json
}

fn of(sweep: &Sweep) -> Question<'_> {
    Question { sweep: Some(sweep), ..Question::default() }
}

#[test]
fn each_variant_gives_what_it_gives_alone_and_the_best_is_reported() {
    let (bars, bracket) = (generated("MNQ", 5), bracket());
    let backtest = Case::new(FREE, &[&bracket], &[("SYN", &bars)]).prepare();
    let report =
        json_of(&backtest, of(&swept(&backtest, &grid(&["fast=3,5", "slow=20..40:10"]), "1/1")));

    let variants = report["sweep"]["variants"].as_array().unwrap();
    assert_eq!((variants.len(), &report["verdict"]["trials"]), (6, &json!(6)));
    assert_eq!(report["net_pnl"], variants[0]["net_pnl"]);
    for variant in variants {
        let values = ["fast", "slow"].map(|name| (name, variant["params"][name].as_f64().unwrap()));
        let alone = bracket.with_params(&values).unwrap();
        let alone =
            json_of(&Case::new(FREE, &[&alone], &[("SYN", &bars)]).prepare(), Question::default());

        assert!(["trades", "net_pnl", "sharpe"].iter().all(|key| alone[key] == variant[key]));
        assert!(variant["sharpe"].as_f64() <= report["sharpe"].as_f64());
    }
}

#[test]
fn a_parameter_that_changes_nothing_is_named() {
    let (bars, bracket) = (generated("MNQ", 1), bracket());
    let backtest = Case::new(FREE, &[&bracket], &[("SYN", &bars)]).prepare();
    let sweep =
        swept(&backtest, &grid(&["fast=3,5", "stMult=1..3", "slow=20,30", "kcLen=9"]), "1/1");
    let text = backtest.report(of(&sweep)).unwrap().to_string();

    assert!(text.contains("Every value of stMult gave"), "{text}");
    assert_eq!(text.matches("Every value of").count(), 1);
}

/// So that the batches are the same on every machine.
fn on_cores<T: Send>(cores: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(cores).build().unwrap().install(work)
}

#[test]
fn variants_that_run_together_have_the_days_that_each_has_alone() {
    // Three stretches of bars, with orders and positions that last from one into the next.
    let (mnq, mes) = (generated("MNQ", 19), generated("MES", 12));
    let data = [("MNQ", &mnq), ("MES", &mes)];
    let keys = [
        "risk: {stop: 0.4%}\novernight: true",
        "risk: {stop: 0.1%}\nexit: {trail_activate_r: 1, trail_giveback_r: 0.5}\n\
         entry: {limit: {long: low - atr(9), short: high + atr(9)}, valid_bars: 9}",
    ];
    for strategy in keys.map(|keys| cross("5m", keys)) {
        // The first batch has eighteen, which is more than take turns at once.
        let (backtest, grid) = (
            Case::new(FREE, &[&strategy], &data).prepare(),
            grid(&["slow=20,22,24", "fast=3..14"]),
        );
        let days =
            |shard: &str| json!(on_cores(1, || swept(&backtest, &grid, shard)))["variants"].take();
        let together = days("1/1");

        for (place, fast, slow) in [(0, 3.0, 20.0), (3, 6.0, 20.0), (17, 8.0, 22.0)] {
            let index = &place.to_string();
            assert_eq!(together[index], days(&format!("{}/36", place + 1))[index]);
            // A plain backtest never pauses, and reports only what follows from its days.
            let alone = strategy.with_params(&[("fast", fast), ("slow", slow)]).unwrap();
            let alone = Case::new(FREE, &[&alone], &data).prepare();
            let alone = alone.report(Question::default()).unwrap();
            let pnl: Vec<Money> = serde_json::from_value(together[index]["pnl"].clone()).unwrap();
            let trades: Vec<usize> =
                serde_json::from_value(together[index]["trades"].clone()).unwrap();

            assert!(alone.trades > 10);
            assert_eq!(trades.iter().sum::<usize>(), alone.trades);
            assert_eq!(pnl.iter().copied().sum::<Money>(), alone.net_pnl + alone.open_pnl);
            assert_eq!(largest_drawdown(&pnl), alone.max_drawdown);
        }
    }
}

fn largest_drawdown(days: &[Money]) -> Money {
    let below_peak = days.iter().scan(Money::ZERO, |below, &gain| {
        *below = (*below - gain).max(Money::ZERO);
        Some(*below)
    });
    below_peak.max().unwrap()
}

#[test]
fn a_sweep_ticks_once_for_each_variant_of_its_shard() {
    let (bars, hourly) = (generated("MNQ", 19), cross("1h", "risk: {stop: 30}"));
    let backtest = Case::new(FREE, &[&hourly], &[("MNQ", &bars)]).prepare();
    let grid = grid(&["slow=20..72"]);
    let cases = [(1, "1/1", 53), (3, "2/7", 8), (4, "1/30", 2), (2, "60/60", 0)];
    for (cores, shard, variants) in cases {
        let ticks = AtomicUsize::new(0);
        let tick = || _ = ticks.fetch_add(1, Ordering::Relaxed);
        let sweep = on_cores(cores, || backtest.sweep(&grid, shard.parse().unwrap(), tick));
        let results = json!(sweep.unwrap())["variants"].as_object().unwrap().len();

        assert_eq!((ticks.into_inner(), results), (variants, variants), "{shard}");
    }
}

#[test]
fn merged_shards_are_the_whole_sweep_and_nothing_less_will_do() {
    let (bars, bracket, grid) = (generated("MNQ", 3), bracket(), grid(&["fast=2..6"]));
    let backtest = Case::new(FREE, &[&bracket], &[("SYN", &bars)]).prepare();
    let file = |shard: &str| {
        (shard.to_owned(), serde_json::to_vec(&swept(&backtest, &grid, shard)).unwrap())
    };
    let files = ["3/3", "1/3", "2/3", "2/3"].map(file);
    let merged = backtest.merge(&grid, files.clone()).unwrap();

    assert_eq!(
        json_of(&backtest, of(&merged)),
        json_of(&backtest, of(&swept(&backtest, &grid, "1/1")))
    );
    let partial = backtest.merge(&grid, files[1..].to_vec()).unwrap();
    assert!(backtest.report(of(&partial)).unwrap_err().to_string().contains("4 of the 5"));
    let cut = backtest.merge(&grid, [("cut".into(), files[0].1[..40].to_vec())]);
    assert!(cut.unwrap_err().to_string().contains("cut is not a whole shard"));
    let other = Case::new(FREE, &[&bracket], &[("SYN", &generated("MES", 3))]).prepare();
    assert!(
        other.merge(&grid, files).unwrap_err().to_string().contains("3/3 was run on other bars")
    );
}

#[test]
fn a_walk_forward_chooses_from_earlier_days_and_reports_only_later_ones() {
    let (bars, bracket, grid) =
        (generated("MNQ", 19), bracket(), grid(&["fast=2,5,12", "slow=15,60"]));
    let walked = |bars: &Bars| {
        let backtest =
            Case::new(&FREE.replace("\"SYN\", ", ""), &[&bracket], &[("MNQ", bars)]).prepare();
        let (sweep, walk) =
            (swept(&backtest, &grid, "1/1"), Walk { train: Some(5), test: Some(4) });
        json_of(&backtest, Question { walk: Some(walk), ..of(&sweep) })
    };
    let report = walked(&bars);
    let folds = report["walk_forward"].as_array().unwrap();

    assert_eq!(
        (&report["from"], &report["days"], folds.len()),
        (&json!("2026-01-12"), &json!(10), 3)
    );
    let [net, open] = ["net_pnl", "open_pnl"].map(|key| report[key].as_f64().unwrap());
    let total: f64 = folds.iter().map(|fold| fold["net_pnl"].as_f64().unwrap()).sum();
    assert!((total - net - open).abs() < 1e-6);
    assert_eq!(report["verdict"]["trials"], 1);
    // Turning the market over from the second stretch on cannot change the first two choices.
    let from = bars.time[9 * 23 * 60];
    let over = |price: f64| 43_000.0 - price;
    let turn = |bar: Bar| match bar.time < from {
        true => bar,
        false => Bar {
            open: over(bar.open),
            high: over(bar.low),
            low: over(bar.high),
            close: over(bar.close),
            ..bar
        },
    };
    let turned = walked(&Bars::new(bars.timeframe(), bars.iter().map(turn).collect()).unwrap());
    assert_eq!(turned["walk_forward"][0], folds[0]);
    assert_eq!(turned["walk_forward"][1]["trained_sharpe"], folds[1]["trained_sharpe"]);
    assert_ne!(turned["net_pnl"], report["net_pnl"]);
}

#[test]
fn a_training_score_is_the_same_whether_or_not_a_trade_closes_later() {
    let prices: [&[f64]; 5] = [&[100.0, 101.0, 102.0], &[105.0], &[104.0], &[106.0], &[140.0]];
    let days = (5..).zip(prices).map(|(day, at)| steps(&format!("2026-01-0{day}T15:00:00Z"), at));
    let all = days.flat_map(|day| day.iter().collect::<Vec<_>>()).collect();
    let bars = Bars::new(Timeframe::MINUTE, all).unwrap();
    let keys = "timeframe: 1m\nparams: {t: 2}\nrules: {long: [close == 100]}\n\
                risk: {stop: 10}\nexit: {target_r: t}";
    let buy = strategy("buy", keys);
    let scores = [bars.slice(0..6), bars].map(|bars| {
        let backtest = Case::new(FREE, &[&buy], &[("SYN", &bars)]).prepare();
        let sweep = swept(&backtest, &grid(&["t=2,3"]), "1/1");
        let walk = Some(Walk { train: Some(3), test: Some(1) });
        let report = json_of(&backtest, Question { walk, ..of(&sweep) });
        report["walk_forward"][0]["trained_sharpe"].as_f64().unwrap()
    });

    assert_eq!(scores[0].to_bits(), scores[1].to_bits());
}

#[test]
fn a_walk_forward_of_too_few_days_is_refused() {
    let (bars, bracket) = (generated("MNQ", 4), bracket());
    let backtest = Case::new(FREE, &[&bracket], &[("MNQ", &bars)]).prepare();
    let sweep = swept(&backtest, &grid(&["fast=3"]), "1/1");
    for (train, test) in [(0, 1), (1, 1), (2, 0)] {
        let walk = Some(Walk { train: Some(train), test: Some(test) });
        let error = backtest.report(Question { walk, ..of(&sweep) }).unwrap_err();

        assert!(error.to_string().contains("at least 2 days to train on and 1 to test"));
    }
}

#[test]
fn a_range_includes_both_ends_in_exact_steps() {
    assert_eq!("r=0.1..0.4:0.1".parse::<Axis>(), "r = 0.4, 0.3,0.2,0.1,0.1".parse());
    assert_eq!(grid(&["fast=3..12", "slow=15..110:5"]).variants(), 200);
}

#[test]
fn a_bad_grid_is_refused_before_any_work() {
    for axis in
        ["fast", "fast=", "fast=a", "fast=9..3", "fast=1..9:0", "fast=1..9e9", "fast=1..9000000000"]
    {
        assert!(axis.parse::<Axis>().is_err(), "{axis}");
    }
    assert!(["0/3", "4/3", "1/0", "2"].iter().all(|shard| shard.parse::<Shard>().is_err()));
    let axes = |axes: &[&str]| Grid::new(axes.iter().map(|axis| axis.parse().unwrap()).collect());
    assert!(axes(&["a=1..400", "b=1..400"]).is_err() && axes(&["a=1", "a=2"]).is_err());
    let (bars, bracket) = (generated("MNQ", 1), bracket());
    let backtest = Case::new(FREE, &[&bracket], &[("SYN", &bars)]).prepare();
    let why =
        |axis| backtest.sweep(&grid(&[axis]), Shard::WHOLE, || panic!()).unwrap_err().to_string();
    assert!(why("fsat=3,4").contains("did you mean `fast`"));
    assert!(why("fast=3,9000").contains("9000"));
}
