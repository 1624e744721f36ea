//! Decides what an agent sees, which orders reach the broker, and what survives.
//!
//! Nothing here reads a clock, a file or the network. Live trading, paper trading and backtests
//! all call the same four functions: [`observe`], [`admit`], [`apply`] and [`duties`].
//!
//! 1. A fact we lack is a reason to refuse an entry.
//! 2. An entry counts as exposure until the broker confirms that it ended.
//! 3. No entry limit ever blocks an exit, and no exit increases or flips a position.
//! 4. Whether an order is an entry comes from the position, and its risk from our own quote.

mod action;
mod admit;
mod apply;
mod calm;
mod concern;
mod cover;
mod duties;
mod event;
mod exposure;
mod facts;
mod hours;
mod mandate;
mod observe;
mod option;
mod order;
mod plan;
mod position;
mod prop;
mod refusal;
mod risk;
mod semantics;
mod state;
mod target;
mod ticket;
mod trail;
mod usage;

pub use action::{Action, Bracket, ExitReason, Level, OrderKind, Proposal, TimeInForce};
pub use admit::{Admitted, CLOCK_TOLERANCE, INTENT_LIFE, Verdict, admit, largest_size};
pub use apply::{Applying, CLOSE_PAUSE, apply};
pub use calm::{Band, Calm, calm};
pub use concern::{Concern, concerns};
pub use duties::{Duty, duties, new_day, roll_budget, rolls_due};
pub use event::{Answer, Change, Ending, Event, Fill, Intent, Listing, NewOrder, Request, Trip};
pub use facts::{
    Blackout, BrokerFacts, BrokerPosition, Facts, ForeignOrder, Market, Quote, Setup, Signal,
    Source, Trend,
};
pub use mandate::{
    Approval, BrokerKind, Discipline, Fills, LimitFill, Limits, LossStreak, Mandate, MandateError,
    MandateFile, Preset, RiskLimit, SizeLimit, Throttle, Tickets,
};
pub use observe::{OrderView, Owner, PositionView, PropView, UnderlyingView, View, observe};
pub use option::{
    OptionChange, OptionFacts, OptionTrade, Replacement, Roll, RollLeg, RollRules, Rolling,
};
pub use order::{Authority, EntryTerms, Expect, Order, OrderId, Pending};
pub use plan::{Plan, Target};
pub use position::{Closing, Lot, OwnersLot, Position, Trade};
pub use prop::{Attempt, Profile, Standing, Trailing};
pub use refusal::{Refusal, RefusalKind};
pub use semantics::{SEMANTICS, Semantics};
pub use state::{Day, State};
pub use ticket::{Ticket, TicketEnding, TicketId};
pub use trail::{ExitRules, Progress, Trail};
pub use usage::{Usage, Used, usage};
