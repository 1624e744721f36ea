//! The owner's Python. It never runs outside a sandbox, even to say where it is installed.

use std::{
    env,
    path::{self, Path, PathBuf},
    time::Duration,
};

use checkrein_store::{Bounds, Child, Digest, FileError, Sandbox, find_program};
use serde::Deserialize;

use crate::{
    Error,
    folder::{Folder, lock},
    invalid,
};

/// In the desk's protected folder, so that an agent's shell can read the choice and not make it.
const SETTINGS: &str = ".checkrein";
const CHOICE: &str = "python";
const CHOOSE: &str = "The owner chooses a Python with `checkrein calc python PATH`";
/// Named in each record, beside the hash of all packages.
const LIBRARIES: [&str; 6] = ["numpy", "pandas", "polars", "pyarrow", "scipy", "statsmodels"];
/// All that Python needs of a prefix, which may be as wide as `~/.local`.
const OF_A_PREFIX: [&str; 6] = ["bin", "lib", "lib64", "pyvenv.cfg", "share/zoneinfo", "Python"];

#[derive(Debug, Clone)]
pub struct Python {
    pub program: PathBuf,
    /// With its platform and its numerical libraries.
    pub version: String,
    pub packages: Digest,
    /// What `pip install --user` filled.
    pub(super) user_packages: Option<PathBuf>,
    /// Lets it read its own installation, and nothing else.
    pub(super) sandbox: Sandbox,
}

#[derive(Deserialize)]
struct Probed {
    program: PathBuf,
    version: String,
    prefixes: Vec<PathBuf>,
    user_packages: Option<PathBuf>,
    packages: Vec<String>,
}

impl Python {
    /// The one that the desk names, or else `python3`.
    pub fn of(desk: Option<&Path>, home: &Path) -> Result<Self, Error> {
        let settings = desk.map(|desk| Folder::at(desk, SETTINGS)).transpose()?.flatten();
        let chosen = settings.map(|folder| folder.read(CHOICE, 4096)).transpose()?.flatten();
        Self::probe(chosen.as_deref().unwrap_or("python3").trim().as_ref(), desk, home)
    }

    /// Makes `program` the desk's Python, if it works.
    pub fn choose(program: &Path, desk: &Path, home: &Path) -> Result<Self, Error> {
        let (python, _lock) = (Self::probe(program, Some(desk), home)?, lock(desk)?);
        let line = format!("{}\n", python.program.display());
        Folder::make_at(desk, SETTINGS)?.replace(CHOICE, line)?;
        Ok(python)
    }

    fn probe(name: &Path, desk: Option<&Path>, home: &Path) -> Result<Self, Error> {
        let program = locate(name, desk)?;
        let run = || {
            let mut command = Sandbox::without_homes(home).offline().command(&program)?;
            command.args(["-B", "-c", include_str!("probe.py")]).current_dir("/");
            command.envs(env::var_os("HOME").map(|folder| ("HOME", folder)));
            Child::run(&mut command, &[], Bounds::new(Duration::from_secs(8), 1 << 20))
        };
        let finished = run().map_err(|why| Error::Invalid(why.to_string()))?;
        let Ok(probed) = serde_json::from_slice::<Probed>(&finished.stdout) else {
            let why = finished.complaint().unwrap_or_else(|| format!("it {}", finished.ending));
            return invalid(format!(
                "{} did not run as Python 3: {why}. {CHOOSE}",
                program.display()
            ));
        };
        let is_library = |package: &&String| {
            package.split_once('-').is_some_and(|(name, _)| LIBRARIES.contains(&name))
        };
        let libraries = probed.packages.iter().filter(is_library);
        let parts =
            probed.prefixes.iter().flat_map(|prefix| OF_A_PREFIX.map(|part| prefix.join(part)));
        let readable = parts.chain([probed.program.clone()]).chain(probed.user_packages.clone());
        Ok(Self {
            version: libraries
                .fold(probed.version, |all, one| format!("{all}, {}", one.replacen('-', " ", 1))),
            packages: Digest::of_json(&probed.packages),
            sandbox: readable.fold(Sandbox::sealed(home), Sandbox::reading),
            program: probed.program,
            user_packages: probed.user_packages,
        })
    }
}

/// A link is not followed, because a virtual environment is known by where its link is.
fn locate(name: &Path, desk: Option<&Path>) -> Result<PathBuf, Error> {
    let found = match name.components().count() {
        1 if !name.is_dir() => find_program(name),
        _ => [name.to_owned(), name.join("bin/python3")].into_iter().find(|one| one.is_file()),
    };
    let Some(found) = found else {
        return invalid(format!("{} was not found. {CHOOSE}", name.display()));
    };
    let program = path::absolute(&found).map_err(FileError::at(&found))?;
    let folder = program.parent().and_then(|folder| folder.canonicalize().ok()).unwrap_or_default();
    if desk.is_some_and(|desk| folder.starts_with(desk)) {
        return invalid(format!(
            "{} is in the desk, where agents can change it; make an environment outside it. {CHOOSE}",
            program.display()
        ));
    }
    Ok(program)
}
