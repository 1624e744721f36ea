//! Checks a call's arguments against the schema that its caller was shown.
//!
//! 1. An unknown argument is refused, with those that the tool takes.
//! 2. A number or flag sent as a string is read as one, and then checked like any other.
//! 3. A null is the same as an argument left out.
//! 4. Every text and list has a limit, even if its schema states none.

use checkrein_market::closest;
use schemars::{
    JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, transform::RecursiveTransform,
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Number, Value, json};

use crate::{Failure, fail};

type Object = Map<String, Value>;

/// The bounds that hold where a schema gives none.
const USUAL_BOUNDS: [(&str, f64); 2] = [("maxLength", 4096.0), ("maxItems", 1000.0)];
/// For an argument that holds a whole file, whose own limit is in bytes.
pub(crate) const LONGEST_DOCUMENT: usize = 1 << 20;

/// The schema of `T`, with the `json` flag that every tool takes, and nothing that costs tokens
/// without helping a model.
pub(crate) fn schema<T: JsonSchema>() -> Object {
    schema_from(SchemaGenerator::into_root_schema_for::<T>)
}

/// Not generic, so that it is compiled once and not for each tool.
fn schema_from(generate: fn(SchemaGenerator) -> Schema) -> Object {
    let trim = |schema: &mut Schema| {
        for noise in ["title", "format", "$schema"] {
            schema.remove(noise);
        }
        for key in ["type", "enum"] {
            if let Some(Value::Array(options)) = schema.get_mut(key) {
                options.retain(|option| !option.is_null() && option != "null");
            }
        }
        if let Some([only]) = schema.get("type").and_then(Value::as_array).map(Vec::as_slice) {
            schema.insert("type".into(), only.clone());
        }
        if schema
            .get("default")
            .is_some_and(|default| default.is_null() || *default == false || *default == json!([]))
        {
            schema.remove("default");
        }
    };
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = generate(settings.with_transform(RecursiveTransform(trim)).into_generator());
    let mut schema = std::mem::take(schema.ensure_object());
    schema.shift_remove("description");
    if let Value::Object(properties) = schema.entry("properties").or_insert(json!({})) {
        properties.insert("json".into(), json!({"type": "boolean"}));
    }
    schema.insert("additionalProperties".into(), false.into());
    schema
}

/// Coerces `arguments` in place, or says which one is wrong.
pub(crate) fn check(arguments: &mut Object, schema: &Object) -> Result<(), Failure> {
    check_object(arguments, schema, "")
}

pub(crate) fn parse<T: DeserializeOwned>(arguments: Object) -> Result<T, Failure> {
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(named)
}

fn named(error: serde_path_to_error::Error<serde_json::Error>) -> Failure {
    Failure(format!("{}: {}", error.path(), error.inner()))
}

fn check_object(object: &mut Object, schema: &Object, path: &str) -> Result<(), Failure> {
    let none = Object::new();
    let properties = schema.get("properties").and_then(Value::as_object).unwrap_or(&none);
    let names = || properties.keys().map(String::as_str);
    let taken = || names().collect::<Vec<_>>().join(", ");
    for (name, value) in object.iter_mut() {
        let Some(schema) =
            properties.get(name).or(schema.get("additionalProperties")).and_then(Value::as_object)
        else {
            let meant = closest(name, names())
                .map(|meant| format!(" (did you mean {meant}?)"))
                .unwrap_or_default();
            fail!(
                "unknown argument {path}{}{meant}; it takes: {}",
                shortened(&name.escape_debug().to_string()),
                taken()
            );
        };
        if !value.is_null() {
            check_value(value, schema, &format!("{path}{name}"))?;
        }
    }
    object.retain(|_, value| !value.is_null());
    let mut required = schema
        .get("required")
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    match required.find(|&name| !object.contains_key(name)) {
        Some(name) => fail!("{path}{name} is required; it takes: {}", taken()),
        None => Ok(()),
    }
}

fn check_value(value: &mut Value, schema: &Object, name: &str) -> Result<(), Failure> {
    let takes = |kind: &str| match schema.get("type") {
        Some(Value::Array(kinds)) => kinds.iter().any(|one| one == kind),
        one => one.is_some_and(|one| one == kind),
    };
    coerce(value, &takes);
    let (size, bounds, unit) = match value {
        Value::Bool(_) if takes("boolean") => return Ok(()),
        Value::Object(object) if takes("object") => {
            return check_object(object, schema, &format!("{name}."));
        }
        Value::Number(number) if takes("number") || (takes("integer") && !number.is_f64()) => {
            (number.as_f64().unwrap_or_default(), ["minimum", "maximum"], "")
        }
        Value::String(text) if takes("string") => {
            (text.chars().count() as f64, ["minLength", "maxLength"], " characters")
        }
        Value::Array(items) if takes("array") => {
            let schema = schema.get("items").and_then(Value::as_object);
            schema.iter().try_for_each(|schema| {
                items.iter_mut().try_for_each(|item| check_value(item, schema, name))
            })?;
            (items.len() as f64, ["minItems", "maxItems"], " items")
        }
        _ => {
            let kinds = [
                ("integer", "a whole number"),
                ("number", "a number"),
                ("boolean", "true or false"),
                ("array", "a list"),
                ("object", "an object"),
            ];
            let expected =
                kinds.iter().find(|(kind, _)| takes(kind)).map_or("a string", |(_, words)| words);
            fail!("{name} must be {expected}, not {}", shortened(&value.to_string()));
        }
    };
    let usual = |bound| USUAL_BOUNDS.iter().find(|&&(key, _)| key == bound).map(|&(_, most)| most);
    match bounds.map(|bound| schema.get(bound).and_then(Value::as_f64).or_else(|| usual(bound))) {
        [Some(least), _] if size < least => {
            fail!("{name} must be at least {least}{unit}, not {size}")
        }
        [_, Some(most)] if size > most => fail!("{name} must be at most {most}{unit}, not {size}"),
        _ => Ok(()),
    }
}

fn coerce(value: &mut Value, takes: &impl Fn(&str) -> bool) {
    let is_numeric = takes("number") || takes("integer");
    match value.as_str().map(str::trim) {
        Some(flag @ ("true" | "false")) if takes("boolean") => *value = (flag == "true").into(),
        Some(text) if is_numeric => {
            *value = text.parse::<Number>().map_or_else(|_| value.clone(), Value::Number)
        }
        _ => {}
    }
    // Some clients have only floats, and write 3 as 3.0.
    let whole = value
        .as_f64()
        .filter(|number| value.is_f64() && number.fract() == 0.0 && number.abs() < 1e15);
    if let Some(whole) = whole.filter(|_| takes("integer")) {
        *value = (whole as i64).into();
    }
}

fn shortened(text: &str) -> String {
    text.chars().take(60).collect()
}
