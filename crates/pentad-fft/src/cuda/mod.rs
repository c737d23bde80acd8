//! The passes on a GPU: fused kernels where a block can hold a line, stage by stage where it cannot.

mod arguments;
mod library;
mod shape;
mod staged;

pub use library::Library;

use crate::Multiplier;
use crate::axis::Ends;
use crate::complex::narrowed;
use crate::line::{Line, slots};
use crate::modes::{Modes, is_smooth};
use crate::schedule::{Addresses, Job, Pass, Step};
use arguments::{Tables, Uploaded};
use bytemuck::Zeroable;
use pentad_core::Result;
use pentad_core::backend::Cpu;
use pentad_core::gpu::{Arg, Buffer, Gpu, Kernel, Module};
use pentad_core::number::Float;
use rayon::prelude::*;
use shape::{Shape, Traits, largest_prime};
use staged::Staged;

/// The longest line whose block is sure to fit on every card, in bytes of complex numbers.
const SURE_LINE_BYTES: usize = 32 << 10;

/// Up to this prime factor cuFFT can outrun Bluestein's convolution in the fused kernel.
const LIBRARY_PRIME: usize = 61;

/// Beside cuFFT's arrays, room for the input, the output and a derivative of it, and two to spare.
const OTHER_ARRAYS: usize = 5;

fn compile<T: Float>(gpu: &Gpu, name: &str, source: &str) -> Result<Module> {
    let (real, structs, common) = (T::CUDA, arguments::declarations(), include_str!("common.cuh"));
    gpu.compile(name, &format!("using Real = {real};\nusing Complex = {real}2;\n{structs}{common}{source}"))
}

fn is_long(modes: &Modes, element: usize) -> bool {
    2 * element * slots(modes, largest_prime(element)) > SURE_LINE_BYTES
}

/// The arrays that cuFFT takes for the spectrum and for the work of both transforms. With large prime factors it
/// took 9 for 305³ and 11.5 for 8194 × 2048.
pub fn cufft_arrays(modes: &[Modes; 3]) -> usize {
    if modes.iter().all(|modes| is_smooth(modes.axis.points, 7)) { 3 } else { 11 }
}

/// Whether cuFFT should take a grid if it is there: a periodic one with a long side, with prime
/// factors that are radices for it and not for the fused kernel, or with rows that suit that kernel badly.
/// It does only on a card of ample memory. What is free now has no say, since the choice changes the rounding.
pub fn prefers_library(modes: &[Modes; 3], element: usize, card_bytes: u64) -> bool {
    let are_smooth = |largest| modes.iter().all(|modes| is_smooth(modes.period, largest));
    let is_faster = modes.iter().any(|modes| is_long(modes, element))
        || are_smooth(LIBRARY_PRIME)
            && (!are_smooth(largest_prime(element)) || shape::has_scattered_rows(modes[0].period, element));
    let [x, y, z] = modes.map(|modes| modes.axis.points);
    let fits =
        x * y < 1 << 31 && ((cufft_arrays(modes) + OTHER_ARRAYS) * x * y * z * element) as u64 <= card_bytes;
    modes.iter().all(|modes| modes.axis.ends == Ends::Periodic) && is_faster && fits && z < 1 << 31
}

/// A bound on the elements that batches of long lines take beside the schedule's arrays.
pub fn extra_elements(modes: &[Modes; 3], element: usize) -> usize {
    modes.iter().filter(|modes| is_long(modes, element)).count() * 4 * staged::BATCH_SLOTS
}

/// How the lines along an axis are transformed.
enum Along<T> {
    Fused { shape: Shape, tables: Uploaded<Tables> },
    Staged(Box<Staged<T>>),
}

/// The kernels of a step.
enum Kernels {
    /// One for each pass that is fused.
    Apart(Vec<Option<Kernel>>),
    /// One for both passes, of which the second follows so many layers behind.
    Joined { kernel: Kernel, lag: u32 },
}

/// The tables and kernels of a schedule.
pub struct Engine<T> {
    axes: Vec<Along<T>>,
    multiplier: Uploaded<arguments::Multiplier>,
    steps: Vec<Kernels>,
    /// For the kernel that joins two passes.
    counters: Buffer<u32>,
}

