//! Sums over stretches of a series, which every mean is made from.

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

    /// Each `size` blocks as one. The last takes those that are left over.
    pub fn binned(blocks: &[Self], size: usize) -> Vec<Self> {
        let bins = (blocks.len() / size).max(1);
        let end = |bin: usize| if bin + 1 == bins { blocks.len() } else { (bin + 1) * size };
        (0..bins).map(|bin| Self::merged(&blocks[bin * size..end(bin)])).collect()
    }

    /// The blocks of `count` samples, from the sums of each `length` of them. A partly filled one is joined to the one
    /// before it.
    pub fn of_bins(bins: impl Iterator<Item = Vec<f64>>, count: u64, length: u64) -> Vec<Self> {
        let block = |(bin, sums): (u64, _)| Self {
            count: length.min(count.saturating_sub(bin * length)) as f64,
            sums,
        };
        let mut blocks: Vec<_> = (0..).zip(bins).map(block).collect();
        if blocks.len() > 1 && !count.is_multiple_of(length) {
            let last_two = blocks.split_off(blocks.len() - 2);
            blocks.push(Self::merged(&last_two));
        }
        blocks
    }
}
