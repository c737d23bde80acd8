//! The CUDA engine: its arrays and kernels, and their growth when a list overflows.

mod bonded_terms;
mod kernels;
mod methods;
mod migration;
mod rounds;
mod source;
mod structure;
mod tiles;
mod transfer;
pub mod traversal;
mod world;

pub use kernels::{Queue, Stage};
pub use migration::GHOST_BYTES;
pub use source::{Tables, type_predicate};
pub use world::{BLOCK, SCAN_CHUNK};

use crate::batch::{Batch, MOST_STOPS, Room, Stop};
use crate::case::{Case, Radial};
use crate::coupled::Kinematics;
use crate::engine::{Engine, Fault, PieceVisitor};
use crate::exchange::{POSITION_BYTES, ParticleExchange};
use crate::force::{self, ForceTerm, Setup};
use crate::model::Model;
use crate::space::{Space, local_density};
use crate::step::StepParameters;
use crate::store::Store;
use crate::sums::Sums;
use bytemuck::Zeroable;
use kernels::{Kernels, Launcher, Listed, Transfer};
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::gpu::{Buffer, Gpu, Graph};
use pentad_core::solver::Zone;
use pentad_core::{Error, Result};
use rounds::{Readback, Shape};
use std::collections::HashMap;
use std::sync::Arc;
use tiles::Tiles;
use traversal::{BRICKS, Bricks, PLAIN};
use world::{ARRAYS, Array, Control, FACTOR_BYTES, Four, TOO_DENSE, World};

/// Steps particles on a GPU.
pub struct CudaEngine {
    gpu: Gpu,
    case: Arc<Case>,
    domain: Domain,
    model: Model,
    /// The source of the methods' formulas.
    methods: String,
    terms: Vec<Box<dyn ForceTerm>>,
    space: Space,
    traversal: Option<u32>,
    /// The first traversal that has not proved too small.
    first_allowed: u32,
    bricks: Option<Bricks>,
    /// The density around a particle at the first load.
    density: Option<f64>,
    kernels: Option<Kernels>,
    tiles: Option<Tiles>,
    graphs: HashMap<Shape, Graph>,
    rounds_before_graphs: u32,
    world: World,
    arrays: Vec<Buffer<u8>>,
    /// Particles and sums on their way to and from the host.
    piece: Buffer<u8>,
    /// Counters and short lists.
    scratch: Buffer<u32>,
    /// The histogram of one sample of g(r), and those of a batch.
    pair_counts: Buffer<u64>,
    batch_counts: Buffer<u64>,
    /// The local indices of the particles that other ranks have ghosts of, or are about to get.
    shared: Buffer<u32>,
    /// Whether there are other ranks, and the build for which the shared particles are marked.
    is_split: bool,
    marked: u64,
    /// The device's control block, as it was last read.
    control: Control,
    readback: Box<Readback>,
    /// The host's copy of the particles, and whether it is up to date.
    store: Store,
    is_stored: bool,
    builds: u64,
    /// The build for which `sorted_index` was filled.
    located: u64,
    /// The steps that lists have lasted of late.
    lifetime: f64,
}

