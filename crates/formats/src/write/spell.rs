//! Appends numbers and times to a buffer, several times faster than `write!`.

use std::io::Write;

use checkrein_market::Time;

use crate::draft::DAY;

/// The shortest decimal that reads back as `value`, with no exponent. `value` is finite.
#[inline]
pub(super) fn number(out: &mut Vec<u8>, value: f64) {
    // Most prices and volumes are a whole number of hundredths.
    let hundredths = (value.abs() * 100.0 + 0.5) as i64;
    if hundredths >= 1_000_000_000_000_000 || hundredths as f64 / 100.0 != value.abs() {
        // Writing to a vector cannot fail.
        let _ = write!(out, "{value}");
        return;
    }
    if value < 0.0 {
        out.push(b'-');
    }
    whole(out, hundredths / 100);
    match pair(hundredths % 100) {
        [b'0', b'0'] => {}
        [tenths, b'0'] => out.extend_from_slice(&[b'.', tenths]),
        [tenths, rest] => out.extend_from_slice(&[b'.', tenths, rest]),
    }
}

#[inline]
fn whole(out: &mut Vec<u8>, value: i64) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

#[inline]
fn pair(value: i64) -> [u8; 2] {
    [b'0' + (value / 10) as u8, b'0' + (value % 10) as u8]
}

/// Writes times. It remembers the last date, which most bars share.
#[derive(Default)]
pub(super) struct Times {
    day: Option<i64>,
    date: [u8; 10],
}

impl Times {
    #[inline]
    pub(super) fn date(&mut self, out: &mut Vec<u8>, time: Time) {
        let day = Some(time.millis().div_euclid(DAY));
        if self.day != day {
            let date = time.utc_date();
            let year = i64::from(date.year());
            let ([y1, y2], [y3, y4]) = (pair(year / 100), pair(year % 100));
            let ([m1, m2], [d1, d2]) = (pair(date.month().into()), pair(date.day().into()));
            *self = Self { day, date: [y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2] };
        }
        out.extend_from_slice(&self.date);
    }

    #[inline]
    pub(super) fn instant(&mut self, out: &mut Vec<u8>, time: Time) {
        self.date(out, time);
        let millis = time.millis().rem_euclid(DAY);
        let seconds = millis / 1000;
        let ([h1, h2], [m1, m2]) = (pair(seconds / 3600), pair(seconds / 60 % 60));
        let [s1, s2] = pair(seconds % 60);
        out.extend_from_slice(&[b'T', h1, h2, b':', m1, m2, b':', s1, s2]);
        if millis % 1000 != 0 {
            let [tens, ones] = pair(millis % 100);
            out.extend_from_slice(&[b'.', b'0' + (millis % 1000 / 100) as u8, tens, ones]);
        }
        out.push(b'Z');
    }
}
