//! The file formats that Pentad reads and writes, one module each.
//!
//! This crate is internal and its API may change in any release. Use the `pentad` crate.

pub mod array;
pub mod atomic;
pub mod charges;
pub mod checkpoint;
pub mod gauge;
mod input;
pub mod npy;
pub mod particles;
mod picture;
pub mod series;
pub mod sheet;
pub mod text;
pub mod value;
pub mod volume;
pub mod vtk;
mod xyz;

use pentad_core::{Error, Result};
use std::path::{Path, PathBuf};

/// A path that is relative to `folder`, as one that holds from any working directory.
pub fn absolute(folder: &Path, path: &Path) -> PathBuf {
    let joined = folder.join(path);
    std::path::absolute(&joined).unwrap_or(joined)
}

/// The format that `named` finds for a file's extension in lower case. `endings` lists those it knows.
fn format_of<F>(path: &Path, named: fn(&str) -> Option<F>, endings: &str) -> Result<F> {
    named(&path.extension().unwrap_or_default().to_string_lossy().to_lowercase()).ok_or_else(|| {
        Error::input(format!("the name {} does not tell which format to write", path.display()))
            .with_remedy(format!("end it in {endings}"))
    })
}
