//! Random Fourier modes on the velocity of an inlet, after Kraichnan (Phys. Fluids 13, 22).
//!
//! The modes have no divergence, and the mean flow carries them through the face. They become part of the face's formula, so every
//! device and rank evaluates them as it does any other.

use super::Case;
use super::faces::Condition;
use super::frame::{Frame, positive};
use super::quantity::{Quantity, Resolver};
use pentad_core::random::{Key, Purpose};
use pentad_core::report::significant;
use pentad_core::shape::dot;
use pentad_core::{Assumption, Error, Result};
use pentad_io::value::Value;
use std::f64::consts::TAU;

const KEY: &str = "fluid.inflow_turbulence";
const MODES: usize = 24;
const HIGHEST_INTENSITY: f64 = 0.3;

/// The least integral length and the shortest wave, in cells.
const SHORTEST: [f64; 2] = [4.0, 6.0];

/// The default and the greatest integral length, as shares of the face's longest side.
const SHARES: [f64; 2] = [0.1, 0.5];

/// A wave in lattice units.
struct Mode {
    wave: [f64; 3],
    amplitude: [f64; 3],
    phase: f64,
}

/// Modes with the spectrum k⁴ exp(−k²L²/π) in 3D, whose components' variances have a mean of 1. Along the face each fits the
/// domain and is not constant, so that they bring no net flux.
fn modes(frame: &Frame, across: usize, length: f64, key: &Key) -> Vec<Mode> {
    let draw = |number: u32| {
        let uniform =
            |part: u32| key.draw([number, part, 0, 0]).map(|word| (f64::from(word) + 0.5) / 2f64.powi(32));
        let normal = |part: u32| {
            let (radii, angles) = (uniform(part), uniform(part + 1));
            frame
                .lattice
                .embed(&[0, 1, 2].map(|a| (-2.0 * radii[a].ln()).sqrt() * (TAU * angles[a]).cos()), 0.0)
        };
        let (drawn, direction) = (normal(0).map(|part| part * TAU.sqrt() / (2.0 * length)), normal(2));
        let fitted = |axis: usize, side: f64| {
            if axis == across { drawn[axis] } else { (drawn[axis] * side / TAU).round() * TAU / side }
        };
        let wave = [0, 1, 2].map(|axis| fitted(axis, frame.cells[axis] as f64));
        let square = [0, 1, 2].map(|a| direction[a] - wave[a] * dot(wave, direction) / dot(wave, wave));
        let amplitude = square.map(|part| part * (dot(wave, wave) / dot(square, square)).sqrt());
        Mode { wave, amplitude, phase: TAU * uniform(4)[0] }
    };
    let suits = |mode: &Mode| {
        (0..3).any(|axis| axis != across && mode.wave[axis] != 0.0)
            && dot(mode.wave, mode.wave).sqrt() <= TAU / SHORTEST[1]
    };
    let mut modes = Vec::from_iter((0..).map(draw).filter(suits).take(MODES));
    let variance = modes.iter().map(|mode| dot(mode.amplitude, mode.amplitude)).sum::<f64>()
        / (2 * frame.lattice.dimensions()) as f64;
    modes.iter_mut().for_each(|mode| mode.amplitude = mode.amplitude.map(|part| part / variance.sqrt()));
    modes
}

/// One component of the modes as a formula, where they cross a face at `drift` cells in a unit of time.
fn formula(frame: &Frame, modes: &[Mode], [across, component]: [usize; 2], drift: f64) -> String {
    let term = |mode: &Mode| {
        let along = frame
            .lattice
            .axes()
            .iter()
            .zip(["i", "j", "k"])
            .filter(|&(&axis, _)| axis != across && mode.wave[axis] != 0.0);
        let along: String =
            along.map(|(&axis, index)| format!(" + ({:e})*{index}", mode.wave[axis])).collect();
        format!(
            "({:e})*cos({:e} - ({:e})*t{along})",
            mode.amplitude[component],
            mode.phase,
            mode.wave[across] * drift
        )
    };
    Vec::from_iter(modes.iter().map(term)).join(" + ")
}

