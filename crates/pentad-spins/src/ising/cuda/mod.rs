//! The batch on a GPU.

mod arguments;
mod source;
mod tiles;

use crate::ensemble::{Round, Segment};
use crate::ising::engine::{Design, Engine, Store, controls};
use crate::ising::layout::{GROUP, Layout, Phase};
use crate::settings::Update;
use arguments::{Batch, Sweeps};
use bytemuck::Zeroable;
use pentad_core::copier::Copier;
use pentad_core::device_array::{DeviceArray, Place};
use pentad_core::gpu::{Arg, Buffer, Gpu, Kernel};
use pentad_core::grid::Region;
use pentad_core::random::{Key, Purpose};
use pentad_core::solver::Tuning;
use pentad_core::{Error, Result};
use std::ops::Range;
use tiles::Tiling;

/// The threads of a block, but for lattices in shared memory.
const BLOCK: usize = 128;

/// The most spins of a lattice in shared memory. Its counts then fit in 32 bits.
const MOST_RESIDENT: usize = 1 << 18;

/// The most threads of a block of such lattices, which leaves each 128 registers.
const MOST_THREADS: usize = 512;

/// So many threads keep a multiprocessor busy. Wider strides then gain more than further threads do.
const BUSY_THREADS: usize = 256;

/// The most words of a phase at the ends of odd sides that one block takes.
const MOST_EDGE_WORDS: usize = 2048;

/// How a block holds lattices in its shared memory.
#[derive(Clone, Copy, Debug)]
struct SharedMemoryConfig {
    /// The words that a thread takes at once.
    stride: usize,
    /// The threads of a lattice: a power of two.
    threads: usize,
    /// The lattices of a block.
    systems: usize,
}

impl SharedMemoryConfig {
    /// The arrangement for a batch, if its lattices are small enough and lie on one rank.
    fn choose(design: &Design, gpu: &Gpu, tuning: &Tuning) -> Result<Option<Self>> {
        let (layout, card) = (&design.layout, gpu.properties());
        let is_whole = layout.own_row_count() == layout.rows();
        if layout.sites() > MOST_RESIDENT
            || !is_whole
            || design.is_cluster()
            || tuning.steps_per_pass == Some(1)
            || design.overlap_group_size > MOST_THREADS / 32
        {
            return Ok(None);
        }
        let most = 1 << (MOST_THREADS / design.overlap_group_size).ilog2();
        // With too few groups to fill the card, a sweep takes as long as one thread does.
        let fills_gpu = design.slots() * layout.half() / GROUP >= 256 * card.multiprocessors;
        let stride = if fills_gpu {
            GROUP
        } else {
            (layout.half() / most.min(BUSY_THREADS)).next_power_of_two().min(GROUP)
        };
        let [stride, threads] =
            tuning.tile.unwrap_or([stride, (layout.half() / stride).next_power_of_two().min(most)]);
        if ![1, 2, 4].contains(&stride)
            || !threads.is_power_of_two()
            || threads * design.overlap_group_size > 2 * MOST_THREADS
        {
            let error =
                Error::input(format!("[{stride}, {threads}] does not suit the spins")).at("tuning.tile");
            return Err(error.with_remedy(format!(
                "give 1, 2 or 4 words, and a power of two up to {} threads",
                2 * most
            )));
        }
        let block = if fills_gpu { BLOCK } else { 32 };
        let systems = design.overlap_group_size
            * (block / (threads << design.overlap_group_size.trailing_zeros())).max(1);
        Ok((4 * systems * layout.words() <= card.shared_bytes_per_block).then_some(Self {
            stride,
            threads,
            systems,
        }))
    }
}

/// The threads of a block that takes the phases at the ends of odd sides, if there are any and they are small enough.
fn edge_threads(layout: &Layout) -> Option<usize> {
    let [inner, outer] = layout.folds;
    let seam_rows = usize::from(inner.is_odd()) * outer.length + outer.side % 2 * inner.length;
    let words = (seam_rows * layout.width).max(layout.sides[0] % 2 * layout.rows());
    (1..=MOST_EDGE_WORDS).contains(&words).then(|| words.next_multiple_of(32).min(2 * MOST_THREADS))
}

/// The kernels that take a sweep.
enum Sweeper {
    Resident(Kernel, SharedMemoryConfig),
    /// With the array that takes turns with the spins.
    Tiles(Kernel, Tiling, DeviceArray<u8>),
    Streaming {
        plain: Kernel,
        counted: Kernel,
        column: Kernel,
        /// With the threads of its block.
        edges: Option<(Kernel, usize)>,
    },
    Clusters([Kernel; 3], Buffer<u32>),
}

