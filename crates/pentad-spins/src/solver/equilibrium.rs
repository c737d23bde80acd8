//! The means of one lattice at a fixed temperature, over the part of the run in which it has settled.

use super::analysis::{ENOUGH_UNITS, Point, Reason};
use super::history::History;
use super::observables::{ABS_M, E, M, Observables, XI};
use crate::engine::{Coupling, Design};
use crate::moments::{Moments, moment};
use crate::settings::Start;
use pentad_core::statistics::{Average, Averaging, Block, Doubt, Estimate, FEWEST_BLOCKS, average};

/// The flips in one bin that are no sign of a transient, where flips are so rare that they can be counted.
const RARE_FLIPS: f64 = 8.0;

/// The measurements of one lattice at one temperature.
pub struct Series<'a> {
    pub observables: Observables<'a>,
    pub history: &'a History,
    /// The sums of each slot, and of all slots at this temperature.
    pub sums: &'a [Moments],
    pub total: Moments,
    pub measurements: u64,
    pub start: Start,
}

impl Series<'_> {
    /// The mean over all replicas and samples as a time series: its transient, and its errors.
    fn in_time(&self, bins: &[Block]) -> Average {
        let (observables, late) = (&self.observables, Block::merged(&bins[bins.len() / 2..]).means());
        let [energy, _, order] = observables.variances(&late);
        let are_rare = energy.min(16.0 * order) * (observables.design.layout.sites() as f64).powi(2) < 8.0;
        let one_flip = if are_rare { observables.resolution(&late, bins[0].count) } else { Vec::new() };
        let negligible: Vec<_> = one_flip.into_iter().map(|change| RARE_FLIPS * change).collect();
        let has_burn_in = observables.case.settings.burn_in.is_some();
        average(bins, Averaging { has_burn_in, negligible: &negligible }, |means| observables.of(means))
    }

    /// Whether the replicas of a sample differ by more than `error`, that of their common series, explains.
    fn are_apart(&self, units: &[Block], moment: usize, error: f64) -> bool {
        let samples = self.observables.design.samples;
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
        let Observables { case, design, .. } = self.observables;
        let is_ground =
            case.settings.start == Start::Auto && self.start != Start::Random && case.disorder.is_none()
                || means[moment::E] < 1e-12 - design.rule.dimensions as f64;
        let is_still = variance * (design.layout.sites() as f64).powi(2) < 1e-7;
        design.replicas == 1 && self.measurements >= FEWEST_BLOCKS as u64 && is_still && !is_ground
    }

    /// The results.
    pub fn point(&self) -> Point {
        let (observables, order) = (&self.observables, self.observables.order());
        let Observables { case, design, rung, temperature } = *observables;
        let Design { team, coupling, .. } = *design;
        let (ladders, field) = (design.ladders() as f64, case.controls.field(1));
        let bins = self.history.bins(rung, self.total, self.measurements, design.ladders());
        let in_time = self.in_time(&bins);
        let transient = in_time.skipped / design.ladders() as u64;
        let settled = Block::merged(&bins[in_time.skipped_blocks..]);

        // Each system's own sums can be cut only at a few places, and a lone system's are those of the bins.
        let (cut, earlier) = match design.ladders() {
            1 => (transient, None),
            _ => self.history.cut(transient, self.measurements),
        };
        let sums = |slot: usize| -> Moments {
            std::array::from_fn(|index| match earlier {
                Some(earlier) => self.sums[slot][index] - earlier[slot][index],
                None if cut > 0 => settled.sums[index],
                None => self.sums[slot][index],
            })
        };
        let kept = self.measurements - cut;
        let samples = observables.samples(sums, kept);
        let means = Block::merged(&samples).means();
        let variances = &means[means.len() - 3..];

        let from_units = design.samples > 1 || cut >= transient && design.replicas / team >= ENOUGH_UNITS;
        let mut estimates = match from_units {
            true => observables.over_units(sums, kept),
            false => in_time.means.iter().map(|mean| mean.estimate).collect(),
        };
        let resolution = observables.resolution(&means, kept as f64 * ladders);
        estimates.iter_mut().zip(&resolution).for_each(|(own, least)| own.error = own.error.hypot(*least));

        let time_error = |index: usize| in_time.means[index].estimate.error;
        let is_apart = |(index, moment, size): (usize, usize, usize)| {
            let error = time_error(index) * (settled.count / ladders / kept as f64).sqrt().max(1.0);
            self.are_apart(&observables.units(sums, kept, size), moment, error.hypot(resolution[index]))
        };
        let watched = [(E, moment::E, 1), (order, moment::ABS_Q, team), (M, moment::M, 1)];
        let doubt = |index: usize| in_time.means[index].doubt;
        let of_all = if doubt(E) == Some(Doubt::Drifting) || from_units && cut < transient {
            Some(Reason::Series(Doubt::Drifting))
        } else if watched[..if field == 0.0 { 2 } else { 3 }].iter().copied().any(is_apart)
            || self.is_frozen(&means, variances[0])
        {
            Some(Reason::Stuck)
        } else {
            let is_against = estimates[M].value * field.signum() < -5.0 * estimates[M].error;
            (coupling == Coupling::Ferro && is_against).then_some(Reason::AgainstField)
        };

        // The spins at the smallest wave number are all alike, but for the rounding of the table of the wave.
        let is_uniform =
            means[moment::WAVE] * kept as f64 * ladders < (design.layout.sites() as f64).powi(-2);
        let has_burn_in = case.settings.burn_in.is_some();
        let reason = |index: usize| {
            let inherited = doubt(order).filter(|_| observables.is_of_order(index));
            let own = match inherited.filter(|&doubt| doubt == Doubt::Drifting).or(doubt(index)).or(inherited)
            {
                _ if index == XI && (is_uniform || doubt(XI) == Some(Doubt::Undefined)) => {
                    Some(Reason::Uniform)
                }
                Some(Doubt::TooFew | Doubt::Correlated) if from_units && has_burn_in => None,
                other => other.map(Reason::Series),
            };
            of_all.or(own)
        };
        let mut reasons: Vec<_> = (0..estimates.len()).map(reason).collect();
        for (estimate, reason) in estimates.iter_mut().zip(&reasons) {
            match reason {
                None => {}
                Some(Reason::Series(Doubt::TooFew | Doubt::Correlated)) if has_burn_in => {
                    estimate.error = f64::NAN
                }
                Some(_) => *estimate = Estimate { value: f64::NAN, error: f64::NAN },
            }
        }

        // A named start that never turns over keeps its sign, as an infinite magnet would.
        let whole = self.total.map(f64::abs);
        let keeps_sign = whole[moment::M] > (1.0 - 1e-9) * whole[moment::ABS_M];
        if field == 0.0 && coupling == Coupling::Ferro && case.settings.start != Start::Auto && keeps_sign {
            let value = estimates[ABS_M].value.copysign(self.total[moment::M]);
            (estimates[M], reasons[M]) = (Estimate { value, ..estimates[ABS_M] }, reasons[ABS_M]);
        }

        let of_sample = |sample: &Block| {
            let own = observables.of(&sample.means()).into_iter().zip(&estimates);
            let is_alone = design.samples == 1 && transient > 0;
            own.map(|(own, all)| if is_alone || all.value.is_nan() { all.value } else { own }).collect()
        };
        // By error² = 2τσ²/n. Both members of a pair measure the same overlap.
        let counts = [settled.count, if team == 2 { settled.count / 2.0 } else { settled.count }];
        let time = |(index, variance, count): (usize, f64, f64)| {
            // Below this, a variance is the rounding of the sums of a constant.
            let is_known = variance > 1e-13 && estimates[index].value.is_finite();
            let time = time_error(index).powi(2) * count / (2.0 * variance);
            if is_known { time * case.measure_every as f64 } else { f64::NAN }
        };
        Point {
            times: [(E, variances[0], counts[0]), (order, variances[2], counts[1])].map(time),
            transient: Some(if from_units { cut } else { transient }),
            ..Point::new(temperature, estimates.clone(), samples.iter().map(of_sample).collect(), reasons)
        }
    }
}
