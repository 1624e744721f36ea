//! Gives each example that is not a command to the reader that the product has for it.

use checkrein_hosts::delegate::Routes;
use checkrein_kernel::{MandateFile, Preset};
use checkrein_ops::{Settings, alerts::Channels, jobs::Timetable};
use checkrein_signals::Strategy;
use serde_json::Value;

use super::{page::Example, reader::Reader};
use crate::help::assert_parses;

pub(super) fn check(page: &str, example: &Example, reader: &mut Reader) {
    let text = &example.text;
    match (page, example.language.as_str()) {
        (_, "sh") => text.replace("\\\n", "").lines().for_each(|line| drop(reader.enter(line))),
        (_, "console") => session(text, reader),
        ("docs/delegate.md", "toml") => drop(Routes::parse(text.as_bytes()).unwrap()),
        ("docs/operations.md", "toml") if text.contains("[channels.") => {
            Channels::parse(text.as_bytes()).unwrap();
        }
        ("docs/operations.md", "toml") => drop(Timetable::parse(text.as_bytes()).unwrap()),
        (_, "toml") => mandate(text),
        (_, "yaml") => strategy_keys(text),
        ("docs/rules.md", "text") => {
            text.lines()
                .for_each(|rule| strategy_keys(&format!("rules:\n  long:\n    - {rule}\n")));
        }
        ("docs/strategies.md", "markdown") => {
            reader.machine.write(&format!("desk/strategies/{}/STRATEGY.md", name_in(text)), text);
            let listed = reader.shell("checkrein strategies validate; checkrein strategies list");
            assert_shows(&listed, "with errors: none");
            assert_shows(&listed, &format!("{} | paper", name_in(text)));
        }
        ("docs/strategies.md", "text") => misspelled_rule(text, reader),
        ("docs/memory.md", "markdown") => {
            reader.machine.write(&format!("desk/memory/{}.md", name_in(text)), text);
            let note = reader.shell(&format!("checkrein memory read {}", name_in(text)));
            assert_shows(&note, text.lines().last().unwrap());
        }
        ("docs/memory.md", "json") => {
            reader.machine.write("desk/conversation_state.json", text);
            let title = &json(text)["active_threads"][0]["title"];
            assert_shows(&reader.shell("checkrein threads read"), title.as_str().unwrap());
        }
        ("docs/bars.md", "json") => {
            reader.machine.write("example.json", text);
            let first = &json(text)["bars"][0]["t"];
            let clean = reader.shell("checkrein bars import example.json");
            assert_shows(&clean, first.as_str().unwrap());
        }
        ("docs/files.md", "json") => ledger_line(text, reader),
        ("docs/options.md", "json") => {
            assert_parses(&format!("checkrein broker place-order --args '{text}'"));
        }
        ("docs/protocol.md", "text") => dialogue(text, reader),
        ("docs/research.md", "python") => {
            reader.machine.write("example.py", text);
            reader.shell("checkrein calc run ~/example.py --input bars=$HOME/daily-bars/SPY.csv");
        }
        ("docs/swing.md", "csv") => {
            reader.machine.write("example.csv", text);
            let screen = "checkrein screen --strategy pullback_calls --data daily-bars";
            assert_shows(&reader.shell(&format!("{screen} --universe example.csv")), "1 of 2");
        }
        (_, "text") => assert_shows(&reader.screen, text),
        (_, language) => panic!("nothing checks a `{language}` example in {page}; add that here"),
    }
}