/// A batch in a GPU's memory.
pub struct CudaEngine {
    design: Design,
    gpu: Gpu,
    /// Each [`Store`], and then the table of the wave.
    buffers: Vec<DeviceArray<u8>>,
    /// Their addresses.
    batch: Batch,
    keys: [Key; 2],
    phases: Vec<Phase>,
    sweeper: Sweeper,
    count_all: Kernel,
    accumulate: Kernel,
    temper: Kernel,
    convert: Kernel,
    reverse: Kernel,
    keep_lowest: [Kernel; 2],
    copier: Copier,
}

impl CudaEngine {
    /// Compiles the kernels, and allocates the arrays as zeros.
    pub fn new(design: &Design, gpu: &Gpu, tuning: &Tuning) -> Result<Self> {
        if design.update == Update::Wolff {
            let error = Error::input("\"wolff\" runs only on the CPU").at("spins.update");
            return Err(error.with_remedy("give --device cpu, or choose \"swendsen_wang\""));
        }
        let (layout, shared_memory) = (&design.layout, SharedMemoryConfig::choose(design, gpu, tuning)?);
        let tiling = Tiling::choose(design, gpu.properties().multiprocessors, tuning)
            .filter(|_| shared_memory.is_none());
        let module = gpu.compile("spins", &source::module(design, shared_memory, tiling))?;
        let sweeper = match (shared_memory, tiling) {
            _ if design.is_cluster() => Sweeper::Clusters(
                [module.kernel("start_runs")?, module.kernel("join_runs")?, module.kernel("flip_clusters")?],
                gpu.zeroed(design.slots() * layout.sites())?,
            ),
            (Some(shared_memory), _) => {
                let bytes = 4 * shared_memory.systems * layout.words();
                Sweeper::Resident(module.kernel("resident")?.with_shared_bytes(bytes)?, shared_memory)
            }
            (_, Some(tiling)) => {
                let spare = DeviceArray(Place::Gpu(gpu.zeroed(Store::Spins.bytes(design))?));
                Sweeper::Tiles(module.kernel("sweep_tiles")?, tiling, spare)
            }
            _ => Sweeper::Streaming {
                plain: module.kernel("plain_phase")?,
                counted: module.kernel("counted_phase")?,
                column: module.kernel("column_phase")?,
                edges: edge_threads(layout)
                    .map(|threads| module.kernel("edge_phases").map(|kernel| (kernel, threads)))
                    .transpose()?,
            },
        };
        let mut buffers =
            Store::ALL.iter().map(|store| gpu.zeroed(store.bytes(design))).collect::<Result<Vec<_>>>()?;
        buffers.push(
            gpu.upload(bytemuck::cast_slice(&design.scales().wave_table(layout.sides[0], layout.width)))?,
        );
        let buffers = Vec::from_iter(buffers.into_iter().map(Place::Gpu).map(DeviceArray));
        Ok(Self {
            design: design.clone(),
            gpu: gpu.clone(),
            batch: Batch::new(&buffers),
            buffers,
            keys: [Purpose::SpinUpdate, Purpose::SpinSwap].map(|purpose| design.key(purpose)),
            phases: layout.phases(),
            sweeper,
            count_all: module.kernel("count_all")?,
            accumulate: module.kernel("accumulate")?,
            temper: module.kernel("temper")?,
            convert: module.kernel("convert")?,
            reverse: module.kernel("reverse")?,
            keep_lowest: [module.kernel("keep_spins")?, module.kernel("keep_energies")?],
            copier: Copier::new(gpu),
        })
    }

    /// The argument of a kernel that takes all sweeps of the segment.
    fn whole(&self, segment: &Segment) -> Sweeps {
        let Segment { first, sweeps, first_measured, every, varying, .. } = *segment;
        assert!(segment.records() <= self.design.records());
        assert!(segment.control(sweeps - 1) < controls(&self.design));
        let first_replica_id = self.design.replica_id(0);
        Sweeps {
            key: self.keys[0],
            first,
            sweeps,
            first_measured,
            every,
            varying: varying.into(),
            first_replica_id,
            ..Sweeps::zeroed()
        }
    }

    /// The argument of a kernel that takes one of its sweeps.
    fn single(&self, segment: &Segment, sweep: u32) -> Sweeps {
        Sweeps {
            first: segment.first + u64::from(sweep),
            first_measured: segment.record(sweep).unwrap_or(0) as u32,
            every: segment.record(sweep).is_some().into(),
            varying: segment.control(sweep) as u32,
            ..self.whole(segment)
        }
    }

