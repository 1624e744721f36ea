//! Runs the binary in a folder of its own, with a cleared environment.

use std::{
    fmt::Write as _,
    fs::{self, File},
    io::{BufRead, BufReader, Read, Write},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

use checkrein_market::{Duration, Time};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A Tuesday, 10:00 in New York.
pub(crate) const START: &str = "2025-01-07T15:00:00Z";

/// A user's machine: an empty `HOME`, which is also the working folder.
pub(crate) struct Machine {
    folder: TempDir,
    /// Clears the folder once its input closes, which it does even if this process is killed.
    sweeper: Child,
}

/// The markers go first, since a watcher stays, and writes, for as long as its home has one.
const SWEEP: &str = r#"read _; find "$0" -name home.json -delete; rm -rf "$0""#;

impl Drop for Machine {
    fn drop(&mut self) {
        let _ = self.sweeper.wait();
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Machine {
    pub(crate) fn new() -> Self {
        let (folder, mut sweep) = (TempDir::new().unwrap(), Command::new("/bin/sh"));
        sweep.args(["-c", SWEEP]).arg(folder.path()).process_group(0);
        sweep.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self { folder, sweeper: sweep.spawn().unwrap() }
    }

    /// With a simulated home whose MNQ and MES bars are flat at 20000 until [`START`], and then
    /// follow `prices`, a minute each.
    pub(crate) fn with_prices(prices: &[f64]) -> Self {
        let machine = Self::new();
        let all: Vec<_> = [20_000.0; 30].iter().chain(prices).copied().collect();
        machine.write("bars.csv", &bars_csv(time(START) - Duration::minutes(30), 1, &all));
        machine.ok(&format!("init --sim --bars MNQ=bars.csv --bars MES=bars.csv --at {START}"));
        machine
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(relative)
    }

    /// The default home's folder.
    pub(crate) fn home(&self) -> PathBuf {
        self.json("status")["home"].as_str().unwrap().into()
    }

    pub(crate) fn write(&self, relative: &str, text: &str) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), text).unwrap();
    }

    /// Replaces text in the default home's mandate.
    pub(crate) fn amend_mandate(&self, from: &str, to: &str) {
        let path = self.home().join("mandate.toml");
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains(from), "{from}");
        fs::write(path, text.replace(from, to)).unwrap();
    }

    /// `line` is split at spaces.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_checkrein"));
        command.env_clear().env("HOME", self.path("")).env("PATH", "/usr/bin:/bin");
        command.current_dir(self.path("")).args(line.split_whitespace());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        run(&mut self.command(line))
    }

    /// The output of a command that has to succeed.
    #[track_caller]
    pub(crate) fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, 0, "{line}: {ran:?}");
        ran.stdout
    }

    /// The complaint of a command that has to fail.
    #[track_caller]
    pub(crate) fn fails(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_ne!(ran.code, 0, "{line}: {ran:?}");
        ran.stderr
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// Runs `line` at a terminal, types each answer once its question shows, and returns the screen.
    pub(crate) fn at_terminal(&self, line: &str, dialogue: &[(&str, &str)]) -> String {
        let (has_succeeded, screen) = self.try_at_terminal(line, dialogue);
        assert!(has_succeeded, "{screen}");
        screen
    }

    /// Whether it succeeded, and the screen.
    pub(crate) fn try_at_terminal(&self, line: &str, dialogue: &[(&str, &str)]) -> (bool, String) {
        let outer = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&outer).and_then(|()| unlockpt(&outer)).unwrap();
        let name = ptsname(&outer, Vec::new()).unwrap().into_string().unwrap();
        let inner = || File::options().read(true).write(true).open(&name).unwrap();
        let mut child =
            self.command(line).stdin(inner()).stdout(inner()).stderr(inner()).spawn().unwrap();
        let (mut terminal, mut screen, mut chunk) = (File::from(outer), Vec::new(), [0; 4096]);
        let mut dialogue = dialogue.iter().peekable();
        while let Ok(length @ 1..) = terminal.read(&mut chunk) {
            screen.extend(&chunk[..length]);
            if let Some((_, answer)) = dialogue
                .next_if(|(question, _)| String::from_utf8_lossy(&screen).contains(question))
            {
                write!(terminal, "{answer}\r").unwrap();
            }
        }
        (child.wait().unwrap().success(), String::from_utf8(screen).unwrap())
    }

    /// An MCP server after the `initialize` handshake, such as `broker --role executor`.
    pub(crate) fn mcp(&self, server: &str) -> Mcp {
        let mut mcp = Mcp::start(self.command(&format!("mcp {server}")));
        let client = json!({"name": "test", "version": "0"});
        mcp.request(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        )
        .unwrap();
        mcp.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).unwrap();
        mcp
    }
}

pub(crate) fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        code: output.status.code().unwrap_or(-1),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

pub(crate) fn time(text: &str) -> Time {
    text.parse().unwrap()
}

/// A bar for each price, which opens there and closes there, a tick inside its range.
pub(crate) fn bars_csv(first: Time, minutes: i64, prices: &[f64]) -> String {
    (0..).zip(prices).fold("time,open,high,low,close,volume\n".into(), |mut text, (row, price)| {
        let time = first + Duration::minutes(row * minutes);
        writeln!(text, "{time},{price},{},{},{price},100", price + 0.25, price - 0.25).unwrap();
        text
    })
}

/// `place_order`'s arguments for one MNQ at market with a ten-point stop, with `changes`.
pub(crate) fn order(changes: Value) -> Value {
    let mut order = json!({
        "accountId": 1, "contractId": "MNQ", "side": "buy", "type": "market", "size": 1,
        "stopLossBracket": {"ticks": 40}, "rationale": "a test",
    });
    order.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    order
}

/// A file of the market data that the ignored tests need.
pub(crate) fn test_data(relative: &str) -> PathBuf {
    let folder = std::env::var_os("CHECKREIN_TEST_DATA")
        .unwrap_or_else(|| panic!("set CHECKREIN_TEST_DATA"));
    PathBuf::from(folder).join(relative).canonicalize().unwrap()
}

/// A client of one server process, which is killed when this is dropped.
pub(crate) struct Mcp {
    pub(crate) child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    requests: u64,
}

impl Mcp {
    pub(crate) fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        Self { child, input, output, requests: 0 }
    }

    /// `None` if the server has gone.
    pub(crate) fn send(&mut self, message: &Value) -> Option<()> {
        self.input.write_all(format!("{message}\n").as_bytes()).ok()
    }

    /// The whole response, or `None` if the server has gone.
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Option<Value> {
        self.requests += 1;
        self.send(
            &json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}),
        )?;
        let mut line = String::new();
        self.output.read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }

    /// A tool's text, as `Err` if it is an error result.
    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let response =
            self.request("tools/call", json!({"name": tool, "arguments": arguments})).unwrap();
        let text = response["result"]["content"][0]["text"]
            .as_str()
            .unwrap_or_else(|| panic!("{response}"))
            .to_owned();
        if response["result"]["isError"] == true { Err(text) } else { Ok(text) }
    }

    /// A tool's JSON, whether or not the gate refused.
    #[track_caller]
    pub(crate) fn json(&mut self, tool: &str, mut arguments: Value) -> Value {
        arguments["json"] = json!(true);
        let (Ok(text) | Err(text)) = self.call(tool, arguments);
        serde_json::from_str(&text).unwrap_or_else(|_| panic!("{text}"))
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
