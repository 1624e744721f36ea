//! Tells a retry from a new order, so that an order is sent at most once.
//!
//! 1. A request id returns its first result, and with other contents is refused.
//! 2. An entry on the same terms as one from the last five minutes that is still working or open
//!    is a retry, unless it has an id of its own and the first was answered.
//! 3. A refusal is never remembered, nor a request that did not reach the broker.

use std::collections::VecDeque;

use checkrein_kernel::{
    Action, Answer, Change, Ending, Order, OrderId, Refusal, Request, State, TicketId,
};
use checkrein_market::{Contract, Duration, Time};
use checkrein_store::Digest;
use serde::{Deserialize, Serialize};

use crate::{Actor, Ask, Decision, Ruling};

const RETRY_WINDOW: Duration = Duration::minutes(5);
/// How many orders back a request id is recognised.
const REMEMBERED: usize = 500;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Requests(VecDeque<Sent>);

/// Stored as a tuple, because every turn of a new process reads them all.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
struct Sent {
    at: Time,
    /// Fingerprints.
    request_id: Option<u64>,
    contents: u64,
    receipt: Receipt,
    /// Whether the caller was left without an answer.
    was_unknown: bool,
    /// Set while a close has yet to send its market order.
    closing: Option<Contract>,
}

type Stored = (i64, Option<u64>, u64, Receipt, bool, Option<Contract>);

impl From<Stored> for Sent {
    fn from((at, request_id, contents, receipt, was_unknown, closing): Stored) -> Self {
        Self { at: Time::from_millis(at), request_id, contents, receipt, was_unknown, closing }
    }
}

impl From<Sent> for Stored {
    fn from(sent: Sent) -> Self {
        (
            sent.at.millis(),
            sent.request_id,
            sent.contents,
            sent.receipt,
            sent.was_unknown,
            sent.closing,
        )
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Receipt {
    /// `None` until the broker or its records answer.
    Order(OrderId, Option<Answer>),
    Ticket(TicketId),
}

fn fingerprint(value: &impl Serialize) -> u64 {
    Digest::of_json(value).fingerprint()
}

impl Requests {
    /// The first result of `ask`, if it is a retry.
    pub(crate) fn find(
        &self,
        ask: &Ask,
        state: &State,
        now: Time,
    ) -> Result<Option<Receipt>, Refusal> {
        let Action::Place(proposal) = ask.action else { return Ok(None) };
        let (request_id, contents) =
            (ask.request_id.as_ref().map(fingerprint), fingerprint(&ask.action));
        if let Some(sent) =
            self.0.iter().find(|sent| request_id.is_some() && sent.request_id == request_id)
        {
            return if sent.contents == contents {
                Ok(Some(sent.receipt.clone()))
            } else {
                Err(Refusal::RequestIdReused)
            };
        }
        let opened_by = state
            .position(proposal.contract)
            .filter(|held| held.closing.is_none())
            .and_then(|held| held.trade.order);
        let is_retry = |sent: &&Sent| match sent.receipt {
            Receipt::Ticket(ticket) => request_id.is_none() && state.ticket(ticket).is_some(),
            Receipt::Order(_, Some(Answer::Rejected(_))) => false,
            Receipt::Order(order, _) => {
                let is_live =
                    state.order(order).is_some() || opened_by.is_some_and(|first| first <= order);
                order.is_entry()
                    && is_live
                    && now - sent.at <= RETRY_WINDOW
                    && (request_id.is_none() || sent.was_unknown)
            }
        };
        let mut same = self.0.iter().rev().filter(|sent| sent.contents == contents);
        Ok(same.find(is_retry).map(|sent| sent.receipt.clone()))
    }

    pub(crate) fn remember(&mut self, at: Time, decision: &Decision) {
        let (receipt, closing) = match (&decision.verdict, decision.action) {
            (Ruling::Admitted(intent), Action::Place(proposal)) if decision.by != Actor::Duty => {
                let unfinished =
                    intent.closing.is_some() && !matches!(intent.request, Request::Place(_));
                (
                    Receipt::Order(intent.request.order(), None),
                    unfinished.then_some(proposal.contract),
                )
            }
            (Ruling::NeedsApproval(ticket), _) => (Receipt::Ticket(ticket.id), None),
            (Ruling::Admitted(intent), action) => return self.follow(at, &intent.request, action),
            (Ruling::Refused(_), _) => return,
        };
        let (request_id, contents) =
            (decision.request_id.as_ref().map(fingerprint), fingerprint(&decision.action));
        // What has no id matters only while it can be retried.
        self.0.retain(|sent| {
            sent.request_id.is_some()
                || at - sent.at <= RETRY_WINDOW
                || matches!(sent.receipt, Receipt::Ticket(_))
        });
        self.0.drain(..(self.0.len() + 1).saturating_sub(REMEMBERED));
        self.0.push_back(Sent { at, request_id, contents, receipt, was_unknown: true, closing });
    }

    /// Points a request at the order that finally carries it out.
    fn follow(&mut self, at: Time, request: &Request, action: Action) {
        let Request::Place(order) = request else { return };
        let leads_here = |sent: &&mut Sent| match action {
            Action::Redeem { ticket } => sent.receipt == Receipt::Ticket(ticket),
            Action::Close { contract, .. } => sent.closing == Some(contract),
            _ => false,
        };
        if let Some(sent) = self.0.iter_mut().rev().find(leads_here) {
            (sent.at, sent.receipt, sent.closing) = (at, Receipt::Order(order.id, None), None);
        }
    }

    /// `state` is from before `change`.
    pub(crate) fn learn(&mut self, change: &Change, state: &State) {
        let (order, answer) = match change {
            Change::Answered { answer: Answer::Unknown(_), .. } => return,
            Change::Answered { order, answer } => (*order, answer.clone()),
            Change::Ended { order, how: Ending::Absent | Ending::Resolved } => {
                (*order, Answer::Unsent(String::new()))
            }
            Change::Ended { order, how: Ending::Rejected } => {
                (*order, Answer::Rejected("no reason was given".into()))
            }
            Change::Ended { order, .. } => (*order, Answer::Accepted),
            Change::Listed(listing) => (listing.id, Answer::Accepted),
            Change::Filled(checkrein_kernel::Fill { order: Some(order), .. }) => {
                (*order, Answer::Accepted)
            }
            _ => return,
        };
        // The answer to a later cancel or change says nothing of whether the order was placed.
        let is_about_placing = !matches!(change, Change::Answered { .. })
            || state.order(order).is_some_and(Order::may_not_exist);
        let awaits = |sent: &Sent| {
            sent.receipt == Receipt::Order(order, None)
                && (is_about_placing || sent.closing.is_some())
        };
        let Some(index) = self.0.iter().rposition(awaits) else { return };
        match self.0.get_mut(index) {
            // A close goes on even if its first step did not.
            Some(sent) if sent.closing.is_some() || !matches!(answer, Answer::Unsent(_)) => {
                sent.was_unknown = !matches!(change, Change::Answered { .. });
                sent.receipt = Receipt::Order(order, Some(answer));
            }
            _ => drop(self.0.remove(index)),
        }
    }
}
