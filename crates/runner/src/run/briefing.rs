//! All that a model needs for one cycle, worked out before it starts.

use checkrein_market::{Time, new_york};
use checkrein_signals::Params;
use checkrein_tools::{
    Failure,
    autonomy::{self, Series},
    show,
};
use checkrein_trading::AccountRef;
use serde_json::json;

use super::{Runner, reading::Reading};
use crate::{agent::ask, cycles::Kind};

/// How many series are described. The agent can fetch any other.
const SERIES_SHOWN: usize = 4;
const PLANS_SHOWN: usize = 8;
const BARS_SHOWN: usize = 8;

impl Runner {
    pub(super) fn briefing(
        &mut self,
        kind: Kind,
        now: Time,
        readings: &[Reading],
    ) -> Result<String, Failure> {
        let local = now.local(new_york()).strftime("%a %F %H:%M");
        let account =
            show::account(&self.context.harness()?.turn(AccountRef::Name(&self.account))?);
        let mut parts = vec![
            format!(
                "Cycle: {kind}. It is {local} in New York ({now}).\n{}",
                self.task(kind, readings)
            ),
            format!("## Account\n{account}"),
        ];
        match kind {
            Kind::Bar => {
                parts.extend(self.candidates(readings));
                for reading in readings.iter().take(SERIES_SHOWN) {
                    parts.push(self.market(reading, now)?);
                }
            }
            Kind::Premarket | Kind::EndOfDay => parts.extend(self.between_sessions(kind, now)),
        }
        let notes = self.log.state().notes.iter();
        let notes =
            notes.map(|note| format!("{} {}: {}", note.at, note.kind, show::inert(&note.text)));
        parts.push(format!("## Your earlier closing words\n{}", show::lines(notes, "None.")));
        Ok(parts.join("\n\n"))
    }

    fn task(&self, kind: Kind, readings: &[Reading]) -> String {
        let task = match kind {
            Kind::Premarket => {
                "Plan the session: what would make you trade, what would make you stand aside, and the \
                 one mistake to avoid. Your closing words are the plan, and each later cycle today sees them."
            }
            Kind::Bar if readings.iter().any(|reading| !reading.signals.is_empty()) => {
                "Decide whether to take a candidate, and whether anything that is open should change."
            }
            Kind::Bar => "No strategy fired. Decide whether anything that is open should change.",
            Kind::EndOfDay => {
                "Review the day. Add a review to the journal for each trade that has none, and a lesson \
                 if there is one. Your closing words go to tomorrow's premarket."
            }
        };
        let bounds = self.settings.bounds;
        let needs = [
            (
                self.mandate.discipline.plan_first.is_some(),
                " An entry needs a journal_add of kind plan first.",
            ),
            (
                self.mandate.discipline.review_first,
                " Each closed trade needs a journal_add of kind review.",
            ),
        ];
        let needs: String =
            needs.iter().filter(|(applies, _)| *applies).map(|(_, text)| *text).collect();
        format!(
            "{task}{needs} You have {} and {}.",
            show::count(bounds.calls as usize, "tool call"),
            show::count(if kind == Kind::Bar { bounds.orders as usize } else { 0 }, "new order"),
        )
    }

    fn candidates(&mut self, readings: &[Reading]) -> Option<String> {
        let all = || {
            let each = readings.iter().map(|one| one.signals.iter().map(move |fired| (one, fired)));
            each.flatten()
        };
        let mut lines = Vec::new();
        for (reading, fired) in all().take(PLANS_SHOWN) {
            let candidate = (&reading.scan, fired.strategy);
            let plan = autonomy::plan(&mut self.context, &self.library, candidate, self.mandate.id);
            let strategy = self.library.get(fired.strategy.as_str())?.ok()?;
            let verdict = reading.scan.verdict(fired.strategy)?;
            lines.push(format!(
                "{fired}: {}\nWith: {}. Against: {}.\n{}",
                show::inert(&strategy.description),
                show::listed(&verdict.with, "none"),
                show::listed(&verdict.against, "none"),
                plan.map_or_else(|why| format!("It has no plan: {why}"), |plan| plan.text),
            ));
        }
        let others = show::listed(all().skip(PLANS_SHOWN).take(100).map(|(_, fired)| fired), "");
        lines.extend((!others.is_empty()).then(|| format!("Also, for order_plan: {others}")));
        (!lines.is_empty()).then(|| format!("## Candidates\n{}", lines.join("\n\n")))
    }

    /// From bars that end at the clock, so nothing later can be in it.
    fn market(&mut self, reading: &Reading, now: Time) -> Result<String, Failure> {
        let fetched;
        let series = match &reading.series {
            Some(series) => series,
            None => {
                fetched =
                    Series::closed(&mut self.context, &self.library, reading.lane.pair(), now)?;
                &fetched
            }
        };
        let last = series.bars().iter().rev().take(BARS_SHOWN).map(|bar| {
            let (open, high, low, close) = (bar.open, bar.high, bar.low, bar.close);
            let volume =
                if bar.volume.is_nan() { "unknown".into() } else { bar.volume.to_string() };
            format!("{} {open} {high} {low} {close} {volume}", bar.time)
        });
        Ok(format!(
            "## {}\n{}\nTrend: {}\nBars, newest first (opened, open, high, low, close, volume):\n{}",
            reading.lane.instrument.symbol,
            series.evaluator().snapshot(&Params::default())?,
            reading.scan.trend,
            show::lines(last, ""),
        ))
    }

    /// A part that cannot be had says why, since a model can plan or review without it.
    fn between_sessions(&mut self, kind: Kind, now: Time) -> Vec<String> {
        let mut parts = Vec::new();
        for lane in self.watch.lanes.iter().take(SERIES_SHOWN).filter(|_| kind == Kind::Premarket) {
            let snapshot = Series::closed(&mut self.context, &self.library, lane.pair(), now)
                .and_then(|series| {
                    Ok(series.evaluator().snapshot(&Params::default())?.to_string())
                });
            parts.push(format!(
                "## {}\n{}",
                lane.instrument.symbol,
                snapshot.unwrap_or_else(|why| why.0)
            ));
        }
        let asked = match kind {
            Kind::EndOfDay => [
                ("Today's trades", "search_trades", json!({"accountId": self.mandate.id})),
                ("Journal", "journal_read", json!({"limit": 5})),
            ],
            _ => [
                ("Lessons", "lessons", json!({"top": 5})),
                ("News blackouts", "blackouts_list", json!({})),
            ],
        };
        for (title, tool, arguments) in asked {
            let text: String =
                ask(&mut self.context, tool, arguments).text.chars().take(3000).collect();
            parts.push(format!("## {title}\n{text}"));
        }
        let strategies = show::listed(&self.watch.strategies, "");
        parts.push(format!("## Strategies that this run trades\n{strategies}"));
        parts
    }
}
