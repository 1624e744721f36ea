//! A home's accounts, and the outside world that their turns run against.

use std::{collections::BTreeMap, fmt, path::Path, sync::Arc};

use checkrein_brokers::{Broker, Clock, Feed, Paper, remote::Remote};
use checkrein_kernel::{BrokerKind, Mandate, MandateFile, RollRules, Setup};
use checkrein_market::{Instrument, StrategyName};
use checkrein_store::{Digest, Durability, FileError, Home, Realm};

use crate::{Error, Turn, Vantage, Watcher, turn::Account};

/// What is known about strategies, which live in a desk and not in the home.
pub trait Setups: fmt::Debug + Send + Sync {
    /// The strategy with its latest recorded scan, and the regime of that scan.
    fn setup(&self, name: StrategyName, instrument: &Instrument)
    -> Option<(Setup, Option<String>)>;

    /// When the strategy rolls its options, if it does.
    fn rolls(&self, _: StrategyName) -> Option<RollRules> {
        None
    }

    /// The hash of each strategy that the owner has accepted for real money.
    fn accepted(&self) -> BTreeMap<StrategyName, Digest> {
        BTreeMap::new()
    }
}

/// For a harness with no strategies.
#[derive(Debug)]
pub struct NoSetups;

impl Setups for NoSetups {
    fn setup(&self, _: StrategyName, _: &Instrument) -> Option<(Setup, Option<String>)> {
        None
    }
}

/// All that a turn touches. The disk comes with the home.
#[derive(Debug, Clone)]
pub struct Wiring {
    pub home: Home,
    pub clock: Arc<dyn Clock>,
    pub feed: Arc<dyn Feed>,
    pub setups: Arc<dyn Setups>,
    pub vantage: Vantage,
    /// Starts the watcher of the home at this path, as a detached process.
    pub revive: Option<fn(&Path)>,
}

/// An account as a caller names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AccountRef<'a> {
    Id(u64),
    /// Its name, or its id as text.
    Name(&'a str),
    /// The home's only account.
    Only,
}

impl<'a> From<Option<&'a str>> for AccountRef<'a> {
    fn from(name: Option<&'a str>) -> Self {
        name.map_or(Self::Only, Self::Name)
    }
}

/// What it keeps between turns is only ever a cache.
#[derive(Debug)]
pub struct Harness {
    wiring: Wiring,
    accounts: BTreeMap<String, Account>,
    mandate: Option<(Vec<u8>, Arc<MandateFile>)>,
    /// Its turns come twice a second, so it does not ask an outside broker on each.
    pub(crate) is_watcher: bool,
}

impl Harness {
    pub fn new(wiring: Wiring) -> Self {
        Self { wiring, accounts: BTreeMap::new(), mandate: None, is_watcher: false }
    }

    /// Uses `broker` for the account `name`, in place of the adapter that the mandate names.
    pub fn with_broker(mut self, name: &str, broker: Box<dyn Broker>) -> Self {
        self.accounts.insert(name.to_owned(), Account::new(&self.wiring.home, name, None, broker));
        self
    }

    pub fn wiring(&self) -> &Wiring {
        &self.wiring
    }

    pub fn vantage_mut(&mut self) -> &mut Vantage {
        &mut self.wiring.vantage
    }

    pub fn home(&self) -> &Home {
        &self.wiring.home
    }

    /// The mandate as it is now. If that cannot be read, the last good one, with the reason.
    pub fn mandate(&mut self) -> Result<(Arc<MandateFile>, Option<Error>), Error> {
        let (path, last_good) = (self.home().mandate(), self.home().last_good_mandate());
        match self.read_mandate(&path, Some(&last_good)) {
            Ok(file) => Ok((file, None)),
            Err(error) => match self.read_mandate(&last_good, None) {
                Ok(file) => Ok((file, Some(error))),
                Err(_) => Err(error),
            },
        }
    }

