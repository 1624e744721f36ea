//! Where prices come from.

use std::{fmt::Debug, path::PathBuf};

use checkrein_kernel::Quote;
use checkrein_market::{
    Bars, BarsError, ChainQuery, Contract, Date, Instrument, OptionQuote, Symbol, Time, Timeframe,
};
use checkrein_sim::Candle;

use crate::remote::Need;

/// No call shows more than the open of a bar that has not closed by `now`.
pub trait Feed: Debug + Send + Sync {
    fn quote(&self, instrument: &Instrument, contract: Contract, now: Time) -> Option<Quote>;

    /// In a simulation, the open of a bar that trades in session hours and is under way at `now`.
    fn open_under_way(&self, _: &Instrument, _now: Time) -> Option<Candle> {
        None
    }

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

    /// The options that can be traded and have a quote, in any order.
    fn chain(&self, query: &ChainQuery, _: Need) -> Result<Vec<OptionQuote>, FeedError> {
        Err(FeedError::NoChain(query.underlying))
    }

    /// The stock's latest split within three months. An error does not mean that there was none.
    fn latest_split(&self, _: &Instrument) -> Result<Option<Split>, FeedError> {
        Ok(None)
    }
}

/// Each `old` shares became `new`, before the open of `day`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Split {
    pub new: u32,
    pub old: u32,
    pub day: Date,
}

#[derive(Debug, thiserror::Error)]
pub enum FeedError {
    #[error("this home has no bars of {symbol}; it has {}. More come from `checkrein account add`, or in a simulated home from `init --sim --bars`", if known.is_empty() { "none at all" } else { known })]
    NoBars { symbol: Symbol, known: String },
    #[error("{}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: checkrein_formats::Error },
    #[error("the broker gave no bars of {contract}: {cause}")]
    Broker { contract: Contract, cause: crate::remote::CallError },
    #[error(
        "no feed has the options of {0}; a real home gets them with `checkrein account add NAME --broker alpaca`"
    )]
    NoChain(Symbol),
    #[error("the broker gave no options of {underlying}: {cause}")]
    Chain { underlying: Symbol, cause: crate::remote::CallError },
    #[error("the broker did not say whether {symbol} has split: {cause}")]
    Splits { symbol: Symbol, cause: crate::remote::CallError },
    #[error(transparent)]
    Bars(#[from] BarsError),
}
