//! A harness's identity as the top of the program assembles it, and what can be asked of its ledger.

mod shown;

use checkrein_kernel::Mandate;
use checkrein_market::Catalog;
use checkrein_trading::{Agent, Description, Identities, Identity, Rules, Setups};

pub use self::shown::review_desk;
pub(crate) use self::shown::shown_in;
use crate::{Context, Failure};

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
    pub fn identify(&mut self, mandate: &Mandate, catalog: &Catalog) -> Identity {
        self.describe(mandate, catalog).identity
    }

    /// The same in full. It needs no home, but is stored if there is one.
    pub fn describe(&mut self, mandate: &Mandate, catalog: &Catalog) -> Description {
        let rules = Rules::new(mandate.clone(), catalog.clone());
        let accepted = self.strategies().accepted();
        let Ok(harness) = self.harness() else {
            return Rules { shown: shown::without_a_home(), ..rules }.describe();
        };
        let vantage = &harness.wiring().vantage;
        let rules = Rules { shown: vantage.shown.unwrap_or_default(), accepted, ..rules };
        let mut description = Identities::of(harness.home()).keep(&rules);
        description.identity.agent = vantage.agent.clone();
        description
    }
}
