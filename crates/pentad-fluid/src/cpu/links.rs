//! The work on a row's cut links, which the SIMD kernels leave out.
//!
//! As soon as a row has collided, what its cut links will bring back is put where the next step reads
//! it. Rules that need a neighbour's population or the time are finished just before that step.

use super::kernels::{Span, spans};
use super::layout::Row;
use crate::collision::{Rates, unit};
use crate::geometry::{Geometry, Pattern};
use crate::lattice::{C, MOST, directions, opposite};
use crate::rules::{OpenCell, curved};
use crate::settings::Lattice;
use pentad_core::number::{Float, Storage};
use std::ops::Range;

/// Link `q` of consecutive cells, with a number that they share.
#[derive(Clone, Copy)]
struct Run<N> {
    q: u16,
    len: u16,
    x: u32,
    number: N,
}

impl<N> Run<N> {
    #[inline(always)]
    fn cells(&self) -> Range<usize> {
        self.x as usize..self.x as usize + usize::from(self.len)
    }
}

/// Joins links, given as direction, cell and number, into runs.
fn runs<N: Copy + PartialEq>(links: impl Iterator<Item = (usize, u32, N)>) -> Box<[Run<N>]> {
    let mut links: Vec<_> = links.collect();
    links.sort_by_key(|&(q, ..)| q);
    let mut runs: Vec<Run<N>> = Vec::new();
    for (q, x, number) in links {
        match runs.last_mut() {
            Some(run)
                if (usize::from(run.q), run.cells().end) == (q, x as usize)
                    && run.number == number
                    && run.len < u16::MAX =>
            {
                run.len += 1;
            }
            _ => runs.push(Run { q: q as u16, len: 1, x, number }),
        }
    }
    runs.into()
}

/// Everything that the rows with one pattern need.
pub struct Script<S: Storage> {
    /// The fluid cells.
    pub spans: Box<[Span]>,
    /// The fluid cells that the rank owns.
    pub owned: Box<[Span]>,
    /// For a periodic row: the direction, an end cell that is fluid, and the way to the ghost beyond the other end.
    wrapped: Box<[(usize, usize, isize)]>,
    single: Box<[(u32, u32)]>,
    bounced: Box<[Run<()>]>,
    open: Box<[(u32, u32)]>,
    added: Box<[Run<S::Float>]>,
    timed: Box<[Run<u32>]>,
    curved: Box<[Run<S::Float>]>,
}

impl<S: Storage> Script<S> {
    /// The script of a pattern, for vectors of `width` cells.
    pub fn new(
        lattice: Lattice,
        geometry: &Geometry,
        pattern: &Pattern,
        owned: Range<usize>,
        width: usize,
    ) -> Self {
        let nx = geometry.size[0];
        let ruled = || {
            pattern.edges.iter().filter_map(|edge| Some((edge.x, &geometry.records[edge.record? as usize])))
        };
        let numbered = |mask: fn(&crate::geometry::Record) -> u32| {
            ruled().flat_map(move |(x, record)| {
                record.links(mask(record)).map(move |(q, number)| (q, x, number))
            })
        };
        let plain = pattern.edges.iter().flat_map(|edge| {
            let ruled =
                edge.record.map(|record| &geometry.records[record as usize]).map_or(0, |r| r.open | r.curved);
            directions(edge.cut & !ruled).map(|q| (q, edge.x, ()))
        });
        let (single, bounced): (Vec<_>, Vec<_>) = runs(plain).into_iter().partition(|run| run.len == 1);
        let leaving = (1..lattice.velocities()).filter(|&q| geometry.wraps[0] && C[q][0] != 0);
        let wrapped =
            leaving.map(|q| (q, if C[q][0] > 0 { 0 } else { nx - 1 }, C[q][0] as isize * nx as isize));
        Self {
            spans: spans(pattern, 0..nx, width).into(),
            owned: spans(pattern, owned, width).into(),
            wrapped: wrapped.filter(|&(_, x, _)| pattern.is_fluid(x)).collect(),
            single: single.into_iter().map(|run| (run.q.into(), run.x)).collect(),
            bounced: bounced.into(),
            open: ruled()
                .filter(|(_, record)| record.open != 0)
                .map(|(x, record)| (x, record.open))
                .collect(),
            added: runs(
                numbered(|record| record.added).map(|(q, x, number)| (q, x, Float::from_f64(number))),
            ),
            timed: runs(numbered(|record| record.timed).map(|(q, x, number)| (q, x, number as u32))),
            curved: runs(
                numbered(|record| record.curved).map(|(q, x, number)| (q, x, Float::from_f64(number))),
            ),
        }
    }

