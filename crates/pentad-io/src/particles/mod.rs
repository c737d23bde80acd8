//! Particles in LAMMPS data and dump files, XYZ, GSD and tables.

mod check;
mod columns;
mod csv;
mod data;
mod dump;
mod elements;
mod gsd;
mod inference;
mod listing;
mod types;
mod write;
mod xyz;

pub use check::check;
pub use data::DataWriter;
pub use elements::element_masses;
pub use inference::Unstated;
pub use write::{Trajectory, Writer};
pub use xyz::ASE_VELOCITY;

use crate::text::{Cursor, Text};
use pentad_core::particles::Configuration;
use pentad_core::{Error, Result};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::Path;
use types::Types;

/// Begins a comment in a data file that holds a command which LAMMPS needs in its input script.
pub const LAMMPS_NOTE: &str = "LAMMPS: ";

/// Begins one that holds, in TOML, a potential which Pentad reads from no section.
pub const PENTAD_NOTE: &str = "Pentad: ";

/// LAMMPS's style for several potentials between the same types. No section can hold those, so the rows of
/// [`Coefficients`] in this style are written as commands.
pub const OVERLAY: &str = "hybrid/overlay";

/// A format of particles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// LAMMPS's data file, of one frame.
    Data,
    /// LAMMPS's text dump.
    Dump,
    /// XYZ, which is written extended.
    Xyz,
    /// HOOMD-blue's GSD.
    Gsd,
    /// A table, of one frame.
    Csv,
}

impl Format {
    /// The format that an extension in lower case stands for.
    pub fn named(extension: &str) -> Option<Self> {
        match extension {
            "data" | "lmp" | "lammps" => Some(Self::Data),
            "dump" | "lammpstrj" | "lammpsdump" => Some(Self::Dump),
            "xyz" | "extxyz" => Some(Self::Xyz),
            "gsd" => Some(Self::Gsd),
            "csv" => Some(Self::Csv),
            _ => None,
        }
    }

    /// What the names of its files end in, without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Dump => "dump",
            Self::Xyz => "xyz",
            Self::Gsd => "gsd",
            Self::Csv => "csv",
        }
    }

    /// Whether a file can hold more than one frame.
    pub fn has_frames(self) -> bool {
        !matches!(self, Self::Data | Self::Csv)
    }

    /// Whether a file cannot be written without a box.
    pub fn needs_box(self) -> bool {
        !matches!(self, Self::Xyz | Self::Csv)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Data => "LAMMPS data",
            Self::Dump => "LAMMPS dump",
            Self::Xyz => "XYZ",
            Self::Gsd => "GSD",
            Self::Csv => "CSV",
        })
    }
}

/// One frame of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// The particles.
    pub configuration: Configuration,
    /// Its place in the file, from 0.
    pub index: usize,
    /// The file's format.
    pub format: Format,
    /// The coefficient sections of a data file.
    pub coefficients: Vec<Coefficients>,
    /// The comments of a data file that begin with [`LAMMPS_NOTE`] or [`PENTAD_NOTE`], without their `#`.
    pub notes: Vec<String>,
    /// What the file leaves open.
    pub unstated: Unstated,
    /// The line of the first particle that the file holds fixed.
    pub first_fixed: Option<usize>,
    /// What the file holds that is not read.
    pub warnings: Vec<String>,
}

impl Frame {
    fn new(format: Format, configuration: Configuration, warnings: Vec<String>) -> Self {
        let unstated = Unstated { masses: configuration.masses.is_empty(), ..Unstated::default() };
        Self {
            configuration,
            index: 0,
            format,
            coefficients: Vec::new(),
            notes: Vec::new(),
            unstated,
            first_fixed: None,
            warnings,
        }
    }

    fn in_units(mut self, units: Option<String>) -> Self {
        self.configuration.units = units;
        self
    }
}

/// A section of coefficients, whose meaning depends on a style.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coefficients {
    /// Its heading, as LAMMPS spells it: `Pair Coeffs`, `PairIJ Coeffs`, `Bond Coeffs`, `Angle Coeffs`,
    /// `BondBond Coeffs` or `BondAngle Coeffs`.
    pub section: String,
    /// The comment after the heading in lower case, such as `lj/cut`.
    pub style: Option<String>,
    /// The line of the heading.
    pub line: usize,
    /// Its rows.
    pub rows: Vec<CoefficientRow>,
}

