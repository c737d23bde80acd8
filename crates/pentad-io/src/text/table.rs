//! Tables as spreadsheets and scripts save them, a row at a time.

use super::fields::{
    Names, Separator, SplitLine, bare, comment, comment_marks, is_empty, is_known, without_unit,
};
use super::row::parsed;
use super::{Cursor, Line, Row, Text};
use csv::{Position, StringRecord};
use pentad_core::{Error, Result};
use std::ops::Range;

/// What a spreadsheet's last row is called if it is made of the others.
const SUMMARIES: [&str; 6] = ["total", "totals", "grand total", "sum", "mean", "average"];

/// A table whose header has been read. It has at least one row.
#[derive(Clone, Debug)]
pub struct Table<'a> {
    /// The header, or else the first row.
    pub line: Line<'a>,
    /// The names of the columns in lower case, or none if the table has no header.
    pub header: Vec<String>,
    /// The columns but empty ones at the end, and but pandas's index if they have no names.
    pub columns: Range<usize>,
    pub(super) text: &'a Text,
    pub(super) names: Names<'a>,
    /// The title and the comments above [`line`](Self::line).
    pub(super) above: Vec<Line<'a>>,
    /// The fields of each row.
    pub(super) width: usize,
    pub(super) separator: Separator,
    pub(super) start: Cursor,
}

