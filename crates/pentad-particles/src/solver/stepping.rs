//! From one step at which the host has something to do to the next.

use super::ParticleSolver;
use super::methods::Stretch;
use crate::engine::{Fault, StepParameters, Sums};
use pentad_core::Result;
use pentad_core::statistics::History;
use pentad_core::stopwatch::Activity;

/// The steps from one to the next multiple of an interval, counted from `first`.
fn until(step: u64, first: u64, every: u64) -> u64 {
    step.checked_sub(first).map_or_else(|| first - step, |since| every - since % every)
}

impl ParticleSolver {
    pub(super) fn time(&self, step: u64) -> f64 {
        step as f64 * self.case.dynamics.time_step
    }

    /// The parameters of steps that no [`Method`](super::methods::Method) has changed.
    pub(super) fn plain_parameters(&self) -> StepParameters<'static> {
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
            damping: 1.0,
            noise: &[0.0],
        }
    }

    /// The length of the kick that velocities get before they are measured.
    ///
    /// In BAOAB those after the Langevin step have the canonical distribution for any harmonic force, while the closing
    /// kick takes (ωΔt/2)² off their variance (Zhang et al., J. Phys. Chem. A 123 (2019) 6056). So they get none.
    pub(super) fn output_kick(&self) -> f64 {
        if self.case.dynamics.has_bath { 0.0 } else { self.state.pending_kick }
    }

    /// The same before they are shown one by one.
    pub(super) fn shown_kick(&self) -> f64 {
        if self.case.shows_open_velocities() { 0.0 } else { self.state.pending_kick }
    }

    /// The measurement of the present step, over all ranks.
    pub(super) fn sums(&mut self) -> Result<Sums> {
        self.failure.clone().map_or(Ok(()), Err)?;
        if let Some(sums) = self.sums {
            return Ok(sums);
        }
        let mut sums = self
            .engine
            .measure(&StepParameters { pending_kick: self.output_kick(), ..self.plain_parameters() })?;
        self.exchange.ranks.reduce(sums.numbers(), Sums::join)?;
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

    /// Takes at most so many steps, up to the next at which the host has something to do.
    pub(super) fn stretch(&mut self, most: u64) -> Result<()> {
        let (case, methods, step) = (&self.case, self.methods.clone(), self.step);
        let samples = [case.measure_every].into_iter().chain(case.radial.map(|radial| radial.every));
        let samples = samples.map(|every| until(step, case.dynamics.burn_in, every));
        let steps = methods.iter().map(|method| method.next_due(step)).chain(samples).fold(most, u64::min);
        let mut stretch = Stretch::new(steps, self.plain_parameters(), std::mem::take(&mut self.noise));
        methods.iter().try_for_each(|method| method.apply(self, &mut stretch))?;
        let Stretch { parameters, noise, .. } = stretch;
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
        if self.exchange.is_alone() {
            return self.engine.run(parameters, steps);
        }
        for after in 0..steps {
            let fault = self.engine.step_among_ranks(&parameters.after(after), &self.exchange)?;
            if let Some(id) = self.settle(fault)? {
                return Ok(Some(Fault { after, id }));
            }
        }
        Ok(None)
    }

    /// After a step, gives the largest id at fault on any rank. If there is none, ranks migrate particles if any must.
    pub(super) fn settle(&mut self, fault: Option<Fault>) -> Result<Option<u32>> {
        let mut flags = [u32::from(self.engine.is_stale()), fault.map_or(0, |fault| fault.id + 1)];
        self.exchange.ranks.reduce(&mut flags, |_, a, b| a.max(b))?;
        if flags == [1, 0] && !self.exchange.is_alone() {
            self.engine.migrate(&mut self.exchange)?;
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
            let _timing = self.backend.stopwatch().time(Activity::Measuring);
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
