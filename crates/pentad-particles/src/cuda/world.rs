//! The structs that the host shares with the kernels.

use crate::engine::{StepParameters, Sums};
use crate::exchange::Blocks;
use crate::model::Model;
use crate::space::{Grid, Space, axes};
use crate::store::{BondedTerm, Particle, UnwrappedPath};
use bytemuck::{Pod, Zeroable};
use pentad_core::gpu::{ConstPointer, CudaStruct, Pointer};
use pentad_core::number::Float;
use pentad_core::random::Key;
use pentad_core::{cuda_names, cuda_struct};
use std::mem::offset_of;

/// The threads of a block.
pub const BLOCK: usize = 256;

/// The slots that a block scans.
pub const SCAN_CHUNK: usize = 4096;

/// The bit of [`Progress::overflow`] for matter that bricks of this kind cannot hold.
pub const TOO_DENSE: u32 = 2;

// The elements of arrays that only kernels look into. `world.cuh` defines the first four.
enum Site {}
enum Motion {}
enum Label {}
enum MassAndId {}
enum Uint2 {}
enum Uint4 {}

/// A [`Four`] in the case's precision.
enum FourReals {}

cuda_names!(
    Site => "Site",
    Motion => "Motion",
    Label => "Label",
    MassAndId => "MassAndId",
    Uint2 => "uint2",
    Uint4 => "uint4",
    FourReals => "Four",
    BondedTerm => "uint4",
    FactorsInF64 => "f64::StepFactors",
    FactorsInF32 => "f32::StepFactors",
);

cuda_struct! {
    /// Numbers that are loaded together.
    #[repr(align(16))]
    pub struct Four<T> {
        pub at: [T; 4],
    }
}

cuda_struct! {
    /// All that a list needs of another rank's particle.
    #[repr(align(16))]
    pub struct Ghost {
        position: [f64; 3],
        id: u32,
        kind: u32,
    }
}

cuda_struct! {
    /// The device decides when to rebuild. A round is a rebuild, if one is due, and some steps; `finish_round` ends it.
    #[repr(align(16))]
    pub struct Progress {
        /// The steps taken and wanted.
        pub now: i32,
        pub target: i32,
        /// The last step of this round that the list is good for.
        pub last: i32,
        /// Whether to rebuild first.
        pub stale: i32,
        /// The halves of the arrays that held the particles when the round began.
        site_side: i32,
        side: i32,
        /// A list has outgrown its capacity.
        pub overflow: u32,
        /// One more than the largest id whose move was too long.
        pub fault: u32,
        pub bricks: u32,
        pub warps: u32,
        pub rows_needed: u32,
        pub class_rows_needed: u32,
        pub builds: u32,
        pub ramp: u32,
        /// The particles of rare types, and the rows that their list needs.
        rare_count: u32,
        pub rare_rows: u32,
    }
}

cuda_struct! {
    /// The [`StepParameters`] as a step applies them.
    struct StepFactors<T> {
        /// The length of a unit of the coordinates.
        metric: [T; 3],
        /// The units that a velocity of 1 covers in a step.
        stride: [T; 3],
        pending_kick: T,
        rescale: T,
        opening: T,
        closing: T,
        damping: T,
        longest_move_squared: T,
        /// With an external force, each component of the velocity has its own factor, and then a shift.
        rescales: [T; 3],
        shift: [T; 3],
        unused: [T; 2],
    }
}

impl<T: Float> StepFactors<T> {
    fn new(parameters: &StepParameters<'_>, model: &Model, space: &Space) -> Self {
        let unit = if model.single { space.unit } else { [1.0; 3] };
        Self {
            metric: axes(|axis| unit[axis] * parameters.scale).map(T::from_f64),
            stride: axes(|axis| parameters.time_step / parameters.scale / unit[axis]).map(T::from_f64),
            pending_kick: T::from_f64(parameters.pending_kick),
            rescale: T::from_f64(parameters.rescale[0]),
            opening: T::from_f64(parameters.opening),
            closing: T::from_f64(parameters.closing),
            damping: T::from_f64(parameters.damping),
            longest_move_squared: T::from_f64(model.longest_move.powi(2)),
            rescales: parameters.rescale.map(T::from_f64),
            shift: parameters.shift.map(T::from_f64),
            ..Self::zeroed()
        }
    }
}

// A module has the factors in both precisions, so each declaration gets a namespace.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
struct FactorsInF64(StepFactors<f64>);

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
struct FactorsInF32(StepFactors<f32>);

