//! Saves sources and datasets, and pages through a dataset's rows.

use checkrein_formats::frame::{self, Column, Frame, Value};
use checkrein_market::{Symbol, Time, Timeframe, closest};
use checkrein_research::trail::{Heading, Id, NewDataset, NewSource};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Moment, NUMERIC, WRITERS, given, saved, text_or_file, words::untrusted};
use crate::{
    Context, Failure, Role, Server,
    arguments::LONGEST_DOCUMENT,
    fail,
    harness::BarSize,
    show,
    table::{Call, Reply},
};

const USUAL_BARS: usize = 5000;
const USUAL_ROWS: usize = 20;
/// A page of the usual length is cut to about this many characters.
const USUAL_PAGE: usize = 8000;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct SourceSave {
    #[schemars(length(max = 200))]
    title: String,
    /// Its address, or the tool that returned it
    #[schemars(length(min = 1, max = 1000))]
    origin: String,
    /// As retrieved, not summarised
    #[schemars(length(max = LONGEST_DOCUMENT))]
    text: Option<String>,
    /// In place of text, a file in research/scratch
    file: Option<String>,
    /// Its own date or time, if it states one. Otherwise it counts as known from now
    published: Option<Moment>,
    #[schemars(with = "Option<String>")]
    symbol: Option<Symbol>,
}

impl Call for SourceSave {
    const NAME: &str = "source_save";
    const SERVER: Server = Server::Research;
    const ABOUT: &str = "Keeps a snapshot of a page, filing or tool reply, so that it can be cited. It fetches nothing.";
    const ROLES: &[Role] = WRITERS;
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (trail, now) = (context.trail()?, context.now()?);
        let source = trail.save_source(NewSource {
            heading: Heading { symbol: self.symbol, ..Heading::titled(self.title) },
            origin: self.origin,
            published: self.published.map(|published| published.by(now)),
            text: text_or_file(context, &trail, ("text", self.text), self.file)?,
        })?;
        Ok(saved(&source, ""))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DatasetSave {
    /// CSV, JSON Lines, Excel or Parquet in research/scratch. Without it, symbol's bars
    file: Option<String>,
    #[schemars(with = "Option<String>")]
    symbol: Option<Symbol>,
    /// For bars, as in bars_fetch. Daily by default
    timeframe: Option<BarSize>,
    /// For bars: the last so many, 5000 by default
    #[schemars(range(min = 1, max = 1_000_000))]
    count: Option<usize>,
    /// For bars: only those closed by this date or time
    cutoff: Option<Moment>,
    #[schemars(length(max = 200))]
    title: Option<String>,
    /// For a file: where it came from
    #[schemars(length(max = 1000))]
    origin: Option<String>,
    /// For a file: when it was public. Otherwise it counts as known from now
    published: Option<Moment>,
    /// Ids of the sources that it was taken from
    #[serde(default)]
    #[schemars(with = "Vec<String>", length(max = 100))]
    sources: Vec<Id>,
    #[schemars(length(max = 200))]
    licence: Option<String>,
    #[schemars(length(max = 100))]
    sheet: Option<String>,
    #[schemars(extend("enum" = ["dmy", "mdy", "ymd"]))]
    date_order: Option<String>,
}

/// A table, its usual title, its origin and, for bars, when the last closed.
type Loaded = (Frame, String, String, Option<Time>);

impl DatasetSave {
    fn file(&self, context: &mut Context, file: &str) -> Result<Loaded, Failure> {
        if self.timeframe.is_some() || self.count.is_some() || self.cutoff.is_some() {
            fail!("timeframe, count and cutoff are for bars; a file is saved whole");
        }
        let trail = context.trail()?;
        let (file, sheet) = (given(context, &trail, file)?, self.sheet.clone());
        let date_order = self.date_order.as_deref().map(str::parse).transpose()?;
        let frame = Frame::read(&file.bytes, &frame::Options { sheet, date_order });
        let origin = self.origin.clone().unwrap_or_else(|| "a file of unstated origin".into());
        Ok((frame.map_err(Failure::about(&file.name))?, file.name, origin, None))
    }

