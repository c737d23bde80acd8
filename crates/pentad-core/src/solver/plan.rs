//! What follows from a solver's settings before anything large is allocated.

use super::{Component, Precision};
use crate::Result;
use crate::backend::{Backend, Memory};
use crate::communicator::Communicator;
use crate::domain::Domain;
use crate::report::{Fact, Notices};
use serde_json::Value as Json;

/// How several ranks share a case.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    /// The ranks along each axis, x first.
    pub parts: Vec<usize>,
    /// The same in a few words.
    pub description: String,
    /// The most bytes that a rank sends in a step, on average.
    pub bytes_per_step: f64,
}

/// What the snapshots of a solver hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SnapshotKind {
    /// Fields on the solver's [`mesh`](super::Contents::mesh).
    Images,
    /// The solver's [`particles`](super::State::particles).
    Particles,
    /// Both.
    ImagesAndParticles,
}

impl SnapshotKind {
    /// Whether they hold fields on a mesh.
    pub fn has_images(self) -> bool {
        self != Self::Particles
    }

    /// Whether they hold particles.
    pub fn has_particles(self) -> bool {
        self != Self::Images
    }
}

/// How a component's work is divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progression {
    /// Into steps, for as long as the run lasts.
    Steps,
    /// Into so many inputs, such as files, of which each step takes one. That is the default length of the run,
    /// and may have grown when a run resumes. There are no observables before the first step, and a step that
    /// fails leaves the component as it was, so that the steps before can be saved.
    Inputs(u64),
    /// Not at all. The run needs no length, and keeps no series or checkpoint:
    /// [`advance`](super::Stepper::advance) does the work, even for no steps.
    Once,
}

impl Progression {
    /// The number of inputs, if each step takes one.
    pub fn inputs(self) -> Option<u64> {
        if let Self::Inputs(count) = self { Some(count) } else { None }
    }
}

/// What is plain data about a [`Plan`].
#[derive(Clone, Debug)]
pub struct Outline {
    /// The solver's name, which is its table in the case file and in the summary.
    pub name: &'static str,
    /// The precision in use.
    pub precision: Precision,
    /// How the work is divided.
    pub progression: Progression,
    /// The units of work in one step and their plural name, such as "cell updates".
    pub work_per_step: (f64, &'static str),
    /// The floating-point operations in a unit of work, where those and not memory set its speed.
    pub flops_per_work: Option<f64>,
    /// The length of a step in the case's units.
    pub time_step: f64,
    /// The steps that come before those of `[run]`.
    pub burn_in: u64,
    /// The steps between rows of the series, unless the case says otherwise.
    pub series_every: u64,
    /// Whether the component fills the [`rows`](super::Monitor::rows) of the series itself, so that none need end a stretch.
    pub takes_rows: bool,
    /// What the snapshots hold, if there are any.
    pub snapshots: Option<SnapshotKind>,
    /// The dotted key in the solver's table that describes the first state, if the case gives it and a state from
    /// another run would replace it unseen.
    pub start_key: Option<&'static str>,
    /// Whether the case can run on a GPU. If not, the device `auto` is the CPU.
    pub runs_on_gpu: bool,
    /// The key to blame when the memory does not suffice, and how to need less.
    pub memory_advice: (&'static str, String),
    /// The derived numbers that `check` prints.
    pub facts: Vec<Fact>,
}

impl Outline {
    /// That of a solver which takes steps of length 1 on any device, and whose snapshots are images.
    pub fn new(name: &'static str, precision: Precision, work_per_step: (f64, &'static str)) -> Self {
        Self {
            name,
            precision,
            progression: Progression::Steps,
            work_per_step,
            flops_per_work: None,
            time_step: 1.0,
            burn_in: 0,
            series_every: 1,
            takes_rows: false,
            snapshots: Some(SnapshotKind::Images),
            start_key: None,
            runs_on_gpu: true,
            memory_advice: (name, "choose a smaller case".into()),
            facts: Vec::new(),
        }
    }
}

/// Checked settings, and what follows from them.
pub trait Plan: Send + Sync {
    /// The plain data. Only its advice may change, with the [`scan`](Self::scan).
    fn outline(&self) -> Outline;

    /// The plans that this one couples. Its notices and its memory include theirs, but each has its own table.
    fn components(&self) -> Vec<&dyn Plan> {
        Vec::new()
    }

    /// The solver's table with every default filled in and every path absolute. Nulls mean "absent".
    fn settings(&self) -> Json;

    /// The part of the table that a resumed run must share, with files' contents as checksums.
    fn physics(&self) -> Result<Json>;

    /// Rewrites the physics in a checkpoint of an earlier format as [`physics`](Self::physics) now gives the same.
    fn migrate(&self, _format: u32, _physics: &mut Json) {}

    /// Makes the checks that pass over the whole input, once the case is known to fit in memory.
    /// [`notices`](Self::notices) then includes theirs.
    fn scan(&self, _backend: &Backend) -> Result<()> {
        Ok(())
    }

    /// What is allowed but unwise, and what was chosen for want of a setting.
    fn notices(&self) -> Notices;

    /// The memory that one rank of `ranks` needs, with or without a GPU.
    fn memory(&self, on_gpu: bool, ranks: usize) -> Memory;

    /// How two or more ranks would share the case, with or without GPUs, or why they cannot.
    fn split(&self, on_gpu: bool, ranks: usize) -> Result<Split>;

    /// Allocates this rank's part and puts it in the initial state.
    fn build(&self, domain: &Domain) -> Result<Box<dyn Component>>;
}

impl dyn Plan {
    /// The plan of each table in the case: any components, and then this one.
    pub fn tables(&self) -> Vec<&dyn Plan> {
        self.components().into_iter().chain([self as &dyn Plan]).collect()
    }

    /// The domain of a run of this plan.
    pub fn domain(&self, backend: &Backend, ranks: Communicator) -> Result<Domain> {
        let split =
            (ranks.size() > 1).then(|| self.split(backend.gpu.is_some(), ranks.size())).transpose()?;
        Domain::new(backend, ranks, &split.map(|split| split.parts).unwrap_or_default())
    }

    /// [Builds](Plan::build) the component in a domain of its own.
    pub fn start(&self, backend: &Backend, ranks: Communicator) -> Result<Box<dyn Component>> {
        self.build(&self.domain(backend, ranks)?)
    }

    /// Fails, with the cure, if the case needs more memory than this rank's machine or its GPU has free.
    pub fn require_memory(&self, backend: &Backend, ranks: &Communicator) -> Result<()> {
        self.memory_on_node(backend, ranks).require(backend.free_memory()?, "the case needs").map_err(
            |error| {
                let (key, advice) = self.outline().memory_advice;
                error.at(key).with_remedy(advice)
            },
        )
    }

    /// The memory that this rank's machine and its GPU need.
    pub fn memory_on_node(&self, backend: &Backend, ranks: &Communicator) -> Memory {
        let own = self.memory(backend.gpu.is_some(), ranks.size());
        Memory { host: own.host.saturating_mul(ranks.on_node()[1] as u64), ..own }
    }
}
