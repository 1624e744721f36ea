//! Reads a universe file: a list of symbols, or a table with sectors, membership and earnings.

use std::path::Path;

use checkrein_market::{Date, Member, Symbol, Universe};
use checkrein_store::input;

use crate::{Error, Place, error::quoted, limits};

const LARGEST_BYTES: usize = 16 << 20;
const MOST_CELLS: usize = 2_000_000;
const MOST_SYMBOLS: usize = 50_000;
const LONGEST_SECTOR: usize = 64;
/// How far down a header may stand, under a title.
const HEADER_ROWS: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Column {
    Symbol,
    Sector,
    From,
    To,
    Earnings,
}

/// In lower case, and with only their letters.
const NAMES: [(Column, &[&str]); 5] = [
    (Column::Symbol, &["symbol", "symbols", "ticker", "tickers", "tickersymbol"]),
    (Column::Sector, &["sector", "gicssector"]),
    (Column::From, &["from", "start", "startdate", "added", "dateadded", "since", "memberfrom"]),
    (Column::To, &["to", "end", "enddate", "removed", "dateremoved", "until", "memberto"]),
    (Column::Earnings, &["earnings", "earningsdate", "earningsdates", "nextearnings"]),
];

struct Row {
    place: Place,
    cells: Vec<String>,
}

/// Reads the universe file at `path`.
pub fn read_universe(path: impl AsRef<Path>) -> Result<Universe, Error> {
    parse_universe(&input::read_file(&input::open_given(path.as_ref())?, LARGEST_BYTES)?)
}

/// [`read_universe`], for a file that is already in memory.
pub fn parse_universe(bytes: &[u8]) -> Result<Universe, Error> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(Error::damaged("a universe", "it is not text; save it as CSV"));
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let cells = text.bytes().filter(|byte| b",;\t|\n".contains(byte)).count();
    limits::check_count("the number of cells", cells, MOST_CELLS)?;
    let universe = match find_table(&text)? {
        Some((header, rows)) => from_table(&header, &rows)?,
        None => from_list(&text)?,
    };
    if universe.members.is_empty() {
        return Err(Error::damaged("a universe", "it lists no symbols"));
    }
    limits::check_count("the number of symbols", universe.members.len(), MOST_SYMBOLS)?;
    Ok(universe)
}

fn column(name: &str) -> Option<Column> {
    let name = name.replace(|c: char| !c.is_alphabetic(), "").to_lowercase();
    NAMES.iter().find(|(_, names)| names.contains(&name.as_str())).map(|&(column, _)| column)
}

/// The header and the rows under it, if a row near the top names a column of symbols.
fn find_table(text: &str) -> Result<Option<(Row, Vec<Row>)>, Error> {
    let is_header = |row: &Row| row.cells.iter().any(|name| column(name) == Some(Column::Symbol));
    for separator in *b",;\t|" {
        let mut rows = rows(text, separator);
        if let Some(header) = rows.by_ref().take(HEADER_ROWS).flatten().find(is_header) {
            return Ok(Some((header, rows.collect::<Result<_, _>>()?)));
        }
    }
    Ok(None)
}

/// Without blank rows and comments.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Result<Row, Error>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator);
    let read = |record: csv::Result<csv::StringRecord>| {
        let record = record.map_err(|why| Error::damaged("a universe", why))?;
        let (line, byte) = record.position().map_or((1, 0), |at| (at.line(), at.byte()));
        // The reader counts a row from the first of any blank lines before it.
        let blank = text.bytes().skip(byte as usize).take_while(|&byte| byte == b'\n').count();
        let place = Place::Line(line as usize + blank);
        if record.iter().any(|cell| cell.matches('\n').count() > 1 || cell.ends_with('\n')) {
            return Err(Error::at(place, "a quotation mark is never closed"));
        }
        let cells = record.iter().map(|cell| cell.trim().trim_matches('"').to_owned());
        Ok(Row { place, cells: cells.collect() })
    };
    let is_content = |row: &Row| {
        row.cells.iter().find(|cell| !cell.is_empty()).is_some_and(|cell| !cell.starts_with('#'))
    };
    let rows = builder.from_reader(text.as_bytes()).into_records().map(read);
    rows.filter(move |row| row.as_ref().map_or(true, is_content))
}

