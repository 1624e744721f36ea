//! An underlying's options.

use checkrein_brokers::{Feed, remote::Need};
use checkrein_market::{Date, OptionFilter, OptionQuote, Ratio, Right, Symbol};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Context, Failure, Server, fail, show,
    table::{Call, Reply},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct OptionsChain {
    /// The underlying
    #[schemars(with = "String")]
    symbol: Symbol,
    #[schemars(with = "String", extend("enum" = ["call", "put"]))]
    right: Right,
    /// Without its sign; 0.5 by default
    #[schemars(range(min = 0, max = 1))]
    delta: Option<f64>,
    /// To expiry; 30 by default
    #[schemars(range(max = 1100))]
    min_days: Option<u16>,
    /// minDays + 90 by default
    #[schemars(range(max = 1100))]
    max_days: Option<u16>,
    #[schemars(range(min = 1, max = 200))]
    limit: Option<usize>,
}

impl Call for OptionsChain {
    const NAME: &str = "options_chain";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "A stock's options nearest to a delta, with quotes and open interest.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let Self { symbol, right, .. } = self;
        let first = self.min_days.unwrap_or(self.max_days.map_or(30, |last| last.min(30)));
        let days = (first, self.max_days.unwrap_or(first + 90));
        if days.0 > days.1 {
            fail!("minDays is more than maxDays");
        }
        let aim = self.delta.and_then(Ratio::from_f64).unwrap_or(Ratio::new(5, 1));
        let filter = OptionFilter { days, ..OptionFilter::around(aim) };
        let (mut chain, today) = read_chain(context, &filter, symbol, right)?;
        let (total, best) = (chain.len(), filter.select(&chain, today, |_| 1));
        chain.sort_by_key(|quote| quote.delta.map_or(Ratio::MAX, |it| (it.abs() - aim).abs()));
        chain.truncate(self.limit.unwrap_or(20));
        chain.sort_by_key(|quote| (quote.terms.expiry, quote.terms.strike));
        let mut lines = vec![format!(
            "{} of {total} {symbol} {right}s with {} to {} days, nearest to delta {aim}:",
            chain.len(),
            days.0,
            days.1
        )];
        lines.extend(chain.iter().map(|quote| describe(quote, today)));
        lines.push(match best {
            Ok(best) => format!("Best for one contract: {}", best.symbol),
            Err(why) => format!("None has {filter}; {why}."),
        });
        let contracts: Vec<_> = chain.iter().map(|quote| details(quote, today)).collect();
        let best = best.ok().map(|best| best.symbol);
        Ok(Reply::new(
            lines.join("\n"),
            json!({"symbol": symbol, "total": total, "best": best, "contracts": contracts}),
        ))
    }
}

/// The contracts within `filter`'s days, and the session that those count from. At night, that is
/// the next one.
pub(super) fn read_chain(
    context: &mut Context,
    filter: &OptionFilter,
    underlying: Symbol,
    right: Right,
) -> Result<(Vec<OptionQuote>, Date), Failure> {
    let now = context.now()?;
    let session = context.instrument(underlying)?.calendar.session_from(now);
    let today = session.map_or(now.utc_date(), |session| session.day);
    let query = filter.query(underlying, right, today);
    Ok((context.tapes()?.chain(&query, Need::patient())?, today))
}

pub(super) fn describe(quote: &OptionQuote, today: Date) -> String {
    let OptionQuote { symbol, terms, bid, ask, .. } = quote;
    format!(
        "{symbol} ({} {} {}, {} days): {bid} x {ask}{}{}{}",
        terms.expiry,
        terms.strike,
        terms.right,
        quote.days_left(today),
        show::optional(", delta ", quote.delta.map(|delta| format!("{:.2}", delta.to_f64()))),
        show::optional(
            ", IV ",
            quote.implied_volatility.map(|it| format!("{:.0}%", it.to_f64() * 100.0))
        ),
        show::optional(", open interest ", quote.open_interest),
    )
}

pub(super) fn details(quote: &OptionQuote, today: Date) -> Value {
    let OptionQuote { symbol, terms, bid, ask, at, delta, .. } = quote;
    json!({
        "contractId": symbol, "right": terms.right, "expiry": terms.expiry, "strike": terms.strike,
        "days": quote.days_left(today), "bid": bid, "ask": ask, "quotedAt": at, "delta": delta,
        "impliedVolatility": quote.implied_volatility, "openInterest": quote.open_interest,
    })
}
