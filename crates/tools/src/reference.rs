//! The reference page of the tools, made from the table.

use serde_json::{Map, Value};

use crate::{Role, Server, Tool};

/// Markdown, with a section for each server.
pub fn reference() -> String {
    let server = |server: Server| {
        let tools: String = server.tools(None).map(section).collect();
        format!("## Server `{}`\n{tools}", server.name())
    };
    Server::ALL.map(server).join("\n")
}

fn section(tool: &Tool) -> String {
    let roles: Vec<_> = tool.roles.iter().map(|role| format!("`{role}`")).collect();
    let roles = if tool.roles == Role::ALL {
        String::new()
    } else {
        format!(" Only for {}.", roles.join(", "))
    };
    let rows = rows(&tool.schema(), "");
    let table = if rows.is_empty() {
        rows
    } else {
        format!("\n| Argument | Type | Meaning |\n|---|---|---|\n{rows}")
    };
    format!(
        "\n### `{}`\n\n{}{roles}\n\nCommand: `checkrein {}`\n{table}",
        tool.name,
        tool.about,
        tool.command().join(" ")
    )
}

fn rows(schema: &Map<String, Value>, path: &str) -> String {
    let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    let row = |(name, property): (&String, &Value)| {
        let required = schema
            .get("required")
            .and_then(Value::as_array)
            .is_some_and(|required| required.iter().any(|one| one == name));
        let words = |key| match property.get(key) {
            Some(Value::Array(words)) => {
                Some(words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" or "))
            }
            other => other.and_then(Value::as_str).map(String::from),
        };
        let range = property
            .get("minimum")
            .zip(property.get("maximum"))
            .map(|(least, most)| format!(", {least} to {most}"));
        let kind = words("enum").or_else(|| words("type")).unwrap_or_default()
            + &range.unwrap_or_default();
        let (required, meaning) =
            (if required { ", required" } else { "" }, words("description").unwrap_or_default());
        let inner =
            property.as_object().map(|inner| rows(inner, &format!("{name}."))).unwrap_or_default();
        format!("| `{path}{name}` | {kind}{required} | {} |\n{inner}", meaning.replace('\n', " "))
    };
    properties.filter(|(name, _)| *name != "json").map(row).collect()
}
