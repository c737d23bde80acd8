//! What a back end does with one rank's particles and the cells that they touch.
//!
//! Few of the cells may be touched, so their numbers lie in a list.

use crate::case::Case;
use crate::grid::{self, FaceVelocities, Grid};
use pentad_core::Result;
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::field::{CellList, Field};
use pentad_core::grid::{Region, Subdomain};
use pentad_fluid::coupled::CoupledFluid;
use pentad_particles::coupled::Kinematics;

/// The arrays of a coupling.
pub struct Arrays {
    pub grid: Grid,
    /// The rank's cells, with their halos.
    pub block: Subdomain,
    /// The walls of each cell, if there are bodies.
    pub walls: Option<Field<u8>>,
    pub face_velocities: FaceVelocities,
    /// The method's coefficient for each type.
    pub coefficients: DeviceArray<f64>,
    /// The touched cells. Those of the halos are in it too, as entries that the fluid skips.
    pub list: CellList,
    /// On a GPU, a bit for each cell that has been marked twice, in the list's groups.
    pub shared: DeviceArray<u32>,
    /// For each entry, first the particles' deposits and then their impulses, if they act on the fluid.
    pub sums: DeviceArray<[i64; 4]>,
    /// For each entry, first the flow, and then what particles see of it.
    pub values: DeviceArray<[f64; 4]>,
}

/// What passes between ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// The marks of the halos, which go to the cells' owners.
    Marks,
    /// Their sums, which are added to the owners'.
    Sums,
    /// The owners' values, which replace those of the halos.
    Values,
}

impl Content {
    /// The words of a cell.
    pub fn width(self) -> usize {
        if self == Self::Marks { 1 } else { 4 }
    }
}

impl Arrays {
    /// The arrays of a block, with an empty list. All ranks must call it.
    pub fn new(case: &Case, domain: &Domain, block: &Subdomain, fluid: &dyn CoupledFluid) -> Result<Self> {
        let (grid, backend) = (Grid::new(case, block), &domain.backend);
        let mut coefficients = DeviceArray::zeros(backend, case.coefficients.len())?;
        coefficients.write(0, &case.coefficients)?;
        let list = CellList::with_capacity(domain, block, 0)?;
        Ok(Self {
            block: block.clone(),
            walls: case.medium.has_bodies().then(|| grid::walls(domain, block, fluid)).transpose()?,
            face_velocities: FaceVelocities::new(domain, &case.medium, &grid)?,
            coefficients,
            shared: DeviceArray::zeros(backend, list.groups.len())?,
            list,
            sums: DeviceArray::zeros(backend, 0)?,
            values: DeviceArray::zeros(backend, 0)?,
            grid,
        })
    }

    /// The most cells that so many of a rank's particles, and those of other ranks, can touch in its block.
    pub fn capacity(case: &Case, block: &Subdomain, particles: usize) -> usize {
        let cells = Region::whole(block.size()).cells();
        cells.min(particles * case.stencil_len() + cells - block.owned.cells())
    }

    /// The bytes for so many particles in a block, with those that the engine and the fluid add.
    pub fn bytes(case: &Case, block: &Subdomain, particles: usize, on_gpu: bool) -> usize {
        let (cells, acts_on_fluid) = (Region::whole(block.size()).cells(), case.method.acts_on_fluid());
        let per_entry = size_of::<u32>()
            + size_of::<[f64; 4]>() * (1 + usize::from(acts_on_fluid))
            + usize::from(on_gpu) * case.medium.gpu_bytes_per_entry(acts_on_fluid);
        // The fluid keeps a copy of the groups.
        let look_up = if on_gpu {
            (2 * size_of::<[u32; 2]>() + size_of::<u32>()) * CellList::group_count(block)
        } else {
            size_of::<u32>() * cells
        };
        look_up
            + usize::from(case.medium.has_bodies()) * cells
            + per_entry * Self::capacity(case, block, particles)
    }

    /// The bytes that are sent for a cell of the halos in one step of the particles.
    pub fn bytes_sent_per_cell(case: &Case) -> usize {
        let sums = 2 * Content::Sums.width() * usize::from(case.method.acts_on_fluid());
        size_of::<i64>() * (Content::Marks.width() + sums + Content::Values.width())
    }

    /// Gives the list room for so many particles.
    pub fn reserve(&mut self, case: &Case, domain: &Domain, particles: usize) -> Result<()> {
        let capacity = Self::capacity(case, &self.block, particles);
        if self.list.cells.len() < capacity {
            self.list = CellList::with_capacity(domain, &self.block, capacity)?;
            self.sums =
                DeviceArray::zeros(&domain.backend, capacity * usize::from(case.method.acts_on_fluid()))?;
            self.values = DeviceArray::zeros(&domain.backend, capacity)?;
        }
        Ok(())
    }
}

/// The particles of one step.
pub struct Particles<'a> {
    pub records: &'a mut DeviceArray<Kinematics>,
    /// The records in use.
    pub len: usize,
    /// The number that noise is drawn for.
    pub counter: u64,
}

/// The passes of a step, in their order. None need wait for the device.
///
/// Each finds a particle's cells anew, at the middle of its step.
pub trait Engine: Send {
    /// Marks the cells that the particles touch, and no others.
    fn mark(&mut self, arrays: &mut Arrays, particles: &Particles<'_>) -> Result<()>;

    /// Lists the marked cells, with sums of zero. An engine may skip the sums and the share of a cell that only one particle touches.
    fn list(&mut self, arrays: &mut Arrays) -> Result<()>;

    /// Adds each particle's [`deposit`](crate::interpolation::deposit) to the sums.
    fn deposit(&mut self, arrays: &mut Arrays, particles: &Particles<'_>) -> Result<()>;

    /// Replaces each flow by its [`share`](crate::interpolation::share), and the sums by zeros.
    fn share(&mut self, arrays: &mut Arrays) -> Result<()>;

    /// Lets each particle respond to the flow and move, and adds its impulse to the sums if it acts on the fluid.
    fn respond(&mut self, arrays: &mut Arrays, particles: &mut Particles<'_>) -> Result<()>;

    /// Fills a message with a region's content. Cells that are not listed give zeros.
    fn pack(
        &mut self,
        arrays: &Arrays,
        content: Content,
        region: Region,
        message: &mut DeviceArray<i64>,
    ) -> Result<()>;

    /// Takes such a message into a region.
    fn unpack(
        &mut self,
        arrays: &mut Arrays,
        content: Content,
        region: Region,
        message: &DeviceArray<i64>,
    ) -> Result<()>;
}
