//! The tools of the `broker` server. Every order among them goes through a turn, and so the gate.

mod accounts;
mod connector;
mod contracts;
mod manage;
mod outcome;
mod past;
mod place;
pub(crate) mod unproven;

pub(crate) use self::{
    accounts::{
        GetAccountSnapshot, GetServerConfig, GetTicket, ListAccounts, ListOpenOrders,
        ListOpenPositions,
    },
    connector::ConnectorRegister,
    contracts::{GetBars, GetContract, GetQuote, ListAvailableContracts, SearchContracts},
    manage::{CancelOrder, ClosePosition, ModifyOrder, PartialClosePosition},
    outcome::{reply, took_effect},
    past::{GetPerformance, SearchOrders, SearchTrades},
    place::PlaceOrder,
};
