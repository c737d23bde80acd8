//! The totals and samples of a potential and its source that lie on the host.

use super::stencil::Stencil;
use crate::case::charges::Footprint;
use crate::problem::Problem;
use crate::solution::{NO_TOTALS, Observable, Solution, Totals, WallTotals, merge, sum_on_wall};
use pentad_core::Result;
use pentad_core::backend::Cpu;
use pentad_core::grid::Region;
use pentad_core::number::Float;
use rayon::prelude::*;
use std::array::from_fn;

/// The points that are worth handing to another thread.
const RUN: usize = 1024;

/// A solution in the host's memory.
pub struct HostSolution<'a, T> {
    pub problem: &'a Problem,
    pub cpu: &'a Cpu,
    pub slab: Region,
    pub potential: Stencil<'a, T>,
    pub source: &'a [T],
    /// The uniform density that was left out of the source.
    pub background: f64,
}

impl<T: Float> HostSolution<'_, T> {
    fn density(&self, point: [usize; 3]) -> f64 {
        self.source[self.slab.index(point)].to_f64()
    }

    fn residual(&self, point: [usize; 3]) -> Option<f64> {
        Some(self.potential.density(point)? - self.density(point) + self.background)
    }

    fn row_totals(&self, [y, z]: [usize; 2]) -> Totals {
        let terms = |charge: f64, potential: f64, [residual, given]: [f64; 2]| {
            [
                charge * potential,
                residual * residual,
                given * given,
                potential * potential,
                potential,
                -potential,
            ]
        };
        let weight = |axis: usize, index| self.problem.axes[axis].weight(self.problem.centering, index);
        let anywhere = |x: usize| {
            let (point, share) = ([x, y, z], weight(0, x) * weight(1, y) * weight(2, z));
            let density = self.density(point);
            let equation =
                self.residual(point).map(|residual| [residual, density + self.potential.lifted(point)]);
            terms(share * density, self.potential.at(point), equation.unwrap_or_default())
        };
        let (row, deep) = (self.slab.range(0), self.potential.deep_part([y, z]));
        let (first, len) = (self.slab.index([deep.start, y, z]), deep.len());
        let inside = self.potential.deep_densities(first..first + len).zip(&self.source[first..]).map(
            |([potential, found], density)| {
                let density = density.to_f64();
                terms(density, potential, [found - density + self.background, density])
            },
        );
        let before = (row.start..deep.start).map(anywhere).fold(NO_TOTALS, merge);
        (deep.end..row.end).map(anywhere).fold(inside.fold(before, merge), merge)
    }
}

impl<T: Float> Solution for HostSolution<'_, T> {
    fn totals(&self) -> Result<Totals> {
        let rows = (0..self.slab.rows()).into_par_iter().map(|number| self.row_totals(self.slab.row(number)));
        Ok(self.cpu.pool.install(|| rows.collect::<Vec<_>>()).into_iter().fold(NO_TOTALS, merge))
    }

    fn wall_totals(&self) -> Result<WallTotals> {
        let (Self { problem, slab, .. }, mut totals) = (self, WallTotals::default());
        for wall @ (axis, side, _) in problem.walls() {
            let index = side * (problem.axes[axis].points - 1);
            let Some(layer) = slab.overlap(&slab.with_range(axis, index..index + 1)) else { continue };
            let terms = |index: usize| {
                let point = layer.cell(index);
                let [potential, density] = self.potential.surface(point, wall, self.density(point));
                let charge = density * problem.area(axis, point);
                [charge, 0.5 * potential * charge]
            };
            let run = |first: usize| sum_on_wall((first..layer.cells().min(first + RUN)).map(terms));
            let runs = (0..layer.cells()).into_par_iter().step_by(RUN).map(run);
            totals[axis][side] = sum_on_wall(self.cpu.pool.install(|| runs.collect::<Vec<_>>()));
        }
        Ok(totals)
    }

    fn sample(&self, observable: Observable, indices: &[usize]) -> Result<Vec<f64>> {
        let value = |&index: &usize| {
            let (point, stencil) = (self.slab.cell(index), &self.potential);
            match observable {
                Observable::Potential => stencil.at(point),
                Observable::Source => self.density(point),
                Observable::FieldStrength => (0..self.problem.dimensions)
                    .map(|axis| stencil.field(point, axis).powi(2))
                    .sum::<f64>()
                    .sqrt(),
                Observable::Residual => self.residual(point).unwrap_or(f64::NAN),
            }
        };
        Ok(self.cpu.pool.install(|| indices.par_iter().with_min_len(RUN).map(value).collect()))
    }

    fn interpolate(&self, footprints: &[Footprint]) -> Result<Vec<f64>> {
        let at = |point: [usize; 3]| self.potential.at(from_fn(|axis| self.slab.start[axis] + point[axis]));
        let value = |[xs, ys, zs]: &Footprint| {
            let row = |y, z| xs.iter().map(|&(x, weight)| weight * at([x, y, z])).sum::<f64>();
            let layer = |z| ys.iter().map(|&(y, weight)| weight * row(y, z)).sum::<f64>();
            zs.iter().map(|&(z, weight)| weight * layer(z)).sum::<f64>()
        };
        Ok(self.cpu.pool.install(|| footprints.par_iter().map(value).collect()))
    }
}
