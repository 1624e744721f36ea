//! Which harness made a decision.

use checkrein_kernel::Mandate;
use checkrein_market::Catalog;
use checkrein_store::Digest;
use serde::{Deserialize, Serialize};

/// The part of the identity that is fixed for a process. It is assembled at the top.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The kernel's version of its own behaviour.
    pub semantics: u32,
    /// What agents are shown: the tools and their descriptions.
    pub observation: Digest,
}

/// All that an identity's hash stands for. The ledger records it whenever it changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    pub identity: Identity,
    pub mandate: Mandate,
    /// Replaced today, after a real account had traded, and binding until the day ends.
    pub superseded: Vec<Mandate>,
    pub instruments: Catalog,
}

impl Rules {
    /// Comments, key order and paths change nothing.
    pub fn hash(&self) -> Digest {
        Digest::of_json(self)
    }

    /// The mandate as the kernel is to apply it.
    pub fn effective(&self) -> Mandate {
        Mandate { superseded: self.superseded.clone(), ..self.mandate.clone() }
    }

    /// These rules, with all that `earlier` demanded still in force if real money is involved.
    pub(crate) fn no_looser_than(mut self, earlier: &Self) -> Self {
        let mandates = || earlier.superseded.iter().chain([&earlier.mandate]);
        if self.mandate.is_real() || mandates().any(Mandate::is_real) {
            self.superseded =
                mandates().filter(|&mandate| *mandate != self.mandate).cloned().collect();
            self.instruments = earlier.instruments.clone();
        }
        self
    }
}