fn refusal<T>(key: &str, message: String, remedy: &str) -> Result<T> {
    Err(Error::input(message).at(format!("{KEY}{key}")).with_remedy(remedy))
}

impl Case {
    /// The velocity of a face without any turbulence, if it has one.
    pub fn mean_velocity(&self, face: usize) -> Option<&[Quantity; 3]> {
        match (&self.mean_inflow, &self.faces[face]) {
            (Some((turbulent, mean)), _) if *turbulent == face => Some(mean),
            (_, Condition::Velocity(velocity)) => Some(velocity),
            _ => None,
        }
    }

    /// Adds any turbulence to the `inflow`: a face and its mean velocity. The scales and the checks of the case are those of the mean.
    pub(super) fn add_inflow_turbulence(
        &mut self,
        inflow: Option<(usize, [f64; 3])>,
        resolver: Resolver<'_>,
        seed: u64,
    ) -> Result<()> {
        let (Some(given), frame) = (&self.settings.inflow_turbulence, &self.frame) else { return Ok(()) };
        let enters = |&(face, mean): &(usize, [f64; 3])| (mean[face / 2] > 0.0) == (face % 2 == 0);
        let inlet = inflow.filter(enters).filter(|_| self.faces.iter().any(Condition::is_open));
        let Some(((face, mean), velocity)) =
            inlet.and_then(|inlet| Some((inlet, self.mean_velocity(inlet.0)?)))
        else {
            return refusal(
                "",
                "needs a velocity face that the fluid enters by, and an open one".into(),
                "give the outlet \"outflow\"",
            );
        };
        if self.until_steady.is_some() {
            return refusal(
                "",
                "keeps the flow from the steady state of run.until_steady".into(),
                "give only run.time or run.steps",
            );
        }
        if self.sponge.is_some_and(|sponge| sponge.faces[face]) {
            return refusal(
                "",
                "would be absorbed by the sponge layer at the inlet".into(),
                "leave that face out of fluid.sponge.faces",
            );
        }
        if !(given.intensity > 0.0 && given.intensity <= HIGHEST_INTENSITY) {
            let message =
                format!("is {}, but must be above 0 and at most {HIGHEST_INTENSITY}", given.intensity);
            return refusal(".intensity", message, "give a share, such as 0.05 for 5%");
        }
        let side =
            (0..3).filter(|&axis| axis != face / 2).map(|axis| frame.cells[axis] as f64).fold(0.0, f64::max);
        let length = given.length.map(|length| positive(&format!("{KEY}.length"), length)).transpose()?;
        let length = length.map_or((SHARES[0] * side).max(SHORTEST[0]), |length| length / frame.spacing);
        if !(SHORTEST[0] * (1.0 - 1e-9)..=SHARES[1] * side).contains(&length) {
            let message = format!(
                "is {} cells, but must be at least {} cells and at most half of the inlet",
                significant(length, 3),
                SHORTEST[0]
            );
            return refusal(".length", message, "change it, or use more cells");
        }
        let [Some(x), Some(y), Some(z)] = velocity.each_ref().map(Quantity::text) else {
            return refusal(
                "",
                "cannot be added to a velocity from an array".into(),
                "give the inflow by numbers or formulas",
            );
        };
        let (texts, mut turbulent) = ([x, y, z], velocity.clone());
        let modes = modes(frame, face / 2, length, &Key::new(seed, Purpose::FluidNoise, [u32::MAX; 3]));
        for &axis in frame.lattice.axes() {
            let eddies = formula(frame, &modes, [face / 2, axis], mean[face / 2] / frame.spacing);
            let text = format!("({}) + {:e}*({})*({eddies})", texts[axis], given.intensity, texts[face / 2]);
            turbulent[axis] = resolver.scalar(&velocity[axis].key, &Value::Expression(text))?;
        }
        let assumed = format!(
            "the inflow's eddies have an integral length of {}",
            significant(length * frame.spacing, 4)
        );
        self.mean_inflow = Some((face, velocity.clone()));
        self.assumptions
            .extend(given.length.is_none().then(|| Assumption::new(format!("{KEY}.length"), assumed)));
        self.faces[face] = Condition::Velocity(turbulent);
        Ok(())
    }
}
