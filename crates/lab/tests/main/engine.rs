//! Which trades a backtest makes.

use checkrein_kernel::{ExitReason, Preset};
use checkrein_lab::{Question, TradeRow};
use checkrein_market::{Bar, Bars, Calendar, Duration, Money, Time, Timeframe};
use checkrein_signals::Strategy;

use crate::support::{
    Case, FREE, LIBRARY, bracket, cross, generated, preset, steps, strategy, time,
};

/// The times and prices of the entry and the exit, and 1 for a long or -1 for a short.
type Plain = (Time, Time, f64, f64, f64);

fn plain(row: &TradeRow) -> Plain {
    let (entry, exit) = (row.entry_price.to_f64(), row.exit_price.to_f64());
    (row.entry_time, row.exit_time, entry, exit, row.side.sign() as f64)
}

/// The strategy [`bracket`], written out bar by bar with nothing of the product's.
fn naive(bars: &Bars) -> Vec<Plain> {
    let ema = |length: usize| {
        let mut values = vec![f64::NAN; length - 1];
        values.push(bars.close[..length].iter().sum::<f64>() / length as f64);
        for close in &bars.close[length..] {
            let last = values[values.len() - 1];
            values.push(last + (close - last) * (2.0 / (length + 1) as f64));
        }
        values
    };
    let gaps: Vec<_> = ema(9).iter().zip(ema(20)).map(|(fast, slow)| fast - slow).collect();
    let (mut trades, mut wanted, mut held) = (Vec::new(), None::<f64>, None);
    for (row, bar) in bars.iter().enumerate().skip(1) {
        held = held.or(wanted.take().map(|sign| (bar.time, bar.open, sign)));
        if let Some((since, entry, sign)) = held {
            let (stop, target) = (entry - 10.0 * sign, entry + 20.0 * sign);
            let gapped = (bar.open - stop) * sign <= 0.0 || (bar.open - target) * sign >= 0.0;
            let touched = [stop, target].into_iter().find(|at| (bar.low..=bar.high).contains(at));
            if let Some(exit) = gapped.then_some(bar.open).or(touched) {
                trades.push((since, bar.time, entry, exit, sign));
                held = None;
            }
        }
        let crossed = |sign: &f64| gaps[row - 1] * sign <= 0.0 && gaps[row] * sign > 0.0;
        wanted = [1.0, -1.0].into_iter().find(crossed).filter(|_| held.is_none());
    }
    trades
}

#[test]
fn the_trades_are_those_of_a_naive_loop() {
    // Long enough for the evaluator to compare its averages block by block.
    let (bars, bracket) = (generated("MNQ", 75), bracket());
    let trades = Case::new(FREE, &[&bracket], &[("SYN", &bars)]).trades();

    assert!(bars.len() > 65_536 && trades.len() > 1000, "{}", trades.len());
    assert_eq!(trades.iter().map(plain).collect::<Vec<_>>(), naive(&bars));
}

#[test]
#[ignore = "needs CHECKREIN_TEST_DATA"]
fn so_they_are_on_real_bars() {
    let folder =
        std::env::var("CHECKREIN_TEST_DATA").unwrap_or_else(|_| panic!("set CHECKREIN_TEST_DATA"));
    let read =
        checkrein_formats::read(format!("{folder}/bars/NQ-1m-2025.csv"), &Default::default());
    let bars = read.unwrap().bars;
    let trades = Case::new(FREE, &[&bracket()], &[("SYN", &bars)]).trades();

    let points: f64 =
        trades.iter().map(plain).map(|(.., entry, exit, sign)| (exit - entry) * sign).sum();
    assert_eq!((trades.len(), points), (5121, 1266.25));
    assert_eq!(trades.iter().map(plain).collect::<Vec<_>>(), naive(&bars));
}

fn buys_at_100(name: &str, timeframe: &str) -> Strategy {
    let rest =
        "rules: {long: [close == 100]}\nrisk: {stop: 5}\nexit: {target_r: 2}\novernight: true";
    strategy(name, &format!("timeframe: {timeframe}\n{rest}"))
}

