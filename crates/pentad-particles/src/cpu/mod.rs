//! The CPU engine. Particles are sorted by bin and shared out in tasks, each with its own full neighbour list,
//! so no two threads write to one particle and no sum depends on their number.

mod border;
mod list;
mod pairs;
mod sites;
mod task;

pub use pairs::{PairKernel, pair_kernel};
pub use task::{ForceBuffer, Job};

use crate::bonded::dot;
use crate::coupled::Kinematics;
use crate::engine::{Engine, Fault};
use crate::exchange::ParticleExchange;
use crate::force::{self, ForceTerm, Setup};
use crate::model::Model;
use crate::space::{Grid, Space, axes};
use crate::step::StepParameters;
use crate::store::Store;
use crate::sums::Sums;
use bytemuck::Zeroable;
use list::{List, MOST_PAGES, Search};
use pentad_core::backend::Cpu;
use pentad_core::device_array::DeviceArray;
use pentad_core::solver::Zone;
use pentad_core::stopwatch::Activity;
use pentad_core::{Error, Result, with_simd};
use rayon::prelude::*;
use sites::{Encoding, Line, PAGE};
use std::sync::{Mutex, MutexGuard, PoisonError};
use task::{Motions, Scratch, Shared, StepOutcome};

/// The particles of a task.
pub const TASK: usize = 256;

/// Bins to the list cutoff along x.
const FINE: u32 = 4;

/// Steps particles on the host's threads.
pub struct CpuEngine {
    cpu: Cpu,
    model: Model,
    setup: Setup,
    /// The potentials of the tasks' lists, and all other forces.
    kernel: Box<dyn PairKernel>,
    terms: Vec<Box<dyn ForceTerm>>,
    encoding: Encoding,
    grid: Grid,
    store: Store,
    shared: Vec<u32>,
    /// For each task, whether it has a shared particle.
    boundary: Vec<bool>,
    /// The present sites, and room for the next. A search borrows that room.
    sites: [Vec<Line>; 2],
    lists: Vec<List>,
    starts: Vec<u32>,
    order: Vec<u32>,
    /// The sorted index of each local index. A sort uses it as scratch space.
    sorted_index: Vec<u32>,
    /// The sorted indices that the extracted border has left free, ascending, and the barostat's scale in the step
    /// before.
    vacant: Vec<usize>,
    scale: f64,
    scratch: Vec<Mutex<Scratch>>,
    is_stale: bool,
    builds: u64,
}

/// The bytes that a particle with so many neighbours takes beside its store.
pub fn bytes_per_particle(single: bool, neighbours: f64) -> f64 {
    let list = 2.0 * (neighbours + neighbours.sqrt() + 2.0);
    list + if single { 32.0 } else { 64.0 } + 8.0 + 4.0 * Grid::BINS_PER_PARTICLE.min(1.0 + 20.0 / neighbours)
}

fn borrow(scratch: &[Mutex<Scratch>]) -> MutexGuard<'_, Scratch> {
    scratch[rayon::current_thread_index().unwrap_or(0)].lock().unwrap_or_else(PoisonError::into_inner)
}

fn join(a: StepOutcome, b: StepOutcome) -> StepOutcome {
    StepOutcome { is_stale: a.is_stale | b.is_stale, fault: a.fault.max(b.fault) }
}

fn permute<T: Copy + Send + Sync>(order: &[u32], from: &[T], to: &mut [T]) {
    to.par_chunks_mut(16 * TASK).zip(order.par_chunks(16 * TASK)).for_each(|(to, order)| {
        to.iter_mut().zip(order).for_each(|(to, &index)| *to = from[index as usize]);
    });
}