    fn bars(&self, context: &mut Context, symbol: Symbol) -> Result<Loaded, Failure> {
        if self.published.is_some() || self.origin.is_some() {
            fail!("origin and published are for a file; bars are known from their close");
        }
        let (now, instrument) = (context.now()?, context.instrument(symbol)?);
        let until = self.cutoff.map_or(now, |cutoff| cutoff.by(now).min(now));
        let timeframe = self.timeframe.as_ref().map_or(Timeframe::Day, |size| size.0);
        let bars = context.tapes()?.history(
            &instrument,
            timeframe,
            self.count.unwrap_or(USUAL_BARS),
            until,
        )?;
        let Some(last) = bars.last() else {
            fail!("no {timeframe} bar of {symbol} had closed by {until}")
        };
        let closed = instrument.calendar.bar_span(last.time, timeframe).1.min(until);
        let title = format!("{symbol} {timeframe} bars");
        Ok((Frame::of_bars(&bars)?, title.clone(), format!("the home's {title}"), Some(closed)))
    }
}

impl Call for DatasetSave {
    const NAME: &str = "dataset_save";
    const SERVER: Server = Server::Research;
    const ABOUT: &str = "Saves a symbol's closed bars, or a file, as a dataset that scripts can read and artifacts can cite.";
    const ROLES: &[Role] = NUMERIC;
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (trail, now) = (context.trail()?, context.now()?);
        let (frame, title, origin, closed) = match (&self.file, self.symbol) {
            (Some(file), _) => self.file(context, file)?,
            (None, Some(symbol)) => self.bars(context, symbol)?,
            (None, None) => fail!("give file, or symbol for its bars"),
        };
        let dataset = trail.save_dataset(NewDataset {
            heading: Heading {
                symbol: self.symbol,
                ..Heading::titled(self.title.unwrap_or(title))
            },
            frame,
            origin,
            published: self.published.map(|published| published.by(now)),
            closed,
            licence: self.licence,
            sources: self.sources,
        })?;
        Ok(saved(&dataset, ""))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct DatasetRows {
    #[schemars(with = "String")]
    id: Id,
    /// Rows to skip. -5 gives the last five
    #[serde(default)]
    offset: i64,
    /// 20 by default
    #[schemars(range(min = 1, max = 500))]
    limit: Option<usize>,
    #[serde(default)]
    columns: Vec<String>,
}

impl DatasetRows {
    fn chosen<'a>(&self, frame: &'a Frame) -> Result<Vec<&'a Column>, Failure> {
        let names = || frame.columns().iter().map(|column| column.name.as_str());
        let named = |name: &String| match frame.columns().iter().find(|one| one.name == *name) {
            Some(column) => Ok(column),
            None => {
                let meant = show::optional("; did you mean ", closest(name, names()));
                fail!("{} has no column {name:.60?}{meant}", self.id)
            }
        };
        match self.columns.is_empty() {
            true => Ok(frame.columns().iter().collect()),
            false => self.columns.iter().map(named).collect(),
        }
    }
}

impl Call for DatasetRows {
    const NAME: &str = "dataset_rows";
    const SERVER: Server = Server::Research;
    const ABOUT: &str = "A page of a dataset's rows. To work on many, use calc_save.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let frame = context.trail()?.rows(self.id)?;
        let (columns, total) = (self.chosen(&frame)?, frame.rows());
        let skipped = self.offset.unsigned_abs() as usize;
        let first = if self.offset < 0 { total.saturating_sub(skipped) } else { skipped };
        if first >= total {
            fail!("{} has {}, so offset must be below that", self.id, show::count(total, "row"));
        }
        let cell = |value: &&Value| match value {
            Value::Text(text) => json!(format!("{text:.200}")).to_string(),
            _ => value.to_string(),
        };
        let names: Vec<_> = columns.iter().map(|column| show::inert(&column.name)).collect();
        let (mut page, mut rows) = (names.join(","), Vec::new());
        for row in (first..total).take(self.limit.unwrap_or(USUAL_ROWS)) {
            let values: Vec<_> =
                columns.iter().filter_map(|column| column.values.get(row)).collect();
            let line = values.iter().map(cell).collect::<Vec<_>>().join(",");
            if self.limit.is_none() && !rows.is_empty() && page.len() + line.len() > USUAL_PAGE {
                break;
            }
            page = format!("{page}\n{line}");
            rows.push(values);
        }
        let has_text = columns.iter().any(|column| column.kind == frame::Kind::Text);
        let page = if has_text { untrusted(self.id, &page) } else { page };
        let text = format!("Rows {} to {} of {total}\n{page}", first + 1, first + rows.len());
        let json = json!({"id": self.id, "total": total, "offset": first, "columns": names, "untrusted": has_text, "rows": rows});
        Ok(Reply::new(text, json))
    }
}
