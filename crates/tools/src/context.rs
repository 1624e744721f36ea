//! All that a tool call runs against, assembled from a home and a desk.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use checkrein_brokers::{Clock, SimClock, SystemClock, Tapes};
use checkrein_market::{Instrument, Symbol, Time};
use checkrein_store::{Disk, Home, Realm, is_desk};
use checkrein_trading::{Harness, Simulation, Vantage, Wiring};

use crate::{Failure, Grant, Role, Strategies, identity::shown_in};

#[derive(Debug, Clone)]
pub struct Options {
    pub disk: Arc<dyn Disk>,
    /// It need not exist until a call needs it.
    pub home: PathBuf,
    /// Without a desk there are only the bundled strategies.
    pub desk: Option<PathBuf>,
    pub role: Option<Role>,
    /// Starts a real home's watcher.
    pub revive: Option<fn(&Path)>,
}

#[derive(Debug)]
pub struct Context {
    options: Options,
    opened: Option<Opened>,
    tapes: fn(Home) -> Tapes,
    /// What the owner granted to the call that is being served.
    pub(crate) grant: Option<Grant>,
    /// The role that was established for that call.
    pub(crate) caller: Option<Role>,
}

#[derive(Debug)]
struct Opened {
    harness: Harness,
    tapes: Arc<Tapes>,
    sim_clock: Option<Arc<SimClock>>,
}

impl Context {
    /// Touches no file.
    pub fn new(options: Options) -> Self {
        Self { options, opened: None, tapes: Tapes::new, grant: None, caller: None }
    }

    /// For pages that only look on. Its prices are those that the home has on file.
    pub fn onlooker(options: Options) -> Self {
        Self { tapes: Tapes::onlooker, ..Self::new(options) }
    }

    /// The desk that `folder` is in: the nearest one that has `.checkrein` or `strategies`.
    pub fn find_desk(folder: &Path) -> Option<PathBuf> {
        folder.ancestors().find(|folder| is_desk(folder)).map(Path::to_owned)
    }

    /// The same, but outside any desk it takes the one that the home last worked with.
    pub fn or_last_desk(&self) -> Self {
        let desk = self.options.desk.clone().or_else(|| self.strategies().last_desk());
        Self::new(Options { desk, ..self.options.clone() })
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn role(&self) -> Option<Role> {
        self.options.role
    }

    pub fn strategies(&self) -> Strategies {
        Strategies::new(&self.options)
    }

    pub fn harness(&mut self) -> Result<&mut Harness, Failure> {
        Ok(&mut self.open()?.harness)
    }

    pub fn home(&mut self) -> Result<Home, Failure> {
        Ok(self.harness()?.home().clone())
    }

    pub fn now(&mut self) -> Result<Time, Failure> {
        let opened = self.open()?;
        Ok(opened.sim_clock.as_ref().map_or(Ok(SystemClock.now()), |clock| clock.stored())?)
    }

    pub fn tapes(&mut self) -> Result<Arc<Tapes>, Failure> {
        Ok(self.open()?.tapes.clone())
    }

    pub fn instrument(&mut self, symbol: Symbol) -> Result<Instrument, Failure> {
        Ok(self.harness()?.mandate()?.0.catalog.get(symbol))
    }

    pub fn simulation(&mut self) -> Result<Simulation, Failure> {
        let opened = self.open()?;
        let real =
            || Failure::new("this home is real, so its clock cannot be moved; try --home practice");
        Ok(Simulation {
            clock: opened.sim_clock.clone().ok_or_else(real)?,
            tapes: opened.tapes.clone(),
        })
    }

    fn open(&mut self) -> Result<&mut Opened, Failure> {
        let opened = match self.opened.take() {
            Some(opened) => opened,
            None => {
                let home = Home::open(self.options.disk.clone(), &self.options.home)?;
                let tapes = Arc::new((self.tapes)(home.clone()));
                let sim_clock = (home.realm() == Realm::Simulated)
                    .then(|| Arc::new(SimClock::new(home.clone())));
                let clock = sim_clock
                    .clone()
                    .map_or(Arc::new(SystemClock) as Arc<dyn Clock>, |clock| clock);
                let (feed, setups, revive) =
                    (tapes.clone(), Arc::new(self.strategies()), self.options.revive);
                let vantage = Vantage { shown: Some(shown_in(&home)), ..Vantage::default() };
                let wiring = Wiring { home, clock, feed, setups, vantage, revive };
                Opened { harness: Harness::new(wiring), tapes, sim_clock }
            }
        };
        Ok(self.opened.insert(opened))
    }
}
