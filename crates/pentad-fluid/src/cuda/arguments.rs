//! The structs that the fluid's kernels take.

use crate::collision::CONSTANTS;
use crate::noise::Amplitudes;
use pentad_core::gpu::ConstPointer;
use pentad_core::random::Key;
use pentad_core::{cuda_names, cuda_struct, grid};

/// A record of any [`RecordLayout`](super::tables::RecordLayout).
pub enum PackedRules {}

cuda_names!(PackedRules => "LinkRules");

cuda_struct! {
    /// Where the geometry and the force lie.
    pub struct Tables<T> {
        pub words: ConstPointer<u32>,
        /// For each z, which layer of words it has.
        pub layers: ConstPointer<u32>,
        pub records: ConstPointer<PackedRules>,
        /// The force, as its [`ForceLayout`](crate::force_field::ForceLayout) says.
        pub field: ConstPointer<T>,
        /// The table of a viscosity that depends on the shear rate.
        pub viscosities: ConstPointer<T>,
    }
}

cuda_struct! {
    /// The numbers of the collision.
    pub struct Constants<T> {
        /// The operator's constants, in the order of their declaration.
        pub rates: [T; CONSTANTS],
        /// The force, if it is the same in all cells and steps.
        pub force: [T; 3],
        pub amplitudes: Amplitudes<T>,
        pub key: Key,
    }
}

cuda_struct! {
    /// A box of cells.
    pub struct Region {
        start: [i32; 3],
        size: [i32; 3],
    }
}

impl From<grid::Region> for Region {
    fn from(region: grid::Region) -> Self {
        let [start, size] = [region.start, region.size].map(|corner| corner.map(|index| index as i32));
        Self { start, size }
    }
}
