//! Stochastic cell rescaling (Bernetti and Bussi, J. Chem. Phys. 153 (2020) 114107), and the stiffness that sets
//! its rate.
//!
//! Two bulk moduli matter. The isothermal one sets how fast the volume relaxes. The affine one, with which the
//! pressure answers before any particle has moved, limits how far one rescaling may go. They are about equal in a
//! crystal or an atomic gas, and far apart with stiff bonds.

use super::{Method, ParticleSolver, Stretch};
use crate::case::{Relaxation, SCALE_BAND};
use crate::engine::{StepParameters, Sums};
use crate::solver::{Draws, Thermal, observables};
use pentad_core::number::elementary::{exp, ln};
use pentad_core::random::Purpose;
use pentad_core::report::significant;
use pentad_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// The rescalings between measurements of the affine modulus, and the stretch of the sides that measures it.
const PROBE_EVERY: u64 = 10;
const PROBE_STRETCH: f64 = 1e-3;

/// The largest share of the pressure's excess that one rescaling takes away. From 2 on, the volume would oscillate.
const LARGEST_GAIN: f64 = 0.15;

/// The share up to which the case's own compressibility is followed.
const LARGEST_GIVEN_GAIN: f64 = 0.5;

/// The rescalings of the first epoch.
const FIRST_EPOCH: f64 = 32.0;

pub struct Barostat(pub Relaxation);

impl Method for Barostat {
    fn next_due(&self, step: u64) -> u64 {
        self.0.next_due(step)
    }

    fn apply(&self, solver: &mut ParticleSolver, stretch: &mut Stretch) -> Result<()> {
        if solver.step.is_multiple_of(self.0.every) {
            let (sums, factor) = (solver.sums()?, stretch.thermal_factor);
            let growth = solver.rescale_box(&self.0, factor * factor)?;
            stretch.set_thermal_factor(&solver.case, Thermal::new(&solver.case, &sums).flow, factor / growth);
            stretch.parameters.scale = solver.state.scale;
        }
        Ok(())
    }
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
    fn take_affine(&mut self, modulus: f64) {
        self.latest = modulus;
        if self.affine == 0.0 {
            (self.softness, self.epoch) = (1.0, FIRST_EPOCH);
        }
        if !(self.affine / 3.0..=3.0 * self.affine).contains(&modulus) {
            self.affine = modulus;
        }
    }

    /// The slope of the pressure against ln V is minus the isothermal modulus, both along a relaxation and among
    /// the fluctuations of equilibrium.
    fn take_sample(&mut self, log_volume: f64, pressure: f64) {
        if self.sums[0] == 0.0 {
            self.first = [log_volume, pressure];
        }
        let (x, y) = (log_volume - self.first[0], pressure - self.first[1]);
        self.sums.iter_mut().zip([1.0, x, y, x * x, x * y]).for_each(|(sum, term)| *sum += term);
        let [count, x, y, xx, xy] = self.sums;
        if count < self.epoch {
            return;
        }
        let softness = (x * y - count * xy) / (count * xx - x * x) / self.latest;
        if softness.is_finite() {
            self.softness = softness.clamp(1e-3, 1.0);
        }
        (self.affine, self.epoch, self.sums) = (self.latest, 2.0 * self.epoch, [0.0; 5]);
    }

    /// The change of ln V for a unit of excess pressure, in an interval that is this share of the coupling time.
    fn mobility(&mut self, share: f64, compressibility: Option<f64>) -> f64 {
        match compressibility.map(|compressibility| compressibility * share) {
            Some(given) if given * self.affine <= LARGEST_GIVEN_GAIN => given,
            None if self.affine == 0.0 => 0.0,
            given => {
                self.has_overruled |= given.is_some();
                (share / self.softness).min(LARGEST_GAIN) / self.affine
            }
        }
    }
}

