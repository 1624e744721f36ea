//! Looks for protected effects in a call to a tool that is not ours, and judges nothing else.
//!
//! It reads what a call says, and cannot see into a script or a program. The host's sandbox stops
//! those, and the gate stops orders; the guard is there to say no early and clearly.

mod brokers;
mod code;
mod files;
mod git;
mod owner;
mod places;
mod programs;
mod shell;
mod words;

use std::{
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use checkrein_tools::PROOF;
use serde_json::{Map, Value};

use self::{
    places::{Access, Places},
    shell::Shell,
};
use crate::{Hook, event::ToolCall, reserved};

/// Well inside the time that a host gives its hook.
const PATIENCE: Duration = Duration::from_secs(3);
/// Only the part that is used takes memory.
const STACK: usize = 128 << 20;

const PATH_KEYS: [&str; 12] = [
    "file_path",
    "filePath",
    "notebook_path",
    "path",
    "paths",
    "file",
    "filename",
    "relative_path",
    "source",
    "destination",
    "old_path",
    "new_path",
];
const COMMAND_KEYS: [&str; 2] = ["command", "cmd"];
const PATCH_KEYS: [&str; 4] = ["command", "patchText", "patch", "input"];
const PROMPT_KEYS: [&str; 4] = ["prompt", "message", "text", "items"];
/// What an edit puts in a file is not the log's business.
const UNLOGGED_KEYS: [&str; 9] = [
    PROOF,
    "content",
    "old_string",
    "new_string",
    "oldString",
    "newString",
    "edits",
    "new_source",
    "body",
];
const REMOVING: [&str; 4] = ["delete", "remove", "move", "rename"];
const WRITING: [&str; 10] = [
    "write",
    "edit",
    "multiedit",
    "create",
    "replace",
    "insert",
    "append",
    "update",
    "save",
    "copy",
];

#[derive(Debug)]
pub(crate) struct Blocked {
    pub(crate) why: String,
    pub(crate) path: Option<PathBuf>,
}

impl Blocked {
    pub(crate) fn new(why: impl Into<String>) -> Self {
        Self { why: why.into(), path: None }
    }
}

type Check = Result<(), Blocked>;

fn forbid(is_forbidden: bool, why: &str) -> Check {
    if is_forbidden { Err(Blocked::new(why)) } else { Ok(()) }
}

#[derive(Debug, Default)]
pub(crate) struct Report {
    pub(crate) path: Option<String>,
    pub(crate) snippet: Option<String>,
    pub(crate) warning: Option<String>,
    pub(crate) blocked: Option<Blocked>,
}

/// The shell parser can crash, or backtrack for ever, on contrived text, and some hosts let a call
/// through when its hook does either. So it works on a thread that can be left behind.
pub(crate) fn examine(hook: &Hook, folder: Option<&Path>, call: &ToolCall) -> Report {
    if !COMMAND_KEYS.iter().any(|&key| call.arguments.contains_key(key)) {
        return examine_here(hook, folder, call);
    }
    let (sender, receiver) = mpsc::sync_channel(1);
    let (own_hook, own_folder, own_call) = (hook.clone(), folder.map(Path::to_owned), call.clone());
    let work = move || sender.send(examine_here(&own_hook, own_folder.as_deref(), &own_call));
    if thread::Builder::new().stack_size(STACK).spawn(work).is_err() {
        return examine_here(hook, folder, call);
    }
    receiver.recv_timeout(PATIENCE).unwrap_or_else(|error| {
        let why = match error {
            RecvTimeoutError::Timeout => shell::TOO_INVOLVED,
            RecvTimeoutError::Disconnected => {
                "the guard could not examine it; write it more plainly"
            }
        };
        Report {
            snippet: summary(&call.arguments),
            blocked: Some(Blocked::new(why)),
            ..Report::default()
        }
    })
}

fn examine_here(hook: &Hook, folder: Option<&Path>, call: &ToolCall) -> Report {
    let places = Places::new(hook);
    let mut shell = Shell::new(&places, folder);
    texts(&call.arguments, &["workdir"]).for_each(|folder| shell.enter(folder));
    let mut report = Report::default();
    report.blocked = check(&mut shell, call, &mut report).err();
    Report { warning: shell.warning, ..report }
}

fn check(shell: &mut Shell<'_>, call: &ToolCall, report: &mut Report) -> Check {
    // A server's name says nothing of what its tool does.
    let words = name_words(call.name.rsplit("__").next().unwrap_or_default());
    let has_any = |verbs: &[&str]| words.iter().any(|word| verbs.contains(&word.as_str()));
    let arguments = &call.arguments;
    let patched: Vec<_> = texts(arguments, &PATCH_KEYS)
        .filter(|_| has_any(&["patch"]))
        .flat_map(files::patched)
        .collect();
    let paths: Vec<_> = texts(arguments, &PATH_KEYS).chain(patched.iter().copied()).collect();
    let command = COMMAND_KEYS
        .iter()
        .find_map(|&key| command(arguments.get(key)?))
        .filter(|_| !has_any(&["patch"]));
    report.path = paths.first().map(|&path| path.into());
    report.snippet = command.clone().or_else(|| summary(arguments).filter(|_| patched.is_empty()));

    let access = match () {
        () if has_any(&REMOVING) => Access::Remove,
        () if has_any(&WRITING) || has_any(&["patch"]) => Access::Write,
        () if has_any(&["grep"]) => Access::ReadAll,
        () if has_any(&["glob", "list", "ls"]) => Access::List,
        () => Access::Read,
    };
    paths.iter().try_for_each(|path| shell.touch(&shell.untilde(path), access))?;
    let filters: &[_] = if has_any(&["glob"]) { &["pattern"] } else { &["glob", "include"] };
    texts(arguments, filters)
        .try_for_each(|filter| shell.touch(&shell.untilde(filter), access.min(Access::Read)))?;
    texts(arguments, &["url", "uri"]).try_for_each(|address| {
        address
            .strip_prefix("file://")
            .map_or_else(|| brokers::address(address), |path| shell.touch(path, Access::Read))
    })?;
    texts(arguments, &PROMPT_KEYS).try_for_each(passed_on)?;
    brokers::tool(&words)?;
    match command {
        Some(command) => shell.script(&command).map(drop),
        None => forbid(
            call.name.eq_ignore_ascii_case("bash"),
            "the shell call has no command that the guard can read",
        ),
    }
}

/// A prompt that an agent schedules comes back looking as if the owner had typed it.
fn passed_on(text: &str) -> Check {
    let why =
        "only the owner may use a prompt that begins `$checkrein-`, and it cannot be passed on";
    forbid(reserved::line(text).is_some(), why)
}

/// The arguments that are worth a place in the log.
pub(crate) fn summary(arguments: &Map<String, Value>) -> Option<String> {
    let is_logged = |key: &str| !UNLOGGED_KEYS.contains(&key) && !PATH_KEYS.contains(&key);
    let logged = arguments.iter().filter(|(key, _)| is_logged(key));
    let logged: Map<_, _> = logged.map(|(key, value)| (key.clone(), value.clone())).collect();
    (!logged.is_empty()).then(|| Value::Object(logged).to_string())
}

/// The text under any of `keys`, and in lists there.
fn texts<'a>(arguments: &'a Map<String, Value>, keys: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let values = keys.iter().filter_map(|&key| arguments.get(key));
    let items = values
        .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    items.filter_map(|item| item.get("text").unwrap_or(item).as_str())
}

/// A command as shell text. Some tools take it as a list of words.
fn command(value: &Value) -> Option<String> {
    let quoted = |word: &Value| Some(format!("'{}' ", word.as_str()?.replace('\'', r"'\''")));
    value.as_str().map(String::from).or_else(|| value.as_array()?.iter().map(quoted).collect())
}

/// `placeStockOrder` and `place_stock_order` are both place, stock, order.
fn name_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (letter, before) in name.chars().zip(" ".chars().chain(name.chars())) {
        spaced.extend((letter.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(String::from).collect()
}
