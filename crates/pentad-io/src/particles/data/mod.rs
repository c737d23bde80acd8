//! LAMMPS's data file: a title, a header of counts, and sections of rows.

mod header;
mod masses;
mod read;
mod write;

pub use write::DataWriter;

pub(super) use header::{interval, is_data};
pub(super) use read::read;
pub(super) use write::{labels, write};
