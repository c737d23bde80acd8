//! GSD: a file of named arrays in frames (`file`), and the schema `hoomd` that gives them meaning.
//!
//! The schema centres the box on 0, and knows no ids, molecules or walls. Those go into logged chunks,
//! which other programs pass over.

mod chunks;
mod file;
mod read;
mod write;

pub(super) use file::is_gsd;
pub(super) use read::Reader;
pub(super) use write::{Appender, cut_back};

const STEP: &str = "configuration/step";
const IDS: &str = "log/particles/id";
const MOLECULES: &str = "log/particles/molecule";
/// The lowest corner of the box and then its highest, in `f64`.
const CORNERS: &str = "log/pentad/box_corners";
const PERIODIC: &str = "log/pentad/periodic";
/// LAMMPS's name of the units, in ASCII.
const UNITS: &str = "log/pentad/lammps_units";
