//! The CPU engine: one set of populations, streamed in place, several steps to a pass.

mod averages;
mod face_flux;
mod force_rows;
mod heat;
mod kernels;
mod layout;
mod links;
mod listed;
mod observe;
mod schedule;
mod sponge;
mod transport;

pub use heat::CpuHeat;

use crate::averages::Averages;
use crate::case::{Case, Forcing};
use crate::collision::{CONSTANTS, TOTALS, equilibrium, pushed, unit};
use crate::engine::{Engine, Flow, Measurement, Problem, line_of};
use crate::face_flux::{Crossing, crossings};
use crate::force_field::ForceLayout;
use crate::geometry::timeline::uniform_force;
use crate::heat::shares::Shares;
use crate::lattice::{C, MOST, opposite};
use crate::noise::Amplitudes;
use kernels::{Force, Kernels, RowNoise, Task};
use layout::{Populations, Row, StepParity, Strides};
use links::{RowRules, Scratch};
use pentad_core::Result;
use pentad_core::backend::Cpu;
use pentad_core::device_array::DeviceArray;
use pentad_core::field::CellList;
use pentad_core::grid::Region;
use pentad_core::number::{Float, Storage};
use rayon::prelude::*;
use schedule::Schedule;
use sponge::Layers;
use std::ops::Range;
use std::sync::Arc;

/// The steps of a pass, unless the case or the threads ask for fewer.
const DEPTH: usize = 8;

/// The cache that one thread's tile should fit in.
const TILE_BYTES: usize = 4 << 20;

/// Samples that lie at most so many steps apart are summed in the step before them, while each row is in the cache.
const FREQUENT: u64 = 2 * DEPTH as u64;

fn strides(case: &Case, size: [usize; 3]) -> Strides {
    Strides::new(size, case.frame.periodic, case.frame.lattice.velocities(), case.storage.bytes())
}

fn force_layout(case: &Case, size: [usize; 3]) -> ForceLayout {
    ForceLayout::new(case, size, [layout::PAD, strides(case, size).pitch], 1)
}

/// The rows whose totals a step may keep.
fn tallied_rows(case: &Case, size: [usize; 3]) -> usize {
    if case.measure_every <= FREQUENT { size[1] * size[2] } else { 0 }
}

/// The bytes of the populations of a block, of any force field and of the rows' totals.
pub fn memory(case: &Case, size: [usize; 3]) -> u64 {
    let (element, totals) =
        (case.storage.bytes(), tallied_rows(case, size) * size_of::<([f64; TOTALS], usize)>());
    (strides(case, size).len * element + force_layout(case, size).len * element.max(4) + totals) as u64
}

/// The state and the means to step it, which all threads share.
struct SharedState<S: Storage> {
    problem: Arc<Problem>,
    level: fearless_simd::Level,
    kernels: Kernels<S>,
    constants: [S::Float; CONSTANTS],
    /// The magic parameter and the table of a viscosity that depends on the shear rate.
    rheology: Option<(S::Float, Vec<S::Float>)>,
    sponge: Option<Layers<S>>,
    amplitudes: Amplitudes<S::Float>,
    /// The global x of each cell of a row, and of its padding.
    global_xs: Vec<u32>,
    row_rules: Vec<RowRules<S>>,
    crossings: Vec<Crossing>,
    /// What a temperature needs of them.
    shares: Option<Shares<S::Float>>,
    scratch: Scratch<S::Float>,
    populations: Populations<S>,
    /// The turn of the last step.
    turn: StepParity,
    /// The force in the last step, if it is uniform.
    uniform: [S::Float; 3],
    /// The force in the steps of the last pass, if it is not.
    field: Vec<S::Float>,
    force_layout: ForceLayout,
    /// The totals of each row, if samples are [`FREQUENT`].
    row_totals: Scratch<[f64; TOTALS]>,
}

impl<S: Storage> SharedState<S> {
    fn row_number(&self, [y, z]: [usize; 2]) -> usize {
        z * self.problem.geometry.size[1] + y
    }

    fn rules(&self, row: [usize; 2]) -> &RowRules<S> {
        &self.row_rules[self.problem.geometry.rows[self.row_number(row)] as usize]
    }

