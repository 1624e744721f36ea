//! Changes a JSON file's values, and nothing else about it.

use std::collections::BTreeSet;

use jsonc_parser::{
    ParseOptions,
    cst::{CstArray, CstInputValue, CstObject, CstRootNode},
};
use serde_json::{Map, Value};

pub(super) fn edit(
    text: &str,
    with_comments: bool,
    change: impl FnOnce(&mut Value) -> Result<(), String>,
) -> Result<String, String> {
    let options = ParseOptions {
        allow_comments: with_comments,
        allow_trailing_commas: with_comments,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let root = CstRootNode::parse(text, &options)
        .map_err(|error| format!("its host cannot read it, so mend it first: {error}"))?;
    let not_an_object = || "it has to be a JSON object, between { and }".to_owned();
    let object = root.object_value_or_create().ok_or_else(not_an_object)?;
    let mut value = object.to_serde_value().ok_or_else(not_an_object)?;
    change(&mut value)?;
    update_object(&object, value.as_object().ok_or_else(not_an_object)?)?;
    Ok(root.to_string())
}

fn update_object(object: &CstObject, wanted: &Map<String, Value>) -> Result<(), String> {
    let mut present = BTreeSet::new();
    for property in object.properties() {
        let key = property.decoded_name().unwrap_or_default();
        if !present.insert(key.clone()) {
            return Err(format!(
                "the key {key:?} is there twice, and only one would count; join them"
            ));
        }
        let found = property.value().and_then(|node| node.to_serde_value());
        match (wanted.get(&key), property.object_value(), property.array_value()) {
            (None, ..) => property.remove(),
            (Some(value), ..) if Some(value) == found.as_ref() => {}
            (Some(Value::Object(wanted)), Some(object), _) => update_object(&object, wanted)?,
            (Some(Value::Array(wanted)), _, Some(array)) if !is_command(&key) => {
                update_list(&array, wanted);
            }
            (Some(value), ..) => property.set_value(input(value)),
        }
    }
    for (key, value) in wanted.iter().filter(|(key, _)| !present.contains(*key)) {
        object.append(key, input(value));
    }
    Ok(())
}

/// The words of a command are the only lists that we change in which order matters.
fn is_command(key: &str) -> bool {
    matches!(key, "command" | "args")
}

/// Items stay where they are, since Codex trusts a hook by its position.
fn update_list(array: &CstArray, wanted: &[Value]) {
    let mut present = Vec::new();
    for element in array.elements() {
        match element.to_serde_value().filter(|item| wanted.contains(item)) {
            Some(item) => present.push(item),
            None => element.remove(),
        }
    }
    for item in wanted.iter().filter(|item| !present.contains(item)) {
        array.append(input(item));
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(table) => CstInputValue::Object(
            table.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}
