//! The temperature: finite volumes on the fluid's cells, which take one step for several of the flow.
//!
//! `scheme` has the formulas and `walls` the boundary links. This file has the arrays, which lie alike on both devices, and
//! what an engine does with them. All values are in lattice units, and temperatures count from the reference.

pub mod scheme;
pub mod shares;
pub mod walls;

use crate::case::Case;
use crate::case::heat::Heat;
use crate::case::quantity::{BATCH, Quantity, in_batches};
use crate::case::units::lattice_viscosity;
use crate::engine::Problem;
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::device_array::DeviceArray;
use pentad_core::grid::{Region, Subdomain};
use pentad_core::number::Float;
use rayon::prelude::*;
use scheme::Eddies;

/// The numbers after the last cell of an array, which let a vector start at any cell.
pub const PADDING: usize = 16;

/// The bytes of [`shares`] for a cell at a body, in a sample of grains. Those of a simple shape repeat more often.
const SHARE_BYTES: u64 = 64;

/// Where a block's cells lie in the arrays: in the order z, y, x, without gaps.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub size: [usize; 3],
    pub wraps: [bool; 3],
    /// The rows of [`Arrays::transport`] for each row of cells.
    pub components: usize,
    /// A bit for each face of the block that is one of the domain, and that fluid may cross.
    pub permeable: u32,
}

/// The mass flux through a cell's upper face along each axis, and any eddy diffusivity.
fn components(case: &Case) -> usize {
    case.frame.lattice.dimensions() + usize::from(case.smagorinsky > 0.0)
}

impl Layout {
    pub fn new(problem: &Problem) -> Self {
        let is_permeable = |&face: &usize| {
            let is_end = !problem.case.frame.periodic[face / 2]
                && problem.block.neighbours[face / 2][face % 2].is_none();
            is_end && !problem.case.faces[face].is_impermeable()
        };
        Self {
            size: problem.geometry.size,
            wraps: problem.geometry.wraps,
            components: components(&problem.case),
            permeable: (0..6).filter(is_permeable).map(|face| 1 << face).sum(),
        }
    }

    /// The place of a cell.
    #[inline(always)]
    pub fn place(&self, [x, y, z]: [usize; 3]) -> usize {
        (z * self.size[1] + y) * self.size[0] + x
    }

    /// The place of one of its components in [`Arrays::transport`].
    #[inline(always)]
    pub fn carried(&self, [x, y, z]: [usize; 3], component: usize) -> usize {
        ((z * self.size[1] + y) * self.components + component) * self.size[0] + x
    }

    /// Whether a cell lies at a face across an axis that fluid may cross.
    #[inline(always)]
    pub fn is_at_opening(&self, cell: [usize; 3], axis: usize) -> bool {
        let ends = u32::from(cell[axis] == 0) | u32::from(cell[axis] + 1 == self.size[axis]) << 1;
        self.permeable >> (2 * axis) & ends != 0
    }

    /// The cell so many further along an axis, or the last one if the axis ends before.
    #[inline(always)]
    pub fn moved(&self, mut cell: [usize; 3], axis: usize, step: isize) -> [usize; 3] {
        let (index, side) = (cell[axis] as isize + step, self.size[axis] as isize);
        cell[axis] = match self.wraps[axis] {
            _ if (0..side).contains(&index) => index,
            true => index.rem_euclid(side),
            false => index.clamp(0, side - 1),
        } as usize;
        cell
    }
}

/// The arrays of one rank, halos included.
pub struct Arrays<T> {
    /// The temperature, and what rounding has left out of it. These two are the state.
    pub state: [DeviceArray<T>; 2],
    /// The temperature after the first stage of a step.
    pub predicted: DeviceArray<T>,
    /// A copy of the state, while that is taken to a time between its steps.
    pub saved: [DeviceArray<T>; 2],
    /// What carries the heat: for each row of cells, a row of each of the [`Layout::components`].
    pub transport: DeviceArray<T>,
    /// The source, if it changes from cell to cell.
    pub source: DeviceArray<T>,
}

impl<T: Float> Arrays<T> {
    /// Zeros.
    pub fn new(backend: &Backend, layout: &Layout, heat: &Heat) -> Result<Self> {
        let cells = layout.size.iter().product::<usize>();
        let zeros = |count: usize| DeviceArray::zeros(backend, count * cells + PADDING);
        Ok(Self {
            state: [zeros(1)?, zeros(1)?],
            predicted: zeros(1)?,
            saved: [zeros(1)?, zeros(1)?],
            transport: zeros(layout.components)?,
            source: zeros(heat.has_source_field().into())?,
        })
    }

    /// The array that a stage has just written the temperature to.
    pub fn written_by(&mut self, is_second: bool) -> &mut DeviceArray<T> {
        if is_second { &mut self.state[0] } else { &mut self.predicted }
    }
}

