//! The populations on the GPU, and one typed wrapper for each kernel of `state.cu` and `single.cu`.

use super::arguments::{self, Constants};
use super::in_place::InPlace;
use super::passes::{Arguments, Pass};
use super::source::{self, THREADS};
use super::tables::{Tables, pitch};
use crate::case::Forcing;
use crate::collision::{TOTALS, unit};
use crate::engine::{Measurement, Problem, View, lines};
use crate::geometry::WallCell;
use crate::geometry::timeline::{FIELDS, uniform_force};
use bytemuck::Pod;
use pentad_core::Result;
use pentad_core::gpu::{Arg, Buffer, Gpu, Kernel};
use pentad_core::grid::Region;
use pentad_core::number::Storage;
use pentad_core::solver::Zone;
use std::sync::Arc;

/// The most blocks that sum the totals. It is the same on every card, and so is the order of the sums.
const TOTAL_BLOCKS: usize = 1024;

/// The contacts that one block sums.
const CONTACTS: usize = 2 * THREADS;

/// The numbers that the timeline's table should hold at most, and the most rows that it needs.
const TABLE: [usize; 2] = [1 << 22, 480];

/// What moves between a region and the host.
#[derive(Clone, Copy)]
pub enum Content {
    /// The populations of each cell.
    Populations,
    /// The flow in each cell.
    Flow,
}

struct Kernels {
    read: [Kernel; 2],
    write: [Kernel; 2],
    transfer_view: Kernel,
    sum_totals: Kernel,
    finish_totals: Kernel,
    sum_staggered: Kernel,
    add_staggered: Kernel,
    sum_forces: Kernel,
    sample_flow: Kernel,
    fill_timeline: Kernel,
    fill_force: Kernel,
    single_step: Kernel,
    step_and_sum: Kernel,
}

/// Two sets of populations, with all that the kernels read beside them.
pub struct State<S: Storage> {
    /// The GPU, with this state's stream.
    pub gpu: Gpu,
    /// The problem that the kernels were compiled for.
    pub problem: Arc<Problem>,
    /// Which set holds the state.
    pub current: usize,
    /// The steps for which the timeline's table has rows.
    pub batch: usize,
    kernels: Kernels,
    sets: [Buffer<S>; 2],
    /// The array that they lie in, if they overlap.
    in_place: Option<InPlace<S>>,
    tables: Tables<S>,
    addresses: arguments::Tables<S::Float>,
    constants: Constants<S::Float>,
    entries: Buffer<f64>,
    timeline: Buffer<S::Float>,
    contacts: Buffer<WallCell>,
    /// The first contact of each block of `sum_forces`, and the end of the last.
    starts: Buffer<u32>,
    samples: Buffer<u32>,
    block_totals: Buffer<[f64; TOTALS]>,
    /// The totals, then the blocks' forces, then the samples.
    sums: Buffer<f64>,
    /// Whether the last step has queued those for a measurement.
    has_sums: bool,
    host_sums: Vec<f64>,
    staging: Buffer<u8>,
}

/// The grid with so many threads.
pub fn blocks(threads: usize) -> [usize; 3] {
    [threads.div_ceil(THREADS), 1, 1]
}

/// Whether `step_and_sum` is compiled. It spares a sample at every step its own pass over memory.
pub fn sums_in_step(problem: &Problem) -> bool {
    problem.case.measure_every == 1 && problem.slabs.is_none() && problem.halos() == [[0; 2]; 3]
}

