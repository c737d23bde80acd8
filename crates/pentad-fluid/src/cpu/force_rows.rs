//! Works out the rows of a force field on the CPU.

use crate::case::quantity::BATCH;
use crate::collision::unit;
use crate::engine::Problem;
use crate::force_field::Component;
use fearless_simd::Level;
use pentad_core::expression::{Column, Expression};
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};
use pentad_core::with_simd;
use rayon::prelude::*;

/// The rows that are worth handing to another thread.
const WORTH_A_THREAD: usize = 64;

/// The cells at which a formula is evaluated at once. Setting out costs as much as a sine in a hundred cells, so short rows go together.
const AT_ONCE: usize = 4 * BATCH;

/// So many of those are worth handing to another thread.
const BATCHES: usize = 32;

/// Fills one component's rows for the steps of a pass, whose last leads to state `step`.
pub fn fill<S: Storage>(
    level: Level,
    problem: &Problem,
    (axis, part): (usize, &Component),
    step: u64,
    field: &mut [S::Float],
) {
    let (region, is_short) = (Region::whole(part.size), (2..=AT_ONCE / 4).contains(&part.size[0]));
    let Some(formula) = problem.case.force[axis].timed().filter(|_| is_short && region.rows() > 1) else {
        return field.par_chunks_mut(part.pitch).enumerate().with_min_len(WORTH_A_THREAD).for_each(
            |(number, row)| {
                let (later, place) = (number / region.rows(), region.row(number % region.rows()));
                problem.force_row::<S>(step - later as u64, place, axis, row);
            },
        );
    };
    let scale = unit::<S>() / problem.case.units.force_density();
    let group = BATCHES * (AT_ONCE / part.size[0]);
    field.par_chunks_mut(part.step_len()).enumerate().for_each(|(later, rows)| {
        let time = problem.case.time(step - later as u64);
        let groups = rows.par_chunks_mut(group * part.pitch).enumerate();
        groups.for_each(|(number, rows)| {
            with_simd!(level, _ => fill_short_rows(problem, (formula, part), [time, scale], number * group, rows))
        });
    });
}

/// Fills the rows from the one with this number on, with the same bits as one by one.
#[inline(always)]
fn fill_short_rows<T: Float>(
    problem: &Problem,
    (formula, part): (&Expression, &Component),
    [time, scale]: [f64; 2],
    first: usize,
    rows: &mut [T],
) {
    let (frame, nx, region) = (&problem.case.frame, part.size[0], Region::whole(part.size));
    let (axes, together) = (frame.lattice.axes(), AT_ONCE / nx);
    // The formula's variables are the coordinates, then the indices, and then the time.
    let variable = |number: usize, local: usize| {
        let index = problem.block.to_global(axes[number % axes.len()], local) as f64;
        if number < axes.len() { (index + 0.5) * frame.spacing } else { index }
    };
    let used = [0, 1, 2, 3, 4, 5].map(|number| number < 2 * axes.len() && formula.uses(number));
    let (mut each, mut values) = ([[0.0; AT_ONCE]; 6], [0.0; AT_ONCE]);
    for number in [0, axes.len()].into_iter().filter(|&number| used[number]) {
        (0..nx).for_each(|x| each[number][x] = variable(number, x));
        (1..together).for_each(|row| each[number].copy_within(..nx, row * nx));
    }
    for (first, rows) in (first..).step_by(together).zip(rows.chunks_mut(together * part.pitch)) {
        let (count, mut columns) = (rows.len() / part.pitch, [Column::Same(time); 7]);
        let [start, end] = [first, first + count - 1].map(|row| region.row(row));
        for (number, each) in each.iter_mut().enumerate().filter(|(number, _)| used[*number]) {
            let axis = axes[number % axes.len()];
            if axis > 0 && start[1] == end[1] && (axis == 2 || count == 1) {
                columns[number] = Column::Same(variable(number, start[axis - 1]));
                continue;
            }
            let mut row = start;
            for cells in each[..count * nx].chunks_mut(nx).filter(|_| axis > 0) {
                cells.fill(variable(number, row[axis - 1]));
                row = if row[0] + 1 < part.size[1] { [row[0] + 1, row[1]] } else { [0, row[1] + 1] };
            }
            columns[number] = Column::Each(each);
        }
        formula.evaluate_many(&columns[..frame.variable_names().len()], &mut values[..count * nx]);
        for (row, values) in rows.chunks_mut(part.pitch).zip(values.chunks(nx)) {
            row.iter_mut().zip(values).for_each(|(out, value)| *out = T::from_f64(scale * value));
        }
    }
}
