//! Some particles among the cells, one to a SIMD lane: their moves between walls. `cuda/stencil.cuh` does the same.
//! Indices are held as real numbers, which are exact.

use crate::case::MARGIN;
use crate::grid::Grid;
use fearless_simd::Simd;
use pentad_core::number::{Lanes, Real};
use pentad_fluid::coupled::SOLID;
use pentad_particles::coupled::{Kinematics, LONGEST_MOVE};

/// The particles of a chunk.
pub const CHUNK: usize = 32;

/// A number for each.
pub type Column = [f64; CHUNK];

/// The first particle of each vector in a chunk.
#[inline(always)]
pub fn vectors<S: Simd>(_: S) -> impl Iterator<Item = usize> {
    (0..CHUNK).step_by(Lanes::<f64, S>::LEN)
}

/// A vector from each of some columns.
#[inline(always)]
pub fn load<S: Simd, const N: usize>(simd: S, columns: &[Column; N], at: usize) -> [Lanes<f64, S>; N] {
    let mut vectors = [Lanes::splat(simd, 0.0); N];
    for (vector, column) in vectors.iter_mut().zip(columns) {
        *vector = Lanes::load(simd, &column[at..]);
    }
    vectors
}

/// The reverse.
#[inline(always)]
pub fn store<S: Simd, const N: usize>(vectors: [Lanes<f64, S>; N], columns: &mut [Column; N], at: usize) {
    for (vector, column) in vectors.into_iter().zip(columns) {
        vector.store(&mut column[at..]);
    }
}

/// A whole number below 2³². The last place of 2⁵² is 1, so adding it leaves the number in the low bits.
#[inline(always)]
pub fn whole(number: f64) -> u32 {
    (number + (1_u64 << 52) as f64).to_bits() as u32
}

#[inline(always)]
fn clamped<R: Real>(index: R, count: i32) -> R {
    let (zero, last) = (index.lit(0.0), index.lit((count - 1).into()));
    R::select(index.less(zero), zero, R::select(index.less(last), index, last))
}

impl Grid {
    #[inline(always)]
    pub fn global<R: Real>(&self, axis: usize, index: R) -> R {
        let cells = f64::from(self.cells[axis]);
        index - ((index + index.lit(0.5)) * index.lit(1.0 / cells)).floor() * index.lit(cells)
    }

    /// What a cell's index along an axis adds to its place in the block.
    #[inline(always)]
    pub fn offset<R: Real>(&self, axis: usize, index: R) -> R {
        let local = match self.is_split[axis] {
            0 => self.global(axis, index),
            _ => clamped(index - index.lit(self.first[axis].into()), self.size[axis]),
        };
        local * index.lit(self.size[..axis].iter().map(|&size| f64::from(size)).product())
    }

    #[inline(always)]
    fn place<R: Real>(&self, [x, y, z]: [R; 3]) -> R {
        self.offset(0, x) + self.offset(1, y) + self.offset(2, z)
    }

    /// The cell of a position. Like that, it is not wrapped.
    #[inline(always)]
    fn cell_at<R: Real>(&self, axis: usize, position: R) -> R {
        if self.wraps[axis] == 1 { position.floor() } else { clamped(position.floor(), self.cells[axis]) }
    }

    /// Whether a velocity takes a particle less far in a step than it may go.
    #[inline(always)]
    pub fn is_slow(&self, [x, y, z]: [f64; 3]) -> bool {
        (x * x + y * y + z * z) * (self.time_step * self.time_step) < LONGEST_MOVE * LONGEST_MOVE
    }
}

/// What a particle can meet.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub grid: &'a Grid,
    /// Empty if there are no bodies.
    pub walls: &'a [u8],
    /// Empty unless particles with a friction follow the reconstructed flow there.
    pub near_walls: &'a [u8],
    pub face_velocities: &'a [[f64; 3]],
}

/// Particles under way, in lattice units.
#[derive(Default)]
pub struct Chunk {
    /// Whether each is to be moved: it exists, is no ghost, and is not too fast.
    pub is_moved: [bool; CHUNK],
    pub cell: [Column; 3],
    pub position: [Column; 3],
    pub velocity: [Column; 3],
    pub displacement: [Column; 3],
}

