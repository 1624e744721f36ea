//! The owner's rules for one account.

mod discipline;
mod file;
mod limits;
mod preset;

use std::collections::BTreeMap;

use checkrein_market::{Calendar, Contract, Duration, Instrument, Money, Percent, Symbol};
use serde::{Deserialize, Serialize};

pub use self::{
    discipline::{Discipline, LossStreak, Throttle},
    file::{MandateError, MandateFile},
    limits::{Limits, RiskLimit, SizeLimit},
    preset::Preset,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mandate {
    /// The `accountId` of tool calls.
    pub id: u64,
    pub broker: BrokerKind,
    /// The owner's word that no real money, and no paid evaluation, rides on this account.
    #[serde(default)]
    pub practice: bool,
    pub starting_balance: Option<Money>,
    pub instruments: Vec<Symbol>,
    /// Stocks whose options may be bought.
    #[serde(default)]
    pub options_on: Vec<Symbol>,
    /// What the owner holds for the long term, and Checkrein never touches.
    #[serde(default)]
    pub holdings: BTreeMap<Contract, i64>,
    pub approval: Option<Approval>,
    /// The prop profile that this account is evaluated under.
    pub prop: Option<String>,
    pub limits: Limits,
    #[serde(default)]
    pub discipline: Discipline,
    #[serde(default)]
    pub fills: Fills,
    #[serde(default)]
    pub tickets: Tickets,
    /// Whose days the daily limits follow. By default, that of the first future or else stock.
    pub calendar: Option<Calendar>,
    /// Earlier mandates that still bind today. An entry has to satisfy them all, which is how a
    /// tighter rule applies at once and a looser one waits.
    #[serde(skip)]
    pub superseded: Vec<Mandate>,
}

impl Mandate {
    pub fn is_real(&self) -> bool {
        self.broker != BrokerKind::Paper && !self.practice
    }

    /// This mandate and those it has not yet replaced.
    #[inline]
    pub fn in_force(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.superseded)
    }

    #[inline]
    pub fn needs_approval(&self) -> bool {
        self.in_force().any(|mandate| mandate.is_real() || mandate.approval == Some(Approval::Each))
    }

    #[inline]
    pub(crate) fn allows(&self, instrument: &Instrument) -> bool {
        self.instruments.contains(&instrument.symbol)
            || underlying(instrument).is_some_and(|root| self.options_on.contains(&root))
    }

    /// The restricted symbol that covers `instrument`: its own, or an option's underlying.
    #[inline]
    pub(crate) fn restriction(&self, instrument: &Instrument) -> Option<Symbol> {
        let covers = |&symbol: &Symbol| {
            symbol == instrument.symbol || Some(symbol) == underlying(instrument)
        };
        self.limits.restricted.iter().copied().find(covers)
    }
}

fn underlying(instrument: &Instrument) -> Option<Symbol> {
    instrument.option_terms().map(|terms| terms.root)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BrokerKind {
    Paper,
    ProjectX,
    Alpaca,
    Mcp,
}

impl BrokerKind {
    /// Whether it refuses a stop while an entry works in the same contract, as a wash trade.
    #[inline]
    pub(crate) fn bars_stops_beside_entries(self) -> bool {
        self == Self::Alpaca
    }
}

impl std::fmt::Display for BrokerKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Approval {
    /// Every entry needs a ticket or an arm, as on a real account.
    Each,
}

/// How paper accounts and backtests fill. Every account's risk allows for this slippage.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fills {
    pub slippage_ticks: u32,
    pub limit: LimitFill,
}

impl Default for Fills {
    fn default() -> Self {
        Self { slippage_ticks: 1, limit: LimitFill::Through }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LimitFill {
    /// Only when the price trades beyond the limit.
    Through,
    Touch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tickets {
    /// From when the ticket is made, or from the open that it waits for.
    pub expiry: Duration,
    /// How far the price may move between the ticket and the order.
    pub tolerance: Percent,
    /// The same, for a ticket that waits for the next open.
    pub gap_tolerance: Percent,
}

impl Default for Tickets {
    fn default() -> Self {
        let (tolerance, gap_tolerance) = (Percent::new(2, 1), Percent::new(1, 0));
        Self { expiry: Duration::minutes(10), tolerance, gap_tolerance }
    }
}
