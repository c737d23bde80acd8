//! From one step at which the host has something to do to the next.

use super::{ParticleSolver, coupling};
use crate::case::{Coupling, SCALE_BAND};
use crate::engine::{Drive, Fault, Sums};
use pentad_core::number::elementary::exp;
use pentad_core::report::significant;
use pentad_core::statistics::Binning;
use pentad_core::{Error, Result};

/// The steps from one to the next multiple of an interval, counted from `first`.
fn until(step: u64, first: u64, every: u64) -> u64 {
    step.checked_sub(first).map_or_else(|| first - step, |since| every - since % every)
}

impl ParticleSolver {
    fn time(&self, step: u64) -> f64 {
        step as f64 * self.case.dynamics.time_step
    }

    /// The drive of steps without couplings.
    pub(super) fn resting_drive(&self) -> Drive<'static> {
        let dynamics = &self.case.dynamics;
        Drive {
            // No time passes in a minimisation.
            step: if dynamics.tolerance.is_some() { 0 } else { self.step },
            counter: self.state.counter,
            owed: self.state.owed,
            rescale: 1.0,
            opening: dynamics.kicks[0],
            closing: dynamics.kicks[1],
            time_step: dynamics.time_step,
            scale: self.state.scale,
            damping: dynamics.langevin.as_ref().map_or(1.0, |bath| exp(-dynamics.time_step / bath.time)),
            noise: &[0.0],
        }
    }

    /// The measurement of the present step, over all ranks.
    pub(super) fn sums(&mut self) -> Result<Sums> {
        self.failure.clone().map_or(Ok(()), Err)?;
        if let Some(sums) = self.sums {
            return Ok(sums);
        }
        let mut sums = self.engine.measure(&self.resting_drive())?;
        self.domain.ranks.reduce(sums.numbers(), Sums::join)?;
        if sums.fault > 0.0 {
            return Err(self.diagnose(sums.fault as u32 - 1)?);
        }
        Ok(*self.sums.insert(sums))
    }

    /// The thermostat's kT at a step.
    fn thermal(&self, step: u64) -> Result<f64> {
        let thermostat = self.case.dynamics.langevin.as_ref().or(self.case.dynamics.bussi.as_ref());
        let temperature = thermostat.map_or(Ok(0.0), |thermostat| thermostat.target.at(self.time(step)))?;
        Ok(temperature * self.case.constants.boltzmann)
    }

    /// Lets the thermostat and the barostat act if they are due, and gives their factor on the velocities.
    fn couple(&mut self) -> Result<f64> {
        let (case, step, counter) = (self.case.clone(), self.step, self.state.counter);
        let is_due = |coupling: &&Coupling| step.is_multiple_of(coupling.every);
        let mut rescale = 1.0;
        if let Some(thermostat) = case.dynamics.bussi.as_ref().filter(is_due) {
            let kinetic = 0.5 * self.sums()?.kinetic[..3].iter().sum::<f64>();
            rescale = coupling::bussi(&case, thermostat, kinetic, self.thermal(step)?, counter);
        }
        let Some(barostat) = case.dynamics.barostat.as_ref().filter(is_due) else { return Ok(rescale) };
        let sums = self.sums()?;
        let (pressure, target) =
            (self.pressure(self.stress(&sums, rescale * rescale)), barostat.target.at(self.time(step))?);
        let thermal_pressure = self.thermal(step)? / self.volume() * case.constants.pressure;
        let strain = coupling::strain(&case, barostat, pressure - target, thermal_pressure, counter);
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
        Ok(rescale / stretch)
    }

    /// Takes at most so many steps, up to the next at which the host has something to do.
    pub(super) fn stretch(&mut self, most: u64) -> Result<()> {
        let (case, step) = (self.case.clone(), self.step);
        let (dynamics, burn_in) = (&case.dynamics, case.settings.burn_in);
        let couplings =
            dynamics.bussi.iter().chain(&dynamics.barostat).map(|coupling| until(step, 0, coupling.every));
        let samples = [case.measure_every].into_iter().chain(case.radial.map(|radial| radial.every));
        let mut steps =
            couplings.chain(samples.map(|every| until(step, burn_in, every))).fold(most, u64::min);
        let rescale = self.couple()?;
        let mut drive = Drive { rescale, ..self.resting_drive() };
        if dynamics.tolerance.is_some() {
            let sums = self.sums()?;
            [drive.rescale, drive.opening, drive.time_step] = self.state.fire.step(&case, &sums);
            steps = 1;
        }
        let mut noise = std::mem::take(&mut self.noise);
        let is_ramp = dynamics.langevin.as_ref().is_some_and(|bath| bath.target.varies());
        steps = if is_ramp { steps.min(Drive::LONGEST_RAMP as u64) } else { steps };
        noise.clear();
        for ahead in 0..if is_ramp { steps } else { 1 } {
            noise.push(((1.0 - drive.damping * drive.damping) * self.thermal(step + ahead)?).sqrt());
        }
        let fault = self.run(&Drive { noise: &noise, ..drive }, steps)?;
        let taken = fault.map_or(steps, |fault| fault.after);
        (self.step, self.state.counter) = (step + taken, self.state.counter + taken);
        (self.state.owed, self.sums, self.noise) = (drive.closing, None, noise);
        match fault {
            Some(fault) => Err(self.diagnose(fault.id)?),
            None => self.sample(),
        }
    }

    /// Steps all ranks together. They agree after each step on whether to share the particles out anew.
    fn run(&mut self, drive: &Drive<'_>, steps: u64) -> Result<Option<Fault>> {
        if self.domain.is_alone() {
            return self.engine.run(drive, steps);
        }
        for after in 0..steps {
            let fault = self.engine.step_among_ranks(&drive.after(after), &self.domain)?;
            let mut news = [u32::from(self.engine.is_stale()), fault.map_or(0, |fault| fault.id + 1)];
            self.domain.ranks.reduce(&mut news, |_, a, b| a.max(b))?;
            match news {
                [0, 0] => {}
                [_, 0] => self.engine.migrate(&mut self.domain)?,
                [_, fault] => return Ok(Some(Fault { after, id: fault - 1 })),
            }
        }
        Ok(None)
    }

    /// Feeds the observers that are due.
    fn sample(&mut self) -> Result<()> {
        if self.case.dynamics.tolerance.is_some() {
            return self.look_for_minimum();
        }
        let (step, burn_in, scale) = (self.step, self.case.settings.burn_in, self.state.scale);
        let is_due = |every: u64| step > burn_in && (step - burn_in).is_multiple_of(every);
        if step == burn_in {
            self.reload(|particle| particle.set_out(scale))?;
        }
        if is_due(self.case.measure_every) {
            let sums = self.sums()?;
            let [averaged, _] = self.named(&sums);
            self.state.averages.resize(averaged.len(), Binning::new());
            self.state.averages.iter_mut().zip(averaged).for_each(|(series, (_, value))| series.push(value));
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
