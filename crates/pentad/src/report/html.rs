//! Text, tables and figures as markup.

use pentad_core::report::{Fact, Table, significant};

/// `text` as it may stand in an element or a quoted attribute, of HTML or SVG.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\'' => escaped.push_str("&#39;"),
            // HTML forbids these, and a browser would hide them.
            _ if character.is_control() && !character.is_ascii_whitespace() => {
                escaped.push(char::REPLACEMENT_CHARACTER);
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// `value` to four digits for running text, with a true minus sign and power of ten.
pub fn number(value: f64) -> String {
    let text = significant(value, 4);
    match text.split_once('e') {
        Some((mantissa, exponent)) => {
            format!("{}\u{a0}×\u{a0}{}", mantissa.replace('-', "−"), power_of_ten(exponent))
        }
        None => text.replace('-', "−"),
    }
}

/// Ten with a decimal `exponent` in superscript.
pub fn power_of_ten(exponent: &str) -> String {
    const DIGITS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raised = exponent.chars().map(|sign| sign.to_digit(10).map_or('⁻', |digit| DIGITS[digit as usize]));
    "10".chars().chain(raised).collect()
}

/// The markup `content` under a heading, or nothing if it is empty.
pub fn section(title: &str, content: &str) -> String {
    if content.is_empty() {
        return String::new();
    }
    format!("<section>\n<h2>{}</h2>\n<div class=\"items\">\n{content}</div>\n</section>\n", escape(title))
}

/// The markup `content` over a caption. A figure that is not `wide` may share its row.
pub fn figure(title: &str, remark: &str, wide: bool, content: &str) -> String {
    format!(
        "<figure{}>\n{content}<figcaption><b>{}</b> {}</figcaption>\n</figure>\n",
        if wide { " class=\"wide\"" } else { "" },
        escape(title),
        escape(remark),
    )
}

/// A list of names and values, or nothing if there are none.
pub fn facts(class: &str, facts: &[Fact]) -> String {
    if facts.is_empty() {
        return String::new();
    }
    let entry = |fact: &Fact| {
        // A value of several lines is a table, aligned with blanks.
        let class = if fact.value.contains('\n') { " class=\"lines\"" } else { "" };
        format!("<div{class}><dt>{}</dt><dd>{}</dd></div>\n", escape(&fact.name), escape(&fact.value))
    };
    format!("<dl class=\"{class}\">\n{}</dl>\n", facts.iter().map(entry).collect::<String>())
}

/// A table whose columns of numbers are set flush right.
pub fn table(table: &Table) -> String {
    let numeric: Vec<bool> = (0..table.header.len())
        .map(|column| {
            table.rows.iter().filter_map(|row| row.get(column)).any(|cell| starts_with_number(cell))
        })
        .collect();
    let row = |tag: &str, cells: &[String]| {
        let cells = cells.iter().enumerate().map(|(column, cell)| {
            let class = if numeric.get(column) == Some(&true) { " class=\"number\"" } else { "" };
            format!("<{tag}{class}>{}</{tag}>", escape(cell))
        });
        format!("<tr>{}</tr>\n", cells.collect::<String>())
    };
    format!(
        "<div class=\"table\"><table>\n<caption><b>{}</b></caption>\n<thead>{}</thead>\n<tbody>\n{}</tbody>\n</table></div>\n",
        escape(&table.title),
        row("th", &table.header),
        table.rows.iter().map(|cells| row("td", cells)).collect::<String>(),
    )
}

fn starts_with_number(cell: &str) -> bool {
    cell.split_whitespace().next().is_some_and(|word| word.parse::<f64>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_typeset() {
        assert_eq!(number(-0.012_345_6), "−0.01235");
        assert_eq!(number(-2.5e-12), "−2.5\u{a0}×\u{a0}10⁻¹²");
    }

    #[test]
    fn only_numbers_are_flush_right() {
        let cells = |texts: [&str; 2]| texts.map(String::from).to_vec();
        let markup = table(&Table {
            title: "Bodies".into(),
            header: cells(["body", "cd"]),
            rows: vec![cells(["cylinder", "5.58 ± 0.01"])],
        });
        assert!(markup.contains("<td>cylinder</td><td class=\"number\">5.58 ± 0.01</td>"), "{markup}");
    }
}
