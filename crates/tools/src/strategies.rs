//! A desk's strategies, and what the home knows about them: which texts the owner has accepted
//! for real money, and what the recorded scans found.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, LazyLock},
    time::Duration,
};

use checkrein_kernel::{RollRules, Setup, Signal, Trend};
use checkrein_market::{Catalog, Instrument, StrategyName, Symbol, Timeframe, closest};
use checkrein_signals::{Library, Scan, Strategy};
use checkrein_store::{Digest, Disk, Durability, FileError};
use checkrein_trading::Setups;
use serde::{Deserialize, Serialize};

use crate::{Failure, Options, SavedScreen, fail};

const FORMAT: u32 = 1;

#[derive(Debug, Clone)]
pub struct Strategies {
    disk: Arc<dyn Disk>,
    home: PathBuf,
    desk: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Activated {
    format: u32,
    strategies: BTreeMap<StrategyName, Digest>,
}

#[derive(Serialize, Deserialize)]
struct LastDesk {
    format: u32,
    desk: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct RecordedScan {
    format: u32,
    regime: Option<String>,
    strategies: BTreeMap<StrategyName, Finding>,
}

#[derive(Serialize, Deserialize)]
struct Finding {
    /// Of the text that was scanned, so that an edit afterwards does not inherit its signal.
    hash: Digest,
    signal: Signal,
    trend: Trend,
}

impl Strategies {
    pub(crate) fn new(options: &Options) -> Self {
        Self { disk: options.disk.clone(), home: options.home.clone(), desk: options.desk.clone() }
    }

    /// As the desk's files are now.
    pub fn library(&self) -> Result<Arc<Library>, Failure> {
        static BUNDLED: LazyLock<Arc<Library>> = LazyLock::new(|| Arc::new(Library::bundled()));
        let Some(folder) = self.desk.as_ref().map(|desk| desk.join("strategies")) else {
            return Ok(BUNDLED.clone());
        };
        let library = Library::open(&folder).map_err(FileError::at(&folder))?;
        Ok(if library.names().all(|name| library.is_bundled(name)) {
            BUNDLED.clone()
        } else {
            Arc::new(library)
        })
    }

    /// The strategy `name`, or its errors, or the name that was probably meant.
    pub fn find<'a>(library: &'a Library, name: &str) -> Result<&'a Strategy, Failure> {
        match (library.get(name), closest(name, library.names())) {
            (Some(found), _) => {
                found.map_err(|invalid| Failure(format!("{name} cannot be used:\n{invalid}")))
            }
            (None, Some(meant)) => fail!("there is no strategy {name:?}; did you mean {meant}?"),
            (None, None) => fail!(
                "there is no strategy {name:?}; strategies_list, or `checkrein strategies list`, names them all"
            ),
        }
    }

    /// Covers a policy's strategies too, since what it does depends on them.
    pub fn hash(strategy: &Strategy) -> Digest {
        let texts: Vec<_> =
            std::iter::once(strategy).chain(strategy.components()).map(Strategy::text).collect();
        Digest::of(texts.concat())
    }

    /// The hash that the owner accepted for each strategy.
    pub fn activated(&self) -> Result<BTreeMap<StrategyName, Digest>, FileError> {
        let file: Option<Activated> = self.disk.read_json(&self.home.join("activated.json"))?;
        Ok(file.map(|file| file.strategies).unwrap_or_default())
    }

    /// Accepts this exact text for real money, or with `None` withdraws the acceptance.
    pub fn set_activated(&self, name: StrategyName, hash: Option<Digest>) -> Result<(), Failure> {
        let path = self.home.join("activated.json");
        let lock = self.disk.hold(&path.with_extension("lock"), Duration::from_secs(5))?;
        let _lock =
            lock.ok_or_else(|| Failure::new("another activation is under way; try again"))?;
        // A scheduled pick stands in no desk, and must find the strategy that was accepted.
        self.last_desk();
        let mut strategies = self.activated()?;
        strategies.remove(&name);
        strategies.extend(hash.map(|hash| (name, hash)));
        Ok(self.disk.write_json(
            &path,
            &Activated { format: FORMAT, strategies },
            Durability::Synced,
        )?)
    }

