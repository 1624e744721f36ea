//! Merges our settings with the owner's, as plain values of no particular syntax.
//!
//! 1. A value that the owner chose stays, unless safety needs another.
//! 2. A value that had to go is remembered, and comes back when ours is taken out.
//! 3. Our hooks and servers are ours however they are edited, and are taken out whole.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::hooks;

/// A setting with one of these in it is ours, even if no record says so.
const OUR_NAMES: [&str; 4] = ["checkrein", "head-manager", "mcp__harness", "mcp__broker"];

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
    /// A group of one hook, in place of any other hook that has this text in it.
    OnlyItem(Value, String),
    /// A server's name, which must not be that of another program.
    Server,
    /// A table of patterns, for which opencode also takes one word that covers them all.
    Patterns,
    /// A denial, in a table where the last match wins. The function says whether a later key, its
    /// second argument, may match what this key does.
    Unbeaten(fn(&str, &str) -> bool),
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
    Hooked {
        path: Vec<String>,
        group: Value,
        mark: String,
    },
    Served {
        server: Vec<String>,
    },
    /// Top-level keys that held what we would write when the record of who wrote it was lost.
    Doubted {
        doubted: Vec<String>,
    },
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
    /// Whether a file that had no record held nothing but our settings.
    pub(crate) was_all_ours: bool,
    /// Top-level keys under which settings stay that may be ours or the owner's.
    pub(crate) doubted: Vec<String>,
}

pub(super) fn merge(
    root: &mut Value,
    old: &Merged,
    wanted: &[Setting],
    outcome: &mut Outcome,
) -> Result<(), String> {
    let found = root.clone();
    let mut merge = Merge { root, found: &found, old, outcome };
    old.0.iter().rev().for_each(|step| merge.undo(step, wanted));
    merge.carry_over(wanted);
    if old.0.is_empty() && wanted.iter().any(|setting| merge.shows_an_attach(setting)) {
        merge.adopt(wanted);
    }
    wanted.iter().try_for_each(|setting| merge.apply(setting))?;
    outcome.is_empty = is_empty(root);
    Ok(())
}

struct Merge<'a> {
    root: &'a mut Value,
    /// The file before anything was undone.
    found: &'a Value,
    old: &'a Merged,
    outcome: &'a mut Outcome,
}

