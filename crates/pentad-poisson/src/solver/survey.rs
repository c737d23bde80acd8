//! What one look at a solution tells: its energy, its range and its residual, and slices for the report.

use super::stencil::Stencil;
use crate::problem::{Ends, Problem};
use pentad_core::domain::Domain;
use pentad_core::grid::Region;
use pentad_core::number::Float;
use pentad_core::{Error, Result};
use pentad_io::charges::Charge;
use rayon::prelude::*;

/// The most values along a side of a slice.
const PIXELS: usize = 512;

/// The points along an axis from which the potential is interpolated.
const NODES: usize = 6;

/// The points around a distance from the corner, with Lagrange's weights. They shift inwards at a face.
fn interpolation(problem: &Problem, axis: usize, distance: f64) -> Vec<(usize, f64)> {
    let along = problem.axes[axis];
    let place = distance / along.spacing - problem.centering.offset();
    let (count, first) = (NODES as i64, place.floor() as i64 + 1 - NODES as i64 / 2);
    let nodes = match along.ends {
        _ if along.is_trivial() => 0..1,
        Ends::Periodic => first..first + count,
        _ => {
            let first = first.min(along.points as i64 - count).max(0);
            first..(first + count).min(along.points as i64)
        }
    };
    let weight = |node: i64| {
        nodes
            .clone()
            .filter(|&other| other != node)
            .map(|other| (place - other as f64) / (node - other) as f64)
            .product()
    };
    nodes.clone().map(|node| (along.fold(problem.centering, node).0, weight(node))).collect()
}

/// The numbers that sum a solution up.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    /// Half the integral of the charge times the potential, over the grid and the walls.
    pub energy: f64,
    /// The same for the charge as the grid holds it, with a spline for each point charge.
    pub grid_energy: f64,
    /// The charge on each wall, by axis and side.
    pub wall_charges: [[f64; 2]; 3],
    /// The least and the largest potential.
    pub range: [f64; 2],
    /// The norm of the seven-point residual over that of the source, walls included.
    pub residual: f64,
    /// The same norm over what rounding the potential to 1 part would make it.
    pub backward_error: f64,
}

/// A solution beside its source.
pub struct Survey<'a, T> {
    /// The equation.
    pub problem: &'a Problem,
    /// The ranks and their threads.
    pub domain: &'a Domain,
    /// The potential.
    pub potential: Stencil<'a, T>,
    /// This rank's slab of the source.
    pub source: &'a [T],
    /// The uniform density that was left out of the source.
    pub background: f64,
}