/// Symbols alone, one to a line or with commas between them.
fn from_list(text: &str) -> Result<Universe, Error> {
    let mut symbols = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        let words = line.split([',', ';', '\t']).map(|word| word.trim().trim_matches('"'));
        // TradingView marks the sections of a watchlist with ###, all on one line.
        let words = words.filter(|word| !word.is_empty() && !word.starts_with("###"));
        let mut words: Vec<_> = words.collect();
        if let Some(comment) = words.iter().position(|word| word.contains('#')) {
            words.truncate(comment + 1);
        }
        let words = words.iter().filter_map(|word| word.split('#').next()).map(str::trim);
        for word in words.filter(|word| !word.is_empty()) {
            // In a table that lacks its header, a sector would pass for a symbol.
            let is_one_case = word == word.to_uppercase() || word == word.to_lowercase();
            let symbol = symbol(word).filter(|_| is_one_case || word.len() <= 4);
            symbols.push(symbol.ok_or_else(|| {
                let help = "a file with other columns needs a header such as symbol,sector";
                Error::at(Place::Line(number), format!("{} is not a symbol; {help}", quoted(word)))
            })?);
        }
    }
    Ok(symbols.into_iter().collect())
}

/// `NASDAQ:AAPL`, `brk-b` and `BRK/B` are spelled as Checkrein spells them.
fn symbol(word: &str) -> Option<Symbol> {
    let bare = word.rsplit(':').next()?.trim_start_matches('$');
    let has_letter = bare.contains(|c: char| c.is_ascii_alphabetic());
    bare.replace(['-', '/'], ".").to_uppercase().parse().ok().filter(|_| has_letter)
}

fn from_table(header: &Row, rows: &[Row]) -> Result<Universe, Error> {
    let columns: Vec<_> = header.cells.iter().map(|name| column(name)).collect();
    for (wanted, _) in NAMES.into_iter().filter(|(column, _)| *column != Column::Earnings) {
        if columns.iter().filter(|&&column| column == Some(wanted)).count() > 1 {
            let why = format!("two columns could be the {wanted:?}; remove one").to_lowercase();
            return Err(Error::at(header.place, why));
        }
    }
    let table = Table { columns, day_first: None };
    let table = Table { day_first: table.date_order(rows), ..table };
    let mut universe = Universe::default();
    for row in rows.iter().filter(|row| row.cells != header.cells) {
        table.add(row, &mut universe).map_err(|why| Error::at(row.place, why))?;
    }
    for member in universe.members.values_mut() {
        member.earnings.sort_unstable();
        member.earnings.dedup();
    }
    Ok(universe)
}

struct Table {
    columns: Vec<Option<Column>>,
    /// Whether a date such as 01/02/2025 starts with its day, if any in the file tells.
    day_first: Option<bool>,
}

