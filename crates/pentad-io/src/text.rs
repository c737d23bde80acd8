//! Text files as people save them.

use pentad_core::report::binary_size;
use pentad_core::{Error, ErrorKind, Result};
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Reads an input file of at most `limit` bytes: UTF-8, or UTF-16 with its byte-order mark.
///
/// Bytes that are neither become U+FFFD, so that an accent in a comment does no harm.
pub fn read(path: &Path, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::file("read", path, &cause).with_kind(ErrorKind::Input))?;
    if bytes.len() as u64 > limit {
        let message = format!("{} is larger than the limit of {}", path.display(), binary_size(limit));
        return Err(Error::input(message).with_remedy("check that it is the right file"));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
