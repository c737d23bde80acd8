//! Turns lists and patterns of files into one sorted list.

use glob::{MatchOptions, Pattern};
use pentad_core::{Error, ErrorKind, Result};
use pentad_io::value::ArraySource;
use std::cmp::Ordering;
use std::fs::DirEntry;
use std::path::{Component, Path, PathBuf};

/// MILC writes a text file with this ending beside each configuration.
const SIDE_FILE: &str = "info";

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// What a folder holds, but for hidden names that the pattern does not spell out. A name need not be UTF-8.
fn entries(folder: &Path, pattern: &Pattern) -> Result<Vec<PathBuf>> {
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let listed = std::fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let listed = listed.map_err(|cause| Error::file("list", folder, &cause).with_kind(ErrorKind::Input))?;
    let fits = |entry: &&DirEntry| pattern.matches_with(&entry.file_name().to_string_lossy(), options);
    Ok(listed.iter().filter(fits).map(DirEntry::path).collect())
}

/// The paths that an absolute pattern matches. The walk of `glob` passes over names that are not UTF-8, or panics.
fn matches(pattern: &Path) -> Result<Vec<PathBuf>> {
    let mut found = vec![PathBuf::new()];
    for part in pattern.components() {
        let name = part.as_os_str().to_string_lossy();
        if !matches!(part, Component::Normal(_)) || !name.contains(WILDCARDS) {
            found.iter_mut().for_each(|path| path.push(part));
            continue;
        }
        let wildcard = Pattern::new(&name).map_err(|cause| {
            Error::input(format!("{} is no file, and no pattern either: {}", pattern.display(), cause.msg))
                .with_remedy("a pattern may have *, ? and [0-9]")
        })?;
        let mut folders = std::mem::take(&mut found);
        while let Some(folder) = folders.pop() {
            let inner = if folder.is_dir() { entries(&folder, &wildcard)? } else { continue };
            if name == "**" {
                folders.extend(inner);
                found.push(folder);
            } else {
                found.extend(inner);
            }
        }
    }
    Ok(found.into_iter().filter(|path| path.symlink_metadata().is_ok()).collect())
}

/// The pattern that matches just this folder. The `?` in a prefix of Windows, `\\?\C:`, is no wildcard.
fn escaped(folder: &Path) -> PathBuf {
    let escape = |part| match part {
        Component::Normal(name) => Pattern::escape(&name.to_string_lossy()).into(),
        _ => part.as_os_str().to_owned(),
    };
    folder.components().map(escape).collect()
}

/// Makes an entry absolute, and returns what it names.
fn expand(entry: &mut ArraySource, folder: &Path) -> Result<Vec<ArraySource>> {
    let is_pattern = |path: &Path| path.to_string_lossy().contains(WILDCARDS) && !folder.join(path).exists();
    let pattern = match entry {
        ArraySource::Path(path) if is_pattern(path) => {
            *path = escaped(folder).join(&path);
            path
        }
        _ => {
            entry.make_absolute(folder);
            return Ok(vec![entry.clone()]);
        }
    };
    let is_wanted =
        |path: &PathBuf| !path.is_dir() && path.extension().is_none_or(|ending| ending != SIDE_FILE);
    let found: Vec<_> = matches(pattern)?.into_iter().filter(is_wanted).map(ArraySource::Path).collect();
    if found.is_empty() {
        return Err(Error::input(format!("no file matches {}", pattern.display()))
            .with_remedy("check the pattern, which starts from the case file's folder"));
    }
    Ok(found)
}

/// Makes the entries absolute, and returns all that they name. Files are sorted, unless arrays are among them.
pub fn list(entries: &mut [ArraySource], folder: &Path) -> Result<Vec<ArraySource>> {
    let expanded = entries.iter_mut().map(|entry| expand(entry, folder));
    let sources = expanded.collect::<Result<Vec<_>>>()?.concat();
    let path =
        |source: &ArraySource| if let ArraySource::Path(path) = source { Some(path.clone()) } else { None };
    let Some(mut paths) = sources.iter().map(path).collect::<Option<Vec<_>>>() else { return Ok(sources) };
    paths.sort_by(|a, b| numerically(&a.to_string_lossy(), &b.to_string_lossy()));
    let mut seen = std::collections::HashSet::new();
    if let Some(path) = paths.iter().find(|&path| !seen.insert(path)) {
        return Err(Error::input(format!("{} is named twice", path.display())).with_remedy("name it once"));
    }
    Ok(paths.into_iter().map(ArraySource::Path).collect())
}

/// The order in which lat.9 comes before lat.10.
fn numerically(a: &str, b: &str) -> Ordering {
    fn parts(name: &str) -> impl Iterator<Item = (usize, &[u8])> {
        name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|part| {
            let digits = &part[part.iter().take_while(|&&byte| byte == b'0').count()..];
            if part[0].is_ascii_digit() { (digits.len() + 1, digits) } else { (0, part) }
        })
    }
    parts(a).cmp(parts(b)).then_with(|| a.cmp(b))
}

/// The deepest folder that holds all of these files.
pub fn common_folder(sources: &[ArraySource]) -> PathBuf {
    let mut paths = sources
        .iter()
        .filter_map(|source| if let ArraySource::Path(path) = source { Some(path) } else { None });
    let Some(first) = paths.next() else { return PathBuf::new() };
    let holds_all = |folder: &&Path| paths.clone().all(|path| path.starts_with(folder));
    first.ancestors().skip(1).find(holds_all).map(Path::to_path_buf).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_sort_by_their_numbers() {
        let sorted = ["a.0", "a.09", "a.9", "a.10", "a.10.ildg", "a.100", "a.99999999999999999999999", "b.2"];
        let mut names = sorted;
        names.reverse();
        names.sort_by(|a, b| super::numerically(a, b));
        assert_eq!(names, sorted);
    }
}
