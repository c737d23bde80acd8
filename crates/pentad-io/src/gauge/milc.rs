//! MILC's binary format: a magic number, four extents, 64 bytes of date, the order of sites, two checksums,
//! and the links.

use super::checksum::Checksum;
use super::{Format, Header, Layout, Stored};
use pentad_core::Result;
use pentad_core::solver::Precision;

/// Its bytes tell the order of the file's.
pub const MAGIC: u32 = 20103;

const HEADER_BYTES: usize = 96;

pub(super) fn read(stored: &Stored) -> Result<Header> {
    let bytes = stored.bytes(0, HEADER_BYTES)?;
    let big_endian = bytes.starts_with(&MAGIC.to_be_bytes());
    let layout = Layout { big_endian, ..Layout::new(Format::Milc, Precision::F32) };
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|&bytes| layout.word(bytes)).collect();
    let (HEADER_BYTES, &[_, x, y, z, t, .., order, sum29, sum31]) = (bytes.len(), &words[..]) else {
        return Err(stored.error("it is truncated in its header"));
    };
    if order != 0 {
        let error = stored.error("its sites are in the order of a list, as in MILC's checkpoints");
        return Err(error.with_remedy("have MILC write it with save_serial"));
    }
    let checksum = ([sum29, sum31] != [0; 2]).then_some(Checksum::Rotated([sum29, sum31]));
    let mut header =
        Header::new([x, y, z, t].map(|extent| extent as usize), layout, HEADER_BYTES as u64, checksum);
    // The header does not give the precision, which MILC itself always makes single.
    let held = stored.length - header.start;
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
