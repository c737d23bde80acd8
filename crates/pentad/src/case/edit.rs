//! Changes one key of a case, as `--set` does.

use pentad_core::{Error, Result};
use toml::{Table, Value};

/// Far more levels than any setting has, and few enough for any stack.
const DEPTH_LIMIT: usize = 64;

/// Sets a dotted key to a TOML value or a bare word, or removes it if there is no text.
pub fn set(tables: &mut Value, key: &str, text: &str) -> Result<()> {
    let value = (!text.is_empty()).then(|| value(text)).transpose();
    replace(tables, key, value.map_err(|error| error.at(key))?)
}

/// Sets a dotted key to a value, or removes it.
pub fn replace(tables: &mut Value, key: &str, value: Option<Value>) -> Result<()> {
    let change = || {
        let names = names(key)?;
        // These two say the same thing, so the one that is set takes the other's place.
        for (this, other) in [("steps", "time"), ("time", "steps")] {
            if names == ["run", this] && value.is_some() {
                put(tables, &["run".into(), other.into()], None)?;
            }
        }
        put(tables, &names, value)
    };
    change().map_err(|error| error.at(key))
}

fn names(key: &str) -> Result<Vec<String>> {
    let mut quoted = false;
    let is_separator = |character| {
        quoted ^= character == '"';
        character == '.' && !quoted
    };
    let names: Vec<String> =
        key.split(is_separator).map(|name| name.trim().trim_matches('"').into()).collect();
    if names.len() > DEPTH_LIMIT || names.iter().any(String::is_empty) {
        return Err(Error::input("this is not a key").with_remedy("join names by dots, as in fluid.omega"));
    }
    Ok(names)
}

fn value(text: &str) -> Result<Value> {
    match text.parse::<Value>() {
        Ok(value) => Ok(value),
        Err(error) if text.starts_with(['[', '{', '"', '\'']) => {
            Err(Error::input(format!("{text} is not a TOML value: {}", error.message()))
                .with_remedy("in a shell, put the whole of KEY=VALUE in single quotes"))
        }
        Err(_) => Ok(Value::String(text.into())),
    }
}

fn put(parent: &mut Value, names: &[String], value: Option<Value>) -> Result<()> {
    let Some((name, rest)) = names.split_first() else {
        if let Some(value) = value {
            *parent = value;
        }
        return Ok(());
    };
    let removing = value.is_none();
    match parent {
        Value::Array(list) => {
            let index = name.parse().ok().filter(|&index: &usize| index < list.len()).ok_or_else(|| {
                Error::input(format!("the list has {} entries, and none is number {name}", list.len()))
                    .with_remedy("count from 0, or set the whole list")
            })?;
            if removing && rest.is_empty() {
                list.remove(index);
                return Ok(());
            }
            put(&mut list[index], rest, value)
        }
        Value::Table(table) if removing && (rest.is_empty() || !table.contains_key(name)) => {
            table.remove(name);
            Ok(())
        }
        Value::Table(table) => put(table.entry(name).or_insert(Table::new().into()), rest, value),
        _ if removing => Ok(()),
        // A choice such as "wall" becomes a table when one of its parameters is set.
        _ => {
            *parent = Table::new().into();
            put(parent, names, value)
        }
    }
}
