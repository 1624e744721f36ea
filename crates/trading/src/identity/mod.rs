//! Which harness made a decision: what it showed, what it admitted, and what it let survive.
//!
//! 1. Each of the three has its own hash, of a description in plain JSON.
//! 2. Code enters only as the kernel's [`Semantics`], so a release that behaves alike hashes alike.
//! 3. Comments, key order and paths change nothing.
//! 4. The model and the prompt stand beside the hashes, and are in none of them.

mod description;
mod difference;
mod rederive;
mod shelf;

use std::{collections::BTreeMap, fmt};

use checkrein_kernel::{Mandate, MandateFile, Profile, SEMANTICS, Semantics};
use checkrein_market::{Catalog, StrategyName};
use checkrein_store::Digest;
use serde::{Deserialize, Serialize};

pub use self::{
    description::{Description, Part},
    difference::Difference,
    rederive::Rederived,
    shelf::Identities,
};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// Of the three below. Records and results carry this one.
    pub hash: Digest,
    /// Tools, rendering, instructions, roles and skills.
    pub observation: Digest,
    /// The checks, the mandates in force and the accepted strategies.
    pub admission: Digest,
    /// Accounting, fills and the broker's adapter.
    pub transition: Digest,
    #[serde(flatten)]
    pub agent: Agent,
}

/// Who proposes, as far as whoever started the agent has said.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub model: Option<String>,
    /// The hash of its text, as [`Identities::keep_prompt`] gives it.
    pub prompt: Option<Digest>,
}

impl Agent {
    pub fn is_unknown(&self) -> bool {
        self.model.is_none() && self.prompt.is_none()
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let model = self.model.as_deref().unwrap_or("not recorded");
        let prompt = self.prompt.as_ref().map_or("not recorded", Digest::short);
        write!(f, "model {model}, prompt {prompt}")
    }
}

/// The part of an identity that is fixed for a process. It is assembled at the top.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Vantage {
    /// The hash of all the words that agents are shown, as [`Identities::keep_shown`] gives it. A
    /// process that serves no agent has none, and leaves the ledger's as it is.
    pub shown: Option<Digest>,
    pub agent: Agent,
}

/// All that an identity stands for. The ledger records it whenever it changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    pub semantics: Semantics,
    pub shown: Digest,
    /// The text of each strategy that the owner has accepted for real money.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub accepted: BTreeMap<StrategyName, Digest>,
    pub mandate: Mandate,
    /// Replaced today, after a real account had traded, and binding until the day ends.
    pub superseded: Vec<Mandate>,
    pub instruments: Catalog,
    /// The terms of the prop profile that the mandate names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
}

impl Rules {
    /// Under this kernel, with nothing shown, no strategy accepted and no prop profile.
    pub fn new(mandate: Mandate, instruments: Catalog) -> Self {
        let (shown, accepted, superseded, profile) = Default::default();
        Self { semantics: SEMANTICS, shown, accepted, mandate, superseded, instruments, profile }
    }

    /// With all that `mandate` takes from the rest of its file.
    pub fn stated(mandate: &Mandate, file: &MandateFile) -> Self {
        let profile = mandate.prop.as_deref().and_then(|name| file.profile(name).ok()).cloned();
        Self { profile, ..Self::new(mandate.clone(), file.catalog.clone()) }
    }

    pub fn hash(&self) -> Digest {
        self.describe().identity.hash
    }

    pub fn describe(&self) -> Description {
        Description::of(self)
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
