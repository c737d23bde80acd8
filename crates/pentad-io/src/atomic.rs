//! Files that appear whole or not at all, whenever the process or the machine stops.

use crate::shared_file::{self, Batch};
use pentad_core::communicator::Communicator;
use pentad_core::{Error, Result};
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// What a file's name ends in until it is whole. A killed process leaves such files behind, which are removed
/// unasked, so no user's file may be likely to end in it.
pub const DRAFT_SUFFIX: &str = ".pentad.part";

/// A file under construction. It takes its name on [`commit`](Self::commit), and vanishes if dropped.
pub struct Draft {
    file: BufWriter<File>,
    position: u64,
    /// Takes the writes, if other ranks write too.
    batch: Option<Batch>,
    path: PathBuf,
    /// It comes after the file, which is then closed before it is removed.
    draft: DraftName,
}

/// The path of a draft, which rank 0 removes when this is dropped.
struct DraftName {
    path: PathBuf,
    ranks: Communicator,
}

impl Draft {
    /// Starts the file that will replace whatever is at `path`.
    pub fn create(path: &Path) -> Result<Self> {
        Self::shared(path, &Communicator::default())
    }

    /// The same for a file of which each rank writes its own parts. All must call this, and `commit`.
    pub fn shared(path: &Path, ranks: &Communicator) -> Result<Self> {
        let draft = DraftName { path: draft_of(path), ranks: ranks.clone() };
        let failure = |cause: io::Error| Error::file("write", path, &cause);
        ranks.on_root(|| File::create(&draft.path).map(drop).map_err(failure))?;
        if !ranks.is_root() {
            shared_file::refresh_folders(path);
        }
        let file =
            File::options().read(true).write(true).open(&draft.path).map_err(|cause| match cause.kind() {
                io::ErrorKind::NotFound => {
                    failure(cause).with_remedy("choose a folder that all ranks' machines share")
                }
                _ => failure(cause),
            })?;
        Ok(Self {
            file: BufWriter::with_capacity(1 << 18, file),
            position: 0,
            batch: (ranks.size() > 1).then(Batch::default),
            path: path.into(),
            draft,
        })
    }

    /// The ranks that write into it.
    pub(crate) fn ranks(&self) -> &Communicator {
        &self.draft.ranks
    }

    /// Writes bytes at this position. Consecutive writes are gathered, so they may be small.
    pub fn write_at(&mut self, position: u64, bytes: &[u8]) -> Result<()> {
        let mut write = || {
            if let Some(batch) = &mut self.batch {
                return batch.push(self.file.get_ref(), position, bytes);
            }
            if position != self.position {
                self.file.seek(SeekFrom::Start(position))?;
            }
            self.position = position + bytes.len() as u64;
            self.file.write_all(bytes)
        };
        write().map_err(|cause| Error::file("write", &self.path, &cause))
    }

    /// A handle on all that a lone rank has written so far, to read or write in place of [`write_at`](Self::write_at).
    pub(crate) fn handle(&mut self) -> Result<File> {
        // The handles share a position, so the next write here must seek.
        self.position = u64::MAX;
        let handle = self.file.flush().and_then(|()| self.file.get_ref().try_clone());
        handle.map_err(|cause| Error::file("write", &self.path, &cause))
    }

    /// Waits until the contents are on the disk, and then gives the file its name.
    pub fn commit(self) -> Result<()> {
        let Self { mut file, batch, path, draft, .. } = self;
        let written = batch.map_or(Ok(()), |mut batch| batch.write(file.get_ref()));
        let synced = written.and_then(|()| file.flush()).and_then(|()| file.get_ref().sync_all());
        drop(file);
        synced.map_err(|cause| Error::file("write", &path, &cause))?;
        draft.ranks.on_root(|| replace(&draft.path, &path))
    }
}

impl Drop for DraftName {
    fn drop(&mut self) {
        // After a commit there is nothing to remove, and after a failure the first error is the one to tell.
        let _ = self.ranks.is_root().then(|| fs::remove_file(&self.path));
    }
}

fn draft_of(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(DRAFT_SUFFIX);
    name.into()
}

/// Moves a file that is whole and on the disk to `path`, in place of any that is there.
pub fn replace(whole: &Path, path: &Path) -> Result<()> {
    retrying(|| fs::rename(whole, path)).map_err(|cause| Error::file("write", path, &cause))?;
    sync_name(path);
    Ok(())
}

/// Windows cannot replace or remove a file while another program has it open, as virus scanners and viewers do
/// for a moment after each change. So the action is tried for up to four seconds there.
fn retrying(action: impl Fn() -> io::Result<()>) -> io::Result<()> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    for attempt in 0..12 {
        match action() {
            Err(cause)
                if cfg!(windows)
                    && matches!(cause.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION)) =>
            {
                std::thread::sleep(Duration::from_millis(1 << attempt));
            }
            outcome => return outcome,
        }
    }
    action()
}

/// Replaces the file at `path` with these contents.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let mut draft = Draft::create(path)?;
    draft.write_at(0, contents.as_ref())?;
    draft.commit()
}

/// Removes a file and any draft of it, if they exist.
pub fn remove(path: &Path) -> Result<()> {
    [&draft_of(path), path].into_iter().try_for_each(|path| match retrying(|| fs::remove_file(path)) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(Error::file("remove", path, &cause)),
        _ => Ok(()),
    })
}

/// Makes a folder and its parents, so that it outlasts a power cut.
pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|cause| Error::file("create the folder", path, &cause))?;
    sync_name(path);
    Ok(())
}

/// The names in a folder, of which a missing one has none.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let names = fs::read_dir(folder).and_then(|entries| {
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    });
    match names {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        names => names.map_err(|cause| Error::file("list", folder, &cause)),
    }
}

/// Puts the entry of `path` in its folder on the disk.
pub(crate) fn sync_name(path: &Path) {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Windows and some network file systems cannot sync a folder, and keep names safe by themselves.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

/// Gives a file that is in the way a number before its extension, and gives its new path.
pub fn set_aside(path: &Path) -> Result<PathBuf> {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let mut names = (1..).map(|number| path.with_extension(format!("{number}.{extension}")));
    let aside = names.find(|name| !name.exists()).unwrap_or_default();
    std::fs::rename(path, &aside).map(|()| aside).map_err(|cause| Error::file("rename", path, &cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_file_stands_until_the_commit() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.txt");
        write(&path, "old").unwrap();

        let mut abandoned = Draft::create(&path).unwrap();
        abandoned.write_at(0, b"lost").unwrap();
        drop(abandoned);
        assert_eq!(names_in(folder.path()).unwrap(), ["a.txt"]);

        let mut draft = Draft::create(&path).unwrap();
        draft.write_at(3, b"def").unwrap();
        draft.write_at(0, b"abc").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        draft.commit().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"abcdef");
    }
}
