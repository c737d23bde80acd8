//! The CUDA engine: two sets of populations, several steps to a pass, kernels compiled for the case.

mod arguments;
mod averages;
mod face_flux;
mod heat;
mod in_place;
mod listed;
mod passes;
mod source;
mod state;
mod strips;
mod tables;
mod transport;
mod tuning;

pub use heat::CudaHeat;
pub use listed::bytes as listed_bytes;

use crate::averages::Averages;
use crate::case::{Case, Forcing};
use crate::engine::{Engine, Flow, Measurement, Problem, View};
use averages::Averager;
use face_flux::FluxReader;
use listed::Listed;
use passes::{Pass, Variant};
use pentad_core::Result;
use pentad_core::backend::Cpu;
use pentad_core::device_array::DeviceArray;
use pentad_core::field::CellList;
use pentad_core::gpu::{Buffer, Gpu, Graph};
use pentad_core::grid::Region;
use pentad_core::number::Storage;
use pentad_core::solver::Zone;
use rayon::prelude::*;
use state::{Content, State};
use std::sync::Arc;
use transport::Transport;

/// How often a number of steps must come up before it gets a graph.
const RECURRING: u32 = 3;

/// The most numbers of steps that are remembered.
const REMEMBERED: usize = 32;

/// The bytes of the populations, words and any force field of a block, with room for staging.
pub fn memory(case: &Case, size: [usize; 3], words: bool) -> u64 {
    let (element, cells) = (case.storage.bytes(), tables::pitch(size[0]) * size[1] * size[2]);
    let each = 2 * case.frame.lattice.velocities() * element + 4 * usize::from(words);
    (cells * each + tables::force_layout(case, size).len * element.max(4) + (32 << 20).min(64 * cells)) as u64
}

/// The bytes of one layer of a set of populations.
pub fn layer_bytes(case: &Case, size: [usize; 3]) -> u64 {
    (tables::pitch(size[0]) * size[1]) as u64
        * (case.frame.lattice.velocities() * case.storage.bytes()) as u64
}

/// A number of steps that has been asked for.
struct Stretch {
    steps: usize,
    count: u32,
    /// Its launches, starting from each set.
    graphs: [Option<Graph>; 2],
}

/// A block of fluid on a GPU.
pub struct CudaEngine<S: Storage> {
    stretches: Vec<Stretch>,
    /// The deepest pass first, then those for remainders. Single steps take what is left.
    passes: Vec<Pass>,
    state: State<S>,
    /// What a coupling has prepared.
    listed: Option<Listed<S>>,
    flux_reader: Option<FluxReader>,
    /// What a temperature needs.
    transport: Option<Transport<S>>,
    averager: Option<Averager>,
    step: u64,
    /// The pass whose interior is queued, and whose boundary is not.
    begun: Option<usize>,
}

impl<S: Storage> CudaEngine<S> {
    /// Allocates a fluid at rest, and finds its fastest pass.
    pub fn new(problem: Arc<Problem>, gpu: Gpu, cpu: &Cpu) -> Result<Self> {
        let mut state = State::new(gpu.clone(), Arc::clone(&problem))?;
        let time = |pass: Option<&Pass>| {
            let run = |passes: usize| {
                gpu.time(|| (0..passes).try_for_each(|number| state.queue(pass, number % 2, 0, Zone::Whole)))
            };
            let passes = (2e-3 / run(1)?).clamp(2.0, 100.0) as usize;
            Ok(run(passes)?.min(run(passes)?) / (passes * pass.map_or(1, |pass| pass.variant.depth)) as f64)
        };
        let pass = cpu.pool.install(|| tuning::choose::<S>(&gpu, &problem, time))?;
        state.clear()?;
        cpu.pool.install(|| Self::with_pass(state, pass, tuning::is_large(&problem)))
    }

    /// With `remainders`, shallower passes are compiled too, as a single step costs nearly a whole pass.
    fn with_pass(state: State<S>, pass: Option<Pass>, remainders: bool) -> Result<Self> {
        let (State { gpu, problem, .. }, mut passes) = (&state, Vec::from_iter(pass));
        if let Some(&Pass { variant, march, .. }) = passes.first().filter(|_| remainders) {
            let shallower = [4, 2]
                .into_par_iter()
                .filter(|&depth| depth < variant.depth)
                .map(|depth| Variant { depth, ..variant });
            let build = |variant: Variant| {
                Pass::new(gpu, problem, variant, variant.compile::<S>(gpu, problem)?, march)
            };
            passes.extend(shallower.map(build).collect::<Result<Vec<_>>>()?);
        }
        Ok(Self {
            transport: problem.case.heat.is_some().then(|| Transport::new(gpu, problem)).transpose()?,
            stretches: Vec::with_capacity(REMEMBERED),
            passes,
            averager: Averager::new(&state)?,
            state,
            listed: None,
            flux_reader: None,
            step: 0,
            begun: None,
        })
    }

