//! What a coupling reads and changes on the CPU: the cells of a [`CellList`].

use super::SharedState;
use crate::collision::{add_momentum, unit};
use crate::lattice::opposite;
use pentad_core::field::CellList;
use pentad_core::number::{Float, Storage};
use pentad_core::with_simd;
use rayon::prelude::*;

/// The entries that are worth handing to another thread.
const TASK: usize = 2048;

/// How many entries ahead a cell's populations are asked for. Each lies in a cache line of its own.
const AHEAD: usize = 6;

impl<S: Storage> SharedState<S> {
    fn listed(&self, entry: u32) -> Option<[usize; 3]> {
        (entry != CellList::NONE).then(|| self.problem.block.interior().cell(entry as usize))
    }

    /// Calls `visit` with each cell of some entries and its place among them.
    #[inline(always)]
    fn for_listed(&self, entries: &[u32], mut visit: impl FnMut(usize, [usize; 3])) {
        let velocities = self.problem.lattice().velocities();
        with_simd!(self.level, _ => for (place, &entry) in entries.iter().enumerate() {
            if let Some(&[before, ahead]) = entries.get(place + AHEAD - 1..=place + AHEAD)
                && ahead.wrapping_sub(before) > 1
                && let Some([x, y, z]) = self.listed(ahead)
            {
                let row = self.populations.row(self.turn, [y, z]);
                (0..velocities).for_each(|q| row.prefetch(q, x));
            }
            if let Some(cell) = self.listed(entry) {
                visit(place, cell);
            }
        });
    }

    pub(super) fn read_listed_flow(&self, entries: &[u32], flow: &mut [[f64; 4]]) {
        let lattice = self.problem.lattice();
        entries.par_chunks(TASK).zip(flow.par_chunks_mut(TASK)).for_each(|(entries, flow)| {
            self.for_listed(
                entries,
                #[inline(always)]
                |place, cell| {
                    let [excess, u, v, w] = self.flow(cell).map(Float::to_f64);
                    flow[place] = if lattice.dimensions() == 2 {
                        [1.0 + excess, u, w, v]
                    } else {
                        [1.0 + excess, u, v, w]
                    };
                },
            );
        });
    }

    pub(super) fn add_listed_momentum(&mut self, entries: &[u32], momenta: &[[f64; 4]]) {
        let (this, lattice) = (&*self, self.problem.lattice());
        entries.par_chunks(TASK).zip(momenta.par_chunks(TASK)).for_each(|(entries, momenta)| {
            this.for_listed(
                entries,
                #[inline(always)]
                |place, [x, y, z]| {
                    let more =
                        lattice.embed(&momenta[place][1..], 0.0).map(|j| Float::from_f64(unit::<S>() * j));
                    let (mut f, row) = (this.own([x, y, z]), this.populations.row(this.turn, [y, z]));
                    add_momentum(lattice, unit::<S>(), more, &mut f);
                    for (q, &f) in f[..lattice.velocities()].iter().enumerate() {
                        // SAFETY: the address belongs to this cell alone, which is in the list once.
                        unsafe { *row.address(opposite(q), x) = S::narrow(f) };
                    }
                },
            );
        });
        let row_at = |place: usize| this.listed(*entries.get(place)?).map(|[_, y, z]| [y, z]);
        (0..entries.len()).into_par_iter().with_min_len(TASK).for_each(|place| {
            if let Some(row) = row_at(place).filter(|&row| Some(row) != row_at(place + 1)) {
                // SAFETY: no row is stepping, and this is the last entry of its row.
                unsafe { this.finish(this.turn, row) };
            }
        });
    }
}
