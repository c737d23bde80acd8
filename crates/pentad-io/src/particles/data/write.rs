//! Writes a data file in the atom style `atomic`, `bond` or `angle`, whichever is the least that suffices.

use super::masses::{COPY_OF, OWN_MASSES, TypeMasses};
use crate::atomic::Draft;
use crate::particles::columns::{Column, write_rows};
use crate::particles::types::as_words;
use crate::particles::{Coefficients, LAMMPS_NOTE, OVERLAY};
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

pub fn write(
    out: &mut dyn Write,
    all: &Configuration,
    bounds: &Bounds,
    (coefficients, notes): (&[Coefficients], &[String]),
) -> io::Result<()> {
    let masses =
        TypeMasses::new(all.type_names.len(), all.types.iter().copied().zip(all.masses.iter().copied()));
    write_head(out, all, bounds, all.len(), notes, Some(&masses).filter(|_| !all.masses.is_empty()))?;
    coefficients.iter().try_for_each(|section| write_coefficients(out, &masses.with_copies(section)))?;
    write_atoms(out, all, &masses, true)?;
    write_velocities(out, all, true)?;
    if masses.is_by_atom {
        write_own_masses(out, all, true)?;
    }
    write_ties(out, all, &|member| all.ids[member as usize])
}

/// A data file whose particles come in pieces: all of them for each of its [`passes`](Self::passes). It appears once
/// it is whole.
pub struct DataWriter {
    draft: Draft,
    path: PathBuf,
    out: BufWriter<File>,
    masses: TypeMasses,
    /// The passes that have begun.
    begun: usize,
}

impl DataWriter {
    /// Starts the file of a configuration without its particles, given the type and the mass of each. The notes are
    /// those of a [`Frame`](crate::particles::Frame), and stand before and after LAMMPS's command to read the file.
    pub fn create(
        path: &Path,
        outline: &Configuration,
        particles: impl ExactSizeIterator<Item = (u32, f64)>,
        coefficients: &[Coefficients],
        [notes, closing_notes]: [&[String]; 2],
    ) -> Result<Self> {
        let bounds = outline.bounds.ok_or_else(|| Error::input("a data file needs a box"))?;
        let (mut draft, count) = (Draft::create(path)?, particles.len());
        let masses = TypeMasses::new(outline.type_names.len(), particles);
        let mut notes = notes.to_vec();
        let mut read = format!("{LAMMPS_NOTE}read_data {}", path.file_name().unwrap_or_default().display());
        if masses.is_by_atom {
            notes.push(format!("{LAMMPS_NOTE}fix masses all property/atom rmass ghost yes"));
            read += &format!(" fix masses NULL {OWN_MASSES}");
        }
        notes.push(read);
        let (overlays, sections): (Vec<_>, Vec<_>) = (coefficients.iter())
            .map(|section| masses.with_copies(section))
            .partition(|section| section.style.as_deref() == Some(OVERLAY));
        notes.extend(overlays.iter().flat_map(|section| &section.rows).map(|row| {
            format!(
                "{LAMMPS_NOTE}pair_coeff {} {} {}",
                row.types[0] + 1,
                row.types[1] + 1,
                row.words.join(" ")
            )
        }));
        notes.extend_from_slice(closing_notes);
        let out = BufWriter::with_capacity(1 << 18, draft.handle()?);
        let mut writer = Self { draft, path: path.into(), out, masses, begun: 0 };
        writer.put(|out, masses| {
            write_head(out, outline, &bounds, count, &notes, Some(masses))?;
            sections.iter().try_for_each(|section| write_coefficients(out, section))
        })?;
        Ok(writer)
    }

    fn put(&mut self, write: impl FnOnce(&mut dyn Write, &TypeMasses) -> io::Result<()>) -> Result<()> {
        write(&mut self.out, &self.masses).map_err(|cause| Error::file("write", &self.path, &cause))
    }

    /// The number of sections with a row for each particle: the atoms, the velocities, and maybe the masses.
    pub fn passes(&self) -> usize {
        2 + usize::from(self.masses.is_by_atom)
    }

    /// Adds the outline with some particles in it to the section of a pass, which counts from 0.
    pub fn add(&mut self, pass: usize, piece: &Configuration) -> Result<()> {
        let is_root = std::mem::replace(&mut self.begun, pass + 1) == pass;
        self.put(|out, masses| match pass {
            0 => write_atoms(out, piece, masses, is_root),
            1 => write_velocities(out, piece, is_root),
            _ => write_own_masses(out, piece, is_root),
        })
    }

    /// Adds the outline's bonds and angles, with `id` of their members, and puts the file in its place.
    pub fn finish(mut self, outline: &Configuration, id: impl Fn(u32) -> u64) -> Result<()> {
        self.put(|out, _| write_ties(out, outline, &id).and_then(|()| out.flush()))?;
        drop(self.out);
        self.draft.commit()
    }
}

fn write_head(
    out: &mut dyn Write,
    all: &Configuration,
    bounds: &Bounds,
    count: usize,
    notes: &[String],
    masses: Option<&TypeMasses>,
) -> io::Result<()> {
    let flags = bounds.periodic.map(|periodic| if periodic { "p" } else { "f" }).join(" ");
    write!(
        out,
        "LAMMPS data file via Pentad, dimension = {}, boundary = {flags}, timestep = {}",
        all.dimensions, all.step
    )?;
    writeln!(out, "{}\n", all.units.as_ref().map_or(String::new(), |units| format!(", units = {units}")))?;
    if !notes.is_empty() {
        writeln!(out, "# {}\n", notes.join("\n# "))?;
    }
    let (types, mut names) = (masses.map_or(&[][..], |masses| &masses.types), all.type_names.clone());
    for &(original, _) in types.iter().skip(names.len()) {
        let mut name = format!("{}_{}", names[original as usize], names.len() + 1);
        while names.contains(&name) {
            name.push('_');
        }
        names.push(name);
    }
    let kinds = [
        ("Atom", count, &names),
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
    if !types.is_empty() {
        writeln!(out, "\nMasses\n")?;
    }
    for (kind, &(original, mass)) in (0..).zip(types) {
        let comment = if original == kind { String::new() } else { format!(" # {COPY_OF}{}", original + 1) };
        writeln!(out, "{} {mass:?}{comment}", kind + 1)?;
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

fn write_atoms(
    out: &mut dyn Write,
    all: &Configuration,
    masses: &TypeMasses,
    is_root: bool,
) -> io::Result<()> {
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
    if is_root {
        writeln!(out, "\nAtoms # {style}\n")?;
    }
    if masses.types.len() == all.type_names.len() {
        return write_rows(out, all, &columns, 3, ' ');
    }
    let copied = Configuration {
        ids: all.ids.clone(),
        types: all.types.iter().zip(&all.masses).map(|(&kind, &mass)| masses.index(kind, mass)).collect(),
        positions: all.positions.clone(),
        images: all.images.clone(),
        molecules: all.molecules.clone(),
        ..Configuration::default()
    };
    write_rows(out, &copied, &columns, 3, ' ')
}

fn write_own_masses(out: &mut dyn Write, all: &Configuration, is_root: bool) -> io::Result<()> {
    if is_root {
        writeln!(out, "\n{OWN_MASSES}\n")?;
    }
    write_rows(out, all, &[Column::Id, Column::Mass], 3, ' ')
}

fn write_velocities(out: &mut dyn Write, all: &Configuration, is_root: bool) -> io::Result<()> {
    if all.velocities.is_empty() {
        return Ok(());
    }
    if is_root {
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
