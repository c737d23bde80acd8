//! The JSON schema that editors check and complete case files with.

use super::Settings;
use schemars::generate::SchemaSettings;
use serde_json::{Value as Json, json};

/// The settings' schema in draft 7, which editors know best, with the looser forms that case files may use.
pub fn schema() -> Json {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<Settings>().to_value();
    loosen(&mut schema);
    schema["title"] = "Pentad case".into();
    schema
}

/// TOML has no null, and a choice whose parameters are all optional may be written as its name.
fn loosen(schema: &mut Json) {
    if let Some(choices) = schema.get_mut("oneOf").and_then(Json::as_array_mut) {
        let name = |choice: &Json| {
            let (name, parameters) = choice["properties"].as_object()?.iter().next()?;
            let needs_none = parameters["properties"].is_object() && parameters["required"].is_null();
            needs_none.then(|| json!({ "const": name, "description": choice["description"] }))
        };
        let names: Vec<_> = choices.iter().filter_map(name).collect();
        choices.extend(names);
    }
    match schema {
        Json::Object(keys) => {
            keys.retain(|key, value| {
                !(value.is_null()
                    || key == "format" && value.is_string()
                    || key == "default" && value.is_object())
            });
            keys.values_mut().for_each(loosen);
        }
        Json::Array(entries) => {
            entries.retain(|entry| *entry != "null" && entry["type"] != "null");
            entries.iter_mut().for_each(loosen);
        }
        // A reference that is written by hand names the definitions as later drafts do.
        Json::String(text) if text.starts_with("#/$defs/") => *text = text.replace("$defs", "definitions"),
        _ => {}
    }
}
