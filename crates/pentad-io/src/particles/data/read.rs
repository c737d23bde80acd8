//! The sections of a data file, which may come in any order.

use super::header::Header;
use super::masses::{COPY_OF, OWN_MASSES, merge_copies};
use crate::particles::listing::{Listing, Setting, mass, natural};
use crate::particles::types::{Types, are_numbered, numbered};
use crate::particles::{
    CoefficientRow, Coefficients, Format, Frame, LAMMPS_NOTE, PENTAD_NOTE, check, unsupported,
};
use crate::text::{Line, Row, Text};
use pentad_core::Result;
use pentad_core::particles::{Configuration, Groups};
use std::collections::BTreeMap;

/// The sections of the things that a header counts, and the labels of their types.
const COUNTED: [&str; 3] = ["Atoms", "Bonds", "Angles"];
const LABELS: [&str; 3] = ["Atom Type Labels", "Bond Type Labels", "Angle Type Labels"];

/// The sections of coefficients, each with whose types its rows begin with, and how many.
const COEFFICIENTS: [(&str, usize, usize); 6] = [
    ("Pair Coeffs", 0, 1),
    ("PairIJ Coeffs", 0, 2),
    ("Bond Coeffs", 1, 1),
    ("Angle Coeffs", 2, 1),
    ("BondBond Coeffs", 2, 1),
    ("BondAngle Coeffs", 2, 1),
];

/// Atom styles whose columns describe more than a point.
const OTHER_STYLES: &str = "amoeba body bpm dielectric dipole dpd edpd electron ellipsoid hybrid line mdpd \
    oxdna peri rheo smd sph sphere spin tdpd template tri wavepacket";

struct Section<'a> {
    heading: Line<'a>,
    /// The rows as they are, with any comments.
    lines: Vec<Line<'a>>,
}

/// The sections by their headings in lower case.
struct Sections<'a>(BTreeMap<String, Section<'a>>);

fn comment<'a>(line: &Line<'a>) -> Option<&'a str> {
    Some(line.text.split_once('#')?.1.trim()).filter(|comment| !comment.is_empty())
}

impl<'a> Section<'a> {
    fn rows(&self) -> impl Iterator<Item = Row<'a>> {
        self.lines.iter().filter_map(|line| line.content()).map(Line::row)
    }

    fn name(&self) -> &'a str {
        self.heading.content().map_or("", |line| line.text)
    }

    fn require_rows(&self, count: u64) -> Result<()> {
        let (name, found) = (self.name(), self.lines.len() as u64);
        let fault = match found.cmp(&count) {
            std::cmp::Ordering::Equal => return Ok(()),
            std::cmp::Ordering::Less => "is truncated",
            std::cmp::Ordering::Greater => "is too long",
        };
        let last = self.lines.last().unwrap_or(&self.heading).number;
        let message = format!(
            "{name} {fault}: the header promises {count} rows, but line {last} ends it after {found}"
        );
        Err(self.heading.error(message).with_remedy("mend the header, or get the whole file"))
    }
}

impl<'a> Sections<'a> {
    fn split(text: &'a Text, header: &mut Header<'a>) -> Result<Self> {
        let (mut sections, mut has_header) = (Vec::<Section<'_>>::new(), false);
        for (raw, line) in text.raw_lines().filter_map(|raw| Some((raw, raw.content()?))) {
            // A row may begin with a type's label, but it has a number somewhere.
            let is_heading = line.text.starts_with(char::is_alphabetic)
                && !line.text.contains(|c: char| c.is_ascii_digit());
            if is_heading && has_header {
                sections.push(Section { heading: raw, lines: Vec::new() });
            } else if let Some(section) = sections.last_mut() {
                section.lines.push(raw);
            } else if header.read(line)? {
                // The first line is a title to LAMMPS, so more of a title may follow it.
                has_header |= line.number > 1;
            } else if has_header {
                let error = line.error(format_args!("`{:.60}` is not a line of a header", line.text));
                return Err(error.with_remedy("mend it, or put # before it; the file may be truncated"));
            }
        }
        let mut by_name = BTreeMap::new();
        for section in sections {
            let name = section.name().split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
            let heading = section.heading;
            if let Some(Section { heading: first, .. }) = by_name.insert(name, section) {
                let error = heading.error(format_args!("the section of line {} comes again", first.number));
                return Err(error.with_remedy("keep one of them"));
            }
        }
        Ok(Self(by_name))
    }

    fn take(&mut self, name: &str) -> Option<Section<'a>> {
        self.0.remove(&name.to_lowercase())
    }

