//! Arrays that settings take: from memory, from NumPy's files or from a picture.

use crate::choice::refuse_name;
use crate::encoding::{Encoding, Layout, element_count};
use crate::{input, npy, picture};
use half::f16;
use pentad_core::{Error, Result};
use sha2::{Digest, Sha256};
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// An n-dimensional array of real numbers. Clones share the numbers.
///
/// Shapes are in C order with x fastest: `(nz, ny, nx)` or `(ny, nx)`, then any components.
/// Two arrays are equal if their shapes and numbers are, however they are stored.
#[derive(Clone)]
pub struct Array(Arc<Shared>);

struct Shared {
    layout: Layout,
    bytes: input::Contents,
    picture: bool,
    digest: OnceLock<[u8; 32]>,
}

mod sealed {
    use crate::encoding::Encoding;

    pub trait Encoded: bytemuck::NoUninit + Send + Sync {
        const ENCODING: Encoding;
    }
}

/// A type from which an [`Array`] can be made: `f32`, `f64`, `u8` or `bool`.
pub trait Element: sealed::Encoded {}

macro_rules! elements {
    ($($element:ty => $encoding:ident),*) => {$(
        impl Element for $element {}

        impl sealed::Encoded for $element {
            const ENCODING: Encoding = Encoding::$encoding;
        }
    )*};
}

elements!(f32 => F32, f64 => F64, u8 => U8, bool => Bool);

struct Values<T>(Vec<T>);

impl<T: Element> AsRef<[u8]> for Values<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl Array {
    /// An array of this shape, from its values in C order (the last index runs fastest).
    pub fn new<T: Element>(shape: impl Into<Vec<usize>>, values: Vec<T>) -> Result<Self> {
        let shape = shape.into();
        if element_count(&shape) != Some(values.len()) {
            return Err(Error::input(format!(
                "an array of shape {shape:?} cannot be made from {} values",
                values.len()
            ))
            .with_remedy("give as many values as the product of the extents"));
        }
        Ok(Self::in_memory(shape, values, false))
    }

