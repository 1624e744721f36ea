//! One decision, from what the agent saw to the fill. It lays out what `checkrein explain` prints.

use checkrein_market::Duration;
use checkrein_runner::{Call, Cycle, Cycles};
use checkrein_tools::{
    Explanation, Failure, Subject,
    explain::{Check, Section, Step},
    fail,
};
use checkrein_trading::{Actor, Ruling};
use maud::{Markup, html};

use super::badge;
use crate::{
    Visit,
    index::{Decided, Index},
    pages::{chart, mandate, runs},
    ui::{self, Column, Tone, cells},
};

pub(super) fn trail(visit: &Visit<'_>, index: &Index, line: u64) -> Result<Markup, Failure> {
    let nth = index.decisions.partition_point(|one| one.place.line < line);
    let decided = index.decisions.get(nth).filter(|one| one.place.line == line);
    let explain = |decided: &Decided| {
        let origin = Subject::origin(line, decided.place.decision(visit)?.action);
        Explanation::read(&visit.home, &visit.account.name, line, index.milestone(origin))
    };
    let Some((decided, explained)) = decided.zip(decided.map(explain).transpose()?.flatten())
    else {
        fail!("line {line} of this account's ledger is not a decision");
    };
    let neighbour = |title, nth: Option<usize>| {
        html! {
            @if let Some(other) = nth.and_then(|nth| index.decisions.get(nth)) {
                a href=(visit.decision_link(other.place.line)) { (title) }
            }
        }
    };
    let explained = explained.traced(&visit.context());
    let sections = explained.sections();
    let title = ui::sentence(&explained.decision.action.to_string());
    let picture = decided.symbol.map(|symbol| chart::around(visit, index, symbol, explained.at));
    Ok(html! {
        div.bar {
            (ui::heading(ui::back(&visit.link("decisions"), "Decisions"), title, about(decided)))
            @if index.decisions.len() > 1 {
                div.tabs role="group" aria-label="Other decisions" {
                    (neighbour("Earlier", nth.checked_sub(1))) (neighbour("Later", Some(nth + 1)))
                }
            }
        }
        div.split {
            div.stack {
                (picture.transpose()?.unwrap_or_default())
                (ui::card("The trail", html! { ol.trail { @for section in &sections { (stage(visit, &explained, section)) } } }))
            }
            div.stack { (result(&explained)) (cycle(visit, &explained)) (harness(visit, &explained, &sections)) }
        }
    })
}

fn about(decided: &Decided) -> Markup {
    html! {
        (badge(decided.outcome))
        (ui::moment(decided.place.at))
        span { "Asked by " (if decided.by == Actor::Duty { "a" } else { "the" }) " " (decided.by) }
        @if let Some(setup) = decided.setup { span { "Setup " (setup) } }
        span { "Line " (decided.place.line) }
    }
}

fn sentences(lines: &[String]) -> Markup {
    html! { @for line in lines { p { (ui::told(line)) } } }
}

/// A section as a step of the trail, unless it belongs beside the trail or has nothing to tell.
fn stage(visit: &Visit<'_>, explained: &Explanation, Section { title, lines }: &Section) -> Markup {
    let (decision, sequel) = (&explained.decision, &explained.sequel);
    let is_refused = matches!(decision.verdict, Ruling::Refused(_));
    let (title, body) = match *title {
        "Harness" | "Mandate" => return html! {},
        "Approval" if is_refused && sequel.approval.is_empty() => return html! {},
        "Broker" | "Fills" if sequel.broker.is_empty() && sequel.fills.is_empty() => {
            return html! {};
        }
        "Shown" => ("What could be seen", sentences(lines)),
        "Action" => ("What was asked", asked(explained, lines)),
        "Checks" => (
            "What the gate checked",
            html! {
                (checks(explained))
                div.muted.small { (sentences(lines.get(explained.checks.len()..).unwrap_or_default())) }
            },
        ),
        "Broker" => ("What the broker said", steps(&sequel.broker)),
        "Research" if let Some(cited) = &explained.artifact => (
            "What it rests on",
            html! {
                p { a href=(visit.link("research").with("id", &cited.id)) { "The cited artifact and its lineage" } }
                @for line in lines { p.small { (line) } }
            },
        ),
        other => (other, sentences(lines)),
    };
    html! { li { h3 { (title) } (body) } }
}

