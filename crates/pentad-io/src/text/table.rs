//! Tables as spreadsheets and scripts save them: finds the header, the separator and the rows.

use super::{Cursor, Line, Text, begins_comment, number};
use pentad_core::Result;
use std::collections::HashSet;

/// Every table has a column of positions or of distances, by whose name its header is told from a title.
const KEY_NAMES: [&str; 6] = ["x", "xs", "xu", "xsu", "r", "distance"];

/// Words that make a line a sentence, even if it has one of the [`KEY_NAMES`].
const SENTENCE_WORDS: [&str; 11] =
    ["along", "and", "are", "for", "in", "is", "of", "the", "then", "to", "vs"];

/// What parts the fields of a line: a character, or else blanks.
type Separator = Option<char>;

/// Of two that part a line equally well, the earlier is taken.
const SEPARATORS: [Separator; 4] = [Some(';'), Some('\t'), Some(','), None];

/// Rows of fields, as a spreadsheet or a script saves them.
#[derive(Clone, Debug)]
pub struct Table<'a> {
    /// The names of the columns in lower case, or none if the table has no header.
    pub header: Vec<String>,
    /// The rows of data, of which there is at least one. None is wider than the header or else the first.
    pub rows: Vec<Row<'a>>,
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
}

fn without_unit(name: &str) -> &str {
    name.split(['(', '[']).next().unwrap_or(name).trim()
}

impl Text {
    /// The file as a table whose fields are parted by commas, semicolons, tabs or blanks.
    ///
    /// Any lines above the header are a title. The header may be a comment, as `numpy.savetxt` writes it.
    pub fn table(&self) -> Result<Table<'_>> {
        self.table_after(Cursor::default())
    }

    /// The same for the lines after a cursor.
    pub fn table_after(&self, mut cursor: Cursor) -> Result<Table<'_>> {
        let raw = std::iter::from_fn(move || self.next_raw(&mut cursor));
        let lines = raw.clone().filter_map(without_comment);
        let Some((heading, first)) = under_header(lines.clone()).or_else(|| under_title(lines.clone()))
        else {
            return Err(self
                .error("it has no row of numbers")
                .with_remedy("check that it is the right file"));
        };
        let above = raw.take_while(|line| line.number < first.line.number);
        let heading = heading.or_else(|| commented_header(above, &first));

        let mut names = HashSet::new();
        if let Some(Heading { line, names: all }) = &heading
            && let Some(name) = all.iter().find(|name| !name.is_empty() && !names.insert(*name))
        {
            let error = line.error(format_args!("two columns are named `{name:.40}`"));
            return Err(error.with_remedy("rename or remove one"));
        }
        let (model, width) = match &heading {
            Some(heading) => (heading.line, heading.names.len()),
            None => (first.line, first.width()),
        };
        let row = |line| {
            let row = Row::fitted(line, first.separator, width);
            // Blanks leave no mark of an empty field, so the fields of a short row may have moved.
            if row.fields.len() > width || row.fields.len() < width && row.separator.is_none() {
                let (found, model) = (row.fields.len(), model.number);
                let error = line.error(format_args!("it has {found} fields, but line {model} has {width}"));
                return Err(error.with_remedy("give each column one field, and a header a name for each"));
            }
            Ok(row)
        };
        let rows: Vec<_> =
            lines.skip_while(|line| line.number < first.line.number).map(row).collect::<Result<_>>()?;
        require_one_decimal_mark(&rows)?;
        Ok(Table { header: heading.map_or(Vec::new(), |heading| heading.names), rows })
    }
}

