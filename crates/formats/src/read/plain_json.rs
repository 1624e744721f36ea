//! The fast path for JSON bars that a program wrote, so that every bar is laid out like the first.
//!
//! It gives the bars that the general reader would, or gives up and leaves the file to it. It alone
//! accepts numbers such as `1.` and `+1`, which JSON forbids.

use serde_json::Value;

use super::{
    envelope,
    layout::{Layout, prices_named},
    scan::{self, Times},
};
use crate::{
    Place,
    draft::{Clock, Draft, Places},
};

/// The bytes around the values of a bar.
struct Template<'a> {
    layout: Layout,
    /// What stands before the time, which is the first value.
    before_time: &'a [u8],
    /// What stands before each number.
    before_numbers: Vec<&'a [u8]>,
    closing: &'a [u8],
}

impl<'a> Template<'a> {
    fn of(bar: &'a [u8]) -> Option<Self> {
        let mut rest = bar.get(..=memchr::memchr(b'}', bar)?)?;
        let Ok(Value::Object(entries)) = serde_json::from_slice(rest) else { return None };
        let names: Vec<_> = entries.keys().cloned().collect();
        let layout = Layout::plain(&names).filter(|_| !names.concat().contains(':'))?;
        let before_time = up_to_value(&mut rest)?;
        Times::default().next(&mut rest).filter(|_| ends_value(before_time, rest))?;
        let mut before_numbers = Vec::new();
        for _ in &layout.series {
            let before = up_to_value(&mut rest)?;
            number(&mut rest).filter(|_| ends_value(before, rest))?;
            before_numbers.push(before);
        }
        let is_plain = rest.trim_ascii_start() == b"}";
        is_plain.then_some(Self { layout, before_time, before_numbers, closing: rest })
    }

    /// Reads bars up to the bracket that ends their array.
    fn read(&self, input: &mut &[u8]) -> Option<Draft> {
        // No bar is shorter than its keys, its time and a digit for each number.
        let shortest = self.before_numbers.iter().map(|key| key.len() + 1).sum::<usize>() + 16;
        let room = input.len() / shortest;
        let mut time = Vec::with_capacity(room);
        let mut numbers: Vec<_> =
            self.before_numbers.iter().map(|_| Vec::with_capacity(room)).collect();
        let (mut times, mut first_clock, mut rest) = (Times::default(), None::<Clock>, *input);
        loop {
            rest = skip(rest, self.before_time)?;
            let (millis, clock) = times.next(&mut rest)?;
            if first_clock.get_or_insert(clock).is_zoned() != clock.is_zoned() {
                return None;
            }
            time.push(millis);
            let slots = self.before_numbers.iter().zip(&self.layout.series);
            for (column, (before, (_, series))) in numbers.iter_mut().zip(slots) {
                rest = skip(rest, before)?;
                let value = number(&mut rest)?;
                if value.is_nan() && series.is_price() {
                    return None;
                }
                column.push(value);
            }
            match skip(rest, self.closing)?.trim_ascii_start() {
                [b',', more @ ..] => rest = more.trim_ascii_start(),
                end => {
                    *input = end;
                    let columns = self.layout.assemble(time, numbers);
                    return Some(Draft::new(
                        "JSON",
                        columns,
                        first_clock?,
                        Places::From(Place::Bar(1)),
                    ));
                }
            }
        }
    }
}

/// `strip_prefix`, without a call to `memcmp` for the five bytes of a usual `,"o":`.
#[inline(always)]
fn skip<'a>(input: &'a [u8], expected: &[u8]) -> Option<&'a [u8]> {
    match (input.split_first_chunk::<5>(), <&[u8; 5]>::try_from(expected)) {
        (Some((start, rest)), Ok(expected)) => (start == expected).then_some(rest),
        _ => input.strip_prefix(expected),
    }
}

#[inline(always)]
fn number(input: &mut &[u8]) -> Option<f64> {
    scan::number(input).or_else(|| {
        *input = input.strip_prefix(b"null")?;
        Some(f64::NAN)
    })
}

/// Takes everything up to the next value, with its opening quote if it has one.
fn up_to_value<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let value = input.get(memchr::memchr(b':', input)? + 1..)?.trim_ascii_start();
    let value = value.strip_prefix(b"\"").unwrap_or(value);
    input.split_off(..input.len() - value.len())
}

/// Whether a value was read to its end, and not only the `1.5` of `"1.5K"`.
fn ends_value(before: &[u8], after: &[u8]) -> bool {
    if before.ends_with(b"\"") {
        return after.starts_with(b"\"");
    }
    matches!(after.trim_ascii_start(), [b',' | b'}', ..])
}

/// Reads a bare array, or an object of scalars with one array under `bars`.
pub(crate) fn read(document: &[u8]) -> Option<Draft> {
    let (before, bars) = document.split_at_checked(memchr::memchr(b'[', document)? + 1)?;
    let mut rest = bars.trim_ascii_start();
    let mut draft = Template::of(rest)?.read(&mut rest)?;
    if !rest.starts_with(b"]") || rest.len() > 4096 {
        return None;
    }
    // With its bars cut out, the document is small enough to check in the ordinary way.
    match serde_json::from_slice(&[before, rest].concat()).ok()? {
        Value::Array(_) => {}
        Value::Object(entries) => {
            let is_flat = |(key, value): (&String, &Value)| {
                !value.is_object() && value.is_array() == (key == "bars")
            };
            if !entries.iter().all(is_flat) || entries.get("bars")? != &Value::Array(Vec::new()) {
                return None;
            }
            if prices_named(&entries.keys().cloned().collect::<Vec<_>>()) >= 3 {
                return None;
            }
            envelope::apply(&mut draft, |key| entries.get(key).cloned()).ok()?;
        }
        _ => return None,
    }
    Some(draft)
}
