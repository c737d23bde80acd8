//! The CPU engine. Particles are sorted by bin and shared out in tasks, each with its own full neighbour list,
//! so no two threads write to one particle and no sum depends on their number.

mod border;
mod list;
mod pairs;
mod sites;
mod task;

use crate::bonded::{Parts, dot};
use crate::domain::Domain;
use crate::engine::{Drive, Engine, Fault, Model, Sums};
use crate::space::{Grid, Space, axes};
use crate::store::Store;
use bytemuck::Zeroable;
use list::{List, MOST_PAGES, Search};
use pairs::PairKernel;
use pentad_core::backend::Cpu;
use pentad_core::solver::Zone;
use pentad_core::{Error, Result, with_simd};
use rayon::prelude::*;
use sites::{Encoding, Line, PAGE};
use std::sync::{Mutex, MutexGuard, PoisonError};
use task::{Moved, Scratch, Shared};

/// The particles of a task.
const TASK: usize = 256;

/// Bins to the reach along x.
const FINE: u32 = 4;

/// Steps particles on the host's threads.
pub struct CpuEngine {
    cpu: Cpu,
    model: Model,
    parts: Parts,
    kernel: Box<dyn PairKernel>,
    encoding: Encoding,
    grid: Grid,
    store: Store,
    shared: Vec<u32>,
    /// For each task, whether it has a shared particle.
    rim: Vec<bool>,
    /// The present sites, and room for the next. A search borrows that room.
    sites: [Vec<Line>; 2],
    lists: Vec<List>,
    starts: Vec<u32>,
    order: Vec<u32>,
    /// The index of each home. A sort borrows it.
    place: Vec<u32>,
    /// The indices that a lent border has left, ascending, and the barostat's scale in the step before.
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

fn join(a: Moved, b: Moved) -> Moved {
    Moved { is_stale: a.is_stale | b.is_stale, fault: a.fault.max(b.fault) }
}

fn permute<T: Copy + Send + Sync>(order: &[u32], from: &[T], to: &mut [T]) {
    to.par_chunks_mut(16 * TASK).zip(order.par_chunks(16 * TASK)).for_each(|(to, order)| {
        to.iter_mut().zip(order).for_each(|(to, &index)| *to = from[index as usize]);
    });
}

/// What all tasks read, borrowed field by field so that positions and velocities stay free.
macro_rules! shared {
    ($engine:ident, $sites:expr, $drive:expr) => {
        Shared {
            level: $engine.cpu.level,
            model: &$engine.model,
            parts: $engine.parts,
            kernel: &*$engine.kernel,
            encoding: &$engine.encoding,
            drive: $drive,
            sites: $sites,
            place: &$engine.place,
            links: &$engine.store.links,
            anchor: &$engine.store.anchor,
            mass: &$engine.store.mass,
            id: &$engine.store.id,
            kind: &$engine.store.kind,
            home: &$engine.store.home,
            owned: $engine.store.owned as u32,
        }
    };
}

impl CpuEngine {
    pub fn new(cpu: &Cpu, model: &Model, space: &Space) -> Self {
        Self {
            cpu: cpu.clone(),
            model: model.clone(),
            parts: model.bonded.parts(),
            kernel: if model.single { pairs::kernel::<f32>(model) } else { pairs::kernel::<f64>(model) },
            encoding: Encoding::new(model.single, *space),
            grid: Grid::zeroed(),
            store: Store::default(),
            shared: Vec::new(),
            rim: Vec::new(),
            sites: Default::default(),
            lists: Vec::new(),
            starts: Vec::new(),
            order: Vec::new(),
            place: Vec::new(),
            vacant: Vec::new(),
            scale: 1.0,
            scratch: (0..cpu.threads()).map(|_| Mutex::default()).collect(),
            is_stale: true,
            builds: 0,
        }
    }

    /// Sizes all else for new particles, whose list is then due.
    fn fit_to_store(&mut self) {
        let (count, room, lines) = (self.store.len(), self.store.capacity(), self.encoding.lines());
        (self.grid, self.is_stale) = (Grid::new(&self.encoding.space, count, FINE), true);
        for sites in &mut self.sites {
            // Lanes beyond the last particle start as zeros.
            sites.truncate(count / PAGE * lines);
            sites.reserve_exact(room.div_ceil(PAGE) * lines - sites.len());
            sites.resize(count.div_ceil(PAGE) * lines, Line::zeroed());
        }
        // The sort swaps this with the store's columns.
        self.place.reserve_exact(room.saturating_sub(self.place.len()));
        self.place.resize(count, 0);
        self.lists.resize(count.div_ceil(TASK), List::default());
    }

