//! What passes between the populations and a temperature on the CPU.

use super::SharedState;
use super::kernels::Task;
use crate::collision::unit;
use crate::heat::scheme::buoyant_force;
use crate::heat::{Layout, buoyancies, eddies};
use pentad_core::grid::Region;
use pentad_core::number::Storage;
use rayon::prelude::*;

/// The cells that are worth handing to another thread.
const WORTH_A_THREAD: usize = 1 << 14;

impl<S: Storage> SharedState<S> {
    pub(super) fn read_transport(&self, transport: &mut [S::Float]) {
        let (layout, eddies) = (Layout::new(&self.problem), eddies(&self.problem.case));
        let (whole, nx) = (Region::whole(layout.size), layout.size[0]);
        let rows = transport[..whole.cells() * layout.components].par_chunks_mut(nx * layout.components);
        rows.enumerate().with_min_len(WORTH_A_THREAD.div_ceil(nx)).for_each(|(number, out)| {
            let row = whole.row(number);
            let task = Task {
                row: self.populations.row(self.turn, row),
                spans: &self.rules(row).spans,
                force: self.force(row, self.uniform),
            };
            // SAFETY: the spans are this row's, and nothing is stepping.
            unsafe { (self.kernels.transport)(self.level, &task, eddies.as_ref(), out) };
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