    fn force(&self, row: [usize; 2], uniform: [S::Float; 3]) -> Force<'_, S::Float> {
        self.force_before(0, row, uniform)
    }

    /// The force on a row in the step that `later` more of its pass follow.
    #[inline(always)]
    fn force_before(&self, later: usize, row: [usize; 2], uniform: [S::Float; 3]) -> Force<'_, S::Float> {
        if self.field.is_empty() {
            return Force::Uniform(uniform);
        }
        Force::Field(self.force_layout.components.each_ref().map(|part| &self.field[part.row(later, row)]))
    }

    /// Prepares the links of a row that has collided in this turn for the next.
    ///
    /// # Safety
    /// No other thread may be stepping the row or its neighbours.
    #[inline(always)]
    unsafe fn finish(&self, turn: StepParity, [y, z]: [usize; 2]) {
        let rows = [self.populations.row(turn, [y, z]), self.populations.row(turn.after(1), [y, z])];
        let beside = |q, x, step| {
            let [x, y, z] = self.problem.geometry.neighbour([x, y, z], step);
            self.populations.row(turn.after(1), [y, z]).address(q, x)
        };
        let scratch = self.scratch.row(self.row_number([y, z]));
        // SAFETY: the rules and the scratch are this row's, and the caller keeps other threads away.
        unsafe { self.rules([y, z]).finish(self.problem.lattice(), rows, scratch, beside) };
    }

    /// Takes a row through the step `level` of a pass, whose numbers are `timed`.
    ///
    /// # Safety
    /// The row's neighbours must have taken `level` or `level + 1` steps, and no other thread may be at them.
    #[inline(always)]
    unsafe fn step_row(&self, level: usize, row: [usize; 2], timed: &[S::Float], force: Force<'_, S::Float>) {
        let (rules, turn) = (self.rules(row), self.turn.after(level + 1));
        let (now, other) = (self.populations.row(turn, row), self.populations.row(turn.after(1), row));
        let task = Task { row: now, spans: &rules.spans, force };
        let Problem { case, block, geometry, .. } = &*self.problem;
        let switch = geometry.switch.map_or(Float::from_f64(1.0), |place| timed[place]);
        let scratch = self.scratch.row(self.row_number(row));
        // SAFETY: the rules are this row's, and the caller keeps other threads away.
        unsafe {
            rules.begin(self.problem.lattice(), [other, now], scratch, (timed, switch), task.force);
            match &self.rheology {
                Some((magic, table)) => (self.kernels.collide_sheared)(self.level, &task, *magic, table),
                None => (self.kernels.collide)(self.level, &task, &self.constants),
            }
            if let Some(layers) = &self.sponge {
                layers.absorb(row, geometry.pattern(row), now);
            }
            if let Some((noise, place)) = case.noise.as_ref().zip(geometry.step) {
                let noise = RowNoise {
                    key: &noise.key,
                    amplitudes: &self.amplitudes,
                    xs: &self.global_xs,
                    row: [1, 2].map(|axis| block.to_global(axis, row[axis - 1]) as u32),
                    step: [0, 1].map(|part| timed[place + part].to_f64() as u32),
                };
                (self.kernels.fluctuate)(self.level, &task, &noise);
            }
            self.finish(turn, row);
        }
    }

    /// Replaces the populations of a region's fluid cells. `write` is given each run of them: the addresses
    /// and the force of its row, its range along x, and the number of its first cell in the region.
    fn overwrite(
        &mut self,
        region: Region,
        write: impl Fn(Row<'_, S>, Force<'_, S::Float>, Range<usize>, usize) + Sync,
    ) {
        let this = &*self;
        (0..region.rows()).into_par_iter().for_each(|number| {
            let row = region.row(number);
            let now = this.populations.row(this.turn, row);
            for span in this.problem.geometry.pattern(row).fluid_in(region.range(0)) {
                let first = number * region.size[0] + span.start - region.start[0];
                write(now, this.force(row, this.uniform), span, first);
            }
            // SAFETY: no row is stepping, and no other row writes or reads what `finish` writes.
            unsafe { this.finish(this.turn, row) };
        });
    }
}

/// A block of fluid on the CPU.
pub struct CpuEngine<S: Storage> {
    cpu: Cpu,
    /// As many threads as a phase has tasks.
    team: Cpu,
    shared: SharedState<S>,
    schedule: Schedule,
    step: u64,
    /// Whether the first phase of a pass is done, and the others are not.
    is_begun: bool,
    /// Whether the last step has left the totals of the rows for a measurement.
    has_totals: bool,
    /// The timeline's row for each step of a pass.
    table: Vec<S::Float>,
    partial_totals: Vec<[f64; TOTALS]>,
}

