//! The mean over all replicas and samples as a time series: its transient, its errors and its correlation times.

use super::observables::Observables;
use super::{Basis, Ensemble};
use pentad_core::statistics::{Averaging, Block, Doubt, Estimate, average, jackknife};

/// The excitations in one bin that are no sign of a transient, where they are so rare that they can be counted.
const RARE_EXCITATIONS: f64 = 8.0;

/// A variance can lengthen the transient to one part in so many of the run.
const VARIANCE_PARTS: usize = 8;

/// The order parameter has long, rare excursions. A run with fewer independent states has likely missed them.
const FEWEST_STATES: f64 = 25.0;

/// For an autocorrelation time, bins are joined until they are so many times as long, or fewer than so many.
const BIN_TIMES: f64 = 20.0;
const FEWEST_BINS: usize = 16;

/// The equilibrated part of a run.
pub struct Equilibrated {
    pub bins: Vec<Block>,
    /// The measurements of all systems before it.
    pub skipped: u64,
    pub estimates: Vec<Estimate>,
    pub doubts: Vec<Option<Doubt>>,
}

impl Equilibrated {
    /// Finds it in the bins of a run.
    ///
    /// Only e, m and |q| decide whether it has equilibrated. Higher moments have such long tails that chance
    /// would pass for a transient, and the cut would bias them. But responses feel the first few sweeps most,
    /// so without a burn-in they may add a little to it.
    pub fn new(observables: &Observables<'_>, mut bins: Vec<Block>) -> Self {
        let quantities = &observables.ensemble.quantities;
        let [energy, order] = [quantities.energy, quantities.order].map(|places| places.observable);
        let magnetisation = quantities.magnetisation.map(|places| places.observable);
        let late = Block::merged(&bins[bins.len() / 2..]).means();
        let are_rare = observables.analysis.are_excitations_rare(&observables.variances(&late));
        let resolution = observables.resolution(&late, bins[0].count);
        let testing = |bins: &[Block], tested: &[usize]| {
            let negligible = |(index, resolution): (usize, &f64)| match tested.contains(&index) {
                true => f64::from(are_rare) * RARE_EXCITATIONS * resolution,
                false => f64::INFINITY,
            };
            let negligible: Vec<_> = resolution.iter().enumerate().map(negligible).collect();
            average(bins, Averaging { has_burn_in: true, negligible: &negligible }, |means| {
                observables.of(means)
            })
        };
        let leading = testing(&bins, &Vec::from_iter([energy, order].into_iter().chain(magnetisation)));
        let variances = testing(&bins, &quantities.responses);
        let drifts =
            quantities.responses.iter().any(|&index| variances.means[index].doubt == Some(Doubt::Drifting));
        let longest = if observables.ensemble.burn_in > 0 { 0 } else { bins.len() / VARIANCE_PARTS };
        let brief = if drifts { longest } else { variances.skipped_blocks.min(longest) };
        let skipped =
            bins.drain(..leading.skipped_blocks.max(brief)).map(|bin| bin.count).sum::<f64>() as u64;

        let (all, kept) = (testing(&bins, &[]), observables.variances(&Block::merged(&bins).means()));
        let judged = |index: usize, variance: f64| {
            let is_short = !are_rare && variance < FEWEST_STATES * all.means[index].estimate.error.powi(2);
            leading.means[index].doubt.or(is_short.then_some(Doubt::Correlated))
        };
        let [of_energy, of_order] = [judged(energy, kept[0]), judged(order, kept[1])];
        let of_magnetisation = magnetisation.and_then(|index| leading.means[index].doubt);
        let doubt = |index: usize| {
            let of_basis = match quantities.observables[index].basis {
                Basis::Order if of_energy != Some(Doubt::Drifting) => of_order,
                Basis::Magnetisation if of_energy != Some(Doubt::Drifting) => of_magnetisation,
                _ => None,
            };
            of_basis.or(of_energy).or(all.means[index].doubt)
        };
        let doubts = (0..all.means.len()).map(doubt).collect();
        Self { bins, skipped, estimates: all.means.iter().map(|mean| mean.estimate).collect(), doubts }
    }

    /// The autocorrelation times of e and |q| in measurements, by error² = 2τσ²/n for bins that are long enough.
    pub fn times(&self, observables: &Observables<'_>, variances: [f64; 2]) -> [f64; 2] {
        let (Ensemble { systems, quantities, .. }, mut bins) = (observables.ensemble, self.bins.clone());
        let count = Block::merged(&bins).count;
        // Both members of a pair measure the same overlap.
        let counts = [count, if systems.overlap_group_size == 2 { count / 2.0 } else { count }];
        loop {
            let errors = jackknife(&bins, |means| {
                vec![means[quantities.energy.moment], means[quantities.order.moment]]
            });
            // Below this, a variance is the rounding of the sums of a constant.
            let times = [0, 1].map(|index| match variances[index] > 1e-13 {
                true => errors[index].error.powi(2) * counts[index] / (2.0 * variances[index]),
                false => f64::NAN,
            });
            let length = count / (systems.total_replicas() * bins.len()) as f64;
            if bins.len() < FEWEST_BINS || !times.iter().any(|time| length < BIN_TIMES * time) {
                return times;
            }
            bins = bins.rchunks(2).rev().map(Block::merged).collect();
        }
    }
}