    /// The argument of a kernel that swaps or reverses.
    fn round(&self, round: Round, record: usize) -> Sweeps {
        assert!(record < self.design.records());
        Sweeps {
            key: self.keys[1],
            first: round.sweep,
            first_measured: record as u32,
            first_replica_id: self.design.replica_id(0),
            phase: round.counted.into(),
            ..Sweeps::zeroed()
        }
    }

    /// The grid with so many threads for each slot.
    fn for_each_slot(&self, threads: usize) -> [usize; 3] {
        [self.design.slots() * threads.div_ceil(BLOCK), 1, 1]
    }

    /// Launches a kernel that takes the batch and one more argument, with the duties of [`Kernel::launch`].
    unsafe fn launch(&self, kernel: &Kernel, grid: [usize; 3], argument: Arg<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { kernel.launch(grid, BLOCK, &[Arg::value(&self.batch), argument]) }
    }

    fn own_groups(&self) -> usize {
        self.design.layout.own_row_count() * self.design.layout.width / GROUP
    }
}

impl Engine for CudaEngine {
    fn is_remote(&self) -> bool {
        true
    }

    fn read(&mut self, store: Store, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.buffers[store as usize].read(offset, bytes)
    }

    fn write(&mut self, store: Store, offset: usize, bytes: &[u8]) -> Result<()> {
        self.buffers[store as usize].write(offset, bytes)
    }

    fn pack(&mut self, part: Region, message: &mut DeviceArray<u8>) -> Result<()> {
        let spins = (&self.buffers[Store::Spins as usize], self.design.spin_region());
        self.copier.copy_arrays(part, spins, (message, part))
    }

    fn unpack(&mut self, part: Region, message: &DeviceArray<u8>) -> Result<()> {
        let spins = (&mut self.buffers[Store::Spins as usize], self.design.spin_region());
        self.copier.copy_arrays(part, (message, part), spins)
    }

    fn convert(&mut self, store: Store, bytes: &Buffer<u8>, packs: bool) -> Result<()> {
        let (layout, flags) = (&self.design.layout, [store == Store::Bonds, packs].map(u32::from));
        let lattices = store.bytes(&self.design) / 4 / layout.words();
        assert!(bytes.len() == lattices * layout.sites() && layout.ghosts.is_empty());
        let arguments =
            [Arg::value(&self.batch), Arg::of(bytes), Arg::value(&flags[0]), Arg::value(&flags[1])];
        // SAFETY: the buffer has a byte for each site, and each word and its sites belong to one thread.
        unsafe { self.convert.launch([lattices * layout.words().div_ceil(BLOCK), 1, 1], BLOCK, &arguments)? };
        self.gpu.synchronize()
    }

    fn clear(&mut self, _: usize) -> Result<()> {
        self.buffers[Store::Tallies as usize].clear()
    }

    fn sweep(&mut self, segment: &Segment) -> Result<()> {
        let (sweeps, mut begin) = (self.whole(segment), 0);
        if let Sweeper::Tiles(kernel, tiling, spare) = &mut self.sweeper {
            while begin < segment.sweeps {
                let [end, reach] = tiling.launch_from(segment, begin);
                let arguments = [
                    Arg::value(&self.batch),
                    Arg::value(&sweeps),
                    Arg::of(spare.buffer()),
                    Arg::value(&begin),
                    Arg::value(&end),
                    Arg::value(&reach),
                ];
                // SAFETY: the kernel was compiled for these arrays and this tiling, and `whole` checked the segment.
                unsafe { kernel.launch([tiling.blocks, 1, 1], tiling.threads, &arguments)? };
                std::mem::swap(spare, &mut self.buffers[Store::Spins as usize]);
                (self.batch, begin) = (Batch::new(&self.buffers), end);
            }
            return Ok(());
        }
        if let Sweeper::Resident(kernel, SharedMemoryConfig { threads, systems, .. }) = &self.sweeper {
            let grid = [self.design.slots().div_ceil(*systems), 1, 1];
            // SAFETY: the kernel was compiled for these arrays and this block, and `whole` checked the segment.
            return unsafe {
                kernel.launch(grid, systems * threads, &[Arg::value(&self.batch), Arg::value(&sweeps)])
            };
        }
        for sweep in 0..segment.sweeps {
            if let Sweeper::Clusters(kernels, labels) = &self.sweeper {
                let (grid, sweep) =
                    (self.for_each_slot(self.design.layout.sites()), self.single(segment, sweep));
                for kernel in kernels {
                    let arguments = [Arg::value(&self.batch), Arg::value(&sweep), Arg::of(labels)];
                    // SAFETY: as above, and there is a label for each site of each slot.
                    unsafe { kernel.launch(grid, BLOCK, &arguments)? };
                }
            } else if let Sweeper::Streaming { edges: Some(edges), .. } = &self.sweeper {
                let ((edges, threads), argument) = (edges.clone(), self.single(segment, sweep));
                (0..2).try_for_each(|phase| {
                    self.phase(segment, sweep, self.phases[phase], 0..self.design.layout.rows())
                })?;
                let arguments = [Arg::value(&self.batch), Arg::value(&argument)];
                // SAFETY: as above, and one block takes all of a lattice's phases, with barriers between them.
                unsafe { edges.launch([self.design.slots(), 1, 1], threads, &arguments)? };
            } else {
                (0..self.phases.len()).try_for_each(|phase| {
                    self.phase(segment, sweep, self.phases[phase], 0..self.design.layout.rows())
                })?;
            }
            segment.record(sweep).map_or(Ok(()), |record| self.tally(record))?;
        }
        Ok(())
    }

