//! The structs that the host shares with the kernels.

use crate::batch::{Record, Stop};
use crate::exchange::Blocks;
use crate::methods::Variables;
use crate::model::Model;
use crate::property::PROPERTIES;
use crate::space::{Grid, Space};
use crate::step::StepParameters;
use crate::store::{BondedTerm, Particle, UnwrappedPath};
use crate::sums::Sums;
use bytemuck::Zeroable;
use pentad_core::gpu::{ActivityClock, ConstPointer, CudaStruct, Pointer};
use pentad_core::random::Key;
use pentad_core::{cuda_names, cuda_struct};
use std::mem::offset_of;

/// The threads of a block.
pub const BLOCK: usize = 256;

/// The slots that a block scans.
pub const SCAN_CHUNK: usize = 4096;

/// The bit of [`Progress::overflow`] for matter that bricks of this kind cannot hold.
pub const TOO_DENSE: u32 = 2;

// The elements of arrays that only kernels look into. `world.cuh` defines the first five.
enum Site {}
enum Motion {}
enum Label {}
enum MassAndId {}
enum StepFactors {}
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
    StepFactors => "StepFactors",
);

cuda_struct! {
    /// Numbers that are loaded together.
    #[repr(align(16))]
    pub struct Four<T> {
        pub at: [T; 4],
    }
}

cuda_struct! {
    /// All that forces need of another rank's particle.
    pub struct Ghost {
        position: [f64; 3],
        properties: [f64; PROPERTIES],
        id: u32,
        kind: u32,
    }
}

cuda_struct! {
    /// The device decides when to rebuild. A round is a rebuild if one is due, a measurement if a stop has been
    /// reached, and some steps; `finish_round` ends it.
    #[repr(align(16))]
    pub struct Progress {
        /// The steps taken, and those before the next stop or the end.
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
        /// The steps wanted in all, and the one that the [`Variables`] were set for.
        pub end: i32,
        first: i32,
        /// The stops that are done, and all of them.
        pub stops_done: u32,
        pub stops: u32,
        /// The histograms of g(r) so far.
        pub pair_samples: u32,
        /// The blocks that have left their sums.
        tallied: u32,
        /// Whether the stretched box of a stop is next.
        is_probing: u32,
        /// The particles beyond half the skin, after an even and an odd step of the round.
        fast: [u32; 2],
        unused: [u32; 3],
    }
}

/// The room for `StepFactors` in either precision.
pub const FACTOR_BYTES: usize = 24 * size_of::<f64>();

cuda_struct! {
    /// What the host and the device tell each other. In its array a [`Record`] for each stop follows it.
    pub struct Control {
        pub progress: Progress,
        pub clock: ActivityClock,
        /// The next one.
        stop: Stop,
        pub variables: Variables<f64>,
        /// The rest of the [`StepParameters`]. The noise is that of all steps, unless there is a ramp.
        step: u64,
        counter: u64,
        pending_kick: f64,
        closing: f64,
        damping: f64,
        noise: f64,
        /// The time that passes in a step.
        pub elapsing: f64,
        /// The length of the kick that velocities get before they are measured.
        pub measured_kick: f64,
        longest_move_squared: f64,
    }
}

impl Control {
    /// Sets the parameters of the steps to come, with the noise of the first.
    pub fn set_parameters(&mut self, parameters: &StepParameters<'_>, model: &Model) {
        let &StepParameters { step, counter, pending_kick, closing, damping, noise, time_step, .. } =
            parameters;
        *self = Self {
            progress: Progress { ramp: 1, ..self.progress },
            variables: Variables::of(parameters),
            step,
            counter,
            pending_kick,
            closing,
            damping,
            noise: noise[0],
            elapsing: time_step,
            measured_kick: pending_kick,
            longest_move_squared: model.longest_move.powi(2),
            ..*self
        };
    }

    /// Asks for so many steps, with these stops.
    pub fn begin(&mut self, steps: i32, stops: &[Stop]) {
        self.stop = stops.first().copied().unwrap_or(Stop { step: steps, ..Stop::default() });
        self.progress = Progress {
            now: 0,
            target: self.stop.step,
            fault: 0,
            end: steps,
            first: 0,
            stops_done: 0,
            stops: stops.len() as u32,
            pair_samples: 0,
            ..self.progress
        };
    }

    /// The state before the first sort.
    pub fn unsorted() -> Self {
        Self {
            progress: Progress { last: i32::MAX, stale: 1, ..Progress::zeroed() },
            variables: Variables { scale: 1.0, ..Variables::zeroed() },
            ..Self::zeroed()
        }
    }
}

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

