//! SU(3) gauge fields in the formats of MILC, NERSC and ILDG, and as `.npy`.
//!
//! In memory a site has [`SITE`] numbers: the directions x, y, z and t, then row, column, and real and
//! imaginary part. Sites are numbered with x fastest and t slowest. No phases are added or removed.

mod checksum;
mod ildg;
mod layout;
mod milc;
mod nersc;
mod su3;
mod survey;
mod write;

pub use layout::{Format, Layout};
pub use survey::Survey;
pub use write::Writer;

use crate::array::Array;
use crate::choice::refuse_name;
use crate::encoding::element_count;
use checksum::Checksum;
use pentad_core::solver::Precision;
use pentad_core::{Error, ErrorKind, Result};
use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// The real numbers of a link.
const LINK: usize = 18;

/// The real numbers of a site.
pub const SITE: usize = 4 * LINK;

/// The sites that pass through memory at a time.
pub const PIECE: usize = 2048;

const DAMAGED: &str = "the file is damaged: copy it again from its source";

/// What a file says of its links.
struct Header {
    extents: [usize; 4],
    layout: Layout,
    /// The place of the first link.
    start: u64,
    checksum: Option<Checksum>,
    plaquette: Option<f64>,
    link_trace: Option<f64>,
    warnings: Vec<String>,
}

impl Header {
    fn new(extents: [usize; 4], layout: Layout, start: u64, checksum: Option<Checksum>) -> Self {
        Self { extents, layout, start, checksum, plaquette: None, link_trace: None, warnings: Vec::new() }
    }
}

/// A file that is read at any place, by any thread.
struct Stored {
    file: Mutex<File>,
    path: PathBuf,
    length: u64,
}

impl Stored {
    fn open(path: &Path) -> Result<Self> {
        let open = || {
            // Asked before opening, because opening a named pipe waits for a writer.
            let metadata = path.metadata()?;
            if !metadata.is_file() {
                return Err(std::io::Error::other("it is not a regular file"));
            }
            Ok(Self { file: File::open(path)?.into(), path: path.into(), length: metadata.len() })
        };
        open().map_err(|cause| {
            unreadable(path, &cause).with_remedy("check the path and the file's permissions")
        })
    }

    /// The bytes from `at` on, as many as there are up to `most`.
    fn bytes(&self, at: u64, most: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.length.saturating_sub(at).min(most as u64) as usize];
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let read = file.seek(SeekFrom::Start(at)).and_then(|_| file.read_exact(&mut bytes));
        read.map(|()| bytes).map_err(|cause| unreadable(&self.path, &cause))
    }

    fn error(&self, message: impl Display) -> Error {
        damaged(self.path.display(), message)
    }

    /// The sites of a lattice, unless it has none or too many to count.
    fn sites(&self, extents: [usize; 4]) -> Result<u64> {
        count_sites(extents).map(|sites| sites as u64).map_err(|fault| self.error(fault))
    }

    /// Fails unless `held` bytes are just the links that the header promises.
    fn require_links(&self, header: &Header, held: u64) -> Result<()> {
        let needed = self.sites(header.extents)? * header.layout.site_bytes() as u64;
        let fault = match held.cmp(&needed) {
            std::cmp::Ordering::Equal => return Ok(()),
            std::cmp::Ordering::Less => "is truncated",
            std::cmp::Ordering::Greater => "is too long, or truncated from a higher precision",
        };
        let extents = header.extents;
        Err(self.error(format_args!(
            "it {fault}: the extents {extents:?} need {needed} bytes of links, but it has {held}"
        )))
    }

    /// Gives the links the byte order in which their first row has length 1, if the header's does not.
    fn find_byte_order(&self, header: &mut Header) -> Result<()> {
        let bytes = self.bytes(header.start, header.layout.site_bytes())?;
        let is_unit = |layout: Layout| {
            let mut site = [0.0; SITE];
            layout.decode(&bytes, &mut site);
            (site[..6].iter().map(|part| part * part).sum::<f64>() - 1.0).abs() < 1e-4
        };
        let other = Layout { big_endian: !header.layout.big_endian, ..header.layout };
        if !is_unit(header.layout) && is_unit(other) {
            header.layout = other;
        }
        Ok(())
    }
}

/// The format of a file that begins with these bytes.
fn format_of(head: &[u8]) -> Option<Format> {
    let found = (milc::Version::of(head).map(|_| Format::Milc))
        .or(head.starts_with(&ildg::MAGIC).then_some(Format::Ildg))
        .or(Array::is_numpy(head).then_some(Format::Npy));
    found.or(head.trim_ascii_start().starts_with(nersc::BEGIN.as_bytes()).then_some(Format::Nersc))
}

fn unreadable(path: &Path, cause: &std::io::Error) -> Error {
    Error::file("read", path, cause).with_kind(ErrorKind::Input)
}

fn damaged(name: impl Display, message: impl Display) -> Error {
    Error::input(format!("{name}: {message}")).with_remedy(DAMAGED)
}

