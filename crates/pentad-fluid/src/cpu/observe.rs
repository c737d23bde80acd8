//! Reads the state on the CPU, between passes.

use super::SharedState;
use super::kernels::{Force, Task};
use super::layout::StepParity;
use super::links::left_at;
use crate::collision::{TOTALS, flow, summable_momentum, unit};
use crate::engine::{Flow, Measurement, Problem, lines, merge_totals};
use crate::geometry::WallCell;
use crate::lattice::{C, MOST, directions, opposite};
use crate::rules::curved;
use pentad_core::grid::{Region, share};
use pentad_core::number::{Float, Storage};
use pentad_core::shape::cross;
use rayon::prelude::*;

/// The cells and the contacts that one thread sums in order.
const GROUP: usize = 1 << 14;

/// The partial sums that a measurement needs room for.
pub fn groups(problem: &Problem) -> usize {
    let contacts = problem.geometry.contacts.iter().map(Vec::len).max().unwrap_or(0);
    problem.block.owned.cells().max(contacts).div_ceil(GROUP)
}

impl<S: Storage> SharedState<S> {
    /// A fluid cell's populations.
    fn own(&self, [x, y, z]: [usize; 3]) -> [S::Float; MOST] {
        assert!(x < self.problem.geometry.size[0]);
        // SAFETY: the cell is in the row, and populations change only under `&mut` of the engine.
        unsafe { left_at(self.problem.lattice(), self.populations.row(self.turn, [y, z]), x) }
    }

    fn flow(&self, cell: [usize; 3]) -> Flow<S> {
        let force = self.force([cell[1], cell[2]], self.uniform).at(cell[0]);
        flow(self.problem.lattice(), unit::<S>(), force, &self.own(cell))
    }

    /// Gives each fluid cell of a region its share of `values` to fill, and zeros the rest.
    fn gather<T: Copy + Default + Send>(
        &self,
        region: Region,
        values: &mut [T],
        fill: impl Fn([usize; 3], &mut [T]) + Sync,
    ) {
        let each = values.len() / region.cells();
        values.par_chunks_mut(region.size[0] * each).enumerate().for_each(|(number, values)| {
            let [y, z] = region.row(number);
            values.fill(T::default());
            for x in self.problem.geometry.pattern([y, z]).fluid_in(region.range(0)).flatten() {
                fill([x, y, z], &mut values[(x - region.start[0]) * each..][..each]);
            }
        });
    }

    pub(super) fn read(&self, region: Region, populations: &mut [S]) {
        let velocities = self.problem.lattice().velocities();
        populations.par_chunks_mut(region.size[0] * velocities).enumerate().for_each(|(number, values)| {
            let (row, mut done) = (region.row(number), 0);
            let place = |x: usize| (x - region.start[0]) * velocities;
            for span in self.problem.geometry.pattern(row).fluid_in(region.range(0)) {
                values[done..place(span.start)].fill(S::default());
                done = place(span.end);
                let (cells, row) =
                    (&mut values[place(span.start)..done], self.populations.row(self.turn, row));
                // SAFETY: the span lies in the row, and populations change only under `&mut` of the engine.
                unsafe { row.copy_out(span.start, velocities, cells) };
            }
            values[done..].fill(S::default());
        });
    }

    pub(super) fn read_flow(&self, region: Region, flow: &mut [Flow<S>]) {
        self.gather(region, flow, |cell, values| values[0] = self.flow(cell));
    }

    pub(super) fn staggered_sums(&self, axis: usize) -> Vec<[f64; 3]> {
        let owned = self.problem.block.interior();
        let (lines, mut sums) = (lines(owned, axis), vec![[0.0; 3]; lines(owned, axis).cells()]);
        sums.par_chunks_mut(lines.size[0]).enumerate().for_each(|(number, sums)| {
            let [y, z] = lines.row(number);
            let rows = (if axis == 0 { 0..1 } else { owned.range(axis) }).map(|index| match axis {
                0 => [y, z],
                1 => [index, z],
                _ => [y, index],
            });
            for [y, z] in rows {
                for x in self.problem.geometry.pattern([y, z]).fluid_in(owned.range(0)).flatten() {
                    let flow = self.flow([x, y, z]).map(Float::to_f64);
                    let speed = if [x, y, z][axis] % 2 == 0 { flow[1 + axis] } else { -flow[1 + axis] };
                    let [coarse, fine] = summable_momentum(flow[0], speed);
                    let sum = &mut sums[if axis == 0 { 0 } else { x - owned.start[0] }];
                    *sum = [sum[0] + coarse, sum[1] + fine, sum[2] + 1.0];
                }
            }
        });
        sums
    }

