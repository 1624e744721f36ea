//! What the kernel skips for speed changes no answer.

use checkrein_kernel::{
    Action, BrokerPosition, Change, Ending, Level, Listing, OrderKind, Proposal, calm, duties,
    largest_size,
};
use checkrein_market::Side;

use crate::account::*;

#[test]
fn a_bare_account_is_judged_as_one_that_is_searched() {
    let limits = ["limits.position_size = 7", "limits.daily_loss = 300", "limits.open_symbols = 1"];
    for limit in limits {
        let [mut skipped, mut searched] = [(); 2].map(|()| Account::new(&[limit]));
        skipped.make(-40.0);
        searched.make(-40.0);
        // A holding of nothing counts toward no limit, but the account is no longer bare.
        let market = *searched.facts.market(contract("AAPL")).unwrap();
        let (contract, point_value) = (market.contract, market.instrument.point_value);
        searched.record(Change::Holding { contract, point_value, size: 0 });
        let resting = Proposal { kind: OrderKind::Limit(price(5_990.0)), ..buy(MES, 9, 4.0) };
        let others = [buy(MNQ, 1, 10.0), buy(NQ, 8, 10.0), bare(MNQ, Side::Sell, 1)];

        for proposal in [resting, bare(CALL, Side::Buy, 3)].into_iter().chain(others) {
            let [skipped, searched] = [&skipped, &searched].map(|one| {
                let largest = largest_size(&one.state, &one.facts, &one.mandate, &proposal);
                (one.refusals(Action::Place(proposal)), largest)
            });
            assert_eq!(skipped, searched, "{limit}: {proposal}");
        }
    }
}

#[test]
fn a_bare_account_is_refused_if_the_broker_lists_a_position() {
    let mut account = Account::new(&[]);
    let position = BrokerPosition { contract: contract(MES), size: Some(1) };
    account.facts.broker.positions = Some(vec![position]);

    assert_eq!(account.codes(buy(MNQ, 1, 10.0)), ["position_mismatch"]);
}

#[test]
fn a_calm_is_not_certain_while_a_lost_target_is_due() {
    let judge = |Account { state, facts, mandate, .. }: &Account| {
        (calm(state, facts, mandate).is_certain, duties(state, facts, mandate).len())
    };
    let mut proposal = buy(MNQ, 1, 10.0);
    let mut with_no_target = Account::new(&[]);
    with_no_target.enter(proposal);
    assert_eq!(judge(&with_no_target), (true, 0));

    proposal.bracket.target = Some(Level::Distance(price(20.0)));
    let mut account = Account::new(&[]);
    let [entry, stop, target] = account.send(proposal).try_into().unwrap();
    account.fill(Some(entry.id), entry.contract, 1);
    account.record(Change::Listed(Listing { held: false, ..stop }));
    account.record(Change::Ended { order: target.id, how: Ending::Cancelled });

    assert_eq!(judge(&account), (false, 1));
}
