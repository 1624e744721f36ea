//! Holding an account: its lock, its ledger and its broker.
//!
//! When the lock or the ledger fails, the turn goes on in memory from what can still be read and
//! from the broker's own records. It then admits only exits, which a later turn records.

use std::time::Duration;

use checkrein_brokers::Broker;
use checkrein_kernel::{
    BrokerKind, Concern, Facts, Mandate, MandateFile, Order, Source, State, View, concerns, observe,
};
use checkrein_market::{Catalog, Contract, Time};
use checkrein_store::{Alert, Home, Lock, Log, SetAside, Severity};

use crate::{
    Books, Entry, Error, Identities, Identity, Ledger, Record, Rules, Wiring, act::Backoff,
    unrecorded::Unrecorded,
};

/// Longer than any turn's broker call, and short enough to leave a tool time to answer.
pub(crate) const LOCK_PATIENCE: Duration = Duration::from_secs(8);

/// What a process keeps of an account between turns.
#[derive(Debug)]
pub(crate) struct Account {
    pub(crate) ledger: Log<Books>,
    pub(crate) broker: Box<dyn Broker>,
    kind: Option<BrokerKind>,
    pub(crate) backoff: Backoff,
    pub(crate) searches: crate::options::Searches,
    pub(crate) unrecorded: Unrecorded,
    /// What this process has alerted on, for when the ledger cannot remember it.
    alerted: Vec<Concern>,
}

impl Account {
    pub(crate) fn new(
        home: &Home,
        name: &str,
        kind: Option<BrokerKind>,
        broker: Box<dyn Broker>,
    ) -> Self {
        let unrecorded = Unrecorded::new(home.disk().clone(), home.account(name));
        let (backoff, searches, alerted) = Default::default();
        Self {
            ledger: Ledger::of(home, name).0,
            broker,
            kind,
            backoff,
            searches,
            unrecorded,
            alerted,
        }
    }

    pub(crate) fn serves(&self, kind: BrokerKind) -> bool {
        self.kind.is_none_or(|ours| ours == kind)
    }
}

/// Dropping it records what is left to record, raises alerts and frees the account.
#[derive(Debug)]
pub struct Turn<'a> {
    pub(crate) wiring: &'a Wiring,
    pub(crate) account: &'a mut Account,
    name: String,
    /// As the file has them.
    stated: Rules,
    /// As they bind now.
    pub(crate) mandate: Mandate,
    pub(crate) facts: Facts,
    /// This machine's clock when the facts were gathered, and when the turn began.
    pub(crate) gathered_at: Time,
    pub(crate) began: Time,
    /// Contracts to have prices for, besides those that are held or ordered.
    pub(crate) also: Vec<Contract>,
    pub(crate) doubts: Vec<crate::splits::Doubt>,
    troubles: Vec<(Source, String)>,
    _lock: Option<Lock>,
}