    /// Wraps the particles, sorts them by slot and id, and anchors them where they are.
    fn sort(&mut self, scale: f64) {
        let (store, space, grid) = (&mut self.store, &self.encoding.space, &self.grid);
        for (position, &home) in store.position.iter_mut().zip(&store.home) {
            for (axis, coordinate) in position.iter_mut().enumerate() {
                let turns = space.wrap(axis, coordinate);
                if turns != 0 {
                    store.journey[home as usize].cross(axis, turns, scale * space.lengths[axis]);
                }
            }
        }
        let slots = self.place.par_iter_mut().zip(&store.position).with_min_len(16 * TASK);
        slots.for_each(|(slot, &position)| *slot = grid.slot(grid.bin(position)));
        grid.sort(&self.place, &mut self.starts, &mut self.order);
        for ends in self.starts.windows(2).filter(|ends| ends[1] - ends[0] > 1) {
            self.order[ends[0] as usize..ends[1] as usize]
                .sort_unstable_by_key(|&index| store.id[index as usize]);
        }
        // Each column goes where the one before has just left, so nothing is held twice.
        permute(&self.order, &store.position, &mut store.anchor);
        permute(&self.order, &store.velocity, &mut store.position);
        std::mem::swap(&mut store.velocity, &mut store.position);
        if self.model.mass.is_none() {
            let masses = &mut store.position.as_flattened_mut()[..store.mass.len()];
            permute(&self.order, &store.mass, masses);
            store.mass.copy_from_slice(masses);
        }
        store.position.copy_from_slice(&store.anchor);
        for column in [&mut store.id, &mut store.kind, &mut store.home] {
            permute(&self.order, column, &mut self.place);
            std::mem::swap(column, &mut self.place);
        }
        store.home.iter().enumerate().for_each(|(index, &home)| self.place[home as usize] = index as u32);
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

    fn refresh(&mut self, scale: f64) -> Result<()> {
        if !self.is_stale {
            return Ok(());
        }
        self.sort(scale);
        self.rim.clear();
        self.rim.resize(self.lists.len(), false);
        self.shared.iter().for_each(|&home| self.rim[self.place[home as usize] as usize / TASK] = true);
        self.write_sites();
        let (count, words) = (self.store.len(), bytemuck::cast_slice_mut::<_, u32>(&mut self.sites[1]));
        words[..3 * count].par_chunks_mut(count.max(1)).enumerate().for_each(|(axis, column)| {
            let pairs = column.par_iter_mut().zip(&self.store.anchor).with_min_len(16 * TASK);
            pairs.for_each(|(bits, anchor)| *bits = self.encoding.fixed(axis, anchor[axis]));
        });
        let search = Search {
            space: &self.encoding.space,
            grid: &self.grid,
            store: &self.store,
            starts: &self.starts,
            place: &self.place,
            coordinates: axes(|axis| &words[axis * count..][..count]),
            strict: self.model.strict,
        };
        let fits = self.lists.par_iter_mut().enumerate().all(|(task, list)| {
            let room = &mut borrow(&self.scratch).search;
            with_simd!(self.cpu.level, simd => search.fill(simd, task * TASK, list, room))
        });
        if !fits {
            let most = MOST_PAGES * PAGE;
            return Err(Error::failure(format!(
                "{TASK} particles have more than {most} neighbours between them"
            ))
            .with_remedy("shorten the cutoff, or run on a GPU"));
        }
        // Lanes beyond the last particle must find a type that exists.
        let tail = self.store.len() / PAGE * self.encoding.lines();
        self.sites[1][tail..].fill(Line::zeroed());
        (self.is_stale, self.builds) = (false, self.builds + 1);
        Ok(())
    }

    /// Moves the tasks of a zone, and writes their next sites.
    fn step(&mut self, drive: Drive<'_>, zone: Zone) -> Moved {
        let [sites, next] = &mut self.sites;
        let shared = shared!(self, sites, drive);
        let motions = self.store.position.par_chunks_mut(TASK).zip(self.store.velocity.par_chunks_mut(TASK));
        let tasks = motions.zip(next.par_chunks_mut(TASK / PAGE * self.encoding.lines())).zip(&self.lists);
        let moves = tasks.enumerate().with_min_len(2).filter(|&(task, _)| zone.holds(self.rim[task])).map(
            |(task, ((motion, next), list))| {
                let scratch = &mut borrow(&self.scratch);
                shared.forces(task * TASK, list, motion.0, false, scratch);
                shared.advance(task * TASK, motion, next, scratch)
            },
        );
        moves.reduce(Moved::default, join)
    }

    /// Ends a step whose zones have all moved.
    fn settle(&mut self, moved: Moved, after: u64) -> Option<Fault> {
        self.sites.swap(0, 1);
        self.is_stale = moved.is_stale;
        moved.fault.map(|id| Fault { after, id })
    }

    /// Runs on the pool's threads.
    fn install<T: Send>(&mut self, work: impl FnOnce(&mut Self) -> T + Send) -> T {
        self.cpu.pool.clone().install(|| work(self))
    }
}

impl Engine for CpuEngine {
    fn load(&mut self, space: &Space, store: Store, shared: &[u32]) -> Result<()> {
        (self.store, self.shared) = (store, shared.into());
        self.encoding = Encoding::new(self.model.single, *space);
        self.fit_to_store();
        let store = &mut self.store;
        let mut adrift = Vec::new();
        if store.position != store.anchor {
            adrift.resize(store.len(), [0.0; 3]);
            store
                .home
                .iter()
                .zip(&store.position)
                .for_each(|(&home, &position)| adrift[home as usize] = position);
            store.position.copy_from_slice(&store.anchor);
        }
        self.install(|engine| {
            engine.refresh(1.0)?;
            if !adrift.is_empty() {
                engine
                    .place
                    .iter()
                    .zip(adrift)
                    .for_each(|(&index, at)| engine.store.position[index as usize] = at);
                engine.write_sites();
            }
            Ok(())
        })
    }

