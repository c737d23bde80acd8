//! Errors of functions of means, by leaving out one independent block at a time.

use super::Block;
use crate::report::significant;
use std::fmt;

/// A value with its standard error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The value.
    pub value: f64,
    /// One standard deviation. It is NaN if the data cannot tell.
    pub error: f64,
}

/// Shows the value to the second digit of its error, as in "2.2691 ± 0.0012".
impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { value, error } = *self;
        if !value.is_finite() {
            return f.write_str("–");
        }
        if !(error > 1e-12 * value.abs() && error.is_finite()) {
            return f.write_str(&significant(value, 8));
        }
        let leading = value.abs().max(error).log10().floor();
        let power = if (-4.0..7.0).contains(&leading) { 0.0 } else { leading };
        let decimals = (1.0 + power - error.log10().floor()).max(0.0) as usize;
        let [value, error] = [value, error].map(|number| number / 10f64.powf(power));
        if power == 0.0 {
            write!(f, "{value:.decimals$} ± {error:.decimals$}")
        } else {
            write!(f, "({value:.decimals$} ± {error:.decimals$})e{power}")
        }
    }
}

/// The values that `derive` makes of the means of all blocks, with their errors.
///
/// The blocks must be independent and may differ in size. One block gives values without errors.
pub fn jackknife(blocks: &[Block], derive: impl Fn(&[f64]) -> Vec<f64>) -> Vec<Estimate> {
    let all = Block::merged(blocks);
    let values = derive(&all.means());
    let mut scatter = vec![0.0; values.len()];
    for block in blocks {
        let rest = all.count - block.count;
        let means: Vec<_> = all.sums.iter().zip(&block.sums).map(|(all, own)| (all - own) / rest).collect();
        for ((scatter, value), without) in scatter.iter_mut().zip(&values).zip(derive(&means)) {
            // For a plain mean this is the block's count times its squared deviation.
            *scatter += ((value - without) * rest).powi(2) / block.count;
        }
    }
    let freedom = if blocks.len() > 1 { blocks.len() as f64 - 1.0 } else { f64::NAN };
    let estimate =
        |(value, scatter): (f64, f64)| Estimate { value, error: (scatter / all.count / freedom).sqrt() };
    values.into_iter().zip(scatter).map(estimate).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_shows_the_digits_that_its_error_leaves() {
        for (value, error, shown) in [
            (2.269_123, 0.001_23, "2.2691 ± 0.0012"),
            (-12_345.6, 78.9, "-12346 ± 79"),
            (1.234_56e-9, 2.1e-12, "(1.2346 ± 0.0021)e-9"),
            (0.123_456_789_1, f64::NAN, "0.12345679"),
            (0.5, 0.0, "0.5"),
            (f64::NAN, 0.1, "–"),
        ] {
            assert_eq!(Estimate { value, error }.to_string(), shown);
        }
    }

    #[test]
    fn a_mean_gets_its_standard_error_and_a_function_its_slope() {
        let blocks = [99.0, 100.0, 101.0, 104.0].map(|value| Block { count: 1.0, sums: vec![value] });
        let estimates = jackknife(&blocks, |means| vec![means[0], means[0] * means[0]]);
        let error = (14.0_f64 / 3.0 / 4.0).sqrt();
        assert!(estimates[0].value == 101.0 && (estimates[0].error - error).abs() < 1e-12);
        assert!((estimates[1].error / (202.0 * error) - 1.0).abs() < 0.01);
        assert!(jackknife(&blocks[..1], <[f64]>::to_vec)[0].error.is_nan());
    }
}
