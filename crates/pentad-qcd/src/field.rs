//! Numbers at every site, in the memory of a device and in its own order.

use memmap2::MmapMut;
use pentad_core::gpu::Buffer;
use pentad_core::solver::Precision;

/// The numbers of a colour vector: three complex ones.
pub const VECTOR: usize = 6;
/// The numbers of a 3 × 3 complex matrix, row by row.
pub const MATRIX: usize = 18;
/// The numbers of a force, which stands for the traceless anti-Hermitian part of a matrix M: the entries
/// 01, 02 and 12 of M − M†, then Im(M₀₀ − M₂₂) and Im(M₁₁ − M₂₂).
pub const FORCE: usize = 8;
/// The numbers of a momentum: the entries 01, 02 and 12, the imaginary parts of the diagonal, and a zero.
pub const MOMENTUM: usize = 10;

/// The whole number that stands for 1 in [`Element::Fixed`].
pub const FIXED_ONE: f32 = i16::MAX as f32;

/// The type in which numbers rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// `f64`.
    F64,
    /// `f32`.
    F32,
    /// 16 bits in equal steps from −1 to 1, which suits the entries of links better than a half float.
    Fixed,
}

impl Element {
    /// The size of one.
    pub fn bytes(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 => 4,
            Self::Fixed => 2,
        }
    }
}

impl From<Precision> for Element {
    fn from(precision: Precision) -> Self {
        if precision == Precision::F32 { Self::F32 } else { Self::F64 }
    }
}

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    /// The real numbers at a site.
    pub width: usize,
    /// Their type.
    pub element: Element,
    /// Whether it covers the sites of one parity only.
    pub is_half: bool,
}

impl Format {
    /// A field on all sites.
    pub fn whole(width: usize, element: impl Into<Element>) -> Self {
        Self { width, element: element.into(), is_half: false }
    }

    /// A field on the even sites, or on the odd ones.
    pub fn half(width: usize, element: impl Into<Element>) -> Self {
        Self { is_half: true, ..Self::whole(width, element) }
    }

    /// The size of one site.
    pub fn bytes(self) -> usize {
        self.width * self.element.bytes()
    }
}

/// Where a field's numbers are.
#[derive(Debug)]
pub(crate) enum Memory {
    /// Pages of the host, and the bytes before the first number.
    Host(MmapMut, usize),
    Device(Buffer<u8>),
}

/// Numbers at the sites of a rank's box, margins included.
#[derive(Debug)]
pub struct Field {
    /// What it holds.
    pub format: Format,
    pub(crate) memory: Memory,
}

impl Field {
    /// The address of the first number on its device, for reading.
    pub(crate) fn address(&self) -> u64 {
        match &self.memory {
            Memory::Host(pages, skipped) => pages[*skipped..].as_ptr().expose_provenance() as u64,
            Memory::Device(buffer) => buffer.address(),
        }
    }

    /// The same for writing.
    pub(crate) fn address_mut(&mut self) -> u64 {
        match &mut self.memory {
            Memory::Host(pages, skipped) => pages[*skipped..].as_mut_ptr().expose_provenance() as u64,
            Memory::Device(buffer) => buffer.address(),
        }
    }

    /// Sets every number to zero.
    pub fn clear(&mut self) -> pentad_core::Result<()> {
        match &mut self.memory {
            Memory::Host(pages, _) => pages.fill(0),
            Memory::Device(buffer) => buffer.clear()?,
        }
        Ok(())
    }
}

/// A field for each direction.
pub type Links = [Field; 4];
