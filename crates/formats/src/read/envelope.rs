//! What a JSON document says about its bars.

use checkrein_market::Timeframe;
use serde_json::Value;

use crate::{Error, draft::Draft, error::quoted};

/// `entry` looks up a key of the document's outermost object.
pub(crate) fn apply(draft: &mut Draft, entry: impl Fn(&str) -> Option<Value>) -> Result<(), Error> {
    let text = |key: &str| match entry(key)? {
        Value::Null => None,
        Value::String(text) => Some(text),
        other => Some(other.to_string()),
    };
    draft.declared.contract_id = text("contractId");
    if let Some(size) = text("barSize") {
        let why = || format!("barSize {} is not like \"3 minute\" or \"1 day\"", quoted(&size));
        draft.declared.timeframe = Some(bar_size(&size).ok_or_else(|| Error::Timeframe(why()))?);
    }
    if draft.symbols.is_empty() {
        draft.symbols.extend(text("symbol").or_else(|| text("ticker")));
    }
    Ok(())
}

fn bar_size(text: &str) -> Option<Timeframe> {
    let text = text.trim().to_ascii_lowercase();
    let (count, unit) = text.split_at_checked(text.find(|c: char| !c.is_ascii_digit())?)?;
    let seconds = match unit.trim() {
        "s" | "sec" | "secs" | "second" | "seconds" => 1,
        "m" | "min" | "mins" | "minute" | "minutes" => 60,
        "h" | "hour" | "hours" => 3600,
        "d" | "day" | "days" | "daily" => 86_400,
        "w" | "week" | "weeks" | "weekly" => 604_800,
        _ => return None,
    };
    let count: u32 = if count.is_empty() { 1 } else { count.parse().ok()? };
    Timeframe::seconds(count.checked_mul(seconds)?)
}
