//! Launches the passes of `staged.cu`.

use super::arguments::{self, Complex, Tables, Uploaded};
use super::compile;
use crate::line::Line;
use crate::modes::Modes;
use crate::schedule::{Addresses, Pass};
use crate::stages::Stage;
use pentad_core::gpu::{Arg, Buffer, CudaStruct, Gpu, Kernel, Pointer};
use pentad_core::number::Float;
use pentad_core::{Result, cuda_struct};

/// The slots of a batch, unless one line has more.
pub const BATCH_SLOTS: usize = 1 << 20;

const THREADS: usize = 256;

cuda_struct! {
    /// The pairs of lines that a launch takes.
    struct Batch {
        /// This and `modes` each hold `pairs` complex lines of `length`.
        slots: Pointer<Complex>,
        modes: Pointer<Complex>,
        first_pair: i64,
        pairs: i64,
        length: i64,
    }
}

/// Mirrors `Action` in `staged.cu`.
#[derive(Clone, Copy)]
enum Action {
    Enter,
    Sweep,
    SweepTransposed,
    Filter,
    Analyse,
    Multiply,
    Fetch,
    Synthesise,
    Leave,
}

/// An action, the threads that it takes for a pair of lines, and a sweep's reach.
type Launch = (Action, usize, usize);

/// The passes along an axis whose lines no block can hold.
pub struct Staged<T> {
    kernel: Kernel,
    tables: Uploaded<Tables>,
    length: usize,
    /// For each job.
    launches: [Vec<Launch>; 3],
    /// The slots and the modes of a batch.
    scratch: [Buffer<T>; 2],
}

fn launches<T: Float>(stages: &[Stage], line: &Line<T>) -> [Vec<Launch>; 3] {
    let (length, places) = (line.length, line.modes.places());
    let sweep = |action, stage: &Stage| (action, length / stage.radix, stage.reach);
    let mut out: Vec<_> = stages.iter().map(|stage| sweep(Action::Sweep, stage)).collect();
    let mut back: Vec<_> = stages.iter().rev().map(|stage| sweep(Action::SweepTransposed, stage)).collect();
    if !line.filter.is_empty() {
        out = [out, vec![(Action::Filter, length, 0)], back].concat();
        back = out.clone();
    }
    let out = [vec![(Action::Enter, length, 0)], out].concat();
    let back = [vec![(Action::Synthesise, length, 0)], back, vec![(Action::Leave, length, 0)]].concat();
    [
        [&out[..], &[(Action::Analyse, places, 0)]].concat(),
        [&out[..], &[(Action::Multiply, places, 0)], &back].concat(),
        [&[(Action::Fetch, places, 0)], &back[..]].concat(),
    ]
}

impl<T: Float> Staged<T> {
    /// The passes for these modes, over at most so many pairs of lines.
    pub fn new(gpu: &Gpu, modes: Modes, pairs: usize) -> Result<Self> {
        let (plan, line) = Line::<T>::with_stages(modes);
        let numbers = 2 * line.length * (BATCH_SLOTS / line.length).min(pairs).max(1);
        let source = Batch::declaration() + include_str!("staged.cu");
        Ok(Self {
            kernel: compile::<T>(gpu, "fft-staged", &source)?.kernel("staged")?,
            tables: Tables::upload(gpu, &line, &plan.roots)?,
            length: line.length,
            launches: launches(&plan.stages, &line),
            scratch: [gpu.zeroed(numbers)?, gpu.zeroed(numbers)?],
        })
    }

    /// Queues a pass.
    ///
    /// # Safety
    ///
    /// The pass is along this axis, its views lie within live buffers, and `multiplier` covers its lines.
    pub unsafe fn run(
        &self,
        pass: &Pass,
        multiplier: &arguments::Multiplier,
        addresses: &Addresses,
    ) -> Result<()> {
        let argument = arguments::Pass::new::<T>(pass, &self.tables, addresses);
        let (total, room) = (pass.lines.div_ceil(2) * pass.layers, self.scratch[0].len() / (2 * self.length));
        for first in (0..total).step_by(room) {
            let ([slots, modes], pairs) = (
                self.scratch.each_ref().map(|scratch| Pointer::at(scratch.address())),
                room.min(total - first),
            );
            let batch = Batch {
                slots,
                modes,
                first_pair: first as i64,
                pairs: pairs as i64,
                length: self.length as i64,
            };
            for &(action, count, reach) in &self.launches[pass.job as usize] {
                let [action, threads, reach] = [action as u64, count as u64, reach as u64];
                let args = [
                    Arg::value(&argument),
                    Arg::value(multiplier),
                    Arg::value(&batch),
                    Arg::value(&action),
                    Arg::value(&threads),
                    Arg::value(&reach),
                ];
                // SAFETY: these are the kernel's arguments, the batch fits the scratch, and each thread
                // writes entries of its own.
                unsafe { self.kernel.launch([(pairs * count).div_ceil(THREADS), 1, 1], THREADS, &args)? };
            }
        }
        Ok(())
    }
}
