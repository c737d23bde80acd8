//! The text of a case file, and the places in it that errors point at.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use pentad_core::{Error, Result};
use pentad_io::text::{number, with_plain_endings};
use std::ops::Range;
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

#[derive(Clone, Debug)]
pub struct Source {
    /// What to call it in messages.
    name: String,
    text: String,
}

impl Source {
    pub fn new(name: String, text: &str) -> Self {
        let text = with_plain_endings(text.trim_start_matches('\u{feff}').into());
        Self { name, text }
    }

    /// The tables, or an error that shows the line of the first mistake in the syntax.
    pub fn parse(&self) -> Result<Value> {
        if self.text.contains('\0') {
            return Err(Error::input(format!("{} is not a text file", self.name))
                .with_remedy("a case file is TOML, saved as UTF-8"));
        }
        let tables = Value::Table(self.text.parse::<Table>().map_err(|error| self.syntax_error(&error))?);
        // Bytes that could not be decoded do no harm in a comment, but they would change a name or a path.
        if self.text.contains(char::REPLACEMENT_CHARACTER)
            && tables.to_string().contains(char::REPLACEMENT_CHARACTER)
        {
            return Err(Error::input(format!("{} has a name or a string that is not UTF-8", self.name))
                .with_remedy("save it as UTF-8"));
        }
        Ok(tables)
    }

    fn syntax_error(&self, error: &toml::de::Error) -> Error {
        let mut message = format!("{} is not valid TOML: {}", self.name, error.message());
        if let Some(span) = error.span() {
            let (before, after) = self.text.split_at(self.text.floor_char_boundary(span.start));
            let hint = hint(before, after).map(|hint| format!("; {hint}")).unwrap_or_default();
            message = format!("{message}{hint}\n{}", self.excerpt(span));
        }
        Error::input(message)
    }

    /// The lines that set a dotted key, or else those of the nearest table around it.
    pub fn excerpt_at(&self, key: &str) -> Option<String> {
        let root = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        Some(self.excerpt(locate(&root, key)?))
    }

    fn excerpt(&self, span: Range<usize>) -> String {
        let span = self.text.floor_char_boundary(span.start)..self.text.ceil_char_boundary(span.end);
        let snippet = Snippet::source(&self.text).path(&self.name);
        let snippet = snippet.annotation(AnnotationKind::Primary.span(span));
        Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)])
    }
}

/// The cure for the usual slips, from the text before and after the place of a mistake in the syntax.
fn hint(before: &str, after: &str) -> Option<&'static str> {
    let is_digit = |character: char| character.is_ascii_digit();
    let between_digits =
        before.ends_with(is_digit) && after.get(1..).is_some_and(|rest| rest.starts_with(is_digit));
    let is_of_number = |character: char| character.is_ascii_alphanumeric() || "+-.".contains(character);
    let start = &before[before.trim_end_matches(is_of_number).len()..];
    let word = format!("{start}{}", after.split(|character| !is_of_number(character)).next()?);
    if word.contains(['d', 'D']) && number(&word).is_some() {
        return Some("write an exponent with e, as in 1.5e-3");
    }
    let hint = match after.chars().next()? {
        _ if before.trim_end_matches(char::is_alphanumeric).ends_with('\\') => {
            "write a path with backslashes in single quotes"
        }
        ',' if between_digits => "write a decimal point and no commas, as in 0.001 or 1e6",
        '.' => "a point needs a digit on both sides, as in 0.5",
        '“' | '”' | '„' | '‘' | '’' => "use straight quotes",
        '−' | '–' => "use a plain hyphen as the minus sign",
        other if other.is_whitespace() && !other.is_ascii() => "this is a special space: type a plain one",
        _ => return None,
    };
    Some(hint)
}

/// The place of as much of a dotted key as exists inside `value`.
fn locate(value: &DeValue<'_>, key: &str) -> Option<Range<usize>> {
    // A name may itself hold dots, so the key is matched against the names and never split.
    let after = |name: &str| {
        let (head, tail) = key.split_at_checked(name.len())?;
        let tail = if tail.is_empty() { tail } else { tail.strip_prefix('.')? };
        head.eq_ignore_ascii_case(name).then_some(tail)
    };
    let (place, inner, rest) = match value {
        DeValue::Table(table) => {
            let found = table.iter().filter_map(|(name, inner)| Some((name, inner, after(name.get_ref())?)));
            let (name, inner, rest) =
                found.min_by_key(|(name, _, rest)| (!key.starts_with(&**name.get_ref()), rest.len()))?;
            let is_table = inner.get_ref().is_table();
            let end = if is_table { name.span().end } else { inner.span().end.max(name.span().end) };
            (name.span().start..end, inner, rest)
        }
        DeValue::Array(list) => {
            let (index, rest) = key.split_once('.').unwrap_or((key, ""));
            let inner = list.get(index.parse::<usize>().ok()?)?;
            (inner.span(), inner, rest)
        }
        _ => return None,
    };
    locate(inner.get_ref(), rest).or(Some(place))
}