    /// An engine for each variant that tuning may choose on this GPU, to check them all.
    pub fn variants<'a>(
        problem: &'a Arc<Problem>,
        gpu: &'a Gpu,
        march: usize,
    ) -> Vec<impl FnOnce() -> Result<Self> + Send + 'a> {
        let usable = |variant: &Variant| {
            variant.depth <= tables::deepest(problem)
                && variant.fits::<S>(gpu, problem.lattice().velocities())
        };
        let builder = |variant: Variant| {
            move || {
                let gpu = gpu.fork()?;
                let pass = Pass::new(&gpu, problem, variant, variant.compile::<S>(&gpu, problem)?, march)?;
                Self::with_pass(State::new(gpu, Arc::clone(problem))?, Some(pass), true)
            }
        };
        tuning::candidates::<S>(problem).into_iter().filter(usable).map(builder).collect()
    }

    /// The passes that make up so many steps, each with the steps before it. `None` is a single step.
    fn split(&self, steps: usize) -> impl Iterator<Item = (Option<&Pass>, usize)> {
        let mut done = 0;
        std::iter::from_fn(move || {
            let (pass, before) = (self.passes.iter().find(|pass| pass.variant.depth <= steps - done), done);
            done = steps.min(done + pass.map_or(1, |pass| pass.variant.depth));
            (before < steps).then_some((pass, before))
        })
    }

    fn queue(&self, steps: usize) -> Result<()> {
        let mut passes = self.split(steps).enumerate();
        passes.try_for_each(|(number, (pass, before))| {
            self.state.queue(pass, (self.state.current + number) % 2, before, Zone::Whole)
        })
    }

    /// The place among the stretches of a number of steps, if it has come up often enough for a graph.
    fn recurring(&mut self, steps: usize) -> Option<usize> {
        let Some(place) = self.stretches.iter().position(|stretch| stretch.steps == steps) else {
            if self.stretches.len() == REMEMBERED {
                let rarest = self.stretches.iter().position(|stretch| stretch.count < RECURRING)?;
                self.stretches.remove(rarest);
            }
            self.stretches.push(Stretch { steps, count: 1, graphs: [None, None] });
            return None;
        };
        let count = &mut self.stretches[place].count;
        *count = RECURRING.min(*count + 1);
        (*count == RECURRING).then_some(place)
    }

    /// The state, once it has got any impulses that were pending.
    fn settled(&mut self) -> Result<&mut State<S>> {
        self.listed.as_mut().map_or(Ok(()), |listed| listed.add_pending(&self.state))?;
        Ok(&mut self.state)
    }

    fn listed(&mut self) -> (&mut Listed<S>, &State<S>) {
        (self.listed.as_mut().expect("the coupling has prepared its lists"), &self.state)
    }

    /// How many of the steps that are left can be prepared at once. A force field that changes has room for one pass.
    fn next_batch(&self, left: u64) -> usize {
        let steps = left.min((self.state.batch / self.depth() * self.depth()) as u64) as usize;
        if self.state.problem.case.forcing() != Forcing::TimedField {
            return steps;
        }
        self.split(steps).nth(1).map_or(steps, |(_, before)| before)
    }

    /// Counts such a batch of steps, and sends the numbers that change with them.
    fn prepare(&mut self, steps: usize) -> Result<()> {
        self.state.fill_timeline(self.step, steps)?;
        self.step += steps as u64;
        self.state.set_force(self.step, steps)
    }

    /// Takes such steps.
    fn take_batch(&mut self, steps: usize) -> Result<()> {
        self.prepare(steps)?;
        match self.recurring(steps).filter(|_| steps > 1) {
            Some(place) => {
                let from = self.state.current;
                let graph = self.stretches[place].graphs[from]
                    .take()
                    .map_or_else(|| self.state.gpu.record(|| self.queue(steps)), Ok)?;
                // SAFETY: the graph was recorded from this engine's buffers, which outlive it.
                unsafe { self.stretches[place].graphs[from].insert(graph).launch()? };
            }
            None => self.queue(steps)?,
        }
        self.state.current = (self.state.current + self.split(steps).count()) % 2;
        Ok(())
    }
}

impl<S: Storage> Engine<S> for CudaEngine<S> {
    fn depth(&self) -> usize {
        self.passes.first().map_or(1, |pass| pass.variant.depth)
    }

    fn set_step(&mut self, step: u64) -> Result<()> {
        self.step = step;
        self.state.set_force(step, 1)
    }

    fn begin(&mut self, steps: u64) -> Result<()> {
        self.settled()?;
        self.begun = self.passes.iter().position(|pass| pass.variant.depth as u64 <= steps);
        // The slabs of a pass in place have one order, which leaves no interior to begin with.
        self.begun.take_if(|_| self.state.problem.slabs.is_some());
        let Some(index) = self.begun else { return Ok(()) };
        self.prepare(self.passes[index].variant.depth)?;
        self.state.queue(Some(&self.passes[index]), self.state.current, 0, Zone::Interior)
    }

