//! What an account does when nothing goes wrong, whichever broker it is at.

use std::fs;

use checkrein_brokers::{Clock, Feed, Tapes};
use checkrein_kernel::{Action, OrderKind};
use checkrein_market::{Duration, Money, Side, Timeframe};
use checkrein_trading::Outcome;

use super::{Rig, Venue, codes, price, rig::ACCOUNT};

pub fn a_stopped_out_long_loses_what_the_broker_charged(mut rig: Rig<impl Venue>) {
    rig.open(3);

    rig.trade_at(194);

    rig.assert_flat();
    assert!(rig.venue.gain() < Money::ZERO);
    assert_eq!((rig.state().day.losses, rig.alerts()), (1, Vec::new()));
}

pub fn a_short_reaches_its_target_and_its_stop_goes(mut rig: Rig<impl Venue>) {
    rig.accepted(rig.entry(Side::Sell, 2, OrderKind::Market));
    rig.trade_at(200);
    rig.trade_at(203);
    rig.assert_holds(-2);

    rig.trade_at(189);

    rig.assert_flat();
    assert!(rig.venue.gain() > Money::ZERO);
}

pub fn waiting_legs_are_found_and_not_placed_again(mut rig: Rig<impl Venue>) {
    let entry = rig.accepted(rig.entry(Side::Buy, 1, OrderKind::Limit(price(198))));
    rig.settle();
    rig.assert_holds(0);
    let stop = rig.state().order(entry.stop_leg()).map(|leg| (leg.held, leg.kind));
    assert_eq!((stop, rig.venue.working()), (Some((true, OrderKind::Stop(price(193)))), 3));

    rig.trade_at(197);
    rig.restart();
    rig.settle();

    rig.assert_holds(1);
    let ids: Vec<_> = rig.state().orders.iter().map(|order| order.id).collect();
    assert_eq!(ids, [entry.stop_leg(), entry.target_leg()]);
}

pub fn a_resting_entry_is_repriced_and_cancelled_by_another_process(mut rig: Rig<impl Venue>) {
    let order = rig.accepted(rig.entry(Side::Buy, 1, OrderKind::Limit(price(198))));
    rig.settle();

    rig.accepted(Action::Modify { order, size: None, price: Some(price(196)) });
    rig.settle();
    rig.trade_at(197);
    rig.assert_holds(0);
    assert_eq!(rig.state().order(order).unwrap().kind, OrderKind::Limit(price(196)));
    rig.restart();
    rig.accepted(Action::Cancel { order });
    rig.trade_at(190);

    rig.assert_flat();
}

pub fn a_stop_that_was_tightened_fills_at_its_new_price(mut rig: Rig<impl Venue>) {
    let entry = rig.open(1);

    rig.accepted(Action::Modify { order: entry.stop_leg(), size: None, price: Some(price(199)) });
    rig.settle();
    rig.assert_holds(1);
    rig.trade_at(198);

    rig.assert_flat();
}

pub fn a_partial_close_shrinks_the_stop_and_a_close_leaves_nothing(mut rig: Rig<impl Venue>) {
    rig.open(3);

    rig.accepted(Action::Reduce { contract: rig.contract(), size: 1 });
    rig.settle();
    rig.assert_holds(2);
    rig.accepted(rig.close());
    rig.settle();
    rig.trade_at(150);

    rig.assert_flat();
}

pub fn a_stop_outlives_the_day_and_the_login(mut rig: Rig<impl Venue>) {
    rig.open(1);

    for hours in [21, 27] {
        rig.clock.advance(Duration::hours(hours));
        rig.settle();
        rig.assert_holds(1);
    }
    rig.trade_at(194);

    rig.assert_flat();
}

pub fn a_lost_ledger_is_rebuilt_from_tags_and_can_be_flattened(mut rig: Rig<impl Venue>) {
    rig.open(2);
    rig.restart();
    let files = fs::read_dir(rig.home.account(ACCOUNT)).unwrap().flatten();
    let ledger = files.filter(|file| file.file_name().to_string_lossy().starts_with("ledger"));
    ledger.for_each(|file| fs::remove_file(file.path()).unwrap());

    rig.settle();
    rig.assert_holds(2);
    rig.turn().flatten(false);
    rig.settle();

    rig.assert_flat();
    rig.assert_alerted("ledger_lost");
}

pub fn an_entry_without_the_owner_never_reaches_the_broker(mut rig: Rig<impl Venue>) {
    rig.turn().disarm().unwrap();

    let Outcome::Ticket { ticket, .. } = rig.act(rig.buy(1)) else { panic!("it made no ticket") };
    rig.settle();
    rig.assert_flat();
    assert!(rig.turn().approve(ticket).unwrap().unwrap().is_accepted());
    rig.settle();

    rig.assert_holds(1);
}

pub fn bars_are_closed_and_oldest_first(mut rig: Rig<impl Venue>) {
    let (tapes, instrument) =
        (Tapes::with_clock(rig.home.clone(), rig.clock.clone()), rig.instrument());
    let history = |timeframe: &str, count, now| {
        tapes.history(&instrument, timeframe.parse::<Timeframe>().unwrap(), count, now).unwrap()
    };
    assert_eq!(history("3m", 300, rig.clock.now()).last().unwrap().close, 200.0);
    rig.trade_at(201);
    rig.venue.trade_at(price(300));
    let now = rig.clock.now();

    let [three, hourly, daily] =
        [("3m", 300), ("1h", 30), ("1d", 10)].map(|(bar, count)| history(bar, count, now));

    assert_eq!([three.len(), hourly.len(), daily.len()], [300, 30, 10]);
    assert_eq!(
        [&three, &hourly, &daily].map(|bars| bars.last().unwrap().close),
        [201.0, 200.0, 200.0]
    );
    assert_eq!(three.last().unwrap().time.to_string(), "2027-01-05T15:00:00Z");
    assert_eq!(daily.last().unwrap().time.to_string(), "2027-01-04T00:00:00Z");
    rig.clock.advance(Duration::seconds(10));
    assert!(tapes.quote(&instrument, rig.contract(), rig.clock.now()).unwrap().ask >= price(300));
}

pub fn a_frozen_feed_stops_entries_and_is_alerted_on(mut rig: Rig<impl Venue>) {
    rig.open_sockets();
    rig.open(1);

    rig.venue.freeze();
    rig.settle();

    assert_eq!(codes(&rig.act(rig.buy(2))), ["stale_quote"]);
    rig.assert_alerted("stale_feed");
    assert_eq!(rig.venue.under_stops(), 1);
    rig.trade_at(201);
    rig.assert_holds(1);
}