#[test]
fn finer_bars_settle_which_leg_came_first() {
    let fine = steps("2026-01-05T15:00:00Z", &[100.0, 100.0, 100.0, 101.0, 111.0, 90.0, 90.0]);
    let coarse = fine.resample("3m".parse().unwrap(), Calendar::AlwaysOpen).unwrap();
    let exit =
        |bars| Case::new(FREE, &[&buys_at_100("buy", "3m")], &[("SYN", bars)]).trades()[0].exit;

    assert_eq!((exit(&fine), exit(&coarse)), (ExitReason::Target, ExitReason::Stop));
}

#[test]
fn the_first_strategy_named_takes_a_shared_signal() {
    let bars = steps("2026-01-05T15:00:00Z", &[100.0, 101.0, 120.0]);
    let (one, other) = (buys_at_100("one", "1m"), buys_at_100("other", "1m"));
    let trades = Case::new(FREE, &[&other, &one], &[("SYN", &bars)]).trades();

    assert_eq!(trades.iter().map(|trade| trade.strategy).collect::<Vec<_>>(), [other.name]);
}

#[test]
fn symbols_share_the_limits_of_one_account() {
    let bars = steps("2026-01-05T15:00:00Z", &[100.0, 101.0, 120.0]);
    let (mandate, buy) = (FREE.replace("symbols = 3", "symbols = 2"), buys_at_100("buy", "1m"));
    let data = [("MES", &bars), ("MNQ", &bars), ("SYN", &bars)];
    let backtest = Case::new(&mandate, &[&buy], &data).prepare();
    let report = backtest.report(Question::default()).unwrap();

    assert_eq!((report.trades, report.gate.refused), (2, 1));
    assert_eq!(report.gate.refusals["too_many_symbols"], 1);
}

/// MNQ, which jumps by 200 points at `jump` and is otherwise still, with a signal just before.
fn rolling(last_before: &str, jump: &str) -> Bars {
    let before = steps(last_before, &[100.0, 101.0, 102.0]);
    let (earlier, later) = ("2025-03-03T15:00:00Z", "2025-03-25T15:00:00Z");
    let all = [steps(earlier, &[99.0]), before, steps(jump, &[302.0; 2]), steps(later, &[302.0])];
    Bars::new(Timeframe::MINUTE, all.iter().flat_map(Bars::iter).collect()).unwrap()
}

#[test]
fn a_roll_is_never_a_profit_whichever_day_the_vendor_rolled() {
    let on_the_usual_day = rolling("2025-03-14T20:57:00Z", "2025-03-16T22:00:00Z");
    let two_days_early = rolling("2025-03-12T20:57:00Z", "2025-03-12T22:00:00Z");
    let at_expiry = rolling("2025-03-20T20:57:00Z", "2025-03-20T22:00:00Z");
    for bars in [on_the_usual_day, two_days_early, at_expiry] {
        let buy = buys_at_100("buy", "1m");
        let backtest = Case::new(FREE, &[&buy], &[("MNQ", &bars)]).prepare();
        let report = backtest.report(Question::default()).unwrap();
        let trade = report.rows().next().unwrap();

        assert_eq!((trade.exit, trade.exit_time), (ExitReason::Outside, bars.time[3]));
        assert_eq!((report.trades, report.net_pnl), (1, Money::new(200 - 122, 2)));
        assert!(report.to_string().contains("the largest jump being +200"));
    }
}

#[test]
fn a_vendors_roll_is_no_profit_when_the_bars_do_not_span_the_usual_day() {
    let early = rolling("2025-03-12T20:57:00Z", "2025-03-12T22:00:00Z");
    let late = rolling("2025-03-20T20:57:00Z", "2025-03-20T22:00:00Z");
    let buy = buys_at_100("buy", "1m");
    for bars in [early.slice(0..6), late.slice(1..7)] {
        let trades = Case::new(FREE, &[&buy], &[("MNQ", &bars)]).trades();

        assert_eq!((trades[0].exit, trades[0].exit_price.to_f64()), (ExitReason::Outside, 102.0));
    }
}

#[test]
fn a_small_jump_is_a_roll_only_if_the_file_spans_the_usual_day_whatever_the_end() {
    let before = steps("2025-03-12T20:57:00Z", &[100.0; 3]);
    let after = ["2025-03-12T22:00:00Z", "2025-03-25T15:00:00Z"].map(|at| steps(at, &[100.25]));
    let all = before.iter().chain(after.iter().flat_map(Bars::iter)).collect();
    let (bars, buy) = (Bars::new(Timeframe::MINUTE, all).unwrap(), buys_at_100("buy", "1m"));
    for (bars, rolls) in [(bars.slice(0..4), 0), (bars, 1)] {
        let mut case = Case::new(FREE, &[&buy], &[("MNQ", &bars)]);
        case.spec.end = Some("2025-03-14".parse().unwrap());

        assert_eq!(case.trades().len(), rolls);
    }
}

