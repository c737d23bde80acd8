//! The CPU engine: one set of populations, streamed in place, several steps to a pass.

mod face_flux;
mod kernels;
mod layout;
mod links;
mod listed;
mod observe;
mod schedule;

use crate::case::Forcing;
use crate::collision::{CONSTANTS, TOTALS, equilibrium, pushed, unit};
use crate::engine::{Engine, Flow, Measurement, Problem, line_of};
use crate::face_flux::{Crossing, crossings};
use crate::geometry::timeline::uniform_force;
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
use std::ops::Range;
use std::sync::Arc;

/// The steps of a pass, unless the case or the threads ask for fewer.
const DEPTH: usize = 8;

/// The cache that one thread's tile should fit in.
const TILE_BYTES: usize = 4 << 20;

/// The bytes of the populations and of any force field of a block.
pub fn memory(
    size: [usize; 3],
    wraps: [bool; 3],
    velocities: usize,
    element: usize,
    forcing: Forcing,
) -> u64 {
    let strides = Strides::new(size, wraps, velocities, element);
    let force = if forcing.is_field() { 3 * strides.pitch * size[1] * size[2] * element.max(4) } else { 0 };
    (strides.len * element + force) as u64
}

/// The state and the means to step it, which all threads share.
struct SharedState<S: Storage> {
    problem: Arc<Problem>,
    level: fearless_simd::Level,
    kernels: Kernels<S>,
    constants: [S::Float; CONSTANTS],
    amplitudes: Amplitudes<S::Float>,
    /// The global x of each cell of a row, and of its padding.
    global_xs: Vec<u32>,
    row_rules: Vec<RowRules<S>>,
    crossings: Vec<Crossing>,
    scratch: Scratch<S::Float>,
    populations: Populations<S>,
    /// The turn of the last step.
    turn: StepParity,
    /// The force in the last step, if it is uniform.
    uniform: [S::Float; 3],
    /// The force in the last step, row by row, if it is not.
    field: Vec<S::Float>,
    pitch: usize,
}

impl<S: Storage> SharedState<S> {
    fn row_number(&self, [y, z]: [usize; 2]) -> usize {
        z * self.problem.geometry.size[1] + y
    }

    fn rules(&self, row: [usize; 2]) -> &RowRules<S> {
        &self.row_rules[self.problem.geometry.rows[self.row_number(row)] as usize]
    }

