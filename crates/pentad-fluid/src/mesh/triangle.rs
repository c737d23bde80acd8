//! One triangle, and the lines and rays that meet it.

use pentad_core::shape::{cross, difference, dot};
pub use pentad_io::mesh::Triangle;
use std::f64::consts::TAU;

pub type Point = [f64; 3];

/// How far a segment may pass beside a triangle, as a share of its sides, and still meet it. None then slips between two.
const SLACK: f64 = 1e-9;

/// `point + factor × way`.
pub fn moved(point: Point, factor: f64, way: Point) -> Point {
    [point[0] + factor * way[0], point[1] + factor * way[1], point[2] + factor * way[2]]
}

pub fn length(vector: Point) -> f64 {
    dot(vector, vector).sqrt()
}

/// The area, along the outward normal.
pub fn area_vector(&[a, b, c]: &Triangle) -> Point {
    moved([0.0; 3], 0.5, cross(difference(b, a), difference(c, a)))
}

pub fn area(triangle: &Triangle) -> f64 {
    length(area_vector(triangle))
}

pub fn centroid([a, b, c]: &Triangle) -> Point {
    [0, 1, 2].map(|axis| (a[axis] + b[axis] + c[axis]) / 3.0)
}

/// The signed volume of the pyramid from an apex.
pub fn volume(triangle: &Triangle, apex: Point) -> f64 {
    dot(area_vector(triangle), difference(triangle[0], apex)) / 3.0
}

/// The share of all directions from a point that the triangle fills, which is positive from behind. The formula is van Oosterom
/// and Strackee's (IEEE Trans. Biomed. Eng. 30 (1983) 125).
pub fn winding(&[a, b, c]: &Triangle, point: Point) -> f64 {
    let [a, b, c] = [difference(a, point), difference(b, point), difference(c, point)];
    let [la, lb, lc] = [length(a), length(b), length(c)];
    dot(a, cross(b, c)).atan2(la * lb * lc + dot(a, b) * lc + dot(b, c) * la + dot(c, a) * lb) / TAU
}

/// Where the line through a point along an axis crosses the triangle, and 1 if it enters there or −1 if it leaves.
///
/// The two triangles of an edge find exactly opposite numbers for it, so a line crosses just one of them.
pub fn crossing(triangle: &Triangle, axis: usize, point: Point) -> Option<(f64, i32)> {
    let (u, v) = ((axis + 1) % 3, (axis + 2) % 3);
    let flat = |corner: Point| [corner[u] - point[u], corner[v] - point[v]];
    let [a, b, c] = [flat(triangle[0]), flat(triangle[1]), flat(triangle[2])];
    let edge = |from: [f64; 2], to: [f64; 2]| {
        let weight = from[0] * to[1] - from[1] * to[0];
        (weight, weight > 0.0 || weight == 0.0 && (from[1], to[0]) > (to[1], from[0]))
    };
    let [(wa, is_left), (wb, second), (wc, third)] = [edge(b, c), edge(c, a), edge(a, b)];
    let sum = wa + wb + wc;
    (is_left == second && is_left == third && sum != 0.0).then(|| {
        let place = (wa * triangle[0][axis] + wb * triangle[1][axis] + wc * triangle[2][axis]) / sum;
        (place, if is_left { -1 } else { 1 })
    })
}

/// The share of the way from a point at which it meets the triangle, if it does. The method is Möller and Trumbore's.
pub fn intersection(&[a, b, c]: &Triangle, from: Point, way: Point) -> Option<f64> {
    let (first, second, offset) = (difference(b, a), difference(c, a), difference(from, a));
    let (across, turned) = (cross(way, second), cross(offset, first));
    let inverse = 1.0 / dot(first, across);
    let [u, v, share] =
        [dot(offset, across) * inverse, dot(way, turned) * inverse, dot(second, turned) * inverse];
    (u >= -SLACK && v >= -SLACK && u + v <= 1.0 + SLACK && (0.0..=1.0 + SLACK).contains(&share))
        .then_some(share.min(1.0))
}