impl Table<'_> {
    /// The names of the columns, with any unit in brackets left aside.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.header.iter().map(|name| without_unit(name))
    }

    /// The first column that has one of these lower-case [`names`](Self::names).
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        self.names().position(|name| names.contains(&name))
    }

    /// The short words in the names that may stand for one of these axes, as in `rz` and `z/nm`.
    pub fn words_for(&self, axes: &[char]) -> impl Iterator<Item = &str> {
        let words = self.names().flat_map(|name| name.split(|mark: char| !mark.is_alphabetic()));
        words.filter(move |word| word.len() <= 2 && word.contains(axes))
    }

    /// The error for columns that are not those wanted, such as `x, y and charge`.
    pub fn unknown_columns(&self, wanted: &str) -> Error {
        let (count, names) = (self.columns.len(), self.header.join(", "));
        let remedy = format!("give the table a header with {wanted}");
        match (self.header.is_empty(), comment(&self.line)) {
            (true, _) => self.line.error(format_args!("it has {count} columns, and no header names them")),
            (false, None) => self.line.error(format_args!("the columns are named `{names:.200}`")),
            (false, Some(_)) => {
                self.line.error(format_args!("the comment may name the columns: `{names:.200}`"))
            }
        }
        .with_remedy(remedy)
    }

    /// Calls `visit` with each row, until it fails. All rows are equally wide.
    pub fn each_row(&self, mut visit: impl FnMut(&Row<'_>) -> Result<()>) -> Result<()> {
        let (mut reader, mut record) = (self.separator.reader(&self.text.content), StringRecord::new());
        let (mut cursor, mut marks, mut count) = (self.start, DecimalMarks::default(), 0);
        while let (before, Some(line)) = (cursor, self.text.next_raw(&mut cursor)) {
            if is_empty(&line) || self.is_comment(line)? {
                continue;
            }
            // This moves the reader only if lines were passed over.
            let mut position = Position::new();
            position.set_byte(before.offset as u64);
            let read = reader.seek(position).and_then(|()| reader.read_record(&mut record));
            read.map_err(|cause| line.error(cause).with_remedy("mend the row"))?;
            if reader.position().byte() > cursor.offset as u64 {
                self.require_closed_quotes(line, &record)?;
                while reader.position().byte() > cursor.offset as u64
                    && self.text.next_raw(&mut cursor).is_some()
                {}
            }
            let row = self.row(line, &record)?;
            if row.decimal_comma {
                marks.require_one(&row)?;
            }
            visit(&row)?;
            count += 1;
        }
        match count {
            0 => Err(self.line.error("no row follows").with_remedy("check that the file is whole")),
            _ => Ok(()),
        }
    }

    /// Fails if a comment could as well be a row whose label begins with `#`.
    fn is_comment(&self, line: Line<'_>) -> Result<bool> {
        let Some(text) = comment(&line) else { return Ok(false) };
        let has_labels = self.header.first().is_some_and(|name| !is_known(name, self.names));
        if has_labels && !text.starts_with(' ') && SplitLine::new(line, self.names).numbers > 1 {
            let error = line.error("it could be a comment, or a row whose first field begins with #");
            return Err(error.with_remedy("put that field in quotes, or a blank after the # of a comment"));
        }
        Ok(true)
    }

    /// A field in quotes may go over several lines, but not hold a row: a stray quote would hide it.
    fn require_closed_quotes(&self, line: Line<'_>, record: &StringRecord) -> Result<()> {
        let separates = |mark: char| mark == self.separator.mark() || mark == '\t';
        match record
            .iter()
            .any(|field| field.contains('\n') && field.split(separates).count() >= self.columns.end)
        {
            true => Err(line.error("a quote is not closed in its row").with_remedy("close it, or remove it")),
            false => Ok(()),
        }
    }

    fn row<'r>(&self, line: Line<'r>, record: &'r StringRecord) -> Result<Row<'r>> {
        let mut fields = self.trimmed(self.separator.fields(record), line);
        // A spreadsheet gives each row all its tabs. Otherwise they only align the fields, as blanks do.
        if self.separator == Separator::Tab && fields.len() != self.width {
            fields = self.trimmed(record.iter().flat_map(str::split_whitespace).collect(), line);
        }
        // Blanks leave no mark of an empty field, so the fields of a short row may have moved.
        let may_be_short = matches!(self.separator, Separator::Comma | Separator::Semicolon);
        if fields.len() > self.width || fields.len() < self.width && !may_be_short {
            let (found, model, width) = (fields.len(), self.line.number, self.width);
            let error = line.error(format_args!("it has {found} fields, but line {model} has {width}"));
            return Err(error.with_remedy("give each column one field, and a header a name for each"));
        }
        fields.resize(self.width, "");
        if let Some(label) = fields.first()
            && SUMMARIES.iter().any(|name| label.trim_end_matches(':').eq_ignore_ascii_case(name))
        {
            let error = line.error(format_args!("the row `{label}` seems to sum up the others"));
            return Err(error.with_remedy("remove it, or give it another name"));
        }
        Ok(Row { line, fields, decimal_comma: self.separator.allows_decimal_comma() })
    }

    /// The fields without blanks, without a comment at their end, and without empty ones beyond the width.
    fn trimmed<'r>(&self, mut fields: Vec<&'r str>, line: Line<'_>) -> Vec<&'r str> {
        // A comment follows the last column or a number. Elsewhere a `#` is part of a name, as in `ion #1`.
        let comment = |(column, field): (usize, &&str)| {
            if column >= self.width && field.starts_with('#') {
                return Some((column, 0));
            }
            let at = comment_marks(field).next()?;
            let is_last = column + 1 >= self.width && !line.text.ends_with(&format!("\"{field}\""));
            (is_last || parsed(bare(&field[..at]), true).is_some()).then_some((column, at))
        };
        if line.text.contains('#')
            && let Some((column, at)) = fields.iter().enumerate().find_map(comment)
        {
            fields.truncate(column + 1);
            fields[column] = &fields[column][..at];
        }
        fields.iter_mut().for_each(|field| *field = bare(field));
        while fields.len() > self.width && fields.pop_if(|field| field.is_empty()).is_some() {}
        fields
    }
}

/// The first number with a comma and the first with a point, each with its line.
#[derive(Default)]
struct DecimalMarks([Option<(usize, String)>; 2]);

impl DecimalMarks {
    /// Where both occur, one of them may group thousands, and `1,234` could be either.
    fn require_one(&mut self, row: &Row<'_>) -> Result<()> {
        for (first, mark) in self.0.iter_mut().zip([',', '.']).filter(|(first, _)| first.is_none()) {
            let found = row.fields.iter().find(|field| field.contains(mark) && parsed(field, true).is_some());
            *first = found.map(|&field| (row.line.number, field.into()));
        }
        let [Some((line, comma)), Some((other, point))] = &self.0 else { return Ok(()) };
        Err(row
            .line
            .numbered(*line)
            .error(format_args!("`{comma:.40}` has a comma, but `{point:.40}` on line {other} a point"))
            .with_remedy("write all numbers with the same decimal mark, and no mark between thousands"))
    }
}