    /// Prepares the `next` step of a row from what its collision left at `now`. Doing so twice is harmless.
    ///
    /// # Safety
    /// Both must be the addresses of a row with this pattern, in successive turns. No other thread may
    /// be stepping the row or its neighbours.
    #[inline]
    pub unsafe fn finish(
        &self,
        lattice: Lattice,
        rates: &Rates<S::Float>,
        now: Row<'_, S>,
        next: Row<'_, S>,
    ) {
        // SAFETY: every cell is in the row. The addresses that are written belong to the solid or
        // ghost cells at the ends of its cut links, and to the ghosts at its own ends.
        unsafe {
            for &(q, x, jump) in &self.wrapped {
                *now.address(q, x).offset(jump) = *now.address(q, x);
            }
            for &(q, x) in &self.single {
                *next.address(q as usize, x as usize) = *now.address(q as usize, x as usize);
            }
            for run in &self.bounced {
                let (q, x) = (run.q.into(), run.x as usize);
                next.address(q, x).copy_from_nonoverlapping(now.address(q, x), run.len.into());
            }
            for &(x, links) in &self.open {
                let own = left_at(lattice, now, x as usize);
                let cell = OpenCell::new(lattice, unit::<S>(), rates, &own);
                directions(links)
                    .for_each(|q| *next.address(q, x as usize) = S::narrow(cell.incoming(q, &own)));
            }
            self.added.iter().for_each(|run| add(next, run, run.number));
            // The population that left away from the wall is gone by the next step, so it waits here.
            for run in &self.curved {
                run.cells()
                    .for_each(|x| *next.address(run.q.into(), x) = *now.address(opposite(run.q.into()), x));
            }
        }
    }

    /// Completes the cut links of a row that is about to collide at `now`, with this step's timed numbers.
    ///
    /// # Safety
    /// As for [`finish`](Self::finish), which must have run after the `last` step.
    #[inline]
    pub unsafe fn begin(&self, last: Row<'_, S>, now: Row<'_, S>, timed: &[S::Float]) {
        // `finish` will write to these lines of other rows, which no stream of this one brings in.
        self.single.iter().for_each(|&(q, x)| last.prefetch(q as usize, x as usize));
        // SAFETY: as in `finish`.
        unsafe {
            self.timed.iter().for_each(|run| add(now, run, timed[run.number as usize]));
            for run in &self.curved {
                let q = run.q.into();
                for x in run.cells() {
                    let [towards, away, following] =
                        [last.address(q, x), now.address(q, x), now.address(opposite(q), x)];
                    *away = S::narrow(curved(
                        run.number,
                        (*towards).widen(),
                        (*away).widen(),
                        (*following).widen(),
                    ));
                }
            }
        }
    }
}

/// # Safety
/// The run must lie in the row, and no other thread may use its addresses.
#[inline(always)]
unsafe fn add<S: Storage, N>(row: Row<'_, S>, run: &Run<N>, number: S::Float) {
    // SAFETY: the caller's promise.
    let values =
        unsafe { std::slice::from_raw_parts_mut(row.address(run.q.into(), run.x as usize), run.len.into()) };
    values.iter_mut().for_each(|value| *value = S::narrow(value.widen() + number));
}

/// The populations that the cell at `x` left when its row collided at these addresses.
///
/// # Safety
/// The cell must lie in the row, and no thread may be writing to its addresses.
#[inline(always)]
pub unsafe fn left_at<S: Storage>(lattice: Lattice, row: Row<'_, S>, x: usize) -> [S::Float; MOST] {
    let mut own = [S::Float::default(); MOST];
    for (q, own) in own[..lattice.velocities()].iter_mut().enumerate() {
        // SAFETY: the caller's promise.
        *own = unsafe { *row.address(opposite(q), x) }.widen();
    }
    own
}