/// The bytes of any temperature's arrays and tables, on the host and on a GPU, for a block of this size.
pub fn memory(case: &Case, size: [usize; 3], on_gpu: bool) -> [u64; 2] {
    let Some(heat) = &case.heat else { return [0; 2] };
    let cells = size.iter().product::<usize>() as u64;
    let arrays = cells
        * ((5 + components(case) + usize::from(heat.has_source_field())) * case.storage.bytes().max(4))
            as u64;
    let links = walls::estimated_links(case, heat, size);
    let near_bodies: u64 = case.bodies.iter().map(|body| body.touching).sum();
    let shares =
        (4 * cells + SHARE_BYTES * near_bodies * cells / case.frame.count()).min(cells * SHARE_BYTES);
    let tables = 3 * cells + shares + 200 * links;
    if on_gpu {
        [tables + 4 * cells, arrays + shares + 6 * cells + 128 * links]
    } else {
        [tables + arrays, 0]
    }
}

/// Fills the array of a whole block with a quantity at a time, times a factor.
pub fn fill<T: Float>(
    array: &mut DeviceArray<T>,
    block: &Subdomain,
    quantity: &Quantity,
    [time, factor]: [f64; 2],
) -> Result<()> {
    let whole = Region::whole(block.size());
    array.fill(whole, |piece, values| {
        let rows = values[..piece.cells()].par_chunks_mut(piece.size[0]).enumerate();
        rows.with_min_len(16).for_each(|(number, row)| {
            let place = [0, 1].map(|index| block.to_global(1 + index, piece.row(number)[index]));
            in_batches((0..row.len()).map(|x| block.to_global(0, x)), |done, xs| {
                let values = &mut [0.0; BATCH][..xs.len()];
                quantity.in_row(xs, place, time, values);
                row[done..]
                    .iter_mut()
                    .zip(values)
                    .for_each(|(out, value)| *out = T::from_f64(factor * *value));
            });
        });
    })
}

/// The source in lattice units for one of 1 in the case's.
pub fn source_factor(case: &Case, heat: &Heat) -> f64 {
    case.units.time / heat.capacity
}

/// The constants of the eddy diffusivity, if the case has one.
pub fn eddies(case: &Case) -> Option<Eddies> {
    let heat = case.heat.as_ref().filter(|_| case.smagorinsky > 0.0)?;
    Some(Eddies {
        smagorinsky: case.smagorinsky,
        viscosity: lattice_viscosity(case.rates[0]),
        prandtl: heat.turbulent_prandtl,
        most: case.diffusivities(heat)[1],
    })
}

/// For each axis with a buoyancy, the force at the reference temperature and that per unit above it, in the units of storage.
pub fn buoyancies(case: &Case, unit: f64) -> impl Iterator<Item = (usize, [f64; 2])> {
    (0..3).filter(|&axis| case.buoyancy(axis) != 0.0).map(move |axis| {
        let constant = case.force[axis].number().unwrap_or(0.0) / case.units.force_density();
        (axis, [unit * constant, unit * case.buoyancy(axis)])
    })
}

pentad_core::cuda_struct! {
    /// The numbers of one stage of a step.
    pub struct Stage<T> {
        /// The time that the whole step takes.
        pub duration: T,
        /// How far the stage lies between the two times at which the walls' values are known.
        pub progress: T,
        pub diffusivity: T,
        /// The source, if it is the same in all cells.
        pub source: T,
    }
}

/// What is read at a cell: its temperature, the heat that its walls [withhold](scheme::damping), and the
/// mass flux [through any face of the domain](scheme::through_end) across each of the case's axes.
pub type Reading<T> = [T; 5];

/// The sum, the lowest and the highest of some cells' temperatures.
pub type Totals = [f64; 3];

/// Those of no cells.
pub const NO_TOTALS: Totals = [0.0, f64::INFINITY, f64::NEG_INFINITY];

/// Joins two values of the total with this index.
pub fn join_total(index: usize, a: f64, b: f64) -> f64 {
    [a + b, a.min(b), a.max(b)][index]
}

/// Joins the totals of two sets of cells.
pub fn merged(a: Totals, b: &Totals) -> Totals {
    [0, 1, 2].map(|index| join_total(index, a[index], b[index]))
}

/// The traversals of the temperature on one device. They need not wait for it, unless they return numbers.
pub trait HeatEngine<T: Float>: Send {
    /// Takes the value of each of the walls' [slots](walls::Walls::slots) at two times.
    fn set_walls(&mut self, values: &[[T; 2]]) -> Result<()>;

    /// Renews a source that changes from cell to cell and in time.
    fn set_source(&mut self, source: &mut DeviceArray<T>, time: f64) -> Result<()>;

    /// Takes the owned cells through the first or the second stage of a step.
    fn take_stage(&mut self, arrays: &mut Arrays<T>, stage: Stage<T>, is_second: bool) -> Result<()>;

    /// Copies a region of an array into a message.
    fn pack(&mut self, array: &DeviceArray<T>, region: Region, message: &mut DeviceArray<T>) -> Result<()>;

    /// The reverse.
    fn unpack(&mut self, array: &mut DeviceArray<T>, region: Region, message: &DeviceArray<T>) -> Result<()>;

    /// Reads each of the [gauged](walls::Walls::gauged) cells, and returns the totals of the owned fluid cells.
    fn measure(&mut self, arrays: &Arrays<T>, stage: Stage<T>, readings: &mut [Reading<T>])
    -> Result<Totals>;
}
