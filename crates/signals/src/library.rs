//! The bundled strategies, overlaid by a desk's folder. This is the crate's only I/O.
//!
//! 1. A strategy is read when it is first asked for, and once.
//! 2. A broken strategy affects only itself and the policies that list it.
//! 3. A broken file hides the bundled strategy of its name, so that nobody trades the wrong one.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use checkrein_market::{StrategyName, Symbol};
use checkrein_store::input;

use crate::{Invalid, SignalKind, Strategy, diagnostic::Fault, limits};

const FILE_NAME: &str = "STRATEGY.md";

macro_rules! bundled {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../strategies/", $name, "/STRATEGY.md")))),+]
    };
}

#[rustfmt::skip]
const BUNDLED: [(&str, &str); 18] = bundled![
    "bos", "breakdown_puts", "cisd_ote", "crt_1h", "crt_4h", "ema_cross", "keltner", "ofi",
    "ofi_absorption", "orb", "prop_flow_1m", "prop_portfolio", "pullback_calls", "supertrend",
    "value_area", "value_area_breakout", "value_area_reentry", "vwap_reclaim"
];

/// Strategies by name.
#[derive(Debug)]
pub struct Library {
    entries: BTreeMap<String, Entry>,
}

#[derive(Debug)]
struct Entry {
    place: Place,
    parsed: OnceLock<Result<Arc<Strategy>, Invalid>>,
    /// Filled for a policy only.
    linked: OnceLock<Result<Box<Strategy>, Invalid>>,
}

#[derive(Debug)]
enum Place {
    Bundled(&'static str),
    Folder(PathBuf),
}

impl Library {
    pub fn bundled() -> Self {
        let entry = |(name, text): (&str, _)| (name.to_owned(), Entry::new(Place::Bundled(text)));
        Self { entries: BUNDLED.into_iter().map(entry).collect() }
    }

    /// The bundled strategies and each `folder/<name>/STRATEGY.md`. The folder need not exist.
    /// Names that start with `.` or `_` are left out.
    pub fn open(folder: &Path) -> io::Result<Self> {
        let mut library = Self::bundled();
        let listing = match fs::read_dir(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(library),
            listing => listing?,
        };
        for child in listing {
            let child = child?;
            let name = child.file_name().to_string_lossy().replace(char::is_control, "?");
            if !name.starts_with(['.', '_']) && !child.file_type()?.is_file() {
                library.entries.insert(name, Entry::new(Place::Folder(child.path())));
            }
        }
        Ok(library)
    }

    /// In alphabetical order, broken strategies included.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// `None` if nothing has that name.
    pub fn get(&self, name: &str) -> Option<Result<&Strategy, &Invalid>> {
        let entry = self.entries.get(name)?;
        Some(entry.parsed(name).and_then(|strategy| match strategy.signal {
            SignalKind::Policy => {
                let link = || self.link(Strategy::clone(strategy)).map(Box::new);
                entry.linked.get_or_init(link).as_deref()
            }
            _ => Ok(strategy),
        }))
    }

    /// Every strategy or its errors, by name.
    pub fn all(&self) -> impl Iterator<Item = (&str, Result<&Strategy, &Invalid>)> {
        self.names().filter_map(|name| Some((name, self.get(name)?)))
    }

    /// Every strategy that has no errors.
    pub fn valid(&self) -> impl Iterator<Item = &Strategy> {
        self.all().filter_map(|(_, strategy)| strategy.ok())
    }

    /// Whether `name` is a strategy that ships with Checkrein and the desk has not replaced.
    pub fn is_bundled(&self, name: &str) -> bool {
        self.entries.get(name).is_some_and(|entry| matches!(entry.place, Place::Bundled(_)))
    }

    /// Reads a strategy from anywhere: a file, or a folder that holds `STRATEGY.md`.
    pub fn load(&self, path: &Path) -> Result<Strategy, Invalid> {
        self.link(if path.is_dir() { read(&path.join(FILE_NAME)) } else { read(path) }?)
    }

    /// Gives a policy the strategies that it lists. Any other strategy comes back as it is.
    pub fn link(&self, mut strategy: Strategy) -> Result<Strategy, Invalid> {
        let Some(policy) = &strategy.policy else { return Ok(strategy) };
        let mut components = Vec::new();
        let mut faults = Vec::new();
        for (name, span) in policy.strategies.iter().zip(&strategy.logic.component_spans) {
            match self.component(*name, &strategy) {
                Ok(component) => components.push(component.clone()),
                Err(why) => {
                    let others = self.names().filter(|other| *other != name.as_str());
                    let fault = Fault::new(span, format!("`{name}` {why}"));
                    faults.push(fault.suggest(name.as_str(), others));
                }
            }
        }
        if !faults.is_empty() {
            return Err(Invalid::new(faults, strategy.text(), strategy.origin()));
        }
        let needed = components.iter().flat_map(|component| component.other_symbols());
        let mut symbols: Vec<Symbol> = needed.chain(strategy.other_symbols()).copied().collect();
        symbols.sort_unstable();
        symbols.dedup();
        (strategy.logic.components, strategy.logic.symbols) = (components, symbols);
        Ok(strategy)
    }

    fn component(&self, name: StrategyName, policy: &Strategy) -> Result<&Arc<Strategy>, String> {
        let entry = self.entries.get(name.as_str()).ok_or("is not a strategy")?;
        let found = entry.parsed(name.as_str()).map_err(|_| "has errors")?;
        if found.signal != SignalKind::Rules {
            return Err("has no rules of its own".to_owned());
        }
        if found.episode.is_some() {
            return Err("has an `episode`; give that to the policy".to_owned());
        }
        if found.timeframe != policy.timeframe {
            return Err(format!("is for {} bars, not {}", found.timeframe, policy.timeframe));
        }
        Ok(found)
    }
}

impl Entry {
    fn new(place: Place) -> Self {
        Self { place, parsed: OnceLock::new(), linked: OnceLock::new() }
    }

    fn parsed(&self, name: &str) -> Result<&Arc<Strategy>, &Invalid> {
        let parse = || match &self.place {
            Place::Bundled(text) => Strategy::parse(text, &format!("bundled/{name}/{FILE_NAME}")),
            Place::Folder(folder) => read_from_desk(folder, name),
        };
        self.parsed.get_or_init(|| parse().map(Arc::new)).as_ref()
    }
}

fn read_from_desk(folder: &Path, name: &str) -> Result<Strategy, Invalid> {
    let path = folder.join(FILE_NAME);
    // An agent can write a desk, and errors quote the file, so a link could show it any file.
    if [&path, folder].into_iter().chain(folder.parent()).any(Path::is_symlink) {
        let message = "a desk's strategy cannot be behind a symbolic link; copy it instead";
        return Err(Invalid::of_file(&path.to_string_lossy(), message));
    }
    let strategy = read(&path)?;
    if strategy.name.as_str() == name {
        return Ok(strategy);
    }
    let message = format!("the name `{}` differs from the folder `{name}`", strategy.name);
    let fault = Fault::new(&strategy.logic.name_span, message).help("rename one of them");
    Err(Invalid::new([fault], strategy.text(), strategy.origin()))
}

fn read(path: &Path) -> Result<Strategy, Invalid> {
    let origin = path.to_string_lossy();
    let bytes = input::read_plain(path, limits::FILE_BYTES)
        .map_err(|error| Invalid::of_file(&origin, format!("cannot read it: {error}")))?;
    Strategy::from_bytes(&bytes, &origin)
}
