//! The solve with nothing on the walls: to the Laplacian's eigenfunctions, times the Green's function, and back.

mod exchange;
pub mod green;
mod heat;
pub mod line;
pub mod modes;
pub mod schedule;
pub mod stages;
mod sweep;

use crate::memory::DeviceArray;
use crate::problem::Problem;
use crate::{cpu, cuda};
use exchange::{Exchange, Leg};
use green::Green;
use modes::Modes;
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::communicator::{Communicator, STAGING_BUFFERS_PER_MESSAGE};
use pentad_core::gpu::Gpu;
use pentad_core::number::Float;
use pentad_core::solver::Memory;
use schedule::{Job, Schedule, Step, Store, Swept};
use std::time::Instant;
use sweep::Sweep;

/// A bound on the bytes of tables for each slot of a line, in `f64`.
const TABLE_BYTES: usize = 256;

/// The modes along the axes of an arranged problem.
pub fn modes_of(problem: &Problem, derivative: Option<usize>) -> [Modes; 3] {
    [0, 1, 2].map(|axis| Modes::new(problem, axis, derivative == Some(axis)))
}

/// The memory of a transform with elements of this size, without its source and its potential.
pub fn memory(problem: &Problem, element: usize, on_gpu: bool, ranks: usize) -> Memory {
    let arranged = problem.arranged().0;
    let modes = modes_of(&arranged, None);
    let schedule = Schedule::new(&arranged, &modes, problem.parts(ranks), ranks - 1, on_gpu);
    let round = schedule.legs.iter().map(|leg| leg.parts.iter().map(|(_, part)| part.cells()).sum()).max();
    // Rounds come in two sizes.
    let staged = if on_gpu { 2 * STAGING_BUFFERS_PER_MESSAGE * round.unwrap_or(0) } else { 0 };
    let work = schedule.work.iter().sum::<usize>() + staged;
    let entries: usize = modes.iter().map(|modes| modes.period / 2 + 1).product();
    let table = if problem.is_open() { entries / ranks } else { 0 };
    let slots: usize = modes.iter().map(|modes| line::slots(modes, stages::LARGEST_PRIME)).sum();
    // The heat kernels of an open axis take about 1500 bytes a slot while the table is made.
    let lines = slots * if problem.is_open() { 8 * TABLE_BYTES } else { TABLE_BYTES };
    let swept = schedule.swept.map_or(0, |swept| sweep::KEPT * size_of::<f64>() * swept.lines());
    let [host, gpu] = match on_gpu {
        true => [
            table * element + lines,
            (work + table + cuda::extra_elements(problem, element)) * element + slots * TABLE_BYTES,
        ],
        false => [(work + table) * element + lines + swept, 0],
    };
    Memory { host: host as u64, gpu: gpu as u64 }
}

enum Engine<T> {
    Cpu(Box<cpu::Engine<T>>),
    Cuda(Box<cuda::Engine<T>>),
    Library(Box<cuda::Library<T>>),
}

/// A planned solve, with all the memory that it needs.
pub struct Transform<T> {
    backend: Backend,
    exchange: Exchange,
    steps: Vec<Step>,
    legs: Vec<Leg>,
    sweep: Option<(Store, Sweep)>,
    /// In the order of [`Schedule::work`].
    work: [DeviceArray<T>; 4],
    engine: Engine<T>,
}

impl<T: Float> Transform<T> {
    /// Plans the way to the potential, or to minus its `derivative` along an axis that is not trivial.
    pub fn new(
        backend: &Backend,
        problem: &Problem,
        derivative: Option<usize>,
        ranks: &Communicator,
    ) -> Result<Self> {
        let (parts, (problem, places)) = (problem.parts(ranks.size()), problem.arranged());
        let modes = modes_of(&problem, derivative.and_then(|axis| places[axis]));
        let Schedule { steps, legs, work, places, interleaved, swept } =
            Schedule::new(&problem, &modes, parts, ranks.rank(), backend.gpu.is_some());
        let green = || Green::new(&backend.cpu, &problem, &modes, places);
        let wants_library = |gpu: &Gpu| {
            ranks.size() == 1
                && derivative.is_none()
                && cuda::prefers_library(&problem, size_of::<T>(), gpu.properties().total_bytes)
        };
        let engine = match &backend.gpu {
            None => Engine::Cpu(Box::new(cpu::Engine::new(&backend.cpu, &modes, interleaved, green())?)),
            Some(gpu)
                if wants_library(gpu)
                    && let Some(library) = cuda::Library::new(gpu, &problem)? =>
            {
                Engine::Library(Box::new(library))
            }
            Some(gpu) => Engine::Cuda(Box::new(cuda::Engine::new(gpu, &modes, &steps, green())?)),
        };
        let [rows, block, padded, pillars] = work.map(|len| DeviceArray::zeros(backend, len));
        let sweep = swept.map(|Swept { store, held, ranks: members }| {
            (store, Sweep::new(&backend.cpu, &problem, &modes, held, ranks.group(members)))
        });
        let (backend, exchange) = (backend.clone(), Exchange::new(ranks, backend.gpu.as_ref()));
        Ok(Self { backend, exchange, steps, legs, sweep, work: [rows?, block?, padded?, pillars?], engine })
    }

