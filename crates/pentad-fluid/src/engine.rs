//! What a back end does with one rank's populations.

use crate::averages::Averages;
use crate::case::Case;
use crate::case::quantity::BATCH;
use crate::collision::{TOTALS, unit};
use crate::force_field::ForceLayout;
use crate::geometry::{Geometry, LinkRules};
use crate::noise::{Amplitudes, Noise};
use crate::rules::Absorber;
use crate::settings::Lattice;
use crate::slabs::Slabs;
use pentad_core::device_array::DeviceArray;
use pentad_core::field::CellList;
use pentad_core::gpu::Buffer;
use pentad_core::grid::{Region, Subdomain};
use pentad_core::number::{Float, Storage};
use pentad_core::{Error, Result};
use std::sync::Arc;

/// Evaluates `body` with `S` as the type that a setting of the storage names.
macro_rules! with_storage {
    ($storage:expr, $S:ident => $body:expr) => {
        match $storage {
            $crate::settings::Storage::F16 => {
                type $S = half::f16;
                $body
            }
            $crate::settings::Storage::F32 => {
                type $S = f32;
                $body
            }
            $crate::settings::Storage::F64 => {
                type $S = f64;
                $body
            }
        }
    };
}
pub(crate) use with_storage;

/// The density's relative excess and the velocity of a cell, in lattice units.
pub type Flow<S> = [<S as Storage>::Float; 4];

pentad_core::cuda_struct! {
    /// A field whose components are parts of the [`Flow`], in the case's units.
    pub struct View {
        /// What is added to a part.
        pub offset: f64,
        /// What the sum is multiplied by.
        pub scale: f64,
        /// The number of components.
        pub count: u32,
        /// The part of each.
        pub parts: [u32; 3],
    }
}

impl View {
    /// The field's value for that of a part.
    pub fn value(&self, part: f64) -> f64 {
        (self.offset + part) * self.scale
    }
}

/// One rank's share of a case.
#[derive(Debug)]
pub struct Problem {
    /// The case.
    pub case: Arc<Case>,
    /// The rank's cells.
    pub block: Subdomain,
    /// Their geometry.
    pub geometry: Geometry,
    /// The cells whose flow is part of every measurement, in local indices.
    pub samples: Vec<[usize; 3]>,
    /// How a GPU streams it in place, if it does.
    pub slabs: Option<Slabs>,
    /// The global index of each cell of a row, as formulas take it.
    xs: Vec<f64>,
}

impl Problem {
    /// The share `block` of a case that is stored as `S`, with no samples.
    pub fn new<S: Storage>(case: Arc<Case>, block: Subdomain) -> Result<Self> {
        let geometry = Geometry::new(&case, &block, unit::<S>())?;
        let xs = (0..geometry.size[0]).map(|x| block.to_global(0, x) as f64).collect();
        let mut problem = Self { case, block, geometry, samples: Vec::new(), slabs: None, xs };
        if problem.case.settings.in_place == Some(true) {
            problem.stream_in_place();
        }
        Ok(problem)
    }

    /// Lets a GPU stream it in place, if it has enough layers.
    pub fn stream_in_place(&mut self) {
        self.slabs = Slabs::new(&self.case, self.geometry.size[2], self.geometry.wraps[2]);
    }

    /// The set of velocities.
    pub fn lattice(&self) -> Lattice {
        self.case.frame.lattice
    }

    /// The face that absorbs sound at a cell with this record, and the cell's gain.
    pub fn absorber<T: Float>(&self, record: &LinkRules) -> Option<(Absorber, T)> {
        let absorber = self.case.absorption.faces[record.only_face()?]?;
        Some((absorber, T::from_f64(absorber.gain(self.lattice(), record.open))))
    }

    /// The amplitudes of the noise in the units of `S`, or zeros.
    pub fn amplitudes<S: Storage>(&self) -> Amplitudes<S::Float> {
        let of = |noise: Noise| noise.amplitudes(self.lattice(), self.case.rates, unit::<S>());
        self.case.noise.map(of).unwrap_or_default()
    }

