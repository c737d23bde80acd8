//! The types of number in VTK's files.

use crate::array::Array;
use crate::encoding::Encoding;

/// How a binary array stores each number.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Element {
    /// Eight to a byte, the first in its highest bit.
    Bit,
    Bytes(Encoding),
}

impl Element {
    /// The type that has this name in the XML format or in the legacy one.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        Some(Self::Bytes(match name.trim_start_matches("vtktype") {
            "bit" => return Some(Self::Bit),
            "int8" | "char" | "signed_char" => Encoding::I8,
            "uint8" | "unsigned_char" => Encoding::U8,
            "int16" | "short" => Encoding::I16,
            "uint16" | "unsigned_short" => Encoding::U16,
            "int32" | "int" | "vtkidtype" => Encoding::I32,
            "uint32" | "unsigned_int" => Encoding::U32,
            "int64" | "long" => Encoding::I64,
            "uint64" | "unsigned_long" => Encoding::U64,
            "float32" | "float" => Encoding::F32,
            "float64" | "double" => Encoding::F64,
            _ => return None,
        }))
    }

    /// The bytes of so many numbers, or the most that can be counted.
    pub fn stored_bytes(self, count: usize) -> usize {
        match self {
            Self::Bit => count.div_ceil(8),
            Self::Bytes(encoding) => count.saturating_mul(encoding.bytes()),
        }
    }

    /// The array in these bytes, which are as many as its shape needs.
    pub fn array(self, shape: Vec<usize>, bytes: Vec<u8>, big_endian: bool) -> Array {
        let (encoding, bytes) = match self {
            Self::Bytes(encoding) => (encoding, bytes),
            Self::Bit => {
                let bit = |index: usize| bytes[index / 8] >> (7 - index % 8) & 1;
                (Encoding::U8, (0..shape.iter().product()).map(bit).collect())
            }
        };
        Array::from_bytes(shape, encoding, big_endian, bytes)
    }
}
