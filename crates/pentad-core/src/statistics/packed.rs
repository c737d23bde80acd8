//! Long lists of numbers in JSON, as their little-endian bytes in Base64.
//!
//! That takes half the room of their digits in a file, and a third of a list's in memory.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytemuck::Pod;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

const _: () = assert!(cfg!(target_endian = "little"));

/// Format 1 of checkpoints has lists.
#[derive(Deserialize)]
#[serde(untagged)]
enum Stored<T> {
    Packed(String),
    Listed(Vec<T>),
}

pub fn serialize<T: Pod, S: Serializer>(values: &[T], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(bytemuck::cast_slice(values)))
}

pub fn deserialize<'de, T: Pod + Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    Ok(match Stored::deserialize(deserializer)? {
        Stored::Packed(text) => {
            bytemuck::pod_collect_to_vec(&BASE64_STANDARD.decode(text).map_err(D::Error::custom)?)
        }
        Stored::Listed(values) => values,
    })
}
