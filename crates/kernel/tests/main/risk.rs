use checkrein_kernel::{Action, OrderKind, Proposal, Refusal, largest_size};
use checkrein_market::{Duration, Side};

use crate::account::*;

fn largest(account: &Account, proposal: Proposal) -> u32 {
    largest_size(&account.state, &account.facts, &account.mandate, &proposal)
}

#[test]
fn an_order_is_valued_at_our_quote_whatever_price_it_names() {
    let account = Account::new(&[]);
    let kind = OrderKind::Limit(price(0.01));

    let refusals =
        account.refusals(Action::Place(Proposal { kind, ..bare("AAPL", Side::Buy, 1_000_000) }));

    let (notional, limit) = (dollars(200_000_000.0), dollars(5_000_000.0));
    assert!(refusals.contains(&Refusal::OrderNotional { notional, limit }), "{refusals:?}");
}

#[test]
fn risk_is_the_stop_with_slippage_fees_and_the_gap() {
    let rules =
        ["limits.risk_per_trade = 1", "fills.slippage_ticks = 1", "limits.overnight_gap = '0.1%'"];
    let flat_by = [&rules[..], &["discipline.flat_by = '15:50@America/New_York'"]].concat();

    for (rules, risk) in [(&rules[..], 61.7205), (&flat_by, 21.72)] {
        let refusals = Account::new(rules).refusals(Action::Place(buy(MNQ, 1, 10.0)));

        assert_eq!(refusals, [Refusal::RiskPerTrade { risk: dollars(risk), limit: dollars(1.0) }]);
    }
}

#[test]
fn a_budget_too_small_for_one_contract_gives_size_zero() {
    let sizes = ["21.21", "21.22", "42.44"].map(|budget| {
        largest(&Account::new(&[&format!("limits.risk_per_trade = {budget}")]), buy(MNQ, 1, 10.0))
    });

    assert_eq!(sizes, [0, 1, 2]);
}

#[test]
fn open_and_working_risk_count_toward_the_daily_limit() {
    let mut account = Account::new(&["limits.daily_loss = 500"]);
    account.enter(buy("AAPL", 40, 5.0));
    account.send(buy("AAPL", 40, 5.0));

    assert_eq!(account.codes(buy("AAPL", 1, 100.0)), [""; 0]);
    assert_eq!(account.codes(buy("AAPL", 1, 100.01)), ["daily_loss"]);
}

#[test]
fn a_streak_of_losses_cuts_risk_until_a_win() {
    let rules =
        ["limits.risk_per_trade = 300", "discipline.throttle = { losses = 2, risk = '33%' }"];
    let mut account = Account::new(&rules);

    let budgets = [-1.0, -1.0, 0.0, 1.0].map(|profit| {
        account.make(profit);
        account.wait(Duration::hours(24));
        account.view().risk_budget
    });

    assert_eq!(budgets, [300.0, 99.0, 99.0, 300.0].map(dollars));
}

#[test]
fn open_profit_carried_into_a_day_is_not_that_days() {
    let mut account = Account::new(&[]);
    account.enter(buy("AAPL", 10, 50.0));
    account.quote("AAPL", 220.0);
    account.wait(Duration::hours(7));
    account.wait(Duration::hours(17));

    account.quote("AAPL", 215.0);

    assert_eq!(account.view().pnl_today, dollars(-50.0));
}

#[test]
fn a_refusal_lists_every_check_that_failed() {
    let mut account = Account::new(&["limits.order_size = 1", "limits.risk_per_trade = 10"]);
    account.facts.halted = true;

    assert_eq!(account.codes(buy(MNQ, 2, 10.0)), ["halted", "order_size", "risk_per_trade"]);
}
