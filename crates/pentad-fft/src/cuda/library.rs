//! A periodic convolution through cuFFT: transform, multiply, transform back.

use super::compile;
use pentad_core::Result;
use pentad_core::gpu::{Arg, Buffer, Gpu, Kernel, RealTransforms};
use pentad_core::number::Float;

/// The threads of a block, and the entries that it multiplies.
const BLOCK: [usize; 2] = [256, 1024];

/// cuFFT's plans for a periodic grid, and the product between them.
pub struct Library<T> {
    transforms: RealTransforms<T>,
    multiply: Kernel,
    /// The levels along the axes that matter, x first.
    levels: Vec<Buffer<T>>,
    scale: T,
}

impl<T: Float> Library<T> {
    /// The convolution on a periodic grid of this shape, slowest axis first, if cuFFT is there. It multiplies by `scale`
    /// over the sum of the `levels`, which come with the fastest axis first, and there only for half the spectrum.
    pub fn new(gpu: &Gpu, shape: &[usize], levels: &[Vec<T>; 3], scale: T) -> Result<Option<Self>> {
        let Some(transforms) = RealTransforms::new(gpu, shape)? else { return Ok(None) };
        let multiply = compile::<T>(gpu, "fft-multiply", include_str!("multiply.cu"))?.kernel("multiply")?;
        let levels = levels.iter().map(|levels| gpu.upload(levels)).collect::<Result<_>>()?;
        Ok(Some(Self { transforms, multiply, levels, scale }))
    }

    /// Queues the transform (0), the product (1) or the transform back (2).
    ///
    /// # Safety
    ///
    /// Both addresses are those of live buffers of the grid's size.
    pub unsafe fn run(&self, part: usize, input: u64, output: u64) -> Result<()> {
        if part != 1 {
            // SAFETY: the caller vouches for both buffers.
            return unsafe { self.transforms.run(if part == 0 { input } else { output }, part == 2) };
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
