//! Someone who types the manual's commands into a shell, in order.
//!
//! A broker or a model that a command names is replaced by a fake on loopback, after the command
//! has been seen to parse as it is printed.

use std::{
    cell::LazyCell,
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    sync::Arc,
};

use checkrein_brokers::SystemClock;
use checkrein_fakes::{Alpaca, ProjectX, suite::price};

use super::{belongings, page::repository};
use crate::{
    accounts::NEVER_SHUT,
    help::assert_parses,
    run::model::Model,
    support::{Machine, Ran, run},
};

/// Lines that build or test the repository, or start a host. Only their paths are checked.
const NOT_RUN: [&str; 7] = [
    "cargo ",
    "RENEW_GOLDEN=1 cargo ",
    "host-tests/",
    "python3 bench/",
    "python3 -m venv ",
    "claude",
    "./start-desk",
];

/// What happens away from the shell, just before the first line that starts with these words.
pub(super) type Cue = (&'static str, fn(&mut Reader));

/// The machine goes before the fakes, so that its watcher leaves first.
pub(super) struct Reader {
    pub(super) machine: Machine,
    /// All that has been printed.
    pub(super) screen: String,
    /// Placeholders, and what the reader types in their place.
    pub(super) fill_in: Vec<(String, String)>,
    cues: Vec<Cue>,
    /// Lines that bring a new shell to where the last one ended.
    history: String,
    projectx: LazyCell<ProjectX>,
    alpaca: LazyCell<Alpaca>,
    model: LazyCell<Model>,
}

impl Reader {
    pub(super) fn new(cues: &[Cue]) -> Self {
        let machine = Machine::new();
        belongings::furnish(&machine);
        Self {
            machine,
            screen: String::new(),
            fill_in: Vec::new(),
            cues: cues.into(),
            history: String::new(),
            projectx: LazyCell::new(ProjectX::around_the_clock),
            alpaca: LazyCell::new(alpaca),
            model: LazyCell::new(Model::taking_every_candidate),
        }
    }

    /// Types one line of an example, which has to work, and returns what it printed.
    pub(super) fn enter(&mut self, printed: &str) -> String {
        let line = printed.split(" #").next().unwrap().trim();
        if let Some(cue) = self.cues.iter().position(|(words, _)| line.starts_with(words)) {
            self.cues.remove(cue).1(self);
        }
        let fill = |line: String, (blank, value): &(String, String)| line.replace(blank, value);
        let line = self.fill_in.iter().fold(line.into(), fill);
        let line = line.replace("cargo run --release -- ", "checkrein ");
        if NOT_RUN.iter().any(|start| line.starts_with(start)) {
            assert_paths_exist(&line);
            return String::new();
        }
        let shown = self.carry_out(&line);
        self.screen += &shown;
        shown
    }

    fn carry_out(&mut self, line: &str) -> String {
        let command = line.strip_prefix("checkrein ").unwrap_or_default();
        let words: Vec<_> = command.split_whitespace().collect();
        let has = |word| words.contains(&word);
        let changed = match words.as_slice() {
            ["approve"] | ["connector", "enable", ..] => {
                return self.machine.at_terminal(command, &[("[y/N]", "y")]);
            }
            ["view", ..] => return self.first_line(command),
            ["account", "add", ..] if has("projectx") => self.at_projectx(line),
            ["account", "add", ..] if has("alpaca") => {
                with_keys([Alpaca::KEY_ID, Alpaca::SECRET], line, &self.alpaca.server.url())
            }
            // The tests of connectors have a server for this.
            ["account", "add", ..] => ":".into(),
            ["jobs", "install"] => format!("{line} --scheduler cron --dry-run"),
            ["dataset", "withdraw", ..] => format!("{line} --yes"),
            ["run", ..] if has("--agent") => format!("{} --once", self.with_fake_model(line)),
            ["replay", ..] => self.with_fake_model(line),
            // These exit with 1 to say that no runner runs, or that the sides differ.
            ["run", "--status"] | ["compare", ..] => format!("{line} || [ $? = 1 ]"),
            _ => return self.shell(line),
        };
        assert_parses(line);
        self.shell(&changed)
    }

    /// The output of a line that has to succeed.
    #[track_caller]
    pub(super) fn shell(&mut self, line: &str) -> String {
        let ran = self.attempt(line);
        assert_eq!(ran.code, 0, "{line}\n{}{}", ran.stdout, ran.stderr);
        ran.stdout
    }

    pub(super) fn attempt(&mut self, line: &str) -> Ran {
        let (home, mut shell) = (self.machine.path(""), Command::new("/bin/sh"));
        shell.env_clear().envs([("HOME", &home), ("TMPDIR", &home), ("PATH", &home.join("bin"))]);
        let script = format!("{}{line}\npwd > ~/.folder", self.history);
        let ran = run(shell.env("EDITOR", "true").current_dir(&home).args(["-ec", &script]));
        if line.split(' ').next().is_some_and(|first| first.contains('=')) {
            self.history.extend([line, "\n"]);
        }
        if let Ok(folder) = fs::read_to_string(home.join(".folder")) {
            self.history.extend(["cd '", folder.trim_end(), "'\n"]);
        }
        ran
    }

    /// Of a command that runs until it is stopped.
    fn first_line(&self, command: &str) -> String {
        let mut command = self.machine.command(command);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let _ = child.kill();
        child.wait().unwrap();
        line.unwrap().unwrap()
    }

    fn at_projectx(&self, line: &str) -> String {
        self.machine.amend_mandate("[accounts.sim]", &format!("{NEVER_SHUT}[accounts.sim]"));
        let line = format!("{line} --account {} --instruments MNQ", ProjectX::COMBINE);
        with_keys([ProjectX::USER, ProjectX::KEY], &line, &self.projectx.server.url())
    }

    fn with_fake_model(&self, line: &str) -> String {
        match line.split(' ').skip_while(|&word| word != "--agent").nth(1) {
            None | Some("rules") => line.into(),
            Some(agent) => line.replacen(agent, &self.model.url, 1),
        }
    }

    /// The word after the last `mark` on the screen.
    pub(super) fn word_after(&self, mark: &str) -> String {
        let (_, rest) = self.screen.rsplit_once(mark).unwrap_or_else(|| panic!("no {mark}"));
        rest.split([';', ' ', '\n']).next().unwrap().into()
    }

    /// A cue that never came belongs to an example that has changed.
    pub(super) fn finish(self) {
        let unused: Vec<_> = self.cues.iter().map(|(words, _)| words).collect();
        assert!(unused.is_empty(), "no example starts with {unused:?}");
    }
}

fn alpaca() -> Alpaca {
    let fake = Alpaca::new(Arc::new(SystemClock));
    fake.subscribe();
    ["MSFT", "NVDA", "QQQ", "SPY"].into_iter().for_each(|stock| fake.set_price(stock, price(500)));
    fake
}

fn with_keys([key, secret]: [&str; 2], line: &str, url: &str) -> String {
    format!("printf '%s\\n' '{key}' '{secret}' | {line} --url {url}")
}

fn assert_paths_exist(line: &str) {
    for word in line.split(' ').filter(|word| !word.starts_with(['~', '.'])) {
        let path = match word.strip_prefix("checkrein-") {
            Some(name) => format!("crates/{name}"),
            None if word.contains('/') && !word.starts_with("target/") => word.into(),
            None => continue,
        };
        assert!(repository().join(&path).exists(), "{line}: there is no {path}");
    }
}
