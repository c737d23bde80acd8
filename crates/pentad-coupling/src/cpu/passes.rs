//! What the passes over particles do with one chunk. The arithmetic runs across its particles, and only the cells are
//! visited one by one.

use super::chunk::{CHUNK, Chunk, Column, Surroundings, load, store, vectors};
use super::faces::Fluxes;
use super::stencils::{NO_CELL, Stencils};
use crate::grid::Grid;
use crate::interpolation;
use crate::methods::{Encounter, Kind};
use fearless_simd::Simd;
use pentad_core::backend::prefetch;
use pentad_core::device_array::DeviceArray;
use pentad_core::number::{Lanes, Real, Word, Words};
use pentad_core::random;
use pentad_fluid::coupled::MOMENTUM_UNIT;
use pentad_particles::coupled::Kinematics;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

/// The random numbers of a chunk.
#[derive(Default)]
struct Noise {
    /// For each axis, a word with a bit for each cell of the stencil.
    words: [[u32; CHUNK]; 3],
    bit_numbers: [[[u32; CHUNK]; 3]; 3],
    normals: [[f32; CHUNK]; 3],
}

impl Noise {
    /// They are not drawn without a temperature, and the normal deviates only if they are wanted.
    #[inline(always)]
    fn draw<S: Simd>(
        simd: S,
        pass: &Pass<'_>,
        records: &[Kinematics],
        stencils: &Stencils,
        with_normals: bool,
    ) -> Self {
        let (mut noise, mut ids) = (Self::default(), [0; CHUNK]);
        let (Grid { key, temperature, .. }, [_, low, high, _]) =
            (pass.around.grid, random::counter(0, pass.counter));
        if *temperature == 0.0 {
            return noise;
        }
        ids.iter_mut().zip(records).for_each(|(id, record)| *id = record.id);
        for at in (0..records.len()).step_by(Words::<S>::LEN) {
            let id = Words::load(simd, &ids[at..]);
            let words = key.draw([id, id.word(low), id.word(high), id.word(1)]);
            for (word, column) in words.into_iter().zip(&mut noise.words) {
                word.store(&mut column[at..]);
            }
            if with_normals {
                let normals =
                    random::normal_lanes(simd, key.draw([id, id.word(low), id.word(high), id.word(0)]));
                for (axis, normal) in normals.into_iter().enumerate() {
                    normal.store(&mut noise.normals[axis][at..]);
                }
            }
        }
        noise.bit_numbers = stencils.bit_numbers(simd);
        noise
    }

    /// Those of the cell with these points, along each axis.
    #[inline(always)]
    fn signs(&self, [x, y, z]: [usize; 3]) -> [Column; 3] {
        let (mut signs, numbers) = ([[0.0; CHUNK]; 3], &self.bit_numbers);
        for (signs, words) in signs.iter_mut().zip(&self.words) {
            for at in 0..CHUNK {
                let bit =
                    words[at].wrapping_shr(numbers[0][x][at] + numbers[1][y][at] + numbers[2][z][at]) & 1;
                signs[at] = f64::from(2 * bit as i32 - 1);
            }
        }
        signs
    }
}

/// The bit of a cell's mark, and then of its place and its entry, that is set if several threads add to its sums.
pub const SHARED: u32 = 1 << 31;

/// The sums, to which several threads may add.
pub struct Sums<'a> {
    words: &'a [[AtomicI64; 4]],
}

impl<'a> Sums<'a> {
    pub fn new(sums: &'a mut DeviceArray<[i64; 4]>) -> Self {
        // SAFETY: atomics have the layout of their numbers, pages are aligned, and the borrow is exclusive.
        Self { words: unsafe { &*(std::ptr::from_mut(sums.host_mut()) as *const [[AtomicI64; 4]]) } }
    }

    /// Adds whole numbers to the last sums of some entries.
    #[inline(always)]
    fn add<const N: usize>(&self, entries: &[u32; CHUNK], values: &[Column; N]) {
        let mut whole = [[0; CHUNK]; N];
        for (whole, &value) in whole.as_flattened_mut().iter_mut().zip(values.as_flattened()) {
            *whole = to_whole(value);
        }
        for (at, &entry) in entries.iter().enumerate().filter(|&(_, &entry)| entry != NO_CELL) {
            let sums = self.words[(entry & !SHARED) as usize][4 - N..].iter().zip(&whole);
            if entry & SHARED == 0 {
                sums.for_each(|(sum, column)| sum.store(sum.load(Relaxed).wrapping_add(column[at]), Relaxed));
            } else {
                sums.for_each(|(sum, column)| _ = sum.fetch_add(column[at], Relaxed));
            }
        }
    }
}

