//! What a temperature asks of a case.

use super::Case;
use super::frame::{Frame, positive};
use crate::noise::Noise;
use crate::settings::Fluid;
use pentad_core::random::{Key, Purpose};
use pentad_core::report::significant;
use pentad_core::solver::Context;
use pentad_core::{Error, Result};

const KEY: &str = "fluid.temperature";

/// The highest kT in lattice units. The density then varies by 3%, and the kinetic temperature is within 1%.
const HOTTEST: f64 = 3e-4;

/// The highest Reynolds number of a cell's thermal motion. In a liquid it is below 1 down to the size of a molecule.
const MOST_REYNOLDS: f64 = 1e3;

/// The root of the variance of a cell's velocity along one axis, in the case's units, if the fluid has a temperature.
pub fn thermal_speed(fluid: &Fluid, frame: &Frame) -> Result<Option<f64>> {
    let Some(temperature) = fluid.temperature.filter(|&temperature| temperature != 0.0) else {
        return Ok(None);
    };
    let volume = frame.spacing.powi(frame.lattice.dimensions() as i32);
    let mass = positive("fluid.density", fluid.density.unwrap_or(1.0))? * volume;
    let speed = (positive(KEY, temperature)? / mass).sqrt();
    if fluid.size.is_some()
        && fluid.viscosity.is_some_and(|nu| nu > 0.0 && speed * frame.spacing > MOST_REYNOLDS * nu)
    {
        let message = format!(
            "would shake each cell at a speed of {}, which the viscosity cannot damp",
            significant(speed, 3)
        );
        return Err(Error::input(message)
            .at(KEY)
            .with_remedy("give kT, which is an energy: 300 K are 4.14e-21 J"));
    }
    Ok(Some(speed))
}

impl Case {
    /// The noise of the case, if it has a temperature.
    pub(super) fn choose_noise(&self, context: &Context) -> Result<Option<Noise>> {
        let Some(speed) = thermal_speed(&self.settings, &self.frame)? else { return Ok(None) };
        let collision = self.collision;
        if !collision.allows_noise() {
            let message = format!(
                "cannot be kept by collision = \"{}\", whose rates the noise does not fit",
                collision.name()
            );
            return Err(Error::input(message).at(KEY).with_remedy("use collision = \"trt\""));
        }
        let temperature = (speed / self.units.velocity()).powi(2);
        if temperature > HOTTEST * (1.0 + 1e-12) {
            let most = significant(self.settings.temperature.unwrap_or(0.0) * HOTTEST / temperature, 3);
            let cure = if self.settings.size.is_some() {
                self.slower()
            } else {
                "give fluid.size, so that Pentad chooses the time step"
            };
            let message =
                format!("is {} in lattice units, and the limit is {HOTTEST}", significant(temperature, 3));
            return Err(Error::input(message).at(KEY).with_remedy(format!("give at most {most}, or {cure}")));
        }
        if self.faces.iter().any(|face| face.is_open()) {
            return Err(Error::input(
                "cannot be kept at a pressure face or an outflow, which has no fluctuations",
            )
            .at(KEY)
            .with_remedy("make those faces periodic, and drive the flow by fluid.force"));
        }
        if context.until_steady.is_some() {
            return Err(Error::input("a fluid with a temperature never comes to rest")
                .at("run.until_steady")
                .with_remedy("give run.steps or run.time; the means leave out the transient"));
        }
        let start = [context.start_digest as u32, (context.start_digest >> 32) as u32, 0];
        Ok(Some(Noise { temperature, key: Key::new(context.seed, Purpose::FluidNoise, start) }))
    }
}
