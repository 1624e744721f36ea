//! A home's history of bars, kept up to date from a broker.

use checkrein_brokers::{Clock, SyncOptions, SyncReport, Tapes};
use checkrein_fakes::{
    Alpaca, Fault, ProjectX,
    suite::{Rig, Venue, price},
};
use checkrein_market::{Bars, Catalog, Time};

const BARS: &str = "GET /v2/stocks/bars";

fn sync(
    rig: &Rig<impl Venue>,
    symbols: &[&str],
    timeframe: &str,
    since: Option<&str>,
) -> SyncReport {
    let instruments: Vec<_> =
        symbols.iter().map(|it| Catalog::default().get(it.parse().unwrap())).collect();
    let since = since.map(|day| Time::from_date(day.parse().unwrap()));
    let options = SyncOptions {
        timeframe: timeframe.parse().unwrap(),
        since,
        usual_bars: 1000,
        now: rig.clock.now(),
    };
    Tapes::with_clock(rig.home.clone(), rig.clock.clone()).sync(&instruments, options)
}

/// How many daily bars were added to each symbol, or why none were.
fn added(rig: &Rig<impl Venue>, symbols: &[&str]) -> Vec<Result<usize, String>> {
    sync(rig, symbols, "1d", None).into_values().map(|it| it.map(|synced| synced.added)).collect()
}

fn stored(rig: &Rig<impl Venue>, symbol: &str) -> Bars {
    (*Tapes::stored(rig.home.clone()).load(symbol.parse().unwrap()).unwrap()).clone()
}

fn at(rig: &Rig<impl Venue>, time: &str) {
    rig.clock.set(time.parse().unwrap());
}

#[test]
fn a_universe_is_fetched_together_and_then_only_what_is_new() {
    let rig = Rig::<Alpaca>::new();
    ["BRK.B", "MSFT"].into_iter().for_each(|stock| rig.venue.set_price(stock, price(400)));
    let symbols = ["AAPL", "BRK.B", "GONE", "MSFT"];
    let each =
        |count| [Ok(count), Ok(count), Err("the broker has no bars of it".into()), Ok(count)];

    assert_eq!(added(&rig, &symbols), each(1001));
    // One that the free plan refuses, and two pages.
    assert_eq!(rig.venue.server.calls(BARS).len(), 3);
    assert_eq!(stored(&rig, "MSFT").last().unwrap().time.to_string(), "2027-01-04T00:00:00Z");
    assert_eq!((added(&rig, &["AAPL"]), rig.venue.server.calls(BARS).len()), (vec![Ok(0)], 3));

    at(&rig, "2027-01-07T21:20:00Z");
    assert_eq!(added(&rig, &symbols), each(3));
    assert_eq!(rig.venue.server.calls(BARS).last().unwrap().query["start"], "2026-12-28T00:00:00Z");
}

#[test]
fn a_symbol_that_the_broker_turns_down_holds_up_no_other() {
    let rig = Rig::<Alpaca>::new();

    let added = added(&rig, &["AAPL", "X2"]);

    assert_eq!(added, [Ok(1001), Err("invalid symbol: X2 (HTTP 400)".into())]);
}

#[test]
fn a_day_that_the_free_plan_has_not_finished_is_left_for_later() {
    let rig = Rig::<Alpaca>::new();
    added(&rig, &["AAPL"]);

    at(&rig, "2027-01-05T21:05:00Z");
    let early = sync(&rig, &["AAPL"], "1d", None).into_values().next().unwrap().unwrap();

    assert_eq!((early.added, early.is_behind), (0, true));
}

