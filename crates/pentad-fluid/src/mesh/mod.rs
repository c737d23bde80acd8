//! Bodies from surfaces of triangles, in positions on the grid. The triangles may leave holes, face either way and overlap.

mod patches;
mod repair;
#[cfg(test)]
mod tests;
mod tree;
mod triangle;
mod volume;

pub use tree::Bounds;
pub use triangle::Triangle;

use patches::{Patch, Patches};
use pentad_core::expression::Column;
use pentad_core::shape::{Cuboid, Shape, Space, cross, difference, dot, point_at};
use rayon::prelude::*;
use tree::Tree;
use triangle::{Point, length, moved};
use volume::Volume;

/// What all triangles are moved by, so that none passes exactly through a cell's centre or has an edge on a link.
const NUDGE: Point = [3.7e-8, 5.3e-8, 6.1e-8];

/// The share of a link beyond a triangle at which it is asked what lies there.
const BEYOND: f64 = 1e-6;

/// The rays along each side of a shadow.
const RAYS: usize = 512;

/// What a mesh's patches stand for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// Whether the fluid is inside, and all else is solid.
    pub is_vessel: bool,
    /// Whether all patches are sheets, or none. By default those that enclose nothing are.
    pub are_sheets: Option<bool>,
}

/// What was found in a mesh.
#[derive(Clone, Copy, Debug)]
pub struct Findings {
    /// The edges that belong to a single triangle.
    pub open_edges: usize,
    /// The triangles that faced the other way than their neighbours.
    pub flipped: usize,
    /// Whether any patch is a sheet.
    pub has_sheets: bool,
}

/// A body that is given by its surface.
#[derive(Debug)]
pub struct Mesh {
    volume: Volume,
    /// The triangles that are walls without a thickness.
    sheets: Tree,
    is_vessel: bool,
    /// The box of the triangles as they were given, and that of the domain.
    bounds: Bounds,
    domain: Bounds,
    periodic: [bool; 3],
    pub findings: Findings,
}

/// The box of a space.
pub fn bounds_of(space: &Space) -> Bounds {
    Bounds { low: moved(space.center, -0.5, space.size), high: moved(space.center, 0.5, space.size) }
}

/// The shifts, other than none, of the periodic images of a box that come within a cell of the domain.
fn images(bounds: &Bounds, space: &Space) -> Vec<Point> {
    let near = bounds_of(space).widened(1.0);
    let along = |axis: usize| {
        let periods = |gap: f64| if space.periodic[axis] { gap / space.size[axis] } else { 0.0 };
        let (first, last) = (
            periods(near.low[axis] - bounds.high[axis]).ceil(),
            periods(near.high[axis] - bounds.low[axis]).floor(),
        );
        (first as i64..=last as i64).map(move |period| period as f64 * space.size[axis])
    };
    let all = along(0).flat_map(|x| along(1).flat_map(move |y| along(2).map(move |z| [x, y, z])));
    all.filter(|&shift| shift != [0.0; 3]).collect()
}

fn shifted(patch: &Patch, shift: Point) -> Patch {
    let mut image = patch.clone();
    let points = image.triangles.as_flattened_mut().iter_mut().chain(image.rim.as_flattened_mut());
    points.for_each(|point| *point = moved(*point, 1.0, shift));
    image
}

