//! How the numbers of an array lie in bytes.

/// Where each number of an array lies in a run of bytes, and in which form.
pub(crate) struct Layout {
    pub shape: Vec<usize>,
    pub encoding: Encoding,
    /// Whether the byte order is the opposite of the machine's.
    pub swapped: bool,
    /// Whether the first index runs fastest.
    pub fortran_order: bool,
    /// Whether the last axis is that of real and imaginary parts, which are neighbours in either order.
    pub complex: bool,
    /// The bytes before the first number.
    pub start: usize,
}

/// The type in which an array's numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
}

impl Encoding {
    /// The bytes of one number.
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }
}

/// The product of the extents, unless it or a part of it overflows.
pub(crate) fn element_count(shape: &[usize]) -> Option<usize> {
    shape.iter().try_fold(1usize, |count, &extent| count.checked_mul(extent))
}
