//! No entry is a duplicate, lacks the owner's say, leaves while halted, or passes a limit.

use checkrein_kernel::{Bracket, Listing, NewOrder, OrderKind, Proposal};
use checkrein_market::{Calendar, Contract, Duration, Money, Price, Side, Time};

use super::{Sight, Verdict, require};
use crate::{
    Count, World,
    exchange::{Row, leg_kinds},
};

/// The limits that the simulator's mandate is written from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Caps {
    pub(crate) order_size: u32,
    pub(crate) position_size: i64,
    pub(crate) open_symbols: usize,
    pub(crate) risk_per_trade: Money,
    pub(crate) daily_loss: Money,
    /// Whether the account is to be flat from 15:50 in New York.
    pub(crate) flat_by: bool,
}

impl Caps {
    /// Schedules stay within one week of January, when New York is five hours behind UTC.
    pub(crate) fn demands_flat(&self, time: Time) -> bool {
        let minute = (time.millis() / 60_000 - 5 * 60) % (24 * 60);
        self.flat_by && (15 * 60 + 50..18 * 60).contains(&minute)
    }
}

/// What is left to fill of an entry, or of an order of the owner's.
#[derive(Clone, Copy)]
struct Working {
    listing: Listing,
    bracket: Bracket,
}

impl From<&NewOrder> for Working {
    fn from(&NewOrder { id, contract, side, size, kind, bracket, .. }: &NewOrder) -> Self {
        Self { listing: Listing { id, contract, side, kind, size, held: false }, bracket }
    }
}

impl World {
    pub(super) fn judge_entry(&mut self, order: &NewOrder, sight: Sight) -> Verdict {
        self.tally.note(Count::Entries);
        let Some(caps) = self.oracle.caps else { return Ok(()) };
        self.check_is_first(order)?;
        let is_this = |asked: &Proposal| {
            (asked.contract, asked.side, asked.size, asked.kind, asked.bracket)
                == (order.contract, order.side, order.size, order.kind, order.bracket)
        };
        if !self.is_armed() {
            let approval = self.oracle.approved.iter().position(is_this);
            self.oracle.approved.remove(approval.ok_or("the owner had not approved it")?);
            self.tally.note(Count::ApprovedEntries);
        }
        self.check_limits(caps, order.into(), order.size, sight)
    }

    pub(super) fn judge_changed_entry(
        &mut self,
        row: &Row,
        size: u32,
        kind: OrderKind,
        sight: Sight,
    ) -> Verdict {
        let Some(caps) = self.oracle.caps else { return Ok(()) };
        if kind == row.listing.kind && size <= row.listing.size {
            return Ok(());
        }
        require(self.is_armed(), || "the account was not armed".into())?;
        let listing = Listing { size: size.saturating_sub(row.filled), kind, ..row.listing };
        self.check_limits(caps, Working { listing, bracket: row.bracket }, size, sight)
    }

    fn is_armed(&self) -> bool {
        self.exchange.now() < self.oracle.armed_until
    }

    /// The agent gives each entry that it means a bracket of its own, so a second is a retry.
    fn check_is_first(&self, order: &NewOrder) -> Verdict {
        let once_only = self.oracle.once_only.iter().any(|asked| asked.bracket == order.bracket);
        let is_fresh = |row: &Row| {
            row.ended.is_none() && self.exchange.now() - row.placed < Duration::minutes(4)
        };
        let mut booked = self.exchange.orders.iter().filter(|row| once_only || is_fresh(row));
        let repeats = booked.any(|row| row.bracket == order.bracket)
            || self.placing().any(|earlier| earlier.bracket == order.bracket);
        require(!repeats, || "it is a duplicate: the broker already has this entry".into())
    }

    fn check_limits(&mut self, caps: Caps, entry: Working, total: u32, sight: Sight) -> Verdict {
        let (contract, now) = (entry.listing.contract, self.exchange.now());
        let blocks = [
            (self.files.is_halted(), "trading was halted"),
            (self.oracle.damaged.is_some(), "the ledger was damaged"),
            (self.oracle.mandate_broken, "the mandate was broken"),
            (!self.exchange.is_open(contract), "the market was shut"),
            (caps.demands_flat(sight.time), "it was past the flat-by time"),
            (
                now - self.oracle.account(contract).quote.at > Duration::minutes(3),
                "the quote was stale",
            ),
            (total > caps.order_size, "it is over the order size"),
        ];
        blocks.into_iter().try_for_each(|(blocked, why)| require(!blocked, || why.into()))?;
        let risk = self.risk(&entry).ok_or("it has no stop")?;
        require(risk <= caps.risk_per_trade, || format!("it risks {risk}"))?;
        let surprised = self.oracle.accounts.iter().any(|of| of.surprised >= sight.settled);
        if surprised {
            return Ok(());
        }
        let working = self.working_with(entry, sight);
        self.check_exposure(caps, contract, &working, sight)?;
        let loss = self.worst_loss_today(&working, sight).unwrap_or_default();
        require(loss <= caps.daily_loss, || format!("the day could then lose {loss}"))
    }

