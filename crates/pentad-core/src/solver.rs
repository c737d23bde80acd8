//! What the run loop asks of a solver.
//!
//! Checking a solver's settings gives a [`Plan`], before anything large is allocated, and the
//! plan builds the [`Solver`]. Schedules, signals, checkpoints and files are the run loop's job.

use crate::array::{ArrayInfo, Given, Sink, Source};
use crate::backend::Backend;
use crate::communicator::Communicator;
use crate::gpu::Buffer;
use crate::particles::PieceSink;
use crate::report::{Averages, Fact, Section, Sheet};
use crate::{Assumption, Error, Result, Warning};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use crate::length::Length;

/// The floating-point type of a solver's arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// 32 bits.
    F32,
    /// 64 bits.
    F64,
}

/// Choices that change the speed and never the result, but for the rounding of what ranks share. What is left out is chosen by Pentad.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Tuning {
    /// Time steps taken in one pass over memory. For spins, 1 keeps small lattices out of the GPU's shared
    /// memory.
    pub steps_per_pass: Option<usize>,
    /// Cells of a tile along x and y, in 3D. The CPU takes whole rows, so it uses the second alone.
    /// For spins in the GPU's shared memory: the words that a thread takes at once, and the threads of a lattice.
    pub tile: Option<[usize; 2]>,
    /// Layers of cells that one GPU block marches through.
    pub march: Option<usize>,
    /// Under MPI, the ranks along each axis, x first. For spins: those that share the samples or replicas, the
    /// temperatures, and each lattice.
    pub split: Option<Vec<usize>>,
}

impl Tuning {
    /// The split that the case asks of several ranks, if it does, over so many axes.
    pub fn parts(&self, axes: usize, ranks: usize) -> Result<Option<&[usize]>> {
        let Some(split) = self.split.as_deref().filter(|_| ranks > 1) else { return Ok(None) };
        let product = split.iter().try_fold(1, |product: usize, &count| product.checked_mul(count));
        if split.len() != axes || product != Some(ranks) {
            return Err(crate::Error::input(format!("{split:?} is no split among {ranks} ranks"))
                .at("tuning.split")
                .with_remedy(format!("give {axes} numbers, whose product is the number of ranks")));
        }
        Ok(Some(split))
    }
}

/// A part of a rank's step. Messages travel while the interior is worked on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// Both.
    Whole = 0,
    /// What has nothing to do with other ranks.
    Interior = 1,
    /// The rest: what other ranks read, or what needs their halos.
    Boundary = 2,
}

impl Zone {
    /// Whether it holds something that lies in the boundary, or that does not.
    pub fn holds(self, is_in_boundary: bool) -> bool {
        self == Self::Whole || is_in_boundary == (self == Self::Boundary)
    }
}

/// The physics of the run that a case resumes.
///
/// Where the case leaves out a key whose default Pentad derives or has changed, the stored value stands.
#[derive(Clone, Debug)]
pub struct Stored {
    /// The format of the checkpoint.
    pub format: u32,
    /// What [`Plan::physics`] gave, under the solver's name.
    pub physics: Json,
    /// The step of the checkpoint, and what [`Solver::observers`] gave there. Without a checkpoint, 0 and null.
    pub step: u64,
    /// See [`step`](Self::step).
    pub observers: Json,
}

impl Stored {
    /// The physics alone.
    pub fn new(format: u32, physics: Json) -> Self {
        Self { format, physics, step: 0, observers: Json::Null }
    }

    /// The stored value of a dotted key, such as `fluid.mach`, if it was set and is of this type.
    pub fn value<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        T::deserialize(self.physics.pointer(&format!("/{}", key.replace('.', "/")))?).ok()
    }
}

/// What a solver needs to know of the case beyond its own table.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// The precision, if the case sets one.
    pub precision: Option<Precision>,
    /// The seed of all random numbers.
    pub seed: u64,
    /// The length of the run, if known. It serves to check values that vary in time.
    pub length: Option<Length>,
    /// The relative distance to the steady state at which to stop.
    pub until_steady: Option<f64>,
    /// Whether `run.from` brings the first state, in place of the one that the case describes.
    pub is_continued: bool,
    /// The folder that relative paths start from.
    pub folder: PathBuf,
    /// The `[tuning]` table.
    pub tuning: Tuning,
    /// The ranks that all plan this case at once, so that one can read a file for the others.
    pub ranks: Communicator,
    /// The run that is resumed, if one is.
    pub stored: Option<Stored>,
}

impl Context {
    /// The [stored value](Stored::value) of a dotted key, if a run is resumed.
    pub fn stored<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.stored.as_ref()?.value(key)
    }

    /// For a solver without random numbers: the warning that a seed changes nothing, if the case has one.
    pub fn unused_seed(&self) -> Option<Warning> {
        let message = "this solver draws no random numbers, so every seed gives the same result";
        (self.seed != 0).then(|| Warning::new("run.seed", message))
    }
}

/// The memory that one rank needs, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// On the host.
    pub host: u64,
    /// On the GPU.
    pub gpu: u64,
}

