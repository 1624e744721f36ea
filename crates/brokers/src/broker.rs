//! What every broker adapter provides.

use std::fmt::Debug;

use checkrein_kernel::{
    Admitted, Answer, BrokerPosition, Ending, Fill, ForeignOrder, Listing, Mandate, OrderId,
};
use checkrein_market::{Catalog, Money, Time};
use checkrein_store::Head;
use serde::{Deserialize, Serialize};

/// One account at one broker. Every call has a timeout, and none waits to retry.
pub trait Broker: Debug + Send {
    /// Takes up the account's settings, at the start of each turn.
    fn configure(&mut self, mandate: &Mandate, catalog: &Catalog);

    /// The account as it stands, and what has happened to it since `since`.
    ///
    /// Nothing is sent on a report that was asked for five seconds ago, so it must take less.
    fn report(&mut self, since: Cursor) -> Result<Report, BrokerError>;

    /// If the last report was an earlier one used again, has the next read afresh, provided that
    /// the rate budget has room for something so urgent. Returns whether it will be.
    fn renew(&mut self, _: Urgency) -> bool {
        false
    }

    /// Sends the request once. Anything but a clear yes or no is [`Answer::Unknown`].
    fn send(&mut self, admitted: Admitted) -> Answer;
}

/// What a decision that needs a new report is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    Ordinary,
    Exit,
    /// Whatever the owner asks for.
    Owner,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BrokerError(pub String);

/// How far a broker's history has been read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cursor {
    #[default]
    Start,
    /// All from this time on is reported again, and a fill from before it is ignored. So an adapter
    /// gives a time no later than [`Report::settled`].
    Time(Time),
    /// A place in the paper broker's log. Nothing before it is reported again.
    Log(Head),
}

/// The lists may lag, and disagree with each other, by up to `time - settled`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// By the broker's own clock.
    pub time: Time,
    /// Whatever was sent or happened by this time shows in this report, or never will.
    pub settled: Time,
    /// `None` unless the list is known to be whole.
    pub positions: Option<Vec<BrokerPosition>>,
    /// `None` unless the list is known to be whole.
    pub orders: Option<Orders>,
    /// In any order, and perhaps with repeats.
    pub executions: Vec<Execution>,
    pub balance: Option<Money>,
    pub buying_power: Option<Money>,
    /// Where to read from once all of this is recorded.
    pub cursor: Cursor,
}

/// An order that is in neither list is taken never to have arrived. So an adapter reads both in one
/// call, or `working` first: `ended` must not be the older.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Orders {
    /// Every order with our tag that is working, legs that wait for their entry included. Such a
    /// leg is listed at zero if the broker has yet to price it.
    pub working: Vec<Listing>,
    /// Those that ended since the cursor.
    pub ended: Vec<EndedOrder>,
    pub foreign: Vec<ForeignOrder>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct EndedOrder {
    pub id: OrderId,
    pub at: Time,
    pub how: Ending,
    pub filled: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Execution {
    /// The same each time that this fill is reported, and higher for a later one at the same time.
    pub id: u64,
    pub fill: Fill,
}
