//! The demo's agent. It follows the rules the long way, through each tool that a model would call.

use checkrein_market::{Symbol, Timeframe};
use checkrein_tools::{Context, Failure, show};
use serde_json::{Value, json};

use crate::{
    Proposal,
    agent::{call, field, items, price, propose, text},
};

#[derive(Debug, Clone)]
pub(crate) struct Follower {
    pub(crate) account: u64,
    /// In order of preference.
    pub(crate) strategies: Vec<String>,
}

impl Follower {
    pub(crate) fn is_flat(&self, context: &mut Context) -> Result<bool, Failure> {
        let account = call(context, "get_account_snapshot", json!({"accountId": self.account}))?;
        Ok(items(&account, "/positions").is_empty() && items(&account, "/orders").is_empty())
    }

    /// One decision on the last closed bar. Returns the proposal and its `place_order` arguments.
    pub(crate) fn decide(
        &self,
        context: &mut Context,
        symbol: Symbol,
        timeframe: Timeframe,
    ) -> Result<Option<(Proposal, Value)>, Failure> {
        let size = show::bar_size(timeframe);
        let bars = field(
            &call(context, "bars_fetch", json!({"symbol": symbol, "timeframe": size}))?,
            "/path",
        );
        let scan = call(
            context,
            "strategies_scan",
            json!({"bars": bars, "symbol": symbol, "record": true}),
        )?;
        let candidate_of = |name: &String| {
            items(&scan, "/candidates")
                .iter()
                .find(|candidate| text(candidate, "/strategy") == name)
        };
        let Some(candidate) = self.strategies.iter().find_map(candidate_of) else {
            return Ok(None);
        };
        let (strategy, side) = (text(candidate, "/strategy"), text(candidate, "/side"));
        let asked = json!({"bars": bars, "symbol": symbol, "strategy": strategy, "side": side, "accountId": self.account});
        let plan = call(context, "order_plan", asked)?;
        let order = field(&plan, "/placeOrder");
        if order.is_null() {
            return Ok(None);
        }
        let what = format!(
            "{strategy} {side} {} {symbol} near {}, stop {}",
            field(&plan, "/size"),
            price(&plan, "/entry"),
            price(&plan, "/stop")
        );
        Ok(Some((propose(context, what, "place_order", order.clone())?, order)))
    }
}