impl Memory {
    /// Fails, with no remedy yet, if less than this is free. `what` is the subject and its verb, as in "the case needs".
    pub fn require(self, free: Self, what: &str) -> Result<()> {
        let kinds = [("GPU memory", self.gpu, free.gpu), ("memory", self.host, free.host)];
        kinds.into_iter().find(|(_, need, free)| need > free).map_or(Ok(()), |(kind, need, free)| {
            let [need, free] = [need, free].map(crate::report::binary_size);
            Err(Error::input(format!("{what} {need} of {kind}, but {free} is free")))
        })
    }
}

/// How several ranks share a case.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    /// The parts, in a few words.
    pub parts: String,
    /// The most bytes that a rank sends in a step, on average.
    pub bytes_per_step: f64,
}

/// The uniform grid that a solver's fields live on. Values belong to cells.
#[derive(Clone, Debug, PartialEq)]
pub struct Mesh {
    /// Cells along each axis, x first.
    pub cells: Vec<usize>,
    /// The side of a cell along each axis, in the case's units.
    pub spacing: Vec<f64>,
    /// The lowest corner of the first cell.
    pub corner: [f64; 3],
}

/// What the snapshots of a solver hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SnapshotKind {
    /// Fields on the solver's [`mesh`](Solver::mesh).
    Images,
    /// The solver's [`particles`](Solver::particles).
    Particles,
}

/// Checked settings, and what follows from them.
pub trait Plan: Send + Sync {
    /// The solver's name, which is its table in the case file and in the summary.
    fn name(&self) -> &'static str;

    /// The solver's table with every default filled in and every path absolute. Nulls mean "absent".
    fn settings(&self) -> Json;

    /// The part of the table that a resumed run must share, with files' contents as checksums.
    fn physics(&self) -> Result<Json>;

    /// Rewrites the physics in a checkpoint of an earlier format as [`physics`](Self::physics) now gives the same.
    fn migrate(&self, _format: u32, _physics: &mut Json) {}

    /// The dotted key in the solver's table that describes the first state, if the case gives it and a state from
    /// another run would replace it unseen.
    fn start_key(&self) -> Option<&'static str> {
        None
    }

    /// The precision in use.
    fn precision(&self) -> Precision;

    /// Whether the solver steps. One that does not needs no length, and keeps no series or checkpoint:
    /// [`Solver::advance`] does its work, even for no steps.
    fn has_steps(&self) -> bool {
        true
    }

    /// What the solver's snapshots hold, if it has any.
    fn snapshots(&self) -> Option<SnapshotKind> {
        Some(SnapshotKind::Images)
    }

    /// The number of inputs, if each step takes one, such as a file. It is the default length of the run,
    /// and may have grown when a run resumes. Such a solver has no observables before its first step, and a
    /// step that fails leaves it as it was, so that the steps before can be saved.
    fn inputs(&self) -> Option<u64> {
        None
    }

    /// Makes the checks that pass over the whole input, once the case is known to fit in memory.
    /// [`warnings`](Self::warnings) then includes theirs.
    fn scan(&self, _backend: &Backend) -> Result<()> {
        Ok(())
    }

    /// The length of a step in the case's units.
    fn time_step(&self) -> f64;

    /// The steps that come before those of `[run]`.
    fn burn_in(&self) -> u64;

    /// The steps between rows of the series, unless the case says otherwise.
    fn series_every(&self) -> u64;

    /// The units of work in one step and their plural name, such as "cell updates".
    fn work_per_step(&self) -> (f64, &'static str);

    /// The floating-point operations in a unit of work, where those and not memory set its speed.
    fn flops_per_work(&self) -> Option<f64> {
        None
    }

    /// The derived numbers that `check` prints.
    fn facts(&self) -> Vec<Fact>;

    /// What is allowed but unwise.
    fn warnings(&self) -> Vec<Warning>;

    /// What was chosen for want of a setting. [`Solver::averages`] adds what is chosen during the run.
    fn assumptions(&self) -> Vec<Assumption> {
        Vec::new()
    }

    /// The memory that one rank of `ranks` needs, with or without a GPU.
    fn memory(&self, on_gpu: bool, ranks: usize) -> Memory;

    /// How two or more ranks would share the case, with or without GPUs, or why they cannot.
    fn split(&self, on_gpu: bool, ranks: usize) -> Result<Split>;

    /// The key to blame when the memory does not suffice, and how to need less.
    fn memory_advice(&self) -> (&'static str, String);

    /// Whether the case can run on a GPU. If not, the device `auto` is the CPU.
    fn runs_on_gpu(&self) -> bool {
        true
    }

    /// The name of a library that can take the same step on this back end, and its seconds for one.
    fn time_peer(&self, _backend: &Backend) -> Result<Option<(&'static str, f64)>> {
        Ok(None)
    }

    /// Allocates this rank's part and puts it in the initial state.
    fn build(&self, backend: &Backend, ranks: Communicator) -> Result<Box<dyn Solver>>;
}

/// What a stored state is taken up for.
#[derive(Clone, Copy, Debug)]
pub enum Restart<'a> {
    /// To go on as if nothing had happened.
    Resume {
        /// The step of the state.
        step: u64,
        /// What [`Solver::observers`] gave at that step.
        observers: &'a Json,
    },
    /// To start a new run: time and averages begin again.
    Anew {
        /// What [`Solver::observers`] gave when the state was stored.
        observers: &'a Json,
        /// What [`Plan::physics`] gave for that run.
        physics: &'a Json,
    },
}

