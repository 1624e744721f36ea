//! What every other crate means by a price, an instrument, a session and a bar.
//!
//! Nothing here reads a clock, a file or the host's time zone.

mod amount;
mod bars;
mod calendar;
mod catalog;
mod chain;
mod expiry;
mod holidays;
mod instrument;
mod interned;
pub mod lists;
mod option;
mod regime;
mod resample;
mod saturating;
mod settings;
mod side;
mod symbol;
mod text;
mod time;
mod timeframe;
mod universe;
mod window;

pub use amount::{Money, Percent, Price, Ratio};
pub use bars::{Bar, Bars, BarsError, Columns, all_finite};
pub use calendar::{Calendar, Session};
pub use catalog::Catalog;
pub use chain::{ChainQuery, OptionFilter, OptionQuote, Unsuitable};
pub use expiry::Expiry;
pub use instrument::{Instrument, Kind, PointValue};
pub use jiff::civil::Date;
pub use option::{OptionTerms, Right};
pub use regime::{MarketMove, MarketRegime, MarketRule};
pub use settings::{FirstFormat, from_toml, from_toml_quoting, suggestion};
pub use side::Side;
pub use symbol::{Contract, Month, StrategyName, Symbol};
pub use text::{ParseError, closest, from_text, one_line};
pub use time::{Duration, Time, new_york};
pub use timeframe::Timeframe;
pub use universe::{Member, Universe};
pub use window::{TimeOfDay, Window};
