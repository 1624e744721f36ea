//! Swings, range sweeps and changes of delivery, on bars drawn by hand.

use checkrein_market::Bars;

use crate::fixtures::*;

fn upside_down(bars: &Bars) -> Bars {
    edited(bars, |columns| {
        std::mem::swap(&mut columns.high, &mut columns.low);
        let prices = [&mut columns.open, &mut columns.high, &mut columns.low, &mut columns.close];
        prices.into_iter().flatten().for_each(|price| *price = 1000.0 - *price);
    })
}

#[test]
fn a_swing_is_known_two_bars_later_and_a_tie_is_none() {
    let bars = closes(&[1.0, 2.0, 5.0, 3.0, 2.0, 7.0, 7.0, 1.0, 1.0]);

    assert_eq!(
        values(&bars, "swing_high")[3..],
        [None, Some(6.0), Some(6.0), Some(6.0), Some(6.0), Some(6.0)]
    );
}

/// An hour that falls from 140 to 100, then a dip to `low` and a recovery.
fn sweep(low: f64) -> Bars {
    let hour =
        (0..20).map(|row| 140.0 - 2.0 * f64::from(row)).map(|top| [top, top, top - 2.0, top - 2.0]);
    let mut prices: Vec<_> = hour.collect();
    prices.push([100.0, 100.0, low, 99.0]);
    prices.extend([[99.0, 100.0, 99.0, 99.0]; 4]);
    prices.extend([[99.0, 102.0, 99.0, 102.0], [102.0, 104.0, 102.0, 104.0]]);
    candles("3m", EVENING, &prices)
}

#[test]
fn a_sweep_fires_once_when_the_close_reclaims_the_range_and_the_last_five_highs() {
    for (bars, rule) in
        [(sweep(98.0), "crt_dir(60) == 1"), (upside_down(&sweep(98.0)), "crt_dir(60) == -1")]
    {
        assert_eq!(true_rows(&bars, rule), [25]);
        assert_eq!(values(&bars, "crt_target(60)")[25], Some(38.0));
        assert_eq!(values(&bars, "crt_risk(60)")[25], values(&bars, "4 + 0.25 * atr(20)")[25]);
    }
}

#[test]
fn a_sweep_whose_target_is_under_twice_its_risk_does_not_fire() {
    assert_eq!(true_rows(&sweep(85.0), "crt_dir(60) == 1"), [25]);
    assert_eq!(true_rows(&sweep(83.0), "crt_dir(60) == 1"), [0; 0]);
}

/// Two falling candles, a leg from 100 to 120, and then `pullback` twice.
fn delivery(pullback: [f64; 4]) -> Bars {
    let mut prices = vec![[110.0, 111.0, 109.0, 110.0]; 21];
    prices.extend([
        [110.0, 110.0, 105.0, 105.0],
        [105.0, 105.0, 100.0, 101.0],
        [101.0, 120.0, 101.0, 119.0],
    ]);
    prices.extend([pullback, [115.0, 116.0, 113.0, 116.0]]);
    candles("12m", EVENING, &prices)
}

#[test]
fn a_change_of_delivery_fires_once_on_the_turn_from_its_zone() {
    let bars = delivery([119.0, 119.0, 112.0, 115.0]);

    assert_eq!(true_rows(&bars, "cisd_ote_dir == 1"), [24]);
    assert_eq!(values(&bars, "cisd_ote_risk")[24], values(&bars, "15 + 0.1 * atr(20)")[24]);
    assert_eq!(true_rows(&upside_down(&bars), "cisd_ote_dir == -1"), [24]);
}

#[test]
fn a_close_well_under_the_zone_ends_it() {
    assert_eq!(true_rows(&delivery([119.0, 119.0, 108.0, 109.5]), "cisd_ote_dir == 1"), [25]);
    assert_eq!(true_rows(&delivery([119.0, 119.0, 108.0, 108.5]), "cisd_ote_dir == 1"), [0; 0]);
}
