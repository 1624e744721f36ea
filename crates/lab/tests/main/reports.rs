//! The figures, the verdict and the page.

use checkrein_lab::{Finding, Question};
use checkrein_market::{Bars, Money, Timeframe};
use checkrein_signals::Evaluator;

use crate::{
    attempts::{buyer, daily_trades},
    support::{Case, FREE, bracket, generated, steps, strategy},
};

fn finding(wins_in_ten: usize, days: usize, earlier_trials: usize) -> Finding {
    let bars = daily_trades(|day| if day % 10 < wins_in_ten { 10.0 } else { -10.0 }, days);
    let buyer = buyer();
    let backtest = Case::new(FREE, &[&buyer], &[("SYN", &bars)]).prepare();
    backtest.report(Question { earlier_trials, ..Question::default() }).unwrap().verdict.finding
}

#[test]
fn the_verdict_takes_enough_trades_and_allows_for_the_variants_tried() {
    assert_eq!(finding(9, 29, 0), Finding::TooFewTrades);
    assert_eq!(finding(2, 60, 0), Finding::Loses);
    assert_eq!(finding(6, 60, 0), Finding::NoEdgeShown);
    assert_eq!(finding(7, 60, 0), Finding::EdgeShown);
    assert_eq!(finding(7, 60, 500), Finding::NoEdgeShown);
}

#[test]
fn an_edge_that_was_found_without_slippage_comes_with_a_warning() {
    let (bars, buyer) = (daily_trades(|day| if day % 10 < 9 { 11.0 } else { -11.0 }, 40), buyer());
    for (ticks, warns) in [("ticks = 0", true), ("ticks = 1", false)] {
        let backtest =
            Case::new(&FREE.replace("ticks = 0", ticks), &[&buyer], &[("SYN", &bars)]).prepare();
        let verdict = backtest.report(Question::default()).unwrap().verdict;

        assert_eq!(
            (verdict.finding, verdict.text.contains("no slippage")),
            (Finding::EdgeShown, warns)
        );
    }
}

#[test]
fn the_figures_are_those_of_the_trades() {
    let (bars, buyer) = (daily_trades(|day| [30.0, -10.0, -20.0, 20.0][day], 4), buyer());
    let backtest = Case::new(FREE, &[&buyer], &[("SYN", &bars)]).prepare();
    let report = backtest.report(Question::default()).unwrap();

    assert_eq!((report.net_pnl, report.max_drawdown), (Money::new(40, 0), Money::new(60, 0)));
    assert_eq!((report.win_rate, report.mean_r), (Some(0.5), Some(0.5)));
    assert_eq!((report.profit_factor, report.longest_losing_streak), (Some(100.0 / 60.0), 2));
    assert_eq!((report.mean_mae_r, report.mean_mfe_r), (Some(0.75), Some(1.25)));
    let sharpe = 10.0 / (6800.0_f64 / 3.0).sqrt() * 252_f64.sqrt();
    assert!((report.sharpe.unwrap() - sharpe).abs() < 1e-9);
}

#[test]
fn an_open_loss_at_a_days_close_is_a_drawdown() {
    let days = [
        steps("2026-01-05T15:00:00Z", &[1000.0, 1001.0, 993.0]),
        steps("2026-01-06T15:00:00Z", &[1011.0]),
    ];
    let bars = Bars::new(Timeframe::MINUTE, days.iter().flat_map(Bars::iter).collect()).unwrap();
    let buyer = buyer();
    let backtest = Case::new(FREE, &[&buyer], &[("SYN", &bars)]).prepare();
    let report = backtest.report(Question::default()).unwrap();

    assert_eq!((report.net_pnl, report.max_drawdown), (Money::new(20, 0), Money::new(16, 0)));
}

#[test]
fn a_position_that_never_closes_is_valued_at_each_close() {
    let days = [
        steps("2026-01-05T15:00:00Z", &[1000.0, 1001.0, 993.0]),
        steps("2026-01-06T15:00:00Z", &[998.0]),
    ];
    let bars = Bars::new(Timeframe::MINUTE, days.iter().flat_map(Bars::iter).collect()).unwrap();
    let buyer = buyer();
    let backtest = Case::new(FREE, &[&buyer], &[("SYN", &bars)]).prepare();
    let report = backtest.report(Question::default()).unwrap();

    assert_eq!((report.trades, report.net_pnl), (0, Money::ZERO));
    assert_eq!((report.open_pnl, report.max_drawdown), (Money::new(-6, 0), Money::new(16, 0)));
    assert!(report.sharpe.unwrap() < 0.0);
}

