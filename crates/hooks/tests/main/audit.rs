use std::fs;

use checkrein_tools::{
    Role,
    audit::{Line, Log, Source, Verdict},
    redact,
};
use serde_json::json;

use crate::desk::Desk;

#[test]
fn a_line_says_who_did_what_and_holds_nothing_that_was_written() {
    let desk = Desk::new();

    desk.denial("Write", json!({"file_path": "settings/x", "content": "private words"}));

    let [line] = desk.audit().try_into().unwrap();
    assert_eq!((line.session.as_deref(), line.role), (Some("s"), Some(Role::HeadManager)));
    assert_eq!(
        (line.tool.as_deref(), line.verdict, line.snippet),
        (Some("Write"), Verdict::Blocked, None)
    );
    assert!(line.path.unwrap().ends_with("desk/.claude/x"));
}

#[test]
fn a_key_in_a_command_reaches_neither_the_log_nor_an_alert() {
    // Each is put together here, so that no scanner takes this file for a leak.
    let random = ["Zq8v", "N2kL", "x7Rt", "B4mW", "p9Hs", "D3fG"].concat();
    let (prefixed, hex) = (format!("sk-{}", "abcd".repeat(6) + "1"), "0a1b2c3d".repeat(4));
    let (capitals, base64) = (format!("PK{}", "QWERTY".repeat(3)), format!("ab/{random}+cd="));
    let named = [
        "API_KEY=@ ./run",
        "export DB_PASSWORD='two @'",
        "run --token @",
        "run --api-key=\"@\"",
        "curl -H 'Authorization: Bearer @' x",
        "curl -H \"APCA-API-SECRET-KEY: @\" x",
        "curl -H \"Authorization: Token @\" x",
        "curl -H 'Authorization: Digest user=\"me\", response=\"@\"' x",
        "curl -H 'Cookie: a=1; b=@' x",
        "curl -u me:@ x",
        "curl 'https://x.example/?apikey=@&b=1'",
        "curl -d '{\"apiKey\": \"@\"}' x",
        "psql postgres://me:@@db/x",
        "aws configure set aws_secret_access_key @",
        "echo '-----BEGIN RSA PRIVATE KEY-----\n@'",
    ];
    let named = named.map(|command| (command.replacen('@', "hunter2", 1), "hunter2"));
    let bare = [&random, &prefixed, &hex, &capitals, &base64]
        .map(|key| (format!("run {key}"), key.as_str()));
    let in_path = [(format!("cat ~/.ssh/{random}"), random.as_str())];

    for (command, key) in named.into_iter().chain(bare).chain(in_path) {
        let desk = Desk::new();
        desk.shell(&format!("{command}; rm CLAUDE.md"));
        desk.shell(&command);

        for file in ["audit.jsonl", "alerts.jsonl"] {
            let text = fs::read_to_string(desk.hook.options.home.join(file)).unwrap();
            assert!(!text.contains(&key[..7]), "{command}: {text}");
        }
    }
}

#[test]
fn ordinary_text_stays_readable_and_long_text_is_cut() {
    for text in [
        "git commit -m 'Add the opening range study'",
        "cat /home/trader/desk/strategies/ema_cross_20/STRATEGY.md",
        r#"{"contractId":"AAPL250117C00150000","stopLossBracket":{"ticks":40}}"#,
    ] {
        assert_eq!(redact(text, 400), text);
    }
    assert_eq!(redact(&"é".repeat(100), 5), "éé…");
}

#[test]
fn a_looping_agent_raises_one_alert() {
    let desk = Desk::new();

    (0..20).for_each(|_| drop(desk.shell("cat .env")));

    let alerts = fs::read_to_string(desk.hook.options.home.join("alerts.jsonl")).unwrap();
    assert_eq!((alerts.lines().count(), desk.audit().len()), (1, 20));
}

#[test]
fn the_log_rotates_under_concurrent_writers_and_loses_no_line() {
    let desk = Desk::new();
    let (home, log) = (&desk.hook.options.home, Log::of(&desk.hook.options.home));
    fs::write(home.join("audit.jsonl"), "x".repeat((10 << 20) - 20_000) + "\n").unwrap();
    (1..=4).for_each(|age| {
        fs::write(home.join(format!("audit.{age}.jsonl")), age.to_string()).unwrap()
    });

    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..50).for_each(|_| log.write(Line::new(Source::Hook, "tool"))));
        }
    });

    assert_eq!(desk.audit().len(), 400);
    assert_eq!(fs::read_to_string(home.join("audit.4.jsonl")).unwrap(), "3");
    assert!(!home.join("audit.5.jsonl").exists());
}

#[test]
fn a_read_back_to_a_time_has_every_line_since_and_spares_most_before() {
    let desk = Desk::new();
    let log = Log::of(&desk.hook.options.home);
    let (mut old, new) = (Line::new(Source::Hook, "old"), Line::new(Source::Hook, "new"));
    old.time = Default::default();
    [&old, &new].iter().for_each(|&line| (0..3000).for_each(|_| log.write(line.clone())));

    let lines = log.back_to(Some(new.time)).read(usize::MAX, |_| true).unwrap();

    assert_eq!(lines.iter().filter(|line| line.event == "new").count(), 3000);
    assert!(lines.len() < 5000, "{}", lines.len());
}
