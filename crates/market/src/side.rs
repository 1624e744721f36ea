//! The direction of an order or a position.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Buy = 1,
    Sell = -1,
}

impl Side {
    /// The side that built a position of this signed size.
    #[inline]
    pub fn of(size: i64) -> Option<Self> {
        match size {
            0 => None,
            1.. => Some(Self::Buy),
            _ => Some(Self::Sell),
        }
    }

    /// 1 for a buy and -1 for a sell, so that one formula serves both directions.
    #[inline]
    pub fn sign(self) -> i64 {
        self as i64
    }

    #[inline]
    pub fn opposite(self) -> Self {
        match self {
            Self::Buy => Self::Sell,
            Self::Sell => Self::Buy,
        }
    }

    /// The word for a position or a signal on this side.
    pub fn direction(self) -> &'static str {
        match self {
            Self::Buy => "long",
            Self::Sell => "short",
        }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Buy => "buy",
            Self::Sell => "sell",
        })
    }
}
