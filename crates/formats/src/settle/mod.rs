//! Makes bars of a draft: one symbol, one timeframe, UTC open times, oldest first.
//!
//! Whatever is changed or assumed on the way leaves a note. What cannot be told is an error.

mod dates;
pub(crate) mod hours;
mod instants;
mod order;
mod spacing;
pub(crate) mod symbols;
mod units;

use checkrein_market::{Bars, Timeframe};

use crate::{
    Error, Import, Options, Stamp,
    draft::{DAY, Draft},
    error::counted,
};

pub(crate) fn settle(mut draft: Draft, options: &Options) -> Result<Import, Error> {
    if draft.len() == 0 {
        return Err(Error::Empty);
    }
    if let Some(first) = draft.priceless.first() {
        let count = counted(draft.priceless.len(), "row");
        draft.notes.push(format!("Dropped {count} with no prices, the first at {first}."));
    }
    let name = options.symbol.as_ref().or(draft.symbols.first());
    let instrument = name.and_then(|name| symbols::instrument(name, &options.catalog));
    // Before one symbol is picked, since a thinly traded one has too few bars to tell by.
    let timeframe = timeframe(&mut draft, options)?;
    symbols::pick(&mut draft, options)?;
    units::normalise(&mut draft);
    let was_rising = order::is_rising(&draft);
    if !was_rising {
        order::oldest_first(&mut draft);
    }
    let mut stamp = Stamp::Open;
    if timeframe.is_intraday() {
        stamp = instants::place(&mut draft, timeframe, instrument, options)?;
    } else {
        dates::restamp(&mut draft, timeframe);
    }
    let is_untouched = was_rising && timeframe.is_intraday() && draft.clock.is_zoned();
    if !is_untouched && !order::is_rising(&draft) {
        order::sort(&mut draft)?;
    }
    if stamp == Stamp::Close {
        instants::close_to_open(&mut draft.columns.time, timeframe);
    }
    spacing::check(&draft.columns.time, timeframe)?;
    Ok(Import {
        bars: Bars::with_finite_prices(timeframe, draft.columns)?,
        notes: draft.notes,
        contract_id: draft.declared.contract_id,
        format: draft.format,
        instrument,
    })
}

fn timeframe(draft: &mut Draft, options: &Options) -> Result<Timeframe, Error> {
    let time = &draft.columns.time;
    if let Some(declared) = draft.declared.timeframe {
        return spacing::check(time, declared).map(|()| declared);
    }
    let named = draft.time_is_close.then_some(Stamp::Close);
    let stamp = options.stamp.or(named).or_else(|| draft.platform?.stamp());
    if let Some(inferred) = spacing::infer(time, stamp)? {
        return Ok(inferred);
    }
    let is_date = time.iter().all(|time| time.millis() % DAY == 0);
    let assumed = if is_date { Timeframe::Day } else { Timeframe::MINUTE };
    draft.notes.push(format!("Took the bar to be {assumed} long, since one time does not tell."));
    Ok(assumed)
}
