//! The device sorts, builds, measures and steps in rounds, and decides for itself what a round must do. The host queues
//! enough of them, and then looks at the outcome.

use super::CudaEngine;
use super::kernels::Measuring;
use super::world::{Array, Control};
use crate::batch::{MOST_STOPS, Record, Stop};
use crate::engine::{Engine, Fault};
use crate::step::StepParameters;
use bytemuck::{Pod, Zeroable};
use pentad_core::Result;

/// The most steps of a round, and the fewest that are worth a graph.
const LONGEST_ROUND: u32 = 48;
const FEWEST_FOR_A_GRAPH: u32 = 4;

/// The rounds that a new world takes without graphs. A barostat replaces that of a few particles every few steps.
const ROUNDS_BEFORE_GRAPHS: u32 = 8;

/// The most rounds that are queued before the host looks.
const MOST_ROUNDS: u32 = 256;

/// The kernels that a round launches for its rebuild and for a stop, roughly. Those with nothing to do cost about the same.
const KERNELS_OF_A_REBUILD: f64 = 8.0;
const KERNELS_OF_A_STOP: f64 = 2.5;

/// What the graph of a round holds beside a rebuild.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    measures: bool,
    steps: u32,
}

/// The array of the control block, which one copy fetches.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Readback {
    control: Control,
    records: [Record; MOST_STOPS],
}

impl CudaEngine {
    /// Waits for the work so far, and fetches what came of it.
    pub(super) fn read_control(&mut self) -> Result<()> {
        let bytes = size_of::<Control>() + self.control.progress.stops as usize * size_of::<Record>();
        self.is_stored &= self.control.progress.end == 0 && !self.is_stale();
        self.arrays[Array::Control as usize]
            .read(0, &mut bytemuck::bytes_of_mut(&mut *self.readback)[..bytes])?;
        self.readback.control.clock.credit_since(&self.control.clock, self.gpu.stopwatch());
        self.control = self.readback.control;
        Ok(())
    }

    /// Those of the stops that were reached.
    pub(super) fn records(&self) -> &[Record] {
        &self.readback.records[..self.control.progress.stops_done as usize]
    }

    pub(super) fn fault(&self) -> Option<Fault> {
        let progress = self.control.progress;
        progress.fault.checked_sub(1).map(|id| Fault { after: progress.now as u64, id })
    }

    /// Sets the parameters of several steps.
    pub(super) fn set_parameters_with_ramp(&mut self, parameters: &StepParameters<'_>) -> Result<()> {
        self.control.set_parameters(parameters, &self.model);
        if parameters.noise.len() > 1 {
            self.arrays[Array::Noise as usize].write(0, bytemuck::cast_slice(parameters.noise))?;
            self.control.progress.ramp = parameters.noise.len() as u32;
        }
        Ok(())
    }

    fn launch_round(&self, may_rebuild: bool, Shape { measures, steps }: Shape) -> Result<()> {
        // SAFETY: a piece holds the sums, and `run_batch` has checked the room for histograms.
        let measuring =
            measures.then(|| unsafe { Measuring::new(self.piece.address(), self.counting_in_batches()) });
        self.launcher()?.round(may_rebuild, measuring, steps)
    }

    /// Forgets the graphs, which hold the world and the addresses of its arrays.
    pub(super) fn drop_graphs(&mut self) {
        self.graphs.clear();
        self.rounds_before_graphs = ROUNDS_BEFORE_GRAPHS;
    }

    fn launch_graph(&mut self, shape: Shape) -> Result<()> {
        if self.rounds_before_graphs > 0 {
            self.rounds_before_graphs -= 1;
            return self.launch_round(true, shape);
        }
        if !self.graphs.contains_key(&shape) {
            let graph = self.gpu.record(|| self.launch_round(true, shape))?;
            self.graphs.insert(shape, graph);
        }
        // SAFETY: graphs are dropped whenever the world or its arrays change.
        unsafe { self.graphs[&shape].launch() }
    }

    /// Queues rounds that will probably take the steps and make the stops that are left.
    fn queue(&mut self, stops: &[Stop]) -> Result<()> {
        let progress = self.control.progress;
        let (left, stops) = ((progress.end - progress.now) as u32, &stops[progress.stops_done as usize..]);
        if left == 0 {
            return self.launch_round(self.is_stale(), Shape { measures: !stops.is_empty(), steps: 0 });
        }
        let (on_the_way, at_the_end) = stops.split_at(stops.partition_point(|stop| stop.step < progress.end));
        if left < FEWEST_FOR_A_GRAPH && on_the_way.is_empty() {
            self.launch_round(self.is_stale(), Shape { measures: false, steps: left })?;
        } else {
            let ends = on_the_way.iter().map(|stop| stop.step).chain([progress.end]);
            let gaps = ends.scan(progress.now, |from, to| Some((to - std::mem::replace(from, to)) as u32));
            let longest = gaps.max().unwrap_or(left);
            let longest = if on_the_way.is_empty() { longest.next_power_of_two() } else { longest };
            let steps = ((1.1 * self.lifetime + 0.5).ceil() as u32).min(LONGEST_ROUND).min(longest);
            // A round ends when its list expires, or at a stop, or both.
            let (lifetime, count) = (self.lifetime.min(LONGEST_ROUND.into()), on_the_way.len() as f64);
            let probes = on_the_way.iter().filter(|stop| stop.has(Stop::PROBE)).count() as f64;
            let rounds = f64::from(left) / lifetime + count * (1.0 - 1.0 / lifetime) + probes;
            // If only every nth round can measure, fewer kernels look for a stop in vain, but whole rounds idle at one.
            let balance =
                2.0 * KERNELS_OF_A_STOP * rounds / count / (KERNELS_OF_A_REBUILD + f64::from(steps));
            let period = if count > 0.0 { balance.sqrt().round().max(1.0) } else { 1.0 };
            let rounds = (rounds + (count + 2.0 * probes) * (period - 1.0) / 2.0).ceil() as u32;
            for round in 0..rounds.min(MOST_ROUNDS) {
                self.launch_graph(Shape {
                    measures: count > 0.0 && round.is_multiple_of(period as u32),
                    steps,
                })?;
            }
        }
        at_the_end.iter().try_for_each(|_| self.launch_graph(Shape { measures: true, steps: 0 }))
    }

    /// Takes so many steps with these stops, or those up to a fault or a stop that needs the host. Without steps, it also
    /// renews a stale list.
    pub(super) fn run_rounds(&mut self, steps: i32, stops: &[Stop]) -> Result<()> {
        if stops.len() > 1 {
            self.arrays[Array::Stops as usize].write(0, bytemuck::cast_slice(stops))?;
        }
        self.control.begin(steps, stops);
        self.write_control()?;
        loop {
            let before = self.control.progress;
            if before.now == before.end
                && before.stops_done == before.stops
                && (steps > 0 || !self.is_stale())
            {
                return Ok(());
            }
            self.queue(stops)?;
            // A sort drops the dead.
            self.world.entries = self.world.count;
            self.read_control()?;
            let after = self.control.progress;
            let (steps, builds) = (after.now - before.now, after.builds.wrapping_sub(before.builds));
            self.builds += u64::from(builds);
            // The estimate remembers about as many steps as two lists last.
            self.lifetime =
                ((2.0 * self.lifetime + f64::from(steps)) / f64::from(2 + builds)).clamp(1.0, 1e3);
            if after.overflow != 0 {
                self.recover()?;
            }
        }
    }
}
