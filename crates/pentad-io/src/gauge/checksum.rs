//! The formats' checksums. None depends on the order in which sites are added.

use super::{Format, Layout};
use std::fmt;

/// The checksum of stored links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checksum {
    /// NERSC's: the sum of the words of 32 bits.
    Sum(u32),
    /// The exclusive or of items, each rotated left by its number modulo 29, and modulo 31. MILC's items are
    /// the words of 32 bits, and SciDAC's are the CRC-32 of each site.
    Rotated([u32; 2]),
}

impl Checksum {
    pub fn new(format: Format) -> Self {
        if format == Format::Nersc { Self::Sum(0) } else { Self::Rotated([0; 2]) }
    }

    /// Adds the bytes of consecutive sites.
    pub fn add(&mut self, layout: &Layout, first_site: usize, bytes: &[u8]) {
        let words = bytes.as_chunks().0.iter().map(|&bytes| layout.word(bytes));
        let crc = |site: &[u8]| {
            let mut crc = flate2::Crc::new();
            crc.update(site);
            crc.sum()
        };
        match (self, layout.format) {
            (_, Format::Npy) => {}
            (Self::Sum(sum), _) => *sum = words.fold(*sum, u32::wrapping_add),
            (Self::Rotated(sums), Format::Milc) => rotate(sums, first_site * layout.site_bytes() / 4, words),
            (Self::Rotated(sums), _) => rotate(sums, first_site, bytes.chunks(layout.site_bytes()).map(crc)),
        }
    }

    /// The two sums, or the one twice.
    pub fn words(self) -> [u32; 2] {
        match self {
            Self::Sum(sum) => [sum; 2],
            Self::Rotated(sums) => sums,
        }
    }
}

fn rotate(sums: &mut [u32; 2], first: usize, items: impl Iterator<Item = u32>) {
    let (mut a, mut b) = ((first % 29) as u32, (first % 31) as u32);
    for item in items {
        *sums = [sums[0] ^ item.rotate_left(a), sums[1] ^ item.rotate_left(b)];
        (a, b) = (if a == 28 { 0 } else { a + 1 }, if b == 30 { 0 } else { b + 1 });
    }
}

/// A word in hexadecimal digits.
pub fn hexadecimal(text: &str) -> Option<u32> {
    u32::from_str_radix(text.trim_start_matches("0x"), 16).ok()
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sum(sum) => write!(f, "{sum:08x}"),
            Self::Rotated([a, b]) => write!(f, "{a:08x} {b:08x}"),
        }
    }
}