/// Tells whether the user wants the run to stop. It is asked on the thread that steps, and often.
pub type Interrupt = Arc<dyn Fn() -> bool + Send + Sync>;

/// A simulation under way. Methods that take `&mut self` must be called on every rank.
///
/// No result depends on how the steps are divided among calls of [`advance`](Self::advance), or on
/// which other methods are called between them.
pub trait Solver: Send {
    /// The number of steps taken.
    fn step(&self) -> u64;

    /// Takes this many steps and waits for the device. Stops early on reaching the steady state,
    /// and takes no step once there. Fails if the simulation diverges.
    fn advance(&mut self, steps: u64) -> Result<()>;

    /// The same, but a solver whose steps are long gives one up if `interrupt` says so on any rank. It is then as it was
    /// before that step.
    fn advance_unless(&mut self, steps: u64, _interrupt: &Interrupt) -> Result<()> {
        self.advance(steps)
    }

    /// Whether the steady state was asked for and has been reached.
    fn is_steady(&self) -> bool;

    /// The names of the observables, without the step and the time.
    fn columns(&self) -> Vec<String>;

    /// The observables now. Fails if the state has diverged, so call it before saving one.
    fn observe(&mut self) -> Result<Vec<f64>>;

    /// The grid of the fields, if the plan's snapshots are [images](SnapshotKind::Images).
    fn mesh(&self) -> Option<Mesh> {
        None
    }

    /// Hands rank 0's sink a copy of all particles, if the plan's snapshots are [particles](SnapshotKind::Particles).
    fn particles(&mut self, _sink: &mut PieceSink<'_>) -> Result<()> {
        Ok(())
    }

    /// The fields of `final/` and of snapshots.
    fn fields(&self) -> Vec<ArrayInfo>;

    /// The fields of snapshots, if not all fields lie on the mesh.
    fn snapshot_fields(&self) -> Vec<ArrayInfo> {
        self.fields()
    }

    /// The names of the files in other formats that `final/` gets beside the fields.
    fn exports(&self) -> Vec<String> {
        Vec::new()
    }

    /// Writes the [`exports`](Self::exports) into a folder.
    fn export(&mut self, _folder: &Path) -> Result<()> {
        Ok(())
    }

    /// The arrays of a checkpoint.
    fn state(&self) -> Vec<ArrayInfo>;

    /// Hands this rank's part of a field, or of an array of the state, to `sink`.
    fn read(&mut self, name: &str, sink: &mut Sink<'_>) -> Result<()>;

    /// On a lone rank with a GPU, writes a whole field into a buffer of its size there, and waits for it.
    /// Gives `false`, and does nothing, for a field that the host holds.
    fn read_on_gpu(&mut self, _name: &str, _target: &mut Buffer<u8>) -> Result<bool> {
        Ok(false)
    }

    /// The range that a field's elements must lie in, if [`write`](Self::write) takes that field.
    fn writable(&self, _name: &str) -> Option<RangeInclusive<f64>> {
        None
    }

    /// On a lone rank, replaces a [`writable`](Self::writable) field by values of its size and range,
    /// and waits for it. The step and the averages stay.
    fn write(&mut self, name: &str, _values: Given<'_>) -> Result<()> {
        Err(crate::Error::input(format!("the field `{name}` cannot be set")))
    }

    /// The rest of a checkpoint: accumulators and counters, the same on every rank.
    fn observers(&self) -> Json;

    /// Replaces the state with a stored one.
    fn restore(&mut self, arrays: &mut dyn Source, restart: Restart<'_>) -> Result<()>;

    /// The results, as they stand under the solver's name in the summary.
    fn results(&mut self) -> Result<Map<String, Json>>;

    /// The tables of means, where the solver keeps any, and the warnings and assumptions of the run so far.
    fn averages(&mut self) -> Result<Averages> {
        Ok(Averages::default())
    }

    /// Further tables of results, each with one of the names in [`TABLES`](crate::report::TABLES).
    fn tables(&mut self) -> Result<Vec<(&'static str, Sheet)>> {
        Ok(Vec::new())
    }

    /// The few results that a user wants to read first.
    fn headlines(&mut self) -> Result<Vec<Fact>>;

    /// The solver's part of the report.
    fn report(&mut self) -> Result<Vec<Section>>;
}

/// Gives a struct of settings a builder method for each of these optional fields.
#[macro_export]
macro_rules! setters {
    ($($name:ident: $value:ty),*) => {$(
        #[doc = concat!("Sets [`", stringify!($name), "`](field@Self::", stringify!($name), ").")]
        #[must_use]
        pub fn $name(mut self, $name: $value) -> Self {
            self.$name = Some($name.into());
            self
        }
    )*};
}
