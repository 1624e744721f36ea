//! Makes a replay's home and desk, or checks that the ones which are there are this replay's.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use checkrein_kernel::MandateFile;
use checkrein_lab::Bound;
use checkrein_market::{Calendar, Catalog, Money, Symbol, Time};
use checkrein_store::{Digest, Disk, Durability, FileError, FileSystem, Home, holds_files, input};
use checkrein_tools::{Context, Failure, Init, Market, Options, Seed, fail, show};
use checkrein_trading::AccountRef;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Blind;
use crate::{
    Bounds, Settings, Trigger, demo,
    run::{
        instructions::{OWNERS_FILE, owners_text},
        lanes::{self, Watch},
    },
};

const FORMAT: u32 = 1;

#[derive(Debug, Clone)]
pub struct Request {
    pub settings: Settings,
    pub seeds: Vec<Seed>,
    pub mandate: Vec<u8>,
    /// Whose strategies and instructions are copied. Nothing else of it is.
    pub desk: Option<PathBuf>,
    pub start: Option<Bound>,
    pub end: Option<Bound>,
    pub blind: bool,
    /// It stops once a model has cost this much, and can be resumed with more.
    pub most_spend: Money,
}

/// All that must be the same for a replay to go on where it stopped.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    format: u32,
    pub agent: String,
    pub account: String,
    /// Of the real bars up to the end.
    pub bars: BTreeMap<Symbol, Digest>,
    start: Option<Time>,
    mandate: Digest,
    /// Of each file that was put in the desk.
    desk: BTreeMap<String, Digest>,
    symbols: Vec<Symbol>,
    strategies: Vec<String>,
    pub trigger: Trigger,
    /// Less the time for a cycle, which may be raised after a model has proved slow.
    pub bounds: Bounds,
    pub blind: Option<Blind>,
}

impl Setup {
    fn path(home: &Path) -> PathBuf {
        home.join("replay/setup.json")
    }

    /// `None` unless this is a replay's home.
    pub fn of(home: &Home) -> Result<Option<Self>, FileError> {
        home.disk().read_json(&Self::path(home.path()))
    }

    fn differences(&self, other: &Self) -> Vec<String> {
        let (Value::Object(ours), theirs) = (json!(self), json!(other)) else { return Vec::new() };
        let differing = ours.into_iter().filter(|(key, value)| theirs.get(key) != Some(value));
        differing.map(|(key, _)| key).collect()
    }
}

/// What a replay's folders are made from.
#[derive(Debug, Clone)]
pub(super) struct Stage {
    pub(super) setup: Setup,
    pub(super) settings: Settings,
    pub(super) most_spend: Money,
    /// Whether the demo's strategies were fitted to these bars, for want of any that suit them.
    pub(super) has_examples: bool,
    init: Init,
    /// By their paths in the desk.
    files: BTreeMap<String, String>,
}

impl Stage {
    pub(super) fn new(request: Request) -> Result<Self, Failure> {
        let Request { settings, seeds, mandate, desk, start, end, blind, most_spend } = request;
        let file = MandateFile::parse(&mandate)?;
        let (account, _) = AccountRef::from(settings.account.as_deref()).find(&file)?;
        let catalog = &file.catalog;
        let Some(calendar) = seeds.first().map(|seed| catalog.get(seed.symbol).calendar) else {
            fail!("give the bars to replay, as in --bars MNQ=nq.csv")
        };
        let (start, seeds) = period(seeds, catalog, calendar, start, end)?;
        let (files, has_examples) = desk_files(desk, &settings, &seeds, catalog)?;
        let blind = blind.then(|| Blind::of(&seeds, catalog));
        let setup = Setup {
            format: FORMAT,
            agent: settings.decider.to_string(),
            account: account.to_owned(),
            bars: seeds.iter().map(|seed| (seed.symbol, digest(seed))).collect(),
            start,
            mandate: Digest::of(&mandate),
            desk: files.iter().map(|(name, text)| (name.clone(), Digest::of(text))).collect(),
            symbols: settings.symbols.clone(),
            strategies: settings.strategies.clone(),
            trigger: settings.trigger,
            bounds: Bounds { time: None, ..settings.bounds },
            blind,
        };
        let market = match &setup.blind {
            Some(blind) => Market {
                seeds: seeds
                    .iter()
                    .map(|seed| blind.apply(seed, catalog))
                    .collect::<Result<_, _>>()?,
                at: start.map(|start| blind.hide(start, calendar)),
            },
            None => Market { seeds, at: start },
        };
        let (settings, init) =
            (Settings { instructions: None, ..settings }, Init { mandate, market: Some(market) });
        Ok(Self { setup, settings, most_spend, has_examples, init, files })
    }

    /// Leaves `folder/home` and `folder/desk`. Returns whether they were there already.
    pub(super) fn build(&self, folder: &Path) -> Result<bool, Failure> {
        let disk = FileSystem::default();
        let disk: &dyn Disk = &disk;
        if let Some(earlier) = disk.read_json::<Setup>(&Setup::path(&folder.join("home")))? {
            return self.check_same(&earlier, folder).map(|()| true);
        }
        for place in ["home", "desk"].map(|name| folder.join(name)) {
            if holds_files(&place) {
                fail!("{} already holds files; name a new folder with --dir", place.display());
            }
        }
        // Made aside, so that a mistake or a kill leaves nothing that looks like a replay.
        fs::create_dir_all(folder).map_err(FileError::at(folder))?;
        let aside = tempfile::tempdir_in(folder).map_err(FileError::at(folder))?;
        let (home, desk) = (aside.path().join("home"), aside.path().join("desk"));
        self.init.create(Arc::new(FileSystem::default()), &home)?;
        fs::create_dir_all(desk.join("strategies")).map_err(FileError::at(&desk))?;
        for (name, text) in &self.files {
            let path = desk.join(name);
            disk.write(&path, text.as_bytes(), Durability::Synced)?;
        }
        let mut context = context(home.clone(), Some(desk.clone()));
        let (library, (file, _)) = (context.strategies().library()?, context.harness()?.mandate()?);
        let (_, mandate) = AccountRef::Name(&self.setup.account).find(&file)?;
        Watch::of(&mut context, &library, mandate, &self.settings)?;
        disk.write_json(&Setup::path(&home), &self.setup, Durability::Synced)?;
        for (made, name) in [(desk, "desk"), (home, "home")] {
            fs::rename(made, folder.join(name)).map_err(FileError::at(&folder.join(name)))?;
        }
        Ok(false)
    }

