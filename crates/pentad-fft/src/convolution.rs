//! To the modes, times the multiplier, and back.

use crate::cuda::Library;
use crate::modes::Modes;
use crate::schedule::{Job, Schedule, Step, Store, Transfer};
use crate::transpose::{Transposes, place};
use crate::{Multiplier, cpu, cuda, line, stages};
use pentad_core::Result;
use pentad_core::communicator::STAGING_BUFFERS_PER_MESSAGE;
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::gpu::Gpu;
use pentad_core::number::Float;
use pentad_core::solver::Memory;
use std::time::Instant;

/// A bound on the bytes of tables for each slot of a line, in `f64`.
const TABLE_BYTES: usize = 256;

/// The memory of a convolution with elements of this size, without its input, its output and its multiplier.
pub fn memory(modes: &[Modes; 3], schedule: &Schedule, element: usize, on_gpu: bool) -> Memory {
    let elements = |transfer: &Transfer| {
        transfer.elements(0).max(transfer.elements(1)) + transfer.own.map_or(0, |own| own.cells())
    };
    let round = schedule.transfers.iter().map(elements).max();
    // Rounds come in two sizes.
    let staged = if on_gpu { 2 * STAGING_BUFFERS_PER_MESSAGE * round.unwrap_or(0) } else { 0 };
    let work = schedule.work.iter().sum::<usize>() + staged;
    let tables =
        TABLE_BYTES * modes.iter().map(|modes| line::slots(modes, stages::LARGEST_PRIME)).sum::<usize>();
    let [host, gpu] = match on_gpu {
        true => [tables, (work + cuda::extra_elements(modes, element)) * element + tables],
        false => [work * element + tables, 0],
    };
    Memory { host: host as u64, gpu: gpu as u64 }
}

/// What takes the place of the pass along z among ranks on CPUs, so that they need no second transpose.
pub trait Sweep<T>: Send + Sync {
    /// Convolves the lines of the rank's box. `transform` does so for the whole of the first line, by its modes.
    fn run(&mut self, held: &mut [T], transform: &mut dyn FnMut(&mut [T])) -> Result<()>;
}

enum Engine<T> {
    Cpu(Box<cpu::Engine<T>>),
    Cuda(Box<cuda::Engine<T>>),
    Library(Box<Library<T>>),
}

/// A planned convolution, with all the memory that it needs.
pub struct Convolution<T> {
    gpu: Option<Gpu>,
    steps: Vec<Step>,
    transposes: Transposes,
    sweep: Option<(Store, Box<dyn Sweep<T>>)>,
    /// In the order of [`Schedule::work`].
    work: [DeviceArray<T>; 4],
    engine: Engine<T>,
}

impl<T: Float> Convolution<T> {
    /// The convolution by a schedule for these modes. The multiplier is for the schedule's places, and a schedule that
    /// sweeps needs its `sweep`.
    pub fn new(
        domain: &Domain,
        modes: &[Modes; 3],
        schedule: Schedule,
        multiplier: Multiplier<T>,
        sweep: Option<Box<dyn Sweep<T>>>,
    ) -> Result<Self> {
        let Schedule { steps, transfers, work, interleaved, swept, .. } = schedule;
        assert_eq!(swept.is_some(), sweep.is_some(), "a sweep and its schedule go together");
        let engine = match domain.gpu() {
            None => {
                Engine::Cpu(Box::new(cpu::Engine::new(&domain.backend.cpu, modes, interleaved, multiplier)?))
            }
            Some(gpu) => Engine::Cuda(Box::new(cuda::Engine::new(
                gpu,
                &domain.backend.cpu,
                modes,
                &steps,
                multiplier,
            )?)),
        };
        let sweep = swept.map(|swept| swept.store).zip(sweep);
        Ok(Self { steps, sweep, ..Self::with_engine(domain, engine, transfers, work)? })
    }

    /// The convolution by cuFFT, on a lone rank.
    pub fn by_library(domain: &Domain, library: Library<T>) -> Result<Self> {
        Self::with_engine(domain, Engine::Library(Box::new(library)), Vec::new(), [0; 4])
    }