cuda_struct! {
    pub struct Control {
        pub progress: Progress,
        step: u64,
        counter: u64,
        time_step: f64,
        pub scale: f64,
        in_f64: FactorsInF64,
        in_f32: FactorsInF32,
        noise: [f64; StepParameters::LONGEST_RAMP],
    }
}

impl Control {
    /// Sets the parameters of the steps to come.
    pub fn set_parameters(&mut self, parameters: &StepParameters<'_>, model: &Model, space: &Space) {
        self.in_f64.0 = StepFactors::new(parameters, model, space);
        self.in_f32.0 = StepFactors::new(parameters, model, space);
        (self.step, self.counter, self.time_step, self.scale) =
            (parameters.step, parameters.counter, parameters.time_step, parameters.scale);
        self.noise[..parameters.noise.len()].copy_from_slice(parameters.noise);
        self.progress.ramp = parameters.noise.len() as u32;
    }

    /// The state before the first sort.
    pub fn unsorted() -> Self {
        Self {
            progress: Progress { last: i32::MAX, stale: 1, ..Progress::zeroed() },
            scale: 1.0,
            ..Self::zeroed()
        }
    }
}

/// The arrays of a [`World`], in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Array {
    Control,
    Sites,
    Motions,
    Labels,
    UnwrappedPaths,
    Masses,
    SortedIndex,
    BondedTermStarts,
    BondedTerms,
    IdTable,
    Slots,
    Order,
    Populations,
    Starts,
    Chunks,
    MassesAndIds,
    Bonds,
    Angles,
    Exclusions,
    List,
    Contents,
    Rare,
    RareWarps,
    RareList,
    Tables,
}

pub const ARRAYS: usize = Array::Tables as usize + 1;

cuda_struct! {
    /// The capacity of a neighbour list.
    #[derive(Default)]
    pub struct ListCapacity {
        /// Rows for each warp.
        pub rows: u32,
        /// Neighbours of one class, while a brick's list is built.
        pub class_rows: u32,
        pub bricks: u32,
        pub warps: u32,
        /// Rows of the list of rare pairs, in all.
        pub rare_rows: u32,
        pub unused: u32,
    }
}

cuda_struct! {
    /// The arrays and the geometry, which every kernel takes.
    pub struct World {
        control: Pointer<Control>,
        // Two halves of `capacity` each.
        sites: Pointer<Site>,
        motions: Pointer<Motion>,
        labels: Pointer<Label>,
        // Indexed by local index.
        unwrapped_paths: Pointer<UnwrappedPath>,
        masses: Pointer<f64>,
        sorted_index: Pointer<u32>,
        bonded_term_starts: ConstPointer<u32>,
        bonded_terms: Pointer<BondedTerm>,
        // By id.
        id_table: Pointer<Uint2>,
        // For sorting.
        slots: Pointer<u32>,
        order: Pointer<u32>,
        populations: Pointer<u32>,
        starts: Pointer<u32>,
        chunks: Pointer<u32>,
        // In sorted order. The kth of particle i is at k × count + i, and `NONE` ends them.
        masses_and_ids: Pointer<MassAndId>,
        bonds: Pointer<Uint2>,
        angles: Pointer<Uint4>,
        exclusions: Pointer<u32>,
        // The neighbour list, and what its traversal knows of each particle or brick.
        list: Pointer<u32>,
        contents: Pointer<u32>,
        // The particles of rare types, the rows of each warp in the list of rare pairs, and that list.
        rare: Pointer<u32>,
        rare_warps: Pointer<Uint2>,
        rare_list: Pointer<u32>,
        tables: ConstPointer<FourReals>,
        pub grid: Grid,
        lengths: [f64; 3],
        period: [f64; 3],
        per_period: [f64; 3],
        unit: [f64; 3],
        per_unit: [f64; 3],
        origin: [f64; 3],
        unit_in_f32: [f32; 3],
        half_skin: f32,
        bits: [i32; 3],
        images: [i32; 3],
        pub count: u32,
        pub owned: u32,
        /// The particles that the arrays have room for.
        pub capacity: u32,
        /// The elements of the sorted arrays that are in use. Between a migration and its sort, some may be dead.
        pub entries: u32,
        pub list_capacity: ListCapacity,
        pub halo_bins: i32,
        pub longest_brick: i32,
        key: Key,
    }
}

