//! Changes a TOML file's values, and nothing else about it.

use serde::Serialize;
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, Table, TableLike, ser::ValueSerializer};

use super::with_endings_of;

pub(super) fn edit(
    text: &str,
    change: impl FnOnce(&mut Value) -> Result<(), String>,
) -> Result<String, String> {
    let unreadable = |error: String| format!("its host cannot read it, so mend it first: {error}");
    let mut document =
        text.parse::<DocumentMut>().map_err(|error| unreadable(error.to_string()))?;
    let found: Value =
        toml_edit::de::from_str(text).map_err(|error| unreadable(error.to_string()))?;
    let mut wanted = found.clone();
    change(&mut wanted)?;
    if wanted == found {
        return Ok(text.to_owned());
    }
    update(document.as_table_mut(), &found, &wanted).map_err(|error| error.to_string())?;
    Ok(with_endings_of(text, &document.to_string()))
}

fn update(
    table: &mut dyn TableLike,
    found: &Value,
    wanted: &Value,
) -> Result<(), toml_edit::ser::Error> {
    for key in found.as_object().into_iter().flat_map(Map::keys) {
        if wanted.get(key).is_none() {
            table.remove(key);
        }
    }
    for (key, value) in wanted.as_object().into_iter().flatten() {
        let before = found.get(key).unwrap_or(&Value::Null);
        if before == value {
            continue;
        }
        if value.is_object() && !before.is_object() {
            let mut inner = Table::new();
            // A table that holds only tables needs no heading.
            inner.set_implicit(true);
            table.insert(key, Item::Table(inner));
        }
        match table.get_mut(key) {
            Some(item) if value.is_object() => {
                item.as_table_like_mut().map_or(Ok(()), |inner| update(inner, before, value))?;
            }
            Some(Item::Value(old)) => {
                let comments = old.decor().clone();
                *old = value.serialize(ValueSerializer::new())?;
                *old.decor_mut() = comments;
            }
            _ => drop(table.insert(key, Item::Value(value.serialize(ValueSerializer::new())?))),
        }
    }
    Ok(())
}
