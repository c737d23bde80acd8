//! Types, which files give by number or by name.

use crate::text::{Line, number};
use pentad_core::Result;
use std::collections::{HashMap, HashSet};

/// The most types of particles, of bonds or of angles.
pub(super) const TYPE_LIMIT: usize = 1 << 16;

/// The types that a file has shown so far.
#[derive(Clone, Debug, Default)]
pub(super) struct Types {
    names: Vec<String>,
    indices: HashMap<String, u32>,
    /// Whether the file has declared all its types.
    closed: bool,
    /// Whether its numbers count from 0.
    from_zero: bool,
}

/// The first row that has a type.
pub(super) struct Mention<'a> {
    pub word: &'a str,
    /// The name that the row gives beside a number.
    pub label: Option<&'a str>,
    pub line: Line<'a>,
}

impl Mention<'_> {
    /// Fails if a name has bytes that are not UTF-8, which would make different names the same.
    pub fn require_decoded(&self) -> Result<()> {
        match [Some(self.word), self.label]
            .iter()
            .flatten()
            .any(|name| name.contains(char::REPLACEMENT_CHARACTER))
        {
            true => {
                Err(self.line.error("the type's name is not UTF-8").with_remedy("save the file as UTF-8"))
            }
            false => Ok(()),
        }
    }
}

impl Types {
    /// These types and no others, by name or by their numbers from 1.
    pub fn declared(names: Vec<String>) -> Self {
        let mut types = Self { closed: true, ..Self::default() };
        types.rename(names);
        types
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Replaces the names, unless two of the new ones are the same.
    pub fn rename(&mut self, names: Vec<String>) {
        let distinct = names.iter().collect::<HashSet<_>>().len() == names.len();
        self.names = if distinct { names } else { numbered(names.len()) };
        self.indices = self.names.iter().cloned().zip(0..).collect();
    }

    /// The index of a declared type.
    pub fn index(&self, word: &str, line: Line<'_>) -> Result<u32> {
        let by_number = whole(word).and_then(|number| number.checked_sub(1));
        let index = by_number.filter(|&index| index < self.names.len()).map(|index| index as u32);
        index.or_else(|| self.indices.get(word).copied()).ok_or_else(|| {
            line.error(format_args!("the type is `{word:.40}`, but the file declares {}", self.names.len()))
                .with_remedy("give a type's number, from 1, or its label")
        })
    }

    /// The indices of the types of a frame, which are added if need be.
    pub fn resolve(&mut self, mentions: &[Mention<'_>]) -> Result<Vec<u32>> {
        if self.closed {
            return mentions.iter().map(|mention| self.index(mention.word, mention.line)).collect();
        }
        let numbers: Option<Vec<_>> = mentions.iter().map(|mention| whole(mention.word)).collect();
        let Some(numbers) = numbers else {
            return mentions.iter().map(|mention| self.add(mention)).collect();
        };
        let indices = |first: usize| numbers.iter().map(|number| (number - first) as u32).collect();
        let gains_zero = !self.from_zero && numbers.contains(&0);
        self.from_zero |= gains_zero;
        let first = usize::from(!self.from_zero);
        let is_known = |(mention, number): (&Mention<'_>, &usize)| {
            self.names.get(number - first).is_some_and(|name| mention.label.is_none_or(|label| label == name))
        };
        if !gains_zero && mentions.iter().zip(&numbers).all(is_known) {
            return Ok(indices(first));
        }
        let mut names = self.names.clone();
        // The types of earlier frames keep their names.
        names.splice(..0, gains_zero.then(|| "0".into()));
        for (mention, &number) in mentions.iter().zip(&numbers) {
            require_room(number - first, mention)?;
            names.extend((names.len() + first..=number).map(|number| number.to_string()));
            if let Some(label) = mention.label {
                names[number - first] = label.into();
            }
        }
        self.rename(names);
        Ok(indices(first))
    }

    fn add(&mut self, mention: &Mention<'_>) -> Result<u32> {
        let word = mention.word;
        if word.is_empty()
            || word.starts_with('#')
            || number(word).is_some_and(|n| n.fract() != 0.0 || n < 0.0)
        {
            let error = mention.line.error(format_args!("the type is `{word:.40}`"));
            return Err(error.with_remedy("give a whole number or a name"));
        }
        if !self.indices.contains_key(word) {
            require_room(self.names.len(), mention)?;
            self.indices.insert(word.into(), self.names.len() as u32);
            self.names.push(word.into());
        }
        Ok(self.indices[word])
    }
}

fn whole(word: &str) -> Option<usize> {
    number(word).filter(|number| number.fract() == 0.0 && *number >= 0.0).map(|number| number as usize)
}

fn require_room(index: usize, mention: &Mention<'_>) -> Result<()> {
    if index < TYPE_LIMIT {
        return Ok(());
    }
    let message = format_args!("the type `{:.40}` passes the limit of {TYPE_LIMIT} types", mention.word);
    Err(mention.line.error(message).with_remedy("number the types from 1 without gaps"))
}

/// The names of types that have only numbers.
pub(super) fn numbered(count: usize) -> Vec<String> {
    (1..=count).map(|number| number.to_string()).collect()
}

pub(super) fn are_numbered(names: &[String]) -> bool {
    names == numbered(names.len())
}

/// Other programs fail on a column of species that holds anything else.
pub(super) fn are_elements(names: &[String]) -> bool {
    super::element_masses(names).is_some()
}

/// The names as single words, which no text format and no spreadsheet takes for anything else.
pub(super) fn as_words(names: &[String]) -> Vec<String> {
    let word = |name: &String| {
        let word = name.replace(|mark: char| !(mark.is_alphanumeric() || "_-+./".contains(mark)), "_");
        if word.is_empty() || word.starts_with(['-', '+']) { format!("_{word}") } else { word }
    };
    names.iter().map(word).collect()
}
