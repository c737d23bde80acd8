//! The fluid's cells as the particles meet them: a rank's block with its halos, the faces, and the bodies.

use crate::case::Case;
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::field::Field;
use pentad_core::grid::{Region, Subdomain};
use pentad_core::random::Key;
use pentad_core::{Result, cuda_struct};
use pentad_fluid::coupled::CoupledFluid;
use pentad_fluid::medium::{FaceKind, Medium};

cuda_struct! {
    /// A face of the fluid.
    pub struct Face {
        /// Whether the cells beyond it are like those before it, and whether they are a wall. Else the axis wraps.
        pub is_open: u32,
        pub is_wall: u32,
        /// Whether the fluid may pass through it.
        pub is_passable: u32,
        /// Where its velocities start in their table, and how far apart they are along each axis.
        pub first: u32,
        pub strides: [u32; 3],
    }
}

cuda_struct! {
    /// The numbers that every pass needs.
    pub struct Grid {
        /// The side of a cell, a cell a step, and a cell's mass, in the case's units.
        pub spacing: f64,
        pub speed: f64,
        pub mass: f64,
        /// The particles' step, and kT, in lattice units.
        pub time_step: f64,
        pub temperature: f64,
        pub key: Key,
        pub faces: [Face; 6],
        /// The cells of the whole grid, and of the block with its halos.
        pub cells: [i32; 3],
        pub size: [i32; 3],
        /// The global index of the block's first cell, which is negative where a halo wraps.
        pub first: [i32; 3],
        /// The cells that the rank owns, in local indices.
        pub owned_start: [i32; 3],
        pub owned_size: [i32; 3],
        /// Whether particles come back on the other side, and whether the axis is shared among ranks.
        pub wraps: [u32; 3],
        pub is_split: [u32; 3],
        pub dimensions: u32,
    }
}

/// The cells beside a face at which its velocity may differ.
fn face_cells(medium: &Medium, face: usize) -> Region {
    let ((varies, _), cells) = (medium.face_variation(face), medium.cells());
    Region::whole([0, 1, 2].map(|axis| if varies[axis] { cells[axis] } else { 1 }))
}

impl Grid {
    pub fn new(case: &Case, block: &Subdomain) -> Self {
        let (medium, [spacing, step, mass]) = (&case.medium, case.medium.units());
        let mut first = 0;
        let faces = std::array::from_fn(|face| {
            let (kind, cells) = (medium.face(face), face_cells(medium, face));
            let stride =
                |axis: usize| if cells.size[axis] > 1 { cells.size[..axis].iter().product() } else { 0 };
            first += cells.cells();
            Face {
                is_open: (kind == FaceKind::Open).into(),
                is_wall: matches!(kind, FaceKind::Wall | FaceKind::Inlet).into(),
                is_passable: case.is_passable(face).into(),
                first: (first - cells.cells()) as u32,
                strides: [0, 1, 2].map(|axis| stride(axis) as u32),
            }
        });
        let signed = |numbers: [usize; 3]| numbers.map(|number| number as i32);
        Self {
            spacing,
            speed: spacing / step,
            mass,
            time_step: 1.0 / case.substeps as f64,
            temperature: if case.method.acts_on_fluid() { medium.temperature() } else { 0.0 },
            key: case.key,
            faces,
            cells: signed(block.global),
            size: signed(block.size()),
            first: [0, 1, 2].map(|axis| block.owned.start[axis] as i32 - block.margin(axis, 0) as i32),
            owned_start: signed(block.interior().start),
            owned_size: signed(block.owned.size),
            wraps: case.wraps.map(u32::from),
            is_split: [0, 1, 2].map(|axis| block.is_split(axis).into()),
            dimensions: medium.dimensions() as u32,
        }
    }
}

/// The velocities of all faces.
pub struct FaceVelocities {
    pub table: DeviceArray<[f64; 3]>,
    /// The step that they belong to.
    step: u64,
    staged: Vec<[f64; 3]>,
}

impl FaceVelocities {
    /// Those of step 0.
    pub fn new(domain: &Domain, medium: &Medium, grid: &Grid) -> Result<Self> {
        let len = (0..6).map(|face| face_cells(medium, face).cells()).sum();
        let mut velocities =
            Self { table: DeviceArray::zeros(&domain.backend, len)?, step: 0, staged: Vec::new() };
        (0..6).try_for_each(|face| velocities.fill(medium, grid, face, 0)).map(|()| velocities)
    }

    /// Renews those that change in time.
    pub fn update(&mut self, medium: &Medium, grid: &Grid, step: u64) -> Result<()> {
        let is_new = std::mem::replace(&mut self.step, step) != step;
        (0..6)
            .filter(|&face| is_new && medium.face_variation(face).1)
            .try_for_each(|face| self.fill(medium, grid, face, step))
    }

    fn fill(&mut self, medium: &Medium, grid: &Grid, face: usize, step: u64) -> Result<()> {
        self.staged.clear();
        self.staged
            .extend(face_cells(medium, face).iter().map(|cell| medium.face_velocity(face, cell, step)));
        self.table.write(grid.faces[face].first as usize, &self.staged)
    }
}

/// The [`walls`](CoupledFluid::walls) of each cell of a block and its halos. All ranks must call it.
pub fn walls(domain: &Domain, block: &Subdomain, fluid: &dyn CoupledFluid) -> Result<Field<u8>> {
    let (mut walls, owned) = (Field::zeros(domain, block)?, block.interior());
    walls.values.fill(Region::whole(block.size()), |piece, values| {
        values.fill(0);
        let Some(part) = piece.overlap(&owned) else { return };
        for (number, places) in piece.rows_of(part).enumerate() {
            let [y, z] = part.row(number);
            fluid.walls(owned.index([owned.start[0], y, z]) / owned.size[0], &mut values[places]);
        }
    })?;
    walls.exchange_halos(domain).map(|()| walls)
}
