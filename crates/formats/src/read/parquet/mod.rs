//! Parquet files. Only the columns that are used are decoded, several at a time.

mod column;
mod pages;
mod source;

use std::{
    io::BufRead,
    mem,
    sync::atomic::{AtomicUsize, Ordering},
};

use parquet::file::reader::{ChunkReader, FileReader, SerializedFileReader};

pub(crate) use self::source::Positioned;
use self::{
    column::{Column, Decoder, Values},
    pages::Measured,
};
use super::{
    layout::Layout,
    table::{self, Cell, Flow, Header, Origin, Table},
    threads,
};
use crate::{
    Error, Options, Place,
    draft::{Clock, Draft, Places},
    limits,
};

const FORMAT: &str = "Parquet";

/// Refuses a file whose footer says that its pages unpack to far more than any table's do.
/// The footer may be false, so each page is measured again as it is read.
pub(crate) fn open(
    source: impl ChunkReader<T: BufRead> + 'static,
) -> Result<impl FileReader, Error> {
    let room = pages::room(source.len());
    let file = SerializedFileReader::new(Measured::new(source));
    let file = file.map_err(|why| Error::damaged(FORMAT, why))?;
    let chunks = file.metadata().row_groups().iter().flat_map(|group| group.columns());
    let sizes = chunks.map(|chunk| chunk.uncompressed_size().unsigned_abs());
    if sizes.fold(0, u64::saturating_add) > room {
        let limit = format!("{} times its packed size", limits::UNPACKED_RATIO);
        return Err(Error::TooLarge { what: "the unpacked file", limit });
    }
    Ok(file)
}

pub(crate) fn read(
    source: impl ChunkReader<T: BufRead> + 'static,
    options: &Options,
) -> Result<Draft, Error> {
    let length = source.len() as usize;
    let file = open(source)?;
    let metadata = file.metadata().file_metadata();
    let columns = metadata.schema_descr().columns().iter();
    let (names, owners): (Vec<_>, Vec<_>) = columns.map(|column| heading(column.name())).unzip();
    let header = Header::named(names, &owners, options)?;
    let layout = &header.layout;
    let numbers = layout.series.iter().map(|&(column, _)| Some(column));
    let used = [Some(layout.time), layout.time_of_day, layout.symbol].into_iter().chain(numbers);
    let used: Vec<_> = used.flatten().collect();
    let rows = usize::try_from(metadata.num_rows()).unwrap_or(usize::MAX);
    let values = rows.saturating_mul(used.len());
    limits::check_count("the number of values", values, limits::PARQUET_VALUES)?;

    let mut frame = Frame { columns: (0..layout.width).map(|_| Column::default()).collect(), rows };
    // The count may be false, and few tables have more rows than bytes.
    let reserved = rows.min(length);
    let decode = |column| Decoder { file: &file, column, rows, reserved }.decode();
    let next = AtomicUsize::new(0);
    let work = || -> Vec<_> {
        let columns = std::iter::from_fn(|| used.get(next.fetch_add(1, Ordering::Relaxed)));
        columns.map(|&column| (column, decode(column))).collect()
    };
    for (index, decoded) in threads::run(values * size_of::<f64>(), work).into_iter().flatten() {
        let decoded = decoded.map_err(|why| Error::damaged(FORMAT, why))?;
        if let Some(column) = frame.columns.get_mut(index) {
            *column = decoded;
        }
    }
    match frame.take_typed(layout) {
        Some(draft) => Ok(Draft { symbols: header.symbols, notes: header.layout.notes, ..draft }),
        None => table::collect(&frame, header, FORMAT, options),
    }
}

/// A column's name and its symbol. Pandas stores a two-level heading as `('Close', 'SPY')`.
fn heading(name: &str) -> (String, String) {
    let levels =
        name.strip_prefix("('").and_then(|name| name.strip_suffix("')")?.split_once("', '"));
    let (first, second) = levels.unwrap_or((name, ""));
    // Symbols are in capitals, and either level may come first.
    let is_symbol_first =
        second.contains(char::is_lowercase) && !first.contains(char::is_lowercase);
    let (name, symbol) = if is_symbol_first { (second, first) } else { (first, second) };
    (name.to_owned(), symbol.to_owned())
}

struct Frame {
    columns: Vec<Column>,
    rows: usize,
}

impl Frame {
    /// The columns as they are, if no row needs reading or explaining.
    fn take_typed(&mut self, layout: &Layout) -> Option<Draft> {
        let Column { values: Values::Times(_, clock), is_whole: true } =
            self.columns.get(layout.time)?
        else {
            return None;
        };
        let clock = if layout.time_is_utc { Clock::UTC } else { *clock };
        let is_ready =
            layout.series.iter().all(|(column, series)| match self.columns.get(*column) {
                Some(Column { values: Values::Numbers(numbers), is_whole }) => {
                    *is_whole
                        || !series.is_price() && !numbers.iter().any(|number| number.is_infinite())
                }
                _ => false,
            });
        if !is_ready || layout.time_of_day.or(layout.symbol).is_some() {
            return None;
        }
        let mut take = |column: usize| self.columns.get_mut(column).map(|c| mem::take(c).values);
        let Values::Times(time, _) = take(layout.time)? else { return None };
        let numbers = layout.series.iter().map(|&(column, _)| match take(column)? {
            Values::Numbers(numbers) => Some(numbers),
            _ => None,
        });
        let columns = layout.assemble(time, numbers.collect::<Option<_>>()?);
        Some(layout.draft(FORMAT, columns, clock, Places::From(Place::Row(1))))
    }
}

impl Table for Frame {
    fn origin(&self) -> Origin {
        Origin::Records
    }

    fn rows(&self, visit: &mut dyn FnMut(Place, &[Cell<'_>]) -> Flow) -> Result<(), Error> {
        let mut cells = Vec::new();
        for row in 0..self.rows {
            cells.clear();
            cells.extend(self.columns.iter().map(|column| column.cell(row)));
            if visit(Place::Row(row + 1), &cells)?.is_break() {
                break;
            }
        }
        Ok(())
    }
}
