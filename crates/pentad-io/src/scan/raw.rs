//! Voxels without a header.

use crate::array::Array;
use crate::encoding::{Encoding, element_count};
use crate::input::{self, unreadable};
use pentad_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The type of a raw file's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Voxel {
    /// A byte.
    U8,
    /// An unsigned integer of 16 bits, little-endian.
    U16,
    /// The same, big-endian.
    U16Be,
    /// A signed integer of 16 bits, little-endian.
    I16,
    /// The same, big-endian.
    I16Be,
    /// A floating-point number of 32 bits, little-endian.
    F32,
    /// The same, big-endian.
    F32Be,
}

/// Reads a file that holds just the numbers of an array of this shape, in C order.
pub fn open_raw(path: &Path, voxel: Voxel, shape: &[usize]) -> Result<Array> {
    let encoding = match voxel {
        Voxel::U8 => Encoding::U8,
        Voxel::U16 | Voxel::U16Be => Encoding::U16,
        Voxel::I16 | Voxel::I16Be => Encoding::I16,
        Voxel::F32 | Voxel::F32Be => Encoding::F32,
    };
    let needed =
        element_count(shape).and_then(|count| count.checked_mul(encoding.bytes())).unwrap_or(usize::MAX);
    // Voxels may happen to begin as gzip does, so a file of the right length is not unpacked.
    let fits = |contents: &input::Contents| (**contents).as_ref().len() == needed;
    let contents = input::stored(path).ok().filter(fits).map_or_else(|| input::named(path), Ok)?;
    if !fits(&contents) {
        let sides = Vec::from_iter(shape.iter().rev().map(usize::to_string)).join(" × ");
        let (length, bits) = ((*contents).as_ref().len(), 8 * encoding.bytes());
        let error =
            Error::input(format!("it has {length} bytes, but {sides} voxels of {bits} bits take {needed}"))
                .with_remedy("check the cells and the type in `raw`, and take off any header");
        return Err(unreadable(path, &error));
    }
    let big_endian = matches!(voxel, Voxel::U16Be | Voxel::I16Be | Voxel::F32Be);
    Ok(Array::from_contents(shape.into(), encoding, big_endian, contents))
}