/// The line without its comment, unless no field is left. Its tabs stay, since they may part empty fields.
///
/// A `#` may be part of a name, as in `C#1`, `"#1"` and `Atom #,x`.
fn without_comment(line: Line<'_>) -> Option<Line<'_>> {
    let mut quoted = false;
    let comment = line.text.char_indices().find(|&(at, mark)| {
        quoted ^= mark == '"';
        let (before, after) = line.text.split_at(at);
        let stands_alone = || {
            before.trim_start().is_empty()
                || before.ends_with([' ', '\t']) && !after[1..].starts_with([',', ';'])
        };
        mark == '#' && !quoted && begins_comment(after) && stands_alone()
    });
    let text = &line.text[..comment.map_or(line.text.len(), |(at, _)| at)];
    text.contains(|mark: char| !mark.is_whitespace() && !",;\"".contains(mark)).then(|| line.with_text(text))
}

/// The fields of a line, without quotes and blanks.
fn split(text: &str, separator: Separator) -> Vec<&str> {
    let mut quoted = false;
    let parts = text.split(|mark: char| {
        quoted ^= mark == '"';
        !quoted && separator.map_or(mark.is_whitespace(), |separator| mark == separator)
    });
    let parts = parts.filter(|part| separator.is_some() || !part.is_empty());
    parts.map(|field| field.trim().trim_matches('"').trim()).collect()
}

fn separators_of(text: &str) -> impl DoubleEndedIterator<Item = Separator> {
    SEPARATORS.into_iter().filter(|separator| separator.is_none_or(|mark| text.contains(mark)))
}

/// A line as the names of columns.
struct Heading<'a> {
    line: Line<'a>,
    names: Vec<String>,
}

impl<'a> Heading<'a> {
    /// The names of the columns of the row below.
    fn new(line: Line<'a>, separator: Separator, below: &Row<'_>) -> Self {
        let mut names = split(line.text, separator);
        match separator {
            None => names.retain(|word| !word.starts_with(['(', '['])),
            // Several tabs may align the names. One in front may stand for an index, as pandas writes it.
            Some('\t') => {
                let has_index = names.len() == below.width() && names[0].is_empty();
                names.retain(|name| !name.is_empty());
                names.splice(..0, has_index.then_some(""));
            }
            Some(_) => while names.len() > below.width() && names.pop_if(|name| name.is_empty()).is_some() {},
        }
        Self { line, names: names.into_iter().map(str::to_lowercase).collect() }
    }

    /// The line as a header, if it has one of the [`KEY_NAMES`], and as wide as the row below if it can be.
    fn recognised(line: Line<'a>, below: &Row<'_>) -> Option<Self> {
        let readings =
            separators_of(line.text).map(|separator| (Self::new(line, separator, below), separator));
        let misfit = |(heading, separator): &(Self, Separator)| {
            (heading.names.len().abs_diff(below.width()), *separator != below.separator)
        };
        Some(readings.filter(|(heading, _)| heading.has_key()).min_by_key(misfit)?.0)
    }

    fn has_key(&self) -> bool {
        let is_name = |name: &String| number(name).is_none() && !SENTENCE_WORDS.contains(&name.as_str());
        self.names.iter().any(|name| KEY_NAMES.contains(&without_unit(name)))
            && self.names.iter().all(is_name)
    }
}

/// A header that is known by its names, and the row below it.
fn under_header<'a>(lines: impl Iterator<Item = Line<'a>>) -> Option<(Option<Heading<'a>>, Row<'a>)> {
    let mut rows = lines.map(Row::parted).peekable();
    loop {
        let (row, below) = (rows.next()?, rows.peek()?);
        let (numbers, width) = (row.numbers(), row.width());
        // Notes such as `T,300` may stand above a header, but no rows of numbers.
        if numbers > 1 && (numbers == width || 2 * numbers > width && width == below.width()) {
            return None;
        }
        if let Some(heading) = Heading::recognised(row.line, below)
            && Heading::recognised(below.line, below).is_none()
        {
            return Some((Some(heading), below.clone()));
        }
    }
}

/// The first line that is no title, and the one above it if that is as wide.
fn under_title<'a>(lines: impl Iterator<Item = Line<'a>>) -> Option<(Option<Heading<'a>>, Row<'a>)> {
    let (mut rows, mut above) = (lines.map(Row::parted).peekable(), None);
    loop {
        let row = rows.next()?;
        let (numbers, width) = (row.numbers(), row.width());
        // A title may well be a year or hold one.
        let is_data = match rows.peek() {
            Some(below) if (below.width(), below.separator) == (width, row.separator) => numbers > 0,
            Some(_) => width > 1 && row.parsed(0).is_some() && 2 * numbers > width,
            None => numbers > 0 && 2 * numbers >= width,
        };
        if is_data {
            let heading = above.map(|line| Heading::new(line, row.separator, &row));
            return Some((heading.filter(|heading| heading.names.len() == width), row));
        }
        above = Some(row.line);
    }
}

