//! The exact order for a candidate, so that no agent does arithmetic.

use std::path::PathBuf;

use checkrein_kernel::{Action, OrderKind, Plan, Target, TimeInForce};
use checkrein_market::{Duration, Instrument, Money, Side, Symbol, Time};
use checkrein_setups::{Planned, Size, SizedBy};
use checkrein_signals::{Contracts, Signal, SignalKind, Strategy};
use checkrein_trading::{AccountRef, Turn};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    option_plan::OptionPlan,
    scan::{distance, exits, reward},
};
use crate::{
    Context, Failure, Server, Strategies,
    bars_file::Chart,
    fail, show,
    table::{Call, Reply},
};

/// How long after an intraday bar has closed a plan may still be made from it.
const FRESH: Duration = Duration::minutes(10);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct OrderPlan {
    /// A path from bars_fetch
    bars: PathBuf,
    #[schemars(with = "String")]
    symbol: Symbol,
    #[schemars(length(max = 48))]
    strategy: String,
    side: Direction,
    /// Sizes the order within this account's limits; by default the only account
    #[schemars(range(min = 1))]
    account_id: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Direction {
    Long,
    Short,
}

impl Call for OrderPlan {
    const NAME: &str = "order_plan";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "For a candidate: the stop and target in prices and ticks, the size, the dollar risk, and the exact place_order arguments.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let library = context.strategies().library()?;
        let strategy = Strategies::find(&library, &self.strategy)?;
        let chart = Chart::read(context, &self.bars, None, Some(self.symbol))?
            .with_others(context, [strategy])?;
        check_fresh(&chart, context.now()?)?;
        let side = if matches!(self.side, Direction::Long) { Side::Buy } else { Side::Sell };
        let planned = candidate(&chart, strategy, side)?;
        sized(context, &chart.instrument, strategy, planned, self.account_id)
    }
}

/// The order for `planned`, as large as the account's limits allow.
pub(crate) fn sized(
    context: &mut Context,
    instrument: &Instrument,
    strategy: &Strategy,
    planned: Planned,
    account_id: Option<u64>,
) -> Result<Reply, Failure> {
    let account = account_id.map_or(AccountRef::Only, AccountRef::Id);
    if let Some(filter) = &strategy.option {
        let signal = (instrument.symbol, planned.plan);
        return Ok(OptionPlan::new(context, account, strategy, filter, signal)?.reply());
    }
    let mut turn = context.harness()?.turn(account)?;
    let Some(named) = Order::new(&mut turn, strategy, *instrument, planned) else {
        let contract = instrument.front(turn.facts().now);
        fail!("there is no price for {contract}, so the order cannot be sized");
    };
    Ok(named.in_policys_contract(&mut turn).reply())
}

fn check_fresh(chart: &Chart, now: Time) -> Result<(), Failure> {
    let (closed, timeframe) = (chart.closed_at(), chart.bars.timeframe());
    let next_close =
        || chart.instrument.calendar.session_from(closed).map_or(closed, |session| session.close);
    if now - closed > FRESH && (timeframe.is_intraday() || now >= next_close()) {
        fail!(
            "the last bar closed at {closed}, and it is now {now}; call bars_fetch and scan again"
        );
    }
    Ok(())
}

fn candidate(chart: &Chart, strategy: &Strategy, side: Side) -> Result<Planned, Failure> {
    let (name, scan) = (strategy.name, chart.scan([strategy])?);
    let Some(verdict) = scan.verdict(name) else { fail!("{name} could not be scanned") };
    match verdict.signal {
        None if strategy.signal == SignalKind::Manual => {
            fail!("{name} is manual, so its entry and stop are yours to give to place_order")
        }
        None => fail!("{name} is not a candidate on the last bar: {}", verdict.reasons()),
        Some(signal) if signal.side != side => {
            fail!("{name} fired {}, not {}", signal.side.direction(), side.direction())
        }
        Some(signal) => planned(&chart.instrument, &signal, scan.close),
    }
}

pub(crate) fn planned(
    instrument: &Instrument,
    signal: &Signal,
    close: f64,
) -> Result<Planned, Failure> {
    if signal.stop > close.abs() * 0.9 {
        fail!(
            "its stop is {} points away at a price of {close}; risk.stop is a distance, such as close - lowest(5)",
            signal.stop
        );
    }
    Planned::new(instrument, signal, close)
        .ok_or_else(|| Failure::new("its stop is too far to be an order"))
}

struct Order<'a> {
    strategy: &'a Strategy,
    instrument: Instrument,
    planned: Planned,
    size: Size,
    account: u64,
}

impl<'a> Order<'a> {
    /// `None` without a price.
    fn new(
        turn: &mut Turn<'_>,
        strategy: &'a Strategy,
        instrument: Instrument,
        planned: Planned,
    ) -> Option<Self> {
        let contract = instrument.front(turn.facts().now);
        turn.prepare(&Action::Place(planned.proposal(strategy, contract, 1)));
        turn.facts().market(contract)?.quote?;
        let tallies =
            turn.books().lessons.tallies.iter().filter(|tally| tally.setup == Some(strategy.name));
        let (trades, net) = tallies.fold((0, Money::ZERO), |(trades, net), tally| {
            (trades + tally.trades, net + tally.net)
        });
        let proven = Planned::is_proven(trades, net);
        let mut size =
            planned.size(strategy, contract, proven, turn.state(), turn.facts(), turn.mandate());
        if size.units == 0 {
            size.by = SizedBy::Limits;
        }
        Some(Self { strategy, instrument, planned, size, account: turn.mandate().id })
    }