    /// Checks a mandate's text as this home would read it.
    pub fn check_mandate(&self, bytes: &[u8], path: &Path) -> Result<MandateFile, Error> {
        let file = MandateFile::parse(bytes)
            .map_err(|cause| Error::Mandate { path: path.to_owned(), cause })?;
        let outside = file.accounts.iter().find(|(_, mandate)| mandate.broker != BrokerKind::Paper);
        match outside.filter(|_| self.home().realm() == Realm::Simulated) {
            Some((name, _)) => Err(Error::Invalid(format!(
                "{}: [accounts.{name}]: a simulated home has only paper accounts",
                path.display()
            ))),
            None => Ok(file),
        }
    }

    pub fn account_names(&mut self) -> Result<Vec<String>, Error> {
        Ok(self.mandate()?.0.accounts.keys().cloned().collect())
    }

    /// Takes the account's lock, and brings it up to date with the broker and its duties.
    ///
    /// A ledger or mandate that cannot be used does not fail it: the turn then admits only exits.
    pub fn turn(&mut self, account: AccountRef<'_>) -> Result<Turn<'_>, Error> {
        let (file, broken) = self.mandate()?;
        let (name, mandate) = account.find(&file)?;
        let watched = self.home().realm() == Realm::Simulated || Watcher::ensure(&self.wiring);
        let kept = self.accounts.remove(name).filter(|account| account.serves(mandate.broker));
        let account = match kept {
            Some(account) => account,
            None => {
                Account::new(self.home(), name, Some(mandate.broker), self.connect(name, mandate))
            }
        };
        let account = self.accounts.entry(name.to_owned()).or_insert(account);
        Ok(Turn::begin(&self.wiring, account, name, mandate, &file, broken, watched))
    }

    fn connect(&self, name: &str, mandate: &Mandate) -> Box<dyn Broker> {
        let Wiring { home, clock, feed, .. } = &self.wiring;
        match mandate.broker {
            BrokerKind::Paper => Box::new(Paper::new(
                home.disk().clone(),
                &home.account(name),
                clock.clone(),
                feed.clone(),
            )),
            _ => Box::new(Remote::new(home.clone(), clock.clone(), name, self.is_watcher)),
        }
    }

    fn read_mandate(
        &mut self,
        path: &Path,
        copy: Option<&Path>,
    ) -> Result<Arc<MandateFile>, Error> {
        let disk = self.home().disk().clone();
        let missing = || FileError::new(path, std::io::ErrorKind::NotFound.into());
        let bytes = disk.read(path, MandateFile::LIMIT)?.ok_or_else(missing)?;
        if let Some((_, file)) = self.mandate.as_ref().filter(|(known, _)| *known == bytes) {
            return Ok(file.clone());
        }
        let file = Arc::new(self.check_mandate(&bytes, path)?);
        if let Some(copy) = copy.filter(|copy| {
            disk.read(copy, MandateFile::LIMIT).ok().flatten().as_ref() != Some(&bytes)
        }) {
            // On a full disk the older copy stays, which still serves.
            let _ = disk.replace(copy, &bytes, Durability::Synced);
        }
        self.mandate = Some((bytes, file.clone()));
        Ok(file)
    }
}

impl AccountRef<'_> {
    pub fn find(self, file: &MandateFile) -> Result<(&str, &Mandate), Error> {
        let known = || {
            let accounts =
                file.accounts.iter().map(|(name, mandate)| format!("{name} (id {})", mandate.id));
            accounts.collect::<Vec<_>>().join(", ")
        };
        let mut accounts = file.accounts.iter().map(|(name, mandate)| (name.as_str(), mandate));
        let (found, asked) = match self {
            Self::Only if file.accounts.len() > 1 => return Err(Error::WhichAccount(known())),
            Self::Only => (accounts.next(), String::new()),
            Self::Id(id) => (accounts.find(|(_, mandate)| mandate.id == id), id.to_string()),
            Self::Name(asked) => {
                let by_name = accounts.clone().find(|(name, _)| *name == asked);
                (
                    by_name
                        .or_else(|| accounts.find(|(_, mandate)| asked.parse() == Ok(mandate.id))),
                    format!("{asked:?}"),
                )
            }
        };
        found.ok_or_else(|| Error::NoSuchAccount { asked, known: known() })
    }
}
