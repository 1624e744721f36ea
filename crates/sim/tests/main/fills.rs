//! Which orders a bar fills, and at what price. A bar is its open, high, low and close.

use checkrein_kernel::{
    NewOrder, OrderId,
    OrderKind::{Limit, Market, Stop},
    Request,
};
use checkrein_market::{
    Duration, Money,
    Side::{Buy, Sell},
};

use crate::support::{Pit, bracketed, contract, entry, price};

const FLAT: [f64; 4] = [100.0; 4];

#[test]
fn a_market_order_fills_at_the_next_open_and_slips_against_the_trader() {
    let bar = [101.0, 103.0, 99.0, 102.0];

    assert_eq!(Pit::with(entry(Buy, Market)).bar(bar), [101.25]);
    assert_eq!(Pit::with(entry(Sell, Market)).bar(bar), [100.75]);
}

#[test]
fn slippage_is_as_many_ticks_as_the_mandate_says() {
    let mut pit = Pit::with(entry(Buy, Market));
    pit.fills.slippage_ticks = 3;

    assert_eq!(pit.bar(FLAT), [100.75]);
}

#[test]
fn a_price_between_ticks_is_rounded_against_the_trader() {
    assert_eq!(Pit::with(entry(Buy, Market)).bar([100.1; 4]), [100.5]);
    assert_eq!(Pit::with(entry(Sell, Market)).bar([100.1; 4]), [99.75]);
}

#[test]
fn a_bar_that_opened_before_an_order_does_not_fill_it() {
    let mut pit = Pit::with(entry(Buy, Market));
    pit.now = pit.now - Duration::seconds(30);

    assert_eq!(pit.bar(FLAT), []);
    assert_eq!(pit.bar(FLAT), [100.25]);
}

#[test]
fn a_limit_must_be_traded_through_and_never_slips() {
    let mut pit = Pit::with(entry(Buy, Limit(price(98.0))));

    assert_eq!(pit.bar([100.0, 100.0, 98.0, 99.0]), []);
    assert_eq!(pit.bar([99.0, 99.0, 97.75, 99.0]), [98.0]);
}

#[test]
fn a_touch_is_enough_where_the_mandate_says_so() {
    let mut pit = Pit::with(entry(Sell, Limit(price(102.0)))).touching();

    assert_eq!(pit.bar([100.0, 101.75, 99.0, 100.0]), []);
    assert_eq!(pit.bar([100.0, 102.0, 99.0, 100.0]), [102.0]);
}

#[test]
fn a_stop_entry_fills_on_a_touch_and_slips() {
    let mut pit = Pit::with(entry(Buy, Stop(price(102.0))));

    assert_eq!(pit.bar([100.0, 101.75, 99.0, 100.0]), []);
    assert_eq!(pit.bar([100.0, 102.0, 99.0, 100.0]), [102.25]);
}

#[test]
fn a_gap_fills_at_the_open_for_better_or_worse() {
    let after_a_long = |gap| {
        let mut pit = Pit::with(bracketed(Buy, Market));
        pit.bar(FLAT);
        pit.bar([gap; 4])
    };

    assert_eq!(after_a_long(80.0), [79.75]);
    assert_eq!(after_a_long(120.0), [120.0]);
    assert_eq!(Pit::with(entry(Buy, Limit(price(98.0)))).bar([90.0; 4]), [90.0]);
}

#[test]
fn a_bracket_hangs_from_the_fill_and_not_from_the_quote() {
    let mut pit = Pit::with(bracketed(Sell, Market));
    pit.bar([110.25; 4]);

    let legs: Vec<_> =
        pit.book.orders.iter().map(|leg| (leg.listing.kind, leg.listing.held)).collect();
    assert_eq!(legs, [(Stop(price(115.0)), false), (Limit(price(100.0)), false)]);
}

