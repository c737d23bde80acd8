//! The cells around the particles of a chunk, and their weights. `cuda/stencil.cuh` does the same.

use super::chunk::{CHUNK, Chunk, Column, Surroundings, load, store, vectors, whole};
use crate::grid::Grid;
use crate::interpolation::{POINTS, STENCIL, axis_weights, points_of, wall_factors};
use fearless_simd::Simd;
use pentad_core::number::{Lanes, Real};
use pentad_fluid::coupled::SOLID;

/// A cell of a stencil that is not of the fluid, or has no weight.
pub const NO_CELL: u32 = u32::MAX;

/// The steps from the own cell to each point, if the nearer neighbour lies in the positive direction.
const STEPS: [f64; 3] = [0.0, 1.0, -1.0];

/// The stencil of each particle of a chunk.
#[derive(Default)]
pub struct Stencils {
    /// The places of its cells in the block.
    pub cells: [[u32; CHUNK]; STENCIL],
    pub weights: [Column; STENCIL],
    /// The weight of the cells near walls, if those are marked.
    pub nearness: Column,
    /// The global index of the particle's own cell.
    own: [Column; 3],
    /// The way to the nearer neighbour: −1 or 1.
    ways: [Column; 3],
    /// For each axis and point, 1 where that lies beyond a face that is a wall.
    beyond: [[Column; 3]; 3],
    /// A bit for each cell that lies beyond such a face.
    outside: [u32; CHUNK],
}

impl Grid {
    #[inline(always)]
    pub fn stencil_len(&self) -> usize {
        if self.dimensions == 2 { POINTS * POINTS } else { STENCIL }
    }

    /// The cells of a stencil, each with its points.
    #[inline(always)]
    pub fn stencil(&self) -> impl Iterator<Item = (usize, [usize; 3])> {
        (0..self.stencil_len()).map(|cell| (cell, points_of(cell)))
    }
}

impl Stencils {
    /// Which particles follow the reconstructed flow too.
    #[inline(always)]
    pub fn are_near_walls(&self, chunk: &Chunk) -> [bool; CHUNK] {
        std::array::from_fn(|at| chunk.is_moved[at] && self.nearness[at] > 0.0)
    }

    /// For each axis and point, what it adds to the number of a cell's random bit. That follows from the cell's index,
    /// so a cell keeps its bit as the particle passes into the next.
    #[inline(always)]
    pub fn bit_numbers<S: Simd>(&self, simd: S) -> [[[u32; CHUNK]; 3]; 3] {
        let (mut numbers, mut rests, k) =
            ([[[0; CHUNK]; 3]; 3], [0.0; CHUNK], |value| Lanes::splat(simd, value));
        for axis in 0..3 {
            for point in 0..3 {
                for at in vectors(simd) {
                    let way = Lanes::load(simd, &self.ways[axis][at..]);
                    let index = Lanes::load(simd, &self.own[axis][at..]) + k(STEPS[point]) * way;
                    (index - ((index + k(0.5)) * k(1.0 / 3.0)).floor() * k(3.0)).store(&mut rests[at..]);
                }
                for at in 0..CHUNK {
                    numbers[axis][point][at] = whole(rests[at]) * [1, 3, 9][axis];
                }
            }
        }
        numbers
    }
}

