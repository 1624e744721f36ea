//! A folder with one bars file for each symbol.

use std::{
    fs,
    path::{Path, PathBuf},
};

use checkrein_market::{Symbol, Timeframe};

use crate::Error;

const EXTENSIONS: [&str; 9] =
    ["csv", "txt", "tsv", "json", "jsonl", "parquet", "xlsx", "gz", "zip"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Folder {
    /// By symbol. A symbol can have several.
    pub files: Vec<BarsFile>,
    /// Files of a kind that holds bars, whose names are not symbols.
    pub unnamed: Vec<PathBuf>,
    /// A file named like `universe.csv`.
    pub universe: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct BarsFile {
    pub symbol: Symbol,
    /// If the name tells, as `MNQ-1m.csv` does.
    pub timeframe: Option<Timeframe>,
    pub path: PathBuf,
}

impl Folder {
    /// Reads no file. Hidden files, and those of other kinds, are left out.
    pub fn list(path: &Path) -> Result<Self, Error> {
        let mut folder = Self::default();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().to_lowercase());
            let mut stem = name.as_str();
            while let Some((rest, _)) =
                stem.rsplit_once('.').filter(|(_, end)| EXTENSIONS.contains(end))
            {
                stem = rest;
            }
            // The listing tells a plain file for nothing, and only a link needs asking about.
            // A broken link is listed, so that its symbol fails aloud.
            let is_file = entry.file_type()?.is_file() || path.is_file() || !path.exists();
            if stem == name || name.starts_with('.') || !is_file {
                continue;
            }
            let timed = stem.rsplit_once(['-', '_']);
            let timed = timed.and_then(|(stem, end)| Some((stem, Some(end.parse().ok()?))));
            let (stem, timeframe) = timed.unwrap_or((stem, None));
            // Yahoo spells BRK.B as BRK-B.
            match stem.trim().replace('-', ".").to_uppercase().parse() {
                _ if stem == "universe" => folder.universe = Some(path),
                Ok(symbol) => folder.files.push(BarsFile { symbol, timeframe, path }),
                Err(_) => folder.unnamed.push(path),
            }
        }
        folder.files.sort();
        folder.unnamed.sort();
        Ok(folder)
    }
}
