//! The structs that the kernels take.

use crate::ensemble::SwapStatistics;
use crate::ising::engine::Store;
use pentad_core::cuda_struct;
use pentad_core::device_array::DeviceArray;
use pentad_core::gpu::{CudaStruct, Pointer};
use pentad_core::random::Key;

cuda_struct! {
    /// The arrays of a batch: each [`Store`], and the table of the wave.
    pub struct Batch {
        spins: Pointer<u32>,
        bonds: Pointer<u32>,
        storage_indices: Pointer<u32>,
        tallies: Pointer<u64>,
        sums: Pointer<f64>,
        swap_statistics: Pointer<SwapStatistics>,
        tables: Pointer<u32>,
        fields: Pointer<f64>,
        betas: Pointer<f64>,
        lowest_spins: Pointer<u32>,
        lowest_energies: Pointer<f64>,
        wave: Pointer<u32>,
    }
}

impl Batch {
    /// The addresses of these buffers, which are in the order of [`Store::ALL`] with the table of the wave last.
    pub fn new(buffers: &[DeviceArray<u8>]) -> Self {
        let address = |store: Store| buffers[store as usize].address();
        Self {
            spins: Pointer::at(address(Store::Spins)),
            bonds: Pointer::at(address(Store::Bonds)),
            storage_indices: Pointer::at(address(Store::StorageIndices)),
            tallies: Pointer::at(address(Store::Tallies)),
            sums: Pointer::at(address(Store::Sums)),
            swap_statistics: Pointer::at(address(Store::SwapStatistics)),
            tables: Pointer::at(address(Store::Tables)),
            fields: Pointer::at(address(Store::Fields)),
            betas: Pointer::at(address(Store::Betas)),
            lowest_spins: Pointer::at(address(Store::LowestSpins)),
            lowest_energies: Pointer::at(address(Store::LowestEnergies)),
            wave: Pointer::at(buffers[Store::ALL.len()].address()),
        }
    }
}

cuda_struct! {
    /// The sweeps of a launch, as in a [`Segment`](crate::ensemble::Segment). A kernel for one sweep takes
    /// `first_measured` as its record and `varying` as its place among the controls.
    pub struct Sweeps {
        pub key: Key,
        pub first: u64,
        pub sweeps: u32,
        pub first_measured: u32,
        pub every: u32,
        pub varying: u32,
        pub first_replica_id: u32,
        pub phase: u32,
        /// With `rows`, the rows of a phase, for a slab.
        pub first_row: u32,
        pub rows: u32,
    }
}

/// The declarations of these structs. That of `Key` must come before them.
pub fn declarations() -> String {
    [SwapStatistics::declaration(), Batch::declaration(), Sweeps::declaration()].concat()
}
