//! Gathers what the kernel needs to know about options: a strategy's rolls, and what to roll into.

use checkrein_brokers::remote::Need;
use checkrein_kernel::{OptionTrade, Proposal, Replacement, roll_budget, rolls_due};
use checkrein_market::{Contract, Duration, Instrument, OptionQuote, Right, Time};

use crate::Turn;

/// A chain takes several calls, so what was found in one stands for this long.
const SEARCH_LIFE: Duration = Duration::minutes(1);

/// The chains that this process has lately read for contracts that are due to roll.
#[derive(Debug, Default)]
pub(crate) struct Searches(Vec<Search>);

#[derive(Debug)]
struct Search {
    from: Contract,
    at: Time,
    found: Option<OptionQuote>,
}

impl Searches {
    fn of(&self, contract: Contract) -> Option<&Search> {
        self.0.iter().find(|search| search.from == contract)
    }
}

impl Turn<'_> {
    /// Adds the facts of an entry whose exits are on the underlying.
    pub(crate) fn prepare_option(&mut self, proposal: &Proposal, instrument: &Instrument) {
        let terms =
            instrument.option_terms().filter(|_| proposal.bracket.on_underlying().is_some());
        let Some(terms) = terms else { return };
        self.watch(terms.root.into());
        // The delta is only for the record, so an entry does not depend on it.
        let chain = self.wiring.feed.chain(&terms.into(), Need::glance()).unwrap_or_default();
        let quote = chain.iter().find(|quote| quote.symbol == instrument.symbol);
        self.facts.options.delta = quote.and_then(|quote| quote.delta);
        // The desk is read apart from the gate's own reading of it, and may change in between.
        let rolls = proposal.setup.and_then(|name| self.wiring.setups.rolls(name));
        self.facts.options.rolls = rolls.filter(|it| it.activated || !self.mandate.is_real());
    }

    pub(crate) fn find_replacements(&mut self) {
        let now = self.facts.now;
        self.account.searches.0.retain(|search| now - search.at < SEARCH_LIFE);
        let due: Vec<_> = rolls_due(self.state(), &self.facts, &self.mandate).cloned().collect();
        for option in due {
            let from = option.contract;
            if self.account.searches.of(from).is_none() {
                let found = self.replacement(&option);
                self.account.searches.0.push(Search { from, at: now, found });
            }
            if let Some(OptionQuote { symbol, delta, .. }) =
                self.account.searches.of(from).and_then(|it| it.found)
            {
                self.watch(symbol.into());
                self.facts.options.replacements.push(Replacement {
                    from,
                    to: symbol.into(),
                    delta,
                });
            }
        }
    }

    /// The best contract that costs less than the one held would fetch, and fits the limit on risk.
    fn replacement(&self, option: &OptionTrade) -> Option<OptionQuote> {
        let (filter, market) = (option.rules.as_ref()?.into, self.facts.market(option.contract)?);
        let (today, bid) = (market.session?.day, market.quote?.bid);
        let held = self.state().position(option.contract)?.lot.units();
        let query = filter.query(option.underlying, Right::for_side(option.side), today);
        let chain = self.wiring.feed.chain(&query, Need::report()).ok()?;
        let Instrument { point_value, fee_per_side, .. } = market.instrument;
        let budget = roll_budget(self.state(), &self.facts, &self.mandate, option);
        let risk = |ask| (point_value.value(ask, 1) + fee_per_side * 2) * held.into();
        let fits = |quote: &OptionQuote| quote.ask < bid && risk(quote.ask) <= budget;
        filter.select(&chain, today, |quote| if fits(quote) { held } else { 0 }).ok()
    }
}
