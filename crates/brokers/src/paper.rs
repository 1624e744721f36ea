//! The paper broker. It keeps its own book in its own log, as a real broker would.
//!
//! It has no process of its own: each call first trades the bars that closed since the last.

mod splits;

use std::{error::Error, ops::ControlFlow, path::Path, sync::Arc};

use checkrein_kernel::{
    Admitted, Answer, BrokerPosition, Fills, LimitFill, Mandate, Market, Quote, Request,
};
use checkrein_market::{Catalog, Contract, Duration, Instrument, Kind, Money, Price, Side, Time};
use checkrein_sim::{Book, Candle, Resting, Update};
use checkrein_store::{Disk, Fold, Head, Lock, Log, LogError};
use serde::{Deserialize, Serialize};

use self::splits::Splitting;
use crate::{Broker, BrokerError, Clock, Cursor, EndedOrder, Execution, Feed, Orders, Report};

/// Its lock is held only for one call, so this is long.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(5);
/// How many hours of quiet bars a new process may have to trade again.
const REVISIT: Duration = Duration::hours(6);
/// No option fills on an older quote.
const QUOTE_AGE: Duration = Duration::minutes(1);

#[derive(Debug, Default, Serialize, Deserialize)]
struct Folded {
    now: Time,
    book: Book,
    /// When each lot last filled or split.
    counted: Vec<(Contract, Time)>,
}

/// All that one call changed, so that a crash never leaves half a bar traded.
#[derive(Debug, Serialize, Deserialize)]
struct Record {
    at: Time,
    /// They come before the updates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    splits: Vec<Splitting>,
    updates: Vec<Update>,
}

impl Fold for Folded {
    type Record = Record;
    const VERSION: u32 = 2;

    fn apply(&mut self, record: &Record) {
        self.now = self.now.max(record.at);
        record.splits.iter().for_each(|split| split.apply(&mut self.book));
        record.updates.iter().for_each(|update| self.book.apply(update));
        self.note_counts(record);
    }
}

#[derive(Debug)]
pub struct Paper {
    log: Log<Folded>,
    clock: Arc<dyn Clock>,
    feed: Arc<dyn Feed>,
    catalog: Catalog,
    fills: Fills,
    starting_balance: Money,
    holdings: Vec<BrokerPosition>,
    /// The last bar close that was traded in each contract, while the log stays at this head.
    traded: (Head, Vec<(Contract, Time)>),
    /// When splits were last ruled out or carried out.
    splits_checked: Option<Time>,
    /// Stocks that are only ordered and may have split. Their bars wait to be traded.
    waiting: Vec<Contract>,
}

impl Paper {
    /// Keeps its book in `folder`.
    pub fn new(
        disk: Arc<dyn Disk>,
        folder: &Path,
        clock: Arc<dyn Clock>,
        feed: Arc<dyn Feed>,
    ) -> Self {
        let log = Log::new(disk, folder.join("paper-broker.jsonl"));
        let (catalog, fills, starting_balance, holdings, traded) = Default::default();
        Self {
            log,
            clock,
            feed,
            catalog,
            fills,
            starting_balance,
            holdings,
            traded,
            splits_checked: None,
            waiting: Vec::new(),
        }
    }

    /// Locks the book and brings it up to the present.
    fn catch_up(&mut self) -> Result<(Lock, Time), Box<dyn Error>> {
        let lock = self.log.lock(PATIENCE)?;
        self.log.refresh()?;
        if self.traded.0 != self.log.head() {
            self.traded = (self.log.head(), Vec::new());
        }
        let now = self.clock.now().max(self.log.state().now);
        let (mut book, mut updates) = (self.log.state().book.clone(), Vec::new());
        let ordered = book.orders.iter().map(|order| order.listing.contract);
        let mut contracts: Vec<_> =
            book.lots.iter().map(|lot| lot.contract).chain(ordered).collect();
        contracts.sort();
        contracts.dedup();
        let splits = self.split(&mut book, &contracts, now, &mut |update| updates.push(update))?;
        contracts.retain(|contract| !self.waiting.contains(contract));
        for contract in contracts {
            self.trade(&mut book, contract, now, &mut |update| updates.push(update));
        }
        self.record(Record { at: now, splits, updates })?;
        Ok((lock, now))
    }

