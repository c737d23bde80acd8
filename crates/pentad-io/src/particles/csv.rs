//! A table of particles, without a box.

use super::columns::{Column, write_rows};
use super::listing::{Found, Listing, Setting};
use super::types::{Types, are_numbered};
use super::{Format, Frame};
use crate::text::Text;
use pentad_core::particles::Configuration;
use pentad_core::{Error, Result};
use std::io::{self, Write};

/// The names of the coordinates.
const COLUMNS: [&[&str]; 3] =
    [&["x", "xs", "xu", "xsu"], &["y", "ys", "yu", "ysu"], &["z", "zs", "zu", "zsu"]];

/// Columns with the names of a dump's, or without a header the two or three coordinates.
pub(super) fn read(text: &Text) -> Result<Frame> {
    let unknown = |error: Error| {
        let cause = text.cause_of(&error);
        text.error(format_args!(
            "it is not LAMMPS data, a LAMMPS text dump, XYZ, GSD, or a table with columns x and y: {cause}"
        ))
        .with_remedy(error.remedy().unwrap_or_default())
    };
    let table = text.table(&COLUMNS).map_err(unknown)?;
    let mut names: Vec<_> = table.names().collect();
    if names.is_empty() && (2..=3).contains(&table.columns.len()) {
        table.require_order(&COLUMNS)?;
        if table.columns.len() == 2 {
            table.require_last_column()?;
        }
        names.resize(table.columns.start, "");
        names.extend(&["x", "y", "z"][..table.columns.len()]);
    }
    let listing =
        Listing::new(&names, table.line).map_err(|_| unknown(table.unknown_columns("x, y and z")))?;
    if !listing.has_z() && table.words_for(&['z']).any(|word| !["vz", "iz", "fz"].contains(&word)) {
        return Err(table.unknown_columns("x, y and z"));
    }
    let mut found = Found::default();
    table.each_row(|row| listing.add(row, &mut found))?;
    let setting = Setting { format: Format::Csv, line: table.line, step: 0, bounds: None, dimensions: None };
    listing.finish(found, &setting, &mut Types::default())
}

pub(super) fn write(out: &mut dyn Write, all: &Configuration) -> io::Result<()> {
    use Column::{Id, Image, Mass, Molecule, Name, Position, Type, Velocity};
    let name = (!are_numbered(&all.type_names)).then_some(Name("name"));
    let columns = [Id, Type].into_iter().chain(name).chain([Position, Velocity, Image, Mass, Molecule]);
    let columns = Column::present(columns, all);
    writeln!(out, "{}", Column::headings(&columns, all.dimensions).join(","))?;
    write_rows(out, all, &columns, all.dimensions, ',')
}
