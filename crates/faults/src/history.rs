//! Writes a long past for a paper account, for measuring what its length costs.

use std::{error::Error, time::Duration as Wait};

use checkrein_brokers::{Clock, SimClock, SystemClock};
use checkrein_kernel::{
    Action, Answer, Authority, Bracket, BrokerFacts, BrokerKind, Change, Ending, EntryTerms, Facts,
    Fill, Intent, Level, Listing, MandateFile, Market, NewOrder, OrderId, OrderKind, Proposal,
    Quote, Refusal, Request, new_day,
};
use checkrein_market::{Duration, Instrument, Price, Side, Time};
use checkrein_store::{Digest, Home, Log, Realm};
use checkrein_trading::{
    Actor, Agent, Books, Decision, Entry, Ledger, Record, Reported, Rules, Ruling,
};

const ACCOUNT: &str = "sim";
/// Between one record and the next.
const PACE: Duration = Duration::minutes(2);
/// The most records that a trade takes, with the start of a day.
const TRADE: u64 = 7;
const COMMIT_EVERY: u64 = 10_000;

/// Gives account `sim`, which must not have traded, a ledger of `records` records.
///
/// They are bracketed trades with request ids, and refusals. The last is two days before the home's
/// clock and leaves the account flat after a win. The paper broker's own book is left alone.
pub fn write_history(home: &Home, records: u64) -> Result<(), Box<dyn Error>> {
    let bytes = home.disk().read(&home.mandate(), MandateFile::LIMIT)?.unwrap_or_default();
    let MandateFile { mut accounts, catalog, .. } = MandateFile::parse(&bytes)?;
    let mandate = accounts.remove(ACCOUNT).filter(|mandate| mandate.broker == BrokerKind::Paper);
    let mandate = mandate.ok_or("the home has no paper account named sim")?;
    let instrument = catalog.get(*mandate.instruments.first().ok_or("sim has no instrument")?);
    let now = match home.realm() {
        Realm::Simulated => SimClock::new(home.clone()).stored()?,
        Realm::Real => SystemClock.now(),
    };
    let length = Duration::from_millis(PACE.millis().saturating_mul(records.try_into()?));
    let at = now - Duration::hours(48) - length;
    if at < Time::default() {
        return Err("that many records would begin before 1970".into());
    }
    let path = Ledger::of(home, ACCOUNT).log().path().to_owned();
    let mut log = Log::<Books>::new(home.disk().clone(), path.clone());
    let _lock = log.lock(Wait::ZERO)?;
    log.refresh()?;
    if log.state().state.has_issued(OrderId(1)) {
        return Err("account sim has traded; use a new home".into());
    }
    for extension in ["jsonl", "seal", "snapshot"] {
        home.disk().remove(&path.with_extension(extension))?;
    }
    log.refresh()?;
    let rules = Rules::new(mandate, catalog);
    let mut writer = Writer { log, at, identity: rules.hash(), instrument };
    writer.push(Entry::Rules(Box::new(rules.clone())));
    for trade in 0.. {
        let left = records.saturating_sub(writer.log.head().lines);
        if left < TRADE {
            (0..left).for_each(|_| writer.refuse());
            break;
        }
        if let Some(day) = new_day(&writer.log.state().state, &rules.mandate, writer.at) {
            writer.push(Entry::Change(day));
        }
        writer.trade(trade, trade % 2 == 1 || left < 2 * TRADE);
        if trade % COMMIT_EVERY == 0 {
            writer.log.commit()?;
        }
    }
    Ok(writer.log.commit()?)
}

struct Writer {
    log: Log<Books>,
    at: Time,
    identity: Digest,
    instrument: Instrument,
}

impl Writer {
    fn price(&self) -> Price {
        self.instrument.tick * 80_000
    }

    fn proposal(&self, size: u32) -> Proposal {
        let level = Some(Level::Distance(self.instrument.tick * 40));
        let plain =
            Proposal::new(self.instrument.front(self.at), Side::Buy, size, OrderKind::Market);
        Proposal { bracket: Bracket { stop: level, target: level }, ..plain }
    }

    fn push(&mut self, event: Entry) {
        self.log.push(&Record { at: self.at, identity: self.identity, event });
        self.at = self.at + PACE;
    }

    fn decide(&mut self, proposal: Proposal, verdict: Ruling) {
        let quote = Some(Quote::last(self.price(), self.at));
        let market = Market { quote, ..Market::new(proposal.contract, self.instrument, self.at) };
        let (positions, foreign_orders) = (Some(Vec::new()), Some(Vec::new()));
        let broker = BrokerFacts { positions, foreign_orders, ..BrokerFacts::default() };
        let facts = Facts {
            now: self.at,
            watched: true,
            broker,
            markets: vec![market],
            ..Facts::default()
        };
        self.push(Entry::Decision(Box::new(Decision {
            artifact: None,
            by: Actor::Agent,
            action: Action::Place(proposal),
            rationale: "The pullback held above the opening range.".into(),
            request_id: Some(format!("history-{}", self.log.head().lines)),
            regime: None,
            agent: Agent::default(),
            verdict,
            facts,
        })));
    }

    fn refuse(&mut self) {
        let refusal = Refusal::OrderSize { size: 1_000, limit: 2 };
        self.decide(self.proposal(1_000), Ruling::Refused(vec![refusal]));
    }

    fn report(&mut self, changes: Vec<Change>) {
        self.push(Entry::Reported(Reported { changes, executions: Vec::new(), cursor: None }));
    }

    fn trade(&mut self, number: u64, wins: bool) {
        self.refuse();
        let (proposal, id, reference) = (self.proposal(1), OrderId(number * 4 + 1), self.price());
        let Proposal { contract, side, size, kind, bracket, time_in_force, setup } = proposal;
        let Instrument { point_value, fee_per_side: fee, tick, .. } = self.instrument;
        let order = NewOrder { id, contract, side, size, kind, bracket, time_in_force, reference };
        let terms = Some(EntryTerms {
            bracket,
            time_in_force,
            unit_risk: point_value.value(tick * 41, 1) + fee * 2,
            sent_at: self.at,
            authority: Authority::Mandate,
            setup,
            exit_rules: None,
        });
        self.decide(
            proposal,
            Ruling::Admitted(Intent { request: Request::Place(order), terms, closing: None }),
        );
        self.push(Entry::Change(Change::Answered { order: id, answer: Answer::Accepted }));
        self.report(order.listings(reference).map(Change::Listed).collect());
        let fill = |at, order, side, price| {
            Change::Filled(Fill {
                at,
                order: Some(order),
                contract,
                point_value,
                side,
                size,
                price,
                fee,
            })
        };
        let legs = order
            .listings(reference)
            .skip(1)
            .map(|leg| Change::Listed(Listing { held: false, ..leg }));
        self.report(legs.chain([fill(self.at, id, side, reference)]).collect());
        let (filled, other, ticks) = match wins {
            true => (id.target_leg(), id.stop_leg(), 40),
            false => (id.stop_leg(), id.target_leg(), -40),
        };
        let exit = fill(self.at, filled, side.opposite(), reference + tick * ticks);
        self.report(vec![exit, Change::Ended { order: other, how: Ending::Cancelled }]);
    }
}