#[test]
fn a_bar_that_reaches_both_legs_takes_the_stop_and_cancels_the_target() {
    for (side, fills) in [(Buy, [100.25, 95.0]), (Sell, [99.75, 105.0])] {
        let mut pit = Pit::with(bracketed(side, Market));

        assert_eq!(pit.bar([100.0, 130.0, 70.0, 100.0]), fills);
        assert!(pit.book.orders.is_empty() && pit.book.lots.is_empty());
    }
}

#[test]
fn a_high_that_may_have_come_before_a_limit_entry_does_not_fill_its_target() {
    let dip = || Pit::with(bracketed(Buy, Limit(price(98.0))));

    assert_eq!(dip().bar([100.0, 120.0, 97.0, 99.0]), [98.0]);
    assert_eq!(dip().bar([100.0, 120.0, 97.0, 119.0]), [98.0, 108.0]);
}

#[test]
fn each_side_of_each_contract_pays_a_fee() {
    let mut pit = Pit::with(NewOrder { size: 3, ..bracketed(Buy, Market) });
    pit.bar([100.0, 111.0, 100.0, 111.0]);

    let fees: Vec<_> = pit.filled().iter().map(|fill| fill.fee).collect();
    assert_eq!(fees, [Money::new(183, 2); 2]);
    assert_eq!(pit.book.realised, Money::new(60, 0) - Money::new(366, 2));
}

#[test]
fn an_exit_fills_no_more_than_is_held() {
    let mut pit = Pit::with(entry(Buy, Market));
    pit.bar(FLAT);
    pit.take(Request::Place(NewOrder { id: OrderId(8), size: 5, ..entry(Sell, Market) })).unwrap();
    pit.bar(FLAT);

    assert_eq!((pit.filled()[1].size, pit.book.held(contract())), (1, 0));
    assert!(pit.book.orders.is_empty());
}

/// A random entry, and bars that wander past it.
fn random_market(seed: u64) -> (Pit, Vec<[f64; 4]>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let at = price(f64::from(random.i32(380..420)) / 4.0);
    let kind = [Market, Limit(at), Stop(at)][random.usize(..3)];
    let pit = Pit::with(bracketed(if random.bool() { Buy } else { Sell }, kind));
    let pit = if random.bool() { pit.touching() } else { pit };
    let mut last = 100.0;
    let bar = |_| {
        let steps @ [open, .., close] = [(); 4].map(|()| {
            last += f64::from(random.i32(-12..=12)) / 4.0;
            last
        });
        [
            open,
            steps.into_iter().fold(open, f64::max),
            steps.into_iter().fold(open, f64::min),
            close,
        ]
    };
    (pit, (0..20).map(bar).collect())
}

#[test]
fn trading_a_bar_again_changes_nothing() {
    for (mut pit, bars) in (0..300).map(random_market) {
        for bar in bars {
            let opens = pit.now;
            pit.bar(bar);
            let mut again = Pit { now: opens, ..pit.clone() };
            again.bar(bar);

            assert_eq!(again.updates, pit.updates);
        }
    }
}

#[test]
fn a_bar_inside_the_calm_changes_nothing() {
    let mut calm_bars = 0;
    for (mut pit, bars) in (0..300).map(random_market) {
        for bar @ [_, high, low, _] in bars {
            let ((band, _), before) = (pit.book.calm(contract()), pit.book.clone());
            pit.bar(bar);
            if !before.orders.is_empty() && band.floor < price(low) && price(high) < band.ceiling {
                assert_eq!(pit.book, before);
                calm_bars += 1;
            }
        }
    }
    assert!(calm_bars > 500, "{calm_bars}");
}

#[test]
fn the_updates_rebuild_the_book() {
    for (mut pit, bars) in (0..100).map(random_market) {
        bars.into_iter().take(4).for_each(|bar| _ = pit.bar(bar));
        let mut rebuilt = checkrein_sim::Book::default();
        pit.updates.iter().for_each(|update| rebuilt.apply(update));

        assert_eq!(rebuilt, pit.book);
    }
}