impl<S: Storage> State<S> {
    /// A fluid at rest.
    pub fn new(gpu: Gpu, problem: Arc<Problem>) -> Result<Self> {
        let (geometry, module) = (&problem.geometry, gpu.compile("fluid", &source::basics::<S>(&problem))?);
        let kernels = Kernels {
            read: [module.kernel("read_populations")?, module.kernel("read_flow")?],
            write: [module.kernel("write_populations")?, module.kernel("write_flow")?],
            transfer_view: module.kernel("transfer_view")?,
            sum_totals: module.kernel("sum_totals")?,
            finish_totals: module.kernel("finish_totals")?,
            sum_staggered: module.kernel("sum_staggered")?,
            add_staggered: module.kernel("add_staggered")?,
            sum_forces: module.kernel("sum_forces")?,
            sample_flow: module.kernel("sample_flow")?,
            fill_timeline: module.kernel("fill_timeline")?,
            fill_force: module.kernel("fill_force")?,
            single_step: module.kernel("single_step")?,
            step_and_sum: module.kernel("step_and_sum")?,
        };
        let [nx, ny, nz] = geometry.size;
        let set = || gpu.zeroed(pitch(nx) * ny * nz * problem.lattice().velocities());
        let in_place = problem.slabs.map(|slabs| InPlace::new(&gpu, &problem, slabs)).transpose()?;
        let sets = match &in_place {
            // SAFETY: the state keeps the array with them, and `queue` steps through it.
            Some(in_place) => unsafe { in_place.sets(&gpu) },
            None => [set()?, set()?],
        };
        let (tables, width) = (Tables::new(&gpu, &problem)?, geometry.timeline.len());
        let batch = (TABLE[0] / width.max(1)).clamp(24, TABLE[1]) / 24 * 24;
        let fields = (0..FIELDS)
            .flat_map(|field| geometry.timeline.groups.iter().flat_map(move |group| &group.fields[field]));
        let mut starts = vec![0];
        for block in geometry.contacts.iter().flat_map(|contacts| contacts.chunks(CONTACTS)) {
            starts.push(starts[starts.len() - 1] + block.len() as u32);
        }
        let total_blocks = problem.block.owned.cells().div_ceil(4 * THREADS).min(TOTAL_BLOCKS);
        let host_sums = vec![0.0; TOTALS * starts.len() + 4 * problem.samples.len()];
        let constants = Constants {
            rates: problem.case.collision_constants(),
            force: Default::default(),
            amplitudes: problem.amplitudes::<S>(),
            key: problem.case.noise.map_or_else(bytemuck::Zeroable::zeroed, |noise| noise.key),
        };
        let mut state = Self {
            current: 0,
            batch,
            kernels,
            sets,
            in_place,
            addresses: tables.addresses(),
            tables,
            constants,
            entries: gpu.upload(&fields.copied().collect::<Vec<_>>())?,
            timeline: gpu.zeroed(batch * width)?,
            contacts: gpu.upload(&geometry.contacts.concat())?,
            starts: gpu.upload(&starts)?,
            samples: gpu
                .upload(&problem.samples.iter().flatten().map(|&index| index as u32).collect::<Vec<_>>())?,
            block_totals: gpu.zeroed(total_blocks)?,
            has_sums: false,
            sums: gpu.zeroed(host_sums.len())?,
            host_sums,
            staging: gpu.zeroed(0)?,
            gpu,
            problem,
        };
        state.set_force(0, 1)?;
        Ok(state)
    }

    /// Returns to a fluid at rest.
    pub fn clear(&mut self) -> Result<()> {
        self.sets.iter_mut().try_for_each(Buffer::clear)
    }

    /// Takes the force of the collision that leads to state `step`, and of a field also that in the rest of a pass of `steps`.
    pub fn set_force(&mut self, step: u64, steps: usize) -> Result<()> {
        let (Problem { case, block, .. }, layout) = (&*self.problem, &self.tables.force_layout);
        self.constants.force = uniform_force(case, unit::<S>(), step);
        if case.forcing() != Forcing::TimedField {
            return Ok(());
        }
        assert!(steps <= layout.steps);
        let start = [0, 1, 2].map(|axis| block.to_global(axis, 0));
        let (origin, last) = (arguments::Region::from(Region { start, size: block.global }), step as f64);
        let timed = layout.components.iter().filter(|part| part.is_timed);
        let [across, ..] = blocks(timed.map(|part| part.size.iter().product()).max().unwrap_or(0));
        let arguments = [Arg::value(&origin), Arg::value(&last), Arg::of(&self.tables.field)];
        // SAFETY: the kernel was compiled for the field's layout, which has room for these steps.
        unsafe { self.kernels.fill_force.launch([across, steps, 1], THREADS, &arguments) }
    }

