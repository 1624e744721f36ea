//! The ways of naming a decision.

use std::{cmp::Ordering, fmt, ops::ControlFlow, str::FromStr};

use checkrein_kernel::{Action, Intent, OrderId, Request, TicketId};
use checkrein_market::ParseError;
use checkrein_store::{Head, LogError};
use checkrein_trading::{Actor, Books, Decision, Entry, Ledger, Ruling};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// The decision on this line of the ledger.
    Line(u64),
    /// The one that placed this order, or the entry that it is a leg of.
    Order(OrderId),
    /// The one that made this ticket.
    Ticket(TicketId),
    /// A line if that is a decision, and otherwise an order.
    Number(u64),
    /// The latest that an agent or the owner asked for.
    Last,
}

/// A decision's line, with its action.
type Found = Option<(u64, Action)>;

impl Subject {
    /// The decision and, for a number that is also another decision's order, that order.
    pub(super) fn locate(self, ledger: &Ledger) -> Result<(Found, Option<Self>), LogError> {
        let Self::Number(number) = self else { return Ok((self.search(ledger)?, None)) };
        let order = Self::Order(OrderId(number));
        Ok(match (Self::Line(number).search(ledger)?, order.search(ledger)?) {
            (Some(line), Some(other)) if line != other => (Some(line), Some(order)),
            (line, other) => (line.or(other), None),
        })
    }

    /// The latest milestone from before its decision.
    pub(super) fn milestone(self, ledger: &Ledger) -> (Head, Books) {
        ledger.log().milestone(|head, books| self.follows(head, books))
    }

    /// Where the story of the decision on `line` begins: at its ticket, if it redeems one.
    pub fn origin(line: u64, action: Action) -> Self {
        match action {
            Action::Redeem { ticket } => Self::Ticket(ticket),
            _ => Self::Line(line),
        }
    }

    /// Whether its decision comes after `head`, where the ledger had come to `books`.
    pub fn follows(self, head: Head, books: &Books) -> bool {
        match self {
            Self::Line(line) | Self::Number(line) => head.lines < line,
            Self::Order(order) => !books.state.has_issued(order),
            Self::Ticket(id) => books.tickets.back().is_none_or(|note| note.ticket.id < id),
            Self::Last => true,
        }
    }

    fn search(self, ledger: &Ledger) -> Result<Found, LogError> {
        let (mut from, mut found) = (self.milestone(ledger).0, None);
        let mut until = u64::MAX;
        loop {
            ledger.after(from, |line, record| {
                let place = match &record.event {
                    Entry::Decision(decision) => {
                        let place = self.place(line, decision);
                        found = place.is_eq().then_some((line, decision.action)).or(found);
                        place
                    }
                    _ => Ordering::Less,
                };
                let is_done = line >= until || (place.is_ge() && self != Self::Last);
                if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
            if found.is_some() || self != Self::Last || from.lines == 0 {
                return Ok(found);
            }
            (until, from) = (from.lines, Self::Line(from.lines).milestone(ledger).0);
        }
    }

    /// Whether `decision` comes before the one that is meant, is it, or shows that there is none.
    fn place(self, line: u64, decision: &Decision) -> Ordering {
        match (self, &decision.verdict) {
            (Self::Line(number) | Self::Number(number), _) => line.cmp(&number),
            (Self::Order(id), Ruling::Admitted(Intent { request: Request::Place(new), .. })) => {
                new.id.cmp(&id.parent().unwrap_or(id))
            }
            (Self::Ticket(id), Ruling::NeedsApproval(ticket)) => ticket.id.cmp(&id),
            (Self::Last, _) if decision.by != Actor::Duty => Ordering::Equal,
            _ => Ordering::Less,
        }
    }
}

impl FromStr for Subject {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let subject = match text.split_once(':') {
            None if text == "last" => Some(Self::Last),
            None => text.parse().ok().map(Self::Number),
            Some(("line", line)) => line.parse().ok().map(Self::Line),
            Some(("order", id)) => id.parse().ok().map(OrderId).map(Self::Order),
            Some(("ticket", id)) => id.parse().ok().map(TicketId).map(Self::Ticket),
            Some(_) => None,
        };
        subject.ok_or_else(|| ParseError::new(text, "a number, line:N, order:N, ticket:N or last"))
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line:{line}"),
            Self::Order(order) => write!(f, "order:{order}"),
            Self::Ticket(ticket) => write!(f, "ticket:{ticket}"),
            Self::Number(number) => number.fmt(f),
            Self::Last => f.write_str("last"),
        }
    }
}
