//! Stochastic cell rescaling (Bernetti and Bussi, J. Chem. Phys. 153 (2020) 114107), and the stiffness that sets
//! its rate.
//!
//! Two bulk moduli matter. The isothermal one sets how fast the volume relaxes. The affine one, with which the
//! pressure answers before any particle has moved, limits how far one rescaling may go. They are about equal in a
//! crystal or an atomic gas, and far apart with stiff bonds.

use super::{Draws, Formula, Inputs, Measured, Method, Variables, at_least, at_most, thermal_energy};
use crate::case::{Case, Relaxation, SCALE_BAND};
use crate::thermal::mean_diagonal;
use pentad_core::number::Real;
use pentad_core::number::elementary::{exp, ln, powi};
use pentad_core::random::Purpose;
use pentad_core::report::significant;
use pentad_core::{Error, Result};
use serde::{Deserialize, Serialize};
use std::ops::Mul;

/// The rescalings between measurements of the affine modulus, and the stretch of the sides that measures it.
const PROBE_EVERY: u64 = 10;
pub const PROBE_STRETCH: f64 = 1e-3;

/// The largest share of the pressure's excess that one rescaling takes away. From 2 on, the volume would oscillate.
const LARGEST_GAIN: f64 = 0.15;

/// The share up to which the case's own compressibility is followed.
const LARGEST_GIVEN_GAIN: f64 = 0.5;

/// The rescalings of the first epoch.
const FIRST_EPOCH: f64 = 32.0;

pub struct Barostat(pub Relaxation);

impl Method for Barostat {
    fn every(&self) -> u64 {
        self.0.every
    }

    fn prepare(&self, case: &Case, step: u64, counter: u64) -> Result<Inputs> {
        let target = self.0.target.at(step as f64 * case.dynamics.time_step)?;
        Ok([target, thermal_energy(case, step)?, Draws::new(case.seed, Purpose::Barostat, counter).normal()])
    }

    fn probes(&self, step: u64) -> bool {
        (step / self.0.every).is_multiple_of(PROBE_EVERY)
    }
}

impl<R: Real> Formula<R> for Barostat {
    /// Rescales the box. The host is needed to rewrite the coordinates, and to have a first stiffness measured.
    fn act(&self, now: &Measured<'_, R>, inputs: Inputs<R>, variables: &mut Variables<R>) -> R::Mask {
        let (&Measured { case, constant, probe: (is_probed, _), .. }, [target, thermal, noise]) =
            (now, inputs);
        let (lit, dimensions, factor) =
            (|number| target.lit(number), case.start.dimensions, variables.thermal_factor);
        let volume =
            now.lengths[..dimensions].iter().map(|&side| side * variables.scale).fold(lit(1.0), Mul::mul);
        let pressure = mean_diagonal(
            case,
            now.thermal.stress(case, constant, now.virial, volume, variables.heating(now)),
        );
        let thermal_pressure = thermal / volume * constant(case.constants.pressure);

        let mut stiffness = Estimator::new(variables.stiffness);
        let lacks_probe = stiffness.affine.equal(lit(0.0)) & !is_probed;
        stiffness
            .take_affine(is_probed, affine_modulus(now, volume, thermal_pressure, target, stiffness.latest));
        stiffness.take_sample(ln(volume), pressure);
        let (share, given) =
            (self.0.every as f64 * case.dynamics.time_step / self.0.time, case.dynamics.compressibility);
        let mobility = stiffness.mobility(constant(share), given.map(constant));

        let deviation = (lit(2.0) * mobility * thermal_pressure).sqrt();
        // Far from the target, the stiffness must not change much between two measurements.
        let longest = if given.is_some() { lit(f64::INFINITY) } else { lit(0.02) + lit(3.0) * deviation };
        let strain = at_most(at_least(mobility * (pressure - target), -longest), longest) + deviation * noise;
        let stretch = exp(strain / lit(dimensions as f64));
        variables.set_thermal_factor(now, factor / stretch);
        (variables.scale, variables.stiffness) = (variables.scale * stretch, stiffness.numbers());
        (variables.pressure, variables.strain) = (pressure, strain);
        lacks_probe | has_left_band(variables.scale)
    }
}

/// Whether the particles must be loaded again, in a box of the present size.
pub fn has_left_band<R: Real>(scale: R) -> R::Mask {
    scale.lit(SCALE_BAND).less((scale - scale.lit(1.0)).abs())
}

/// Fails if the last rescaling was too large to mean anything. Such a one also leaves the band.
pub fn check_stability(case: &Case, step: u64, variables: &Variables<f64>) -> Result<()> {
    let Some(barostat) = case.dynamics.barostat.as_ref().filter(|_| variables.strain.abs() > 1.0) else {
        return Ok(());
    };
    let target = barostat.target.at(step as f64 * case.dynamics.time_step)?;
    let [pressure, target] = [variables.pressure, target].map(|pressure| significant(pressure, 4));
    let message = format!(
        "at step {step}, the pressure is {pressure} and not {target}, which makes the barostat unstable"
    );
    Err(Error::failure(message)
        .with_remedy("lengthen its coupling_time, or equilibrate at constant volume first"))
}

fn is_finite<R: Real>(number: R) -> R::Mask {
    number.abs().less(number.lit(f64::INFINITY))
}

