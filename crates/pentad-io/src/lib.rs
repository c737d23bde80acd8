//! The file formats that Pentad reads and writes, one module each.
//!
//! This crate is internal and its API may change in any release. Use the `pentad` crate.

pub mod array;
pub mod atomic;
pub mod charges;
pub mod checkpoint;
pub mod npy;
mod picture;
pub mod series;
pub mod sheet;
pub mod text;
pub mod value;
pub mod volume;
pub mod vtk;
