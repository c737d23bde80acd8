//! The methods' actions on the host: all of them for a CPU or among ranks, and otherwise the first of each batch.

use super::ParticleSolver;
use crate::batch::Stop;
use crate::methods::barostat::{self, PROBE_STRETCH};
use crate::methods::{Formula, Measured, Stiffness, Variables};
use crate::step::StepParameters;
use crate::sums::Sums;
use pentad_core::{Error, Result};

impl ParticleSolver {
    /// Gives a stop the methods that are due so many steps ahead, with their inputs.
    pub(super) fn prepare_methods(&self, ahead: u64, stop: &mut Stop) -> Result<()> {
        let (step, counter) = (self.step + ahead, self.state.counter + ahead);
        for (index, method) in
            self.methods.iter().enumerate().filter(|(_, method)| step.is_multiple_of(method.every()))
        {
            stop.inputs[index] = method.prepare(&self.case, step, counter)?;
            stop.tasks |= 1 << index | if method.probes(step) { Stop::PROBE } else { 0 };
        }
        Ok(())
    }

    /// Lets the methods that are due act, and gives the variables of the next step.
    pub(super) fn apply_methods(&mut self) -> Result<Variables<f64>> {
        let (stiffness, fire) = (self.state.stiffness.numbers(), self.state.fire.numbers());
        let (mut variables, mut stop) =
            (Variables { stiffness, fire, ..Variables::of(&self.plain_parameters()) }, Stop::default());
        self.prepare_methods(0, &mut stop)?;
        if !stop.has(Stop::METHODS) {
            return Ok(variables);
        }
        let (case, sums) = (self.case.clone(), self.sums()?);
        let rescales =
            case.dynamics.barostat.as_ref().is_some_and(|barostat| self.step.is_multiple_of(barostat.every));
        let is_probed = stop.has(Stop::PROBE) || (rescales && self.state.stiffness.is_unknown());
        let stretched = if is_probed { self.stretched_sums()? } else { sums };
        let [sums, stretched] =
            [sums, stretched].map(|sums| move |index: usize| bytemuck::cast_slice(&[sums])[index]);
        let now = Measured::new(&case, &|number| number, self.space.lengths, &sums, (is_probed, &stretched));
        for (index, method) in self.methods.iter().enumerate().filter(|&(index, _)| stop.has(1 << index)) {
            Formula::<f64>::act(&**method, &now, stop.inputs[index], &mut variables);
        }
        barostat::check_stability(&case, self.step, &variables)?;
        self.remember(&variables);
        if barostat::has_left_band(variables.scale) {
            self.rewrite_coordinates()?;
        }
        Ok(Variables { scale: self.state.scale, ..variables })
    }

    /// Keeps what the methods remember, and the box that they have left.
    pub(super) fn remember(&mut self, variables: &Variables<f64>) {
        (self.state.scale, self.state.stiffness) =
            (variables.scale, Stiffness::from_numbers(variables.stiffness));
        self.state.fire.set_numbers(variables.fire);
    }

    fn stretched_sums(&mut self) -> Result<Sums> {
        let scale = self.state.scale * (1.0 + PROBE_STRETCH);
        let mut sums = self.engine.measure(&StepParameters { scale, ..self.plain_parameters() })?;
        self.exchange.ranks.reduce(sums.numbers(), Sums::join).map(|()| sums)
    }

    /// Loads the particles into a box of the present size, whose scale is 1.
    fn rewrite_coordinates(&mut self) -> Result<()> {
        let (step, scale) = (self.step, self.state.scale);
        self.space = self.case.space(self.lengths()).map_err(|error| {
            Error::failure(format!("at step {step}, {}", error.message()))
                .with_remedy("choose a pressure that the particles can hold")
        })?;
        (self.state.lengths, self.state.scale) = (self.space.lengths, 1.0);
        self.reload(|particle| particle.position = particle.position.map(|coordinate| scale * coordinate))
    }
}
