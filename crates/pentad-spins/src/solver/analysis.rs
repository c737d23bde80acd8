//! From sums to observables with errors, autocorrelation times, and reasons to doubt them.

use super::history::{History, by_rung};
use crate::case::Case;
use crate::engine::{Coupling, Design, Order};
use crate::moments::{Ledger, MOMENTS, Moments, moment};
use pentad_core::statistics::{Block, Estimate, jackknife};

/// The independent replicas or samples whose scatter makes a good error.
pub const ENOUGH_UNITS: usize = 16;

/// Bins are joined until they are this many autocorrelation times long, or fewer than [`ENOUGH_UNITS`].
const BIN_TIMES: f64 = 20.0;

/// The autocorrelation times of a run that is long enough, if its errors come from bins, and if not.
const RUN_TIMES: [f64; 2] = [100.0, 40.0];

/// The standard errors by which two parts of a run must differ to call it unsettled.
const SIGNIFICANT: f64 = 5.0;

/// The quantities whose time series are examined. The square of each follows it among the moments.
const WATCHED: [usize; 2] = [moment::E, moment::ABS_Q];

/// The names of the observables, in the order of [`Point::estimates`].
pub fn names(order: Order) -> Vec<&'static str> {
    let extra: &[_] = match order {
        Order::Uniform => &[],
        Order::Staggered => &["abs_ms", "ms2", "ms4"],
        Order::Overlap => &["abs_q", "q2", "q4"],
    };
    [&["e", "c", "m", "abs_m", "m2", "m4", "chi", "binder", "accept", "xi"], extra].concat()
}

/// The place of the Binder ratio among the observables.
pub const BINDER: usize = 7;

/// The results of one lattice at one temperature.
#[derive(Clone, Debug)]
pub struct Point {
    pub temperature: f64,
    pub estimates: Vec<Estimate>,
    /// The integrated autocorrelation times of e and |q|, in sweeps.
    pub times: [f64; 2],
    /// The share of the swaps with the next temperature that were accepted.
    pub swap_rate: f64,
    pub too_short: bool,
    pub unsettled: bool,
}

/// The results of one lattice.
#[derive(Clone, Debug)]
pub struct Analysis {
    pub label: String,
    pub sites: usize,
    pub points: Vec<Point>,
    /// For each rung, the observables of each sample.
    pub samples: Vec<Vec<Vec<f64>>>,
    /// The completed round trips for each ladder.
    pub round_trips: f64,
}

/// The measurements of one lattice at one temperature.
struct Rung<'a> {
    case: &'a Case,
    design: &'a Design,
    sums: &'a [Moments],
    rung: usize,
    temperature: f64,
    measurements: u64,
}