/// What all tasks read, borrowed field by field so that positions and velocities stay free.
macro_rules! shared {
    ($engine:ident, $sites:expr, $parameters:expr) => {
        Shared {
            level: $engine.cpu.level,
            model: &$engine.model,
            kernel: &*$engine.kernel,
            terms: &$engine.terms,
            encoding: &$engine.encoding,
            parameters: $parameters,
            sites: $sites,
            sorted_index: &$engine.sorted_index,
            bonded_terms: &$engine.store.bonded_terms,
            reference_position: &$engine.store.reference_position,
            properties: &$engine.store.properties,
            id: &$engine.store.id,
            kind: &$engine.store.kind,
            local_index: &$engine.store.local_index,
            owned: $engine.store.owned as u32,
        }
    };
}

impl CpuEngine {
    pub fn new(setup: Setup) -> Result<Self> {
        let (cpu, model, space) = (&setup.domain.backend.cpu, &setup.case.model, &setup.space);
        Ok(Self {
            cpu: cpu.clone(),
            model: model.clone(),
            kernel: pair_kernel(model, model.listed_pairs(space)),
            terms: force::list(&setup)?,
            encoding: Encoding::new(model.single, *space),
            grid: Grid::zeroed(),
            store: Store::default(),
            shared: Vec::new(),
            boundary: Vec::new(),
            sites: Default::default(),
            lists: Vec::new(),
            starts: Vec::new(),
            order: Vec::new(),
            sorted_index: Vec::new(),
            vacant: Vec::new(),
            scale: 1.0,
            scratch: (0..cpu.threads()).map(|_| Mutex::default()).collect(),
            is_stale: true,
            builds: 0,
            setup,
        })
    }

    /// Sizes all else for new particles, whose list is then due.
    fn fit_to_store(&mut self) {
        let (count, capacity, lines) = (self.store.len(), self.store.capacity(), self.encoding.lines());
        let space = self.model.listed_space(&self.encoding.space);
        (self.grid, self.is_stale) = (Grid::new(&space, count, FINE), true);
        for sites in &mut self.sites {
            // Lanes beyond the last particle start as zeros.
            sites.truncate(count / PAGE * lines);
            sites.reserve_exact(capacity.div_ceil(PAGE) * lines - sites.len());
            sites.resize(count.div_ceil(PAGE) * lines, Line::zeroed());
        }
        // The sort swaps this with the store's columns.
        self.sorted_index.reserve_exact(capacity.saturating_sub(self.sorted_index.len()));
        self.sorted_index.resize(count, 0);
        self.lists.resize(count.div_ceil(TASK), List::default());
    }

    /// Wraps the particles, sorts them by slot and id, and makes their positions the reference positions.
    fn sort(&mut self, scale: f64) {
        let (store, space, grid) = (&mut self.store, &self.encoding.space, &self.grid);
        for (position, &local_index) in store.position.iter_mut().zip(&store.local_index) {
            for (axis, coordinate) in position.iter_mut().enumerate() {
                let crossings = space.wrap(axis, coordinate);
                if crossings != 0 {
                    store.unwrapped_path[local_index as usize].record_crossing(
                        axis,
                        crossings,
                        scale * space.lengths[axis],
                    );
                }
            }
        }
        let slots = self.sorted_index.par_iter_mut().zip(&store.position).with_min_len(16 * TASK);
        slots.for_each(|(slot, &position)| *slot = grid.slot(grid.bin(position)));
        grid.sort(&self.sorted_index, &mut self.starts, &mut self.order);
        for ends in self.starts.windows(2).filter(|ends| ends[1] - ends[0] > 1) {
            self.order[ends[0] as usize..ends[1] as usize]
                .sort_unstable_by_key(|&index| store.id[index as usize]);
        }
        // Each column goes where the one before has just left, so nothing is held twice.
        permute(&self.order, &store.position, &mut store.reference_position);
        permute(&self.order, &store.velocity, &mut store.position);
        std::mem::swap(&mut store.velocity, &mut store.position);
        for (column, _) in
            store.properties.iter_mut().zip(self.model.common).filter(|(_, common)| common.is_none())
        {
            let sorted = &mut store.position.as_flattened_mut()[..column.len()];
            permute(&self.order, column, sorted);
            column.copy_from_slice(sorted);
        }
        store.position.copy_from_slice(&store.reference_position);
        for column in [&mut store.id, &mut store.kind, &mut store.local_index] {
            permute(&self.order, column, &mut self.sorted_index);
            std::mem::swap(column, &mut self.sorted_index);
        }
        store
            .local_index
            .iter()
            .enumerate()
            .for_each(|(index, &local_index)| self.sorted_index[local_index as usize] = index as u32);
    }

