//! CUDA, loaded and compiled at run time.

/// An opened GPU.
#[derive(Clone, Debug)]
pub struct Gpu;
