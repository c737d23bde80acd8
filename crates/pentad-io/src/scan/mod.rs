//! Scans of a sample, as tomography gives them: stacks of TIFF or PNG images, and raw voxels.

mod image;
mod raw;
mod slices;

pub use raw::{Voxel, open_raw};

use crate::array::Array;
use crate::input::{self, unreadable};
use crate::picture;
use image::Image;
use pentad_core::{Error, Result};
use std::path::Path;

/// Whether a path names a TIFF file, a folder or a pattern.
pub fn is_stack(path: &Path) -> bool {
    path.is_dir() || slices::pattern(path).is_some() || image::is_tiff(&input::head(path))
}

/// Whether a path names one PNG file.
pub fn is_picture(path: &Path) -> bool {
    input::head(path).starts_with(picture::MAGIC)
}

/// Reads the images of a TIFF or PNG file, of a folder, or of the files that match a pattern such as `slice_*.tif`.
///
/// The array has the shape `(nz, ny, nx)` and the values as they are stored, whatever colours stand for them. Pages and
/// numbered files go up along z, and an image's top row has the highest y, as a [picture's](Array::open) has.
pub fn open(path: &Path) -> Result<Array> {
    let (mut stack, files) = (None, slices::list(path).map_err(|error| unreadable(path, &error))?);
    for file in &files {
        let mut pages = 0;
        image::decode((*input::named(file)?).as_ref(), |image| {
            pages += 1;
            let name = || if pages > 1 { format!("its page {pages}") } else { "it".into() };
            stack.get_or_insert_with(|| Stack::of(&image)).push(&image, name, &files[0])
        })
        .map_err(|error| unreadable(file, &error))?;
    }
    let Stack { first, depth, bytes } =
        stack.ok_or_else(|| unreadable(path, &Error::input("it has no image")))?;
    let [nx, ny] = first.size;
    Ok(Array::from_bytes(vec![depth, ny, nx], first.encoding, cfg!(target_endian = "big"), bytes))
}

/// The images that have been read.
struct Stack {
    /// The form of the first, which all must have.
    first: image::Form,
    depth: usize,
    bytes: Vec<u8>,
}

impl Stack {
    fn of(image: &Image) -> Self {
        Self { first: image.form, depth: 0, bytes: Vec::new() }
    }

    fn push(&mut self, image: &Image, name: impl Fn() -> String, first_file: &Path) -> Result<()> {
        if image.form != self.first {
            let (name, first_file) = (name(), first_file.display());
            return Err(Error::input(format!(
                "{name} has {}, but the first image, in {first_file}, has {}",
                image.form, self.first
            ))
            .with_remedy("give all slices one size and one type, and leave out previews and other images"));
        }
        if (self.bytes.len() + image.bytes.len()) as u64 > input::DATA_LIMIT
            || self.bytes.try_reserve(image.bytes.len()).is_err()
        {
            return Err(Error::input(format!(
                "the images after the first {} do not fit in memory",
                self.depth
            ))
            .with_remedy("crop the scan, or save it as .npy, which is mapped into memory"));
        }
        let rows = image.bytes.chunks_exact(image.form.size[0] * image.form.encoding.bytes());
        rows.rev().for_each(|row| self.bytes.extend_from_slice(row));
        self.depth += 1;
        Ok(())
    }
}