impl Rung<'_> {
    /// The measurements of each `size` consecutive ladders.
    fn units(&self, size: usize) -> Vec<Block> {
        let unit = |first: usize| {
            let sum = |index| {
                (first..first + size)
                    .map(|ladder| self.sums[self.design.slot(ladder, self.rung)][index])
                    .sum()
            };
            Block { count: self.measurements as f64 * size as f64, sums: (0..MOMENTS).map(sum).collect() }
        };
        (0..self.design.ladders()).step_by(size).map(unit).collect()
    }

    /// The thermal variances of e, of m and of |q|, from one sample's means.
    fn variances(&self, means: &[f64]) -> [f64; 3] {
        // A finite ferromagnet in zero field turns over as a whole, which is no response to a field.
        let is_symmetric = self.design.coupling == Coupling::Ferro && !self.case.controls.has_field();
        let m = means[if is_symmetric { moment::ABS_M } else { moment::M }];
        let around = |square: usize, mean: f64| (means[square] - mean * mean).max(0.0);
        [
            around(moment::E + 1, means[moment::E]),
            around(moment::ABS_M + 1, m),
            around(moment::ABS_Q + 1, means[moment::ABS_Q]),
        ]
    }

    /// The observables, from the means and the thermal variances.
    fn observables(&self, means: &[f64], variances: &[f64]) -> Vec<f64> {
        let layout = &self.design.layout;
        let temperature = if self.case.controls.is_thermal(self.rung) { self.temperature } else { f64::NAN };
        let response = layout.sites() as f64 / temperature;
        let (m, q) = (&means[moment::ABS_M..], &means[moment::ABS_Q..]);
        let half_wave_number = std::f64::consts::PI / layout.sides[0] as f64;
        let xi = (q[1] / means[moment::WAVE] - 1.0).sqrt() / (2.0 * half_wave_number.sin());
        let mut values = vec![
            means[moment::E],
            response / temperature * variances[0],
            means[moment::M],
            m[0],
            m[1],
            m[2],
            response * variances[1],
            1.0 - q[2] / (3.0 * q[1] * q[1]),
            means[moment::ACCEPT] / f64::from(self.design.clusters),
            if xi.is_finite() { xi } else { f64::NAN },
        ];
        if self.design.order != Order::Uniform {
            values.extend(&q[..3]);
        }
        values
    }

    /// Each sample's measurements, with its thermal variances after the moments.
    fn samples(&self) -> Vec<Block> {
        let mut samples = self.units(self.design.replicas);
        for sample in &mut samples {
            let variances = self.variances(&sample.means());
            sample.sums.extend(variances.map(|variance| variance * sample.count));
        }
        samples
    }

    /// The autocorrelation times in measurements, by error² = 2τσ²/n for bins that are long enough.
    fn times(&self, bins: &[Block], variances: [f64; 2]) -> [f64; 2] {
        let count = self.measurements as f64 * self.design.ladders() as f64;
        // Both members of a pair measure the same overlap.
        let counts = [count, if self.design.team == 2 { count / 2.0 } else { count }];
        let errors = watched(bins);
        // Below this, a variance is the rounding of the sums of a constant.
        let time = |index: usize| {
            (variances[index] > 1e-13)
                .then(|| errors[index].error.powi(2) * counts[index] / (2.0 * variances[index]))
        };
        [0, 1].map(|index| time(index).unwrap_or(f64::NAN))
    }

    fn point(&self, mut bins: Vec<Block>, samples: &[Block]) -> Point {
        let (design, measurements) = (self.design, self.measurements as f64);
        let means = Block::merged(samples).means();
        let variances = [means[MOMENTS], means[MOMENTS + 2]];
        let longest = |times: [f64; 2]| times[0].max(times[1]);
        while bins.len() >= ENOUGH_UNITS
            && measurements / (bins.len() as f64) < BIN_TIMES * longest(self.times(&bins, variances))
        {
            bins = bins.rchunks(2).rev().map(Block::merged).collect();
        }
        let (times, teams) = (self.times(&bins, variances), self.units(design.team));
        let from_bins = samples.len() == 1 && teams.len() < ENOUGH_UNITS;
        let estimates = if samples.len() > 1 {
            jackknife(samples, |means| self.observables(means, &means[MOMENTS..]))
        } else {
            jackknife(if from_bins { &bins } else { &teams }, |means| {
                self.observables(means, &self.variances(means))
            })
        };
        // Replicas that are stuck in different states differ by more than their series let on.
        let stuck = |(apart, within): (Estimate, Estimate)| apart.error > SIGNIFICANT * within.error + 1e-9;
        let stuck = samples.len() == 1 && watched(&teams).into_iter().zip(watched(&bins)).any(stuck);
        let is_thermal = self.case.controls.is_thermal(self.rung);
        Point {
            temperature: self.temperature,
            estimates,
            times: times.map(|time| time * self.case.measure_every as f64),
            swap_rate: f64::NAN,
            too_short: is_thermal
                && (bins.len() < 8 || measurements < RUN_TIMES[usize::from(!from_bins)] * longest(times)),
            unsettled: is_thermal && bins.len() >= 8 && (stuck || drifts(&bins, variances)),
        }
    }
}

fn watched(blocks: &[Block]) -> Vec<Estimate> {
    jackknife(blocks, |means| WATCHED.map(|index| means[index]).into())
}

/// Whether the first quarter of a run differs from its second half.
fn drifts(bins: &[Block], variances: [f64; 2]) -> bool {
    let (early, late) = (Block::merged(&bins[..bins.len() / 4]), &bins[bins.len() / 2..]);
    let (means, late_count) = (early.means(), Block::merged(late).count);
    // An error from few bins may well be too small.
    let limit = SIGNIFICANT * (1.0 + 4.0 / late.len() as f64);
    watched(late).iter().zip(WATCHED).zip(variances).any(|((late, index), variance)| {
        let error = late.error.max((variance / late_count).sqrt()) * (1.0 + late_count / early.count).sqrt();
        (means[index] - late.value).abs() > limit * error + 1e-9
    })
}

/// Analyses a batch after so many steps.
pub fn analyse(
    case: &Case,
    design: &Design,
    step: u64,
    history: &History,
    sums: &[Moments],
    ledgers: &[Ledger],
) -> Analysis {
    let burn_in = case.settings.burn_in.min(step);
    let measurements = (step - burn_in) / case.measure_every;
    let rounds = case.settings.tempering_every.map_or(0, |every| step / every - burn_in / every);
    let ladders = design.ladders() as f64;
    let round_trips = ledgers.iter().map(|ledger| f64::from(ledger.trips)).sum::<f64>() / ladders;
    let (label, sites) = (design.layout.label(), design.layout.sites());
    let mut analysis = Analysis { label, sites, points: Vec::new(), samples: Vec::new(), round_trips };
    for (rung, total) in by_rung(design, sums).into_iter().enumerate() {
        let temperature = case.controls.temperature(rung, step.max(1));
        let series = Rung { case, design, sums, rung, temperature, measurements };
        let samples = series.samples();
        let mut point = series.point(history.bins(rung, total, measurements, design.ladders()), &samples);
        if rung + 1 < design.rungs {
            let swaps: u64 =
                (0..design.ladders()).map(|ladder| ledgers[design.slot(ladder, rung)].swaps).sum();
            point.swap_rate = swaps as f64 / (rounds as f64 * ladders);
        }
        analysis.points.push(point);
        analysis.samples.push(
            samples
                .iter()
                .map(Block::means)
                .map(|means| series.observables(&means, &means[MOMENTS..]))
                .collect(),
        );
    }
    analysis
}
