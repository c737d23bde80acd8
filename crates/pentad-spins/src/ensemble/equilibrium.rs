//! The means of one lattice at a fixed temperature, over the equilibrated part of the run.

use super::equilibration::Equilibrated;
use super::history::History;
use super::observables::{Observables, Sum};
use super::point::{ENOUGH_UNITS, Point};
use super::reasons::Reason;
use super::{Ensemble, Evidence, Places, Quantities};
use pentad_core::statistics::{Block, Doubt, Estimate, FEWEST_BLOCKS};

/// With fewer measurements, a transient after the burn-in may well be chance, which must not make a sample's row
/// depend on the other samples of its job.
const FEWEST_TO_OVERRULE: u64 = 32;

/// The measurements of one lattice at one temperature.
pub struct Series<'a> {
    pub observables: Observables<'a>,
    pub history: &'a History,
    /// The sums of each slot, and of all slots at this temperature.
    pub sums: &'a [f64],
    pub total: &'a [f64],
    pub measurements: u64,
    pub last_sweep: u64,
}

impl Series<'_> {
    /// Whether the replicas of a sample differ by more than `error`, that of their common series, explains.
    fn are_apart(&self, units: &[Block], moment: usize, error: f64) -> bool {
        let samples = self.observables.ensemble.systems.samples;
        let each = units.len() / samples;
        let squares = |sample: &[Block]| {
            let mean = Block::merged(sample).means()[moment];
            sample.iter().map(|unit| (unit.sums[moment] / unit.count - mean).powi(2)).sum::<f64>()
        };
        let freedom = (samples * (each - 1)) as f64;
        let scatter = (units.chunks(each).map(squares).sum::<f64>() / freedom / units.len() as f64).sqrt();
        // Both errors are estimates. Their ratio passes this limit by chance in under one run in a thousand.
        scatter > (2.0 + 3.0 / freedom.sqrt()) * error
    }

    /// Whether a lone replica has kept one energy that need not be the lowest.
    fn is_frozen(&self, means: &[f64], variance: f64) -> bool {
        let Observables { ensemble, model, analysis, temperature_index, .. } = self.observables;
        let is_ground =
            means[ensemble.quantities.energy.moment] < 1e-12 + analysis.ground_energy(temperature_index);
        let is_still = variance * (model.sites() as f64).powi(2) < 1e-7;
        ensemble.systems.replicas == 1 && self.measurements >= FEWEST_BLOCKS as u64 && is_still && !is_ground
    }

    /// The first cut after a transient, and each replica's sums from there. A lone system's are those of the bins.
    fn after(&self, transient: u64, binned: &[f64]) -> (u64, impl Sum) {
        let (cut, earlier) = match self.observables.ensemble.systems.total_replicas() {
            1 => (transient, None),
            _ => self.history.cut(transient, self.measurements),
        };
        let whole = self.observables.by_replica(self.sums);
        let earlier = earlier.map(|sums| self.observables.by_replica(sums));
        (cut, move |replica, moment| match earlier {
            Some(earlier) => whole(replica, moment) - earlier(replica, moment),
            None if cut > 0 => binned[moment],
            None => whole(replica, moment),
        })
    }

    /// The results.
    pub fn point(&self) -> Point {
        let observables @ &Observables { ensemble, model, analysis, temperature_index, temperature } =
            &self.observables;
        let Ensemble { ref systems, ref quantities, has_burn_in, .. } = *ensemble;
        let Quantities { energy, order, .. } = *quantities;
        let (total_replicas, field) = (systems.total_replicas(), ensemble.controls.field(self.last_sweep));
        let bins = self.history.bins(temperature_index, self.total, self.measurements, total_replicas);
        let equilibrated = Equilibrated::new(observables, bins);
        let transient = equilibrated.skipped / total_replicas as u64;
        let binned = Block::merged(&equilibrated.bins).sums;
        let (cut, sum) = self.after(transient, &binned);
        let kept = self.measurements - cut;
        let (samples, count) = (observables.samples(sum, kept), kept as f64 * total_replicas as f64);
        let means = Block::merged(&samples).means();
        let variances = [0, 1].map(|index| means[quantities.moments + index]);

        let from_units = systems.samples > 1
            || cut >= transient && systems.replicas / systems.overlap_group_size >= ENOUGH_UNITS;
        let mut estimates =
            if from_units { observables.over_units(sum, kept) } else { equilibrated.estimates.clone() };
        let resolution = observables.resolution(&means, count);
        estimates.iter_mut().zip(&resolution).for_each(|(own, least)| own.error = own.error.hypot(*least));

        let is_apart = |(places, size): (Places, usize)| {
            let shorter = ((self.measurements - transient) as f64 / kept as f64).max(1.0);
            let error = equilibrated.estimates[places.observable].error * shorter.sqrt();
            let units = observables.units(sum, kept, size);
            self.are_apart(&units, places.moment, error.hypot(resolution[places.observable]))
        };
        let in_field = quantities.magnetisation.filter(|_| field != 0.0).map(|places| (places, 1));
        let mut watched = [(energy, 1), (order, systems.overlap_group_size)].into_iter().chain(in_field);
        let is_biased = |Places { observable: index, .. }| {
            (estimates[index].value - equilibrated.estimates[index].value).abs() > estimates[index].error
        };
        let of_all = if from_units && cut < transient && [energy, order].into_iter().any(is_biased) {
            Some(Reason::Series(Doubt::Drifting))
        } else {
            (watched.any(is_apart) || self.is_frozen(&means, variances[0])).then_some(Reason::Stuck)
        };

        let obstacles = analysis.obstacles(&Evidence {
            temperature_index,
            sweep: self.last_sweep,
            estimates: &estimates,
            sum: &sum,
            measurements: kept,
        });
        // The spins at the smallest wave number are all alike, but for the rounding of the table of the wave.
        let is_uniform = |length: Places| means[length.moment] * count < (model.sites() as f64).powi(-2);
        let reason = |index: usize| {
            let length = quantities.length.filter(|length| length.observable == index);
            match (obstacles.get(index).copied().flatten(), equilibrated.doubts[index]) {
                (Some(obstacle), _) if obstacle.is_certain => Some(Reason::Model(obstacle)),
                (_, Some(Doubt::Drifting)) if length.is_none() => Some(Reason::Series(Doubt::Drifting)),
                (Some(obstacle), _) => Some(Reason::Model(obstacle)),
                (_, Some(Doubt::Undefined)) if length.is_some() => Some(Reason::Uniform),
                _ if length.is_some_and(is_uniform) => Some(Reason::Uniform),
                (_, Some(Doubt::TooFew | Doubt::Correlated)) if from_units && has_burn_in => None,
                (_, doubt) => doubt.map(Reason::Series),
            }
        };
        let mut reasons: Vec<_> =
            (0..estimates.len()).map(|index| of_all.or_else(|| reason(index))).collect();
        for (estimate, reason) in estimates.iter_mut().zip(&reasons) {
            match reason {
                None => {}
                Some(reason) if has_burn_in && reason.spares_mean() => estimate.error = f64::NAN,
                Some(_) => *estimate = Estimate { value: f64::NAN, error: f64::NAN },
            }
        }
        let remark = analysis.amend(self.total, &mut estimates, &mut reasons);

        let times = equilibrated.times(observables, variances);
        // In a field, the reversed state's share of the variance does not fluctuate, and may be all of it.
        let time = |(index, time): (usize, f64)| {
            let is_known = estimates[index].value.is_finite() && time > 0.01;
            if is_known { time * ensemble.measure_every as f64 } else { f64::NAN }
        };
        let samples = self.of_samples(&samples, &estimates, transient);
        Point {
            times: [(energy.observable, times[0]), (order.observable, times[1])].map(time),
            remark,
            transient: Some(if from_units { cut } else { transient }),
            ..Point::new(quantities, temperature, estimates.clone(), samples, reasons)
        }
    }

    /// The observables of each sample, which lack what the results lack.
    fn of_samples(&self, samples: &[Block], results: &[Estimate], transient: u64) -> Vec<Vec<f64>> {
        let observables = &self.observables;
        if observables.ensemble.burn_in > 0 && self.measurements < FEWEST_TO_OVERRULE {
            let whole = observables.samples(observables.by_replica(self.sums), self.measurements);
            return whole.iter().map(|sample| observables.of(&sample.means())).collect();
        }
        let is_alone = samples.len() == 1 && transient > 0;
        let of_sample = |sample: &Block| {
            let own = observables.of(&sample.means()).into_iter().zip(results);
            own.map(|(own, all)| if is_alone || all.value.is_nan() { all.value } else { own }).collect()
        };
        samples.iter().map(of_sample).collect()
    }
}