impl CudaEngine {
    pub fn new(gpu: &Gpu, setup: &Setup) -> Result<Self> {
        let Setup { case, space, domain } = setup;
        let (gpu, model, (methods, constants)) = (gpu.clone(), &case.model, methods::trace(case));
        let mut engine = Self {
            case: case.clone(),
            domain: domain.clone(),
            methods,
            terms: force::list(setup)?,
            model: model.clone(),
            space: *space,
            traversal: None,
            first_allowed: u32::MAX,
            bricks: None,
            density: None,
            kernels: None,
            tiles: None,
            graphs: HashMap::new(),
            rounds_before_graphs: 0,
            world: World::zeroed(),
            arrays: (0..ARRAYS).map(|_| gpu.zeroed(0)).collect::<Result<_>>()?,
            piece: gpu.zeroed(transfer::piece_bytes(model))?,
            scratch: gpu.zeroed(0)?,
            pair_counts: gpu.zeroed(0)?,
            batch_counts: gpu.zeroed(0)?,
            readback: Box::new(Readback::zeroed()),
            shared: gpu.zeroed(0)?,
            is_split: domain.ranks.size() > 1,
            marked: u64::MAX,
            control: Control::unsorted(),
            store: Store::default(),
            is_stored: true,
            builds: 0,
            located: u64::MAX,
            lifetime: 8.0,
            gpu,
        };
        let has_ramp = case.dynamics.langevin.as_ref().is_some_and(|langevin| langevin.target.varies());
        engine
            .reserve(Array::Noise, usize::from(has_ramp) * StepParameters::LONGEST_RAMP * size_of::<f64>())?;
        engine.reserve(Array::Stops, MOST_STOPS * size_of::<Stop>())?;
        engine.reserve(Array::Factors, FACTOR_BYTES)?;
        engine.reserve(Array::Control, size_of::<Readback>())?;
        engine.fill(Array::Constants, bytemuck::cast_slice(&constants)).map(|()| engine)
    }

    /// Gives the kernels their coefficients.
    fn fill_tables(&mut self, Tables { records }: &Tables) -> Result<()> {
        let in_f32 =
            Vec::from_iter(records.iter().map(|four| Four { at: four.at.map(|number| number as f32) }));
        self.fill(
            Array::Tables,
            if self.model.single { bytemuck::cast_slice(&in_f32) } else { bytemuck::cast_slice(records) },
        )
    }

    /// Makes an array at least so long. Its content is lost if it grows.
    fn reserve(&mut self, array: Array, bytes: usize) -> Result<()> {
        let buffer = &mut self.arrays[array as usize];
        if buffer.len() < bytes {
            *buffer = self.gpu.zeroed(0)?;
            *buffer = self.gpu.zeroed(bytes)?;
        }
        self.world.set_address(array, buffer.address());
        Ok(())
    }

    fn fill(&mut self, array: Array, bytes: &[u8]) -> Result<()> {
        self.reserve(array, bytes.len())?;
        self.arrays[array as usize].write(0, bytes)
    }