    fn check_same(&self, earlier: &Setup, folder: &Path) -> Result<(), Failure> {
        let differences = self.setup.differences(earlier);
        if !differences.is_empty() {
            fail!(
                "{} holds a replay that differs in its {}; repeat its command to resume it, or name a new folder with --dir",
                folder.display(),
                show::listed(differences, "")
            );
        }
        let texts = self.files.iter().map(|(name, text)| (format!("desk/{name}"), text.as_bytes()));
        for (name, bytes) in texts.chain([("home/mandate.toml".into(), &self.init.mandate[..])]) {
            if input::read_plain(&folder.join(&name), bytes.len()).ok().as_deref() != Some(bytes) {
                fail!(
                    "{} has changed since the replay began; name a new folder with --dir",
                    folder.join(name).display()
                );
            }
        }
        Ok(())
    }

    /// The same replay for the rule follower.
    pub(super) fn for_the_follower(&self) -> Self {
        let settings = Settings { decider: crate::Decider::Rules, ..self.settings.clone() };
        let setup = Setup { agent: settings.decider.to_string(), ..self.setup.clone() };
        Self { setup, settings, ..self.clone() }
    }
}

fn context(home: PathBuf, desk: Option<PathBuf>) -> Context {
    Context::new(Options {
        disk: Arc::new(FileSystem::default()),
        home,
        desk,
        role: None,
        revive: None,
    })
}

/// Where the clock starts, and the bars with all that closes after the end dropped.
fn period(
    mut seeds: Vec<Seed>,
    catalog: &Catalog,
    calendar: Calendar,
    start: Option<Bound>,
    end: Option<Bound>,
) -> Result<(Option<Time>, Vec<Seed>), Failure> {
    let (start, end) =
        (start.map(|start| start.span(calendar).start), end.map(|end| end.span(calendar).end));
    if let Some((start, end)) = start.zip(end).filter(|(start, end)| start >= end) {
        fail!(
            "the replay would start at {start} and end at {end}; give an --end after its --start"
        );
    }
    let (mut first, mut last) = (Time::MAX, Time::MIN);
    for Seed { symbol, bars } in &mut seeds {
        let calendar = catalog.get(*symbol).calendar;
        *bars = bars.slice(0..bars.closed_by(end.unwrap_or(Time::MAX), calendar));
        let Some((&earliest, &latest)) = bars.time.first().zip(bars.time.last()) else {
            fail!("no bar of {symbol} closes before the --end")
        };
        first = first.min(calendar.bar_span(earliest, bars.timeframe()).0);
        last = last.max(calendar.bar_span(latest, bars.timeframe()).1);
    }
    if start.is_some_and(|start| start >= last) {
        fail!("the bars run from {first} to {last}; give a --start before their end");
    }
    Ok((start.map(|start| start.max(first)), seeds))
}

/// The desk's own strategies and instructions. Its memory was written later than any replayed day.
fn desk_files(
    desk: Option<PathBuf>,
    settings: &Settings,
    seeds: &[Seed],
    catalog: &Catalog,
) -> Result<(BTreeMap<String, String>, bool), Failure> {
    let source = context(PathBuf::new(), desk);
    let library = source.strategies().library()?;
    for name in &settings.strategies {
        checkrein_tools::Strategies::find(&library, name)?;
    }
    let own = library.valid().filter(|strategy| !library.is_bundled(strategy.name.as_str()));
    let mut texts: Vec<_> = own.map(|one| (one.name.to_string(), one.text().to_owned())).collect();
    let market = |seed: &Seed| lanes::Market {
        instrument: catalog.get(seed.symbol),
        finest: Some(seed.bars.timeframe()),
    };
    let markets: Vec<_> = seeds.iter().map(market).collect();
    let has_examples =
        settings.strategies.is_empty() && lanes::usual(&library, &markets)?.is_empty();
    if has_examples {
        texts.extend(demo::strategies(seeds, catalog)?);
    }
    let files =
        texts.into_iter().map(|(name, text)| (format!("strategies/{name}/STRATEGY.md"), text));
    let words =
        Some(owners_text(&source, settings.instructions.as_ref())?).filter(|text| !text.is_empty());
    Ok((files.chain(words.map(|text| (OWNERS_FILE.to_owned(), text))).collect(), has_examples))
}

fn digest(Seed { bars, .. }: &Seed) -> Digest {
    let times = bars.time.iter().flat_map(|time| time.millis().to_le_bytes());
    let columns = [&bars.open, &bars.high, &bars.low, &bars.close, &bars.volume];
    let values = columns.into_iter().chain(bars.fields.values()).flatten();
    Digest::of(times.chain(values.flat_map(|value| value.to_le_bytes())).collect::<Vec<_>>())
}
