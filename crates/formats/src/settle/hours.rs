//! Finds the zone and stamp under which a file's times match a market's hours.

use checkrein_market::{Calendar, Duration, Session, Time, Timeframe};
use jiff::{
    ToSpan,
    civil::{Date, Weekday},
    tz::TimeZone,
};

use crate::{
    Stamp, Zone,
    draft::{DAY, MINUTE},
};

/// Where traders and their vendors keep their clocks. Of two that agree, the first is named.
#[rustfmt::skip]
const ZONES: [&str; 13] = [
    "UTC", "America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles",
    "Etc/GMT+5", "Europe/London", "Europe/Berlin", "Europe/Athens", "Asia/Kolkata",
    "Asia/Singapore", "Asia/Tokyo", "Australia/Sydney",
];
/// A shorter silence is a quiet market, not a closed one.
const PAUSE: i64 = 30 * MINUTE;
const DAYS_CHECKED: usize = 400;

pub(super) fn usual_zones() -> Vec<Zone> {
    ZONES.iter().filter_map(|name| TimeZone::get(name).ok()).map(Zone).collect()
}

/// The hours in which bars can be made, which for stocks include the extended ones.
pub(crate) fn traded_hours(calendar: Calendar, day: Date) -> Option<Session> {
    let session = calendar.session(day)?;
    if calendar != Calendar::UsStocks {
        return Some(session);
    }
    let (open, close) = (session.open - Duration::minutes(330), session.close + Duration::hours(4));
    Some(Session { day, open, close })
}

/// One way to read a file's times, and how well it fits.
pub(crate) struct Reading {
    pub(crate) zone: Zone,
    pub(crate) stamp: Stamp,
    /// Bars that fall while the market is closed, and bars checked.
    outside: usize,
    checked: usize,
    /// How often the bars start at an open or stop at a close.
    edges: usize,
    /// What the reading adds to an open time, on each day. Equal shifts give equal bars.
    shifts: Vec<i64>,
}

/// A file's times, as its clock showed them, beside a market's hours.
pub(crate) struct Evidence<'a> {
    /// In rising order.
    walls: &'a [Time],
    length: i64,
    calendar: Calendar,
    days: Vec<Date>,
}

impl<'a> Evidence<'a> {
    pub(crate) fn new(walls: &'a [Time], timeframe: Timeframe, calendar: Calendar) -> Self {
        let mut days = Vec::new();
        let mut rest = walls;
        while let Some(first) = rest.first() {
            let date = first.utc_date();
            days.extend([-1, 0, 1].map(|more| date.saturating_add(more.days())));
            let next = (first.millis().div_euclid(DAY) + 1) * DAY;
            rest = rest.split_at(rest.partition_point(|time| time.millis() < next).max(1)).1;
        }
        days.sort_unstable();
        days.dedup();
        let step = days.len().div_ceil(DAYS_CHECKED).max(1);
        // A step of whole weeks would see only one weekday.
        let days = days.into_iter().step_by(step + usize::from(step % 7 == 0)).collect();
        Self { walls, length: timeframe.duration().millis(), calendar, days }
    }

    /// The one reading that fits, or else the zones that still might.
    pub(crate) fn settle(&self, zones: &[Zone], stamps: &[Stamp]) -> Result<Reading, Vec<Zone>> {
        let mut fitting: Vec<Reading> = Vec::new();
        for (&stamp, zone) in stamps.iter().flat_map(|s| zones.iter().map(move |zone| (s, zone))) {
            let reading = self.weigh(zone, stamp);
            // Holiday hours vary, and some vendors add a settlement bar.
            let fits = reading.outside * 50 <= reading.checked;
            if fits && fitting.iter().all(|other| other.shifts != reading.shifts) {
                fitting.push(reading);
            }
        }
        fitting.sort_by_key(|reading| std::cmp::Reverse(reading.edges));
        let is_clear = match fitting.as_slice() {
            [] => false,
            [only] => only.edges > 0 || zones.len() == 1 && only.stamp == Stamp::Open,
            [best, next, ..] => {
                // In a thin market some bars follow a pause at an open by chance.
                let is_regular = best.edges >= 2 && best.edges * 3 >= self.days.len();
                is_regular && best.edges > next.edges && best.outside <= next.outside
            }
        };
        if is_clear {
            return Ok(fitting.swap_remove(0));
        }
        let fits = |zone: &&Zone| fitting.iter().any(|reading| reading.zone == **zone);
        Err(zones.iter().filter(fits).cloned().collect())
    }

    fn weigh(&self, zone: &Zone, stamp: Stamp) -> Reading {
        let late = if stamp == Stamp::Close { self.length } else { 0 };
        let shift = |time: Time| i64::from(zone.0.to_offset(time.timestamp()).seconds()) * 1000;
        let wall = |time: Time| time.millis() + shift(time) + late;
        let zone = zone.clone();
        let mut reading = Reading { zone, stamp, outside: 0, checked: 0, edges: 0, shifts: vec![] };
        for &day in &self.days {
            let whole = self.calendar.whole_day(day);
            let all = self.count(wall(whole.open), wall(whole.close));
            reading.shifts.push(shift(whole.open + Duration::hours(12)) + late);
            let hours = traded_hours(self.calendar, day);
            // A long bar may start before the open, and still hold trades.
            let early = if self.calendar == Calendar::UsStocks { self.length - 1 } else { 0 };
            let inside = hours.map_or(0, |h| self.count(wall(h.open) - early, wall(h.close)));
            reading.checked += all;
            reading.outside += all.saturating_sub(inside);
            for session in hours.into_iter().chain(self.calendar.regular_hours(day)) {
                let (first, last) = (wall(session.open), wall(session.close) - self.length);
                let starts = self.is_edge(first, first - self.length - PAUSE..first);
                let stops = self.is_edge(last, last + 1..last + 1 + self.length + PAUSE);
                reading.edges +=
                    usize::from(stops) + usize::from(starts) * self.weight(session, first);
            }
        }
        reading
    }

    /// An open is enough by itself if it is Globex's first of the week, on the file's Sunday.
    /// Exports start there far more often than they are cut on a Sunday evening.
    fn weight(&self, session: Session, wall: i64) -> usize {
        let is_sunday = Time::from_millis(wall).utc_date().weekday() == Weekday::Sunday;
        if is_sunday && session.open == self.calendar.whole_day(session.day).open { 2 } else { 1 }
    }

    fn is_edge(&self, bar: i64, silence: std::ops::Range<i64>) -> bool {
        self.count(bar, bar + 1) > 0 && self.count(silence.start, silence.end) == 0
    }

    fn count(&self, from: i64, to: i64) -> usize {
        let before = |limit: i64| self.walls.partition_point(|time| time.millis() < limit);
        before(to).saturating_sub(before(from))
    }
}
