//! What an outside broker's adapter provides, and what it is built from.

use std::{collections::BTreeMap, fmt::Debug, ops::Range, sync::Arc};

use checkrein_kernel::{BrokerKind, Quote};
use checkrein_market::{
    Bar, ChainQuery, Contract, Instrument, Money, OptionQuote, Symbol, Time, Timeframe,
};
use checkrein_store::Home;

use super::{CallError, Connection, Line, Need, Rate, Sink, Tags, budget::Budget};
use crate::{Broker, Clock, Split, alpaca::Alpaca, mcp::Mcp, projectx::ProjectX};

/// One login at one broker. Building it makes no call.
pub trait Adapter: Debug + Send + Sync {
    /// The line that reports are read on.
    fn line(&self) -> &Line;

    /// Logs in, and changes nothing.
    fn accounts(&self, need: Need) -> Result<Vec<AccountSummary>, CallError>;

    /// The connection's account. At [`Cursor::Start`](crate::Cursor) it reads from
    /// [`Connection::since`]. It may be asked to change an order that it has not yet reported.
    fn broker(self: Arc<Self>, tags: Tags) -> Box<dyn Broker>;

    /// Whether this broker has prices for such an instrument.
    fn covers(&self, instrument: &Instrument) -> bool;

    /// The latest price, however old, for when no socket has brought one.
    fn quote(
        &self,
        instrument: &Instrument,
        contract: Contract,
        need: Need,
    ) -> Result<Option<Quote>, CallError>;

    /// Every bar that opens within `span`, in any order and stamped as [`Bar`]s are. The feed asks
    /// for seconds, for 1, 5, 15 or 30 minutes, or for days, and leaves out one that has not closed.
    fn bars(
        &self,
        instrument: &Instrument,
        contract: Contract,
        timeframe: Timeframe,
        span: Range<Time>,
        need: Need,
    ) -> Result<Vec<Bar>, CallError>;

    /// [`bars`](Self::bars) of several instruments of one kind, adjusted for splits. For a future
    /// they are those of the month that is in front at the end of `span`.
    fn histories(
        &self,
        instruments: &[Instrument],
        timeframe: Timeframe,
        span: Range<Time>,
        need: Need,
    ) -> Result<Histories, CallError> {
        let history = |one: &Instrument| {
            Ok((one.symbol, self.bars(one, one.front(span.end), timeframe, span.clone(), need)?))
        };
        instruments.iter().map(history).collect()
    }

    /// The options that can be traded and have a quote, in any order.
    fn chain(&self, _: &ChainQuery, _: Need) -> Result<Vec<OptionQuote>, CallError> {
        Err(CallError::NotSent("it has no option chains".into()))
    }

    /// The stock's split of the last few days, if it had one. `None` if this broker lists no splits.
    fn latest_split(&self, _: Symbol, _: Need) -> Option<Result<Option<Split>, CallError>> {
        None
    }

    /// The sockets that the watcher keeps open, once for each login.
    fn streams(self: Arc<Self>) -> Vec<Box<dyn Stream>> {
        Vec::new()
    }

    /// What the owner must know or set at the broker, in sentences.
    fn advice(&self) -> &'static [&'static str];

    /// How the broker's idea of `contract` differs from ours, if it does.
    fn discrepancy(
        &self,
        _: &Instrument,
        _: Contract,
        _: Need,
    ) -> Result<Option<String>, CallError> {
        Ok(None)
    }
}

/// A symbol without bars may be left out.
pub type Histories = BTreeMap<Symbol, Vec<Bar>>;

/// One socket.
pub trait Stream: Send {
    /// Connects, subscribes and listens for as long as [`Sink::is_wanted`]. After an error it is
    /// called again, with backoff.
    fn listen(&mut self, sink: &Sink) -> Result<(), CallError>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AccountSummary {
    /// As [`Connection::account`] holds it.
    pub id: String,
    pub name: String,
    pub balance: Option<Money>,
    pub can_trade: bool,
}

/// A connection, with the home that its processes share.
#[derive(Debug, Clone)]
pub struct Link {
    pub home: Home,
    pub clock: Arc<dyn Clock>,
    pub connection: Connection,
}

impl Link {
    /// The connection that is stored under `name`.
    pub fn named(home: &Home, clock: &Arc<dyn Clock>, name: &str) -> Result<Self, CallError> {
        let mend = format!("run `checkrein account add {name}` to give its keys");
        match Connection::read(home, name) {
            Ok(Some(connection)) => {
                Ok(Self { home: home.clone(), clock: clock.clone(), connection })
            }
            Ok(None) => Err(CallError::NotSent(format!("{name} has no connection; {mend}"))),
            Err(error) => Err(CallError::NotSent(format!("{error}; {mend}"))),
        }
    }

    pub fn open(self) -> Result<Arc<dyn Adapter>, CallError> {
        match self.connection.broker {
            BrokerKind::Paper => Err(CallError::NotSent("the paper broker takes no keys".into())),
            BrokerKind::ProjectX => Ok(Arc::new(ProjectX::new(self)?)),
            BrokerKind::Mcp => Ok(Arc::new(Mcp::new(self))),
            BrokerKind::Alpaca => Ok(Arc::new(Alpaca::new(self)?)),
        }
    }

    pub fn line(&self, rate: Rate) -> Line {
        let Self { home, clock, connection } = self;
        let file = format!("{}-{}.json", connection.login(), rate.name);
        let (disk, path) = (home.disk().clone(), home.path().join("rates").join(file));
        Line {
            budget: Budget { disk, clock: clock.clone(), path, rate },
            secrets: [connection.secret.clone(), connection.key.clone()],
        }
    }

    /// Logs in and finds the connection's account. It changes nothing at the broker.
    pub fn check(self) -> Result<AccountSummary, CallError> {
        let id = self.connection.account.clone();
        let accounts = self.open()?.accounts(Need::patient())?;
        let gone = || CallError::Refused(format!("the broker no longer lists account {id}"));
        accounts.into_iter().find(|account| account.id == id).ok_or_else(gone)
    }
}

/// A connection's name, and what came of logging in with it.
pub type LoginCheck = (String, Result<AccountSummary, CallError>);

/// [`Link::check`] for each connection of the home.
pub fn check_logins(home: &Home, clock: &Arc<dyn Clock>) -> Vec<LoginCheck> {
    let check = |name: String| {
        let checked = Link::named(home, clock, &name).and_then(Link::check);
        (name, checked)
    };
    Connection::names(home).into_iter().map(check).collect()
}