    /// The momentum that a cell gives a body in the coming step, and its moment.
    fn exchange(&self, contact: &WallCell) -> [f64; 6] {
        let (geometry, cell) = (&self.problem.geometry, contact.cell.map(|index| index as usize));
        let (own, record) = (self.own(cell), geometry.records.get(contact.record as usize));
        let mut force = [0.0; 3];
        for q in directions(contact.links) {
            let towards = own[opposite(q)];
            let back = record.filter(|record| record.curved >> q & 1 == 1).map_or(towards, |record| {
                let [x, y, z] = geometry.neighbour(cell, record.step(opposite(q)).map(|step| -step));
                let source = opposite(record.sent_as(opposite(q)));
                // SAFETY: as in `own`.
                let following = unsafe { *self.populations.row(self.turn, [y, z]).address(source, x) };
                curved(Float::from_f64(record.number(q)), towards, own[q], following.widen())
            });
            (0..3).for_each(|axis| force[axis] -= f64::from(C[q][axis]) * (towards.to_f64() + back.to_f64()));
        }
        let moment = cross(contact.arm.map(f64::from), force);
        [force[0], force[1], force[2], moment[0], moment[1], moment[2]]
    }

    /// The totals of a row's owned cells, which have collided in this turn under this force.
    ///
    /// # Safety
    /// No thread may be stepping the row or its neighbours.
    pub(super) unsafe fn tally(
        &self,
        turn: StepParity,
        row: [usize; 2],
        force: Force<'_, S::Float>,
    ) -> [f64; TOTALS] {
        let task = Task { row: self.populations.row(turn, row), spans: &self.rules(row).owned, force };
        // SAFETY: the spans are this row's, and the caller keeps other threads away.
        unsafe { (self.kernels.tally)(self.level, &task) }
    }

    /// If it `has_totals`, the last step has left those of the rows.
    pub(super) fn measure(
        &self,
        partial: &mut [[f64; TOTALS]],
        has_totals: bool,
        measurement: &mut Measurement,
    ) {
        let (interior, groups) = (self.problem.block.interior(), partial.len());
        let least = if has_totals { GROUP * groups / interior.rows() } else { 1 };
        partial.par_iter_mut().enumerate().with_min_len(least).for_each(|(group, totals)| {
            *totals = [0.0; TOTALS];
            for row in share(interior.rows(), groups, group).map(|number| interior.row(number)) {
                // SAFETY: nothing is stepping.
                let of_row = unsafe {
                    match has_totals {
                        true => *self.row_totals.row(self.row_number(row)),
                        false => self.tally(self.turn, row, self.force(row, self.uniform)),
                    }
                };
                merge_totals(totals, of_row);
            }
        });
        measurement.totals = [0.0; TOTALS];
        partial.iter().for_each(|part| merge_totals(&mut measurement.totals, *part));

        let add = |a: [f64; 6], b: &[f64]| -> [f64; 6] { std::array::from_fn(|index| a[index] + b[index]) };
        for (total, contacts) in measurement.bodies.iter_mut().zip(&self.problem.geometry.contacts) {
            let partial = &mut partial[..contacts.len().div_ceil(GROUP)];
            partial.par_iter_mut().zip(contacts.par_chunks(GROUP)).for_each(|(sum, contacts)| {
                sum[..6].copy_from_slice(
                    &contacts.iter().fold([0.0; 6], |sum, contact| add(sum, &self.exchange(contact))),
                );
            });
            *total = partial.iter().fold([0.0; 6], |sum, part| add(sum, part));
        }

        let samples = measurement.samples.par_iter_mut().zip(&self.problem.samples).with_min_len(1024);
        samples.for_each(|(sample, &cell)| *sample = self.flow(cell).map(Float::to_f64));
    }
}
