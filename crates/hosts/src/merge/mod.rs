//! Puts our part into a file that the owner also writes, and takes it out again.
//!
//! Text goes in and text comes out. An error is a sentence that says what to change.

mod block;
mod hooks;
mod json;
mod settings;
mod toml;

use serde_json::Value;

pub(crate) use self::{
    block::Block,
    settings::{Merged, Outcome, Rule, Setting},
};

/// Takes `old` out of the settings file `name` and puts `wanted` in. Comments and layout stay.
pub(crate) fn settings(
    name: &str,
    text: &str,
    old: &Merged,
    wanted: &[Setting],
) -> Result<(String, Outcome), String> {
    let mut outcome = Outcome::default();
    let merge = |value: &mut Value| settings::merge(value, old, wanted, &mut outcome);
    let text = if name.ends_with(".toml") {
        toml::edit(text, merge)?
    } else {
        // Only opencode reads comments. The others would drop the whole file, sandbox and all.
        json::edit(text, name.starts_with("opencode."), merge)?
    };
    Ok((text, outcome))
}

/// The values in one of opencode's settings files, if it can be read.
pub(crate) fn opencode_values(text: &str) -> Option<Value> {
    let mut values = None;
    let read = json::edit(text, true, |found| {
        values = Some(found.clone());
        Ok(())
    });
    read.ok().and(values)
}

/// `text`, with the line endings that `model` uses.
fn with_endings_of(model: &str, text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    if model.contains("\r\n") { text.replace('\n', "\r\n") } else { text }
}
