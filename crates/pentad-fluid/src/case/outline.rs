//! Points on the wall of a body, and whether a displacement takes them off it.

use super::frame::Frame;
use super::quantity::{BATCH, in_batches};
use super::shapes::Solid;
use pentad_core::grid::Region;
use rayon::prelude::*;

/// The rows of a 3D grid that are searched for walls, and the most points that are kept.
const ROWS: usize = 1 << 14;
const POINTS: usize = 1 << 14;

/// The points between two cells at which a thin wall is sought.
const BETWEEN: usize = 8;

/// The cells by which a displaced point may miss a smooth wall, such as a faceted one, and the steps of a mask.
const TOLERANCES: [f64; 2] = [0.2, 1.5];

/// The part of a body's wall that no other body covers.
pub struct Outline<'a> {
    frame: &'a Frame,
    solid: &'a Solid,
    /// The other bodies that may touch it.
    others: Vec<&'a Solid>,
    /// Points all over it.
    pub points: Vec<[f64; 3]>,
}

fn moved(mut point: [f64; 3], axis: usize, distance: f64) -> [f64; 3] {
    point[axis] += distance;
    point
}

/// The links that a body cuts, from the cells of a row to the next along each axis. Each is a position outside and the way on.
fn cut_links(frame: &Frame, solid: &Solid, cells: Region, [y, z]: [usize; 2]) -> Vec<[[f64; 3]; 2]> {
    let (mut links, row) = (Vec::new(), [y as f64, z as f64]);
    in_batches(cells.range(0), |_, xs| {
        let at = |axis: usize, share: f64| {
            let mut stands = [false; BATCH];
            solid.stands_between(axis, share, xs, row, &mut stands[..xs.len()]);
            stands
        };
        let here = at(0, 0.0);
        for &axis in frame.lattice.axes() {
            let between =
                Vec::from_iter(solid.between_cells(axis, BETWEEN).into_iter().map(|share| at(axis, share)));
            for (index, &x) in xs.iter().enumerate() {
                let (cell, forth) = ([x, row[0], row[1]], moved([0.0; 3], axis, 1.0));
                let next = moved(cell, axis, 1.0);
                if !frame.periodic[axis] && next[axis] >= frame.cells[axis] as f64 {
                    continue;
                }
                match (here[index], solid.contains(next)) {
                    (true, false) => links.push([solid.wrapped(next), forth.map(|part| -part)]),
                    (false, ends_inside) if ends_inside || between.iter().any(|stands| stands[index]) => {
                        links.push([cell, forth])
                    }
                    _ => {}
                }
            }
        }
    });
    links
}

impl<'a> Outline<'a> {
    /// The outline of the body with this number.
    pub fn new(frame: &'a Frame, solids: &[&'a Solid], number: usize) -> Self {
        let (solid, bounds) = (solids[number], solids[number].bounds());
        let cells = (0..3).fold(bounds, |cells, a| {
            cells.with_range(a, bounds.start[a].saturating_sub(1)..bounds.range(a).end)
        });
        let touches = |other: Region| {
            (0..3).all(|a| other.start[a] <= cells.range(a).end && cells.start[a] <= other.range(a).end)
        };
        let others = solids.iter().enumerate().filter(|&(other, it)| other != number && touches(it.bounds()));
        let mut outline =
            Self { frame, solid, others: others.map(|(_, it)| *it).collect(), points: Vec::new() };

        // Whole planes along y and along z, so that no wall lies between the rows.
        let gap = (2 * cells.rows()).div_ceil(ROWS).max(1);
        let is_searched = |&[y, z]: &[usize; 2]| {
            (y - cells.start[1]).is_multiple_of(gap) || (z - cells.start[2]).is_multiple_of(gap)
        };
        let rows = (0..cells.rows()).map(|row| cells.row(row)).filter(is_searched);
        let links: Vec<_> = Vec::from_iter(rows)
            .into_par_iter()
            .flat_map_iter(|row| cut_links(frame, solid, cells, row))
            .collect();
        let wall = |&[from, way]: &[[f64; 3]; 2]| {
            let along = |share: f64| [0, 1, 2].map(|a| from[a] + share * way[a]);
            let reach = if solid.contains(along(1.0)) { 1.0 } else { solid.first_inside(from, way)? };
            let mut fraction = [0.0];
            solid.wall_fractions(&[[from, way.map(|part| part * reach)]], &mut fraction);
            Some(along(fraction[0] * reach)).filter(|&point| outline.is_wetted(point))
        };
        // An odd stride takes links from both sides of the body.
        let points = links.par_iter().step_by(links.len().div_ceil(POINTS) | 1).filter_map(wall).collect();
        outline.points = points;
        outline
    }

    /// Whether a point lies among the centres of the cells, and in no other body.
    fn is_wetted(&self, point: [f64; 3]) -> bool {
        let is_within =
            |a: usize| self.frame.periodic[a] || (0.0..=self.frame.cells[a] as f64 - 1.0).contains(&point[a]);
        (0..3).all(is_within) && !self.others.iter().any(|other| other.contains(point))
    }

    fn is_near_wall(&self, point: [f64; 3]) -> bool {
        let (solid, tolerance) = (self.solid, TOLERANCES[usize::from(!self.solid.is_smooth())]);
        let (point, axes) = (solid.wrapped(point), || self.frame.lattice.axes().iter().copied());
        let end = |axis: usize, sign: f64| moved(point, axis, sign * tolerance);
        let is_inside = solid.contains(point);
        axes().any(|axis| [-1.0, 1.0].into_iter().any(|sign| solid.contains(end(axis, sign)) != is_inside))
            || !is_inside
                && axes().any(|axis| {
                    solid.first_inside(end(axis, -1.0), moved([0.0; 3], axis, 2.0 * tolerance)).is_some()
                })
    }

    /// A point of the wall that a displacement takes off it, if there is one.
    pub fn leaves(&self, displaced: impl Fn([f64; 3]) -> [f64; 3] + Sync) -> Option<[f64; 3]> {
        let is_off = |point: [f64; 3]| self.is_wetted(point) && !self.is_near_wall(point);
        self.points.par_iter().copied().find_first(|&point| is_off(displaced(point)))
    }
}