#[test]
fn excursions_leave_out_extended_hours() {
    let parts = [
        steps("2026-01-05T20:57:00Z", &[100.0, 101.0, 99.0, 50.0]),
        steps("2026-01-06T14:29:00Z", &[150.0, 105.0, 111.0]),
    ];
    let bars = Bars::new(Timeframe::MINUTE, parts.iter().flat_map(Bars::iter).collect()).unwrap();
    let keys = "timeframe: 1m\novernight: true\nrules: {long: [close == 100]}\n\
                risk: {stop: 10}\nexit: {target_r: 1}";
    let mandate =
        FREE.replace("MES", "KO").replace("limits = {", "limits = { order_notional = 500,");
    let buy = strategy("buy", keys);
    let trades = Case::new(&mandate, &[&buy], &[("KO", &bars)]).trades();

    assert_eq!((trades[0].mae_r, trades[0].mfe_r), (0.2, 1.0));
}

#[test]
fn every_split_adds_up_and_each_regime_is_the_one_that_a_scan_gives() {
    let (bars, bracket) = (generated("MNQ", 40), bracket());
    let case = Case::new(FREE, &[&bracket], &[("MNQ", &bars)]);
    let backtest = case.prepare();
    let report = backtest.report(Question::default()).unwrap();

    for (name, groups) in serde_json::to_value(&report).unwrap()["splits"].as_object().unwrap() {
        let sum = |key| {
            groups.as_array().unwrap().iter().map(|one| one[key].as_f64().unwrap()).sum::<f64>()
        };
        assert_eq!(sum("trades"), report.trades as f64, "{name}");
        assert!((sum("net_pnl") - report.net_pnl.to_f64()).abs() < 1e-6, "{name}");
    }
    let signals = report.rows().map(|row| bars.time.binary_search(&row.entry_time).unwrap() - 1);
    let evaluator = Evaluator::new(&bars, &case.inputs[0].instrument);
    let scanned = signals.map(|row| Some(evaluator.regime(row)?.primary));
    assert!(report.rows().map(|row| row.regime).eq(scanned));
}

#[test]
fn the_hash_follows_the_values_and_not_their_source() {
    let (buyer, hash) = (buyer(), "/data/0/hash");
    let hash_of = |points: f64, source: &str| {
        let mut case = Case::new(FREE, &[&buyer], &[("SYN", &daily_trades(|_| points, 2))]);
        case.inputs[0].source = source.into();
        let report = serde_json::to_value(case.prepare().report(Question::default()).unwrap());
        report.unwrap().pointer(hash).unwrap().clone()
    };

    assert_eq!(hash_of(10.0, "a.csv"), hash_of(10.0, "a.parquet"));
    assert_ne!(hash_of(10.0, "a.csv"), hash_of(10.25, "a.csv"));
}

#[test]
fn a_users_text_stays_text_and_the_page_fetches_nothing() {
    let (hostile, mut buyer) = ("</td><script src=\"x\">\u{1b}[2J", buyer());
    buyer.description = hostile.into();
    let mut case = Case::new(FREE, &[&buyer], &[("SYN", &daily_trades(|_| 10.0, 3))]);
    (case.inputs[0].source, case.inputs[0].notes) = (hostile.into(), vec![hostile.into()]);
    case.spec.mandate_source = hostile.into();
    let backtest = case.prepare();
    let report = backtest.report(Question::default()).unwrap();
    let page = report.html().to_string();

    assert_eq!(page.matches("&#60;script src=&#34;x&#34;&#62;").count(), 4);
    assert!(["<script", "http:", "https:", "NaN"].iter().all(|text| !page.contains(text)));
    assert_eq!(page.matches("<polyline").count(), 2);
    assert!(!report.to_string().contains('\u{1b}'));
}
