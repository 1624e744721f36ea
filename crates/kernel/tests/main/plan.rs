use checkrein_kernel::{OrderKind, Plan, Target};
use checkrein_market::{Catalog, Side};

use crate::account::*;

fn plan(side: Side, distance: f64, target: Target) -> Option<Plan> {
    let mnq = Catalog::default().get(contract(MNQ).symbol);
    Plan::new(&mnq, side, 21_503.25, distance, Some(target))
}

#[test]
fn a_plan_gives_the_stop_its_ticks_its_dollars_and_the_target() {
    let long = plan(Side::Buy, 5.25, Target::Multiple(2.0)).unwrap();

    assert_eq!(
        (long.stop(), long.stop_ticks, long.dollars(21)),
        (price(21_498.0), 21, dollars(10.5))
    );
    assert_eq!((long.target(), long.target_ticks), (Some(price(21_513.75)), Some(42)));
    assert_eq!(plan(Side::Buy, 5.25, Target::Multiple(1.5)).unwrap().target_ticks, Some(31));
}

#[test]
fn the_stop_rounds_out_and_the_order_carries_the_same_ticks() {
    let short = plan(Side::Sell, 5.3, Target::Multiple(2.0)).unwrap();

    let bracket =
        short.proposal(contract(MNQ), OrderKind::Market, 1, "orb".parse().unwrap()).bracket;

    assert_eq!((short.stop_ticks, short.target_ticks), (22, Some(44)));
    assert_eq!(bracket.stop_from(short.entry, Side::Sell), Some(price(21_508.75)));
    assert_eq!(bracket.target_from(short.entry, Side::Sell), Some(price(21_492.25)));
}

#[test]
fn float_noise_adds_no_tick_and_a_target_level_rounds_in() {
    let noisy = plan(Side::Buy, 5.25 + 1e-11, Target::Distance(10.49)).unwrap();

    assert_eq!((noisy.stop_ticks, noisy.target_ticks), (21, Some(41)));
}

#[test]
fn a_stop_distance_that_is_not_positive_makes_no_plan() {
    for distance in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_eq!(plan(Side::Buy, distance, Target::Multiple(2.0)), None);
    }
}
