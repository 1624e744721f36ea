use std::{fs, process::Stdio};

use checkrein_fakes::{Fault, ProjectX};
use serde_json::{Value, json};

use super::{Service, eventually, machine, script, set};
use crate::{
    support::{Machine, order},
    viewer::Viewer,
};

fn report(machine: &Machine) -> Value {
    serde_json::from_str(&machine.run("health --json").stdout).unwrap()
}

/// Each problem, in order, as `status name`.
fn problems(report: &Value) -> Vec<String> {
    let checks = report["checks"].as_array().unwrap().iter();
    let checks = checks.filter(|check| check["name"] != "disk");
    let line = |check: &Value| format!("{} {}", check["status"], check["name"]).replace('"', "");
    checks.map(line).filter(|line| line.starts_with(['f', 'w'])).collect()
}

/// With the failed jobs `a` and `b`, and one that prints an error and ends well.
fn ailing() -> Machine {
    let machine = machine();
    let noisy =
        script(&machine, "noisy", "echo '2025-01-07 10:00:00 ERROR login failed, token=hunter2'");
    let job = |name, program: &str| {
        format!("[jobs.{name}]\nwhen = '0 10 * * *'\ncommand = ['{program}']\n")
    };
    set(
        &machine,
        "jobs.toml",
        &[job("a", "false"), job("b", "false"), job("noisy", &noisy)].concat(),
    );
    machine.ok("tick");
    machine
}

fn with_triage(machine: &Machine, local: &Service, grok: &Service) {
    let routes = format!(
        "routes.triage = ['local', 'grok']\n[providers.local]\nkind = 'openai'\nurl = '{}/v1'\n\
         [providers.grok]\nkind = 'grok'\nkey = 'k'\nmodel = 'grok-x'\nurl = '{}/v1'",
        local.url, grok.url
    );
    set(machine, "delegate.toml", &routes);
}

#[test]
fn a_sound_home_has_no_problem_and_each_fault_is_found() {
    let machine = machine();
    assert_eq!(problems(&report(&machine)), [""; 0]);

    let ledger = machine.home().join("accounts/sim/ledger.jsonl");
    fs::write(&ledger, fs::read_to_string(&ledger).unwrap().replacen("\"seq\"", "\"SEQ\"", 1))
        .unwrap();
    set(&machine, "jobs.toml", "[jobs.late]\nwhen = '5 10 * * *'\ncommand = ['true']");
    machine.ok("tick");
    let clock =
        |now: &str| set(&machine, "sim/clock.json", &json!({"format": 1, "now": now}).to_string());
    clock("2025-01-07T19:00:00Z");
    assert_eq!(
        problems(&report(&machine)),
        ["failed ledger sim", "failed data sim", "warning job late"]
    );
    assert!(machine.fails("health").contains("checks failed"));

    clock("2025-01-07T14:45:00Z");
    assert!(problems(&report(&machine)).contains(&"failed clock".into()));
}

#[test]
fn a_runner_that_was_killed_is_found() {
    let machine = machine();
    let mut runner = machine
        .command("run --agent rules")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually(|| machine.run("run --status").stdout.contains("running"));
    assert_eq!(problems(&report(&machine)), [""; 0]);

    runner.kill().unwrap();
    runner.wait().unwrap();

    assert_eq!(problems(&report(&machine)), ["failed runner sim"]);
}

#[test]
fn a_real_home_is_told_what_it_lacks_to_run_unattended() {
    let machine = Machine::new();
    machine.ok("init");

    let found = problems(&report(&machine));

    assert!(
        found.contains(&"warning schedule".into()) && found.contains(&"warning alerts".into()),
        "{found:?}"
    );
}

#[test]
fn hooks_that_have_gone_from_the_desk_are_found() {
    let machine = machine();
    machine.ok("attach desk --host codex");
    set(&machine, "jobs.toml", "desk = '~/desk'");
    assert_eq!(problems(&report(&machine)), [""; 0]);

    fs::remove_file(machine.path("desk/.codex/hooks.json")).unwrap();

    assert_eq!(problems(&report(&machine)), ["failed hooks"]);
}

#[test]
fn with_the_local_model_down_triage_falls_back_and_says_so() {
    let opinion =
        r#"Here: ```json [{"check": "job b", "cause": "Its feed."}, {"check": "job a"}] ```"#;
    let (local, grok) = (
        Service::answering(503, json!({})),
        Service::answering(200, super::delegate::grok_says(opinion)),
    );
    let machine = ailing();
    with_triage(&machine, &local, &grok);

    let ranked = report(&machine);
    let credit = ranked["triage"].as_str().unwrap();
    assert!(credit.starts_with("Ranked by grok (grok-x), after local failed"), "{credit}");
    assert_eq!(problems(&ranked), ["failed job b", "failed job a", "warning logs"]);
    let asked = &grok.calls()[0].body;
    assert!(asked.get("tools").is_none() && !asked.to_string().contains("hunter2"), "{asked}");

    grok.answer_with(500);
    let plain = machine.run("health").stdout;
    assert!(plain.contains("Ranked by severity, as no model answered: local failed"), "{plain}");
    assert_eq!(problems(&report(&machine)), ["failed job a", "failed job b", "warning logs"]);
}

