//! Splits an expression into tokens, and words the errors that point into it.

use crate::{Error, Result};

/// A piece of an expression.
#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// The offset of its first byte.
    pub start: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Number(f64),
    Name,
    /// An operator, a bracket or a comma.
    Symbol,
    End,
}

/// Each comes before those that it starts with.
const SYMBOLS: [&str; 19] =
    ["**", "<=", ">=", "==", "!=", "&&", "||", "+", "-", "*", "/", "%", "^", "<", ">", "!", "(", ")", ","];

/// The first token of `source` at or after the byte `from`.
pub(super) fn token_at(source: &str, from: usize) -> Result<Token<'_>> {
    let rest = source[from..].trim_start();
    let start = source.len() - rest.len();
    let token = |kind, len| Ok(Token { kind, text: &rest[..len], start });
    let Some(first) = rest.chars().next() else {
        return token(Kind::End, 0);
    };
    if let Some(symbol) = SYMBOLS.iter().find(|&symbol| rest.starts_with(symbol)) {
        token(Kind::Symbol, symbol.len())
    } else if first.is_ascii_alphabetic() || first == '_' {
        token(Kind::Name, run(rest, |c| c.is_ascii_alphanumeric() || c == '_'))
    } else if first.is_ascii_digit() || first == '.' {
        let text = &rest[..number_length(rest)];
        let (cause, remedy) = match text.parse::<f64>() {
            Ok(value) if value.is_finite() => return token(Kind::Number(value), text.len()),
            Ok(_) => ("is too large", "keep numbers below 1.8e308"),
            Err(_) => ("is not a number", "write numbers as in `2`, `0.5` or `1e-3`"),
        };
        Err(error_at(source, start, &format!("`{text:.30}` {cause}"), remedy))
    } else {
        Err(error_at(source, start, &format!("`{}` has no meaning", first.escape_debug()), instead_of(first)))
    }
}

/// The length of the leading characters that are `wanted`.
fn run(text: &str, wanted: impl Fn(char) -> bool) -> usize {
    text.find(|c| !wanted(c)).unwrap_or(text.len())
}

fn number_length(text: &str) -> usize {
    let mantissa = run(text, |c| c.is_ascii_digit() || c == '.');
    let Some(exponent) = text[mantissa..].strip_prefix(['e', 'E']) else {
        return mantissa;
    };
    let digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    match run(digits, |c| c.is_ascii_digit()) {
        // The `e` starts a name, as in `2exp(x)`.
        0 if exponent.starts_with(|c: char| c.is_ascii_alphabetic()) => mantissa,
        count => text.len() - digits.len() + count,
    }
}

fn instead_of(stranger: char) -> &'static str {
    match stranger {
        '=' => "compare with `==`, `<=` or `>=`, and give only the right-hand side of a formula",
        '&' => "write `and` or `&&`",
        '|' => "write `or` or `||`, or `abs(x)` for a magnitude",
        '~' => "write `not` or `!`",
        '[' | ']' | '{' | '}' => "use round brackets",
        '?' | ':' => "write `if(condition, a, b)`",
        '−' | '–' => "write the minus sign as `-`",
        '×' | '·' => "multiply with `*`",
        '²' | '³' => "write powers as in `x^2`",
        '≤' | '≥' | '≠' => "compare with `<=`, `>=` or `!=`",
        'π' => "write `pi`",
        _ => "use numbers, names, round brackets, comparisons and `+ - * / % ^`",
    }
}

/// An error at this byte of `source`, which is quoted up to some way either side.
pub(super) fn error_at(source: &str, byte: usize, cause: &str, remedy: &str) -> Error {
    const REACH: usize = 50;
    let (before, after) = source.split_at(byte);
    let from = before.char_indices().nth_back(REACH).map_or(0, |(offset, _)| offset);
    let to = after.char_indices().nth(REACH).map_or(source.len(), |(offset, _)| byte + offset);
    let dots = |cut: bool| if cut { "…" } else { "" };
    let excerpt = source[from..to].replace(char::is_control, " ");
    let (line, column) =
        (before.matches('\n').count() + 1, before.chars().rev().take_while(|&c| c != '\n').count() + 1);
    let line = if line > 1 { format!("line {line}, ") } else { String::new() };
    Error::input(format!(
        "{cause}, at {line}column {column} of \"{}{excerpt}{}\"",
        dots(from > 0),
        dots(to < source.len())
    ))
    .with_remedy(remedy)
}
