use checkrein_kernel::Preset;
use checkrein_ops::{
    Settings,
    alerts::{Channels, first_settings},
    jobs::{Timetable, trading_day},
};

use crate::{one_job, time};

#[test]
fn every_shipped_file_is_valid_with_its_examples_turned_on() {
    for preset in [Preset::Learn, Preset::Topstep, Preset::Swing] {
        let text = trading_day(preset).replace("# desk =", "desk =");
        assert!(Timetable::parse(text.as_bytes()).unwrap().find("digest").is_ok());
    }
    let text = first_settings();
    let is_prose =
        |line: &&str| line.starts_with("# ") && line[2..].starts_with(char::is_uppercase);
    let lines =
        text.lines().filter(|line| !is_prose(line)).map(|line| line.trim_start_matches("# "));
    let channels = Channels::parse(lines.collect::<Vec<_>>().join("\n").as_bytes()).unwrap();

    assert_eq!((channels.channels.len(), channels.ping.is_some()), (4, true));
}

#[test]
fn a_file_from_any_editor_reads_the_same() {
    let text = "[jobs.a]\r\nwhen = \"45 16 * * 1-5\"\r\ncommand = [\"true\"]";
    let utf16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();

    for bytes in [text.as_bytes(), format!("\u{feff}{text}").as_bytes(), &utf16] {
        assert_eq!(Timetable::parse(bytes).unwrap().jobs[0].times.to_string(), "45 16 * * 1-5");
    }
}

#[test]
fn each_spelling_of_a_time_means_the_same() {
    let spellings =
        ["open - 30m", "open-30m", " Open  –  30 min", "0 9 * * MON-FRI", "0\t9 * * 1-5"];
    for when in spellings {
        let next = one_job(&format!("when = '{when}'")).jobs[0]
            .times
            .next_after(time("2025-06-06T20:00:00Z"));

        assert_eq!(next, Some(time("2025-06-09T13:00:00Z")), "{when}");
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let cases = [
        ("when = '61 * * * *'\ncommand = ['a']", "line 2: \"61 * * * *\" is not five cron fields"),
        ("when = '0 0 12 * * *'\ncommand = ['a']", "is not five cron fields"),
        ("when = '@reboot'\ncommand = ['a']", "is not five cron fields"),
        ("when = 'open - 30'\ncommand = ['a']", "such as \"open - 30m\""),
        ("when = 'close + 2d'\ncommand = ['a']", "within a day"),
        ("when = 'open'\ncommand = 'checkrein digest'", "line 3: a command is a list of words"),
        ("when = 'open'\ncommand = ['checkrein digest']", "a command is a list of words"),
        ("when = 'open'\ncommand = []", "a command is a list of words"),
        ("when = 'open'", "line 1: a command is a list of words"),
        ("when = 'open'\ncommand = ['a']\ncatchup = '1h'", "did you mean `catch_up`?"),
        ("when = 'open'\ncommand = ['a']\ncatch_up = 'soon'", "never, always or a duration"),
        ("when = 'open'\ncommand = ['a']\nzone = 'New York'", "such as America/New_York"),
        ("when = 'open'\ncommand = ['a']\ntimeout = '0s'", "timeout must be above 0"),
        ("when = 'open'\ncommand = ['a']\ndir = 'scripts'", "starts with / or ~/"),
        ("when = 'open'\ncommand = ['a']\n[jobs.'../b']", "small letters, digits"),
    ];
    for (keys, complaint) in cases {
        let why = Timetable::parse(format!("[jobs.a]\n{keys}").as_bytes()).unwrap_err().0;

        assert!(why.contains(complaint), "{keys}: {why}");
    }
}

#[test]
fn a_mistake_beside_a_token_does_not_show_it() {
    for line in ["tokn = '123456:hunter-two'", "token = 123456:hunter-two"] {
        let text = format!("[channels.phone]\nkind = 'telegram'\nchat = 1\n{line}");

        assert!(!Channels::parse(text.as_bytes()).unwrap_err().0.contains("hunter"));
    }
}
