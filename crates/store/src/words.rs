//! A command as the owner writes it in a settings file, and how it is started.
//!
//! Agents can write in a desk. So a command that names anything in one, or works in one, runs in
//! the sandbox: it reads no home, inherits no key, and writes only in the desk's `output` folder.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    fmt, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use serde::{Deserialize, Deserializer, de::Error as _};

use crate::{DETACHED, Home, Sandbox};

/// Not the whole desk, which holds the hosts' settings.
const OUTPUT: &str = "output";

/// A program and its arguments. No shell reads them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Words {
    pub program: String,
    pub arguments: Vec<String>,
}

/// What a command is started in.
#[derive(Debug, Clone)]
pub struct Surroundings<'a> {
    pub home: &'a Home,
    pub folder: &'a Path,
    /// Besides those that it inherits.
    pub variables: BTreeMap<String, String>,
    /// Whether standard error goes to standard output, which keeps the two in order.
    pub joins_outputs: bool,
}

impl Words {
    /// Whether the program is this one, which needs no sandbox to distrust a desk.
    pub fn is_checkrein(&self) -> bool {
        self.program == "checkrein"
    }

    /// `~/` is the one piece of a shell's syntax that people expect everywhere.
    pub fn expand(word: &str) -> String {
        match word.strip_prefix("~/").zip(env::home_dir()) {
            Some((rest, folder)) => folder.join(rest).display().to_string(),
            None => word.to_owned(),
        }
    }

    pub fn command(&self, around: &Surroundings<'_>) -> io::Result<Command> {
        let Surroundings { home, folder, variables, joins_outputs } = around;
        if !folder.is_dir() {
            return Err(io::Error::other(format!("there is no folder {}", folder.display())));
        }
        let program: OsString =
            if self.is_checkrein() { env::current_exe()?.into() } else { (&self.program).into() };
        let first = if *joins_outputs { "/bin/sh".into() } else { program.clone() };
        let mut command = match self.desk(around) {
            Some(desk) => {
                let output = output_folder(&desk)?;
                let mut command =
                    Sandbox::without_homes(home.path()).writing(&output).command(first)?;
                let plain = ["HOME", "LANG"].into_iter();
                command.envs(plain.filter_map(|name| Some((name, env::var_os(name)?))));
                command.envs(variables).env("TMPDIR", &output).env("CHECKREIN_OUTPUT", &output);
                command
            }
            None => {
                let mut command = Command::new(first);
                command.env_remove(DETACHED).env("CHECKREIN_HOME", home.path()).envs(variables);
                command
            }
        };
        if *joins_outputs {
            command.args(["-c", r#"exec "$@" 2>&1"#, "sh"]).arg(program);
        }
        command.args(&self.arguments).current_dir(folder);
        Ok(command)
    }

    /// The desk that it works in or names a file in, even in a shell's line or by a variable.
    pub fn desk(&self, around: &Surroundings<'_>) -> Option<PathBuf> {
        if self.is_checkrein() {
            return None;
        }
        let path = around.variables.get("PATH").map(OsString::from).or_else(|| env::var_os("PATH"));
        let folders: Vec<_> = env::split_paths(&path.unwrap_or_default()).collect();
        let words = || [&self.program].into_iter().chain(&self.arguments).map(String::as_str);
        let is_joint = |c: char| c.is_whitespace() || "\"'=:;|&()<>".contains(c);
        let names = words().chain(words().flat_map(|word| word.split(is_joint)));
        let values = around.variables.iter().filter(|(name, _)| *name != "PATH");
        let paths =
            values.flat_map(|(_, value)| value.split(':')).filter(|one| one.starts_with('/'));
        let files = names.chain(paths).filter(|name| !name.is_empty()).flat_map(|name| {
            let name =
                Self::expand(&name.replacen("${HOME}/", "~/", 1).replacen("$HOME/", "~/", 1));
            let on_path = folders.iter().map(|folder| around.folder.join(folder).join(&name));
            // One that is not there counts too: it may be a pattern, or an agent may yet write it.
            on_path
                .filter(|file| file.exists())
                .chain([around.folder.join(&name)])
                .collect::<Vec<_>>()
        });
        // A link counts both where it lies and where it leads.
        let real = |file: &Path| file.ancestors().find_map(|part| part.canonicalize().ok());
        let places = files.flat_map(|file| real(&file).into_iter().chain([file]));
        let is_desk =
            |folder: &&Path| crate::is_desk(folder) && !around.home.path().starts_with(folder);
        let folder = around.folder.canonicalize().into_iter();
        folder.chain(places).find_map(|place| place.ancestors().find(is_desk).map(Path::to_owned))
    }
}

fn output_folder(desk: &Path) -> io::Result<PathBuf> {
    let output = desk.canonicalize()?.join(OUTPUT);
    fs::create_dir_all(&output)?;
    if output.canonicalize()? != output {
        return Err(io::Error::other(format!("{} must be a folder, not a link", output.display())));
    }
    Ok(output)
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let words = Vec::<String>::deserialize(deserializer).unwrap_or_default();
        let mut words = words.iter().map(|word| Self::expand(word));
        let is_a_line = |word: &str| word.contains(' ') && !word.contains('/');
        match words.next().filter(|program| !program.is_empty() && !is_a_line(program)) {
            Some(program) => Ok(Self { program, arguments: words.collect() }),
            None => Err(D::Error::custom(
                r#"a command is a list of words in quotes, such as ["checkrein", "digest"] or ["sh", "-c", "one | two"]"#,
            )),
        }
    }
}

impl fmt::Display for Words {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.program)?;
        self.arguments.iter().try_for_each(|word| write!(f, " {word}"))
    }
}
