//! What passes between the populations and a temperature on the CPU.

use super::SharedState;
use super::kernels::Task;
use super::layout::PAD;
use crate::collision::unit;
use crate::face_flux::step_to;
use crate::heat::scheme::{buoyant_force, with_link};
use crate::heat::shares::Shares;
use crate::heat::{Layout, buoyancies, eddies};
use crate::lattice::opposite;
use fearless_simd::Simd;
use pentad_core::grid::Region;
use pentad_core::number::{Lanes, Storage};
use pentad_core::with_simd;
use rayon::prelude::*;

/// The cells that are worth handing to another thread.
const WORTH_A_THREAD: usize = 1 << 14;

/// The most links that may pass a cell's upper faces, which D3Q27 has.
const MOST_CROSSINGS: usize = 75;

impl<S: Storage> SharedState<S> {
    /// Fills a row's mass fluxes through its upper faces, a vector of cells with equal shares at a time.
    #[inline(always)]
    fn read_face_fluxes<V: Simd>(
        &self,
        simd: V,
        (layout, shares): (&Layout, &Shares<S::Float>),
        [y, z]: [usize; 2],
        out: &mut [S::Float],
    ) {
        let (nx, width) = (layout.size[0], Lanes::<S::Float, V>::LEN);
        let rows: [_; 9] = std::array::from_fn(|row| {
            let [_, dy, dz] = step_to(3 * row);
            let [_, y, z] = layout.moved(layout.moved([0, y, z], 1, dy as isize), 2, dz as isize);
            self.populations.row(self.turn, [y, z])
        });
        // For each end of each link: its population at the row's first cell, and whether it lies before, at or after a cell along x.
        let mut ends = [[(std::ptr::null_mut::<S>(), 0); 2]; MOST_CROSSINGS];
        for (ends, link) in ends.iter_mut().zip(&shares.crossings) {
            *ends = [
                (rows[link.from / 3].address(opposite(link.q), 0), link.from % 3),
                (rows[link.to / 3].address(link.q, 0), link.to % 3),
            ];
        }
        let (sets, each) = (
            &shares.sets[layout.place([0, y, z])..][..nx],
            shares.crossings.len() / self.problem.lattice().dimensions(),
        );
        let (mut x, mut lanes) = (0, [S::Float::default(); PAD]);
        while x < nx {
            let inner = &sets[x..if x == 0 || x + 1 == nx { x + 1 } else { (x + width).min(nx - 1) }];
            let is_even = inner.iter().fold(0, |bits, set| bits | set ^ sets[x]) == 0;
            let count =
                if is_even { inner.len() } else { inner.iter().take_while(|&&set| set == sets[x]).count() };
            let xs = [layout.moved([x, 0, 0], 0, -1)[0], x, layout.moved([x, 0, 0], 0, 1)[0]];
            for (part, (shares, ends)) in shares.set(sets[x]).chunks(each).zip(ends.chunks(each)).enumerate()
            {
                let mut flux = Lanes::splat(simd, S::Float::default());
                for (&share, &[(forth, from), (back, to)]) in shares.iter().zip(ends) {
                    // SAFETY: each x lies in the row, whose padding holds a vector from there on, and nothing is stepping.
                    let [forth, back] = unsafe {
                        [
                            std::slice::from_raw_parts(forth.add(xs[from]), width),
                            std::slice::from_raw_parts(back.add(xs[to]), width),
                        ]
                    };
                    if share != S::Float::default() {
                        flux = with_link(
                            flux,
                            Lanes::splat(simd, share),
                            S::widen_lanes(simd, forth),
                            S::widen_lanes(simd, back),
                        );
                    }
                }
                // The lanes beyond `count` are overwritten by the cells that follow.
                if x + width <= nx {
                    flux.store(&mut out[part * nx + x..]);
                } else {
                    flux.store(&mut lanes);
                    out[part * nx + x..][..count].copy_from_slice(&lanes[..count]);
                }
            }
            x += count;
        }
    }

    pub(super) fn read_transport(&self, transport: &mut [S::Float]) {
        let (layout, eddies) = (Layout::new(&self.problem), eddies(&self.problem.case));
        let shares = self.shares.as_ref().expect("the case has a temperature");
        let (whole, nx) = (Region::whole(layout.size), layout.size[0]);
        let rows = transport[..whole.cells() * layout.components].par_chunks_mut(nx * layout.components);
        rows.enumerate().with_min_len(WORTH_A_THREAD.div_ceil(nx)).for_each(|(number, out)| {
            let row = whole.row(number);
            with_simd!(self.level, simd => self.read_face_fluxes(simd, (&layout, shares), row, out));
            if let Some(eddies) = &eddies {
                let task = Task {
                    row: self.populations.row(self.turn, row),
                    spans: &self.rules(row).spans,
                    force: self.force(row, self.uniform),
                };
                // SAFETY: the spans are this row's, and nothing is stepping.
                unsafe {
                    (self.kernels.read_eddies)(
                        self.level,
                        &task,
                        eddies,
                        &mut out[(layout.components - 1) * nx..],
                    )
                };
            }
        });
    }

    pub(super) fn set_buoyancy(&mut self, temperatures: &[S::Float]) {
        let nx = self.problem.geometry.size[0];
        for (axis, numbers) in buoyancies(&self.problem.case, unit::<S>()) {
            let part = self.force_layout.components[axis];
            let rows = self.field[part.start..][..part.step_len()].par_chunks_mut(part.pitch);
            rows.zip(temperatures.par_chunks(nx)).with_min_len(WORTH_A_THREAD.div_ceil(nx)).for_each(
                |(row, values)| {
                    row.iter_mut()
                        .zip(values)
                        .for_each(|(force, &value)| *force = buoyant_force(numbers, value));
                },
            );
        }
    }
}
