//! A particle among the cells: its moves between walls, and the corners that it touches. `cuda/stencil.cuh` does the same.

use crate::grid::{Grid, MARGIN};
use crate::interpolation::{CORNERS, weights};
use pentad_fluid::coupled::SOLID;
use pentad_particles::coupled::{Kinematics, LONGEST_MOVE};

/// A corner that is no cell of the fluid, or has no weight.
pub const NO_CELL: u32 = u32::MAX;

/// What a particle can meet.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub grid: &'a Grid,
    /// Empty if there are no bodies.
    pub walls: &'a [u8],
    pub face_velocities: &'a [[f64; 3]],
}

/// A particle under way, in lattice units.
pub struct Walker {
    /// The cell that it is in. Like the position, it is not wrapped.
    cell: [i32; 3],
    position: [f64; 3],
    pub velocity: [f64; 3],
    pub displacement: [f64; 3],
}

/// The cells around a particle.
pub struct Stencil {
    /// Their places in the block.
    pub cells: [u32; CORNERS],
    pub weights: [f64; CORNERS],
    /// What moving faces add to the velocity there.
    pub of_faces: [f64; 3],
}

impl Surroundings<'_> {
    #[inline(always)]
    fn global(&self, axis: usize, index: i32) -> i32 {
        let cells = self.grid.cells[axis];
        if (0..cells).contains(&index) { index } else { index.rem_euclid(cells) }
    }

    /// What a cell's index along an axis adds to its place in the block.
    #[inline(always)]
    fn offset(&self, axis: usize, index: i32) -> u32 {
        let Grid { is_split, first, size, .. } = self.grid;
        let local = if is_split[axis] == 1 {
            (index - first[axis]).clamp(0, size[axis] - 1)
        } else {
            self.global(axis, index)
        };
        local as u32 * [1, size[0] as u32, size[0] as u32 * size[1] as u32][axis]
    }

    #[inline(always)]
    fn walls_of(&self, [x, y, z]: [i32; 3]) -> u8 {
        if self.walls.is_empty() {
            return 0;
        }
        self.walls[(self.offset(0, x) + self.offset(1, y) + self.offset(2, z)) as usize]
    }

    /// Whether a velocity takes a particle less far in a step than it may go.
    #[inline(always)]
    pub fn is_slow(&self, [x, y, z]: [f64; 3]) -> bool {
        (x * x + y * y + z * z) * self.grid.time_step.powi(2) < LONGEST_MOVE * LONGEST_MOVE
    }

    /// A particle in the middle of its step, unless it is a ghost or too fast.
    #[inline(always)]
    pub fn midway(&self, record: &Kinematics) -> Option<Walker> {
        let (grid, [per_length, per_speed]) = (self.grid, [1.0 / self.grid.spacing, 1.0 / self.grid.speed]);
        let mut walker =
            Walker { cell: [0; 3], position: [0.0; 3], velocity: [0.0; 3], displacement: [0.0; 3] };
        for axis in 0..3 {
            (walker.position[axis], walker.velocity[axis]) =
                (record.position[axis] * per_length, record.velocity[axis] * per_speed);
            let cell = walker.position[axis].floor() as i32;
            walker.cell[axis] =
                if grid.wraps[axis] == 1 { cell } else { cell.clamp(0, grid.cells[axis] - 1) };
        }
        if record.id == Kinematics::GHOST || !self.is_slow(walker.velocity) {
            return None;
        }
        if self.walls_of(walker.cell) & SOLID != 0 {
            self.leave_solid(&mut walker);
        }
        let velocity = walker.velocity;
        self.half_step(&mut walker, velocity);
        Some(walker)
    }

    /// Counts a particle that is within rounding of a fluid cell as being in it.
    #[cold]
    fn leave_solid(&self, walker: &mut Walker) {
        let near = |corner: usize| {
            [0, 1, 2].map(|axis| {
                let shift = if corner >> axis & 1 == 1 { MARGIN } else { -MARGIN };
                let cell = (walker.position[axis] + shift).floor() as i32;
                if self.grid.wraps[axis] == 1 { cell } else { cell.clamp(0, self.grid.cells[axis] - 1) }
            })
        };
        walker.cell =
            (0..CORNERS).map(near).find(|&cell| self.walls_of(cell) & SOLID == 0).unwrap_or(walker.cell);
    }

    /// Moves a particle for half a step, one axis after the other. A wall mirrors the move and the velocity.
    #[inline(always)]
    pub fn half_step(&self, walker: &mut Walker, velocity: [f64; 3]) {
        for (axis, speed) in velocity.into_iter().enumerate() {
            let (cell, from, side) = (walker.cell[axis], walker.position[axis], i32::from(speed > 0.0));
            let (sign, mut length) = (f64::from(2 * side - 1), 0.5 * self.grid.time_step * speed);
            let is_body = self.walls_of(walker.cell) >> (2 * axis as i32 + side) & 1 == 1;
            let is_end = self.grid.wraps[axis] == 0 && cell == side * (self.grid.cells[axis] - 1);
            let gap = f64::from(cell + side) - from - if is_body { sign * MARGIN } else { 0.0 };
            if sign * length > sign * gap {
                if is_body || is_end {
                    (length, walker.velocity[axis]) = (2.0 * gap - length, -walker.velocity[axis]);
                } else {
                    walker.cell[axis] += 2 * side - 1;
                }
            }
            walker.position[axis] += length;
            walker.displacement[axis] += length;
        }
    }

    #[inline(always)]
    pub fn stencil(&self, walker: &Walker) -> Stencil {
        let (mut distances, mut sides, mut indices, mut beyond) = ([0.0; 3], [0; 3], [[0; 2]; 3], 0);
        for axis in 0..self.grid.dimensions as usize {
            let (cell, offset) =
                (walker.cell[axis], walker.position[axis] - (f64::from(walker.cell[axis]) + 0.5));
            let side = usize::from(offset > 0.0);
            let face = &self.grid.faces[2 * axis + side];
            let is_last = self.global(axis, cell) == side as i32 * (self.grid.cells[axis] - 1);
            let stays = is_last && face.is_open + face.is_wall > 0;
            beyond |= usize::from(is_last && face.is_wall == 1) << axis;
            (distances[axis], sides[axis]) =
                (if is_last && face.is_open == 1 { 0.0 } else { offset.abs() }, side);
            indices[axis] = [cell, if stays { cell } else { cell + 2 * side as i32 - 1 }];
        }
        let mut offsets = [[0; 2]; 3];
        for axis in 0..3 {
            offsets[axis] = [self.offset(axis, indices[axis][0]), self.offset(axis, indices[axis][1])];
        }
        let (mut cells, mut blocked) = ([0; CORNERS], [0.0; CORNERS]);
        for corner in 0..CORNERS {
            cells[corner] = offsets[0][corner & 1] + offsets[1][corner >> 1 & 1] + offsets[2][corner >> 2];
            blocked[corner] = f64::from(corner & beyond != 0);
        }
        if !self.walls.is_empty() {
            // A corner is in reach if some way along the cube's edges leads there through no wall.
            let mut reached = u32::from(self.walls[cells[0] as usize] & SOLID == 0);
            for (corner, axis) in (1..CORNERS).flat_map(|corner| (0..3).map(move |axis| (corner, axis))) {
                let before = corner & !(1 << axis);
                let is_open = self.walls[cells[before] as usize] >> (2 * axis + sides[axis]) & 1 == 0;
                reached |= (reached >> before & u32::from(is_open)) << corner;
            }
            (0..CORNERS).filter(|corner| reached >> corner & 1 == 0).for_each(|corner| blocked[corner] = 1.0);
        }
        let mut stencil = Stencil { cells, weights: weights(distances, &blocked), of_faces: [0.0; 3] };
        for (corner, &weight) in stencil.weights.iter().enumerate() {
            if blocked[corner] == 1.0 || weight <= 0.0 {
                stencil.cells[corner] = NO_CELL;
            }
            if let Some(axis) = (corner & beyond).checked_ilog2() {
                let face = &self.grid.faces[2 * axis as usize + sides[axis as usize]];
                let along = |a: usize| face.strides[a] * self.global(a, indices[a][corner >> a & 1]) as u32;
                let velocity = self.face_velocities[(face.first + along(0) + along(1) + along(2)) as usize];
                (0..3).for_each(|a| stencil.of_faces[a] += weight * velocity[a]);
            }
        }
        stencil
    }
}
