//! What the strategies make of the latest bars.

use std::path::PathBuf;

use checkrein_kernel::Plan;
use checkrein_market::{Instrument, Symbol};
use checkrein_setups::Planned;
use checkrein_signals::{Library, Scan, Status, Strategy, Verdict};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Context, Failure, Server, Strategies,
    bars_file::Chart,
    show,
    table::{Call, Reply},
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct StrategiesScan {
    /// A path from bars_fetch
    bars: PathBuf,
    #[schemars(with = "String")]
    symbol: Symbol,
    /// Only this strategy, in full, as JSON
    #[schemars(length(max = 48))]
    name: Option<String>,
    /// Every strategy in full, as JSON
    #[serde(default)]
    detail: bool,
    /// Save the result for the order gate
    #[serde(default)]
    record: bool,
}

impl Call for StrategiesScan {
    const NAME: &str = "strategies_scan";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Scans the last closed bar: the regime, the trend, each candidate with its stop and target, and why every other strategy is not one.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let library = context.strategies().library()?;
        let named =
            self.name.as_deref().map(|name| Strategies::find(&library, name)).transpose()?;
        let chart = Chart::read(context, &self.bars, None, Some(self.symbol))?
            .with_others(context, library.valid())?;
        let scan = chart.scan(library.valid())?;
        let report = Report {
            scan: &scan,
            library: &library,
            instrument: chart.instrument,
            standing: &context.standing(),
        };
        let checks = named.map(|strategy| {
            let explain = |side| chart.evaluator().explain(strategy, side, chart.bars.len() - 1);
            json!({"long": explain(checkrein_market::Side::Buy), "short": explain(checkrein_market::Side::Sell)})
        });
        let recorded =
            self.record.then(|| chart.record(context, &library, Some(&scan))).transpose()?;
        Ok(match named.and_then(|strategy| scan.verdict(strategy.name)) {
            Some(verdict) => Reply::json(json!({
                "symbol": scan.symbol, "time": scan.time, "closedAt": scan.closed_at, "close": scan.close, "regime": scan.regime,
                "trend": scan.trend, "verdict": verdict, "candidate": report.candidate(verdict), "checks": checks, "recorded": self.record,
            })),
            None if self.detail => Reply::json(report.json(self.record)),
            None => Reply::new(
                report.text() + &show::optional("\n", recorded),
                report.json(self.record),
            ),
        })
    }
}

struct Report<'a> {
    scan: &'a Scan,
    library: &'a Library,
    instrument: Instrument,
    standing: &'a dyn Fn(&Strategy) -> Status,
}

