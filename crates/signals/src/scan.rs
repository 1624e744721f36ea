//! What every strategy makes of one bar.

use std::fmt::Display;

use checkrein_market::{Side, StrategyName, Symbol, Time, Timeframe};
use serde::Serialize;

use crate::{
    Check, Evaluator, MarketRead, Mtf, Regime, Signal, SignalKind, Status, Strategy, Trend, WhyNot,
    evaluator::Rows,
    text::{any_direction, joined},
};

const SIDES: [Side; 2] = [Side::Buy, Side::Sell];

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Scan {
    pub symbol: Symbol,
    pub timeframe: Timeframe,
    /// The bar's stamp.
    pub time: Time,
    pub closed_at: Time,
    pub close: f64,
    pub regime: Option<Regime>,
    pub trend: Trend,
    /// In the order that the strategies were given.
    pub verdicts: Vec<Verdict>,
}

impl Scan {
    pub fn candidates(&self) -> impl Iterator<Item = (&Verdict, &Signal)> {
        self.verdicts.iter().filter_map(|verdict| Some((verdict, verdict.signal.as_ref()?)))
    }

    pub fn verdict(&self, strategy: StrategyName) -> Option<&Verdict> {
        self.verdicts.iter().find(|verdict| verdict.strategy == strategy)
    }
}

/// One strategy at one bar. It has either a `signal` or at least one `why_not`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub strategy: StrategyName,
    pub status: Status,
    pub timeframe: Timeframe,
    pub kind: SignalKind,
    pub mtf: Mtf,
    /// Whether it is enabled, and meant for this instrument and timeframe.
    pub applies: bool,
    /// The side whose rules hold, whether or not that makes a candidate.
    #[serde(serialize_with = "any_direction")]
    pub fired: Option<Side>,
    pub signal: Option<Signal>,
    /// For a policy's candidate, the strategy that fired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub component: Option<StrategyName>,
    pub in_session: bool,
    pub in_regime: bool,
    /// Whether the trend rule lets it buy. Always so for a reversal strategy.
    pub trend_allows_long: bool,
    pub trend_allows_short: bool,
    pub why_not: Vec<WhyNot>,
    /// For a candidate, the other candidates on its side. Policies do not count.
    pub with: Vec<StrategyName>,
    pub against: Vec<StrategyName>,
}

impl Verdict {
    pub fn trend_allows(&self, side: Side) -> bool {
        match side {
            Side::Buy => self.trend_allows_long,
            Side::Sell => self.trend_allows_short,
        }
    }

    /// All of `why_not`, on one line.
    pub fn reasons(&self) -> impl Display {
        joined(&self.why_not, "; ")
    }
}

