//! All that the generated files depend on.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use crate::{Error, Host, folder::resolve};

/// The MCP servers that every host is given.
pub(crate) const SERVERS: [&str; 3] = ["harness", "broker", "research"];

/// Its paths are absolute.
#[derive(Debug, Clone)]
pub struct Desk {
    pub folder: PathBuf,
    pub hosts: BTreeSet<Host>,
    /// The `checkrein` binary.
    pub program: PathBuf,
    pub home: PathBuf,
    pub simulated: bool,
    /// The folders that hold any home, this desk's included.
    pub homes: BTreeSet<PathBuf>,
    /// What the owner types to reach this home, such as `checkrein --home practice`.
    pub owners_command: String,
    /// For each role, the server and name of every tool that it may not call.
    pub withheld: BTreeMap<&'static str, Vec<(&'static str, &'static str)>>,
}

impl Desk {
    /// Refuses a layout that no sandbox could keep safe, and a path that a host would misread.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let users_folder = std::env::home_dir().and_then(|folder| resolve(&folder).ok());
        if users_folder.as_ref() == Some(&self.folder) {
            let why = "the hosts keep their settings for all your projects here; give the desk a \
                       folder of its own, such as ~/desk";
            return Err(Error::unfit(&self.folder, why));
        }
        for home in &self.homes {
            if home.starts_with(&self.folder) || self.folder.starts_with(home) {
                let why = format!(
                    "agents work in a desk and are kept out of {}, so neither may be inside the other",
                    home.display()
                );
                return Err(Error::unfit(&self.folder, why));
            }
            // In a rule these are wildcards, and the rule would miss the folder.
            check_spelling(home, &["*", "?", "[", "]", "{", "}"])?;
        }
        let placeholders = ["${", "{env:", "{file:"];
        [&self.folder, &self.program]
            .iter()
            .try_for_each(|path| check_spelling(path, &placeholders))
    }

    pub(crate) fn server_arguments(&self, server: &str) -> Vec<String> {
        self.arguments(["mcp", server])
    }

    /// The program, and then its arguments.
    pub(crate) fn hook(&self, host: Host) -> Vec<String> {
        [vec![text(&self.program)], self.arguments(["hook", host.name()])].concat()
    }

    /// Hosts drop environment variables, so every command names its home and desk.
    fn arguments(&self, command: [&str; 2]) -> Vec<String> {
        let place = ["--home".into(), text(&self.home), "--desk".into(), text(&self.folder)];
        command.map(String::from).into_iter().chain(place).collect()
    }
}

fn check_spelling(path: &Path, special: &[&str]) -> Result<(), Error> {
    let Some(text) = path.to_str().filter(|text| !text.contains(char::is_control)) else {
        return Err(Error::unfit(path, "a host's settings cannot spell this path; rename it"));
    };
    match special.iter().find(|&special| text.contains(special)) {
        Some(found) => Err(Error::unfit(
            path,
            format!("a host would misread the `{found}` in this path; use a folder without it"),
        )),
        None => Ok(()),
    }
}

/// Exact for any path that has passed [`Desk::check`].
pub(crate) fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// A command line that a shell splits into exactly these words.
pub(crate) fn shell_line(words: &[String]) -> String {
    // Only a NUL cannot be quoted, and no path holds one.
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
