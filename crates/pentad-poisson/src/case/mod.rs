//! Checks the settings, and turns them into a problem with its source and its values on the walls.

mod assumptions;
pub mod charges;
mod faces;
pub mod files;
mod grid;
pub mod jumps;
pub mod quantity;

use crate::cuda::Formula;
use crate::problem::{Problem, Wall};
use crate::settings::{Boundary, Face, Poisson};
use charges::PointCharges;
use files::Files;
use pentad_core::backend::{Backend, Cpu};
use pentad_core::grid::Region;
use pentad_core::number::Float;
use pentad_core::{Assumption, Error, Result};
use pentad_io::value::Value;
use pentad_io::volume::{Atom, Placement};
use quantity::Quantity;
use rayon::prelude::*;
use std::path::Path;

/// The range of lengths and of the permittivity, within which no product of them overflows.
const MAGNITUDES: std::ops::RangeInclusive<f64> = 1e-50..=1e50;

/// The least rows that a GPU integrates, since it gives each to one thread.
const LEAST_ROWS: usize = 1024;

/// A setting that must be positive, if it is given.
fn positive(key: &str, value: Option<f64>) -> Result<Option<f64>> {
    match value {
        Some(value) if !MAGNITUDES.contains(&value) => {
            Err(Error::input(format!("{value:?} is not between 1e-50 and 1e50"))
                .at(format!("poisson.{key}"))
                .with_remedy("give a positive number"))
        }
        _ => Ok(value),
    }
}

/// Kahan's sum, whose error does not grow with the number of terms. The background that neutralises a
/// source must be known to the last place for the residual to mean anything.
fn careful_sum(terms: impl Iterator<Item = f64>) -> f64 {
    let add = |(sum, lost): (f64, f64), term: f64| {
        let next = sum + (term + lost);
        (next, (term + lost) - (next - sum))
    };
    terms.fold((0.0, 0.0), add).0
}

/// A wall and its values.
#[derive(Clone, Debug)]
pub struct WallValues {
    /// The axis across it.
    pub axis: usize,
    /// Whether it is the lower (0) or the upper (1) one.
    pub side: usize,
    /// What it prescribes.
    pub kind: Wall,
    /// The values.
    pub values: Quantity,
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

/// Settings that have been checked.
#[derive(Clone, Debug)]
pub struct Case {
    /// The settings, with absolute paths.
    pub settings: Poisson,
    /// The equation.
    pub problem: Problem,
    /// Where its points lie.
    pub placement: Placement,
    /// The charge density, without the point charges.
    pub source: Quantity,
    /// The point charges.
    pub cloud: PointCharges,
    /// The walls.
    pub walls: Vec<WallValues>,
    /// The atoms of the source's cube file.
    pub atoms: Vec<Atom>,
    /// What was chosen for want of a setting.
    pub assumptions: Vec<Assumption>,
}

impl Case {
    /// Checks settings whose paths start from `folder`.
    pub fn new(settings: &Poisson, folder: &Path) -> Result<Self> {
        Self::resumed(settings, folder, None)
    }

    /// The same for a run that may be resumed, whose `stored` faces then stand in place of a file's `pbc`.
    pub fn resumed(settings: &Poisson, folder: &Path, stored: Option<&Boundary>) -> Result<Self> {
        let mut settings = settings.clone();
        let sources = files::values(&mut settings).into_iter().flat_map(|(_, value)| value.sources_mut());
        sources.for_each(|source| source.make_absolute(folder));
        settings
            .charges
            .iter_mut()
            .flat_map(|charges| &mut charges.file)
            .for_each(|file| file.make_absolute(folder));
        let files = Files::open(&mut settings)?;
        let charges = charges::gather(settings.charges.as_ref(), &files)?;
        if let Some(pbc) = files.charges.as_ref().and_then(|file| file.periodic) {
            let was_periodic = |axis| stored.is_some_and(|stored| *stored.face(axis, 0).1 == Face::Periodic);
            faces::open_where_told(
                &mut settings.boundary,
                [0, 1, 2].map(|axis| pbc[axis] || was_periodic(axis)),
            );
        }
        let (problem, of_grid) = grid::resolve(&settings, &files, &charges)?;
        let first = |axis: usize| if axis < problem.dimensions { problem.coordinate(axis, 0) } else { 0.0 };
        let placement =
            Placement::upright([0, 1, 2].map(first), problem.axes.map(|axis| axis.spacing), files.unit);

        let quantity =
            |key, value: &Value, face| Quantity::new(key, value, face, (&problem, &placement), &files);
        let mut walls = Vec::new();
        for (axis, side, kind) in problem.walls() {
            if let (key, Face::Value(value) | Face::Gradient(value)) =
                faces::setting(&settings.boundary, axis, side)
            {
                walls.push(WallValues {
                    axis,
                    side,
                    kind,
                    values: quantity(key, value, Some([axis, side]))?,
                });
            }
        }
        let source = settings.source.clone().unwrap_or(Value::Number(0.0));
        Ok(Self {
            source: quantity("poisson.source".into(), &source, None)?,
            cloud: PointCharges::new(settings.charges.as_ref(), &files, charges, &problem)?,
            atoms: files.grid(&source).map(|(volume, _)| volume.atoms.clone()).unwrap_or_default(),
            assumptions: [assumptions::list(&settings, &files, &problem), of_grid].concat(),
            settings,
            problem,
            placement,
            walls,
        })
    }

    /// The same case without its point charges, and with 0 on the walls of this kind.
    pub fn smooth_part(&self, without: Wall) -> Self {
        let mut walls = self.walls.clone();
        walls.iter_mut().filter(|wall| wall.kind == without).for_each(|wall| wall.values.clear());
        Self { cloud: self.cloud.emptied(), walls, ..self.clone() }
    }

    /// Whether a wall of this kind holds anything but 0.
    pub fn has_nonzero(&self, kind: Wall) -> bool {
        self.walls.iter().any(|wall| wall.kind == kind && !wall.values.is_zero())
    }

    /// The charge of the case. Fails on a value of the source or a wall that is not finite, or above `largest`.
    pub fn balance(&self, backend: &Backend, largest: f64) -> Result<Balance> {
        let has_rows = !self.source.is_zero() && Region::whole(self.problem.points()).rows() >= LEAST_ROWS;
        let formula = if has_rows { Formula::if_faster(backend, self)? } else { None };
        self.balance_with(&backend.cpu, formula.as_ref(), largest)
    }

    /// The same, with the source's `formula` on a GPU if there is one.
    pub fn balance_with(&self, cpu: &Cpu, formula: Option<&Formula>, largest: f64) -> Result<Balance> {
        let (problem, grid) = (&self.problem, Region::whole(self.problem.points()));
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
            if self.source.is_zero() { [0.0; 2] } else { integrate(&self.source, grid, None)? };
        let mut balance = Balance { charge, on_walls: 0.0, magnitude };
        for point in &self.cloud.charges {
            balance.charge += point.charge;
            balance.magnitude += point.charge.abs();
        }
        for wall in &self.walls {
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

/// Fills the values of a region.
pub fn sample<T: Float>(cpu: &Cpu, quantity: &Quantity, region: Region, values: &mut [T]) {
    let length = region.size[quantity.row_axis()].max(1);
    let rows = values.par_chunks_mut(length).enumerate();
    cpu.pool.install(|| {
        rows.for_each_init(Vec::new, |wide, (number, row)| {
            wide.resize(row.len(), 0.0);
            quantity.row(region.cell(number * length), wide);
            row.iter_mut().zip(wide).for_each(|(value, wide)| *value = T::from_f64(*wide));
        });
    });
}
