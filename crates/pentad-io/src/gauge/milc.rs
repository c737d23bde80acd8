//! MILC's binary formats. Version 5 has a magic number, four extents, 64 bytes of date, the order of sites, two
//! checksums, and the links. The older headers are those that MILC reads in `generic/io_lat_utils.c`.

use super::checksum::Checksum;
use super::{Format, Header, Layout, Stored};
use pentad_core::Result;
use pentad_core::solver::Precision;

/// That of version 5. Its bytes tell the order of the file's.
const MAGIC: u32 = 20103;

const HEADER_BYTES: usize = 96;

/// The kinds of file that MILC has written.
#[derive(Clone, Copy)]
pub(super) enum Version {
    /// Versions 1 to 4: the magic number, four extents and two couplings. The integers have this many words.
    Early(usize),
    /// The magic number, four extents, the header's length, the order of sites, notes, and a word that is not used.
    Of1996,
    Five,
    /// Formats that are not read, with their names.
    Other(&'static str),
}

impl Version {
    /// That of a file that begins with these bytes, and whether it is big-endian.
    pub fn of(head: &[u8]) -> Option<(Self, bool)> {
        // The Cray T3E had integers of 64 bits.
        let (words, magic) = head.strip_prefix(&[0; 4]).map_or((1, head), |rest| (2, rest));
        let magic = *magic.first_chunk()?;
        let version = |magic| match (magic, words) {
            (59354, _) => Some(Self::Early(words)),
            (53546, 1) => Some(Self::Of1996),
            (MAGIC, 1) => Some(Self::Five),
            (0x7162_6434, 1) => Some(Self::Other("Fermilab's format")),
            _ => None,
        };
        (version(u32::from_be_bytes(magic)).map(|version| (version, true)))
            .or(version(u32::from_le_bytes(magic)).map(|version| (version, false)))
            .or(head.starts_with(b"20103\n\"").then_some((Self::Other("MILC's text format"), false)))
    }
}

pub(super) fn read(stored: &Stored) -> Result<Header> {
    let bytes = stored.bytes(0, HEADER_BYTES)?;
    let truncated = || stored.error("it is truncated in its header");
    let (version, big_endian) = Version::of(&bytes).ok_or_else(truncated)?;
    let layout = Layout { big_endian, ..Layout::new(Format::Milc, Precision::F32) };
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|&bytes| layout.word(bytes)).collect();
    let unread = |what: &str| Err(stored.error(what).with_remedy("have MILC write it with save_serial"));
    // Every lattice has more bytes than the longest header.
    let (extents, start, order, sums) = match (version, &words[..]) {
        (Version::Other(name), _) => return unread(&format!("it is in {name}, which Pentad does not read")),
        _ if bytes.len() < HEADER_BYTES => return Err(truncated()),
        (Version::Early(each), _) => {
            ([2, 3, 4, 5].map(|end| words[end * each - 1]), 20 * each as u64 + 8, 0, [0; 2])
        }
        (Version::Of1996, &[_, x, y, z, t, length, order, ..]) => {
            ([x, y, z, t], u64::from(length) + 4, order, [0; 2])
        }
        (Version::Five, &[_, x, y, z, t, .., order, a, b]) => {
            ([x, y, z, t], HEADER_BYTES as u64, order, [a, b])
        }
        _ => return Err(truncated()),
    };
    if order != 0 {
        return unread("its sites are in the order of a list, as in MILC's checkpoints");
    }
    let checksum = (sums != [0; 2]).then_some(Checksum::Rotated(sums));
    let mut header = Header::new(extents.map(|extent| extent as usize), layout, start, checksum);
    // The header does not give the precision, which MILC itself always makes single.
    let held = stored.length.saturating_sub(start);
    if held == 2 * stored.sites(header.extents)? * layout.site_bytes() as u64 {
        header.layout.precision = Precision::F64;
    }
    stored.require_links(&header, held)?;
    Ok(header)
}

/// In place of the date it has a fixed text, so that the same links give the same file.
pub(super) fn header(extents: [usize; 4], layout: &Layout, checksum: Checksum) -> Vec<u8> {
    let bytes = |word: u32| if layout.big_endian { word.to_be_bytes() } else { word.to_le_bytes() };
    let mut header: Vec<_> =
        [MAGIC].into_iter().chain(extents.map(|extent| extent as u32)).flat_map(bytes).collect();
    header.extend(b"Written by Pentad");
    header.resize(HEADER_BYTES - 8, 0);
    header.extend(checksum.words().map(bytes).as_flattened());
    header
}
