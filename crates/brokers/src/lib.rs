//! The outside world of a turn: the broker, its prices and the clock.

mod adjusted;
mod alpaca;
mod broker;
mod clock;
mod feed;
mod gateway;
mod mcp;
mod paper;
mod projectx;
pub mod remote;
mod sync;
mod tapes;

pub use adjusted::Adjusted;
pub use broker::{Broker, BrokerError, Cursor, EndedOrder, Execution, Orders, Report, Urgency};
pub use clock::{Clock, SimClock, SystemClock};
pub use feed::{Feed, FeedError, Split};
pub use mcp::{Connector, ConnectorError, ConnectorName, Pinned};
pub use paper::Paper;
pub use sync::{SyncOptions, SyncReport, Synced};
pub use tapes::Tapes;
