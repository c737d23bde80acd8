//! What a coupling reads and changes on the CPU: the cells of a [`CellList`]. They are
//! copied side by side in batches, so that the formulas run across them.

use super::SharedState;
use super::layout::Row;
use crate::collision::{add_momentum, flow, unit};
use crate::coupled::MOMENTUM_UNIT;
use crate::lattice::{MOST, opposite};
use fearless_simd::Simd;
use pentad_core::field::CellList;
use pentad_core::number::{Float, Lanes, Storage};
use pentad_core::with_simd;
use rayon::prelude::*;

/// The entries that are worth handing to another thread, and those of a batch.
const TASK: usize = 2048;
const BATCH: usize = 32;

type Column<S> = [<S as Storage>::Float; BATCH];

#[inline(always)]
fn load<T: Float, V: Simd, const N: usize>(simd: V, columns: &[[T; BATCH]], at: usize) -> [Lanes<T, V>; N] {
    let mut vectors = [Lanes::splat(simd, T::default()); N];
    for (vector, column) in vectors.iter_mut().zip(columns) {
        *vector = Lanes::load(simd, &column[at..]);
    }
    vectors
}

/// Some cells, with a copy of their populations.
struct Batch<'a, S: Storage> {
    /// Each cell, and the addresses of its row.
    cells: [Option<([usize; 3], Row<'a, S>)>; BATCH],
    populations: [Column<S>; MOST],
}

impl<S: Storage> SharedState<S> {
    /// What gives the cell of an entry.
    pub(super) fn listed(&self) -> impl Fn(u32) -> Option<[usize; 3]> + Sync + use<S> {
        let owned = self.problem.block.interior();
        let [nx, ny, _] = owned.size.map(|side| side as u32);
        move |entry| {
            let ([x, y, z], row) = (owned.start, entry / nx);
            (entry != CellList::NONE)
                .then(|| [x + (entry % nx) as usize, y + (row % ny) as usize, z + (row / ny) as usize])
        }
    }

    #[inline(always)]
    fn batch(&self, entries: &[u32]) -> Batch<'_, S> {
        let (mut batch, listed) =
            (Batch { cells: [None; BATCH], populations: Default::default() }, self.listed());
        let velocities = self.problem.lattice().velocities();
        for (at, &entry) in entries.iter().enumerate() {
            let Some([x, y, z]) = listed(entry) else { continue };
            let row = self.populations.row(self.turn, [y, z]);
            for (q, column) in batch.populations[..velocities].iter_mut().enumerate() {
                // SAFETY: the cell lies in the row, and no other thread has it.
                column[at] = unsafe { *row.address(opposite(q), x) }.widen();
            }
            batch.cells[at] = Some(([x, y, z], row));
        }
        batch
    }

    #[inline(always)]
    fn read_batch<V: Simd>(&self, simd: V, entries: &[u32], flows: &mut [[f64; 4]]) {
        let (batch, lattice) = (self.batch(entries), self.problem.lattice());
        let (mut forces, mut found): ([Column<S>; 3], [Column<S>; 4]) = Default::default();
        for (at, cell) in batch.cells.iter().enumerate() {
            let Some(([x, y, z], _)) = *cell else { continue };
            [forces[0][at], forces[1][at], forces[2][at]] = self.force([y, z], self.uniform).at(x);
        }
        for at in (0..entries.len()).step_by(Lanes::<S::Float, V>::LEN) {
            let f: [_; MOST] = load(simd, &batch.populations, at);
            for (part, column) in
                flow(lattice, unit::<S>(), load(simd, &forces, at), &f).into_iter().zip(&mut found)
            {
                part.store(&mut column[at..]);
            }
        }
        let [y, z] = if lattice.dimensions() == 2 { [3, 2] } else { [2, 3] };
        for (at, flow) in flows[..entries.len()].iter_mut().enumerate() {
            *flow = [
                1.0 + found[0][at].to_f64(),
                found[1][at].to_f64(),
                found[y][at].to_f64(),
                found[z][at].to_f64(),
            ];
        }
    }

    #[inline(always)]
    fn add_to_batch<V: Simd>(&self, simd: V, entries: &[u32], momenta: &[[i64; 4]]) {
        let (mut batch, lattice, mut more) =
            (self.batch(entries), self.problem.lattice(), <[Column<S>; 3]>::default());
        for (component, &axis) in lattice.axes().iter().enumerate() {
            for (more, momentum) in more[axis].iter_mut().zip(momenta) {
                *more = Float::from_f64(unit::<S>() / MOMENTUM_UNIT * momentum[1 + component] as f64);
            }
        }
        for at in (0..entries.len()).step_by(Lanes::<S::Float, V>::LEN) {
            let mut f: [_; MOST] = load(simd, &batch.populations, at);
            add_momentum(lattice, unit::<S>(), load(simd, &more, at), &mut f);
            for (f, column) in f.into_iter().zip(&mut batch.populations) {
                f.store(&mut column[at..]);
            }
        }
        for (at, cell) in batch.cells.iter().enumerate() {
            let Some(([x, ..], row)) = *cell else { continue };
            for (q, column) in batch.populations[..lattice.velocities()].iter().enumerate() {
                // SAFETY: the address belongs to this cell alone, which is in the list once.
                unsafe { *row.address(opposite(q), x) = S::narrow(column[at]) };
            }
        }
    }

    pub(super) fn read_listed_flow(&self, entries: &[u32], flows: &mut [[f64; 4]]) {
        let batches = entries.par_chunks(BATCH).zip(flows.par_chunks_mut(BATCH)).with_min_len(TASK / BATCH);
        batches.for_each(
            |(entries, flows)| with_simd!(self.level, simd => self.read_batch(simd, entries, flows)),
        );
    }

    pub(super) fn add_listed_momentum(&mut self, entries: &[u32], momenta: &[[i64; 4]]) {
        let (this, length) = (&*self, self.problem.block.owned.size[0] as u32);
        let batches = entries.par_chunks(BATCH).zip(momenta.par_chunks(BATCH)).with_min_len(TASK / BATCH);
        batches.for_each(
            |(entries, momenta)| with_simd!(this.level, simd => this.add_to_batch(simd, entries, momenta)),
        );
        let listed = this.listed();
        entries.par_iter().enumerate().with_min_len(TASK).for_each(|(place, &entry)| {
            let row_goes_on = entries
                .get(place + 1)
                .is_some_and(|&next| next != CellList::NONE && next / length == entry / length);
            if !row_goes_on && let Some([_, y, z]) = listed(entry) {
                // SAFETY: no row is stepping, and this is the last entry of its row.
                unsafe { this.finish(this.turn, [y, z]) };
            }
        });
    }
}