/// Defines the world from its arrays, each with its variant of [`Array`], and from its other members.
macro_rules! world {
    ({ $($array:ident = $member:ident: $pointer:ty,)* } { $($other:tt)* }) => {
        cuda_struct! {
            /// The arrays and the geometry, which every kernel takes.
            pub struct World { $($member: $pointer,)* $($other)* }
        }

        /// The arrays of a [`World`], in its order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Array { $($array,)* }

        pub const ARRAYS: usize = [$(Array::$array),*].len();

        impl World {
            pub fn set_address(&mut self, array: Array, address: u64) {
                match array { $(Array::$array => self.$member = <$pointer>::at(address),)* }
            }
        }
    };
}

world! {
    {
        Control = control: Pointer<Control>,
        // Two halves of `capacity` each.
        Sites = sites: Pointer<Site>,
        Motions = motions: Pointer<Motion>,
        Labels = labels: Pointer<Label>,
        // Indexed by local index.
        UnwrappedPaths = unwrapped_paths: Pointer<UnwrappedPath>,
        Properties = properties: Pointer<f64>,
        SortedIndex = sorted_index: Pointer<u32>,
        BondedTermStarts = bonded_term_starts: ConstPointer<u32>,
        BondedTerms = bonded_terms: Pointer<BondedTerm>,
        // By id.
        IdTable = id_table: Pointer<Uint2>,
        // For sorting.
        Slots = slots: Pointer<u32>,
        Order = order: Pointer<u32>,
        Populations = populations: Pointer<u32>,
        Starts = starts: Pointer<u32>,
        Chunks = chunks: Pointer<u32>,
        // In sorted order. The kth exclusion of particle i is at k × count + i, and `NONE` ends them.
        MassesAndIds = masses_and_ids: Pointer<MassAndId>,
        ResolvedTerms = resolved_terms: Pointer<Uint4>,
        Exclusions = exclusions: Pointer<u32>,
        // The neighbour list, and what its traversal knows of each particle or brick.
        List = list: Pointer<u32>,
        Contents = contents: Pointer<u32>,
        // The particles of rare types, the rows of each warp in the list of rare pairs, and that list.
        Rare = rare: Pointer<u32>,
        RareWarps = rare_warps: Pointer<Uint2>,
        RareList = rare_list: Pointer<u32>,
        Tables = tables: ConstPointer<FourReals>,
        // The steps' parameters in the case's precision, the batch's stops, a ramp of Langevin's noise, and the methods'
        // numbers of the case.
        Factors = factors: Pointer<StepFactors>,
        Stops = stops: ConstPointer<Stop>,
        Noise = noise: ConstPointer<f64>,
        Constants = constants: ConstPointer<f64>,
    }
    {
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
        /// The longest path that a list may outlast, and the most particles beyond half the skin.
        pub longest_path: f32,
        pub most_fast: u32,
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
        ("GROUP", offset_of!(Sums, group)),
        ("LARGEST", offset_of!(Sums, largest)),
        ("FAULT", offset_of!(Sums, fault)),
        ("SUMS", size_of::<Sums>()),
    ];
    let indices = offsets.map(|(name, offset)| format!("{name} = {}", offset / size_of::<f64>()));
    format!("enum {{ {} }};\nstruct Sums {{ double at[SUMS]; }};\n", indices.join(", "))
}

/// The bits of [`Stop::tasks`].
fn tasks() -> String {
    let (methods, probe, pairs, sample) = (Stop::METHODS, Stop::PROBE, Stop::PAIRS, Stop::SAMPLE);
    format!(
        "enum : unsigned {{ METHODS = {methods}, PROBE = {probe}, PAIRS = {pairs}, SAMPLE = {sample} }};\n"
    )
}

/// The CUDA declarations of the shared structs. Those of [`Four`] and [`Key`] must come before them.
pub fn declarations() -> String {
    [
        "struct Site;\nstruct Motion;\nstruct Label;\nstruct MassAndId;\nstruct StepFactors;\n".into(),
        UnwrappedPath::declaration(),
        Particle::declaration(),
        BondedTerm::declaration(),
        Ghost::declaration(),
        Blocks::declaration(),
        Grid::declaration(),
        Progress::declaration(),
        indices_of_sums(),
        tasks(),
        Stop::declaration(),
        Record::declaration(),
        Variables::<f64>::declaration(),
        ActivityClock::source(),
        Control::declaration(),
        ListCapacity::declaration(),
        World::declaration(),
    ]
    .concat()
}
