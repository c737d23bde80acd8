//! The results of a lattice: at each temperature the means in equilibrium, or else what a schedule has led to.

use super::controls::Regime;
use super::equilibrium::Series;
use super::history::{History, sum_by_temperature};
use super::observables::{Observables, XI, root};
use super::{Array, Batch, Moments, SwapStatistics, moment};
use pentad_core::Result;
use pentad_core::statistics::{Block, Doubt, Estimate, jackknife};

/// The independent replicas or samples whose scatter makes a good error.
pub const ENOUGH_UNITS: usize = 16;

/// Why a result, or its error, is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// Its time series does not tell it.
    Series(Doubt),
    /// Replicas stay in different states, or a lone one stays in the same.
    Stuck,
    /// A glass has not turned over.
    Glassy,
    /// A strip or a bar has had too few reversed domains.
    FewDomains,
    /// A ferromagnet points against its field.
    AgainstField,
    /// The wall that an odd side gives an antiferromagnet has not moved round the lattice.
    PinnedWall,
    /// The order parameter does not vary in space, so its correlation length is infinite.
    Uniform,
}

/// The results of one lattice at one temperature.
#[derive(Clone, Debug)]
pub struct Point {
    pub temperature: f64,
    pub regime: Regime,
    pub estimates: Vec<Estimate>,
    pub reasons: Vec<Option<Reason>>,
    /// The observables of each sample.
    pub samples: Vec<Vec<f64>>,
    /// The measurements that were left out, in equilibrium.
    pub transient: Option<u64>,
    /// The integrated autocorrelation times of e and |q|, in sweeps.
    pub times: [f64; 2],
    /// The share of the swaps with the next temperature that were accepted.
    pub swap_rate: f64,
    /// In an anneal, the lowest H of each sample.
    pub lowest: Vec<f64>,
}

impl Point {
    /// Takes the observables with the correlation length still squared.
    pub fn new(
        temperature: f64,
        mut estimates: Vec<Estimate>,
        mut samples: Vec<Vec<f64>>,
        reasons: Vec<Option<Reason>>,
    ) -> Self {
        estimates[XI] = root(estimates[XI]);
        samples.iter_mut().for_each(|own| own[XI] = root(Estimate { value: own[XI], error: 0.0 }).value);
        Self {
            temperature,
            regime: Regime::Equilibrium,
            estimates,
            reasons,
            samples,
            transient: None,
            times: [f64::NAN; 2],
            swap_rate: f64::NAN,
            lowest: Vec::new(),
        }
    }
}

/// The results of one lattice.
#[derive(Clone, Debug)]
pub struct Analysis {
    pub label: String,
    pub sites: usize,
    pub points: Vec<Point>,
    /// The mean number of round trips that a replica has completed.
    pub round_trips: f64,
}

impl Analysis {
    /// In an anneal, the lowest H of any replica under any schedule, averaged over the samples.
    pub fn lowest(&self) -> Option<Estimate> {
        let of_sample =
            |sample: usize| self.points.iter().map(|point| point.lowest[sample]).fold(f64::MAX, f64::min);
        over_samples(&Vec::from_iter((0..self.points[0].lowest.len()).map(of_sample)))
    }
}

/// The mean of a number that each sample has, if there are any.
pub fn over_samples(values: &[f64]) -> Option<Estimate> {
    let blocks: Vec<_> = values.iter().map(|&value| Block { count: 1.0, sums: vec![value] }).collect();
    jackknife(&blocks, <[f64]>::to_vec).pop()
}

/// Out of equilibrium, only independent systems give errors.
fn out_of_equilibrium(observables: &Observables<'_>, sums: &[Moments], measurements: u64) -> Point {
    let estimates = observables.over_units(|slot| sums[slot], measurements);
    let samples = observables.samples(|slot| sums[slot], measurements);
    let samples = samples.iter().map(|sample| observables.of(&sample.means())).collect();
    let reasons = vec![None; estimates.len()];
    Point::new(observables.temperature, estimates, samples, reasons)
}

/// Analyses a batch after so many steps.
pub fn analyse(batch: &mut Batch, history: &History, step: u64) -> Result<Analysis> {
    let ensemble = &*batch.ensemble.clone();
    let (measurements, last) = (ensemble.measurements(step), step.max(1));
    let regime = |index| ensemble.controls.regime(index, last.min(ensemble.burn_in + 1)..=last);
    let regimes: Vec<_> = (0..ensemble.systems.temperature_count).map(regime).collect();
    let sums: Vec<Moments> = batch.of_all_slots(Array::Sums)?;
    let swap_statistics: Vec<SwapStatistics> = batch.of_all_slots(Array::SwapStatistics)?;
    let lowest = batch.lowest_energies()?;
    let mut last_states = Vec::new();
    if regimes.contains(&Regime::Cooling) {
        last_states = batch.moments(ensemble.controls.field(last))?;
        for (state, sums) in last_states.iter_mut().zip(&sums) {
            state[moment::ACCEPT] = sums[moment::ACCEPT] / measurements as f64;
        }
    }

    let (systems, model) = (&ensemble.systems, &batch.model);
    let rounds =
        ensemble.tempering_every.map_or(0, |every| step / every - ensemble.burn_in.min(step) / every);
    let total_replicas = systems.total_replicas() as f64;
    let point = |(index, total): (usize, Moments)| {
        let (temperature, regime) = (ensemble.controls.temperature(index, last), regimes[index]);
        let mut observables =
            Observables { ensemble, model, systems, temperature_index: index, temperature: f64::NAN };
        let point = match regime {
            Regime::Cooling => out_of_equilibrium(&observables, &last_states, 1),
            Regime::Driven => out_of_equilibrium(&observables, &sums, measurements),
            Regime::Equilibrium => {
                observables.temperature = temperature;
                let (barriers, sums) = (batch.engine.barriers(index, last), &sums);
                Series { observables, history, sums, total, measurements, last_sweep: last, barriers }.point()
            }
        };
        let slots = || (0..systems.total_replicas()).map(|replica| systems.slot(replica, index));
        let swaps: u64 = slots().map(|slot| swap_statistics[slot].swaps).sum();
        let has_next = index + 1 < systems.temperature_count;
        let swap_rate = if has_next { swaps as f64 / (rounds as f64 * total_replicas) } else { f64::NAN };
        let own: Vec<_> = slots().filter_map(|slot| lowest.get(slot).copied()).collect();
        let lowest = own.chunks(systems.replicas).map(|own| own.iter().copied().fold(f64::MAX, f64::min));
        Point { temperature, regime, swap_rate, lowest: lowest.collect(), ..point }
    };
    Ok(Analysis {
        label: model.label.clone(),
        sites: model.sites(),
        points: sum_by_temperature(systems, &sums).into_iter().enumerate().map(point).collect(),
        round_trips: swap_statistics.iter().map(|statistics| f64::from(statistics.round_trips)).sum::<f64>()
            / total_replicas,
    })
}
