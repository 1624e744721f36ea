//! The versions of Checkrein's behaviour, through which code enters a harness's identity.

use serde::{Deserialize, Serialize};

/// Raise a number when the same inputs give another result. The golden traces fail until you do.
pub const SEMANTICS: Semantics = Semantics { observation: 3, admission: 5, transition: 5 };

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Semantics {
    /// What [`observe`](crate::observe) returns, and the words in which results are put.
    pub observation: u32,
    /// What [`admit`](crate::admit) decides.
    pub admission: u32,
    /// What [`apply`](crate::apply), the [`duties`](crate::duties), the fill model and the adapters
    /// make of an order.
    pub transition: u32,
}

impl Semantics {
    /// Whether one kernel can stand in for the other, however differently they word things.
    pub fn decides_like(self, other: Self) -> bool {
        (self.admission, self.transition) == (other.admission, other.transition)
    }

    /// It rises whenever any of the three does.
    pub const fn overall(self) -> u32 {
        self.observation + self.admission + self.transition
    }
}
