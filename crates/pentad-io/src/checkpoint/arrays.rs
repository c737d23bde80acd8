//! Reads the arrays of a checkpoint.
//!
//! They are read a piece at a time and not mapped as an [`Array`](crate::array::Array) is, so that a state
//! which fills a GPU never counts as the host's memory.

use super::array_file;
use super::checksum::Checksum;
use super::manifest::Entry;
use crate::encoding::element_count;
use crate::npy::write::header;
use pentad_core::array::{ArrayInfo, ElementType, Elements, Source};
use pentad_core::communicator::Communicator;
use pentad_core::grid::share;
use pentad_core::{Error, Result};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// The elements that are read at once. They fit in the second-level cache.
const PIECE: usize = 1 << 15;

/// The most axes of an array, as in NumPy.
const MOST_AXES: usize = 64;

/// The open files of a checkpoint, which stay readable even if a run replaces it meanwhile.
pub struct Arrays(Vec<Stored>);

struct Stored {
    info: ArrayInfo,
    path: PathBuf,
    file: File,
    data_start: u64,
    bytes: Vec<u8>,
}

impl Arrays {
    pub(super) fn open(place: &Path, entries: &[Entry], ranks: &Communicator) -> Result<Self> {
        // All are opened before any is verified, which takes long enough for a live run to move on.
        let open = |entry: &Entry| {
            let path = array_file(place, &entry.name);
            Stored::open(&path, entry).map_err(|cause| Error::file("read", &path, &cause))
        };
        let mut arrays = entries.iter().map(open).collect::<Result<Vec<_>>>()?;
        arrays.iter_mut().zip(entries).try_for_each(|(array, entry)| array.verify(&entry.checksum, ranks))?;
        Ok(Self(arrays))
    }
}

impl Stored {
    fn open(path: &Path, entry: &Entry) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let length = file.metadata()?.len();
        if entry.shape.len() > MOST_AXES
            || element_count(&entry.shape).is_none_or(|count| count as u64 > length)
        {
            return Err(io::Error::other("it is too short for the shape that was written"));
        }
        for element in [ElementType::U8, ElementType::F32, ElementType::F64] {
            let info = ArrayInfo { name: entry.name.clone(), shape: entry.shape.clone(), element };
            let expected = header(&info);
            let data_start = expected.len() as u64;
            let mut found = Vec::new();
            file.rewind()?;
            (&file).take(data_start).read_to_end(&mut found)?;
            if found == expected && length == data_start + info.bytes() {
                return Ok(Self { info, path: path.into(), file, data_start, bytes: Vec::new() });
            }
        }
        Err(io::Error::other("its header or its length is not the one that was written"))
    }

    fn verify(&mut self, expected: &str, ranks: &Communicator) -> Result<()> {
        let mut checksum = Checksum::default();
        let mut values = vec![0.0; PIECE];
        for offset in share(self.info.elements().div_ceil(PIECE as u64) as usize, ranks.size(), ranks.rank())
            .map(|piece| (piece * PIECE) as u64)
        {
            let values = &mut values[..(self.info.elements() - offset).min(PIECE as u64) as usize];
            self.read(offset, values)?;
            checksum.add(offset, Elements::F64(values));
        }
        if checksum.digits_of_all(ranks)? != expected {
            return Err(Error::input(format!("the checksum of {}.npy is wrong", self.info.name)));
        }
        Ok(())
    }

    fn read(&mut self, offset: u64, values: &mut [f64]) -> Result<()> {
        let width = self.info.element.bytes();
        let mut read = || {
            self.file.seek(SeekFrom::Start(self.data_start + offset * width as u64))?;
            for values in values.chunks_mut(PIECE) {
                self.bytes.resize(values.len() * width, 0);
                self.file.read_exact(&mut self.bytes)?;
                match self.info.element {
                    ElementType::U8 => widen(&self.bytes, values, |[byte]| byte.into()),
                    ElementType::F32 => widen(&self.bytes, values, |bytes| f32::from_ne_bytes(bytes).into()),
                    ElementType::F64 => widen(&self.bytes, values, f64::from_ne_bytes),
                }
            }
            Ok(())
        };
        read().map_err(|cause| Error::file("read", &self.path, &cause))
    }
}

fn widen<const N: usize>(bytes: &[u8], values: &mut [f64], decode: impl Fn([u8; N]) -> f64) {
    values.iter_mut().zip(bytes.as_chunks().0).for_each(|(value, &bytes)| *value = decode(bytes));
}

impl Source for Arrays {
    fn info(&self, name: &str) -> Option<ArrayInfo> {
        self.0.iter().find(|array| array.info.name == name).map(|array| array.info.clone())
    }

    fn read(&mut self, name: &str, offset: u64, values: &mut [f64]) -> Result<()> {
        let array = self.0.iter_mut().find(|array| array.info.name == name);
        array.ok_or_else(|| Error::input(format!("the checkpoint has no array {name}")))?.read(offset, values)
    }
}
