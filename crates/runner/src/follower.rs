//! The rule follower, which is both the demo's agent and `--agent rules`. In a symbol in which it
//! is flat, it takes the first candidate that has a plan, exactly as planned.

use checkrein_market::{Catalog, Symbol};
use checkrein_signals::{Library, Scan};
use checkrein_tools::{Context, autonomy};
use serde_json::Value;

use crate::Fired;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Follower<'a> {
    pub(crate) library: &'a Library,
    pub(crate) account: u64,
}

/// What it makes of one bar.
#[derive(Debug, Default)]
pub(crate) struct Choice {
    /// Each with the reason.
    pub(crate) passed: Vec<(Fired, String)>,
    pub(crate) taken: Option<Taken>,
}

#[derive(Debug)]
pub(crate) struct Taken {
    pub(crate) fired: Fired,
    /// As `order_plan` gives it.
    pub(crate) plan: Value,
    /// The arguments for `place_order`.
    pub(crate) order: Value,
}

impl Follower<'_> {
    /// Chooses among `signals`, which are candidates of `scan`, best first. It sends nothing.
    pub(crate) fn choose(
        self,
        context: &mut Context,
        (scan, signals): (&Scan, &[Fired]),
        held: &[Symbol],
    ) -> Choice {
        let mut passed = Vec::new();
        for &fired in signals {
            match self.consider(context, scan, fired, held) {
                Ok(taken) => return Choice { passed, taken: Some(taken) },
                Err(why) => passed.push((fired, why)),
            }
        }
        Choice { passed, taken: None }
    }

    fn consider(
        self,
        context: &mut Context,
        scan: &Scan,
        fired: Fired,
        held: &[Symbol],
    ) -> Result<Taken, String> {
        let strategy = self.library.get(fired.strategy.as_str()).and_then(Result::ok);
        // A policy may be holding the mini of the micro that it reads.
        let (policy, catalog) = (strategy.and_then(|it| it.policy.as_ref()), Catalog::default());
        let twin = policy.and_then(|_| catalog.twin(&catalog.get(fired.symbol)));
        if held.contains(&fired.symbol) || twin.is_some_and(|twin| held.contains(&twin.symbol)) {
            return Err("it is not flat".into());
        }
        let plan = autonomy::plan(context, self.library, (scan, fired.strategy), self.account);
        let plan = plan.map_err(|why| why.0)?.json;
        let order = plan.get("placeOrder").filter(|order| order.is_object()).cloned();
        Ok(Taken { fired, plan, order: order.ok_or("the account's limits leave no room")? })
    }
}