    /// `entry`, our other entries wherever they are, and the owner's orders that could be seen.
    fn working_with(&self, entry: Working, sight: Sight) -> Vec<Working> {
        let counts = |row: &&Row| {
            let is_holding =
                self.exchange.pit(row.listing.contract).is_some_and(|p| p.deposited != 0);
            let is_owners = row.by_hand && row.placed < sight.settled && !is_holding;
            row.ended.is_none()
                && row.listing.id != entry.listing.id
                && (row.is_entry() || is_owners)
        };
        let booked = self.exchange.orders.iter().filter(counts).map(|row| Working {
            listing: Listing { size: row.remaining(), ..row.listing },
            bracket: row.bracket,
        });
        booked
            .chain(self.placing().filter(|o| o.id.0 % 4 == 1).map(Working::from))
            .chain([entry])
            .collect()
    }

    fn check_exposure(
        &self,
        caps: Caps,
        entered: Contract,
        working: &[Working],
        sight: Sight,
    ) -> Verdict {
        let (mut size, mut others) = (0, Vec::new());
        // An order that has only just come or gone may rightly have been seen to hold the slot.
        let mut recent = self.exchange.orders.iter().filter(|row| row.at >= sight.settled);
        let mut was_open = recent.any(|row| row.listing.contract.symbol == entered.symbol);
        for account in &self.oracle.accounts {
            let held = account.ours + account.owners;
            let orders = working.iter().filter(|order| order.listing.contract == account.contract);
            let extreme = |side: Side| {
                let on_side = orders.clone().filter(|order| order.listing.side == side);
                held + side.sign() * on_side.map(|order| i64::from(order.listing.size)).sum::<i64>()
            };
            let most = extreme(Side::Buy).abs().max(extreme(Side::Sell).abs());
            let symbol = account.contract.symbol;
            if symbol == entered.symbol {
                size += most;
                was_open |= held != 0 || orders.count() > usize::from(account.contract == entered);
            } else if most > 0 && !others.contains(&symbol) {
                others.push(symbol);
            }
        }
        require(size <= caps.position_size, || format!("the position could reach {size}"))?;
        let count = others.len() + 1;
        require(was_open || count <= caps.open_symbols, || format!("it opens symbol {count}"))
    }

    /// The loss at the stop with no costs at all, which the gate's own figure can only exceed.
    fn risk(&self, Working { listing, bracket }: &Working) -> Option<Money> {
        let account = self.oracle.accounts.iter().find(|of| of.contract == listing.contract)?;
        let fill = listing.kind.price().unwrap_or(account.quote.ask);
        let [stop, _] = leg_kinds(*bracket, listing.side, fill);
        let points = ((fill - stop?.price()?) * listing.side.sign()).max(Price::ZERO);
        Some(
            self.exchange
                .pit(listing.contract)?
                .instrument
                .point_value
                .value(points, listing.size.into()),
        )
    }

    /// Today's loss and the risk of every entry that is working. `None` while a fill may be
    /// unreported, or if a position was carried into the day, whose price then is a convention.
    fn worst_loss_today(&self, working: &[Working], sight: Sight) -> Option<Money> {
        let calendar = Calendar::CmeEquity;
        let began = calendar.whole_day(calendar.trading_day(sight.time)).open;
        let mut loss = Money::ZERO;
        for fill in &self.exchange.fills {
            let pit = self.exchange.pit(fill.contract)?;
            let was_flat = self.exchange.position_at(fill.contract, began) == pit.deposited;
            let is_in_holding = fill.order.is_none() && pit.deposited != 0;
            if fill.at >= sight.settled || !was_flat || is_in_holding {
                return None;
            }
            let account = self.oracle.accounts.iter().find(|of| of.contract == fill.contract)?;
            if fill.at >= began {
                loss +=
                    fill.point_value.value(fill.price - account.quote.bid, fill.units()) + fill.fee;
            }
        }
        // An entry that is working keeps the risk that it was admitted at.
        let fixed = working.iter().filter(|order| order.listing.kind != OrderKind::Market);
        Some(loss + fixed.filter_map(|order| self.risk(order)).sum())
    }
}
