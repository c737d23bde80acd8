//! What one look at a solution tells: its energy, its range and its residual, and slices for the report.

use crate::case::charges::{BATCH, footprint_in};
use crate::problem::{Ends, Problem};
use crate::solution::{Observable, Solution, combine};
use pentad_core::domain::Domain;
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

/// A solution on all ranks.
pub struct Survey<'a> {
    /// The equation.
    pub problem: &'a Problem,
    /// The ranks and their threads.
    pub domain: &'a Domain,
    /// This rank's slab.
    pub solution: &'a dyn Solution,
}

impl Survey<'_> {
    /// Sums over all points and ranks. Fails if the potential is not finite.
    pub fn summary(&self) -> Result<Summary> {
        let (problem, mut totals) = (self.problem, self.solution.totals()?);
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
        let mut totals = self.solution.wall_totals()?;
        self.domain.ranks.sum(totals.as_flattened_mut().as_flattened_mut())?;
        let energy = totals.as_flattened().iter().map(|[_, energy]| energy).sum();
        Ok((totals.map(|sides| sides.map(|[charge, _]| charge)), energy))
    }

    /// The sum of some charges times the potential in their places, which count from the corner.
    pub fn energy_of(&self, charges: &[Charge]) -> Result<f64> {
        let (problem, slab, mut sum) = (self.problem, self.problem.slab(self.domain), [0.0]);
        for charges in charges.chunks(BATCH) {
            let footprints = charges
                .par_iter()
                .map(|charge| footprint_in(slab, |axis| interpolation(problem, axis, charge.position[axis])));
            let footprints: Vec<_> = self.domain.backend.cpu.pool.install(|| footprints.collect());
            for (charge, potential) in charges.iter().zip(self.solution.interpolate(&footprints)?) {
                sum[0] += charge.charge * potential;
            }
        }
        self.domain.ranks.sum(&mut sum).map(|()| sum[0])
    }

    /// An observable on the plane of two axes through the middle of the grid, thinned for a picture, and the
    /// number of values along each.
    pub fn slice(&self, axes: [usize; 2], observable: Observable) -> Result<(Vec<f64>, [usize; 2])> {
        let (points, slab) = (self.problem.points(), self.problem.slab(self.domain));
        let pixels = axes.map(|axis| points[axis].min(PIXELS));
        let place = |pixel: usize| {
            let mut point = points.map(|count| count / 2);
            for (index, (axis, count)) in
                [pixel % pixels[0], pixel / pixels[0]].into_iter().zip(axes.into_iter().zip(pixels))
            {
                point[axis] = (2 * index + 1) * points[axis] / (2 * count);
            }
            slab.contains(point).then(|| (pixel, slab.index(point)))
        };
        let mut values = vec![0.0; pixels[0] * pixels[1]];
        let (own, indices): (Vec<_>, Vec<_>) = (0..values.len()).filter_map(place).unzip();
        own.into_iter()
            .zip(self.solution.sample(observable, &indices)?)
            .for_each(|(pixel, value)| values[pixel] = value);
        self.domain.ranks.sum(&mut values)?;
        Ok((values, pixels))
    }
}
