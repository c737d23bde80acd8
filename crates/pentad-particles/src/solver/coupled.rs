//! The solver's side of [`CoupledParticles`].

use super::ParticleSolver;
use crate::coupled::{CoupledParticles, Drift, Kinematics};
use pentad_core::device_array::DeviceArray;
use pentad_core::{ErrorKind, Result};

impl ParticleSolver {
    /// The records that pass to a coupling, with room for all particles of the rank.
    fn records(&mut self) -> Result<DeviceArray<Kinematics>> {
        let len = self.engine.count();
        let slack = if self.exchange.is_alone() { 0 } else { len / 8 + 16 };
        let roomy = self.kinematics.take().filter(|records| records.len() >= len);
        roomy.map_or_else(|| DeviceArray::zeros(&self.backend, len + slack), Ok)
    }

    fn take_substeps(&mut self, drift: &mut dyn Drift) -> Result<()> {
        let first = self.plain_parameters();
        for substep in 0..self.case.dynamics.substeps {
            let (parameters, mut records) = (first.after(substep), self.records()?);
            self.engine.kick(&parameters, &mut records)?;
            drift.drift(&mut records, self.engine.count(), parameters.counter)?;
            let fault = self.engine.drift(&parameters, &records, &self.exchange)?;
            (self.kinematics, self.sums) = (Some(records), None);
            if let Some(id) = self.settle(fault)? {
                return Err(self.diagnose(id)?);
            }
        }
        (self.step, self.state.pending_kick) = (self.step + 1, first.closing);
        self.state.counter += self.case.dynamics.substeps;
        self.sample(None)
    }
}

impl CoupledParticles for ParticleSolver {
    fn step_with(&mut self, drift: &mut dyn Drift) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.take_substeps(drift)
            .map_err(|error| self.failure.insert(error.with_kind(ErrorKind::Failure)).clone())
    }

    fn for_each(&mut self, visit: &mut dyn FnMut([f64; 3], [f64; 3])) -> Result<()> {
        let store = &*self.engine.store()?;
        store.own().for_each(|index| visit(store.position[index], store.velocity[index]));
        Ok(())
    }

    fn momentum(&mut self) -> Result<[f64; 3]> {
        Ok(self.sums()?.momentum)
    }
}
