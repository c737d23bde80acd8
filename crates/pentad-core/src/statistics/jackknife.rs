//! Errors of functions of means, by leaving out one independent block at a time.

/// A value with its standard error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The value.
    pub value: f64,
    /// One standard deviation. It is NaN if the data cannot tell.
    pub error: f64,
}

/// The sums of several quantities over some samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// The number of samples.
    pub count: f64,
    /// A sum for each quantity.
    pub sums: Vec<f64>,
}

impl Block {
    /// The samples of all these blocks.
    pub fn merged(blocks: &[Self]) -> Self {
        let quantities = blocks.first().map_or(0, |block| block.sums.len());
        let sums = (0..quantities).map(|index| blocks.iter().map(|block| block.sums[index]).sum());
        Self { count: blocks.iter().map(|block| block.count).sum(), sums: sums.collect() }
    }

    /// The mean of each quantity.
    pub fn means(&self) -> Vec<f64> {
        self.sums.iter().map(|sum| sum / self.count).collect()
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
    fn a_mean_gets_its_standard_error_and_a_function_its_slope() {
        let blocks = [99.0, 100.0, 101.0, 104.0].map(|value| Block { count: 1.0, sums: vec![value] });
        let estimates = jackknife(&blocks, |means| vec![means[0], means[0] * means[0]]);
        let error = (14.0_f64 / 3.0 / 4.0).sqrt();
        assert!(estimates[0].value == 101.0 && (estimates[0].error - error).abs() < 1e-12);
        assert!((estimates[1].error / (202.0 * error) - 1.0).abs() < 0.01);
        assert!(jackknife(&blocks[..1], <[f64]>::to_vec)[0].error.is_nan());
    }
}
