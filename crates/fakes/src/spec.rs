//! Holds calls and replies to a vendor's Swagger 2 or OpenAPI 3 document.
//!
//! It is stricter than the document in one way: a request may have no field that is not described.

use std::{env, fs, path::Path};

use serde_json::Value;

use crate::{Call, Reply};

#[derive(Debug)]
pub struct Spec {
    document: Value,
    /// Routes that the vendor has and the document lacks.
    unlisted: &'static [&'static str],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Request,
    Reply,
}

impl Spec {
    /// `broker-specs/FILE` under `CHECKREIN_TEST_DATA`, if that is set.
    pub fn load(file: &str, unlisted: &'static [&'static str]) -> Option<Self> {
        let path = Path::new(&env::var_os("CHECKREIN_TEST_DATA")?).join("broker-specs").join(file);
        let bytes = fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        Some(Self::new(serde_json::from_slice(&bytes).unwrap(), unlisted))
    }

    pub fn new(document: Value, unlisted: &'static [&'static str]) -> Self {
        Self { document, unlisted }
    }

    /// What is wrong with the exchange, by whichever of `specs` describes it.
    pub fn check(specs: &[Self], call: &Call, reply: &Reply) -> Vec<String> {
        if specs.is_empty()
            || specs.iter().flat_map(|spec| spec.unlisted).any(|route| call.is(route))
        {
            return Vec::new();
        }
        let complaints = specs.iter().find_map(|spec| spec.complaints(call, reply));
        let complaints = complaints.unwrap_or_else(|| vec!["there is no such operation".into()]);
        complaints.iter().map(|what| format!("{} {}: {what}", call.method, call.path)).collect()
    }

    fn complaints(&self, call: &Call, reply: &Reply) -> Option<Vec<String>> {
        let method = call.method.to_lowercase();
        let paths = self.document["paths"].as_object()?.iter();
        let fitting = paths
            .filter(|(template, item)| fits(template, &call.path) && item[&method].is_object());
        let (_, item) = fitting.min_by_key(|(template, _)| template.matches('{').count())?;
        let operation = &item[&method];
        let parameters = items(&item["parameters"]).iter().chain(items(&operation["parameters"]));
        let parameters: Vec<_> = parameters.map(|parameter| self.follow(parameter)).collect();
        let mut found = self.check_query(&parameters, call);
        let in_body = parameters.iter().copied().find(|parameter| parameter["in"] == "body");
        match self.schema_in(in_body.unwrap_or(&operation["requestBody"])) {
            Value::Null if call.body.is_null() => {}
            Value::Null => found.push("it takes no body".into()),
            schema => found.extend(self.faults(schema, &call.body, "request", Way::Request)),
        }
        let schema = self.schema_in(&operation["responses"][reply.status.to_string()]);
        if reply.status < 300 && !schema.is_null() {
            found.extend(self.faults(schema, &reply.body, "reply", Way::Reply));
        }
        Some(found)
    }

    fn check_query(&self, parameters: &[&Value], call: &Call) -> Vec<String> {
        let known = || parameters.iter().filter(|parameter| parameter["in"] == "query");
        let is_given =
            |parameter: &Value| call.query.keys().any(|name| parameter["name"] == **name);
        let missing =
            known().filter(|parameter| parameter["required"] == true && !is_given(parameter));
        let mut found: Vec<_> =
            missing.map(|parameter| format!("{} is missing", parameter["name"])).collect();
        for (name, text) in &call.query {
            let Some(parameter) = known().find(|parameter| parameter["name"] == **name) else {
                found.push(format!("{name} is not a parameter"));
                continue;
            };
            let schema = self.follow(&parameter["schema"]);
            let value = match schema["type"].as_str() {
                Some("integer" | "number" | "boolean") => text.parse().unwrap_or_default(),
                Some("array") => text.split(',').collect(),
                _ => Value::from(text.as_str()),
            };
            found.extend(self.faults(schema, &value, name, Way::Request));
        }
        found
    }

    fn follow<'a>(&'a self, node: &'a Value) -> &'a Value {
        let target =
            node["$ref"].as_str().and_then(|name| self.document.pointer(name.strip_prefix('#')?));
        target.map_or(node, |target| self.follow(target))
    }

    fn schema_in<'a>(&'a self, holder: &'a Value) -> &'a Value {
        let holder = self.follow(holder);
        holder.get("schema").unwrap_or(&holder["content"]["application/json"]["schema"])
    }

    fn faults(&self, schema: &Value, value: &Value, at: &str, way: Way) -> Vec<String> {
        let schema = self.follow(schema);
        if value.is_null() && (schema["nullable"] == true || schema["x-nullable"] == true) {
            return Vec::new();
        }
        let mut found = Vec::new();
        // The parts of an `allOf` each describe only some of the fields.
        items(&schema["allOf"])
            .iter()
            .for_each(|part| found.extend(self.faults(part, value, at, Way::Reply)));
        for choices in [items(&schema["oneOf"]), items(&schema["anyOf"])] {
            if !choices.is_empty()
                && choices.iter().all(|one| !self.faults(one, value, at, way).is_empty())
            {
                found.push(format!("{at} is {value}, which fits none of its forms"));
            }
        }
        if !is_allowed(schema, value) {
            found.push(format!("{at} cannot be {value}"));
        }
        for item in items(value) {
            found.extend(self.faults(&schema["items"], item, &format!("{at}[]"), way));
        }
        let Some(fields) = value.as_object() else { return found };
        let required = items(&schema["required"]).iter().filter_map(Value::as_str);
        let missing = required.clone().filter(|name| !fields.contains_key(*name));
        found.extend(missing.map(|name| format!("{at}.{name} is missing")));
        for (name, field) in fields {
            let described = schema["properties"].get(name).or(schema.get("additionalProperties"));
            // Swagger 2 has no word for null, and leaves such a field optional instead.
            let is_left_out = self.document["swagger"].is_string()
                && field.is_null()
                && required.clone().all(|required| required != name);
            match described {
                Some(_) if is_left_out => {}
                Some(described) => {
                    found.extend(self.faults(described, field, &format!("{at}.{name}"), way))
                }
                None if way == Way::Request && schema["properties"].is_object() => {
                    found.push(format!("{at}.{name} is not a field"));
                }
                None => {}
            }
        }
        found
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn fits(template: &str, path: &str) -> bool {
    let (wanted, given) = (template.split('/'), path.split('/'));
    wanted.clone().count() == given.clone().count()
        && wanted.zip(given).all(|(wanted, given)| wanted == given || wanted.starts_with('{'))
}

/// Whether `value` itself, whatever is inside it, has the schema's type, format and range.
fn is_allowed(schema: &Value, value: &Value) -> bool {
    let is_a = |kind: &Value| match kind.as_str() {
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("string") => value.is_string(),
        Some("integer") => value.is_i64(),
        Some("number") => value.is_number(),
        Some("boolean") => value.is_boolean(),
        Some("null") => value.is_null(),
        _ => true,
    };
    let has_format = match (schema["format"].as_str(), value) {
        (Some("int32"), Value::Number(number)) => {
            number.as_i64().is_some_and(|n| i32::try_from(n).is_ok())
        }
        (Some("date-time"), Value::String(text)) => text.parse::<jiff::Timestamp>().is_ok(),
        (Some("date"), Value::String(text)) => text.parse::<jiff::civil::Date>().is_ok(),
        _ => true,
    };
    let within = |bound: &str, holds: fn(&f64, &f64) -> bool| {
        value
            .as_f64()
            .zip(schema[bound].as_f64())
            .is_none_or(|(value, bound)| holds(&value, &bound))
    };
    let length = value.as_str().map(|text| text.len() as u64);
    schema["type"].as_array().map_or(is_a(&schema["type"]), |kinds| kinds.iter().any(is_a))
        && has_format
        && schema["enum"].as_array().is_none_or(|allowed| allowed.contains(value))
        && within("minimum", f64::ge)
        && within("maximum", f64::le)
        && length.zip(schema["maxLength"].as_u64()).is_none_or(|(length, most)| length <= most)
}
