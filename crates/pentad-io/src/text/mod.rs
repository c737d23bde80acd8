//! Text files as people save them. Every text format is read through this module.

mod fields;
mod header;
mod row;
mod table;

pub use crate::input::DATA_LIMIT;
pub use fields::Names;
pub use row::Row;
pub use table::Table;

use pentad_core::{Error, ErrorKind, Result};
use std::borrow::Cow;
use std::fmt::Display;
use std::path::Path;

/// What a spreadsheet saves for a failed formula. Taken for a comment, it would drop its row unseen.
const CELL_ERRORS: [&str; 7] = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];

/// Reads an input file of at most `limit` bytes: UTF-8, or UTF-16 with its byte-order mark, packed
/// by gzip or not, whatever its name.
///
/// Bytes that are neither become U+FFFD, so that an accent in a comment does no harm.
pub fn read(path: &Path, limit: u64) -> Result<String> {
    let bytes = crate::input::read(path, limit).map_err(|cause| {
        let error = Error::file("read", path, &cause).with_kind(ErrorKind::Input);
        if error.remedy().is_some() { error } else { error.with_remedy("check that it is the right file") }
    })?;
    Ok(without_marks(match encoding_rs::UTF_8.decode(&bytes).0 {
        Cow::Owned(text) => text,
        // The bytes stay where they are, so that a large file is not held twice.
        Cow::Borrowed(_) => String::from_utf8(bytes).expect("the decoder borrows only UTF-8"),
    }))
}

/// Files that were joined have a byte-order mark at each seam.
fn without_marks(text: String) -> String {
    let mut text = if text.contains("\n\u{feff}") { text.replace("\n\u{feff}", "\n") } else { text };
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    text
}

/// The text with every line ending in `\n`, however the endings were mixed.
pub fn with_plain_endings(text: String) -> String {
    // Python's `csv` on Windows ends lines in `\r\r\n`.
    let mut text = match text.contains('\r') {
        true => text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n"),
        false => text,
    };
    // DOS ends a file with Ctrl-Z.
    text.truncate(text.trim_end_matches('\x1a').len());
    text
}

/// Whether the `#` that this text starts with begins a comment.
fn begins_comment(text: &str) -> bool {
    !CELL_ERRORS.iter().any(|error| text.starts_with(error))
}

/// A real number as C or Fortran prints it: `1.5e-3`, `1.5D-03`, or `1.5-103` with no room for the letter.
///
/// `nan` and `inf` are numbers too; [`Line::real`] refuses them.
pub fn number(word: &str) -> Option<f64> {
    word.parse().ok().or_else(|| {
        let word = word.replace(['d', 'D'], "e").replace('\u{2212}', "-");
        word.parse().ok().or_else(|| {
            let (mantissa, exponent) = word.split_at(word.rfind(['+', '-'])?);
            (mantissa.contains('.') && exponent.len() == 4)
                .then(|| format!("{mantissa}e{exponent}"))?
                .parse()
                .ok()
        })
    })
}

/// The parts of a word of fixed columns, cut where a minus sign touches the digit before it.
///
/// The three digits of an exponent without its letter, as in `1.5-103`, stay with their number.
fn untouched(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = word.as_bytes();
        let is_exponent = |rest: &[u8]| {
            matches!(rest, [_, _, _] | [_, _, _, b'-', ..]) && rest[..3].iter().all(u8::is_ascii_digit)
        };
        let is_sign = |&at: &usize| {
            bytes[at] == b'-' && bytes[at - 1].is_ascii_digit() && !is_exponent(&bytes[at + 1..])
        };
        let part;
        (part, word) = word.split_at((1..bytes.len()).find(is_sign).unwrap_or(bytes.len()));
        (!part.is_empty()).then_some(part)
    })
}

/// The text of a file, with the name that its errors give.
#[derive(Clone, Debug)]
pub struct Text {
    name: String,
    content: String,
}

/// One line of a [`Text`].
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    file: &'a str,
    /// Its number, from 1.
    pub number: usize,
    /// Its characters, without the ending.
    pub text: &'a str,
}

/// A place between two lines of a [`Text`], for readers that take a file in parts. The default is its start.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    offset: usize,
    lines: usize,
}

impl Text {
    /// Reads a file of data, as [`read`] does, and fails if it is empty or no text.
    pub fn open(path: &Path) -> Result<Self> {
        let text = Self::new(path.display(), read(path, DATA_LIMIT)?);
        if text.content.trim_start().is_empty() {
            return Err(text.error("it is empty").with_remedy("check that it is the right file, and whole"));
        }
        if text.content.contains('\0')
            && let Some(line) = text.raw_lines().find(|line| line.text.contains('\0'))
        {
            return Err(line.error("it holds a zero byte, so it is not text").with_remedy(
                "save it as UTF-8, a spreadsheet as CSV, and unpack what is not packed by gzip",
            ));
        }
        Ok(text)
    }

