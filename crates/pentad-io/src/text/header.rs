//! Finds a table's header and its first row, by the rules of "Tables" in `docs/formats.md`.

use super::fields::{Names, Separator, SplitLine, is_empty, is_known, without_unit};
use super::{Cursor, Table, Text};
use pentad_core::Result;
use std::collections::HashSet;

/// A header is looked for in this many lines that are no comments.
const LONGEST_TITLE: usize = 1000;

/// The columns are looked for in this many words of a title or a comment, each of at most so many bytes.
const MOST_WORDS: usize = 200;
const LONGEST_NAME: usize = 40;

const NAME_THE_COLUMNS: &str = "put a header that names the columns just above the first row";

/// The lines down to a row of numbers, each with the places before and after it.
struct Top<'a> {
    lines: Vec<SplitLine<'a>>,
    cursors: Vec<[Cursor; 2]>,
    /// Which of them is a header that the reader knows.
    header: Option<usize>,
}

impl<'a> Top<'a> {
    fn read(text: &'a Text, names: Names<'_>) -> Self {
        let mut top = Self { lines: Vec::new(), cursors: Vec::new(), header: None };
        let (mut cursor, mut candidates, mut count) = (Cursor::default(), Vec::new(), 0);
        while let (before, Some(line)) = (cursor, text.next_raw(&mut cursor)) {
            if is_empty(&line) {
                continue;
            }
            let line = SplitLine::new(line, names);
            if line.numbers == 0 && line.fields.iter().any(|name| is_known(name, &names[..1])) {
                candidates.push(top.lines.len());
            }
            let is_row = !line.is_comment && line.numbers > 1;
            if is_row {
                let fitting = candidates.iter().filter(|&&index| fits(&top.lines[index], &line, names));
                top.header = fitting.max_by_key(|&&index| !top.lines[index].is_comment).copied();
            }
            count += usize::from(!line.is_comment);
            let is_last =
                top.header.is_some() || is_row && line.numbers == line.width() || count > LONGEST_TITLE;
            top.lines.push(line);
            top.cursors.push([before, cursor]);
            if is_last {
                break;
            }
        }
        // The rows below one that does not fit are refused with their lines.
        top.header =
            top.header.or_else(|| candidates.into_iter().rfind(|&index| !top.lines[index].is_comment));
        top
    }

    /// The first line after this one that is no comment.
    fn below(&self, index: usize) -> Option<usize> {
        (index + 1..self.lines.len()).find(|&below| !self.lines[below].is_comment)
    }

    /// The first line that holds a number or begins like one, and the last above it with a word for each field.
    fn first_row(&self) -> Option<(Option<usize>, usize)> {
        let begins_with_digit = |line: &SplitLine<'_>| {
            line.line.text.trim_start_matches([' ', '\t', '+', '-', '.']).starts_with(char::is_numeric)
        };
        let first = self
            .lines
            .iter()
            .position(|line| !line.is_comment && (line.numbers > 0 || begins_with_digit(line)))?;
        let could_name = |line: &SplitLine<'_>| {
            let has_digits =
                line.numbers > 0 || line.fields.iter().any(|word| word.starts_with(char::is_numeric));
            !has_digits && line.width() == self.lines[first].width()
        };
        Some((self.lines[..first].iter().rposition(could_name), first))
    }
}

/// Whether a line that names the first known column is the header of a row.
fn fits(header: &SplitLine<'_>, row: &SplitLine<'_>, names: Names<'_>) -> bool {
    header.width() == row.width()
        || match header.is_comment {
            true => header.is_all_known(names),
            false => header.separator == row.separator && row.separator != Separator::Blank,
        }
}

/// Whether a header leaves out the name of a first column between tabs, as pandas does for its index.
fn has_tabbed_index(header: &SplitLine<'_>, row: &str) -> bool {
    let tabs = |text: &str| text.matches('\t').count();
    header.separator == Separator::Tab
        && header.line.text.starts_with('\t')
        && !row.starts_with('\t')
        && tabs(row) == header.width()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|mark: char| !mark.is_alphanumeric() && mark != '_').filter(|word| !word.is_empty())
}

/// Where words such as `rx`, `ry` and `rz` stand, which differ only in the letter of an axis.
fn coordinates(words: &[&str]) -> Vec<usize> {
    let places = |word: &str, at: usize| -> Vec<usize> {
        let named = |axis| format!("{}{axis}{}", &word[..at], &word[at + 1..]);
        ['x', 'y', 'z']
            .map(named)
            .iter()
            .map_while(|name| words.iter().position(|word| word == name))
            .collect()
    };
    let short = words.iter().filter(|word| word.len() <= LONGEST_NAME);
    let mut lists = short.flat_map(|word| word.match_indices('x').map(|(at, _)| places(word, at)));
    lists.find(|places| places.len() > 1).unwrap_or_default()
}

impl Text {
    /// The file as a table, for a reader that knows these names.
    pub fn table<'a>(&'a self, names: Names<'a>) -> Result<Table<'a>> {
        let top = Top::read(self, names);
        let found =
            top.header.map_or_else(|| top.first_row(), |header| Some((Some(header), top.below(header)?)));
        let Some((header, first)) = found else {
            return Err(self
                .error("it has no row of numbers")
                .with_remedy("check that it is the right file"));
        };
        let (model, row) = (&top.lines[header.unwrap_or(first)], &top.lines[first]);
        let is_rival = |line: &&SplitLine<'_>| line.is_all_known(names) && line.width() == row.width();
        if top.header.is_some()
            && !is_rival(&model)
            && model.width() == row.width()
            && let Some(rival) = top.lines[..first].iter().find(is_rival)
        {
            let error =
                rival.line.error(format_args!("this or line {} could be the header", model.line.number));
            return Err(error.with_remedy("remove one of them"));
        }
        let mut table = Table {
            text: self,
            names,
            line: model.line,
            header: Vec::new(),
            columns: 0..model.width(),
            width: model.width(),
            separator: row.separator,
            start: header.map_or(top.cursors[first][0], |header| top.cursors[header][1]),
            above: top.lines[..header.unwrap_or(first)].iter().map(|above| above.line).collect(),
        };
        match header {
            Some(header) => table.take_header(model, row, &top.lines[..header])?,
            None => table.take_first_row(row, top.cursors[first][1])?,
        }
        Ok(table)
    }
}

