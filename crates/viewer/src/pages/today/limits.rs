//! How much of each limit is used, and how a prop attempt stands.

use std::fmt::Display;

use checkrein_kernel::{Standing, Usage, Used, usage};
use checkrein_market::Money;
use maud::{Markup, html};

use crate::{
    Visit,
    ui::{self, Tone, cells},
};

fn of(used: impl Display, limit: impl Display) -> Markup {
    html! { b { (used) } " of " (limit) }
}

fn share(part: Money, whole: Money) -> f64 {
    part.to_f64() / whole.to_f64()
}

pub(super) fn limits(visit: &Visit<'_>) -> Markup {
    let account = &visit.account;
    let meter = |Usage { limit, symbol, used }: Usage| {
        let label =
            format!("{}{}", ui::words(limit), checkrein_tools::show::optional(", ", symbol));
        match used {
            Used::Money(used, most) => ui::meter(&label, of(used, most), share(used, most), None),
            Used::Count(used, most) => {
                ui::meter(&label, of(used, most), used as f64 / most as f64, None)
            }
        }
    };
    let body = html! {
        @for one in usage(&account.books.state, &account.facts, &account.mandate) { (meter(one)) }
        p.muted.small { "The daily loss counts open risk, and sizes count working entries." }
        @if account.view.earlier_limits_apply {
            p.muted.small { "The mandate changed today. Its earlier limits also hold until the day ends." }
        }
    };
    ui::card_with("Limits", html! { a href=(visit.link("mandate")) { "Mandate" } }, body)
}

pub(super) fn prop(visit: &Visit<'_>) -> Markup {
    let account = &visit.account;
    let Some((prop, attempt)) =
        account.view.prop.as_ref().zip(account.books.state.attempt.as_ref())
    else {
        return html! {};
    };
    let tone = match prop.standing {
        Standing::Running => Tone::Info,
        Standing::Passed => Tone::Good,
        _ => Tone::Bad,
    };
    let (max_loss, min_days) = (attempt.profile.max_loss, attempt.profile.min_days);
    let spent = (max_loss - prop.cushion).max(Money::ZERO);
    let days = if min_days > 0 {
        of(prop.days_traded, min_days)
    } else {
        html! { (prop.days_traded) }
    };
    let body = html! {
        (ui::meter("Profit", of(prop.profit, prop.goal), share(prop.profit, prop.goal), Some(Tone::Good)))
        (ui::meter("Drawdown", of(spent, max_loss), share(spent, max_loss), None))
        (ui::facts([
            cells!["Profile", prop.profile],
            cells!["Floor", prop.floor],
            cells!["Cushion above it", prop.cushion],
            cells!["Best day", ui::gain(prop.best_day)],
            cells!["Days traded", days],
        ]))
    };
    ui::card_with("Prop attempt", ui::status(tone, ui::words(prop.standing)), body)
}