fn count_sites(extents: [usize; 4]) -> Result<usize, String> {
    match element_count(&extents).filter(|sites| sites.checked_mul(SITE * size_of::<f64>()).is_some()) {
        _ if extents.contains(&0) => Err(format!("an extent is zero in {extents:?}")),
        sites => sites.ok_or_else(|| format!("the extents {extents:?} are more than any file holds")),
    }
}

enum Links {
    Stored(Stored),
    Array(Array),
}

/// A gauge field in a file or in an array, of which only the header is held in memory.
pub struct GaugeFile {
    name: String,
    header: Header,
    links: Links,
}

impl GaugeFile {
    /// Reads the header of a file in any format, whatever its name, and checks that the file is whole.
    /// The links are not checked until [`verify`](Self::verify).
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_array(path, None)
    }

    /// [`open`](Self::open) for the array of this name in an `.npz` file.
    pub fn open_array(path: &Path, array: Option<&str>) -> Result<Self> {
        let (stored, name) = (Stored::open(path)?, path.display().to_string());
        let head = stored.bytes(0, 64)?;
        let mut header = match format_of(&head) {
            Some(Format::Milc) => milc::read(&stored)?,
            Some(Format::Nersc) => nersc::read(&stored)?,
            Some(Format::Ildg) => ildg::read(&stored)?,
            Some(Format::Npy) => return Self::from_array(Array::open_with(path, array, true)?, &name),
            None => {
                let error = stored.error("it is not a MILC, NERSC, ILDG, .npy or .npz file");
                return Err(error.with_remedy("check that it is the right file, whole, and not packed"));
            }
        };
        refuse_name(array).map_err(|error| crate::input::unreadable(path, &error))?;
        if header.checksum.is_none() {
            header.warnings.push("it has no checksum, so damage may go unnoticed".into());
        }
        Ok(Self { name, header, links: Links::Stored(stored) })
    }

    /// Whether a file begins as a gauge field does, even if it is damaged further on. In NumPy's files the
    /// array of this name must have the shape of one.
    pub fn recognises(path: &Path, array: Option<&str>) -> bool {
        let head = Stored::open(path).and_then(|stored| stored.bytes(0, 64)).unwrap_or_default();
        format_of(&head).is_some_and(|format| format != Format::Npy || Self::open_array(path, array).is_ok())
    }

    /// The links in an array of shape `(t, z, y, x, 4, 3, 3, 2)`, which errors call `name`.
    pub fn from_array(array: Array, name: &str) -> Result<Self> {
        let remedy =
            "give complex numbers of shape (t, z, y, x, 4, 3, 3), or real ones with a last axis of 2";
        let &[t, z, y, x, 4, 3, 3, 2] = array.shape() else {
            return Err(damaged(name, format_args!("the links have the shape {:?}", array.shape()))
                .with_remedy(remedy));
        };
        count_sites([x, y, z, t]).map_err(|fault| damaged(name, fault).with_remedy(remedy))?;
        let precision = if array.is_single_precision() { Precision::F32 } else { Precision::F64 };
        let header = Header::new([x, y, z, t], Layout::new(Format::Npy, precision), 0, None);
        Ok(Self { name: name.into(), header, links: Links::Array(array) })
    }

    /// The sites along x, y, z and t, none of which is zero.
    pub fn extents(&self) -> [usize; 4] {
        self.header.extents
    }

    /// The number of sites.
    pub fn sites(&self) -> usize {
        self.extents().iter().product()
    }

    /// How the links are stored.
    pub fn layout(&self) -> Layout {
        self.header.layout
    }

    /// What is allowed in the file but unwise, each with the file's name.
    pub fn warnings(&self) -> Vec<String> {
        self.header.warnings.iter().map(|warning| format!("{}: {warning}", self.name)).collect()
    }

    /// Fills `links` with consecutive sites. Where two rows are stored, the third is rebuilt.
    ///
    /// # Panics
    /// If `links` is not whole sites, or passes the last.
    pub fn read(&self, first_site: usize, links: &mut [f64]) -> Result<()> {
        assert!(links.len().is_multiple_of(SITE) && first_site + links.len() / SITE <= self.sites());
        for (first, piece) in (first_site..).step_by(PIECE).zip(links.chunks_mut(PIECE * SITE)) {
            self.read_piece(first, piece)?;
        }
        Ok(())
    }

    /// Reads a few sites, and returns their bytes if they come from a file that may have a checksum.
    fn read_piece(&self, first_site: usize, links: &mut [f64]) -> Result<Vec<u8>> {
        let Header { layout, start, .. } = self.header;
        match &self.links {
            Links::Array(array) => {
                array.read(first_site * SITE, links);
                Ok(Vec::new())
            }
            Links::Stored(stored) => {
                let each = layout.site_bytes();
                let bytes = stored.bytes(start + (first_site * each) as u64, links.len() / SITE * each)?;
                layout.decode(&bytes, links);
                Ok(bytes)
            }
        }
    }
}

impl std::fmt::Debug for GaugeFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({:?}; {})", self.name, self.extents(), self.layout())
    }
}
