//! The [face fluxes](crate::face_flux) of the cells of a [`CellList`]. Away from walls, a stretch of a row is worked out at once.

use super::SharedState;
use super::layout::{PAD, Row};
use crate::collision::unit;
use crate::face_flux::{CENTRE, NEIGHBOURS, step_to, walls};
use crate::geometry::Pattern;
use crate::lattice::opposite;
use pentad_core::field::CellList;
use pentad_core::number::{Float, Storage};
use pentad_core::with_simd;
use rayon::prelude::*;

/// The entries that are worth handing to another thread.
const TASK: usize = 1024;

/// The density's excess, and the flux along each axis, in the units of storage.
type Sums<S, const N: usize> = [[<S as Storage>::Float; N]; 4];

/// A row and the eight around it, each with its pattern and whether it lies beyond a face.
type Rows<'a, S> = [(Row<'a, S>, &'a Pattern, bool); 9];

impl<S: Storage> SharedState<S> {
    /// The index a step away along an axis, and whether that is beyond a face, where it stays the same.
    #[inline(always)]
    fn moved(&self, axis: usize, index: usize, step: i32) -> (usize, bool) {
        let geometry = &self.problem.geometry;
        match index.checked_add_signed(step as isize) {
            Some(moved) if moved < geometry.size[axis] => (moved, false),
            _ if !geometry.wraps[axis] => (index, true),
            beyond => (beyond.map_or(geometry.size[axis] - 1, |_| 0), false),
        }
    }

