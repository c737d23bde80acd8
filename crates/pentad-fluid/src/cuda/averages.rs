//! The source and the typed wrappers of `averages.cu`.

use super::CudaEngine;
use super::source::{self, THREADS};
use super::state::{State, blocks};
use super::tables::pitch;
use crate::averages::{Averages, join, moments, of_sample};
use crate::engine::{Engine, Problem};
use pentad_core::Result;
use pentad_core::gpu::{Arg, Kernel};
use pentad_core::number::{Storage, Tape};

fn module<S: Storage>(problem: &Problem) -> String {
    let (lattice, count) = (problem.lattice(), moments(problem.lattice()));
    let signature = "void join_sample(Real share, Real spread, const Real* flow, Real* own)";
    let sample = Tape::<S::Float>::traced(signature, |tape| {
        let (weights, mut own) =
            (["share", "spread"].map(|name| tape.number(name)), tape.inputs("own", count));
        join(lattice, weights, &mut own, &of_sample(lattice, tape.inputs("flow", 4)));
        tape.outputs("own", &own[..count]);
    });
    let signature = "void join_batch(double share, double spread, const double* more, double* own)";
    let batch = Tape::<f64>::traced(signature, |tape| {
        let (weights, mut own) =
            (["share", "spread"].map(|name| tape.number(name)), tape.inputs("own", count));
        join(lattice, weights, &mut own, &tape.inputs("more", count));
        tape.outputs("own", &own[..count]);
    });
    let numbers = source::constants(&[("MOMENTS", count)]);
    [source::for_cells::<S>(problem), numbers, sample, batch, include_str!("averages.cu").into()].concat()
}

/// The kernels of the time averages.
pub struct Averager {
    add_sample: Kernel,
    step_and_add_sample: Kernel,
    end_batch: Kernel,
}

impl Averager {
    /// Compiles them, if the case has averages.
    pub fn new<S: Storage>(State { gpu, problem, .. }: &State<S>) -> Result<Option<Self>> {
        if problem.case.outputs.average.is_none() {
            return Ok(None);
        }
        let module = gpu.compile("averages", &module::<S>(problem))?;
        Ok(Some(Self {
            add_sample: module.kernel("add_sample")?,
            step_and_add_sample: module.kernel("step_and_add_sample")?,
            end_batch: module.kernel("end_batch")?,
        }))
    }
}

impl<S: Storage> CudaEngine<S> {
    /// Queues steps and a sample. Where the passes leave a single step over, that takes the sample on its way.
    pub(super) fn queue_averaged(&mut self, steps: u64, averages: &mut Averages<S::Float>) -> Result<()> {
        let rest = steps % self.depth() as u64;
        let is_fused = steps > 0
            && self.state.problem.slabs.is_none()
            && (self.passes.is_empty() || self.split(rest as usize).any(|(pass, _)| pass.is_none()));
        self.advance(steps - u64::from(is_fused))?;
        if is_fused {
            self.prepare(1)?;
        }
        let kernels = self.averager.as_ref().expect("a case with averages has their kernels");
        let (lattice, [nx, ny, nz]) = (self.state.problem.lattice(), self.state.problem.geometry.size);
        let (cells, ([share, spread], of_batch)) = (pitch(nx) * ny * nz, averages.count_sample());
        assert_eq!([averages.recent.len(), averages.earlier.len()], [cells * moments(lattice); 2]);
        let [recent, earlier] = [Arg::of(averages.recent.buffer()), Arg::of(averages.earlier.buffer())];
        let more = [recent, Arg::value(&share), Arg::value(&spread)];
        // SAFETY: the lists follow the kernels' parameters, and both arrays have the moments of each cell of the padded grid.
        unsafe {
            if is_fused {
                self.state.queue_step_taking(&kernels.step_and_add_sample, more)?;
                self.state.current ^= 1;
            } else {
                kernels.add_sample.launch(
                    blocks(cells),
                    THREADS,
                    [self.state.arguments(), more].as_flattened(),
                )?;
            }
            let Some([share, spread]) = of_batch else { return Ok(()) };
            let arguments = [recent, earlier, Arg::value(&share), Arg::value(&spread)];
            kernels.end_batch.launch(blocks(cells), THREADS, &arguments)
        }
    }
}
