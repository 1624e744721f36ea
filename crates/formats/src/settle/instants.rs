//! Turns the stamps of intraday bars into UTC open times.

use checkrein_market::{Calendar, Duration, Instrument, Time, Timeframe};
use jiff::tz::{AmbiguousOffset, Offset};

use super::hours::{Evidence, usual_zones};
use crate::{Error, Options, Stamp, Zone, draft::Draft};

/// Places zoneless times in their zone, and returns which end of its bar each time marks.
pub(super) fn place(
    draft: &mut Draft,
    timeframe: Timeframe,
    instrument: Option<Instrument>,
    options: &Options,
) -> Result<Stamp, Error> {
    let (mut zone, mut stamp) = (options.zone.clone(), options.stamp);
    if stamp.is_none() && draft.time_is_close {
        stamp = Some(Stamp::Close);
        draft.notes.push("Took each time for its bar's close, as its heading says.".to_owned());
    }
    if let Some(platform) = draft.platform {
        if stamp.is_none() && platform.stamp().is_some() {
            stamp = platform.stamp();
            draft.notes.push(format!(
                "Took each time for its bar's close, as {platform:?} writes it; --stamp overrides."
            ));
        }
        if zone.is_none()
            && let Some(usual) = platform.zone()
        {
            let name = usual.name();
            draft.notes.push(format!(
                "Took times for {name}, as {platform:?} writes them; --zone overrides."
            ));
            zone = Some(usual);
        }
    }
    if draft.clock.is_zoned() {
        if zone.is_some_and(|zone| zone != Zone::UTC) {
            draft.notes.push("Ignored --zone, since the times carry their own.".to_owned());
        }
        return Ok(stamp.unwrap_or(Stamp::Open));
    }
    let instrument = instrument.filter(|known| known.calendar != Calendar::AlwaysOpen);
    let (zone, stamp) = match (zone, stamp, instrument) {
        (Some(zone), Some(stamp), _) => (zone, stamp),
        (Some(zone), None, None) => (zone, Stamp::Open),
        (zone, stamp, Some(instrument)) => from_hours(draft, timeframe, instrument, zone, stamp)?,
        (None, _, None) => {
            let why = "there is no --symbol with trading hours to check them against";
            return Err(Error::NeedsZone(why.to_owned()));
        }
    };
    convert(draft, &zone)?;
    Ok(stamp)
}

/// Settles what was not given from the instrument's trading hours.
fn from_hours(
    draft: &mut Draft,
    timeframe: Timeframe,
    instrument: Instrument,
    zone: Option<Zone>,
    stamp: Option<Stamp>,
) -> Result<(Zone, Stamp), Error> {
    let mut walls = draft.columns.time.clone();
    walls.sort_unstable();
    let zones = zone.clone().map_or_else(usual_zones, |zone| vec![zone]);
    let stamps = stamp.map_or(vec![Stamp::Open, Stamp::Close], |stamp| vec![stamp]);
    let symbol = instrument.symbol;
    match (Evidence::new(&walls, timeframe, instrument.calendar).settle(&zones, &stamps), zone) {
        (Ok(reading), given) => {
            let why = format!("which best fits {symbol}'s trading hours");
            if given.is_none() {
                let name = reading.zone.name();
                draft.notes.push(format!("Took times for {name}, {why}; --zone overrides."));
            }
            if stamp.is_none() && reading.stamp == Stamp::Close {
                draft
                    .notes
                    .push(format!("Took each time for its bar's close, {why}; --stamp overrides."));
            }
            Ok((reading.zone, reading.stamp))
        }
        (Err(_), Some(given)) => Ok((given, Stamp::Open)),
        (Err(fitting), None) => {
            let names: Vec<_> = fitting.iter().take(3).map(Zone::name).collect();
            let more = if fitting.len() > names.len() { " and more" } else { "" };
            Err(Error::NeedsZone(if names.is_empty() {
                format!("no usual zone puts them in {symbol}'s trading hours")
            } else {
                format!(
                    "{symbol}'s trading hours do not settle it: {}{more} could fit",
                    names.join(", ")
                )
            }))
        }
    }
}

/// Rows are oldest first, which tells the two passes through a repeated hour apart.
fn convert(draft: &mut Draft, zone: &Zone) -> Result<(), Error> {
    if *zone == Zone::UTC {
        return Ok(());
    }
    let mut previous = Time::MIN;
    let instant = |(row, &wall): (usize, &Time)| {
        let at =
            |offset: Offset| Time::from_millis(wall.millis() - i64::from(offset.seconds()) * 1000);
        let local = Offset::UTC.to_datetime(wall.timestamp());
        previous = match zone.0.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset } => at(offset),
            AmbiguousOffset::Fold { before, .. } if at(before) > previous => at(before),
            AmbiguousOffset::Fold { after, .. } => at(after),
            AmbiguousOffset::Gap { .. } => {
                let why = format!("clocks in {} skipped {local}; check --zone", zone.name());
                return Err(Error::at(draft.place(row), why));
            }
        };
        Ok(previous)
    };
    let time = draft.columns.time.iter().enumerate().map(instant).collect::<Result<_, _>>()?;
    draft.columns.time = time;
    Ok(())
}

/// Moves rising close times to open times. A session's last bar may be short, and then opens
/// when the one before it closed.
pub(super) fn close_to_open(time: &mut [Time], timeframe: Timeframe) {
    let mut previous = Time::MIN;
    for stamp in time {
        // Some vendors give a bar's last millisecond.
        let close = *stamp + Duration::from_millis((stamp.millis().rem_euclid(1000) == 999).into());
        *stamp = previous.max(close - timeframe.duration());
        previous = close;
    }
}
