//! The one entry in the system's own scheduler, which runs `checkrein tick` each minute.
//!
//! An entry is known by its home's id. Nothing else in the scheduler is touched.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    str::FromStr,
    time::Duration as Wait,
};

use checkrein_market::{ParseError, Time, display_as_stored};
use checkrein_store::{Bounds, Child, Durability, FileError, Finished, Home, find_program};
use checkrein_tools::{Failure, fail};
use serde::{Deserialize, Serialize};

use super::folder;
use crate::environment;

const FORMAT: u32 = 1;
const PATIENCE: Wait = Wait::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheduler {
    Cron,
    Systemd,
    Launchd,
}

impl Scheduler {
    /// The one that this machine most likely runs.
    pub fn of_this_machine() -> Result<Self, Failure> {
        let has = |name: &str| find_program(name).is_some();
        match env::consts::OS {
            "macos" => Ok(Self::Launchd),
            // Unlike a user's timer, cron goes on after a logout.
            _ if has("crontab") => Ok(Self::Cron),
            _ if has("systemctl") => Ok(Self::Systemd),
            _ => fail!("neither crontab nor systemctl is on the PATH; install cron"),
        }
    }
}

impl FromStr for Scheduler {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let named = serde_json::from_value(text.into());
        named.map_err(|_| ParseError::new(text, "cron, systemd or launchd"))
    }
}

display_as_stored!(Scheduler);

/// What `jobs install` did.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Installed {
    format: u32,
    pub scheduler: Scheduler,
    /// By the home's clock.
    pub at: Time,
    pub program: PathBuf,
    pub(crate) environment: BTreeMap<String, String>,
}

impl Installed {
    fn path(home: &Home) -> PathBuf {
        folder(home).join("installed.json")
    }

    pub fn read(home: &Home) -> Result<Option<Self>, FileError> {
        home.disk().read_json(&Self::path(home))
    }
}

#[derive(Debug)]
pub struct Entry<'a> {
    home: &'a Home,
    scheduler: Scheduler,
    program: &'a Path,
    words: [&'a str; 5],
}

