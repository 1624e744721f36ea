//! Finds each series' newest closed bar, and scans it.

use checkrein_market::{Bars, Time};
use checkrein_signals::{Evaluator, Scan};
use checkrein_tools::{
    Failure,
    autonomy::{self, Series},
};

use super::{Runner, lanes::Lane};
use crate::cycles::{BarRead, Event, Fired};

#[derive(Debug)]
pub(crate) struct Reading {
    pub(crate) lane: Lane,
    pub(crate) scan: Scan,
    /// The candidates of the strategies that are traded, best first.
    pub(crate) signals: Vec<Fired>,
    /// The bars that were scanned, if they end at the clock.
    pub(crate) series: Option<Series>,
}

/// Where a step's bars come from.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Source<'a> {
    Feed,
    /// Each lane's whole history, in the lanes' order. The clock picks the row.
    Recorded(&'a [Evaluator<'a>]),
}

impl Runner {
    /// Records the bars that have closed since the last look, and returns those to act on.
    pub(super) fn read(&mut self, source: Source<'_>, now: Time) -> Result<Vec<Reading>, Failure> {
        let (mut readings, mut bars, mut skipped) = (Vec::new(), Vec::new(), 0);
        for (index, lane) in self.watch.lanes.clone().into_iter().enumerate() {
            let seen = self.log.state().seen.get(&lane.to_string()).copied();
            self.pulse.keep();
            if !lane.may_have_news(seen, now) || self.is_stopping() {
                continue;
            }
            let found = match source {
                Source::Feed => self.read_feed(lane, seen, now),
                Source::Recorded(all) => Ok(all.get(index).and_then(|evaluator| {
                    let row =
                        evaluator.bars().closed_by(now, lane.instrument.calendar).checked_sub(1)?;
                    Some((self.reading(lane, evaluator.scan_at(row, self.library.valid())?), 0))
                })),
            };
            // One series that cannot be had must not stop the others.
            self.note_feed(lane, found.as_ref().err(), now);
            let is_new = |(reading, _): &(Reading, u64)| Some(reading.scan.closed_at) > seen;
            let Some((reading, missed)) = found.ok().flatten().filter(is_new) else { continue };
            autonomy::record(&self.context, &self.library, &reading.scan)?;
            bars.push(reading.summary());
            let (closed, (began, ended)) = (reading.scan.closed_at, self.log.state().busy);
            let is_usable = lane.is_fresh(closed, now) && !(began < closed && closed <= ended);
            let could_trade = lane.instrument.calendar.actionable(closed, lane.timeframe).is_some();
            skipped += missed
                + u64::from(
                    !is_usable && could_trade && seen.is_some() && matches!(source, Source::Feed),
                );
            readings.extend(is_usable.then_some(reading));
        }
        if !bars.is_empty() {
            // In pieces, since a line of the log has a limit and a universe does not.
            for (index, piece) in bars.chunks(200).enumerate() {
                let skipped = if index == 0 { skipped } else { 0 };
                self.push(now, Event::Read { bars: piece.to_vec(), skipped });
            }
        }
        readings.sort_by_key(|reading| reading.signals.is_empty());
        Ok(readings)
    }

    /// The newest bar unless it has been seen, and how many closed between the two.
    fn read_feed(
        &mut self,
        lane: Lane,
        seen: Option<Time>,
        now: Time,
    ) -> Result<Option<(Reading, u64)>, Failure> {
        let last = self.context.tapes()?.history(&lane.instrument, lane.timeframe, 1, now)?.last();
        if last.map(|bar| lane.close_of(bar.time)) <= seen {
            return Ok(None);
        }
        let series = Series::closed(&mut self.context, &self.library, lane.pair(), now)?;
        let Some(scan) = series.evaluator().scan(self.library.valid()) else { return Ok(None) };
        let missed =
            seen.map_or(0, |seen| closed_after(series.bars(), lane, seen).saturating_sub(1));
        Ok(Some((Reading { series: Some(series), ..self.reading(lane, scan) }, missed)))
    }

    fn reading(&self, lane: Lane, scan: Scan) -> Reading {
        let signals = Fired::all(&scan, &self.watch.strategies);
        Reading { lane, scan, signals, series: None }
    }
}

fn closed_after(bars: &Bars, lane: Lane, time: Time) -> u64 {
    (bars.len() - bars.closed_by(time, lane.instrument.calendar)) as u64
}

impl Reading {
    fn summary(&self) -> BarRead {
        let Scan { closed_at, close, regime, trend, .. } = &self.scan;
        BarRead {
            series: self.lane.to_string(),
            closed: *closed_at,
            close: *close,
            regime: regime.map(|regime| regime.to_string()),
            trend: trend.to_string(),
            signals: self.signals.clone(),
        }
    }
}
