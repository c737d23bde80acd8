//! A bounding volume hierarchy of triangles.

use super::triangle::{self, Point, Triangle, length, moved};
use pentad_core::shape::{difference, dot};
use rayon::prelude::*;
use std::f64::consts::PI;

/// The most triangles of a leaf, and the fewest that are worth handing to another thread.
const LEAF: usize = 6;
const TASK: usize = 1 << 12;

/// The distance, in its radii, from which a group of triangles winds like one dipole, to about a hundredth.
const FAR: f64 = 3.0;

/// A box with its sides along the axes.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub low: Point,
    pub high: Point,
}

impl Bounds {
    const EMPTY: Self = Self { low: [f64::INFINITY; 3], high: [f64::NEG_INFINITY; 3] };

    pub fn of(points: impl IntoIterator<Item = Point>) -> Self {
        points.into_iter().fold(Self::EMPTY, |bounds, point| bounds.join(Self { low: point, high: point }))
    }

    pub fn of_triangles(triangles: &[Triangle]) -> Self {
        Self::of(triangles.as_flattened().iter().copied())
    }

    fn join(mut self, other: Self) -> Self {
        for axis in 0..3 {
            (self.low[axis], self.high[axis]) =
                (self.low[axis].min(other.low[axis]), self.high[axis].max(other.high[axis]));
        }
        self
    }

    pub fn sides(&self) -> Point {
        difference(self.high, self.low)
    }

    pub fn center(&self) -> Point {
        moved(self.low, 0.5, self.sides())
    }

    pub fn widened(&self, margin: f64) -> Self {
        Self { low: self.low.map(|low| low - margin), high: self.high.map(|high| high + margin) }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        (0..3).all(|axis| self.low[axis] <= other.high[axis] && other.low[axis] <= self.high[axis])
    }

    /// The shares of the way from a point between which it lies in the box.
    pub fn clip(&self, from: Point, way: Point) -> Option<[f64; 2]> {
        let (mut first, mut last) = (0.0_f64, 1.0_f64);
        for axis in 0..3 {
            let (low, high) =
                ((self.low[axis] - from[axis]) / way[axis], (self.high[axis] - from[axis]) / way[axis]);
            (first, last) = (first.max(low.min(high)), last.min(low.max(high)));
        }
        (first <= last).then_some([first, last])
    }
}

#[derive(Clone, Copy, Debug)]
struct Node {
    bounds: Bounds,
    /// The triangles' area, its centroid, and its sum along their normals.
    area: f64,
    centroid: Point,
    dipole: Point,
}

impl Node {
    const EMPTY: Self = Self { bounds: Bounds::EMPTY, area: 0.0, centroid: [0.0; 3], dipole: [0.0; 3] };

    fn of(corners: &Triangle) -> Self {
        let dipole = triangle::area_vector(corners);
        // The margin keeps a segment along a side of the box from missing it by rounding.
        Self {
            bounds: Bounds::of(*corners).widened(1e-8),
            area: length(dipole),
            centroid: triangle::centroid(corners),
            dipole,
        }
    }

    fn join(self, other: Self) -> Self {
        let area = self.area + other.area;
        let share = if area > 0.0 { other.area / area } else { 1.0 };
        let centroid = moved(self.centroid, share, difference(other.centroid, self.centroid));
        Self {
            bounds: self.bounds.join(other.bounds),
            area,
            centroid,
            dipole: moved(self.dipole, 1.0, other.dipole),
        }
    }
}

/// Triangles in a balanced binary tree. Node 1 is the root, node n has the children 2n and 2n + 1, and the later half are leaves.
#[derive(Debug)]
pub struct Tree {
    triangles: Vec<Triangle>,
    nodes: Vec<Node>,
}

/// Orders the triangles of some leaves, so that each half lies on one side. `start` gives the first triangle of a leaf.
fn sort(triangles: &mut [Triangle], first: usize, leaves: usize, start: &(impl Fn(usize) -> usize + Sync)) {
    if leaves == 1 {
        return;
    }
    let sides =
        Bounds::of(triangles.iter().step_by(triangles.len().div_ceil(256)).map(triangle::centroid)).sides();
    let axis = (0..3).max_by(|&a, &b| sides[a].total_cmp(&sides[b])).unwrap_or(0);
    let (half, place) = (leaves / 2, |[a, b, c]: &Triangle| a[axis] + b[axis] + c[axis]);
    let middle = start(first + half) - start(first);
    triangles.select_nth_unstable_by(middle, |a, b| place(a).total_cmp(&place(b)));
    let (lower, upper) = triangles.split_at_mut(middle);
    if middle < TASK {
        sort(lower, first, half, start);
        sort(upper, first + half, half, start);
    } else {
        rayon::join(|| sort(lower, first, half, start), || sort(upper, first + half, half, start));
    }
}

