//! An explanation in words, for a terminal or a page.

use std::fmt;

use checkrein_kernel::{Authority, Market, Setup, View};
use checkrein_market::Side;
use checkrein_trading::{Actor, Ruling};
use serde_json::Value;

use super::{After, Check, Explanation, Step};
use crate::{
    Rederived,
    show::{self, inert, optional, story},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Section {
    pub title: &'static str,
    /// Plain text, some of it an agent's or a broker's.
    pub lines: Vec<String>,
}

impl Explanation {
    pub fn headline(&self) -> String {
        let verdict = match &self.decision.verdict {
            Ruling::Admitted(_) => "admitted",
            Ruling::NeedsApproval(_) => "needs approval",
            Ruling::Refused(_) => "refused",
        };
        format!("Decision {} of account {}, at {}: {verdict}", self.line, self.account, self.at)
    }

    pub fn sections(&self) -> Vec<Section> {
        let fills = self.sequel.fills.iter().map(|fill| format!("{} {fill}", fill.at));
        let sections = [
            ("Harness", self.harness()),
            ("Mandate", settings(&self.mandate)),
            ("Shown", self.seen()),
            ("Action", self.action()),
            ("Checks", self.checked()),
            ("Approval", self.approval()),
            ("Broker", steps(&self.sequel.broker)),
            ("Fills", fills.collect()),
            ("Resulting state", self.outcome()),
        ];
        let section = |(title, lines): (_, Vec<String>)| {
            let mut lines: Vec<_> = lines.iter().map(|line| inert(line)).collect();
            lines.extend(lines.is_empty().then(|| "None.".into()));
            Section { title, lines }
        };
        sections.into_iter().chain(self.cited()).map(section).collect()
    }

    fn cited(&self) -> Option<(&'static str, Vec<String>)> {
        let cited = self.artifact.as_ref()?;
        let sources = self.research.iter().flat_map(|research| research.lines.iter().cloned());
        let first = format!("The order cites {}, hash {}.", cited.id, cited.hash.short());
        Some(("Research", [first].into_iter().chain(sources).collect()))
    }

    fn harness(&self) -> Vec<String> {
        let identity = &self.identity;
        let hashes =
            [&identity.hash, &identity.observation, &identity.admission, &identity.transition];
        let [hash, observation, admission, transition] = hashes.map(|hash| hash.short());
        let agent = (self.decision.by == Actor::Agent).then(|| identity.agent.to_string());
        let hashes = format!(
            "{hash}: observation {observation}, admission {admission}, transition {transition}"
        );
        [hashes].into_iter().chain(agent).collect()
    }

    fn seen(&self) -> Vec<String> {
        let (view, facts): (&View, _) = (&self.shown, &self.decision.facts);
        let mut lines = vec![
            format!(
                "{}{}, today {:+}",
                show::authority(view),
                optional("; equity ", view.equity),
                view.pnl_today
            ),
            format!(
                "{} of the daily limit left; the next entry may risk {}; {} of {} symbols open",
                view.daily_loss_left, view.risk_budget, view.open_symbols, view.open_symbols_limit
            ),
        ];
        lines.extend(view.prop.iter().map(show::prop));
        lines.extend(view.positions.iter().map(show::position));
        lines.extend(view.orders.iter().map(show::order));
        lines.extend(view.concerns.iter().map(|concern| format!("attention: {concern}")));
        lines.extend(
            view.earlier_limits_apply.then(|| "an earlier mandate of the day also held".into()),
        );
        lines.extend(facts.markets.iter().map(quote));
        lines.extend(facts.setup.iter().map(signal));
        lines
    }

    fn action(&self) -> Vec<String> {
        let decision = &self.decision;
        let mut lines = vec![format!("{}: {}", decision.by, decision.action)];
        let rationale = Some(&decision.rationale).filter(|words| !words.is_empty());
        lines.extend(rationale.map(|words| format!("rationale: {words:?}")));
        lines.extend(decision.request_id.iter().map(|id| format!("request id: {id:?}")));
        lines
    }

    fn checked(&self) -> Vec<String> {
        let row = |Check { name, passed, figures }: &Check| {
            format!("{:<6} {name}: {figures}", if *passed { "passed" } else { "FAILED" })
        };
        let rest = match self.checks.is_empty() {
            true => {
                "It adds no exposure, so only the checks on exits and cancels apply, and they passed."
            }
            false => "No other check objected.",
        };
        let again = match &self.rederived {
            Rederived::Same => "Asked again, the kernel gives the same verdict.".into(),
            Rederived::Otherwise(ruling) => {
                format!("Asked again, the kernel gives ANOTHER verdict: {}", story::ruling(ruling))
            }
            Rederived::OtherSemantics => {
                "Another version decided this. The view and the figures that passed are this one's."
                    .into()
            }
            Rederived::NotTheKernels => "It was refused outside the kernel.".into(),
        };
        self.checks.iter().map(row).chain([format!("{rest} {again}")]).collect()
    }

    fn approval(&self) -> Vec<String> {
        let authority = match &self.decision.verdict {
            Ruling::Admitted(intent) => intent.terms.map(|terms| terms.authority),
            Ruling::NeedsApproval(ticket) => {
                return [vec![show::ticket(ticket)], steps(&self.sequel.approval)].concat();
            }
            Ruling::Refused(_) => return steps(&self.sequel.approval),
        };
        match authority {
            Some(Authority::Ticket(_)) => steps(&self.sequel.approval),
            Some(Authority::Arm) => {
                vec![format!("The owner's arm{}.", optional(", until ", self.shown.armed_until))]
            }
            Some(Authority::Mandate) => vec!["None is needed on this account.".into()],
            Some(Authority::Roll) => {
                vec!["A roll's. With real money, an arm or the roll's own ticket.".into()]
            }
            None => vec!["None is needed to reduce exposure.".into()],
        }
    }

    fn outcome(&self) -> Vec<String> {
        let After { line, is_open, positions, orders, realised_today, tripped } =
            &self.sequel.after;
        let position = |(contract, size, price): &(_, i64, _)| {
            let direction = Side::of(*size).map_or("flat", Side::direction);
            format!("{direction} {} {contract} at {price}", size.abs())
        };
        let open = if *is_open { ", with more to come" } else { "" };
        let mut lines =
            vec![format!("After line {line}{open}: {realised_today:+} realised that day")];
        lines
            .extend(self.sequel.trade.iter().map(|trade| format!("closed {}", show::trade(trade))));
        lines.extend(tripped.map(|limit| format!("{limit} was reached")));
        lines.extend(positions.is_empty().then(|| "no positions".into()));
        lines.extend(positions.iter().map(position).chain(orders.iter().map(show::order)));
        lines
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        self.sections().iter().try_for_each(|Section { title, lines }| {
            write!(f, "\n\n{title}\n  {}", lines.join("\n  "))
        })
    }
}

fn steps(steps: &[Step]) -> Vec<String> {
    steps.iter().map(|Step { line, at, text }| format!("{at} line {line}: {text}")).collect()
}

fn quote(Market { contract, quote, .. }: &Market) -> String {
    match quote {
        Some(quote) => format!("{contract}: bid {}, ask {}, at {}", quote.bid, quote.ask, quote.at),
        None => format!("{contract}: no quote"),
    }
}

fn signal(Setup { name, signal, .. }: &Setup) -> String {
    match signal {
        Some(signal) => {
            let fired = signal.fired.map_or("no signal".into(), |side| format!("a {side} signal"));
            format!("strategy {name}: {fired} on the {} bar of {}", signal.timeframe, signal.at)
        }
        None => format!("strategy {name}: no recorded scan"),
    }
}

/// The plain keys on one line, and then a line for each table.
fn settings(mandate: &Value) -> Vec<String> {
    let keys = mandate.as_object().into_iter().flatten();
    let (tables, plain): (Vec<_>, Vec<_>) = keys.partition(|(_, value)| value.is_object());
    let tables = tables.into_iter().map(|(name, table)| {
        format!("{name}: {}", assignments(table.as_object().into_iter().flatten()))
    });
    [assignments(plain)].into_iter().chain(tables).collect()
}

fn assignments<'a>(keys: impl IntoIterator<Item = (&'a String, &'a Value)>) -> String {
    show::listed(keys.into_iter().map(|(key, value)| format!("{key} = {}", inline(value))), "")
}

/// Much as a mandate spells it.
pub(super) fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", show::listed(items.iter().map(inline), "")),
        Value::Object(keys) => format!("{{ {} }}", assignments(keys)),
        plain => plain.to_string(),
    }
}
