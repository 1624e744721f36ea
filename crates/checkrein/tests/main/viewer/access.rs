//! Who is answered, what can be fetched, and that nothing is changed.

use std::{
    collections::BTreeMap,
    fs,
    io::ErrorKind,
    net::TcpListener,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use checkrein_brokers::remote::{Connection, Secret};
use checkrein_kernel::BrokerKind;
use checkrein_store::{FileSystem, Home};
use serde_json::json;

use super::Viewer;
use crate::{
    orders::executor,
    support::{Machine, START, bars_csv, order, time},
};

const SECRET: &str = "hunter2-do-not-show";

fn files(folder: &Path) -> BTreeMap<PathBuf, SystemTime> {
    let each = |path: PathBuf| {
        let about = path.symlink_metadata().unwrap();
        let within = if about.is_dir() { files(&path) } else { BTreeMap::new() };
        within.into_iter().chain([(path, about.modified().unwrap())])
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| each(entry.unwrap().path())).collect()
}

#[test]
fn only_a_get_with_the_token_and_a_loopback_host_is_answered() {
    let machine = Machine::with_prices(&[]);
    let (viewer, other) = (Viewer::start(&machine, ""), Viewer::start(&machine, ""));
    let Viewer { host, token, .. } = &viewer;
    let port = host.strip_prefix("127.0.0.1:").unwrap();

    for (request, status) in [
        (format!("GET /{token}/ HTTP/1.1\r\nHost: localhost:{port}"), 200),
        (format!("GET /{token} HTTP/1.1\r\nHost: {host}"), 307),
        (format!("GET / HTTP/1.1\r\nHost: {host}"), 403),
        (format!("GET /viewer.css HTTP/1.1\r\nHost: {host}"), 403),
        (format!("GET /{}/today HTTP/1.1\r\nHost: {host}", other.token), 403),
        (format!("GET /{}/today HTTP/1.1\r\nHost: {host}", &token[..31]), 403),
        (format!("GET /{token}/ HTTP/1.1\r\nHost: rebound.example:{port}"), 403),
        (format!("GET /{token}/ HTTP/1.1\r\nHost: localhost.example:{port}"), 403),
        (format!("GET /{token}/ HTTP/1.1\r\nHost: {host}\r\nHost: rebound.example"), 403),
        (format!("GET /{token}/ HTTP/1.0"), 403),
        (format!("POST /{token}/today HTTP/1.1\r\nHost: {host}"), 405),
        (format!("DELETE /{token}/today HTTP/1.1\r\nHost: {host}"), 405),
        ("not a request at all".into(), 400),
    ] {
        let reply = viewer.send(&request);
        assert_eq!(reply.status, status, "{request}");
        assert_eq!(reply.body.contains("Equity"), status == 200, "{request}");
        assert!(reply.head.contains("default-src 'none'") && reply.head.contains("no-referrer"));
    }
}

#[test]
fn no_secret_and_no_other_file_can_be_fetched() {
    let machine = Machine::with_prices(&[]);
    let (home, secret) = (machine.home(), machine.path("secret.md"));
    machine.write("secret.md", SECRET);
    machine.write(home.join("credentials/sim.json").to_str().unwrap(), SECRET);
    machine.amend_mandate("id = 1", &format!("# {SECRET}\nid = 1"));
    machine.write("desk/.env", SECRET);
    for link in [
        "desk/memory/linked.md",
        "desk/strategies/linked/STRATEGY.md",
        "desk/conversation_state.json",
    ] {
        fs::create_dir_all(machine.path(link).parent().unwrap()).unwrap();
        symlink(&secret, machine.path(link)).unwrap();
    }
    let viewer = Viewer::start(&machine, "--desk desk");
    let paths =
        ["../../secret", "..%2F..%2Fsecret.md", "../.env", "../credentials/sim.json", "linked"];
    let paths = || paths.into_iter().chain(secret.to_str());
    let pages = viewer.everything();
    let queries = pages.iter().filter_map(|page| Some(page.split_once('=')?.0));
    let queries = queries.chain(["memory?note", "memory?thread", "backtests?id", "today?account"]);

    for address in queries.flat_map(|query| paths().map(move |path| format!("{query}={path}"))) {
        assert!(!viewer.get(&address).body.contains(SECRET), "{address}");
    }
    for page in &pages {
        assert!(!viewer.get(page).body.contains(SECRET), "{page}");
    }
    for path in paths().chain(["mandate.toml", "credentials/sim.json", "accounts/sim/ledger.jsonl"])
    {
        assert_eq!(viewer.get(path).status, 404, "{path}");
    }
}

#[test]
fn looking_changes_no_file_even_with_a_fill_due_and_the_caches_gone() {
    let machine = Machine::with_prices(&[20_000.0; 5]);
    let home = machine.home();
    executor(&machine).call("place_order", order(json!({}))).unwrap();
    machine.write("desk/memory/habit.md", "---\ntype: user\ndescription: a habit\n---\nWait.\n");
    machine.ok("halt");
    for cache in ["mandate.last-good.toml", "accounts/sim/ledger.seal"] {
        fs::remove_file(home.join(cache)).unwrap();
    }
    let before = files(&machine.path(""));

    let viewer = Viewer::start(&machine, "--desk desk");
    viewer.everything().iter().for_each(|page| drop(viewer.words(page)));

    viewer.shows("today", &["Trading is halted", "Entry 1"]);
    assert_eq!(files(&machine.path("")), before);
}

#[test]
fn a_missing_home_a_taken_port_and_a_bad_address_each_say_what_is_wrong() {
    assert!(Machine::new().fails("view").contains("checkrein init"));
    let (machine, taken) = (Machine::with_prices(&[]), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port();
    assert!(machine.fails(&format!("view --port {port}")).contains("leave --port out"));

    let viewer = Viewer::start(&machine, "");
    for (address, complaint) in [
        ("decisions?line=999", "not a decision"),
        ("decisions?page=-1", "`page` in the address"),
        ("chart?at=noon", "`at` in the address"),
        ("today?account=%3Cb%3E", "&lt;b&gt;"),
    ] {
        let reply = viewer.get(address);
        assert!(reply.status == 422 && reply.body.contains(complaint), "{address}: {reply:?}");
    }
    for extreme in [
        "trades?page=4294967295&days=65535",
        "audit?page=4294967295",
        "chart?day=9999-12-31",
        "chart?day=0001-01-01",
    ] {
        assert_eq!(viewer.get(extreme).status, 200, "{extreme}");
    }
}

#[test]
fn a_real_account_is_shown_from_its_files_and_its_broker_is_never_called() {
    let (machine, broker) = (Machine::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    machine.ok("init --home ./real");
    let home = Home::open(Arc::new(FileSystem::default()), &machine.path("real")).unwrap();
    let mandate = fs::read_to_string(home.mandate()).unwrap().replace("\"paper\"", "\"projectx\"");
    fs::write(home.mandate(), mandate.replace("starting_balance", "# starting_balance")).unwrap();
    let mut connection =
        Connection::new(BrokerKind::ProjectX, Secret::new("user"), Secret::new(SECRET));
    connection.url = format!("http://{}", broker.local_addr().unwrap()).parse().ok();
    connection.save(&home, "sim").unwrap();
    machine.write("real/bars-seen/MNQ-1m.csv", &bars_csv(time(START), 1, &[20_000.0; 30]));
    let before = files(&machine.path(""));

    let viewer = Viewer::start(&machine, "--home ./real");
    for page in viewer.everything() {
        assert!(!viewer.words(&page).contains(SECRET), "{page}");
    }

    viewer.shows(
        "today",
        &["Real money", "Each entry needs approval", "Watcher Starts with the next order"],
    );
    viewer.shows("chart", &["MNQ · 5m"]);
    assert_eq!(files(&machine.path("")), before);
    broker.set_nonblocking(true).unwrap();
    assert_eq!(broker.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
