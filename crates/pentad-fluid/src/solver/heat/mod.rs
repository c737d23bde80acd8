//! The temperature's steps between those of the flow.
//!
//! The flow takes `step_every` steps under a fixed buoyancy, in its deep passes. The temperature then follows in the new flow, and
//! renews the buoyancy. To be read at a step in between, it goes ahead for the time being, and returns before the run goes on.

mod arrays;
mod observables;
mod results;

use super::FluidSolver;
use crate::case::heat::Heat;
use crate::cpu::CpuHeat;
use crate::cuda::CudaHeat;
use crate::engine::{Engine, Problem};
use crate::heat::scheme::substeps;
use crate::heat::walls::Walls;
use crate::heat::{self, Arrays, HeatEngine, Layout, Stage, source_factor};
pub use arrays::{FIELD, STATE, field, range, state};
use observables::HeatObservables;
use pentad_core::Result;
use pentad_core::domain::Domain;
use pentad_core::grid::Region;
use pentad_core::halo::HaloExchange;
use pentad_core::number::{Float, Storage};
use results::HeatObservers;
use std::sync::Arc;

fn heat_of(problem: &Problem) -> &Heat {
    problem.case.heat.as_ref().expect("only a case with a temperature has its solver")
}

/// One rank's temperature.
pub struct HeatSolver<T: Float> {
    problem: Arc<Problem>,
    pool: Arc<rayon::ThreadPool>,
    engine: Box<dyn HeatEngine<T>>,
    arrays: Arrays<T>,
    walls: Arc<Walls<T>>,
    wall_values: Vec<[T; 2]>,
    /// The step of the flow that the arrays belong to, and that of the saved state while they are ahead of it.
    step: u64,
    saved: Option<u64>,
    /// The highest lattice speed that the case or the samples have shown.
    speed: f64,
    observables: HeatObservables<T>,
    observers: HeatObservers,
}

impl<T: Float> HeatSolver<T> {
    /// Works out what changes in time, for a step between two of the flow's.
    fn prepare(&mut self, steps: [u64; 2]) -> Result<()> {
        let (case, heat) = (&self.problem.case, heat_of(&self.problem));
        let times = steps.map(|step| case.time(step));
        if heat.surfaces.iter().any(|surface| surface.is_timed()) {
            self.pool.install(|| self.walls.evaluate(case, heat, times, false, &mut self.wall_values));
            self.engine.set_walls(&self.wall_values)?;
        }
        if heat.has_source_field() && heat.source.timed().is_some() {
            self.engine.set_source(&mut self.arrays.source, times[0].midpoint(times[1]))?;
        }
        Ok(())
    }

    /// The equal parts of a step of this length.
    fn substeps(&self, length: u64) -> u64 {
        substeps(
            self.problem.lattice(),
            length,
            self.speed,
            self.problem.case.diffusivities(heat_of(&self.problem)),
        )
    }

    /// A stage of this duration, at some `progress` between two steps.
    fn stage(&self, [first, last]: [u64; 2], progress: f64, duration: f64) -> Stage<T> {
        let (case, heat) = (&self.problem.case, heat_of(&self.problem));
        let time = case.time(first) + progress * case.time(last - first);
        let source = if heat.has_source_field() {
            0.0
        } else {
            source_factor(case, heat) * heat.source.at([0.0; 3], time)
        };
        let [duration, progress, diffusivity, source] =
            [duration, progress, case.diffusivities(heat)[0], source].map(T::from_f64);
        Stage { duration, progress, diffusivity, source }
    }

    /// Fills the halos of what the first or the second stage writes.
    fn exchange(&mut self, halos: &HaloExchange<Region>, is_second: bool) -> Result<()> {
        let array = self.arrays.written_by(is_second);
        halos.start(1, |&border, message| self.engine.pack(array, border, message))?;
        halos.finish(1, |&halo, message| self.engine.unpack(array, halo, message))
    }

