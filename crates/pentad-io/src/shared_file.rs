//! One file that ranks on several machines write, as NFS allows it.
//!
//! An NFS client caches whole pages, and may send back bytes that it has not changed, over those of another
//! client. Taking a lock on a range renews its cache, and giving the lock up sends what was written (nfs(5),
//! "Using file locks with NFS"). So ranks write only under such locks, and in batches, to take few of them.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

/// The memory that a batch takes before it is written.
const BATCH_BYTES: usize = 4 << 20;

/// Locks cover whole pages, which on no system are larger.
const PAGE_BYTES: u64 = 64 << 10;

/// Writes that lie further apart take separate locks, so that other ranks can write between them.
const WIDEST_GAP: u64 = 1 << 20;

/// Writes that wait for their locks.
#[derive(Default)]
pub struct Batch {
    bytes: Vec<u8>,
    runs: Vec<Run>,
}

/// Some of a batch's bytes, and their position in the file.
struct Run {
    position: u64,
    bytes: Range<usize>,
}

impl Run {
    fn end(&self) -> u64 {
        self.position + self.bytes.len() as u64
    }
}

impl Batch {
    /// Adds bytes for a position that this rank alone writes, and writes the batch whenever it is full.
    pub fn push(&mut self, file: &File, mut position: u64, bytes: &[u8]) -> io::Result<()> {
        for bytes in bytes.chunks(BATCH_BYTES) {
            if self.bytes.len() + size_of_val(&*self.runs) + bytes.len() > BATCH_BYTES {
                self.write(file)?;
            }
            let start = self.bytes.len();
            self.bytes.extend_from_slice(bytes);
            match self.runs.last_mut() {
                Some(run) if run.end() == position => run.bytes.end = self.bytes.len(),
                _ => self.runs.push(Run { position, bytes: start..self.bytes.len() }),
            }
            position += bytes.len() as u64;
        }
        Ok(())
    }

    /// Writes all that waits.
    pub fn write(&mut self, mut file: &File) -> io::Result<()> {
        self.runs.sort_unstable_by_key(|run| run.position);
        for runs in self.runs.chunk_by(|a, b| b.position <= a.end() + WIDEST_GAP) {
            let start = runs[0].position / PAGE_BYTES * PAGE_BYTES;
            let pages = start..runs[runs.len() - 1].end().next_multiple_of(PAGE_BYTES);
            set_lock(file, &pages, true)?;
            let written = runs.iter().try_for_each(|run| {
                file.seek(SeekFrom::Start(run.position))?;
                file.write_all(&self.bytes[run.bytes.clone()])
            });
            written.and(set_lock(file, &pages, false))?;
        }
        self.runs.clear();
        self.bytes.clear();
        Ok(())
    }
}

/// Waits for the lock on a range of the file, or gives it up.
#[cfg(unix)]
fn set_lock(mut file: &File, range: &Range<u64>, is_taken: bool) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    let command = if is_taken { libc::F_LOCK } else { libc::F_ULOCK };
    file.seek(SeekFrom::Start(range.start))?;
    // SAFETY: the descriptor is open, and the call takes no pointer.
    while unsafe { libc::lockf(file.as_raw_fd(), command, (range.end - range.start) as libc::off_t) } != 0 {
        let cause = io::Error::last_os_error();
        match cause.kind() {
            io::ErrorKind::Interrupted => {}
            // Lustre can be mounted without locks, and keeps its clients' caches coherent by itself.
            io::ErrorKind::Unsupported => break,
            _ => return Err(io::Error::other(format!("ranks need locks to share it: {cause}"))),
        }
    }
    Ok(())
}

/// Windows keeps the caches of a shared folder's clients coherent by itself.
#[cfg(not(unix))]
fn set_lock(_: &File, _: &Range<u64>, _: bool) -> io::Result<()> {
    Ok(())
}

/// Makes this machine see the file that another has just made at `path`. An NFS client remembers for up to a
/// minute what a name led to, or that it led nowhere, unless the name's folder is opened.
pub fn refresh_folders(path: &Path) {
    let path = crate::absolute(Path::new("."), path);
    let folders: Vec<_> = path.ancestors().skip(1).collect();
    folders.into_iter().rev().for_each(|folder| drop(File::open(folder)));
}

#[cfg(test)]
mod tests {
    use crate::atomic::Draft;
    use pentad_core::communicator::on_thread_ranks;

    #[test]
    fn rows_that_fill_several_batches_all_arrive() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        let whole: Vec<u8> = (0..15_000_000_u32).map(|index| (index % 251) as u8).collect();
        on_thread_ranks(2, |ranks| {
            let mut draft = Draft::shared(&path, &ranks).unwrap();
            let rows = whole[..10_000_000].chunks(1000).enumerate().skip(ranks.rank()).step_by(2);
            rows.rev().for_each(|(row, bytes)| draft.write_at(1000 * row as u64, bytes).unwrap());
            if ranks.rank() == 1 {
                draft.write_at(10_000_000, &whole[10_000_000..]).unwrap();
            }
            draft.commit().unwrap();
        });
        assert!(std::fs::read(path).unwrap() == whole);
    }

    /// Only Linux has a kind of lock that holds against others of the same process.
    #[cfg(target_os = "linux")]
    #[test]
    fn no_rank_writes_to_a_page_of_which_another_has_locked_a_byte() {
        use std::os::fd::AsRawFd;
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        let lengths = on_thread_ranks(2, |ranks| {
            let mut draft = Draft::shared(&path, &ranks).unwrap();
            let mut length = 0;
            if ranks.rank() == 0 {
                let file = std::fs::File::create(folder.path().join("a.pentad.part")).unwrap();
                let lock =
                    libc::flock { l_type: libc::F_WRLCK as _, l_whence: 0, l_start: 0, l_len: 1, l_pid: 0 };
                // SAFETY: the descriptor is open, and the call only reads `lock`.
                assert_eq!(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock) }, 0);
                ranks.barrier().unwrap();
                std::thread::sleep(std::time::Duration::from_millis(300));
                length = file.metadata().unwrap().len();
            } else {
                ranks.barrier().unwrap();
            }
            draft.write_at(ranks.rank() as u64, &[ranks.rank() as u8 + 1]).unwrap();
            draft.commit().map(|()| length).unwrap()
        });
        assert_eq!((lengths[0], std::fs::read(path).unwrap()), (0, vec![1, 2]));
    }
}