impl Surroundings<'_> {
    /// The walls of each particle's cell.
    #[inline(always)]
    pub fn walls_of<S: Simd>(&self, simd: S, chunk: &Chunk) -> [u8; CHUNK] {
        let (mut places, mut walls) = ([0.0; CHUNK], [0; CHUNK]);
        if !self.walls.is_empty() {
            for at in vectors(simd) {
                self.grid.place(load(simd, &chunk.cell, at)).store(&mut places[at..]);
            }
            walls
                .iter_mut()
                .zip(places)
                .for_each(|(walls, place)| *walls = self.walls[whole(place) as usize]);
        }
        walls
    }

    /// Some particles in the middle of their step.
    #[inline(always)]
    pub fn midway<S: Simd>(&self, simd: S, records: &[Kinematics]) -> Chunk {
        let (grid, mut chunk) = (self.grid, Chunk::default());
        let [per_length, per_speed] = [1.0 / grid.spacing, 1.0 / grid.speed];
        for (at, Kinematics { position, velocity: [u, v, w], id, .. }) in records.iter().enumerate() {
            let velocity = [u * per_speed, v * per_speed, w * per_speed];
            chunk.is_moved[at] = *id != Kinematics::GHOST && grid.is_slow(velocity);
            for axis in (0..3).filter(|_| chunk.is_moved[at]) {
                (chunk.position[axis][at], chunk.velocity[axis][at]) =
                    (position[axis] * per_length, velocity[axis]);
            }
        }
        for at in vectors(simd) {
            let [x, y, z] = load(simd, &chunk.position, at);
            store([grid.cell_at(0, x), grid.cell_at(1, y), grid.cell_at(2, z)], &mut chunk.cell, at);
        }
        for (at, walls) in self.walls_of(simd, &chunk).into_iter().enumerate() {
            if chunk.is_moved[at] && walls & SOLID != 0 {
                self.leave_solid(&mut chunk, at);
            }
        }
        let velocity = chunk.velocity;
        self.half_step(simd, &mut chunk, &velocity);
        chunk
    }

    /// Counts a particle that is within rounding of a fluid cell as being in it.
    #[cold]
    fn leave_solid(&self, chunk: &mut Chunk, at: usize) {
        let near = |corner: usize| {
            let shift = |axis: usize| if corner >> axis & 1 == 1 { MARGIN } else { -MARGIN };
            [0, 1, 2].map(|axis| self.grid.cell_at(axis, chunk.position[axis][at] + shift(axis)))
        };
        let is_fluid = |&cell: &[f64; 3]| self.walls[self.grid.place(cell) as usize] & SOLID == 0;
        if let Some(cell) = (0..8).map(near).find(is_fluid) {
            (0..3).for_each(|axis| chunk.cell[axis][at] = cell[axis]);
        }
    }

    /// Deals with a particle that has reached a face which the fluid may pass, in the middle of its step. At an outlet it has left,
    /// and stays there. Elsewhere it is reflected. Returns whether it has left.
    #[inline(always)]
    pub fn meet_outlets(&self, chunk: &mut Chunk, drift: &mut [Column; 3], at: usize) -> bool {
        for (number, face) in self.grid.faces.iter().enumerate().filter(|(_, face)| face.is_passable == 1) {
            let (axis, side) = (number / 2, (number % 2) as f64);
            if (chunk.position[axis][at] - side * f64::from(self.grid.cells[axis])).abs() >= MARGIN {
                continue;
            }
            let place =
                (0..3).map(|a| face.strides[a] * whole(self.grid.global(a, chunk.cell[a][at]))).sum::<u32>();
            let given = self.face_velocities[(face.first + place) as usize][axis];
            let is_outwards = |speed: f64| (side - 0.5) * speed > 0.0;
            if is_outwards(if face.is_open == 1 { drift[axis][at] } else { given }) {
                for a in 0..3 {
                    (chunk.velocity[a][at], drift[a][at]) = (0.0, 0.0);
                    chunk.displacement[a][at] *= f64::from(a == axis);
                }
                return true;
            }
            if is_outwards(drift[axis][at]) {
                (chunk.velocity[axis][at], drift[axis][at]) = (-chunk.velocity[axis][at], -drift[axis][at]);
            }
        }
        false
    }

    /// Moves the particles for half a step, one axis after the other. A wall mirrors the move and the velocity, and a face that the
    /// fluid may pass ends the move.
    #[inline(always)]
    pub fn half_step<S: Simd>(&self, simd: S, chunk: &mut Chunk, velocity: &[Column; 3]) {
        let (grid, k) = (self.grid, |value: f64| Lanes::splat(simd, value));
        for (axis, speeds) in velocity.iter().enumerate().take(grid.dimensions as usize) {
            let (walls, mut margins) = (self.walls_of(simd, chunk), [0.0; CHUNK]);
            for at in 0..if self.walls.is_empty() { 0 } else { CHUNK } {
                margins[at] = MARGIN * f64::from(walls[at] >> (2 * axis + usize::from(speeds[at] > 0.0)) & 1);
            }
            let last = if grid.wraps[axis] == 1 { f64::NAN } else { (grid.cells[axis] - 1).into() };
            let [low, high] = [grid.faces[2 * axis].is_passable, grid.faces[2 * axis + 1].is_passable];
            for at in vectors(simd) {
                let column = |column: &Column| Lanes::load(simd, &column[at..]);
                let (cell, from, margin) =
                    (column(&chunk.cell[axis]), column(&chunk.position[axis]), column(&margins));
                let (length, own) = (k(0.5 * grid.time_step) * column(speeds), column(&chunk.velocity[axis]));
                let side = Real::select(k(0.0).less(column(speeds)), k(1.0), k(0.0));
                let sign = side + side - k(1.0);
                let gap = cell + side - from - sign * margin;
                let (crosses, is_wall) =
                    ((sign * gap).less(sign * length), k(0.0).less(margin) | cell.equal(side * k(last)));
                let passable = Real::select(k(0.0).less(side), k(high.into()), k(low.into()));
                let stops = cell.equal(side * k(last)) & k(0.0).less(passable);
                let length =
                    Real::select(crosses & is_wall, Real::select(stops, gap, gap + gap - length), length);
                Real::select(crosses & is_wall & !stops, -own, own).store(&mut chunk.velocity[axis][at..]);
                Real::select(crosses & !is_wall, cell + sign, cell).store(&mut chunk.cell[axis][at..]);
                (from + length).store(&mut chunk.position[axis][at..]);
                (column(&chunk.displacement[axis]) + length).store(&mut chunk.displacement[axis][at..]);
            }
        }
    }
}
