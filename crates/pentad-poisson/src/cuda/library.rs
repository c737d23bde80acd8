//! The periodic solve through cuFFT: transform, multiply, transform back.

use super::pointwise;
use crate::problem::Problem;
use crate::transform::modes::Modes;
use pentad_core::Result;
use pentad_core::gpu::{Arg, Buffer, Gpu, Kernel, RealTransforms};
use pentad_core::number::Float;

/// The threads of a block, and the entries that it multiplies.
const BLOCK: [usize; 2] = [256, 1024];

/// cuFFT's plans for a periodic problem, and the Green's function between them.
pub struct Library<T> {
    transforms: RealTransforms<T>,
    multiply: Kernel,
    /// The eigenvalues along the axes that matter, x first.
    levels: Vec<Buffer<T>>,
    scale: T,
}

impl<T: Float> Library<T> {
    /// The solve of a problem, if it is periodic and cuFFT is there.
    pub fn new(gpu: &Gpu, problem: &Problem) -> Result<Option<Self>> {
        if !problem.is_periodic() {
            return Ok(None);
        }
        let axes: Vec<usize> = (0..3).filter(|&axis| !problem.axes[axis].is_trivial()).collect();
        let shape: Vec<usize> = axes.iter().rev().map(|&axis| problem.axes[axis].points).collect();
        let Some(transforms) = RealTransforms::new(gpu, &shape)? else { return Ok(None) };
        let unit = problem.unit();
        let levels = |order: usize| {
            let Some(&axis) = axes.get(order) else { return gpu.zeroed(1) };
            let modes = Modes { paired: false, ..Modes::new(problem, axis, false) };
            let (count, shift) = match order {
                0 => (modes.period / 2 + 1, problem.screening * unit * unit),
                _ => (modes.period, 0.0),
            };
            let level =
                |place| T::from_f64(modes.eigenvalue(problem.kernel, modes.waves(place), unit) + shift);
            gpu.upload(&(0..count).map(level).collect::<Vec<_>>())
        };
        Ok(Some(Self {
            transforms,
            multiply: pointwise::<T>(gpu)?.kernel("multiply")?,
            levels: (0..3).map(levels).collect::<Result<_>>()?,
            scale: T::from_f64(unit * unit / (problem.permittivity * problem.count() as f64)),
        }))
    }

    /// Queues the transform (0), the product (1) or the transform back (2).
    ///
    /// # Safety
    ///
    /// Both addresses are those of live buffers of the problem's size.
    pub unsafe fn run(&self, part: usize, source: u64, potential: u64) -> Result<()> {
        if part != 1 {
            // SAFETY: the caller vouches for both buffers.
            return unsafe { self.transforms.run(if part == 0 { source } else { potential }, part == 2) };
        }
        let [x, y, z] = [0, 1, 2].map(|axis| &self.levels[axis]);
        let (row, plane) = (x.len() as u32, (x.len() * y.len()) as u32);
        let spectrum = Arg::of(self.transforms.spectrum());
        let args = [
            spectrum,
            Arg::of(x),
            Arg::of(y),
            Arg::of(z),
            Arg::value(&row),
            Arg::value(&plane),
            Arg::value(&self.scale),
        ];
        // SAFETY: the spectrum has a plane for each level along z, and each entry belongs to one thread.
        unsafe {
            self.multiply.launch([(plane as usize).div_ceil(BLOCK[1]) * z.len(), 1, 1], BLOCK[0], &args)
        }
    }
}
