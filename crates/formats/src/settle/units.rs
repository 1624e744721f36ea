//! Finds the volume and the prices where a platform keeps them in a way of its own.

use checkrein_market::Columns;

use crate::draft::{Draft, Platform};

/// Databento's unit of price, unless an export asks for decimals.
const BILLION: f64 = 1e9;

pub(super) fn normalise(draft: &mut Draft) {
    let Columns { open, high, low, close, volume, fields, .. } = &mut draft.columns;
    if draft.platform == Some(Platform::TradeStation)
        && let Some((up, down)) = fields.get("up").zip(fields.get("down"))
    {
        *volume = up.iter().zip(down).map(|(up, down)| up + down).collect();
        draft.notes.push("Took the volume to be Up plus Down.".to_owned());
    }
    // MetaTrader has a column for real volume, which most brokers leave at zero.
    if let Some(ticks) = ["tickvol", "tick_volume"].iter().find_map(|&name| fields.get(name))
        && volume.iter().all(|&volume| volume == 0.0)
    {
        volume.clone_from(ticks);
        draft.notes.push("Took the tick volume, since the real volume is all zero.".to_owned());
    }
    if draft.platform == Some(Platform::Databento)
        && close.iter().all(|close| close.fract() == 0.0)
        && close.iter().any(|close| close.abs() >= BILLION / 1000.0)
    {
        [open, high, low, close].into_iter().flatten().for_each(|price| *price /= BILLION);
        draft.notes.push("Took prices for billionths, as Databento writes them.".to_owned());
    }
}
