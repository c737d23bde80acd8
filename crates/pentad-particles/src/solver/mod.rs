//! The particles' side of [`Component`](pentad_core::solver::Component): integration methods, ranks and
//! observers around either engine.

mod actions;
mod arrays;
mod batches;
mod coupled;
mod diagnosis;
mod export;
mod loading;
mod observables;
mod radial;
mod report;
mod results;
mod stage;
mod stepping;
mod structure;

use crate::batch::Batch;
use crate::case::{Case, force_field};
use crate::coupled::Kinematics;
use crate::cpu::CpuEngine;
use crate::cuda::CudaEngine;
use crate::engine::Engine;
use crate::exchange::ParticleExchange;
use crate::force::Setup;
use crate::methods::{self, FireState, Method, Stiffness};
use crate::space::Space;
use crate::step::StepParameters;
use crate::sums::Sums;
use observables::Observable;
use pentad_core::array::{Sink, Source};
use pentad_core::backend::Backend;
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::particles::PieceSink;
use pentad_core::report::{RESULTS, Report, Section};
use pentad_core::solver::{self, Contents, Given, Monitor, Reporter, Restart, Stepper};
use pentad_core::statistics::History;
use pentad_core::{Error, ErrorKind, Result};
use radial::Histogram;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use stage::{Stage, StageTransition};
use std::path::Path;
use std::sync::Arc;

/// All of a checkpoint but its arrays. It is part of the checkpoint format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct State {
    /// The step that random numbers are drawn for. It goes on counting from the run or the file that is the start.
    counter: u64,
    /// The sides of the box in the particles' coordinates, and the length of a unit of those.
    lengths: [f64; 3],
    scale: f64,
    periodic: [bool; 3],
    /// The length in time of the closing kick that the stored velocities have not had yet.
    #[serde(rename = "owed")]
    pending_kick: f64,
    fire: FireState,
    /// See [`Engine::traversal`].
    #[serde(rename = "arrangement")]
    traversal: Option<u32>,
    averages: Option<History>,
    histogram: Histogram,
    #[serde(default)]
    stiffness: Stiffness,
    stage: Option<Stage>,
    #[serde(rename = "handover")]
    transition: Option<StageTransition>,
}

impl State {
    fn new(space: &Space) -> Self {
        Self { lengths: space.lengths, scale: 1.0, periodic: space.periodic, ..Self::default() }
    }
}

/// A running simulation of particles.
pub struct ParticleSolver {
    case: Arc<Case>,
    backend: Backend,
    engine: Box<dyn Engine>,
    exchange: ParticleExchange,
    space: Space,
    methods: Arc<[Box<dyn Method>]>,
    observables: Vec<Observable>,
    step: u64,
    state: State,
    /// The measurement of the present step, once it has been made.
    sums: Option<Sums>,
    /// The standard deviations of the Langevin noise for the steps to come.
    noise: Vec<f64>,
    /// The stops of the steps to come, if the engine makes them itself.
    batch: Batch,
    /// The driver's, while it waits for steps.
    monitor: Monitor,
    /// The particles as a coupling sees them.
    kinematics: Option<DeviceArray<Kinematics>>,
    /// The share of the box that a solvent's bodies leave free.
    pub(crate) porosity: f64,
    /// What stopped the run. The state is of no further use.
    failure: Option<Error>,
}

impl ParticleSolver {
    pub fn new(case: Arc<Case>, domain: &Domain) -> Result<Self> {
        let (backend, space) = (&domain.backend, case.space(case.start.lengths)?);
        let setup = Setup { case: case.clone(), space, domain: domain.clone() };
        let engine: Box<dyn Engine> = match &backend.gpu {
            Some(gpu) => Box::new(CudaEngine::new(gpu, &setup)?),
            None => Box::new(CpuEngine::new(setup)?),
        };
        let mut solver = Self {
            backend: backend.clone(),
            kinematics: None,
            porosity: 1.0,
            engine,
            exchange: ParticleExchange::new(domain),
            space,
            methods: methods::list(&case.dynamics),
            observables: Observable::list(&case),
            step: 0,
            state: State::new(&space),
            sums: None,
            noise: Vec::with_capacity(StepParameters::LONGEST_RAMP),
            batch: Batch::default(),
            monitor: Monitor::default(),
            failure: None,
            case,
        };
        solver.start().map(|()| solver)
    }

