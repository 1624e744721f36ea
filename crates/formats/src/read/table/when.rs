//! Dates and times as platforms and spreadsheets write them.

use super::Cell;
use crate::{
    DateOrder,
    draft::{Clock, DAY, HOUR, MINUTE},
    read::scan,
};

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Days from the start of a spreadsheet's count to 1970.
const SERIAL_1970: f64 = 25_569.0;
/// A two-digit year below this is in the 2000s.
const CENTURY_PIVOT: i64 = 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Day {
    /// Milliseconds from 1970 to its start.
    Known(i64),
    /// Three numbers with no four-digit year in front, so that their order has to be known.
    Unordered([i64; 3]),
}

impl Day {
    pub(super) fn start(self, order: DateOrder) -> Option<i64> {
        match (self, order) {
            (Self::Known(start), _) => Some(start),
            (Self::Unordered([day, month, year]), DateOrder::DayFirst)
            | (Self::Unordered([month, day, year]), DateOrder::MonthFirst)
            | (Self::Unordered([year, month, day]), DateOrder::YearFirst) => {
                scan::midnight(full_year(year), month, day)
            }
        }
    }
}

fn full_year(year: i64) -> i64 {
    match year {
        ..CENTURY_PIVOT => year + 2000,
        CENTURY_PIVOT..100 => year + 1900,
        _ => year,
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Suffix<'a> {
    None,
    /// Milliseconds ahead of UTC.
    Offset(i64),
    /// Such as `US/Eastern` or `EST`.
    Named(&'a str),
}

/// A time as it was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct When<'a> {
    pub(super) day: Day,
    /// Milliseconds since midnight.
    pub(super) of_day: i64,
    pub(super) suffix: Suffix<'a>,
}

impl<'a> When<'a> {
    pub(super) fn of(cell: &'a Cell<'_>) -> Option<Self> {
        match cell {
            Cell::Empty => None,
            Cell::Time(millis, clock) => Self::at(*millis, *clock),
            Cell::Number(number) => Self::counted(*number),
            Cell::Text(text) => {
                let mut rest = text.as_bytes();
                match scan::number(&mut rest) {
                    Some(number) if rest.is_empty() => Self::counted(number),
                    _ => Self::written(text),
                }
            }
        }
    }

    /// Takes its time of day from a column of its own. `has_seconds` says how to read `1000`.
    pub(super) fn with_time(self, cell: &'a Cell<'_>, has_seconds: bool) -> Option<Self> {
        let (of_day, suffix) = match (cell, bare_number(cell)) {
            (Cell::Empty, _) => return Some(self),
            (Cell::Number(fraction), _) if (0.0..1.0).contains(fraction) => {
                ((fraction * 86_400.0).round() as i64 * 1000, Suffix::None)
            }
            (_, Some(digits @ ..1_000_000)) => {
                (packed_time(if has_seconds { digits } else { digits * 100 })?, Suffix::None)
            }
            (Cell::Text(text), None) if let Some(time) = Cursor(text).time_and_suffix() => time,
            // Some files have a date column beside a whole timestamp.
            _ => return Self::of(cell),
        };
        Some(Self {
            of_day,
            suffix: if suffix == Suffix::None { self.suffix } else { suffix },
            ..self
        })
    }

    fn at(millis: i64, clock: Clock) -> Option<Self> {
        let suffix = if clock.is_zoned() { Suffix::Offset(0) } else { Suffix::None };
        let of_day = millis.rem_euclid(DAY);
        scan::is_plausible(millis).then(|| Self {
            day: Day::Known(millis - of_day),
            of_day,
            suffix,
        })
    }

    /// A date without separators, a spreadsheet's count of days, or a count since 1970.
    fn counted(number: f64) -> Option<Self> {
        let whole = number as i64;
        let packed = |date: i64, time: i64| {
            let date = Some(date).filter(|date| (19_000_000..21_000_000).contains(date))?;
            Self::at(packed_date(date)? + packed_time(time)?, Clock::Wall)
        };
        let packed = match whole.checked_ilog10()? + 1 {
            _ if number.fract() != 0.0 => None,
            8 => packed(whole, 0),
            12 => packed(whole / 10_000, whole % 10_000 * 100),
            14 => packed(whole / 1_000_000, whole % 1_000_000),
            _ => None,
        };
        if is_serial(number) {
            return Self::at(
                ((number - SERIAL_1970) * 86_400.0).round() as i64 * 1000,
                Clock::Wall,
            );
        }
        packed.or_else(|| Self::at(scan::epoch(number)?, Clock::UTC))
    }

    fn written(text: &'a str) -> Option<Self> {
        let mut cursor = Cursor(text);
        cursor.name(&WEEKDAYS);
        cursor.skip(&[' ', ',']);
        let day = cursor.day()?;
        cursor.skip(&[' ', ',', 'T', 't', '_']);
        if cursor.0.is_empty() {
            return Some(Self { day, of_day: 0, suffix: Suffix::None });
        }
        let (of_day, suffix) = cursor.time_and_suffix()?;
        Some(Self { day, of_day, suffix })
    }
}

/// Whether `number` can be a spreadsheet's date, from 1954 to 2091.
pub(super) fn is_serial(number: f64) -> bool {
    (20_000.0..70_000.0).contains(&number)
}

/// The whole number in a cell that holds nothing else.
pub(super) fn bare_number(cell: &Cell<'_>) -> Option<i64> {
    match cell {
        Cell::Number(number) if number.fract() == 0.0 && *number >= 0.0 => Some(*number as i64),
        Cell::Text(text) => text.parse().ok().filter(|&number| number >= 0),
        _ => None,
    }
}

fn packed_date(date: i64) -> Option<i64> {
    scan::midnight(date / 10_000, date / 100 % 100, date % 100)
}

fn packed_time(time: i64) -> Option<i64> {
    time_of_day(time / 10_000, time / 100 % 100, time % 100)
}

/// A platform that stamps closes may end a day at 24:00.
fn time_of_day(hour: i64, minute: i64, second: i64) -> Option<i64> {
    let millis = hour * HOUR + minute * MINUTE + second * 1000;
    (minute < 60 && second < 60 && millis <= DAY).then_some(millis)
}

/// The text that is still to be read.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn skip(&mut self, marks: &[char]) {
        self.0 = self.0.trim_start_matches(marks);
    }

    fn eat(&mut self, marks: &[char]) -> bool {
        self.0.strip_prefix(marks).map(|rest| self.0 = rest).is_some()
    }

    fn peek(&self, is_wanted: fn(&u8) -> bool) -> (&'a str, &'a str) {
        let length = self.0.bytes().take_while(is_wanted).count();
        self.0.split_at_checked(length).unwrap_or(("", self.0))
    }

    /// A number and how many digits it has.
    fn number(&mut self) -> Option<(i64, usize)> {
        let (digits, rest) = self.peek(u8::is_ascii_digit);
        let number = digits.parse::<u32>().ok()?;
        self.0 = rest;
        Some((number.into(), digits.len()))
    }

    /// Which of `names` comes next, whole or cut to three letters or more, counted from one.
    fn name(&mut self, names: &[&str]) -> Option<i64> {
        let (word, rest) = self.peek(u8::is_ascii_alphabetic);
        let starts =
            |name: &str| name.get(..word.len()).is_some_and(|s| s.eq_ignore_ascii_case(word));
        let (number, _) = (1..).zip(names).find(|(_, name)| word.len() >= 3 && starts(name))?;
        self.0 = rest;
        Some(number)
    }

    fn next_number(&mut self) -> Option<(i64, usize)> {
        self.skip(&['-', '/', '.', ' ', ',']);
        self.number()
    }

    fn day(&mut self) -> Option<Day> {
        let known = |year, month, day| scan::midnight(full_year(year), month, day).map(Day::Known);
        if let Some(month) = self.name(&MONTHS) {
            let (day, _) = self.next_number()?;
            return known(self.year()?, month, day);
        }
        let (first, digits) = self.number()?;
        if digits == 8 {
            return packed_date(first).map(Day::Known);
        }
        let is_spaced = self.0.starts_with(' ');
        self.skip(&['-', '/', '.', ' ']);
        match (self.name(&MONTHS), digits) {
            (Some(month), 4) => known(first, month, self.next_number()?.0),
            (Some(month), 1 | 2) => known(self.year()?, month, first),
            (None, 4) if !is_spaced => known(first, self.number()?.0, self.next_number()?.0),
            (None, 1 | 2) if !is_spaced => {
                Some(Day::Unordered([first, self.number()?.0, self.year()?]))
            }
            _ => None,
        }
    }

    fn year(&mut self) -> Option<i64> {
        let (year, digits) = self.next_number()?;
        (matches!(digits, 2 | 4) && !self.0.starts_with(':')).then_some(year)
    }

    fn time_and_suffix(mut self) -> Option<(i64, Suffix<'a>)> {
        let (first, digits) = self.number()?;
        let mut millis = match digits {
            1 | 2 if self.eat(&[':']) => {
                let (minute, _) = self.number().filter(|&(_, digits)| digits == 2)?;
                let second = if self.eat(&[':']) { self.number()?.0 } else { 0 };
                time_of_day(first, minute, second)?
            }
            4 => packed_time(first * 100)?,
            6 => packed_time(first)?,
            _ => return None,
        };
        if self.eat(&['.', ',']) {
            let (fraction, rest) = self.peek(u8::is_ascii_digit);
            let thousandths = fraction.bytes().chain(*b"000").take(3);
            millis += thousandths.fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
            self.0 = rest;
        }
        self.skip(&[' ', '\u{202f}']);
        let (word, rest) = self.peek(u8::is_ascii_alphabetic);
        if let Some(half) = ["am", "pm"].iter().position(|half| half.eq_ignore_ascii_case(word)) {
            millis = Some(millis).filter(|&millis| millis < 13 * HOUR)? % (12 * HOUR);
            millis += 12 * HOUR * half as i64;
            self.0 = rest.trim_start();
        }
        Some((millis, self.suffix()?))
    }

    fn suffix(mut self) -> Option<Suffix<'a>> {
        let (word, rest) = self.peek(u8::is_ascii_alphabetic);
        match word {
            "" if rest.is_empty() => return Some(Suffix::None),
            "Z" | "z" | "UTC" | "GMT" if rest.is_empty() => return Some(Suffix::Offset(0)),
            "" | "UTC" | "GMT" => self.0 = rest.trim_start(),
            _ => return Some(Suffix::Named(self.0)),
        }
        let behind = self.0.starts_with('-');
        self.eat(&['+', '-']).then_some(())?;
        let (hours, minutes) = match self.number()? {
            (both, 4) => (both / 100, both % 100),
            (hours, _) if self.eat(&[':']) => (hours, self.number()?.0),
            (hours, _) => (hours, 0),
        };
        // JavaScript and Java add the zone's name in brackets.
        let is_over = self.0.is_empty() || self.0.trim_start().starts_with(['(', '[']);
        scan::offset(behind, hours, minutes).filter(|_| is_over).map(Suffix::Offset)
    }
}
