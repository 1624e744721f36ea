//! How a built-in agent reaches the harness: through the tool table, like any other.

use checkrein_market::{Price, Time};
use checkrein_tools::{Context, Failure, Output, Tool, fail};
use serde_json::{Value, json};

/// Something that an agent asked the broker server for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Proposal {
    pub at: Time,
    pub what: String,
    pub verdict: Verdict,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Admitted,
    /// Recognised as a retry, so nothing new was sent.
    Repeat,
    /// Each failed check's code and message.
    Refused(Vec<(String, String)>),
}

/// Calls a tool as an agent would.
pub(crate) fn ask(context: &mut Context, name: &str, arguments: Value) -> Output {
    match (Tool::named(name), arguments) {
        (Some(tool), Value::Object(arguments)) => tool.call(context, arguments),
        _ => Output { text: format!("{name} cannot be called"), is_error: true },
    }
}

pub(crate) fn propose(
    context: &mut Context,
    what: String,
    tool: &str,
    arguments: Value,
) -> Result<Proposal, Failure> {
    let result = Tool::call_for_json(context, tool, arguments)?;
    let verdict = match text(&result, "/status") {
        "accepted" if result.get("repeat") == Some(&json!(true)) => Verdict::Repeat,
        "accepted" => Verdict::Admitted,
        "refused" => {
            let reasons = items(&result, "/refusals")
                .iter()
                .map(|one| (text(one, "/code").into(), text(one, "/message").into()));
            Verdict::Refused(reasons.collect())
        }
        _ => fail!("{tool} ended unexpectedly: {result}"),
    };
    Ok(Proposal { at: context.now()?, what, verdict })
}

pub(crate) fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

pub(crate) fn items<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

pub(crate) fn field(value: &Value, pointer: &str) -> Value {
    value.pointer(pointer).cloned().unwrap_or_default()
}

pub(crate) fn price(value: &Value, pointer: &str) -> Price {
    serde_json::from_value(field(value, pointer)).unwrap_or_default()
}