    /// In the micro or the mini, as a policy's `contracts` says, where the account can trade both.
    fn in_policys_contract(self, turn: &mut Turn<'_>) -> Self {
        let Some(policy) = &self.strategy.policy else { return self };
        let Some(twin) = self.twin(turn) else { return self };
        let (micro, mini) =
            if twin.instrument.micro_of.is_some() { (twin, self) } else { (self, twin) };
        let cost = mini.risk() + mini.instrument.fee_per_side * 2 * mini.size.units.into();
        let buys_minis = matches!(mini.size.by, SizedBy::Policy(budget) if cost <= budget);
        match policy.contracts {
            Contracts::Mini => mini,
            Contracts::Auto if buys_minis => mini,
            Contracts::Auto | Contracts::Micro => micro,
        }
    }

    /// The same trade in the other size of contract, whose tick may differ.
    fn twin(&self, turn: &mut Turn<'_>) -> Option<Self> {
        let may_trade = |twin: &Instrument| {
            turn.mandate().instruments.contains(&twin.symbol) && self.strategy.covers(twin)
        };
        let twin = turn.catalog().twin(&self.instrument).filter(may_trade)?;
        let Planned { plan, kind } = self.planned;
        let points = |ticks| plan.points(ticks).to_f64();
        let target = plan.target_ticks.map(|ticks| Target::Distance(points(ticks)));
        let plan =
            Plan::new(&twin, plan.side, plan.entry.to_f64(), points(plan.stop_ticks), target)?;
        Self::new(turn, self.strategy, twin, Planned { plan, kind: kind.at(plan.entry) })
    }

    fn risk(&self) -> Money {
        self.planned.plan.dollars(self.planned.plan.stop_ticks) * self.size.units.into()
    }

    /// `None` when there is nothing to order.
    fn arguments(&self) -> Option<Value> {
        let (Planned { plan, kind }, symbol, size) =
            (self.planned, self.instrument.symbol, self.size.units);
        let target = plan
            .target()
            .zip(plan.target_ticks)
            .map(|(price, ticks)| format!("{price} ({ticks} ticks)"));
        let entry = if kind == OrderKind::Market {
            format!("at market from {} (the signal bar's close)", plan.entry)
        } else {
            kind.to_string()
        };
        let rationale = format!(
            "setup:{} {} {entry}, stop {} ({} ticks){}, {size} {symbol} risks {}",
            self.strategy.name,
            plan.side.direction(),
            plan.stop(),
            plan.stop_ticks,
            show::optional(", target ", target),
            self.risk(),
        );
        let mut arguments = json!({
            "accountId": self.account, "contractId": symbol, "side": plan.side, "type": kind.name(), "size": size,
            "limitPrice": matches!(kind, OrderKind::Limit(_)).then_some(plan.entry),
            "stopPrice": matches!(kind, OrderKind::Stop(_)).then_some(plan.entry),
            "stopLossBracket": {"ticks": plan.stop_ticks, "type": "stop"},
            "takeProfitBracket": plan.target_ticks.map(|ticks| json!({"ticks": ticks, "type": "limit"})),
            "timeInForce": (self.planned.time_in_force(self.strategy) == TimeInForce::Gtc).then_some("gtc"),
            "rationale": rationale,
        });
        arguments.as_object_mut()?.retain(|_, value| !value.is_null());
        (size > 0).then_some(arguments)
    }

    fn reply(&self) -> Reply {
        let (Planned { plan, kind }, symbol, size) =
            (self.planned, self.instrument.symbol, self.size);
        let (name, side, stop_ticks) = (self.strategy.name, plan.side.direction(), plan.stop_ticks);
        let beyond = if plan.side == Side::Buy { "below" } else { "above" };
        let mut parts = vec![
            format!("{name} {side}: {} {symbol} {kind} (entry ref {})", size.units, plan.entry),
            format!(
                "stop {}, {beyond} the entry: {}, stopLossBracket.ticks {stop_ticks}",
                plan.stop(),
                distance(&plan, stop_ticks, &self.instrument)
            ),
        ];
        if let (Some(price), Some(ticks), Some(reward)) =
            (plan.target(), plan.target_ticks, reward(&plan))
        {
            let r = self.strategy.exit.target_r.unwrap_or(reward);
            let short = show::optional(
                ", below its min_rr of ",
                self.strategy.min_rr.filter(|&least| r < least),
            );
            parts.push(format!(
                "target {price} ({r}R{short}): {ticks} ticks, takeProfitBracket.ticks {ticks}"
            ));
        }
        let exit = self.strategy.exit;
        if exit.trail.is_some() || exit.breakeven_r.is_some() || exit.max_bars.is_some() {
            parts.push(format!("exit, carried out for you: {}", exits(self.strategy, &plan)));
        }
        parts.push(format!(
            "risk {} = {} x {stop_ticks} ticks x {}/tick (before fees)",
            self.risk(),
            size.units,
            plan.dollars(1)
        ));
        parts.push(size.to_string());
        let arguments = self.arguments();
        let next = arguments.as_ref().map_or("Do not place this order.".into(), |arguments| {
            format!("place_order arguments: {arguments}")
        });
        Reply::new(
            format!("{}\n{next}", parts.join(" | ")),
            json!({
                "strategy": name, "side": side, "symbol": symbol, "entry": plan.entry, "stop": plan.stop(), "stopTicks": stop_ticks,
                "target": plan.target(), "targetTicks": plan.target_ticks, "size": size.units, "risk": self.risk(),
                "sizing": size.to_string(), "exit": exit, "placeOrder": arguments,
            }),
        )
    }
}
