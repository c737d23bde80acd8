//! The GPU's kernels outside the transforms.

use pentad_core::Result;
use pentad_core::gpu::{Gpu, Module};
use pentad_core::number::Float;

/// The module of `pointwise.cu`.
pub fn pointwise<T: Float>(gpu: &Gpu) -> Result<Module> {
    gpu.compile("poisson-pointwise", &format!("using Real = {};\n{}", T::CUDA, include_str!("pointwise.cu")))
}
