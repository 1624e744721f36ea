//! The paper broker on a real broker's prices.

use checkrein_fakes::suite::{PaperOnLiveData, Rig, Venue};

checkrein_fakes::contract_suite!(PaperOnLiveData);

#[test]
fn an_order_does_not_fill_at_a_frozen_price() {
    let mut rig = Rig::<PaperOnLiveData>::new();
    rig.venue.freeze();
    rig.accepted(rig.buy(1));

    rig.settle();
    assert_eq!(rig.venue.held(), 0);
    rig.clock.advance(checkrein_market::Duration::minutes(1));
    rig.trade_at(201);

    rig.assert_holds(1);
}
