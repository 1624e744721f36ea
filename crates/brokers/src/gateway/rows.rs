//! A gateway's records, as they come.

use checkrein_kernel::{Ending, OrderKind, Quote};
use checkrein_market::{Bar, Instrument, Kind, Money, Price, Side, Time, Timeframe};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::remote::{AccountSummary, CallError, Sender, Tags};

/// What was given for a list. One that is null or absent is unknown, and never empty.
#[derive(Debug)]
pub(crate) struct Rows(pub(crate) Value);

impl Rows {
    pub(crate) fn under(key: &str, mut reply: Value) -> Self {
        Self(reply.get_mut(key).map(Value::take).unwrap_or_default())
    }

    /// `None` unless every row can be read.
    pub(crate) fn whole<T: DeserializeOwned>(self) -> Option<Vec<T>> {
        serde_json::from_value(self.0).ok()
    }

    pub(super) fn orders(self) -> Option<Vec<OrderRow>> {
        self.whole()
    }

    pub(super) fn trades(self) -> Option<Vec<TradeRow>> {
        self.whole()
    }
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "u8")]
pub(super) struct SideCode(pub(super) Side);

impl TryFrom<u8> for SideCode {
    type Error = u8;

    fn try_from(code: u8) -> Result<Self, u8> {
        [Side::Buy, Side::Sell].get(usize::from(code)).copied().map(Self).ok_or(code)
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct OrderRow {
    pub(super) id: i64,
    pub(super) contract_id: String,
    pub(super) creation_timestamp: Time,
    update_timestamp: Option<Time>,
    status: u8,
    r#type: u8,
    pub(super) side: SideCode,
    pub(super) size: u32,
    limit_price: Option<f64>,
    stop_price: Option<f64>,
    fill_volume: Option<u32>,
    custom_tag: Option<String>,
}

impl OrderRow {
    const SUSPENDED: u8 = 8;

    pub(super) fn sender(&self, tags: &Tags) -> Sender {
        tags.sender(self.custom_tag.as_deref().unwrap_or_default())
    }

    pub(super) fn changed(&self) -> Time {
        self.update_timestamp.unwrap_or(self.creation_timestamp)
    }

    pub(super) fn filled(&self) -> u32 {
        self.fill_volume.unwrap_or(if self.ending() == Some(Ending::Filled) {
            self.size
        } else {
            0
        })
    }

    /// A status that we do not know counts as working.
    pub(super) fn ending(&self) -> Option<Ending> {
        match self.status {
            2 => Some(Ending::Filled),
            3 => Some(Ending::Cancelled),
            4 => Some(Ending::Expired),
            5 => Some(Ending::Rejected),
            _ => None,
        }
    }

    /// With a price of zero where there is none yet.
    pub(super) fn kind(&self) -> OrderKind {
        let price = |price: Option<f64>| price.and_then(Price::from_f64).unwrap_or_default();
        match self.r#type {
            // Stop-limit, stop and trailing stop; limit, and those that join the bid or ask.
            3..=5 => OrderKind::Stop(price(self.stop_price)),
            1 | 6 | 7 => OrderKind::Limit(price(self.limit_price)),
            _ => OrderKind::Market,
        }
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.status == Self::SUSPENDED || self.kind().price() == Some(Price::ZERO)
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TradeRow {
    pub(super) id: u64,
    pub(super) order_id: i64,
    pub(super) contract_id: String,
    pub(super) creation_timestamp: Time,
    pub(super) price: f64,
    pub(super) side: SideCode,
    pub(super) size: u32,
    fees: Option<f64>,
    /// Charged on top of `fees`.
    commissions: Option<f64>,
    #[serde(default)]
    pub(super) voided: bool,
}

impl TradeRow {
    pub(super) fn cost(&self) -> Option<Money> {
        Money::from_f64(self.fees.unwrap_or_default() + self.commissions.unwrap_or_default())
    }
}

/// Its size is left unread, so that one bad row spoils no other.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PositionRow {
    pub(super) contract_id: String,
    #[serde(default)]
    r#type: Value,
    #[serde(default)]
    size: Value,
}

impl PositionRow {
    pub(super) fn size(&self) -> Option<i64> {
        match (self.r#type.as_u64(), self.size.as_i64()?) {
            (_, 0) => Some(0),
            (Some(1), size @ 1..) => Some(size),
            (Some(2), size @ 1..) => Some(-size),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ContractRow {
    pub(crate) id: String,
    pub(crate) name: String,
    tick_size: f64,
    tick_value: f64,
    pub(crate) active_contract: bool,
}

impl ContractRow {
    /// How it differs from `ours` in what risk is worked out from.
    pub(crate) fn difference(&self, ours: &Instrument) -> Option<String> {
        let Self { tick_size, tick_value, .. } = *self;
        let (symbol, tick, value) = (ours.symbol, ours.tick, ours.tick_value());
        let agrees =
            Price::from_f64(tick_size) == Some(tick) && Money::from_f64(tick_value) == Some(value);
        (!agrees).then(|| format!(
            "{symbol} moves in ticks of {tick_size} worth ${tick_value} there, not {tick} worth ${value}; \
             the owner corrects that in the mandate's [instruments.{symbol}]"
        ))
    }

    /// All that `account check` should tell of it.
    pub(crate) fn discrepancy(&self, ours: &Instrument) -> Option<String> {
        let is_idle = ours.kind == Kind::Future && !self.active_contract;
        let idle =
            || "the broker does not have this month active, and may refuse its orders".into();
        self.difference(ours).or_else(|| is_idle.then(idle))
    }
}

pub(crate) fn contracts(rows: Rows) -> Result<Vec<ContractRow>, CallError> {
    rows.whole().ok_or_else(CallError::garbled)
}

pub(crate) fn accounts(rows: Rows) -> Result<Vec<AccountSummary>, CallError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Row {
        id: i64,
        name: String,
        balance: Option<f64>,
        can_trade: bool,
        mcp_trading_allowed: Option<bool>,
    }
    let summary = |row: Row| AccountSummary {
        id: row.id.to_string(),
        name: row.name,
        balance: row.balance.and_then(Money::from_f64),
        can_trade: row.can_trade && row.mcp_trading_allowed != Some(false),
    };
    Ok(rows.whole().ok_or_else(CallError::garbled)?.into_iter().map(summary).collect())
}

/// A daily bar comes stamped with some time of its trading day.
pub(crate) fn bars(
    rows: Rows,
    instrument: &Instrument,
    timeframe: Timeframe,
) -> Result<Vec<Bar>, CallError> {
    #[derive(Deserialize)]
    struct Row {
        t: Time,
        o: f64,
        h: f64,
        l: f64,
        c: f64,
        v: Option<f64>,
    }
    let bar = |Row { t, o, h, l, c, v }| {
        let is_stamped = timeframe.is_intraday() || Time::from_date(t.utc_date()) == t;
        let time = if is_stamped { t } else { Time::from_date(instrument.calendar.trading_day(t)) };
        Bar { time, open: o, high: h, low: l, close: c, volume: v.unwrap_or(f64::NAN) }
    };
    Ok(rows.whole().ok_or_else(CallError::garbled)?.into_iter().map(bar).collect())
}

/// A quote, or only what has changed in it.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct QuoteFields {
    last_price: Option<f64>,
    best_bid: Option<f64>,
    best_ask: Option<f64>,
    timestamp: Option<Time>,
    last_updated: Option<Time>,
}

impl QuoteFields {
    /// Takes in `change`, unless it is older or moves no price. One with no time is from `now`.
    pub(crate) fn merge(&mut self, change: Self, now: Time) {
        let at = change.at().unwrap_or(now);
        if Some(at) >= self.at()
            && change.last_price.or(change.best_bid).or(change.best_ask).is_some()
        {
            *self = Self {
                last_price: change.last_price.or(self.last_price),
                best_bid: change.best_bid.or(self.best_bid),
                best_ask: change.best_ask.or(self.best_ask),
                timestamp: Some(at),
                last_updated: None,
            };
        }
    }

    /// The last trade stands in while the book is one-sided or crossed.
    pub(crate) fn quote(&self) -> Option<Quote> {
        let price =
            |price: Option<f64>| price.and_then(Price::from_f64).filter(|&p| p != Price::ZERO);
        let book = price(self.best_bid).zip(price(self.best_ask)).filter(|(bid, ask)| bid <= ask);
        let (bid, ask) = book.or(price(self.last_price).map(|last| (last, last)))?;
        Some(Quote { bid, ask, at: self.at()? })
    }

    fn at(&self) -> Option<Time> {
        self.timestamp.max(self.last_updated)
    }
}

/// The code and message of a reply that says it failed.
pub(super) fn failure(reply: &Value) -> Result<Option<(i64, &str)>, CallError> {
    let message = reply.get("errorMessage").and_then(Value::as_str).unwrap_or_default();
    let code = reply.get("errorCode").and_then(Value::as_i64);
    match (reply.get("success").and_then(Value::as_bool), code) {
        (Some(true), Some(0) | None) => Ok(None),
        (Some(false), Some(code @ 1..)) => Ok(Some((code, message))),
        _ => Err(CallError::garbled()),
    }
}

pub(super) fn worded(meaning: &str, code: i64, message: &str) -> String {
    match message {
        "" => format!("{meaning} (code {code})"),
        message => format!("{meaning} (code {code}): {message}"),
    }
}
