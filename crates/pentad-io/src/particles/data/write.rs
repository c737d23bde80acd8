//! Writes a data file in the atom style `atomic`, `bond` or `angle`, whichever is the least that suffices.

use crate::atomic::Draft;
use crate::particles::Coefficients;
use crate::particles::columns::{Column, write_rows};
use crate::particles::types::as_words;
use pentad_core::particles::{Bounds, Configuration, Groups};
use pentad_core::{Error, Result};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// The names as labels, unless LAMMPS would take one of them for a number.
pub fn labels(names: &[String]) -> Option<Vec<String>> {
    let words = as_words(names);
    words.iter().all(|word| !word.starts_with(|mark: char| mark.is_ascii_digit())).then_some(words)
}

/// The mass of each type, from the types and masses of particles, unless those of a type differ. A type without
/// particles gets 1.
fn masses_by_type(all: &Configuration, mut particles: impl Iterator<Item = (u32, f64)>) -> Option<Vec<f64>> {
    let mut masses = vec![None; all.type_names.len()];
    let agree = particles.all(|(kind, mass)| *masses[kind as usize].get_or_insert(mass) == mass);
    agree.then(|| masses.into_iter().map(|mass| mass.unwrap_or(1.0)).collect())
}

/// The same for a configuration, if it has masses.
pub fn type_masses(all: &Configuration) -> Option<Vec<f64>> {
    let particles = all.types.iter().copied().zip(all.masses.iter().copied());
    masses_by_type(all, particles).filter(|_| !all.masses.is_empty())
}

pub fn write(
    out: &mut dyn Write,
    all: &Configuration,
    bounds: &Bounds,
    coefficients: &[Coefficients],
) -> io::Result<()> {
    write_head(out, all, bounds, all.len(), type_masses(all))?;
    coefficients.iter().try_for_each(|section| write_coefficients(out, section))?;
    write_atoms(out, all, true)?;
    write_velocities(out, all, true)?;
    write_ties(out, all, &|member| all.ids[member as usize])
}

/// A data file whose particles come in pieces: all of them for their atoms, and all again for their velocities.
/// It appears once it is whole.
pub struct DataWriter {
    draft: Draft,
    path: PathBuf,
    out: BufWriter<File>,
    /// Whether the atoms, and the velocities, are yet to begin.
    is_first: [bool; 2],
}

impl DataWriter {
    /// Starts the file of a configuration without its particles, given the type and the mass of each.
    pub fn create(
        path: &Path,
        outline: &Configuration,
        particles: impl ExactSizeIterator<Item = (u32, f64)>,
    ) -> Result<Self> {
        let bounds = outline.bounds.ok_or_else(|| Error::input("a data file needs a box"))?;
        let (mut draft, count) = (Draft::create(path)?, particles.len());
        let out = BufWriter::with_capacity(1 << 18, draft.handle()?);
        let mut writer = Self { draft, path: path.into(), out, is_first: [true; 2] };
        writer.put(|out| write_head(out, outline, &bounds, count, masses_by_type(outline, particles)))?;
        Ok(writer)
    }

    fn put(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        write(&mut self.out).map_err(|cause| Error::file("write", &self.path, &cause))
    }

    /// Adds the atoms of the outline with some particles in it.
    pub fn add_atoms(&mut self, piece: &Configuration) -> Result<()> {
        let is_first = std::mem::take(&mut self.is_first[0]);
        self.put(|out| write_atoms(out, piece, is_first))
    }

    /// Adds their velocities.
    pub fn add_velocities(&mut self, piece: &Configuration) -> Result<()> {
        let is_first = std::mem::take(&mut self.is_first[1]);
        self.put(|out| write_velocities(out, piece, is_first))
    }

    /// Adds the outline's bonds and angles, with `id` of their members, and puts the file in its place.
    pub fn finish(mut self, outline: &Configuration, id: impl Fn(u32) -> u64) -> Result<()> {
        self.put(|out| write_ties(out, outline, &id).and_then(|()| out.flush()))?;
        drop(self.out);
        self.draft.commit()
    }
}

