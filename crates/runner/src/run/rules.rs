//! The rule follower's cycle: it sends what the [`Follower`] chooses, within the run's bounds.
//!
//! It may safely be run again for a bar, since its order carries an id that is made from the bar.

use checkrein_kernel::Discipline;
use checkrein_tools::Failure;
use serde_json::{Value, json};

use super::{reading::Reading, toolbox::Toolbox};
use crate::{
    follower::{Choice, Follower, Taken},
    standing::Standing,
};

pub(super) struct RulesCycle<'a> {
    pub(super) follower: Follower<'a>,
    pub(super) discipline: &'a Discipline,
    pub(super) standing: Standing,
}

impl RulesCycle<'_> {
    /// Returns what it did, in words.
    pub(super) fn run(
        mut self,
        tools: &mut Toolbox<'_>,
        readings: &[Reading],
    ) -> Result<String, Failure> {
        let mut words = Vec::new();
        for reading in readings {
            let bar = (&reading.scan, reading.signals.as_slice());
            let Choice { passed, taken } =
                self.follower.choose(tools.context, bar, &self.standing.held);
            words.extend(passed.iter().map(|(fired, why)| format!("Passed {fired}: {why}.")));
            let Some(Taken { fired, order, .. }) = taken else { continue };
            words.push(if tools.has_orders_left() {
                format!("{} {fired}.", self.enter(tools, reading, order)?)
            } else {
                format!("Passed {fired}: the cycle has no order left.")
            });
        }
        Ok(words.join(" "))
    }

    fn enter(
        &mut self,
        tools: &mut Toolbox<'_>,
        reading: &Reading,
        mut order: Value,
    ) -> Result<&'static str, Failure> {
        let symbol = reading.scan.symbol;
        self.keep_journal(tools, &order)?;
        let id = format!("run-{}-{}", reading.lane, reading.scan.closed_at.millis());
        order.as_object_mut().map(|order| order.insert("requestId".into(), json!(id)));
        if tools.use_tool("place_order", order)?.is_error {
            return Ok("Was refused");
        }
        self.standing.held.push(symbol);
        Ok("Took")
    }

    /// Writes what the mandate demands before an entry.
    fn keep_journal(&mut self, tools: &mut Toolbox<'_>, order: &Value) -> Result<(), Failure> {
        let unreviewed = std::mem::take(&mut self.standing.unreviewed);
        for _ in (0..unreviewed).filter(|_| self.discipline.review_first) {
            let review =
                json!({"kind": "review", "text": "The rule follower traded it as planned."});
            tools.use_tool("journal_add", review)?;
        }
        if self.discipline.plan_first.is_some() {
            let (contract, text) = (order.get("contractId"), order.get("rationale"));
            let plan = json!({"kind": "plan", "contractId": contract, "text": text});
            tools.use_tool("journal_add", plan)?;
        }
        Ok(())
    }
}