    /// Saves a scan for the gate. Losing it only means that entries are refused until the next.
    pub(crate) fn record(&self, library: &Library, scan: &Scan) -> Result<(), Failure> {
        let findings =
            scan.verdicts.iter().filter(|verdict| verdict.applies).filter_map(|verdict| {
                let hash = Self::hash(library.get(verdict.strategy.as_str())?.ok()?);
                let (signal, trend) = (
                    checkrein_setups::signal(scan, verdict),
                    checkrein_setups::trend(scan, verdict),
                );
                Some((verdict.strategy, Finding { hash, signal, trend }))
            });
        let regime = scan.regime.map(|regime| regime.primary.to_string());
        let recorded = RecordedScan { format: FORMAT, regime, strategies: findings.collect() };
        Ok(self.disk.write_json(
            &self.scan_path(scan.symbol, scan.timeframe),
            &recorded,
            Durability::Cache,
        )?)
    }

    /// This desk, or without one the last that ordered. The watcher and `approve` stand in no desk,
    /// yet must judge a ticket by the strategy that it was made from.
    pub fn last_desk(&self) -> Option<PathBuf> {
        let path = self.home.join("last-desk.json");
        let known = self.disk.read_json(&path).ok().flatten().map(|known: LastDesk| known.desk);
        if let Some(desk) = self.desk.clone().filter(|_| self.desk != known) {
            let _ =
                self.disk.write_json(&path, &LastDesk { format: FORMAT, desk }, Durability::Synced);
        }
        self.desk.clone().or(known)
    }

    fn scan_path(&self, symbol: Symbol, timeframe: Timeframe) -> PathBuf {
        self.home.join("scans").join(format!("{symbol}-{timeframe}.json"))
    }
}

/// Whatever cannot be read is simply absent, and the gate refuses for the lack of it.
impl Setups for Strategies {
    fn rolls(&self, name: StrategyName) -> Option<RollRules> {
        let library = Self { desk: self.last_desk(), ..self.clone() }.library().ok()?;
        let strategy = library.get(name.as_str())?.ok()?;
        let activated = self.accepted().get(&name) == Some(&Self::hash(strategy));
        Some(RollRules { activated, ..checkrein_setups::rolls(strategy)? })
    }

    fn setup(
        &self,
        name: StrategyName,
        instrument: &Instrument,
    ) -> Option<(Setup, Option<String>)> {
        let library = Self { desk: self.last_desk(), ..self.clone() }.library().ok()?;
        let strategy = library.get(name.as_str())?.ok()?;
        let hash = Self::hash(strategy);
        // A policy may order the mini on a scan of the micro, or the other way round.
        let twin = strategy.policy.as_ref().and_then(|_| Catalog::default().twin(instrument));
        let scans = twin.iter().chain([instrument]).filter_map(|scanned| {
            let path = self.scan_path(scanned.symbol, strategy.timeframe);
            self.disk.read_json::<RecordedScan>(&path).ok()?
        });
        let scan = scans.max_by_key(|scan| scan.strategies.get(&name).map(|found| found.signal.at));
        let finding = scan
            .as_ref()
            .and_then(|scan| scan.strategies.get(&name))
            .filter(|finding| finding.hash == hash);
        let setup = Setup {
            activated: self.activated().is_ok_and(|activated| activated.get(&name) == Some(&hash)),
            signal: finding.map(|finding| finding.signal),
            trend: finding.map(|finding| finding.trend),
            signal_day: strategy
                .episode
                .and_then(|_| SavedScreen::signal_day(&*self.disk, &self.home, name, hash)),
            ..checkrein_setups::setup(strategy, instrument)
        };
        // The regime of a scan on which it did not fire says nothing about this trade.
        let is_its_own = setup.manual || setup.signal.is_some_and(|signal| signal.fired.is_some());
        Some((setup, scan.and_then(|scan| scan.regime).filter(|_| is_its_own)))
    }

    fn accepted(&self) -> BTreeMap<StrategyName, Digest> {
        self.activated().unwrap_or_default()
    }
}
