//! Which bars the chart shows.

use std::ops::Range;

use checkrein_market::{Bars, Date, Duration, Instrument, Symbol, Time, Timeframe};
use checkrein_signals::Library;
use checkrein_tools::{Context, Failure, fail};
use jiff::tz::TimeZone;

use crate::{Visit, index::Index};

const BARS: i64 = 600;
/// Long bars are made from no more short ones than this, so that reading them stays quick.
const MOST_READ: i64 = 45_000;
const TIMEFRAMES: [&str; 9] = ["1m", "3m", "5m", "15m", "30m", "1h", "4h", "1d", "1w"];
/// The first is the zone of the exchanges' calendars. CME's own notices use the second.
pub(super) const ZONES: [(&str, &str); 3] =
    [("New York", "America/New_York"), ("Chicago", "America/Chicago"), ("UTC", "UTC")];

/// What can be charted, what is usual, and what the address asks for.
pub(super) struct Choices {
    pub(super) symbols: Vec<Symbol>,
    pub(super) timeframes: Vec<Timeframe>,
    pub(super) usual_symbol: Symbol,
    pub(super) usual_timeframe: Timeframe,
    pub(super) instrument: Instrument,
    timeframe: Timeframe,
    /// That of the stored bars, if the symbol has any.
    finest: Option<Timeframe>,
}

impl Choices {
    /// What is usual is what was last traded. `None` if the home has no bars at all.
    pub(super) fn asked(
        visit: &Visit<'_>,
        context: &mut Context,
        index: &Index,
        library: &Library,
        symbol: Option<Symbol>,
    ) -> Result<Option<Self>, Failure> {
        let stored = context.tapes()?.symbols();
        let traded = index.fills.last().map(|fill| fill.contract.symbol.underlying());
        let mut likely =
            traded.iter().chain(&visit.account.mandate.instruments).chain(stored.keys());
        let Some(&usual_symbol) = likely.find(|symbol| stored.contains_key(symbol)) else {
            return Ok(None);
        };
        let symbol = symbol.map_or(usual_symbol, Symbol::underlying);
        let finest = stored.get(&symbol).copied();
        let can_be_made =
            |timeframe: &Timeframe| finest.is_some_and(|finest| finest.divides(*timeframe));
        let setup = index.decisions.iter().rev().take(100).find_map(|decision| decision.setup);
        let of_setup = setup.and_then(|name| Some(library.get(name.as_str())?.ok()?.timeframe));
        let usual_timeframe = of_setup.into_iter().chain(Timeframe::minutes(5)).find(can_be_made);
        let usual_timeframe = usual_timeframe.or(finest).unwrap_or(Timeframe::Day);
        let offered = TIMEFRAMES.iter().filter_map(|name| name.parse().ok());
        Ok(Some(Self {
            symbols: stored.keys().copied().collect(),
            timeframes: offered.filter(can_be_made).collect(),
            usual_symbol,
            usual_timeframe,
            instrument: visit.mandates.catalog.get(symbol),
            timeframe: visit.parsed("bars")?.filter(can_be_made).unwrap_or(usual_timeframe),
            finest,
        }))
    }
}

pub(super) struct Window {
    pub(super) instrument: Instrument,
    /// Never empty, and all closed by the home's clock.
    pub(super) bars: Bars,
    /// The latest window has no end, so that what happened in the forming bar is marked too.
    pub(super) span: Range<Time>,
    pub(super) has_earlier: bool,
    /// The moment to bring into view.
    pub(super) focus: Option<Time>,
    pub(super) zone_name: &'static str,
    zone: TimeZone,
    opens: Vec<Time>,
}

impl Window {
    pub(super) fn read(
        visit: &Visit<'_>,
        context: &mut Context,
        &Choices { instrument, timeframe, finest, .. }: &Choices,
        focus: Option<Time>,
    ) -> Result<Option<Self>, Failure> {
        let Some(finest) = finest else { return Ok(None) };
        let [usual, ..] = ZONES;
        let asked = visit.asked("zone").unwrap_or(usual.0);
        let Some((zone_name, zone)) = ZONES.into_iter().find(|(name, _)| *name == asked) else {
            fail!("{asked:?} is not one of the chart's time zones");
        };
        let (calendar, length) = (instrument.calendar, timeframe.duration().millis());
        let count = (MOST_READ / (length / finest.duration().millis()).max(1)).clamp(8, BARS);

        let day = visit.parsed::<Date>("day")?.map(|day| calendar.whole_day(day).close);
        let around = focus.map(|at| at + Duration::from_millis(length * count / 4));
        let until = visit.parsed("until")?.or(day).or(around).filter(|&until| until < visit.now);
        let (tapes, count) = (context.tapes()?, count as usize);
        let bars = tapes.history(&instrument, timeframe, count, until.unwrap_or(visit.now))?;
        let opens: Vec<_> =
            bars.time.iter().map(|&stamp| calendar.bar_span(stamp, timeframe).0).collect();
        let Some(&first) = opens.first() else { return Ok(None) };
        Ok(Some(Self {
            instrument,
            has_earlier: bars.len() == count,
            bars,
            span: first..until.unwrap_or(Time::MAX),
            focus,
            zone_name,
            zone: TimeZone::get(zone)?,
            opens,
        }))
    }

    pub(super) fn title(&self) -> String {
        format!("{} · {}", self.instrument.symbol, self.bars.timeframe())
    }

    /// The last bar that had opened by `time`.
    pub(super) fn row(&self, time: Time) -> usize {
        self.opens.partition_point(|&opens| opens <= time).saturating_sub(1)
    }

    /// Each bar's time in seconds, shifted so that a chart which knows only UTC shows the zone's
    /// clock. They always rise, even through the hour that repeats in autumn.
    pub(super) fn clock_times(&self) -> impl Iterator<Item = i64> {
        self.bars.time.iter().scan(i64::MIN, |last, stamp| {
            let offset = match self.bars.timeframe().is_intraday() {
                true => self.zone.to_offset(stamp.timestamp()).seconds(),
                false => 0,
            };
            *last = (stamp.millis() / 1000 + i64::from(offset)).max(*last + 1);
            Some(*last)
        })
    }
}
