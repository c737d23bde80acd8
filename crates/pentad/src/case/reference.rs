//! Keeps the reference in `docs/case-file.md` true to the settings and their comments.

use super::Settings;
use serde_json::Value as Json;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/case-file.md");

/// The line after which the page is generated.
const MARKER: &str = "<!-- The rest comes from the settings' comments: PENTAD_REFRESH=1 cargo test --release -p pentad --lib -->\n";

#[test]
fn the_manual_lists_every_key() {
    let page = std::fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let (written, _) = page.split_once(MARKER).expect("the page has the marker");
    let current = format!("{written}{MARKER}{}", reference());
    if std::env::var_os("PENTAD_REFRESH").is_some() {
        std::fs::write(PAGE, &current).unwrap();
    } else {
        assert!(page == current, "docs/case-file.md is out of date: run this test with PENTAD_REFRESH=1");
    }
}

/// A section for each table of the file, followed by one for each type that it is the first to use.
fn reference() -> String {
    let schema = schemars::schema_for!(Settings).to_value();
    let mut page = Page { types: &schema["$defs"], mentioned: Vec::new() };
    let mut text = String::new();
    for (name, table) in entries(&schema["properties"]) {
        let mut next = page.mentioned.len();
        let table = &page.types[type_name(present(table)).expect("tables are structs")];
        text += &format!("\n## `[{name}]`\n\n{}", page.section(table));
        while let Some(&name) = page.mentioned.get(next) {
            text += &format!("\n### {name}\n\n{}", page.section(&page.types[name]));
            next += 1;
        }
    }
    text
}

struct Page<'a> {
    types: &'a Json,
    mentioned: Vec<&'a str>,
}

impl<'a> Page<'a> {
    fn section(&mut self, schema: &'a Json) -> String {
        let table = match schema["oneOf"].as_array().or(schema["anyOf"].as_array()) {
            Some(choices) => {
                let rows: String = choices.iter().map(|choice| self.choice(choice)).collect();
                format!("| Written as | Meaning |\n|---|---|\n{rows}")
            }
            None => format!("| Key | Value | Meaning |\n|---|---|---|\n{}", self.keys(schema)),
        };
        format!("{}\n\n{table}", description(schema))
    }

    fn keys(&mut self, table: &'a Json) -> String {
        let mut rows = String::new();
        for (key, schema) in entries(&table["properties"]) {
            let mut meaning = description(schema);
            let default = &schema["default"];
            if is_required(table, key) {
                meaning += " Required.";
            } else if !(default.is_null() || default.is_object() || meaning.contains("default")) {
                meaning += &format!(" The default is `{default}`.");
            }
            rows += &format!("| `{key}` | {} | {meaning} |\n", self.kind(schema));
        }
        rows
    }

    fn choice(&mut self, choice: &'a Json) -> String {
        let mut meaning = description(choice);
        let form = match entries(&choice["properties"]).next() {
            None if choice["const"].is_string() => format!("`{}`", choice["const"]),
            None => self.kind(choice),
            Some((kind, value)) if value["properties"].is_object() => {
                for (key, schema) in entries(&value["properties"]) {
                    let optional = if is_required(value, key) { "" } else { ", optional" };
                    meaning +=
                        &format!("<br>`{key}` ({}{optional}): {}", self.kind(schema), description(schema));
                }
                format!("`{{ {kind} = {{ … }} }}`")
            }
            Some((kind, value)) => format!("`{{ {kind} = … }}` with {}", self.kind(value)),
        };
        format!("| {form} | {meaning} |\n")
    }

    /// What a value must be, in a few words.
    fn kind(&mut self, schema: &'a Json) -> String {
        let schema = present(schema);
        if let Some(name) = type_name(schema) {
            if self.types[name]["type"] == "string" && self.types[name]["oneOf"].is_null() {
                return "string".into();
            }
            if !self.mentioned.contains(&name) {
                self.mentioned.push(name);
            }
            return format!("[{name}](#{})", name.to_lowercase());
        }
        match schema["type"].as_str().or(schema["type"][0].as_str()).expect("every value has a type") {
            "integer" => "whole number".into(),
            "boolean" => "`true` or `false`".into(),
            "array" => match self.kind(&schema["items"]) {
                inner if inner.starts_with("list") => {
                    format!("list of {}", inner.replacen("list", "lists", 1))
                }
                inner => format!("list of {inner}{}", if inner.ends_with(')') { "" } else { "s" }),
            },
            "object" => format!("{} for each name", self.kind(&schema["additionalProperties"])),
            other => other.into(),
        }
    }
}

fn entries(table: &Json) -> impl Iterator<Item = (&String, &Json)> {
    table.as_object().into_iter().flatten()
}

/// The schema of an optional value when it is given.
fn present(schema: &Json) -> &Json {
    if schema["anyOf"][1]["type"] == "null" { &schema["anyOf"][0] } else { schema }
}

fn type_name(schema: &Json) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix("#/$defs/")
}

fn is_required(table: &Json, key: &str) -> bool {
    table["required"].as_array().is_some_and(|keys| keys.contains(&key.into()))
}

fn description(schema: &Json) -> String {
    let comment =
        schema["description"].as_str().unwrap_or_else(|| panic!("this setting has no comment: {schema}"));
    let words = comment.split_whitespace();
    words.collect::<Vec<_>>().join(" ").replace('|', "\\|")
}
