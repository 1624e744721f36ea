//! A real home on the simulated machine, with one real account named `live`.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::{Arc, Mutex, MutexGuard},
};

use checkrein_market::Time;
use checkrein_store::{Home, HomeError, Realm};
use checkrein_trading::{
    AccountRef, Ask, Books, Entry, Harness, Ledger, Outcome, Rederived, Turn, Vantage, Watcher,
    Wiring,
};

use crate::{
    Count, Exchange, World,
    disk::HOME,
    gateway::Gateway,
    world::{Killed, Shared},
};

const ACCOUNT: &str = "live";
/// The process that is the watcher.
const WATCHER: usize = 0;

/// Processes are numbered, start when first used, and share nothing but the disk and the broker.
#[derive(Debug)]
pub struct Rig {
    world: Shared,
    wiring: Wiring,
    processes: Vec<(usize, Harness)>,
    watcher: Option<Watcher>,
}

impl Rig {
    pub fn new(mandate: &str, exchange: Exchange, seed: u64) -> Result<Self, HomeError> {
        let world = Shared(Arc::new(Mutex::new(World::new(exchange, seed))));
        let shared = Arc::new(world.clone());
        let wiring = Wiring {
            home: Home::mark(shared.clone(), Path::new(HOME), Realm::Real, "faults")?,
            clock: shared.clone(),
            feed: shared.clone(),
            setups: shared,
            vantage: Vantage::default(),
            revive: None,
        };
        let rig = Self { world, wiring, processes: Vec::new(), watcher: None };
        rig.write_mandate(mandate);
        Ok(rig)
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.get()
    }

    pub fn home(&self) -> &Home {
        &self.wiring.home
    }

    pub fn write_mandate(&self, text: &str) {
        self.world().files.put(&self.home().mandate(), text.as_bytes());
    }

    /// Alters the byte at `offset`, as a failing disk or a stray editor would.
    pub fn damage_ledger(&self, offset: usize) {
        let mut world = self.world();
        world.files.damage_ledger(offset);
        world.tally.note(Count::DamagedLedgers);
        world.oracle.damaged = Some(world.exchange.now());
        world.oracle.acknowledged = 0;
    }

    /// The owner sets the damage aside, and with it the memory of requests. The home is halted.
    pub fn repair(&mut self) {
        self.in_process(usize::MAX, |_, harness| harness.repair(ACCOUNT).map(drop));
        let oracle = &mut self.world().oracle;
        (oracle.damaged, oracle.acknowledged) = (None, 0);
        oracle.repaired = true;
        oracle.once_only.clear();
    }

    /// Ends every process.
    pub fn restart(&mut self) {
        self.processes.clear();
        self.watcher = None;
    }

    pub(crate) fn stop(&mut self, process: usize) {
        self.processes.retain(|(number, _)| *number != process);
    }

    pub(crate) fn is_watched(&self) -> bool {
        let is_rebooting = self.world().rebooting;
        !is_rebooting && Watcher::is_alive(&self.wiring)
    }

    /// One pass of the watcher, which is started if need be.
    pub fn watch(&mut self) {
        self.in_process(WATCHER, |rig, harness| {
            let watcher =
                rig.watcher.take().map_or_else(|| Watcher::start(&rig.wiring), |w| Ok(Some(w)))?;
            let Some(mut watcher) = watcher else { return Ok(()) };
            watcher.pass(harness)?;
            rig.watcher = Some(watcher);
            Ok(())
        });
    }

    /// Runs `work` inside a turn, during which other processes may run. `None` if it was killed.
    pub fn turn<T>(
        &mut self,
        process: usize,
        work: impl FnOnce(&mut Self, &mut Turn<'_>) -> T,
    ) -> Option<T> {
        self.in_process(process, |rig, harness| {
            let mut turn = harness.turn(AccountRef::Only)?;
            Ok(work(rig, &mut turn))
        })
    }

    /// Acts in `turn`, and holds Checkrein to whatever it then acknowledges.
    pub fn act(&self, turn: &mut Turn<'_>, ask: &Ask) -> Outcome {
        self.world()
            .tell(format_args!("  {} asks: {} (id {:?})", ask.by, ask.action, ask.request_id));
        let outcome = turn.act(ask);
        let mut world = self.world();
        world.tell(format_args!("  outcome: {outcome:?}"));
        if turn.troubles().next().is_none() && world.oracle.damaged.is_none() {
            world.oracle.acknowledged = world.files.ledger_len();
        }
        match outcome {
            Outcome::Refused(_) => world.tally.note(Count::Refusals),
            Outcome::Sent { repeat, .. } | Outcome::Ticket { repeat, .. } => {
                world.tally.add(Count::Retries, repeat.into());
            }
        }
        outcome
    }

    /// The fold of the whole ledger, trusting no cache, if its chain, times and verdicts are sound.
    pub fn audit(&self) -> Result<Books, String> {
        let (mut books, mut latest, mut in_order) = (Books::default(), Time::MIN, true);
        let ledger = Ledger::of(self.home(), ACCOUNT);
        let mut misjudged = None;
        let verified = ledger.replay(&mut |line, record| {
            if let Entry::Decision(decision) = &record.event
                && matches!(Rederived::of(&books, decision), Rederived::Otherwise(_))
            {
                misjudged = Some(format!(
                    "line {} has a verdict that the kernel does not give",
                    line.head.lines
                ));
            }
            in_order &= latest <= record.at;
            latest = record.at;
            books.fold(&record, &mut |_| {});
        });
        let verified = verified.map_err(|error| error.to_string())?;
        misjudged.map_or(Ok(()), Err)?;
        let mut world = self.world();
        world.tally.add(Count::Records, verified.head.lines as usize);
        match in_order && latest <= world.exchange.now() {
            true => Ok(books),
            false => Err("the ledger's time runs backward, or ahead of the broker's".into()),
        }
    }

    fn in_process<T>(
        &mut self,
        process: usize,
        work: impl FnOnce(&mut Self, &mut Harness) -> Result<T, checkrein_trading::Error>,
    ) -> Option<T> {
        if std::mem::take(&mut self.world().rebooting) {
            self.restart();
        }
        self.world().tally.note(Count::Turns);
        self.world().tell(format_args!("process {process}"));
        let running = self.processes.iter().position(|(number, _)| *number == process);
        let mut harness = match running {
            Some(index) => self.processes.swap_remove(index).1,
            None => {
                let gateway = Gateway { world: self.world.clone(), sight: Default::default() };
                Harness::new(self.wiring.clone()).with_broker(ACCOUNT, Box::new(gateway))
            }
        };
        match catch_unwind(AssertUnwindSafe(|| work(self, &mut harness))) {
            Ok(Ok(result)) => {
                self.processes.push((process, harness));
                return Some(result);
            }
            Ok(Err(error)) => self.world().violate(format_args!("a turn failed: {error}")),
            Err(cause) => self.note_death(&*cause),
        }
        None
    }

    fn note_death(&self, cause: &(dyn Any + Send)) {
        if !cause.is::<Killed>() {
            let message = cause.downcast_ref::<String>().map(String::as_str);
            let message = message.or(cause.downcast_ref::<&str>().copied()).unwrap_or_default();
            self.world().violate(format_args!("a process panicked: {message}"));
        }
    }
}