impl World {
    /// Sets the box and its bins, and the key of the noise.
    pub fn set_geometry(&mut self, model: &Model, space: &Space, grid: Grid) {
        let Space { lengths, period, unit, bits, images, .. } = *space;
        *self = Self {
            grid,
            lengths,
            period,
            per_period: period.map(f64::recip),
            unit,
            per_unit: unit.map(f64::recip),
            origin: model.origin,
            unit_in_f32: unit.map(|unit| unit as f32),
            half_skin: space.half_skin as f32,
            bits,
            images,
            key: model.langevin_key.unwrap_or(Key::zeroed()),
            ..*self
        };
    }

    pub fn set_address(&mut self, array: Array, address: u64) {
        match array {
            Array::Control => self.control = Pointer::at(address),
            Array::Sites => self.sites = Pointer::at(address),
            Array::Motions => self.motions = Pointer::at(address),
            Array::Labels => self.labels = Pointer::at(address),
            Array::UnwrappedPaths => self.unwrapped_paths = Pointer::at(address),
            Array::Masses => self.masses = Pointer::at(address),
            Array::SortedIndex => self.sorted_index = Pointer::at(address),
            Array::BondedTermStarts => self.bonded_term_starts = ConstPointer::at(address),
            Array::BondedTerms => self.bonded_terms = Pointer::at(address),
            Array::IdTable => self.id_table = Pointer::at(address),
            Array::Slots => self.slots = Pointer::at(address),
            Array::Order => self.order = Pointer::at(address),
            Array::Populations => self.populations = Pointer::at(address),
            Array::Starts => self.starts = Pointer::at(address),
            Array::Chunks => self.chunks = Pointer::at(address),
            Array::MassesAndIds => self.masses_and_ids = Pointer::at(address),
            Array::Bonds => self.bonds = Pointer::at(address),
            Array::Angles => self.angles = Pointer::at(address),
            Array::Exclusions => self.exclusions = Pointer::at(address),
            Array::List => self.list = Pointer::at(address),
            Array::Contents => self.contents = Pointer::at(address),
            Array::Rare => self.rare = Pointer::at(address),
            Array::RareWarps => self.rare_warps = Pointer::at(address),
            Array::RareList => self.rare_list = Pointer::at(address),
            Array::Tables => self.tables = ConstPointer::at(address),
        }
    }

    /// Notes that the first so many local indices have been given particles.
    pub fn set_counts(&mut self, count: usize, owned: usize) {
        (self.count, self.owned, self.entries) = (count as u32, owned as u32, self.entries.max(count as u32));
    }
}

/// The indices of the members of [`Sums`], for a kernel that loops over them as an array.
fn indices_of_sums() -> String {
    let offsets = [
        ("ENERGY", offset_of!(Sums, energy)),
        ("VIRIAL", offset_of!(Sums, virial)),
        ("KINETIC", offset_of!(Sums, kinetic)),
        ("MOMENTUM", offset_of!(Sums, momentum)),
        ("DISPLACEMENT", offset_of!(Sums, displacement)),
        ("MASS_DISPLACEMENT", offset_of!(Sums, mass_displacement)),
        ("DISPLACEMENT_SQUARED", offset_of!(Sums, displacement_squared)),
        ("POWER", offset_of!(Sums, power)),
        ("FORCE_SQUARED", offset_of!(Sums, force_squared)),
        ("LARGEST", offset_of!(Sums, largest)),
        ("FAULT", offset_of!(Sums, fault)),
        ("SUMS", size_of::<Sums>()),
    ];
    let indices = offsets.map(|(name, offset)| format!("{name} = {}", offset / size_of::<f64>()));
    format!("enum {{ {} }};\n", indices.join(", "))
}

/// The CUDA declarations of the shared structs. Those of [`Four`] and [`Key`] must come before them.
pub fn declarations() -> String {
    [
        "struct Site;\nstruct Motion;\nstruct Label;\nstruct MassAndId;\n".into(),
        UnwrappedPath::declaration(),
        Particle::declaration(),
        Ghost::declaration(),
        Blocks::declaration(),
        Grid::declaration(),
        Progress::declaration(),
        format!("namespace f64 {{\n{}}}\n", StepFactors::<f64>::declaration()),
        format!("namespace f32 {{\n{}}}\n", StepFactors::<f32>::declaration()),
        Control::declaration(),
        ListCapacity::declaration(),
        World::declaration(),
        indices_of_sums(),
    ]
    .concat()
}
