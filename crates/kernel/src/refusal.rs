//! Every reason for which the gate says no.

use std::fmt;

use checkrein_market::{
    Contract, Duration, MarketRegime, Money, Percent, Price, Side, StrategyName, Symbol, Time,
    Timeframe,
};
use serde::{Deserialize, Serialize};

use crate::{OrderId, Source, Standing, TicketId, Trip};

/// One kind of refusal, as the manual lists it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RefusalKind {
    pub code: &'static str,
    /// With the names of its figures in braces.
    pub message: &'static str,
    pub hint: &'static str,
}

macro_rules! refusals {
    ($($code:literal: $name:ident $({ $($field:ident: $type:ty),+ })? => $message:literal, $hint:literal;)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(tag = "code")]
        pub enum Refusal {
            $(#[serde(rename = $code)] $name $({ $($field: $type),+ })?,)+
        }

        impl Refusal {
            pub const KINDS: &[RefusalKind] =
                &[$(RefusalKind { code: $code, message: $message, hint: $hint }),+];

            /// Stored in the ledger, so a released code never changes.
            pub fn code(&self) -> &'static str {
                match self { $(Self::$name { .. } => $code,)+ }
            }

            /// What to do next.
            pub fn hint(&self) -> &'static str {
                match self { $(Self::$name { .. } => $hint,)+ }
            }
        }

        impl fmt::Display for Refusal {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self { $(Self::$name $({ $($field),+ })? => write!(f, $message),)+ }
            }
        }
    };
}

