//! The profiles on the faces of the cells that a chunk's particles are in. `cuda/faces.cuh` does the same.

use super::chunk::{CHUNK, Chunk, Column, Surroundings, load, store, vectors, whole};
use crate::reconstruction::{self, FaceProfile, STEPS, cell_count};
use fearless_simd::Simd;
use pentad_core::number::{Lanes, Real};
use pentad_fluid::coupled::DRAGGED;

/// A cell among the 27 around a particle's: along each axis 0 below that, 1 level with it, and 2 above.
type Levels = [usize; 3];

const OWN: Levels = [1; 3];

#[inline(always)]
fn with_level(mut levels: Levels, axis: usize, level: usize) -> Levels {
    levels[axis] = level;
    levels
}

/// The cells around each particle of a chunk. Beyond a face of the fluid, a neighbour is the particle's own cell.
#[derive(Default)]
pub struct Neighbourhoods {
    /// For each axis and level, the global index, and what it adds to a cell's place in the block.
    indices: [[[u32; CHUNK]; 3]; 3],
    offsets: [[[u32; CHUNK]; 3]; 3],
    /// Whether any of a particle's cells lies at a face of the fluid.
    is_near_face: [bool; CHUNK],
}

impl Neighbourhoods {
    #[inline(always)]
    fn place(&self, [x, y, z]: Levels, at: usize) -> usize {
        (self.offsets[0][x][at] + self.offsets[1][y][at] + self.offsets[2][z][at]) as usize
    }

    /// The places of the cells whose fluxes a particle needs.
    #[inline(always)]
    pub fn places(&self, dimensions: usize, at: usize) -> impl Iterator<Item = usize> {
        let steps = STEPS[..cell_count(dimensions)].iter();
        steps.map(move |&[x, y, z]| self.place([(1 + x) as usize, (1 + y) as usize, (1 + z) as usize], at))
    }
}

/// The listed fluxes.
#[derive(Clone, Copy)]
pub struct Fluxes<'a> {
    /// For each cell, one more than its entry.
    pub places: &'a [u32],
    pub values: &'a [[f64; 4]],
}

/// One particle's cells in `D` dimensions. Unless they are `NEAR` a wall or a face, there is none to look for.
struct Cells<'a, const D: usize, const NEAR: bool> {
    around: &'a Surroundings<'a>,
    all: &'a Neighbourhoods,
    fluxes: Fluxes<'a>,
    at: usize,
}

impl<const D: usize, const NEAR: bool> Cells<'_, D, NEAR> {
    #[inline(always)]
    fn values(&self, cell: Levels) -> &[f64; 4] {
        let entry = self.fluxes.places[self.all.place(cell, self.at)] & !super::SHARED;
        &self.fluxes.values[entry as usize - 1]
    }

    #[inline(always)]
    fn is_last(&self, cell: Levels, axis: usize, side: usize) -> bool {
        NEAR && self.all.indices[axis][cell[axis]][self.at]
            == side as u32 * (self.around.grid.cells[axis] as u32 - 1)
    }

    /// Whether a cell ends at a face of the fluid whose velocity is given.
    #[inline(always)]
    fn meets_face(&self, cell: Levels, axis: usize, side: usize) -> bool {
        self.is_last(cell, axis, side) && self.around.grid.faces[2 * axis + side].is_wall == 1
    }

    #[inline(always)]
    fn meets_body(&self, cell: Levels, axis: usize, side: usize) -> bool {
        NEAR && self
            .around
            .walls
            .get(self.all.place(cell, self.at))
            .is_some_and(|walls| walls >> (2 * axis + side) & 1 == 1)
    }

    /// A face's velocity along an axis, between a cell and the next along that axis.
    #[inline(always)]
    fn sliding(&self, face: usize, cell: Levels, axis: usize) -> f64 {
        let face = &self.around.grid.faces[face];
        let beside = |cell: Levels| {
            let along = (0..D).map(|a| face.strides[a] * self.all.indices[a][cell[a]][self.at]);
            self.around.face_velocities[(face.first + along.sum::<u32>()) as usize][axis]
        };
        0.5 * (beside(cell) + beside(with_level(cell, axis, cell[axis] + 1)))
    }

    /// The flux through a cell's upper face, which is no wall.
    #[inline(always)]
    fn flux(&self, cell: Levels, axis: usize) -> f64 {
        let mut flux = self.values(cell)[1 + axis];
        for face in 0..if NEAR { 2 * D } else { 0 } {
            if face / 2 != axis && self.meets_face(cell, face / 2, face % 2) {
                flux += DRAGGED * self.sliding(face, cell, axis);
            }
        }
        flux
    }

    /// The same face has the same profile from both of its cells.
    #[inline(always)]
    fn profile(&self, axis: usize, side: usize) -> FaceProfile<f64> {
        let (face, mut profile) = (&self.around.grid.faces[2 * axis + side], [0.0; 3]);
        if self.meets_body(OWN, axis, side)
            || self.is_last(OWN, axis, side) && face.is_wall | face.is_open == 1
        {
            return profile;
        }
        let [lower, upper] = [with_level(OWN, axis, side), with_level(OWN, axis, side + 1)];
        profile[0] = self.flux(lower, axis);
        for turn in 1..3 {
            let (along, mut beside, mut walls) = ((axis + turn) % 3, [0.0; 2], [1.0; 2]);
            for way in 0..if along < D { 2 } else { 0 } {
                let next = with_level(lower, along, 2 * way);
                if self.meets_face(lower, along, way) {
                    beside[way] = self.sliding(2 * along + way, lower, axis);
                } else if !(self.meets_body(lower, along, way)
                    || self.meets_body(upper, along, way)
                    || self.meets_body(next, axis, 1))
                {
                    (beside[way], walls[way]) = (self.flux(next, axis), 0.0);
                }
            }
            profile[turn] = reconstruction::slope(profile[0], beside, walls);
        }
        profile
    }

    /// Puts the profiles of the own cell, and its density, into their columns.
    #[inline(always)]
    fn gather(&self, columns: &mut [[Column; 3]; 6], densities: &mut Column) {
        let (grid, mut faces, mut is_passed) = (self.around.grid, [[0.0; 3]; 6], [0.0; 6]);
        // Written out, as the compiler would not unroll a loop this large.
        [faces[0], faces[1], faces[2], faces[3]] =
            [self.profile(0, 0), self.profile(0, 1), self.profile(1, 0), self.profile(1, 1)];
        if D == 3 {
            [faces[4], faces[5]] = [self.profile(2, 0), self.profile(2, 1)];
        }
        if NEAR && self.all.is_near_face[self.at] {
            for face in (0..2 * D).filter(|&face| self.is_last(OWN, face / 2, face % 2)) {
                is_passed[face] = grid.faces[face].is_passable.into();
            }
            reconstruction::complete(&mut faces, is_passed);
        }
        for (column, &value) in columns.as_flattened_mut().iter_mut().zip(faces[..2 * D].as_flattened()) {
            column[self.at] = value;
        }
        densities[self.at] = self.values(OWN)[0];
    }
}

