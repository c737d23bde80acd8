//! The mass that the next streaming takes through the faces between cells.
//!
//! A link carries the difference of its two populations. A diagonal one passes no single face, so its flux is shared evenly among
//! its open paths along the axes. Every link that is not cut has one. The fluxes through a cell's faces therefore sum to the
//! mass that it loses, which is 0 in a steady flow, whatever the walls. Only what a sliding face drags along is left out.
//!
//! All of it happens among a cell's 27 neighbours, which are numbered with axis 0 fastest. Beyond a face of the domain, a neighbour
//! is a copy of the nearest cell, without cut links.

use crate::lattice::{C, opposite};
use crate::settings::Lattice;

/// The cells of a neighbourhood, and the number of its centre.
pub const NEIGHBOURS: usize = 27;
pub const CENTRE: usize = 13;

/// The step from the centre to a neighbour.
#[inline(always)]
pub fn step_to(neighbour: usize) -> [i32; 3] {
    let number = neighbour as i32;
    [number % 3 - 1, number / 3 % 3 - 1, number / 9 - 1]
}

fn neighbour_at([x, y, z]: [i32; 3]) -> usize {
    (CENTRE as i32 + x + 3 * y + 9 * z) as usize
}

/// Some faces of a neighbourhood: for each axis, a bit for the upper face of each neighbour.
pub type Faces = [u32; 3];

/// The direction that leads up an axis.
pub fn upwards(axis: usize) -> usize {
    [1, 9, 3][axis]
}

/// The faces that are walls, given the cut links of each neighbour. All links of a solid are cut. The bits of faces that lead out
/// of the neighbourhood have no meaning.
pub fn walls(cut: &[u32; NEIGHBOURS]) -> Faces {
    let with_cut =
        |q: usize| (0..NEIGHBOURS).fold(0, |bits, neighbour| bits | (cut[neighbour] >> q & 1) << neighbour);
    let along =
        |axis: usize, stride: u32| with_cut(opposite(upwards(axis))) | with_cut(upwards(axis)) >> stride;
    [along(0, 1), along(1, 3), along(2, 9)]
}

/// A link that may pass through one of the centre's upper faces.
#[derive(Debug)]
pub struct Crossing {
    /// The axis of that face.
    pub axis: usize,
    /// The link's direction, and the neighbours at its two ends.
    pub q: usize,
    pub from: usize,
    pub to: usize,
    /// The faces on each of its paths that takes the centre's face, and on each of the others.
    pub through: Vec<Faces>,
    pub around: Vec<Faces>,
}

impl Crossing {
    /// The share of the link's flux that takes the centre's face, far from walls.
    pub fn plain_share(&self) -> f64 {
        self.through.len() as f64 / (self.through.len() + self.around.len()) as f64
    }

    /// The same among these cut links, with their [`walls`].
    pub fn share(&self, cut: &[u32; NEIGHBOURS], walls: Faces) -> f64 {
        let open = |paths: &[Faces]| {
            paths.iter().filter(|path| (0..3).all(|axis| path[axis] & walls[axis] == 0)).count()
        };
        let is_cut = (cut[self.from] >> opposite(self.q) | cut[self.to] >> self.q) & 1 == 1;
        match open(&self.through) {
            through if through > 0 && !is_cut => through as f64 / (through + open(&self.around)) as f64,
            _ => 0.0,
        }
    }
}

/// The faces on each shortest path that takes a step from a neighbour.
fn paths(from: [i32; 3], step: [i32; 3]) -> Vec<Faces> {
    if step == [0; 3] {
        return vec![[0; 3]];
    }
    let starting_along = |axis: usize| {
        let (mut next, mut rest) = (from, step);
        (next[axis], rest[axis]) = (from[axis] + step[axis], 0);
        let lower = neighbour_at(if step[axis] > 0 { from } else { next });
        paths(next, rest).into_iter().map(move |mut path| {
            path[axis] |= 1 << lower;
            path
        })
    };
    (0..3).filter(|&axis| step[axis] != 0).flat_map(starting_along).collect()
}

/// All links that may pass through the centre's upper faces.
pub fn crossings(lattice: Lattice) -> Vec<Crossing> {
    let mut crossings = Vec::new();
    for &axis in lattice.axes() {
        for q in (0..lattice.velocities()).filter(|&q| C[q][axis] == 1) {
            let is_near =
                |start: [i32; 3]| start[axis] == 0 && (0..3).all(|a| [0, -C[q][a]].contains(&start[a]));
            for start in (0..NEIGHBOURS).map(step_to).filter(|&start| is_near(start)) {
                let (through, around) =
                    paths(start, C[q]).into_iter().partition(|path| path[axis] == 1 << CENTRE);
                let [from, to] = [start, [0, 1, 2].map(|a| start[a] + C[q][a])].map(neighbour_at);
                crossings.push(Crossing { axis, q, from, to, through, around });
            }
        }
    }
    crossings
}

#[test]
fn a_link_s_shares_of_the_faces_of_a_plane_sum_to_one() {
    for lattice in [Lattice::D2Q9, Lattice::D3Q19, Lattice::D3Q27] {
        let all = crossings(lattice);
        for (&axis, q) in
            lattice.axes().iter().flat_map(|axis| (0..lattice.velocities()).map(move |q| (axis, q)))
        {
            let of_link = all.iter().filter(|crossing| (crossing.axis, crossing.q) == (axis, q));
            let sum: f64 = of_link.map(Crossing::plain_share).sum();
            assert!((sum - f64::from(C[q][axis] == 1)).abs() < 1e-15, "{lattice:?} {axis} {q}");
        }
    }
}
