//! Adds a sample to the time averages, between passes.

use super::SharedState;
use super::kernels::Force;
use super::layout::{PAD, Row};
use crate::averages::{Averages, MOMENTS, join, moments, of_sample};
use crate::collision::{flow, unit};
use crate::lattice::{Lattice, MOST, for_pairs, opposite};
use fearless_simd::{Level, Simd};
use pentad_core::number::{Float, Lanes, Storage};
use pentad_core::with_simd;
use rayon::prelude::*;

/// The cells that are worth handing to another thread.
const SHARE: usize = 1 << 13;

/// A row that has collided.
struct Sample<'a, S: Storage> {
    row: Row<'a, S>,
    cells: usize,
    force: Force<'a, S::Float>,
    weights: [S::Float; 2],
}

impl<S: Storage> Sample<'_, S> {
    #[inline(always)]
    fn population<V: Simd>(&self, simd: V, q: usize, x: usize) -> Lanes<S::Float, V> {
        let (address, width) = (self.row.address(opposite(q), x), Lanes::<S::Float, V>::LEN);
        // SAFETY: the row's padding holds its last vector, and populations change only under `&mut` of the engine.
        S::widen_lanes(simd, unsafe { std::slice::from_raw_parts(address, width) })
    }

    #[inline(always)]
    fn force<V: Simd>(&self, simd: V, axis: usize, x: usize) -> Lanes<S::Float, V> {
        match self.force {
            Force::Uniform(force) => Lanes::splat(simd, force[axis]),
            Force::Field(rows) => Lanes::load(simd, &rows[axis][x.min(rows[axis].len() - PAD)..]),
        }
    }

    #[inline(always)]
    fn add_vectors<V: Simd>(&self, simd: V, lattice: Lattice, recent: &mut [S::Float]) {
        let (pitch, zero) = (recent.len() / moments(lattice), Lanes::splat(simd, S::Float::default()));
        let weights = [Lanes::splat(simd, self.weights[0]), Lanes::splat(simd, self.weights[1])];
        for x in (0..self.cells).step_by(Lanes::<S::Float, V>::LEN) {
            let (mut f, mut own) = ([self.population(simd, 0, x); MOST], [zero; MOMENTS]);
            for_pairs!(q in lattice {
                (f[q], f[q + 1]) = (self.population(simd, q, x), self.population(simd, q + 1, x));
            });
            for (part, own) in own[..moments(lattice)].iter_mut().enumerate() {
                *own = Lanes::load(simd, &recent[part * pitch + x..]);
            }
            let force = [self.force(simd, 0, x), self.force(simd, 1, x), self.force(simd, 2, x)];
            join(lattice, weights, &mut own, &of_sample(lattice, flow(lattice, unit::<S>(), force, &f)));
            for (part, own) in own[..moments(lattice)].iter().enumerate() {
                own.store(&mut recent[part * pitch + x..]);
            }
        }
    }

    fn add_to<const Q: usize>(&self, level: Level, recent: &mut [S::Float]) {
        with_simd!(level, simd => self.add_vectors(simd, Lattice::with_velocities(Q), recent));
    }
}

/// Joins a row's recent moments to its earlier ones, and clears them.
fn end_batch<T: Float>(lattice: Lattice, weights: [f64; 2], recent: &mut [T], earlier: &mut [f64]) {
    let pitch = recent.len() / moments(lattice);
    for x in 0..pitch {
        let (mut own, mut more) = ([0.0; MOMENTS], [0.0; MOMENTS]);
        for part in 0..moments(lattice) {
            (own[part], more[part]) = (earlier[part * pitch + x], recent[part * pitch + x].to_f64());
        }
        join(lattice, weights, &mut own, &more);
        (0..moments(lattice)).for_each(|part| earlier[part * pitch + x] = own[part]);
    }
    recent.fill(T::default());
}

impl<S: Storage> SharedState<S> {
    pub(super) fn add_sample(&self, averages: &mut Averages<S::Float>) {
        let (lattice, [cells, ny, _]) = (self.problem.lattice(), self.problem.geometry.size);
        let ((weights, of_batch), length) = (averages.count_sample(), averages.pitch * moments(lattice));
        let rows = averages.recent.host_mut().par_chunks_mut(length);
        let rows = rows.zip(averages.earlier.host_mut().par_chunks_mut(length)).enumerate();
        rows.with_min_len(SHARE.div_ceil(cells)).for_each(|(number, (recent, earlier))| {
            let place = [number % ny, number / ny];
            let (row, force) = (self.populations.row(self.turn, place), self.force(place, self.uniform));
            let sample = Sample { row, cells, force, weights };
            match lattice {
                Lattice::D2Q9 => sample.add_to::<9>(self.level, recent),
                Lattice::D3Q19 => sample.add_to::<19>(self.level, recent),
                Lattice::D3Q27 => sample.add_to::<27>(self.level, recent),
            }
            of_batch.into_iter().for_each(|weights| end_batch(lattice, weights, recent, earlier));
        });
    }
}
