//! Controls that narrow a page. Each is only a way to write the page's address.

use std::fmt::Display;

use maud::{Markup, html};

use crate::Visit;

/// A row of [`select`]s and [`search`]es. `kept` names other values that the address is to keep.
pub fn filters(visit: &Visit<'_>, kept: &[&str], fields: Markup) -> Markup {
    let here = visit.here();
    html! {
        form.filters action=(here.path) {
            @for &name in kept.iter().chain(&["account"]) {
                @if let Some(value) = visit.asked(name) { input type="hidden" name=(name) value=(value); }
            }
            (fields)
            button.button type="submit" { "Apply" }
        }
    }
}

/// `usual` is what no choice means, such as "All".
pub fn select(
    visit: &Visit<'_>,
    (name, label): (&str, &str),
    usual: impl Display,
    choices: impl IntoIterator<Item = impl Display>,
) -> Markup {
    let mut choices: Vec<_> = choices.into_iter().map(|choice| choice.to_string()).collect();
    let asked = visit.asked(name);
    choices.extend(asked.map(str::to_owned).filter(|asked| !choices.contains(asked)));
    html! {
        label {
            span { (label) }
            select name=(name) {
                option value="" { (usual) }
                @for choice in &choices { option selected[asked == Some(choice)] { (choice) } }
            }
        }
    }
}

/// `kind` is the field's type: `search` or `date`.
pub fn search(visit: &Visit<'_>, (name, label): (&str, &str), kind: &'static str) -> Markup {
    html! { label { span { (label) } input type=(kind) name=(name) value=[visit.asked(name)]; } }
}

/// Links that set `name` to each value, shown by its title. The value `""` leaves it unset.
pub fn tabs(
    visit: &Visit<'_>,
    name: &str,
    choices: impl IntoIterator<Item = (impl Display, impl Display)>,
) -> Markup {
    html! {
        div.tabs role="group" aria-label=(name) {
            @for (value, title) in choices {
                @let value = value.to_string();
                @let is_chosen = visit.asked(name).unwrap_or_default() == value;
                @let link = if value.is_empty() { visit.here().without(name) } else { visit.here().with(name, value) };
                a href=(link) aria-current=[is_chosen.then_some("true")] { (title) }
            }
        }
    }
}