    fn trade(
        &mut self,
        book: &mut Book,
        contract: Contract,
        now: Time,
        emit: &mut impl FnMut(Update),
    ) {
        let instrument = self.catalog.get(contract.symbol);
        let rolled = roll_time(&instrument, contract, self.log.state().now, now);
        let live = |book: &Book| -> Vec<Resting> {
            book.orders
                .iter()
                .filter(|order| order.listing.contract == contract && !order.listing.held)
                .copied()
                .collect()
        };
        let buys = || live(book).iter().any(|order| order.listing.side == Side::Buy);
        if let Some(quote) = self.option_quote(&instrument, contract, now) {
            let price = if buys() { quote.ask } else { quote.bid };
            let candle = Candle::flat(price, now);
            if instrument.calendar.session_at(now).is_some_and(|it| it.open <= quote.at)
                && now - quote.at <= QUOTE_AGE
            {
                // Crossing the spread is its slippage.
                let fills = Fills { slippage_ticks: 0, limit: LimitFill::Touch };
                book.trade(contract, &instrument, fills, &candle, emit);
            }
        } else if let Some(oldest) = live(book).iter().map(|order| order.since).min() {
            let mut reached = self.traded_until(contract, oldest);
            let Ok(bars) = self.feed.bars(&instrument, None, reached, rolled.unwrap_or(now)) else {
                return;
            };
            for bar in bars.iter() {
                let opens;
                (opens, reached) = instrument.calendar.bar_span(bar.time, bars.timeframe());
                // Extended hours trigger nothing.
                let candle = Candle::new(&bar, opens)
                    .filter(|_| instrument.calendar.trades_during((opens, reached)));
                candle
                    .iter()
                    .for_each(|candle| book.trade(contract, &instrument, self.fills, candle, emit));
            }
            self.traded.1.retain(|(traded, _)| *traded != contract);
            self.traded.1.push((contract, reached));
            for order in live(book).into_iter().filter(|order| reached - order.since > REVISIT) {
                book.update(Update::Rested(Resting { since: reached, ..order }), emit);
            }
        }
        book.expire(contract, now, emit);
        if let Some(at) = rolled {
            let last = || {
                let bars = self.feed.bars(&instrument, None, at - Duration::hours(7 * 24), at);
                Price::from_f64(bars.ok()?.last()?.close)
            };
            book.settle(contract, &instrument, at, last, emit);
        }
    }

    /// Trades the open of the bar that is under way, if the feed knows it.
    fn trade_open(
        &self,
        book: &mut Book,
        contract: Contract,
        now: Time,
        emit: &mut impl FnMut(Update),
    ) {
        let instrument = self.catalog.get(contract.symbol);
        if let Some(open) = self.feed.open_under_way(&instrument, now) {
            book.trade(contract, &instrument, self.fills, &open, emit);
        }
    }

    /// An option seldom trades, so where the feed has its bid and ask, it fills on those.
    fn option_quote(
        &self,
        instrument: &Instrument,
        contract: Contract,
        now: Time,
    ) -> Option<Quote> {
        let quote =
            (instrument.kind == Kind::Option).then(|| self.feed.quote(instrument, contract, now));
        quote.flatten().filter(|quote| quote.bid < quote.ask)
    }

    /// The last bar close that was traded in `contract`, if that is after `at_least`.
    fn traded_until(&self, contract: Contract, at_least: Time) -> Time {
        let traded = self.traded.1.iter().find(|(traded, _)| *traded == contract);
        traded.map_or(at_least, |&(_, time)| time.max(at_least))
    }

    fn record(&mut self, record: Record) -> Result<(), LogError> {
        if !record.updates.is_empty() || !record.splits.is_empty() {
            self.log.push(&record);
            // Should the write fail, the head goes back and those bars are traded again.
            self.traded.0 = self.log.head();
            self.log.commit()?;
        }
        Ok(())
    }

