//! What the gate needs from the last close: the market's move, and each strategy's episode.

use std::borrow::Cow;

use checkrein_kernel::Facts;
use checkrein_market::{Bars, Calendar, MarketRule, Timeframe};
use checkrein_signals::Episodes;

use super::{Charts, Tenure};
use crate::Backtest;

pub(super) struct Daily<'a> {
    /// The mandate's rule, with the daily bars of its symbol.
    index: Option<(&'a MarketRule, Cow<'a, Bars>)>,
    /// By tenure, over all the symbols that are traded.
    episodes: Vec<Option<Episodes>>,
}

impl<'a> Daily<'a> {
    /// `None` if the gate will ask for neither.
    pub(super) fn new(
        backtest: &'a Backtest<'a>,
        tenures: &[Tenure<'_>],
        charts: &Charts<'_>,
    ) -> Option<Self> {
        let index = backtest.spec.mandate.discipline.market.as_ref().and_then(|rule| {
            let tape = backtest.tapes.iter().find(|tape| tape.instrument.symbol == rule.symbol)?;
            let combined = || tape.finest.bars.resample(Timeframe::Day, Calendar::UsStocks).ok();
            let daily = tape.frame(Timeframe::Day).map(|frame| Cow::Borrowed(&frame.bars));
            Some((rule, daily.or_else(|| combined().map(Cow::Owned))?))
        });
        let episodes = |&Tenure { strategy, .. }: &Tenure| {
            let gap_days = strategy.episode?.gap_days;
            let traded = backtest.tapes.iter().enumerate().filter(|(_, tape)| tape.traded);
            let charts = traded.filter_map(|(tape, _)| charts.get(tape, strategy));
            let days = charts.flat_map(|(_, chart)| {
                chart.signals(strategy).into_iter().filter_map(|signal| chart.day(signal.row))
            });
            Some(Episodes::cluster(days, gap_days))
        };
        let episodes: Vec<_> = tenures.iter().map(episodes).collect();
        (index.is_some() || episodes.iter().any(Option::is_some))
            .then_some(Self { index, episodes })
    }

    /// Adds them to the facts of an entry for `tenure`, in a market with this `calendar`.
    #[cold]
    pub(super) fn tell(&self, facts: &mut Facts, tenure: usize, calendar: Calendar) {
        let now = facts.now;
        let closed = |calendar: Calendar| Some(calendar.last_closed(now)?.day);
        let index = self.index.as_ref().zip(closed(Calendar::UsStocks));
        facts.market_move = index.and_then(|((rule, bars), day)| rule.measure(bars, day));
        if let (Some(setup), Some(Some(episodes))) = (&mut facts.setup, self.episodes.get(tenure)) {
            setup.signal_day = closed(calendar).and_then(|day| Some((day, episodes.number(day)?)));
        }
    }
}
