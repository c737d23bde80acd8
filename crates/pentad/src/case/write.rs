//! Writes settings as a case file, laid out as a person would.

use pentad_core::{Error, Result};
use serde_json::Value as Json;
use toml_edit::{Item, Table};

/// Tables down to `[fluid.boundary]` get a header. Deeper ones, which are mostly choices, stay inline.
const HEADER_DEPTH: usize = 2;

/// The TOML of these tables, in which a null stands for a key that is left out.
pub fn to_toml(mut tables: Json) -> Result<String> {
    drop_nulls(&mut tables);
    let mut document = toml_edit::ser::to_document(&tables)
        .map_err(|cause| Error::input(format!("the settings cannot be written as TOML: {cause}")))?;
    give_headers(&mut document, HEADER_DEPTH);
    Ok(format!("\n{document}"))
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

/// Gives the tables down to this depth a header, if they have keys of their own.
fn give_headers(table: &mut Table, depth: usize) {
    for (_, item) in table.iter_mut().filter(|(_, item)| depth > 0 && item.is_inline_table()) {
        *item = std::mem::take(item).into_table().map_or_else(|item| item, Item::Table);
        if let Item::Table(section) = item {
            section.set_implicit(true);
            give_headers(section, depth - 1);
        }
    }
}