/// −V ∂p/∂V under a stretch of all distances, at a constant temperature. It is kept above the pressures at hand,
/// since it passes through 0 in a stretched solid, and is tiny in a gas that is about to be compressed.
fn affine_modulus<R: Real>(now: &Measured<'_, R>, volume: R, thermal_pressure: R, target: R, latest: R) -> R {
    let &Measured { case, constant, virial, probe: (_, stretched), .. } = now;
    let (tail, unit) = (constant(case.tail.pressure), constant(case.constants.pressure));
    let pressure = |virial, volume: R| (mean_diagonal(case, virial) + tail / volume) / volume * unit;
    let growth = powi(1.0 + PROBE_STRETCH, case.start.dimensions as i32);
    let (before, after) = (pressure(virial, volume), pressure(stretched, volume.lit(growth) * volume));
    let modulus = ((before - after) / volume.lit(ln(growth))).abs()
        + constant(case.start.count.into()) * thermal_pressure;
    // The stretch may take a FENE bond past its limit.
    at_least(at_least(R::select(is_finite(modulus), modulus, latest), before.abs()), target.abs())
}

/// What the barostat has measured. It is part of the checkpoint format.
///
/// A rate that followed the state would bias the volume's distribution. So it is renewed only after epochs that
/// double in length, or when the matter has become three times as stiff or as soft.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Stiffness {
    /// The affine modulus that is in use, and the latest measurement of it.
    affine: f64,
    latest: f64,
    /// The isothermal modulus over the affine one.
    softness: f64,
    /// The length of this epoch, and its first ln V and pressure.
    epoch: f64,
    first: [f64; 2],
    /// With x and y for the changes of those two: the sums of 1, x, y, x² and xy.
    sums: [f64; 5],
    /// Whether the case's compressibility would have been unstable.
    pub has_overruled: bool,
}

impl Stiffness {
    /// Whether there is no affine modulus yet, so that the next rescaling must measure one.
    pub fn is_unknown(&self) -> bool {
        self.affine == 0.0
    }

    pub fn numbers(&self) -> [f64; 12] {
        let &Self { affine, latest, softness, epoch, first, sums, has_overruled } = self;
        Estimator { affine, latest, softness, epoch, first, sums, has_overruled: has_overruled.into() }
            .numbers()
    }

    pub fn from_numbers(numbers: [f64; 12]) -> Self {
        let Estimator { affine, latest, softness, epoch, first, sums, has_overruled } =
            Estimator::new(numbers);
        Self { affine, latest, softness, epoch, first, sums, has_overruled: has_overruled != 0.0 }
    }
}

/// The [`Stiffness`] in a formula.
struct Estimator<R> {
    affine: R,
    latest: R,
    softness: R,
    epoch: R,
    first: [R; 2],
    sums: [R; 5],
    has_overruled: R,
}

impl<R: Real> Estimator<R> {
    fn new([affine, latest, softness, epoch, x, y, sums @ .., has_overruled]: [R; 12]) -> Self {
        Self { affine, latest, softness, epoch, first: [x, y], sums, has_overruled }
    }

    fn numbers(&self) -> [R; 12] {
        let &Self {
            affine,
            latest,
            softness,
            epoch,
            first: [a, b],
            sums: [count, x, y, xx, xy],
            has_overruled,
        } = self;
        [affine, latest, softness, epoch, a, b, count, x, y, xx, xy, has_overruled]
    }

    fn take_affine(&mut self, is_measured: R::Mask, modulus: R) {
        let lit = |number| modulus.lit(number);
        let is_first = is_measured & self.affine.equal(lit(0.0));
        let has_changed = modulus.less(self.affine / lit(3.0)) | (lit(3.0) * self.affine).less(modulus);
        self.latest = R::select(is_measured, modulus, self.latest);
        self.softness = R::select(is_first, lit(1.0), self.softness);
        self.epoch = R::select(is_first, lit(FIRST_EPOCH), self.epoch);
        self.affine = R::select(is_measured & has_changed, modulus, self.affine);
    }

    /// The slope of the pressure against ln V is minus the isothermal modulus, both along a relaxation and among
    /// the fluctuations of equilibrium.
    fn take_sample(&mut self, log_volume: R, pressure: R) {
        let lit = |number| pressure.lit(number);
        let begins = self.sums[0].equal(lit(0.0));
        self.first =
            [R::select(begins, log_volume, self.first[0]), R::select(begins, pressure, self.first[1])];
        let (x, y) = (log_volume - self.first[0], pressure - self.first[1]);
        self.sums.iter_mut().zip([lit(1.0), x, y, x * x, x * y]).for_each(|(sum, term)| *sum = *sum + term);
        let [count, x, y, xx, xy] = self.sums;
        let ends = !count.less(self.epoch);
        let softness = (x * y - count * xy) / (count * xx - x * x) / self.latest;
        let bounded = at_most(at_least(softness, lit(1e-3)), lit(1.0));
        self.softness = R::select(ends & is_finite(softness), bounded, self.softness);
        self.affine = R::select(ends, self.latest, self.affine);
        self.epoch = R::select(ends, lit(2.0) * self.epoch, self.epoch);
        self.sums = self.sums.map(|sum| R::select(ends, lit(0.0), sum));
    }

    /// The change of ln V for a unit of excess pressure, in an interval that is this share of the coupling time.
    fn mobility(&mut self, share: R, compressibility: Option<R>) -> R {
        let lit = |number| share.lit(number);
        let measured = at_most(share / self.softness, lit(LARGEST_GAIN)) / self.affine;
        let Some(given) = compressibility.map(|compressibility| compressibility * share) else {
            return R::select(self.affine.equal(lit(0.0)), lit(0.0), measured);
        };
        let overrules = lit(LARGEST_GIVEN_GAIN).less(given * self.affine);
        self.has_overruled = R::select(overrules, lit(1.0), self.has_overruled);
        R::select(overrules, measured, given)
    }
}
