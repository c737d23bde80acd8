//! The results of a lattice: at each temperature the means in equilibrium, or else what a schedule has led to.

use super::controls::Regime;
use super::equilibrium::Series;
use super::history::{History, sum_by_temperature};
use super::observables::Observables;
use super::point::Point;
use super::{Array, Batch, Quantities, SwapStatistics};
use pentad_core::Result;
use pentad_core::statistics::{Block, Estimate, jackknife};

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
fn out_of_equilibrium(observables: &Observables<'_>, sums: &[f64], measurements: u64) -> Point {
    let sum = observables.by_replica(sums);
    let estimates = observables.over_units(sum, measurements);
    let samples = observables.samples(sum, measurements);
    let samples = samples.iter().map(|sample| observables.of(&sample.means())).collect();
    let reasons = vec![None; estimates.len()];
    Point::new(&observables.ensemble.quantities, observables.temperature, estimates, samples, reasons)
}

/// Analyses a batch after so many steps.
pub fn analyse(batch: &mut Batch, history: &History, step: u64) -> Result<Analysis> {
    let ensemble = &*batch.ensemble.clone();
    let (measurements, last) = (ensemble.measurements(step), step.max(1));
    let regime = |index| ensemble.controls.regime(index, last.min(ensemble.burn_in + 1)..=last);
    let regimes: Vec<_> = (0..ensemble.systems.temperature_count).map(regime).collect();
    let Quantities { moments, acceptance, .. } = ensemble.quantities;
    let sums: Vec<f64> = batch.of_all_slots(Array::Sums)?;
    let swap_statistics: Vec<SwapStatistics> = batch.of_all_slots(Array::SwapStatistics)?;
    let lowest = batch.lowest_energies()?;
    let mut last_states = Vec::new();
    if regimes.contains(&Regime::Cooling) {
        last_states = batch.moments(ensemble.controls.field(last))?;
        for (state, sums) in last_states.chunks_mut(moments).zip(sums.chunks(moments)) {
            state[acceptance] = sums[acceptance] / measurements as f64;
        }
    }

    let (systems, model, analysis) = (&ensemble.systems, &batch.model, &*batch.engine);
    let rounds =
        ensemble.tempering_every.map_or(0, |every| step / every - ensemble.burn_in.min(step) / every);
    let total_replicas = systems.total_replicas() as f64;
    let point = |(index, total): (usize, &Vec<f64>)| {
        let (temperature, regime) = (ensemble.controls.temperature(index, last), regimes[index]);
        let mut observables =
            Observables { ensemble, model, analysis, temperature_index: index, temperature: f64::NAN };
        let point = match regime {
            Regime::Cooling => out_of_equilibrium(&observables, &last_states, 1),
            Regime::Driven => out_of_equilibrium(&observables, &sums, measurements),
            Regime::Equilibrium => {
                observables.temperature = temperature;
                Series { observables, history, sums: &sums, total, measurements, last_sweep: last }.point()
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
        points: sum_by_temperature(ensemble, &sums).iter().enumerate().map(point).collect(),
        round_trips: swap_statistics.iter().map(|statistics| f64::from(statistics.round_trips)).sum::<f64>()
            / total_replicas,
    })
}
