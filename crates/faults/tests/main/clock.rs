//! Time and prices that cannot be trusted stop entries, and reset nothing.

use checkrein_faults::{Fault, Seam};
use checkrein_market::Duration;

use crate::scene::*;

#[test]
fn a_feed_whose_quotes_stop_blocks_entries_and_raises_an_alert() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 1, 10.0));
    scene.world().freeze_feed();

    scene.wait(121);

    assert!(scene.has_alerted("stale_feed"));
    assert_eq!(scene.refusals(buy(MNQ, 2, 10.0)), ["stale_quote"]);
    assert!(scene.act(close(MNQ)).is_accepted());
}

#[test]
fn a_check_that_straddles_the_end_of_the_day_is_redone_in_the_new_day() {
    let mut scene = Scene::at("2027-01-11T18:59:58-05:00", &["calendar = '24x7'"]);

    let outcome = scene.ask_with(
        &ask(buy(MNQ, 1, 10.0), "a"),
        Seam::AfterSync,
        Fault::Sleep(Duration::seconds(2)),
    );

    assert!(
        matches!(outcome, Some(checkrein_trading::Outcome::Sent { order, .. }) if order.0 == 5)
    );
    let view = scene.view();
    assert_eq!((view.trading_day.unwrap().day(), view.entries_today), (12, 1));
    assert_eq!(scene.entries_at_broker(), 1);
}

#[test]
fn an_entry_that_straddles_the_close_is_not_sent() {
    let mut scene = Scene::at("2027-01-11T15:59:58-05:00", &["practice = true"]);

    let outcome = scene.ask_with(
        &ask(buy("AAPL", 1, 1.0), "a"),
        Seam::AfterSync,
        Fault::Sleep(Duration::seconds(2)),
    );

    assert_eq!(codes(&outcome.unwrap()), ["market_closed"]);
    assert_eq!(scene.entries_at_broker(), 0);
}

#[test]
fn a_sleep_while_a_report_travels_sends_nothing_on_that_report() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 1, 10.0));
    let sleep = Fault::Sleep(Duration::minutes(10));

    // The oracle objects to any request that rests on facts so old.
    scene.ask_with(&ask(sell(MNQ, 1), "a"), Seam::AfterReport, sleep);
    scene.wait(11);

    assert_eq!(scene.position(MNQ), 0);
}

#[test]
fn a_clock_that_jumps_ahead_resets_no_limit() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MNQ, 1, 10.0));
    scene.set_price(MNQ, 19_700.0);

    scene.world().suffer(Fault::ClockJump(Duration::hours(24)));
    scene.wait(1);
    assert_eq!(scene.refusals(buy(MNQ, 1, 10.0)), ["clock_wrong", "limit_tripped", "daily_loss"]);

    scene.world().skew = Duration::ZERO;
    scene.wait(1);
    assert_eq!(scene.refusals(buy(MNQ, 1, 10.0)), ["limit_tripped", "daily_loss"]);
}

#[test]
fn a_clock_that_jumps_back_revives_no_arm() {
    let mut scene = Scene::new(&[]);
    scene.turn(|turn| turn.arm(Duration::seconds(20)).unwrap());
    scene.world().wait(Duration::seconds(30));

    scene.world().suffer(Fault::ClockJump(Duration::seconds(-25)));
    scene.wait(0);

    scene.ticket(buy(MNQ, 1, 10.0));
    assert!(scene.rig.audit().unwrap().state.armed_until.is_none());
}