    /// Text that is already in memory.
    pub fn new(name: impl Display, content: impl Into<String>) -> Self {
        Self { name: name.to_string(), content: with_plain_endings(content.into()) }
    }

    /// The size of the text, which bounds what a header can rightly promise.
    pub fn bytes(&self) -> usize {
        self.content.len()
    }

    /// Whether the text stops in the middle of a line, as it does if it is cut short.
    pub fn ends_in_a_line(&self) -> bool {
        !self.content.trim_end_matches([' ', '\t']).ends_with('\n')
    }

    /// Every line as it is, for formats in which a line's place matters.
    pub fn raw_lines(&self) -> impl Iterator<Item = Line<'_>> + Clone {
        (1..).zip(self.content.lines()).map(|(number, text)| Line { file: &self.name, number, text })
    }

    /// The lines that hold something, without `#` comments and the blanks at their ends.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> + Clone {
        self.raw_lines().filter_map(Line::content)
    }

    /// The line after the cursor as it is. The cursor moves past it.
    pub fn next_raw(&self, cursor: &mut Cursor) -> Option<Line<'_>> {
        let whole = self.content[cursor.offset..].split_inclusive('\n').next()?;
        *cursor = Cursor { offset: cursor.offset + whole.len(), lines: cursor.lines + 1 };
        Some(Line { file: &self.name, number: cursor.lines, text: whole.trim_end_matches('\n') })
    }

    /// The next of [`lines`](Self::lines) after the cursor, which moves past it.
    pub fn next(&self, cursor: &mut Cursor) -> Option<Line<'_>> {
        std::iter::from_fn(|| self.next_raw(cursor)).find_map(Line::content)
    }

    /// An error about the whole file.
    pub fn error(&self, message: impl Display) -> Error {
        Error::input(format!("{}: {message}", self.name))
    }

    /// The message of an error about this file or one of its lines, without the file's name.
    pub(crate) fn cause_of<'a>(&self, error: &'a Error) -> &'a str {
        let rest = error.message().strip_prefix(&self.name).unwrap_or(error.message());
        rest.trim_start_matches([':', ',', ' '])
    }
}

impl<'a> Line<'a> {
    /// The line without its `#` comment and the blanks at its ends, unless nothing is left.
    pub fn content(self) -> Option<Self> {
        let mut marks = self.text.match_indices('#').map(|(start, _)| start);
        let comment = marks.find(|&start| begins_comment(&self.text[start..]));
        let text = self.text[..comment.unwrap_or(self.text.len())].trim();
        (!text.is_empty()).then_some(Self { text, ..self })
    }

    /// The words between blanks and tabs.
    pub fn words(&self) -> std::str::SplitWhitespace<'a> {
        self.text.split_whitespace()
    }

    /// The words of fixed columns, in which a negative number may touch the one before it.
    pub fn columns(self) -> impl Iterator<Item = &'a str> {
        self.words().flat_map(untouched)
    }

    /// A part of this line, which errors place on it.
    pub fn with_text(self, text: &'a str) -> Self {
        Self { text, ..self }
    }

    /// Another line of the same file, for errors.
    pub fn numbered(self, number: usize) -> Self {
        Self { number, text: "", ..self }
    }

    /// An error that names the file and this line.
    pub fn error(&self, message: impl Display) -> Error {
        Error::input(format!("{}, line {}: {message}", self.file, self.number))
    }

    /// A word of this line as a finite number. `what` names it in the error.
    pub fn real(&self, word: &str, what: &str) -> Result<f64> {
        self.finite(number(word), word, what)
    }

    /// A word of this line as a whole number, which may be written `1e3` or `12.0`.
    pub fn whole(&self, word: &str, what: &str) -> Result<i64> {
        self.exact(self.real(word, what)?, word, what)
    }

    fn finite(&self, value: Option<f64>, word: &str, what: &str) -> Result<f64> {
        value.filter(|value| value.is_finite()).ok_or_else(|| {
            let found = if word.is_empty() { "missing".into() } else { format!("`{word:.40}`") };
            self.error(format_args!("{what} is {found}")).with_remedy("give a finite number there")
        })
    }

    fn exact(&self, value: f64, word: &str, what: &str) -> Result<i64> {
        if value.fract() != 0.0 || value.abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64 {
            let error = self.error(format_args!("{what} is `{word:.40}`"));
            return Err(error.with_remedy("give a whole number below 2^53 there"));
        }
        Ok(value as i64)
    }
}