impl Evaluator<'_> {
    /// The last bar. `None` if there are no bars.
    pub fn scan<'s>(&self, strategies: impl IntoIterator<Item = &'s Strategy>) -> Option<Scan> {
        self.scan_at(self.last_row()?, strategies)
    }

    /// What [`scan`](Self::scan) would give if the bars ended at `row`.
    pub fn scan_at<'s>(
        &self,
        row: usize,
        strategies: impl IntoIterator<Item = &'s Strategy>,
    ) -> Option<Scan> {
        let bar = self.bars.get(row)?;
        let mut scan = Scan {
            symbol: self.instrument.symbol,
            timeframe: self.bars.timeframe(),
            time: bar.time,
            closed_at: self.days().close(self.bars, row)?,
            close: bar.close,
            regime: self.regime(row),
            trend: self.trend(row),
            verdicts: Vec::new(),
        };
        scan.verdicts = strategies.into_iter().map(|one| self.verdict(one, row, &scan)).collect();
        let voters = scan.candidates().filter(|(verdict, _)| verdict.kind != SignalKind::Policy);
        let votes: Vec<_> =
            voters.map(|(verdict, signal)| (verdict.strategy, signal.side)).collect();
        for verdict in &mut scan.verdicts {
            let Some(signal) = verdict.signal else { continue };
            let own = verdict.component.unwrap_or(verdict.strategy);
            for &(name, side) in votes.iter().filter(|&&(name, _)| name != own) {
                if side == signal.side { &mut verdict.with } else { &mut verdict.against }
                    .push(name);
            }
        }
        Some(scan)
    }

    /// For each of `strategy`'s `signals`, whether a scan of `others` lists any `against` it.
    pub fn opposed<'s>(
        &self,
        strategy: &Strategy,
        signals: &[Signal],
        others: impl IntoIterator<Item = &'s Strategy>,
    ) -> Vec<bool> {
        let rows: Vec<_> = signals.iter().map(|signal| signal.row).collect();
        let mut opposed = vec![false; signals.len()];
        for other in others.into_iter().filter(|other| other.signal != SignalKind::Policy) {
            // A strategy fires on one side only, so it cannot be against itself.
            if other.name == strategy.name {
                continue;
            }
            for vote in self.signals_at(other, &Rows::Listed(&rows)) {
                let index = rows.partition_point(|&row| row < vote.row);
                if let Some((signal, opposed)) = signals.get(index).zip(opposed.get_mut(index)) {
                    *opposed |= vote.side != signal.side;
                }
            }
        }
        opposed
    }

    /// Every comparison of one side's rules and of the filters, whether it holds or not.
    pub fn explain(&self, strategy: &Strategy, side: Side, row: usize) -> Vec<Check> {
        let Some(rules) = strategy.logic.rules.get(side) else { return Vec::new() };
        let conditions = rules.iter().chain(&strategy.logic.filters);
        conditions.flat_map(|condition| self.checks(condition, row, true)).collect()
    }

    fn verdict(&self, strategy: &Strategy, row: usize, scan: &Scan) -> Verdict {
        let signal = self.signals_in(strategy, row..row + 1).pop();
        let misfit = self.misfit(strategy);
        let allows = |side| strategy.mtf == Mtf::Reversal || scan.trend.allows(side);
        let fits = |regime: Regime| regime.fits(&strategy.regimes);
        let mut verdict = Verdict {
            strategy: strategy.name,
            status: strategy.status,
            timeframe: strategy.timeframe,
            kind: strategy.signal,
            mtf: strategy.mtf,
            applies: misfit.is_none(),
            fired: signal.map(|signal| signal.side),
            signal,
            component: signal.filter(|s| s.component.is_some()).map(|s| s.fired_by(strategy)),
            in_session: self.in_session(strategy, row),
            in_regime: scan.regime.map_or(strategy.regimes.is_empty(), fits)
                && (misfit.is_some() || self.against_market(strategy, row).is_none()),
            trend_allows_long: allows(Side::Buy),
            trend_allows_short: allows(Side::Sell),
            why_not: misfit.into_iter().collect(),
            with: Vec::new(),
            against: Vec::new(),
        };
        if verdict.applies && signal.is_none() {
            verdict.fired = self.trigger(strategy, row, &mut verdict.why_not);
            let obstacles = self.obstacles(strategy, row, scan, &verdict);
            verdict.why_not.extend(obstacles);
        }
        verdict
    }

    /// The side that fired, or else the reasons that none did.
    fn trigger(&self, strategy: &Strategy, row: usize, why_not: &mut Vec<WhyNot>) -> Option<Side> {
        let is_supplied = |&symbol: &Symbol| {
            symbol == self.instrument.symbol
                || self.others.iter().any(|(_, of)| of.symbol == symbol)
        };
        let absent = strategy.other_symbols().iter().filter(|symbol| !is_supplied(symbol));
        why_not.extend(absent.map(|&symbol| WhyNot::OtherSymbol { symbol }));
        if let Some(policy) = &strategy.policy {
            let first = self.first_of_components(strategy, &Rows::Listed(&[row])).pop();
            why_not.extend(
                first
                    .is_none()
                    .then(|| WhyNot::Components { strategies: policy.strategies.clone() }),
            );
            return first.map(|signal| signal.side);
        }
        if let Some((side, _)) =
            self.fired(strategy, &Rows::Listed(&[row])).iter().find(|(_, rows)| !rows.is_empty())
        {
            return Some(*side);
        }
        let first_failure = |side| {
            let rules = strategy.logic.rules.get(side)?;
            let failed = rules.iter().find(|rule| !self.holds(rule, row))?;
            Some(WhyNot::Rule { side, checks: self.checks(failed, row, false) })
        };
        match (strategy.signal, SIDES.map(first_failure)) {
            (SignalKind::Manual, _) => why_not.push(WhyNot::Manual),
            (_, [None, None]) => why_not.push(WhyNot::BothSides),
            (_, failures) => why_not.extend(failures.into_iter().flatten()),
        }
        None
    }

    /// What stands between a trigger and a candidate.
    fn obstacles(
        &self,
        strategy: &Strategy,
        row: usize,
        scan: &Scan,
        verdict: &Verdict,
    ) -> Vec<WhyNot> {
        let mut why_not = Vec::new();
        if !verdict.in_session {
            why_not.push(WhyNot::Session { sessions: strategy.sessions.clone() });
        }
        let needs = &strategy.regimes;
        if !scan.regime.map_or(needs.is_empty(), |regime| regime.fits(needs)) {
            why_not.push(WhyNot::Regime { needs: needs.clone(), found: scan.regime });
        }
        why_not.extend(self.against_market(strategy, row));
        let filters = strategy.logic.filters.iter();
        let checks: Vec<_> = filters.flat_map(|filter| self.checks(filter, row, false)).collect();
        if !checks.is_empty() {
            why_not.push(WhyNot::Filter { checks });
        }
        let Some(side) = verdict.fired else { return why_not };
        let opposed = scan.trend.prevailing.filter(|_| !verdict.trend_allows(side));
        why_not.extend(opposed.map(|prevailing| WhyNot::Trend { prevailing }));
        why_not.extend(self.bad_terms(strategy, side, row));
        why_not
    }

    pub(crate) fn against_market(&self, strategy: &Strategy, row: usize) -> Option<WhyNot> {
        let rule = strategy.market.as_ref().filter(|rule| !self.market_allows(rule, row))?;
        let found = self.market_move(rule, row).map(|moved| MarketRead::new(rule, moved));
        Some(WhyNot::Market { symbol: rule.symbol, needs: rule.allow.clone(), found })
    }

    /// What is wrong with the entry, the stop or the target that `side` would have.
    pub(crate) fn bad_terms(&self, strategy: &Strategy, side: Side, row: usize) -> Option<WhyNot> {
        let terms = self.terms(strategy, side, &[row]).next()?;
        let flaw = match strategy.signal {
            SignalKind::Policy => terms.target(strategy).err(),
            _ => terms.signal(strategy, row, side).err(),
        };
        Some(terms.why_not(flaw?))
    }
}
