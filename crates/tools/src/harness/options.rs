//! An underlying's options, and the order for a strategy that buys them.

use checkrein_brokers::{Feed, remote::Need};
use checkrein_kernel::{Action, Plan, largest_size};
use checkrein_market::{Date, Money, OptionFilter, OptionQuote, Price, Ratio, Right, Symbol};
use checkrein_setups::{option_limit, option_order};
use checkrein_signals::Strategy;
use checkrein_trading::AccountRef;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::scan::exits;
use crate::{
    Context, Failure, Server, fail, show,
    table::{Call, Reply},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct OptionsChain {
    /// The underlying
    #[schemars(with = "String")]
    symbol: Symbol,
    #[schemars(with = "String", extend("enum" = ["call", "put"]))]
    right: Right,
    /// Without its sign; 0.5 by default
    #[schemars(range(min = 0, max = 1))]
    delta: Option<f64>,
    /// To expiry; 30 by default
    #[schemars(range(max = 1100))]
    min_days: Option<u16>,
    /// minDays + 90 by default
    #[schemars(range(max = 1100))]
    max_days: Option<u16>,
    #[schemars(range(min = 1, max = 200))]
    limit: Option<usize>,
}

impl Call for OptionsChain {
    const NAME: &str = "options_chain";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "A stock's options nearest to a delta, with quotes and open interest.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let Self { symbol, right, .. } = self;
        let first = self.min_days.unwrap_or(self.max_days.map_or(30, |last| last.min(30)));
        let days = (first, self.max_days.unwrap_or(first + 90));
        if days.0 > days.1 {
            fail!("minDays is more than maxDays");
        }
        let aim = self.delta.and_then(Ratio::from_f64).unwrap_or(Ratio::new(5, 1));
        let filter = OptionFilter { days, ..OptionFilter::around(aim) };
        let (mut chain, today) = read_chain(context, &filter, symbol, right)?;
        let (total, best) = (chain.len(), filter.select(&chain, today, |_| 1));
        chain.sort_by_key(|quote| quote.delta.map_or(Ratio::MAX, |it| (it.abs() - aim).abs()));
        chain.truncate(self.limit.unwrap_or(20));
        chain.sort_by_key(|quote| (quote.terms.expiry, quote.terms.strike));
        let mut lines = vec![format!(
            "{} of {total} {symbol} {right}s with {} to {} days, nearest to delta {aim}:",
            chain.len(),
            days.0,
            days.1
        )];
        lines.extend(chain.iter().map(|quote| describe(quote, today)));
        lines.push(match best {
            Ok(best) => format!("Best for one contract: {}", best.symbol),
            Err(why) => format!("None has {filter}; {why}."),
        });
        let contracts: Vec<_> = chain.iter().map(|quote| details(quote, today)).collect();
        let best = best.ok().map(|best| best.symbol);
        Ok(Reply::new(
            lines.join("\n"),
            json!({"symbol": symbol, "total": total, "best": best, "contracts": contracts}),
        ))
    }
}

/// The contracts within `filter`'s days, and the session that those count from. At night, that is
/// the next one.
fn read_chain(
    context: &mut Context,
    filter: &OptionFilter,
    underlying: Symbol,
    right: Right,
) -> Result<(Vec<OptionQuote>, Date), Failure> {
    let now = context.now()?;
    let session = context.instrument(underlying)?.calendar.session_from(now);
    let today = session.map_or(now.utc_date(), |session| session.day);
    let query = filter.query(underlying, right, today);
    Ok((context.tapes()?.chain(&query, Need::patient())?, today))
}

fn describe(quote: &OptionQuote, today: Date) -> String {
    let OptionQuote { symbol, terms, bid, ask, .. } = quote;
    format!(
        "{symbol} ({} {} {}, {} days): {bid} x {ask}{}{}{}",
        terms.expiry,
        terms.strike,
        terms.right,
        quote.days_left(today),
        show::optional(", delta ", quote.delta.map(|delta| format!("{:.2}", delta.to_f64()))),
        show::optional(
            ", IV ",
            quote.implied_volatility.map(|it| format!("{:.0}%", it.to_f64() * 100.0))
        ),
        show::optional(", open interest ", quote.open_interest),
    )
}

fn details(quote: &OptionQuote, today: Date) -> Value {
    let OptionQuote { symbol, terms, bid, ask, at, delta, .. } = quote;
    json!({
        "contractId": symbol, "right": terms.right, "expiry": terms.expiry, "strike": terms.strike,
        "days": quote.days_left(today), "bid": bid, "ask": ask, "quotedAt": at, "delta": delta,
        "impliedVolatility": quote.implied_volatility, "openInterest": quote.open_interest,
    })
}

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
