//! What the owner can grant by typing a reserved prompt, and the tools that spend it.
//!
//! A grant names the very text or ticket that existed when the owner typed, so nothing that an
//! agent does later in the turn can change what was accepted.

use checkrein_brokers::ConnectorName;
use checkrein_kernel::{Action, Proposal, TicketId};
use checkrein_market::{Contract, Side, StrategyName};
use checkrein_research::{
    Name,
    trail::{BrainAction, BrainChange},
};
use checkrein_store::Digest;
use checkrein_trading::AccountRef;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    Context, Failure, PROOF, Role, Server, Strategies, Tool, broker, fail, research, show,
    table::{Call, Reply},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Activate { name: StrategyName, hash: Digest },
    Approve { account_id: u64, ticket: TicketId, proposal: Proposal },
    Brain(BrainChange),
    Register { name: ConnectorName },
}

/// The owner's own words for a ticket.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Terms {
    pub ticket: Option<TicketId>,
    pub side: Side,
    pub size: u32,
    pub contract: Contract,
}

impl Terms {
    fn describe(self, id: TicketId, proposal: &Proposal) -> bool {
        self.ticket.is_none_or(|ticket| ticket == id)
            && (self.side, self.size) == (proposal.side, proposal.size)
            && (self.contract == proposal.contract
                || self.contract == proposal.contract.symbol.into())
    }
}

impl Grant {
    /// For the strategy's text as it is now.
    pub fn activate(context: &Context, name: StrategyName) -> Result<Self, Failure> {
        let library = context.strategies().library()?;
        Ok(Self::Activate {
            name,
            hash: Strategies::hash(Strategies::find(&library, name.as_str())?),
        })
    }

    /// For the Brain's text as it is now.
    pub fn brain(context: &mut Context, action: BrainAction, name: &Name) -> Result<Self, Failure> {
        Ok(Self::Brain(context.trail()?.plan_brain(action, name)?))
    }

    /// For the one waiting ticket that `terms` describe.
    pub fn approve(context: &mut Context, terms: Terms) -> Result<Self, Failure> {
        let (harness, mut matching, mut has_real) = (context.harness()?, Vec::new(), false);
        for name in harness.account_names()? {
            if AccountRef::Name(&name).find(&harness.mandate()?.0)?.1.is_real() {
                has_real = true;
                continue;
            }
            let turn = harness.turn(AccountRef::Name(&name))?;
            let waiting = turn.state().tickets.iter().filter(|ticket| !ticket.approved);
            for ticket in waiting.filter(|ticket| terms.describe(ticket.id, &ticket.proposal)) {
                let (account_id, proposal) = (turn.mandate().id, ticket.proposal);
                matching.push(Self::Approve { account_id, ticket: ticket.id, proposal });
            }
        }
        match (matching.pop(), matching.is_empty()) {
            (Some(grant), true) => Ok(grant),
            (Some(_), false) => {
                fail!("several tickets have those terms; put one's number before the side")
            }
            (None, _) if has_real => {
                fail!("no paper or practice ticket has those terms, and {NOT_REAL}")
            }
            (None, _) => fail!("no waiting ticket has that side, size and symbol"),
        }
    }

    /// The tool, and the arguments, that spend it.
    pub fn call(&self) -> (&'static str, Value) {
        match self {
            Self::Activate { name, .. } => (StrategiesActivate::NAME, json!({"name": name})),
            Self::Register { name } => (broker::ConnectorRegister::NAME, json!({"name": name})),
            Self::Brain(BrainChange { action, name, .. }) => {
                (research::BrainChange::NAME, json!({"action": action, "name": name}))
            }
            Self::Approve { account_id, ticket, .. } => {
                (ApproveTicket::NAME, json!({"accountId": account_id, "ticketId": ticket}))
            }
        }
    }

    pub(crate) fn covers(&self, tool: &str, arguments: &Map<String, Value>) -> bool {
        let (granted, expected) = self.call();
        let mut arguments = arguments.clone();
        arguments.shift_remove(PROOF);
        let read = Tool::named(tool).and_then(|tool| tool.read(arguments).ok());
        tool == granted && read.is_some_and(|(arguments, _)| Value::Object(arguments) == expected)
    }
}

const NOT_REAL: &str = "a real account takes only `checkrein approve`, at the owner's own terminal";

/// What to tell an agent that calls such a tool unasked.
pub const NOT_GRANTED: &str = "the owner has not granted this call. They do so by beginning a prompt of their own \
    with `$checkrein-strategy NAME`, `$checkrein-approve SIDE SIZE SYMBOL`, `$checkrein-brain ACTION NAME` \
    or `$checkrein-build NAME`, which grants one matching call in that turn";

#[derive(Deserialize, JsonSchema)]
pub(crate) struct StrategiesActivate {
    #[schemars(with = "String")]
    name: StrategyName,
}

impl Call for StrategiesActivate {
    const NAME: &str = "strategies_activate";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Accepts a strategy's exact text for real money. It works once, in a turn that the owner began with `$checkrein-strategy NAME`.";
    const ROLES: &[Role] = &[Role::HeadManager];
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let Some(granted @ Grant::Activate { name, hash }) = context.grant.take() else {
            fail!("{NOT_GRANTED}");
        };
        if Grant::activate(context, self.name)? != granted {
            fail!(
                "{name} has changed since the owner named it; they must read it and name it again"
            );
        }
        context.strategies().set_activated(name, Some(hash))?;
        let text = format!("Activated {name}, hash {}, until its text changes.", hash.short());
        Ok(Reply::new(text, json!({"name": name, "hash": hash})))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ApproveTicket {
    account_id: u64,
    ticket_id: u32,
}

impl Call for ApproveTicket {
    const NAME: &str = "approve_ticket";
    const SERVER: Server = Server::Broker;
    const ABOUT: &str = "Sends a waiting ticket through the gate again. It works once, in a turn that the owner began with `$checkrein-approve SIDE SIZE SYMBOL`, and never for a real account.";
    const ROLES: &[Role] = &[Role::HeadManager];
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let Some(granted) = context.grant.take() else { fail!("{NOT_GRANTED}") };
        let (account_id, ticket) = (self.account_id, TicketId(self.ticket_id));
        let mut turn = context.harness()?.turn(AccountRef::Id(account_id))?;
        let proposal = turn.waiting_ticket(ticket)?.proposal;
        if granted != (Grant::Approve { account_id, ticket, proposal }) {
            fail!("{NOT_GRANTED}");
        }
        if turn.mandate().is_real() {
            fail!("{NOT_REAL}");
        }
        Ok(match turn.approve(ticket)? {
            Some(outcome) => broker::reply(&turn, &Action::Place(proposal), &outcome),
            None => Reply::new(
                format!(
                    "Approved, to pass the gate again at the next open: {}",
                    show::ticket(turn.waiting_ticket(ticket)?)
                ),
                json!({"success": true, "status": "approved", "ticketId": ticket}),
            ),
        })
    }
}