/// Commands after `$ `, each followed by what it prints.
fn session(text: &str, reader: &mut Reader) {
    for exchange in format!("\n{text}").split("\n$ ").skip(1) {
        let (line, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
        assert_shows(&reader.enter(line), expected);
    }
}

/// The lines of `expected` come in that order. Hashes and ports may differ, and `…` is a gap.
#[track_caller]
fn assert_shows(screen: &str, expected: &str) {
    let masked = masked(screen);
    let mut rest = masked.as_str();
    for part in self::masked(expected).split(['\n', '…']).map(str::trim) {
        let found = rest.split_once(part).map(|(_, after)| after);
        rest = found.unwrap_or_else(|| panic!("{part:?} is not in its place in\n{screen}"));
    }
}

fn masked(text: &str) -> String {
    let pieces = text.split_inclusive(|c: char| !c.is_ascii_hexdigit());
    let mask = |piece: &str| {
        let end = piece.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        if piece.len() - end.len() >= 5 { format!("#{end}") } else { piece.into() }
    };
    pieces.map(mask).collect()
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn name_in(text: &str) -> &str {
    text.lines().find_map(|line| line.strip_prefix("name: ")).unwrap()
}

/// A whole mandate, or tables to add to one.
fn mandate(text: &str) {
    let account = text.split("[accounts.").nth(1).and_then(|rest| rest.split(['.', ']']).next());
    let usual = Preset::Learn.text(&Preset::Learn.default_symbols());
    let usual = usual.replace("accounts.sim", &format!("accounts.{}", account.unwrap_or("sim")));
    let whole = if text.contains(".limits]") { text.into() } else { format!("{usual}\n{text}") };
    MandateFile::parse(whole.as_bytes()).unwrap_or_else(|why| panic!("{why}\n{text}"));
}

/// Some keys of a strategy, with those that it cannot do without.
fn strategy_keys(keys: &str) {
    let needed = [
        "name: example",
        "description: Holds the keys of an example from the manual, and no more.",
        "instruments: [stocks]",
        if keys.starts_with("rules") { "timeframe: 3m" } else { "timeframe: 1d" },
        "rules: { long: [close > 0] }",
        "risk: { stop: atr:2 }",
        "exit: { target_r: 2 }",
    ];
    let key = |line: &str| line.split(':').next().map(String::from);
    let lacking = needed.into_iter().filter(|line| !keys.lines().any(|one| key(one) == key(line)));
    let text = format!("---\n{}\n{keys}---\n", lacking.collect::<Vec<_>>().join("\n"));
    Strategy::parse(&text, "the manual").unwrap_or_else(|why| panic!("{why}"));
}

/// Makes the mistake that `complaint` quotes, in the strategy that it names.
fn misspelled_rule(complaint: &str, reader: &mut Reader) {
    let (_, place) = complaint.split_once("--> ").unwrap();
    let file = format!("desk/{}", place.split(':').next().unwrap());
    let (number, mistake) = complaint
        .lines()
        .filter_map(|line| line.split_once(" | "))
        .find_map(|(number, line)| Some((number.parse::<usize>().ok()?, line)))
        .unwrap();
    let sound = std::fs::read_to_string(reader.machine.path(&file)).unwrap();
    reader.machine.write(&file, &sound.replace(sound.lines().nth(number - 1).unwrap(), mistake));

    let ran = reader.attempt("checkrein strategies validate");

    assert_shows(&(ran.stdout + &ran.stderr), &complaint.replace("--> ", "--> …"));
    reader.machine.write(&file, &sound);
}

fn ledger_line(text: &str, reader: &mut Reader) {
    let line = reader.shell("checkrein status >&2; checkrein ledger show --json -n 1");
    let (real, shown) = (json(&line), json(&text.replace("{…}", "{}")));
    let keys = |line: &Value| line.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    assert_eq!((keys(&shown), &shown["v"]), (keys(&real), &real["v"]));
}

/// Requests after `> `, and after `< ` replies that `checkrein kernel` gives too, but for its name.
fn dialogue(text: &str, reader: &mut Reader) {
    let after = |mark: &'static str| text.lines().filter_map(move |line| line.strip_prefix(mark));
    reader
        .machine
        .write("requests", &after("> ").flat_map(|line| [line, "\n"]).collect::<String>());

    let replies = reader.shell("checkrein kernel < ~/requests");

    assert_eq!(replies.lines().count(), after("< ").count());
    for (shown, real) in after("< ").zip(replies.lines()) {
        assert!(is_part_of(&json(shown), &json(real)), "{shown}\n{real}");
    }
}

fn is_part_of(part: &Value, whole: &Value) -> bool {
    match part {
        Value::Object(fields) => {
            fields.iter().all(|(key, value)| key == "name" || is_part_of(value, &whole[key]))
        }
        Value::Array(items) => items.iter().enumerate().all(|(i, one)| is_part_of(one, &whole[i])),
        _ => part == whole,
    }
}