    /// Warns of the sections that are left, or fails if they matter.
    fn ignore_the_rest(self) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for (name, section) in &self.0 {
            let error = section.heading.error(format_args!("it has a section `{:.40}`", section.name()));
            match (&**name, section.lines.len()) {
                ("dihedrals" | "impropers", 0) => {}
                // Those of dihedrals and impropers, of which the header has shown that there are none.
                _ if name.ends_with(" coeffs") || name.ends_with(" type labels") => {
                    warnings.push(format!("the section {:.40} is ignored", section.name()));
                }
                (_, 0) => return Err(error.with_remedy("it is empty, so the file may be truncated")),
                _ => return Err(unsupported(error)),
            }
        }
        Ok(warnings)
    }

    /// The atoms, bonds or angles, if there are any. They are as many as the header promises.
    fn counted(&mut self, kind: usize, header: &Header<'_>) -> Result<Option<Section<'a>>> {
        match (self.take(COUNTED[kind]), header.counts[kind]) {
            (Some(section), count) => {
                section.require_rows(count.map_or(0, |(count, _)| count))?;
                Ok(Some(section).filter(|section| !section.lines.is_empty()))
            }
            (None, Some((1.., line))) => Err(line
                .error(format_args!("it promises `{}`, but has no section {}", line.text, COUNTED[kind]))
                .with_remedy("the file may be truncated: get the whole of it")),
            (None, _) => Ok(None),
        }
    }
}

pub fn read(text: &Text) -> Result<Frame> {
    let mut header = Header::new(text);
    let mut sections = Sections::split(text, &mut header)?;
    let mut types = [0, 1, 2].map(|kind| Types::declared(numbered(header.types[kind])));
    for (types, name) in types.iter_mut().zip(LABELS) {
        if let Some(section) = sections.take(name) {
            let names = by_type(&section, types, |row| Ok(row.field(1).to_owned()))?;
            types.rename(names);
        }
    }
    let mass_section = sections.take("Masses");
    let masses = mass_section.as_ref().map(|section| masses(section, &mut types[0])).transpose()?;

    let atoms = sections.counted(0, &header)?;
    let atoms = atoms.ok_or_else(|| text.error("it has no atoms").with_remedy("check that it is whole"))?;
    let (columns, is_ambiguous) = columns(&atoms, &header, &types[0])?;
    let setting = Setting {
        format: Format::Data,
        line: atoms.heading,
        step: header.noted("timestep").and_then(|step| step.parse().ok()).unwrap_or(0),
        bounds: Some(header.bounds(text)?),
        dimensions: header.noted("dimension").and_then(|count| count.parse().ok()),
    };
    let mut frame = Listing::new(&columns, atoms.heading)?.read(atoms.rows(), &setting, &mut types[0])?;
    frame.unstated.atom_style = is_ambiguous.then_some(atoms.heading.number);
    frame.unstated.boundary = header.noted("boundary").is_none();
    frame.unstated.units_of_velocities = header.is_by_ase() && header.noted("units").is_none();
    let comments = text.raw_lines().take_while(|line| line.number < atoms.heading.number);
    let notes = comments.filter_map(|line| comment(&line).filter(|_| line.content().is_none()));
    frame.notes = notes
        .filter(|note| note.starts_with(LAMMPS_NOTE) || note.starts_with(PENTAD_NOTE))
        .map(Into::into)
        .collect();
    frame.configuration.units =
        header.noted("units").and_then(|units| units.split_whitespace().next()).map(Into::into);

    let all = &mut frame.configuration;
    all.masses =
        masses.map_or(Vec::new(), |masses| all.types.iter().map(|&kind| masses[kind as usize]).collect());
    if let Some(section) = sections.take(OWN_MASSES) {
        all.masses = by_atom(&section, &all.ids, "mass", 2, |row| mass(row, 1))?;
    }
    frame.unstated.masses = all.masses.is_empty();
    if let Some(section) = sections.take("Velocities") {
        all.velocities = velocities(&section, all)?;
    }
    all.bonds = groups(sections.counted(1, &header)?, &types[1], &all.ids)?;
    all.angles = groups(sections.counted(2, &header)?, &types[2], &all.ids)?;
    for (name, kind, width) in COEFFICIENTS {
        let section = sections.take(name).map(|section| coefficients(name, &section, &types[kind], width));
        frame.coefficients.extend(section.transpose()?);
    }
    if let Some(section) = &mass_section {
        merge_copies(&mut frame, &originals(section, &types[0])?);
    }
    frame.warnings.extend(sections.ignore_the_rest()?);
    Ok(frame)
}

