//! Why a backtest cannot be run.

/// It says what to change.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

/// Returns an [`Error`] with this formatted text.
macro_rules! refuse {
    ($($text:tt)+) => {
        return Err($crate::Error(format!($($text)+)))
    };
}

pub(crate) use refuse;
