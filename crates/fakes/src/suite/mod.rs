//! What every adapter must do, tested through real turns on a real home.
//!
//! [`contract_suite!`](crate::contract_suite) makes the tests for a [`Venue`], and
//! [`outside_suite!`](crate::outside_suite) those for one that is also [`Outside`].

pub mod contract;
pub mod faults;
mod paper;
mod rig;
pub mod sharing;

use std::sync::Arc;

use checkrein_brokers::{Clock, remote::Connection};
use checkrein_kernel::BrokerKind;
use checkrein_market::{Money, Price};
use checkrein_store::Home;

pub use self::{
    paper::PaperOnLiveData,
    rig::{Rig, codes, files_with, price},
};
use crate::Server;

/// An account, as its broker sees it. It starts flat, and its symbol trades at 200.
pub trait Venue {
    const BROKER: BrokerKind;
    const SYMBOL: &str;

    fn start(clock: Arc<dyn Clock>, home: &Home) -> Self;

    /// Its secret begins with `PLANTED`.
    fn connection(&self) -> Connection;

    fn server(&self) -> &Server;

    /// Moves the price, fills whatever that reaches, and ends a freeze or a limit on fills.
    fn trade_at(&self, price: Price);

    /// All prices stop, on every channel, while the connections stay up.
    fn freeze(&self);

    /// Negative when short.
    fn held(&self) -> i64;

    /// The units that live stop orders would sell or buy back.
    fn under_stops(&self) -> u32;

    /// Orders that have not ended, waiting legs included.
    fn working(&self) -> usize;

    /// What the balance has gained, after all costs. It is asked only when flat.
    fn gain(&self) -> Money;
}

/// A venue at the other end of a wire, which the owner can also reach.
pub trait Outside: Venue {
    const ROUTES: Routes;

    /// Only so many more units fill.
    fn limit_fills(&self, units: u32);

    /// Someone else buys one unit, at market or at a limit.
    fn order_by_hand(&self, limit: Option<Price>, tag: Option<&str>);

    /// The next call gets HTTP 401.
    fn expire_login(&self);

    /// From now on, events come out of order and more than once.
    fn scramble_events(&self);

    /// How often a socket has subscribed to the account's events. `None` if it has no sockets.
    fn subscriptions(&self) -> Option<usize>;
}

/// As [`Call::is`](crate::Call::is) takes them.
#[derive(Debug)]
pub struct Routes {
    pub place: &'static str,
    pub cancel: &'static str,
    pub positions: &'static str,
    pub orders: &'static str,
    pub fills: &'static str,
}

#[doc(hidden)]
#[macro_export]
macro_rules! suite_tests {
    ($venue:ty, $module:ident, $($test:ident)+) => {$(
        #[test]
        fn $test() {
            checkrein_store::enter_sandboxes_through(env!("CARGO_BIN_EXE_enter-sandbox").as_ref());
            $crate::suite::$module::$test($crate::suite::Rig::<$venue>::new());
        }
    )+};
}

#[macro_export]
macro_rules! contract_suite {
    ($venue:ty) => {
        $crate::suite_tests!($venue, contract,
            a_stopped_out_long_loses_what_the_broker_charged
            a_short_reaches_its_target_and_its_stop_goes
            waiting_legs_are_found_and_not_placed_again
            a_resting_entry_is_repriced_and_cancelled_by_another_process
            a_stop_that_was_tightened_fills_at_its_new_price
            a_partial_close_shrinks_the_stop_and_a_close_leaves_nothing
            a_stop_outlives_the_day_and_the_login
            a_lost_ledger_is_rebuilt_from_tags_and_can_be_flattened
            an_entry_without_the_owner_never_reaches_the_broker
            bars_are_closed_and_oldest_first
            a_frozen_feed_stops_entries_and_is_alerted_on
        );
    };
}

#[macro_export]
macro_rules! outside_suite {
    ($venue:ty) => {
        $crate::suite_tests!($venue, faults,
            a_reply_that_is_lost_or_garbled_after_a_fill_duplicates_nothing
            a_request_that_was_lost_is_settled_as_unsent_and_never_resent
            a_lost_reply_to_an_exit_flips_nothing
            a_login_that_ends_mid_run_is_renewed
            a_throttled_order_is_not_repeated
            a_broker_that_fails_every_call_is_alerted_on_and_recovers
            a_null_or_failing_list_is_never_taken_for_an_empty_one
            a_position_can_be_closed_while_the_position_list_is_null
            a_cancel_that_fails_is_not_taken_for_done
            a_stop_that_cannot_be_placed_is_alerted_on
            repeated_and_reordered_events_count_each_fill_once
            a_dropped_socket_is_reopened_and_what_it_missed_is_read
            a_complaint_that_quotes_the_keys_is_stored_without_them
        );
        $crate::suite_tests!($venue, sharing,
            each_part_of_a_fill_gets_a_stop
            the_owners_trade_is_counted_and_left_alone
            another_homes_order_blocks_entries_and_no_exit
            polling_from_many_processes_leaves_room_for_exits
        );
    };
}