impl Report<'_> {
    fn strategy(&self, verdict: &Verdict) -> Option<&Strategy> {
        self.library.get(verdict.strategy.as_str())?.ok()
    }

    fn planned(&self, verdict: &Verdict) -> Option<Planned> {
        Planned::new(&self.instrument, verdict.signal.as_ref()?, self.scan.close)
    }

    fn broken(&self) -> impl Iterator<Item = (&str, String)> {
        self.library.all().filter_map(|(name, strategy)| Some((name, strategy.err()?.summary())))
    }

    fn candidate(&self, verdict: &Verdict) -> Option<Value> {
        let plan = self.planned(verdict)?.plan;
        Some(json!({
            "strategy": verdict.strategy, "side": plan.side.direction(), "entry": plan.entry, "stop": plan.stop(),
            "stopTicks": plan.stop_ticks, "risk": plan.dollars(plan.stop_ticks), "target": plan.target(), "targetTicks": plan.target_ticks,
            "exit": self.strategy(verdict)?.exit, "with": verdict.with, "against": verdict.against,
        }))
    }

    fn json(&self, recorded: bool) -> Value {
        let mut json = json!(self.scan);
        let candidates: Vec<_> =
            self.scan.verdicts.iter().filter_map(|verdict| self.candidate(verdict)).collect();
        let invalid: Vec<_> =
            self.broken().map(|(name, error)| json!({"name": name, "error": error})).collect();
        if let Some(object) = json.as_object_mut() {
            object.extend([
                ("candidates".into(), candidates.into()),
                ("invalid".into(), invalid.into()),
                ("recorded".into(), recorded.into()),
            ]);
        }
        json
    }

    fn text(&self) -> String {
        let Scan { symbol, timeframe, time, regime, trend, verdicts, .. } = self.scan;
        let candidates: Vec<_> =
            verdicts.iter().filter_map(|verdict| self.candidate_line(verdict)).collect();
        let (applying, others): (Vec<_>, Vec<_>) =
            verdicts.iter().partition(|verdict| verdict.applies);
        let mut lines = vec![format!(
            "Scan of {symbol} on the last closed {timeframe} bar (opened {time}): {}, {}. Regime {}. Trend {trend}.",
            show::count(verdicts.len(), "strategy"),
            show::count(candidates.len(), "candidate"),
            regime.map_or("unknown".into(), |regime| regime.to_string()),
        )];
        if !candidates.is_empty() {
            lines.push(format!(
                "Candidates:\n{}\nFor exact prices, size and place_order arguments: order_plan.",
                candidates.join("\n")
            ));
        }
        lines.push("Why not the others:".into());
        let passed = applying.into_iter().filter(|verdict| verdict.signal.is_none()).chain(others);
        lines.extend(
            passed.map(|verdict| format!("  {} | {}", verdict.strategy, verdict.reasons())),
        );
        lines.extend(self.broken().map(|(name, error)| format!("  {name} | invalid: {error}")));
        lines.join("\n")
    }

    fn candidate_line(&self, verdict: &Verdict) -> Option<String> {
        let (strategy, Planned { plan, kind }) = (self.strategy(verdict)?, self.planned(verdict)?);
        let target = plan.target_ticks.map(|ticks| distance(&plan, ticks, &self.instrument));
        Some(format!(
            "  {} {} | {}, {}, mtf {} | {} entryRef {}, stop {}{}, exit: {} | with: {}; against: {}",
            strategy.name,
            plan.side.direction(),
            (self.standing)(strategy),
            strategy.signal,
            strategy.mtf,
            kind.name(),
            plan.entry,
            distance(&plan, plan.stop_ticks, &self.instrument),
            show::optional(", target ", target),
            exits(strategy, &plan),
            show::listed(&verdict.with, "none"),
            show::listed(&verdict.against, "none"),
        ))
    }
}

/// `5.25 pts = 21 ticks ($10.50/MNQ contract)`
pub(super) fn distance(plan: &Plan, ticks: u32, instrument: &Instrument) -> String {
    let unit = if instrument.kind == checkrein_market::Kind::Stock { "share" } else { "contract" };
    format!(
        "{} pts = {ticks} ticks ({}/{} {unit})",
        plan.points(ticks),
        plan.dollars(ticks),
        instrument.symbol
    )
}

/// The target as a multiple of the stop, to two decimals.
pub(super) fn reward(plan: &Plan) -> Option<f64> {
    plan.target_ticks
        .map(|ticks| (f64::from(ticks) / f64::from(plan.stop_ticks) * 100.0).round() / 100.0)
}

pub(super) fn exits(strategy: &Strategy, plan: &Plan) -> String {
    let exit = strategy.exit;
    let ways = [
        reward(plan).map(|reward| format!("target {}R", exit.target_r.unwrap_or(reward))),
        exit.breakeven_r.map(|r| format!("breakeven at {r}R")),
        exit.trail
            .map(|trail| format!("trail from {}R, {}R behind", trail.activate_r, trail.giveback_r)),
        exit.max_bars.map(|bars| format!("after {bars} bars")),
    ];
    show::listed(ways.into_iter().flatten(), "stop only")
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct StrategiesRecent {
    /// A path from bars_fetch
    bars: PathBuf,
    #[schemars(with = "String")]
    symbol: Symbol,
    /// How many bars back; 5 by default
    #[schemars(range(min = 1, max = 50))]
    count: Option<usize>,
}

impl Call for StrategiesRecent {
    const NAME: &str = "strategies_recent";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Lists which strategies fired on each of the last few bars.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let library = context.strategies().library()?;
        let chart = Chart::read(context, &self.bars, None, Some(self.symbol))?
            .with_others(context, library.valid())?;
        let recent = chart.evaluator().recent(library.valid(), self.count.unwrap_or(5));
        Ok(Reply::new(recent.to_string(), &recent))
    }
}