/// The whole number nearest to one below 2⁶³ in size. Unlike a cast, this is vectorised on every processor: the last place
/// of 1.5 × 2⁵² is 1, so adding that leaves each half of the number in the low bits.
#[inline(always)]
fn to_whole(number: f64) -> i64 {
    const SHIFT: f64 = (3_u64 << 51) as f64;
    const HALF: f64 = (1_u64 << 32) as f64;
    let high = number * (1.0 / HALF) + SHIFT;
    let low = number - (high - SHIFT) * HALF + SHIFT;
    (high.to_bits() << 32).wrapping_add(low.to_bits().wrapping_sub(SHIFT.to_bits())) as i64
}

/// What all threads share in a pass over the particles, once the cells are listed.
pub struct Pass<'a> {
    pub method: Kind,
    pub around: Surroundings<'a>,
    pub places: &'a [u32],
    pub values: &'a [[f64; 4]],
    /// Empty if there is none.
    pub mean_flow: &'a [[f64; 4]],
    pub fluxes: Fluxes<'a>,
    pub coefficients: &'a [f64],
    pub sums: Sums<'a>,
    pub counter: u64,
}

impl Pass<'_> {
    /// Replaces the cells by their entries in the list. All are looked up before any is used, so the waits overlap.
    #[inline(always)]
    fn find_entries(&self, stencils: &mut Stencils) {
        let cells = &mut stencils.cells[..self.around.grid.stencil_len()];
        for cell in cells.as_flattened_mut().iter_mut().filter(|cell| **cell != NO_CELL) {
            *cell = self.places[*cell as usize] - 1;
            prefetch(self.sums.words.as_ptr().wrapping_add((*cell & !SHARED) as usize));
        }
    }

    #[inline(always)]
    pub fn deposit<S: Simd>(&self, simd: S, records: &[Kinematics]) {
        let mut stencils = self.around.stencils(simd, &self.around.midway(simd, records));
        self.find_entries(&mut stencils);
        let (noise, mut parts) = (Noise::draw(simd, self, records, &stencils, false), [[0.0; CHUNK]; 4]);
        for (cell, points) in self.around.grid.stencil() {
            let signs = noise.signs(points);
            for at in vectors(simd) {
                let weight = Lanes::load(simd, &stencils.weights[cell][at..]);
                store(interpolation::deposit(weight, load(simd, &signs, at)), &mut parts, at);
            }
            self.sums.add(&stencils.cells[cell], &parts);
        }
    }

    /// The fluid's inverse mass and its velocity at each particle.
    #[inline(always)]
    fn interpolate<S: Simd>(&self, simd: S, stencils: &Stencils, noise: &Noise) -> [Column; 4] {
        let (mut seen, mut cells) = ([[0.0; CHUNK]; 4], [[0.0; CHUNK]; 4]);
        for at in 0..CHUNK {
            [seen[1][at], seen[2][at], seen[3][at]] = self.around.of_faces(stencils, at);
        }
        for (cell, points) in self.around.grid.stencil() {
            for (at, &entry) in stencils.cells[cell].iter().enumerate() {
                [cells[0][at], cells[1][at], cells[2][at], cells[3][at]] =
                    *self.values.get((entry & !SHARED) as usize).unwrap_or(&[0.0; 4]);
            }
            let (signs, temperature) =
                (noise.signs(points), Lanes::splat(simd, self.around.grid.temperature));
            for at in vectors(simd) {
                let (mut sums, weight) =
                    (load(simd, &seen, at), Lanes::load(simd, &stencils.weights[cell][at..]));
                interpolation::gather(
                    &mut sums,
                    weight,
                    load(simd, &cells, at),
                    load(simd, &signs, at),
                    temperature,
                );
                store(sums, &mut seen, at);
            }
        }
        seen
    }

    /// What particles near walls move by beyond their velocity, so that they follow the reconstructed flow and not the one `seen`.
    #[inline(always)]
    fn corrections<S: Simd>(
        &self,
        simd: S,
        chunk: &Chunk,
        stencils: &Stencils,
        seen: &[Column],
    ) -> [Column; 3] {
        let wants = stencils.are_near_walls(chunk);
        if !wants.contains(&true) {
            return [[0.0; CHUNK]; 3];
        }
        let mut flow = self.around.reconstruct(simd, chunk, self.fluxes, wants);
        for at in (0..CHUNK).filter(|&at| wants[at]) {
            let interpolated = match self.mean_flow {
                [] => [seen[0][at], seen[1][at], seen[2][at]],
                _ => self.mean_flow_at(stencils, at),
            };
            for axis in 0..self.around.grid.dimensions as usize {
                flow[axis][at] = stencils.nearness[at] * (flow[axis][at] - interpolated[axis]);
            }
        }
        flow
    }

    #[inline(always)]
    fn mean_flow_at(&self, stencils: &Stencils, at: usize) -> [f64; 3] {
        let [u, v, w] = self.around.of_faces(stencils, at);
        let mut sums = [0.0, u, v, w];
        for (cell, _) in self.around.grid.stencil() {
            if let Some(&values) = self.mean_flow.get((stencils.cells[cell][at] & !SHARED) as usize) {
                interpolation::gather_unshared(&mut sums, stencils.weights[cell][at], values);
            }
        }
        [sums[1], sums[2], sums[3]]
    }

    #[inline(always)]
    pub fn respond<S: Simd>(&self, simd: S, records: &mut [Kinematics]) {
        let mut chunk = self.around.midway(simd, records);
        if !self.method.acts_on_fluid() {
            let ([x, y, z], zeros) =
                (self.around.reconstruct(simd, &chunk, self.fluxes, chunk.is_moved), [0.0; CHUNK]);
            self.advance(simd, records, &mut chunk, [zeros, x, y, z], [zeros; 3], &Noise::default());
            return;
        }
        let mut stencils = self.around.stencils(simd, &chunk);
        self.find_entries(&mut stencils);
        let noise = Noise::draw(simd, self, records, &stencils, true);
        let seen = self.interpolate(simd, &stencils, &noise);
        let corrections = self.corrections(simd, &chunk, &stencils, &seen[1..]);
        let (impulse, mut parts) =
            (self.advance(simd, records, &mut chunk, seen, corrections, &noise), [[0.0; CHUNK]; 3]);
        for (cell, _) in self.around.grid.stencil() {
            for at in vectors(simd) {
                let (weight, [x, y, z]) =
                    (Lanes::load(simd, &stencils.weights[cell][at..]), load(simd, &impulse, at));
                let weight = weight * weight.lit(MOMENTUM_UNIT);
                store([weight * x, weight * y, weight * z], &mut parts, at);
            }
            self.sums.add(&stencils.cells[cell], &parts);
        }
    }

    /// Ends the particles' step in the fluid that they have `seen`, and returns their impulses on it.
    #[inline(always)]
    fn advance<S: Simd>(
        &self,
        simd: S,
        records: &mut [Kinematics],
        chunk: &mut Chunk,
        mut seen: [Column; 4],
        corrections: [Column; 3],
        noise: &Noise,
    ) -> [Column; 3] {
        let (grid, root) = (self.around.grid, self.around.grid.temperature.sqrt());
        let (mut own, mut normals) = ([[1.0; CHUNK]; 2], [[0.0; CHUNK]; 3]);
        for (at, record) in records.iter().enumerate() {
            (own[0][at], own[1][at]) = (self.coefficients[record.kind as usize], record.mass);
            (0..grid.dimensions as usize)
                .for_each(|axis| normals[axis][at] = root * f64::from(noise.normals[axis][at]));
        }
        seen[1 + grid.dimensions as usize..].fill([0.0; CHUNK]);

        let (mut drift, mut impulse) = ([[0.0; CHUNK]; 3], [[0.0; CHUNK]; 3]);
        for at in vectors(simd) {
            let ([coefficient, mass], [fluid_inverse_mass, flow @ ..]) =
                (load(simd, &own, at), load(simd, &seen, at));
            let (velocity, noise) = (load(simd, &chunk.velocity, at), load(simd, &normals, at));
            let inverse_mass = mass.lit(grid.mass) / mass;
            let response = self
                .method
                .respond(coefficient, &Encounter { velocity, inverse_mass, flow, fluid_inverse_mass, noise });
            store(response.velocity, &mut chunk.velocity, at);
            store(response.drift, &mut drift, at);
            store(response.impulse, &mut impulse, at);
        }
        // The second half of the step makes up for the first too.
        for (drift, correction) in drift.as_flattened_mut().iter_mut().zip(corrections.as_flattened()) {
            *drift += 2.0 * correction;
        }
        let has_outlets = grid.faces.iter().any(|face| face.is_passable == 1);
        for at in 0..CHUNK {
            chunk.is_moved[at] &= grid.is_slow([drift[0][at], drift[1][at], drift[2][at]]);
            if !chunk.is_moved[at] || has_outlets && self.around.meet_outlets(chunk, &mut drift, at) {
                (0..3).for_each(|axis| (drift[axis][at], impulse[axis][at]) = (0.0, 0.0));
            }
        }
        self.around.half_step(simd, chunk, &drift);
        for (at, record) in records.iter_mut().enumerate() {
            for axis in 0..3 {
                record.position[axis] =
                    if chunk.is_moved[at] { chunk.displacement[axis][at] * grid.spacing } else { f64::NAN };
                record.velocity[axis] = chunk.velocity[axis][at] * grid.speed;
            }
        }
        impulse
    }
}

#[test]
fn numbers_of_any_size_are_rounded_to_even() {
    let sizes = (0..=62).flat_map(|power| [0.5, 0.73, 1.0, 1.5].map(|factor| factor * 2f64.powi(power)));
    for number in sizes.flat_map(|size| [size, -size, size + 0.5, 2.5 - size]) {
        assert_eq!(to_whole(number), number.round_ties_even() as i64, "{number}");
    }
}