impl Surroundings<'_> {
    /// The weights of the points along an axis, and what they add to the places of their cells.
    #[inline(always)]
    fn along<S: Simd>(
        &self,
        simd: S,
        (chunk, walls): (&Chunk, &[u8; CHUNK]),
        axis: usize,
        stencils: &mut Stencils,
    ) -> ([Column; 3], [[u32; CHUNK]; 3]) {
        let (grid, k) = (self.grid, |value: f64| Lanes::splat(simd, value));
        let (mut weights, mut offsets, mut bodies) =
            ([[0.0; CHUNK]; 3], [[0.0; CHUNK]; 3], [[0.0; CHUNK]; 2]);
        for side in 0..if self.walls.is_empty() { 0 } else { 2 } {
            for at in 0..CHUNK {
                bodies[side][at] = f64::from(walls[at] >> (2 * axis + side) & 1);
            }
        }
        let [low, high] = [grid.faces[2 * axis], grid.faces[2 * axis + 1]];
        for at in vectors(simd) {
            let (cell, [below, above]) =
                (Lanes::load(simd, &chunk.cell[axis][at..]), load(simd, &bodies, at));
            let (offset, own) =
                (Lanes::load(simd, &chunk.position[axis][at..]) - (cell + k(0.5)), grid.global(axis, cell));
            let (is_up, is_first, is_last) =
                (k(0.0).less(offset), own.equal(k(0.0)), own.equal(k((grid.cells[axis] - 1).into())));
            macro_rules! near_and_far {
                (faces $kind:ident) => {
                    near_and_far!(
                        Real::select(is_first, k(low.$kind.into()), k(0.0)),
                        Real::select(is_last, k(high.$kind.into()), k(0.0))
                    )
                };
                ($low:expr, $high:expr) => {
                    [Real::select(is_up, $high, $low), Real::select(is_up, $low, $high)]
                };
            }
            let (open, beyond) = (near_and_far!(faces is_open), near_and_far!(faces is_wall));
            let (ways, body) = (near_and_far!(k(-1.0), k(1.0)), near_and_far!(below, above));
            let (mut places, mut blocked) = ([grid.offset(axis, cell); 3], body);
            for side in 0..2 {
                places[1 + side] =
                    grid.offset(axis, cell + ways[side] * (k(1.0) - open[side] - beyond[side]));
                blocked[side] = Real::select(k(0.0).less(beyond[side]), k(1.0), body[side]);
            }
            store(axis_weights(offset.abs(), open, blocked), &mut weights, at);
            store(places, &mut offsets, at);
            store([k(0.0), beyond[0], beyond[1]], &mut stencils.beyond[axis], at);
            own.store(&mut stencils.own[axis][at..]);
            ways[0].store(&mut stencils.ways[axis][at..]);
        }
        let mut places = [[0; CHUNK]; 3];
        for (place, &offset) in places.as_flattened_mut().iter_mut().zip(offsets.as_flattened()) {
            *place = whole(offset);
        }
        (weights, places)
    }

    #[inline(always)]
    pub fn stencils<S: Simd>(&self, simd: S, chunk: &Chunk) -> Stencils {
        let (grid, walls, mut stencils) = (self.grid, self.walls_of(simd, chunk), Stencils::default());
        let (mut weights, mut offsets) = ([[[1.0; CHUNK]; 3]; 3], [[[0; CHUNK]; 3]; 3]);
        for axis in 0..grid.dimensions as usize {
            (weights[axis], offsets[axis]) = self.along(simd, (chunk, &walls), axis, &mut stencils);
        }
        let has_faces = grid.faces.iter().any(|face| face.is_wall == 1);
        for (cell, [x, y, z]) in grid.stencil() {
            for at in 0..CHUNK {
                stencils.cells[cell][at] = offsets[0][x][at] + offsets[1][y][at] + offsets[2][z][at];
                stencils.weights[cell][at] = weights[0][x][at] * weights[1][y][at] * weights[2][z][at];
            }
            for at in 0..if has_faces { CHUNK } else { 0 } {
                let faces = stencils.beyond[0][x][at] + stencils.beyond[1][y][at] + stencils.beyond[2][z][at];
                stencils.outside[at] |= u32::from(faces > 0.0) << cell;
            }
        }
        let mut blocked = stencils.outside;
        if !self.walls.is_empty() {
            blocked
                .iter_mut()
                .zip(self.reached(&stencils))
                .for_each(|(blocked, reached)| *blocked |= !reached);
        }
        if blocked != [0; CHUNK] {
            self.meet_walls(simd, &blocked, &mut stencils);
        }
        for (cell, _) in grid.stencil().filter(|_| !self.near_walls.is_empty()) {
            for at in 0..CHUNK {
                stencils.nearness[at] += f64::from(self.near_walls[stencils.cells[cell][at] as usize])
                    * stencils.weights[cell][at];
            }
        }
        for at in 0..CHUNK {
            blocked[at] = if chunk.is_moved[at] { blocked[at] } else { u32::MAX };
        }
        for (cell, _) in grid.stencil() {
            for at in 0..CHUNK {
                let is_touched = (blocked[at] >> cell & 1 == 0) & (stencils.weights[cell][at] > 0.0);
                stencils.cells[cell][at] = if is_touched { stencils.cells[cell][at] } else { NO_CELL };
            }
        }
        stencils
    }

    /// Applies the [`wall_factors`], given a bit for each cell that lies behind a wall.
    #[inline(always)]
    fn meet_walls<S: Simd>(&self, simd: S, blocked: &[u32; CHUNK], stencils: &mut Stencils) {
        let (mut behind, mut factors) = ([0.0; CHUNK], [[0.0; CHUNK]; 2]);
        for (cell, _) in self.grid.stencil() {
            for at in 0..CHUNK {
                behind[at] += f64::from((blocked[at] >> cell & 1) as i32) * stencils.weights[cell][at];
            }
        }
        for at in vectors(simd) {
            store(wall_factors(Lanes::load(simd, &behind[at..])), &mut factors, at);
        }
        for (cell, _) in self.grid.stencil() {
            for at in 0..CHUNK {
                let [of_fluid, of_wall] = [factors[0][at], factors[1][at]];
                stencils.weights[cell][at] *= if blocked[at] >> cell & 1 == 0 { of_fluid } else { of_wall };
            }
        }
    }

    /// A bit for each cell to which some shortest way along the axes leads through no wall, and for the unused ones.
    #[inline(always)]
    fn reached(&self, stencils: &Stencils) -> [u32; CHUNK] {
        let mut walls = [[0; CHUNK]; STENCIL];
        let mut reached = [u32::MAX << self.grid.stencil_len(); CHUNK];
        for (cell, own_points) in self.grid.stencil() {
            for at in 0..CHUNK {
                walls[cell][at] = self.walls[stencils.cells[cell][at] as usize];
                reached[at] |= u32::from(cell == 0 && walls[0][at] & SOLID == 0);
            }
            for (axis, point) in own_points.into_iter().enumerate().filter(|&(_, point)| point > 0) {
                let before = cell - point * POINTS.pow(axis as u32);
                for at in 0..CHUNK {
                    let side = u32::from(STEPS[point] * stencils.ways[axis][at] > 0.0);
                    let is_clear = !u32::from(walls[before][at]) >> (2 * axis as u32 + side) & 1;
                    reached[at] |= (reached[at] >> before & is_clear) << cell;
                }
            }
        }
        reached
    }

    /// What the faces add to the velocity at a particle. A cell beyond several has that of the last.
    #[inline(always)]
    pub fn of_faces(
        &self,
        Stencils { weights, own, ways, beyond, outside, .. }: &Stencils,
        at: usize,
    ) -> [f64; 3] {
        let (grid, mut sum) = (self.grid, [0.0; 3]);
        if outside[at] == 0 {
            return sum;
        }
        for (cell, points) in grid.stencil() {
            let is_beyond = |axis: usize| beyond[axis][points[axis]][at] > 0.0;
            let Some(axis) = (0..3).rfind(|&axis| is_beyond(axis)) else { continue };
            let step = |axis: usize| STEPS[points[axis]] * ways[axis][at];
            let face = &grid.faces[2 * axis + usize::from(step(axis) > 0.0)];
            let along = |a: usize| {
                face.strides[a] * whole(grid.global(a, own[a][at] + if is_beyond(a) { 0.0 } else { step(a) }))
            };
            let velocity = self.face_velocities[(face.first + along(0) + along(1) + along(2)) as usize];
            (0..3).for_each(|a| sum[a] += weights[cell][at] * velocity[a]);
        }
        sum
    }
}
