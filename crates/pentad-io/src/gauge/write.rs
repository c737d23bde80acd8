//! Writes a gauge field by ranges of sites, in any order.

use super::checksum::Checksum;
use super::{
    Format, GaugeFile, Header, LINK, Layout, Links, PIECE, SITE, Stored, count_sites, ildg, milc, nersc, su3,
};
use crate::atomic::Draft;
use crate::npy::write::header_of;
use pentad_core::{Error, Result};
use std::path::{Path, PathBuf};

/// The most that a third row may differ from the one that a reader would rebuild.
const THIRD_ROW_TOLERANCE: f64 = 1e-4;

/// A gauge field on its way to a file, which appears once it is whole.
pub struct Writer {
    draft: Draft,
    path: PathBuf,
    extents: [usize; 4],
    layout: Layout,
    start: u64,
    checksum: Checksum,
    /// The sites that are yet to come.
    missing: usize,
}

impl Writer {
    /// Starts a file for a lattice with these extents along x, y, z and t.
    pub fn create(path: &Path, extents: [usize; 4], layout: Layout) -> Result<Self> {
        let refuse = |fault: String, remedy| {
            Error::input(format!("cannot write {}: {fault}", path.display())).with_remedy(remedy)
        };
        let missing = count_sites(extents).map_err(|fault| refuse(fault, "give other extents"))?;
        let Layout { format, rows, big_endian, .. } = layout;
        if rows != 3 && (format, rows) != (Format::Nersc, 2) {
            return Err(refuse(
                format!("{format} does not store {rows} rows"),
                "write three, or two in NERSC's format",
            ));
        }
        if format == Format::Ildg && !big_endian {
            return Err(refuse("ILDG is big-endian by its standard".into(), "leave the byte order as it is"));
        }
        let (draft, checksum) = (Draft::create(path)?, Checksum::new(format));
        let mut writer = Self { draft, path: path.into(), extents, layout, start: 0, checksum, missing };
        writer.start = writer.header([0.0; 2]).len() as u64;
        Ok(writer)
    }

    /// What comes before the links. Only NERSC's takes the plaquette and the link trace.
    fn header(&self, means: [f64; 2]) -> Vec<u8> {
        let Self { extents: extents @ [x, y, z, t], ref layout, checksum, .. } = *self;
        match layout.format {
            Format::Milc => milc::header(extents, layout, checksum),
            Format::Nersc => nersc::header(extents, layout, checksum, means),
            Format::Ildg => ildg::header(extents, layout),
            Format::Npy => {
                let element =
                    format!("{}c{}", if layout.big_endian { '>' } else { '<' }, 2 * layout.number_bytes());
                header_of(&element, &[t, z, y, x, 4, 3, 3])
            }
        }
    }

    /// Writes consecutive sites, each of which must come once.
    ///
    /// # Panics
    /// If `links` is not whole sites, or passes the last.
    pub fn write(&mut self, first_site: usize, links: &[f64]) -> Result<()> {
        let sites = links.len() / SITE;
        assert!(links.len() == sites * SITE && first_site + sites <= self.extents.iter().product());
        let is_rebuilt = |link: &[f64; LINK]| {
            su3::third_row(link).iter().zip(&link[12..]).all(|(a, b)| (a - b).abs() <= THIRD_ROW_TOLERANCE)
        };
        if self.layout.rows == 2 && !links.as_chunks().0.iter().all(is_rebuilt) {
            return Err(Error::input(
                "two rows cannot hold links that are not in SU(3), such as those with phases",
            )
            .with_remedy("write three rows"));
        }
        for (first, piece) in (first_site..).step_by(PIECE).zip(links.chunks(PIECE * SITE)) {
            let bytes = self.layout.encode(piece);
            self.checksum.add(&self.layout, first, &bytes);
            self.draft.write_at(self.start + (first * self.layout.site_bytes()) as u64, &bytes)?;
        }
        self.missing = self.missing.wrapping_sub(sites);
        Ok(())
    }

    /// Adds the header and the checksum, and puts the file in its place.
    pub fn finish(mut self) -> Result<()> {
        if self.missing != 0 {
            return Err(Error::failure(format!(
                "the sites of {} did not each come once",
                self.path.display()
            )));
        }
        let end = self.start + (self.extents.iter().product::<usize>() * self.layout.site_bytes()) as u64;
        let means = if self.layout.format == Format::Nersc { self.means(end)? } else { [0.0; 2] };
        let header = self.header(means);
        if header.len() as u64 != self.start {
            let message = format!("the links are far from unitary: their plaquette is {:?}", means[0]);
            return Err(Error::input(message).with_remedy("write them in another format than NERSC's"));
        }
        self.draft.write_at(0, &header)?;
        if self.layout.format == Format::Ildg {
            self.draft.write_at(end, &ildg::trailer(self.checksum))?;
        }
        self.draft.commit()
    }

    /// The plaquette and the link trace of the links as a reader will get them.
    fn means(&mut self, length: u64) -> Result<[f64; 2]> {
        let written = GaugeFile {
            name: self.path.display().to_string(),
            header: Header::new(self.extents, self.layout, self.start, None),
            links: Links::Stored(Stored {
                file: self.draft.handle()?.into(),
                path: self.path.clone(),
                length,
            }),
        };
        Ok([written.plaquette()?, written.verify()?.link_trace])
    }
}