impl Table<'_> {
    fn take_header(
        &mut self,
        header: &SplitLine<'_>,
        row: &SplitLine<'_>,
        above: &[SplitLine<'_>],
    ) -> Result<()> {
        let is_row = |line: &&SplitLine<'_>| {
            !line.is_comment && line.width() == self.width && 2 * line.numbers > self.width
        };
        if let Some(row) = above.iter().find(is_row) {
            let error =
                row.line.error(format_args!("a row stands above the header of line {}", header.line.number));
            return Err(error.with_remedy("move it below the header, or put # before it"));
        }
        let mut seen = HashSet::new();
        for name in header.fields.iter().filter(|name| !name.is_empty()) {
            let name = if is_known(name, self.names) { without_unit(name) } else { name };
            if !seen.insert(name) {
                let error = header.line.error(format_args!("two columns are named `{name:.40}`"));
                return Err(error.with_remedy("rename or remove one"));
            }
        }
        let axes = header.units.iter().filter(|(name, _)| ["x", "y", "z"].contains(&name.as_str()));
        if let Some(pair) = Vec::from_iter(axes).windows(2).find(|pair| pair[0].1 != pair[1].1) {
            let [(a, first), (b, second)] = [pair[0], pair[1]];
            let error = header.line.error(format_args!("{a} is in {first:.40}, but {b} in {second:.40}"));
            return Err(error.with_remedy("give all coordinates in one unit"));
        }
        // A name in the first row may hold another separator, or go on in the next line.
        if header.separator != Separator::Blank && row.line.text.contains([header.separator.mark(), '"']) {
            self.separator = header.separator;
        }
        let index = has_tabbed_index(header, row.line.text).then(String::new);
        self.columns.end += usize::from(index.is_some());
        self.header = index.into_iter().chain(header.fields.iter().cloned()).collect();
        self.width = self.header.len();
        Ok(())
    }

    /// For a table without names. `after` is the place below its first line.
    fn take_first_row(&mut self, row: &SplitLine<'_>, mut after: Cursor) -> Result<()> {
        let fields = &row.fields[..row.width()];
        // pandas calls columns without names 0, 1, 2 and so on, and leaves the name of its index empty.
        let counts = |fields: &[String]| {
            fields.len() > 1 && (0..).zip(fields).all(|(n, field)| *field == n.to_string())
        };
        let start = after;
        let mut lines = std::iter::from_fn(|| self.text.next_raw(&mut after));
        let below = lines.find(|line| !is_empty(line)).map_or("", |line| line.text);
        let has_index = match fields {
            [index, rest @ ..] if index.is_empty() => {
                counts(rest) && !below.starts_with(row.separator.mark())
            }
            _ => counts(fields) && has_tabbed_index(row, below),
        };
        if has_index {
            self.width += usize::from(row.separator == Separator::Tab);
            (self.columns, self.start) = (1..self.width, start);
            return Ok(());
        }
        if counts(fields) && !below.is_empty() {
            let error = row.line.error("0, 1, … could be a row, or the names that pandas gives to columns");
            return Err(
                error.with_remedy("put the names of the columns in its place, or above it if it is a row")
            );
        }
        if row.numbers < fields.len() {
            let message =
                format!("`{:.60}` is no row of numbers, and there is no header", row.line.text.trim());
            return Err(row.line.error(message).with_remedy(NAME_THE_COLUMNS));
        }
        Ok(())
    }

    /// For a table without a header that could have more columns: fails if the last may have lost its values.
    pub fn require_last_column(&self) -> Result<()> {
        if self.line.text.trim_end_matches(' ').ends_with([',', ';', '\t']) {
            return Err(self
                .line
                .error("the last field is empty, and there is no header")
                .with_remedy(NAME_THE_COLUMNS));
        }
        Ok(())
    }

    /// For a table without a header: fails if its title or a comment above it may speak of these columns in
    /// another order.
    pub fn require_order(&self, names: Names<'_>) -> Result<()> {
        let place = |word: &str| names.iter().position(|known| known.contains(&word));
        for line in &self.above {
            let (text, mut order) = (line.text.to_lowercase(), Vec::new());
            for word in words(&text) {
                order.extend(place(word).filter(|place| !order.contains(place)));
            }
            let listed = Vec::from_iter(words(text.rsplit(':').next().unwrap_or(&text)).take(MOST_WORDS));
            let axes = coordinates(&listed);
            // A word before the coordinates may name the first column, unless one after them names the last.
            let may_lead = axes.first().zip(axes.last()).is_some_and(|(&first, &last)| {
                first > 0
                    && axes.len() < self.columns.len()
                    && !listed[last + 1..].iter().any(|word| place(word).is_some())
            });
            let message = if !order.is_sorted() || !axes.is_sorted() {
                "it speaks of the columns in another order than a table without a header has"
            } else if may_lead {
                "it names the coordinates, but leaves open whether they are the first columns"
            } else {
                continue;
            };
            return Err(line.error(message).with_remedy(NAME_THE_COLUMNS));
        }
        Ok(())
    }
}
