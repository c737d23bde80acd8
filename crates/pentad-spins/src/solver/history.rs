//! A run's measurements in a bounded number of bins, which double in length as it goes on.

use crate::engine::Design;
use crate::moments::{MOMENTS, Moments};
use pentad_core::statistics::Block;
use serde::{Deserialize, Serialize};

/// When there are this many bins, each two become one.
const MOST_BINS: usize = 64;

/// Closing a bin fetches every system's sums. A first bin has a measurement for so many systems.
const SYSTEMS_PER_MEASUREMENT: usize = 512;

/// The sums over all ladders at the end of each bin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The measurements in a bin.
    length: u64,
    /// For each bin, the sums of each rung since the first measurement.
    marks: Vec<Vec<Moments>>,
}

/// The most memory that a batch's history and its analysis take.
pub fn bytes(design: &Design) -> usize {
    (MOST_BINS * design.rungs + design.slots()) * size_of::<Moments>()
}

/// The sums of each rung over all ladders.
pub fn by_rung(design: &Design, sums: &[Moments]) -> Vec<Moments> {
    let mut totals = vec![Moments::default(); design.rungs];
    for (index, team) in sums.chunks(design.team).enumerate() {
        for sums in team {
            totals[index % design.rungs].iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
        }
    }
    totals
}

impl History {
    /// No bins yet.
    pub fn new(design: &Design) -> Self {
        let length =
            (design.slots() / SYSTEMS_PER_MEASUREMENT).min(design.ladders() / 16).next_power_of_two();
        Self { length: length as u64, marks: Vec::new() }
    }

    /// Whether a stored history suits a batch that has taken so many measurements.
    pub fn fits(&self, design: &Design, measurements: u64) -> bool {
        measurements.checked_div(self.length) == Some(self.marks.len() as u64)
            && self.marks.iter().all(|mark| mark.len() == design.rungs)
    }

    /// The number of measurements at which the open bin ends.
    pub fn next_end(&self) -> u64 {
        (self.marks.len() as u64 + 1) * self.length
    }

    /// Ends the open bin with the sums so far.
    pub fn close(&mut self, totals: Vec<Moments>) {
        self.marks.push(totals);
        if self.marks.len() == MOST_BINS {
            self.marks = self.marks.drain(..).skip(1).step_by(2).collect();
            self.length *= 2;
        }
    }

    /// The bins of a rung, of which the last includes the open one. `total` is the sums of all measurements.
    pub fn bins(&self, rung: usize, total: Moments, measurements: u64, ladders: usize) -> Vec<Block> {
        let closed = self.marks[..self.marks.len().saturating_sub(1)].iter().map(|mark| mark[rung]);
        let ends = (1..).map(|bin| bin * self.length).zip(closed).chain([(measurements, total)]);
        let mut before = (0, [0.0; MOMENTS]);
        let bin = |end: (u64, Moments)| {
            let (count, sums) = std::mem::replace(&mut before, end);
            let sums = end.1.iter().zip(sums).map(|(end, start)| end - start).collect();
            Block { count: (end.0 - count) as f64 * ladders as f64, sums }
        };
        ends.map(bin).collect()
    }
}
