//! Arrays that solvers hand out and take in, a bounded piece at a time.

use crate::Result;

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementType {
    /// `u8`.
    U8,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
}

impl ElementType {
    /// The size of one element.
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }
}

/// Consecutive elements of an array.
#[derive(Clone, Copy, Debug)]
pub enum Elements<'a> {
    /// `u8` elements.
    U8(&'a [u8]),
    /// `f32` elements.
    F32(&'a [f32]),
    /// `f64` elements.
    F64(&'a [f64]),
}

impl<'a> Elements<'a> {
    /// The elements in the machine's byte order.
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::U8(values) => values,
            Self::F32(values) => bytemuck::cast_slice(values),
            Self::F64(values) => bytemuck::cast_slice(values),
        }
    }
}

/// The name, shape and type of a whole array, over all ranks, in C order.
#[derive(Clone, Debug, PartialEq)]
pub struct ArrayInfo {
    /// The name, which is also the stem of its file.
    pub name: String,
    /// The extents, slowest first: `(nz, ny, nx)` or `(ny, nx)`, then any components.
    pub shape: Vec<usize>,
    /// The type of the elements.
    pub element: ElementType,
}

impl ArrayInfo {
    /// The number of elements.
    pub fn elements(&self) -> u64 {
        self.shape.iter().map(|&n| n as u64).product()
    }

    /// The size of the array.
    pub fn bytes(&self) -> u64 {
        self.elements() * self.element.bytes() as u64
    }
}

/// Takes the pieces of an array, each with the index of its first element in the whole array.
///
/// Pieces do not overlap and may come in any order. One rank alone sends them in order.
pub type Sink<'a> = dyn FnMut(u64, Elements<'_>) -> Result<()> + 'a;

/// The arrays of a stored state.
pub trait Source {
    /// The stored array with this name, if there is one.
    fn info(&self, name: &str) -> Option<ArrayInfo>;

    /// Fills `values` from the named array, starting at element `offset`, whatever its stored type.
    fn read(&mut self, name: &str, offset: u64, values: &mut [f64]) -> Result<()>;
}
