//! Writes a `.npy` file a piece at a time, in any order.

use crate::atomic::Draft;
use pentad_core::array::{ArrayInfo, ElementType, Elements};
use pentad_core::communicator::Communicator;
use pentad_core::{Error, Result};
use std::path::Path;

/// An array on its way to a file, which appears once it is whole.
pub struct Writer {
    draft: Draft,
    info: ArrayInfo,
    data_start: u64,
    written: u64,
}

impl Writer {
    /// Starts a file for an array of this shape and type.
    pub fn create(path: &Path, info: &ArrayInfo) -> Result<Self> {
        Self::shared(path, info, &Communicator::default())
    }

    /// The same for an array of which each rank has some parts. All must call this, and `finish`.
    pub fn shared(path: &Path, info: &ArrayInfo, ranks: &Communicator) -> Result<Self> {
        let header = header(info);
        let mut draft = Draft::shared(path, ranks)?;
        draft.write_at(0, &header)?;
        Ok(Self { draft, info: info.clone(), data_start: header.len() as u64, written: 0 })
    }

    /// Writes the elements that start at index `offset` of the whole array.
    pub fn write(&mut self, offset: u64, piece: Elements<'_>) -> Result<()> {
        self.written += piece.bytes().len() as u64;
        self.draft.write_at(self.data_start + offset * self.info.element.bytes() as u64, piece.bytes())
    }

    /// Puts the file in its place.
    pub fn finish(self) -> Result<()> {
        let mut written = [self.written];
        self.draft.ranks().reduce(&mut written, |_, a, b| a + b)?;
        let ([written], ArrayInfo { name, .. }, size) = (written, &self.info, self.info.bytes());
        if written != size {
            return Err(Error::failure(format!("the array {name} has {size} bytes, but {written} came")));
        }
        self.draft.commit()
    }
}

/// The header of format 1.0, padded so that the data start at a multiple of 64 bytes.
///
/// Checkpoints are verified against it byte for byte, so it is part of their format.
pub(crate) fn header(info: &ArrayInfo) -> Vec<u8> {
    let order = if cfg!(target_endian = "little") { '<' } else { '>' };
    let element = match info.element {
        ElementType::U8 => "|u1".into(),
        ElementType::F32 => format!("{order}f4"),
        ElementType::F64 => format!("{order}f8"),
    };
    header_of(&element, &info.shape)
}

/// The same for any type that NumPy names, such as `<c16`.
pub(crate) fn header_of(element: &str, shape: &[usize]) -> Vec<u8> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    let shape: String = shape.iter().map(|extent| format!("{extent}, ")).collect();
    let text = format!("{{'descr': '{element}', 'fortran_order': False, 'shape': ({shape}), }}");
    let start = MAGIC.len() + size_of::<u16>();
    let length = (start + text.len() + 1).next_multiple_of(64) - start;
    let padded = format!("{text:width$}\n", width = length - 1);
    [MAGIC, &(length as u16).to_le_bytes(), padded.as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn info() -> ArrayInfo {
        ArrayInfo { name: "a".into(), shape: vec![2, 3], element: ElementType::F32 }
    }

    #[test]
    fn pieces_may_come_in_any_order() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.npy");
        let mut writer = Writer::create(&path, &info()).unwrap();
        writer.write(4, Elements::F32(&[4.0, 5.0])).unwrap();
        writer.write(0, Elements::F32(&[0.0, 1.0, 2.0, 3.0])).unwrap();
        writer.finish().unwrap();

        let file = npyz::NpyFile::new(std::fs::File::open(&path).unwrap()).unwrap();
        assert_eq!(file.shape(), [2, 3]);
        assert_eq!(file.into_vec::<f32>().unwrap(), [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
    }

    #[test]
    fn an_array_with_a_gap_never_appears() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.npy");
        let mut writer = Writer::create(&path, &info()).unwrap();
        writer.write(4, Elements::F32(&[4.0, 5.0])).unwrap();
        assert!(writer.finish().is_err());
        assert!(!path.exists());
    }
}
