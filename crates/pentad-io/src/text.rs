//! Text files as people save them. Every text format is read through this module.

use pentad_core::report::binary_size;
use pentad_core::{Error, ErrorKind, Result};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

/// The largest file of data in text, after any unpacking.
pub const DATA_LIMIT: u64 = 8 << 30;

/// What a spreadsheet saves for a failed formula. Taken for a comment, it would drop its row unseen.
const CELL_ERRORS: [&str; 7] = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// Reads an input file of at most `limit` bytes: UTF-8, or UTF-16 with its byte-order mark, packed
/// by gzip or not, whatever its name.
///
/// Bytes that are neither become U+FFFD, so that an accent in a comment does no harm.
pub fn read(path: &Path, limit: u64) -> Result<String> {
    let bytes = unpacked(path, limit + 1)
        .map_err(|cause| Error::file("read", path, &cause).with_kind(ErrorKind::Input))?;
    if bytes.len() as u64 > limit {
        let message = format!("{} is larger than the limit of {}", path.display(), binary_size(limit));
        return Err(Error::input(message).with_remedy("check that it is the right file"));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn unpacked(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (BufReader::new(File::open(path)?), Vec::new());
    if file.fill_buf()?.starts_with(GZIP_MAGIC) {
        flate2::bufread::MultiGzDecoder::new(file).take(most).read_to_end(&mut bytes)?;
    } else {
        file.take(most).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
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

impl Text {
    /// Reads a file of data, as [`read`] does.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::new(path.display(), read(path, DATA_LIMIT)?))
    }

    /// Text that is already in memory.
    pub fn new(name: impl Display, content: impl Into<String>) -> Self {
        let mut content: String = content.into();
        if !content.contains('\n') {
            content = content.replace('\r', "\n");
        }
        // DOS ends a file with Ctrl-Z.
        content.truncate(content.trim_end_matches('\x1a').len());
        Self { name: name.to_string(), content }
    }

    /// The size of the text, which bounds what a header can rightly promise.
    pub fn bytes(&self) -> usize {
        self.content.len()
    }

    /// Every line as it is, for formats in which a line's place matters.
    pub fn raw_lines(&self) -> impl Iterator<Item = Line<'_>> + Clone {
        (1..).zip(self.content.lines()).map(|(number, text)| Line { file: &self.name, number, text })
    }

    /// The lines that hold something, without `#` comments and the blanks at their ends.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> + Clone {
        self.raw_lines().filter_map(Line::content)
    }

    /// An error about the whole file.
    pub fn error(&self, message: impl Display) -> Error {
        Error::input(format!("{}: {message}", self.name))
    }

    /// The file as a table whose fields are parted by commas, semicolons, tabs or blanks.
    ///
    /// The header is the last line before the first row of data, and any lines above it are a title.
    /// A row of data is one in which at least half of the fields are numbers.
    pub fn table(&self) -> Result<Table<'_>> {
        let lines =
            self.lines().filter(|line| !line.text.trim_matches([',', ';', '"', ' ', '\t']).is_empty());
        let mut above = None;
        for (skipped, line) in lines.clone().enumerate() {
            let separator = [';', '\t', ','].into_iter().find(|&mark| line.text.contains(mark));
            let first = Row::new(line, separator);
            let numbers = (0..first.fields.len()).filter(|&column| first.parsed(column).is_some()).count();
            // A title is alone on its line, and may well be a year or hold one.
            let is_title = lines.clone().nth(skipped + 1).is_some_and(|next| {
                let parted = next.text.contains([';', '\t', ',']) || next.words().nth(1).is_some();
                parted && (first.fields.len() == 1 || separator.is_none() && next.text.contains([';', ',']))
            });
            if is_title || 2 * numbers < first.fields.len() {
                above = Some(line);
                continue;
            }
            let header = above.map(|line| Row::new(line, separator).fields).unwrap_or_default();
            let header = if header.len() == first.fields.len() { header } else { Vec::new() };
            let rows = lines.skip(skipped).map(|line| Row::new(line, separator)).collect();
            return Ok(Table { header: header.iter().map(|name| name.to_lowercase()).collect(), rows });
        }
        Err(self.error("it has no row of numbers").with_remedy("check that it is the right file"))
    }
}

impl<'a> Line<'a> {
    /// The line without its `#` comment and the blanks at its ends, unless nothing is left.
    pub fn content(self) -> Option<Self> {
        let is_comment =
            |&start: &usize| !CELL_ERRORS.iter().any(|error| self.text[start..].starts_with(error));
        let comment = self.text.match_indices('#').map(|(start, _)| start).find(is_comment);
        let text = self.text[..comment.unwrap_or(self.text.len())].trim();
        (!text.is_empty()).then_some(Self { text, ..self })
    }

    /// The words between blanks and tabs.
    pub fn words(&self) -> std::str::SplitWhitespace<'a> {
        self.text.split_whitespace()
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

/// Rows of fields, as a spreadsheet or a script saves them.
#[derive(Clone, Debug)]
pub struct Table<'a> {
    /// The names of the columns in lower case, or none if the table has no header.
    pub header: Vec<String>,
    /// The rows of data, of which there is at least one.
    pub rows: Vec<Row<'a>>,
}

impl Table<'_> {
    /// The first column that has one of these lower-case names, with any unit in brackets left aside.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        let is_named = |name: &String| names.contains(&name.split(['(', '[']).next().unwrap_or(name).trim());
        self.header.iter().position(is_named)
    }
}

/// One row of a [`Table`].
#[derive(Clone, Debug)]
pub struct Row<'a> {
    /// Where it stands, for errors.
    pub line: Line<'a>,
    /// Its fields, without quotes, blanks, and empty fields at the end.
    pub fields: Vec<&'a str>,
    /// Whether a comma in a number is its decimal point.
    decimal_comma: bool,
}

impl<'a> Row<'a> {
    fn new(line: Line<'a>, separator: Option<char>) -> Self {
        let mut quoted = false;
        let parts = line.text.split(|mark: char| {
            quoted ^= mark == '"';
            !quoted
                && match separator {
                    Some(separator) if separator != '\t' => mark == separator,
                    _ if line.text.contains(['(', '[']) && separator.is_some() => mark == '\t',
                    _ => mark.is_whitespace(),
                }
        });
        let mut fields: Vec<_> = parts.map(|field| field.trim().trim_matches('"').trim()).collect();
        if matches!(separator, None | Some('\t')) {
            fields.retain(|field| !field.is_empty());
        }
        while fields.pop_if(|field| field.is_empty()).is_some() {}
        Self { line, fields, decimal_comma: matches!(separator, Some(';' | '\t')) }
    }

    fn field(&self, column: usize) -> &'a str {
        self.fields.get(column).copied().unwrap_or_default()
    }

    fn parsed(&self, column: usize) -> Option<f64> {
        let field = self.field(column);
        number(field).or_else(|| number(&self.decimal_comma.then(|| field.replacen(',', ".", 1))?))
    }

    /// The finite number in a column. `what` names it in the error.
    pub fn real(&self, column: usize, what: &str) -> Result<f64> {
        self.line.finite(self.parsed(column), self.field(column), what)
    }

    /// The whole number in a column.
    pub fn whole(&self, column: usize, what: &str) -> Result<i64> {
        self.line.exact(self.real(column, what)?, self.field(column), what)
    }
}