    fn write_sites(&mut self) {
        let (store, encoding) = (&self.store, &self.encoding);
        let tasks = self.sites[0].par_chunks_mut(TASK / PAGE * encoding.lines());
        tasks.zip(store.position.par_chunks(TASK)).enumerate().for_each(|(task, (sites, positions))| {
            for (at, &position) in positions.iter().enumerate() {
                encoding.write(sites, at, position, store.kind[task * TASK + at]);
            }
        });
    }

    /// Sorts the particles, and builds the lists.
    fn rebuild(&mut self, scale: f64) -> Result<()> {
        let _timing = self.cpu.stopwatch.time(Activity::NeighbourLists);
        self.sort(scale);
        self.boundary.clear();
        self.boundary.resize(self.lists.len(), false);
        self.shared.iter().for_each(|&local_index| {
            self.boundary[self.sorted_index[local_index as usize] as usize / TASK] = true
        });
        self.write_sites();
        let (count, words) = (self.store.len(), bytemuck::cast_slice_mut::<_, u32>(&mut self.sites[1]));
        words[..3 * count].par_chunks_mut(count.max(1)).enumerate().for_each(|(axis, column)| {
            let pairs = column.par_iter_mut().zip(&self.store.reference_position).with_min_len(16 * TASK);
            pairs.for_each(|(bits, reference_position)| {
                *bits = self.encoding.fixed(axis, reference_position[axis])
            });
        });
        let search = Search {
            space: &self.encoding.space,
            grid: &self.grid,
            store: &self.store,
            starts: &self.starts,
            sorted_index: &self.sorted_index,
            coordinates: axes(|axis| &words[axis * count..][..count]),
            sums_in_id_order: self.model.sums_in_id_order,
        };
        let fits = self.lists.par_iter_mut().enumerate().all(|(task, list)| {
            let scratch = &mut borrow(&self.scratch).search;
            with_simd!(self.cpu.level, simd => search.fill(simd, task * TASK, list, scratch))
        });
        if !fits {
            let most = MOST_PAGES * PAGE;
            return Err(Error::failure(format!(
                "{TASK} particles have more than {most} neighbours between them"
            ))
            .with_remedy("shorten the cutoff, or run on a GPU"));
        }
        self.terms.iter_mut().for_each(|term| term.rebuild(&self.store));
        // Lanes beyond the last particle must find a type that exists.
        let tail = self.store.len() / PAGE * self.encoding.lines();
        self.sites[1][tail..].fill(Line::zeroed());
        (self.is_stale, self.builds) = (false, self.builds + 1);
        Ok(())
    }

    /// All that must precede the tasks' forces. Among ranks it is called outside the pool, since a pass may communicate.
    fn prepare(&mut self, parameters: &StepParameters<'_>) -> Result<()> {
        if self.is_stale {
            self.install(|engine| engine.rebuild(parameters.scale))?;
        }
        self.terms.iter_mut().try_for_each(|term| term.pass(&self.store, parameters))
    }

