use checkrein_formats::{Fields, Import, Options, read_bytes, write_csv};
use checkrein_market::{Bar, Bars, Calendar, Duration, Time, Timeframe};
use proptest::test_runner::{Config, RngSeed};

pub(crate) const HEADER: &str = "time,open,high,low,close,volume\n";

pub(crate) fn seeded() -> Config {
    Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// From words such as `symbol=MNQ zone=UTC`.
pub(crate) fn options(words: &str) -> Options {
    let mut options = Options::default();
    for word in words.split_whitespace() {
        match word.split_once('=').unwrap() {
            ("symbol", value) => options.symbol = Some(value.to_owned()),
            ("zone", value) => options.zone = Some(value.parse().unwrap()),
            ("stamp", value) => options.stamp = Some(value.parse().unwrap()),
            ("order", value) => options.date_order = Some(value.parse().unwrap()),
            _ => panic!("unknown option {word}"),
        }
    }
    options
}

pub(crate) fn import(text: &str, words: &str) -> Import {
    read_bytes(text.as_bytes(), &options(words)).unwrap()
}

pub(crate) fn error(text: &str, words: &str) -> String {
    read_bytes(text.as_bytes(), &options(words)).unwrap_err().to_string()
}

/// Text compares unknown volume as equal, which floats do not.
pub(crate) fn csv(bars: &Bars) -> String {
    let mut text = Vec::new();
    write_csv(&mut text, bars, Fields::Keep).unwrap();
    String::from_utf8(text).unwrap()
}

pub(crate) fn time(text: &str) -> Time {
    text.parse().unwrap()
}

/// A file with the same bar at each of `times`.
pub(crate) fn at_times<T: std::fmt::Display>(times: impl IntoIterator<Item = T>) -> String {
    let rows = times.into_iter().map(|time| format!("{time},10,12,9,11,5\n"));
    HEADER.to_owned() + &rows.collect::<String>()
}

/// The times of the bars, as they are written.
pub(crate) fn stamps(import: &Import) -> Vec<String> {
    let text = csv(&import.bars);
    text.lines().skip(1).map(|line| line.split(',').next().unwrap().to_owned()).collect()
}

pub(crate) fn bars_at(times: impl IntoIterator<Item = Time>, timeframe: Timeframe) -> Bars {
    let bar = |(row, time): (usize, Time)| {
        let open = 20_000.0 + (row * row % 97) as f64 / 4.0;
        let volume = (row * 31 % 1200) as f64;
        Bar { time, open, high: open + 2.0, low: open - 1.5, close: open + 0.25, volume }
    };
    Bars::new(timeframe, times.into_iter().enumerate().map(bar).collect()).unwrap()
}

/// Five-minute steps over `days`, while `calendar` is open.
pub(crate) fn open_times(from: &str, days: i64, calendar: Calendar) -> Vec<Time> {
    let from = time(from);
    let times = (0..days * 288).map(|step| from + Duration::minutes(5 * step));
    times.filter(|&time| calendar.session_at(time).is_some()).collect()
}
