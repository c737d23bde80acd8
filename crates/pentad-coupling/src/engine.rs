//! What a back end does with one rank's particles and the cells that they touch.
//!
//! Few of the cells may be touched, so their numbers lie in a list.

use crate::case::Case;
use crate::grid::{self, FaceVelocities, Grid};
use crate::{reconstruction, wall_correction};
use pentad_core::Result;
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::field::{CellList, Field};
use pentad_core::grid::{Region, Subdomain};
use pentad_fluid::coupled::CoupledFluid;
use pentad_particles::coupled::Kinematics;
use std::ops::{Index, IndexMut};

/// The arrays of a coupling.
pub struct Arrays {
    pub grid: Grid,
    /// The rank's cells, with their halos.
    pub block: Subdomain,
    /// The walls of each cell, if there are bodies.
    pub walls: Option<Field<u8>>,
    /// The cells [near walls](wall_correction::near_walls), if the particles read both quantities.
    pub near_walls: Option<Field<u8>>,
    pub face_velocities: FaceVelocities,
    /// The method's coefficient for each type.
    pub coefficients: DeviceArray<f64>,
    /// The cells that are touched for each [`Quantity`].
    pub listings: [Listing; 2],
    /// For each entry of the flow, that of the [mean flow](crate::fluids). Empty if there is none.
    pub mean_flow: DeviceArray<[f64; 4]>,
}

/// What particles read in the fluid's cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// The density and the velocity, for [`interpolation`](crate::interpolation). Only particles that act on the fluid read it.
    Flow,
    /// The density and the fluxes through the upper faces, for [`reconstruction`].
    Fluxes,
}

impl Quantity {
    pub const ALL: [Self; 2] = [Self::Flow, Self::Fluxes];

    pub fn is_read(self, case: &Case) -> bool {
        match self {
            Self::Flow => case.method.acts_on_fluid(),
            Self::Fluxes => case.reconstructs,
        }
    }

    /// The most cells that so many of a rank's particles, and those of other ranks, can touch in its block.
    fn capacity(self, case: &Case, block: &Subdomain, particles: usize) -> usize {
        let (cells, each) = match self {
            _ if !self.is_read(case) => return 0,
            Self::Flow => (Region::whole(block.size()).cells(), case.stencil_len()),
            Self::Fluxes => {
                (Region::whole(block.size()).cells(), reconstruction::cell_count(case.medium.dimensions()))
            }
        };
        cells.min(particles * each + cells - block.owned.cells())
    }
}

/// The cells in which a [`Quantity`] is read, with their numbers.
pub struct Listing {
    /// Those of the halos are in it too, as entries that the fluid skips.
    pub list: CellList,
    /// For each entry of the flow, first the particles' deposits and then their impulses.
    pub sums: DeviceArray<[i64; 4]>,
    /// For each entry, the quantity. The flow then becomes what particles see of it.
    pub values: DeviceArray<[f64; 4]>,
}

impl Listing {
    fn new(domain: &Domain, block: &Subdomain, quantity: Quantity, capacity: usize) -> Result<Self> {
        Ok(Self {
            list: CellList::with_capacity(domain, block, capacity)?,
            sums: DeviceArray::zeros(&domain.backend, if quantity == Quantity::Flow { capacity } else { 0 })?,
            values: DeviceArray::zeros(&domain.backend, capacity)?,
        })
    }
}

impl Index<Quantity> for Arrays {
    type Output = Listing;

    fn index(&self, quantity: Quantity) -> &Listing {
        &self.listings[quantity as usize]
    }
}

