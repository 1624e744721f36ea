//! The firms' own worked examples.

use checkrein_kernel::{Attempt, Change, Profile, PropView, Standing, Trailing, largest_size};
use checkrein_market::Duration;

use crate::account::*;

fn profile(name: &str) -> Profile {
    Profile::built_in()[name].clone()
}

fn attempting(profile: Profile, changes: &[&str]) -> Account {
    let mut account = Account::new(changes);
    account.record(Change::AttemptBegan(Box::new(Attempt::new("test", profile))));
    account
}

fn status(account: &Account) -> PropView {
    account.view().prop.unwrap()
}

/// Trades one day for `profit`, and goes on to the next morning.
fn day(account: &mut Account, profit: f64) -> PropView {
    account.make(profit);
    account.wait(Duration::hours(24));
    status(account)
}

#[test]
fn an_end_of_day_floor_trails_the_best_close_and_locks_at_the_start() {
    let mut account = attempting(profile("topstep-50k"), &[]);
    assert_eq!(status(&account).floor, dollars(48_000.0));

    let floors = [500.0, -500.0, 2_500.0].map(|profit| day(&mut account, profit).floor);

    assert_eq!(floors, [48_500.0, 48_500.0, 50_000.0].map(dollars));
}

#[test]
fn touching_the_floor_with_open_equity_fails_and_a_cent_above_survives() {
    let mut account = attempting(Profile { daily_loss: None, ..profile("topstep-50k") }, &[]);
    day(&mut account, 500.0);
    account.quote("AAPL", 3_000.0);
    account.enter(buy("AAPL", 1, 1.0));

    let standings = [1_000.01, 1_000.0, 3_000.0].map(|at| {
        account.quote("AAPL", at);
        status(&account).standing
    });

    assert_eq!(standings, [Standing::Running, Standing::Failed, Standing::Failed]);
}

/// Rides one share up by `peak`, and sells it for `profit`.
fn peak_and_fall(account: &mut Account, peak: f64, profit: f64) {
    let entry = account.enter(buy("AAPL", 1, 1.0));
    account.quote("AAPL", 200.0 + peak);
    account.quote("AAPL", 200.0 + profit);
    account.fill(Some(entry.stop_leg()), contract("AAPL"), -1);
    account.wait(Duration::hours(24));
}

#[test]
fn an_intraday_peak_does_not_move_an_end_of_day_floor() {
    let mut account = attempting(profile("topstep-50k"), &[]);

    peak_and_fall(&mut account, 2_000.0, 500.0);

    assert_eq!(status(&account).floor, dollars(48_500.0));
}

#[test]
fn an_intraday_floor_trails_open_profit() {
    let (starting_balance, max_loss, profit_target) =
        (dollars(100_000.0), dollars(3_000.0), dollars(6_000.0));
    let rules =
        Profile { starting_balance, max_loss, profit_target, ..profile("apex-intraday-50k") };
    let mut account = attempting(rules, &[]);

    peak_and_fall(&mut account, 5_000.0, 3_000.0);

    let status = status(&account);
    assert_eq!((status.floor, status.cushion), (dollars(102_000.0), dollars(1_000.0)));
}

#[test]
fn a_floor_can_lock_above_the_start_or_never_move() {
    let funded = Profile {
        max_loss: dollars(2_500.0),
        profit_target: dollars(9_000.0),
        ..profile("myfundedfutures-rapid-50k")
    };
    let fixed = Profile { trailing: Trailing::Static, ..funded.clone() };

    for (rules, floor) in [(funded, 50_100.0), (fixed, 47_500.0)] {
        let mut account = attempting(rules, &[]);
        let floors = [2_600.0, 1_000.0].map(|profit| day(&mut account, profit).floor);
        assert_eq!(floors, [dollars(floor); 2]);
    }
}

#[test]
fn an_account_that_starts_at_zero_has_a_floor_below_zero_that_locks_there() {
    let (starting_balance, floor_locks_at) = (dollars(0.0), Some(dollars(0.0)));
    let mut account =
        attempting(Profile { starting_balance, floor_locks_at, ..profile("topstep-50k") }, &[]);
    assert_eq!(status(&account).floor, dollars(-2_000.0));

    assert_eq!(day(&mut account, 2_500.0).floor, dollars(0.0));
}

#[test]
fn a_best_day_beyond_its_share_raises_the_goal() {
    let examples = [
        ("50k", 1_650.0, 3_000.0),
        ("50k", 2_200.0, 4_000.0),
        ("100k", 3_300.0, 6_000.0),
        ("150k", 4_950.0, 9_000.0),
    ];
    for (size, best_day, goal) in examples {
        let mut account = attempting(profile(&format!("topstep-{size}")), &[]);
        day(&mut account, best_day);

        assert_eq!(day(&mut account, -100.0).goal, dollars(goal));
    }
}

#[test]
fn reaching_the_target_inconsistently_neither_passes_nor_stops_trading() {
    let mut account = attempting(profile("myfundedfutures-rapid-50k"), &[]);
    day(&mut account, 2_000.0);
    account.make(1_100.0);
    assert_eq!(account.codes(buy(MNQ, 1, 10.0)), [""; 0]);

    account.wait(Duration::hours(24));

    let status = status(&account);
    assert_eq!((status.standing, status.goal), (Standing::Running, dollars(4_000.0)));
    assert_eq!(day(&mut account, 900.0).standing, Standing::Passed);
}

#[test]
fn the_firms_daily_limit_ends_the_day_and_not_the_attempt() {
    let mut account = attempting(profile("topstep-50k"), &[]);
    account.make(-1_000.0);
    assert!(account.codes(buy(MNQ, 1, 10.0)).contains(&"limit_tripped"));

    account.wait(Duration::hours(8));

    assert_eq!(account.codes(buy(MNQ, 1, 10.0)), [""; 0]);
}

#[test]
fn ten_micros_count_as_one_mini() {
    let mut account = attempting(profile("topstep-50k"), &[]);
    account.send(buy(NQ, 4, 1.0));

    assert_eq!(account.codes(buy(MES, 10, 1.0)), [""; 0]);
    assert_eq!(account.codes(buy(MES, 11, 1.0)), ["prop_contracts"]);
}

#[test]
fn a_share_of_the_cushion_sizes_the_trade() {
    let rules = ["limits.cushion_share = '30%'", "[instruments.MNQ]", "fee_per_side = 0.37"];
    let account =
        attempting(Profile { max_loss: dollars(3_250.0), ..profile("topstep-50k") }, &rules);
    let size =
        |name| largest_size(&account.state, &account.facts, &account.mandate, &buy(name, 1, 10.0));

    assert_eq!(
        (status(&account).cushion, account.view().risk_budget),
        (dollars(3_250.0), dollars(975.0))
    );
    assert_eq!((size(MNQ), size(NQ)), (47, 4));
}