    /// Fills the timeline's table for the `steps` that follow state `step`.
    pub fn fill_timeline(&self, step: u64, steps: usize) -> Result<()> {
        assert!(steps <= self.batch);
        let (first, [across, ..]) = ((step + 1) as f64, blocks(self.problem.geometry.timeline.len()));
        let arguments = [Arg::of(&self.entries), Arg::value(&first), Arg::of(&self.timeline)];
        // SAFETY: the table has `batch` rows.
        unsafe { self.kernels.fill_timeline.launch([across, steps, 1], THREADS, &arguments) }
    }

    /// The arguments that most kernels start with: the present populations, the tables and the constants.
    pub fn arguments(&self) -> [Arg<'_>; 3] {
        [Arg::of(&self.sets[self.current]), Arg::value(&self.addresses), Arg::value(&self.constants)]
    }

    /// The force, if it is a field.
    pub fn force_field(&self) -> &Buffer<S::Float> {
        &self.tables.field
    }

    /// Those of a kernel that steps from set `from` to the other, with the address of a row of the timeline's table.
    fn step_arguments<'a>(&'a self, from: usize, timed: &'a u64) -> Arguments<'a> {
        let ([from, to], [_, tables, constants]) =
            ([from, 1 - from].map(|set| Arg::of(&self.sets[set])), self.arguments());
        [from, to, tables, constants, Arg::value(timed)]
    }

    /// The grid of a single step.
    fn step_blocks(&self) -> [usize; 3] {
        assert!(self.in_place.is_none(), "sets that overlap are stepped a slab at a time");
        let [nx, ny, nz] = self.problem.geometry.size;
        blocks(pitch(nx) * ny * nz)
    }

    /// Queues a pass, or a single step, from set `from` to the other, starting at this row of the timeline's table.
    pub fn queue(&self, pass: Option<&Pass>, from: usize, row: usize, zone: Zone) -> Result<()> {
        assert!(row + pass.map_or(1, |pass| pass.variant.depth) <= self.batch);
        let width = self.problem.geometry.timeline.len() * size_of::<S::Float>();
        let timed = self.timeline.address() + (row * width) as u64;
        let arguments = self.step_arguments(from, &timed);
        // SAFETY: every pass is built for this state's problem, and the table has the rows.
        unsafe {
            if let Some(in_place) = &self.in_place {
                return in_place.launch(pass, from, arguments);
            }
            pass.map_or_else(
                || self.kernels.single_step.launch(self.step_blocks(), THREADS, &arguments),
                |pass| pass.launch(arguments, zone),
            )
        }
    }

