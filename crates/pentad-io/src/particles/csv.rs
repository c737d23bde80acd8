//! A table of particles, without a box.

use super::columns::{Column, write_rows};
use super::listing::{Listing, Setting};
use super::types::{Types, are_numbered};
use super::{Format, Frame};
use crate::text::Text;
use pentad_core::Result;
use pentad_core::particles::Configuration;
use std::io::{self, Write};

/// Columns with the names of a dump's, or without a header the two or three coordinates.
pub(super) fn read(text: &Text) -> Result<Frame> {
    let unknown = |cause: &str| {
        text.error(format_args!(
            "it is not LAMMPS data, a LAMMPS text dump, XYZ, GSD, or a table with columns x and y: {cause}"
        ))
    };
    let table = text.table().map_err(|error| {
        unknown(text.cause_of(&error)).with_remedy(error.remedy().unwrap_or("check that it is whole"))
    })?;
    let (line, width) = (table.rows[0].line, table.rows[0].fields.len());
    let names: Vec<_> = match width {
        2 | 3
            if table.header.is_empty()
                && text.lines().next().is_some_and(|top| top.number == line.number) =>
        {
            ["x", "y", "z"][..width].into()
        }
        _ => table.names().collect(),
    };
    let listing = Listing::new(&names, line).map_err(|_| {
        unknown(&format!("line {} has {width} fields", line.number))
            .with_remedy("if it is a table, give it one header just above, which names each of them")
    })?;
    let setting = Setting { format: Format::Csv, line, step: 0, bounds: None, dimensions: None };
    listing.read(&mut table.rows.iter().cloned(), &setting, &mut Types::default())
}

pub(super) fn write(out: &mut dyn Write, all: &Configuration) -> io::Result<()> {
    use Column::{Id, Image, Mass, Molecule, Name, Position, Type, Velocity};
    let name = (!are_numbered(&all.type_names)).then_some(Name("name"));
    let columns = [Id, Type].into_iter().chain(name).chain([Position, Velocity, Image, Mass, Molecule]);
    let columns = Column::present(columns, all);
    writeln!(out, "{}", Column::headings(&columns, all.dimensions).join(","))?;
    write_rows(out, all, &columns, all.dimensions, ',')
}
