//! A harness's identity as the top of the program assembles it, and what can be asked of its ledger.

pub mod explain;
mod shown;
pub mod whatif;

use checkrein_kernel::{Mandate, MandateFile};
use checkrein_trading::{Agent, Description, Identities, Identity, Rules, Setups};

pub use self::shown::review_desk;
pub(crate) use self::shown::shown_in;
use crate::{Context, Failure};
pub use checkrein_trading::Rederived;

impl Context {
    /// Names the model and the prompt behind every decision from here on.
    pub fn set_agent(&mut self, agent: Agent) -> Result<(), Failure> {
        self.harness()?.vantage_mut().agent = agent;
        Ok(())
    }

    /// Takes the desk's instructions, roles and skills into the identity as they are now.
    pub fn review_desk(&mut self) -> Result<(), Failure> {
        let shown = review_desk(&self.home()?, self.options().desk.as_deref());
        self.harness()?.vantage_mut().shown = Some(shown);
        Ok(())
    }

    /// The identity under which a ledger would record trading by `mandate`.
    pub fn identify(&mut self, mandate: &Mandate, file: &MandateFile) -> Identity {
        self.describe(mandate, file).identity
    }

    /// The same in full. It needs no home, but is stored if there is one.
    pub fn describe(&mut self, mandate: &Mandate, file: &MandateFile) -> Description {
        let rules = self.rules(mandate, file);
        let Ok(harness) = self.harness() else { return rules.describe() };
        let mut description = Identities::of(harness.home()).keep(&rules);
        description.identity.agent = harness.wiring().vantage.agent.clone();
        description
    }

    /// The rules that a ledger would record for trading by `mandate`.
    pub fn rules(&mut self, mandate: &Mandate, file: &MandateFile) -> Rules {
        let shown = self.harness().ok().and_then(|harness| harness.wiring().vantage.shown);
        Rules {
            shown: shown.unwrap_or_else(shown::without_a_home),
            accepted: self.strategies().accepted(),
            ..Rules::stated(mandate, file)
        }
    }
}
