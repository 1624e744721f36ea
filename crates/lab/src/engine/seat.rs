//! One symbol's place in a run: how far its bars have got, and what the kernel is told of it.

use checkrein_kernel::{Band, Calm, ExitReason, Facts, Market, Progress, Quote, Trade};
use checkrein_market::{Price, Time, Timeframe};
use checkrein_sim::{Candle, Print};

use super::{Closed, Origin, account::Account, candidates::Candidates};
use crate::{
    frame::{Frame, Timeline},
    tape::Tape,
};

/// Bars searched for a price before the time is looked at again.
const STRIDE: usize = 128;
/// Bars brought into the cache at a time.
const PRELOAD: usize = 512;

pub(super) struct Seat<'a> {
    tape: &'a Tape,
    line: Timeline<'a>,
    pub(super) candidates: Candidates<'a>,
    /// As of the last look, but for its quote, which only the facts have.
    pub(super) market: Market,
    /// Whether the facts have had it since the day last turned.
    is_shown: bool,
    /// Until when the market's session and contract stand.
    market_lasts: Time,
    /// How many bars had closed at the last look, and a guess at how many will have at the next.
    closed: usize,
    guess: usize,
    preloaded: usize,
    /// Whether anything is held or working. The fields below mean something only then.
    pub(super) is_busy: bool,
    band: Band,
    origin: Origin,
    entry_row: usize,
    next_break: Time,
    timeframe: Timeframe,
    /// For a position whose exit rules read its strategy's bars, those and the next to close.
    reading: Option<(&'a Frame, usize)>,
}

impl<'a> Seat<'a> {
    pub(super) fn new(tape: &'a Tape, candidates: Candidates<'a>) -> Self {
        let (line, instrument) = (tape.finest.timeline(), tape.instrument);
        Self {
            tape,
            line,
            candidates,
            market: Market::new(instrument.symbol.into(), instrument, Time::default()),
            is_shown: false,
            market_lasts: Time::MIN,
            closed: 0,
            guess: 0,
            preloaded: 0,
            is_busy: false,
            band: Band::NONE,
            origin: Origin::default(),
            entry_row: 0,
            next_break: Time::MAX,
            timeframe: tape.finest.bars.timeframe(),
            reading: None,
        }
    }

    /// Notes that an entry was sent at `now`.
    #[inline]
    pub(super) fn entered(&mut self, origin: Origin, timeframe: Timeframe, now: Time) {
        let breaks = &self.tape.breaks;
        let next_break = breaks.get(breaks.partition_point(|&at| at <= now));
        self.next_break = next_break.copied().unwrap_or(Time::MAX);
        (self.is_busy, self.origin, self.timeframe) = (true, origin, timeframe);
    }

    /// For a run that follows another, which has just fetched the same bars.
    pub(super) fn never_preload(&mut self) {
        self.preloaded = usize::MAX;
    }

    /// Puts its market in `place`, ahead of any that is out of date. Most often it is there already.
    #[inline]
    pub(super) fn show(&mut self, facts: &mut Facts, place: usize) {
        let (Market { contract, progress, .. }, quote) = (self.market, self.quote(facts.now));
        match facts.markets.get_mut(place) {
            Some(shown) if self.is_shown && shown.contract.symbol == contract.symbol => {
                (shown.quote, shown.progress) = (quote, progress);
            }
            _ => self.show_afresh(facts, place),
        }
    }

    #[cold]
    fn show_afresh(&mut self, facts: &mut Facts, place: usize) {
        facts.markets.truncate(place);
        facts.markets.push(Market { quote: self.quote(facts.now), ..self.market });
        self.is_shown = true;
    }

    /// Finds the prices at which nothing happens to it, and returns until when that holds.
    #[inline(never)]
    pub(super) fn rest(&mut self, account: &Account, calm: &Calm) -> Time {
        let (Account { state, facts, book, .. }, contract) = (account, self.market.contract);
        let (band, expires) = book.calm(contract);
        self.band = band.and(calm.band(state, facts, contract));
        let read = self.reading.map_or(Time::MAX, |(frame, row)| frame.timeline().closes(row));
        calm.until.min(expires).min(self.next_break).min(read)
    }

