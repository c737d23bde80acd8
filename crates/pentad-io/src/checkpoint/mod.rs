//! Checkpoints: `.npy` arrays in a generation's folder, and a JSON manifest that names it.
//!
//! A new generation is written and synced beside the old one, the manifest is replaced by a rename, and
//! only then is the old generation removed. So whenever the process stops, the manifest names a whole one.

mod arrays;
pub(crate) mod checksum;
mod manifest;

pub use arrays::Arrays;
pub use manifest::FORMAT;

use crate::{atomic, npy};
use checksum::Checksum;
use manifest::{Entry, Manifest};
use pentad_core::array::{ArrayInfo, Sink};
use pentad_core::communicator::Communicator;
use pentad_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs;
use std::path::{Path, PathBuf};

/// The file that names a checkpoint's arrays.
pub const MANIFEST: &str = "manifest.json";

/// A checkpoint whose checksums are right.
pub struct Checkpoint<R> {
    /// The format that it was written in.
    pub format: u32,
    /// What was saved besides the arrays.
    pub record: R,
    /// The arrays.
    pub arrays: Arrays,
}

impl<R: DeserializeOwned> Checkpoint<R> {
    /// Opens the checkpoint in `folder`, if there is one, and reads it through to verify it. Each rank reads a share.
    pub fn open(folder: &Path, ranks: &Communicator) -> Result<Option<Self>> {
        if !exists(folder) {
            return Ok(None);
        }
        let manifest = Manifest::<R>::read(folder)?;
        let arrays = Arrays::open(&generation_folder(folder, manifest.generation), &manifest.arrays, ranks)
            .map_err(|cause| damaged(folder, cause.message()))?;
        Ok(Some(Self { format: manifest.format, record: manifest.record, arrays }))
    }
}

/// The format and the record of the checkpoint in `folder`, without a look at its arrays.
pub fn record<R: DeserializeOwned>(folder: &Path) -> Result<(u32, R)> {
    Manifest::read(folder).map(|manifest| (manifest.format, manifest.record))
}

/// A checksum of all the arrays of the checkpoint in `folder`, as its manifest gives them.
pub fn state_checksum(folder: &Path) -> Result<String> {
    let arrays = Manifest::<serde::de::IgnoredAny>::read(folder)?.arrays;
    let checksums: String = arrays.into_iter().map(|entry| entry.checksum).collect();
    Ok(pentad_core::cache::fingerprint(&checksums)[..16].into())
}

/// Whether `folder` holds a checkpoint, sound or not.
pub fn exists(folder: &Path) -> bool {
    folder.join(MANIFEST).exists()
}

