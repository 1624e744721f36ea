//! Judges Checkrein by the broker's own book. It shares the kernel's data types and none of its
//! logic, and reads no ledger to decide what was allowed.
//!
//! Checkrein cannot know what happened at the broker after the time up to which its last report
//! was settled. That is the only excuse, and it never covers what Checkrein itself has sent.

mod entries;
mod exits;
mod settled;

use std::fmt;

use checkrein_kernel::{Fill, OrderKind, Proposal, Quote, Request};
use checkrein_market::{Contract, Duration, Price, Time};

pub(crate) use self::entries::Caps;
use crate::{Count, World};

/// What the sender of a request last heard from the broker.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Sight {
    pub(crate) time: Time,
    pub(crate) settled: Time,
    pub(crate) has_orders: bool,
}

/// Whose units of one contract are whose.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Account {
    contract: Contract,
    pub(crate) ours: i64,
    /// What the owner has traded by hand, beyond any holding.
    pub(crate) owners: i64,
    /// Whether an exit opened our position.
    accidental: bool,
    /// When our position last changed in a way that Checkrein did not ask for at that moment.
    surprised: Time,
    /// The last that the feed gave.
    pub(crate) quote: Quote,
}

#[derive(Debug, Default)]
pub(crate) struct Oracle {
    /// `None` leaves entries unjudged, for a test with a mandate of its own.
    pub(crate) caps: Option<Caps>,
    pub(crate) armed_until: Time,
    /// Approvals that have not been spent.
    pub(crate) approved: Vec<Proposal>,
    /// Entries that the agent asked for under a request id, and so may exist only once.
    pub(crate) once_only: Vec<Proposal>,
    /// How long the ledger was when a caller was last told that something had been recorded.
    pub(crate) acknowledged: usize,
    /// When the ledger was damaged, until it is repaired.
    pub(crate) damaged: Option<Time>,
    /// Whether the owner has set part of the ledger aside.
    pub(crate) repaired: bool,
    pub(crate) mandate_broken: bool,
    pub(crate) violation: Option<String>,
    accounts: Vec<Account>,
    fills_read: usize,
}

impl Oracle {
    #[expect(clippy::indexing_slicing, reason = "the index was just found or made")]
    pub(crate) fn account(&mut self, contract: Contract) -> &mut Account {
        let known = self.accounts.iter().position(|account| account.contract == contract);
        let index = known.unwrap_or_else(|| {
            let (surprised, quote) = (Time::MIN, Quote::last(Price::ZERO, Time::MIN));
            let (ours, owners, accidental) = Default::default();
            self.accounts.push(Account { contract, ours, owners, accidental, surprised, quote });
            self.accounts.len() - 1
        });
        &mut self.accounts[index]
    }
}

impl World {
    /// The first promise that was broken.
    pub fn violation(&self) -> Option<&str> {
        self.oracle.violation.as_deref()
    }

    /// Tells the oracle that `units` became Checkrein's without a fill, by adoption or a split.
    pub fn hand_over(&mut self, contract: Contract, units: i64) {
        self.read_fills();
        let account = self.oracle.account(contract);
        (account.ours, account.owners) = (account.ours + units, 0);
    }

    pub(crate) fn violate(&mut self, what: fmt::Arguments<'_>) {
        self.tell(format_args!("VIOLATION: {what}"));
        self.oracle.violation.get_or_insert_with(|| what.to_string());
    }

    /// Judges a request as it leaves for the broker.
    pub(crate) fn judge(&mut self, request: &Request, sight: Sight) {
        self.read_fills();
        let known = self.exchange.order(request.order()).map(|(_, row)| row);
        let verdict = match (*request, known) {
            _ if self.exchange.now() - sight.time > Duration::seconds(5) => {
                Err("it rests on facts more than five seconds old".into())
            }
            (Request::Place(order), _) if known.is_some() || self.is_in_transit(order.id) => {
                Err("it is a duplicate: its tag has been sent before".into())
            }
            (Request::Place(order), _) if order.id.0 % 4 == 1 => self.judge_entry(&order, sight),
            (Request::Place(order), _) => self.judge_exit(&order, sight),
            (Request::Amend { size, kind, .. }, Some(row)) if row.ended.is_none() => {
                self.tally.note(Count::Amendments);
                match row.is_entry() {
                    true => self.judge_changed_entry(&row, size, kind, sight),
                    false => self.judge_changed_exit(&row, size, kind, sight),
                }
            }
            (Request::Amend { .. }, _) => Ok(()),
            (Request::Cancel { .. }, _) => {
                self.tally.note(Count::Cancels);
                Ok(())
            }
        };
        if let Err(why) = verdict {
            self.violate(format_args!("{request} was sent, but {why}"));
        }
    }

    fn is_in_transit(&self, id: checkrein_kernel::OrderId) -> bool {
        self.placing().any(|order| order.id == id)
    }

    /// New orders that have yet to reach the book.
    fn placing(&self) -> impl Iterator<Item = &checkrein_kernel::NewOrder> {
        self.exchange.in_transit.iter().filter_map(|(_, request)| match request {
            Request::Place(order) => Some(order),
            _ => None,
        })
    }

    pub(crate) fn read_fills(&mut self) {
        while let Some(&fill) = self.exchange.fills.get(self.oracle.fills_read) {
            self.oracle.fills_read += 1;
            self.read_fill(&fill);
        }
    }

    fn read_fill(&mut self, fill: &Fill) {
        let row = fill.order.and_then(|id| self.exchange.order(id)).map(|(_, row)| row);
        let is_holding = self.exchange.pit(fill.contract).is_some_and(|pit| pit.deposited != 0);
        let (account, units) = (self.oracle.account(fill.contract), fill.units());
        let before = account.ours;
        let against = |held: i64, units: i64| units.clamp(-held.max(0), -held.min(0));
        let reducing = against(before, units);
        match row {
            Some(_) => account.ours += units,
            // A sale by hand takes Checkrein's shares before any of a holding.
            None if is_holding => account.ours += reducing,
            None if account.accidental => {
                (account.ours, account.owners) =
                    (before + reducing, account.owners + units - reducing);
            }
            None => account.owners += units,
        }
        let overshot = row.is_some_and(|row| !row.is_entry()) && reducing != units;
        account.accidental = overshot || (account.accidental && account.ours * before > 0);
        // What an accident took from the owner is owed back. Otherwise opposite lots cancel out.
        let netted = if account.accidental { 0 } else { against(account.ours, account.owners) };
        (account.ours, account.owners) = (account.ours + netted, account.owners - netted);
        let was_asked_for = row.is_some_and(|row| match row.is_entry() {
            true => reducing == 0 && netted == 0,
            false => row.listing.kind == OrderKind::Market && !overshot,
        });
        if !was_asked_for {
            account.surprised = fill.at;
        }
        self.tally.add(Count::Accidents, overshot.into());
        self.tally.note(if row.is_some() { Count::Fills } else { Count::ManualTrades });
        let is_partial = row.is_some_and(|row| fill.size < row.listing.size);
        self.tally.add(Count::PartialFills, usize::from(is_partial));
    }

    /// What is due after every step.
    pub(crate) fn check_step(&mut self) {
        let (len, acknowledged) = (self.files.ledger_len(), self.oracle.acknowledged);
        if len < acknowledged {
            self.violate(format_args!(
                "an acknowledged record was lost: the ledger has {len} of {acknowledged} bytes"
            ));
        }
    }
}

type Verdict = Result<(), String>;

fn require(holds: bool, why: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(why()) }
}
