//! No entry reaches a real account without the owner.

use checkrein_faults::Fault;
use checkrein_kernel::{Action, Proposal, TicketEnding, TicketId};
use checkrein_market::{Duration, Side};
use checkrein_trading::{Outcome, TicketFate};

use crate::scene::*;

fn open_market() -> Scene {
    Scene::unarmed("2027-01-11T10:00-05:00", &[])
}

fn approve(scene: &mut Scene, ticket: TicketId) -> Option<Outcome> {
    scene.turn(|turn| turn.approve(ticket).unwrap())
}

fn fate(scene: &mut Scene, ticket: TicketId) -> TicketFate {
    scene.turn(|turn| turn.books().ticket(ticket).unwrap().fate.clone())
}

#[test]
fn an_approval_sends_its_own_terms_once_and_nothing_else() {
    let mut scene = open_market();
    let ticket = scene.ticket(Proposal { side: Side::Sell, ..buy("MSFT", 1, 5.0) });
    scene.ticket(buy("AAPL", 200, 1.0));
    assert_eq!(scene.entries_at_broker(), 0);

    assert!(approve(&mut scene, ticket).unwrap().is_accepted());

    assert!(scene.turn(|turn| turn.approve(ticket).is_err()));
    assert_eq!(codes(&scene.act(Action::Redeem { ticket })), ["no_such_ticket"]);
    assert_eq!((scene.position("MSFT"), scene.entries_at_broker()), (-1, 1));
}

#[test]
fn an_agent_cannot_send_its_own_ticket() {
    let mut scene = open_market();
    let ticket = scene.ticket(buy(MNQ, 1, 10.0));

    assert_eq!(codes(&scene.act(Action::Redeem { ticket })), ["ticket_not_approved"]);
}

#[test]
fn an_approval_holds_only_within_its_price_tolerance() {
    for (moved_to, refusals) in
        [(400.8, &[][..]), (400.81, &["price_moved"]), (399.19, &["price_moved"])]
    {
        let mut scene = open_market();
        let ticket = scene.ticket(buy("MSFT", 1, 5.0));
        scene.set_price("MSFT", moved_to);

        assert_eq!(codes(&approve(&mut scene, ticket).unwrap()), refusals);
        scene.set_price("MSFT", 400.0);
        assert_eq!(scene.entries_at_broker(), usize::from(refusals.is_empty()));
    }
}

#[test]
fn the_gate_runs_again_when_a_ticket_is_approved() {
    let mut scene = open_market();
    let tickets = [3, 4].map(|size| scene.ticket(buy(MNQ, size, 10.0)));

    let outcomes = tickets.map(|ticket| codes(&approve(&mut scene, ticket).unwrap()));

    assert_eq!(outcomes, [vec![], vec!["position_size"]]);
}

#[test]
fn an_approved_entry_cannot_be_raised_or_repriced() {
    let mut scene = open_market();
    let ticket = scene.ticket(limit(buy(MNQ, 1, 10.0), 19_990.0));
    let Some(Outcome::Sent { order, .. }) = approve(&mut scene, ticket) else { panic!("not sent") };

    let outcome = scene.act(Action::Modify { order, size: Some(2), price: None });

    assert_eq!(codes(&outcome), ["needs_new_ticket"]);
}

#[test]
fn a_ticket_ends_when_it_expires_is_rejected_or_meets_a_halt() {
    let mut scene = open_market();
    let expired = scene.ticket(buy(MNQ, 1, 10.0));
    scene.wait(600);
    let [rejected, halted] = [2, 3].map(|size| scene.ticket(buy(MNQ, size, 10.0)));
    scene.turn(|turn| turn.reject(rejected).unwrap());
    scene.world().suffer(Fault::Halt);

    let endings = [TicketEnding::Expired, TicketEnding::Rejected, TicketEnding::Withdrawn];
    assert_eq!(
        [expired, rejected, halted].map(|ticket| fate(&mut scene, ticket)),
        endings.map(TicketFate::Ended)
    );
    assert!(scene.turn(|turn| turn.approve(expired).is_err()));
}

#[test]
fn a_ticket_approved_overnight_is_sent_at_the_open_within_the_gap_tolerance() {
    for (opens_at, held) in [(202.0, 10), (202.01, 0)] {
        let mut scene = Scene::unarmed("2027-01-11T20:00-05:00", &[]);
        let ticket = scene.ticket(buy("AAPL", 10, 5.0));
        assert_eq!(approve(&mut scene, ticket), None);
        scene.wait_until("2027-01-12T09:29-05:00");
        scene.set_price("AAPL", opens_at);
        assert_eq!(fate(&mut scene, ticket), TicketFate::Approved);

        scene.wait_until("2027-01-12T09:30-05:00");
        scene.wait(1);

        assert_eq!(scene.position("AAPL"), held);
        assert_eq!(matches!(fate(&mut scene, ticket), TicketFate::Refused(_)), held == 0);
    }
}

#[test]
fn the_end_of_an_arm_cancels_its_resting_entries_and_brings_tickets_back() {
    let mut scene = open_market();
    scene.turn(|turn| turn.arm(Duration::minutes(5)).unwrap());
    scene.accepted(buy(MES, 1, 10.0));
    scene.accepted(limit(buy(MNQ, 1, 10.0), 19_990.0));

    scene.wait(300);

    assert_eq!((scene.orders_at_broker(), scene.stops()), (1, vec![(1, 5_990.0)]));
    scene.ticket(buy(MNQ, 1, 10.0));
}

#[test]
fn a_halt_cancels_resting_entries_keeps_stops_and_ends_the_arm() {
    let mut scene = Scene::new(&[]);
    scene.accepted(buy(MES, 1, 10.0));
    scene.accepted(limit(buy(MNQ, 1, 10.0), 19_990.0));

    scene.world().suffer(Fault::Halt);
    scene.wait(1);

    assert_eq!((scene.orders_at_broker(), scene.stops()), (1, vec![(1, 5_990.0)]));
    scene.rig.home().resume().unwrap();
    scene.ticket(buy(MNQ, 1, 10.0));
}

#[test]
fn a_disarm_that_cannot_be_written_is_not_reported_as_done() {
    let mut scene = Scene::new(&[]);
    scene.world().suffer(Fault::Halt);
    scene.world().disk_full = true;

    assert!(scene.turn(|turn| turn.disarm().is_err()));
}

#[test]
fn an_entry_needs_a_watcher_that_is_alive() {
    let mut scene = Scene::new(&[]);

    scene.rig.restart();

    assert_eq!(scene.refusals(buy(MNQ, 1, 10.0)), ["no_watcher"]);
}
