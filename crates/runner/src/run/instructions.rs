//! The words that steer a model, and whether any have changed under it.

use std::{collections::BTreeMap, path::PathBuf};

use checkrein_market::StrategyName;
use checkrein_signals::Library;
use checkrein_store::{Digest, input};
use checkrein_tools::{Context, Failure, Strategies, fail};

const BUILT_IN: &str = include_str!("prompt.md");
/// In a desk. Agents cannot write in this folder.
pub(crate) const OWNERS_FILE: &str = ".checkrein/run.md";
const LONGEST_FILE: usize = 32 << 10;
const STRATEGY: &str = "strategy ";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Instructions {
    /// The system prompt.
    pub(crate) text: String,
    /// Of the owner's file, the strategies that are traded, and all that a host reads in the desk.
    pub(crate) hashes: BTreeMap<String, Digest>,
}

impl Instructions {
    pub(crate) fn read(
        context: &Context,
        file: Option<&PathBuf>,
        library: &Library,
        strategies: &[StrategyName],
    ) -> Result<Self, Failure> {
        let (options, owners) = (context.options(), owners_text(context, file)?);
        let desk = options.desk.as_deref();
        let wording = desk.and_then(|desk| checkrein_hosts::desk_wording(desk, &options.home));
        let mut hashes: BTreeMap<_, _> =
            wording.into_iter().flatten().map(|(name, text)| (name, Digest::of(text))).collect();
        hashes.insert("the run's instructions".into(), Digest::of(&owners));
        for name in strategies {
            let hash = Strategies::find(library, name.as_str()).map(Strategies::hash);
            hashes.insert(format!("{STRATEGY}{name}"), hash.unwrap_or_default());
        }
        let text = match owners.as_str() {
            "" => BUILT_IN.to_owned(),
            owners => format!("{BUILT_IN}\nThe owner's instructions:\n\n{owners}\n"),
        };
        Ok(Self { text, hashes })
    }

    /// The names of the texts that differ from `earlier`. To trade other strategies changes none.
    pub(crate) fn changes<'a>(&'a self, earlier: &'a BTreeMap<String, Digest>) -> Vec<&'a str> {
        let gone = earlier.keys().filter(|name| !self.hashes.contains_key(*name));
        let differs = |name: &&String| match (earlier.get(*name), self.hashes.get(*name)) {
            (Some(before), Some(after)) => before != after,
            _ => !name.starts_with(STRATEGY),
        };
        self.hashes.keys().chain(gone).filter(differs).map(String::as_str).collect()
    }
}

/// Empty if the owner has written none.
pub(crate) fn owners_text(context: &Context, file: Option<&PathBuf>) -> Result<String, Failure> {
    let in_desk = || Some(context.options().desk.as_ref()?.join(OWNERS_FILE));
    let Some(path) = file.cloned().or_else(in_desk) else { return Ok(String::new()) };
    if file.is_none() && !path.exists() {
        return Ok(String::new());
    }
    let bytes = input::read_given(&path, LONGEST_FILE)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        fail!("{} is not UTF-8 text; save it as that", path.display());
    }
    Ok(text.trim().replace("\r\n", "\n"))
}
