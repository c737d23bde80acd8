//! Joins triangles along their edges into patches that each face one way.

use super::triangle::{Point, Triangle, area};
use rayon::prelude::*;

/// Triangles that hang together by edges which just two of them share.
#[derive(Clone, Debug, Default)]
pub struct Patch {
    pub triangles: Vec<Triangle>,
    /// The edges at which it ends, in the direction of their triangles. A closed patch has none.
    pub rim: Vec<[Point; 2]>,
    /// Whether the file has each triangle twice, facing both ways.
    pub is_two_sided: bool,
}

impl Patch {
    pub fn flip(&mut self) {
        self.triangles.iter_mut().for_each(|corners| corners.swap(1, 2));
        self.rim.iter_mut().for_each(|ends| ends.swap(0, 1));
    }
}

/// The patches of a mesh, and what was wrong with it.
#[derive(Debug, Default)]
pub struct Patches {
    pub all: Vec<Patch>,
    /// The edges that belong to a single triangle.
    pub open_edges: usize,
    /// The triangles that faced the other way than the rest of their patch.
    pub flipped: usize,
}

/// The numbers of a triangle's vertices.
type Face = [u32; 3];

/// The distinct points, and the triangles as their numbers.
fn weld(triangles: &[Triangle]) -> (Vec<Point>, Vec<Face>) {
    // Adding zero makes −0 and 0 the same.
    let bits = |(corner, point): (usize, &Point)| (point.map(|x| (x + 0.0).to_bits()), corner as u32);
    let mut corners: Vec<_> = triangles.as_flattened().par_iter().enumerate().map(bits).collect();
    corners.par_sort_unstable();
    let (mut points, mut faces) = (Vec::new(), vec![[0; 3]; triangles.len()]);
    for same in corners.chunk_by(|a, b| a.0 == b.0) {
        same.iter().for_each(|&(_, corner)| faces.as_flattened_mut()[corner as usize] = points.len() as u32);
        points.push(same[0].0.map(f64::from_bits));
    }
    (points, faces)
}

/// Each face once, unless two of its corners are the same: first those that face one way, and then those that face both.
fn distinct(faces: Vec<Face>) -> [Vec<Face>; 2] {
    let canonical = |[a, b, c]: Face| {
        let mut sorted = [a, b, c];
        sorted.sort_unstable();
        let is_even = u8::from(a < b) + u8::from(b < c) + u8::from(c < a) == 2;
        (sorted[0] < sorted[1] && sorted[1] < sorted[2]).then_some((sorted, is_even))
    };
    let mut faces: Vec<_> = faces.into_par_iter().filter_map(canonical).collect();
    faces.par_sort_unstable();
    let mut kinds = [Vec::new(), Vec::new()];
    for same in faces.chunk_by(|a, b| a.0 == b.0) {
        let ([a, b, c], is_even) = same[0];
        kinds[usize::from(is_even != same[same.len() - 1].1)].push(if is_even {
            [a, b, c]
        } else {
            [a, c, b]
        });
    }
    kinds
}

impl Patches {
    pub fn new(triangles: &[Triangle]) -> Self {
        let ((points, faces), mut patches) = (weld(triangles), Self::default());
        let [one_sided, two_sided] = distinct(faces);
        patches.add(&points, &one_sided, false);
        patches.add(&points, &two_sided, true);
        patches
    }

    fn add(&mut self, points: &[Point], faces: &[Face], is_two_sided: bool) {
        // An edge has its lower and its higher vertex, its face, and whether that runs from the lower to the higher.
        let edge = |number: usize| {
            let (from, to) = (faces[number / 3][number % 3], faces[number / 3][(number + 1) % 3]);
            ([from.min(to), from.max(to)], (number / 3) as u32, from < to)
        };
        let mut edges: Vec<_> = (0..3 * faces.len()).into_par_iter().map(edge).collect();
        edges.par_sort_unstable();
        let shared = || edges.chunk_by(|a, b| a.0 == b.0);

        // Each face's neighbours, with whether they face the other way.
        let mut neighbours = vec![[None; 3]; faces.len()];
        for same in shared() {
            self.open_edges += usize::from(same.len() == 1);
            let &[(_, a, a_rises), (_, b, b_rises)] = same else { continue };
            for (face, other) in [(a, b), (b, a)] {
                neighbours[face as usize]
                    .iter_mut()
                    .filter(|slot| slot.is_none())
                    .take(1)
                    .for_each(|slot| *slot = Some((other, a_rises == b_rises)));
            }
        }

        // Each face's patch, and whether it is to be flipped.
        let mut places = vec![None; faces.len()];
        let corners = |face: usize| faces[face].map(|vertex| points[vertex as usize]);
        for seed in 0..faces.len() {
            if places[seed].is_some() {
                continue;
            }
            let (patch, mut members, mut done) = (self.all.len(), vec![(seed, false)], 0);
            places[seed] = Some((patch, false));
            while let Some(&(face, is_flipped)) = members.get(done) {
                done += 1;
                for (other, differs) in neighbours[face].into_iter().flatten() {
                    if places[other as usize].is_none() {
                        places[other as usize] = Some((patch, is_flipped != differs));
                        members.push((other as usize, is_flipped != differs));
                    }
                }
            }
            // The larger part of the area keeps the way that it faces.
            let lead: f64 = members
                .iter()
                .map(|&(face, is_flipped)| area(&corners(face)) * if is_flipped { 1.0 } else { -1.0 })
                .sum();
            let oriented = members.into_iter().map(|(face, is_flipped)| {
                let (is_flipped, [a, b, c]) = (is_flipped != (lead > 0.0), corners(face));
                places[face] = Some((patch, is_flipped));
                self.flipped += usize::from(is_flipped && !is_two_sided);
                if is_flipped { [a, c, b] } else { [a, b, c] }
            });
            let triangles = oriented.collect();
            self.all.push(Patch { triangles, rim: Vec::new(), is_two_sided });
        }

        for same in shared() {
            let runs = same.iter().filter_map(|&(_, face, rises)| {
                places[face as usize].map(|(patch, is_flipped)| (patch, rises != is_flipped))
            });
            for (patch, rises) in runs.clone() {
                let net: i32 = runs
                    .clone()
                    .filter(|run| run.0 == patch)
                    .map(|run| if run.1 == rises { 1 } else { -1 })
                    .sum();
                let [low, high] = same[0].0.map(|vertex| points[vertex as usize]);
                self.all[patch].rim.extend((net > 0).then_some(if rises {
                    [low, high]
                } else {
                    [high, low]
                }));
            }
        }
    }
}
