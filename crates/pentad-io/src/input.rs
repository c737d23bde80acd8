//! The bytes of an input file, which may be packed by gzip whatever its name.

use pentad_core::Error;
use pentad_core::report::binary_size;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

/// The largest file of data that is held in memory: one of text, or a packed one after its unpacking.
pub const DATA_LIMIT: u64 = 8 << 30;

/// Larger files are mapped and not copied.
const LARGEST_COPIED: u64 = 16 << 20;

/// The bytes by which a format is known.
const HEAD_BYTES: u64 = 4096;

/// No format's packing turns one byte into more than this many. LZMA comes nearest, with about 7,000.
const BEST_COMPRESSION: u64 = 8192;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// Bytes that are held in memory or mapped into it.
pub(crate) type Contents = Box<dyn AsRef<[u8]> + Send + Sync>;

/// An error about what a file holds, with the file's name.
pub(crate) fn unreadable(path: &Path, error: &Error) -> Error {
    Error::input(format!("cannot read {}: {}", path.display(), error.message()))
        .with_remedy(error.remedy().unwrap_or("the file is cut short or damaged: write it again"))
}

/// Fails unless a file of `file_length` bytes can hold the `length` bytes of values that its header promises.
pub(crate) fn require_room(length: u64, file_length: usize, is_packed: bool) -> Result<(), Error> {
    let size = binary_size(length);
    if length / if is_packed { BEST_COMPRESSION } else { 1 } > file_length as u64 {
        return Err(Error::input(format!("it promises {size} of values, but is far too short for them")));
    }
    if is_packed && length > DATA_LIMIT {
        let limit = binary_size(DATA_LIMIT);
        return Err(Error::input(format!("its values take {size} unpacked, over the limit of {limit}"))
            .with_remedy("save the array as .npy, or as .vti without compression"));
    }
    Ok(())
}

/// So many zeros, which take no memory until they are written.
pub(crate) fn zeros(length: usize) -> Result<Vec<u8>, Error> {
    bytemuck::try_zeroed_vec(length).map_err(|()| {
        Error::input(format!("its {} of values do not fit in memory", binary_size(length as u64)))
            .with_remedy("save the array as .npy, which is mapped into memory")
    })
}

/// The file, and whether it is packed.
fn open(path: &Path) -> io::Result<(BufReader<File>, bool)> {
    let mut file = BufReader::new(File::open(path)?);
    let is_packed = file.fill_buf()?.starts_with(GZIP_MAGIC);
    Ok((file, is_packed))
}

fn read_into(
    bytes: &mut Vec<u8>,
    (file, is_packed): (BufReader<File>, bool),
    most: u64,
) -> io::Result<usize> {
    if !is_packed {
        return file.take(most).read_to_end(bytes);
    }
    flate2::bufread::MultiGzDecoder::new(file).take(most).read_to_end(bytes).map_err(|cause| {
        match cause.kind() {
            io::ErrorKind::OutOfMemory => cause,
            _ => io::Error::other(format!("it is packed by gzip, and truncated or damaged ({cause})")),
        }
    })
}

/// All the bytes, of which there may be `limit`. The file may be a pipe.
pub(crate) fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("it is larger than the limit of {}", binary_size(limit)));
    let (file, is_packed) = open(path)?;
    if !is_packed && file.get_ref().metadata()?.len() > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    match read_into(&mut bytes, (file, is_packed), limit + 1)? as u64 > limit {
        true => Err(too_large()),
        false => Ok(bytes),
    }
}

/// The first bytes of a regular file, as far as they can be read. Its reader will tell what is wrong with it.
pub(crate) fn head(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    if path.is_file() {
        let _ = open(path).and_then(|file| read_into(&mut bytes, file, HEAD_BYTES));
    }
    bytes
}

/// The [`contents`] of a file, or an error of the input that names it.
pub(crate) fn named(path: &Path) -> Result<Contents, Error> {
    contents(path).map_err(|cause| {
        unreadable(
            path,
            &Error::input(cause.to_string()).with_remedy("check the path and the file's permissions"),
        )
    })
}

/// The bytes of a regular file, which is mapped if it is large and not packed.
pub(crate) fn contents(path: &Path) -> io::Result<Contents> {
    if path.is_file() && open(path)?.1 { Ok(Box::new(read(path, DATA_LIMIT)?)) } else { stored(path) }
}

/// The same without unpacking, for a file that is then changed in place.
pub(crate) fn stored(path: &Path) -> io::Result<Contents> {
    // Asked before opening, because opening a named pipe waits for a writer.
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > LARGEST_COPIED {
        // SAFETY: the map is only read, and `Array::open` asks that the file is not rewritten meanwhile.
        return Ok(Box::new(unsafe { memmap2::Mmap::map(&File::open(path)?) }?));
    }
    Ok(Box::new(std::fs::read(path)?))
}
