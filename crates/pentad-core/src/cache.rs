//! Results that are slow to make and safe to lose, such as compiled kernels, kept between runs.
//!
//! An entry is a file named by the hash of its key. It starts with a checksum of key and content,
//! so whatever is wrong with a file, the only effect is that the result is made again.

use sha2::{Digest, Sha256};
use std::io::Write;
use std::path::{Path, PathBuf};

/// The cache's folder: `PENTAD_CACHE`, or `pentad` in the user's cache folder.
pub fn folder() -> Option<PathBuf> {
    match std::env::var_os("PENTAD_CACHE") {
        Some(folder) if !folder.is_empty() => Some(folder.into()),
        _ => Some(dirs::cache_dir()?.join("pentad")),
    }
}

/// What was last stored under this `kind` and `key`, if it is still there and whole.
pub fn load(kind: &str, key: &str) -> Option<Vec<u8>> {
    load_from(&folder()?.join(kind), key)
}

/// Keeps `content` for later runs, if the cache can be written. `kind` names a subfolder.
pub fn store(kind: &str, key: &str, content: &[u8]) {
    if let Some(folder) = folder() {
        let _ = store_in(&folder.join(kind), key, content);
    }
}

/// A file name that stands for `key`: 32 hexadecimal digits of its hash.
pub fn fingerprint(key: &str) -> String {
    Sha256::digest(key)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn checksum(name: &str, content: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(name).chain_update(content).finalize().into()
}

fn load_from(folder: &Path, key: &str) -> Option<Vec<u8>> {
    let name = fingerprint(key);
    let entry = std::fs::read(folder.join(&name)).ok()?;
    let (sum, content) = entry.split_first_chunk()?;
    (*sum == checksum(&name, content)).then(|| content.to_vec())
}

fn store_in(folder: &Path, key: &str, content: &[u8]) -> std::io::Result<()> {
    let name = fingerprint(key);
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&checksum(&name, content))?;
    file.write_all(content)?;
    file.persist(folder.join(name))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_comes_back_under_its_own_key_only() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("kernels");
        assert_eq!(load_from(&folder, "a"), None);
        store_in(&folder, "a", b"old").unwrap();
        store_in(&folder, "a", b"new").unwrap();
        assert_eq!(load_from(&folder, "a").unwrap(), b"new");
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);

        std::fs::copy(folder.join(fingerprint("a")), folder.join(fingerprint("b"))).unwrap();
        assert_eq!(load_from(&folder, "b"), None);
    }

    #[test]
    fn a_cache_that_cannot_be_written_holds_nothing() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(store_in(file.path(), "key", b"content").is_err());
        assert_eq!(load_from(file.path(), "key"), None);
    }

    #[test]
    fn a_damaged_entry_is_absent() {
        let folder = tempfile::tempdir().unwrap();
        store_in(folder.path(), "key", b"content").unwrap();
        let path = folder.path().join(fingerprint("key"));
        let whole = std::fs::read(&path).unwrap();
        for place in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[place] ^= 1;
            for damaged in [&flipped[..], &whole[..place]] {
                std::fs::write(&path, damaged).unwrap();
                assert_eq!(load_from(folder.path(), "key"), None);
            }
        }
    }
}
