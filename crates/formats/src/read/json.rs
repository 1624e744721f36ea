//! JSON and JSON Lines: bars as objects or arrays, as columns, or keyed by time or symbol.

use std::{collections::HashMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{
    envelope,
    layout::prices_named,
    table::{self, Cell, Grid, Origin},
};
use crate::{Error, Options, Place, draft::Draft, limits};

/// How many objects deep the bars may be wrapped.
const DEEPEST: usize = 4;

/// An object's entries in their order, repeated keys included, with the values left unparsed.
struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

impl<'a> Entries<'a> {
    fn of(value: &'a RawValue) -> Option<Self> {
        value.get().starts_with('{').then(|| serde_json::from_str(value.get()).ok())?
    }

    /// With the entries of any objects among the values in their place.
    fn flattened(self) -> Self {
        let flatten = |(key, value)| Self::of(value).map_or_else(|| vec![(key, value)], |e| e.0);
        if self.0.iter().all(|(_, value)| !value.get().starts_with('{')) {
            return self;
        }
        Self(self.0.into_iter().flat_map(flatten).collect())
    }

    fn get(&self, wanted: &str) -> Option<&'a RawValue> {
        self.0.iter().rfind(|(key, _)| key == wanted).map(|&(_, value)| value)
    }

    fn names_prices(&self) -> bool {
        let keys = self.0.iter().take(limits::COLUMNS).map(|(key, _)| key.clone());
        prices_named(&keys.collect::<Vec<_>>()) >= 3
    }

    fn is_bar(&self) -> bool {
        let scalars = self.0.iter().filter(|(_, value)| !value.get().starts_with(['{', '[']));
        Self(scalars.take(limits::COLUMNS).cloned().collect()).names_prices()
    }
}

fn items(value: &RawValue) -> Option<Vec<&RawValue>> {
    value.get().starts_with('[').then(|| serde_json::from_str(value.get()).ok())?
}

fn cell(value: &RawValue) -> Cell<'_> {
    let text = value.get();
    match text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
        Some(plain) if !plain.contains('\\') => Cell::borrowed(plain),
        Some(_) => {
            Cell::owned(&serde_json::from_str::<String>(text).unwrap_or_else(|_| text.into()))
        }
        None if text == "null" => Cell::Empty,
        None => fast_float2::parse(text).map_or(Cell::borrowed(text), Cell::Number),
    }
}

/// A grid whose first row is the header, which grows as new keys turn up.
struct Records<'a> {
    grid: Grid<'a>,
    columns: HashMap<String, usize>,
}

impl<'a> Records<'a> {
    fn new() -> Self {
        let mut grid = Grid::new(Origin::Records);
        grid.add_row(Place::Line(1));
        Self { grid, columns: HashMap::new() }
    }

    /// Adds a row, which is the next bar unless it has a `line` of its own.
    fn add_row(&mut self, line: Option<Place>) -> (usize, Place) {
        let row = self.grid.len();
        let place = line.unwrap_or(Place::Bar(row));
        self.grid.add_row(place);
        (row, place)
    }

    fn set(&mut self, row: usize, key: &str, cell: Cell<'a>) -> Result<(), Error> {
        if let Some(&column) = self.columns.get(key) {
            return self.grid.set(row, column, cell);
        }
        let column = self.columns.len();
        self.columns.insert(key.to_owned(), column);
        self.grid.set(0, column, Cell::owned(key))?;
        self.grid.set(row, column, cell)
    }

    fn add(&mut self, bar: &'a RawValue, line: Option<Place>) -> Result<usize, Error> {
        let (row, place) = self.add_row(line);
        if let Some(values) = items(bar) {
            let mut values = values.into_iter().enumerate();
            values.try_for_each(|(column, value)| self.grid.set(row, column, cell(value)))?;
            return Ok(row);
        }
        let entries = Entries::of(bar).filter(|entries| !entries.0.is_empty());
        let entries = entries.ok_or_else(|| Error::at(place, "it is not a bar"))?.flattened().0;
        limits::check_count("the number of keys", entries.len(), limits::COLUMNS)?;
        for (index, (key, value)) in entries.iter().enumerate() {
            let differs =
                |(other, old): &(String, &RawValue)| other == key && old.get() != value.get();
            if entries.iter().take(index).any(differs) {
                let key = crate::error::quoted(key);
                return Err(Error::at(place, format!("it has two values for {key}; keep one")));
            }
            self.set(row, key, cell(value))?;
        }
        Ok(row)
    }

