//! Takes a plainly written number or time off the front of some bytes, as fast as can be.
//!
//! `None` only means "not plain": the general parsers may still read the value, or explain it.

use jiff::civil::Date;

use crate::draft::{Clock, DAY, HOUR, MINUTE};

const POWERS_OF_TEN: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// Adds leading digits to `value`, which wraps if there are more than 19, and counts them.
#[inline(always)]
fn digits(input: &mut &[u8], value: &mut u64) -> usize {
    let before = input.len();
    while let [digit @ b'0'..=b'9', rest @ ..] = *input {
        *value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        *input = rest;
    }
    before - input.len()
}

/// A finite number, correctly rounded.
#[inline(always)]
pub(crate) fn number(input: &mut &[u8]) -> Option<f64> {
    let (mut rest, mut mantissa, mut decimals) = (*input, 0, 0);
    let whole = digits(&mut rest, &mut mantissa);
    if let [b'.', fraction @ ..] = rest {
        rest = fraction;
        decimals = digits(&mut rest, &mut mantissa);
    }
    if whole == 0 || whole + decimals > 15 || matches!(rest, [b'e' | b'E', ..]) {
        let (value, used) = unusual_number(input)?;
        *input = input.get(used..)?;
        return Some(value);
    }
    *input = rest;
    // Both are exact in a float, so their quotient is the nearest float to the decimal.
    Some(mantissa.cast_signed() as f64 / POWERS_OF_TEN.get(decimals)?)
}

#[inline(never)]
fn unusual_number(input: &[u8]) -> Option<(f64, usize)> {
    fast_float2::parse_partial::<f64, _>(input).ok().filter(|(value, _)| value.is_finite())
}

/// Milliseconds from 1970 to the start of a date, if there is such a date and markets existed.
pub(crate) fn midnight(year: i64, month: i64, day: i64) -> Option<i64> {
    let year = i16::try_from(year).ok().filter(|year| (1700..2300).contains(year))?;
    let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some(date.duration_since(Date::constant(1970, 1, 1)).as_secs() * 1000)
}

/// Whether a time is within the years that [`midnight`] takes.
#[inline]
pub(crate) fn is_plausible(millis: i64) -> bool {
    (-98_615 * DAY..120_530 * DAY).contains(&millis)
}

/// The nearest millisecond to a count of seconds, milliseconds, microseconds or nanoseconds since
/// 1970. Its size tells which, for any time from March 1973 to 2286.
pub(crate) fn epoch(count: f64) -> Option<i64> {
    let millis = match (count as i64).checked_ilog10()? {
        8..=9 => count * 1e3,
        11..=12 => count,
        14..=15 => count / 1e3,
        17..=18 => count / 1e6,
        _ => return None,
    };
    Some((millis + 0.5) as i64)
}

#[inline(always)]
fn pair(tens: u8, ones: u8) -> Option<i64> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| i64::from(tens) * 10 + i64::from(ones))
}

/// Reads ISO and epoch times. It remembers the last date, which most rows share.
#[derive(Debug, Default)]
pub(crate) struct Times {
    last_date: Option<([u8; 10], i64)>,
}

impl Times {
    #[inline(always)]
    pub(crate) fn next(&mut self, input: &mut &[u8]) -> Option<(i64, Clock)> {
        let (date, rest) = input.split_first_chunk::<10>()?;
        let midnight = match self.last_date {
            Some((last, midnight)) if last == *date => midnight,
            _ if date[4] != b'-' => return Some((whole_epoch(input)?, Clock::UTC)),
            _ => self.remember(date)?,
        };
        let &[b'T' | b' ', h1, h2, b':', m1, m2, b':', s1, s2, ref rest @ ..] = rest else {
            *input = rest;
            return Some((midnight, Clock::Wall));
        };
        let (hour, minute, second) = (pair(h1, h2)?, pair(m1, m2)?, pair(s1, s2)?);
        if hour > 23 || minute > 59 || second > 59 {
            return None;
        }
        let wall = midnight + hour * HOUR + minute * MINUTE + second * 1000;
        if let [b'Z', rest @ ..] = rest {
            *input = rest;
            return Some((wall, Clock::UTC));
        }
        let (time, clock, rest) = after_seconds(wall, rest)?;
        *input = rest;
        Some((time, clock))
    }

    fn remember(&mut self, date: &[u8; 10]) -> Option<i64> {
        let &[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2] = date else { return None };
        let start = midnight(pair(y1, y2)? * 100 + pair(y3, y4)?, pair(m1, m2)?, pair(d1, d2)?)?;
        self.last_date = Some((*date, start));
        Some(start)
    }
}

/// A fraction that is all zeros, and a zone.
fn after_seconds(wall: i64, mut rest: &[u8]) -> Option<(i64, Clock, &[u8])> {
    if let [b'.', b'0', ..] = rest {
        let zeros = rest.iter().skip(1).take_while(|&&byte| byte == b'0').count();
        rest = rest.get(1 + zeros..)?;
    }
    match *rest {
        [b'Z', ref rest @ ..] => Some((wall, Clock::UTC, rest)),
        [sign @ (b'+' | b'-'), h1, h2, b':', m1, m2, ref rest @ ..] => {
            let offset = offset(sign == b'-', pair(h1, h2)?, pair(m1, m2)?)?;
            Some((wall - offset, Clock::Zoned(offset), rest))
        }
        _ => Some((wall, Clock::Wall, rest)),
    }
}

pub(crate) fn offset(behind: bool, hours: i64, minutes: i64) -> Option<i64> {
    let offset = hours * HOUR + minutes * MINUTE;
    (offset < DAY && minutes < 60).then_some(if behind { -offset } else { offset })
}

/// Only the lengths that no date written without separators has.
fn whole_epoch(input: &mut &[u8]) -> Option<i64> {
    let mut count = 0;
    let length = digits(input, &mut count);
    let count = i64::try_from(count).ok().filter(|count| {
        matches!(length, 10 | 13 | 16 | 19) && count.checked_ilog10() == Some(length as u32 - 1)
    })?;
    epoch(count as f64)
}