/// The same pass with its rows in one layer, so that no tile ends early.
fn flattened(pass: &Pass) -> Pass {
    if pass.axis == 0 { Pass { lines: pass.lines * pass.layers, layers: 1, ..*pass } } else { *pass }
}

/// Writes and compiles the fused kernels.
struct Builder<'a, T> {
    gpu: &'a Gpu,
    lines: [Option<(Shape, Line<T>)>; 3],
    twins: bool,
    tabulated: bool,
}

impl<T: Float> Builder<'_, T> {
    /// The kernel `pass` for one pass or two, unless their lines are too long.
    fn kernel(&self, passes: &[Pass]) -> Result<Option<Kernel>> {
        let limit = self.gpu.properties().shared_bytes_per_block;
        let (mut source, mut threads, mut resident, mut shared) =
            (include_str!("fused.cu").to_owned(), 0, usize::MAX, 0);
        for (name, pass) in ["First", "Second"].into_iter().zip(passes) {
            let Some((shape, line)) = &self.lines[pass.axis] else { return Ok(None) };
            let distances = [pass.from, pass.to].map(|view| view.offset | view.along | view.layer);
            let aligned = (distances[0] | distances[1] | pass.lines) % 2 == 0;
            let tabulated = self.tabulated && pass.job == Job::Convolve;
            source += &shape.source(
                name,
                line,
                Traits { lines: pass.lines, aligned, twins: self.twins, tabulated },
            );
            (threads, resident, shared) = (
                shape.threads(),
                resident.min(shape.resident_blocks(limit)),
                shared.max(shape.shared_bytes()),
            );
        }
        let job = format!("{:?}", passes[0].job).to_uppercase();
        let (parameters, call) = match passes {
            [pass] => ("", format!("whole_pass<First, {job}>(first, multiplier, {})", pass.axis == 1)),
            _ => (
                ", Pass second, unsigned* counters, unsigned lag",
                format!("two_passes<First, Second, {job}>(first, second, multiplier, counters, lag)"),
            ),
        };
        source += &format!(
            "extern \"C\" __global__ void __launch_bounds__({threads}, {resident})\n\
             pass(Pass first, Multiplier multiplier{parameters}) {{ {call}; }}\n"
        );
        compile::<T>(self.gpu, "fft-fused", &source)?.kernel("pass")?.with_shared_bytes(shared).map(Some)
    }

    fn kernels(&self, step: &Step, lag: Option<u32>) -> Result<Kernels> {
        if let (Step::Planes(passes), Some(lag)) = (step, lag)
            && let Some(kernel) = self.kernel(passes)?
        {
            return Ok(Kernels::Joined { kernel, lag });
        }
        let kernels = step.passes().par_iter().map(|pass| self.kernel(&[flattened(pass)]));
        kernels.collect::<Result<_>>().map(Kernels::Apart)
    }

    /// If x and y gain from one kernel, gives their blocks one size and says how far y should follow.
    fn join(&mut self, steps: &[Step]) -> Option<u32> {
        let (Step::Planes([along_x, along_y]), [Some((rows, _)), Some((columns, _)), _]) =
            (steps.first()?, &mut self.lines)
        else {
            return None;
        };
        let (card, plane) = (self.gpu.properties(), along_y.to.layer * size_of::<T>());
        let mut wider = rows.clone();
        wider.pairs = columns.threads() / rows.team;
        // The planes between the two passes must stay in the cache, and wide blocks lose by waiting.
        let outgrows_cache = plane * along_x.layers > card.l2_bytes / 2;
        let gains = outgrows_cache && plane <= card.l2_bytes / 32 && columns.threads() <= 256;
        (gains && wider.threads() == columns.threads() && wider.fits(card.shared_bytes_per_block)).then(
            || {
                *rows = wider;
                (card.l2_bytes / 6 / plane) as u32
            },
        )
    }
}