    fn launcher(&self) -> Result<Launcher<'_>> {
        let kernels = self.kernels.as_ref().ok_or_else(|| Error::failure("the GPU holds no particles"))?;
        // SAFETY: `prepare` compiles the kernels for the world and sizes its arrays, `resize_arrays` keeps them so, and the
        // case has checked bonded terms and types.
        Ok(unsafe { Launcher::new(kernels, &self.terms, &self.world) })
    }

    /// The traversal for so many particles.
    fn choose(&self, count: usize) -> u32 {
        let (density, shared_bytes) =
            (self.density.unwrap_or(0.0), self.gpu.properties().shared_bytes_per_block);
        traversal::choose(&self.model, &self.space, count, density, shared_bytes).min(self.first_allowed)
    }

    /// Gives up the present traversal, for this one or a later.
    fn fall_back_to(&mut self, first_allowed: u32) -> Result<()> {
        self.first_allowed = first_allowed;
        self.prepare(first_allowed, self.world.count as usize, self.world.owned as usize)
    }

    /// Sets the kernels and arrays up for a traversal, or for the first after it that the box allows.
    fn prepare(&mut self, first_choice: u32, count: usize, owned: usize) -> Result<()> {
        let shared_bytes = self.gpu.properties().shared_bytes_per_block;
        let mut allowed = BRICKS.into_iter().filter(|&traversal| traversal <= first_choice);
        self.bricks = allowed
            .find_map(|traversal| Bricks::new(traversal, &self.model, &self.space, count, shared_bytes));
        let bricks = self.bricks.as_ref();
        self.traversal = Some(bricks.map_or(PLAIN, |bricks| bricks.traversal));
        let grid = traversal::grid(&self.model, &self.space, count, bricks.is_some());
        let program = source::program(
            (&self.model, &self.space),
            &self.methods,
            &self.terms,
            &grid,
            bricks,
            self.is_split,
        );
        let mut list_capacity = traversal::initial_list_capacity(
            &self.model,
            &self.space,
            count,
            self.density.unwrap_or(0.0),
            bricks,
        );
        // The list of rare pairs starts empty, and its first build tells what it needs.
        list_capacity.rare_rows = self.world.list_capacity.rare_rows;
        (self.world.halo_bins, self.world.longest_brick) =
            bricks.map_or((0, 0), |bricks| (bricks.halo_bins as i32, bricks.longest as i32));
        if self.kernels.as_ref().is_some_and(|kernels| kernels.source == program.text) {
            let old = self.world.list_capacity;
            (list_capacity.rows, list_capacity.class_rows) = (old.rows, old.class_rows);
            (list_capacity.bricks, list_capacity.warps) =
                (list_capacity.bricks.max(old.bricks), list_capacity.warps.max(old.warps));
        } else {
            self.kernels =
                Some(Kernels::new(&self.gpu, &program, &self.model, &self.space, bricks, self.is_split)?);
            self.fill_tables(&program.tables)?;
        }
        self.world.set_geometry(&self.model, &self.space, grid);
        let (longest_path, most_fast) =
            match traversal::checks_fast_particles(&self.model, &self.space, self.is_split) {
                true => (traversal::longest_path(&self.space), traversal::most_fast(count)),
                false => (self.space.half_skin, 0),
            };
        (self.world.longest_path, self.world.most_fast) = (longest_path as f32, most_fast as u32);
        (self.world.count, self.world.owned, self.world.list_capacity) =
            (count as u32, owned as u32, list_capacity);
        self.resize_arrays()
    }

    /// Sizes the arrays for the world's capacities, and gives up the bricks if a block cannot have its share.
    fn resize_arrays(&mut self) -> Result<()> {
        self.drop_graphs();
        let World { capacity, list_capacity, .. } = self.world;
        if let (Some(bricks), Some(kernels)) = (&self.bricks, &mut self.kernels)
            && !kernels.fit_build(bricks.build_bytes(&list_capacity))
        {
            return self.fall_back_to(PLAIN);
        }
        self.sizes(capacity as usize).try_for_each(|(array, bytes)| self.reserve(array, bytes))
    }

    fn sizes(&self, capacity: usize) -> impl Iterator<Item = (Array, usize)> + use<> {
        let World { grid, list_capacity, .. } = &self.world;
        traversal::sizes(
            &self.model,
            &self.space,
            capacity,
            grid,
            list_capacity,
            self.bricks.as_ref(),
            self.is_split,
        )
        .into_iter()
    }

    /// Answers an overflow, and has the list built again.
    fn recover(&mut self) -> Result<()> {
        let progress = self.control.progress;
        if progress.overflow & TOO_DENSE != 0 {
            self.fall_back_to(self.traversal.unwrap_or(1) - 1)?;
        } else {
            let list_capacity = &mut self.world.list_capacity;
            let grown =
                |present: u32, needed: u32| if needed > present { needed + needed / 16 + 1 } else { present };
            (list_capacity.rows, list_capacity.class_rows) = (
                grown(list_capacity.rows, progress.rows_needed),
                list_capacity.class_rows.max(progress.class_rows_needed),
            );
            (list_capacity.bricks, list_capacity.warps) =
                (grown(list_capacity.bricks, progress.bricks), grown(list_capacity.warps, progress.warps));
            list_capacity.rare_rows = grown(list_capacity.rare_rows, progress.rare_rows);
            self.resize_arrays()?;
        }
        let progress = &mut self.control.progress;
        (progress.overflow, progress.rows_needed, progress.class_rows_needed, progress.stale) = (0, 0, 0, 1);
        self.write_control()
    }

    fn write_control(&self) -> Result<()> {
        self.launcher()?.set_control(&self.control)
    }

    fn try_tiles(&mut self, attempt: Option<usize>) -> Result<()> {
        self.tiles = None;
        if let (Some(attempt), Some(kernels)) = (attempt, &self.kernels) {
            self.tiles = Tiles::new(
                &self.gpu,
                &kernels.module,
                (&self.model, &self.space, self.world.count as usize),
                attempt,
            )?;
        }
        Ok(())
    }

    /// Takes steps in tiles, with more room or longer moves if need be. Gives `false` if the list must take them.
    fn run_in_tiles(&mut self, time_step: f64, steps: u64) -> Result<bool> {
        if self.tiles.is_some() {
            self.locate()?;
        }
        while let Some(tiles) = &mut self.tiles {
            // SAFETY: `load` made the tiles for this world, and the particles have just been located.
            if unsafe { tiles.run(&self.world, time_step, steps)? } {
                (self.control.progress.stale, self.is_stored) = (1, false);
                return Ok(true);
            }
            let next = tiles.attempt + 1;
            self.try_tiles(Some(next))?;
        }
        Ok(false)
    }

    fn begin_single_step(&mut self, parameters: &StepParameters<'_>) -> Result<()> {
        self.control.set_parameters(parameters, &self.model);
        self.control.begin(1, &[]);
        self.write_control()
    }

    /// Lets `step` move the shared particles, whose positions then travel while it moves the rest.
    fn step_by_zones(
        &mut self,
        exchange: &ParticleExchange,
        step: impl Fn(&Launcher<'_>, Zone) -> Result<()>,
    ) -> Result<Option<Fault>> {
        let ghosts = &exchange.ghosts;
        if self.is_split {
            self.mark_shared(ghosts.sent)?;
        }
        let launcher = self.launcher()?;
        step(&launcher, Zone::Boundary)?;
        self.pack(ghosts, Listed::PackGhostPositions, POSITION_BYTES)?;
        step(&launcher, Zone::Interior)?;
        launcher.finish_round(1)?;
        assert!(self.world.owned as usize + ghosts.received <= self.world.count as usize);
        // SAFETY: the ghosts exist, and have been located.
        unsafe { self.unpack_ghosts(ghosts, Transfer::UnpackGhostPositions, POSITION_BYTES)? };
        self.read_control().map(|()| self.fault())
    }
}

