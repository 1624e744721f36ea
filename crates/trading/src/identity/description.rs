//! What each of the three hashes is a hash of.

use checkrein_kernel::Mandate;
use checkrein_market::display_as_stored;
use checkrein_store::Digest;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Agent, Identity, Rules};

const FORMAT: u32 = 1;

/// The mandate's keys that only name the account, and so decide nothing.
const LABELS: &[&str] = &["id"];
/// Its keys that the gate never reads.
const NOT_FOR_THE_GATE: &[&str] = &["starting_balance", "fills"];
/// Its keys that decide what an order does to the account.
const FOR_THE_BOOKS: &[&str] = &["broker", "starting_balance", "fills", "calendar", "holdings"];
/// A prop profile's keys that are only for people to read.
const NOTES: &[&str] = &["source", "automation"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Observation,
    Admission,
    Transition,
    /// The model and the prompt, which no hash covers.
    Agent,
}

display_as_stored!(Part);

/// Plain JSON throughout, so that any release can read and compare what any other has stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    format: u32,
    pub identity: Identity,
    pub observation: Value,
    pub admission: Value,
    pub transition: Value,
    rules: Value,
}

impl Description {
    pub(super) fn of(rules: &Rules) -> Self {
        let Rules { semantics, shown, accepted, mandate, superseded, instruments, profile } = rules;
        let instruments = by_symbol(json!(instruments));
        let observation = canonical(json!({"semantics": semantics.observation, "shown": shown}));
        let admission = canonical(json!({
            "semantics": semantics.admission,
            "mandate": for_the_gate(mandate),
            "still_binding": superseded.iter().map(for_the_gate).collect::<Vec<_>>(),
            "instruments": instruments,
            "prop_profile": keys_of(profile, |key| !NOTES.contains(&key)),
            "accepted_strategies": accepted,
        }));
        let transition = canonical(json!({
            "semantics": semantics.transition,
            "mandate": keys_of(mandate, |key| FOR_THE_BOOKS.contains(&key)),
            "instruments": instruments,
        }));
        let identity = identify([&observation, &admission, &transition]);
        Self { format: FORMAT, identity, observation, admission, transition, rules: json!(rules) }
    }

    /// What it takes to run this harness again. `None` unless this release reads that as
    /// it is described.
    pub fn rules(&self) -> Option<Rules> {
        Rules::deserialize(&self.rules).ok().filter(|rules| rules.hash() == self.identity.hash)
    }

    /// Whether its parts are the ones that its hashes were made from.
    pub(super) fn is_sound(&self) -> bool {
        identify([&self.observation, &self.admission, &self.transition]).hash == self.identity.hash
    }
}

fn identify(parts: [&Value; 3]) -> Identity {
    let hashes @ [observation, admission, transition] = parts.map(Digest::of_json);
    let (hash, agent) = (Digest::of_json(&hashes), Agent::default());
    Identity { hash, observation, admission, transition, agent }
}

fn for_the_gate(mandate: &Mandate) -> Map<String, Value> {
    let mut keys =
        keys_of(mandate, |key| !LABELS.contains(&key) && !NOT_FOR_THE_GATE.contains(&key));
    // Risk allows for slippage, so the gate reads that much of the fills.
    keys.insert("fills".into(), json!({"slippage_ticks": mandate.fills.slippage_ticks}));
    keys
}

fn keys_of(table: &impl Serialize, is_wanted: impl Fn(&str) -> bool) -> Map<String, Value> {
    let Value::Object(mut keys) = json!(table) else { return Map::new() };
    keys.retain(|key, _| is_wanted(key));
    keys
}

fn by_symbol(instruments: Value) -> Map<String, Value> {
    let named = |instrument: &Value| {
        let mut keys = instrument.as_object()?.clone();
        Some((keys.remove("symbol")?.as_str()?.to_owned(), keys.into()))
    };
    instruments.as_array().into_iter().flatten().filter_map(named).collect()
}

/// Keys and lists of names in order, and nothing that is unset. So a release that adds an option
/// changes no hash until the option is used.
fn canonical(value: Value) -> Value {
    let is_set = |(_, value): &(String, Value)| match value {
        Value::Null | Value::Bool(false) => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(keys) => !keys.is_empty(),
        _ => true,
    };
    match value {
        Value::Object(keys) => {
            let keys = keys.into_iter().map(|(key, value)| (key, canonical(value)));
            let mut keys: Map<_, _> = keys.filter(is_set).collect();
            keys.sort_keys();
            keys.into()
        }
        Value::Array(mut names) if names.iter().all(Value::is_string) => {
            names.sort_by(|one, other| one.as_str().cmp(&other.as_str()));
            names.dedup();
            names.into()
        }
        Value::Array(items) => items.into_iter().map(canonical).collect(),
        plain => plain,
    }
}
