//! Merges our settings with the owner's, as plain values of no particular syntax.
//!
//! 1. A value that the owner chose stays, unless safety needs another.
//! 2. A value that had to go is remembered, and comes back when ours is taken out.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

#[derive(Debug, Clone)]
pub(crate) struct Setting {
    path: Vec<String>,
    rule: Rule,
}

#[derive(Debug, Clone)]
pub(crate) enum Rule {
    /// The owner may change it or delete it.
    Default(Value),
    Required(Value),
    /// Nothing may be set here.
    Absent,
    /// One item of a list.
    Item(Value),
    /// One item of a list, in place of any other that has this text in it.
    OnlyItem(Value, String),
    /// A server's name, which must not be that of another program.
    Server,
    /// A table of patterns, for which opencode also takes one word that covers them all.
    Patterns,
}

impl Setting {
    pub(crate) fn new(path: &[&str], rule: Rule) -> Self {
        Self { path: path.iter().map(|&key| key.to_owned()).collect(), rule }
    }
}

/// What we changed in one file, in order.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Merged(Vec<Step>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Step {
    Added {
        path: Vec<String>,
        items: Vec<Value>,
    },
    Changed {
        path: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        from: Option<Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        to: Option<Value>,
    },
}

#[derive(Debug, Default)]
pub(crate) struct Outcome {
    pub(crate) merged: Merged,
    /// The keys at which a value of the owner's has just given way.
    pub(crate) overridden: Vec<String>,
    /// Whether an edit was dropped that `merged` cannot bring back.
    pub(crate) lost_an_edit: bool,
    pub(crate) is_empty: bool,
}

pub(super) fn merge(
    root: &mut Value,
    old: &Merged,
    wanted: &[Setting],
    outcome: &mut Outcome,
) -> Result<(), String> {
    let found = root.clone();
    old.0.iter().rev().for_each(|step| undo(root, step));
    let mut merge = Merge { root, found: &found, old, outcome };
    wanted.iter().try_for_each(|setting| merge.apply(setting))?;
    outcome.is_empty = root.as_object().is_some_and(Map::is_empty);
    Ok(())
}

/// Leaves alone whatever the owner has changed since.
fn undo(root: &mut Value, step: &Step) {
    match step {
        Step::Added { path, items } => {
            if let Some(Value::Array(list)) = get_mut(root, path) {
                list.retain(|item| !items.contains(item));
            }
        }
        Step::Changed { path, from, to } if get(root, path) == to.as_ref() => {
            put(root, path, from.clone());
        }
        Step::Changed { .. } => {}
    }
}

struct Merge<'a> {
    root: &'a mut Value,
    /// The file before anything was undone.
    found: &'a Value,
    old: &'a Merged,
    outcome: &'a mut Outcome,
}

impl Merge<'_> {
    fn apply(&mut self, Setting { path, rule }: &Setting) -> Result<(), String> {
        match (rule, get(self.root, path)) {
            (Rule::Default(value), None) => self.offer(path, value),
            (Rule::Required(value), _) => self.require(path, Some(value)),
            (Rule::Absent, _) => self.require(path, None),
            (Rule::Item(item), _) => self.add(path, item),
            (Rule::OnlyItem(item, mark), _) => {
                if let Some(Value::Array(list)) = get_mut(self.root, path) {
                    let like_ours = list.extract_if(.., |other| other.to_string().contains(mark));
                    self.outcome.lost_an_edit |=
                        like_ours.filter(|other| other != item).count() > 0;
                }
                self.add(path, item)
            }
            (Rule::Server, Some(server))
                if !self.has_touched(path) && !server.to_string().contains("checkrein") =>
            {
                Err(format!(
                    "`{}` is the name of one of Checkrein's servers; rename yours",
                    path.join(".")
                ))
            }
            (Rule::Patterns, Some(word @ Value::String(_))) => {
                let table = json!({"*": word});
                self.change(path, Some(table))
            }
            (Rule::Default(_) | Rule::Server | Rule::Patterns, _) => Ok(()),
        }
    }

    /// Whether the last merge changed this key, or one under it.
    fn has_touched(&self, key: &[String]) -> bool {
        self.old
            .0
            .iter()
            .any(|(Step::Added { path, .. } | Step::Changed { path, .. })| path.starts_with(key))
    }

    fn offer(&mut self, path: &[String], value: &Value) -> Result<(), String> {
        let was_deleted = self.has_touched(path) && get(self.found, path).is_none();
        self.change(path, Some(value.clone()))?;
        if was_deleted {
            // The step stays on record, so that the next merge knows it too.
            put(self.root, path, None);
        }
        Ok(())
    }

    fn require(&mut self, path: &[String], value: Option<&Value>) -> Result<(), String> {
        let owners = get(self.root, path);
        if owners == value {
            return Ok(());
        }
        if owners.is_some() && owners == get(self.found, path) {
            self.outcome.overridden.push(path.join("."));
        }
        self.change(path, value.cloned())
    }

    fn add(&mut self, path: &[String], item: &Value) -> Result<(), String> {
        if get(self.root, path).is_none() {
            self.change(path, Some(json!([])))?;
        }
        let Some(Value::Array(list)) = get_mut(self.root, path) else {
            return Err(format!("`{}` has to be a list", path.join(".")));
        };
        if list.contains(item) {
            return Ok(());
        }
        list.push(item.clone());
        match self.outcome.merged.0.last_mut() {
            Some(Step::Added { path: last, items }) if last == path => items.push(item.clone()),
            _ => {
                let step = Step::Added { path: path.to_vec(), items: vec![item.clone()] };
                self.outcome.merged.0.push(step);
            }
        }
        Ok(())
    }

    /// Also makes the tables that lead to `path`.
    fn change(&mut self, path: &[String], to: Option<Value>) -> Result<(), String> {
        let parent = path.split_last().map_or(path, |(_, parent)| parent);
        match get(self.root, parent) {
            Some(Value::Object(_)) => {}
            Some(_) => return Err(format!("`{}` has to be a table of settings", parent.join("."))),
            None => self.change(parent, Some(json!({})))?,
        }
        let from = put(self.root, path, to.clone());
        self.outcome.merged.0.push(Step::Changed { path: path.to_vec(), from, to });
        Ok(())
    }
}

fn get<'a>(root: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(root, |value, key| value.get(key))
}

fn get_mut<'a>(root: &'a mut Value, path: &[String]) -> Option<&'a mut Value> {
    path.iter().try_fold(root, |value, key| value.get_mut(key))
}

/// Sets or removes a key of a table that exists, and returns what was there.
fn put(root: &mut Value, path: &[String], value: Option<Value>) -> Option<Value> {
    let (key, parent) = path.split_last()?;
    let table = get_mut(root, parent)?.as_object_mut()?;
    match value {
        Some(value) => table.insert(key.clone(), value),
        None => table.shift_remove(key),
    }
}