impl<'a> Turn<'a> {
    pub(crate) fn begin(
        wiring: &'a Wiring,
        account: &'a mut Account,
        name: &str,
        mandate: &Mandate,
        file: &MandateFile,
        broken_mandate: Option<Error>,
        watched: bool,
    ) -> Self {
        account.broker.configure(mandate, &file.catalog);
        let (lock, refreshed) = match account.ledger.lock(LOCK_PATIENCE) {
            Ok(lock) => (Some(lock), account.ledger.refresh()),
            Err(error) => (account.unrecorded.lock(), Err(error)),
        };
        let recorded = account.ledger.state().rules.as_ref().map(|rules| rules.shown);
        let now = wiring.clock.now();
        let mut turn = Self {
            wiring,
            name: name.to_owned(),
            stated: Rules {
                shown: wiring.vantage.shown.or(recorded).unwrap_or_default(),
                accepted: wiring.setups.accepted(),
                ..Rules::stated(mandate, file)
            },
            mandate: mandate.clone(),
            facts: Facts { watched, ..Facts::default() },
            gathered_at: now,
            began: now,
            also: mandate.holdings.keys().copied().collect(),
            doubts: Vec::new(),
            troubles: Vec::new(),
            _lock: lock,
            account,
        };
        broken_mandate.into_iter().for_each(|error| turn.trouble(Source::Mandate, Some(&error)));
        match refreshed {
            Ok(torn) => torn.into_iter().for_each(|torn| turn.note_set_aside(&torn)),
            Err(error) => {
                turn.account.ledger.salvage();
                turn.trouble(Source::Ledger, Some(&error));
            }
        }
        turn.gather();
        // Settling an order takes two lists, and without the ledger no later turn knows of this one.
        let is_missed = |order: &Order| order.pending.is_some_and(|pending| pending.misses > 0);
        if turn.state().orders.iter().any(is_missed) && turn.commit().is_err() {
            turn.gather();
        }
        turn.do_duties();
        turn
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn books(&self) -> &Books {
        self.account.ledger.state()
    }

    pub fn state(&self) -> &State {
        &self.books().state
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    pub fn mandate(&self) -> &Mandate {
        &self.mandate
    }

    pub fn catalog(&self) -> &Catalog {
        &self.rules().instruments
    }

    pub fn rules(&self) -> &Rules {
        self.books().rules.as_ref().unwrap_or(&self.stated)
    }

    /// It hashes the rules afresh. Where the one hash will do, the [`Books`] have it ready.
    pub fn identity(&self) -> Identity {
        Identity { agent: self.wiring.vantage.agent.clone(), ..self.rules().describe().identity }
    }

    pub fn view(&self) -> View {
        observe(self.state(), &self.facts, &self.mandate)
    }

    /// Why each source that cannot be read cannot be.
    pub fn troubles(&self) -> impl Iterator<Item = &str> {
        self.troubles.iter().map(|(_, why)| why.as_str())
    }

    pub(crate) fn can_read(&self, source: Source) -> bool {
        !self.facts.unreadable.contains(&source)
    }

    /// Notes that `source` failed, or with `None` that it works again.
    pub(crate) fn trouble(&mut self, source: Source, error: Option<&dyn std::error::Error>) {
        self.troubles.retain(|(troubled, _)| *troubled != source);
        self.troubles.extend(error.map(|error| (source, error.to_string())));
        self.facts.unreadable = self.troubles.iter().map(|&(source, _)| source).collect();
    }

    pub(crate) fn push(&mut self, event: Entry) {
        let identity = match &event {
            Entry::Rules(rules) => Identities::of(&self.wiring.home).keep(rules).identity.hash,
            _ if self.books().rules.is_none() => self.stated.hash(),
            _ => self.books().identity,
        };
        // Only a time that the broker has witnessed moves the ledger on.
        let witnessed = if self.can_read(Source::Broker) { self.facts.now } else { Time::MIN };
        self.account.ledger.push(&Record { at: witnessed.max(self.state().now), identity, event });
    }

    /// Makes all that was pushed durable. Once this fails, the turn admits only exits.
    pub(crate) fn commit(&mut self) -> Result<(), Error> {
        if let Some((_, why)) = self.troubles.iter().find(|(source, _)| *source == Source::Ledger) {
            return Err(Error::Invalid(why.clone()));
        }
        let committed = self.account.ledger.commit();
        if let Err(error) = &committed {
            self.trouble(Source::Ledger, Some(error));
        }
        Ok(committed?)
    }

    /// Records the rules if they changed. On a day that has traded, the earlier ones stay too.
    pub(crate) fn settle_rules(&mut self) {
        let Books { state, rules: recorded, .. } = self.books();
        if recorded.as_ref() == Some(&self.stated) {
            return;
        }
        let binding =
            recorded.as_ref().filter(|_| state.day.traded && !state.day.is_over(self.facts.now));
        let rules = binding.into_iter().fold(self.stated.clone(), Rules::no_looser_than);
        let is_new = recorded.as_ref() != Some(&rules);
        self.mandate = rules.effective();
        if is_new {
            self.push(Entry::Rules(Box::new(rules)));
        }
    }

    pub(crate) fn note_set_aside(&mut self, set_aside: &SetAside) {
        let SetAside { line, bytes, kept_in } = set_aside;
        let file = kept_in.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let text = format!(
            "the ledger was torn or damaged at line {line}; {bytes} bytes were set aside in {file}"
        );
        self.alert(Severity::Warning, "ledger_set_aside", text);
        self.push(Entry::SetAside { line: *line, bytes: *bytes, file });
    }

    pub(crate) fn alert(&self, severity: Severity, code: &str, text: String) {
        let at = self.facts.now.max(self.gathered_at);
        self.wiring.home.alert(&Alert::new(at, severity, &self.name, code, text));
    }

    /// Alerts on each concern once, when it begins.
    pub(crate) fn raise_concerns(&mut self) {
        let current = concerns(self.state(), &self.facts, &self.mandate);
        let is_new = |concern: &&Concern| {
            !self.books().concerns.contains(concern) && !self.account.alerted.contains(concern)
        };
        for concern in current.iter().filter(is_new) {
            let severity = if concern.is_urgent() { Severity::Urgent } else { Severity::Warning };
            self.alert(severity, concern.code(), concern.to_string());
        }
        self.account.alerted =
            if self.can_read(Source::Ledger) { Vec::new() } else { current.clone() };
        if current != self.books().concerns {
            self.push(Entry::Concerns(current));
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        self.raise_concerns();
        // All that was acknowledged is durable already, and the next turn learns the rest again.
        if self.can_read(Source::Ledger) && self.commit().is_err() {
            self.raise_concerns();
        }
    }
}
