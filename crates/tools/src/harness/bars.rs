//! Puts closed bars in a file, so that they never pass through an agent's context.

use std::{borrow::Cow, fs};

use checkrein_market::{Duration, Instrument, Symbol, Timeframe};
use checkrein_store::Durability;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Context, Failure, Server,
    bars_file::{Chart, MOST_BARS, full_history},
    fail,
    table::{Call, Reply},
};

/// Agents choose file names, so their number needs a bound. The oldest make room.
const MOST_FILES: usize = 200;
/// Of daily or weekly bars that no strategy runs on.
const CONTEXT_BARS: usize = 60;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct BarsFetch {
    /// A root or stock in capitals: MNQ, BRK.B
    #[schemars(with = "String")]
    symbol: Symbol,
    /// Minutes from 1 to 60, "daily", "weekly", or a longer one such as "4h"
    timeframe: BarSize,
    /// By default enough for a scan; 60 if daily and no strategy is daily
    #[schemars(range(min = 3, max = MOST_BARS))]
    count: Option<usize>,
    /// A lower-case suffix for the file's name
    #[schemars(length(min = 1, max = 24))]
    name: Option<String>,
    /// Save a scan of the last bar for the order gate
    #[serde(default)]
    record: bool,
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct BarSize(pub(crate) Timeframe);

impl TryFrom<Value> for BarSize {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let timeframe = match value.as_str() {
            None => value.as_u64().and_then(|minutes| Timeframe::minutes(minutes.try_into().ok()?)),
            Some("daily") => Some(Timeframe::Day),
            Some("weekly") => Some(Timeframe::Week),
            Some(text) => {
                text.parse().ok().filter(|long: &Timeframe| long.duration() >= Duration::hours(1))
            }
        };
        timeframe.map(Self).ok_or_else(|| {
            "give minutes from 1 to 60, \"daily\", \"weekly\" or hours such as \"4h\"".into()
        })
    }
}

impl JsonSchema for BarSize {
    fn schema_name() -> Cow<'static, str> {
        "BarSize".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["integer", "string"], "minimum": 1, "maximum": 60})
    }
}

impl Call for BarsFetch {
    const NAME: &str = "bars_fetch";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Writes a symbol's closed bars to a file, and returns the path that the other tools take as `bars`.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let Self { symbol, timeframe: BarSize(timeframe), count, name, record } = self;
        if name
            .iter()
            .flat_map(|name| name.chars())
            .any(|c| !matches!(c, 'a'..='z' | '0'..='9' | '_' | '-'))
        {
            fail!("name may have only lower-case letters, digits, _ and -");
        }
        let (home, now, instrument) =
            (context.home()?, context.now()?, context.instrument(symbol)?);
        let count = match count {
            Some(count) => count,
            None if timeframe.is_intraday() || is_scanned(context, &instrument, timeframe)? => {
                full_history(timeframe)
            }
            None => CONTEXT_BARS,
        };
        let chart =
            Chart::new(instrument, context.tapes()?.history(&instrument, timeframe, count, now)?);
        let Some(last) = chart.bars.last() else {
            fail!("no {timeframe} bar of {symbol} has closed by now, {now}")
        };
        let minutes = timeframe.duration().millis() / 60_000;
        let (short, long) = match timeframe {
            Timeframe::Intraday(_) => (format!("{minutes}m"), format!("{minutes}-minute")),
            Timeframe::Day => (timeframe.to_string(), "daily".into()),
            Timeframe::Week => (timeframe.to_string(), "weekly".into()),
        };
        let path = home
            .bars_scratch()
            .join(format!("{symbol}-{short}{}.json", crate::show::optional("-", name)));
        if !path.exists() {
            make_room(&home.bars_scratch());
        }
        let mut text = Vec::new();
        checkrein_formats::write_json(&mut text, &chart.bars, symbol.as_str())?;
        home.disk().write(&path, &text, Durability::Cache)?;
        let (count, closed, tick, tick_value) =
            (chart.bars.len(), chart.closed_at(), instrument.tick, instrument.tick_value());
        let mut text = format!(
            "wrote {count} {long} bars for {symbol} (tick {tick}, ${tick_value:?}/tick) to {}; last bar {}, closed {closed} at {}",
            path.display(),
            last.time,
            last.close,
        );
        if record {
            let library = context.strategies().library()?;
            text = text + "\n" + &chart.record(context, &library, None)?;
        }
        Ok(Reply::new(
            text,
            json!({
                "path": path, "symbol": symbol, "timeframe": timeframe, "count": count, "tickSize": tick,
                "tickValue": tick_value, "lastBar": last.time, "closedAt": closed, "lastClose": last.close, "recorded": record,
            }),
        ))
    }
}

fn is_scanned(
    context: &Context,
    instrument: &Instrument,
    timeframe: Timeframe,
) -> Result<bool, Failure> {
    let library = context.strategies().library()?;
    Ok(library.valid().any(|one| one.timeframe == timeframe && one.covers(instrument)))
}

fn make_room(folder: &std::path::Path) {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = files
        .filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file.path())))
        .collect();
    files.sort();
    for (_, path) in files.iter().rev().skip(MOST_FILES - 1) {
        let _ = fs::remove_file(path);
    }
}
