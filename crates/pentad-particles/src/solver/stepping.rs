//! From one step at which the host has something to do to the next.

use super::thermal::Thermal;
use super::{ParticleSolver, coupling};
use crate::case::Coupling;
use crate::engine::{Fault, StepParameters, Sums};
use crate::space::axes;
use pentad_core::Result;
use pentad_core::number::elementary::exp;
use pentad_core::statistics::History;

/// The steps from one to the next multiple of an interval, counted from `first`.
fn until(step: u64, first: u64, every: u64) -> u64 {
    step.checked_sub(first).map_or_else(|| first - step, |since| every - since % every)
}

impl ParticleSolver {
    pub(super) fn time(&self, step: u64) -> f64 {
        step as f64 * self.case.dynamics.time_step
    }

    /// The parameters of steps in which neither Bussi's thermostat nor the barostat acts.
    pub(super) fn uncoupled_parameters(&self) -> StepParameters<'static> {
        let dynamics = &self.case.dynamics;
        StepParameters {
            // No time passes in a minimisation.
            step: if dynamics.tolerance.is_some() { 0 } else { self.step * dynamics.substeps },
            counter: self.state.counter,
            pending_kick: self.state.pending_kick,
            rescale: [1.0; 3],
            shift: [0.0; 3],
            opening: dynamics.kicks[0],
            closing: dynamics.kicks[1],
            time_step: dynamics.time_step,
            scale: self.state.scale,
            damping: dynamics
                .langevin
                .as_ref()
                .map_or(1.0, |langevin| exp(-dynamics.time_step / langevin.time)),
            noise: &[0.0],
        }
    }

    /// The length of the kick that velocities get before anyone sees them.
    ///
    /// In BAOAB those after the Langevin step have the canonical distribution for any harmonic force, while the closing
    /// kick takes (ωΔt/2)² off their variance (Zhang et al., J. Phys. Chem. A 123 (2019) 6056). So they get none.
    pub(super) fn output_kick(&self) -> f64 {
        if self.case.dynamics.has_bath { 0.0 } else { self.state.pending_kick }
    }

    /// The measurement of the present step, over all ranks.
    pub(super) fn sums(&mut self) -> Result<Sums> {
        self.failure.clone().map_or(Ok(()), Err)?;
        if let Some(sums) = self.sums {
            return Ok(sums);
        }
        let mut sums = self
            .engine
            .measure(&StepParameters { pending_kick: self.output_kick(), ..self.uncoupled_parameters() })?;
        self.domain.ranks.reduce(sums.numbers(), Sums::join)?;
        if sums.fault > 0.0 {
            return Err(self.diagnose(sums.fault as u32 - 1)?);
        }
        Ok(*self.sums.insert(sums))
    }

    /// The thermostat's kT at a step.
    pub(super) fn thermal(&self, step: u64) -> Result<f64> {
        let thermostat = self.case.dynamics.langevin.as_ref().or(self.case.dynamics.bussi.as_ref());
        let temperature = thermostat.map_or(Ok(0.0), |thermostat| thermostat.target.at(self.time(step)))?;
        Ok(temperature * self.case.constants.boltzmann)
    }

    /// Lets the thermostat and the barostat act if they are due, and returns the step parameters with what they do to
    /// the velocities. They leave the flow alone.
    fn couple(&mut self) -> Result<StepParameters<'static>> {
        let (case, step, counter) = (self.case.clone(), self.step, self.state.counter);
        let [bussi, barostat] = [&case.dynamics.bussi, &case.dynamics.barostat].map(|coupling| {
            coupling.as_ref().filter(|coupling: &&Coupling| step.is_multiple_of(coupling.every))
        });
        if bussi.or(barostat).is_none() {
            return Ok(self.uncoupled_parameters());
        }
        let (thermal, mut factor) = (Thermal::new(&case, &self.sums()?), 1.0);
        if let Some(thermostat) = bussi {
            factor = coupling::bussi(&case, thermostat, thermal.energy, self.thermal(step)?, counter);
        }
        if let Some(barostat) = barostat {
            factor /= self.rescale_box(barostat, factor * factor)?;
        }
        let rescale = case.dynamics.flow.stirred.map(|stirred| if stirred { 1.0 } else { factor });
        Ok(StepParameters {
            rescale,
            shift: axes(|axis| (1.0 - factor) * thermal.flow[axis]),
            ..self.uncoupled_parameters()
        })
    }

    /// Takes at most so many steps, up to the next at which the host has something to do.
    pub(super) fn stretch(&mut self, most: u64) -> Result<()> {
        let (case, step) = (self.case.clone(), self.step);
        let (dynamics, burn_in) = (&case.dynamics, case.dynamics.burn_in);
        let couplings =
            dynamics.bussi.iter().chain(&dynamics.barostat).map(|coupling| until(step, 0, coupling.every));
        let samples = [case.measure_every].into_iter().chain(case.radial.map(|radial| radial.every));
        let mut steps =
            couplings.chain(samples.map(|every| until(step, burn_in, every))).fold(most, u64::min);
        let mut parameters = self.couple()?;
        if dynamics.tolerance.is_some() {
            let sums = self.sums()?;
            let [rescale, opening, time_step] = self.state.fire.step(&case, &sums);
            (parameters, steps) =
                (StepParameters { rescale: [rescale; 3], opening, time_step, ..parameters }, 1);
        }
        let mut noise = std::mem::take(&mut self.noise);
        let is_ramp = dynamics.langevin.as_ref().is_some_and(|langevin| langevin.target.varies());
        steps = if is_ramp { steps.min(StepParameters::LONGEST_RAMP as u64) } else { steps };
        noise.clear();
        for ahead in 0..if is_ramp { steps } else { 1 } {
            noise
                .push(((1.0 - parameters.damping * parameters.damping) * self.thermal(step + ahead)?).sqrt());
        }
        let fault = self.run(&StepParameters { noise: &noise, ..parameters }, steps)?;
        let taken = fault.map_or(steps, |fault| fault.after);
        (self.step, self.state.counter) = (step + taken, self.state.counter + taken);
        (self.state.pending_kick, self.sums, self.noise) = (parameters.closing, None, noise);
        match fault {
            Some(fault) => Err(self.diagnose(fault.id)?),
            None => self.sample(),
        }
    }

    /// Steps all ranks together. They agree after each step on whether to migrate particles.
    fn run(&mut self, parameters: &StepParameters<'_>, steps: u64) -> Result<Option<Fault>> {
        if self.domain.is_alone() {
            return self.engine.run(parameters, steps);
        }
        for after in 0..steps {
            let fault = self.engine.step_among_ranks(&parameters.after(after), &self.domain)?;
            if let Some(id) = self.settle(fault)? {
                return Ok(Some(Fault { after, id }));
            }
        }
        Ok(None)
    }

    /// After a step, gives the largest id at fault on any rank. If there is none, ranks migrate particles if any must.
    pub(super) fn settle(&mut self, fault: Option<Fault>) -> Result<Option<u32>> {
        let mut flags = [u32::from(self.engine.is_stale()), fault.map_or(0, |fault| fault.id + 1)];
        self.domain.ranks.reduce(&mut flags, |_, a, b| a.max(b))?;
        if flags == [1, 0] && !self.domain.is_alone() {
            self.engine.migrate(&mut self.domain)?;
        }
        Ok(flags[1].checked_sub(1))
    }

    /// Feeds the observers that are due.
    pub(super) fn sample(&mut self) -> Result<()> {
        if self.case.dynamics.tolerance.is_some() {
            return self.look_for_minimum();
        }
        let (step, burn_in, scale) = (self.step, self.case.dynamics.burn_in, self.state.scale);
        let is_due = |every: u64| step > burn_in && (step - burn_in).is_multiple_of(every);
        if step == burn_in {
            self.reload(|particle| particle.reset_displacement(scale))?;
        }
        if is_due(self.case.measure_every) && !self.case.has_tracers() {
            let sums = self.sums()?;
            let sample = self.sample_of(&sums);
            self.state.averages.get_or_insert_with(|| History::new(sample.len())).push(&sample);
        }
        self.case
            .radial
            .filter(|radial| is_due(radial.every))
            .map_or(Ok(()), |radial| self.sample_structure(radial))
    }

    pub(super) fn look_for_minimum(&mut self) -> Result<()> {
        if let Some(tolerance) = self.case.dynamics.tolerance {
            self.state.fire.has_converged = self.sums()?.largest[0].sqrt() <= tolerance;
        }
        Ok(())
    }
}
