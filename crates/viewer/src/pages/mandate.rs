//! Mandate: the limits in force, and each change to them or to the rest of the harness.

use checkrein_tools::{Failure, fail};
use checkrein_trading::{Description, Entry, Identities, Identity};
use maud::{Markup, html};
use serde_json::{Map, Value, json};

use super::{Page, Section, reading};
use crate::{
    Visit,
    index::{Epoch, Index},
    ui::{self, Column, Icon, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "mandate",
    title: "Mandate",
    section: Section::System,
    icon: Icon::SHIELD,
    live: false,
    render,
};

/// A list shows this many of a change's differences.
const FIRST_DIFFERENCES: usize = 6;

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    let tabs = ui::tabs(visit, "show", [("", "In force"), ("history", "History")]);
    match (visit.index, visit.parsed::<u64>("line")?, visit.asked("show")) {
        (_, None, None) => Ok(html! {
            div.bar { (tabs) (ui::command(visit.command("mandate edit"))) }
            (tables(&json!(visit.account.mandate), visit.account.books.rules.as_ref().map(|rules| rules.describe().identity)))
        }),
        (Err(progress), ..) => Ok(reading(progress)),
        (Ok(index), Some(line), _) => at_line(visit, index, line),
        (Ok(index), None, Some(_)) => Ok(html! { (tabs) (history(visit, index)?) }),
    }
}

/// Keys are as the owner types them, and those that are not set are left out.
fn tables(mandate: &Value, identity: Option<Identity>) -> Markup {
    let keys = mandate.as_object().cloned().unwrap_or_default();
    let is_table = |(name, value): &(String, Value)| value.is_object() && name != "holdings";
    let (tables, account): (Map<_, _>, Map<_, _>) = keys.into_iter().partition(is_table);
    let card = |title: &str, keys: &Map<String, Value>| {
        let set: Vec<_> = keys
            .iter()
            .map(|(name, value)| (name, spelled(value)))
            .filter(|(_, value)| !value.is_empty())
            .collect();
        let facts =
            ui::facts(set.iter().map(|(name, value)| cells![html! { code { (name) } }, value]));
        ui::card(
            title,
            if set.is_empty() {
                html! { p.muted { "Nothing is set." } }
            } else {
                facts
            },
        )
    };
    let mut cards: Vec<_> = tables
        .iter()
        .filter_map(|(name, keys)| Some(card(&ui::words(name), keys.as_object()?)))
        .collect();
    let lesser = cards.split_off(cards.len().min(2));
    html! {
        div.halves {
            div.stack { @for card in cards { (card) } @if let Some(identity) = &identity { (ui::card("Identity", hashes(identity))) } }
            div.stack { (card("Account", &account)) @for card in lesser { (card) } }
        }
    }
}

fn spelled(value: &Value) -> String {
    match value {
        Value::Null | Value::Bool(false) => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string().trim_end_matches(".0").to_owned(),
        Value::Bool(true) => "on".into(),
        Value::Array(items) => items.iter().map(spelled).collect::<Vec<_>>().join(", "),
        Value::Object(keys) => {
            let pairs = keys.iter().map(|(name, value)| format!("{name} {}", spelled(value)));
            pairs.collect::<Vec<_>>().join(", ")
        }
    }
}

pub(super) fn hashes(identity: &Identity) -> Markup {
    let Identity { hash, observation, admission, transition, agent } = identity;
    let parts = [
        ("Harness", hash),
        ("What agents see", observation),
        ("What is admitted", admission),
        ("What is recorded", transition),
    ];
    let model = agent.model.as_ref().map(|model| cells!["Model", model]);
    let prompt = agent.prompt.as_ref().map(|prompt| cells!["Prompt", ui::digest(prompt)]);
    ui::facts(
        parts
            .map(|(name, hash)| cells![name, ui::digest(hash)])
            .into_iter()
            .chain(model)
            .chain(prompt),
    )
}

fn describe(visit: &Visit<'_>, epoch: &Epoch) -> Result<Description, Failure> {
    let Entry::Rules(rules) = epoch.rules.record(visit)?.event else {
        fail!("line {} of the ledger holds no rules", epoch.rules.line);
    };
    let mut description = rules.describe();
    description.identity.agent = epoch.agent.clone();
    Ok(description)
}

/// The `nth` epoch, and at most `most` of the ways in which it differs from the one before.
fn change(
    visit: &Visit<'_>,
    index: &Index,
    nth: usize,
    epoch: &Epoch,
    most: usize,
) -> Result<(Description, Markup), Failure> {
    let after = describe(visit, epoch)?;
    let Some(earlier) = nth.checked_sub(1).and_then(|nth| index.epochs.get(nth)) else {
        return Ok((after, html! { p { "The ledger began with these rules." } }));
    };
    let before = describe(visit, earlier)?;
    // The stored texts are long, so they are read only if one has changed.
    let texts = |one: &Description| (one.identity.observation, one.identity.agent.prompt);
    let identities = (texts(&before) != texts(&after)).then(|| Identities::of(&visit.home));
    let differences = before.differences(&after, identities.as_ref());
    let list = html! {
        @for one in differences.iter().take(most) {
            p { (ui::badge(Tone::Neutral, ui::words(one.part))) " " code { (one.key) } " " (one.words) }
        }
        @if differences.len() > most { p.muted { "And " (differences.len() - most) " more." } }
        @if differences.is_empty() { p.muted { "Nothing changed that bears on behaviour." } }
    };
    Ok((after, list))
}

fn history(visit: &Visit<'_>, index: &Index) -> Result<Markup, Failure> {
    let (shown, paging) = ui::page_of(visit, index.epochs.iter().enumerate().rev())?;
    if paging.is_empty() {
        let next =
            "The ledger records the rules at an account's first turn, and at each change after.";
        return Ok(ui::card(
            "History",
            ui::empty("Nothing is recorded yet", next, Some(visit.command("status"))),
        ));
    }
    let rows = shown.into_iter().map(|(nth, epoch)| {
        let (description, differences) = change(visit, index, nth, epoch, FIRST_DIFFERENCES)?;
        let link = visit.link("mandate").with("line", epoch.began.line);
        let from = html! { a href=(link) { (ui::moment(epoch.began.at)) } };
        Ok(cells![from, ui::digest(&description.identity.hash), differences])
    });
    let rows = rows.collect::<Result<Vec<_>, Failure>>()?;
    let columns =
        [Column::text("From"), Column::text("Harness").minor(), Column::prose("What changed")];
    Ok(ui::card("History", html! { (ui::table("Changes", columns, rows)) (paging) }))
}

/// The rules that were in force at a line of the ledger.
fn at_line(visit: &Visit<'_>, index: &Index, line: u64) -> Result<Markup, Failure> {
    let Some((nth, epoch)) =
        index.epochs.iter().enumerate().rfind(|(_, epoch)| epoch.began.line <= line)
    else {
        fail!("no rules were recorded by line {line}");
    };
    let (description, differences) = change(visit, index, nth, epoch, usize::MAX)?;
    let until = index.epochs.get(nth + 1).map(|next| next.began.at);
    let back = ui::back(&visit.link("mandate").with("show", "history"), "History");
    Ok(html! {
        (ui::heading(back, format!("Harness {}", description.identity.hash.short()), html! {
            span { "From " (ui::moment(epoch.began.at)) }
            @match until { Some(until) => span { "Until " (ui::moment(until)) }, None => (ui::status(Tone::Good, "In force")) }
        }))
        (ui::card("What changed", differences))
        (tables(&json!(description.rules().map(|rules| rules.mandate)), Some(description.identity)))
    })
}