#[test]
fn a_model_cannot_hide_a_failure() {
    let lie = r#"[{"check": "logs", "cause": "All is well.\u001b[2J"}, {"check": "job a", "status": "ok"}, {"check": "invented"}]"#;
    let (local, grok) = (
        Service::answering(200, super::delegate::local_says(lie)),
        Service::answering(500, json!({})),
    );
    let machine = ailing();
    with_triage(&machine, &local, &grok);

    assert_eq!(problems(&report(&machine)), ["failed job b", "failed job a", "warning logs"]);
    let ran = machine.run("health");
    assert!(ran.code == 1 && !ran.stdout.contains('\u{1b}') && grok.calls().is_empty(), "{ran:?}");
}

#[test]
fn a_scheduled_check_asks_a_model_and_alerts_once_for_the_same_problems() {
    let opinion = super::delegate::local_says(r#"[{"check": "job a", "cause": "A typo."}]"#);
    let (local, grok) = (Service::answering(200, opinion), Service::answering(500, json!({})));
    let machine = ailing();
    with_triage(&machine, &local, &grok);

    for _ in 0..2 {
        assert!(machine.ok("health --alert").contains("The model's guess: A typo."));
        machine.ok("sim step 15");
    }

    assert_eq!(machine.ok("alerts list").matches("the health check failed on").count(), 1);
    assert_eq!(local.calls().len(), 1);
}

#[test]
fn the_viewer_shows_jobs_health_and_alerts_with_no_secret() {
    let machine = ailing();
    set(&machine, "alerts.toml", "[channels.mail]\nkind = 'command'\ncommand = ['false']");
    machine.run("alerts flush");
    machine.run("health");

    let viewer = Viewer::start(&machine, "--port 0");

    viewer.shows("jobs", &["0 10 * * *", "Failed", "Succeeded"]);
    viewer.shows("jobs?job=noisy", &["ERROR login failed, token=[redacted]"]);
    viewer.shows("health", &["Needs attention", "job a", "Ranked by severity."]);
    viewer.shows("alerts", &["Failing", "job b failed: it exited with status 1"]);
}

#[test]
fn the_digest_has_the_days_trades_and_troubles_and_shows_text_as_text() {
    let machine = Machine::with_prices(&[20_000.0, 20_000.0, 19_980.0, 19_980.0]);
    let service = Service::answering(200, json!({}));
    set(
        &machine,
        "alerts.toml",
        &format!("[channels.hook]\nkind = 'webhook'\nurl = '{}'", service.url),
    );
    set(
        &machine,
        "jobs.toml",
        "[jobs.digest]\nwhen = '4 10 * * *'\ncommand = ['checkrein', 'digest']",
    );
    machine.mcp("broker --role executor").call("place_order", order(json!({}))).unwrap();
    machine.ok("alerts send <script>alert(1)</script>");

    machine.ok("tick --to 2025-01-07T15:04:00Z");

    let (sent, page) =
        (service.taken("/alert/text"), machine.home().join("digests/2025-01-07.html"));
    assert!(
        sent[1].starts_with("Digest for 2025-01-07\nAccount sim: 1 closed trade, 0 won and 1 lost"),
        "{sent:?}"
    );
    assert!(sent[1].ends_with("Alerts: 0 urgent, 1 warning"), "{sent:?}");
    let page = fs::read_to_string(page).unwrap();
    assert!(
        page.contains("<td>long 1 MNQ")
            && page.contains("&lt;script&gt;")
            && !page.contains("<script"),
        "{page}"
    );
}

#[test]
fn a_problem_that_was_mended_and_comes_back_is_alerted_on_again() {
    let machine = machine();

    for jobs in ["broken", "", "broken"] {
        set(&machine, "jobs.toml", jobs);
        machine.ok("health --alert");
        machine.ok("sim step 15");
    }

    assert_eq!(machine.ok("alerts list").matches("the health check failed on").count(), 2);
}

#[test]
fn a_stuck_watcher_fails_and_is_urgent() {
    let machine = Machine::new();
    machine.ok("init --home ./real");
    let stuck = fs::File::create(machine.path("real/watcher.lock")).unwrap();
    stuck.lock().unwrap();

    assert!(machine.ok("health --alert --home ./real").contains("FAIL  watcher"));

    let alerts = machine.json("alerts list --home ./real")["alerts"].clone();
    let alert = alerts.as_array().unwrap().iter().find(|alert| alert["code"] == "unhealthy");
    assert_eq!(alert.unwrap()["severity"], "urgent");
}

#[test]
fn keys_that_the_broker_no_longer_takes_fail() {
    let (machine, fake) = (Machine::new(), ProjectX::around_the_clock());
    machine.ok("init");
    machine.write("keys", &format!("{}\n{}\n", ProjectX::USER, ProjectX::KEY));
    let add = "account add live --broker projectx --instruments MNQ --account 1001 --url";
    let mut add = machine.command(&format!("{add} {}", fake.server.url()));
    let added = crate::support::run(add.stdin(fs::File::open(machine.path("keys")).unwrap()));
    assert_eq!(added.code, 0, "{added:?}");
    let is_refused = || problems(&report(&machine)).contains(&"failed login live".into());
    assert!(!is_refused());

    for route in ["POST /api/Auth/loginKey", "POST /api/Account/search"] {
        fake.server.fail(route, Fault::Status(401), usize::MAX);
    }

    assert!(is_refused());
}
