//! The order of a coupled step, on either engine.

use crate::case::Case;
use crate::cpu::CpuEngine;
use crate::cuda::CudaEngine;
use crate::engine::{Arrays, Content, Engine, Listing, Particles, Quantity};
use crate::fluids::Fluids;
use crate::outlets;
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::gpu::{QueuedTiming, Timer};
use pentad_core::grid::{AXIS_NAMES, Region};
use pentad_core::halo::HaloExchange;
use pentad_core::report::{Fact, Report};
use pentad_core::solver::{Component, Composite, Monitor, Reporter, Stepper};
use pentad_core::stopwatch::{Activity, Timing};
use pentad_core::{Assumption, Error, Result};
use pentad_fluid::coupled::CoupledFluid;
use pentad_particles::coupled::{CoupledParticles, Drift, Kinematics};
use serde_json::json;

/// The fluid, as what moves the particles.
struct Solvent {
    case: Case,
    domain: Domain,
    fluids: Fluids,
    engine: Box<dyn Engine>,
    arrays: Arrays,
    to_halos: HaloExchange<Region>,
    to_owners: HaloExchange<Region>,
    /// The particles' steps so far in this one of the fluid.
    substep: u64,
    timer: Option<Timer>,
}

impl Solvent {
    /// Times a part of a step, on the clock of the host or of the GPU.
    fn time(&self, activity: Activity) -> Result<(Option<Timing>, Option<QueuedTiming>)> {
        let on_host = self.timer.is_none().then(|| self.domain.backend.stopwatch().time(activity));
        Ok((on_host, self.timer.as_ref().map(|timer| timer.time(activity)).transpose()?))
    }

    /// Lists the marked cells of all ranks.
    fn list(&mut self, quantity: Quantity) -> Result<()> {
        self.exchange(quantity, Content::Marks)?;
        self.engine.list(&mut self.arrays, quantity)
    }

    /// Gives the particles that act on the fluid its flow. It takes its step half-way through theirs, so a run's step
    /// ends in the middle of the time for which the fluid stands still and gathers impulses.
    fn read_flow(&mut self, particles: &Particles<'_>) -> Result<()> {
        self.list(Quantity::Flow)?;
        if self.fluids.mean_flow.is_some() {
            self.read_flow_of(Fluids::followed)?;
            self.exchange(Quantity::Flow, Content::Values)?;
            let Arrays { listings: [flow, _], mean_flow, .. } = &mut self.arrays;
            std::mem::swap(&mut flow.values, mean_flow);
        }
        self.read_flow_of(|fluids| &mut *fluids.fluid)?;
        self.engine.deposit(&mut self.arrays, particles)?;
        self.exchange(Quantity::Flow, Content::Sums)?;
        self.engine.share(&mut self.arrays)?;
        self.exchange(Quantity::Flow, Content::Values)
    }

    fn read_flow_of(&mut self, choose: fn(&mut Fluids) -> &mut dyn CoupledFluid) -> Result<()> {
        let timing =
            (self.substep == self.case.substeps / 2).then(|| self.time(Activity::Fluid)).transpose()?;
        let (fluid, Listing { list, values, .. }) =
            (choose(&mut self.fluids), &mut self.arrays[Quantity::Flow]);
        if timing.is_some() { fluid.step_and_read_flow(list, values) } else { fluid.read_flow(list, values) }
    }

    fn read_fluxes(&mut self) -> Result<()> {
        self.list(Quantity::Fluxes)?;
        let Listing { list, values, .. } = &mut self.arrays[Quantity::Fluxes];
        self.fluids.followed().read_fluxes(list, values)?;
        self.exchange(Quantity::Fluxes, Content::Values)
    }

    fn exchange(&mut self, quantity: Quantity, content: Content) -> Result<()> {
        let (engine, arrays, width) = (&mut self.engine, &mut self.arrays, content.width());
        let halos = if content == Content::Values { &self.to_halos } else { &self.to_owners };
        halos.start(width, |&region, message| engine.pack(arrays, quantity, content, region, message))?;
        halos.finish(width, |&region, message| engine.unpack(arrays, quantity, content, region, message))
    }

    /// Ends a step of the run. Particles that do not act on the fluid have moved with the fluxes of the step that it now takes.
    fn finish_step(&mut self) -> Result<()> {
        if !self.case.method.acts_on_fluid() {
            let _timing = self.time(Activity::Fluid)?;
            self.fluids.fluid.take_step()?;
        }
        self.fluids.each(|fluid| fluid.finish_step())
    }
}