    /// Lets `move_task` move each task of a zone and write its next sites, given its first particle.
    fn move_tasks(
        &mut self,
        parameters: StepParameters<'_>,
        zone: Zone,
        move_task: impl Fn(&Shared<'_>, usize, Motions<'_>, &mut [Line], &List, &mut Scratch) -> StepOutcome
        + Sync,
    ) -> StepOutcome {
        let [sites, next] = &mut self.sites;
        let shared = shared!(self, sites, parameters);
        let motions = self.store.position.par_chunks_mut(TASK).zip(self.store.velocity.par_chunks_mut(TASK));
        let tasks = motions.zip(next.par_chunks_mut(TASK / PAGE * self.encoding.lines())).zip(&self.lists);
        let moves =
            tasks.enumerate().with_min_len(2).filter(|&(task, _)| zone.holds(self.boundary[task])).map(
                |(task, ((motion, next), list))| {
                    move_task(&shared, task * TASK, motion, next, list, &mut borrow(&self.scratch))
                },
            );
        moves.reduce(StepOutcome::default, join)
    }

    /// The forces, the kicks and the drift of a zone.
    fn step(&mut self, parameters: StepParameters<'_>, zone: Zone) -> StepOutcome {
        self.move_tasks(parameters, zone, |shared, first, motion, next, list, scratch| {
            shared.forces(first, list, motion.0, false, scratch);
            shared.advance(first, motion, next, scratch)
        })
    }

    /// Lets `step` move the shared particles, whose positions then travel while it moves the rest.
    fn step_by_zones(
        &mut self,
        parameters: &StepParameters<'_>,
        exchange: &ParticleExchange,
        step: impl Fn(&mut Self, Zone) -> StepOutcome + Sync,
    ) -> Result<Option<Fault>> {
        self.scale = parameters.scale;
        let boundary = self.install(|engine| step(engine, Zone::Boundary));
        exchange.ghosts.messages.start(1, |sent, message| {
            self.pack_positions(sent, message.host_mut());
            Ok(())
        })?;
        let interior = self.install(|engine| step(engine, Zone::Interior));
        let fault = self.finish_step(join(boundary, interior), 0);
        exchange.ghosts.messages.finish(1, |received, message| {
            self.place_ghosts(received, message.host());
            Ok(())
        })?;
        Ok(fault)
    }

    /// Ends a step whose zones have all moved.
    fn finish_step(&mut self, outcome: StepOutcome, after: u64) -> Option<Fault> {
        self.sites.swap(0, 1);
        self.is_stale = outcome.is_stale;
        outcome.fault.map(|id| Fault { after, id })
    }

    /// Runs on the pool's threads.
    fn install<T: Send>(&mut self, work: impl FnOnce(&mut Self) -> T + Send) -> T {
        self.cpu.pool.clone().install(|| work(self))
    }
}

impl Engine for CpuEngine {
    fn load(&mut self, space: &Space, store: Store, shared: &[u32]) -> Result<()> {
        (self.store, self.shared) = (store, shared.into());
        if *space != std::mem::replace(&mut self.setup.space, *space) {
            self.encoding = Encoding::new(self.model.single, *space);
            self.kernel = pair_kernel(&self.model, self.model.listed_pairs(space));
            self.terms = force::list(&self.setup)?;
        }
        self.fit_to_store();
        let store = &mut self.store;
        let mut current_positions = Vec::new();
        if store.position != store.reference_position {
            current_positions.resize(store.len(), [0.0; 3]);
            store
                .local_index
                .iter()
                .zip(&store.position)
                .for_each(|(&local_index, &position)| current_positions[local_index as usize] = position);
            store.position.copy_from_slice(&store.reference_position);
        }
        self.install(|engine| {
            engine.rebuild(1.0)?;
            if !current_positions.is_empty() {
                engine
                    .sorted_index
                    .iter()
                    .zip(current_positions)
                    .for_each(|(&index, at)| engine.store.position[index as usize] = at);
                engine.write_sites();
            }
            Ok(())
        })
    }

    fn store(&mut self) -> Result<&mut Store> {
        let store = &mut self.store;
        for index in 0..store.len() {
            let offset = axes(|axis| store.position[index][axis] - store.reference_position[index][axis]);
            store.path_length[store.local_index[index] as usize] = dot(offset, offset).sqrt() as f32;
        }
        Ok(store)
    }

