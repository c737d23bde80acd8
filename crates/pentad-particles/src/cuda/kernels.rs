//! The compiled kernels of one traversal, and their launches.

use super::source::Program;
use super::structure::PairCounting;
use super::traversal::{Bricks, SECTION, checks_fast_particles, plain_team};
use super::world::{BLOCK, Control, SCAN_CHUNK, World};
use crate::coupled::Kinematics;
use crate::exchange::Blocks;
use crate::force::{ForceTerm, Source};
use crate::model::Model;
use crate::space::Space;
use pentad_core::Result;
use pentad_core::gpu::{Arg, Buffer, Gpu, Kernel, Module};
use pentad_core::solver::Zone;

/// The most blocks that leave sums. It is no property of the card, because it fixes their order.
const TALLY_BLOCKS: usize = 256;

/// The blocks that leave the sums of so many particles.
pub fn tally_blocks(count: usize) -> usize {
    count.div_ceil(BLOCK).clamp(1, TALLY_BLOCKS)
}

/// The particles for each block that loops over the fast ones.
const PARTICLES_FOR_A_CHECKING_BLOCK: usize = 1536;

/// A kernel that moves the particles in a range of local indices between the arrays and a buffer.
#[derive(Clone, Copy)]
pub enum Transfer {
    UnpackParticles,
    UnpackPositions,
    PackParticles,
    PackForces,
    UnpackGhostPositions,
    PackBondedTerms,
    /// New ghosts.
    UnpackGhosts,
}

/// The same for a list of local indices.
#[derive(Clone, Copy)]
pub enum Listed {
    /// The positions that the step under way has written.
    PackGhostPositions,
    PackMigrants,
    UnpackMigrants,
    /// Its records are the particles' new local indices.
    Reindex,
    PackGhosts,
}

/// The kernels of a force term: its pass for a step and for a measurement, and the further ones.
struct TermKernels {
    pass: Vec<Kernel>,
    more: Vec<Kernel>,
}

/// The part of a round in which force terms queue their kernels. The device decides whether it is due.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// After the sort and the main list.
    Rebuild,
    /// Before the main traversal takes the step with this number.
    Step(u32),
    /// After the main traversal has measured: `always`, or only at a stop.
    Measure { always: bool },
}

/// Launches the kernels of one force term.
pub struct Queue<'a> {
    launcher: &'a Launcher<'a>,
    kernels: &'a TermKernels,
    pub stage: Stage,
    /// The particles of the rank, with its ghosts.
    pub count: usize,
}

impl Queue<'_> {
    /// Launches the term's pass with at least so many threads, unless the stage is the rebuild.
    pub fn pass(&self, threads: usize) -> Result<()> {
        let (kernel, argument) = match self.stage {
            Stage::Rebuild => return Ok(()),
            Stage::Step(k) => (&self.kernels.pass[0], k),
            Stage::Measure { always } => (&self.kernels.pass[1], always.into()),
        };
        self.launcher.launch(kernel, [threads.div_ceil(BLOCK), 1, 1], BLOCK, &[Arg::value(&argument)])
    }

    /// Launches one of its [further kernels](Source::kernels), with the world and up to four more arguments.
    ///
    /// # Safety
    ///
    /// The kernel begins with `wait_for_previous_kernel`, takes these arguments, and stays within its arrays.
    pub unsafe fn launch(&self, kernel: usize, threads: usize, more: &[Arg<'_>]) -> Result<()> {
        self.launcher.launch(&self.kernels.more[kernel], [threads.div_ceil(BLOCK), 1, 1], BLOCK, more)
    }
}