impl Engine for CudaEngine {
    fn load(&mut self, space: &Space, store: Store, shared: &[u32]) -> Result<()> {
        if *space != self.space {
            self.terms =
                force::list(&Setup { case: self.case.clone(), space: *space, domain: self.domain.clone() })?;
        }
        (self.space, self.store, self.control) = (*space, store, Control::unsorted());
        self.density
            .get_or_insert_with(|| local_density(space, self.store.reference_position.iter().copied()));
        let count = self.store.len();
        let choice = self.traversal.unwrap_or_else(|| self.choose(count));
        if count >= self.world.capacity as usize {
            self.world.capacity = traversal::capacity(count, self.is_split) as u32;
        }
        self.world.entries = 0;
        self.prepare(choice, count, self.store.owned)?;
        self.shared = self.gpu.upload(shared)?;
        // Ghosts are placed at every step, so ranks never take enough steps at once for tiles.
        self.try_tiles((!self.is_split && tiles::suit(&self.model, space, count)).then_some(0))?;
        self.write_control()?;
        self.upload(Transfer::UnpackParticles)?;
        self.world.entries = self.world.count;
        self.upload_bonded_terms()?;
        self.run_rounds(0, &[])?;
        if self.store.position != self.store.reference_position
            || self.store.path_length.iter().any(|&path_length| path_length != 0.0)
        {
            self.upload(Transfer::UnpackPositions)?;
        }
        Ok(())
    }

    fn store(&mut self) -> Result<&mut Store> {
        if !self.is_stored {
            self.download()?;
            self.is_stored = true;
        }
        Ok(&mut self.store)
    }

    fn run(&mut self, parameters: &StepParameters<'_>, steps: u64) -> Result<Option<Fault>> {
        const LONGEST_STRETCH: u64 = 1 << 30;
        if steps >= tiles::FEWEST_STEPS && self.run_in_tiles(parameters.time_step, steps)? {
            return Ok(None);
        }
        for done in (0..steps).step_by(LONGEST_STRETCH as usize) {
            let (parameters, steps) = (parameters.after(done), (steps - done).min(LONGEST_STRETCH));
            self.set_parameters_with_ramp(&parameters)?;
            self.run_rounds(steps as i32, &[])?;
            if let Some(fault) = self.fault() {
                return Ok(Some(Fault { after: done + fault.after, ..fault }));
            }
        }
        Ok(None)
    }

