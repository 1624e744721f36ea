//! The rule follower's cycle: in each symbol in which it is flat, it takes the first candidate that
//! has a plan, exactly as planned.
//!
//! It may safely be run again for a bar, since its order carries an id that is made from the bar.

use checkrein_kernel::Discipline;
use checkrein_market::Symbol;
use checkrein_signals::Library;
use checkrein_tools::{Failure, autonomy};
use serde_json::{Value, json};

use super::{Standing, reading::Reading, toolbox::Toolbox};

pub(super) struct Follower<'a> {
    pub(super) library: &'a Library,
    pub(super) discipline: &'a Discipline,
    pub(super) standing: Standing,
}

impl Follower<'_> {
    /// Returns what it did, in words.
    pub(super) fn decide(
        mut self,
        tools: &mut Toolbox<'_>,
        readings: &[Reading],
    ) -> Result<String, Failure> {
        let mut words = Vec::new();
        for reading in readings {
            for fired in &reading.signals {
                let why_not = if self.standing.held.contains(&fired.symbol) {
                    "it is not flat".into()
                } else if !tools.has_orders_left() {
                    "the cycle has no order left".into()
                } else {
                    let candidate = (&reading.scan, fired.strategy);
                    let plan =
                        autonomy::plan(tools.context, self.library, candidate, tools.account);
                    match plan.map(|plan| plan.json.get("placeOrder").cloned()) {
                        Ok(Some(order @ Value::Object(_))) => {
                            let verb = self.enter(tools, reading, order)?;
                            words.push(format!("{verb} {fired}."));
                            break;
                        }
                        Ok(_) => "the account's limits leave no room".into(),
                        Err(why) => why.0,
                    }
                };
                words.push(format!("Passed {fired}: {why_not}."));
            }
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
        self.keep_journal(tools, symbol, &order)?;
        let id = format!("run-{}-{}", reading.lane, reading.scan.closed_at.millis());
        order.as_object_mut().map(|order| order.insert("requestId".into(), json!(id)));
        if tools.use_tool("place_order", order)?.is_error {
            return Ok("Was refused");
        }
        self.standing.held.push(symbol);
        Ok("Took")
    }

    /// Writes what the mandate demands before an entry.
    fn keep_journal(
        &mut self,
        tools: &mut Toolbox<'_>,
        symbol: Symbol,
        order: &Value,
    ) -> Result<(), Failure> {
        let unreviewed = std::mem::take(&mut self.standing.unreviewed);
        for _ in (0..unreviewed).filter(|_| self.discipline.review_first) {
            let review =
                json!({"kind": "review", "text": "The rule follower traded it as planned."});
            tools.use_tool("journal_add", review)?;
        }
        if self.discipline.plan_first.is_some() {
            let plan =
                json!({"kind": "plan", "contractId": symbol, "text": order.get("rationale")});
            tools.use_tool("journal_add", plan)?;
        }
        Ok(())
    }
}