    /// Goes on to the flow's step, in the flow that it has there.
    fn advance<S: Storage<Float = T>>(
        &mut self,
        flow: &mut dyn Engine<S>,
        halos: &HaloExchange<Region>,
        step: u64,
    ) -> Result<()> {
        let (steps, length) = ([self.step, step], step - self.step);
        flow.read_transport(&mut self.arrays.transport)?;
        self.prepare(steps)?;
        let parts = self.substeps(length);
        for (part, is_second) in (0..parts).flat_map(|part| [(part, false), (part + 1, true)]) {
            let stage = self.stage(steps, part as f64 / parts as f64, length as f64 / parts as f64);
            self.engine.take_stage(&mut self.arrays, stage, is_second)?;
            self.exchange(halos, is_second)?;
        }
        self.step = step;
        Ok(())
    }

    /// Returns to the state, if the arrays have gone ahead of it.
    fn rewind(&mut self) {
        if let Some(step) = self.saved.take() {
            std::mem::swap(&mut self.arrays.state, &mut self.arrays.saved);
            self.step = step;
        }
    }
}

impl<S: Storage> FluidSolver<S> {
    /// Allocates any temperature and sets it to the initial one, whose buoyancy the start of the flow needs.
    pub(super) fn start_heat(&mut self, domain: &Domain) -> Result<()> {
        let (problem, backend) = (Arc::clone(&self.problem), &domain.backend);
        let (case, Some(given)) = (&problem.case, &problem.case.heat) else { return Ok(()) };
        let walls = Arc::new(self.pool.install(|| Walls::new(&problem, given, self.sample_places.len())));
        let mut engine: Box<dyn HeatEngine<S::Float>> = match &backend.gpu {
            Some(gpu) => Box::new(CudaHeat::new::<S>(Arc::clone(&problem), given, gpu, &walls)?),
            None => Box::new(CpuHeat::new(Arc::clone(&problem), backend.cpu.clone(), Arc::clone(&walls))),
        };
        let mut arrays = Arrays::new(backend, &Layout::new(&problem), given)?;
        let mut wall_values = vec![Default::default(); walls.slots.len()];
        self.pool.install(|| {
            walls.evaluate(case, given, [0.0; 2], true, &mut wall_values);
            heat::fill(&mut arrays.state[0], &problem.block, &given.initial, [0.0, 1.0])?;
            let source = given.has_source_field().then_some(&mut arrays.source);
            source.map_or(Ok(()), |array| {
                heat::fill(array, &problem.block, &given.source, [0.0, source_factor(case, given)])
            })
        })?;
        engine.set_walls(&wall_values)?;
        let observables = HeatObservables::new(&problem, &walls, self.observables.samples.len());
        self.heat = Some(HeatSolver {
            pool: Arc::clone(&self.pool),
            engine,
            arrays,
            walls,
            wall_values,
            step: 0,
            saved: None,
            speed: case.expected_speed(given),
            observers: HeatObservers::new(case, &observables),
            observables,
            problem: Arc::clone(&problem),
        });
        self.renew_buoyancy()
    }

    fn renew_buoyancy(&mut self) -> Result<()> {
        let heat = self.heat.as_ref().filter(|_| self.problem.case.is_buoyant());
        heat.map_or(Ok(()), |heat| self.engine.set_buoyancy(&heat.arrays.state[0]))
    }

    /// The next step after which a temperature takes its own.
    pub(super) fn next_heat_step(&self) -> Option<u64> {
        let every = self.case().heat.as_ref()?.step_every;
        Some((self.step - self.step % every).saturating_add(every))
    }

    /// Takes the temperature's step, if the flow has just reached one.
    pub(super) fn step_heat_if_due(&mut self) -> Result<()> {
        let is_due = self.case().heat.as_ref().is_some_and(|heat| self.step.is_multiple_of(heat.step_every));
        let Some(heat) = self.heat.as_mut().filter(|_| is_due) else { return Ok(()) };
        heat.rewind();
        heat.advance(&mut *self.engine, &self.halos, self.step)?;
        self.renew_buoyancy()
    }

    /// Brings the temperature to the flow's step, to be read. All ranks must call it.
    fn look_ahead(&mut self) -> Result<()> {
        let Some(heat) = self.heat.as_mut().filter(|heat| heat.step != self.step) else { return Ok(()) };
        heat.rewind();
        let Arrays { state, saved, .. } = &mut heat.arrays;
        saved.iter_mut().zip(&*state).try_for_each(|(saved, state)| saved.copy_from(state))?;
        heat.saved = Some(heat.step);
        heat.advance(&mut *self.engine, &self.halos, self.step)
    }
}
