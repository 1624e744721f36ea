//! The order for a strategy that buys options.

use checkrein_kernel::{Action, Plan, largest_size};
use checkrein_market::{Date, Money, OptionFilter, OptionQuote, Price, Right, Symbol};
use checkrein_setups::{option_limit, option_order};
use checkrein_signals::Strategy;
use checkrein_trading::AccountRef;
use serde_json::{Value, json};

use super::{
    options::{describe, details, read_chain},
    scan::exits,
};
use crate::{Context, Failure, fail, show, table::Reply};

/// The contract that a strategy buys for a signal, and the order for it.
pub(super) struct OptionPlan<'a> {
    strategy: &'a Strategy,
    /// On the underlying.
    plan: Plan,
    quote: OptionQuote,
    limit: Price,
    /// Zero if the account's limits leave no room.
    size: u32,
    /// All of which is at risk.
    premium: Money,
    today: Date,
    account: u64,
}

impl<'a> OptionPlan<'a> {
    /// Chooses by `filter`, for a signal that gave `plan` on `symbol`.
    pub(super) fn new(
        context: &mut Context,
        account: AccountRef<'_>,
        strategy: &'a Strategy,
        filter: &OptionFilter,
        (symbol, plan): (Symbol, Plan),
    ) -> Result<Self, Failure> {
        let right = Right::for_side(plan.side);
        // A chain is slow to read, so the account is not held meanwhile.
        let (chain, today) = read_chain(context, filter, symbol, right)?;
        let mut turn = context.harness()?.turn(account)?;
        if !turn.mandate().options_on.contains(&symbol) {
            fail!(
                "{} buys options, and the mandate's options_on does not list {symbol}",
                strategy.name
            );
        }
        let budget = turn.view().risk_budget.min(strategy.max_risk_usd.unwrap_or(Money::MAX));
        let is_shut = turn.catalog().get(symbol).calendar.session_at(turn.facts().now).is_none();
        let gap = if is_shut {
            plan.entry.percent(turn.mandate().tickets.gap_tolerance)
        } else {
            Price::ZERO
        };
        let affordable = |quote: &OptionQuote| {
            let option = turn.catalog().get(quote.symbol);
            let most = turn.mandate().limits.order_size.of(&option).unwrap_or(0);
            let each =
                option.point_value.value(option_limit(quote, gap), 1) + option.fee_per_side * 2;
            budget.count(each).clamp(0, most.into()) as u32
        };
        let quote = filter.select(&chain, today, affordable).map_err(|why| {
            Failure(format!("no {symbol} {right} within {budget} has {filter}; {why}"))
        })?;
        let limit = option_limit(&quote, gap);
        let wanted = option_order(strategy, &plan, quote.symbol.into(), limit, affordable(&quote));
        turn.prepare(&Action::Place(wanted));
        let size =
            largest_size(turn.state(), turn.facts(), turn.mandate(), &wanted).min(wanted.size);
        let premium = turn.catalog().get(quote.symbol).point_value.value(limit, size.into());
        Ok(Self { strategy, plan, quote, limit, size, premium, today, account: turn.mandate().id })
    }

    /// What `place_order` takes. `None` when there is nothing to order.
    fn arguments(&self) -> Option<Value> {
        let Self { strategy, plan, size, account, .. } = *self;
        let level = |price: Price| json!({"underlying": price});
        let rationale = format!(
            "setup:{} {} {} from {} (the signal bar's close), stop {}{}; {size} {} risks {}",
            strategy.name,
            plan.side.direction(),
            self.quote.terms.root,
            plan.entry,
            plan.stop(),
            show::optional(", target ", plan.target()),
            describe(&self.quote, self.today),
            self.premium,
        );
        let mut arguments = json!({
            "accountId": account, "contractId": self.quote.symbol, "side": "buy", "type": "limit",
            "size": size, "limitPrice": self.limit, "stopLossBracket": level(plan.stop()),
            "takeProfitBracket": plan.target().map(level), "rationale": rationale,
        });
        arguments.as_object_mut()?.retain(|_, value| !value.is_null());
        (size > 0).then_some(arguments)
    }

    pub(super) fn reply(&self) -> Reply {
        let (Self { strategy, plan, size, .. }, symbol) = (self, self.quote.terms.root);
        let (name, side) = (strategy.name, plan.side.direction());
        let gains: Vec<_> = strategy.roll_at_r.iter().map(|r| format!("{r}R")).collect();
        let rolls = (!gains.is_empty()).then(|| gains.join(", "));
        let arguments = self.arguments();
        let text = format!(
            "{name} {side}: buy {size} {}, limit {} | on {symbol} from {}: stop {}{} | exit, carried out for you: {}{} \
             | risk {}, the whole premium\n{}",
            describe(&self.quote, self.today),
            self.limit,
            plan.entry,
            plan.stop(),
            show::optional(", target ", plan.target()),
            exits(strategy, plan),
            show::optional("; rolls for a credit at ", rolls),
            self.premium,
            arguments.as_ref().map_or(
                "The account's limits leave no room. Do not place this order.".into(),
                |arguments| format!("place_order arguments: {arguments}")
            ),
        );
        Reply::new(
            text,
            json!({
                "strategy": name, "side": side, "symbol": symbol, "entry": plan.entry, "stop": plan.stop(),
                "target": plan.target(), "size": size, "risk": self.premium, "option": details(&self.quote, self.today),
                "exit": strategy.exit, "rollAtR": strategy.roll_at_r, "placeOrder": arguments,
            }),
        )
    }
}