/// The values of a section that has a row `type value` for each type.
fn by_type<T: Clone>(
    section: &Section<'_>,
    types: &Types,
    value: impl Fn(&Row<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    section.require_rows(types.names().len() as u64)?;
    let mut values = vec![None; types.names().len()];
    for row in section.rows() {
        row.require_width(2)?;
        if values[types.index(row.field(0), row.line)? as usize].replace(value(&row)?).is_some() {
            let error = row.line.error(format_args!("the type {} is repeated", row.field(0)));
            return Err(error.with_remedy("give one row for each type"));
        }
    }
    Ok(values.into_iter().flatten().collect())
}

/// The mass of each type. Types without labels are named by comments of one word, as ASE and OVITO write them.
fn masses(section: &Section<'_>, types: &mut Types) -> Result<Vec<f64>> {
    let masses = by_type(section, types, |row| mass(row, 1))?;
    let mut names = vec![None; masses.len()];
    for (line, row) in section.lines.iter().zip(section.rows()) {
        let is_name =
            |word: &&str| word.starts_with(char::is_alphabetic) && !word.contains(char::is_whitespace);
        names[types.index(row.field(0), row.line)? as usize] =
            comment(line).filter(is_name).map(String::from);
    }
    if let Some(names) = names.into_iter().collect::<Option<_>>().filter(|_| are_numbered(types.names())) {
        types.rename(names);
    }
    Ok(masses)
}

/// For each type, the one that a comment after its mass calls it a copy of, or else itself.
fn originals(section: &Section<'_>, types: &Types) -> Result<Vec<u32>> {
    let mut originals = vec![0; section.lines.len()];
    for (line, row) in section.lines.iter().zip(section.rows()) {
        let original = comment(line).and_then(|comment| comment.strip_prefix(COPY_OF));
        originals[types.index(row.field(0), row.line)? as usize] =
            types.index(original.unwrap_or(row.field(0)), row.line)?;
    }
    Ok(originals)
}

/// The columns of the atoms, from their style or else from their number, and whether others would suit as well.
fn columns(atoms: &Section<'_>, header: &Header<'_>, types: &Types) -> Result<(Vec<&'static str>, bool)> {
    let style = comment(&atoms.heading).unwrap_or_default().to_lowercase();
    let style = style.split([' ', '\t', '/']).next().unwrap_or_default();
    let width = atoms.rows().next().map_or(0, |row| row.fields.len());
    let holds_types = |column| {
        atoms
            .rows()
            .all(|row| !row.field(column).contains('.') && types.index(row.field(column), row.line).is_ok())
    };
    let (molecular, mut is_ambiguous) = (["id", "mol", "type"].as_slice(), false);
    let leading: &[&str] = match (style, width) {
        ("atomic", _) => &["id", "type"],
        ("bond" | "angle" | "molecular", _) => molecular,
        ("charge", _) => &["id", "type", "q"],
        ("full", _) => &["id", "mol", "type", "q"],
        _ if OTHER_STYLES.split(' ').any(|other| other == style) => {
            let error = atoms.heading.error(format_args!("the atom style is {style}"));
            return Err(
                error.with_remedy("only atomic, bond, angle, molecular, charge and full are supported")
            );
        }
        (_, 6 | 9) if header.types[1] + header.types[2] > 0 || !holds_types(1) => molecular,
        (_, 6 | 9) if holds_types(2) => {
            is_ambiguous = true;
            molecular
        }
        (_, 6 | 9) => &["id", "type", "q"],
        (_, 7 | 10) => &["id", "mol", "type", "q"],
        _ => &["id", "type"],
    };
    let images: &[&str] = if width > leading.len() + 4 { &["ix", "iy", "iz"] } else { &[] };
    Ok(([leading, &["x", "y", "z"], images].concat(), is_ambiguous))
}

/// The index of the atom whose id is in a column.
fn atom(row: &Row<'_>, column: usize, ids: &[u64], owner: &str) -> Result<u32> {
    let id = natural(row, column, "an atom's id")?;
    // Ids seldom have gaps, which spares the search.
    let guess = id.wrapping_sub(ids[0]) as usize;
    let found = if ids.get(guess) == Some(&id) { Ok(guess) } else { ids.binary_search(&id) };
    found.map(|index| index as u32).map_err(|_| {
        let error = row.line.error(format_args!("the {owner} names the atom {id}, which is missing"));
        error.with_remedy("give the id of one of the atoms")
    })
}

/// The values of a section that has a row of this width for each atom, which begins with the id.
fn by_atom<T: Clone>(
    section: &Section<'_>,
    ids: &[u64],
    noun: &str,
    width: usize,
    value: impl Fn(&Row<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    section.require_rows(ids.len() as u64)?;
    let mut values = vec![None; ids.len()];
    for row in section.rows() {
        row.require_width(width)?;
        if values[atom(&row, 0, ids, noun)? as usize].replace(value(&row)?).is_some() {
            let error = row.line.error(format_args!("the id {} is repeated", row.field(0)));
            return Err(error.with_remedy(format!("give one {noun} for each atom")));
        }
    }
    Ok(values.into_iter().flatten().collect())
}

fn velocities(section: &Section<'_>, all: &Configuration) -> Result<Vec<[f64; 3]>> {
    by_atom(section, &all.ids, "velocity", 4, |row| {
        let velocity = [row.real(1, "vx")?, row.real(2, "vy")?, row.real(3, "vz")?];
        if all.dimensions == 2 && velocity[2] != 0.0 {
            let error = row.line.error("vz is not 0, though all atoms lie in the plane of a thin box");
            return Err(error.with_remedy("set it to 0, or end the first line in `, dimension = 3`"));
        }
        Ok(velocity)
    })
}

fn groups<const N: usize>(section: Option<Section<'_>>, types: &Types, ids: &[u64]) -> Result<Groups<N>> {
    let noun = if N == 2 { "bond" } else { "angle" };
    let mut groups = Groups { type_names: types.names().into(), types: Vec::new(), members: Vec::new() };
    for row in section.iter().flat_map(Section::rows) {
        row.require_width(2 + N)?;
        let mut members = [0; N];
        for (column, member) in (2..).zip(&mut members) {
            *member = atom(&row, column, ids, noun)?;
        }
        if check::repeats(&members) {
            let error = row.line.error(format_args!("the {noun} joins an atom to itself"));
            return Err(error.with_remedy("give different atoms"));
        }
        groups.types.push(types.index(row.field(1), row.line)?);
        groups.members.push(members);
    }
    Ok(groups)
}

fn coefficients(name: &str, section: &Section<'_>, types: &Types, width: usize) -> Result<Coefficients> {
    let row = |row: Row<'_>| {
        Ok(CoefficientRow {
            line: row.line.number,
            types: (0..width)
                .map(|column| types.index(row.field(column), row.line))
                .collect::<Result<_>>()?,
            words: row.fields.iter().skip(width).map(|&word| word.into()).collect(),
        })
    };
    Ok(Coefficients {
        section: name.into(),
        style: comment(&section.heading).map(str::to_lowercase),
        line: section.heading.number,
        rows: section.rows().map(row).collect::<Result<_>>()?,
    })
}
