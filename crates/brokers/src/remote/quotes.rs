//! The latest quote of each contract, which all processes of a home share.

use std::path::PathBuf;

use checkrein_kernel::Quote;
use checkrein_market::{Contract, Time};
use checkrein_store::{Durability, Home};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct SharedQuote {
    format: u32,
    pub(super) quote: Option<Quote>,
    /// When a socket last brought it, or the broker was last asked.
    pub(super) checked: Time,
}

impl SharedQuote {
    pub(super) fn read(home: &Home, contract: Contract) -> Self {
        let shared: Option<Self> = home.disk().read_json(&path(home, contract)).ok().flatten();
        shared.filter(|shared| shared.format == FORMAT).unwrap_or_default()
    }

    /// Shares `quote` unless a later one is known, and returns whichever stands.
    pub(super) fn offer(
        home: &Home,
        contract: Contract,
        quote: Option<Quote>,
        now: Time,
    ) -> Option<Quote> {
        // One that is dated in the future would otherwise stand for ever.
        let known = Self::read(home, contract).quote.filter(|known| known.at <= now);
        let quote = known.into_iter().chain(quote).max_by_key(|quote| quote.at);
        let shared = Self { format: FORMAT, quote, checked: now };
        // Each process then asks for itself.
        let _ = home.disk().write_json(&path(home, contract), &shared, Durability::Cache);
        quote
    }
}

fn path(home: &Home, contract: Contract) -> PathBuf {
    home.path().join("quotes").join(format!("{contract}.json"))
}

/// Whatever was last shared, however old.
pub(crate) fn shared_quote(home: &Home, contract: Contract) -> Option<Quote> {
    SharedQuote::read(home, contract).quote
}