pub struct Kernels {
    pub source: String,
    pub module: Module,
    sort: Vec<Kernel>,
    resolve_bonded_terms: Option<Kernel>,
    cut_bricks: Option<Kernel>,
    build_list: Kernel,
    step: Kernel,
    check_fast_particles: Option<Kernel>,
    terms: Vec<TermKernels>,
    set_control: Kernel,
    finish_round: Kernel,
    measure_pairs: Kernel,
    tally: Kernel,
    /// Those of g(r): for the rank's own pairs, and for those across ranks.
    count_pairs: Vec<Kernel>,
    /// The kick and the drift of a coupled step.
    coupled: Vec<Kernel>,
    locate: Kernel,
    transfers: Vec<Kernel>,
    mark_shared: Kernel,
    mark_bricks: Option<Kernel>,
    listed: Vec<Kernel>,
    list_for_ranks: Kernel,
    fill_id_table: Kernel,
    list_missing_partners: Kernel,
    find_local_indices: Kernel,
    side: usize,
    plain_team: u32,
}

impl Kernels {
    pub fn new(
        gpu: &Gpu,
        Program { text, terms, .. }: &Program,
        model: &Model,
        space: &Space,
        bricks: Option<&Bricks>,
        is_split: bool,
    ) -> Result<Self> {
        let module = gpu.compile("particles", text)?;
        let all = |names: &[&str]| names.iter().map(|name| module.kernel(name)).collect::<Result<Vec<_>>>();
        // SAFETY: each kernel of a round begins with `wait_for_previous_kernel`.
        let in_round = |name: &str| unsafe { module.kernel(name)?.starting_early() };
        let all_in_round =
            |names: &[&str]| names.iter().map(|name| in_round(name)).collect::<Result<Vec<_>>>();
        let mut count_pairs = all_in_round(if model.counts_pairs { &["count_pairs"] } else { &[] })?;
        count_pairs.extend(all(if model.counts_pairs && is_split { &["count_pairs_across"] } else { &[] })?);
        let staging = |name| in_round(name)?.with_shared_bytes(bricks.map_or(0, Bricks::step_bytes));
        let of_term = |&Source { name, pass, kernels, .. }: &Source| -> Result<_> {
            let stages = pass.iter().flat_map(|_| ["step", "measure"]);
            let pass = stages.map(|stage| in_round(&format!("{stage}_{name}"))).collect::<Result<_>>()?;
            Ok(TermKernels { pass, more: all_in_round(kernels)? })
        };
        Ok(Self {
            source: text.clone(),
            sort: all_in_round(&["count_slots", "total_chunks", "scan_chunks", "list_ids", "permute"])?,
            resolve_bonded_terms: (model.bonded_term_capacity() > 0)
                .then(|| in_round("resolve_bonded_terms"))
                .transpose()?,
            cut_bricks: bricks.map(|_| in_round("cut_bricks")).transpose()?,
            build_list: in_round("build_list")?,
            step: staging("step")?,
            check_fast_particles: checks_fast_particles(model, space, is_split)
                .then(|| in_round("check_fast_particles"))
                .transpose()?,
            terms: terms.iter().map(of_term).collect::<Result<_>>()?,
            set_control: module.kernel("set_control")?,
            finish_round: in_round("finish_round")?,
            measure_pairs: staging("measure_pairs")?,
            tally: in_round("tally")?,
            count_pairs,
            coupled: all(if model.is_immersed { &["kick", "drift"] } else { &[] })?,
            locate: module.kernel("locate")?,
            transfers: all(&[
                "unpack_particles",
                "unpack_positions",
                "pack_particles",
                "pack_forces",
                "unpack_ghost_positions",
                "pack_bonded_terms",
                "unpack_ghosts",
            ])?,
            mark_shared: module.kernel("mark_shared")?,
            mark_bricks: bricks.map(|_| module.kernel("mark_bricks")).transpose()?,
            listed: all(&[
                "pack_ghost_positions",
                "pack_migrants",
                "unpack_migrants",
                "reindex",
                "pack_ghosts",
            ])?,
            list_for_ranks: module.kernel("list_for_ranks")?,
            fill_id_table: module.kernel("fill_id_table")?,
            list_missing_partners: module.kernel("list_missing_partners")?,
            find_local_indices: module.kernel("find_local_indices")?,
            side: bricks.map_or(1, |bricks| bricks.side),
            plain_team: if bricks.is_some() { 1 } else { plain_team(model, space) as u32 },
            module,
        })
    }