impl<S: Storage> CpuEngine<S> {
    /// Allocates a fluid at rest.
    pub fn new(problem: Arc<Problem>, cpu: Cpu) -> Result<Self> {
        let (case, geometry, lattice) = (&problem.case, &problem.geometry, problem.lattice());
        let (size, velocities) = (geometry.size, lattice.velocities());
        let (pitch, force_layout) = (strides(case, size).pitch, force_layout(case, size));
        let deepest = problem.deepest(&force_layout);
        let fitting = || Schedule::fitting_depth(size, cpu.threads(), DEPTH.min(deepest));
        let depth = case.tuning.steps_per_pass.unwrap_or_else(fitting).min(deepest);
        let tile = (TILE_BYTES / (pitch * velocities * size_of::<S>() * (depth + 2))).max(4);
        let schedule = Schedule::new(
            size,
            geometry.wraps,
            problem.halos(),
            cpu.threads(),
            depth,
            case.tuning.tile.map_or(tile, |tile| tile[1]),
        );

        let kernels = Kernels::new(lattice, case.collision, case.is_forced(), cpu.level);
        let rules = |pattern| RowRules::new(&problem, pattern, kernels.width);
        let row_rules: Vec<_> = cpu.pool.install(|| geometry.patterns.par_iter().map(rules).collect());
        let shared = SharedState {
            scratch: Scratch::new(geometry.rows.iter().map(|&pattern| row_rules[pattern as usize].scratch)),
            row_rules,
            crossings: crossings(problem.lattice()),
            shares: case.heat.as_ref().map(|_| cpu.pool.install(|| Shares::new(&problem, unit::<S>()))),
            level: cpu.level,
            kernels,
            constants: case.collision_constants(),
            rheology: case
                .sheared_magic()
                .map(Float::from_f64)
                .zip(case.rheology.as_ref().map(|it| it.table())),
            sponge: Layers::new(&problem),
            amplitudes: problem.amplitudes::<S>(),
            global_xs: (0..pitch + layout::PAD).map(|x| problem.block.to_global(0, x) as u32).collect(),
            populations: Populations::new(size, geometry.wraps, velocities)?,
            turn: StepParity::Home,
            uniform: Default::default(),
            field: vec![S::Float::default(); force_layout.len],
            force_layout,
            row_totals: Scratch::new(std::iter::repeat_n(1, tallied_rows(case, size))),
            problem: Arc::clone(&problem),
        };
        let table = vec![S::Float::default(); depth * geometry.timeline.len()];
        let partial_totals = vec![[0.0; TOTALS]; observe::groups(&problem)];
        let team = cpu.with_at_most(schedule.phases.iter().map(Vec::len).max().unwrap_or(1))?;
        let mut engine = Self {
            cpu,
            team,
            shared,
            schedule,
            step: 0,
            is_begun: false,
            has_totals: false,
            table,
            partial_totals,
        };
        engine.cpu.pool.clone().install(|| {
            engine.update_force(true, 1);
            engine.touch();
        });
        Ok(engine)
    }

    /// Zeros each row from the task that will step it, which places its pages near that thread.
    fn touch(&mut self) {
        let (shared, lattice) = (&self.shared, self.shared.problem.lattice());
        let each_row = |work: &(dyn Fn([usize; 2]) + Sync)| {
            let run = |task: &schedule::Task| task.run(1, |_, row| work(row));
            self.schedule.phases.iter().for_each(|tasks| tasks.par_iter().with_max_len(1).for_each(run));
        };
        each_row(&|row| {
            let (home, length) =
                (shared.populations.row(StepParity::Home, row), shared.problem.geometry.size[0]);
            // SAFETY: these are the row's own slots, and one task has the row.
            (0..lattice.velocities()).for_each(|q| unsafe { home.address(q, 0).write_bytes(0, length) });
        });
        // SAFETY: no row is stepping, and no other row writes or reads what `finish` writes.
        each_row(&|row| unsafe { shared.finish(shared.turn, row) });
    }

    /// Works out the force for so many steps up to the current one: all of it, or what changes in time.
    fn update_force(&mut self, all: bool, steps: usize) {
        let (SharedState { problem, level, uniform, field, force_layout, .. }, step) =
            (&mut self.shared, self.step);
        *uniform = uniform_force(&problem.case, unit::<S>(), step);
        let components = force_layout.components.iter().enumerate();
        for (axis, part) in components.filter(|(_, part)| part.pitch > 0 && (all || part.is_timed)) {
            force_rows::fill::<S>(
                *level,
                problem,
                (axis, part),
                step,
                &mut field[part.start..][..steps * part.step_len()],
            );
        }
    }

