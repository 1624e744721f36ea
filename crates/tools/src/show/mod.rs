//! Compact text and rows for things that both tools and the owner's commands show.

mod account;
mod option_row;
mod outcome;
pub mod story;
mod tracker;
mod trade_row;
mod words;

pub use self::{
    account::{account, account_json, authority, order, position, prop, refusal, ticket, trade},
    option_row::{OptionRow, RollRow},
    outcome::outcome,
    tracker::{Tracked, Tracker},
    trade_row::TradeRow,
    words::{bar_size, count, inert, lines, listed, optional},
};
