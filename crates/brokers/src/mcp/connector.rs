//! The programs that may stand between Checkrein and a broker.
//!
//! 1. Registering copies a folder out of the desk, and pins the copy and its command by one hash.
//! 2. Only a hash that the owner has enabled is ever run, and it is checked at every start.
//! 3. Registering again changes nothing that runs, so it cannot take an exit away.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use checkrein_market::StrategyName;
use checkrein_store::{Digest, Durability, FileError, Home, HomeError, stems_in};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;
const MOST_FILES: usize = 10_000;
const MOST_BYTES: u64 = 64 << 20;

/// It follows the rules of a strategy's name, and so is a safe file name.
pub type ConnectorName = StrategyName;

#[derive(Debug, thiserror::Error)]
pub enum ConnectorError {
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Home(#[from] HomeError),
    #[error(transparent)]
    File(#[from] FileError),
}

fn invalid<T>(why: impl Into<String>) -> Result<T, ConnectorError> {
    Err(ConnectorError::Invalid(why.into()))
}

/// One version of a connector.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pinned {
    pub hash: Digest,
    /// It runs in `folder`.
    pub command: Vec<String>,
    pub folder: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connector {
    format: u32,
    pub name: ConnectorName,
    /// The latest version.
    pub registered: Pinned,
    /// The one that runs.
    pub enabled: Option<Pinned>,
}

struct Member {
    path: PathBuf,
    is_program: bool,
    bytes: Vec<u8>,
}

impl Connector {
    /// Where the copies go: beside the homes, which a connector may not read, and outside any desk.
    pub fn shelf() -> Result<PathBuf, HomeError> {
        Ok(Home::root()?.with_file_name("checkrein-connectors"))
    }

    /// Pins the desk's `connectors/NAME`, whose `connector.json` gives its command.
    pub fn register_from_desk(
        home: &Home,
        name: ConnectorName,
        desk: Option<&Path>,
    ) -> Result<Self, ConnectorError> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Manifest {
            command: Vec<String>,
        }
        let Some(desk) = desk.and_then(|desk| desk.canonicalize().ok()) else {
            return invalid("there is no desk here; name one with --desk, or a folder with --from");
        };
        let folder = desk.join("connectors").join(name.as_str());
        let path = folder.join("connector.json");
        // Through a link, an agent could have us copy what it may not read itself.
        if !path.is_file() || path.canonicalize().ok().as_ref() != Some(&path) {
            return invalid(format!(
                "write connectors/{name}/connector.json in the desk, as {{\"command\": [\"node\", \"server.js\"]}}, with no link on the way"
            ));
        }
        let bytes = home.disk().read(&path, 16 << 10)?.unwrap_or_default();
        let manifest = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0);
        let Manifest { command } = manifest.map_err(|error| FileError::new(&path, error.into()))?;
        Self::register(home, name, &folder, command, &Self::shelf()?)
    }

    /// Pins `folder` as it is now. Links and `.git` are left out.
    pub fn register(
        home: &Home,
        name: ConnectorName,
        folder: &Path,
        command: Vec<String>,
        shelf: &Path,
    ) -> Result<Self, ConnectorError> {
        let escapes = |word: &&String| {
            word.contains("..")
                || word.contains("=/")
                || word.starts_with(['/', '~'])
                || word.contains(char::is_control)
        };
        if let Some(word) = command.iter().find(escapes) {
            return invalid(format!(
                "{word:?} leads outside the folder, where nothing is pinned; name a program on the PATH, or a file in the folder"
            ));
        }
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        let mut homes =
            Home::locate_all().unwrap_or_default().into_iter().chain([real(home.path())]);
        if homes.any(|home| home.starts_with(real(folder)) || real(folder).starts_with(home)) {
            return invalid("a connector's folder may neither hold a home nor be in one");
        }
        let members = members(folder)?;
        if command.is_empty() || members.is_empty() {
            return invalid(
                "a connector is a folder with its program in it, and a command that starts that",
            );
        }
        let hash = hash(&command, &members);
        let registered = Pinned { hash, command, folder: shelf.join(hash.as_str()) };
        for Member { path, is_program, bytes } in members {
            let (path, mode) =
                (registered.folder.join(path), if is_program { 0o500 } else { 0o400 });
            let copied = home.disk().replace(&path, &bytes, Durability::Synced);
            copied
                .and_then(|()| fs::set_permissions(&path, fs::Permissions::from_mode(mode)))
                .map_err(FileError::at(&path))?;
        }
        let enabled = Self::read(home, name).ok().and_then(|known| known.enabled);
        let connector = Self { format: FORMAT, name, registered, enabled };
        connector.save(home).map(|()| connector)
    }

