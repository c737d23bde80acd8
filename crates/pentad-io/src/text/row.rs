//! A line as a row of fields, and the numbers in them.

use super::{Line, number};
use pentad_core::Result;

/// One row of a [`Table`](super::Table), or the words of a line.
#[derive(Clone, Debug)]
pub struct Row<'a> {
    /// Where it stands, for errors.
    pub line: Line<'a>,
    /// Its fields, without quotes and blanks.
    pub fields: Vec<&'a str>,
    /// Whether a comma in a number is its decimal point.
    pub(super) decimal_comma: bool,
}

impl<'a> Line<'a> {
    /// The words as a row of a table.
    pub fn row(self) -> Row<'a> {
        let mut fields = Vec::with_capacity(16);
        fields.extend(self.words());
        Row { line: self, fields, decimal_comma: false }
    }
}

/// A field as a number.
pub(super) fn parsed(field: &str, decimal_comma: bool) -> Option<f64> {
    match decimal_comma && field.contains(',') && !field.ends_with(',') {
        true => number(&field.replacen(',', ".", 1)),
        false => number(field),
    }
}

impl<'a> Row<'a> {
    /// The field in a column, which is empty if the row is shorter.
    pub fn field(&self, column: usize) -> &'a str {
        self.fields.get(column).copied().unwrap_or_default()
    }

    /// The finite number in a column. `what` names it in the error.
    pub fn real(&self, column: usize, what: &str) -> Result<f64> {
        let field = self.field(column);
        self.line.finite(parsed(field, self.decimal_comma), field, what)
    }

    /// The whole number in a column.
    pub fn whole(&self, column: usize, what: &str) -> Result<i64> {
        self.line.exact(self.real(column, what)?, self.field(column), what)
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
}
