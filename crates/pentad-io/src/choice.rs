//! Which of a file's arrays is read.

use pentad_core::{Error, Result};
use std::collections::HashMap;

/// The arrays that VTK's filters add for their own use.
const BOOKKEEPING: [&str; 3] = ["vtkGhostType", "vtkGhostLevels", "vtkValidPointMask"];

/// An array that a file lists.
pub(crate) struct Entry<T> {
    pub name: String,
    /// Whether the file marks it as its scalars.
    pub is_active: bool,
    pub components: usize,
    /// Where its reader finds the values.
    pub place: T,
}

impl<T> Entry<T> {
    /// An array of a format that marks none, and has no vectors.
    pub fn plain(name: impl ToString, place: T) -> Self {
        Self { name: name.to_string(), is_active: false, components: 1, place }
    }
}

/// The array that was read from a file of several, though none was asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    /// Its name.
    pub name: String,
    /// The names of the rest.
    pub others: Vec<String>,
}

/// The array of this name. Without one it is the only active array, the only scalars, or the only array.
///
/// The second array of the same name is called `NAME (2)`, and so on.
pub(crate) fn choose<T>(
    mut entries: Vec<Entry<T>>,
    name: Option<&str>,
) -> Result<(Entry<T>, Option<Choice>)> {
    let mut uses = HashMap::new();
    for entry in &mut entries {
        let count = *uses.entry(entry.name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if count > 1 {
            entry.name += &format!(" ({count})");
        }
    }
    let names = |entries: &[Entry<T>]| Vec::from_iter(entries.iter().map(|entry| entry.name.clone()));
    let rank =
        |entry: &Entry<T>| (BOOKKEEPING.contains(&&*entry.name), !entry.is_active, entry.components > 1);
    let best = entries.iter().map(rank).min();
    let fits = |entry: &Entry<T>| name.map_or(Some(rank(entry)) == best, |name| name == entry.name);
    let fitting = Vec::from_iter((0..entries.len()).filter(|&index| fits(&entries[index])));
    let &[index] = &fitting[..] else {
        let all = names(&entries).join("`, `");
        return Err(match name {
            _ if entries.is_empty() => {
                Error::input("it holds no array").with_remedy("write it again, with its values")
            }
            Some(name) => Error::input(format!("it has no array `{name:.80}`"))
                .with_remedy(format!("choose one of `{all:.400}`")),
            None => Error::input(format!("it has several arrays, `{all:.400}`, and none stands out"))
                .with_remedy(format!(
                    "choose one, as in {{ file = \"…\", array = \"{:.80}\" }}, or with --array of pentad convert",
                    entries[fitting[0]].name
                )),
        });
    };
    let chosen = entries.remove(index);
    let choice = (name.is_none() && !entries.is_empty())
        .then(|| Choice { name: chosen.name.clone(), others: names(&entries) });
    Ok((chosen, choice))
}

/// Fails if an array is asked for by name, in a file that has one without a name.
pub(crate) fn refuse_name(name: Option<&str>) -> Result<()> {
    name.map_or(Ok(()), |name| {
        Err(Error::input(format!(
            "the array `{name:.80}` is asked for, but it holds one array, without a name"
        ))
        .with_remedy("leave out `array`"))
    })
}