impl Surroundings<'_> {
    #[inline(always)]
    pub fn neighbourhoods<S: Simd>(&self, simd: S, chunk: &Chunk) -> Neighbourhoods {
        let (grid, k, mut all) =
            (self.grid, |value: f64| Lanes::splat(simd, value), Neighbourhoods::default());
        for axis in 0..grid.dimensions as usize {
            let (face, last) = (grid.faces[2 * axis], grid.cells[axis] as u32 - 1);
            let (ends, mut indices, mut offsets) =
                (face.is_wall | face.is_open == 1, [[0.0; CHUNK]; 3], [[0.0; CHUNK]; 3]);
            for at in vectors(simd) {
                let cell = Lanes::load(simd, &chunk.cell[axis][at..]);
                let own = grid.global(axis, cell);
                let [first, last] = if ends { [0.0, last.into()] } else { [f64::NAN; 2] };
                let (below, above) = (
                    Real::select(own.equal(k(first)), cell, cell - k(1.0)),
                    Real::select(own.equal(k(last)), cell, cell + k(1.0)),
                );
                store([grid.global(axis, below), own, grid.global(axis, above)], &mut indices, at);
                store(
                    [grid.offset(axis, below), grid.offset(axis, cell), grid.offset(axis, above)],
                    &mut offsets,
                    at,
                );
            }
            for level in 0..3 {
                for at in 0..CHUNK {
                    let index = whole(indices[level][at]);
                    (all.indices[axis][level][at], all.offsets[axis][level][at]) =
                        (index, whole(offsets[level][at]));
                    all.is_near_face[at] |= ends & ((index == 0) | (index == last));
                }
            }
        }
        all
    }

    /// The [reconstructed](reconstruction) flow at the particles that want it, and zeros at the others.
    #[inline(always)]
    pub fn reconstruct<S: Simd>(
        &self,
        simd: S,
        chunk: &Chunk,
        fluxes: Fluxes<'_>,
        wants: [bool; CHUNK],
    ) -> [Column; 3] {
        let (all, dimensions) = (&self.neighbourhoods(simd, chunk), self.grid.dimensions as usize);
        let (mut faces, mut densities, mut flow) = ([[[0.0; CHUNK]; 3]; 6], [1.0; CHUNK], [[0.0; CHUNK]; 3]);
        for at in (0..CHUNK).filter(|&at| wants[at]) {
            let is_near = all.is_near_face[at]
                || !self.walls.is_empty() && all.places(dimensions, at).any(|place| self.walls[place] != 0);
            match (dimensions, is_near) {
                (2, false) => {
                    Cells::<2, false> { around: self, all, fluxes, at }.gather(&mut faces, &mut densities)
                }
                (2, true) => {
                    Cells::<2, true> { around: self, all, fluxes, at }.gather(&mut faces, &mut densities)
                }
                (_, false) => {
                    Cells::<3, false> { around: self, all, fluxes, at }.gather(&mut faces, &mut densities)
                }
                (_, true) => {
                    Cells::<3, true> { around: self, all, fluxes, at }.gather(&mut faces, &mut densities)
                }
            }
        }
        for at in vectors(simd) {
            let (mut offset, cell) = (load(simd, &chunk.position, at), load(simd, &chunk.cell, at));
            let mut profiles = [offset; 6];
            for axis in 0..3 {
                offset[axis] = offset[axis] - (cell[axis] + cell[axis].lit(0.5));
            }
            for (profile, columns) in profiles.iter_mut().zip(&faces) {
                *profile = load(simd, columns, at);
            }
            store(
                reconstruction::velocity(&profiles, offset, Lanes::load(simd, &densities[at..])),
                &mut flow,
                at,
            );
        }
        flow
    }
}
