//! A run's measurements in a bounded number of bins, which double in length as it goes on.

use super::{Ensemble, Systems};
use pentad_core::statistics::Block;
use serde::{Deserialize, Serialize};

/// When there are this many bins, each two become one.
const MOST_BINS: usize = 128;

/// Closing a bin fetches every system's sums. Until a bin has a measurement for so many systems, there are fewer.
const SYSTEMS_PER_MEASUREMENT: usize = 512;
const MOST_SHORT_BINS: usize = 32;

/// Up to so many systems, more cuts cost no memory that matters.
const FEW_SYSTEMS: usize = 2048;

/// The sums over all replicas and samples at the end of each bin.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The measurements in a bin.
    length: u64,
    /// For each bin, the sums at each temperature since the first measurement. Checkpoints store this field's
    /// name.
    marks: Vec<Vec<Vec<f64>>>,
    /// The numbers of measurements at which every system's own sums were kept, so that a transient can be left
    /// out of those too. They are the latest powers of two.
    #[serde(default)]
    cuts: Vec<u64>,
    /// The sums of each slot at each cut. A checkpoint has them as an array.
    #[serde(skip)]
    pub earlier: Vec<Vec<f64>>,
}

/// The cuts that a batch keeps. A lone system needs none, since the bins are its own.
pub fn most_cuts(systems: &Systems) -> usize {
    match (systems.total_replicas(), systems.slots()) {
        (1, _) => 0,
        (_, ..=FEW_SYSTEMS) => 7,
        _ => 3,
    }
}

/// The most memory that a batch's history and its analysis take.
pub fn bytes(Ensemble { systems, quantities, .. }: &Ensemble) -> usize {
    let sums = quantities.moments * size_of::<f64>();
    MOST_BINS * systems.temperature_count * (size_of::<Vec<f64>>() + sums)
        + (1 + most_cuts(systems)) * systems.slots() * sums
}

/// The sums at each temperature over all replicas and samples, from those of each slot.
pub fn sum_by_temperature(Ensemble { systems, quantities, .. }: &Ensemble, sums: &[f64]) -> Vec<Vec<f64>> {
    let mut totals = vec![vec![0.0; quantities.moments]; systems.temperature_count];
    for (index, group) in sums.chunks(systems.overlap_group_size * quantities.moments).enumerate() {
        for sums in group.chunks(quantities.moments) {
            let totals = &mut totals[index % systems.temperature_count];
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
        }
    }
    totals
}

impl History {
    /// No bins yet.
    pub fn new() -> Self {
        Self { length: 1, marks: Vec::new(), cuts: Vec::new(), earlier: Vec::new() }
    }

    /// The number of cuts that it has.
    pub fn cuts(&self) -> usize {
        self.cuts.len()
    }

    /// A copy without the sums at the cuts.
    pub fn outline(&self) -> Self {
        Self { length: self.length, marks: self.marks.clone(), cuts: self.cuts.clone(), earlier: Vec::new() }
    }

    /// Whether a stored history suits a batch that has taken so many measurements.
    pub fn fits(&self, Ensemble { systems, quantities, .. }: &Ensemble, measurements: u64) -> bool {
        measurements.checked_div(self.length) == Some(self.marks.len() as u64)
            && self.cuts.len() <= most_cuts(systems)
            && self.cuts.iter().all(|&cut| cut <= measurements)
            && self.marks.iter().all(|mark| mark.len() == systems.temperature_count)
            && self.marks.iter().flatten().all(|sums| sums.len() == quantities.moments)
    }

    /// The number of measurements at which the open bin ends.
    pub fn next_end(&self) -> u64 {
        (self.marks.len() as u64 + 1) * self.length
    }

    /// Ends the open bin with each slot's sums so far.
    pub fn close(&mut self, ensemble: &Ensemble, sums: Vec<f64>) {
        let (systems, end) = (&ensemble.systems, self.next_end());
        self.marks.push(sum_by_temperature(ensemble, &sums));
        if end.is_power_of_two() && most_cuts(systems) > 0 {
            if self.cuts.len() == most_cuts(systems) {
                self.cuts.remove(0);
                self.earlier.remove(0);
            }
            self.cuts.push(end);
            self.earlier.push(sums);
        }
        let is_short = self.length
            < (systems.slots() / SYSTEMS_PER_MEASUREMENT).min(systems.total_replicas() / 16) as u64;
        if self.marks.len() == if is_short { MOST_SHORT_BINS } else { MOST_BINS } {
            self.marks = self.marks.drain(..).skip(1).step_by(2).collect();
            self.length *= 2;
        }
    }

    /// The first cut after a transient, with each slot's sums there. If that would leave under an eighth of the
    /// measurements, it is the last cut that does not.
    pub fn cut(&self, transient: u64, measurements: u64) -> (u64, Option<&[f64]>) {
        let cuts = self.cuts.iter().zip(&self.earlier).map(|(&cut, sums)| (cut, Some(&sums[..])));
        let usable = [(0, None)].into_iter().chain(cuts).filter(|&(cut, _)| 8 * cut <= 7 * measurements);
        usable
            .reduce(|earlier, later| if earlier.0 < transient { later } else { earlier })
            .unwrap_or_default()
    }

    /// The bins at one temperature, of which the last includes the open one. `total` is the sums of all
    /// measurements.
    pub fn bins(
        &self,
        temperature_index: usize,
        total: &[f64],
        measurements: u64,
        total_replicas: usize,
    ) -> Vec<Block> {
        let closed =
            self.marks[..self.marks.len().saturating_sub(1)].iter().map(|mark| &mark[temperature_index][..]);
        let ends = (1..).map(|bin| bin * self.length).zip(closed).chain([(measurements, total)]);
        let zeros = vec![0.0; total.len()];
        let mut before = (0, &zeros[..]);
        let bin = |end| {
            let (count, sums) = std::mem::replace(&mut before, end);
            let sums = end.1.iter().zip(sums).map(|(end, start)| end - start).collect();
            Block { count: (end.0 - count) as f64 * total_replicas as f64, sums }
        };
        ends.map(bin).collect()
    }
}
