//! The GPU's kernels outside the transforms, and the structs that they take.

use bytemuck::{Pod, Zeroable};
use pentad_core::gpu::{ConstPointer, CudaStruct, Gpu, Module};
use pentad_core::number::Float;
use pentad_core::{Result, cuda_names, cuda_struct};

/// What gives the potential one step past a face, as in `Stencil::beside`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct GhostRule(i64);

impl GhostRule {
    pub const WRAP: Self = Self(0);
    pub const CELL_VALUE: Self = Self(1);
    pub const CELL_GRADIENT: Self = Self(2);
    pub const NODE_GRADIENT: Self = Self(3);
    pub const PARABOLA: Self = Self(4);

    const DECLARATION: &str =
        "enum GhostRule : long long { WRAP, CELL_VALUE, CELL_GRADIENT, NODE_GRADIENT, PARABOLA };\n";
}

cuda_names!(GhostRule => "GhostRule");

cuda_struct! {
    /// The axis along which `differentiate` takes its differences.
    pub struct Line<T> {
        pub points: i64,
        pub stride: i64,
        pub spacing: f64,
        /// The rules past the lower and the upper face.
        pub past: [GhostRule; 2],
        /// The values on those faces, or null.
        pub walls: [ConstPointer<T>; 2],
    }
}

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
        GhostRule::DECLARATION,
        &Line::<T>::declaration(),
        &Filters::declaration(),
        include_str!("pointwise.cu"),
    ];
    gpu.compile("poisson-pointwise", &source.concat())
}