    fn advance(&mut self, mut steps: u64) -> Result<()> {
        self.settled()?;
        if let Some(pass) = self.begun.take().map(|index| &self.passes[index]) {
            self.state.queue(Some(pass), self.state.current, 0, Zone::Boundary)?;
            self.state.current ^= 1;
            steps -= pass.variant.depth as u64;
        }
        while steps > 0 {
            let batch = self.next_batch(steps);
            self.take_batch(batch)?;
            steps -= batch as u64;
        }
        Ok(())
    }

    fn advance_to_sample(&mut self, steps: u64) -> Result<()> {
        if steps != 1 || !state::sums_in_step(&self.state.problem) {
            return self.advance(steps);
        }
        self.settled()?;
        self.prepare(1)?;
        self.state.step_and_sum()
    }

    fn advance_and_average(&mut self, steps: u64, averages: &mut Averages<S::Float>) -> Result<()> {
        self.queue_averaged(steps, averages)
    }

    fn wait(&mut self) -> Result<()> {
        self.state.gpu.synchronize()
    }

    fn read(&mut self, region: Region, populations: &mut [S]) -> Result<()> {
        self.settled()?.read(Content::Populations, region, populations)
    }

    fn write(&mut self, region: Region, populations: &[S]) -> Result<()> {
        self.settled()?.write(Content::Populations, region, populations)
    }

    fn pack(&mut self, region: Region, message: &mut DeviceArray<S>) -> Result<()> {
        self.settled()?.pack(region, message.buffer())
    }

    fn unpack(&mut self, region: Region, message: &DeviceArray<S>) -> Result<()> {
        self.settled()?.unpack(region, message.buffer())
    }

    fn read_flow(&mut self, region: Region, flow: &mut [Flow<S>]) -> Result<()> {
        self.settled()?.read(Content::Flow, region, flow)
    }

    fn write_flow(&mut self, region: Region, flow: &[Flow<S>]) -> Result<()> {
        self.settled()?.write(Content::Flow, region, flow)
    }

    fn prepare_lists(&mut self, flow: Option<&CellList>, reads_fluxes: bool) -> Result<()> {
        let State { gpu, problem, .. } = &self.state;
        let groups = flow.map(|list| list.groups.len());
        let (listed, reader) = rayon::join(
            || groups.map(|groups| Listed::new(gpu, problem, groups)).transpose(),
            || reads_fluxes.then(|| FluxReader::new::<S>(gpu, problem)).transpose(),
        );
        (self.listed, self.flux_reader) = (listed?, reader?);
        Ok(())
    }

    fn read_listed_flow(&mut self, cells: &CellList, flow: &mut DeviceArray<[f64; 4]>) -> Result<()> {
        let (listed, state) = self.listed();
        listed.read_flow(state, cells, flow.buffer())
    }

    fn step_and_read_listed_flow(
        &mut self,
        cells: &CellList,
        flow: &mut DeviceArray<[f64; 4]>,
    ) -> Result<()> {
        self.prepare(1)?;
        let (listed, state) = self.listed();
        listed.step_and_read_flow(state, cells, flow.buffer())?;
        self.state.current ^= 1;
        Ok(())
    }

    fn read_listed_fluxes(&mut self, cells: &CellList, fluxes: &mut DeviceArray<[f64; 4]>) -> Result<()> {
        self.settled()?;
        self.flux_reader.as_ref().expect("the coupling has prepared its lists").read(
            &self.state,
            cells,
            fluxes.buffer(),
        )
    }

    fn add_listed_momentum(&mut self, cells: &CellList, momenta: &DeviceArray<[i64; 4]>) -> Result<()> {
        let (listed, state) = self.listed();
        listed.add_momentum(state, cells, momenta.buffer())
    }

    fn read_transport(&mut self, transport: &mut DeviceArray<S::Float>) -> Result<()> {
        self.transport.as_ref().expect("the case has a temperature").read(&self.state, transport.buffer())
    }

    fn set_buoyancy(&mut self, temperatures: &DeviceArray<S::Float>) -> Result<()> {
        self.transport
            .as_ref()
            .expect("the case has a temperature")
            .set_buoyancy(&self.state, temperatures.buffer())
    }

    fn transfer_view(&mut self, view: &View, values: &Buffer<u8>, writes: bool) -> Result<()> {
        self.settled()?.transfer_view(view, values, writes)
    }

    fn staggered_sums(&mut self, axis: usize) -> Result<Vec<[f64; 3]>> {
        self.settled()?.staggered_sums(axis)
    }

    fn add_staggered(&mut self, axis: usize, momenta: &[S::Float]) -> Result<()> {
        self.settled()?.add_staggered(axis, momenta)
    }

    fn measure(&mut self, measurement: &mut Measurement) -> Result<()> {
        self.settled()?.measure(measurement)
    }
}