impl Table {
    fn cells<'r>(&self, row: &'r Row, wanted: Column) -> impl Iterator<Item = &'r str> {
        let cells = self.columns.iter().zip(&row.cells);
        let cells = cells.filter(move |(column, _)| **column == Some(wanted));
        let is_blank = |cell: &str| ["", "-", "n/a", "null"].contains(&&*cell.to_lowercase());
        cells.map(|(_, cell)| cell.as_str()).filter(move |cell| !is_blank(cell))
    }

    /// The dates in a column as they are written, without any time of day.
    fn spellings<'r>(&self, row: &'r Row, column: Column) -> impl Iterator<Item = &'r str> {
        let words = self.cells(row, column).flat_map(|cell| cell.split([' ', ';', ',', '|', 'T']));
        words.filter(|word| !word.is_empty() && !word.contains(':'))
    }

    fn date_order(&self, rows: &[Row]) -> Option<bool> {
        let columns = [Column::From, Column::To, Column::Earnings];
        let words = rows.iter().flat_map(|row| columns.map(|one| self.spellings(row, one)));
        words.flatten().filter_map(numbers).find_map(|numbers| match numbers {
            [13..=31, _, 1000..=9999] => Some(true),
            [_, 13..=31, 1000..=9999] => Some(false),
            _ => None,
        })
    }

    fn dates(&self, row: &Row, column: Column) -> Result<Vec<Date>, String> {
        let date = |word: &str| {
            let wrong = |why| {
                // A date with a month's name is several words, of which one alone would puzzle.
                let cell = self.cells(row, column).find(|cell| cell.contains(word));
                let shown = cell.filter(|_| numbers(word).is_none()).unwrap_or(word);
                format!("{} {why}; write dates as 2025-01-31", quoted(shown))
            };
            let [year, month, day] = match (numbers(word), self.day_first) {
                (Some(numbers @ [1000..=9999, _, _]), _) => numbers,
                (Some([day, month, year @ 1000..=9999]), Some(true))
                | (Some([month, day, year @ 1000..=9999]), Some(false)) => [year, month, day],
                (Some([day, month, year @ 1000..=9999]), None) if day == month => {
                    [year, month, day]
                }
                (Some([_, _, 1000..=9999]), None) => {
                    return Err(wrong("could be day first or month first"));
                }
                _ => return Err(wrong("is not a date")),
            };
            let parts = i8::try_from(month).ok().zip(i8::try_from(day).ok());
            let date = parts.and_then(|(month, day)| Date::new(year, month, day).ok());
            date.ok_or_else(|| wrong("is not a date"))
        };
        self.spellings(row, column).map(date).collect()
    }

    /// A symbol may have several rows: one for each span of membership, or each earnings date.
    fn add(&self, row: &Row, universe: &mut Universe) -> Result<(), String> {
        if row.cells.iter().skip(self.columns.len()).any(|cell| !cell.is_empty()) {
            return Err("it has more cells than the header; put spaces between dates".into());
        }
        let word = self.cells(row, Column::Symbol).next().ok_or("it has no symbol")?;
        let symbol = symbol(word).ok_or_else(|| format!("{} is not a symbol", quoted(word)))?;
        let member: &mut Member = universe.members.entry(symbol).or_default();
        if let Some(sector) = self.cells(row, Column::Sector).next() {
            let words: Vec<_> = sector.split_whitespace().collect();
            let sector = crate::error::printable(&words.join(" "), LONGEST_SECTOR);
            let known = member.sector.get_or_insert_with(|| sector.clone());
            if !known.eq_ignore_ascii_case(&sector) {
                return Err(format!("{symbol} is in {} on an earlier line", quoted(known)));
            }
        }
        match (&*self.dates(row, Column::From)?, &*self.dates(row, Column::To)?) {
            ([], []) => {}
            ([from], [to]) if to < from => return Err(format!("{to} is before {from}")),
            (from @ ([] | [_]), to @ ([] | [_])) => {
                let (from, to) = (from.first(), to.first());
                member.spans.push(*from.unwrap_or(&Date::MIN)..=*to.unwrap_or(&Date::MAX));
            }
            _ => return Err("give each span of membership a row of its own".into()),
        }
        member.earnings.extend(self.dates(row, Column::Earnings)?);
        Ok(())
    }
}

/// The three numbers of a date, in the order that they are written.
fn numbers(word: &str) -> Option<[i16; 3]> {
    let parts: Vec<_> = match word.len() {
        8 if word.bytes().all(|byte| byte.is_ascii_digit()) => {
            vec![word.get(..4)?, word.get(4..6)?, word.get(6..)?]
        }
        _ => word.split(['-', '/', '.']).collect(),
    };
    parts.into_iter().map(|part| part.parse().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()
}