    fn force(&self, row: [usize; 2], uniform: [S::Float; 3]) -> Force<'_, S::Float> {
        if self.field.is_empty() {
            return Force::Uniform(uniform);
        }
        Force::Field(&self.field[self.row_number(row) * 3 * self.pitch..][..3 * self.pitch])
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
    unsafe fn step_row(&self, level: usize, row: [usize; 2], timed: &[S::Float], uniform: [S::Float; 3]) {
        let (rules, turn) = (self.rules(row), self.turn.after(level + 1));
        let (now, other) = (self.populations.row(turn, row), self.populations.row(turn.after(1), row));
        let task = Task { row: now, spans: &rules.spans, force: self.force(row, uniform) };
        let Problem { case, block, geometry, .. } = &*self.problem;
        let switch = geometry.switch.map_or(Float::from_f64(1.0), |place| timed[place]);
        let scratch = self.scratch.row(self.row_number(row));
        // SAFETY: the rules are this row's, and the caller keeps other threads away.
        unsafe {
            rules.begin(self.problem.lattice(), [other, now], scratch, (timed, switch), task.force);
            (self.kernels.collide)(self.level, &task, &self.constants);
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
    /// The timeline's row for each step of a pass.
    table: Vec<S::Float>,
    partial_totals: Vec<[f64; TOTALS]>,
}

impl<S: Storage> CpuEngine<S> {
    /// Allocates a fluid at rest.
    pub fn new(problem: Arc<Problem>, cpu: Cpu) -> Result<Self> {
        let (case, geometry, lattice) = (&problem.case, &problem.geometry, problem.lattice());
        let (size, velocities) = (geometry.size, lattice.velocities());
        let pitch = Strides::new(size, geometry.wraps, velocities, size_of::<S>()).pitch;
        let fitting = || Schedule::fitting_depth(size, cpu.threads(), DEPTH.min(problem.deepest()));
        let depth = case.tuning.steps_per_pass.unwrap_or_else(fitting).min(problem.deepest());
        let tile = (TILE_BYTES / (pitch * velocities * size_of::<S>() * (depth + 2))).max(4);
        let schedule = Schedule::new(
            size,
            geometry.wraps,
            problem.halos(),
            cpu.threads(),
            depth,
            case.tuning.tile.map_or(tile, |tile| tile[1]),
        );

        let kernels = Kernels::new(lattice, case.settings.collision, case.is_forced(), cpu.level);
        let rules = |pattern| RowRules::new(&problem, pattern, kernels.width);
        let row_rules: Vec<_> = cpu.pool.install(|| geometry.patterns.par_iter().map(rules).collect());
        let field = if case.forcing().is_field() { 3 * pitch * size[1] * size[2] } else { 0 };
        let shared = SharedState {
            scratch: Scratch::new(geometry.rows.iter().map(|&pattern| row_rules[pattern as usize].scratch)),
            row_rules,
            crossings: crossings(problem.lattice()),
            level: cpu.level,
            kernels,
            constants: case.collision_constants(),
            amplitudes: problem.amplitudes::<S>(),
            global_xs: (0..pitch + layout::PAD).map(|x| problem.block.to_global(0, x) as u32).collect(),
            populations: Populations::new(size, geometry.wraps, velocities)?,
            turn: StepParity::Home,
            uniform: Default::default(),
            field: vec![S::Float::default(); field],
            pitch,
            problem: Arc::clone(&problem),
        };
        let table = vec![S::Float::default(); depth * geometry.timeline.len()];
        let partial_totals = vec![[0.0; TOTALS]; observe::groups(&problem)];
        let team = cpu.with_at_most(schedule.phases.iter().map(Vec::len).max().unwrap_or(1))?;
        let mut engine =
            Self { cpu, team, shared, schedule, step: 0, is_begun: false, table, partial_totals };
        engine.cpu.pool.clone().install(|| {
            engine.update_force(true);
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

    /// Works out the force for the current step: all of it, or what changes in time.
    fn update_force(&mut self, all: bool) {
        let (SharedState { problem, uniform, field, pitch, .. }, step) = (&mut self.shared, self.step);
        *uniform = uniform_force(&problem.case, unit::<S>(), step);
        if field.is_empty() || !(all || problem.case.forcing() == Forcing::TimedField) {
            return;
        }
        let (force, pitch) = (&problem.case.force, *pitch);
        let is_due = force.each_ref().map(|part| all || part.timed().is_some());
        let varies = force.each_ref().map(|part| [1, 2].map(|axis| part.varies_along(axis)));
        // Rows that a component does not tell apart are copies of the first.
        let fill = |z: usize, layer: &mut [S::Float], first_layer: &[S::Float]| {
            for number in (0..layer.len() / pitch).filter(|number| is_due[number % 3]) {
                let (y, axis, row) = (number / 3, number % 3, number * pitch..(number + 1) * pitch);
                match varies[axis] {
                    [false, _] if y > 0 => layer.copy_within(axis * pitch..(axis + 1) * pitch, row.start),
                    [_, false] if z > 0 => layer[row.clone()].copy_from_slice(&first_layer[row]),
                    _ => problem.force_row::<S>(step, [y, z], axis, &mut layer[row]),
                }
            }
        };
        let (first, rest) = field.split_at_mut(3 * pitch * problem.geometry.size[1]);
        fill(0, first, &[]);
        rest.par_chunks_mut(first.len()).enumerate().for_each(|(z, layer)| fill(z + 1, layer, first));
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
        self.update_force(false);
        let (problem, timeline) = (&self.shared.problem, &self.shared.problem.geometry.timeline);
        let width = timeline.len();
        if width > 0 {
            let rows = self.table[..depth * width].par_chunks_mut(width).with_min_len(1 + 4096 / width);
            rows.enumerate().for_each(|(level, row)| timeline.fill(&problem.case, first + level as u64, row));
        }
    }

    /// Runs some phases of the pass that was prepared.
    fn run(&self, depth: usize, phases: &[Vec<schedule::Task>]) {
        let (shared, problem) = (&self.shared, &self.shared.problem);
        let (width, timed_force) =
            (problem.geometry.timeline.len(), problem.case.forcing() == Forcing::Timed);
        for tasks in phases {
            tasks.par_iter().with_max_len(1).for_each(|task| {
                task.run(depth, |level, row| {
                    let timed = &self.table[level * width..][..width];
                    let uniform = if timed_force { [timed[0], timed[1], timed[2]] } else { shared.uniform };
                    // SAFETY: the schedule gives rows in a valid order, and keeps a phase's tasks apart.
                    unsafe { shared.step_row(level, row, timed, uniform) };
                });
            });
        }
    }
}

impl<S: Storage> Engine<S> for CpuEngine<S> {
    fn depth(&self) -> usize {
        self.schedule.depth
    }

    fn set_step(&mut self, step: u64) -> Result<()> {
        self.step = step;
        self.cpu.pool.clone().install(|| self.update_force(false));
        Ok(())
    }

    fn begin(&mut self, steps: u64) -> Result<()> {
        if self.schedule.has_core {
            let depth = self.first_depth(steps);
            self.is_begun = true;
            self.cpu.pool.clone().install(|| {
                self.prepare(depth);
                self.run(depth, &self.schedule.phases[..1]);
            });
        }
        Ok(())
    }

    fn advance(&mut self, mut steps: u64) -> Result<()> {
        // A coupling's threads would lose more by handing each step to others.
        let is_in_pool = self.cpu.pool.current_thread_index().is_some();
        (if is_in_pool { &self.cpu } else { &self.team }).pool.clone().install(|| {
            while steps > 0 {
                let (depth, is_begun) = (self.first_depth(steps), std::mem::take(&mut self.is_begun));
                if !is_begun {
                    self.prepare(depth);
                }
                self.run(depth, &self.schedule.phases[is_begun.into()..]);
                self.shared.turn = self.shared.turn.after(depth);
                steps -= depth as u64;
            }
        });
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
        self.cpu.pool.install(|| self.shared.measure(&mut self.partial_totals, measurement));
        Ok(())
    }
}
