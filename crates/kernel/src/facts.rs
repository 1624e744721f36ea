//! What the shell gathered for one decision. The default knows nothing, and so admits no entry.

use std::fmt;

use checkrein_market::{
    Contract, Date, Duration, Instrument, MarketMove, Money, Price, Session, Side, StrategyName,
    Time, Timeframe,
};
use serde::{Deserialize, Serialize};

use crate::{ExitRules, OptionFacts, OrderKind, Progress, State};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// Never earlier than the state's own time.
    pub now: Time,
    /// How far this machine's clock is from the ledger's or the broker's.
    pub clock_error: Duration,
    pub halted: bool,
    /// Whether something is alive that will carry out the duties.
    pub watched: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<Source>,
    pub broker: BrokerFacts,
    /// One for each contract that is held, ordered or proposed.
    pub markets: Vec<Market>,
    /// The strategy that the proposal names, if it exists and is valid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<Setup>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blackouts: Vec<Blackout>,
    #[serde(skip_serializing_if = "OptionFacts::is_empty")]
    pub options: OptionFacts,
    /// For a mandate with a `market` rule, what its symbol had done by the last close.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub market_move: Option<MarketMove>,
}

impl Facts {
    #[inline]
    pub fn market(&self, contract: Contract) -> Option<&Market> {
        self.markets.iter().find(|market| market.contract == contract)
    }

    /// Whether the broker names a quantity of `contract` that the fills do not explain.
    #[inline]
    pub(crate) fn disputes(&self, state: &State, contract: Contract) -> bool {
        self.broker.size(contract).is_some_and(|size| size != state.net_size(contract))
    }
}

/// Something that a decision rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Ledger,
    Mandate,
    Broker,
    Positions,
    Orders,
    Balance,
    Blackouts,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ledger => "the ledger",
            Self::Mandate => "the mandate",
            Self::Broker => "the broker",
            Self::Positions => "the broker's position list",
            Self::Orders => "the broker's order list",
            Self::Balance => "the account's balance",
            Self::Blackouts => "the list of blackouts",
        })
    }
}

/// `None` is always "unknown", and never "empty".
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BrokerFacts {
    pub positions: Option<Vec<BrokerPosition>>,
    /// Working orders that Checkrein did not send.
    pub foreign_orders: Option<Vec<ForeignOrder>>,
    /// Without open profit.
    pub balance: Option<Money>,
    /// For stocks and options, before working orders.
    pub buying_power: Option<Money>,
}

impl BrokerFacts {
    /// The first contract of which the broker holds another quantity than the fills explain.
    pub fn mismatch(&self, state: &State) -> Option<(Contract, Option<i64>)> {
        let listed = self.positions.as_ref()?.iter().map(|position| position.contract);
        let contracts = listed.chain(state.lots().map(|lot| lot.contract));
        let mut held = contracts.map(|contract| (contract, self.size(contract)));
        held.find(|&(contract, size)| size != Some(state.net_size(contract)))
    }

    #[inline]
    pub fn size(&self, contract: Contract) -> Option<i64> {
        let row = self.positions.as_ref()?.iter().find(|position| position.contract == contract);
        row.map_or(Some(0), |position| position.size)
    }

    /// A contract in which another home has an order working.
    #[inline]
    pub(crate) fn other_home(&self) -> Option<Contract> {
        self.foreign().find(|order| order.other_home).map(|order| order.contract)
    }

    #[inline]
    pub(crate) fn foreign(&self) -> impl Iterator<Item = &ForeignOrder> {
        self.foreign_orders.as_deref().unwrap_or_default().iter()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct BrokerPosition {
    pub contract: Contract,
    /// Negative when short. `None` if the row could not be read.
    pub size: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForeignOrder {
    pub contract: Contract,
    pub side: Side,
    pub kind: OrderKind,
    pub remaining: u32,
    /// Another home sent it, and neither home's limits know of the other's plans.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub other_home: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Market {
    pub contract: Contract,
    pub instrument: Instrument,
    /// The session that is open, or else the next one.
    pub session: Option<Session>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_safe_day: Option<Date>,
    pub quote: Option<Quote>,
    /// Where orders fill only at a bar's open, as on paper, the length of a bar.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bar: Option<Duration>,
    /// For a position with exit rules, what its bars have done since the entry. An option whose
    /// exits are on its underlying goes by the underlying's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
}

impl Market {
    /// All that the calendar tells about `contract` at `now`, with no prices yet.
    pub fn new(contract: Contract, instrument: Instrument, now: Time) -> Self {
        let session = instrument.calendar.session_from(now);
        let last_safe_day = instrument.last_safe_day(contract);
        Self {
            contract,
            instrument,
            session,
            last_safe_day,
            quote: None,
            bar: None,
            progress: None,
        }
    }

    #[inline]
    pub fn is_open(&self, now: Time) -> bool {
        self.session.is_some_and(|session| session.contains(now))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quote {
    pub bid: Price,
    pub ask: Price,
    pub at: Time,
}

impl Quote {
    /// From a feed that has only trades.
    #[inline]
    pub fn last(price: Price, at: Time) -> Self {
        Self { bid: price, ask: price, at }
    }

    #[inline]
    pub fn mid(&self) -> Price {
        (self.bid + self.ask).share(1, 2)
    }

    /// What an order on `side` would pay or get.
    #[inline]
    pub fn for_side(&self, side: Side) -> Price {
        match side {
            Side::Buy => self.ask,
            Side::Sell => self.bid,
        }
    }
}

/// A strategy as it stands for the proposal's symbol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    pub name: StrategyName,
    pub timeframe: Timeframe,
    pub disabled: bool,
    /// Whether the owner has accepted its exact text for real money.
    pub activated: bool,
    pub covers_symbol: bool,
    /// The agent judges its trigger, so it never fires by rule.
    pub manual: bool,
    /// Exempt from the trend rule.
    pub reversal: bool,
    pub regime_gate: bool,
    pub max_risk: Option<Money>,
    pub exit_rules: Option<ExitRules>,
    /// From the latest recorded scan of this text of the strategy.
    pub signal: Option<Signal>,
    /// The latest recorded read of the higher timeframes.
    pub trend: Option<Trend>,
    /// How many of an episode's signal days allow entries, if it counts episodes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub episode_days: Option<u16>,
    /// From the latest screen of this text: its day, and which of its episode's days that is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signal_day: Option<(Date, u16)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signal {
    pub timeframe: Timeframe,
    /// When the scanned bar closed.
    pub at: Time,
    /// The side on which the strategy was a candidate.
    pub fired: Option<Side>,
    /// Whether another strategy was a candidate on the other side.
    pub opposed: bool,
    pub in_session: bool,
    pub in_regime: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trend {
    /// When the last bar that it read closed.
    pub at: Time,
    pub allows_long: bool,
    pub allows_short: bool,
}

/// From `start` up to but not including `end`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blackout {
    pub start: Time,
    pub end: Time,
}
