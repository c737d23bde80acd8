//! The file formats that Pentad reads and writes, one module each.
//!
//! This crate is internal and its API may change in any release. Use the `pentad` crate.

pub mod array;
pub mod atomic;
pub mod charges;
pub mod checkpoint;
mod choice;
pub mod console;
mod encoding;
pub mod gauge;
mod input;
pub mod mesh;
pub mod npy;
pub mod particles;
mod picture;
pub mod scan;
pub mod series;
mod shared_file;
pub mod sheet;
pub mod text;
pub mod value;
pub mod volume;
pub mod vtk;
pub mod vtp;
mod xyz;

use std::path::{Path, PathBuf};

/// A path that is relative to `folder`, as one that holds from any working directory.
pub fn absolute(folder: &Path, path: &Path) -> PathBuf {
    let joined = folder.join(path);
    std::path::absolute(&joined).unwrap_or(joined)
}
