//! The formulas of sponge layers, written once for every back end.
//!
//! After its collision, a cell in a layer moves all its populations towards those of a uniform stream. The density and the momentum
//! thus relax at one rate, so sound that arrives head-on meets no change of impedance.

use crate::collision::equilibrium;
use crate::lattice::{Lattice, MOST, SOUND};
use pentad_core::number::Real;

/// A wave of sound that crosses a layer once falls by e to this power.
const ATTENUATION: f64 = 4.0;

/// The layers of a case, in lattice units.
#[derive(Clone, Copy, Debug)]
pub struct Sponge {
    /// The cells of the grid.
    pub cells: [usize; 3],
    /// Whether each of the solver's faces has one.
    pub faces: [bool; 6],
    pub thickness: f64,
    pub velocity: [f64; 3],
}

impl Sponge {
    /// The share by which the layers across an axis relax the cells with this global index. It grows as the square of the depth.
    #[inline(always)]
    pub fn share<R: Real>(&self, axis: usize, index: R) -> R {
        let distances = [index + index.lit(0.5), index.lit(self.cells[axis] as f64 - 0.5) - index];
        let deeper = |depth: R, side: usize| {
            stronger(depth, index.lit(1.0) - distances[side] * index.lit(1.0 / self.thickness))
        };
        let depth = (0..2).filter(|side| self.faces[2 * axis + side]).fold(index.lit(0.0), deeper);
        index.lit((3.0 * ATTENUATION * SOUND / self.thickness).min(1.0)) * depth * depth
    }

    /// The populations of the stream.
    pub fn stream(&self, lattice: Lattice, unit: f64) -> [f64; MOST] {
        let ([u, v, w], mut f) = (self.velocity, [0.0; MOST]);
        equilibrium(lattice, unit, [0.0; 3], [0.0, u, v, w], &mut f);
        f
    }
}

/// The share of a cell where two layers meet.
#[inline(always)]
pub fn stronger<R: Real>(a: R, b: R) -> R {
    R::select(a.less(b), b, a)
}

/// A population that has relaxed by a share towards the stream's.
#[inline(always)]
pub fn absorbed<R: Real>(share: R, stream: R, population: R) -> R {
    population + share * (stream - population)
}
