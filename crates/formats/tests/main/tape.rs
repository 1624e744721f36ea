use std::{fs, io::Write};

use checkrein_formats::{Fields, Tape, append_csv};
use checkrein_market::{Bars, Duration, Time, Timeframe};
use proptest::prelude::*;
use tempfile::NamedTempFile;

use crate::support::{HEADER, bars_at, csv, seeded, time};

fn minute(number: i64) -> Time {
    time("2025-01-06T00:00:00Z") + Duration::minutes(number)
}

fn tape_of(text: &str) -> (NamedTempFile, Tape) {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    let tape = Tape::open(&file, Timeframe::MINUTE).unwrap();
    (file, tape)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_lookup_gives_what_slicing_the_loaded_bars_would(
        minutes in prop::collection::btree_set(0..400_i64, 0..200),
        // Twenty long fields make lines longer than any read that the tape starts with.
        fields in prop::sample::select(vec![0, 1, 20]),
        lookups in prop::collection::vec((-5..405_i64, -5..405_i64, 0..60_usize), 20),
    ) {
        let mut columns = bars_at(minutes.into_iter().map(minute), Timeframe::MINUTE).into_columns();
        let long: Vec<_> = columns.volume.iter().map(|volume| volume / 7.0).collect();
        columns.fields.extend((0..fields).map(|field| (format!("f{field}"), long.clone())));
        let bars = Bars::new(Timeframe::MINUTE, columns).unwrap();
        let (_file, tape) = tape_of(&csv(&bars));
        let row = |time: Time| bars.time.partition_point(|&stamp| stamp < time);

        for (from, to, count) in lookups {
            let (from, to) = (minute(from), minute(to));
            let at = row(from);
            prop_assert_eq!(tape.between(from, to).unwrap(), bars.slice(at..row(to)));
            prop_assert_eq!(tape.before(from, count).unwrap(), bars.slice(at.saturating_sub(count)..at));
            prop_assert_eq!(tape.from(from, count).unwrap(), bars.slice(at..at + count));
            prop_assert_eq!(tape.around(from, 2, count).unwrap(), bars.slice(at.saturating_sub(2)..at + count));
        }
    }
}

#[test]
fn a_line_that_is_being_appended_counts_once_it_is_whole() {
    let bars = bars_at((0..3).map(minute), Timeframe::MINUTE);
    let (mut file, tape) = tape_of(&csv(&bars.slice(0..2)));
    let mut line = Vec::new();
    append_csv(&mut line, &bars.slice(2..3), Fields::Keep).unwrap();

    for byte in line {
        assert_eq!(tape.before(Time::MAX, usize::MAX).unwrap(), bars.slice(0..2));
        file.write_all(&[byte]).unwrap();
    }

    assert_eq!(tape.from(Time::MIN, usize::MAX).unwrap(), bars);
}

#[test]
fn a_damaged_tape_is_an_error_and_not_a_missing_bar() {
    for line in ["garbage", "2025-01-06T00:00:00Z,1,2,1,,5", "", "2025-01-06T00:00:00Z,1,2"] {
        let (file, tape) = tape_of(&format!("{HEADER}{line}\n"));
        assert!(tape.before(Time::MAX, 1).is_err(), "{line}");

        fs::write(&file, "date;price\n").unwrap();
        assert!(Tape::open(&file, Timeframe::MINUTE).is_err());
    }
}