impl<T: Float> Engine<T> {
    /// The engine for these steps, whose kernels the CPU's threads compile in parallel.
    pub fn new(
        gpu: &Gpu,
        cpu: &Cpu,
        modes: &[Modes; 3],
        steps: &[Step],
        multiplier: Multiplier<T>,
    ) -> Result<Self> {
        let passes =
            |axis| steps.iter().flat_map(Step::passes).filter(move |pass| pass.axis == axis).map(flattened);
        let lines = [0, 1, 2].map(|axis| {
            let (length, limit) =
                (slots(&modes[axis], largest_prime(size_of::<T>())), gpu.properties().shared_bytes_per_block);
            let widest = passes(axis).map(|pass| pass.lines).max().unwrap_or(1);
            let shape = Shape::new(length, axis == 0, widest, size_of::<T>(), limit)?;
            Some((shape, Line::new(modes[axis], largest_prime(size_of::<T>()))))
        });
        let twins = modes[0].is_fourier() && modes[0].period.is_multiple_of(2);
        let mut builder =
            Builder { gpu, lines, twins, tabulated: matches!(multiplier, Multiplier::Table { .. }) };
        let lag = builder.join(steps);
        let kernels = cpu
            .pool
            .install(|| steps.par_iter().map(|step| builder.kernels(step, lag)).collect::<Result<_>>())?;
        let along = |(axis, line): (usize, Option<(Shape, Line<T>)>)| match line {
            Some((shape, line)) => {
                Ok(Along::Fused { tables: Tables::upload(gpu, &line, &narrowed(shape.roots()))?, shape })
            }
            None => {
                let pairs = passes(axis).map(|pass| pass.lines.div_ceil(2) * pass.layers).max();
                Staged::new(gpu, modes[axis], pairs.unwrap_or(1)).map(Box::new).map(Along::Staged)
            }
        };
        Ok(Self {
            axes: builder.lines.into_iter().enumerate().map(along).collect::<Result<_>>()?,
            multiplier: arguments::Multiplier::upload(gpu, &multiplier)?,
            steps: kernels,
            counters: gpu.zeroed(lag.map_or(0, |_| 1 + modes[2].axis.points))?,
        })
    }

    /// A fused pass's argument, its tiles in a layer, and the threads of a block.
    fn prepare(&self, pass: &Pass, addresses: &Addresses) -> (arguments::Pass, usize, usize) {
        let Along::Fused { shape, tables } = &self.axes[pass.axis] else { return (Zeroable::zeroed(), 0, 0) };
        (
            arguments::Pass::new::<T>(pass, tables, addresses),
            pass.lines.div_ceil(2 * shape.pairs),
            shape.threads(),
        )
    }

    /// Queues the step with this index, whose passes these are.
    ///
    /// # Safety
    ///
    /// The passes' views lie within live buffers at these addresses.
    pub unsafe fn run(&mut self, index: usize, passes: &[Pass], addresses: &Addresses) -> Result<()> {
        let multiplier = Arg::value(&self.multiplier.argument);
        match &self.steps[index] {
            Kernels::Joined { kernel, lag } => {
                self.counters.clear()?;
                let [(first, leading, threads), (second, following, _)] =
                    [0, 1].map(|n| self.prepare(&passes[n], addresses));
                let args = [
                    Arg::value(&first),
                    multiplier,
                    Arg::value(&second),
                    Arg::of(&self.counters),
                    Arg::value(lag),
                ];
                // SAFETY: the kernel was made for these passes, the counters cover their layers, and each
                // tile waits for the layer that it reads.
                unsafe {
                    kernel.launch(
                        [(leading + following) * (passes[0].layers + *lag as usize), 1, 1],
                        threads,
                        &args,
                    )
                }
            }
            Kernels::Apart(kernels) => {
                passes.iter().map(flattened).zip(kernels).try_for_each(|(pass, kernel)| {
                    let (argument, tiles, threads) = self.prepare(&pass, addresses);
                    // SAFETY: the kernel was made for this pass, and a block reads all of its lines before it
                    // writes them, while no other block touches them.
                    unsafe {
                        match (kernel, &self.axes[pass.axis]) {
                            (Some(kernel), _) => kernel.launch(
                                [tiles * pass.layers, 1, 1],
                                threads,
                                &[Arg::value(&argument), multiplier],
                            ),
                            (None, Along::Staged(staged)) => {
                                staged.run(&pass, &self.multiplier.argument, addresses)
                            }
                            (None, Along::Fused { .. }) => Ok(()),
                        }
                    }
                })
            }
        }
    }
}