impl<'a> Entry<'a> {
    pub fn new(home: &'a Home, scheduler: Scheduler, program: &'a Path) -> Result<Self, Failure> {
        let spell = |path: &'a Path| {
            let is_special = |c: char| c.is_control() || "\\\"$".contains(c);
            path.to_str().filter(|text| !text.contains(is_special)).ok_or_else(|| {
                Failure(format!("a scheduler would misread the path {path:?}; use a plainer one"))
            })
        };
        // Neither systemd nor launchd starts an entry that is still running, so it must not wait.
        let words = [spell(program)?, "tick", "--detach", "--home", spell(home.path())?];
        Ok(Self { home, scheduler, program, words })
    }

    /// What [`install`](Self::install) would add.
    pub fn text(&self) -> Result<String, Failure> {
        if self.scheduler == Scheduler::Cron {
            return self.cron_line();
        }
        let shown = |(path, text): (PathBuf, String)| format!("# {}\n{text}", path.display());
        Ok(self.files()?.into_iter().map(shown).collect::<Vec<_>>().join("\n"))
    }

    /// Adds it, in place of any that this home has.
    pub fn install(&self, now: Time) -> Result<(), Failure> {
        let earlier = Installed::read(self.home).ok().flatten().map(|earlier| earlier.scheduler);
        let files = self.files()?;
        for (path, text) in &files {
            self.home.disk().write(path, text.as_bytes(), Durability::Synced)?;
        }
        if let Err(why) = self.start() {
            files.iter().for_each(|(path, _)| drop(fs::remove_file(path)));
            return Err(why);
        }
        if let Some(scheduler) = earlier.filter(|&earlier| earlier != self.scheduler) {
            Self { scheduler, ..*self }.uninstall()?;
        }
        let installed = Installed {
            format: FORMAT,
            scheduler: self.scheduler,
            at: now,
            program: self.program.to_owned(),
            environment: environment::note(),
        };
        Ok(self.home.disk().write_json(
            &Installed::path(self.home),
            &installed,
            Durability::Synced,
        )?)
    }

    pub fn uninstall(&self) -> Result<(), Failure> {
        match self.scheduler {
            Scheduler::Cron => self.edit_crontab(None)?,
            // These fail for an entry that is already gone.
            Scheduler::Systemd => drop(systemctl(&["disable", "--now", &self.timer()])),
            Scheduler::Launchd => drop(self.unload()),
        }
        let files = self.files()?.into_iter().map(|(path, _)| path);
        for path in files.chain([Installed::path(self.home)]) {
            self.home.disk().remove(&path).map_err(FileError::at(&path))?;
        }
        Ok(())
    }

    fn start(&self) -> Result<(), Failure> {
        match self.scheduler {
            Scheduler::Cron => self.edit_crontab(Some(self.cron_line()?)),
            Scheduler::Systemd => {
                systemctl(&["daemon-reload"])?;
                systemctl(&["enable", "--now", &self.timer()])
            }
            Scheduler::Launchd => {
                // There is none to unload the first time.
                let _ = self.unload();
                let mut launchctl = Command::new("launchctl");
                launchctl.args(["bootstrap", &launchd_domain()]);
                require(launchctl.args(self.files()?.into_iter().map(|(path, _)| path)), b"")
            }
        }
    }

    fn label(&self) -> String {
        format!("checkrein-{}", self.home.id())
    }

    fn timer(&self) -> String {
        format!("{}.timer", self.label())
    }

    fn unload(&self) -> Result<(), Failure> {
        let service = format!("{}/{}", launchd_domain(), self.label());
        require(Command::new("launchctl").args(["bootout", &service]), b"")
    }

    fn cron_line(&self) -> Result<String, Failure> {
        // To cron a bare % ends the command.
        let command = shlex::try_join(self.words)?.replace('%', "\\%");
        Ok(format!("* * * * * {command} >/dev/null 2>&1 # {}\n", self.label()))
    }

    fn edit_crontab(&self, line: Option<String>) -> Result<(), Failure> {
        let listed = call(Command::new("crontab").arg("-l"), b"")?;
        let complaint = listed.complaint().unwrap_or_default();
        let is_absent =
            ["no crontab", "No such file"].iter().any(|words| complaint.contains(words));
        // To take a crontab that cannot be read for an empty one would wipe it.
        if !listed.ending.is_success() && !is_absent {
            fail!("`crontab -l` {}, so nothing was changed: {complaint}", listed.ending);
        }
        let mark = format!("# {}", self.label());
        let lines = listed.stdout.split_inclusive(|&byte| byte == b'\n');
        let others = lines.filter(|line| !line.trim_ascii_end().ends_with(mark.as_bytes()));
        let mut table = others.collect::<Vec<_>>().concat();
        table.extend(table.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
        table.extend(line.unwrap_or_default().bytes());
        if table == listed.stdout {
            Ok(())
        } else {
            require(Command::new("crontab").arg("-"), &table)
        }
    }

    fn files(&self) -> Result<Vec<(PathBuf, String)>, Failure> {
        let users = || env::home_dir().ok_or_else(|| Failure::new("HOME is not set"));
        let label = self.label();
        Ok(match self.scheduler {
            Scheduler::Cron => Vec::new(),
            Scheduler::Systemd => {
                let named = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
                let settings =
                    named.filter(|path| path.is_absolute()).unwrap_or(users()?.join(".config"));
                let words = self.words.map(|word| format!("\"{}\"", word.replace('%', "%%")));
                let service = format!(include_str!("../../data/tick.service"), words.join(" "));
                let unit = |name: String| settings.join("systemd/user").join(name);
                let timer = include_str!("../../data/tick.timer").to_owned();
                vec![(unit(format!("{label}.service")), service), (unit(self.timer()), timer)]
            }
            Scheduler::Launchd => {
                let words = self.words.map(|word| maud::html! { string { (word) } }.into_string());
                let text = format!(include_str!("../../data/tick.plist"), label, words.concat());
                vec![(users()?.join(format!("Library/LaunchAgents/{label}.plist")), text)]
            }
        })
    }
}

fn launchd_domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

fn systemctl(words: &[&str]) -> Result<(), Failure> {
    require(Command::new("systemctl").arg("--user").args(words), b"")
}

fn call(command: &mut Command, input: &[u8]) -> Result<Finished, Failure> {
    let finished = Child::run(command.env("LC_ALL", "C"), input, Bounds::new(PATIENCE, 1 << 20));
    finished.map_err(Failure::about(command.get_program().display()))
}

fn require(command: &mut Command, input: &[u8]) -> Result<(), Failure> {
    let finished = call(command, input)?;
    if !finished.ending.is_success() {
        let complaint = finished.complaint().unwrap_or_default();
        fail!("{} {}: {complaint}", command.get_program().display(), finished.ending);
    }
    Ok(())
}
