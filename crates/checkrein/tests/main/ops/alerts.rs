use std::fs;

use serde_json::json;

use super::{Service, eventually, machine, read, script, set, with_bin};
use crate::support::{Machine, run};

const TEXT: &str = "/alert/text";

fn webhook(name: &str, service: &Service) -> String {
    format!("[channels.{name}]\nkind = 'webhook'\nurl = '{}/hook/s3cret'\n", service.url)
}

fn send(machine: &Machine, severity: &str, text: &str) -> String {
    let ran = run(machine.command(&format!("alerts send --severity {severity} --")).arg(text));
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stderr
}

#[test]
fn with_a_service_down_no_alert_is_lost_and_the_other_channel_is_not_held_up() {
    let (machine, flaky, sound) =
        (machine(), Service::answering(503, json!({})), Service::answering(200, json!({})));
    set(&machine, "alerts.toml", &(webhook("flaky", &flaky) + &webhook("sound", &sound)));
    let texts: Vec<_> = (0..12).map(|number| format!("trouble {number}")).collect();

    for text in &texts {
        let complaint = send(&machine, "warning", text);
        assert!(complaint.contains("status 503") && !complaint.contains("s3cret"), "{complaint}");
    }
    machine.ok("tick");
    assert_eq!(sound.taken(TEXT), texts);
    assert!(machine.run("health").stdout.contains("flaky has 12 alerts waiting"));

    flaky.answer_with(200);
    machine.ok("tick");
    machine.ok("tick");
    assert_eq!((flaky.taken(TEXT), sound.taken(TEXT)), (texts.clone(), texts));
}

#[test]
fn an_urgent_alert_of_the_harness_goes_out_with_no_tick_is_retried_and_goes_first() {
    let (machine, service) = (machine(), Service::answering(500, json!({})));
    set(&machine, "alerts.toml", &webhook("hook", &service));
    send(&machine, "warning", "earlier");
    let ledger = machine.home().join("accounts/sim/ledger.jsonl");
    fs::write(&ledger, fs::read_to_string(&ledger).unwrap().replacen("\"seq\"", "\"SEQ\"", 1))
        .unwrap();

    machine.run("status");
    eventually(|| service.calls().len() > 1);
    service.answer_with(200);

    eventually(|| service.taken(TEXT).len() == 2);
    assert_eq!(service.taken("/alert/severity"), ["urgent", "warning"]);
    assert!(service.taken(TEXT)[0].contains("ledger cannot be read"));
}

#[test]
fn an_urgent_alert_that_cannot_be_stored_is_still_sent() {
    let (machine, service) = (machine(), Service::answering(200, json!({})));
    set(&machine, "alerts.toml", &webhook("hook", &service));
    fs::create_dir(machine.home().join("alerts.jsonl")).unwrap();

    send(&machine, "urgent", "the stop is gone");

    eventually(|| service.taken(TEXT) == ["the stop is gone"]);
}

#[test]
fn a_repeat_is_held_back_for_five_minutes_and_a_lesser_alert_is_not_sent() {
    let (machine, service) = (machine(), Service::answering(200, json!({})));
    set(&machine, "alerts.toml", &(webhook("hook", &service) + "least = 'warning'"));

    send(&machine, "info", "news");
    send(&machine, "warning", "feed down\nfirst");
    machine.ok("sim step 4");
    send(&machine, "warning", "feed down\nsecond");
    machine.ok("sim step");
    send(&machine, "warning", "feed down\nthird");

    assert_eq!(service.taken(TEXT), ["feed down\nfirst", "feed down\nthird"]);
    assert_eq!(machine.json("alerts list")["alerts"].as_array().unwrap().len(), 4);
}