impl Drift for Solvent {
    fn drift(&mut self, records: &mut DeviceArray<Kinematics>, len: usize, counter: u64) -> Result<()> {
        let _timing = self.time(Activity::Coupling)?;
        self.arrays.reserve(&self.case, &self.domain, records.len())?;
        let (particles, acts_on_fluid) =
            (&mut Particles { records, len, counter }, self.case.method.acts_on_fluid());
        self.engine.mark(&mut self.arrays, particles)?;
        if acts_on_fluid {
            self.read_flow(particles)?;
        }
        self.arrays.face_velocities.update(&self.case.medium, &self.arrays.grid, self.fluids.step())?;
        if Quantity::Fluxes.is_read(&self.case) {
            self.read_fluxes()?;
        }
        self.engine.respond(&mut self.arrays, particles)?;
        if acts_on_fluid {
            self.exchange(Quantity::Flow, Content::Sums)?;
            let Listing { list, sums, .. } = &self.arrays[Quantity::Flow];
            self.fluids.fluid.add_momentum(list, sums)?;
            if let Some(mean_flow) = self.fluids.mean_flow.as_mut().filter(|_| self.case.changes_flow) {
                mean_flow.add_momentum(list, sums)?;
            }
        }
        self.substep = (self.substep + 1) % self.case.substeps;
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
        mut fluids: Fluids,
        particles: Box<dyn CoupledParticles>,
    ) -> Result<Self> {
        let block = case.block(domain.decomposition().0, domain.ranks.rank())?;
        let (arrays, to_halos) =
            (Arrays::new(&case, domain, &block, &*fluids.fluid)?, block.halo_exchange(domain));
        let (is_split, flow) =
            (domain.ranks.size() > 1, Quantity::Flow.is_read(&case).then(|| &arrays[Quantity::Flow].list));
        let prepare = || fluids.prepare(flow, Quantity::Fluxes.is_read(&case));
        let engine: Box<dyn Engine> = match domain.gpu() {
            Some(gpu) => {
                let (prepared, engine) =
                    domain.backend.cpu.pool.join(prepare, || CudaEngine::new(gpu, &case, &block, is_split));
                Box::new(prepared.and(engine)?)
            }
            None => Box::new(CpuEngine::new(domain, &case, &block)?),
        };
        let (to_owners, timer) = (to_halos.clone().reversed(), domain.gpu().map(Timer::new).transpose()?);
        let solvent = Solvent {
            case,
            domain: domain.clone(),
            fluids,
            engine,
            arrays,
            to_halos,
            to_owners,
            substep: 0,
            timer,
        };
        Ok(Self { solvent, particles, failure: None })
    }

    fn take_step(&mut self) -> Result<()> {
        if let Err(error) = self.particles.step_with(&mut self.solvent) {
            // A flow that has diverged throws the particles about before its next sample shows it.
            let is_alone = self.solvent.domain.ranks.size() == 1;
            return Err(is_alone.then(|| self.solvent.fluids.observe().err()).flatten().unwrap_or(error));
        }
        self.solvent.finish_step()?;
        outlets::check(&self.solvent.case, &mut *self.particles, &self.solvent.domain.ranks)
    }

    /// The axes along which the momentum is reported. Particles that do not act on the fluid have none.
    fn axes(&self) -> usize {
        let case = &self.solvent.case;
        if case.method.acts_on_fluid() { case.medium.dimensions() } else { 0 }
    }

    /// The momentum, and then with outlets the particles that have left.
    fn measure(&mut self) -> Result<Vec<f64>> {
        let (fluid, particles) = (self.solvent.fluids.fluid.momentum()?, self.particles.momentum()?);
        let mut values = Vec::from_iter((0..self.axes()).map(|axis| fluid[axis] + particles[axis]));
        let Solvent { case, domain, .. } = &self.solvent;
        values.extend(
            case.has_outlets()
                .then(|| outlets::count(case, &mut *self.particles, &domain.ranks))
                .transpose()?,
        );
        Ok(values)
    }
}

impl Stepper for CouplingSolver {
    fn step(&self) -> u64 {
        self.particles.step()
    }

    fn queue(&mut self, steps: u64, _: &mut Monitor) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let domain = self.solvent.domain.clone();
        let mut take_steps = || (0..steps).try_for_each(|_| self.take_step());
        // A step has many short passes, which start sooner from within the pool. Messages must come from this thread.
        let is_local = domain.gpu().is_none() && domain.ranks.size() == 1;
        let outcome = if is_local { domain.backend.cpu.pool.install(take_steps) } else { take_steps() };
        self.failure = outcome.clone().err();
        outcome
    }

    fn wait(&mut self) -> Result<()> {
        self.solvent.timer.as_ref().map_or(Ok(()), Timer::collect)
    }
}

impl Composite for CouplingSolver {
    const NAME: &str = "coupling";

    fn components(&self) -> Vec<(&'static str, &dyn Component)> {
        vec![("fluid", &self.solvent.fluids), ("particles", &*self.particles)]
    }

    fn components_mut(&mut self) -> Vec<(&'static str, &mut dyn Component)> {
        vec![("fluid", &mut self.solvent.fluids), ("particles", &mut *self.particles)]
    }

    fn columns(&self) -> Vec<String> {
        let momentum = AXIS_NAMES[..self.axes()].iter().map(|axis| format!("momentum_{axis}"));
        momentum.chain(self.solvent.case.has_outlets().then(|| "exited".into())).collect()
    }

    fn observe(&mut self) -> Result<Vec<f64>> {
        self.failure.clone().map_or_else(|| self.measure(), Err)
    }

    fn complete(&mut self, Report { results, headlines, notices, .. }: &mut Report) -> Result<()> {
        results.insert("substeps".into(), json!(self.solvent.case.substeps));
        if self.failure.is_some() {
            return Ok(());
        }
        let values = self.measure()?;
        let (momentum, exited) = values.split_at(self.axes());
        results.extend((!momentum.is_empty()).then(|| ("momentum".into(), json!(momentum))));
        if let &[exited] = exited {
            results.insert("exited".into(), json!(exited as u64));
            headlines.push(Fact::new(
                "particles that have left",
                format!("{exited} of {}", self.solvent.case.solute.count),
            ));
            if exited > 0.0 {
                let message =
                    "those that have left count in the energies and the displacements, at rest on the outlet";
                notices.assumptions.push(Assumption::new("particles", message));
            }
        }
        Ok(())
    }
}
