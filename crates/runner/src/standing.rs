//! What an account's state means for an agent's next decision.

use checkrein_market::Symbol;
use checkrein_store::Digest;
use checkrein_tools::{Context, Failure};
use checkrein_trading::AccountRef;

#[derive(Debug)]
pub(crate) struct Standing {
    /// The symbols with a position, an order or a ticket. An option counts as its underlying.
    pub(crate) held: Vec<Symbol>,
    /// Whether a halt or a tripped limit refuses every entry.
    pub(crate) is_barred: bool,
    pub(crate) unreviewed: u32,
    /// The hash of the rules that are in force.
    pub(crate) identity: Digest,
}

impl Standing {
    pub(crate) fn of(context: &mut Context, account: AccountRef<'_>) -> Result<Self, Failure> {
        let turn = context.harness()?.turn(account)?;
        let (state, view) = (turn.state(), turn.view());
        let held = (state.positions.iter().map(|position| position.lot.contract))
            .chain(state.entries().map(|entry| entry.contract))
            .chain(state.tickets.iter().map(|ticket| ticket.proposal.contract))
            .map(|held| held.symbol.underlying());
        Ok(Self {
            held: held.collect(),
            is_barred: view.halted || view.tripped.is_some(),
            unreviewed: state.day.unreviewed,
            identity: turn.books().identity,
        })
    }
}
