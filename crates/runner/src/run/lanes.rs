//! Which bars a run watches, and which strategies it acts on.

use std::{collections::BTreeSet, fmt};

use checkrein_kernel::Mandate;
use checkrein_market::{Duration, Instrument, StrategyName, Symbol, Time, Timeframe};
use checkrein_signals::{Library, SignalKind, Status, Strategy};
use checkrein_store::Realm;
use checkrein_tools::{Context, Failure, Strategies, fail, show};

use super::Settings;

/// How long after its close an intraday bar is still acted on.
const FRESH: Duration = Duration::minutes(10);

/// One symbol's bars of one length.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Lane {
    pub(crate) instrument: Instrument,
    pub(crate) timeframe: Timeframe,
}

impl Lane {
    pub(crate) fn pair(self) -> (Instrument, Timeframe) {
        (self.instrument, self.timeframe)
    }

    pub(crate) fn close_of(self, stamp: Time) -> Time {
        self.instrument.calendar.bar_span(stamp, self.timeframe).1
    }

    /// Whether a bar after the one that closed at `seen` could be acted on by `now`.
    pub(crate) fn may_have_news(self, seen: Option<Time>, now: Time) -> bool {
        let Some(session) = self.instrument.calendar.session_at(now) else { return false };
        let is_past = |seen: Time| match self.timeframe {
            Timeframe::Intraday(_) => {
                seen + self.timeframe.duration() <= now || seen < session.open
            }
            Timeframe::Day | Timeframe::Week => {
                let next = self.instrument.calendar.session_from(seen);
                next.is_none_or(|next| next.close <= now)
            }
        };
        seen.is_none_or(is_past)
    }

    /// Whether the bar that closed at `closed` is to be acted on at `now`. A daily bar keeps
    /// through the session that follows it.
    pub(crate) fn is_fresh(self, closed: Time, now: Time) -> bool {
        let next = self.instrument.calendar.session_from(closed);
        next.is_some_and(|next| {
            next.contains(now)
                && (!self.timeframe.is_intraday() || (next.open <= closed && now - closed <= FRESH))
        })
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.instrument.symbol, self.timeframe)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Watch {
    pub(crate) lanes: Vec<Lane>,
    /// In order of preference.
    pub(crate) strategies: Vec<StrategyName>,
    pub(crate) shortest: Timeframe,
}

impl Watch {
    pub(crate) fn of(
        context: &mut Context,
        library: &Library,
        mandate: &Mandate,
        settings: &Settings,
    ) -> Result<Self, Failure> {
        let markets = markets(context, mandate, &settings.symbols)?;
        let strategies = match settings.strategies.as_slice() {
            [] if mandate.is_real() => accepted(context, library)?,
            [] => usual(library, &markets)?,
            names => named(library, names, &markets)?,
        };
        let lanes_of = |market: &Market| {
            let fitting = strategies.iter().filter(|strategy| market.suits(strategy));
            let timeframes: BTreeSet<_> = fitting.map(|strategy| strategy.timeframe).collect();
            let instrument = market.instrument;
            timeframes.into_iter().map(move |timeframe| Lane { instrument, timeframe })
        };
        let lanes: Vec<_> = markets.iter().flat_map(lanes_of).collect();
        let Some(shortest) = lanes.iter().map(|lane| lane.timeframe).min() else {
            fail!(
                "no strategy is meant for {}; `checkrein strategies list` shows what each needs, and \
                 --strategy names one",
                show::listed(markets.iter().take(10), "this account")
            )
        };
        let strategies = strategies.iter().map(|strategy| strategy.name).collect();
        Ok(Self { lanes, strategies, shortest })
    }
}

/// An instrument, and its finest bars if they are fixed.
pub(crate) struct Market {
    pub(crate) instrument: Instrument,
    pub(crate) finest: Option<Timeframe>,
}

impl Market {
    fn suits(&self, strategy: &Strategy) -> bool {
        strategy.status != Status::Disabled
            && strategy.covers(&self.instrument)
            && self.finest.is_none_or(|finest| finest.divides(strategy.timeframe))
    }
}

impl fmt::Display for Market {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.instrument.symbol)?;
        self.finest.iter().try_for_each(|finest| write!(f, " on {finest} bars"))
    }
}