    fn phase(&mut self, segment: &Segment, sweep: u32, phase: Phase, rows: Range<usize>) -> Result<()> {
        assert!(rows.end <= self.design.layout.own_row_count());
        let Sweeper::Streaming { plain, counted, column, .. } = &self.sweeper else {
            return Err(Error::failure("these kernels take only whole sweeps"));
        };
        let sweep = Sweeps {
            phase: phase.parity as u32 | u32::from(phase.seam) << 1,
            first_row: rows.start as u32,
            rows: rows.len() as u32,
            ..self.single(segment, sweep)
        };
        let (kernel, threads) = match phase.column {
            true => (column, rows.len()),
            false => (
                if sweep.every == 1 { counted } else { plain },
                rows.len() * self.design.layout.width / GROUP,
            ),
        };
        // SAFETY: the kernel was compiled for these arrays, `single` checked the segment, and no thread uses
        // a word that another changes in the same phase.
        unsafe { self.launch(kernel, self.for_each_slot(threads), Arg::value(&sweep)) }
    }

    fn tally(&mut self, record: usize) -> Result<()> {
        assert!(record < self.design.records());
        // The updates have made a brief measurement already.
        let grid = self.for_each_slot(if self.design.brief { 0 } else { self.own_groups() });
        // SAFETY: the kernel was compiled for these arrays, and the record exists.
        unsafe { self.launch(&self.count_all, grid, Arg::value(&(record as u32))) }
    }

    fn accumulate(&mut self, segment: &Segment) -> Result<()> {
        let (sweeps, records) = (self.whole(segment), segment.records() as u32);
        let arguments = [Arg::value(&self.batch), Arg::value(&sweeps), Arg::value(&records)];
        // SAFETY: the kernel was compiled for these arrays, and `whole` checked the segment.
        unsafe { self.accumulate.launch([self.design.slots().div_ceil(BLOCK), 1, 1], BLOCK, &arguments) }
    }

    fn swap(&mut self, round: Round, record: usize) -> Result<()> {
        let round = self.round(round, record);
        let grid = [self.design.total_replicas().div_ceil(BLOCK / 32), 1, 1];
        // SAFETY: the kernel was compiled for these arrays, the record exists, and a replica has one warp.
        unsafe { self.launch(&self.temper, grid, Arg::value(&round)) }
    }

    fn reverse(&mut self, sweep: u64) -> Result<()> {
        let round = self.round(Round { sweep, counted: false }, 0);
        let grid = self.for_each_slot(self.design.layout.words());
        // SAFETY: the kernel was compiled for these arrays, the record exists, and each word has one thread.
        unsafe { self.launch(&self.reverse, grid, Arg::value(&round)) }
    }

    fn keep_lowest(&mut self) -> Result<()> {
        let grids =
            [self.for_each_slot(self.design.layout.words()), [self.design.slots().div_ceil(BLOCK), 1, 1]];
        // SAFETY: the kernels were compiled for these arrays, the record exists, and each entry has one thread.
        let launch = |(kernel, grid)| unsafe { self.launch(kernel, grid, Arg::value(&0_u32)) };
        self.keep_lowest.iter().zip(grids).try_for_each(launch)
    }
}
