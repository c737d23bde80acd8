//! The numbers that change from step to step: those of links at faces, the motions of bodies, a uniform force, and the step itself.
//!
//! They are worked out ahead of a pass into a table with a row for each of its steps, so that the
//! sweeps never evaluate an expression.

use crate::case::quantity::{BATCH, Quantity, evaluate};
use crate::case::{Case, Forcing};
use crate::noise::STEP_BITS;
use pentad_core::expression::Column;
use pentad_core::number::{Float, Real};

/// The source that stands for the body force. Those before it are the faces.
pub const FORCE: usize = 6;

/// The source that stands for the switch of the faces that absorb sound.
pub const SWITCH: usize = 7;

/// The source that stands for the number of the step, which addresses the noise.
pub const STEP: usize = 8;

/// The source that stands for the velocity of the first body. Its angular velocity follows, and then the other bodies'.
pub const MOTION: usize = 9;

/// The numbers that describe an entry: a position, a factor for each component, and an offset.
pub const FIELDS: usize = 7;

/// The entries of one source, field by field. An entry's value is its offset plus the source's
/// components at its position times its factors. The offset holds the components that never change.
#[derive(Debug)]
pub struct Group {
    /// A face, [`FORCE`], [`SWITCH`], [`STEP`], or one from [`MOTION`] on.
    pub source: usize,
    /// The place of its first entry in a row of the table.
    pub first: usize,
    /// The fields of its entries.
    pub fields: [Vec<f64>; FIELDS],
}

/// All entries. A force that changes in time alone takes the first three.
#[derive(Debug, Default)]
pub struct Timeline {
    /// The entries by source.
    pub groups: Vec<Group>,
}

/// The values that a source prescribes.
pub fn values(case: &Case, source: usize) -> &[Quantity] {
    match source {
        FORCE => &case.force,
        SWITCH => case.absorption.switch.as_slice(),
        STEP => &[],
        MOTION.. => {
            let (body, part) = ((source - MOTION) / 2, (source - MOTION) % 2);
            case.bodies[body].motion.as_ref().map_or(&[], |motion| &motion.values[part])
        }
        face => case.faces[face].values(),
    }
}

/// The entry for a weighted sum of `values` at a position. Coordinates that no longer matter are
/// cleared, so that equal entries look equal.
pub fn entry(values: &[Quantity], position: [f64; 3], factors: [f64; 3]) -> [f64; FIELDS] {
    let mut entry = [0.0; FIELDS];
    for (index, value) in values.iter().enumerate().filter(|(index, _)| factors[*index] != 0.0) {
        if value.timed().is_none() {
            entry[6] += factors[index] * value.at(position, 0.0);
            continue;
        }
        entry[3 + index] = factors[index];
        (0..3).filter(|&axis| value.varies_along(axis)).for_each(|axis| entry[axis] = position[axis]);
    }
    entry
}

/// Whether an entry changes in time.
pub fn is_timed(entry: &[f64; FIELDS]) -> bool {
    entry[3..6] != [0.0; 3]
}

/// When a source acts in the step that leads to state `step`: a link is crossed half-way through it.
#[inline(always)]
fn time<R: Real>(case: &Case, source: usize, step: R) -> R {
    (step - step.lit(if source == FORCE { 0.0 } else { 0.5 })) * step.lit(case.units.time)
}

/// `sum + factor * value`, where a factor of zero hides even a value that is not finite.
#[inline(always)]
fn add_term<R: Real>(sum: R, factor: R, value: R) -> R {
    R::select(factor.equal(factor.lit(0.0)), sum, sum + factor * value)
}

/// The value of an entry in the step that leads to state `step`.
pub fn value<R: Real>(case: &Case, source: usize, entry: [R; FIELDS], step: R) -> R {
    if source == STEP {
        let (shifted, range) = ((step * entry[0]).floor(), 2f64.powi(STEP_BITS));
        return shifted - (shifted * step.lit(1.0 / range)).floor() * step.lit(range);
    }
    let (position, time) = ([entry[0], entry[1], entry[2]], time(case, source, step));
    let timed =
        values(case, source).iter().enumerate().filter_map(|(index, value)| Some((index, value.timed()?)));
    timed.fold(entry[6], |sum, (index, expression)| {
        add_term(sum, entry[3 + index], evaluate(&case.frame, expression, position, time))
    })
}