fn write_head(
    out: &mut dyn Write,
    all: &Configuration,
    bounds: &Bounds,
    count: usize,
    masses: Option<Vec<f64>>,
) -> io::Result<()> {
    let flags = bounds.periodic.map(|periodic| if periodic { "p" } else { "f" }).join(" ");
    write!(
        out,
        "LAMMPS data file via Pentad, dimension = {}, boundary = {flags}, timestep = {}",
        all.dimensions, all.step
    )?;
    writeln!(out, "{}\n", all.units.as_ref().map_or(String::new(), |units| format!(", units = {units}")))?;
    let kinds = [
        ("Atom", count, &all.type_names),
        ("Bond", all.bonds.members.len(), &all.bonds.type_names),
        ("Angle", all.angles.members.len(), &all.angles.type_names),
    ];
    let kinds = || kinds.iter().filter(|(.., names)| !names.is_empty());
    for (kind, count, names) in kinds() {
        writeln!(out, "{count} {0}s\n{1} {0} types", kind.to_lowercase(), names.len())?;
    }
    writeln!(out)?;
    for (axis, name) in ["x", "y", "z"].iter().enumerate() {
        writeln!(out, "{:?} {:?} {name}lo {name}hi", bounds.low[axis], bounds.high[axis])?;
    }
    for (kind, labels) in kinds().filter_map(|(kind, _, names)| Some((kind, labels(names)?))) {
        writeln!(out, "\n{kind} Type Labels\n")?;
        (1..).zip(labels).try_for_each(|(number, label)| writeln!(out, "{number} {label}"))?;
    }
    if let Some(masses) = masses {
        writeln!(out, "\nMasses\n")?;
        (1..).zip(masses).try_for_each(|(number, mass)| writeln!(out, "{number} {mass:?}"))?;
    }
    Ok(())
}

fn write_coefficients(out: &mut dyn Write, coefficients: &Coefficients) -> io::Result<()> {
    let style = coefficients.style.as_ref().map_or(String::new(), |style| format!(" # {style}"));
    writeln!(out, "\n{}{style}\n", coefficients.section)?;
    for row in &coefficients.rows {
        row.types.iter().try_for_each(|kind| write!(out, "{} ", kind + 1))?;
        writeln!(out, "{}", row.words.join(" "))?;
    }
    Ok(())
}

fn write_atoms(out: &mut dyn Write, all: &Configuration, is_first: bool) -> io::Result<()> {
    use Column::{Id, Image, Molecule, Position, Type};
    let style = match (all.angles.type_names.len(), all.bonds.type_names.len() + all.molecules.len()) {
        (0, 0) => "atomic",
        (0, _) => "bond",
        _ => "angle",
    };
    let mut columns = Column::present([Id, Type, Position, Image], all);
    if style != "atomic" {
        columns.insert(1, Molecule);
    }
    if is_first {
        writeln!(out, "\nAtoms # {style}\n")?;
    }
    write_rows(out, all, &columns, 3, ' ')
}

fn write_velocities(out: &mut dyn Write, all: &Configuration, is_first: bool) -> io::Result<()> {
    if all.velocities.is_empty() {
        return Ok(());
    }
    if is_first {
        writeln!(out, "\nVelocities\n")?;
    }
    write_rows(out, all, &[Column::Id, Column::Velocity], 3, ' ')
}

fn write_ties(out: &mut dyn Write, all: &Configuration, id: &dyn Fn(u32) -> u64) -> io::Result<()> {
    write_groups(out, "Bonds", &all.bonds, id)?;
    write_groups(out, "Angles", &all.angles, id)
}

fn write_groups<const N: usize>(
    out: &mut dyn Write,
    name: &str,
    groups: &Groups<N>,
    id: &dyn Fn(u32) -> u64,
) -> io::Result<()> {
    if !groups.members.is_empty() {
        writeln!(out, "\n{name}\n")?;
    }
    for (number, (kind, members)) in (1u64..).zip(groups.types.iter().zip(&groups.members)) {
        write!(out, "{number} {}", kind + 1)?;
        members.iter().try_for_each(|&member| write!(out, " {}", id(member)))?;
        writeln!(out)?;
    }
    Ok(())
}