    /// When the first bar that leaves the band closes, if that is before `horizon`.
    #[inline(never)]
    pub(super) fn first_stir(&mut self, horizon: Time) -> Option<Time> {
        let mut start = self.closed;
        while self.line.closes(start) < horizon {
            if let Some(row) = self.tape.first_outside(start..start + STRIDE, self.band) {
                self.guess = row + 1;
                return Some(self.line.closes(row)).filter(|&closes| closes < horizon);
            }
            start += STRIDE;
        }
        None
    }

    /// The first time from `time` on at which a bar opens or closes.
    #[inline]
    pub(super) fn moment_from(&mut self, time: Time) -> Time {
        let before = Time::from_millis(time.millis() - 1);
        let row = self.line.closed_by(before, self.closed);
        let opens = Some(self.line.opens(row)).filter(|&opens| opens >= time);
        self.guess = row + 1;
        opens.unwrap_or(self.line.closes(row))
    }

    /// Trades the last bar to have closed, the others having been calm, and settles a roll.
    /// `keep` is given the trade that this closes.
    #[inline(never)]
    pub(super) fn catch_up(&mut self, account: &mut Account, keep: &mut impl FnMut(Closed)) {
        let (now, fills, seen) = (account.facts.now, account.mandate.fills, self.closed);
        let (contract, instrument) = (self.market.contract, &self.tape.instrument);
        self.seek(now.min(self.next_break), self.guess);
        if account.book.held(contract) == 0 {
            self.entry_row = self.closed.saturating_sub(1);
        }
        let mut closed = false;
        let (book, mut hear) = account.listen(|trade| {
            closed = true;
            keep(self.record_of(trade));
        });
        if let Some(candle) = self.last_candle().filter(|_| self.closed > seen) {
            book.trade(contract, instrument, fills, &candle, &mut hear);
        }
        book.expire(contract, now, &mut hear);
        let rolls = self.next_break <= now;
        if rolls {
            book.settle(contract, instrument, self.next_break, || self.last_price(), &mut hear);
        }
        drop(hear);
        if closed {
            account.review();
        }
        self.is_busy = account.has_exposure_in(contract);
        if self.is_busy {
            self.follow_day(now, true);
            self.read_progress(account);
        } else {
            (self.reading, self.market.progress) = (None, None);
        }
    }

    /// Trades the open of the bar that is under way, if one is. Returns the trade that this closes.
    pub(super) fn trade_open(&mut self, account: &mut Account) -> Option<Closed> {
        let (row, instrument, fills) = (self.closed, &self.tape.instrument, account.mandate.fills);
        let span = (self.line.opens(row), self.line.closes(row));
        let open = *self.tape.finest.bars.open.get(row)?;
        let open = Candle::under_way(open, span, instrument.calendar, account.facts.now)?;
        let mut closed = None;
        let (book, mut hear) = account.listen(|trade| closed = Some(self.record_of(trade)));
        book.trade(self.market.contract, instrument, fills, &open, &mut hear);
        drop(hear);
        let closed = Closed { exit_row: row as u32, ..closed? };
        account.review();
        account.read_lists();
        (self.reading, self.market.progress) = (None, None);
        Some(closed)
    }

    /// Brings the market up to `now`. `guess` is how many bars are thought to have closed.
    #[inline]
    pub(super) fn look(&mut self, now: Time, guess: usize) {
        self.seek(now, guess);
        // Only where trades come close together is the next one likely to be in these bars.
        if self.closed + STRIDE > self.preloaded {
            let end =
                self.closed + if self.closed < self.preloaded + PRELOAD { PRELOAD } else { 0 };
            self.tape.preload(self.preloaded.max(self.closed)..end);
            self.preloaded = end;
        }
        self.follow_day(now, false);
    }

    #[inline]
    fn follow_day(&mut self, now: Time, keeps_contract: bool) {
        if now >= self.market_lasts {
            self.turn_day(now, keeps_contract);
        }
    }