    /// Adds the bars in `value`, if it has any.
    fn gather(&mut self, value: &'a RawValue, depth: usize) -> Result<(), Error> {
        if let Some(bars) = items(value) {
            let is_bar = |first: &&RawValue| match Entries::of(first) {
                Some(entries) => depth == 0 || entries.flattened().is_bar(),
                None => items(first).is_some_and(|values| values.len() >= 5),
            };
            let bars = bars.iter().filter(|_| bars.first().is_some_and(is_bar));
            return bars.copied().try_for_each(|bar| self.add(bar, None).map(drop));
        }
        let Some(entries) = Entries::of(value).filter(|_| depth <= DEEPEST) else { return Ok(()) };
        let is_timed = |(key, bar): &(String, &RawValue)| {
            key.starts_with(|c: char| c.is_ascii_digit())
                && Entries::of(bar).is_some_and(|e| e.is_bar())
        };
        if entries.is_bar() && depth == 0 {
            self.add(value, None).map(drop)
        } else if entries.names_prices() && !entries.is_bar() {
            self.gather_columns(&entries)
        } else if let Some((names, data)) = entries.get("columns").zip(entries.get("data")) {
            self.gather_split(names, data, entries.get("index"))
        } else if entries.0.first().is_some_and(is_timed) {
            entries.0.iter().try_for_each(|(time, bar)| {
                let row = self.add(bar, None)?;
                self.set(row, "day", Cell::owned(time))
            })
        } else {
            self.gather_within(&entries, depth)
        }
    }

    /// If several entries hold bars, their keys are symbols.
    fn gather_within(&mut self, entries: &Entries<'a>, depth: usize) -> Result<(), Error> {
        let mut found = Vec::new();
        for (key, value) in &entries.0 {
            let first = self.grid.len();
            self.gather(value, depth + 1)?;
            found.extend((first < self.grid.len()).then_some((key, first..self.grid.len())));
        }
        for (symbol, mut rows) in found.iter().filter(|_| found.len() > 1).cloned() {
            rows.try_for_each(|row| self.set(row, "symbol", Cell::owned(symbol)))?;
        }
        Ok(())
    }

    /// Each column is an array, or an object from a data frame's index to its values.
    fn gather_columns(&mut self, columns: &Entries<'a>) -> Result<(), Error> {
        let mut rows: HashMap<String, usize> = HashMap::new();
        for (name, column) in &columns.0 {
            let numbered =
                |values: Vec<_>| (0_usize..).map(|n| n.to_string()).zip(values).collect();
            let values = Entries::of(column).map(|e| e.0).or_else(|| items(column).map(numbered));
            for (label, value) in values.unwrap_or_default() {
                let row = *rows.entry(label.clone()).or_insert_with(|| self.add_row(None).0);
                self.set(row, "index", Cell::owned(&label))?;
                self.set(row, name, cell(value))?;
            }
        }
        Ok(())
    }

    /// A data frame as `{columns, index, data}`.
    fn gather_split(
        &mut self,
        names: &'a RawValue,
        data: &'a RawValue,
        index: Option<&'a RawValue>,
    ) -> Result<(), Error> {
        let names: Vec<_> = items(names).unwrap_or_default().into_iter().map(cell).collect();
        let mut labels = index.and_then(items).unwrap_or_default().into_iter();
        for values in items(data).unwrap_or_default() {
            let (row, place) = self.add_row(None);
            let values = items(values).filter(|values| values.len() == names.len());
            let values = values.ok_or_else(|| Error::at(place, "it does not match the columns"))?;
            self.set(row, "index", labels.next().map_or(Cell::Empty, cell))?;
            let mut pairs = names.iter().zip(values);
            pairs.try_for_each(|(name, value)| self.set(row, &name.text(), cell(value)))?;
        }
        Ok(())
    }
}

pub(crate) fn read(text: &str, options: &Options) -> Result<Draft, Error> {
    limits::check_bytes("a JSON file", text.len() as u64, limits::UNPACKED_BYTES)?;
    limits::check_json(text, limits::CELLS)?;
    let hint = "look for a NaN, a comment, a trailing comma or a missing end";
    let damaged = |why| Error::damaged("JSON", format!("{why}; {hint}"));
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let first = values.next().ok_or(Error::Empty)?.map_err(damaged)?;
    let mut records = Records::new();
    if text.get(values.byte_offset()..).is_some_and(|rest| !rest.trim().is_empty()) {
        let (mut line, mut counted, mut next) = (1, 0, Some(first));
        while let Some(bar) = next {
            let start = values.byte_offset() - bar.get().len();
            line += text.get(counted..start).map_or(0, |passed| passed.matches('\n').count());
            counted = start;
            records.add(bar, Some(Place::Line(line)))?;
            next = values.next().transpose().map_err(damaged)?;
        }
        return table::read(&records.grid, "JSON Lines", options);
    }
    records.gather(first, 0)?;
    let outermost = Entries::of(first);
    let entry = |key: &str| outermost.as_ref()?.get(key);
    if let Some(bars) = entry("bars").filter(|_| records.grid.len() == 1) {
        // Bars that lack their prices are read all the same, for an error that says so.
        records.gather(bars, 0)?;
    }
    if records.grid.len() == 1 {
        return Err(Error::Empty);
    }
    let mut draft = table::read(&records.grid, "JSON", options)?;
    envelope::apply(&mut draft, |key| serde_json::from_str(entry(key)?.get()).ok())?;
    Ok(draft)
}