    fn room_in_batch(&self) -> Option<Room> {
        (!self.is_split && self.tiles.is_none())
            .then(|| Room { pair_samples: self.pair_samples_in_a_batch() })
    }

    fn run_batch(&mut self, parameters: &StepParameters<'_>, batch: &mut Batch) -> Result<Option<Fault>> {
        let pair_samples = batch.stops.iter().filter(|stop| stop.has(Stop::PAIRS)).count();
        assert!(batch.stops.len() <= MOST_STOPS && pair_samples <= self.pair_samples_in_a_batch());
        self.set_parameters_with_ramp(parameters)?;
        (self.control.variables, self.control.measured_kick) = (batch.variables, batch.measured_kick);
        // No time passes in a minimisation.
        if self.case.dynamics.tolerance.is_some() {
            self.control.elapsing = 0.0;
        }
        if pair_samples > 0 {
            self.clear_batch_counts()?;
        }
        self.run_rounds(batch.steps as i32, &batch.stops)?;
        (batch.steps, batch.variables) = (self.control.progress.now as u64, self.control.variables);
        batch.records.clear();
        batch.records.extend(self.records());
        self.read_batch_counts(&mut batch.pair_counts).map(|()| self.fault())
    }

    fn is_stale(&self) -> bool {
        self.control.progress.stale == 1
    }

    fn measure(&mut self, parameters: &StepParameters<'_>) -> Result<Sums> {
        self.control.set_parameters(parameters, &self.model);
        self.run_rounds(0, &[Stop::default()])?;
        Ok(self.records()[0].sums)
    }

    fn forces(&mut self, parameters: &StepParameters<'_>) -> Result<Vec<[f64; 3]>> {
        self.measure(parameters)?;
        self.download_forces()
    }

    fn pass_pieces(&mut self, parameters: &StepParameters<'_>, visit: &mut PieceVisitor<'_>) -> Result<bool> {
        if self.is_split || self.is_stored {
            return Ok(false);
        }
        self.measure(parameters)?;
        self.download_pieces(visit).map(|()| true)
    }

    fn count_pairs(
        &mut self,
        parameters: &StepParameters<'_>,
        radial: Radial,
        exchange: &ParticleExchange,
    ) -> Result<Option<Vec<u64>>> {
        self.control.set_parameters(parameters, &self.model);
        self.count_on_device(radial, exchange)
    }

    fn step_among_ranks(
        &mut self,
        parameters: &StepParameters<'_>,
        exchange: &ParticleExchange,
    ) -> Result<Option<Fault>> {
        self.begin_single_step(parameters)?;
        self.step_by_zones(exchange, |launcher, zone| launcher.step(0, zone))
    }

    fn count(&self) -> usize {
        self.world.count as usize
    }

    fn kick(&mut self, parameters: &StepParameters<'_>, records: &mut DeviceArray<Kinematics>) -> Result<()> {
        if self.is_stale() {
            self.run_rounds(0, &[])?;
        }
        self.begin_single_step(parameters)?;
        self.launcher()?.kick(records.buffer())
    }

    fn drift(
        &mut self,
        _: &StepParameters<'_>,
        records: &DeviceArray<Kinematics>,
        exchange: &ParticleExchange,
    ) -> Result<Option<Fault>> {
        self.step_by_zones(exchange, |launcher, zone| {
            if zone == Zone::Boundary { launcher.drift(records.buffer()) } else { Ok(()) }
        })
    }

    fn migrate(&mut self, exchange: &mut ParticleExchange) -> Result<()> {
        self.exchange_particles(exchange)
    }

    fn builds(&self) -> u64 {
        self.builds
    }

    fn traversal(&self) -> Option<u32> {
        self.traversal
    }

    fn set_traversal(&mut self, traversal: Option<u32>) {
        (self.traversal, self.first_allowed) = (traversal, u32::MAX);
    }
}
