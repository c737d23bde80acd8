//! Writes a row for each particle, with numbers that read back exactly.

use super::types::as_words;
use pentad_core::particles::Configuration;
use std::io::{self, Write};

/// A column, or one for each axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Column {
    Id,
    Molecule,
    /// The type's number, from 1.
    Type,
    /// The type's name, under this heading.
    Name(&'static str),
    Position,
    Image,
    Velocity,
    /// The mass times the velocity, over ASE's unit of velocity in the configuration's units.
    Momentum(f64),
    Mass,
}

impl Column {
    /// Those of these columns that a configuration has.
    pub fn present(columns: impl IntoIterator<Item = Self>, all: &Configuration) -> Vec<Self> {
        let is_present = |column: &Self| match column {
            Self::Molecule => !all.molecules.is_empty(),
            Self::Image => !all.images.is_empty(),
            Self::Velocity => !all.velocities.is_empty(),
            Self::Momentum(_) => !all.velocities.is_empty() && !all.masses.is_empty(),
            Self::Mass => !all.masses.is_empty(),
            Self::Id | Self::Type | Self::Name(_) | Self::Position => true,
        };
        columns.into_iter().filter(is_present).collect()
    }

    /// LAMMPS's names for the columns, with vectors of this many components.
    pub fn headings(columns: &[Self], axes: usize) -> Vec<&'static str> {
        let headings = |column: &Self| match *column {
            Self::Id => vec!["id"],
            Self::Molecule => vec!["mol"],
            Self::Type => vec!["type"],
            Self::Name(heading) => vec![heading],
            Self::Position => ["x", "y", "z"][..axes].into(),
            Self::Image => ["ix", "iy", "iz"][..axes].into(),
            Self::Velocity => ["vx", "vy", "vz"][..axes].into(),
            Self::Momentum(_) => ["px", "py", "pz"][..axes].into(),
            Self::Mass => vec!["mass"],
        };
        columns.iter().flat_map(headings).collect()
    }
}

/// Writes the rows, with vectors of `axes` components. Missing molecule ids are 0.
pub(super) fn write_rows(
    out: &mut dyn Write,
    all: &Configuration,
    columns: &[Column],
    axes: usize,
    separator: char,
) -> io::Result<()> {
    let (names, mut row) = (as_words(&all.type_names), Vec::new());
    for index in 0..all.len() {
        row.clear();
        let mut put = |field: std::fmt::Arguments<'_>| write!(row, "{field}{separator}");
        for column in columns {
            let mut reals =
                |values: &[f64]| values.iter().try_for_each(|value| put(format_args!("{value:?}")));
            match column {
                Column::Position => reals(&all.positions[index][..axes]),
                Column::Velocity => reals(&all.velocities[index][..axes]),
                Column::Momentum(unit) => {
                    reals(&all.velocities[index].map(|v| all.masses[index] * v / unit)[..axes])
                }
                Column::Mass => reals(&[all.masses[index]]),
                Column::Id => put(format_args!("{}", all.ids[index])),
                Column::Molecule => put(format_args!("{}", all.molecules.get(index).unwrap_or(&0))),
                Column::Type => put(format_args!("{}", all.types[index] + 1)),
                Column::Name(_) => put(format_args!("{}", names[all.types[index] as usize])),
                Column::Image => all.images[index][..axes].iter().try_for_each(|n| put(format_args!("{n}"))),
            }?;
        }
        row.pop();
        row.push(b'\n');
        out.write_all(&row)?;
    }
    Ok(())
}