    fn history(&self, since: Cursor) -> Result<(Vec<Execution>, Vec<EndedOrder>), LogError> {
        let from = if let Cursor::Log(head) = since { head } else { Head::default() };
        let (mut executions, mut ended) = (Vec::<Execution>::new(), Vec::new());
        if from == self.log.head() {
            return Ok((executions, ended));
        }
        self.log.read_from(from, |line| {
            let Record { at, updates, .. } = line.record()?;
            for (id, update) in (line.head.lines << 16..).zip(updates) {
                match update {
                    Update::Filled(fill) => executions.push(Execution { id, fill }),
                    // A fill and the end of its order are always in the same record.
                    Update::Ended { order, how } => {
                        ended.push(EndedOrder { id: order, at, how, filled: 0 })
                    }
                    Update::Rested(_) => {}
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok((executions, ended))
    }

    fn positions(&self) -> Vec<BrokerPosition> {
        let book = &self.log.state().book;
        let with_ours = |holding: &BrokerPosition| BrokerPosition {
            size: holding.size.map(|size| size + book.held(holding.contract)),
            ..*holding
        };
        let others = book
            .lots
            .iter()
            .filter(|lot| self.holdings.iter().all(|holding| holding.contract != lot.contract));
        let others =
            others.map(|lot| BrokerPosition { contract: lot.contract, size: Some(lot.size) });
        self.holdings.iter().map(with_ours).chain(others).collect()
    }
}

/// When `contract` stopped being the front month, if it has by `now`. It still was at `from`.
fn roll_time(instrument: &Instrument, contract: Contract, from: Time, now: Time) -> Option<Time> {
    if instrument.front(now) == contract {
        return None;
    }
    let calendar = instrument.calendar;
    let day_ends = std::iter::successors(Some(from), |&time| {
        Some(calendar.whole_day(calendar.trading_day(time)).close)
    });
    day_ends.take_while(|&time| time <= now).find(|&time| instrument.front(time) != contract)
}

impl Broker for Paper {
    fn configure(&mut self, mandate: &Mandate, catalog: &Catalog) {
        self.catalog.clone_from(catalog);
        (self.fills, self.starting_balance) =
            (mandate.fills, mandate.starting_balance.unwrap_or_default());
        let holdings = mandate
            .holdings
            .iter()
            .map(|(&contract, &size)| BrokerPosition { contract, size: Some(size) });
        self.holdings = holdings.collect();
    }

    fn report(&mut self, since: Cursor) -> Result<Report, BrokerError> {
        let failed =
            |error: Box<dyn Error>| BrokerError(format!("the paper broker's book: {error}"));
        let (_lock, now) = self.catch_up().map_err(failed)?;
        let (executions, ended) = self.history(since).map_err(|error| failed(error.into()))?;
        let book = &self.log.state().book;
        let working = book.orders.iter().map(|order| order.listing).collect();
        let balance = self.starting_balance + book.realised;
        let kind = |contract: Contract| self.catalog.get(contract.symbol).kind;
        Ok(Report {
            time: now,
            settled: now,
            positions: Some(self.positions()),
            orders: Some(Orders { working, ended, foreign: Vec::new() }),
            executions,
            balance: Some(balance),
            buying_power: Some(book.buying_power(balance, kind)),
            cursor: Cursor::Log(self.log.head()),
        })
    }

    fn send(&mut self, admitted: Admitted) -> Answer {
        let (_lock, now) = match self.catch_up() {
            Ok(caught_up) => caught_up,
            Err(error) => return Answer::Rejected(error.to_string()),
        };
        let market =
            |contract: Contract| Market::new(contract, self.catalog.get(contract.symbol), now);
        let (mut book, mut updates) = (self.log.state().book.clone(), Vec::new());
        if let Request::Amend { order, .. } = *admitted.request()
            && let Some(&resting) = book.order(order)
        {
            // Its new terms must not be tried on the bars that its old ones have been through.
            let since = self.traded_until(resting.listing.contract, resting.since);
            book.apply(&Update::Rested(Resting { since, ..resting }));
        }
        let emit = &mut |update| updates.push(update);
        if let Some(contract) = book.cancels_exit(admitted.request()) {
            self.trade_open(&mut book, contract, now, emit);
        }
        let taken = book.take(admitted.request(), market, now, emit);
        match (self.record(Record { at: now, splits: Vec::new(), updates }), taken) {
            (Err(error), _) => Answer::Unknown(error.to_string()),
            (Ok(()), Err(rejection)) => Answer::Rejected(rejection.to_string()),
            (Ok(()), Ok(())) => Answer::Accepted,
        }
    }
}