impl Mesh {
    /// The body of some triangles. Along a periodic axis it repeats, and should be at most a few periods long.
    pub fn new(mut triangles: Vec<Triangle>, space: &Space, reading: Reading) -> Self {
        triangles.as_flattened_mut().iter_mut().for_each(|point| *point = moved(*point, 1.0, NUDGE));
        let (bounds, domain) = (Bounds::of_triangles(&triangles), bounds_of(space));
        let Patches { all: mut patches, open_edges, flipped } = Patches::new(&triangles);
        drop(triangles);
        repair::face_outwards(&mut patches, &bounds);

        let (of_open, mut probes) = (repair::space_of_open_patches(&bounds, space), Vec::new());
        for patch in &mut patches {
            probes.push(repair::probes(patch, &bounds));
            let continuation = repair::continue_beyond(patch, &domain, of_open.periodic);
            patch.triangles.extend(continuation);
        }
        let copies = |patch: &Patch| {
            let shifts = if patch.rim.is_empty() {
                images(&Bounds::of_triangles(&patch.triangles), space)
            } else {
                images(&bounds, &of_open)
            };
            Vec::from_iter(shifts.into_iter().map(|shift| shifted(patch, shift)))
        };
        let copies = Vec::from_iter(patches.iter().map(copies));
        let chosen = |is_sheet: &[bool], wanted: bool| {
            let numbers = Vec::from_iter((0..patches.len()).filter(|&number| is_sheet[number] == wanted));
            numbers.into_iter().flat_map(|number| copies[number].iter().chain([&patches[number]]))
        };

        let is_known =
            |patch: &Patch| reading.are_sheets == Some(true) || patch.is_two_sided && !patch.rim.is_empty();
        let mut is_sheet = Vec::from_iter(patches.iter().map(is_known));
        let mut volume = Volume::new(chosen(&is_sheet, false));
        let found: Vec<_> = probes
            .par_iter()
            .map(|probes| reading.are_sheets.is_none() && repair::is_sheet(probes, &volume))
            .collect();
        if found.contains(&true) {
            is_sheet.iter_mut().zip(found).for_each(|(is_sheet, found)| *is_sheet |= found);
            volume = Volume::new(chosen(&is_sheet, false));
        }
        let sheets = Tree::new(chosen(&is_sheet, true).flat_map(|patch| &patch.triangles).copied().collect());
        let findings = Findings { open_edges, flipped, has_sheets: is_sheet.contains(&true) };
        Self {
            volume,
            sheets,
            is_vessel: reading.is_vessel,
            bounds,
            domain,
            periodic: space.periodic,
            findings,
        }
    }

    fn trees(&self) -> impl Iterator<Item = &Tree> {
        self.volume.surfaces().into_iter().chain([&self.sheets])
    }

    /// Whether a point is near enough to be enclosed.
    fn may_enclose(&self, point: Point) -> bool {
        let near = self.bounds.widened(1.0);
        let is_ring = |a: usize| {
            self.periodic[a] && (near.low[a] < self.domain.low[a] || near.high[a] > self.domain.high[a])
        };
        (0..3).all(|a| is_ring(a) || (near.low[a]..=near.high[a]).contains(&point[a]))
    }

    /// The share of the way from a point of the fluid at which it first meets a wall. Where a vessel's parts overlap, the
    /// triangles of one that lie within another are no wall.
    pub fn first_wall(&self, from: Point, way: Point) -> Option<f64> {
        let mut first = f64::INFINITY;
        self.sheets.intersections(from, way, |share| first = first.min(share));
        let is_wall = |share: f64| !self.is_vessel || !self.volume.contains(moved(from, share + BEYOND, way));
        for tree in self.volume.surfaces() {
            tree.intersections(from, way, |share| {
                first = if share < first && is_wall(share) { share } else { first }
            });
        }
        first.is_finite().then_some(first)
    }

    /// For some cells of a row, whether a wall stands between each and the next along an axis.
    pub fn cuts_in_row(&self, axis: usize, xs: &[f64], [y, z]: [f64; 2], is_cut: &mut [bool]) {
        let way = [0, 1, 2].map(|a| f64::from(a == axis));
        let mut row = Bounds::of(xs.iter().map(|&x| [x, y, z]));
        row.high[axis] += 1.0;
        let mut candidates = Vec::new();
        let mut examine = |corners: &Triangle| {
            if axis == 0 {
                return candidates.extend(triangle::crossing(corners, 0, row.low).map(|(x, _)| x.floor()));
            }
            let Bounds { low, high } = Bounds::of(*corners);
            for x in (low[0].max(row.low[0]).ceil() as i64..=high[0].min(row.high[0]).floor() as i64)
                .map(|x| x as f64)
            {
                let crossing = triangle::crossing(corners, axis, [x, y, z]);
                candidates.extend(crossing.filter(|(place, _)| place.floor() == row.low[axis]).map(|_| x));
            }
        };
        self.trees().for_each(|tree| tree.near(&row, &mut examine));
        candidates.sort_by(f64::total_cmp);
        for (is_cut, &x) in is_cut.iter_mut().zip(xs) {
            let is_crossed = candidates.binary_search_by(|other| (other + 0.0).total_cmp(&x)).is_ok();
            *is_cut = is_crossed
                && (!self.is_vessel
                    || self.first_wall([x, y, z], way).is_some()
                    || self.first_wall(moved([x, y, z], 1.0, way), moved([0.0; 3], -1.0, way)).is_some());
        }
    }