    fn store(&mut self) -> Result<&mut Store> {
        let store = &mut self.store;
        for index in 0..store.len() {
            let offset = axes(|axis| store.position[index][axis] - store.anchor[index][axis]);
            store.path[store.home[index] as usize] = dot(offset, offset).sqrt() as f32;
        }
        Ok(store)
    }

    fn run(&mut self, drive: &Drive<'_>, steps: u64) -> Result<Option<Fault>> {
        self.install(|engine| {
            for after in 0..steps {
                engine.refresh(drive.scale)?;
                let moved = engine.step(drive.after(after), Zone::Whole);
                if let Some(fault) = engine.settle(moved, after) {
                    return Ok(Some(fault));
                }
            }
            Ok(None)
        })
    }

    fn is_stale(&self) -> bool {
        self.is_stale
    }

    fn measure(&mut self, drive: &Drive<'_>) -> Result<Sums> {
        self.install(|engine| {
            engine.refresh(drive.scale)?;
            let shared = shared!(engine, &engine.sites[0], *drive);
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

    fn forces(&mut self, drive: &Drive<'_>) -> Result<Vec<[f64; 3]>> {
        self.install(|engine| {
            engine.refresh(drive.scale)?;
            let shared = shared!(engine, &engine.sites[0], *drive);
            let mut forces = vec![[0.0; 3]; engine.store.len()];
            let tasks =
                engine.store.position.par_chunks(TASK).zip(&engine.lists).zip(forces.par_chunks_mut(TASK));
            tasks.enumerate().for_each(|(task, ((position, list), forces))| {
                let scratch = &mut borrow(&engine.scratch);
                shared.forces(task * TASK, list, position, false, scratch);
                for (at, force) in forces.iter_mut().enumerate() {
                    *force = axes(|axis| scratch.tally.force[axis][at]);
                }
            });
            Ok(forces)
        })
    }

    fn step_among_ranks(&mut self, drive: &Drive<'_>, domain: &Domain) -> Result<Option<Fault>> {
        let Domain { ranks, traffic, .. } = domain;
        self.scale = drive.scale;
        let rim = self.install(|engine| engine.step(*drive, Zone::Rim));
        traffic.iter().try_for_each(|traffic| {
            ranks.post(traffic.rank, ranks.packing(|| self.shared_positions(traffic)))
        })?;
        let core = self.install(|engine| engine.step(*drive, Zone::Core));
        let fault = self.settle(join(rim, core), 0);
        for traffic in traffic {
            let positions = ranks.collect(traffic.rank)?;
            ranks.packing(|| self.place_ghosts(traffic, positions.values()));
        }
        Ok(fault)
    }

    fn migrate(&mut self, domain: &mut Domain) -> Result<()> {
        self.trade(domain)
    }

    fn builds(&self) -> u64 {
        self.builds
    }
}
