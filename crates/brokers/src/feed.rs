//! Where prices come from.

use std::{fmt::Debug, path::PathBuf};

use checkrein_kernel::Quote;
use checkrein_market::{Bars, BarsError, Contract, Instrument, Symbol, Time, Timeframe};

/// No call shows a bar that has not closed by `now`.
pub trait Feed: Debug + Send + Sync {
    fn quote(&self, instrument: &Instrument, contract: Contract, now: Time) -> Option<Quote>;

    /// The finest bars of `symbol`, if orders fill only on those.
    fn fills_on(&self, _symbol: Symbol) -> Option<Timeframe> {
        None
    }

    /// The bars that closed after `from`, in `timeframe` or else the finest there is.
    fn bars(
        &self,
        instrument: &Instrument,
        timeframe: Option<Timeframe>,
        from: Time,
        now: Time,
    ) -> Result<Bars, FeedError>;
}

#[derive(Debug, thiserror::Error)]
pub enum FeedError {
    #[error("this home has no bars of {symbol}; it has {}", if known.is_empty() { "none at all" } else { known })]
    NoBars { symbol: Symbol, known: String },
    #[error("{}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: checkrein_formats::Error },
    #[error("the broker gave no bars of {contract}: {cause}")]
    Broker { contract: Contract, cause: crate::remote::CallError },
    #[error(transparent)]
    Bars(#[from] BarsError),
}
