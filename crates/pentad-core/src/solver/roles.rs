//! The three roles of a component: it steps, it keeps state, and it reports.

use crate::array::{ArrayInfo, Elements, Sink, Source};
use crate::gpu::Buffer;
use crate::particles::PieceSink;
use crate::report::{Report, Section};
use crate::{Error, Result};
use serde_json::Value as Json;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

/// A solver under way. Methods that take `&mut self` must be called on every rank.
///
/// No result depends on how the steps are divided among calls of [`Stepper::queue`], or on which other
/// methods are called between them.
pub trait Component: Stepper + State + Reporter + Send {}

impl<T: Stepper + State + Reporter + Send> Component for T {}

/// Tells whether the user wants the run to stop. It is asked on the thread that steps, and often.
pub type Interrupt = Arc<dyn Fn() -> bool + Send + Sync>;

/// Gives the next step after this one that has a row in the series, if any has.
pub type RowSchedule = Arc<dyn Fn(u64) -> Option<u64> + Send + Sync>;

/// How the driver follows the steps that it asks for at once.
#[derive(Default)]
pub struct Monitor {
    /// A solver whose steps are long gives one up if this says so on any rank. It is then as it was before that step.
    pub interrupt: Option<Interrupt>,
    /// The steps at which a solver that [takes rows](super::Outline::takes_rows) observes itself on the way.
    pub schedule: Option<RowSchedule>,
    /// Each of those that it has reached, with what [`Reporter::observe`] would have given there.
    pub rows: Vec<(u64, Vec<f64>)>,
}

/// The role of taking steps.
pub trait Stepper {
    /// The number of steps taken.
    fn step(&self) -> u64;

    /// Queues this many steps on the device, and waits for it only where a result decides what comes next. Stops early on
    /// reaching the steady state, and takes no step once there. Fails if the simulation diverges.
    fn queue(&mut self, steps: u64, monitor: &mut Monitor) -> Result<()>;

    /// Waits for the steps that are queued, and reports any fault in them. Other methods see those steps without it.
    fn wait(&mut self) -> Result<()>;

    /// Queues this many steps, and waits for them.
    fn advance(&mut self, steps: u64) -> Result<()> {
        self.queue(steps, &mut Monitor::default()).and_then(|()| self.wait())
    }

    /// Whether the steady state was asked for and has been reached.
    fn is_steady(&self) -> bool {
        false
    }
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

/// What a stored state is taken up for.
#[derive(Clone, Copy, Debug)]
pub enum Restart<'a> {
    /// To go on as if nothing had happened.
    Resume {
        /// The step of the state.
        step: u64,
        /// What [`State::observers`] gave at that step.
        observers: &'a Json,
    },
    /// To start a new run: time and averages begin again.
    Anew {
        /// What [`State::observers`] gave when the state was stored.
        observers: &'a Json,
        /// What [`Plan::physics`](super::Plan::physics) gave for that run, under each solver's name.
        physics: &'a Json,
    },
}

/// A whole field for a solver to take, in C order and in the field's own type, on the solver's device.
#[derive(Clone, Copy, Debug)]
pub enum Given<'a> {
    /// For a solver on the CPU.
    Host(Elements<'a>),
    /// For a solver on a GPU.
    Gpu(&'a Buffer<u8>),
}

/// The arrays that a component has.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// The fields that users read, and that `final/` holds.
    pub fields: Vec<ArrayInfo>,
    /// The names of those that [`State::write`] takes, each with the range of its elements.
    pub writable: Vec<(String, RangeInclusive<f64>)>,
    /// The grid, if the snapshots are [images](super::SnapshotKind::Images).
    pub mesh: Option<Mesh>,
    /// The arrays on that grid which a snapshot holds.
    pub images: Vec<ArrayInfo>,
    /// The arrays of a checkpoint.
    pub checkpoint: Vec<ArrayInfo>,
}

impl Contents {
    /// The field, or else the checkpoint's array, with this name.
    pub fn find(&self, name: &str) -> Result<&ArrayInfo> {
        let found = self.fields.iter().chain(&self.checkpoint).find(|info| info.name == name);
        found.ok_or_else(|| Error::failure(format!("there is no array `{name}`")))
    }
}

/// The role of keeping state: the arrays that users read and set, and all that a checkpoint holds.
pub trait State {
    /// The arrays that it has now.
    fn contents(&self) -> Contents;

    /// Hands rank 0's sink a copy of all particles, if the snapshots are [particles](super::SnapshotKind::Particles).
    fn particles(&mut self, _sink: &mut PieceSink<'_>) -> Result<()> {
        Ok(())
    }

    /// Hands this rank's part of a field, or of an array of the state, to `sink`.
    fn read(&mut self, name: &str, sink: &mut Sink<'_>) -> Result<()>;

    /// The whole of such an array as `f64`, with zeros for the other ranks' parts.
    fn values(&mut self, name: &str) -> Result<Vec<f64>> {
        let mut all = vec![0.0; self.contents().find(name)?.elements() as usize];
        self.read(name, &mut |offset, piece| {
            let values = all[offset as usize..].iter_mut();
            match piece {
                Elements::U8(piece) => values.zip(piece).for_each(|(value, &new)| *value = new.into()),
                Elements::F32(piece) => values.zip(piece).for_each(|(value, &new)| *value = new.into()),
                Elements::F64(piece) => values.zip(piece).for_each(|(value, &new)| *value = new),
            }
            Ok(())
        })?;
        Ok(all)
    }

    /// On a lone rank with a GPU, writes a whole field into a buffer of its size there, and waits for it.
    /// Gives `false`, and does nothing, for a field that the host holds.
    fn read_on_gpu(&mut self, _name: &str, _target: &mut Buffer<u8>) -> Result<bool> {
        Ok(false)
    }

    /// On a lone rank, replaces a [`writable`](Contents::writable) field by values of its size and range,
    /// and waits for it. The step and the averages stay.
    fn write(&mut self, name: &str, _values: Given<'_>) -> Result<()> {
        Err(Error::input(format!("the field `{name}` cannot be set")))
    }

    /// What a checkpoint holds besides its arrays: accumulators and counters, the same on every rank.
    fn observers(&self) -> Json;

    /// Replaces the state with a stored one.
    fn restore(&mut self, arrays: &mut dyn Source, restart: Restart<'_>) -> Result<()>;
}

/// The role of reporting: observables during the run, and results at any time.
pub trait Reporter {
    /// The names of the observables, without the step and the time.
    fn columns(&self) -> Vec<String>;

    /// The observables now. Fails if the state has diverged, so call it before saving one.
    fn observe(&mut self) -> Result<Vec<f64>>;

    /// The results so far, with all that there is to say of them.
    fn report(&mut self) -> Result<Report>;

    /// The plots and pictures that go with the report just given. They are apart because they read whole fields.
    fn sections(&mut self, report: &Report) -> Result<Vec<Section>>;

    /// The names of the files in other formats that `final/` gets beside the fields.
    fn exports(&self) -> Vec<String> {
        Vec::new()
    }

    /// Writes the [`exports`](Self::exports) into a folder.
    fn export(&mut self, _folder: &Path) -> Result<()> {
        Ok(())
    }
}