#[test]
fn a_rolls_exit_does_not_slip_and_the_report_says_so() {
    let bars = rolling("2025-03-14T20:57:00Z", "2025-03-16T22:00:00Z");
    let (mandate, buy) = (FREE.replace("ticks = 0", "ticks = 2"), buys_at_100("buy", "1m"));
    let backtest = Case::new(&mandate, &[&buy], &[("MNQ", &bars)]).prepare();
    let report = backtest.report(Question::default()).unwrap();
    let trade = report.rows().next().unwrap();

    assert_eq!((trade.entry_price.to_f64(), trade.exit_price.to_f64()), (101.5, 102.0));
    assert!(report.notes.iter().any(|note| note.contains("without slippage")));
}

#[test]
fn a_position_that_is_open_at_the_end_is_told_of_and_is_no_trade() {
    let (bars, buy) =
        (steps("2026-01-05T15:00:00Z", &[100.0, 101.0, 104.0]), buys_at_100("buy", "1m"));
    let backtest = Case::new(FREE, &[&buy], &[("SYN", &bars)]).prepare();
    let report = backtest.report(Question::default()).unwrap();

    assert_eq!((report.trades, report.gate.admitted), (0, 1));
    assert!(report.to_string().contains("at the end: 1, at +$6.00"), "{report}");
}

#[test]
fn later_bars_change_no_earlier_trade() {
    let (bars, orb) = (generated("MNQ", 12), LIBRARY.get("ema_cross").unwrap().unwrap());
    let mut case = Case::new(&preset(Preset::Learn, &["MNQ"]), &[orb], &[("MNQ", &bars)]);
    let all = case.trades();
    case.spec.end = Some("2026-01-13".parse().unwrap());
    let early = case.trades();

    assert!((3..all.len()).contains(&early.len()), "{} of {}", early.len(), all.len());
    assert_eq!(early, all[..early.len()]);
}

#[test]
fn bars_before_the_start_are_history_and_are_not_traded() {
    let (bars, bracket) = (generated("MNQ", 3), bracket());
    let mut case = Case::new(FREE, &[&bracket], &[("SYN", &bars)]);
    let all = case.trades();
    let start = all[20].entry_time;
    case.spec.start = Some(start.to_string().parse().unwrap());

    assert_eq!(case.trades().iter().map(plain).collect::<Vec<_>>(), naive(&bars)[20..]);
}

#[test]
fn a_daily_signal_is_entered_at_the_next_open_with_the_approval_supplied() {
    let day = |(index, [open, high, low, close]): (i64, [f64; 4])| {
        let time = time("2026-01-08T00:00:00Z") + Duration::hours(24 * index);
        Bar { time, open, high, low, close, volume: 1.0 }
    };
    let prices =
        [[99.0, 100.0, 99.0, 100.0], [102.0, 103.0, 101.0, 103.0], [104.0, 115.0, 104.0, 110.0]];
    let bars = Bars::new(Timeframe::Day, [0, 1, 4].into_iter().zip(prices).map(day).collect());
    let (bars, buy) = (bars.unwrap(), buys_at_100("buy", "1d"));
    let backtest = Case::new(&preset(Preset::Swing, &["KO"]), &[&buy], &[("KO", &bars)]).prepare();
    let report = backtest.report(Question::default()).unwrap();
    let trade = report.rows().next().unwrap();

    let (friday, monday) = (time("2026-01-09T14:30:00Z"), time("2026-01-12T14:30:00Z"));
    assert_eq!(plain(&trade), (friday, monday, 102.01, 112.01, 1.0));
    assert_eq!(trade.size, 82, "1% of 50,000, at 5.01 and a gap of 1.02 a share");
    assert!(report.to_string().contains("what the mandate demands: approvals"));
}

