//! NumPy's `.npy` format.

pub(crate) mod read;