    /// The engine, for checks of its own workings.
    pub(crate) fn engine(&mut self) -> &mut dyn Engine {
        &mut *self.engine
    }
}

impl Stepper for ParticleSolver {
    fn step(&self) -> u64 {
        self.step
    }

    fn queue(&mut self, steps: u64, monitor: &mut Monitor) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.look_for_minimum()?;
        let last = self.step.saturating_add(steps);
        std::mem::swap(&mut self.monitor, monitor);
        while self.step < last && !self.is_steady() && self.failure.is_none() {
            self.failure =
                self.stretch(last - self.step).err().map(|error| error.with_kind(ErrorKind::Failure));
        }
        std::mem::swap(&mut self.monitor, monitor);
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Each stretch has ended with a look at whether its neighbour list held.
    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    fn is_steady(&self) -> bool {
        self.state.fire.has_converged
    }
}

impl solver::State for ParticleSolver {
    fn contents(&self) -> Contents {
        let farthest =
            1e9 * self.lengths()[..self.space.dimensions].iter().copied().fold(f64::INFINITY, f64::min);
        Contents {
            fields: arrays::FIELDS.map(|name| self.info(name)).into(),
            writable: vec![
                ("position".into(), -farthest..=farthest),
                ("velocity".into(), f32::MIN.into()..=f32::MAX.into()),
            ],
            checkpoint: arrays::state().map(|name| self.info(name)).collect(),
            ..Contents::default()
        }
    }

    fn particles(&mut self, sink: &mut PieceSink<'_>) -> Result<()> {
        self.stream_particles(sink)
    }

    fn read(&mut self, name: &str, sink: &mut Sink<'_>) -> Result<()> {
        self.read_array(name, sink)
    }

    fn write(&mut self, name: &str, values: Given<'_>) -> Result<()> {
        match values {
            Given::Host(elements) => self.replace(name, bytemuck::cast_slice(elements.bytes())),
            Given::Gpu(buffer) => self.replace(name, &bytemuck::pod_collect_to_vec(&buffer.to_vec()?)),
        }
    }

    fn observers(&self) -> Json {
        // Ranks choose their traversals each for itself.
        let traversal = self.engine.traversal().filter(|_| self.exchange.is_alone());
        serde_json::to_value(State { traversal, stage: Some(Stage::of(&self.case)), ..self.state.clone() })
            .unwrap_or_default()
    }

    fn restore(&mut self, arrays: &mut dyn Source, restart: Restart<'_>) -> Result<()> {
        self.restore_state(arrays, restart)
    }
}

impl Reporter for ParticleSolver {
    fn columns(&self) -> Vec<String> {
        self.observables.iter().map(|observable| observable.name.into()).collect()
    }

    fn observe(&mut self) -> Result<Vec<f64>> {
        let sums = self.sums()?;
        Ok(self.named(&sums).into_iter().map(|(_, value)| value).collect())
    }

    fn report(&mut self) -> Result<Report> {
        let (means, notices) = self.means();
        let tables = Vec::from_iter(means.map(|sheet| (RESULTS, sheet)));
        Ok(Report {
            results: self.summary()?,
            headlines: self.headlines()?,
            tables,
            notices,
            ..Report::default()
        })
    }

    fn sections(&mut self, _: &Report) -> Result<Vec<Section>> {
        self.illustrate()
    }

    fn exports(&self) -> Vec<String> {
        let radial = (self.state.histogram.samples > 0).then_some(export::RADIAL_DISTRIBUTION);
        let tables = force_field::has_tables(&self.case).then_some(force_field::TABLES);
        let names = [export::LAST_STATE].into_iter().chain(radial).chain(tables).map(String::from);
        names.chain(force_field::pair_tables(&self.case).map(|(name, _)| name)).collect()
    }

    fn export(&mut self, folder: &Path) -> Result<()> {
        self.write_files(folder)
    }
}