impl IndexMut<Quantity> for Arrays {
    fn index_mut(&mut self, quantity: Quantity) -> &mut Listing {
        &mut self.listings[quantity as usize]
    }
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
    /// The arrays of a block, with empty lists. All ranks must call it.
    pub fn new(case: &Case, domain: &Domain, block: &Subdomain, fluid: &dyn CoupledFluid) -> Result<Self> {
        let (grid, backend) = (Grid::new(case, block), &domain.backend);
        let mut coefficients = DeviceArray::zeros(backend, case.coefficients.len())?;
        coefficients.write(0, &case.coefficients)?;
        let empty = |quantity| Listing::new(domain, block, quantity, 0);
        let walls = case.medium.has_bodies().then(|| grid::walls(domain, block, fluid)).transpose()?;
        let reads_both = Quantity::ALL.iter().all(|quantity| quantity.is_read(case));
        Ok(Self {
            block: block.clone(),
            near_walls: reads_both
                .then(|| wall_correction::near_walls(domain, block, &case.medium, walls.as_ref()))
                .transpose()?,
            walls,
            face_velocities: FaceVelocities::new(domain, &case.medium, &grid)?,
            coefficients,
            listings: [empty(Quantity::Flow)?, empty(Quantity::Fluxes)?],
            mean_flow: DeviceArray::zeros(backend, 0)?,
            grid,
        })
    }

    /// The bytes for so many particles in a block, with those that the engine and the fluid add.
    pub fn bytes(case: &Case, block: &Subdomain, particles: usize, on_gpu: bool) -> usize {
        let (cells, read) = (
            Region::whole(block.size()).cells(),
            Quantity::ALL.map(|quantity| usize::from(quantity.is_read(case))),
        );
        let [flow, fluxes] = Quantity::ALL.map(|quantity| quantity.capacity(case, block, particles));
        // A mean flow takes as much again, with values in place of the sums.
        let with_sums = size_of::<[i64; 4]>() + usize::from(on_gpu) * case.medium.gpu_bytes_per_entry();
        // For the flow, the fluid keeps a copy of the groups, and the engine a bit for each cell.
        let look_up = if on_gpu {
            (2 * size_of::<[u32; 2]>() + read[0] * size_of::<[u32; 3]>()) * CellList::group_count(block)
        } else {
            (read[0] + read[1]) * size_of::<u32>() * cells
        };
        look_up
            + (usize::from(case.medium.has_bodies()) + read[0] * read[1]) * cells
            + (size_of::<u32>() + size_of::<[f64; 4]>()) * (flow + fluxes)
            + with_sums * flow * (1 + usize::from(case.has_mean_flow()))
    }

    /// The bytes that are sent for a cell of the halos in one step of the particles.
    pub fn bytes_sent_per_cell(case: &Case) -> usize {
        let [flow, fluxes] = Quantity::ALL.map(|quantity| usize::from(quantity.is_read(case)));
        let of_each = Content::Marks.width() + Content::Values.width();
        let mean_flow = usize::from(case.has_mean_flow()) * Content::Values.width();
        size_of::<i64>() * ((flow + fluxes) * of_each + mean_flow + flow * 2 * Content::Sums.width())
    }

    /// Gives the lists room for so many particles.
    pub fn reserve(&mut self, case: &Case, domain: &Domain, particles: usize) -> Result<()> {
        for quantity in Quantity::ALL {
            let capacity = quantity.capacity(case, &self.block, particles);
            if self[quantity].list.cells.len() < capacity {
                self[quantity] = Listing::new(domain, &self.block, quantity, capacity)?;
                if quantity == Quantity::Flow && case.has_mean_flow() {
                    self.mean_flow = DeviceArray::zeros(&domain.backend, capacity)?;
                }
            }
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
    /// Marks the cells in which the particles read each quantity, and no others.
    fn mark(&mut self, arrays: &mut Arrays, particles: &Particles<'_>) -> Result<()>;

    /// Lists the marked cells, with sums of zero. An engine may skip the sums and the share of a cell that only one particle touches.
    fn list(&mut self, arrays: &mut Arrays, quantity: Quantity) -> Result<()>;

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
        quantity: Quantity,
        content: Content,
        region: Region,
        message: &mut DeviceArray<i64>,
    ) -> Result<()>;

    /// Takes such a message into a region.
    fn unpack(
        &mut self,
        arrays: &mut Arrays,
        quantity: Quantity,
        content: Content,
        region: Region,
        message: &DeviceArray<i64>,
    ) -> Result<()>;
}
