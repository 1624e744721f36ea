//! Reads of the market at the last bar. Each serializes as JSON and displays as compact text.

mod mtf;
mod recent;
mod snapshot;

pub use mtf::{Alignment, MtfRead, SideAlignment};
pub use recent::{Fire, Recent, RecentBar};
pub use snapshot::{EqualLevel, Figures, Gap, Snapshot};

/// Why a read cannot be made.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("there are no bars")]
    NoBars,
    #[error("give at most {} timeframes", MtfRead::MAX_FRAMES)]
    TooManyFrames,
    #[error("{0} minutes does not divide a day's 1440")]
    UnevenFrame(u32),
    #[error(transparent)]
    Bars(#[from] checkrein_market::BarsError),
    #[error(transparent)]
    Params(#[from] crate::Invalid),
}
