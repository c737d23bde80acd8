//! The `.npz` files of `numpy.savez` and `numpy.savez_compressed`: zip archives of `.npy` files.

use crate::choice::{Entry, choose};
use crate::input;
use pentad_core::{Error, Result};
use std::io::{Cursor, Read};

/// The bytes with which a zip archive starts, if it has a member.
pub(crate) const MAGIC: &[u8] = b"PK\x03\x04";

/// The `.npy` file of the array of this name, or of the only one.
pub(crate) fn member(file: &[u8], name: Option<&str>) -> Result<Vec<u8>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(file)).map_err(damaged)?;
    let arrays = archive.file_names().enumerate();
    let arrays = Vec::from_iter(
        arrays.filter_map(|(index, member)| Some(Entry::plain(member.strip_suffix(".npy")?, index))),
    );
    if arrays.is_empty() {
        return Err(Error::input("it is a zip archive without arrays").with_remedy(
            "save arrays with numpy.savez and a spreadsheet as CSV, and unpack other archives",
        ));
    }
    let mut member = archive.by_index(choose(arrays, name)?.0.place).map_err(damaged)?;
    input::require_room(member.size(), file.len(), member.compression() != zip::CompressionMethod::Stored)?;
    let mut bytes = input::zeros(member.size() as usize)?;
    // Only a read at the end compares the checksum.
    match member.read_exact(&mut bytes).and_then(|()| member.read(&mut [0])).map_err(damaged)? {
        0 => Ok(bytes),
        _ => Err(damaged("an array is longer than the archive says")),
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("it is a zip archive that cannot be unpacked ({cause})"))
        .with_remedy("the file is cut short or damaged: write it again with numpy.savez")
}
