//! The GPU's kernels outside the transforms, and the structs that they take.

mod footprints;
mod formula;
mod stencil;

pub use formula::Formula;
pub use stencil::GpuStencil;

use pentad_core::device_array::DeviceArray;
use pentad_core::gpu::{CudaStruct, Gpu, Kernel, Module};
use pentad_core::grid::Region;
use pentad_core::number::Float;
use pentad_core::{Result, cuda_struct};

/// The threads of a block.
const THREADS: usize = 256;

/// The layers next to a wall that `measure_fit` weighs.
pub const FILTER_DEPTH: usize = 14;

cuda_struct! {
    /// The weights of those layers, for the lower and the upper wall.
    pub struct Filters {
        pub weights: [[f64; FILTER_DEPTH]; 2],
    }
}

/// The module of `pointwise.cu`.
pub fn pointwise<T: Float>(gpu: &Gpu) -> Result<Module> {
    let source = [
        &format!("using Real = {};\nconstexpr int DEPTH = {FILTER_DEPTH};\n", T::CUDA),
        &Filters::declaration(),
        include_str!("pointwise.cu"),
    ];
    gpu.compile("poisson-pointwise", &source.concat())
}

/// The kernels that make a case's source and its results in one precision, on any grid.
pub struct Kernels {
    pub gpu: Gpu,
    /// The bytes of an element.
    element: usize,
    differentiate: Kernel,
    total: Kernel,
    total_on_walls: Kernel,
    sample: Kernel,
    spread: Kernel,
    interpolate: Kernel,
}

impl Kernels {
    pub fn new<T: Float>(gpu: &Gpu) -> Result<Self> {
        let constants = format!("using Real = {};\nconstexpr int THREADS = {THREADS};\n", T::CUDA);
        let module =
            gpu.compile("poisson-results", &(constants + &stencil::source::<T>() + &footprints::source()))?;
        Ok(Self {
            gpu: gpu.clone(),
            element: size_of::<T>(),
            differentiate: module.kernel("differentiate")?,
            total: module.kernel("total")?,
            total_on_walls: module.kernel("total_on_walls")?,
            sample: module.kernel("sample")?,
            spread: module.kernel("spread")?,
            interpolate: module.kernel("interpolate")?,
        })
    }

    /// Panics unless the kernels can take an array as the values of a slab.
    fn check<T: Float>(&self, slab: Region, values: &DeviceArray<T>) {
        assert!(size_of::<T>() == self.element && values.buffer().len() == slab.cells());
    }
}
