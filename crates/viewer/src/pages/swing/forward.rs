//! How each forward test stands.

use checkrein_swing::{Standing, Verdict};
use maud::{Markup, html};

use crate::{
    Visit,
    ui::{self, Tone, cells},
};

pub(super) fn forward(visit: &Visit<'_>, standings: &[Standing]) -> Markup {
    let start = Some(visit.command("forward start NAME"));
    html! {
        @if standings.is_empty() {
            (ui::card("Forward tests", ui::empty("No forward tests", "Give a strategy a paper account of its own:", start)))
        }
        div.halves { @for one in standings.iter().rev() { (standing(one)) } }
    }
}

fn standing(standing: &Standing) -> Markup {
    let Standing { test, verdict, .. } = standing;
    let tone = match verdict {
        Verdict::Passed => Tone::Good,
        Verdict::Running => Tone::Info,
        Verdict::Failed => Tone::Bad,
        Verdict::Abandoned => Tone::Neutral,
        Verdict::Changed | Verdict::Lagging | Verdict::Inconclusive => Tone::Warning,
    };
    let meter = |label, done: u32, needed: u32| {
        let share = (f64::from(done) / f64::from(needed)).min(1.0);
        ui::meter(label, format!("{done} of {needed}"), share, Some(Tone::Info))
    };
    let decimals = |value: Option<f64>| ui::or_dash(value.map(|value| format!("{value:.2}")));
    let facts = [
        cells!["Account", format!("{}, from {}", test.account, ui::day(test.start))],
        cells!["Net", ui::gain(standing.net)],
        cells!["Open trades", standing.open],
        cells!["Win rate", ui::percent(standing.win_rate)],
        cells!["Profit factor", decimals(standing.profit_factor)],
        cells!["Mean result", ui::r_multiple(standing.mean_r)],
        cells!["Mean days held", decimals(standing.mean_days_held)],
    ];
    let body = html! {
        div.stack {
            (meter("Days", standing.days, test.required_days))
            (meter("Closed trades", standing.closed, test.required_trades))
            (ui::facts(facts))
            p.muted { (test.benchmark) }
        }
    };
    ui::card_with(test.strategy.as_str(), ui::status(tone, ui::words(verdict)), body)
}