impl Merge<'_> {
    /// Leaves alone a plain value that the owner has changed since.
    fn undo(&mut self, step: &Step, wanted: &[Setting]) {
        match step {
            Step::Hooked { path, group, mark } => self.unhook(path, group, mark),
            Step::Served { server } if !is_in_server(wanted, server) && self.is_ours(server) => {
                let rest = put(self.root, server, None);
                self.outcome.lost_an_edit |= rest.is_some_and(|rest| !is_empty(&rest));
            }
            Step::Added { path, items } => {
                if let Some(Value::Array(list)) = get_mut(self.root, path) {
                    list.retain(|item| !items.contains(item));
                }
            }
            Step::Changed { path, from, to } if get(self.root, path) == to.as_ref() => {
                put(self.root, path, from.clone());
            }
            Step::Changed { .. } | Step::Served { .. } | Step::Doubted { .. } => {}
        }
    }

    fn unhook(&mut self, path: &[String], group: &Value, mark: &str) {
        if let Some(Value::Array(groups)) = get_mut(self.root, path) {
            self.outcome.lost_an_edit |= hooks::take_out(groups, group, mark);
        }
    }

    /// Keeps on record our doubts, and the tables and lists of ours that the owner has added to.
    fn carry_over(&mut self, wanted: &[Setting]) {
        for step in &self.old.0 {
            match step {
                Step::Doubted { doubted } if wanted.is_empty() => {
                    self.outcome.doubted.clone_from(doubted);
                }
                Step::Doubted { .. } => self.outcome.merged.0.push(step.clone()),
                Step::Changed { path, from: None, to: Some(to) }
                    if is_empty(to) && get(self.root, path).is_some() =>
                {
                    self.outcome.merged.0.push(step.clone());
                }
                _ => {}
            }
        }
    }

    fn is_ours(&self, server: &[String]) -> bool {
        get(self.found, server).is_some_and(|server| server.to_string().contains("checkrein"))
    }

    fn shows_an_attach(&self, Setting { path, rule }: &Setting) -> bool {
        match (rule, get(self.found, path)) {
            (Rule::OnlyItem(_, mark), Some(groups)) => groups.to_string().contains(mark),
            (Rule::Server, _) => self.is_ours(path),
            _ => false,
        }
    }

    /// Takes out what an attach whose record is lost plainly wrote, so that it is recorded anew.
    fn adopt(&mut self, wanted: &[Setting]) {
        for Setting { path, rule } in wanted {
            let is_named = |value: &Value| {
                let text = format!("{path:?}{value}").to_lowercase();
                is_in_server(wanted, path) || OUR_NAMES.iter().any(|name| text.contains(name))
            };
            match (rule, get_mut(self.root, path)) {
                (Rule::OnlyItem(group, mark), Some(_)) => self.unhook(path, group, mark),
                (Rule::Item(item), Some(Value::Array(list))) if list.contains(item) => {
                    if is_named(item) {
                        list.retain(|other| other != item);
                    } else {
                        self.doubt(path);
                    }
                }
                (Rule::Default(value) | Rule::Required(value), Some(found)) if found == value => {
                    if is_named(value) {
                        put(self.root, path, None);
                    } else {
                        self.doubt(path);
                    }
                }
                _ => continue,
            }
            prune(self.root, path);
        }
        self.outcome.was_all_ours = is_empty(self.root);
        if !self.outcome.doubted.is_empty() {
            self.outcome.merged.0.push(Step::Doubted { doubted: self.outcome.doubted.clone() });
        }
    }

    fn doubt(&mut self, path: &[String]) {
        let key = path.first().filter(|key| !self.outcome.doubted.contains(key));
        self.outcome.doubted.extend(key.cloned());
    }

    fn apply(&mut self, Setting { path, rule }: &Setting) -> Result<(), String> {
        match (rule, get(self.root, path)) {
            (Rule::Default(value), None) => self.offer(path, value),
            (Rule::Required(value), _) => self.require(path, Some(value)),
            (Rule::Absent, _) => self.require(path, None),
            (Rule::Item(item), _) => self.add(path, item),
            (Rule::OnlyItem(group, mark), _) => self.hook(path, group, mark),
            (Rule::Server, Some(_)) if !self.has_touched(path) && !self.is_ours(path) => {
                Err(format!(
                    "`{}` is the name of one of Checkrein's servers; rename yours",
                    path.join(".")
                ))
            }
            (Rule::Server, server) => {
                if server.is_none() {
                    self.change(path, Some(json!({})))?;
                }
                self.outcome.merged.0.push(Step::Served { server: path.clone() });
                Ok(())
            }
            (Rule::Unbeaten(overlaps), _) => self.check_order(path, *overlaps),
            (Rule::Patterns, Some(word @ Value::String(_))) => {
                let table = json!({"*": word});
                self.change(path, Some(table))
            }
            (Rule::Default(_) | Rule::Patterns, _) => Ok(()),
        }
    }

    /// Keys keep their places in the file and new ones go last, so the order found decides.
    fn check_order(&self, path: &[String], overlaps: fn(&str, &str) -> bool) -> Result<(), String> {
        let Some((key, table)) = path.split_last() else { return Ok(()) };
        let keys =
            get(self.found, table).and_then(Value::as_object).into_iter().flat_map(Map::keys);
        let permits = |later: &str| match get(self.root, table).and_then(|table| table.get(later)) {
            Some(Value::Object(patterns)) => patterns.values().any(|action| action != "deny"),
            action => action.is_some_and(|action| action != "deny"),
        };
        let mut later = keys.skip_while(|other| *other != key).skip(1);
        later.find(|later| overlaps(key, later) && permits(later)).map_or(Ok(()), |later| {
            let table = table.join(".");
            Err(format!(
                "in `{table}` the last match wins, so {later:?} could undo what a desk denies \
                 with {key:?}; move {later:?} to the top of `{table}`"
            ))
        })
    }

    /// Whether the last merge changed this key, or one under it.
    fn has_touched(&self, key: &[String]) -> bool {
        self.old.0.iter().any(|step| {
            matches!(step, Step::Added { path, .. } | Step::Changed { path, .. } if path.starts_with(key))
        })
    }

    fn hook(&mut self, path: &[String], group: &Value, mark: &str) -> Result<(), String> {
        self.unhook(path, group, mark);
        let found = get(self.found, path);
        hooks::put_in(self.list(path)?, found, group, mark);
        let step = Step::Hooked { path: path.to_vec(), group: group.clone(), mark: mark.into() };
        self.outcome.merged.0.push(step);
        Ok(())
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
            let holds_it =
                |step: &Step| matches!(step, Step::Served { server } if path.starts_with(server));
            // A server goes whole, so nothing in it can be put back.
            if self.outcome.merged.0.iter().any(holds_it) {
                self.outcome.lost_an_edit = true;
            } else {
                self.outcome.overridden.push(path.join("."));
            }
        }
        self.change(path, value.cloned())
    }

    /// Makes the list if there is none.
    fn list(&mut self, path: &[String]) -> Result<&mut Vec<Value>, String> {
        if get(self.root, path).is_none() {
            self.change(path, Some(json!([])))?;
        }
        let list = get_mut(self.root, path).and_then(Value::as_array_mut);
        list.ok_or_else(|| format!("`{}` has to be a list", path.join(".")))
    }

    fn add(&mut self, path: &[String], item: &Value) -> Result<(), String> {
        let list = self.list(path)?;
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

fn is_in_server(wanted: &[Setting], path: &[String]) -> bool {
    wanted.iter().any(|one| matches!(one.rule, Rule::Server) && path.starts_with(&one.path))
}

fn is_empty(value: &Value) -> bool {
    value.as_object().is_some_and(Map::is_empty) || value.as_array().is_some_and(Vec::is_empty)
}

/// Removes the empty tables and lists on the way to `path`.
fn prune(root: &mut Value, mut path: &[String]) {
    while let Some((_, parent)) = path.split_last() {
        if get(root, path).is_some_and(is_empty) {
            put(root, path, None);
        }
        path = parent;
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
