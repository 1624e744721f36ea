use std::{env, fs::File, process::Command};

use checkrein_formats::{
    Fields, Options, read_bytes, read_tool_bars, write_csv, write_json, write_parquet,
};
use checkrein_market::{Bar, Bars, Columns, Duration, Timeframe};
use proptest::prelude::*;

use crate::support::{csv, seeded, time};

fn with_flow(timeframe: &str, rows: Vec<(f64, Option<f64>)>) -> Bars {
    let timeframe: Timeframe = timeframe.parse().unwrap();
    let bar = |(row, (price, volume)): (i64, (f64, Option<f64>))| Bar {
        time: time("2025-01-06T00:00:00Z")
            + Duration::from_millis(row * timeframe.duration().millis()),
        open: price,
        high: price,
        low: price,
        close: price,
        volume: volume.unwrap_or(f64::NAN),
    };
    let mut columns: Columns = (0..).zip(rows).map(bar).collect();
    columns.fields.insert(Columns::BUY_VOLUME.to_owned(), columns.volume.clone());
    Bars::new(timeframe, columns).unwrap()
}

fn example(timeframe: &str) -> Bars {
    with_flow(timeframe, vec![(21503.25, Some(40.0)), (-0.5, None)])
}

fn number() -> impl Strategy<Value = f64> {
    let decimal =
        (-9_999_999_999_i64..9_999_999_999, 0..9).prop_map(|(n, k)| n as f64 / 10_f64.powi(k));
    prop_oneof![decimal, prop::num::f64::NORMAL]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_written_reads_back_exactly(
        timeframe in prop::sample::select(vec!["30s", "3m", "4h", "1d", "1w"]),
        rows in prop::collection::vec((number(), prop::option::of(number())), 2..40),
    ) {
        let bars = with_flow(timeframe, rows);
        let mut files = [Vec::new(), Vec::new(), Vec::new()];
        write_csv(&mut files[0], &bars, Fields::Keep).unwrap();
        write_json(&mut files[1], &bars, "MNQ").unwrap();
        write_parquet(&mut files[2], &bars, Fields::Keep).unwrap();

        for file in files {
            let read = read_bytes(&file, &Options::default()).unwrap().bars;
            // Debug text is exact, and equal for NaN.
            prop_assert_eq!(format!("{read:?}"), format!("{bars:?}"));
        }
    }

    #[test]
    fn a_number_is_written_as_the_standard_library_writes_it(price in number()) {
        let text = csv(&with_flow("1d", vec![(price, None)]));

        let expected = format!("2025-01-06,{price},{price},{price},{price},,");
        prop_assert_eq!(text.lines().last().unwrap(), expected);
    }
}

#[test]
fn csv_has_fields_only_when_asked() {
    let mut text = Vec::new();
    write_csv(&mut text, &example("3m"), Fields::Omit).unwrap();

    assert_eq!(
        String::from_utf8(text).unwrap(),
        "time,open,high,low,close,volume\n\
         2025-01-06T00:00:00Z,21503.25,21503.25,21503.25,21503.25,40\n\
         2025-01-06T00:03:00Z,-0.5,-0.5,-0.5,-0.5,\n"
    );
}

#[test]
fn a_tools_file_is_ordinary_json() {
    let mut text = Vec::new();
    write_json(&mut text, &example("3m").slice(1..2), "a \"quoted\" [id]").unwrap();

    let bar = serde_json::json!({
        "t": "2025-01-06T00:03:00Z", "o": -0.5, "h": -0.5, "l": -0.5, "c": -0.5, "v": null, "bv": null
    });
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&text).unwrap(),
        serde_json::json!({
            "contractId": "a \"quoted\" [id]", "barSize": "3 minute", "count": 1, "bars": [bar]
        })
    );
    assert_eq!(read_tool_bars(&text).unwrap().contract_id.unwrap(), "a \"quoted\" [id]");
}

#[test]
#[ignore = "needs Python with polars"]
fn polars_reads_our_parquet_with_the_right_types() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bars.parquet");
    let script = "import sys, polars; print(*polars.read_parquet(sys.argv[1]).row(1))";
    for (timeframe, stamp) in [("3m", "2025-01-06 00:03:00+00:00"), ("1d", "2025-01-07")] {
        write_parquet(File::create(&path).unwrap(), &example(timeframe), Fields::Omit).unwrap();

        let mut python = Command::new(env::var("CHECKREIN_TEST_PYTHON").unwrap());
        let output = python.args(["-c", script]).arg(&path).output().unwrap();

        let printed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(printed, format!("{stamp} -0.5 -0.5 -0.5 -0.5 None\n"));
    }
}

#[test]
fn no_field_can_take_another_columns_place_or_start_a_formula() {
    let text = "time,open,high,low,close,volume,c,Vol %,=SUM(A1)\n2025-01-06,1,2,1,2,5,7,8,9\n";

    assert_eq!(
        csv(&read_tool_bars(text.as_bytes()).unwrap().bars),
        "time,open,high,low,close,volume,sum_a1\n2025-01-06,1,2,1,2,5,9\n"
    );
}