fn asked(explained: &Explanation, lines: &[String]) -> Markup {
    let rationale = &explained.decision.rationale;
    let (quoted, rest): (Vec<_>, Vec<_>) =
        lines.iter().cloned().partition(|line| line.starts_with("rationale:"));
    html! {
        (sentences(&rest))
        @if !quoted.is_empty() { blockquote.lines { (rationale) } }
    }
}

fn checks(explained: &Explanation) -> Markup {
    let hint = |name: &str| match &explained.decision.verdict {
        Ruling::Refused(refusals) => {
            refusals.iter().find(|why| why.code() == name).map(|why| why.hint())
        }
        _ => None,
    };
    let rows = explained.checks.iter().map(|Check { name, passed, figures }| {
        let verdict =
            if *passed { ui::badge(Tone::Good, "Passed") } else { ui::badge(Tone::Bad, "Failed") };
        let figures = html! {
            p { code.narrow { (name) " " } (ui::told(figures)) }
            @if let Some(hint) = hint(name) { p.small.muted { (hint) } }
        };
        cells![verdict, html! { code { (name) } }, figures]
    });
    html! {
        @if !explained.checks.is_empty() { (ui::table("Checks", [Column::text("Result"), Column::text("Check").minor(), Column::prose("Figures")], rows)) }
    }
}

fn steps(steps: &[Step]) -> Markup {
    let rows = steps.iter().map(|step| cells![ui::moment(step.at), ui::told(&step.text)]);
    ui::table("Replies", [Column::text("Time"), Column::prose("Record")], rows)
}

fn result(explained: &Explanation) -> Markup {
    let Some(trade) = &explained.sequel.trade else { return html! {} };
    let (closed, reason) = trade.exit.unzip();
    ui::card(
        "Its trade",
        ui::facts([
            cells!["Net", ui::gain(trade.net())],
            cells!["In R", ui::r_multiple(trade.r_multiple())],
            cells!["Entry", trade.entry_price()],
            cells!["Exit", trade.exit_price()],
            cells!["Closed by", ui::or_dash(reason.map(ui::words))],
            cells!["Held", ui::or_dash(closed.map(|closed| ui::span(closed - trade.opened_at)))],
            cells!["Fees", trade.fees],
        ]),
    )
}

/// The autonomous cycle that was running when an agent asked, if there was one.
fn cycle(visit: &Visit<'_>, explained: &Explanation) -> Markup {
    let cycles = Cycles::of(&visit.home, &visit.account.name);
    let latest = cycles.before(explained.at + Duration::from_millis(1), 1).unwrap_or_default();
    let rationale = explained.decision.rationale.as_str();
    let asked = |call: &Call| {
        call.order().is_some()
            && call.arguments.get("rationale").is_some_and(|words| words == rationale)
    };
    let is_its_own =
        |cycle: &&Cycle| explained.decision.by == Actor::Agent && cycle.calls.iter().any(asked);
    let Some(cycle) = latest.first().filter(is_its_own) else { return html! {} };
    let link = runs::link(visit, cycle.at, cycle.opening.number);
    let body = html! { p { a href=(link) { "Cycle " (cycle.opening.number) } " has the briefing that the agent was given, and each call that it made." } };
    ui::card("Its cycle", body)
}

fn harness(visit: &Visit<'_>, explained: &Explanation, sections: &[Section]) -> Markup {
    let line = explained.line;
    let settings = sections.iter().filter(|section| section.title == "Mandate");
    let settings: Vec<_> =
        settings.flat_map(|section| &section.lines).map(String::as_str).collect();
    let changes = html! { a href=(visit.link("mandate").with("line", line)) { "What changed" } };
    ui::card_with(
        "Identity",
        changes,
        html! {
            (mandate::hashes(&explained.identity))
            (ui::details("The mandate at the time", ui::verbatim(&settings.join("\n\n"))))
            (ui::command(visit.command(format!("explain line:{line}{}", visit.naming_the_account()))))
        },
    )
}
