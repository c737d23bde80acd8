//! Looks over a setting's values before a run, for its extremes and for what is not finite.

use super::frame::Frame;
use super::quantity::{BATCH, Quantity, in_batches, thinning};
use pentad_core::expression::Column;
use pentad_core::grid::Region;
use pentad_core::report::significant;
use pentad_core::shape::point_at;
use pentad_core::{Error, Result};
use rayon::prelude::*;

/// The most points that a scan looks at for one time. A larger grid is sampled, and the initial
/// state is checked again in every cell as it is set.
const BUDGET: usize = 1 << 26;

/// The most times that a scan looks at.
const TIMES: usize = 1025;

/// A value, and where it was found.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The setting.
    pub key: String,
    /// The value in the case's units.
    pub value: f64,
    /// The place and time in words, or nothing if the value is the same everywhere.
    pub place: String,
}

/// Where to look.
#[derive(Clone, Copy)]
pub struct Scan {
    /// The grid.
    pub frame: Frame,
    /// An axis and a side, to look at a face and not at the cells.
    pub face: Option<(usize, usize)>,
    /// The time up to which to look.
    pub until: f64,
}

/// The error for a value that is not a number.
pub fn not_finite(key: &str, value: f64, place: &str) -> Error {
    Error::input(format!("is {value}{place}, but must be finite")).at(key).with_remedy(
        "look for a division by zero, a root or logarithm of a negative number, or a hole in the data",
    )
}

impl Scan {
    /// The length of a vector where it is longest.
    pub fn longest(&self, key: &str, vector: &[Quantity]) -> Result<Finding> {
        let found =
            self.highest(key, vector, 0.0, |values| values.iter().map(|value| value * value).sum())?;
        Ok(Finding { value: found.value.sqrt(), ..found })
    }

    /// The lowest and the highest value of a scalar.
    pub fn range(&self, scalar: &Quantity) -> Result<[Finding; 2]> {
        let extreme = |sign: f64| {
            let found =
                self.highest(&scalar.key, std::slice::from_ref(scalar), 0.0, |values| sign * values[0])?;
            Ok::<_, Error>(Finding { value: sign * found.value, ..found })
        };
        Ok([extreme(-1.0)?, extreme(1.0)?])
    }

    /// The highest `score` of a vector's components at one time.
    pub fn highest_at(
        &self,
        time: f64,
        parts: &[Quantity],
        score: impl Fn([f64; 3]) -> f64 + Sync,
    ) -> Result<f64> {
        Ok(Self { until: 0.0, ..*self }.highest("", parts, time, score)?.value)
    }

    fn highest(
        &self,
        key: &str,
        parts: &[Quantity],
        start: f64,
        score: impl Fn([f64; 3]) -> f64 + Sync,
    ) -> Result<Finding> {
        let across = |axis: usize| self.face.is_some_and(|face| face.0 == axis);
        let varies = |axis: usize| !across(axis) && parts.iter().any(|part| part.varies_along(axis));
        // Links cross a face at the centres and at the edges of its cells.
        let density = if self.face.is_some() { 2 } else { 1 };
        let points = |axis: usize| density * (self.frame.cells[axis] - 1) + 1;
        let region = Region::whole([0, 1, 2].map(|axis| if varies(axis) { points(axis) } else { 1 }));
        let index = |axis: usize, point: f64| match self.face {
            Some((_, side)) if across(axis) => (side * self.frame.cells[axis]) as f64 - 0.5,
            _ => point / density as f64,
        };
        let timed = parts.iter().any(|part| part.timed().is_some()) && self.until > 0.0;
        let times = if timed { (BUDGET / 16 / region.cells()).clamp(9, TIMES) } else { 1 };
        let steps = thinning(region, BUDGET / times);
        // Rows run along the first axis that has more than one point, as they are evaluated in batches.
        let along = (0..3).find(|&axis| region.size[axis] > 1).unwrap_or(0);
        let rows = Region::whole(
            [0, 1, 2].map(|axis| if axis == along { 1 } else { region.size[axis].div_ceil(steps[axis]) }),
        );

        let place = |at: [f64; 3], time: f64| {
            let here =
                if (0..3).any(varies) { format!(" at {}", self.frame.describe(at)) } else { String::new() };
            if timed { format!("{here} when t = {}", significant(time, 5)) } else { here }
        };
        let scan_row = |number: usize| {
            let time = start + self.until * (number / rows.rows()) as f64 / (times - 1).max(1) as f64;
            let [y, z] = rows.row(number % rows.rows());
            let mut best = Ok((f64::NEG_INFINITY, [0.0; 3], time));
            in_batches((0..region.size[along]).step_by(steps[along]), |_, points| {
                let (mut xs, mut values) = ([0.0; BATCH], [[0.0; BATCH]; 3]);
                xs.iter_mut().zip(points).for_each(|(x, &point)| *x = index(along, point));
                let mut positions =
                    [0, 1, 2].map(|axis| Column::Same(index(axis, ([0, y, z][axis] * steps[axis]) as f64)));
                positions[along] = Column::Each(&xs[..points.len()]);
                for (part, values) in parts.iter().zip(&mut values) {
                    part.at_many(positions, time, &mut values[..points.len()]);
                    if let (Ok(_), Some(bad)) = (&best, values.iter().position(|value| !value.is_finite())) {
                        best =
                            Err(not_finite(&part.key, values[bad], &place(point_at(positions, bad), time)));
                    }
                }
                for (point, ((&x, &y), &z)) in
                    values[0].iter().zip(&values[1]).zip(&values[2]).enumerate().take(points.len())
                {
                    let value = score([x, y, z]);
                    if best.as_ref().is_ok_and(|best| value > best.0) {
                        best = Ok((value, point_at(positions, point), time));
                    }
                }
            });
            best
        };
        // The earlier row wins a tie, so that the outcome does not depend on the threads.
        let better = |a: Result<(f64, [f64; 3], f64)>, b: Result<(f64, [f64; 3], f64)>| {
            let (a, b) = (a?, b?);
            Ok(if b.0 > a.0 { b } else { a })
        };
        let found =
            (1..times * rows.rows()).into_par_iter().with_min_len(64).map(scan_row).reduce_with(better);
        let (value, at, time) = found.into_iter().fold(scan_row(0), better)?;
        Ok(Finding { key: key.into(), value, place: place(at, time) })
    }
}
