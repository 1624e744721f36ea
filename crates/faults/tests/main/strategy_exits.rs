//! The exits that a strategy leaves to the watcher.

use checkrein_kernel::{ExitReason, ExitRules, Proposal, Setup, Trail};
use checkrein_market::{Bar, Duration, Ratio, Time, Timeframe};

use crate::scene::*;

const PLAIN: ExitRules = ExitRules {
    timeframe: Timeframe::MINUTE,
    trail: None,
    breakeven: None,
    max_bars: None,
    entry_bars: None,
    overnight: true,
};
const TRAIL: ExitRules = ExitRules {
    trail: Some(Trail { activate: Ratio::new(1, 0), giveback: Ratio::new(5, 1) }),
    ..PLAIN
};

fn entered(exit_rules: ExitRules, entry: Proposal) -> Scene {
    let (mut scene, name) = (Scene::new(&[]), "breakout".parse().unwrap());
    scene.world().setup = Some(Setup {
        name,
        timeframe: Timeframe::MINUTE,
        disabled: false,
        activated: true,
        covers_symbol: true,
        manual: false,
        reversal: false,
        regime_gate: false,
        max_risk: None,
        exit_rules: Some(exit_rules),
        signal: None,
        episode_days: None,
        signal_day: None,
        trend: None,
    });
    scene.accepted(Proposal { setup: Some(name), ..entry });
    scene
}

/// The minute ends at `close`, having ranged from `low` to `high`.
fn close_bar(scene: &mut Scene, low: f64, high: f64, close: f64) {
    let mut world = scene.world();
    let now = world.exchange.now();
    let time = Time::from_millis(now.millis() / 60_000 * 60_000);
    world.bars.push(Bar { time, open: close, high, low, close, volume: 1.0 });
    world.exchange.set_price(contract(MNQ), price(close));
    world.wait(time + Duration::minutes(1) - now);
    drop(world);
    scene.wait(0);
}

#[test]
fn a_trail_starts_at_its_gain_follows_the_best_price_and_never_loosens() {
    let mut scene = entered(TRAIL, buy(MNQ, 1, 10.0));

    let stops =
        [(20_000.0, 20_009.75), (20_008.0, 20_010.0), (20_016.0, 20_020.0), (20_015.25, 20_017.0)]
            .map(|(low, high)| {
                close_bar(&mut scene, low, high, high);
                scene.stops()[0].1
            });

    assert_eq!(stops, [19_990.0, 20_005.0, 20_015.0, 20_015.0]);
    scene.set_price(MNQ, 20_015.0);
    assert_eq!(scene.last_exit(), ExitReason::Trail);
}

#[test]
fn a_short_trails_from_above() {
    let short = Proposal { side: checkrein_market::Side::Sell, ..buy(MNQ, 1, 10.25) };
    let mut scene = entered(TRAIL, short);

    close_bar(&mut scene, 19_980.0, 19_984.0, 19_981.0);

    assert_eq!(scene.stops(), [(1, 19_985.25)]);
}

#[test]
fn a_bar_that_raises_the_trail_and_trades_through_it_closes_the_position() {
    let mut scene = entered(TRAIL, buy(MNQ, 1, 10.0));

    close_bar(&mut scene, 20_010.0, 20_020.0, 20_018.0);

    assert_eq!((scene.position(MNQ), scene.last_exit()), (0, ExitReason::Trail));
}

#[test]
fn breakeven_moves_the_stop_to_the_entry() {
    let rules = ExitRules { breakeven: Some(Ratio::new(1, 0)), ..PLAIN };
    let mut scene = entered(rules, buy(MNQ, 1, 10.0));

    close_bar(&mut scene, 20_001.0, 20_030.0, 20_030.0);

    assert_eq!(scene.stops(), [(1, 20_000.0)]);
}

#[test]
fn a_time_stop_closes_after_its_bars_even_if_the_strategy_was_deleted() {
    let mut scene = entered(ExitRules { max_bars: Some(2), ..PLAIN }, buy(MNQ, 1, 10.0));
    scene.world().setup = None;

    let held = [(); 2].map(|()| {
        close_bar(&mut scene, 20_000.0, 20_001.0, 20_001.0);
        scene.position(MNQ)
    });

    assert_eq!((held, scene.last_exit()), ([1, 0], ExitReason::MaxBars));
}

#[test]
fn a_resting_entry_is_cancelled_after_its_bars() {
    let entry = limit(buy(MNQ, 1, 10.0), 19_990.0);
    let mut scene = entered(ExitRules { entry_bars: Some(2), ..PLAIN }, entry);

    let orders = [119, 1].map(|seconds| {
        scene.wait(seconds);
        scene.orders_at_broker()
    });

    assert_eq!(orders, [2, 0]);
}

#[test]
fn an_intraday_strategy_is_closed_before_the_session_ends() {
    let mut scene = entered(ExitRules { overnight: false, ..PLAIN }, buy(MNQ, 1, 10.0));

    scene.wait_until("2027-01-11T16:50-05:00");

    assert_eq!((scene.position(MNQ), scene.last_exit()), (0, ExitReason::EndOfDay));
}
