//! How two identities differ, in words.

use std::{
    collections::{BTreeSet, HashSet},
    fmt,
};

use checkrein_store::Digest;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Agent, Description, Identities, Part};

/// A longer value is described, not quoted.
const LONGEST_QUOTE: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Difference {
    pub part: Part,
    /// Such as `mandate.limits.daily_loss`.
    pub key: String,
    /// Such as `changed from 500 to 400`.
    pub words: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} {}", self.part, self.key, self.words)
    }
}

impl Description {
    /// All that is otherwise in `later`. With `identities`, that goes down to the single tool, skill
    /// or prompt, and without them it stops at their hashes.
    pub fn differences(&self, later: &Self, identities: Option<&Identities>) -> Vec<Difference> {
        let both = [self, later];
        let observations = expanded(both.map(|one| one.observation.clone()), "shown", |hash| {
            identities?.shown(hash)
        });
        let agents = both.map(|one| &one.identity.agent);
        let parts = [
            (Part::Observation, observations),
            (Part::Admission, both.map(|one| one.admission.clone())),
            (Part::Transition, both.map(|one| one.transition.clone())),
            (Part::Agent, with_prompts(agents, identities)),
        ];
        let mut found = Vec::new();
        for (part, [before, after]) in parts {
            walk("", &before, &after, &mut |key, words| {
                let key = key.strip_prefix("shown.").unwrap_or(key).to_owned();
                found.push(Difference { part, key, words });
            });
        }
        found
    }
}

fn with_prompts(agents: [&Agent; 2], identities: Option<&Identities>) -> [Value; 2] {
    expanded(agents.map(|agent| json!(agent)), "prompt", |hash| {
        identities?.prompt(hash).map(Value::from)
    })
}

/// Both values with the hash under `key` replaced by what it stands for, if both can be found.
fn expanded(
    mut values: [Value; 2],
    key: &str,
    find: impl Fn(Digest) -> Option<Value>,
) -> [Value; 2] {
    let texts = values.each_ref().map(|value| find(value.get(key)?.as_str()?.parse().ok()?));
    if let [Some(before), Some(after)] = texts {
        for (value, text) in values.iter_mut().zip([before, after]) {
            value.as_object_mut().map(|keys| keys.insert(key.into(), text));
        }
    }
    values
}

fn walk(key: &str, before: &Value, after: &Value, tell: &mut impl FnMut(&str, String)) {
    let is_table = |value: &Value| value.is_object() && quote(value).is_some();
    match (before, after) {
        _ if before == after => {}
        (Value::Object(_), Value::Object(_)) => walk_keys(key, before, after, tell),
        (table, Value::Null) | (Value::Null, table) if is_table(table) => {
            walk_keys(key, before, after, tell);
        }
        _ => tell(key, words(before, after)),
    }
}

fn walk_keys(key: &str, before: &Value, after: &Value, tell: &mut impl FnMut(&str, String)) {
    let tables = [before, after].into_iter().filter_map(Value::as_object);
    for name in tables.flat_map(|table| table.keys()).collect::<BTreeSet<_>>() {
        let joint = if name.contains(['/', '.']) { '/' } else { '.' };
        let path = if key.is_empty() { name.clone() } else { format!("{key}{joint}{name}") };
        let [before, after] = [before, after].map(|table| table.get(name).unwrap_or(&Value::Null));
        walk(&path, before, after, tell);
    }
}

fn words(before: &Value, after: &Value) -> String {
    match (before, after, quote(before), quote(after)) {
        (Value::Null, _, _, Some(after)) => format!("was set to {after}"),
        (Value::Null, ..) => "was added".into(),
        (_, Value::Null, Some(before), _) => format!("was removed; it was {before}"),
        (_, Value::Null, ..) => "was removed".into(),
        (Value::Array(before), Value::Array(after), ..)
            if before.iter().chain(after).all(Value::is_string) =>
        {
            gained_and_lost(before, after)
        }
        (.., Some(before), Some(after)) => format!("changed from {before} to {after}"),
        (Value::String(before), Value::String(after), ..) => reworded(before, after),
        _ => "changed".into(),
    }
}

/// `None` if it is too long to read in a line.
fn quote(value: &Value) -> Option<String> {
    match value.as_str().map(str::parse::<Digest>) {
        Some(Ok(hash)) => Some(hash.short().to_owned()),
        _ => Some(value.to_string()).filter(|text| text.len() <= LONGEST_QUOTE),
    }
}

fn gained_and_lost(before: &[Value], after: &[Value]) -> String {
    let only_in = |(verb, these, those): (&str, &[Value], &[Value])| {
        let those: HashSet<_> = those.iter().filter_map(Value::as_str).collect();
        let names = these.iter().filter_map(Value::as_str).filter(|name| !those.contains(name));
        let names: Vec<_> = names.collect();
        (!names.is_empty()).then(|| format!("{verb} {}", names.join(", ")))
    };
    let changes = [("gained", after, before), ("lost", before, after)];
    let changes: Vec<_> = changes.into_iter().filter_map(only_in).collect();
    if changes.is_empty() { "changed order".into() } else { changes.join(" and ") }
}

/// Quotes the new text from the word where it parts from the old.
fn reworded(before: &str, after: &str) -> String {
    let shared = before.split_whitespace().zip(after.split_whitespace());
    let shared = shared.take_while(|(old, new)| old == new).count();
    let from_there = |text: &str| {
        let words: Vec<_> = text.split_whitespace().skip(shared).take(10).collect();
        let words = words.join(" ");
        Value::from(words.chars().take(LONGEST_QUOTE).collect::<String>())
    };
    match (from_there(before), from_there(after)) {
        (old, new) if old == new => "changed only in its spacing".into(),
        (old, new) if old == "" => format!("now goes on with {new}"),
        (old, new) if new == "" => format!("no longer goes on with {old}"),
        (old, new) => format!("was reworded, first where {old} became {new}"),
    }
}
