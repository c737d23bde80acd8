//! The means of one lattice at a fixed temperature, over the equilibrated part of the run.

use super::analysis::{ENOUGH_UNITS, Point, Reason};
use super::equilibration::Equilibrated;
use super::history::History;
use super::observables::{ABS_M, E, M, Observables, XI};
use super::{Barriers, MOMENTS, Moments, Systems, moment};
use pentad_core::statistics::{Block, Doubt, Estimate, FEWEST_BLOCKS};

/// With fewer measurements, a transient after the burn-in may well be chance, which must not make a sample's row
/// depend on the other samples of its job.
const FEWEST_TO_OVERRULE: u64 = 32;

/// A glass has equilibrated if it has turned over so often that each system's ⟨m⟩² is below this share of ⟨m²⟩.
const TURNED_OVER: f64 = 0.1;

/// With fewer measurements, the mean of m says nothing of that.
const FEWEST_MEASUREMENTS: u64 = 100;

/// The measurements of one lattice at one temperature.
pub struct Series<'a> {
    pub observables: Observables<'a>,
    pub history: &'a History,
    /// The sums of each slot, and of all slots at this temperature.
    pub sums: &'a [Moments],
    pub total: Moments,
    pub measurements: u64,
    pub last_sweep: u64,
    pub barriers: Barriers,
}