    #[cold]
    fn turn_day(&mut self, now: Time, keeps_contract: bool) {
        let (instrument, progress) = (self.tape.instrument, self.market.progress);
        let contract = if keeps_contract { self.market.contract } else { instrument.front(now) };
        let bar = Some(self.tape.finest.bars.timeframe().duration());
        self.market = Market { progress, bar, ..Market::new(contract, instrument, now) };
        self.is_shown = false;
        let day = instrument.calendar.whole_day(instrument.calendar.trading_day(now));
        self.market_lasts = self.market.session.map_or(now, |session| session.close.min(day.close));
    }

    #[inline]
    fn seek(&mut self, now: Time, guess: usize) {
        let has_closed = guess > self.closed && self.line.closes(guess - 1) <= now;
        self.closed = self.line.closed_by(now, if has_closed { guess } else { self.closed });
    }

    /// `None` for a bar in extended hours, which triggers nothing.
    #[inline]
    fn last_candle(&self) -> Option<Candle> {
        let row = self.closed.checked_sub(1)?;
        let opens = self.line.opens(row);
        let is_regular = self.market.is_open(opens)
            || self.tape.instrument.calendar.trades_during((opens, self.line.closes(row)));
        Candle::from_columns(&self.tape.finest.bars, row, opens).filter(|_| is_regular)
    }

    #[inline]
    fn last_price(&self) -> Option<Price> {
        Price::from_f64(*self.tape.finest.bars.close.get(self.closed.checked_sub(1)?)?)
    }

    #[inline]
    fn quote(&self, now: Time) -> Option<Quote> {
        let (bars, line) = (&self.tape.finest.bars, self.line);
        let close = |row: usize| Some(Print { price: *bars.close.get(row)?, at: line.closes(row) });
        let open = |row: usize| Some(Print { price: *bars.open.get(row)?, at: line.opens(row) });
        let (last, next) = (self.closed.checked_sub(1).and_then(close), open(self.closed));
        let is_intraday = bars.timeframe().is_intraday();
        checkrein_sim::quote(last, next, is_intraday, || self.market.session, now)
    }

    #[inline]
    fn read_progress(&mut self, account: &Account) {
        let position = account.state.position(self.market.contract);
        let Some(position) = position.filter(|held| held.exit_rules.is_some_and(|r| r.read_bars()))
        else {
            return (self.reading, self.market.progress) = (None, None);
        };
        if self.reading.is_none() {
            let (opened_at, known) = (position.trade.opened_at, self.origin.row as usize);
            let frame = self.tape.frame(self.timeframe);
            self.reading = frame.map(|frame| (frame, frame.timeline().closed_by(opened_at, known)));
        }
        let Some((frame, row)) = &mut self.reading else { return };
        while frame.timeline().closes(*row) <= account.facts.now {
            let bar = Candle::from_columns(&frame.bars, *row, Time::MIN);
            let (so_far, side) = (self.market.progress, position.side());
            self.market.progress =
                bar.map(|bar| Progress::with_bar(so_far, side, bar.high, bar.low));
            *row += 1;
        }
    }

    /// For a trade that the last bar to have closed ended.
    #[inline]
    fn record_of(&self, trade: &Trade) -> Closed {
        let reason = trade.exit.map_or(ExitReason::Outside, |(_, reason)| reason);
        // The broker settles a roll, so the kernel charges its fee to the account and not the trade.
        let settled = if reason == ExitReason::Outside { trade.size } else { 0 };
        Closed {
            origin: self.origin,
            side: trade.side,
            reason,
            size: trade.size,
            entry_row: self.entry_row as u32,
            exit_row: self.closed.saturating_sub(1) as u32,
            entry_value: trade.entry_value,
            exit_value: trade.exit_value,
            risk: trade.planned_risk,
            fees: trade.fees + self.tape.instrument.fee_per_side * settled.into(),
        }
    }

    /// A position that is still open, as if it had closed at the last price with no more costs.
    pub(super) fn still_open(&self, account: &Account) -> Option<Closed> {
        let (position, bars) =
            (account.state.position(self.market.contract)?, &self.tape.finest.bars);
        let (trade, last) = (&position.trade, Price::from_f64(bars.last()?.close)?);
        let rest = trade.point_value.value(last, position.lot.units().into());
        Some(Closed {
            exit_row: (bars.len() - 1) as u32,
            exit_value: trade.exit_value + rest,
            fees: trade.fees,
            ..self.record_of(trade)
        })
    }
}