    /// Reads a `.npy` file, an `.npz` file of one array or a PNG picture, packed by gzip or not, whatever
    /// the file's name.
    ///
    /// A picture has the shape `(ny, nx)`, with its top row at the highest y. Its values are its
    /// darkness, from 0 for white or transparent to 1 for black. A `.npy` file of more than 16 MiB is
    /// mapped into memory, and must not be rewritten while the array is in use.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, None, false)
    }

    /// The same, but complex numbers are taken too: their real and imaginary parts become a last axis of 2.
    pub fn open_complex(path: &Path) -> Result<Self> {
        Self::open_with(path, None, true)
    }

    /// Either of those, for the array of this name in an `.npz` file.
    pub(crate) fn open_with(path: &Path, name: Option<&str>, takes_complex: bool) -> Result<Self> {
        Self::decode(input::named(path)?, name, takes_complex)
            .map_err(|error| input::unreadable(path, &error))
    }

    /// Whether a file that begins with these bytes is NumPy's.
    pub(crate) fn is_numpy(head: &[u8]) -> bool {
        head.starts_with(npy::read::MAGIC) || head.starts_with(npy::archive::MAGIC)
    }

    fn decode(bytes: input::Contents, name: Option<&str>, takes_complex: bool) -> Result<Self> {
        let content = (*bytes).as_ref();
        if content.starts_with(npy::archive::MAGIC) {
            let member = npy::archive::member(content, name)?;
            Ok(Self::stored(npy::read::layout(&member, takes_complex)?, Box::new(member), false))
        } else if content.starts_with(npy::read::MAGIC) {
            refuse_name(name)?;
            Ok(Self::stored(npy::read::layout(content, takes_complex)?, bytes, false))
        } else if content.starts_with(picture::MAGIC) {
            refuse_name(name)?;
            let (shape, darkness) = picture::darkness(content)?;
            Ok(Self::in_memory(shape.into(), darkness, true))
        } else {
            Err(Error::input("it is neither a .npy or .npz file nor a PNG picture")
                .with_remedy("save an array with numpy.save, or a picture as PNG"))
        }
    }

    /// An array in C order, from just the bytes of its numbers.
    pub(crate) fn from_bytes(
        shape: Vec<usize>,
        encoding: Encoding,
        big_endian: bool,
        bytes: Vec<u8>,
    ) -> Self {
        Self::from_contents(shape, encoding, big_endian, Box::new(bytes))
    }

    /// The same for bytes that may be mapped into memory.
    pub(crate) fn from_contents(
        shape: Vec<usize>,
        encoding: Encoding,
        big_endian: bool,
        bytes: input::Contents,
    ) -> Self {
        let swapped = big_endian != cfg!(target_endian = "big");
        Self::stored(Layout { swapped, ..Layout::plain(shape, encoding) }, bytes, false)
    }

    /// The type of the numbers, whether they are big-endian, and their bytes: what [`from_bytes`](Self::from_bytes)
    /// takes, for an array that it or [`new`](Self::new) has made.
    pub(crate) fn to_bytes(&self) -> (Encoding, bool, &[u8]) {
        let Shared { layout, bytes, .. } = &*self.0;
        (layout.encoding, layout.swapped != cfg!(target_endian = "big"), (**bytes).as_ref())
    }

    fn in_memory<T: Element>(shape: Vec<usize>, values: Vec<T>, picture: bool) -> Self {
        Self::stored(Layout::plain(shape, T::ENCODING), Box::new(Values(values)), picture)
    }

    fn stored(layout: Layout, bytes: input::Contents, picture: bool) -> Self {
        Self(Arc::new(Shared { layout, bytes, picture, digest: OnceLock::new() }))
    }

    /// The extents, slowest first.
    pub fn shape(&self) -> &[usize] {
        &self.0.layout.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether some extent is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the numbers are stored as `f32`.
    pub fn is_single_precision(&self) -> bool {
        self.0.layout.encoding == Encoding::F32
    }

    /// Whether the array was read from a picture.
    pub fn is_picture(&self) -> bool {
        self.0.picture
    }

    /// The element with this index in C order.
    ///
    /// # Panics
    /// If the index is not below [`len`](Self::len).
    pub fn get(&self, index: usize) -> f64 {
        let mut value = [0.0];
        self.read(index, &mut value);
        value[0]
    }

    /// Fills `out` with consecutive elements in C order, of which the first has the index `offset`.
    ///
    /// # Panics
    /// If that passes the end of the array.
    pub fn read(&self, offset: usize, out: &mut [f64]) {
        let len = self.len();
        assert!(offset <= len && out.len() <= len - offset, "reading past the {len} elements of an array");
        let Shared { layout, bytes, .. } = &*self.0;
        let run = Run { layout, bytes: &(**bytes).as_ref()[layout.start..], offset, out };
        match layout.encoding {
            Encoding::Bool => run.decode(|[byte]| f64::from(byte != 0)),
            Encoding::I8 => run.decode(|bytes| i8::from_ne_bytes(bytes).into()),
            Encoding::I16 => run.decode(|bytes| i16::from_ne_bytes(bytes).into()),
            Encoding::I32 => run.decode(|bytes| i32::from_ne_bytes(bytes).into()),
            Encoding::I64 => run.decode(|bytes| i64::from_ne_bytes(bytes) as f64),
            Encoding::U8 => run.decode(|[byte]| byte.into()),
            Encoding::U16 => run.decode(|bytes| u16::from_ne_bytes(bytes).into()),
            Encoding::U32 => run.decode(|bytes| u32::from_ne_bytes(bytes).into()),
            Encoding::U64 => run.decode(|bytes| u64::from_ne_bytes(bytes) as f64),
            Encoding::F16 => run.decode(|bytes| f16::from_ne_bytes(bytes).into()),
            Encoding::F32 => run.decode(|bytes| f32::from_ne_bytes(bytes).into()),
            Encoding::F64 => run.decode(f64::from_ne_bytes),
        }
    }

    /// Sixteen hexadecimal digits that depend on the shape and the numbers, and not on how they are stored.
    pub fn checksum(&self) -> String {
        self.digest()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// SHA-256 of the rank, the extents and the elements, each as eight little-endian bytes.
    fn digest(&self) -> &[u8; 32] {
        self.0.digest.get_or_init(|| {
            const PIECE: usize = 1024;
            let mut hash = Sha256::new();
            for &count in [self.shape().len()].iter().chain(self.shape()) {
                hash.update((count as u64).to_le_bytes());
            }
            let (mut values, mut bytes) = ([0.0; PIECE], [[0; 8]; PIECE]);
            for offset in (0..self.len()).step_by(PIECE) {
                let count = PIECE.min(self.len() - offset);
                self.read(offset, &mut values[..count]);
                for (bytes, value) in bytes.iter_mut().zip(&values[..count]) {
                    *bytes = value.to_le_bytes();
                }
                hash.update(bytes[..count].as_flattened());
            }
            hash.finalize().into()
        })
    }
}

impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || (self.shape() == other.shape() && self.digest() == other.digest())
    }
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Array")
            .field("shape", &self.shape())
            .field("stored_as", &self.0.layout.encoding)
            .finish_non_exhaustive()
    }
}

/// Elements that are consecutive in C order, and the place to which they are decoded.
struct Run<'a> {
    layout: &'a Layout,
    bytes: &'a [u8],
    offset: usize,
    out: &'a mut [f64],
}

impl Run<'_> {
    fn decode<const N: usize>(self, widen: impl Fn([u8; N]) -> f64) {
        let Self { layout, bytes, mut offset, mut out } = self;
        let (elements, _) = bytes.as_chunks::<N>();
        if !layout.swapped && !layout.fortran_order {
            return out.iter_mut().zip(&elements[offset..]).for_each(|(out, &bytes)| *out = widen(bytes));
        }
        while !out.is_empty() {
            let (first, stride, count) = layout.row(offset);
            let (row, rest) = out.split_at_mut(count.min(out.len()));
            for (out, &(mut bytes)) in row.iter_mut().zip(elements[first..].iter().step_by(stride)) {
                if layout.swapped {
                    bytes.reverse();
                }
                *out = widen(bytes);
            }
            offset += row.len();
            out = rest;
        }
    }
}

impl Layout {
    /// Numbers as this machine holds them, in C order.
    fn plain(shape: Vec<usize>, encoding: Encoding) -> Self {
        Self { shape, encoding, swapped: false, fortran_order: false, complex: false, start: 0 }
    }

    /// The stored position of the element with this index in C order, the stride to its successors,
    /// and the number of elements for which that stride holds.
    fn row(&self, index: usize) -> (usize, usize, usize) {
        let Some((&last, others)) = self.shape.split_last().filter(|_| self.fortran_order) else {
            return (index, 1, usize::MAX);
        };
        let place = |index: usize, shape: &[usize]| {
            let digit = |(rest, place), extent| (rest / extent, place * extent + rest % extent);
            shape.iter().rev().fold((index, 0), digit).1
        };
        match self.complex {
            true => (2 * place(index / 2, others) + index % 2, 1, 2 - index % 2),
            false => (place(index, &self.shape), others.iter().product(), last - index % last),
        }
    }
}