    /// Its width along a direction of length 1, within the domain.
    pub fn width(&self, along: Point) -> f64 {
        let Bounds { low, high } = self.bounds;
        let own = self
            .trees()
            .flat_map(|tree| tree.triangles().as_flattened())
            .filter(|point| (0..3).all(|a| (low[a]..=high[a]).contains(&point[a])));
        let clamped = |point: &Point| {
            [0, 1, 2].map(|a| {
                if self.periodic[a] {
                    point[a]
                } else {
                    point[a].clamp(self.domain.low[a], self.domain.high[a])
                }
            })
        };
        let sides = Bounds::of(own.map(|point| [dot(clamped(point), along); 3])).sides();
        sides[0].min(dot(along.map(f64::abs), self.domain.sides()))
    }

    /// The area of the shadow along a direction of length 1 of what it encloses within the domain, and of its sheets.
    pub fn shadow(&self, along: Point) -> f64 {
        let least = (0..3).min_by(|&a, &b| along[a].abs().total_cmp(&along[b].abs())).unwrap_or(0);
        let first = cross(along, [0, 1, 2].map(|a| f64::from(a == least)));
        let first = moved([0.0; 3], 1.0 / length(first), first);
        let basis = [along, first, cross(along, first)];
        let mut seen = self.domain;
        for a in (0..3).filter(|&a| {
            !self.periodic[a]
                || self.bounds.low[a] > self.domain.low[a] && self.bounds.high[a] < self.domain.high[a]
        }) {
            (seen.low[a], seen.high[a]) =
                (seen.low[a].max(self.bounds.low[a]), seen.high[a].min(self.bounds.high[a]));
        }
        let sides = basis.map(|way| dot(way.map(f64::abs), seen.sides()));
        let hits = |ray: &usize| {
            let shares = [ray % RAYS, ray / RAYS].map(|index| (index as f64 + 0.5) / RAYS as f64 - 0.5);
            let middle =
                moved(moved(seen.center(), shares[0] * sides[1], basis[1]), shares[1] * sides[2], basis[2]);
            let (from, way) =
                (moved(middle, -sides[0] - 1.0, along), moved([0.0; 3], 2.0 * (sides[0] + 1.0), along));
            let Some(ends) = self.domain.clip(from, way) else { return false };
            let ([from, to], mut is_hit) = (ends.map(|share| moved(from, share, way)), false);
            self.trees().for_each(|tree| tree.intersections(from, difference(to, from), |_| is_hit = true));
            is_hit || self.may_enclose(from) && self.volume.contains(from)
        };
        (0..RAYS * RAYS).into_par_iter().filter(hits).count() as f64 * sides[1] * sides[2]
            / (RAYS * RAYS) as f64
    }
}

impl Shape for Mesh {
    fn contains(&self, space: &Space, point: Point) -> bool {
        let point = space.wrapped(point);
        self.is_vessel != (self.may_enclose(point) && self.volume.contains(point))
    }

    fn bounds(&self) -> Option<Cuboid> {
        (!self.is_vessel).then(|| Cuboid {
            center: self.bounds.center(),
            half: self.bounds.sides().map(|side| side / 2.0),
        })
    }

    fn contains_many(&self, space: &Space, points: [Column<'_>; 3], inside: &mut [bool]) -> Option<Point> {
        let [Column::Each(xs), Column::Same(y), Column::Same(z)] = points else {
            inside
                .iter_mut()
                .enumerate()
                .for_each(|(index, inside)| *inside = self.contains(space, point_at(points, index)));
            return None;
        };
        self.volume.contains_in_row(xs, [y, z], inside);
        inside
            .iter_mut()
            .zip(xs)
            .for_each(|(inside, &x)| *inside = self.is_vessel != (*inside && self.may_enclose([x, y, z])));
        None
    }

    /// A link that enters through a hole meets no triangle, and has its wall half-way.
    fn intersect(&self, _: &Space, segments: &[[Point; 2]], fractions: &mut [f64]) {
        for (fraction, &[from, way]) in fractions.iter_mut().zip(segments) {
            *fraction = self.first_wall(from, way).unwrap_or(0.5);
        }
    }
}