#[test]
fn a_daily_signal_is_entered_at_the_next_open_of_finer_bars_too() {
    let daily = cross("1d", "risk: {stop: 1%}\nexit: {max_bars: 2}\novernight: true");
    let daily = daily.with_params(&[("fast", 2.0), ("slow", 3.0)]).unwrap();
    let mandate = FREE.replace("MES", "KO").replace("90000", "90000, total_notional = 900000");
    for (symbol, calendar) in [("KO", Calendar::UsStocks), ("MNQ", Calendar::CmeEquity)] {
        let minutes = generated(symbol, 30);
        let first_entry = |bars: &Bars| {
            let trades = Case::new(&mandate, &[&daily], &[(symbol, bars)]).trades();
            (trades[0].entry_time, trades[0].entry_price, trades[0].side)
        };
        let days = minutes.resample(Timeframe::Day, calendar).unwrap();

        assert_eq!(first_entry(&minutes), first_entry(&days), "{symbol}");
    }
}

#[test]
fn a_gap_takes_the_stop_though_another_symbols_bar_closes_at_the_open() {
    let bars = |minutes: i64, first: &str, price: &dyn Fn(i64, i64) -> [f64; 2]| {
        let bar = |day: i64, index: i64| {
            let time = time(first) + Duration::minutes(day * 24 * 60 + index * minutes);
            let [open, close] = price(day, index);
            Bar { time, open, high: open.max(close), low: open.min(close), close, volume: 1.0 }
        };
        let all = (0..4).flat_map(|day| (0..420 / minutes).map(move |index| (day, index)));
        let timeframe = Timeframe::minutes(minutes as u32).unwrap();
        Bars::new(timeframe, all.map(|(day, index)| bar(day, index)).collect()).unwrap()
    };
    // The first bar of each day starts half an hour before the session.
    let ko = bars(60, "2026-01-05T14:00:00Z", &|day, hour| match (day, hour) {
        (0, _) => [100.0; 2],
        (2, 0) => [80.0, 101.0],
        _ => [101.0; 2],
    });
    let pg = bars(30, "2026-01-05T14:00:00Z", &|_, _| [50.0; 2]);
    let mandate = FREE.replace("MNQ", "KO").replace("MES", "PG");
    let mandate = mandate.replace("90000", "10, total_notional = 900000");
    let buy = buys_at_100("buy", "1d");
    // Its time stop falls due while the bar with the gap is under way.
    let rest = "timeframe: 1d\nrules: {long: [close == 100]}\nrisk: {stop: 5}\novernight: true\n\
                exit: {target_r: 2, max_bars: 1}";
    let (entered, gapped) = (time("2026-01-06T15:00:00Z"), time("2026-01-07T14:00:00Z"));

    for buy in [buy, strategy("buy", rest)] {
        let trades = Case::new(&mandate, &[&buy], &[("KO", &ko), ("PG", &pg)]).trades();

        assert_eq!(
            trades.iter().map(plain).collect::<Vec<_>>(),
            [(entered, gapped, 101.0, 80.0, 1.0)]
        );
        assert_eq!(trades[0].exit, ExitReason::Stop);
    }
}

#[test]
fn what_cannot_be_tested_is_refused_with_the_remedy() {
    let (bars, bracket) = (generated("MNQ", 1), bracket());
    let coarse = bars.resample("5m".parse().unwrap(), Calendar::CmeEquity).unwrap();
    let reads = strategy(
        "reads",
        "timeframe: 1m\nrules: {long: ['close > of(\"ES\", close)']}\nrisk: {stop: 5}",
    );
    let (orb, daily) = (LIBRARY.get("orb").unwrap().unwrap(), cross("1d", "risk: {stop: 5}"));
    let why = |strategies: &[&Strategy], data: &[(&str, &Bars)]| {
        Case::new(FREE, strategies, data).try_prepare().unwrap_err().to_string()
    };

    assert!(why(&[&bracket], &[("SYN", &coarse)]).contains("give finer bars"));
    assert!(why(&[&bracket], &[("GC", &bars)]).contains("does not allow GC"));
    assert!(why(&[&bracket], &[("SYN", &bars), ("SYN", &bars)]).contains("twice"));
    assert!(why(&[&bracket, &daily], &[("SYN", &bars)]).contains("two strategies are named cross"));
    assert!(why(&[orb], &[("SYN", &bars)]).contains("add SYN to its instruments"));
    assert!(why(&[&reads], &[("SYN", &bars)]).contains("reads ES"));
}
