//! Which of a VTK file's arrays is read.

use pentad_core::{Error, Result};

/// An array that a file lists.
pub(super) struct Entry<'a, T> {
    pub name: &'a str,
    /// Whether the file marks it as its scalars.
    pub is_active: bool,
    pub is_on_cells: bool,
    pub components: usize,
    /// Where its reader finds the values.
    pub place: T,
}

/// The array that was read from a file of several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    /// Its name.
    pub name: String,
    /// The names of the rest.
    pub others: Vec<String>,
    /// Whether it is merely the first, as the file marks none as active and has other scalars.
    pub is_arbitrary: bool,
}

/// The array of this name. Without one, the active array, or else the first scalar. Points come before cells.
pub(super) fn choose<'a, T>(
    mut entries: Vec<Entry<'a, T>>,
    name: Option<&str>,
) -> Result<(Entry<'a, T>, Option<Choice>)> {
    let names = |entries: &[Entry<'a, T>]| Vec::from_iter(entries.iter().map(|entry| entry.name.to_owned()));
    entries.sort_by_key(|entry| (!entry.is_active, entry.components > 1, entry.is_on_cells));
    let Some(index) = entries.iter().position(|entry| name.is_none_or(|name| name == entry.name)) else {
        return Err(match name.filter(|_| !entries.is_empty()) {
            Some(name) => Error::input(format!("it has no array `{name:.80}`"))
                .with_remedy(format!("choose one of {:.200}", names(&entries).join(", "))),
            None => Error::input("it holds no array").with_remedy("write it again, with its values"),
        });
    };
    let chosen = entries.remove(index);
    let choice = (name.is_none() && !entries.is_empty()).then(|| Choice {
        name: chosen.name.into(),
        others: names(&entries),
        is_arbitrary: !chosen.is_active && entries.iter().any(|entry| entry.components == 1),
    });
    Ok((chosen, choice))
}

/// Fails if an array is asked for by name, in a format that has but one.
pub(super) fn refuse_name(name: Option<&str>) -> Result<()> {
    name.map_or(Ok(()), |name| {
        Err(Error::input(format!(
            "the array `{name:.80}` is asked for, but only VTK files name their arrays"
        ))
        .with_remedy("leave out `array`"))
    })
}