#[test]
fn every_channel_gets_the_text_as_text_and_none_gets_a_key() {
    let (machine, service) = (machine(), Service::answering(200, json!({"ok": true})));
    let mail = script(&machine, "mail", r#"cat > "$HOME/mailed""#);
    for notifier in ["bin/notify-send", "bin/osascript"] {
        script(&machine, notifier, r#"printf '%s\n' "$@" > "$HOME/shown""#);
    }
    let others = format!(
        "[channels.phone]\nkind = 'telegram'\ntoken = '12:AB-c'\nchat = -5\nurl = '{}'\n\
         [channels.mail]\nkind = 'command'\ncommand = ['{mail}']\n[channels.desktop]\nkind = 'desktop'",
        service.url
    );
    set(&machine, "alerts.toml", &(webhook("hook", &service) + "bearer = 'pass'\n" + &others));
    // As the harness stores it, with nothing masked.
    let text = "--help <!channel> $(touch owned) curl -H 'Authorization: Bearer hunter2'";
    let alert = json!({"v": 1, "at": "2025-01-07T15:00:00Z", "severity": "warning", "account": "sim", "code": "c", "text": text});
    set(&machine, "alerts.jsonl", &format!("{alert}\n"));

    assert_eq!(with_bin(&machine, "alerts flush").code, 0);

    let mut calls = service.calls();
    calls.sort_by_key(|call| call.path.clone());
    assert_eq!(
        (calls[0].path.as_str(), &calls[0].body["chat_id"]),
        ("/bot12:AB-c/sendMessage", &json!(-5))
    );
    assert_eq!(calls[1].authorization.as_deref(), Some("Bearer pass"));
    assert!(calls[1].body["text"].as_str().unwrap().contains("&lt;!channel&gt;"));
    for got in [
        read(&machine, "mailed"),
        read(&machine, "shown"),
        calls[0].body.to_string(),
        calls[1].body.to_string(),
    ] {
        assert!(got.contains("$(touch owned)") && !got.contains("hunter2"), "{got}");
    }
}

#[test]
fn a_test_names_the_channel_that_fails() {
    let refusing = Service::answering(400, json!({"ok": false, "description": "chat not found"}));
    let machine = machine();
    assert!(machine.fails("alerts test").contains("no channel is set"));
    let phone = format!(
        "[channels.phone]\nkind = 'telegram'\ntoken = '1:a'\nchat = 5\nurl = '{}'",
        refusing.url
    );
    set(&machine, "alerts.toml", &phone);

    let ran = machine.run("alerts test");

    assert!(ran.code == 1 && ran.stdout.contains("status 400: chat not found"), "{ran:?}");
}

#[test]
fn a_mistake_in_the_channels_is_itself_sent_by_the_last_good_ones() {
    let (machine, service) = (machine(), Service::answering(200, json!({})));
    set(&machine, "alerts.toml", &webhook("hook", &service));
    machine.ok("tick");
    set(&machine, "alerts.toml", "[channels.hook]\nkind = 'webhok'");

    machine.fails("tick");

    assert!(service.taken(TEXT)[0].contains("did you mean `webhook`?"));
}

#[test]
fn the_ping_comes_at_its_interval_and_stops_when_no_job_can_start() {
    let (machine, service) = (machine(), Service::answering(200, json!({})));
    set(&machine, "alerts.toml", &format!("[ping]\nurl = '{}/check'\nevery = '10m'", service.url));
    set(&machine, "jobs.toml", "[jobs.a]\nwhen = '*/5 * * * *'\ncommand = ['true']");

    machine.ok("tick --to 2025-01-07T15:25:00Z");
    assert_eq!(service.calls().len(), 3);

    set(&machine, "jobs/schedule.json", "{");
    machine.ok("sim step 30");
    assert!(machine.fails("tick").contains("If it is damaged, delete it"));
    assert_eq!(service.calls().len(), 3);
}

#[test]
fn a_text_that_a_channel_always_refuses_does_not_hold_up_the_rest() {
    let machine = machine();
    let body =
        r#"text=$(cat); case $text in *forbidden*) exit 1;; esac; echo "$text" >> "$HOME/got""#;
    let picky = script(&machine, "picky", body);
    set(&machine, "alerts.toml", &format!("[channels.c]\nkind = 'command'\ncommand = ['{picky}']"));
    send(&machine, "warning", "forbidden words");
    send(&machine, "warning", "the feed is down");
    for _ in 0..3 {
        machine.fails("alerts flush");
    }

    machine.ok("alerts flush");

    let got = read(&machine, "got");
    let (_, after) = got.split_once("run: checkrein alerts list").unwrap();
    assert!(after.contains("the feed is down"), "{got}");
    assert!(machine.ok("alerts list").contains("0 waiting"));
}

#[test]
fn a_script_is_told_that_its_alert_reaches_nobody() {
    assert!(send(&machine(), "warning", "SPY gapped").contains("No channel is set"));
}