    pub fn read(home: &Home, name: ConnectorName) -> Result<Self, ConnectorError> {
        match home.disk().read_json::<Self>(&path(home, name))? {
            Some(connector) if connector.format == FORMAT => Ok(connector),
            _ => invalid(format!(
                "there is no connector {name}; `checkrein connector list` shows those there are"
            )),
        }
    }

    pub fn all(home: &Home) -> Vec<Self> {
        let names = stems_in(&home.path().join("connectors"), ".json");
        names.iter().filter_map(|name| Self::read(home, name.parse().ok()?).ok()).collect()
    }

    /// Enables the version that was registered when this was read, whatever has been since.
    pub fn enable(self, home: &Home) -> Result<(), ConnectorError> {
        self.registered.verify()?;
        Self { enabled: Some(self.registered.clone()), ..self }.save(home)
    }

    pub fn disable(self, home: &Home) -> Result<(), ConnectorError> {
        Self { enabled: None, ..self }.save(home)
    }

    /// The version that may run.
    pub(super) fn runnable(self) -> Result<Pinned, ConnectorError> {
        let name = self.name;
        let why = || {
            format!(
                "connector {name} is disabled until the owner runs `checkrein connector enable {name}`"
            )
        };
        self.enabled.map_or_else(|| invalid(why()), Ok)
    }

    fn save(&self, home: &Home) -> Result<(), ConnectorError> {
        Ok(home.disk().write_json(&path(home, self.name), self, Durability::Synced)?)
    }
}

impl Pinned {
    pub fn verify(&self) -> Result<(), ConnectorError> {
        if hash(&self.command, &members(&self.folder)?) == self.hash {
            return Ok(());
        }
        let folder = self.folder.display();
        invalid(format!(
            "the connector's files in {folder} have changed; delete that folder and register it again"
        ))
    }
}

fn path(home: &Home, name: ConnectorName) -> PathBuf {
    home.path().join("connectors").join(format!("{name}.json"))
}

fn hash(command: &[String], members: &[Member]) -> Digest {
    let line =
        |one: &Member| (one.path.as_os_str().to_owned(), one.is_program, Digest::of(&one.bytes));
    Digest::of_json(&(command, members.iter().map(line).collect::<Vec<_>>()))
}

/// Every plain file under `root`, in order.
fn members(root: &Path) -> Result<Vec<Member>, ConnectorError> {
    let root = root.canonicalize().map_err(FileError::at(root))?;
    let (mut members, mut folders, mut room, mut seen) =
        (Vec::new(), vec![root.clone()], MOST_BYTES, 0);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).map_err(FileError::at(&folder))? {
            let entry = entry.map_err(FileError::at(&folder))?;
            let (path, about) = (entry.path(), entry.metadata().map_err(FileError::at(&folder))?);
            seen += 1;
            if seen > MOST_FILES || about.len() > room {
                return invalid(format!(
                    "a connector has at most {MOST_FILES} files and {} MB",
                    MOST_BYTES >> 20
                ));
            } else if about.is_dir() && entry.file_name() != ".git" {
                folders.push(path);
            } else if about.is_file() {
                room -= about.len();
                members.push(member(&root, &path, about.len()).map_err(FileError::at(&path))?);
            }
        }
    }
    members.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(members)
}

/// A link that is swapped in meanwhile must not bring a file from elsewhere, such as a home.
fn member(root: &Path, path: &Path, length: u64) -> io::Result<Member> {
    let file = File::open(path)?;
    let (opened, is_direct) = (file.metadata()?, path.canonicalize()? == path);
    let relative = path.strip_prefix(root).map_err(io::Error::other)?;
    if !is_direct || opened.ino() != path.symlink_metadata()?.ino() {
        return Err(io::Error::other("it changed while it was read"));
    }
    let mut bytes = Vec::new();
    file.take(length).read_to_end(&mut bytes)?;
    Ok(Member { path: relative.into(), is_program: opened.mode() & 0o100 != 0, bytes })
}
