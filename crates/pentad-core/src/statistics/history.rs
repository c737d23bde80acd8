//! The samples of a run, in a bounded number of bins.

use super::{Block, is_moderate};
use serde::{Deserialize, Serialize};

/// The usual bins of a history. When they are full, each two become one.
pub(super) const MOST_BINS: usize = 128;

/// The time series of several quantities that are sampled together, as the sums over equal bins.
///
/// The bins double in length as the series grows, so the memory does not. [`average`](super::average) turns
/// the [`blocks`](Self::blocks) into means.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    count: u64,
    /// The samples in a bin.
    length: u64,
    /// For each quantity, whether a sample was not finite.
    spoilt: Vec<bool>,
    /// Bin by bin, the sum of each quantity. Bins that no sample has reached hold 0.
    #[serde(with = "super::packed")]
    sums: Vec<f64>,
}

impl History {
    /// An empty history of so many quantities.
    pub fn new(quantities: usize) -> Self {
        Self::with_bins(quantities, MOST_BINS)
    }

    /// The same with another even number of bins.
    pub fn with_bins(quantities: usize, bins: usize) -> Self {
        Self { count: 0, length: 1, spoilt: vec![false; quantities], sums: vec![0.0; bins * quantities] }
    }

    /// The number of samples in a bin.
    pub fn bin_length(&self) -> u64 {
        self.length
    }

    /// The number of quantities.
    pub fn quantities(&self) -> usize {
        self.spoilt.len()
    }

    /// The number of samples.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Adds the next sample of every quantity.
    ///
    /// # Panics
    /// If there is not one value for each quantity.
    pub fn push(&mut self, sample: &[f64]) {
        let width = self.quantities();
        assert_eq!(sample.len(), width);
        let bins = self.sums.len().checked_div(width).unwrap_or(MOST_BINS);
        if self.count == bins as u64 * self.length {
            for index in 0..bins / 2 * width {
                let earlier = index + index / width * width;
                self.sums[index] = self.sums[earlier] + self.sums[earlier + width];
            }
            self.sums[bins / 2 * width..].fill(0.0);
            self.length *= 2;
        }
        let start = (self.count / self.length) as usize * width;
        for ((sum, spoilt), &value) in self.sums[start..].iter_mut().zip(&mut self.spoilt).zip(sample) {
            *spoilt |= !is_moderate(value);
            *sum += if *spoilt { 0.0 } else { value };
        }
        self.count += 1;
    }

    /// The bins in order of time. A partly filled one is joined to the one before it. Before the first
    /// sample there is one empty block.
    pub fn blocks(&self) -> Vec<Block> {
        if self.count == 0 {
            return vec![Block { count: 0.0, sums: vec![0.0; self.quantities()] }];
        }
        let checked = |sums: &[f64]| {
            sums.iter().zip(&self.spoilt).map(|(&sum, &bad)| if bad { f64::NAN } else { sum }).collect()
        };
        let bins = self.sums.chunks(self.quantities().max(1)).take(self.count.div_ceil(self.length) as usize);
        Block::of_bins(bins.map(checked), self.count, self.length)
    }

    /// A history with the number of samples, the means and the errors of a list of accumulators from a
    /// checkpoint of format 1, or none if `stored` is no such list.
    ///
    /// That format kept the scatter of the bins and not their order. So the bins here lie about the mean in the
    /// pattern + − − +, which has no trend and no correlation, at the distance that gives the stored error.
    pub fn from_format_1(stored: &serde_json::Value) -> Option<Self> {
        let series = Vec::<Format1>::deserialize(stored).ok()?;
        let count = series.iter().map(|series| series.count).max().unwrap_or(0);
        let length = count.div_ceil(MOST_BINS as u64).next_power_of_two();
        let patterned = count / length / 4 * 4;
        let mut history = Self { count, length, ..Self::new(series.len()) };
        history.spoilt = series.iter().map(|series| series.spoilt || series.count != count).collect();
        for bin in 0..count.div_ceil(length) {
            let sign = if bin < patterned { [1.0, -1.0, -1.0, 1.0][bin as usize % 4] } else { 0.0 };
            let samples = length.min(count - bin * length) as f64;
            for (sum, series) in history.sums[bin as usize * series.len()..].iter_mut().zip(&series) {
                let distance = (series.variance_of_mean() * patterned as f64).sqrt();
                *sum = samples * (series.origin + series.levels[0].mean + sign * distance);
            }
        }
        Some(history)
    }
}

/// Format 1's accumulator: level l has the mean and the squared deviations of bins of 2ˡ samples, less `origin`.
#[derive(Deserialize)]
struct Format1 {
    count: u64,
    origin: f64,
    spoilt: bool,
    levels: [Level; 32],
}

#[derive(Deserialize)]
struct Level {
    mean: f64,
    squares: f64,
}

impl Format1 {
    /// From the longest bins of which there are sixteen, or else from the samples.
    fn variance_of_mean(&self) -> f64 {
        let level = ((self.count / 16).max(1).ilog2() as usize).min(self.levels.len() - 1);
        let bins = (self.count >> level).max(2) as f64;
        self.levels[level].squares / (bins * (bins - 1.0))
    }
}