impl Series<'_> {
    /// Whether the replicas of a sample differ by more than `error`, that of their common series, explains.
    fn are_apart(&self, units: &[Block], moment: usize, error: f64) -> bool {
        let samples = self.observables.systems.samples;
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
        let Observables { model, systems, .. } = self.observables;
        let is_ground = means[moment::E] < 1e-12 + self.barriers.ground_energy;
        let is_still = variance * (model.sites() as f64).powi(2) < 1e-7;
        systems.replicas == 1 && self.measurements >= FEWEST_BLOCKS as u64 && is_still && !is_ground
    }

    /// The first cut after a transient, and each slot's sums from there. A lone system's are those of the bins.
    fn after(&self, transient: u64, bins: &[Block]) -> (u64, impl Fn(usize) -> Moments + Copy) {
        let (cut, earlier) = match self.observables.systems.total_replicas() {
            1 => (transient, None),
            _ => self.history.cut(transient, self.measurements),
        };
        let equilibrated = Block::merged(bins);
        let binned: Moments = std::array::from_fn(|index| equilibrated.sums[index]);
        (cut, move |slot: usize| match earlier {
            Some(earlier) => std::array::from_fn(|index| self.sums[slot][index] - earlier[slot][index]),
            None if cut > 0 => binned,
            None => self.sums[slot],
        })
    }

    /// Whether a ferromagnet in zero field has kept the sign of the start that the case names, as an infinite one would.
    fn keeps_sign(&self) -> bool {
        self.barriers.may_keep_sign
            && !self.observables.ensemble.controls.has_field()
            && self.total[moment::M].abs() > (1.0 - 1e-9) * self.total[moment::ABS_M]
    }

    /// The results.
    pub fn point(&self) -> Point {
        let (observables, order) = (&self.observables, self.observables.order());
        let Observables { ensemble, model, systems, temperature_index, temperature } = *observables;
        let Systems { overlap_group_size, .. } = *systems;
        let (total_replicas, field) = (systems.total_replicas(), ensemble.controls.field(self.last_sweep));
        let bins = self.history.bins(temperature_index, self.total, self.measurements, total_replicas);
        let equilibrated = Equilibrated::new(observables, bins);
        let transient = equilibrated.skipped / total_replicas as u64;
        let (cut, sums) = self.after(transient, &equilibrated.bins);
        let kept = self.measurements - cut;
        let (samples, count) = (observables.samples(sums, kept), kept as f64 * total_replicas as f64);
        let means = Block::merged(&samples).means();
        let variances = [means[MOMENTS], means[MOMENTS + 2]];

        let from_units =
            systems.samples > 1 || cut >= transient && systems.replicas / overlap_group_size >= ENOUGH_UNITS;
        let mut estimates =
            if from_units { observables.over_units(sums, kept) } else { equilibrated.estimates.clone() };
        let resolution = observables.resolution(&means, count);
        estimates.iter_mut().zip(&resolution).for_each(|(own, least)| own.error = own.error.hypot(*least));

        let is_apart = |(index, moment, size): (usize, usize, usize)| {
            let shorter = ((self.measurements - transient) as f64 / kept as f64).max(1.0);
            let error = (equilibrated.estimates[index].error * shorter.sqrt()).hypot(resolution[index]);
            self.are_apart(&observables.units(sums, kept, size), moment, error)
        };
        let watched = [(E, moment::E, 1), (order, moment::ABS_Q, overlap_group_size), (M, moment::M, 1)];
        let is_biased = |index: usize| {
            (estimates[index].value - equilibrated.estimates[index].value).abs() > estimates[index].error
        };
        let of_all = if from_units && cut < transient && [E, order].into_iter().any(is_biased) {
            Some(Reason::Series(Doubt::Drifting))
        } else if watched[..if field == 0.0 { 2 } else { 3 }].iter().copied().any(is_apart)
            || self.is_frozen(&means, variances[0])
        {
            Some(Reason::Stuck)
        } else {
            let is_against = field != 0.0 && estimates[M].value * field.signum() < -5.0 * estimates[M].error;
            (model.is_ferromagnet && is_against).then_some(Reason::AgainstField)
        };

        // The spins at the smallest wave number are all alike, but for the rounding of the table of the wave.
        let is_uniform = means[moment::WAVE] * count < (model.sites() as f64).powi(-2);
        let (has_burn_in, slack) = (ensemble.has_burn_in, 3.0 * estimates[order].error.min(0.02));
        let is_pinned = self.barriers.most_order.is_some_and(|most| estimates[order].value > most + slack);
        let slots = (0..total_replicas).map(|replica| sums(systems.slot(replica, temperature_index)));
        let is_glassy = self.barriers.is_glassy
            && !ensemble.controls.has_field()
            && ensemble.tempering_every.is_none()
            && keep_their_sign(slots, kept);
        let lacks_domains = count * (ensemble.measure_every as f64) < self.barriers.sweeps_for_domains;
        let reason = |index: usize| match equilibrated.doubts[index] {
            _ if is_pinned && observables.is_of_order(index) => Some(Reason::PinnedWall),
            Some(Doubt::Drifting) if index != XI => Some(Reason::Series(Doubt::Drifting)),
            _ if is_glassy && index != M => Some(Reason::Glassy),
            _ if lacks_domains && (observables.is_of_order(index) || index == M && field != 0.0) => {
                Some(Reason::FewDomains)
            }
            doubt if index == XI && (is_uniform || doubt == Some(Doubt::Undefined)) => Some(Reason::Uniform),
            Some(Doubt::TooFew | Doubt::Correlated) if from_units && has_burn_in => None,
            doubt => doubt.map(Reason::Series),
        };
        let mut reasons: Vec<_> =
            (0..estimates.len()).map(|index| of_all.or_else(|| reason(index))).collect();
        for (estimate, reason) in estimates.iter_mut().zip(&reasons) {
            match reason {
                None => {}
                Some(
                    Reason::Series(Doubt::TooFew | Doubt::Correlated) | Reason::Glassy | Reason::FewDomains,
                ) if has_burn_in => estimate.error = f64::NAN,
                Some(_) => *estimate = Estimate { value: f64::NAN, error: f64::NAN },
            }
        }
        if self.keeps_sign() {
            let value = estimates[ABS_M].value.copysign(self.total[moment::M]);
            (estimates[M], reasons[M]) = (Estimate { value, ..estimates[ABS_M] }, reasons[ABS_M]);
        }

        let times = equilibrated.times(observables, variances);
        // In a field, the reversed state's share of the variance does not fluctuate, and may be all of it.
        let time = |(index, time): (usize, f64)| {
            let is_known = estimates[index].value.is_finite() && time > 0.01;
            if is_known { time * ensemble.measure_every as f64 } else { f64::NAN }
        };
        let samples = self.of_samples(&samples, &estimates, transient);
        Point {
            times: [(E, times[0]), (order, times[1])].map(time),
            transient: Some(if from_units { cut } else { transient }),
            ..Point::new(temperature, estimates.clone(), samples, reasons)
        }
    }

    /// The observables of each sample, which lack what the results lack.
    fn of_samples(&self, samples: &[Block], results: &[Estimate], transient: u64) -> Vec<Vec<f64>> {
        let observables = &self.observables;
        if observables.ensemble.burn_in > 0 && self.measurements < FEWEST_TO_OVERRULE {
            let whole = observables.samples(|slot| self.sums[slot], self.measurements);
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

/// Whether systems in zero field keep the sign of m, from each one's sums over so many measurements.
///
/// No barrier between the valleys of a glass is higher than that to the reverse state.
fn keep_their_sign(sums: impl Iterator<Item = Moments>, measurements: u64) -> bool {
    let (mut squared_means, mut squares) = (0.0, 0.0);
    for sums in sums {
        squared_means += sums[moment::M].powi(2) / measurements as f64;
        squares += sums[moment::ABS_M + 1];
    }
    measurements >= FEWEST_MEASUREMENTS && squared_means > TURNED_OVER * squares
}