impl ParticleSolver {
    /// −V ∂p/∂V under a stretch of all distances, at a constant temperature. It is kept above the pressures at hand,
    /// since it passes through 0 in a stretched solid, and is tiny in a gas that is about to be compressed.
    fn affine_modulus(&mut self, sums: &Sums, thermal_pressure: f64, target: f64) -> Result<f64> {
        let parameters =
            StepParameters { scale: self.state.scale * (1.0 + PROBE_STRETCH), ..self.plain_parameters() };
        let mut stretched = self.engine.measure(&parameters)?;
        self.exchange.ranks.reduce(stretched.numbers(), Sums::join)?;
        let (case, dimensions) = (&self.case, self.space.dimensions);
        let pressure = |sums: &Sums, volume: f64| {
            let virial = sums.virial[..3].iter().sum::<f64>() / dimensions as f64;
            (virial + case.tail.pressure / volume) / volume * case.constants.pressure
        };
        let (volume, growth) = (self.volume(), (1.0 + PROBE_STRETCH).powi(dimensions as i32));
        let (before, after) = (pressure(sums, volume), pressure(&stretched, growth * volume));
        let modulus = ((before - after) / ln(growth)).abs() + f64::from(case.start.count) * thermal_pressure;
        // The stretch may take a FENE bond past its limit.
        let modulus = if modulus.is_finite() { modulus } else { self.state.stiffness.latest };
        Ok(modulus.max(before.abs()).max(target.abs()))
    }

    /// Rescales the box, and gives the factor on its sides. The thermostat is about to multiply the kinetic energy
    /// by `heating`.
    fn rescale_box(&mut self, barostat: &Relaxation, heating: f64) -> Result<f64> {
        let (case, step, sums) = (self.case.clone(), self.step, self.sums()?);
        let (pressure, target) =
            (observables::pressure(&case, self.stress(&sums, heating)), barostat.target.at(self.time(step))?);
        let (volume, given) = (self.volume(), case.dynamics.compressibility);
        let thermal_pressure = self.thermal(step)? / volume * case.constants.pressure;
        if (step / barostat.every).is_multiple_of(PROBE_EVERY) || self.state.stiffness.affine == 0.0 {
            let modulus = self.affine_modulus(&sums, thermal_pressure, target)?;
            self.state.stiffness.take_affine(modulus);
        }
        self.state.stiffness.take_sample(ln(volume), pressure);
        let share = barostat.every as f64 * case.dynamics.time_step / barostat.time;
        let mobility = self.state.stiffness.mobility(share, given);
        let deviation = (2.0 * mobility * thermal_pressure).sqrt();
        // Far from the target, the stiffness must not change much between two measurements.
        let longest = if given.is_some() { f64::INFINITY } else { 0.02 + 3.0 * deviation };
        let noise = Draws::new(case.seed, Purpose::Barostat, self.state.counter).normal();
        let strain = (mobility * (pressure - target)).clamp(-longest, longest) + deviation * noise;
        if strain.abs() > 1.0 {
            let [pressure, target] = [pressure, target].map(|pressure| significant(pressure, 4));
            let message = format!(
                "at step {step}, the pressure is {pressure} and not {target}, which makes the barostat unstable"
            );
            return Err(Error::failure(message)
                .with_remedy("lengthen its coupling_time, or equilibrate at constant volume first"));
        }
        let stretch = exp(strain / self.space.dimensions as f64);
        self.state.scale *= stretch;
        if (self.state.scale - 1.0).abs() > SCALE_BAND {
            let scale = self.state.scale;
            self.space = case.space(self.lengths()).map_err(|error| {
                Error::failure(format!("at step {step}, {}", error.message()))
                    .with_remedy("choose a pressure that the particles can hold")
            })?;
            (self.state.lengths, self.state.scale) = (self.space.lengths, 1.0);
            self.reload(|particle| {
                particle.position = particle.position.map(|coordinate| scale * coordinate)
            })?;
        }
        Ok(stretch)
    }
}