#[test]
fn after_a_split_the_file_equals_one_that_is_fetched_afresh() {
    for (new, old) in [(4, 1), (3, 2), (1, 10)] {
        let rig = Rig::<Alpaca>::new();
        added(&rig, &["AAPL"]);
        at(&rig, "2027-01-06T13:00:00Z");
        rig.venue.split("AAPL", new, old);
        at(&rig, "2027-01-06T21:30:00Z");

        let synced = sync(&rig, &["AAPL"], "1d", None).into_values().next().unwrap().unwrap();

        assert!((synced.adjusted_by.unwrap() - f64::from(old) / f64::from(new)).abs() < 1e-12);
        let adjusted = stored(&rig, "AAPL");
        std::fs::remove_file(rig.home.bars().join("AAPL-1d.csv")).unwrap();
        sync(&rig, &["AAPL"], "1d", Some(&adjusted.time[0].utc_date().to_string()));
        let fresh = stored(&rig, "AAPL");
        assert_eq!((&adjusted.time, &adjusted.volume), (&fresh.time, &fresh.volume));
        assert!(
            adjusted
                .close
                .iter()
                .zip(&fresh.close)
                .all(|(ours, theirs)| (ours - theirs).abs() < 1e-4)
        );
    }
}

#[test]
fn a_failure_or_a_file_that_disagrees_loses_nothing() {
    let rig = Rig::<Alpaca>::new();
    let path = rig.home.bars().join("AAPL-1d.csv");
    let row = |day: u8| format!("2026-12-{day},{day},{day},{day},{day},1\n");
    let text =
        format!("time,open,high,low,close,volume\n{}", [21, 22, 23, 28, 29, 30].map(row).concat());
    std::fs::create_dir_all(rig.home.bars()).unwrap();
    std::fs::write(&path, &text).unwrap();

    assert!(added(&rig, &["AAPL"])[0].as_ref().unwrap_err().contains("not as by a split"));
    rig.fail(BARS, Fault::Echo, 1);
    assert!(!added(&rig, &["AAPL"])[0].as_ref().unwrap_err().contains("PLANTED"));

    assert_eq!(std::fs::read_to_string(path).unwrap(), text);
}

#[test]
fn since_reaches_back_once_and_shorter_bars_keep_to_the_session() {
    let rig = Rig::<Alpaca>::new();
    let added = |since| {
        sync(&rig, &["AAPL"], "30m", Some(since)).into_values().next().unwrap().unwrap().added
    };

    // The first of January is a holiday.
    assert_eq!([added("2027-01-01"), added("2026-12-31")], [13 + 1, 13]);
    let calls = rig.venue.server.calls(BARS).len();

    assert_eq!((added("2026-12-31"), rig.venue.server.calls(BARS).len()), (0, calls));
}

#[test]
fn a_futures_file_follows_the_front_month_without_rewriting_the_past() {
    let rig = Rig::<ProjectX>::new();
    sync(&rig, &["MNQ"], "1d", Some("2026-12-21"));
    let mut before = stored(&rig, "MNQ").into_columns();
    [&mut before.open, &mut before.high, &mut before.low, &mut before.close]
        .into_iter()
        .for_each(|it| it.fill(150.0));
    let before = Bars::new("1d".parse().unwrap(), before).unwrap();
    Tapes::stored(rig.home.clone()).store(rig.contract().symbol, &before).unwrap();

    at(&rig, "2027-01-06T22:30:00Z");

    assert_eq!(added(&rig, &["MNQ"]), [Ok(2)]);
    assert_eq!(stored(&rig, "MNQ").slice(0..before.len()), before);
}

#[test]
fn syncing_shorter_bars_leaves_the_daily_history_as_long_as_it_was() {
    let rig = Rig::<Alpaca>::new();
    added(&rig, &["AAPL"]);
    sync(&rig, &["AAPL"], "30m", Some("2026-12-28"));

    let tapes = Tapes::with_clock(rig.home.clone(), rig.clock.clone());
    let days = tapes.history(&rig.instrument(), "1d".parse().unwrap(), 200, rig.clock.now());

    assert_eq!(days.unwrap().len(), 200);
    assert_eq!(tapes.load_for(rig.contract().symbol, "1d".parse().unwrap()).unwrap().len(), 1001);
}
