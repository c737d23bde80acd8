//! Writes settings as a case file, laid out as a person would.

use pentad_core::{Error, Result};
use serde_json::Value as Json;
use toml::{Table, Value};

/// Tables down to `[fluid.boundary]` get a header. Deeper ones, which are mostly choices, stay inline.
const HEADER_DEPTH: usize = 2;

/// The TOML of these tables, in which a null stands for a key that is left out.
pub fn to_toml(mut tables: Json) -> Result<String> {
    drop_nulls(&mut tables);
    let tables = Table::try_from(tables)
        .map_err(|cause| Error::input(format!("the settings cannot be written as TOML: {cause}")))?;
    let mut text = String::new();
    write_table(&mut text, &[], &tables);
    Ok(text)
}

fn drop_nulls(value: &mut Json) {
    match value {
        Json::Object(table) => {
            table.retain(|_, value| !value.is_null());
            table.values_mut().for_each(drop_nulls);
        }
        Json::Array(list) => list.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn write_table(text: &mut String, path: &[String], table: &Table) {
    let (sections, keys): (Vec<_>, Vec<_>) =
        table.iter().partition(|(_, value)| value.is_table() && path.len() < HEADER_DEPTH);
    if !keys.is_empty() {
        *text += &format!("\n[{}]\n", path.join("."));
    }
    for (key, value) in keys {
        *text += &format!("{} = {value}\n", quoted(key));
    }
    for (key, value) in sections {
        if let Value::Table(section) = value {
            write_table(text, &[path, &[quoted(key)]].concat(), section);
        }
    }
}

/// A key with whatever quotes it needs, taken from a line that the `toml` crate writes.
fn quoted(key: &str) -> String {
    let line = Table::from_iter([(key.to_owned(), Value::Integer(0))]).to_string();
    line.trim_end().trim_end_matches('0').trim_end().trim_end_matches('=').trim_end().into()
}
