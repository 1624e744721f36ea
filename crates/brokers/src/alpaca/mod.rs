//! Alpaca: US stocks and long options, on its paper or its live host.
//!
//! 1. A stop or a target outlives the day, so every bracket goes as `gtc`.
//! 2. One order of ours may be several of Alpaca's, because a change makes a new order and two
//!    exits for the same shares have to be one `oco`. The kernel only ever sees their sum.
//! 3. All that tells whose an order is lies in Alpaca's own records, so any process can carry on.

mod account;
mod api;
mod chain;
mod exits;
mod orders;
mod prices;
mod send;
mod streams;
mod wire;

use std::{
    ops::Range,
    sync::{Arc, atomic::AtomicBool},
};

use checkrein_kernel::Quote;
use checkrein_market::{
    Bar, Calendar, ChainQuery, Contract, Duration, Instrument, Kind, OptionQuote, Symbol, Time,
    Timeframe,
};
use checkrein_net::Request;

use self::{account::Account, api::Api};
use crate::{
    Broker, Split,
    remote::{AccountSummary, Adapter, CallError, Histories, Line, Link, Need, Rate, Stream, Tags},
};

const PAPER: &str = "https://paper-api.alpaca.markets";
const LIVE: &str = "https://api.alpaca.markets";
const DATA: &str = "https://data.alpaca.markets";

const TRADING_RATE: Rate = Rate { name: "trading", calls: 200, per: Duration::minutes(1) };
/// That of the free plan.
const DATA_RATE: Rate = Rate { name: "data", calls: 200, per: Duration::minutes(1) };
const SPLITS_RATE: Rate = Rate { name: "splits", ..DATA_RATE };

#[derive(Debug)]
pub(crate) struct Alpaca {
    link: Link,
    trading: Api,
    data: Api,
    /// The data host again, so that backing off from a failing lookup holds up no price.
    splits: Api,
    /// Set once the broker has refused the latest bars of all exchanges, as the free plan does.
    is_delayed: AtomicBool,
}

impl Alpaca {
    pub(crate) fn new(link: Link) -> Result<Self, CallError> {
        let host = if link.connection.live { LIVE } else { PAPER };
        let (trading, data) =
            (Api::new(&link, host, TRADING_RATE)?, Api::new(&link, DATA, DATA_RATE)?);
        let splits = Api::new(&link, DATA, SPLITS_RATE)?;
        Ok(Self { link, trading, data, splits, is_delayed: AtomicBool::default() })
    }
}

impl Adapter for Alpaca {
    fn line(&self) -> &Line {
        &self.trading.line
    }

    /// A pair of keys addresses one account.
    fn accounts(&self, need: Need) -> Result<Vec<AccountSummary>, CallError> {
        let account: wire::Account = self.trading.get(Request::get("/v2/account"), need)?;
        let (can_trade, balance) = (account.can_trade(), account.equity);
        let name = account.account_number.unwrap_or_else(|| account.id.clone());
        Ok(vec![AccountSummary { id: account.id, name, balance, can_trade }])
    }

    fn broker(self: Arc<Self>, tags: Tags) -> Box<dyn Broker> {
        Box::new(Account::new(self, tags))
    }

    fn covers(&self, instrument: &Instrument) -> bool {
        instrument.kind != Kind::Future && instrument.calendar == Calendar::UsStocks
    }

    fn quote(
        &self,
        instrument: &Instrument,
        _: Contract,
        need: Need,
    ) -> Result<Option<Quote>, CallError> {
        match instrument.kind {
            Kind::Option => self.option_quote(instrument.symbol, need),
            _ => self.stock_quote(instrument.symbol, need),
        }
    }

    fn bars(
        &self,
        instrument: &Instrument,
        _: Contract,
        timeframe: Timeframe,
        span: Range<Time>,
        need: Need,
    ) -> Result<Vec<Bar>, CallError> {
        let mut found = self.read_bars(&[*instrument], timeframe, span, need)?;
        Ok(found.remove(&instrument.symbol).unwrap_or_default())
    }

    fn histories(
        &self,
        instruments: &[Instrument],
        timeframe: Timeframe,
        span: Range<Time>,
        need: Need,
    ) -> Result<Histories, CallError> {
        self.read_bars(instruments, timeframe, span, need)
    }

    fn chain(&self, query: &ChainQuery, need: Need) -> Result<Vec<OptionQuote>, CallError> {
        self.read_chain(query, need)
    }

    fn latest_split(&self, symbol: Symbol, need: Need) -> Option<Result<Option<Split>, CallError>> {
        Some(self.read_split(symbol, need))
    }

    fn streams(self: Arc<Self>) -> Vec<Box<dyn Stream>> {
        vec![Box::new(streams::Trades(self.clone())), Box::new(streams::Quotes(self))]
    }

    fn advice(&self) -> &'static [&'static str] {
        &[
            "Alpaca holds no stop on an option. Checkrein closes one when its underlying reaches the \
             stop, which it can do only while this machine is awake.",
            "Buying options needs options level 2 at Alpaca, and the stocks in the mandate's options_on.",
            "On Alpaca's free data plan, quotes are those of the IEX exchange alone and option quotes \
             are indicative.",
        ]
    }

    fn discrepancy(
        &self,
        instrument: &Instrument,
        _: Contract,
        need: Need,
    ) -> Result<Option<String>, CallError> {
        let symbol = instrument.symbol;
        let request = Request::get(&format!("/v2/assets/{symbol}"));
        let asset: Option<wire::Asset> = self.trading.get_unless(404, request, need)?;
        let trades = asset.is_some_and(|asset| asset.tradable);
        Ok((!trades).then(|| format!("Alpaca does not trade {symbol}")))
    }
}