/// Replaces the checkpoint in `folder`. `read` hands this rank's part of the named array to a sink.
///
/// If this fails, the old checkpoint is as it was.
pub fn save(
    folder: &Path,
    ranks: &Communicator,
    record: &impl Serialize,
    arrays: &[ArrayInfo],
    read: &mut dyn FnMut(&str, &mut Sink<'_>) -> Result<()>,
) -> Result<()> {
    let mut generation = 0;
    ranks.on_root(|| {
        // A run that is killed again and again must not fill the disk with the generations that it began.
        if let Ok(current) = Manifest::<serde::de::IgnoredAny>::read(folder) {
            remove_generations(folder, Some(current.generation))?;
        }
        generation = generations(folder)?.into_iter().max().map_or(1, |last| last.wrapping_add(1));
        atomic::create_folder(folder)?;
        atomic::create_folder(&generation_folder(folder, generation))
    })?;
    let generation = ranks.broadcast(generation)?;
    let place = generation_folder(folder, generation);
    let arrays = arrays.iter().map(|info| write_array(&place, ranks, info, read)).collect::<Result<_>>();
    if !ranks.is_root() {
        return arrays.map(drop);
    }
    let written = arrays.and_then(|arrays| Manifest::new(generation, arrays, record).write(folder));
    written.inspect_err(|_| drop(fs::remove_dir_all(&place)))?;
    remove_generations(folder, Some(generation))
}

fn write_array(
    place: &Path,
    ranks: &Communicator,
    info: &ArrayInfo,
    read: &mut dyn FnMut(&str, &mut Sink<'_>) -> Result<()>,
) -> Result<Entry> {
    let mut writer = npy::Writer::shared(&array_file(place, &info.name), info, ranks)?;
    let mut checksum = Checksum::default();
    read(&info.name, &mut |offset, piece| {
        checksum.add(offset, piece);
        writer.write(offset, piece)
    })?;
    writer.finish()?;
    Ok(Entry { name: info.name.clone(), shape: info.shape.clone(), checksum: checksum.digits_of_all(ranks)? })
}

/// Removes the checkpoint in `folder`, and the folder unless it holds something else.
pub fn remove(folder: &Path) -> Result<()> {
    atomic::remove(&folder.join(MANIFEST))?;
    remove_generations(folder, None)?;
    let _ = fs::remove_dir(folder);
    Ok(())
}

fn generation_folder(folder: &Path, generation: u64) -> PathBuf {
    folder.join(format!("generation-{generation}"))
}

fn array_file(place: &Path, name: &str) -> PathBuf {
    place.join(format!("{name}.npy"))
}

fn generations(folder: &Path) -> Result<Vec<u64>> {
    let number = |name: &String| {
        let generation = name.strip_prefix("generation-")?.parse().ok()?;
        (generation_folder(folder, generation) == folder.join(name)).then_some(generation)
    };
    Ok(atomic::names_in(folder)?.iter().filter_map(number).collect())
}

fn remove_generations(folder: &Path, except: Option<u64>) -> Result<()> {
    for generation in generations(folder)?.into_iter().filter(|&generation| Some(generation) != except) {
        let place = generation_folder(folder, generation);
        fs::remove_dir_all(&place).map_err(|cause| Error::file("remove", &place, &cause))?;
    }
    Ok(())
}

fn damaged(folder: &Path, cause: &str) -> Error {
    Error::input(format!("the checkpoint in {} is damaged: {cause}", folder.display()))
        .with_remedy("put back a copy of it, or run its case again with --force")
}

#[cfg(test)]
mod tests {
    use super::*;
    use pentad_core::array::{ElementType, Elements, Source};
    use proptest::prelude::*;

    fn info() -> ArrayInfo {
        ArrayInfo { name: "a".into(), shape: vec![2, 2], element: ElementType::F32 }
    }

    fn save_values(folder: &Path, record: u32, values: [f32; 4]) {
        let mut read = |_: &str, sink: &mut Sink<'_>| {
            sink(3, Elements::F32(&values[3..]))?;
            sink(0, Elements::F32(&values[..3]))
        };
        save(folder, &Communicator::default(), &record, &[info()], &mut read).unwrap();
    }

    fn load(folder: &Path) -> Result<(u32, [f64; 3])> {
        let Checkpoint { record, mut arrays, .. } =
            Checkpoint::open(folder, &Communicator::default())?.expect("there is a checkpoint");
        assert_eq!(arrays.info("a"), Some(info()));
        let mut values = [0.0; 3];
        arrays.read("a", 1, &mut values)?;
        Ok((record, values))
    }

    #[test]
    fn a_failed_save_leaves_the_last_checkpoint_and_no_litter() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        save_values(folder, 1, [0.0; 4]);
        fs::create_dir(folder.join("generation-7")).unwrap();
        save_values(folder, 2, [1.0, 2.0, 3.0, 4.0]);
        assert!(
            save(folder, &Communicator::default(), &3, &[info()], &mut |_, _| Err(Error::failure(
                "the disk is full"
            )))
            .is_err()
        );

        assert_eq!(load(folder).unwrap(), (2, [2.0, 3.0, 4.0]));
        assert_eq!(generations(folder).unwrap(), [2]);
        remove(folder).unwrap();
        assert!(!folder.exists());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_manifest_with_a_right_checksum_is_held_against_its_arrays(
            extents in prop::collection::vec(prop::sample::select(&[1, 2, 4, 1 << 32, usize::MAX][..]), 0..4),
            repeats in prop::sample::select(&[1, 1, 1, 30_000][..]),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let (folder, shape) = (folder.path(), extents.repeat(repeats));
            save_values(folder, 1, [1.0, 2.0, 3.0, 4.0]);
            let Manifest { generation, mut arrays, record, .. } = Manifest::<u32>::read(folder).unwrap();
            arrays[0].shape.clone_from(&shape);
            Manifest::new(generation, arrays, record).write(folder).unwrap();
            match load(folder) {
                Ok(_) => prop_assert_eq!(shape, [2, 2]),
                Err(error) => prop_assert!(shape != [2, 2] && error.message().contains("is damaged")),
            }
        }
    }

    #[test]
    fn no_changed_or_missing_byte_is_misread() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        save_values(folder, 1, [1.0, 2.0, 3.0, 4.0]);
        let sound = load(folder).unwrap();
        for path in [folder.join(MANIFEST), folder.join("generation-1/a.npy")] {
            let bytes = fs::read(&path).unwrap();
            for index in 0..bytes.len() {
                let mut changed = bytes.clone();
                changed[index] ^= 1;
                for contents in [&changed, &bytes[..index]] {
                    fs::write(&path, contents).unwrap();
                    assert!(load(folder).is_err(), "byte {index} of {}", path.display());
                }
            }
            fs::write(&path, bytes).unwrap();
        }
        assert_eq!(load(folder).unwrap(), sound);
    }
}
