//! The made-up market.

use checkrein_market::{Bars, Catalog, Date, Price};
use checkrein_sim::generate;

use crate::support::mnq;

/// From a Thursday to the Monday after.
fn bars(symbol: &str, seed: u64) -> Bars {
    let days = (8..=12).map(|day| Date::new(2026, 1, day).unwrap());
    generate(&Catalog::default().get(symbol.parse().unwrap()), days, seed).unwrap()
}

#[test]
fn a_seed_and_a_family_fix_the_bars() {
    assert_eq!(bars("MNQ", 7), bars("MNQ", 7));
    assert_eq!(bars("MNQ", 7), bars("NQ", 7));
    assert_ne!(bars("MNQ", 7).close, bars("MNQ", 8).close);
}

#[test]
fn every_machine_makes_the_same_bars() {
    let bars = bars("MNQ", 7);

    assert_eq!(
        (bars.close.iter().sum::<f64>(), bars.volume.iter().sum::<f64>()),
        (89_048_508.0, 2_087_251.0)
    );
}

#[test]
fn there_is_a_sound_bar_for_each_minute_of_each_session() {
    let bars = bars("MNQ", 7);

    assert_eq!(bars.len(), 3 * 23 * 60);
    for bar in bars.iter() {
        assert!(mnq().calendar.session_at(bar.time).is_some() && bar.volume > 0.0);
        assert!(bar.low <= bar.open.min(bar.close) && bar.open.max(bar.close) <= bar.high);
        let prices =
            [bar.open, bar.high, bar.low, bar.close].map(|at| Price::from_f64(at).unwrap());
        assert!(prices.into_iter().all(|price| mnq().is_on_tick(price)));
    }
}
