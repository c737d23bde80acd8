//! Differences of a potential on the host: its field, and its residual in the seven-point equation.
//!
//! Walls enter through mirror points, so this shares nothing with the transforms that it checks.

use crate::problem::{Ends, Problem, Wall};
use crate::settings::Centering;
use crate::surroundings::{Halos, WallValues};
use pentad_core::device_array::DeviceArray;
use pentad_core::grid::Region;
use pentad_core::number::Float;
use std::ops::Range;

/// A rank's slab of a potential, with all that its differences need.
pub struct Stencil<'a, T> {
    problem: &'a Problem,
    slab: Region,
    values: &'a [T],
    halos: Halos<T>,
    /// The values on each wall, by axis and side.
    walls: [[&'a [f64]; 2]; 3],
    /// 1/h² along each axis.
    weights: [f64; 3],
}

fn moved(mut point: [usize; 3], axis: usize, index: usize) -> [usize; 3] {
    point[axis] = index;
    point
}

impl<'a, T: Float> Stencil<'a, T> {
    /// A slab's values in their surroundings.
    pub fn new(
        problem: &'a Problem,
        slab: Region,
        values: &'a [T],
        halos: Halos<T>,
        walls: &'a WallValues,
    ) -> Self {
        let walls = walls
            .0
            .each_ref()
            .map(|sides| sides.each_ref().map(|wall| wall.as_ref().map_or(&[][..], DeviceArray::host)));
        Self { problem, slab, values, halos, walls, weights: problem.axes.map(|axis| axis.spacing.powi(-2)) }
    }

    /// The potential at a point of the slab.
    #[inline]
    pub fn at(&self, point: [usize; 3]) -> f64 {
        self.values[self.slab.index(point)].to_f64()
    }

    /// The potential at another index along an axis, in the slab or in its halo on this side.
    fn along(&self, point: [usize; 3], axis: usize, index: usize, side: usize) -> f64 {
        if self.slab.range(axis).contains(&index) {
            return self.at(moved(point, axis, index));
        }
        self.halos[axis][side][self.slab.with_range(axis, 0..1).index(moved(point, axis, 0))].to_f64()
    }

    fn on_wall(&self, point: [usize; 3], axis: usize, side: usize) -> f64 {
        self.walls[axis][side][self.slab.with_range(axis, 0..1).index(moved(point, axis, 0))]
    }

    /// The potential one step to a side. Past a face it is that of the mirror point, or of a parabola
    /// where the face gives no rule.
    fn beside(&self, point: [usize; 3], axis: usize, side: usize) -> f64 {
        let (along, index) = (self.problem.axes[axis], point[axis]);
        let last = along.points - 1;
        if index != side * last {
            return self.along(point, axis, index + 2 * side - 1, side);
        }
        let inward =
            |depth: usize| self.along(point, axis, if side == 0 { depth } else { last - depth }, 1 - side);
        match (along.ends, along.wall(side), self.problem.centering) {
            (Ends::Periodic, ..) => self.along(point, axis, last - index, side),
            (_, Some(Wall::Value), Centering::Cell) => 2.0 * self.on_wall(point, axis, side) - inward(0),
            (_, Some(Wall::Gradient), Centering::Cell) => {
                inward(0) + along.spacing * self.on_wall(point, axis, side)
            }
            (_, Some(Wall::Gradient), _) => inward(1) + 2.0 * along.spacing * self.on_wall(point, axis, side),
            _ if last == 0 => inward(0),
            _ if last == 1 => 2.0 * inward(0) - inward(1),
            _ => 3.0 * (inward(0) - inward(1)) + inward(2),
        }
    }

    /// Minus the derivative along an axis, to second order.
    #[inline]
    pub fn field(&self, point: [usize; 3], axis: usize) -> f64 {
        (self.beside(point, axis, 0) - self.beside(point, axis, 1)) / (2.0 * self.problem.axes[axis].spacing)
    }

    /// [`field`](Self::field) at consecutive points of the slab's array, from the index `first` on.
    pub fn fields(&self, mut first: usize, axis: usize, mut fields: &mut [f64]) {
        let Region { start, size } = self.slab;
        let (stride, length) = ([1, size[0], size[0] * size[1]][axis], 2.0 * self.problem.axes[axis].spacing);
        while let Some(run @ [_, ..]) = fields.split_off_mut(..fields.len().min(size[0] - first % size[0])) {
            let [x, y, z] = self.slab.cell(first);
            let place = [x, y, z][axis] - start[axis];
            // The part of the run that has both neighbours in the slab.
            let inner = match axis {
                0 => usize::from(place == 0)..run.len().min(size[0] - 1 - place),
                _ if 0 < place && place + 1 < size[axis] => 0..run.len(),
                _ => 0..0,
            };
            for at in (0..inner.start).chain(inner.end.max(inner.start)..run.len()) {
                run[at] = self.field([x + at, y, z], axis);
            }
            if !inner.is_empty() {
                let centre = first + inner.start;
                let pairs = self.values[centre - stride..].iter().zip(&self.values[centre + stride..]);
                for (field, (below, above)) in run[inner].iter_mut().zip(pairs) {
                    *field = (below.to_f64() - above.to_f64()) / length;
                }
            }
            first += run.len();
        }
    }

    /// The part of a row that lies two points or more from the slab's rim, so that no face or halo matters there.
    pub fn deep_part(&self, [y, z]: [usize; 2]) -> Range<usize> {
        let deep = |axis: usize| self.slab.start[axis] + 2..self.slab.range(axis).end.saturating_sub(2);
        let is_deep =
            |axis: usize, index| self.problem.axes[axis].is_trivial() || deep(axis).contains(&index);
        let start = self.slab.start[0];
        if is_deep(1, y) && is_deep(2, z) && !deep(0).is_empty() { deep(0) } else { start..start }
    }

    /// The potential and [`density`](Self::density) at a range of the slab's array that is a deep part.
    #[inline]
    pub fn deep_densities(&self, indices: Range<usize>) -> impl Iterator<Item = [f64; 2]> {
        let (Problem { screening, permittivity, axes, .. }, [nx, ny, _]) = (*self.problem, self.slab.size);
        // Along a trivial axis a point is its own neighbour.
        let strides = [0, 1, 2].map(|axis| if axes[axis].is_trivial() { 0 } else { [1, nx, nx * ny][axis] });
        indices.map(move |index| {
            let at = |index: usize| self.values[index].to_f64();
            let mut sum = screening * at(index);
            for (stride, weight) in strides.into_iter().zip(self.weights) {
                sum -= ((at(index - stride) - at(index)) + (at(index + stride) - at(index))) * weight;
            }
            [at(index), permittivity * sum]
        })
    }

    /// ε (κ² − ∇²) φ on seven points, unless the point's potential is given or it lacks a neighbour.
    pub fn density(&self, point: [usize; 3]) -> Option<f64> {
        let (problem, centre) = (self.problem, self.at(point));
        let mut sum = problem.screening * centre;
        for (axis, along) in problem.axes.iter().enumerate() {
            let is_outermost = point[axis] == 0 || point[axis] + 1 == along.points;
            if is_outermost
                && (along.ends == Ends::Open
                    || along.wall_at(problem.centering, point[axis]) == Some(Wall::Value))
            {
                return None;
            }
            let [below, above] = [0, 1].map(|side| self.beside(point, axis, side) - centre);
            sum -= (below + above) * self.weights[axis];
        }
        Some(problem.permittivity * sum)
    }

    /// The potential on a wall and the charge per area there, at an outermost point with this density. Together
    /// with the seven-point equation, the charges obey Gauss's law to rounding.
    pub fn surface(
        &self,
        point: [usize; 3],
        (axis, side, wall): (usize, usize, Wall),
        density: f64,
    ) -> [f64; 2] {
        let (problem, centre, given) = (self.problem, self.at(point), self.on_wall(point, axis, side));
        let (permittivity, h) = (problem.permittivity, problem.axes[axis].spacing);
        match (wall, problem.centering) {
            (Wall::Gradient, centering) => [centre + centering.offset() * h * given, permittivity * given],
            (Wall::Value, Centering::Cell) => [given, 2.0 * permittivity * (given - centre) / h],
            (Wall::Value, _) => {
                // What the node's half cell lacks for its own equation is shared by the walls that it lies on.
                let is_pinned = |&axis: &usize| {
                    problem.axes[axis].wall_at(Centering::Node, point[axis]) == Some(Wall::Value)
                };
                let curvature = |axis: usize| {
                    (self.beside(point, axis, 0) + self.beside(point, axis, 1) - 2.0 * centre)
                        * self.weights[axis]
                };
                let along: f64 = (0..3).filter(|axis| !is_pinned(axis)).map(curvature).sum();
                let lack = permittivity * (problem.screening * centre - along) - density;
                let across = permittivity * (centre - self.beside(point, axis, 1 - side)) / h;
                [centre, across + h / 2.0 * lack / (0..3).filter(is_pinned).count() as f64]
            }
        }
    }

    /// The charge density that the walls' values stand for at a point.
    #[inline]
    pub fn lifted(&self, point: [usize; 3]) -> f64 {
        let share = |(axis, side, wall)| match self.problem.lifting(axis, side, wall) {
            (index, density) if index == point[axis] => density * self.on_wall(point, axis, side),
            _ => 0.0,
        };
        let is_deep = |axis: usize| {
            self.walls[axis][0].is_empty()
                || (2..self.problem.axes[axis].points.saturating_sub(2)).contains(&point[axis])
        };
        if (0..3).all(is_deep) { 0.0 } else { self.problem.walls().map(share).sum() }
    }
}
