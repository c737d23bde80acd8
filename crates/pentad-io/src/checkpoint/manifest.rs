//! The manifest of a checkpoint.

use super::checksum::Checksum;
use super::{MANIFEST, damaged};
use crate::atomic;
use pentad_core::array::Elements;
use pentad_core::{Error, ErrorKind, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The version of the format that is written. Every version up to it is read.
pub const FORMAT: u32 = 2;

/// What stands in place of the manifest's checksum while that is computed.
const BLANK: &str = "0000000000000000";

#[derive(Serialize, Deserialize)]
pub struct Manifest<R> {
    pub format: u32,
    /// Of the file's bytes, so that it does not depend on how a library prints numbers.
    checksum: String,
    pub generation: u64,
    pub arrays: Vec<Entry>,
    pub record: R,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub shape: Vec<usize>,
    pub checksum: String,
}

/// The part that every version of the format starts with.
#[derive(Deserialize)]
struct Head {
    format: u32,
    #[serde(default)]
    checksum: String,
}

impl<R: Serialize> Manifest<R> {
    pub fn new(generation: u64, arrays: Vec<Entry>, record: R) -> Self {
        Self { format: FORMAT, checksum: BLANK.into(), generation, arrays, record }
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let text = serde_json::to_string(self)
            .map_err(|cause| Error::failure(format!("cannot describe the checkpoint: {cause}")))?;
        atomic::write(&folder.join(MANIFEST), text.replacen(BLANK, &checksum(&text), 1))
    }
}

impl<R: DeserializeOwned> Manifest<R> {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let bytes = std::fs::read(&path);
        let bytes = bytes.map_err(|cause| Error::file("read", &path, &cause).with_kind(ErrorKind::Input))?;
        let text = String::from_utf8_lossy(&bytes);
        let unreadable = |cause| damaged(folder, &format!("{MANIFEST} cannot be read ({cause})"));

        let head: Head = serde_json::from_str(&text).map_err(unreadable)?;
        if head.format > FORMAT {
            let (folder, format) = (folder.display(), head.format);
            let message = format!(
                "the checkpoint in {folder} has format {format}, but this Pentad reads up to {FORMAT}"
            );
            return Err(Error::input(message).with_remedy("use the newer version that wrote it"));
        }
        if checksum(&text.trim_end().replacen(&head.checksum, BLANK, 1)) != head.checksum {
            return Err(damaged(folder, &format!("the checksum of {MANIFEST} is wrong")));
        }
        serde_json::from_str(&text).map_err(unreadable)
    }
}

fn checksum(text: &str) -> String {
    let mut checksum = Checksum::default();
    checksum.add(0, Elements::U8(text.as_bytes()));
    checksum.digits()
}