    /// Queues a single step from the present set, with row 0 of the timeline's table.
    ///
    /// # Safety
    /// The kernel was compiled for this problem, and takes `more` after the arguments of `single_step`.
    pub unsafe fn queue_step_with(&self, kernel: &Kernel, more: [Arg<'_>; 5]) -> Result<()> {
        let timed = self.timeline.address();
        let arguments = [self.step_arguments(self.current, &timed), more];
        // SAFETY: the caller's promise.
        unsafe { kernel.launch(self.step_blocks(), THREADS, arguments.as_flattened()) }
    }

    /// The same for a kernel with three more arguments.
    ///
    /// # Safety
    /// As above.
    pub unsafe fn queue_step_taking(&self, kernel: &Kernel, [a, b, c]: [Arg<'_>; 3]) -> Result<()> {
        let timed = self.timeline.address();
        let [from, to, tables, constants, timed] = self.step_arguments(self.current, &timed);
        // SAFETY: the caller's promise.
        unsafe { kernel.launch(self.step_blocks(), THREADS, &[from, to, tables, constants, timed, a, b, c]) }
    }

    /// Runs a kernel that moves a region's content between the state and a buffer.
    fn transfer<T>(
        &self,
        kernels: &[Kernel; 2],
        content: Content,
        region: Region,
        buffer: &Buffer<T>,
    ) -> Result<()> {
        let each = [self.problem.lattice().velocities() * size_of::<S>(), 4 * size_of::<S::Float>()]
            [content as usize];
        assert!(
            buffer.len() * size_of::<T>() >= each * region.cells()
                && (0..3).all(|axis| region.range(axis).end <= self.problem.geometry.size[axis])
        );
        let corners = arguments::Region::from(region);
        let [state, tables, constants] = self.arguments();
        let arguments = [state, tables, constants, Arg::value(&corners), Arg::of(buffer)];
        // SAFETY: the region lies in the grid, and the buffer has room for its cells.
        unsafe { kernels[content as usize].launch(blocks(region.cells()), THREADS, &arguments) }
    }

    fn make_room(&mut self, bytes: usize) -> Result<()> {
        if self.staging.len() < bytes {
            self.gpu.synchronize()?;
            self.staging = self.gpu.zeroed(bytes)?;
        }
        Ok(())
    }

    /// Copies a region's content to the host.
    pub fn read<T: Pod>(&mut self, content: Content, region: Region, values: &mut [T]) -> Result<()> {
        self.make_room(size_of_val(values))?;
        self.transfer(&self.kernels.read, content, region, &self.staging)?;
        self.staging.read(0, bytemuck::cast_slice_mut(values))
    }

    /// Replaces a region's content.
    pub fn write<T: Pod>(&mut self, content: Content, region: Region, values: &[T]) -> Result<()> {
        self.make_room(size_of_val(values))?;
        self.staging.write(0, bytemuck::cast_slice(values))?;
        self.transfer(&self.kernels.write, content, region, &self.staging)
    }

    /// Queues a copy of a region's populations into a message.
    pub fn pack(&self, region: Region, message: &Buffer<S>) -> Result<()> {
        self.transfer(&self.kernels.read, Content::Populations, region, message)
    }

    /// The reverse.
    pub fn unpack(&mut self, region: Region, message: &Buffer<S>) -> Result<()> {
        self.transfer(&self.kernels.write, Content::Populations, region, message)
    }

    /// Moves a field of the whole grid out of the state or into it, and waits.
    pub fn transfer_view(&mut self, view: &View, values: &Buffer<u8>, writes: bool) -> Result<()> {
        let (cells, writes) = (self.problem.geometry.size.iter().product::<usize>(), u32::from(writes));
        assert_eq!(values.len(), cells * view.count as usize * size_of::<S::Float>());
        let [state, tables, constants] = self.arguments();
        let arguments = [state, tables, constants, Arg::value(view), Arg::of(values), Arg::value(&writes)];
        // SAFETY: the buffer has the components of each cell, and each cell belongs to one thread.
        unsafe { self.kernels.transfer_view.launch(blocks(cells), THREADS, &arguments)? };
        self.gpu.synchronize()
    }

    /// The sums of [`Engine::staggered_sums`](crate::engine::Engine::staggered_sums).
    pub fn staggered_sums(&mut self, axis: usize) -> Result<Vec<[f64; 3]>> {
        let (mut sums, axis) =
            (vec![[0.0; 3]; lines(self.problem.block.interior(), axis).cells()], axis as i32);
        self.make_room(size_of_val(&sums[..]))?;
        let [state, tables, constants] = self.arguments();
        // A warp reads neighbours along x: of one line that runs that way, or else of eight lines.
        let lanes: i32 = if axis == 0 { 32 } else { 4 };
        let arguments =
            [state, tables, constants, Arg::value(&axis), Arg::value(&lanes), Arg::of(&self.staging)];
        // SAFETY: the list follows the kernel's parameters, and the staging buffer has room for each line's sums.
        unsafe {
            self.kernels.sum_staggered.launch(blocks(lanes as usize * sums.len()), THREADS, &arguments)?
        };
        self.staging.read(0, bytemuck::cast_slice_mut(&mut sums))?;
        Ok(sums)
    }

    /// Queues the addition of a staggered momentum to each line along an axis.
    pub fn add_staggered(&mut self, axis: usize, momenta: &[S::Float]) -> Result<()> {
        let whole = Region::whole(self.problem.geometry.size);
        assert_eq!(momenta.len(), lines(whole, axis).cells());
        self.make_room(size_of_val(momenta))?;
        self.staging.write(0, bytemuck::cast_slice(momenta))?;
        let axis = axis as i32;
        let arguments = [Arg::of(&self.sets[self.current]), Arg::value(&axis), Arg::of(&self.staging)];
        // SAFETY: the buffer has a number for each line, and each cell belongs to one thread.
        unsafe { self.kernels.add_staggered.launch(blocks(whole.cells()), THREADS, &arguments) }
    }

    /// Queues a single step with row 0 of the timeline's table, and the sums for the measurement that must come next.
    pub fn step_and_sum(&mut self) -> Result<()> {
        assert!(sums_in_step(&self.problem));
        let timed = self.timeline.address();
        let [from, to, tables, constants, timed] = self.step_arguments(self.current, &timed);
        let arguments = [from, to, tables, constants, timed, Arg::of(&self.block_totals)];
        // SAFETY: the list follows the kernel's parameters, and each block has its own totals.
        unsafe { self.kernels.step_and_sum.launch([self.block_totals.len(), 1, 1], THREADS, &arguments)? };
        (self.current, self.has_sums) = (1 - self.current, true);
        self.finish_sums()
    }

    /// Queues the rest of a measurement, after the blocks' totals.
    fn finish_sums(&self) -> Result<()> {
        let (total_blocks, count) = (self.block_totals.len() as i32, self.problem.samples.len() as i32);
        let outputs =
            [0, 1, self.starts.len()].map(|block| self.sums.address() + 8 * (block * TOTALS) as u64);
        let [totals, forces, samples] = outputs.each_ref().map(Arg::value);
        let [state, tables, constants] = self.arguments();
        let Kernels { finish_totals, sum_forces, sample_flow, .. } = &self.kernels;
        // SAFETY: the lists follow the kernels' parameters, and `sums` has room for each block and sample.
        unsafe {
            finish_totals.launch(
                [1; 3],
                THREADS,
                &[Arg::of(&self.block_totals), Arg::value(&total_blocks), totals],
            )?;
            sum_forces.launch(
                [self.starts.len() - 1, 1, 1],
                THREADS,
                &[state, tables, Arg::of(&self.contacts), Arg::of(&self.starts), forces],
            )?;
            let arguments = [state, tables, constants, Arg::of(&self.samples), Arg::value(&count), samples];
            sample_flow.launch(blocks(count as usize), THREADS, &arguments)
        }
    }

    /// Sums on the GPU, and finishes the forces on the host after one copy.
    pub fn measure(&mut self, measurement: &mut Measurement) -> Result<()> {
        if !std::mem::take(&mut self.has_sums) {
            let [state, tables, constants] = self.arguments();
            let arguments = [state, tables, constants, Arg::of(&self.block_totals)];
            // SAFETY: the list follows the kernel's parameters, and each block has its own totals.
            unsafe { self.kernels.sum_totals.launch([self.block_totals.len(), 1, 1], THREADS, &arguments)? };
            self.finish_sums()?;
        }
        self.sums.read(0, &mut self.host_sums)?;

        let (blocks, samples) = self.host_sums.split_at(TOTALS * self.starts.len());
        let mut blocks = blocks[TOTALS..].as_chunks::<TOTALS>().0.iter();
        measurement.totals.copy_from_slice(&self.host_sums[..TOTALS]);
        for (total, contacts) in measurement.bodies.iter_mut().zip(&self.problem.geometry.contacts) {
            let parts = blocks.by_ref().take(contacts.len().div_ceil(CONTACTS));
            *total = parts.fold([0.0; 6], |sum, part| std::array::from_fn(|index| sum[index] + part[index]));
        }
        measurement.samples.as_flattened_mut().copy_from_slice(samples);
        Ok(())
    }
}
