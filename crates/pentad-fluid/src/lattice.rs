//! The sets of velocities.
//!
//! Inside the solver the axes are numbered by their place in memory: 0 runs along a row, and 2
//! across layers. A 2D case uses axes 0 and 2, so that sweeps always march along axis 2.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A set of velocities.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Lattice {
    /// Nine velocities in two dimensions.
    D2Q9,
    /// Nineteen velocities in three dimensions.
    D3Q19,
    /// Twenty-seven velocities in three dimensions: slower, and more isotropic.
    D3Q27,
}

/// The most velocities of any lattice.
pub const MOST: usize = 27;

/// The rest velocity, then opposite pairs. D2Q9 is the first 9, and D3Q19 the first 19.
/// This is the order of the populations in a checkpoint.
#[rustfmt::skip]
pub const C: [[i32; 3]; MOST] = [
    [0, 0, 0],
    [1, 0, 0], [-1, 0, 0], [0, 0, 1], [0, 0, -1],
    [1, 0, 1], [-1, 0, -1], [1, 0, -1], [-1, 0, 1],
    [0, 1, 0], [0, -1, 0],
    [1, 1, 0], [-1, -1, 0], [1, -1, 0], [-1, 1, 0],
    [0, 1, 1], [0, -1, -1], [0, 1, -1], [0, -1, 1],
    [1, 1, 1], [-1, -1, -1], [1, 1, -1], [-1, -1, 1], [1, -1, 1], [-1, 1, -1], [1, -1, -1], [-1, 1, 1],
];

/// The lattice's speed of sound, 1/√3.
pub const SOUND: f64 = 0.577_350_269_189_625_8;

/// The direction opposite to `q`.
#[inline(always)]
pub const fn opposite(q: usize) -> usize {
    if q == 0 { 0 } else { ((q - 1) ^ 1) + 1 }
}

/// Direction `q` with the opposite sign along the axes whose bits are set.
pub fn mirrored(q: usize, axes: u32) -> usize {
    let image = [0, 1, 2].map(|axis| if axes >> axis & 1 == 1 { -C[q][axis] } else { C[q][axis] });
    C.iter().position(|&c| c == image).unwrap_or(q)
}

/// The squared length of velocity `q`.
#[inline(always)]
pub const fn shell(q: usize) -> usize {
    (C[q][0] * C[q][0] + C[q][1] * C[q][1] + C[q][2] * C[q][2]) as usize
}

/// The directions whose bits are set.
pub fn directions(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let q = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (q < 32).then_some(q)
    })
}

/// Repeats a block for the first direction of each opposite pair. LLVM does not unroll a loop this large.
macro_rules! for_pairs {
    ($q:ident in $lattice:ident $body:block) => {
        for_pairs!($q $lattice $body 1 3 5 7 9 11 13 15 17 19 21 23 25)
    };
    ($q:ident $lattice:ident $body:block $($first:literal)*) => {$(
        if $first < $lattice.velocities() {
            let $q: usize = $first;
            $body
        }
    )*};
}
pub(crate) use for_pairs;

impl Lattice {
    /// The lattice with this many velocities.
    #[inline(always)]
    pub(crate) const fn with_velocities(count: usize) -> Self {
        match count {
            9 => Self::D2Q9,
            19 => Self::D3Q19,
            _ => Self::D3Q27,
        }
    }

    /// The number of velocities.
    #[inline(always)]
    pub const fn velocities(self) -> usize {
        match self {
            Self::D2Q9 => 9,
            Self::D3Q19 => 19,
            Self::D3Q27 => 27,
        }
    }

    /// The number of dimensions.
    #[inline(always)]
    pub const fn dimensions(self) -> usize {
        self.axes().len()
    }

    /// The solver's axis for each of the case's x, y and z.
    #[inline(always)]
    pub(crate) const fn axes(self) -> &'static [usize] {
        match self {
            Self::D2Q9 => &[0, 2],
            _ => &[0, 1, 2],
        }
    }

    /// The weight of each shell as a whole number, and their common denominator.
    #[inline(always)]
    pub(crate) const fn shares(self) -> ([f64; 4], f64) {
        match self {
            Self::D2Q9 => ([16.0, 4.0, 1.0, 0.0], 36.0),
            Self::D3Q19 => ([12.0, 2.0, 1.0, 0.0], 36.0),
            Self::D3Q27 => ([64.0, 16.0, 4.0, 1.0], 216.0),
        }
    }

    /// The weight of direction `q`.
    #[inline(always)]
    pub(crate) const fn weight(self, q: usize) -> f64 {
        let (shares, denominator) = self.shares();
        shares[shell(q)] / denominator
    }

    /// A vector of the case on the solver's axes, with `unused` on the axis that 2D lacks.
    pub(crate) fn embed<T: Copy>(self, vector: &[T], unused: T) -> [T; 3] {
        let mut embedded = [unused; 3];
        self.axes().iter().zip(vector).for_each(|(&axis, &value)| embedded[axis] = value);
        embedded
    }

    /// A vector on the solver's axes as x, y and z, with `unused` for the z that 2D lacks.
    pub(crate) fn on_case_axes<T: Copy>(self, vector: [T; 3], unused: T) -> [T; 3] {
        [0, 1, 2].map(|index| self.axes().get(index).map_or(unused, |&axis| vector[axis]))
    }

    /// A vector on the solver's axes as the case sees it.
    pub(crate) fn project<T: Copy>(self, vector: [T; 3]) -> impl DoubleEndedIterator<Item = T> {
        self.axes().iter().map(move |&axis| vector[axis])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_are_isotropic_to_fourth_order() {
        for lattice in [Lattice::D2Q9, Lattice::D3Q19, Lattice::D3Q27] {
            let moment = |axes: &[usize]| -> f64 {
                let product = |q: usize| axes.iter().map(|&a| f64::from(C[q][a])).product::<f64>();
                (0..lattice.velocities()).map(|q| lattice.weight(q) * product(q)).sum()
            };
            assert!((moment(&[]) - 1.0).abs() < 1e-15);
            for (&a, &b) in lattice.axes().iter().flat_map(|a| lattice.axes().iter().map(move |b| (a, b))) {
                let (second, fourth) = if a == b { (1.0 / 3.0, 1.0 / 3.0) } else { (0.0, 1.0 / 9.0) };
                assert!((moment(&[a, b]) - second).abs() < 1e-15);
                assert!((moment(&[a, a, b, b]) - fourth).abs() < 1e-15);
            }
        }
        assert!((0..MOST).all(|q| C[opposite(q)] == C[q].map(|c| -c)));
    }
}
