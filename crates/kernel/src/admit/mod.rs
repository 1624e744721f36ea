//! Decides whether an action may reach the broker.

mod authority;
mod daily;
mod discipline;
mod entry;
mod exit;
mod limits;
mod option;
mod prop;
mod roll;
mod sight;
mod terms;

use checkrein_market::{Duration, Time};

pub use self::entry::largest_size;
pub use self::sight::CLOCK_TOLERANCE;
use crate::{Action, Facts, Intent, Mandate, OrderId, Refusal, Request, State, Ticket};

/// An intent older than this is not sent, because the facts that admitted it have aged.
pub const INTENT_LIFE: Duration = Duration::seconds(5);

#[derive(Debug, PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "admitting must not allocate")]
pub enum Verdict {
    Admitted(Admitted),
    NeedsApproval(Box<Ticket>),
    /// Every check that failed.
    Refused(Vec<Refusal>),
}

/// Proof that the gate passed one request. A broker takes nothing else.
///
/// Only this module can build one, and it cannot be cloned or stored, so it is sent at most once.
#[derive(Debug, PartialEq, Eq)]
pub struct Admitted {
    intent: Intent,
    expires: Time,
}

impl Admitted {
    #[inline]
    pub fn intent(&self) -> &Intent {
        &self.intent
    }

    #[inline]
    pub fn request(&self) -> &Request {
        &self.intent.request
    }

    /// From this time on it must not be sent. No entry outlives its session or its trading day.
    pub fn expires(&self) -> Time {
        self.expires
    }
}

pub fn admit(state: &State, facts: &Facts, mandate: &Mandate, action: &Action) -> Verdict {
    let gate = Gate { state, facts, mandate };
    let decided = match *action {
        Action::Place(ref proposal) => match state.position(proposal.contract) {
            Some(position) if position.side() != proposal.side => gate.exit(position, proposal),
            _ => return gate.enter(proposal),
        },
        Action::Modify { order, size, price } => match state.order(order) {
            Some(order) if order.id.is_entry() => return gate.modify_entry(order, size, price),
            Some(order) => gate.modify_exit(order, size, price),
            None => Err(Refusal::NoSuchOrder { order }),
        },
        Action::Cancel { order } => gate.cancel(order),
        Action::Close { contract, keep, reason } => gate.close(contract, keep, reason),
        Action::Reduce { contract, size } => gate.reduce(contract, size),
        Action::Redeem { ticket } => return gate.redeem(ticket),
        Action::Roll { contract } => return gate.roll(contract),
    };
    decided.map_or_else(Verdict::from, |intent| gate.pass(intent, Time::MAX))
}

impl From<Refusal> for Verdict {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(vec![refusal])
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Gate<'a> {
    pub(crate) state: &'a State,
    pub(crate) facts: &'a Facts,
    pub(crate) mandate: &'a Mandate,
}

impl Gate<'_> {
    #[inline(always)]
    fn pass(self, intent: Intent, not_after: Time) -> Verdict {
        Verdict::Admitted(Admitted { intent, expires: not_after.min(self.facts.now + INTENT_LIFE) })
    }

    /// Without the ledger, another process may be using its next id, so the clock supplies one.
    pub(crate) fn next_exit_id(self) -> OrderId {
        if !self.facts.unreadable.contains(&crate::Source::Ledger) {
            return OrderId::exit_of(self.state.next_block);
        }
        let by_clock = OrderId::FIRST_UNRECORDED_BLOCK + self.facts.now.millis().unsigned_abs();
        OrderId::exit_of(by_clock.max(self.state.next_unrecorded_block))
    }
}

/// The failed checks of one entry, each listed once however many mandates it fails under.
#[derive(Default)]
struct Refusals(Vec<Refusal>);

impl Refusals {
    #[inline]
    fn check(&mut self, result: Result<(), Refusal>) {
        if let Err(refusal) = result {
            self.add(refusal);
        }
    }

    #[cold]
    fn add(&mut self, refusal: Refusal) {
        if !self.0.contains(&refusal) {
            self.0.push(refusal);
        }
    }
}

/// `Ok` if `holds`. The refusal is built only if it does not.
#[inline]
fn require(holds: bool, refusal: impl FnOnce() -> Refusal) -> Result<(), Refusal> {
    if holds {
        return Ok(());
    }
    std::hint::cold_path();
    Err(refusal())
}
