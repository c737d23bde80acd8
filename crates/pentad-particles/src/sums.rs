//! What an engine measures.

use bytemuck::{Pod, Zeroable};

/// The components of a symmetric tensor: xx, yy, zz, xy, xz, yz.
pub const TENSOR: [(usize, usize); 6] = [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)];

/// Places among the parts of the potential energy.
pub mod energy {
    use crate::bonded::{FAMILIES, Family};

    pub const PAIRS: usize = 0;
    /// That of the force terms that are neither pairs nor bonded.
    pub const OTHER: usize = 1 + FAMILIES;
    pub const PARTS: usize = OTHER + 1;

    pub const fn of(family: Family) -> usize {
        1 + family as usize
    }
}

/// Sums and maxima over particles, with velocities that have had their kick. `tally.cu` takes it as an array.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Sums {
    pub energy: [f64; energy::PARTS],
    /// Σ r ⊗ F, without external forces.
    pub virial: [f64; 6],
    /// Σ m v ⊗ v.
    pub kinetic: [f64; 6],
    pub momentum: [f64; 3],
    pub displacement: [f64; 3],
    /// Σ m × displacement.
    pub mass_displacement: [f64; 3],
    pub displacement_squared: f64,
    /// Σ F·v.
    pub power: f64,
    /// Σ F²/m.
    pub force_squared: f64,
    /// Over the thermostat's group, if it has one: Σ m v² along each axis, Σ m v and Σ m.
    pub group: [f64; 7],
    /// The largest F², v² and (F/m)².
    pub largest: [f64; 3],
    /// One more than the largest id whose force is not finite, or 0.
    pub fault: f64,
}

impl Sums {
    /// The numbers that add up. The rest are maxima.
    const ADDING: usize = std::mem::offset_of!(Self, largest) / size_of::<f64>();

    /// Joins two values of the number with this index.
    pub fn join(index: usize, a: f64, b: f64) -> f64 {
        if index < Self::ADDING { a + b } else { a.max(b) }
    }

    pub fn numbers(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))
    }

    #[inline(always)]
    pub fn absorb(&mut self, mut other: Self) {
        // Without a choice in it, the first loop is vectorised.
        let ((sums, maxima), parts) = (self.numbers().split_at_mut(Self::ADDING), other.numbers());
        sums.iter_mut().zip(&*parts).for_each(|(sum, part)| *sum += part);
        maxima.iter_mut().zip(&parts[Self::ADDING..]).for_each(|(most, &part)| *most = most.max(part));
    }
}
