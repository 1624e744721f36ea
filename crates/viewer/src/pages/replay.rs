//! Replay: the agent beside the rule follower, and beside any replay that it was compared with.

use checkrein_market::Money;
use checkrein_runner::replay::{Comparison, Figures, Outcome, Report, Setup};
use checkrein_tools::{Failure, fail, show};
use maud::{Markup, html};

use super::{Page, Section};
use crate::{
    Visit,
    ui::{self, Column, Icon, Line, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "replay",
    title: "Replay",
    section: Section::Desk,
    icon: Icon::REWIND,
    live: false,
    render,
};

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let Some(report) = Report::of(&visit.home)? else {
        let empty = if Setup::of(&visit.home)?.is_some() {
            let next = html! { a href=(visit.link("runs")) { "Runs" } " has its cycles so far." };
            ui::empty("This replay has not finished", next, None)
        } else {
            let next = "A replay runs an agent over past bars in a home of its own. Make one, and view that home:";
            let command = "checkrein replay --bars MNQ=FILE --agent rules --dir DIR && checkrein view --home DIR/home";
            ui::empty("This home is not a replay's", next, Some(command.into()))
        };
        return Ok(ui::card("Replay", empty));
    };
    let others = Comparison::all(&visit.home);
    if let Some(index) = visit.parsed::<usize>("compare")? {
        let Some(other) = others.get(index) else { fail!("there is no such comparison") };
        let back = ui::back(&visit.link("replay"), "Replay");
        return Ok(
            html! { (ui::heading(back, title(other), other.attribution())) (comparison(other)) },
        );
    }
    let (outcome, cautions) = (&report.outcome, report.cautions());
    let rows = others.iter().enumerate().map(|(index, other)| {
        let link =
            html! { a href=(visit.link("replay").with("compare", index)) { (title(other)) } };
        cells![link, show::listed(&other.differ, "nothing"), ui::gain(other.difference)]
    });
    let columns = [
        Column::prose("Replays"),
        Column::prose("They differ in"),
        Column::figure("Second less first"),
    ];
    Ok(html! {
        (headline(outcome))
        @if !cautions.is_empty() { (ui::notice(Tone::Warning, "Read with care", cautions.join(" "))) }
        @if let Some(against) = &report.against_rules { (comparison(against)) }
        div.halves { (months(outcome)) (about(outcome)) }
        @if !others.is_empty() { (ui::card("Comparisons", ui::table("Comparisons", columns, rows))) }
    })
}

fn title(comparison: &Comparison) -> String {
    format!("{} and {}", comparison.a.name, comparison.b.name)
}

fn headline(outcome: &Outcome) -> Markup {
    let figures = &outcome.figures;
    let [trades, cycles] = [figures.trades, figures.cycles].map(|count| ui::number(count as usize));
    let passed = (figures.signal_cycles > 0)
        .then(|| figures.stood_aside as f64 / figures.signal_cycles as f64);
    let cost = match figures.unpriced_cycles {
        0 => format!("After {} for the model", figures.cost),
        _ => "The model's cost is not all known".into(),
    };
    html! {
        div.stats {
            (ui::stat("Net of cost", ui::gain(figures.net_of_cost()), cost))
            (ui::stat("Trades", trades, format!("{} won", figures.wins)))
            (ui::stat("Cycles", cycles, format!("{} failed", figures.failed_cycles)))
            (ui::stat("Signals passed", ui::percent(passed), "On which it asked for nothing"))
        }
    }
}

fn comparison(comparison: &Comparison) -> Markup {
    let Comparison { a, b, days, disagreements, .. } = comparison;
    let [a_name, b_name] = [a, b].map(|one| one.name.as_str());
    let [a_sums, b_sums] = [|day: &[Money; 2]| day[0], |day: &[Money; 2]| day[1]].map(|pick| {
        let sums = days.values().scan(Money::ZERO, |sum, day| {
            *sum += pick(day);
            Some(sum.to_f64())
        });
        std::iter::once(0.0).chain(sums).collect::<Vec<_>>()
    });
    let lines = [
        Line { name: b_name, tone: Tone::Info, dollars: &b_sums },
        Line { name: a_name, tone: Tone::Neutral, dollars: &a_sums },
    ];
    let label = |point: usize| {
        days.keys().nth(point.saturating_sub(1)).map(|&day| ui::day(day)).unwrap_or_default()
    };
    let figures = a.figures.rows().into_iter().zip(b.figures.rows());
    let figures = figures.map(|((name, of_a), (_, of_b))| cells![name, of_a, of_b]);
    let columns = [Column::text("Figure"), Column::figure(a_name), Column::figure(b_name)];
    let rows = disagreements.iter().map(|one| {
        let [a, b] = [&one.a, &one.b]
            .map(|it| html! { (it.action) @if let Some(net) = it.net { ", " (ui::gain(net)) } });
        cells![ui::moment(one.at), a, b]
    });
    let of_all = format!("{} of {}", disagreements.len(), comparison.paired - comparison.agreed);
    html! {
        div.halves {
            div.stack {
                (ui::card("Verdict", html! { p { (comparison.verdict()) } p.muted { (comparison.pairing()) } }))
                (ui::card_with("Result", "After fees and cost, by day", ui::plot(&lines, label)))
            }
            (ui::card("Side by side", ui::table("Side by side", columns, figures)))
        }
        @if !disagreements.is_empty() {
            (ui::card_with("Where they decided otherwise", of_all, ui::table(
                "Disagreements",
                [Column::text("Bar"), Column::prose(a_name), Column::prose(b_name)],
                rows,
            )))
        }
    }
}

fn months(outcome: &Outcome) -> Markup {
    let row = |(month, figures): (&String, &Figures)| {
        let won = (figures.trades > 0).then(|| figures.wins as f64 / figures.trades as f64);
        cells![
            month,
            figures.trades,
            ui::percent(won),
            ui::r_multiple(figures.mean_r()),
            ui::gain(figures.net_of_cost())
        ]
    };
    let columns =
        [&[Column::text("Month")], &["Trades", "Won", "Mean R", "Net"].map(Column::figure)[..]]
            .concat();
    ui::card("By month", ui::table("By month", columns, outcome.months.iter().map(row)))
}

fn about(outcome: &Outcome) -> Markup {
    let Outcome { setup, identity, refusals, attempt, .. } = outcome;
    let blind = setup.blind.as_ref().map(|blind| {
        let prices = blind.offsets.iter().map(|(symbol, by)| format!("{symbol} up by {by}"));
        format!(
            "The other pages show it {} weeks later, and {}",
            blind.weeks,
            show::listed(prices, "")
        )
    });
    let refusals = refusals.iter().map(|(code, times)| format!("{code} {times}"));
    let facts = [
        cells!["Agent", ui::or_dash(identity.agent.model.as_ref())],
        cells!["Symbols", show::listed(setup.bars.keys(), "")],
        cells!["Period", html! { (ui::moment(outcome.start)) " to " (ui::moment(outcome.end)) }],
        cells!["Blind", blind.unwrap_or("No".into())],
        cells!["Refusals", show::listed(refusals, "None")],
        cells!["Harness", ui::digest(&identity.hash)],
    ];
    ui::card(
        "This replay",
        ui::facts(facts.into_iter().chain(attempt.iter().map(|attempt| cells!["Prop", attempt]))),
    )
}
