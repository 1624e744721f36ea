//! Sets a day's entries against the candidates that the strategies gave.

use checkrein_market::{Date, Duration, Side, StrategyName, Symbol, Time, Timeframe};
use checkrein_signals::SignalKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    Context, Failure, History, Server,
    bars_file::{Chart, full_history},
    fail,
    history::Placed,
    journal::{Journal, Kind},
    show,
    table::{Call, Reply},
};

/// How long after a bar's close an entry still counts as taking its signal.
const WINDOW: Duration = Duration::minutes(10);
const PASSES_SHOWN: usize = 30;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Reconcile {
    /// The trading day, as YYYY-MM-DD
    #[schemars(with = "String")]
    day: Date,
    /// Minutes; 3 by default
    #[schemars(range(min = 1, max = 1440))]
    timeframe: Option<u32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    at: Time,
    symbol: Symbol,
    strategy: StrategyName,
    side: Side,
    /// From the bar's close to the entry that took it.
    latency_seconds: Option<i64>,
    note: Option<String>,
}

impl Call for Reconcile {
    const NAME: &str = "reconcile";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Sets a day's entries against its signals: how many were taken and how fast, which were passed, and entries with no signal.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let Some(timeframe) = Timeframe::minutes(self.timeframe.unwrap_or(3)) else {
            fail!("timeframe is not a bar size")
        };
        let (home, (file, _)) = (context.home()?, context.harness()?.mandate()?);
        let mut entries = Vec::new();
        for (name, mandate) in &file.accounts {
            let day = mandate.calendar.unwrap_or_default().whole_day(self.day);
            let orders = History::read(&home, name, day.open..day.close)?.orders.into_values();
            entries.extend(
                orders.filter(|placed| placed.order.id.is_entry() && placed.status != "unsent"),
            );
        }
        let mut candidates = candidates(context, self.day, timeframe)?;
        let notes = Journal::of(&home).recent()?;
        let family = |symbol| file.catalog.get(symbol).family();
        for candidate in &mut candidates {
            let follows = |at: Time| at >= candidate.at && at - candidate.at <= WINDOW;
            let takes = |Placed { at, order, setup, .. }: &Placed| {
                follows(*at)
                    && (*setup, order.side) == (Some(candidate.strategy), candidate.side)
                    && family(order.contract.symbol) == family(candidate.symbol)
            };
            let taken = entries.iter().position(takes).map(|index| entries.remove(index));
            let note = notes
                .iter()
                .find(|note| taken.is_none() && note.kind == Kind::Note && follows(note.ts));
            (candidate.latency_seconds, candidate.note) = (
                taken.map(|entry| (entry.at - candidate.at).millis() / 1000),
                note.map(|note| note.text.clone()),
            );
        }
        Ok(reply(self.day, &candidates, &entries))
    }
}

/// Those that could be acted on that day, as far as it has come. Policies repeat other strategies' signals, and are left out.
fn candidates(
    context: &mut Context,
    day: Date,
    timeframe: Timeframe,
) -> Result<Vec<Candidate>, Failure> {
    let (library, tapes, now) = (context.strategies().library()?, context.tapes()?, context.now()?);
    let (mut symbols, mut candidates) = (tapes.symbols(), Vec::new());
    symbols.retain(|_, finest| finest.divides(timeframe));
    if symbols.is_empty() {
        fail!(
            "this home's bars do not make {timeframe} bars; give the timeframe that you trade, in minutes"
        );
    }
    for symbol in symbols.into_keys() {
        let instrument = context.instrument(symbol)?;
        let (calendar, span) = (instrument.calendar, instrument.calendar.whole_day(day));
        let bars = tapes.history(
            &instrument,
            timeframe,
            full_history(timeframe) + 1440,
            now.min(span.close),
        )?;
        let chart = Chart::new(instrument, bars).with_others(context, library.valid())?;
        let (evaluator, rows) = (
            chart.evaluator(),
            chart.bars.closed_by(span.open, calendar).saturating_sub(1)..chart.bars.len(),
        );
        for strategy in library.valid().filter(|strategy| strategy.signal != SignalKind::Policy) {
            candidates.extend(evaluator.signals_in(strategy, rows.clone()).into_iter().filter_map(
                |signal| {
                    let closes = calendar.bar_span(*chart.bars.time.get(signal.row)?, timeframe).1;
                    let at =
                        calendar.actionable(closes, timeframe).filter(|&at| span.contains(at))?;
                    Some(Candidate {
                        at,
                        symbol,
                        strategy: strategy.name,
                        side: signal.side,
                        latency_seconds: None,
                        note: None,
                    })
                },
            ));
        }
    }
    candidates.sort_by_key(|candidate| candidate.at);
    Ok(candidates)
}

fn reply(day: Date, candidates: &[Candidate], unsignalled: &[Placed]) -> Reply {
    let mut latencies: Vec<_> =
        candidates.iter().filter_map(|candidate| candidate.latency_seconds).collect();
    latencies.sort_unstable();
    let (taken, median, slowest) =
        (latencies.len(), latencies.get(latencies.len() / 2), latencies.last());
    let speed = median
        .zip(slowest)
        .map(|(median, slowest)| format!("median {median} s after the bar, slowest {slowest} s"));
    let mut lines = vec![format!(
        "{day}: took {taken} of {}{}.",
        show::count(candidates.len(), "candidate"),
        show::optional(", ", speed)
    )];
    let unsignalled: Vec<_> = unsignalled
        .iter()
        .map(|Placed { at, order, setup, .. }| {
            format!(
                "{at} order {}: {} {} {}{}",
                order.id,
                order.side,
                order.size,
                order.contract,
                show::optional(", setup ", *setup)
            )
        })
        .collect();
    lines.extend(unsignalled.iter().map(|entry| format!("No signal for {entry}")));
    let passed = candidates.iter().filter(|candidate| candidate.latency_seconds.is_none());
    lines.extend(passed.take(PASSES_SHOWN).map(
        |Candidate { at, symbol, strategy, side, note, .. }| {
            format!(
                "Passed {at} {symbol} {strategy} {}{}",
                side.direction(),
                show::optional(": ", note.as_deref().map(show::inert))
            )
        },
    ));
    let unlisted = (candidates.len() - taken).saturating_sub(PASSES_SHOWN);
    lines.extend((unlisted > 0).then(|| format!("And {unlisted} more passed; json lists them.")));
    let rate = (!candidates.is_empty()).then(|| taken as f64 / candidates.len() as f64);
    Reply::new(
        lines.join("\n"),
        json!({
            "day": day, "taken": taken, "takeRate": rate, "medianLatencySeconds": median, "maxLatencySeconds": slowest,
            "candidates": candidates, "entriesWithoutSignal": unsignalled,
        }),
    )
}