/// The coefficients of a type, or of a pair of types.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CoefficientRow {
    /// Its line in the file.
    pub line: usize,
    /// The type as an index into its names, or two of them in `PairIJ Coeffs`.
    pub types: Vec<u32>,
    /// The words after the types.
    pub words: Vec<String>,
}

/// Reads the last frame of a file in any format, whatever its name.
pub fn open(path: &Path) -> Result<Frame> {
    frames(path)?.into_last()
}

/// Opens a file in any format, whatever its name.
pub fn frames(path: &Path) -> Result<Frames> {
    if !gsd::is_gsd(path) {
        return Frames::parse(Text::open(path)?);
    }
    Ok(Frames { source: Source::Gsd(gsd::Reader::open(path)?), index: 0, ended: false })
}

/// The frames of a file: at least one, or an error. Nothing follows an error.
pub struct Frames {
    source: Source,
    index: usize,
    ended: bool,
}

enum Source {
    Gsd(gsd::Reader),
    /// The types are those of the frames so far, so that each keeps its index.
    Text {
        text: Text,
        format: Format,
        cursor: Cursor,
        types: Types,
        /// LAMMPS names them in the first frame alone.
        units: Option<String>,
    },
}

impl Frames {
    /// The frames of a text in any format.
    pub fn parse(text: Text) -> Result<Self> {
        let format = if dump::is_dump(&text) {
            Format::Dump
        } else if data::is_data(&text) {
            Format::Data
        } else if crate::xyz::is_xyz(&text) {
            Format::Xyz
        } else {
            Format::Csv
        };
        let source =
            Source::Text { text, format, cursor: Cursor::default(), types: Types::default(), units: None };
        Ok(Self { source, index: 0, ended: false })
    }

    /// The last frame.
    pub fn into_last(mut self) -> Result<Frame> {
        if let Source::Gsd(reader) = &self.source {
            self.index = reader.frames() - 1;
        }
        loop {
            let frame = self.read()?;
            if self.ended {
                return Ok(frame);
            }
        }
    }

    fn read(&mut self) -> Result<Frame> {
        self.ended = true;
        let (mut frame, more) = match &mut self.source {
            Source::Gsd(reader) => (reader.frame(self.index)?, self.index + 1 < reader.frames()),
            Source::Text { text, format, cursor, types, units } => {
                let mut frame = match format {
                    Format::Data => data::read(text)?,
                    Format::Dump => dump::read(text, cursor, types)?,
                    Format::Xyz => xyz::read(text, cursor, types)?,
                    Format::Csv | Format::Gsd => csv::read(text)?,
                };
                *units = frame.configuration.units.take().or(units.take());
                frame.configuration.units.clone_from(units);
                let more = format.has_frames() && text.next(&mut cursor.clone()).is_some();
                if !more && text.ends_in_a_line() && *format != Format::Csv {
                    frame
                        .warnings
                        .push("the last line has no ending, so its last number may be truncated".into());
                }
                (frame, more)
            }
        };
        frame.index = self.index;
        (self.index, self.ended) = (self.index + 1, !more);
        Ok(frame)
    }
}

impl Iterator for Frames {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Result<Frame>> {
        (!self.ended).then(|| self.read())
    }
}

/// Adds the cure to an error about something that a file may rightly hold, and Pentad cannot.
fn unsupported(error: Error) -> Error {
    error.with_remedy("this is not supported yet, and Pentad will not drop it: remove it from the file")
}

/// Adds the cure to an error about a triclinic box.
fn tilted(error: Error) -> Error {
    error.with_remedy("only orthorhombic boxes are supported: give one whose edges point along x, y and z")
}

/// The units of particles, unless they are the reduced ones that a file without any is taken to have.
fn physical_units(all: &Configuration) -> Option<&str> {
    all.units.as_deref().filter(|&units| units != "lj")
}