refusals! {
    // What we must know, and what stops all entries.
    "halted": Halted
        => "trading is halted",
        "Only the owner can lift a halt, with `checkrein resume`. Exits still work.";
    "unreadable": Unreadable { source: Source }
        => "{source} cannot be read",
        "Try again shortly. If it lasts, the owner runs `checkrein status` for the cause.";
    "no_watcher": NoWatcher
        => "the watcher that would manage this position is not running",
        "Try again in a few seconds; it restarts by itself.";
    "clock_wrong": ClockWrong { error: Duration }
        => "the clock is {error} away from the ledger's or the broker's",
        "The owner sets the machine's clock right.";
    "day_not_begun": DayNotBegun
        => "the trading day has just changed",
        "Send the order again.";
    "order_unknown": OrderUnknown { order: OrderId }
        => "the outcome of a request on order {order} is not yet known",
        "Do not send it again. The broker's records settle it, or the owner with `checkrein resolve`.";
    "position_mismatch": PositionMismatch { contract: Contract, ours: i64, brokers: i64 }
        => "the broker holds {brokers} {contract}, but the fills add up to {ours}",
        "Try again shortly. If it lasts, the owner settles it with `checkrein resolve`.";
    "other_home": OtherHome { contract: Contract }
        => "another Checkrein home has an order in {contract} on this account",
        "An account is traded from one home. The owner flattens it from the other, or cancels that order at the broker.";
    "no_quote": NoQuote { contract: Contract }
        => "there is no price for {contract}",
        "Check that the feed covers this contract.";
    "stale_quote": StaleQuote { contract: Contract, at: Time, limit: Duration }
        => "the last price of {contract} is from {at}; the limit is {limit}",
        "Wait for the feed to recover.";
    "market_closed": MarketClosed { contract: Contract }
        => "the market for {contract} is closed",
        "Wait for the next session. Stops at the broker stay in place.";
    "limit_tripped": LimitTripped { limit: Trip }
        => "{limit} was reached today",
        "Stop for the day.";

    // The order itself.
    "request_id_reused": RequestIdReused
        => "this requestId was used for a different order",
        "Give each new order a new requestId, and repeat one only to retry.";
    "symbol_not_allowed": SymbolNotAllowed { symbol: Symbol }
        => "{symbol} is not among this account's instruments",
        "Trade a symbol that `list_accounts` shows.";
    "restricted_symbol": RestrictedSymbol { symbol: Symbol }
        => "{symbol} is restricted",
        "Trade something else.";
    "expiring": Expiring { contract: Contract }
        => "{contract} is too close to its expiry",
        "Trade a later expiry.";
    "short_option": ShortOption
        => "options may be bought but not written",
        "Buy a put or a call instead.";
    "zero_size": ZeroSize
        => "the order would have nothing left to fill",
        "Give a size of at least 1 above what has filled, or cancel the order.";
    "off_tick": OffTick { price: Price, tick: Price }
        => "{price} is not a multiple of the tick, {tick}",
        "Round it to a tick; `order_plan` does.";
    "price_not_positive": PriceNotPositive { price: Price }
        => "{price} cannot be the price of a stock or an option",
        "Check the price against `get_quote`.";
    "stop_required": StopRequired
        => "without a stop this entry could lose without limit",
        "Add a stopLossBracket.";
    "no_underlying": NoUnderlying
        => "only an option's exits can be on an underlying, and then both must be",
        "Give both brackets as `underlying`, or neither.";
    "stop_misplaced": StopMisplaced { stop: Price, price: Price }
        => "the stop at {stop} is not on the losing side of {price}",
        "Put it beyond that price, or use `close_position` to leave now.";
    "target_misplaced": TargetMisplaced { target: Price, price: Price }
        => "the target at {target} is not on the winning side of {price}",
        "Put it beyond the entry.";
    "price_band": PriceBand { price: Price, quote: Price, band: Percent }
        => "{price} is more than {band} from the quote, {quote}",
        "Check the price against `get_quote`.";
    "crosses_own_order": CrossesOwnOrder { contract: Contract }
        => "this account has a working order on the other side of {contract}",
        "Cancel that order first.";
    "owners_position": OwnersPosition { contract: Contract }
        => "the position in {contract} is the owner's",
        "Leave it alone. The owner can hand it over with `checkrein adopt`.";
    "position_closing": PositionClosing { contract: Contract }
        => "{contract} is already being closed",
        "Wait for that to finish; `list_open_positions` shows when it has.";

    // Limits.
    "order_size": OrderSize { size: u32, limit: u32 }
        => "the order is for {size}; the limit is {limit}",
        "Order fewer.";
    "position_size": PositionSize { symbol: Symbol, size: u64, limit: u32 }
        => "{symbol} could reach {size}; the limit is {limit}",
        "Order fewer, or reduce what is held or working.";
    "too_many_symbols": TooManySymbols { symbol: Symbol, count: u32, limit: u32 }
        => "{symbol} would be open symbol {count}; the limit is {limit}",
        "Close a position or cancel a pending entry.";
    "risk_per_trade": RiskPerTrade { risk: Money, limit: Money }
        => "the trade risks {risk} with fees, slippage and gaps; the limit is {limit}",
        "Order fewer, or pass on a stop this wide.";
    "daily_loss": DailyLoss { risk: Money, used: Money, limit: Money }
        => "the trade risks {risk}, and today's loss and open risk are {used}; the limit is {limit}",
        "Risk less, or stop for the day.";
    "unbounded_risk": UnboundedRisk { contract: Contract }
        => "{contract} has no stop at the broker, so the open risk is unknown",
        "Protect or close it. If it is the owner's, the owner can also list it as a holding.";
    "order_notional": OrderNotional { notional: Money, limit: Money }
        => "the order is worth {notional} at our quote; the limit is {limit}",
        "Order fewer.";
    "total_notional": TotalNotional { notional: Money, limit: Money }
        => "all that is held or ordered would be worth {notional}; the limit is {limit}",
        "Order fewer, or reduce what is held or working.";
    "rolling_notional": RollingNotional { notional: Money, limit: Money }
        => "entries in 24 hours would be worth {notional}; the limit is {limit}",
        "Order fewer, or wait.";
    "buying_power": BuyingPower { notional: Money, available: Money }
        => "the order needs {notional}; {available} is available",
        "Order fewer, or cancel a working order.";
    "order_rate": OrderRate { limit: u32 }
        => "{limit} entries were sent in the last minute, which is the limit",
        "Wait a minute, and check that you are not in a loop.";

    // Discipline.
    "setup_required": SetupRequired
        => "the entry names no strategy",
        "Begin the rationale with setup:<name>, as `order_plan` does.";
    "unknown_strategy": UnknownStrategy { strategy: StrategyName }
        => "there is no valid, enabled strategy {strategy}",
        "See `strategies_list` and `strategies_validate`.";
    "strategy_not_active": StrategyNotActive { strategy: StrategyName }
        => "the owner has not accepted this text of {strategy} for real money",
        "The owner runs `checkrein strategies activate`.";
    "strategy_symbol": StrategySymbol { strategy: StrategyName, symbol: Symbol }
        => "{strategy} does not trade {symbol}",
        "Use a strategy that lists this symbol.";
    "strategy_risk": StrategyRisk { risk: Money, limit: Money }
        => "the trade risks {risk}; the strategy's own limit is {limit}",
        "Order fewer, or pass.";
    "no_signal": NoSignal { strategy: StrategyName, timeframe: Timeframe }
        => "no scan of {strategy} on {timeframe} bars is recorded",
        "Call `strategies_scan` on bars of that timeframe with record: true.";
    "stale_signal": StaleSignal { at: Time, limit: Duration }
        => "the recorded scan is of a bar that closed at {at}; it must be within the last {limit}",
        "Call `strategies_scan` again with record: true.";
    "not_fired": NotFired { strategy: StrategyName, side: Side }
        => "{strategy} gave no {side} signal on the recorded bar",
        "Stand aside until it does.";
    "opposing_signal": OpposingSignal
        => "another strategy fired the other way on the same bar",
        "Stand aside.";
    "no_trend_read": NoTrendRead
        => "no fresh read of the higher timeframes is recorded",
        "Call `strategies_scan` or `mtf_read` with record: true.";
    "against_trend": AgainstTrend { side: Side }
        => "the higher timeframes do not allow a trend strategy to {side}",
        "Stand aside.";
    "wrong_regime": WrongRegime { strategy: StrategyName }
        => "the regime does not suit {strategy}",
        "Stand aside.";
    "market_unknown": MarketUnknown { symbol: Symbol }
        => "the market's regime is unknown, for want of daily bars of {symbol} up to the last close",
        "The owner runs `checkrein bars sync`; `checkrein regime` shows what is missing.";
    "market_regime": MarketRegime { regime: MarketRegime }
        => "the market's regime is {regime}, in which this account makes no entries",
        "Stand aside.";
    "no_episode": NoEpisode { strategy: StrategyName }
        => "no screen shows a signal of {strategy} at the last close, so its episode is unknown",
        "Call `screen` for this strategy.";
    "episode_over": EpisodeOver { number: u16, limit: u16 }
        => "this is signal day {number} of its episode; only the first {limit} allow entries",
        "Stand aside until the next episode.";
    "plan_required": PlanRequired { symbol: Symbol, within: Duration }
        => "the journal has no plan for {symbol} from the last {within}",
        "Call `journal_add` with kind plan and this contractId.";
    "review_required": ReviewRequired { trades: u32 }
        => "{trades} of today's trades have no review",
        "Call `journal_add` with kind review for each.";
    "position_open": PositionOpen
        => "something is already open or working, and this account takes one trade at a time",
        "Wait until the account is flat.";
    "outside_window": OutsideWindow { now: Time }
        => "{now} is outside the hours for entries",
        "Wait for the next entry window.";
    "blackout": Blackout { until: Time }
        => "a news blackout lasts until {until}",
        "Wait until it ends.";
    "past_flat_by": PastFlatBy { deadline: Time }
        => "the account had to be flat at {deadline}",
        "Wait for the next session.";
    "loss_streak": LossStreak { losses: u32, until: Time }
        => "{losses} losses in a row pause entries until {until}",
        "Review them, and wait.";
    "losses_per_day": LossesPerDay { limit: u32 }
        => "today has had {limit} losses, which is the limit",
        "Stop for the day.";
    "entries_per_day": EntriesPerDay { limit: u32 }
        => "today has had {limit} entries, which is the limit",
        "Stop for the day, or cancel an entry that has not filled.";

    // Prop accounts.
    "no_attempt": NoAttempt
        => "this is a prop account, and its floor is unknown",
        "The owner runs `checkrein combine start`.";
    "attempt_over": AttemptOver { standing: Standing }
        => "the prop attempt has {standing}",
        "The owner runs `checkrein combine stop`.";
    "target_reached": TargetReached
        => "the profit target is reached, and more trading today cannot help",
        "Stop for the day.";
    "prop_cushion": PropCushion { risk: Money, room: Money }
        => "the trade risks {risk}; the cushion above the floor leaves {room}",
        "Risk less; `combine_status` shows the budget.";
    "prop_daily_loss": PropDailyLoss { risk: Money, room: Money }
        => "the trade risks {risk}; the firm's daily limit leaves {room}",
        "Risk less, or stop for the day.";
    "prop_contracts": PropContracts { micros: u64, limit: u64 }
        => "all positions could reach {micros} micros; the firm's limit is {limit}",
        "Order fewer. One mini counts as ten micros.";

    // The owner's say.
    "too_many_tickets": TooManyTickets { limit: u32 }
        => "{limit} tickets are already waiting for the owner",
        "Wait for the owner.";
    "no_such_ticket": NoSuchTicket { ticket: TicketId }
        => "ticket {ticket} has expired, was used, or never existed",
        "Place the order again for a new ticket.";
    "ticket_not_approved": TicketNotApproved { ticket: TicketId }
        => "the owner has not approved ticket {ticket}",
        "Wait for the owner.";
    "price_moved": PriceMoved { from: Price, to: Price, tolerance: Price }
        => "the price moved from {from} to {to} since the ticket, which allows {tolerance}",
        "Place the order again for a new ticket.";
    "needs_new_ticket": NeedsNewTicket
        => "the owner approved this entry on other terms",
        "Cancel it and place a new one.";

    // Managing a position.
    "no_position": NoPosition { contract: Contract }
        => "Checkrein holds no position in {contract}",
        "See `list_open_positions`. An exit names the month that is held.";
    "position_unconfirmed": PositionUnconfirmed { contract: Contract }
        => "the broker does not show the position in {contract} that this would reduce",
        "Try again shortly. If it lasts, the owner settles it with `checkrein resolve`.";
    "rolling": Rolling { contract: Contract }
        => "{contract} is being rolled, and its purchase needs the room that its sale left",
        "Try again once the roll is over, within five minutes.";
    "no_roll": NoRoll { contract: Contract }
        => "no roll can buy {contract} for a credit now",
        "Nothing: Checkrein rolls by itself when the strategy's terms are met.";
    "exit_too_large": ExitTooLarge { size: u32, available: u32 }
        => "the exit is for {size}, and only {available} are not covered by other exits",
        "Reduce the size or change the working order. To reverse, close first.";
    "exit_with_bracket": ExitWithBracket
        => "this order reduces a position, so it cannot carry a bracket",
        "Drop the bracket. To reverse, close first and wait for the fill.";
    "stop_needed": StopNeeded { covered: u32, held: u32 }
        => "stops would cover {covered} of the {held} held",
        "Stops stay until the position is closed; use `close_position`.";
    "stop_widened": StopWidened { from: Price, to: Price }
        => "the stop would move from {from} to {to}, away from the market",
        "Stops only tighten.";
    "no_such_order": NoSuchOrder { order: OrderId }
        => "Checkrein has no working order {order}",
        "See `list_open_orders`; it may have filled or been cancelled.";
    "order_not_changeable": OrderNotChangeable { order: OrderId }
        => "order {order} is a market order, waits for its entry, or has a change under way",
        "Wait, or cancel the entry and place it again.";
}
