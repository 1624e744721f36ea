//! An option chain. Quotes and greeks come from the data host, and open interest from the trading host.

use std::collections::HashMap;

use checkrein_market::{ChainQuery, OptionQuote, OptionTerms, Ratio};
use checkrein_net::Request;
use serde::Deserialize;

use super::{Alpaca, api::forbidden, prices::WireQuote, wire::Quantity};
use crate::remote::{CallError, Need};

#[derive(Deserialize)]
struct Contracts {
    option_contracts: Vec<Contract>,
}

#[derive(Deserialize)]
struct Contract {
    symbol: String,
    tradable: bool,
    size: Quantity,
    open_interest: Option<Quantity>,
}

#[derive(Deserialize)]
struct Snapshots {
    snapshots: HashMap<String, Snapshot>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Snapshot {
    latest_quote: Option<WireQuote>,
    greeks: Option<Greeks>,
    implied_volatility: Option<Ratio>,
}

#[derive(Deserialize)]
struct Greeks {
    delta: Ratio,
}

impl Alpaca {
    /// Only standard contracts: one that was adjusted delivers something other than 100 shares.
    pub(super) fn read_chain(
        &self,
        query: &ChainQuery,
        need: Need,
    ) -> Result<Vec<OptionQuote>, CallError> {
        let underlying = query.underlying;
        let contracts = narrowed("/v2/options/contracts", query)
            .query("underlying_symbols", underlying)
            .query("limit", 10_000);
        let contracts: Vec<Contracts> =
            self.trading.pages(&contracts, need)?.ok_or_else(forbidden)?;
        let snapshots = narrowed(&format!("/v1beta1/options/snapshots/{underlying}"), query)
            .query("limit", 1000);
        let snapshots: Vec<Snapshots> = self.data.pages(&snapshots, need)?.ok_or_else(forbidden)?;
        let snapshots: HashMap<_, _> =
            snapshots.into_iter().flat_map(|page| page.snapshots).collect();
        let contracts = contracts.into_iter().flat_map(|page| page.option_contracts);
        let quote = |contract: Contract| {
            let (symbol, snapshot) =
                (contract.symbol.parse().ok()?, snapshots.get(&contract.symbol)?);
            let quote = snapshot.latest_quote?.of_option()?;
            Some(OptionQuote {
                symbol,
                terms: OptionTerms::of(symbol).filter(|terms| terms.root == underlying)?,
                bid: quote.bid,
                ask: quote.ask,
                at: quote.at,
                delta: snapshot.greeks.as_ref().map(|greeks| greeks.delta),
                implied_volatility: snapshot.implied_volatility,
                open_interest: contract.open_interest.map(Quantity::whole),
            })
        };
        Ok(contracts.filter(|it| it.tradable && it.size.whole() == 100).filter_map(quote).collect())
    }
}

/// Without a last expiry, Alpaca lists only those of the coming week.
fn narrowed(path: &str, query: &ChainQuery) -> Request {
    let request = Request::get(path)
        .query("type", query.right)
        .query("expiration_date_gte", query.expiries.start())
        .query("expiration_date_lte", query.expiries.end());
    query.strike.iter().fold(request, |request, strike| {
        request.query("strike_price_gte", strike).query("strike_price_lte", strike)
    })
}