    /// Gives the build so much shared memory, if the card has it.
    pub fn fit_build(&mut self, bytes: usize) -> bool {
        self.build_list.with_shared_bytes(bytes).map(|kernel| self.build_list = kernel).is_ok()
    }
}

/// What a round needs to measure at a stop.
#[derive(Clone, Copy)]
pub struct Measuring {
    /// The address of room for the sums of [`tally_blocks`].
    parts: u64,
    counting: Option<PairCounting>,
}

impl Measuring {
    /// # Safety
    ///
    /// There is such room at `parts`, and for a histogram of each stop that counts pairs.
    pub unsafe fn new(parts: u64, counting: Option<PairCounting>) -> Self {
        Self { parts, counting }
    }
}

/// Kernels with the world that they may be launched on.
pub struct Launcher<'a> {
    kernels: &'a Kernels,
    terms: &'a [Box<dyn ForceTerm>],
    world: &'a World,
}

impl<'a> Launcher<'a> {
    /// # Safety
    ///
    /// The kernels were compiled for these terms and this world, whose arrays are alive, have the sizes of
    /// [`sizes`](super::traversal::sizes), and hold bonded terms and types within their bounds.
    pub unsafe fn new(kernels: &'a Kernels, terms: &'a [Box<dyn ForceTerm>], world: &'a World) -> Self {
        Self { kernels, terms, world }
    }

