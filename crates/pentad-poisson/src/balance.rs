//! The net charge of a case, which the host or a GPU integrates.

use crate::case::Case;
use crate::case::quantity::Quantity;
use crate::cuda::Formula;
use crate::problem::Wall;
use pentad_core::Result;
use pentad_core::backend::{Backend, Cpu};
use pentad_core::grid::Region;
use rayon::prelude::*;

/// The least rows that a GPU integrates, since it gives each to one thread.
const LEAST_ROWS: usize = 1024;

/// Kahan's sum, whose error does not grow with the number of terms. The background that neutralises a
/// source must be known to the last place for the residual to mean anything.
fn careful_sum(terms: impl Iterator<Item = f64>) -> f64 {
    let add = |(sum, lost): (f64, f64), term: f64| {
        let next = sum + (term + lost);
        (next, (term + lost) - (next - sum))
    };
    terms.fold((0.0, 0.0), add).0
}

/// The charge of a case.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Balance {
    /// That of the source and the point charges.
    pub charge: f64,
    /// That which the walls' gradients stand for.
    pub on_walls: f64,
    /// The sum of the magnitudes of both, which sets the scale of rounding.
    pub magnitude: f64,
}

impl Balance {
    /// Integrates the charge. Fails on a value of the source or a wall that is not finite, or above `largest`.
    pub fn of(case: &Case, backend: &Backend, largest: f64) -> Result<Self> {
        let has_rows = !case.source.is_zero() && Region::whole(case.problem.points()).rows() >= LEAST_ROWS;
        let formula = if has_rows { Formula::if_faster(backend, case)? } else { None };
        Self::with_formula(case, &backend.cpu, formula.as_ref(), largest)
    }

    /// The same, with the source's `formula` on a GPU if there is one.
    pub fn with_formula(case: &Case, cpu: &Cpu, formula: Option<&Formula>, largest: f64) -> Result<Self> {
        let (problem, grid) = (&case.problem, Region::whole(case.problem.points()));
        let integrate = |quantity: &Quantity, region: Region, across: Option<usize>| -> Result<[f64; 2]> {
            let weight = |axis: usize, index| {
                let along = problem.axes[axis];
                if across == Some(axis) {
                    1.0
                } else {
                    along.spacing * along.weight(problem.centering, index)
                }
            };
            let along_x: Vec<f64> = (0..region.size[0]).map(|x| weight(0, x)).collect();
            let on_gpu =
                formula.filter(|_| across.is_none()).map(|formula| formula.integrate(&along_x, largest));
            let on_gpu = on_gpu.transpose()?.unwrap_or_default();
            let row = |number: usize| {
                let [y, z] = region.row(number);
                // The host also takes a row in which the GPU has found a bad value, to name it.
                let sums = match on_gpu.get(number).filter(|sums| !sums[1].is_nan()) {
                    Some(&sums) => sums,
                    None => {
                        let mut values = vec![0.0; region.size[0]];
                        quantity.checked_row([0, y, z], &mut values, largest)?;
                        let parts = values.iter().zip(&along_x).map(|(value, weight)| value * weight);
                        [careful_sum(parts.clone()), parts.map(f64::abs).sum()]
                    }
                };
                Ok(sums.map(|sum| sum * weight(1, y) * weight(2, z)))
            };
            let rows: Vec<Result<[f64; 2]>> =
                cpu.pool.install(|| (0..region.rows()).into_par_iter().map(row).collect());
            let rows = rows.into_iter().collect::<Result<Vec<_>>>()?;
            Ok([0, 1].map(|part| careful_sum(rows.iter().map(|row| row[part]))))
        };
        let [charge, magnitude] =
            if case.source.is_zero() { [0.0; 2] } else { integrate(&case.source, grid, None)? };
        let mut balance = Self { charge, on_walls: 0.0, magnitude };
        for point in &case.cloud.charges {
            balance.charge += point.charge;
            balance.magnitude += point.charge.abs();
        }
        for wall in &case.walls {
            let [flux, magnitude] =
                integrate(&wall.values, grid.with_range(wall.axis, 0..1), Some(wall.axis))?;
            if wall.kind == Wall::Gradient {
                balance.on_walls += problem.permittivity * flux;
                balance.magnitude += problem.permittivity * magnitude;
            }
        }
        Ok(balance)
    }
}
