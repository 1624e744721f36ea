//! A prop firm's rules bind the whole account.

use checkrein_kernel::{Attempt, ExitReason, Profile, Standing};

use crate::scene::*;

fn attempting(profile: &str) -> Scene {
    let mut scene = Scene::new(&[&format!("prop = '{profile}'"), "limits.daily_loss = 5000"]);
    let attempt = Attempt::new(profile, Profile::built_in()[profile].clone());
    scene.turn(|turn| turn.begin_attempt(attempt).unwrap());
    scene
}

#[test]
fn open_equity_at_the_floor_fails_the_attempt_and_closes_the_owners_position_too() {
    let mut scene = attempting("tradeify-select-50k");
    scene.by_hand("AAPL", 100);
    scene.world().hand_over(contract("AAPL"), 100);
    scene.set_price("AAPL", 180.01);
    assert_eq!(scene.position("AAPL"), 100);

    scene.set_price("AAPL", 180.0);

    assert_eq!((scene.position("AAPL"), scene.last_exit()), (0, ExitReason::PropRule));
    assert_eq!(scene.view().prop.unwrap().standing, Standing::Failed);
}

#[test]
fn the_firms_own_deadline_closes_a_position() {
    let mut scene = attempting("topstep-50k");
    scene.accepted(buy(MNQ, 1, 10.0));

    scene.wait_until("2027-01-11T15:05-06:00");

    assert_eq!((scene.position(MNQ), scene.last_exit()), (0, ExitReason::PropRule));
}

#[test]
fn a_day_traded_elsewhere_moves_the_floor_and_is_recorded_once() {
    let (mut scene, day) = (attempting("topstep-50k"), "2027-01-08".parse().unwrap());

    scene.turn(|turn| turn.record_day(day, dollars(500.0)).unwrap());

    assert!(scene.turn(|turn| turn.record_day(day, dollars(500.0)).is_err()));
    assert_eq!(scene.view().prop.unwrap().floor, dollars(48_500.0));
}
