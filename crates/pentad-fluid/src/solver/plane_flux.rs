//! The flux through a plane in the coming step, from the populations that cross it.
//!
//! A cut link carries nothing, so the flux is the same through all sections of a steady flow between walls at rest. A wall
//! that moves drags fluid along, between itself and the links that are whole, and that is added: up to the middles of the cut links,
//! and from there to where the wall stands.

use super::FluidSolver;
use super::arrays::PIECE;
use crate::case::outputs::Plane;
use crate::collision::unit;
use crate::lattice::{C, opposite};
use crate::rules::dragged;
use crate::walls::{Wall, Walls};
use pentad_core::Result;
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};
use pentad_core::shape::dot;
use rayon::prelude::*;

/// The smallest box within a region that holds all its cells with a link whose middle is within a cell of the plane.
/// Both are in global indices.
fn near(plane: &Plane, region: Region) -> Option<Region> {
    let reach: f64 = plane.normal.iter().map(|part| part.abs()).sum::<f64>() / 2.0 + 1.0;
    (0..3).try_fold(region, |region, axis| {
        let heights = |a: usize| {
            [region.range(a).start, region.range(a).end - 1]
                .map(|index| plane.normal[a] * (index as f64 - plane.center[a]))
        };
        let others = (0..3).filter(|&a| a != axis).map(heights);
        let [low, high] =
            others.fold([-reach, reach], |[low, high], [a, b]| [low - a.max(b), high - a.min(b)]);
        let [a, b] = match plane.normal[axis] {
            0.0 => [f64::NEG_INFINITY, f64::INFINITY],
            part => [low / part, high / part],
        };
        let [first, last] = [a.min(b).max(-plane.radius - 2.0), a.max(b).min(plane.radius + 2.0)];
        let range = (plane.center[axis] + first).ceil() as usize..(plane.center[axis] + last + 1.0) as usize;
        region.overlap(&region.with_range(axis, range.start..range.end.min(region.range(axis).end)))
    })
}

/// Boxes of bounded size that hold those cells, and few others.
fn cover(plane: &Plane, region: Region, boxes: &mut Vec<Region>) {
    let Some(region) = near(plane, region) else { return };
    let is_thin = region.size.iter().zip(plane.normal).any(|(&side, part)| side <= 5 && part != 0.0);
    if region.cells() <= if is_thin { PIECE / 4 } else { PIECE / 32 } {
        return boxes.push(region);
    }
    let axis = (0..3).max_by_key(|&axis| region.size[axis]).unwrap_or(0);
    let (range, middle) = (region.range(axis), region.start[axis] + region.size[axis] / 2);
    for half in [range.start..middle, middle..range.end] {
        cover(plane, region.with_range(axis, half), boxes);
    }
}

/// The mass that a fluid cell sends through the plane, in lattice units. `sent` gives its populations, less their weights.
fn crossing(plane: &Plane, walls: &Walls<'_>, cell: [usize; 3], sent: &dyn Fn(usize) -> f64) -> f64 {
    let (lattice, from, edge) = (walls.problem.lattice(), walls.position(cell), walls.edge(cell));
    let along_link = |q: usize| {
        let cut = edge.filter(|edge| edge.cut >> q & 1 == 1);
        let step = edge
            .and_then(|edge| walls.rules(edge))
            .filter(|_| cut.is_none())
            .map_or(C[q], |rules| rules.step(q));
        let [middle, to] = [0.5, 1.0].map(|share| [0, 1, 2].map(|a| from[a] - share * f64::from(step[a])));
        let sign = f64::from(plane.is_in_front(to)) - f64::from(plane.is_in_front(from));
        let Some(edge) = cut else { return f64::from(plane.reaches(middle)) * sign * sent(opposite(q)) };
        let Wall { fraction, velocity, .. } = walls.on_link(cell, edge, q);
        let volume = 6.0 * lattice.weight(q) * (fraction - 0.5) * (1.0 - plane.height(middle).abs()).max(0.0);
        let carried =
            sign * dragged(lattice, opposite(q), velocity) / 2.0 + volume * dot(velocity, plane.normal);
        f64::from(plane.reaches(middle)) * carried
    };
    (1..lattice.velocities()).map(along_link).sum()
}

impl<S: Storage> FluidSolver<S> {
    /// The volume that passes a plane in a unit of time, at the reference density. All ranks must call it.
    pub(super) fn flux_through(&mut self, plane: &Plane) -> Result<f64> {
        let (problem, mut boxes, mut total) = (&*self.problem, Vec::new(), [0.0]);
        let (walls, velocities) =
            (Walls::new(problem, self.step, unit::<S>()), problem.lattice().velocities());
        cover(plane, problem.block.owned, &mut boxes);
        for region in boxes
            .into_iter()
            .filter_map(|part| Some(Region { start: problem.block.to_local(part.start)?, ..part }))
        {
            let mut populations = vec![S::default(); region.cells() * velocities];
            self.engine.read(region, &mut populations)?;
            let of_cell = |cell| {
                let own = &populations[region.index(cell) * velocities..];
                crossing(plane, &walls, cell, &|q| own[q].widen().to_f64() / unit::<S>())
            };
            let of_row = |[y, z]: [usize; 2]| {
                problem
                    .geometry
                    .pattern([y, z])
                    .fluid_in(region.range(0))
                    .flatten()
                    .map(|x| of_cell([x, y, z]))
                    .sum::<f64>()
            };
            let rows: Vec<_> = self
                .pool
                .install(|| (0..region.rows()).into_par_iter().map(|row| of_row(region.row(row))).collect());
            total[0] += rows.iter().sum::<f64>();
        }
        self.ranks.sum(&mut total)?;
        Ok(total[0] * problem.case.units.area() * problem.case.units.velocity())
    }
}