/// The last of the lines above a row, if it is a comment that names each column.
fn commented_header<'a>(above: impl Iterator<Item = Line<'a>>, first: &Row<'_>) -> Option<Heading<'a>> {
    let line = above.filter(|line| line.text.contains(char::is_alphanumeric)).last()?;
    let names = line.text.trim_start().strip_prefix('#')?.trim_start_matches('#');
    Heading::recognised(line.with_text(names), first).filter(|heading| heading.names.len() == first.width())
}

/// Where both occur, one of them may group thousands, and `1,234` could be either.
fn require_one_decimal_mark(rows: &[Row<'_>]) -> Result<()> {
    let first_with = |mark: char| {
        rows.iter().filter(|row| row.decimal_comma).find_map(|row| {
            let has_mark = |&column: &usize| row.field(column).contains(mark) && row.parsed(column).is_some();
            Some((row.line, row.field((0..row.fields.len()).find(has_mark)?)))
        })
    };
    let Some((line, comma)) = first_with(',') else { return Ok(()) };
    let Some((other, point)) = first_with('.') else { return Ok(()) };
    Err(line
        .error(format_args!("`{comma:.40}` has a comma, but `{point:.40}` on line {} a point", other.number))
        .with_remedy("write all numbers with the same decimal mark, and no mark between thousands"))
}

/// One row of a [`Table`].
#[derive(Clone, Debug)]
pub struct Row<'a> {
    /// Where it stands, for errors.
    pub line: Line<'a>,
    /// Its fields, without quotes and blanks.
    pub fields: Vec<&'a str>,
    separator: Separator,
    /// Whether a comma in a number is its decimal point.
    decimal_comma: bool,
}

impl<'a> Line<'a> {
    /// The words as a row of a table.
    pub fn row(self) -> Row<'a> {
        Row { line: self, fields: self.words().collect(), separator: None, decimal_comma: false }
    }
}

impl<'a> Row<'a> {
    fn new(line: Line<'a>, separator: Separator) -> Self {
        let decimal_comma = matches!(separator, Some(';' | '\t'));
        Self { line, fields: split(line.text, separator), separator, decimal_comma }
    }

    /// The line under the separator that gives it the most numbers.
    fn parted(line: Line<'a>) -> Self {
        let readings = separators_of(line.text).rev().map(|separator| Self::new(line, separator));
        let mut row = readings.max_by_key(Self::numbers).unwrap_or_else(|| line.row());
        if row.separator == Some('\t') {
            row.fields.retain(|field| !field.is_empty());
        }
        row
    }

    /// The line as a row of a table, without the empty fields beyond its `width`.
    fn fitted(line: Line<'a>, separator: Separator, width: usize) -> Self {
        let mut row = Self::new(line, separator);
        while row.fields.len() > width && row.fields.pop_if(|field| field.is_empty()).is_some() {}
        // A spreadsheet gives each row all its tabs. Otherwise they only align the fields, as blanks do.
        if separator == Some('\t') && row.fields.len() != width {
            (row.fields, row.separator) = (split(line.text, None), None);
        }
        row
    }

    /// The fields up to the last that holds something.
    fn width(&self) -> usize {
        self.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
    }

    fn numbers(&self) -> usize {
        (0..self.fields.len()).filter(|&column| self.parsed(column).is_some()).count()
    }

    /// The field in a column, which is empty if the row is shorter.
    pub fn field(&self, column: usize) -> &'a str {
        self.fields.get(column).copied().unwrap_or_default()
    }

    fn parsed(&self, column: usize) -> Option<f64> {
        let field = self.field(column);
        let has_comma = self.decimal_comma && !field.ends_with(',');
        number(field).or_else(|| number(&has_comma.then(|| field.replacen(',', ".", 1))?))
    }

    /// The finite number in a column. `what` names it in the error.
    pub fn real(&self, column: usize, what: &str) -> Result<f64> {
        self.line.finite(self.parsed(column), self.field(column), what)
    }

    /// Fails unless the row has this many fields.
    pub fn require_width(&self, width: usize) -> Result<()> {
        match self.fields.len() {
            found if found == width => Ok(()),
            found => Err(self
                .line
                .error(format_args!("it has {found} fields, not {width}"))
                .with_remedy("mend the row, or get the whole file if it is truncated")),
        }
    }

    /// The whole number in a column.
    pub fn whole(&self, column: usize, what: &str) -> Result<i64> {
        self.line.exact(self.real(column, what)?, self.field(column), what)
    }
}