/// The entries of the low and the high part of the step's number.
pub fn step_entries() -> [[f64; FIELDS]; 2] {
    [0, -STEP_BITS].map(|shift| std::array::from_fn(|field| if field == 0 { 2f64.powi(shift) } else { 0.0 }))
}

/// The entries of a force that is the same in every cell, in the units of storage.
pub fn force_entries(case: &Case, unit: f64) -> [[f64; FIELDS]; 3] {
    let scale = unit / case.units.force_density();
    [0, 1, 2].map(|axis| entry(&case.force, [0.0; 3], [0, 1, 2].map(|a| if a == axis { scale } else { 0.0 })))
}

/// The force in the collision that leads to state `step`, if it is the same in every cell.
pub fn uniform_force<T: Float>(case: &Case, unit: f64, step: u64) -> [T; 3] {
    match case.forcing() {
        Forcing::Constant | Forcing::Timed => {
            force_entries(case, unit).map(|entry| T::from_f64(value(case, FORCE, entry, step as f64)))
        }
        _ => [T::default(); 3],
    }
}

impl Timeline {
    /// Appends a source's entries, and returns the place of the first.
    pub fn push(&mut self, source: usize, entries: &[[f64; FIELDS]]) -> usize {
        let first = self.len();
        if !entries.is_empty() {
            let fields = std::array::from_fn(|field| entries.iter().map(|entry| entry[field]).collect());
            self.groups.push(Group { source, first, fields });
        }
        first
    }

    /// Appends the [twist](crate::case::motion::Motion::twist) of each body that moves, in the units of storage, and returns the
    /// place of each. Entries that never change join the group before them, so that many bodies need few functions.
    pub fn push_motions(&mut self, case: &Case, unit: f64) -> Vec<usize> {
        let mut places = vec![0; case.bodies.len()];
        for (body, motion) in case.motions() {
            places[body] = self.len();
            for (part, (values, factor)) in motion.values.iter().zip(motion.factors).enumerate() {
                let scale = factor * unit / case.units.velocity();
                let entries = [0, 1, 2].map(|axis| {
                    entry(values, [0.0; 3], [0, 1, 2].map(|a| if a == axis { scale } else { 0.0 }))
                });
                match self
                    .groups
                    .last_mut()
                    .filter(|last| last.source >= MOTION && !entries.iter().any(is_timed))
                {
                    Some(last) => (0..FIELDS)
                        .for_each(|field| last.fields[field].extend(entries.map(|entry| entry[field]))),
                    None => _ = self.push(MOTION + 2 * body + part, &entries),
                }
            }
        }
        places
    }

    /// The numbers in a row of the table.
    pub fn len(&self) -> usize {
        self.groups.last().map_or(0, |group| group.first + group.fields[0].len())
    }

    /// Fills a row of the table with [`value`] for the step that leads to state `step`.
    pub fn fill<T: Float>(&self, case: &Case, step: u64, row: &mut [T]) {
        for Group { source, first, fields } in &self.groups {
            if *source == STEP {
                let parts = step_entries().map(|entry| T::from_f64(value(case, STEP, entry, step as f64)));
                row[*first..][..parts.len()].copy_from_slice(&parts);
                continue;
            }
            let time = time(case, *source, step as f64);
            for (batch, out) in row[*first..][..fields[0].len()].chunks_mut(BATCH).enumerate() {
                let field = |field: usize| &fields[field][batch * BATCH..][..out.len()];
                let (sums, terms) = (&mut [0.0; BATCH][..out.len()], &mut [0.0; BATCH][..out.len()]);
                sums.copy_from_slice(field(6));
                for (index, value) in
                    values(case, *source).iter().enumerate().filter(|(_, value)| value.timed().is_some())
                {
                    value.at_many([0, 1, 2].map(|axis| Column::Each(field(axis))), time, terms);
                    for ((sum, &factor), &term) in sums.iter_mut().zip(field(3 + index)).zip(&*terms) {
                        *sum = add_term(*sum, factor, term);
                    }
                }
                out.iter_mut().zip(sums).for_each(|(out, sum)| *out = T::from_f64(*sum));
            }
        }
    }
}
