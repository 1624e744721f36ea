//! An account is shared: with the market's other traders, the owner, and many processes.

use checkrein_kernel::{Action, OrderKind};
use checkrein_market::Side;
use checkrein_trading::AccountRef;

use super::{Outside, Rig, codes, price};

pub fn each_part_of_a_fill_gets_a_stop(mut rig: Rig<impl Outside>) {
    rig.venue.limit_fills(1);
    rig.accepted(rig.entry(Side::Buy, 3, OrderKind::Limit(price(201))));

    rig.settle();
    assert_eq!((rig.venue.held(), rig.venue.under_stops()), (1, 1));
    rig.trade_at(200);

    // A broker may refuse a stop while the entry works, and then the rest of that is given up.
    rig.assert_holds(rig.venue.held().max(1));
    rig.trade_at(190);
    rig.assert_flat();
}

pub fn the_owners_trade_is_counted_and_left_alone(mut rig: Rig<impl Outside>) {
    rig.venue.order_by_hand(None, None);
    rig.venue.order_by_hand(Some(price(150)), Some("my-own"));
    rig.settle();

    assert!(codes(&rig.act(rig.buy(4))).contains(&"position_size"));
    rig.turn().flatten(false);
    rig.settle();

    assert_eq!((rig.venue.held(), rig.venue.working(), rig.placements()), (1, 1, 0));
    assert_eq!(rig.state().owners_lot(rig.contract()).unwrap().lot.size, 1);
}

pub fn another_homes_order_blocks_entries_and_no_exit(mut rig: Rig<impl Outside>) {
    let entry = rig.open(1);
    rig.venue.order_by_hand(Some(price(150)), Some("ck-0123456789ab-1"));
    rig.settle();

    assert_eq!(codes(&rig.act(rig.buy(2))), ["other_home"]);
    rig.accepted(Action::Modify { order: entry.stop_leg(), size: None, price: Some(price(199)) });

    rig.assert_alerted("other_home");
}

pub fn polling_from_many_processes_leaves_room_for_exits(mut rig: Rig<impl Outside>) {
    rig.open(2);
    rig.settle();
    let before = rig.venue.server().calls("*").len();

    let mut pollers: Vec<_> = (0..4).map(|_| rig.process()).collect();
    for _ in 0..25 {
        pollers.iter_mut().for_each(|poller| drop(poller.turn(AccountRef::Only).unwrap()));
    }
    rig.accepted(rig.close());

    // Each of the hundred turns would have cost several, of the two hundred that a minute has.
    assert!(rig.venue.server().calls("*").len() - before < 200);
    rig.settle();
    rig.assert_flat();
}