    /// Whose transforms these are.
    pub fn method(&self) -> &'static str {
        if matches!(self.engine, Engine::Library(_)) { "cuFFT" } else { "Pentad" }
    }

    /// Queues a solve of `source`, or of what `potential` holds if there is none.
    ///
    /// # Safety
    ///
    /// Both arrays have the size of this rank's slab, and lie on the transform's device.
    pub unsafe fn run(
        &mut self,
        source: Option<&DeviceArray<T>>,
        potential: &mut DeviceArray<T>,
    ) -> Result<()> {
        // SAFETY: the caller's promise is the one that each part needs.
        (0..3).try_for_each(|part| unsafe { self.run_part(part, source, potential) })
    }

    /// Solves, and gives the seconds before, at and after the Green's function.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    pub unsafe fn time(
        &mut self,
        source: &DeviceArray<T>,
        potential: &mut DeviceArray<T>,
    ) -> Result<[f64; 3]> {
        let (gpu, mut seconds) = (self.backend.gpu.clone(), [0.0; 3]);
        for (part, seconds) in seconds.iter_mut().enumerate() {
            // SAFETY: the caller's promise is the one that each part needs.
            *seconds = timed(gpu.as_ref(), || unsafe { self.run_part(part, Some(source), potential) })?;
        }
        Ok(seconds)
    }

    /// The steps before (0), from the first to the last (1), or after (2) the passes that multiply.
    unsafe fn run_part(
        &mut self,
        part: usize,
        source: Option<&DeviceArray<T>>,
        potential: &mut DeviceArray<T>,
    ) -> Result<()> {
        let multiplies = |step: &Step| step.passes().iter().any(|pass| pass.job == Job::Solve);
        let first = self.steps.iter().position(multiplies).unwrap_or(0);
        let bounds =
            [0, first, self.steps.iter().rposition(multiplies).map_or(0, |last| last + 1), self.steps.len()];
        let [rows, block, padded, pillars] = self.work.each_ref().map(DeviceArray::address);
        let addresses =
            [source.unwrap_or(potential).address(), potential.address(), rows, block, padded, pillars];
        if let Engine::Library(library) = &self.engine {
            // SAFETY: the caller vouches for both arrays, and one rank's slab is the whole grid.
            return unsafe { library.run(part, addresses[0], addresses[1]) };
        }
        for index in bounds[part]..bounds[part + 1] {
            match (&self.steps[index], &mut self.engine) {
                (&Step::Send(leg), _) => {
                    let legs = [&self.legs[leg], &self.legs[leg ^ 1]];
                    let [rows, block, padded, pillars] = &mut self.work;
                    let mut arrays = [&mut *potential, rows, block, padded, pillars];
                    let places =
                        legs.map(|leg| (leg.store as usize).saturating_sub(Store::Potential as usize));
                    let (array, target) = match arrays.get_disjoint_mut(places) {
                        Ok([array, target]) => (&**array, Some(&mut **target)),
                        Err(_) => (&*arrays[places[0]], None),
                    };
                    let array = source.filter(|_| legs[0].store == Store::Source).unwrap_or(array);
                    self.exchange.send(legs, array, target)?;
                }
                (&Step::Receive(leg), _) => {
                    let array = written(self.legs[leg].store, potential, &mut self.work);
                    self.exchange.receive(&self.legs[leg], array)?;
                }
                (&Step::Sweep(pass), Engine::Cpu(engine)) if let Some((store, sweep)) = &mut self.sweep => {
                    let held = written(*store, potential, &mut self.work).as_mut_slice().unwrap_or_default();
                    sweep.run(held, |line| {
                        let addresses = [line.as_mut_ptr().expose_provenance() as u64; _];
                        // SAFETY: the pass has one whole line, which is this.
                        unsafe { engine.run(&[pass], &addresses) }
                    })?;
                }
                // SAFETY: the schedule's views lie within arrays of its sizes, which the work arrays have and
                // the caller vouches for. Only `potential` and the work arrays are written.
                (step, Engine::Cpu(engine)) => unsafe { engine.run(step.passes(), &addresses) },
                // SAFETY: as above, and the engine was made for these steps.
                (step, Engine::Cuda(engine)) => unsafe { engine.run(index, step.passes(), &addresses)? },
                (_, Engine::Library(_)) => {}
            }
        }
        Ok(())
    }
}

/// The array that is written for a store.
fn written<'a, T>(
    store: Store,
    potential: &'a mut DeviceArray<T>,
    work: &'a mut [DeviceArray<T>; 4],
) -> &'a mut DeviceArray<T> {
    match store {
        Store::Source | Store::Potential => potential,
        store => &mut work[store as usize - Store::Rows as usize],
    }
}

/// The seconds that some work takes, on the GPU's clock if there is one.
pub fn timed(gpu: Option<&pentad_core::gpu::Gpu>, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    match gpu {
        Some(gpu) => gpu.time(work),
        None => work().map(|()| start.elapsed().as_secs_f64()),
    }
}