    #[inline(always)]
    fn rows_around(&self, [y, z]: [usize; 2]) -> Rows<'_, S> {
        std::array::from_fn(|row| {
            let [_, dy, dz] = step_to(3 * row);
            let ((y, beyond_y), (z, beyond_z)) = (self.moved(1, y, dy), self.moved(2, z, dz));
            (
                self.populations.row(self.turn, [y, z]),
                self.problem.geometry.pattern([y, z]),
                beyond_y || beyond_z,
            )
        })
    }

    /// A bit for each cell from `first` on that is solid, or whose fluxes a wall or an end of the row may change.
    #[inline(always)]
    fn irregular(&self, rows: &Rows<'_, S>, first: usize) -> u32 {
        let (own, end) = (rows[CENTRE / 3].1, first + PAD);
        let inner = own.fluid_in(first.max(1)..end.min(self.problem.geometry.size[0] - 1));
        let mut bits =
            inner.fold(u32::MAX, |bits, run| bits & !(((1 << run.len()) - 1) << (run.start - first)));
        // The end of a thin wall may bar a path of a cell that has no cut link itself.
        let (near, reach) = if self.problem.geometry.has_thin_walls {
            (&rows[..], 0b111)
        } else {
            (&rows[CENTRE / 3..][..1], 0b010)
        };
        for (_, Pattern { edges, .. }, _) in near {
            let after = &edges[edges.partition_point(|edge| edge.x as usize + 1 < first)..];
            for edge in after.iter().take_while(|edge| edge.x as usize <= end) {
                bits |= reach << (edge.x as usize + 1 - first) >> 2;
            }
        }
        bits
    }

    /// The sums of `N` cells in a line. `xs` are the first one's x and those beside it.
    ///
    /// # Safety
    /// `N` cells from each of the `xs` on must have addresses.
    #[inline(always)]
    unsafe fn sums<const N: usize>(
        &self,
        rows: &Rows<'_, S>,
        xs: [isize; 3],
        share: impl Fn(usize) -> S::Float,
    ) -> Sums<S, N> {
        let sent = |neighbour: usize, q: usize| {
            let first = rows[neighbour / 3].0.address(opposite(q), 0).wrapping_offset(xs[neighbour % 3]);
            // SAFETY: the caller's promise, and no thread is writing.
            unsafe { first.cast::<[S; N]>().read_unaligned() }
        };
        let zero = S::Float::default();
        let (mut sums, mut number) = ([[zero; N]; 4], 0);
        for q in 0..self.problem.lattice().velocities() {
            sums[0].iter_mut().zip(sent(CENTRE, q)).for_each(|(sum, sent)| *sum += sent.widen());
        }
        for of_axis in self.crossings.chunk_by(|a, b| a.axis == b.axis) {
            let mut flux = [zero; N];
            for crossing in of_axis {
                let share = share(number);
                number += 1;
                if share != zero {
                    let (forth, back) =
                        (sent(crossing.from, crossing.q), sent(crossing.to, opposite(crossing.q)));
                    (0..N).for_each(|at| flux[at] += share * (forth[at].widen() - back[at].widen()));
                }
            }
            sums[1 + of_axis[0].axis] = flux;
        }
        sums
    }

    /// The sums of any one cell.
    fn sums_among_walls(&self, rows: &Rows<'_, S>, x: usize, plain: &[S::Float]) -> Sums<S, 1> {
        if !rows[CENTRE / 3].1.is_fluid(x) {
            return Default::default();
        }
        let (xs, lattice, mut cut) =
            ([-1, 0, 1].map(|step| self.moved(0, x, step)), self.problem.lattice(), [0; NEIGHBOURS]);
        for neighbour in
            (0..NEIGHBOURS).filter(|&neighbour| lattice.dimensions() == 3 || step_to(neighbour)[1] == 0)
        {
            let ((_, pattern, is_row_beyond), (x, is_beyond)) = (rows[neighbour / 3], xs[neighbour % 3]);
            cut[neighbour] = match pattern.edge(x) {
                Some(edge) if !is_row_beyond && !is_beyond => edge.cut,
                None if !pattern.is_fluid(x) => u32::MAX,
                _ => 0,
            };
        }
        let walls = (cut != [0; NEIGHBOURS]).then(|| walls(&cut));
        let share = |number: usize| {
            walls.map_or(plain[number], |walls| Float::from_f64(self.crossings[number].share(&cut, walls)))
        };
        // SAFETY: each x lies in the row.
        unsafe { self.sums(rows, xs.map(|(x, _)| x as isize), share) }
    }

    #[inline(always)]
    fn read_stretches(&self, entries: &[u32], fluxes: &mut [[f64; 4]], shares: &[S::Float]) {
        let (listed, is_flat, mut done) = (self.listed(), self.problem.lattice().dimensions() == 2, 0);
        while done < entries.len() {
            let Some([start, y, z]) = listed(entries[done]) else {
                done += 1;
                continue;
            };
            let (rows, first, entry) = (self.rows_around([y, z]), start / PAD * PAD, entries[done]);
            let (irregular, xs) =
                (self.irregular(&rows, first), [first as isize - 1, first as isize, first as isize + 1]);
            // SAFETY: a row has addresses from −1 to its length rounded up.
            let plain = unsafe { self.sums::<PAD>(&rows, xs, |number| shares[number]) };
            let len = (first + PAD).min(self.problem.block.interior().range(0).end) - start;
            while done < entries.len()
                && entries[done] != CellList::NONE
                && entries[done].wrapping_sub(entry) < len as u32
            {
                let at = start - first + (entries[done] - entry) as usize;
                let [[excess], [x], [y], [z]] = match irregular >> at & 1 {
                    0 => [[plain[0][at]], [plain[1][at]], [plain[2][at]], [plain[3][at]]],
                    _ => self.sums_among_walls(&rows, first + at, shares),
                };
                let ([y, z], scaled) =
                    (if is_flat { [z, y] } else { [y, z] }, |sum: S::Float| sum.to_f64() / unit::<S>());
                fluxes[done] = [1.0 + scaled(excess), scaled(x), scaled(y), scaled(z)];
                done += 1;
            }
        }
    }

    pub(super) fn read_listed_fluxes(&self, entries: &[u32], fluxes: &mut [[f64; 4]]) {
        let shares =
            Vec::from_iter(self.crossings.iter().map(|crossing| Float::from_f64(crossing.plain_share())));
        entries.par_chunks(TASK).zip(fluxes.par_chunks_mut(TASK)).for_each(
            |(entries, fluxes)| with_simd!(self.level, _ => self.read_stretches(entries, fluxes, &shares)),
        );
    }
}