    /// The depths of the halos below and above the rank's cells, along each axis.
    pub fn halos(&self) -> [[usize; 2]; 3] {
        [0, 1, 2].map(|axis| [0, 1].map(|side| self.block.margin(axis, side)))
    }

    /// The most steps that one pass may take, on an engine that lays the force out so.
    pub fn deepest(&self, force: &ForceLayout) -> usize {
        let is_split = (0..3).any(|axis| self.block.is_split(axis));
        if is_split { force.steps.min(self.block.halo) } else { force.steps }
    }

    /// One component of the force on a row in the collision that leads to state `step`, in the units of `S`.
    pub fn force_row<S: Storage>(&self, step: u64, [y, z]: [usize; 2], axis: usize, row: &mut [S::Float]) {
        let (case, block) = (&self.case, &self.block);
        let scale = unit::<S>() / case.units.force_density();
        let (place, mut values) = ([block.to_global(1, y), block.to_global(2, z)], [0.0; BATCH]);
        for (row, xs) in row.chunks_mut(BATCH).zip(self.xs.chunks(BATCH)) {
            let values = &mut values[..xs.len().min(row.len())];
            case.force[axis].in_row(&xs[..values.len()], place, case.time(step), values);
            row.iter_mut().zip(values).for_each(|(out, value)| *out = Float::from_f64(scale * *value));
        }
    }
}

/// What is measured on a rank's own cells, in lattice units.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measurement {
    /// The totals of [`tally`](crate::collision::tally).
    pub totals: [f64; TOTALS],
    /// The force on each body and its moment about the cell nearest to the pivot, in the units of storage.
    pub bodies: Vec<[f64; 6]>,
    /// The flow at each of [`Problem::samples`].
    pub samples: Vec<[f64; 4]>,
}

impl Measurement {
    /// Room for a problem's measurements.
    pub fn new(problem: &Problem) -> Self {
        Self {
            totals: [0.0; TOTALS],
            bodies: vec![[0.0; 6]; problem.case.bodies.len()],
            samples: vec![[0.0; 4]; problem.samples.len()],
        }
    }
}

/// The lines of a region along an axis, as the cells that they have at index 0.
pub fn lines(region: Region, axis: usize) -> Region {
    region.with_range(axis, 0..1)
}

/// The place among a region's [`lines`] of the one that holds a cell.
pub fn line_of(region: Region, axis: usize, mut cell: [usize; 3]) -> usize {
    cell[axis] = 0;
    lines(region, axis).index(cell)
}

/// Joins two values of the total with this index. The last is a maximum.
pub fn join_total(index: usize, a: f64, b: f64) -> f64 {
    if index == TOTALS - 1 { a.max(b) } else { a + b }
}

/// Adds the totals of some cells to those of others.
pub fn merge_totals(totals: &mut [f64; TOTALS], part: [f64; TOTALS]) {
    for (index, (total, part)) in totals.iter_mut().zip(part).enumerate() {
        *total = join_total(index, *total, part);
    }
}

/// The populations of one rank on one device. They start as a fluid at rest, at step 0.
///
/// The state is each cell's populations after its collision, however the engine streams them. Arrays
/// cover a region in local indices, cell by cell, and hold zeros in solid cells.
pub trait Engine<S: Storage>: Send {
    /// The steps that it takes in one pass over memory.
    fn depth(&self) -> usize;

    /// Says which step the state belongs to, for values that change in time.
    fn set_step(&mut self, step: u64) -> Result<()>;

    /// Starts so many steps where they need no halo. Only halos may be written until
    /// [`advance`](Self::advance) is given the same number, and finishes them.
    fn begin(&mut self, steps: u64) -> Result<()>;

    /// Takes steps. It need not wait for them.
    fn advance(&mut self, steps: u64) -> Result<()>;

    /// The same in a block without halos, when [`measure`](Self::measure) comes next. The last step may make the sums on
    /// its way, which changes none of their bits.
    fn advance_to_sample(&mut self, steps: u64) -> Result<()>;