fn markets(
    context: &mut Context,
    mandate: &Mandate,
    asked: &[Symbol],
) -> Result<Vec<Market>, Failure> {
    let allowed = || mandate.instruments.iter().chain(&mandate.options_on).copied();
    if let Some(symbol) = asked.iter().find(|&&symbol| allowed().all(|other| other != symbol)) {
        fail!("the mandate does not let this account trade {symbol}; add it to `instruments`");
    }
    let is_simulated = context.home()?.realm() == Realm::Simulated;
    let (stored, mut markets) = (context.tapes()?.symbols(), Vec::<Market>::new());
    for symbol in allowed().filter(|symbol| asked.is_empty() || asked.contains(symbol)) {
        let finest = stored.get(&symbol).copied().filter(|_| is_simulated);
        let is_new = markets.iter().all(|market| market.instrument.symbol != symbol);
        if is_new && (finest.is_some() || !is_simulated) {
            markets.push(Market { instrument: context.instrument(symbol)?, finest });
        }
    }
    Ok(markets)
}

fn named<'a>(
    library: &'a Library,
    names: &[String],
    markets: &[Market],
) -> Result<Vec<&'a Strategy>, Failure> {
    let mut strategies = Vec::<&Strategy>::new();
    for name in names {
        let strategy = Strategies::find(library, name)?;
        if !markets.iter().any(|market| market.suits(strategy)) {
            fail!(
                "{name} is disabled, or is not meant for {}; `checkrein strategies list` shows what it needs",
                show::listed(markets.iter().take(10), "this account")
            );
        }
        if strategies.iter().all(|earlier| earlier.name != strategy.name) {
            strategies.push(strategy);
        }
    }
    Ok(strategies)
}

fn accepted<'a>(context: &Context, library: &'a Library) -> Result<Vec<&'a Strategy>, Failure> {
    let activated = context.strategies().activated()?;
    let is_accepted =
        |strategy: &&Strategy| activated.get(&strategy.name) == Some(&Strategies::hash(strategy));
    let accepted: Vec<_> = library.valid().filter(is_accepted).collect();
    if accepted.is_empty() {
        fail!(
            "this account is real, and no strategy is active; see `checkrein strategies activate`"
        );
    }
    Ok(accepted)
}

/// The desk's own strategies, or if none suits these markets, the bundled ones.
pub(crate) fn usual<'a>(
    library: &'a Library,
    markets: &[Market],
) -> Result<Vec<&'a Strategy>, Failure> {
    // Otherwise a slip in the one strategy that was meant would have all the bundled ones traded.
    if let Some(invalid) =
        library.all().find_map(|(name, one)| one.err().filter(|_| !library.is_bundled(name)))
    {
        fail!(
            "a strategy has errors; mend it, or name the ones to trade with --strategy\n{invalid}"
        );
    }
    let suited = library.valid().filter(|strategy| markets.iter().any(|one| one.suits(strategy)));
    let (mut bundled, own): (Vec<_>, Vec<_>) =
        suited.partition(|strategy| library.is_bundled(strategy.name.as_str()));
    // Policies repeat the others' signals, and the one-minute strategies fire all the time.
    bundled.retain(|one| one.signal == SignalKind::Rules && one.timeframe != Timeframe::MINUTE);
    // Stored bars come with no option chain.
    bundled.retain(|one| one.option.is_none() || markets.iter().all(|it| it.finest.is_none()));
    // Daily and intraday strategies hold for such different times that they are not mixed unasked.
    if bundled.iter().any(|strategy| strategy.timeframe.is_intraday()) {
        bundled.retain(|strategy| strategy.timeframe.is_intraday());
    }
    Ok(if own.is_empty() { bundled } else { own })
}