    fn launch(&self, kernel: &Kernel, grid: [usize; 3], threads: usize, more: &[Arg<'_>]) -> Result<()> {
        let mut arguments = [Arg::value(self.world); 5];
        arguments[1..=more.len()].copy_from_slice(more);
        // SAFETY: `new` vouches for the world, and each method below for what it adds.
        unsafe { kernel.launch(grid, threads, &arguments[..=more.len()]) }
    }

    fn each(count: u32) -> [usize; 3] {
        [(count as usize).div_ceil(BLOCK), 1, 1]
    }

    /// The blocks of the traversal.
    fn blocks(&self) -> [usize; 3] {
        match self.kernels.cut_bricks {
            Some(_) => [self.world.list_capacity.bricks as usize, 1, 1],
            None => Self::each(self.world.count * self.kernels.plain_team),
        }
    }

    fn queue_terms(&self, stage: Stage) -> Result<()> {
        let (mut all, count) = (self.terms.iter().zip(&self.kernels.terms), self.world.count as usize);
        all.try_for_each(|(term, kernels)| term.queue(&Queue { launcher: self, kernels, stage, count }))
    }

    /// Fills the force buffer for the next kernel: `always`, or only at a stop.
    fn measure_forces(&self, always: bool) -> Result<()> {
        self.launch(&self.kernels.measure_pairs, self.blocks(), BLOCK, &[Arg::value(&u32::from(always))])?;
        self.queue_terms(Stage::Measure { always })
    }

    /// A rebuild, if one is due and `may_rebuild`; with `measuring`, the stop that may have been reached; and at most
    /// so many steps.
    pub fn round(&self, may_rebuild: bool, measuring: Option<Measuring>, steps: u32) -> Result<()> {
        let (kernels, particles, entries) =
            (self.kernels, Self::each(self.world.count), Self::each(self.world.entries));
        if may_rebuild {
            let chunks = [(self.world.grid.slots as usize + 1).div_ceil(SCAN_CHUNK), 1, 1];
            let teams = Self::each(self.world.entries * kernels.plain_team);
            // A lone chunk needs no total of those before it.
            let totals = [if chunks[0] > 1 { chunks[0] } else { 0 }, 1, 1];
            for (kernel, grid) in kernels.sort.iter().zip([entries, totals, chunks, entries, teams]) {
                self.launch(kernel, grid, BLOCK, &[])?;
            }
            kernels
                .resolve_bonded_terms
                .iter()
                .try_for_each(|kernel| self.launch(kernel, particles, BLOCK, &[]))?;
            let [x, y, z] = self.world.grid.bins.map(|bins| bins as usize);
            let columns = [x.div_ceil(SECTION), y.div_ceil(kernels.side), z.div_ceil(kernels.side)];
            kernels.cut_bricks.iter().try_for_each(|kernel| self.launch(kernel, columns, BLOCK, &[]))?;
            self.launch(&kernels.build_list, self.blocks(), BLOCK, &[])?;
            self.queue_terms(Stage::Rebuild)?;
        }
        if let Some(Measuring { parts, counting }) = measuring {
            self.measure_forces(false)?;
            // SAFETY: `Measuring::new` vouches for the histograms, and a stop has a fresh list.
            counting.iter().try_for_each(|job| unsafe { self.count_pairs(job, false) })?;
            self.launch(
                &kernels.tally,
                [tally_blocks(self.world.count as usize), 1, 1],
                BLOCK,
                &[Arg::value(&parts)],
            )?;
        }
        (0..steps).try_for_each(|k| self.step(k, Zone::Whole))?;
        self.finish_round(steps)
    }

    /// Step `k` of a round. A zone other than the whole needs the shared particles marked, and the boundary goes first.
    pub fn step(&self, k: u32, zone: Zone) -> Result<()> {
        if zone != Zone::Interior {
            self.queue_terms(Stage::Step(k))?;
        }
        self.launch(&self.kernels.step, self.blocks(), BLOCK, &[Arg::value(&k), Arg::value(&(zone as u32))])?;
        let blocks = [(self.world.count as usize).div_ceil(PARTICLES_FOR_A_CHECKING_BLOCK), 1, 1];
        self.kernels
            .check_fast_particles
            .iter()
            .try_for_each(|kernel| self.launch(kernel, blocks, BLOCK, &[Arg::value(&k)]))
    }

    /// Works out the forces on a fresh list, and fills a record for each particle.
    pub fn kick(&self, records: &Buffer<Kinematics>) -> Result<()> {
        assert!(records.len() >= self.world.count as usize);
        self.measure_forces(true)?;
        self.launch(&self.kernels.coupled[0], Self::each(self.world.count), BLOCK, &[Arg::of(records)])
    }

    /// Takes a round's first step as such records say.
    pub fn drift(&self, records: &Buffer<Kinematics>) -> Result<()> {
        assert!(records.len() >= self.world.count as usize);
        self.launch(&self.kernels.coupled[1], Self::each(self.world.count), BLOCK, &[Arg::of(records)])
    }

    /// Queues a new control block.
    pub fn set_control(&self, control: &Control) -> Result<()> {
        self.launch(&self.kernels.set_control, [1; 3], BLOCK, &[Arg::value(control)])
    }

    /// Ends a round of so many steps.
    pub fn finish_round(&self, steps: u32) -> Result<()> {
        self.launch(&self.kernels.finish_round, [1; 3], 1, &[Arg::value(&steps)])
    }

    /// # Safety
    ///
    /// `local_indices` is the address of so many local indices of located particles.
    pub unsafe fn mark_shared(&self, local_indices: u64, count: usize) -> Result<()> {
        let count = count as u32;
        let arguments = [Arg::value(&local_indices), Arg::value(&count)];
        self.launch(&self.kernels.mark_shared, Self::each(count), BLOCK, &arguments)?;
        self.kernels.mark_bricks.iter().try_for_each(|kernel| self.launch(kernel, self.blocks(), BLOCK, &[]))
    }

    pub fn locate(&self) -> Result<()> {
        self.launch(&self.kernels.locate, Self::each(self.world.count), BLOCK, &[])
    }

    /// # Safety
    ///
    /// There is a counter for each rank at `counters`. `local_indices` is 0, or has room wherever the counters will
    /// pass.
    pub unsafe fn list_for_ranks(
        &self,
        blocks: &Blocks,
        width: f64,
        counters: u64,
        local_indices: u64,
    ) -> Result<()> {
        let arguments =
            [Arg::value(blocks), Arg::value(&width), Arg::value(&counters), Arg::value(&local_indices)];
        self.launch(&self.kernels.list_for_ranks, Self::each(self.world.entries), BLOCK, &arguments)
    }

    /// The id table must have been cleared.
    pub fn fill_id_table(&self) -> Result<()> {
        self.launch(&self.kernels.fill_id_table, Self::each(self.world.entries), BLOCK, &[])
    }

    /// # Safety
    ///
    /// The id table has been filled, and there is a counter at `counter`. `ids` is 0, or has room wherever that will
    /// pass.
    pub unsafe fn list_missing_partners(&self, counter: u64, ids: u64) -> Result<()> {
        let arguments = [Arg::value(&counter), Arg::value(&ids)];
        self.launch(&self.kernels.list_missing_partners, Self::each(self.world.owned), BLOCK, &arguments)
    }

    /// # Safety
    ///
    /// The id table has been filled, and `ids` is the address of so many.
    pub unsafe fn find_local_indices(&self, ids: u64, count: usize) -> Result<()> {
        let count = count as u32;
        self.launch(
            &self.kernels.find_local_indices,
            Self::each(count),
            BLOCK,
            &[Arg::value(&ids), Arg::value(&count)],
        )
    }

    /// Counts the pairs of the rank's own particles: `always`, or only at a stop that asks for it.
    ///
    /// # Safety
    ///
    /// The list is then fresh, the job has one class or one for each type, and its counts have room.
    pub unsafe fn count_pairs(&self, job: &PairCounting, always: bool) -> Result<()> {
        let kernel = self.kernels.count_pairs[0].with_shared_bytes(4 * job.shared_counters as usize)?;
        let (blocks, always) = (Self::each(self.world.count * job.team), u32::from(always));
        self.launch(&kernel, blocks, BLOCK, &[Arg::value(job), Arg::value(&always)])
    }

    /// # Safety
    ///
    /// As for [`count_pairs`](Self::count_pairs), and `ghosts` is the address of so many.
    pub unsafe fn count_pairs_across(&self, job: &PairCounting, ghosts: u64, count: usize) -> Result<()> {
        let (kernel, count) =
            (self.kernels.count_pairs[1].with_shared_bytes(4 * job.shared_counters as usize)?, count as u32);
        self.launch(
            &kernel,
            Self::each(count * job.team),
            BLOCK,
            &[Arg::value(job), Arg::value(&ghosts), Arg::value(&count)],
        )
    }

    /// # Safety
    ///
    /// The particles exist and, unless they are being unpacked, have been located. There is room for as many of the
    /// kernel's records at `piece`.
    pub unsafe fn transfer(&self, kernel: Transfer, piece: u64, first: usize, count: usize) -> Result<()> {
        let (first, count) = (first as u32, count as u32);
        let arguments = [Arg::value(&piece), Arg::value(&first), Arg::value(&count)];
        self.launch(&self.kernels.transfers[kernel as usize], Self::each(count), BLOCK, &arguments)
    }

    /// # Safety
    ///
    /// As for [`transfer`](Self::transfer), with `local_indices` the address of so many.
    pub unsafe fn transfer_listed(
        &self,
        kernel: Listed,
        piece: u64,
        local_indices: u64,
        count: usize,
    ) -> Result<()> {
        let count = count as u32;
        let arguments = [Arg::value(&piece), Arg::value(&local_indices), Arg::value(&count)];
        self.launch(&self.kernels.listed[kernel as usize], Self::each(count), BLOCK, &arguments)
    }
}