    /// The threads that step and measure. A coupling's own would lose more by handing each step to others.
    fn workers(&self) -> Arc<rayon::ThreadPool> {
        let is_in_pool = self.cpu.pool.current_thread_index().is_some();
        Arc::clone(if is_in_pool { &self.cpu.pool } else { &self.team.pool })
    }

    /// The depth of the first pass of so many steps. Passes of nearly equal depth use the cache better than
    /// deep ones and a shallow last.
    fn first_depth(&self, steps: u64) -> usize {
        steps.div_ceil(steps.div_ceil(self.schedule.depth as u64)) as usize
    }

    /// Counts the steps of a pass, and works out the numbers that change with them.
    fn prepare(&mut self, depth: usize) {
        let first = self.step + 1;
        self.step += depth as u64;
        self.update_force(false, depth);
        let (problem, timeline) = (&self.shared.problem, &self.shared.problem.geometry.timeline);
        let width = timeline.len();
        if width > 0 {
            let rows = self.table[..depth * width].par_chunks_mut(width).with_min_len(1 + 4096 / width);
            rows.enumerate().for_each(|(level, row)| timeline.fill(&problem.case, first + level as u64, row));
        }
    }

    /// Runs some phases of the pass that was prepared. If it `tallies`, its last step keeps the totals of each row.
    fn run(&self, depth: usize, phases: &[Vec<schedule::Task>], tallies: bool) {
        let (shared, problem) = (&self.shared, &self.shared.problem);
        let (width, timed_force) =
            (problem.geometry.timeline.len(), problem.case.forcing() == Forcing::Timed);
        for tasks in phases {
            tasks.par_iter().with_max_len(1).for_each(|task| {
                task.run(depth, |level, row| {
                    let timed = &self.table[level * width..][..width];
                    let uniform = if timed_force { [timed[0], timed[1], timed[2]] } else { shared.uniform };
                    let force = shared.force_before(depth - 1 - level, row, uniform);
                    // SAFETY: the schedule gives rows in a valid order, and keeps a phase's tasks apart. Every row has
                    // room for its totals if a pass tallies.
                    unsafe {
                        shared.step_row(level, row, timed, force);
                        if tallies && level + 1 == depth {
                            *shared.row_totals.row(shared.row_number(row)) =
                                shared.tally(shared.turn.after(depth), row, force);
                        }
                    }
                });
            });
        }
    }

    /// Takes steps. If it `tallies`, the last keeps the totals of each row.
    fn take_steps(&mut self, mut steps: u64, tallies: bool) {
        self.has_totals = tallies && steps > 0;
        self.workers().install(|| {
            while steps > 0 {
                let (depth, is_begun) = (self.first_depth(steps), std::mem::take(&mut self.is_begun));
                if !is_begun {
                    self.prepare(depth);
                }
                steps -= depth as u64;
                self.run(depth, &self.schedule.phases[is_begun.into()..], tallies && steps == 0);
                self.shared.turn = self.shared.turn.after(depth);
            }
        });
    }
}

impl<S: Storage> Engine<S> for CpuEngine<S> {
    fn depth(&self) -> usize {
        self.schedule.depth
    }

    fn set_step(&mut self, step: u64) -> Result<()> {
        self.step = step;
        self.cpu.pool.clone().install(|| self.update_force(false, 1));
        Ok(())
    }

    fn begin(&mut self, steps: u64) -> Result<()> {
        if self.schedule.has_core {
            let depth = self.first_depth(steps);
            self.is_begun = true;
            self.cpu.pool.clone().install(|| {
                self.prepare(depth);
                self.run(depth, &self.schedule.phases[..1], false);
            });
        }
        Ok(())
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        self.take_steps(steps, false);
        Ok(())
    }

    fn advance_to_sample(&mut self, steps: u64) -> Result<()> {
        let Problem { case, geometry, .. } = &*self.shared.problem;
        self.take_steps(steps, tallied_rows(case, geometry.size) > 0);
        Ok(())
    }

    fn advance_and_average(&mut self, steps: u64, averages: &mut Averages<S::Float>) -> Result<()> {
        self.advance(steps)?;
        self.workers().install(|| self.shared.add_sample(averages));
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        Ok(())
    }

    fn read(&mut self, region: Region, populations: &mut [S]) -> Result<()> {
        self.cpu.pool.install(|| self.shared.read(region, populations));
        Ok(())
    }

