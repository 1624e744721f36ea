//! A home: the folder that holds all that carries authority.

use std::{
    fs, io,
    os::unix::fs::{PermissionsExt, symlink},
    path::{self, Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use crate::{Disk, Durability, FileError, holds_files};

const FORMAT: u32 = 1;
const MARKER: &str = "home.json";
/// Without the id, no order at a broker is known for ours, and nothing could be closed.
const SPARE_MARKER: &str = "home.spare.json";
/// Trading goes on only while this file exists, so that halting is a removal and needs no space.
const RUNNING: &str = "running";

/// A home is one or the other for life.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Realm {
    Real,
    /// Has its own clock, and only paper accounts.
    Simulated,
}

impl Realm {
    pub fn default_name(self) -> &'static str {
        match self {
            Self::Real => "main",
            Self::Simulated => "practice",
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum HomeError {
    #[error("there is no home at {}; make one with `checkrein init --sim` or `checkrein init`", .0.display())]
    Missing(PathBuf),
    #[error("{} already holds files; name a new home with --home", .0.display())]
    Occupied(PathBuf),
    #[error("{} was made by a newer Checkrein; upgrade to open it", .0.display())]
    NewerFormat(PathBuf),
    #[error("this system has no data folder; give the home's path with --home")]
    NoDataFolder,
    #[error(transparent)]
    File(#[from] FileError),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Marker {
    format: u32,
    id: String,
    realm: Realm,
}

#[derive(Debug, Clone)]
pub struct Home {
    disk: Arc<dyn Disk>,
    path: PathBuf,
    marker: Marker,
}

impl Home {
    /// The folder of the named homes.
    pub fn root() -> Result<PathBuf, HomeError> {
        dirs::data_dir().map(|data| data.join("checkrein")).ok_or(HomeError::NoDataFolder)
    }

    /// Where a home is, given a bare name or a path.
    pub fn locate(name_or_path: &Path) -> Result<PathBuf, HomeError> {
        let text = name_or_path.to_string_lossy();
        if text.contains('/') || text.starts_with('.') {
            return Ok(path::absolute(name_or_path).map_err(FileError::at(name_or_path))?);
        }
        Ok(Self::root()?.join(name_or_path))
    }

    /// The home meant when none is named: `main` if it exists, and otherwise `practice`.
    pub fn locate_default() -> Result<PathBuf, HomeError> {
        let (root, names) =
            (Self::root()?, [Realm::Real, Realm::Simulated].map(Realm::default_name));
        let [main, practice] = names.map(|name| root.join(name));
        Ok(if main.join(MARKER).exists() { main } else { practice })
    }

    /// Every named home, and every home elsewhere that was [listed](Self::list).
    pub fn locate_all() -> Result<Vec<PathBuf>, HomeError> {
        let entries = fs::read_dir(Self::root()?).into_iter().flatten().flatten();
        let homes = entries.filter_map(|entry| entry.path().canonicalize().ok());
        let mut homes: Vec<_> = homes.filter(|home| home.join(MARKER).exists()).collect();
        homes.sort();
        homes.dedup();
        Ok(homes)
    }

    /// What an agent's programs are kept out of: `home`, every other, and the folder of named ones.
    pub fn all_hidden(home: &Path) -> impl Iterator<Item = PathBuf> {
        let others = Self::root().into_iter().chain(Self::locate_all().into_iter().flatten());
        others.chain([home.to_owned()])
    }

    /// Makes a home in a new or empty folder that only its owner can enter.
    pub fn create(disk: Arc<dyn Disk>, path: &Path, realm: Realm) -> Result<Self, HomeError> {
        if holds_files(path) {
            return Err(HomeError::Occupied(path.to_owned()));
        }
        let make = || {
            fs::create_dir_all(path)?;
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
            path.canonicalize()
        };
        let path = make().map_err(FileError::at(path))?;
        let home = Self::mark(disk, &path, realm, &format!("{:08x}", fastrand::u32(..)))?;
        home.disk.write_json(&path.join(SPARE_MARKER), &home.marker, Durability::Synced)?;
        Ok(home)
    }

    /// Makes `path` a home through `disk` alone, with no regard to what is there.
    pub fn mark(
        disk: Arc<dyn Disk>,
        path: &Path,
        realm: Realm,
        id: &str,
    ) -> Result<Self, HomeError> {
        let marker = Marker { format: FORMAT, id: id.to_owned(), realm };
        disk.write_json(&path.join(MARKER), &marker, Durability::Synced)?;
        let home = Self { disk, path: path.to_owned(), marker };
        home.resume()?;
        Ok(home)
    }

    pub fn open(disk: Arc<dyn Disk>, path: &Path) -> Result<Self, HomeError> {
        let read = |name| disk.read_json::<Marker>(&path.join(name));
        let marker = match read(MARKER) {
            Ok(marker) => marker,
            Err(damage) => Some(read(SPARE_MARKER).ok().flatten().ok_or(damage)?),
        };
        match marker {
            None => Err(HomeError::Missing(path.to_owned())),
            Some(marker) if marker.format > FORMAT => Err(HomeError::NewerFormat(path.to_owned())),
            Some(marker) => Ok(Self { disk, path: path.to_owned(), marker }),
        }
    }

    /// Links a home that is kept elsewhere into the root, where a halt of every home finds it.
    pub fn list(&self) -> Result<(), HomeError> {
        let root = Self::root()?;
        let link = || -> io::Result<()> {
            fs::create_dir_all(&root)?;
            if self.path.parent() == Some(&root.canonicalize()?) {
                return Ok(());
            }
            symlink(&self.path, root.join(format!(".elsewhere-{}", self.marker.id)))
        };
        Ok(link().map_err(FileError::at(&root))?)
    }

    pub fn disk(&self) -> &Arc<dyn Disk> {
        &self.disk
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Tells this home's orders from those of any other at the same broker.
    pub fn id(&self) -> &str {
        &self.marker.id
    }

    pub fn realm(&self) -> Realm {
        self.marker.realm
    }

    pub fn mandate(&self) -> PathBuf {
        self.path.join("mandate.toml")
    }

    /// The last mandate that could be read, which is all that getting flat needs.
    pub fn last_good_mandate(&self) -> PathBuf {
        self.path.join("mandate.last-good.toml")
    }

    /// The folder of one account's ledger and, for a paper account, its broker's book.
    pub fn account(&self, name: &str) -> PathBuf {
        self.path.join("accounts").join(name)
    }

    /// Bars that a feed keeps current.
    pub fn bars(&self) -> PathBuf {
        self.path.join("bars")
    }

    /// Bars that agents have fetched.
    pub fn bars_scratch(&self) -> PathBuf {
        self.path.join("bars-scratch")
    }

    /// A simulated home's clock and its bars, most of which lie in that clock's future.
    pub fn simulation(&self) -> PathBuf {
        self.path.join("sim")
    }

    /// A home whose state cannot be read counts as halted.
    pub fn is_halted(&self) -> bool {
        !matches!(self.disk.stat(&self.path.join(RUNNING)), Ok(Some(_)))
    }

    /// Halts the home at `path`. It takes no lock, reads nothing and needs no free space.
    pub fn halt(disk: &dyn Disk, path: &Path) -> Result<(), FileError> {
        let running = path.join(RUNNING);
        disk.remove(&running).map_err(FileError::at(&running))
    }

    pub fn resume(&self) -> Result<(), FileError> {
        let (running, note) = (self.path.join(RUNNING), b"Without this file the home is halted.\n");
        self.disk.write(&running, note, Durability::Synced)
    }
}
