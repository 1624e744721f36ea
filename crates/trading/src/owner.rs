//! What only the owner may do. The caller has made sure that it is the owner who asks.

use checkrein_brokers::Urgency;
use checkrein_kernel::{
    Action, Attempt, Change, Ending, ExitReason, Fill, OptionChange, OrderId, Source, Standing,
    Ticket, TicketEnding, TicketId,
};
use checkrein_market::{Contract, Date, Duration, Kind, Money, Price, Side, Symbol, Time};
use checkrein_store::{Home, SetAside};

use crate::{
    AccountRef, Actor, Ask, Entry, Error, Harness, Ledger, Outcome, Turn, turn::LOCK_PATIENCE,
};

/// The longest that one `arm` lasts.
const LONGEST_ARM: Duration = Duration::hours(24);

/// A recorded day that is older than this is a slip of the pen.
const OLDEST_DAY: Duration = Duration::hours(366 * 24);

/// How the owner explains a position that differs from its fills.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resolution {
    /// The difference was traded outside Checkrein, at this price or else the quote.
    Traded(Option<Price>),
    Split {
        new: u32,
        old: u32,
    },
}

fn invalid<T>(why: impl Into<String>) -> Result<T, Error> {
    Err(Error::Invalid(why.into()))
}

impl Turn<'_> {
    /// Records `change` durably, and does whatever follows from it.
    fn enact(&mut self, change: Change) -> Result<Vec<(Action, Outcome)>, Error> {
        if !self.can_read(Source::Broker) {
            return invalid(self.troubles().collect::<Vec<_>>().join("; "));
        }
        self.push(Entry::Change(change));
        self.commit()?;
        Ok(self.do_duties())
    }

    /// Sends the ticket's entry through the gate again. `None` if it waits for its market, or
    /// for the sale of its roll.
    pub fn approve(&mut self, ticket: TicketId) -> Result<Option<Outcome>, Error> {
        let Ticket { for_open, roll, .. } = *self.waiting_ticket(ticket)?;
        let redeem = Action::Redeem { ticket };
        self.prepare(&redeem);
        let done = self.enact(Change::Approved { ticket })?;
        let purchase = roll.map(|roll| Action::Roll { contract: roll.to });
        let sends = |action: Action| action == redeem || Some(action) == purchase;
        let tried = done.into_iter().find(|&(action, _)| sends(action)).map(|(_, outcome)| outcome);
        let waits = for_open.is_some() || (roll.is_some() && self.state().ticket(ticket).is_none());
        // The owner is here now, and should hear why if it cannot go.
        let outcome = tried.or_else(|| (!waits).then(|| self.act(&Ask::new(Actor::Owner, redeem))));
        let _ = self.commit();
        Ok(outcome)
    }

    pub fn reject(&mut self, ticket: TicketId) -> Result<(), Error> {
        self.waiting_ticket(ticket)?;
        self.enact(Change::TicketEnded { ticket, how: TicketEnding::Rejected }).map(drop)
    }

    pub fn waiting_ticket(&self, id: TicketId) -> Result<&Ticket, Error> {
        self.state().ticket(id).ok_or_else(|| {
            Error::Invalid(match self.books().ticket(id) {
                Some(note) => format!("ticket {id} is no longer waiting: {}", note.fate),
                None => format!("there is no ticket {id}"),
            })
        })
    }

    /// Lets entries through without tickets. Returns when that ends.
    pub fn arm(&mut self, length: Duration) -> Result<Time, Error> {
        if length <= Duration::ZERO || length > LONGEST_ARM {
            return invalid(format!("an arm lasts more than nothing and at most {LONGEST_ARM}"));
        }
        if self.facts.halted {
            return invalid("trading is halted; run `checkrein resume` first");
        }
        let until = self.facts.now + length;
        self.enact(Change::Armed { until }).map(|_| until)
    }

    /// It works with the broker away too. Returns whether the account was armed.
    pub fn disarm(&mut self) -> Result<bool, Error> {
        let was_armed = self.state().armed_until.is_some();
        if was_armed {
            self.push(Entry::Change(Change::Disarmed));
        }
        // An arm that a halt has just ended is not ended for good until that is written.
        self.commit()?;
        self.do_duties();
        Ok(was_armed)
    }

    /// Cancels our entries and closes our positions. With `manual`, those that the owner opened
    /// too; never a long-term holding. Asking again finishes what a slow broker left.
    pub fn flatten(&mut self, manual: bool) -> Vec<(Action, Outcome)> {
        self.catch_up(Urgency::Owner);
        let state = self.state();
        let owners = state.owners.iter().filter(|owners| manual && !owners.long_term);
        let adoptions = owners.map(|owners| owners.lot.contract).filter(|&contract| {
            self.facts.market(contract).is_some_and(|market| market.is_open(self.facts.now))
        });
        let adoptions = adoptions.map(|contract| Change::Adopted { contract, stop: None });
        let tickets = state
            .tickets
            .iter()
            .map(|t| Change::TicketEnded { ticket: t.id, how: TicketEnding::Withdrawn });
        // A roll would otherwise buy back what is about to be sold.
        let rolling = state.options.iter().filter(|option| option.rolling.is_some());
        let rolls = rolling.map(|option| OptionChange::RollEnded { entry: option.entry }.into());
        for change in adoptions.chain(tickets).chain(rolls).collect::<Vec<_>>() {
            self.push(Entry::Change(change));
        }
        if manual {
            self.raise_concerns();
        }
        let state = self.state();
        let cancels = state.entries().map(|entry| Action::Cancel { order: entry.id });
        let close = |contract| Action::Close { contract, keep: 0, reason: ExitReason::Flatten };
        let actions: Vec<_> =
            cancels.chain(state.positions.iter().map(|held| close(held.lot.contract))).collect();
        let done = actions
            .into_iter()
            .map(|action| (action, self.act(&Ask::new(Actor::Owner, action))))
            .collect();
        let _ = self.commit();
        done
    }

    /// Hands the owner's position in `contract` to Checkrein, which puts a stop at `stop`.
    pub fn adopt(&mut self, contract: Contract, stop: Option<Price>) -> Result<(), Error> {
        self.catch_up(Urgency::Owner);
        let lot = match self.state().owners_lot(contract) {
            Some(owners) if owners.long_term => {
                return invalid(format!(
                    "{contract} is a long-term holding; take it off the mandate's list first"
                ));
            }
            Some(_) if self.state().has_accident(contract) => {
                return invalid(format!(
                    "an accidental position in {contract} is being closed; try again"
                ));
            }
            Some(owners) => owners.lot,
            None => return invalid(format!("you hold no {contract} outside Checkrein")),
        };
        if self.facts.broker.foreign_orders.iter().flatten().any(|order| order.contract == contract)
        {
            return invalid(format!(
                "cancel your own orders in {contract} first, or both they and Checkrein's could fill"
            ));
        }
        let Some(market) = self.facts.market(contract) else {
            return invalid("there is no price for it");
        };
        let price = market.quote.map_or(lot.mark, |quote| quote.bid);
        match stop {
            None if lot.size < 0 || market.instrument.kind == Kind::Future => {
                invalid("this position needs a stop; give --stop PRICE")
            }
            Some(stop) if !market.instrument.is_on_tick(stop) => {
                invalid(format!("{stop} is not on a tick"))
            }
            Some(stop) if (price - stop) * lot.size <= Price::ZERO => {
                invalid(format!("a stop at {stop} is not on the losing side of {price}"))
            }
            _ => self.enact(Change::Adopted { contract, stop }).map(drop),
        }
    }

    /// Takes the owner's word that a request of unknown outcome never took effect.
    pub fn resolve_order(&mut self, id: OrderId) -> Result<(), Error> {
        self.catch_up(Urgency::Owner);
        match self.state().order(id).filter(|order| order.is_unknown()) {
            Some(order) if order.may_not_exist() => {
                self.enact(Change::Ended { order: id, how: Ending::Resolved }).map(drop)
            }
            Some(_) => self.enact(Change::Lapsed { order: id }).map(drop),
            None => invalid(format!("order {id} is not of unknown outcome")),
        }
    }

    /// Brings the books to the broker's quantity of `contract`.
    pub fn resolve_position(&mut self, contract: Contract, how: Resolution) -> Result<(), Error> {
        self.catch_up(Urgency::Owner);
        let Some(brokers) = self.facts.broker.size(contract) else {
            return invalid("the broker's position list cannot be read");
        };
        let ours = self.state().net_size(contract);
        let brokers = brokers - self.withheld(contract).unwrap_or(0);
        let Some(side) = Side::of(brokers - ours) else {
            return invalid(format!("the broker and the fills agree on {contract}"));
        };
        let change = match how {
            Resolution::Split { new, old }
                if ours.saturating_mul(new.into()).checked_div(old.into()) == Some(brokers) =>
            {
                Change::Split { contract, new, old }
            }
            Resolution::Split { new, old } => {
                return invalid(format!(
                    "a {new}:{old} split does not turn {ours} into the broker's {brokers}"
                ));
            }
            Resolution::Traded(price) => {
                let price = price.or_else(|| Some(self.watch(contract)?.quote?.for_side(side)));
                let Some(price) = price else { return invalid("there is no quote; give --price") };
                let (size, point_value) = (
                    brokers.abs_diff(ours).try_into().unwrap_or(u32::MAX),
                    self.catalog().get(contract.symbol).point_value,
                );
                Change::Filled(Fill {
                    at: self.facts.now,
                    order: None,
                    contract,
                    point_value,
                    side,
                    size,
                    price,
                    fee: Money::ZERO,
                })
            }
        };
        self.enact(change).map(drop)
    }

    pub fn begin_attempt(&mut self, attempt: Attempt) -> Result<(), Error> {
        match &self.state().attempt {
            Some(known) if known.standing == Standing::Running => {
                invalid("an attempt is running; end it with `checkrein combine stop`")
            }
            _ if self.state().has_exposure() => {
                invalid("the account must be flat, with no working orders")
            }
            _ if attempt.balance <= attempt.floor() => {
                invalid(format!("{} is not above the floor, {}", attempt.balance, attempt.floor()))
            }
            _ => self.enact(Change::AttemptBegan(Box::new(attempt))).map(drop),
        }
    }

    pub fn stop_attempt(&mut self) -> Result<(), Error> {
        match self.state().attempt {
            Some(_) => self.enact(Change::AttemptStopped).map(drop),
            None => invalid("there is no attempt; `checkrein combine start` begins one"),
        }
    }

    /// Adds a finished day that was traded where Checkrein could not see its fills.
    pub fn record_day(&mut self, day: Date, pnl: Money) -> Result<(), Error> {
        match &self.state().attempt {
            Some(attempt) if attempt.days.contains(&day) => {
                invalid(format!("{day} is already recorded"))
            }
            Some(_) if self.state().day.span.is_some_and(|today| day >= today.day) => {
                invalid(format!("{day} has not ended"))
            }
            Some(_) if self.mandate.calendar.unwrap_or_default().session(day).is_none() => {
                invalid(format!("the market was closed on {day}"))
            }
            Some(_) if self.facts.now - Time::from_date(day) > OLDEST_DAY => {
                invalid(format!("{day} is more than a year ago"))
            }
            Some(attempt) if attempt.standing == Standing::Running => {
                self.enact(Change::DayRecorded { day, pnl }).map(drop)
            }
            _ => invalid("no attempt is running"),
        }
    }

    /// Tells the gate that the journal has a plan for `symbol`.
    pub fn note_plan(&mut self, symbol: Symbol) -> Result<(), Error> {
        self.enact(Change::Planned { symbol }).map(drop)
    }

    /// Tells the gate that the journal has a review of one more trade.
    pub fn note_review(&mut self) -> Result<(), Error> {
        self.enact(Change::Reviewed).map(drop)
    }
}

impl Harness {
    /// Sets aside a ledger from its first damaged line on, and halts the home, since limits that
    /// were recorded there are lost. The fills come back from the broker.
    pub fn repair(&mut self, account: &str) -> Result<Option<SetAside>, Error> {
        let mut ledger = Ledger::of(self.home(), account).0;
        let lock = ledger.lock(LOCK_PATIENCE)?;
        if ledger.replay(|_, _| {}).is_ok() {
            return Ok(None);
        }
        Home::halt(&**self.home().disk(), self.home().path())?;
        let set_aside = ledger.repair()?;
        drop(lock);
        if let Some(set_aside) = &set_aside {
            self.turn(AccountRef::Name(account))?.note_set_aside(set_aside);
        }
        Ok(set_aside)
    }
}
