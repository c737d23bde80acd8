//! Parts the lines of a table into fields, by the `csv` crate.

use super::row::parsed;
use super::{Line, begins_comment, number};
use csv::StringRecord;
use std::io::Cursor;

/// The names that a reader knows, in lower case: a list for each column of numbers. A header is known by the first.
pub type Names<'a> = &'a [&'a [&'a str]];

/// What parts the fields of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Separator {
    Semicolon = b';',
    Tab = b'\t',
    Comma = b',',
    Blank = b' ',
}

impl Separator {
    /// The first that a line has outside quotes. A tab after a comma only aligns the next field.
    fn of(text: &str) -> Self {
        let has = |mark: &str| text.trim().split('"').step_by(2).any(|part| part.contains(mark));
        [Self::Semicolon, Self::Tab, Self::Comma]
            .into_iter()
            .find(|&separator| has(&separator.mark().to_string()) && !(separator == Self::Tab && has(",\t")))
            .unwrap_or(Self::Blank)
    }

    pub fn mark(self) -> char {
        char::from(self as u8)
    }

    pub fn allows_decimal_comma(self) -> bool {
        matches!(self, Self::Semicolon | Self::Tab)
    }

    pub fn reader(self, text: &str) -> csv::Reader<Cursor<&str>> {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(self as u8).has_headers(false).flexible(true).from_reader(Cursor::new(text))
    }

    /// The fields of a record, with their blanks. Several blanks in a row are one separator.
    pub fn fields(self, record: &StringRecord) -> Vec<&str> {
        let mut fields = Vec::with_capacity(record.len());
        if self == Self::Blank {
            let words = record.iter().flat_map(|field| field.split(|c: char| c != ' ' && c.is_whitespace()));
            fields.extend(words.filter(|word| !word.is_empty()));
        } else {
            fields.extend(record);
        }
        fields
    }
}

/// A field without its blanks, and without the quotes that `csv` leaves after a blank.
pub(super) fn bare(field: &str) -> &str {
    field.trim_matches(|mark: char| mark.is_whitespace() || mark == '"')
}

/// Whether a line has nothing but separators, as a spreadsheet saves an empty row.
pub(super) fn is_empty(line: &Line<'_>) -> bool {
    line.text.chars().all(|mark| mark.is_whitespace() || ",;\"".contains(mark))
}

/// What follows the `#`, if the whole line is a comment.
pub(super) fn comment<'a>(line: &Line<'a>) -> Option<&'a str> {
    let text = line.text.trim_start();
    text.strip_prefix('#').filter(|_| begins_comment(text))
}

/// The places of each `#` that follows a blank.
pub(super) fn comment_marks(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices('#').map(|(at, _)| at).filter(|&at| text[..at].ends_with([' ', '\t']))
}

pub(super) fn without_unit(name: &str) -> &str {
    name.split(['(', '[']).next().unwrap_or(name).trim()
}

fn units(text: &str) -> Vec<(String, String)> {
    let named = |part: &str| {
        let (before, unit) = part.split_once(['(', '['])?;
        let name = before.trim_end().rsplit([' ', '\t', ',', ';', '"']).next()?;
        Some((name.into(), unit.trim().into()))
    };
    text.split([')', ']']).filter_map(named).collect()
}

pub(super) fn is_known(name: &str, names: Names<'_>) -> bool {
    names.iter().any(|known| known.contains(&without_unit(name)))
}

/// A line at the top of a table, parted by its own separator.
pub(super) struct SplitLine<'a> {
    pub line: Line<'a>,
    pub is_comment: bool,
    pub separator: Separator,
    /// In lower case.
    pub fields: Vec<String>,
    /// Each word that a unit in brackets follows, with that unit.
    pub units: Vec<(String, String)>,
    /// How many of the fields are numbers.
    pub numbers: usize,
}

impl<'a> SplitLine<'a> {
    pub fn new(line: Line<'a>, names: Names<'_>) -> Self {
        let text = match comment(&line).map(|text| text.trim_start_matches('#').trim_start()) {
            // As in `# Columns: x y z`.
            Some(text) => text.split_once(": ").map_or(text, |(_, names)| names),
            None => line.text,
        };
        // A name may have a `#` in quotes or at its end, as `Atom #` has.
        let is_in_name =
            |at: usize| text[at + 1..].starts_with([',', ';']) || text[..at].matches('"').count() % 2 == 1;
        let end = comment_marks(text).next().filter(|&at| !is_in_name(at));
        let text = text[..end.unwrap_or(text.len())].to_lowercase();

        let separator = Separator::of(&text);
        let record = separator.reader(&text).into_records().find_map(Result::ok).unwrap_or_default();
        let mut fields: Vec<_> = separator.fields(&record).into_iter().map(bare).collect();
        match separator {
            Separator::Blank => fields.retain(|word| !word.starts_with(['(', '['])),
            // Several tabs may align the fields, and blanks may stand in for some.
            Separator::Tab => {
                let is_whole = |word: &str| number(word).is_some() || is_known(word, names);
                let words = |field| match str::split_whitespace(field).all(is_whole) {
                    true => field.split_whitespace().collect(),
                    false => vec![field],
                };
                fields = fields.into_iter().flat_map(words).collect();
            }
            Separator::Semicolon | Separator::Comma => {}
        }
        let numbers =
            fields.iter().filter_map(|field| parsed(field, separator.allows_decimal_comma())).count();
        let fields = fields.into_iter().map(String::from).collect();
        Self { line, is_comment: comment(&line).is_some(), separator, fields, units: units(&text), numbers }
    }

    /// Whether it has nothing but names that the reader knows.
    pub fn is_all_known(&self, names: Names<'_>) -> bool {
        self.width() > 1 && self.fields.iter().all(|name| is_known(name, names))
    }

    /// The fields up to the last that holds something.
    pub fn width(&self) -> usize {
        self.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
    }
}
