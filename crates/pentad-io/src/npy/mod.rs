//! NumPy's `.npy` format.

pub(crate) mod extended;
pub(crate) mod read;
pub(crate) mod write;

pub use write::Writer;
