//! Fourier, sine and cosine transforms of a grid that ranks share, and convolution with a given multiplier.
//!
//! This crate is internal and its API may change in any release. Use the `pentad` crate.
//!
//! Each `axis` has its `modes`, and `line` turns those into tables around one complex Fourier transform. A `schedule`
//! lists the passes over memory and the transposes between ranks, which `cpu` and `cuda` carry out.

pub mod axis;
mod complex;
mod convolution;
mod cpu;
mod cuda;
mod fourier;
mod line;
pub mod modes;
mod multiplier;
pub mod schedule;
mod stages;
mod transpose;

pub use convolution::{Convolution, Sweep, memory};
pub use cuda::{Library, cufft_arrays, prefers_library};
pub use fourier::{dft, spectrum};
pub use multiplier::Multiplier;
