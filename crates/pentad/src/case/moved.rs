//! The `case.toml` of an output folder that has moved, together with its inputs.

use std::path::{Path, PathBuf};
use toml::Value;

/// Points each absolute path that no longer leads anywhere to the same place beside the folder, which was at `old`
/// and is now at `new`.
pub fn follow(value: &mut Value, old: &Path, new: &Path) {
    match value {
        Value::String(text) if Path::new(text).is_absolute() && !leads_anywhere(text) => {
            let moved =
                moved(Path::new(text), old, new).and_then(|path| path.into_os_string().into_string().ok());
            if let Some(moved) = moved.filter(|moved| leads_anywhere(moved)) {
                *text = moved;
            }
        }
        Value::Array(entries) => entries.iter_mut().for_each(|entry| follow(entry, old, new)),
        Value::Table(table) => table.iter_mut().for_each(|(_, entry)| follow(entry, old, new)),
        _ => {}
    }
}

fn moved(path: &Path, old: &Path, new: &Path) -> Option<PathBuf> {
    old.ancestors().zip(new.ancestors()).find_map(|(old, new)| Some(new.join(path.strip_prefix(old).ok()?)))
}

/// Whether a file has this path, or matches this pattern.
fn leads_anywhere(text: &str) -> bool {
    Path::new(text).exists() || glob::glob(text).is_ok_and(|mut matches| matches.next().is_some())
}