    fn run(&mut self, parameters: &StepParameters<'_>, steps: u64) -> Result<Option<Fault>> {
        self.install(|engine| {
            for after in 0..steps {
                let parameters = parameters.after(after);
                engine.prepare(&parameters)?;
                let outcome = engine.step(parameters, Zone::Whole);
                if let Some(fault) = engine.finish_step(outcome, after) {
                    return Ok(Some(fault));
                }
            }
            Ok(None)
        })
    }

    fn is_stale(&self) -> bool {
        self.is_stale
    }

    fn measure(&mut self, parameters: &StepParameters<'_>) -> Result<Sums> {
        self.prepare(parameters)?;
        self.install(|engine| {
            let shared = shared!(engine, &engine.sites[0], *parameters);
            let tasks = engine.store.position.par_chunks(TASK).zip(&engine.lists).enumerate();
            let parts = tasks.with_min_len(2).map(|(task, (position, list))| {
                let scratch = &mut borrow(&engine.scratch);
                shared.forces(task * TASK, list, position, true, scratch);
                shared.sums(task * TASK, position.len(), &engine.store, scratch)
            });
            let mut total = Sums::default();
            parts.collect::<Vec<_>>().into_iter().for_each(|part| total.absorb(part));
            Ok(total)
        })
    }

    fn forces(&mut self, parameters: &StepParameters<'_>) -> Result<Vec<[f64; 3]>> {
        self.prepare(parameters)?;
        self.install(|engine| {
            let shared = shared!(engine, &engine.sites[0], *parameters);
            let mut forces = vec![[0.0; 3]; engine.store.len()];
            let tasks =
                engine.store.position.par_chunks(TASK).zip(&engine.lists).zip(forces.par_chunks_mut(TASK));
            tasks.enumerate().for_each(|(task, ((position, list), forces))| {
                let scratch = &mut borrow(&engine.scratch);
                shared.forces(task * TASK, list, position, false, scratch);
                for (at, force) in forces.iter_mut().enumerate() {
                    *force = axes(|axis| scratch.buffer.force[axis][at]);
                }
            });
            Ok(forces)
        })
    }

    fn step_among_ranks(
        &mut self,
        parameters: &StepParameters<'_>,
        exchange: &ParticleExchange,
    ) -> Result<Option<Fault>> {
        self.prepare(parameters)?;
        self.step_by_zones(parameters, exchange, |engine, zone| engine.step(*parameters, zone))
    }

    fn count(&self) -> usize {
        self.store.len()
    }

    fn kick(&mut self, parameters: &StepParameters<'_>, records: &mut DeviceArray<Kinematics>) -> Result<()> {
        self.prepare(parameters)?;
        self.install(|engine| {
            let (shared, store) = (shared!(engine, &engine.sites[0], *parameters), &engine.store);
            let motions = store.position.par_chunks(TASK).zip(store.velocity.par_chunks(TASK));
            let tasks = motions.zip(&engine.lists).zip(records.host_mut().par_chunks_mut(TASK));
            tasks.enumerate().with_min_len(2).for_each(|(task, ((motion, list), records))| {
                let scratch = &mut borrow(&engine.scratch);
                shared.forces(task * TASK, list, motion.0, false, scratch);
                shared.kick(task * TASK, motion, records, scratch);
            });
            Ok(())
        })
    }

    fn drift(
        &mut self,
        parameters: &StepParameters<'_>,
        records: &DeviceArray<Kinematics>,
        exchange: &ParticleExchange,
    ) -> Result<Option<Fault>> {
        self.step_by_zones(parameters, exchange, |engine, zone| {
            engine.move_tasks(*parameters, zone, |shared, first, motion, next, _, _| {
                shared.drift(first, motion, next, &records.host()[first..])
            })
        })
    }

    fn migrate(&mut self, exchange: &mut ParticleExchange) -> Result<()> {
        self.exchange_particles(exchange)
    }

    fn builds(&self) -> u64 {
        self.builds
    }
}
