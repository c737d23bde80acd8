//! The formats, and how links lie in their bytes.

use super::{LINK, su3};
use pentad_core::solver::Precision;
use std::fmt;

/// A format of gauge fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// MILC's binary format, version 5. Its older ones are read too.
    Milc,
    /// The NERSC archive's, with a header of text.
    Nersc,
    /// ILDG's LIME records. Those of SciDAC are read too.
    Ildg,
    /// NumPy's, of complex numbers.
    Npy,
}

impl Format {
    /// The format that an extension in lower case stands for.
    pub fn named(extension: &str) -> Option<Self> {
        match extension {
            "milc" => Some(Self::Milc),
            "nersc" => Some(Self::Nersc),
            "ildg" | "lime" => Some(Self::Ildg),
            "npy" => Some(Self::Npy),
            _ => None,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Milc => "MILC",
            Self::Nersc => "NERSC",
            Self::Ildg => "ILDG",
            Self::Npy => ".npy",
        })
    }
}

/// How a file stores links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The format.
    pub format: Format,
    /// The type of the numbers.
    pub precision: Precision,
    /// The rows of each link that are stored: 3, or the first 2.
    pub rows: usize,
    /// Whether a number's highest byte comes first.
    pub big_endian: bool,
}

impl Layout {
    /// Three rows, in the byte order that is usual for the format.
    pub fn new(format: Format, precision: Precision) -> Self {
        Self { format, precision, rows: 3, big_endian: matches!(format, Format::Nersc | Format::Ildg) }
    }

    pub(super) fn number_bytes(&self) -> usize {
        if self.precision == Precision::F32 { 4 } else { 8 }
    }

    pub(super) fn site_bytes(&self) -> usize {
        4 * 6 * self.rows * self.number_bytes()
    }

    /// Turns stored links into whole ones.
    pub(super) fn decode(&self, bytes: &[u8], links: &mut [f64]) {
        match (self.number_bytes(), self.big_endian) {
            (4, true) => self.decode_with(bytes, links, |bytes| f32::from_be_bytes(bytes).into()),
            (4, false) => self.decode_with(bytes, links, |bytes| f32::from_le_bytes(bytes).into()),
            (_, true) => self.decode_with(bytes, links, f64::from_be_bytes),
            (_, false) => self.decode_with(bytes, links, f64::from_le_bytes),
        }
    }

    fn decode_with<const N: usize>(&self, bytes: &[u8], links: &mut [f64], number: impl Fn([u8; N]) -> f64) {
        let stored = bytes.as_chunks().0.chunks_exact(6 * self.rows);
        for (link, stored) in links.as_chunks_mut::<LINK>().0.iter_mut().zip(stored) {
            link.iter_mut().zip(stored).for_each(|(part, &bytes)| *part = number(bytes));
            if self.rows == 2 {
                let third = su3::third_row(link);
                link[12..].copy_from_slice(&third);
            }
        }
    }

    /// The bytes of whole links.
    pub(super) fn encode(&self, links: &[f64]) -> Vec<u8> {
        let parts = links.chunks_exact(LINK).flat_map(|link| &link[..6 * self.rows]).copied();
        match (self.number_bytes(), self.big_endian) {
            (4, true) => parts.flat_map(|part| (part as f32).to_be_bytes()).collect(),
            (4, false) => parts.flat_map(|part| (part as f32).to_le_bytes()).collect(),
            (_, true) => parts.flat_map(f64::to_be_bytes).collect(),
            (_, false) => parts.flat_map(f64::to_le_bytes).collect(),
        }
    }

    /// A word of 32 bits in the file's byte order.
    pub(super) fn word(&self, bytes: [u8; 4]) -> u32 {
        if self.big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, f{}", self.format, 8 * self.number_bytes())?;
        if self.format != Format::Npy {
            f.write_str(if self.big_endian { ", big-endian" } else { ", little-endian" })?;
        }
        f.write_str(if self.rows == 2 { ", two rows" } else { "" })
    }
}