    fn write(&mut self, region: Region, populations: &[S]) -> Result<()> {
        let velocities = self.shared.problem.lattice().velocities();
        let copy = |row: Row<'_, S>, _: Force<'_, _>, span: Range<usize>, first: usize| {
            let values = &populations[first * velocities..][..span.len() * velocities];
            // SAFETY: these addresses belong to these fluid cells alone.
            unsafe { row.copy_in(span.start, velocities, values) };
        };
        self.cpu.pool.install(|| self.shared.overwrite(region, copy));
        Ok(())
    }

    fn pack(&mut self, region: Region, message: &mut DeviceArray<S>) -> Result<()> {
        self.read(region, message.host_mut())
    }

    fn unpack(&mut self, region: Region, message: &DeviceArray<S>) -> Result<()> {
        self.write(region, message.host())
    }

    fn read_flow(&mut self, region: Region, flow: &mut [Flow<S>]) -> Result<()> {
        self.cpu.pool.install(|| self.shared.read_flow(region, flow));
        Ok(())
    }

    fn write_flow(&mut self, region: Region, flow: &[Flow<S>]) -> Result<()> {
        let lattice = self.shared.problem.lattice();
        let relax = |row: Row<'_, S>, force: Force<'_, _>, span: Range<usize>, first: usize| {
            for (x, &flow) in span.zip(&flow[first..]) {
                let mut f = [S::Float::default(); MOST];
                equilibrium(lattice, unit::<S>(), force.at(x), flow, &mut f);
                for (q, &f) in f[..lattice.velocities()].iter().enumerate() {
                    // SAFETY: the address belongs to this fluid cell alone.
                    unsafe { *row.address(opposite(q), x) = S::narrow(f) };
                }
            }
        };
        self.cpu.pool.install(|| self.shared.overwrite(region, relax));
        Ok(())
    }

    fn read_listed_flow(&mut self, cells: &CellList, flow: &mut DeviceArray<[f64; 4]>) -> Result<()> {
        self.cpu.pool.install(|| self.shared.read_listed_flow(cells.host(), flow.host_mut()));
        Ok(())
    }

    fn read_listed_fluxes(&mut self, cells: &CellList, fluxes: &mut DeviceArray<[f64; 4]>) -> Result<()> {
        self.cpu.pool.install(|| self.shared.read_listed_fluxes(cells.host(), fluxes.host_mut()));
        Ok(())
    }

    fn add_listed_momentum(&mut self, cells: &CellList, momenta: &DeviceArray<[i64; 4]>) -> Result<()> {
        self.cpu.pool.install(|| self.shared.add_listed_momentum(cells.host(), momenta.host()));
        Ok(())
    }

    fn read_transport(&mut self, transport: &mut DeviceArray<S::Float>) -> Result<()> {
        self.workers().install(|| self.shared.read_transport(transport.host_mut()));
        Ok(())
    }

    fn set_buoyancy(&mut self, temperatures: &DeviceArray<S::Float>) -> Result<()> {
        self.workers().install(|| self.shared.set_buoyancy(temperatures.host()));
        Ok(())
    }

    fn staggered_sums(&mut self, axis: usize) -> Result<Vec<[f64; 3]>> {
        Ok(self.cpu.pool.install(|| self.shared.staggered_sums(axis)))
    }

    fn add_staggered(&mut self, axis: usize, momenta: &[S::Float]) -> Result<()> {
        let (lattice, whole) =
            (self.shared.problem.lattice(), Region::whole(self.shared.problem.geometry.size));
        let push = |row: Row<'_, S>, _: Force<'_, _>, span: Range<usize>, first: usize| {
            let [y, z] = whole.row(first / whole.size[0]);
            for x in span {
                let momentum = momenta[line_of(whole, axis, [x, y, z])];
                let momentum = if [x, y, z][axis] % 2 == 0 { momentum } else { -momentum };
                for q in (1..lattice.velocities()).filter(|&q| C[q][axis] != 0) {
                    let (population, along) =
                        (row.address(opposite(q), x), if C[q][axis] > 0 { momentum } else { -momentum });
                    // SAFETY: the address belongs to this fluid cell alone.
                    unsafe { *population = S::narrow(pushed(lattice, q, (*population).widen(), along)) };
                }
            }
        };
        self.cpu.pool.install(|| self.shared.overwrite(whole, push));
        Ok(())
    }

    fn measure(&mut self, measurement: &mut Measurement) -> Result<()> {
        let has_totals = std::mem::take(&mut self.has_totals);
        self.workers().install(|| self.shared.measure(&mut self.partial_totals, has_totals, measurement));
        Ok(())
    }
}
