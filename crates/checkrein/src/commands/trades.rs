//! `checkrein trades`.

use std::{io, path::PathBuf};

use checkrein_market::Time;
use checkrein_tools::{
    Failure, fail,
    show::{self, Tracker},
};
use serde_json::{Value, json};

use crate::{cli::Account, place::Place};

/// Each is a key of a trade, or of its `option`.
const COLUMNS: [&str; 32] = [
    "account",
    "status",
    "contract",
    "side",
    "size",
    "entry_time",
    "entry_price",
    "exit_time",
    "exit_price",
    "exit_reason",
    "gross",
    "fees",
    "net",
    "r",
    "setup",
    "regime",
    "order",
    "cash_flow",
    "pnl",
    "days_held",
    "underlying",
    "right",
    "strike",
    "expiry",
    "first_contract",
    "delta",
    "days_to_expiry",
    "underlying_entry",
    "roll_credits",
    "rolls",
    "identity",
    "rationale",
];

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    account: Account,
    /// Only trades that closed from this time on, and open ones
    #[arg(long, value_name = "TIME")]
    since: Option<Time>,
    /// Print JSON
    #[arg(long, group = "form")]
    json: bool,
    /// Print CSV
    #[arg(long, group = "form")]
    csv: bool,
    /// Write this .csv or .json file
    #[arg(long, value_name = "FILE", group = "form")]
    out: Option<PathBuf>,
}

pub(crate) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let (mut rows, mut lines) = (Vec::new(), Vec::new());
    for name in args.account.each(context.harness()?)? {
        let tracker = Tracker::read(&mut context, &name, args.since.unwrap_or(Time::MIN))?;
        if !(args.json || args.csv || args.out.is_some()) {
            lines.extend(tracker.trades.iter().map(ToString::to_string));
            lines.push(format!("{name}: {tracker}"));
            continue;
        }
        for trade in &tracker.trades {
            let mut row = json!(trade);
            row.as_object_mut().map(|row| row.shift_insert(0, "account".into(), json!(name)));
            rows.push(row);
        }
    }
    match args
        .out
        .as_deref()
        .map(|out| (out, out.extension().and_then(|extension| extension.to_str())))
    {
        Some((out, Some("csv"))) => super::files::replace(out, |file| write_csv(file, &rows))?,
        Some((out, Some("json"))) => {
            super::files::replace(out, |file| Ok(serde_json::to_writer_pretty(file, &rows)?))?
        }
        Some(_) => fail!("--out must end in .csv or .json"),
        None if args.csv => write_csv(io::stdout(), &rows)?,
        None if args.json => say!("{}", serde_json::to_string(&rows)?),
        None => say!("{}", lines.join("\n")),
    }
    args.out
        .iter()
        .for_each(|out| say!("Wrote {} to {}", show::count(rows.len(), "trade"), out.display()));
    Ok(())
}

fn write_csv(out: impl io::Write, rows: &[Value]) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(COLUMNS)?;
    for row in rows {
        let value = |column| row.get(column).or_else(|| row.get("option")?.get(column));
        writer.write_record(COLUMNS.map(|column| value(column).map(cell).unwrap_or_default()))?;
    }
    writer.flush()
}

/// Text never becomes a formula, even in a spreadsheet that splits the line at semicolons.
fn cell(value: &Value) -> String {
    let text = match value {
        Value::String(text) => text,
        Value::Null => return String::new(),
        Value::Array(items) => return items.len().to_string(),
        _ => return value.to_string(),
    };
    let defuse = |part: &str| match part
        .trim_start_matches(|c: char| c.is_whitespace() || c == '"')
        .chars()
        .next()
    {
        Some('=' | '+' | '-' | '@') => format!("'{part}"),
        _ => part.to_owned(),
    };
    show::inert(text).split(';').map(defuse).collect::<Vec<_>>().join(";")
}
