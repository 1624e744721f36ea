//! The clock, the prices and the signals of a [`World`].

use checkrein_kernel::{Change, Market, Quote, Setup, Signal, Trend};
use checkrein_market::{
    Calendar, Contract, Duration, Instrument, Kind, MarketMove, MarketRule, Price, Ratio, Side,
    StrategyName, Symbol, Time, Timeframe,
};

use super::{Stage, World};

const DAY: Duration = Duration::hours(24);
/// All of a premium is at risk, so at a stock's price no mandate would admit an option.
const PREMIUMS_IN_A_PRICE: u32 = 50;

impl World {
    /// Has a quote for `contract` from here on.
    pub(super) fn watch(&mut self, stage: Stage<'_>, contract: Contract) {
        if self.facts.market(contract).is_none() {
            let (instrument, now) = (stage.terms.catalog.get(contract.symbol), self.facts.now);
            let ticks = match instrument.kind {
                Kind::Option => stage.setting.price_ticks.div_ceil(PREMIUMS_IN_A_PRICE),
                Kind::Future | Kind::Stock => stage.setting.price_ticks,
            };
            let quote = Some(Quote::last(instrument.tick * ticks.into(), now));
            self.facts.markets.push(Market { quote, ..Market::new(contract, instrument, now) });
        }
    }

    pub(super) fn instrument(&self, contract: Contract) -> Option<Instrument> {
        Some(self.facts.market(contract)?.instrument)
    }

    pub(super) fn price(&self, contract: Contract) -> Option<Price> {
        Some(self.facts.market(contract)?.quote?.bid)
    }

    pub(super) fn move_price(&mut self, contract: Contract, ticks: i32) {
        *self.moved.entry(contract.symbol).or_default() += i64::from(ticks);
        self.moved.retain(|_, ticks| *ticks != 0);
        let market = self.facts.markets.iter_mut().find(|market| market.contract == contract);
        let Some(Market { quote: Some(quote), instrument, .. }) = market else { return };
        let price = quote.bid + instrument.tick * ticks.into();
        *quote = Quote::last(price, quote.at);
        self.trigger_stops(contract, price);
    }

    pub(super) fn set_clock(&mut self, now: Time) {
        self.facts.now = now;
        for market in &mut self.facts.markets {
            market.quote = market.quote.map(|quote| Quote { at: now, ..quote });
            if market.session.is_none_or(|session| session.close <= now) {
                market.session = market.instrument.calendar.session_from(now);
            }
        }
    }

    /// Goes to the hour at which the comparison began, on the next day that trades.
    pub(super) fn pass_the_night(&mut self, stage: Stage<'_>) {
        let (calendar, start) =
            (stage.terms.mandate.calendar.unwrap_or_default(), stage.setting.at);
        let later = std::iter::successors(Some(start), |&time| Some(time + DAY));
        let mut week = later.skip_while(|&time| time <= self.facts.now).take(7);
        let Some(morning) =
            week.find(|&time| calendar.session(calendar.trading_day(time)).is_some())
        else {
            return;
        };
        // The day ends on its last quotes, as it does for a watcher.
        if let Some(today) = self.state.day.span.filter(|today| today.close <= morning) {
            self.expire_entries();
            self.facts.now = today.close;
            self.do_duties(stage);
        }
        self.set_clock(morning);
    }

    /// Gives an entry the plan and the signal that the mandate asks for. Returns the setup to name.
    pub(super) fn satisfy_discipline(
        &mut self,
        stage: Stage<'_>,
        symbol: Symbol,
        side: Side,
    ) -> Option<StrategyName> {
        let rules = || stage.terms.mandate.in_force().map(|mandate| &mandate.discipline);
        if rules().any(|rules| rules.plan_first.is_some()) {
            self.record(Change::Planned { symbol });
        }
        let market = rules().find_map(|rules| rules.market.as_ref());
        self.facts.market_move = market.and_then(|rule| allowed_move(rule, self.facts.now));
        let name = rules().any(|rules| rules.needs_setup()).then(|| "any".parse().ok())??;
        let (timeframe, at, fired) = (Timeframe::MINUTE, self.facts.now, Some(side));
        let signal =
            Signal { timeframe, at, fired, opposed: false, in_session: true, in_regime: true };
        self.facts.setup = Some(Setup {
            name,
            timeframe,
            disabled: false,
            activated: true,
            covers_symbol: true,
            manual: false,
            reversal: false,
            regime_gate: true,
            max_risk: None,
            exit_rules: None,
            episode_days: None,
            signal_day: None,
            signal: Some(signal),
            trend: Some(Trend { at, allows_long: true, allows_short: true }),
        });
        Some(name)
    }
}

/// A move of the whole market, up to the last close, in which `rule` allows entries.
fn allowed_move(rule: &MarketRule, now: Time) -> Option<MarketMove> {
    let (symbol, days, day) = (rule.symbol, rule.days, Calendar::UsStocks.last_closed(now)?.day);
    let changes = (0..500).flat_map(|tenths| [tenths, -tenths]).map(|tenths| Ratio::new(tenths, 1));
    let calm_and_wild = |change| {
        [0, 1000].map(|percent| MarketMove {
            symbol,
            days,
            day,
            change,
            volatility: Ratio::new(percent, 0),
        })
    };
    changes.flat_map(calm_and_wild).find(|moved| rule.allows(moved))
}
