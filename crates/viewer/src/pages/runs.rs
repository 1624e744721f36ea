//! Runs: whether the account's runner lives, and each of its cycles in full.

use checkrein_market::Time;
use checkrein_runner::{Call, Cycle, Cycles, Life, Status};
use checkrein_tools::{Failure, fail, show};
use checkrein_trading::Identities;
use maud::{Markup, html};

use super::{Page, Section};
use crate::{
    Link, Visit,
    ui::{self, Column, Icon, Paging, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "runs",
    title: "Runs",
    section: Section::Account,
    icon: Icon::PLAY,
    live: true,
    render,
};

const WORDS_SHOWN: usize = 200;

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let cycles = Cycles::of(&visit.home, &visit.account.name);
    if let Some((at, number)) = visit.parsed("at")?.zip(visit.parsed("cycle")?) {
        let Some(cycle) = cycles.find(at, number)? else { fail!("there is no such cycle") };
        return Ok(one(visit, &cycle));
    }
    let status = Status::of(&visit.home, &visit.account.name);
    let (shown, paging) = Paging::uncounted(visit, |count| Ok(cycles.before(Time::MAX, count)?))?;
    if paging.is_empty() && status.agent.is_none() {
        let next = "A runner lets an agent trade with nobody present. This one needs no model:";
        let command = visit.command(format!("run --agent rules{}", visit.naming_the_account()));
        return Ok(ui::card("Cycles", ui::empty("No runs yet", next, Some(command))));
    }
    let columns = [
        Column::text("Time"),
        Column::text("Cycle"),
        Column::prose("Signals").minor(),
        Column::text("Outcome"),
        Column::prose("Its words").minor(),
        Column::figure("Cost").minor(),
    ];
    let rows = shown.iter().map(|cycle| row(visit, cycle));
    Ok(html! {
        @if let Some(problem) = status.problem() {
            (ui::notice(Tone::Bad, "The runner needs you", html! { p { (ui::told(&problem)) "." } }))
        }
        @if status.agent.is_some() { (headline(&status)) }
        (ui::card("Cycles", html! {
            @if paging.is_empty() { (ui::empty("No cycles yet", "One runs when a strategy fires, or while anything is open.", None)) }
            @else { (ui::table("Cycles", columns, rows)) (paging) }
        }))
    })
}

fn headline(status: &Status) -> Markup {
    let tone = match status.state {
        Life::Running => Tone::Good,
        Life::Stopped => Tone::Neutral,
        Life::Stuck | Life::Dead => Tone::Bad,
    };
    let (agent, day) = (status.agent.as_deref().unwrap_or_default(), status.day.as_ref());
    let [cycles, skipped] =
        [status.cycles, status.skipped_bars].map(|count| ui::number(count as usize));
    let spent_on = day.map(|day| {
        format!("In {} on {}", show::count(day.cycles as usize, "cycle"), ui::day(day.date))
    });
    html! {
        div.stats {
            (ui::stat("Runner", ui::status(tone, ui::words(status.state)), agent))
            (ui::stat("Cycles", cycles, format!("{} failed in a row", status.failures_in_a_row)))
            (ui::stat("Skipped bars", skipped, "Closed during a cycle, or unseen"))
            (ui::stat("Spend", ui::or_dash(day.map(|day| day.spend)), spent_on.unwrap_or_default()))
        }
    }
}

/// To the cycle with this `number`, which began `at`.
pub(super) fn link(visit: &Visit<'_>, at: Time, number: u64) -> Link {
    visit.link(PAGE.path).with("at", at).with("cycle", number)
}

fn outcome(cycle: &Cycle) -> Markup {
    let orders = || cycle.calls.iter().filter(|call| call.order().is_some());
    match &cycle.closing {
        None => ui::badge(Tone::Info, "Running"),
        Some(closing) if closing.is_interrupted => ui::badge(Tone::Warning, "Interrupted"),
        Some(closing) if closing.failure.is_some() => ui::badge(Tone::Bad, "Failed"),
        _ if orders().any(|call| !call.is_error) => ui::badge(Tone::Good, "Ordered"),
        _ if orders().next().is_some() => ui::badge(Tone::Warning, "Refused"),
        _ => ui::badge(Tone::Neutral, ui::sentence(&cycle.outcome())),
    }
}

fn row(visit: &Visit<'_>, cycle: &Cycle) -> [Markup; 6] {
    let (opening, closing) = (&cycle.opening, cycle.closing.as_ref());
    let words =
        cycle.failure().or(closing.map(|closing| closing.result.as_str())).unwrap_or_default();
    let signals = show::listed(opening.signals.iter().take(3), "");
    cells![
        ui::moment(cycle.at),
        html! { a href=(link(visit, cycle.at, opening.number)) { (opening.number) ", " (opening.kind) } },
        ui::or_dash(Some(signals).filter(|signals| !signals.is_empty())),
        outcome(cycle),
        words.chars().take(WORDS_SHOWN).collect::<String>(),
        ui::or_dash(closing.and_then(|closing| closing.cost)),
    ]
}

fn one(visit: &Visit<'_>, cycle: &Cycle) -> Markup {
    let (opening, closing) = (&cycle.opening, cycle.closing.clone().unwrap_or_default());
    let agent = &opening.identity.agent;
    let system = agent.prompt.and_then(|hash| Identities::of(&visit.home).prompt(hash));
    let took = |micros: u64| match micros {
        ..1_000_000 => format!("{:.1} ms", micros as f64 / 1e3),
        _ => format!("{:.1} s", micros as f64 / 1e6),
    };
    let orders = cycle.calls.iter().filter_map(Call::order);
    let facts = ui::facts([
        cells!["Asked to", show::listed(orders, "–")],
        cells!["Signals", show::listed(&opening.signals, "None")],
        cells!["Model", ui::or_dash(closing.model.as_ref().or(agent.model.as_ref()))],
        cells!["Tokens", format!("{} in, {} out", closing.tokens.input, closing.tokens.output)],
        cells!["Cost", ui::or_dash(closing.cost)],
        cells!["The agent took", took(closing.agent_micros)],
        cells!["Its briefing took", took(closing.harness_micros)],
        cells!["Harness", ui::digest(&opening.identity.hash)],
    ]);
    let title = format!("Cycle {}, {}", opening.number, opening.kind);
    html! {
        (ui::heading(ui::back(&visit.link("runs"), "Runs"), title, html! { (outcome(cycle)) (ui::moment(cycle.at)) }))
        @if let Some(why) = cycle.failure() { (ui::notice(Tone::Bad, "Why it did not finish", ui::verbatim(why))) }
        div.split {
            div.stack {
                @if !closing.result.is_empty() { (ui::card("Its closing words", html! { p.lines { (closing.result) } })) }
                @if !cycle.calls.is_empty() { (ui::card("Tool calls", html! { @for one in &cycle.calls { (call(one)) } })) }
                @if !opening.prompt.is_empty() {
                    (ui::card("Briefing", html! {
                        (ui::verbatim(&opening.prompt))
                        @if let Some(system) = system { (ui::details("System prompt", ui::verbatim(&system))) }
                    }))
                }
            }
            (ui::card("Summary", facts))
        }
    }
}

fn call(call: &Call) -> Markup {
    let summary = html! { code { (call.tool) } @if call.is_error { " " (ui::badge(Tone::Warning, "Error")) } };
    ui::details(
        summary,
        html! { (ui::verbatim(&call.arguments.to_string())) (ui::verbatim(&call.result)) },
    )
}
