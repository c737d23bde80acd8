//! The file that a run locks in its folder. It records which other files there are Pentad's, and where they came from.

use pentad_core::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// The file's name. Each line is the name of a file in `final/`, or a slash and a path from the folder, or else
/// the [`Origin`] in JSON.
pub const NAME: &str = ".pentad";

pub const FINAL: &str = "final";

/// What a folder's results were made from, for runs that leave no checkpoint to tell it.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    /// The format of the checkpoints of the version that ran.
    pub format: u32,
    pub physics: Json,
    /// Where the folder was, which the paths in its `case.toml` move with.
    pub folder: Option<PathBuf>,
}

/// The contents of the file.
#[derive(Default)]
pub struct Entries {
    /// The paths from the folder of the files whose names vary.
    pub files: Vec<String>,
    pub origin: Option<Origin>,
}

impl Entries {
    /// Those of a folder that this process has not locked.
    pub fn of(folder: &Path) -> Self {
        Self::parse(&std::fs::read(folder.join(NAME)).unwrap_or_default())
    }

    fn parse(bytes: &[u8]) -> Self {
        let mut entries = Self::default();
        for line in String::from_utf8_lossy(bytes).lines() {
            let file = line.strip_prefix('/').map_or_else(|| format!("{FINAL}/{line}"), String::from);
            if line.starts_with('{') {
                entries.origin = serde_json::from_str(line).ok();
            } else if file.split(['/', '\\']).all(|part| !["", ".", ".."].contains(&part)) {
                entries.files.push(file);
            }
        }
        entries
    }
}

/// The locked file. The system releases the lock when the process ends, however it ends.
pub struct Register {
    file: File,
    path: PathBuf,
}

impl Register {
    /// Locks a folder's file, unless another process has.
    pub fn lock(folder: &Path) -> io::Result<Option<Self>> {
        let path = folder.join(NAME);
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
        // Any other failure means that the file system has no locks, as on some clusters: runs must go on there.
        Ok((!matches!(file.try_lock(), Err(TryLockError::WouldBlock))).then_some(Self { file, path }))
    }

    pub fn entries(&self) -> Result<Entries> {
        let mut bytes = Vec::new();
        self.with(|mut file| file.rewind().and_then(|()| file.read_to_end(&mut bytes)))?;
        Ok(Entries::parse(&bytes))
    }

    /// Records a file as Pentad's.
    pub fn add(&self, name: &str) -> Result<()> {
        self.with(|mut file| {
            file.seek(SeekFrom::End(0)).and_then(|_| file.write_all(format!("/{name}\n").as_bytes()))
        })
    }

    pub fn replace(&self, entries: &Entries) -> Result<()> {
        let files = entries.files.iter().map(|name| format!("/{name}\n"));
        let origin = entries.origin.iter().filter_map(|origin| serde_json::to_string(origin).ok());
        let text: String = files.chain(origin.map(|line| line + "\n")).collect();
        self.with(|mut file| {
            file.rewind()?;
            file.write_all(text.as_bytes())?;
            file.set_len(text.len() as u64)
        })
    }

    fn with<T>(&self, action: impl FnOnce(&File) -> io::Result<T>) -> Result<T> {
        action(&self.file).map_err(|cause| Error::file("update", &self.path, &cause))
    }
}
