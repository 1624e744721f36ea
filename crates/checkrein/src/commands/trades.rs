//! `checkrein trades`.

use std::{io, path::PathBuf};

use checkrein_market::Time;
use checkrein_tools::{
    Failure, History, Performance, fail,
    show::{self, TradeRow},
};
use checkrein_trading::AccountRef;
use serde_json::{Value, json};

use crate::{cli::Account, place::Place};

const COLUMNS: [&str; 18] = [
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
    let (home, harness) = (context.home()?, context.harness()?);
    let (file, mut rows, mut lines) = (harness.mandate()?.0, Vec::new(), Vec::new());
    for name in args.account.each(harness)? {
        // The turn records the latest fills. Without a broker, the ledger still has the others.
        drop(harness.turn(AccountRef::Name(&name)));
        let history = History::read(
            &home,
            &name,
            AccountRef::Name(&name).find(&file)?.1,
            args.since.unwrap_or(Time::MIN)..Time::MAX,
        )?;
        let (closed, open) = (
            history.trades.iter(),
            history.books.state.positions.iter().map(|position| &position.trade),
        );
        let trades = closed
            .clone()
            .map(|closed| TradeRow::closed(closed, &history))
            .chain(open.map(|trade| TradeRow::open(trade, &history)));
        for trade in trades {
            lines.push(line(&trade));
            let mut row = json!(trade);
            row.as_object_mut().map(|row| row.shift_insert(0, "account".into(), json!(name)));
            rows.push(row);
        }
        lines.push(format!("{name}: {}", Performance::of(closed.map(|closed| &closed.trade))));
    }
    match args
        .out
        .as_deref()
        .map(|out| (out, out.extension().and_then(|extension| extension.to_str())))
    {
        Some((out, Some("csv"))) => super::bars::replace(out, |file| write_csv(file, &rows))?,
        Some((out, Some("json"))) => {
            super::bars::replace(out, |file| Ok(serde_json::to_writer_pretty(file, &rows)?))?
        }
        Some(_) => fail!("--out must end in .csv or .json"),
        None if args.csv => write_csv(io::stdout(), &rows)?,
        None if args.json => say!("{}", json!(rows)),
        None => say!("{}", lines.join("\n")),
    }
    args.out
        .iter()
        .for_each(|out| say!("Wrote {} to {}", show::count(rows.len(), "trade"), out.display()));
    Ok(())
}

fn line(trade: &TradeRow) -> String {
    let TradeRow { entry_time, side, size, contract, entry_price, net, .. } = trade;
    let exit = trade
        .exit_price
        .zip(trade.exit_reason)
        .map_or("open".into(), |(price, reason)| format!("{price:>9} {:<10}", reason.to_string()));
    let r = trade.r.map(|r| format!("{r:+.2}R")).unwrap_or_default();
    format!(
        "{entry_time} {side:<5} {size} {contract} {entry_price:>9} -> {exit:<20} {net:>+10} {r:>7}{}",
        show::optional(" ", trade.setup)
    )
}

fn write_csv(out: impl io::Write, rows: &[Value]) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(COLUMNS)?;
    for row in rows {
        writer.write_record(COLUMNS.map(|column| row.get(column).map(cell).unwrap_or_default()))?;
    }
    writer.flush()
}

/// Text never becomes a formula, even in a spreadsheet that splits the line at semicolons.
fn cell(value: &Value) -> String {
    let Value::String(text) = value else {
        return if value.is_null() { String::new() } else { value.to_string() };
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
