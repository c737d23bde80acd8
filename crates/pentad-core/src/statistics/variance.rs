//! How much the latest samples of several quantities scatter.

use serde::{Deserialize, Serialize};

/// The variances over the last whole window of samples and the one that is being filled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecentVariance {
    counts: [u64; 2],
    /// For each quantity, the sum and the sum of squares in the whole window, and then those in the open one.
    #[serde(with = "super::packed")]
    sums: Vec<[f64; 4]>,
}

impl RecentVariance {
    /// No samples yet, of so many quantities.
    pub fn new(quantities: usize) -> Self {
        Self { counts: [0; 2], sums: vec![[0.0; 4]; quantities] }
    }

    /// Adds the next sample of every quantity. The open window closes once it has `window` samples.
    pub fn push(&mut self, sample: &[f64], window: u64) {
        for ([.., sum, squares], value) in self.sums.iter_mut().zip(sample) {
            (*sum, *squares) = (*sum + value, *squares + value * value);
        }
        self.counts[1] += 1;
        if self.counts[1] >= window {
            self.counts = [self.counts[1], 0];
            self.sums.iter_mut().for_each(|sums| *sums = [sums[2], sums[3], 0.0, 0.0]);
        }
    }

    /// The variance of one quantity, or 0 without samples.
    pub fn of(&self, quantity: usize) -> f64 {
        let ([sum, squares, open_sum, open_squares], [whole, open]) = (self.sums[quantity], self.counts);
        let count = (whole + open).max(1) as f64;
        ((squares + open_squares) / count - ((sum + open_sum) / count).powi(2)).max(0.0)
    }
}
