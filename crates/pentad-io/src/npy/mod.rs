//! NumPy's `.npy` format, and the `.npz` archives of such files.

pub(crate) mod archive;
pub(crate) mod read;
pub(crate) mod write;

pub use write::Writer;
