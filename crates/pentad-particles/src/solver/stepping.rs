//! From one step at which the host has something to do to the next.

use super::ParticleSolver;
use crate::engine::Fault;
use crate::methods::langevin;
use crate::step::StepParameters;
use crate::sums::Sums;
use pentad_core::Result;
use pentad_core::solver::Reporter;
use pentad_core::statistics::History;
use pentad_core::stopwatch::Activity;

/// The steps from one to the next multiple of an interval, counted from `first`.
fn until(step: u64, first: u64, every: u64) -> u64 {
    step.checked_sub(first).map_or_else(|| first - step, |since| every - since % every)
}

impl ParticleSolver {
    /// The parameters of steps that no [`Method`](crate::methods::Method) has changed.
    pub(super) fn plain_parameters(&self) -> StepParameters<'static> {
        let dynamics = &self.case.dynamics;
        StepParameters {
            // No time passes in a minimisation.
            step: if dynamics.tolerance.is_some() { 0 } else { self.step * dynamics.substeps },
            counter: self.state.counter,
            pending_kick: self.state.pending_kick,
            rescale: [1.0; 3],
            shift: [0.0; 3],
            group_rescale: [1.0; 3],
            group_shift: [0.0; 3],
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

    /// The steps from one to the next at which a method or an observer may be due.
    pub(super) fn until_due(&self, step: u64) -> u64 {
        let case = &self.case;
        let samples = [case.measure_every].into_iter().chain(case.radial.map(|radial| radial.every));
        let samples = samples.map(|every| until(step, case.dynamics.burn_in, every));
        self.methods
            .iter()
            .map(|method| until(step, 0, method.every()))
            .chain(samples)
            .chain(self.next_row(step).map(|next| next - step))
            .fold(u64::MAX, u64::min)
    }

    /// Takes at most so many steps, up to the next at which the host has something to do.
    pub(super) fn stretch(&mut self, most: u64) -> Result<()> {
        let variables = self.apply_methods()?;
        let (mut noise, room) = (std::mem::take(&mut self.noise), self.engine.room_in_batch());
        let wanted = match room {
            Some(room) => self.plan_batch(most, room),
            None => most.min(self.until_due(self.step)),
        };
        let steps = langevin::noise(&self.case, self.step, wanted, &mut noise)?;
        let parameters = StepParameters {
            damping: langevin::damping(&self.case),
            noise: &noise,
            ..self.plain_parameters()
        };
        let parameters = variables.applied_to(parameters);
        if let Some(room) = room {
            if steps < wanted {
                self.plan_batch(steps, room);
            }
            self.run_batch(&parameters, variables)?;
        } else {
            let fault = self.run(&parameters, steps)?;
            self.move_to(self.step + fault.map_or(steps, |fault| fault.after));
            match fault {
                Some(fault) => return Err(self.diagnose(fault.id)?),
                None => self.sample(None)?,
            }
        }
        self.noise = noise;
        Ok(())
    }

    /// Notes that the engine has reached a step.
    pub(super) fn move_to(&mut self, step: u64) {
        self.state.counter += step - self.step;
        (self.step, self.state.pending_kick, self.sums) = (step, self.case.dynamics.kicks[1], None);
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

    /// Feeds the observers that are due. The pairs of g(r) may have been counted already.
    pub(super) fn sample(&mut self, pair_counts: Option<&[u64]>) -> Result<()> {
        let scale = self.state.scale;
        if self.step == self.case.dynamics.burn_in && self.case.dynamics.tolerance.is_none() {
            self.reload(|particle| particle.reset_displacement(scale))?;
        }
        self.look_for_minimum()?;
        if self.is_row(self.step) {
            let _timing = self.backend.stopwatch().time(Activity::Measuring);
            let values = self.observe()?;
            self.monitor.rows.push((self.step, values));
        }
        if self.is_sample(self.step, self.case.measure_every) && !self.case.has_tracers() {
            let _timing = self.backend.stopwatch().time(Activity::Measuring);
            let sums = self.sums()?;
            let sample = self.sample_of(&sums);
            self.state.averages.get_or_insert_with(|| History::new(sample.len())).push(&sample);
        }
        match (self.case.radial.filter(|radial| self.is_sample(self.step, radial.every)), pair_counts) {
            (Some(_), Some(counts)) => self.state.histogram.push(counts, self.volume()),
            (Some(radial), None) => self.sample_structure(radial)?,
            (None, _) => {}
        }
        Ok(())
    }

    fn next_row(&self, step: u64) -> Option<u64> {
        self.monitor.schedule.as_ref().and_then(|next_after| next_after(step))
    }

    /// Whether the driver wants the observables of a step.
    pub(super) fn is_row(&self, step: u64) -> bool {
        step > 0 && self.next_row(step - 1) == Some(step)
    }

    /// Whether an observer with this interval is due at a step.
    pub(super) fn is_sample(&self, step: u64, every: u64) -> bool {
        let burn_in = self.case.dynamics.burn_in;
        self.case.dynamics.tolerance.is_none() && step > burn_in && (step - burn_in).is_multiple_of(every)
    }

    pub(super) fn look_for_minimum(&mut self) -> Result<()> {
        if let Some(tolerance) = self.case.dynamics.tolerance {
            self.state.fire.has_converged = self.sums()?.largest[0].sqrt() <= tolerance;
        }
        Ok(())
    }
}