    /// Takes steps, of which a block with halos takes none, and then adds the flow to the averages. It need not wait.
    fn advance_and_average(&mut self, steps: u64, averages: &mut Averages<S::Float>) -> Result<()>;

    /// Waits for all steps.
    fn wait(&mut self) -> Result<()>;

    /// Copies out the populations of a region.
    fn read(&mut self, region: Region, populations: &mut [S]) -> Result<()>;

    /// Replaces the populations of a region.
    fn write(&mut self, region: Region, populations: &[S]) -> Result<()>;

    /// [`read`](Self::read) into a message, which lies on the engine's device.
    fn pack(&mut self, region: Region, message: &mut DeviceArray<S>) -> Result<()>;

    /// [`write`](Self::write) from such a message.
    fn unpack(&mut self, region: Region, message: &DeviceArray<S>) -> Result<()>;

    /// Works out the flow in a region.
    fn read_flow(&mut self, region: Region, flow: &mut [Flow<S>]) -> Result<()>;

    /// Puts a region in equilibrium at this flow.
    fn write_flow(&mut self, region: Region, flow: &[Flow<S>]) -> Result<()>;

    /// See [`CoupledFluid::prepare`](crate::coupled::CoupledFluid::prepare). It comes before any list is read.
    fn prepare_lists(&mut self, _flow: Option<&CellList>, _reads_fluxes: bool) -> Result<()> {
        Ok(())
    }

    /// Works out the density and the velocity of some fluid cells, in lattice units and on the case's axes.
    fn read_listed_flow(&mut self, cells: &CellList, flow: &mut DeviceArray<[f64; 4]>) -> Result<()>;

    /// The same after a step, in a block without halos.
    fn step_and_read_listed_flow(
        &mut self,
        cells: &CellList,
        flow: &mut DeviceArray<[f64; 4]>,
    ) -> Result<()> {
        self.advance(1)?;
        self.read_listed_flow(cells, flow)
    }

    /// See [`CoupledFluid::read_fluxes`](crate::coupled::CoupledFluid::read_fluxes). The halos must be filled.
    fn read_listed_fluxes(&mut self, cells: &CellList, fluxes: &mut DeviceArray<[f64; 4]>) -> Result<()>;

    /// See [`CoupledFluid::add_momentum`](crate::coupled::CoupledFluid::add_momentum).
    fn add_listed_momentum(&mut self, cells: &CellList, momenta: &DeviceArray<[i64; 4]>) -> Result<()>;

    /// In a case with a temperature, fills its [`transport`](crate::heat::Arrays::transport).
    fn read_transport(&mut self, transport: &mut DeviceArray<S::Float>) -> Result<()>;

    /// In such a case, makes the force that of these temperatures.
    fn set_buoyancy(&mut self, temperatures: &DeviceArray<S::Float>) -> Result<()>;

    /// On a GPU, fills a buffer there with a field of the whole grid, or if it `writes`, moves each cell's
    /// equilibrium to the buffer's values. It waits for either.
    fn transfer_view(&mut self, _view: &View, _values: &Buffer<u8>, _writes: bool) -> Result<()> {
        Err(Error::failure("the fluid is not on a GPU"))
    }

    /// For each of the [`lines`] of owned cells along an axis, the sums of
    /// [`summable_momentum`](crate::collision::summable_momentum) along it, with the opposite sign where the local
    /// index is odd, and the number of its fluid cells.
    fn staggered_sums(&mut self, axis: usize) -> Result<Vec<[f64; 3]>>;

    /// Gives the cells of each of the block's [`lines`] more momentum along it, with the same signs, in the units
    /// of storage.
    fn add_staggered(&mut self, axis: usize, momenta: &[S::Float]) -> Result<()>;

    /// Measures the cells that the rank owns. The order of the sums does not depend on threads or tuning.
    fn measure(&mut self, measurement: &mut Measurement) -> Result<()>;
}