impl<T: Float> Survey<'_, T> {
    /// The source at a point of a slab.
    #[inline]
    pub fn density(&self, slab: &Region, point: [usize; 3]) -> f64 {
        self.source[slab.index(point)].to_f64()
    }

    /// The seven-point residual, where there is one.
    #[inline]
    pub fn residual(&self, slab: &Region, point: [usize; 3]) -> Option<f64> {
        Some(self.potential.density(point)? - self.density(slab, point) + self.background)
    }

    /// Sums over all points and ranks. Fails if the potential is not finite.
    pub fn summary(&self) -> Result<Summary> {
        // Four sums, and then the largest of the potential and of its negative.
        const START: [f64; 6] = [0.0, 0.0, 0.0, 0.0, f64::NEG_INFINITY, f64::NEG_INFINITY];
        let combine = |index: usize, a: f64, b: f64| if index < 4 { a + b } else { a.max(b) };
        let merge =
            |a: [f64; 6], b: [f64; 6]| std::array::from_fn(|index| combine(index, a[index], b[index]));
        let (problem, slab) = (self.problem, self.problem.slab(self.domain));
        let weight = |axis: usize, index| problem.axes[axis].weight(problem.centering, index);
        let row = |number: usize| {
            let [y, z] = slab.row(number);
            let terms = |x: usize| {
                let (point, share) = ([x, y, z], weight(0, x) * weight(1, y) * weight(2, z));
                let (potential, density) = (self.potential.at(point), self.density(&slab, point));
                let equation = self
                    .residual(&slab, point)
                    .map(|residual| [residual, density + self.potential.lifted(point)]);
                let [residual, given] = equation.unwrap_or_default();
                [
                    share * density * potential,
                    residual * residual,
                    given * given,
                    potential * potential,
                    potential,
                    -potential,
                ]
            };
            slab.range(0).map(terms).fold(START, merge)
        };
        let rows: Vec<[f64; 6]> =
            self.domain.backend.cpu.pool.install(|| (0..slab.rows()).into_par_iter().map(row).collect());
        let mut totals = rows.into_iter().fold(START, merge);
        self.domain.ranks.reduce(&mut totals, combine)?;
        if totals.iter().any(|total| !total.is_finite()) {
            return Err(Error::failure("the potential is beyond the range of the numbers in use")
                .with_remedy("use run.precision = \"f64\", or units in which the values are nearer to 1"));
        }

        let [residual, given, potential] = [1, 2, 3].map(|index| totals[index].sqrt());
        let stiffness =
            problem.axes.iter().filter(|axis| !axis.is_trivial()).map(|axis| 4.0 / axis.spacing.powi(2));
        let operator = problem.permittivity * (problem.screening + stiffness.sum::<f64>());
        let relative = |scale: f64| if residual == 0.0 { 0.0 } else { residual / scale };
        let (wall_charges, on_walls) = self.walls()?;
        let energy = 0.5 * problem.cell_volume() * totals[0] + on_walls;
        Ok(Summary {
            energy,
            grid_energy: energy,
            wall_charges,
            range: [-totals[5], totals[4]],
            residual: relative(given),
            backward_error: relative(given + operator * potential),
        })
    }

    /// The charges of the walls, and half the integral of their density times their potential.
    fn walls(&self) -> Result<([[f64; 2]; 3], f64)> {
        let (problem, slab) = (self.problem, self.problem.slab(self.domain));
        let (mut charges, mut energy) = ([[0.0; 2]; 3], [0.0]);
        for wall @ (axis, side, _) in problem.walls() {
            let index = side * (problem.axes[axis].points - 1);
            let Some(layer) = slab.overlap(&slab.with_range(axis, index..index + 1)) else { continue };
            for [y, z] in (0..layer.rows()).map(|number| layer.row(number)) {
                for point in layer.range(0).map(|x| [x, y, z]) {
                    let [potential, density] =
                        self.potential.surface(point, wall, self.density(&slab, point));
                    let charge = density * problem.area(axis, point);
                    charges[axis][side] += charge;
                    energy[0] += 0.5 * potential * charge;
                }
            }
        }
        self.domain.ranks.sum(charges.as_flattened_mut())?;
        self.domain.ranks.sum(&mut energy).map(|()| (charges, energy[0]))
    }

    /// The sum of some charges times the potential in their places, which count from the corner.
    pub fn energy_of(&self, charges: &[Charge]) -> Result<f64> {
        let slab = self.problem.slab(self.domain);
        let term = |charge: &Charge| {
            let [xs, ys, zs] = [0, 1, 2].map(|axis| {
                let mut weights = interpolation(self.problem, axis, charge.position[axis]);
                weights.retain(|(index, _)| slab.range(axis).contains(index));
                weights
            });
            let row = |y, z| xs.iter().map(|&(x, weight)| weight * self.potential.at([x, y, z])).sum::<f64>();
            let layer = |z| ys.iter().map(|&(y, weight)| weight * row(y, z)).sum::<f64>();
            charge.charge * zs.iter().map(|&(z, weight)| weight * layer(z)).sum::<f64>()
        };
        let terms: Vec<f64> = self.domain.backend.cpu.pool.install(|| charges.par_iter().map(term).collect());
        let mut sum = [terms.into_iter().sum()];
        self.domain.ranks.sum(&mut sum).map(|()| sum[0])
    }

    /// A quantity on the plane of two axes through the middle of the grid, thinned for a picture, and the
    /// number of values along each.
    pub fn slice(
        &self,
        axes: [usize; 2],
        quantity: impl Fn(&Region, [usize; 3]) -> f64,
    ) -> Result<(Vec<f64>, [usize; 2])> {
        let (points, slab) = (self.problem.points(), self.problem.slab(self.domain));
        let pixels = axes.map(|axis| points[axis].min(PIXELS));
        let value = |pixel: usize| {
            let mut point = points.map(|count| count / 2);
            for (index, (axis, count)) in
                [pixel % pixels[0], pixel / pixels[0]].into_iter().zip(axes.into_iter().zip(pixels))
            {
                point[axis] = (2 * index + 1) * points[axis] / (2 * count);
            }
            if slab.contains(point) { quantity(&slab, point) } else { 0.0 }
        };
        let mut values: Vec<f64> = (0..pixels[0] * pixels[1]).map(value).collect();
        self.domain.ranks.sum(&mut values)?;
        Ok((values, pixels))
    }
}
