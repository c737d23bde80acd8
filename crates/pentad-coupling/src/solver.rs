//! The order of a coupled step, on either engine.

use crate::case::Case;
use crate::cpu::CpuEngine;
use crate::cuda::CudaEngine;
use crate::deposition;
use crate::engine::{Arrays, Content, Engine, Particles};
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::grid::{AXIS_NAMES, Region};
use pentad_core::halo::HaloExchange;
use pentad_core::solver::{Component, Composite, Stepper};
use pentad_core::stopwatch::{Activity, Timing};
use pentad_core::{Error, Result};
use pentad_fluid::coupled::CoupledFluid;
use pentad_particles::coupled::{CoupledParticles, Drift, Kinematics};
use serde_json::{Map, Value as Json, json};

/// The fluid, as what moves the particles.
struct Solvent {
    case: Case,
    domain: Domain,
    fluid: Box<dyn CoupledFluid>,
    engine: Box<dyn Engine>,
    arrays: Arrays,
    to_halos: HaloExchange<Region>,
    to_owners: HaloExchange<Region>,
    /// The particles' steps so far in this one of the fluid.
    substep: u64,
}

impl Solvent {
    /// Times a part of a step, unless a GPU does it later.
    fn time(&self, activity: Activity) -> Option<Timing> {
        self.domain.gpu().is_none().then(|| self.domain.backend.stopwatch().time(activity))
    }

    /// Reads the flow of the listed cells. The fluid takes its step half-way through the particles' steps, so a run's step
    /// ends in the middle of the time for which the fluid stands still and gathers impulses.
    fn read_flow(&mut self) -> Result<()> {
        let (substep, middle) = (self.substep, self.case.substeps / 2);
        self.substep = (substep + 1) % self.case.substeps;
        if substep == middle {
            let _timing = self.time(Activity::Fluid);
            self.fluid.step_and_read_flow(&self.arrays.list, &mut self.arrays.values)?;
        } else {
            self.fluid.read_flow(&self.arrays.list, &mut self.arrays.values)?;
        }
        if substep == middle || substep == 0 {
            self.arrays.face_velocities.update(&self.case.medium, &self.arrays.grid, self.fluid.step())?;
        }
        Ok(())
    }

    fn exchange(&mut self, content: Content) -> Result<()> {
        let (engine, arrays) = (&mut self.engine, &mut self.arrays);
        let halos = if content == Content::Values { &self.to_halos } else { &self.to_owners };
        halos.start(content.width(), |&region, message| engine.pack(arrays, content, region, message))?;
        halos.finish(content.width(), |&region, message| engine.unpack(arrays, content, region, message))
    }
}

impl Drift for Solvent {
    fn drift(&mut self, records: &mut DeviceArray<Kinematics>, len: usize, counter: u64) -> Result<()> {
        let _timing = self.time(Activity::Coupling);
        self.arrays.reserve(&self.case, &self.domain, records.len())?;
        let (particles, acts_on_fluid) =
            (&mut Particles { records, len, counter }, self.case.method.acts_on_fluid());
        self.engine.mark(&mut self.arrays, particles)?;
        self.exchange(Content::Marks)?;
        self.engine.list(&mut self.arrays)?;
        self.read_flow()?;
        if acts_on_fluid {
            self.engine.deposit(&mut self.arrays, particles)?;
            self.exchange(Content::Sums)?;
            self.engine.share(&mut self.arrays)?;
        }
        self.exchange(Content::Values)?;
        self.engine.respond(&mut self.arrays, particles)?;
        if acts_on_fluid {
            self.exchange(Content::Sums)?;
            self.fluid.add_momentum(&self.arrays.list, &self.arrays.sums)?;
        }
        Ok(())
    }
}

/// Particles in a fluid, under way.
pub struct CouplingSolver {
    solvent: Solvent,
    particles: Box<dyn CoupledParticles>,
    /// What stopped the run. The state is of no further use.
    failure: Option<Error>,
}

impl CouplingSolver {
    pub fn new(
        case: Case,
        domain: &Domain,
        fluid: Box<dyn CoupledFluid>,
        particles: Box<dyn CoupledParticles>,
    ) -> Result<Self> {
        let block = case.block(domain.decomposition().0, domain.ranks.rank())?;
        let (arrays, to_halos) = (Arrays::new(&case, domain, &block, &*fluid)?, block.halo_exchange(domain));
        let engine: Box<dyn Engine> = match domain.gpu() {
            Some(gpu) => Box::new(CudaEngine::new(gpu, &case, domain.ranks.size() > 1)?),
            None => Box::new(CpuEngine::new(domain, &case, &block)?),
        };
        let to_owners = to_halos.clone().reversed();
        let solvent =
            Solvent { case, domain: domain.clone(), fluid, engine, arrays, to_halos, to_owners, substep: 0 };
        Ok(Self { solvent, particles, failure: None })
    }

    fn take_step(&mut self) -> Result<()> {
        if let Err(error) = self.particles.step_with(&mut self.solvent) {
            // A flow that has diverged throws the particles about before its next sample shows it.
            let is_alone = self.solvent.domain.ranks.size() == 1;
            return Err(is_alone.then(|| self.solvent.fluid.observe().err()).flatten().unwrap_or(error));
        }
        self.solvent.fluid.finish_step()?;
        deposition::check(&self.solvent.case, &mut *self.particles, &self.solvent.domain.ranks)
    }

    fn momentum(&mut self) -> Result<Vec<f64>> {
        let (fluid, particles) = (self.solvent.fluid.momentum()?, self.particles.momentum()?);
        Ok((0..self.columns().len()).map(|axis| fluid[axis] + particles[axis]).collect())
    }
}

impl Stepper for CouplingSolver {
    fn step(&self) -> u64 {
        self.particles.step()
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let domain = self.solvent.domain.clone();
        let mut take_steps = || (0..steps).try_for_each(|_| self.take_step());
        // A step has many short passes, which start sooner from within the pool. Messages must come from this thread.
        let is_local = domain.gpu().is_none() && domain.ranks.size() == 1;
        let outcome = if is_local { domain.backend.cpu.pool.install(take_steps) } else { take_steps() };
        self.failure = outcome.clone().err();
        outcome.and_then(|()| domain.synchronize())
    }
}

impl Composite for CouplingSolver {
    const NAME: &str = "coupling";

    fn components(&self) -> Vec<(&'static str, &dyn Component)> {
        vec![("fluid", &*self.solvent.fluid), ("particles", &*self.particles)]
    }

    fn components_mut(&mut self) -> Vec<(&'static str, &mut dyn Component)> {
        vec![("fluid", &mut *self.solvent.fluid), ("particles", &mut *self.particles)]
    }

    fn columns(&self) -> Vec<String> {
        let case = &self.solvent.case;
        let axes = if case.method.acts_on_fluid() { case.medium.dimensions() } else { 0 };
        AXIS_NAMES[..axes].iter().map(|axis| format!("momentum_{axis}")).collect()
    }

    fn observe(&mut self) -> Result<Vec<f64>> {
        self.failure.clone().map_or_else(|| self.momentum(), Err)
    }

    fn results(&mut self) -> Result<Map<String, Json>> {
        let mut results = Map::from_iter([("substeps".into(), json!(self.solvent.case.substeps))]);
        if self.failure.is_none() && !self.columns().is_empty() {
            results.insert("momentum".into(), json!(self.momentum()?));
        }
        Ok(results)
    }
}