    fn with_engine(
        domain: &Domain,
        engine: Engine<T>,
        transfers: Vec<Transfer>,
        work: [usize; 4],
    ) -> Result<Self> {
        let [rows, block, padded, pencils] = work.map(|len| DeviceArray::zeros(&domain.backend, len));
        Ok(Self {
            gpu: domain.gpu().cloned(),
            steps: Vec::new(),
            transposes: Transposes::new(domain, transfers),
            sweep: None,
            work: [rows?, block?, padded?, pencils?],
            engine,
        })
    }

    /// Whose transforms these are.
    pub fn method(&self) -> &'static str {
        if matches!(self.engine, Engine::Library(_)) { "cuFFT" } else { "Pentad" }
    }

    /// Queues the convolution of `input`, or of what `output` holds if there is none.
    ///
    /// # Safety
    ///
    /// Both arrays have the size of this rank's slab, and lie on the transform's device.
    pub unsafe fn run(&mut self, input: Option<&DeviceArray<T>>, output: &mut DeviceArray<T>) -> Result<()> {
        // SAFETY: the caller's promise is the one that each part needs.
        (0..3).try_for_each(|part| unsafe { self.run_part(part, input, output) })
    }

    /// Runs, and gives the seconds before, at and after the product with the multiplier.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    pub unsafe fn time(&mut self, input: &DeviceArray<T>, output: &mut DeviceArray<T>) -> Result<[f64; 3]> {
        let (gpu, mut seconds) = (self.gpu.clone(), [0.0; 3]);
        for (part, seconds) in seconds.iter_mut().enumerate() {
            // SAFETY: the caller's promise is the one that each part needs.
            *seconds = timed(gpu.as_ref(), || unsafe { self.run_part(part, Some(input), output) })?;
        }
        Ok(seconds)
    }

    /// The steps before (0), from the first to the last (1), or after (2) the passes that multiply.
    unsafe fn run_part(
        &mut self,
        part: usize,
        input: Option<&DeviceArray<T>>,
        output: &mut DeviceArray<T>,
    ) -> Result<()> {
        let multiplies = |step: &Step| step.passes().iter().any(|pass| pass.job == Job::Convolve);
        let first = self.steps.iter().position(multiplies).unwrap_or(0);
        let bounds =
            [0, first, self.steps.iter().rposition(multiplies).map_or(0, |last| last + 1), self.steps.len()];
        let [rows, block, padded, pencils] = self.work.each_ref().map(DeviceArray::address);
        let addresses = [input.unwrap_or(output).address(), output.address(), rows, block, padded, pencils];
        if let Engine::Library(library) = &self.engine {
            // SAFETY: the caller vouches for both arrays, and one rank's slab is the whole grid.
            return unsafe { library.run(part, addresses[0], addresses[1]) };
        }
        for index in bounds[part]..bounds[part + 1] {
            let [rows, block, padded, pencils] = &mut self.work;
            let arrays = [&mut *output, rows, block, padded, pencils];
            match (&self.steps[index], &mut self.engine) {
                (&Step::Send(round), _) => self.transposes.send(round, input, arrays)?,
                (&Step::Receive(round), _) => self.transposes.receive(round, arrays)?,
                (&Step::Sweep(pass), Engine::Cpu(engine)) if let Some((store, sweep)) = &mut self.sweep => {
                    sweep.run(arrays[place(*store)].host_mut(), &mut |line| {
                        let addresses = [line.as_mut_ptr().expose_provenance() as u64; _];
                        // SAFETY: the pass has one whole line, which is this.
                        unsafe { engine.run(&[pass], &addresses) }
                    })?;
                }
                // SAFETY: the schedule's views lie within arrays of its sizes, which the work arrays have and
                // the caller vouches for. Only `output` and the work arrays are written.
                (step, Engine::Cpu(engine)) => unsafe { engine.run(step.passes(), &addresses) },
                // SAFETY: as above, and the engine was made for these steps.
                (step, Engine::Cuda(engine)) => unsafe { engine.run(index, step.passes(), &addresses)? },
                (_, Engine::Library(_)) => {}
            }
        }
        Ok(())
    }
}

/// The seconds that some work takes, on the GPU's clock if there is one.
fn timed(gpu: Option<&Gpu>, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    match gpu {
        Some(gpu) => gpu.time(work),
        None => work().map(|()| start.elapsed().as_secs_f64()),
    }
}
