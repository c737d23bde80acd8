//! Numbers as C's `printf` writes them.

/// A finite number as C's `%g` prints it.
pub fn general(value: f64) -> String {
    let trimmed = |digits: &str| {
        if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
            .to_owned()
    };
    let scientific = format!("{value:.5e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<i32>().unwrap_or(0) {
        exponent @ -4..6 => trimmed(&format!("{value:.*}", (5 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trimmed(mantissa)),
    }
}

/// A number as C's `%e` prints it.
pub fn scientific(value: f64) -> String {
    let text = format!("{value:.6e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    format!("{mantissa}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_look_as_in_c() {
        let printed = [0.0, 2.269_185_3, 100_000.0, 999_999.5, 1e-4, -1.234_567e-5, 0.5].map(super::general);
        assert_eq!(printed, ["0", "2.26919", "100000", "1e+06", "0.0001", "-1.23457e-05", "0.5"]);
    }
}