impl Tree {
    pub fn new(mut triangles: Vec<Triangle>) -> Self {
        let (count, leaves) = (triangles.len(), triangles.len().div_ceil(LEAF).next_power_of_two());
        sort(&mut triangles, 0, leaves, &|leaf| leaf * count / leaves);
        let mut nodes = vec![Node::EMPTY; 2 * leaves];
        nodes[leaves..].par_iter_mut().enumerate().with_min_len(TASK).for_each(|(leaf, node)| {
            *node = triangles[leaf * count / leaves..(leaf + 1) * count / leaves]
                .iter()
                .map(Node::of)
                .fold(Node::EMPTY, Node::join);
        });
        (1..leaves).rev().for_each(|node| nodes[node] = nodes[2 * node].join(nodes[2 * node + 1]));
        Self { triangles, nodes }
    }

    pub fn triangles(&self) -> &[Triangle] {
        &self.triangles
    }

    /// Goes into each node that it should `enter`, and visits the triangles of the leaves that it reaches.
    #[inline]
    fn walk(&self, mut enter: impl FnMut(&Node) -> bool, mut visit: impl FnMut(&Triangle)) {
        let (count, leaves) = (self.triangles.len(), self.nodes.len() / 2);
        let mut node = usize::from(count > 0);
        while node > 0 {
            if enter(&self.nodes[node]) {
                let Some(leaf) = node.checked_sub(leaves) else {
                    node *= 2;
                    continue;
                };
                let shift = leaves.trailing_zeros();
                self.triangles[(leaf * count) >> shift..((leaf + 1) * count) >> shift]
                    .iter()
                    .for_each(&mut visit);
            }
            // On to the sibling of the nearest first child on the way up.
            node >>= node.trailing_ones();
            node += usize::from(node > 0);
        }
    }

    /// Visits the triangles that reach into a box, and some others.
    pub fn near(&self, bounds: &Bounds, visit: impl FnMut(&Triangle)) {
        self.walk(|node| node.bounds.overlaps(bounds), visit);
    }

    /// Whether any triangle may reach into a box.
    pub fn touches(&self, bounds: &Bounds) -> bool {
        let is_found = std::cell::Cell::new(false);
        let visit =
            |corners: &Triangle| is_found.set(is_found.get() || Bounds::of(*corners).overlaps(bounds));
        self.walk(|node| !is_found.get() && node.bounds.overlaps(bounds), visit);
        is_found.get()
    }

    /// Visits each share of the way from a point at which it meets a triangle.
    pub fn intersections(&self, from: Point, way: Point, mut visit: impl FnMut(f64)) {
        let around = Bounds::of([from, moved(from, 1.0, way)]);
        let is_short = dot(way, way) < 4.0;
        let enter = |node: &Node| {
            node.bounds.overlaps(&around) && (is_short || node.bounds.clip(from, way).is_some())
        };
        self.walk(enter, |corners| {
            triangle::intersection(corners, from, way).into_iter().for_each(&mut visit)
        });
    }

    /// The generalised winding number at a point, by the method of Barill et al. (ACM Trans. Graph. 37 (2018) 43).
    pub fn winding(&self, point: Point) -> f64 {
        let (mut far, mut near) = (0.0, 0.0);
        let enter = |Node { bounds, centroid, dipole, .. }: &Node| {
            let reach = [0, 1, 2].map(|a| (centroid[a] - bounds.low[a]).max(bounds.high[a] - centroid[a]));
            let way = difference(*centroid, point);
            let is_near = dot(way, way) <= FAR * FAR * dot(reach, reach);
            far += if is_near { 0.0 } else { dot(way, *dipole) / length(way).powi(3) };
            is_near
        };
        self.walk(enter, |corners| near += triangle::winding(corners, point));
        near + far / (4.0 * PI)
    }
}
