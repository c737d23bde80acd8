//! The case's potentials as a data file holds them, so that Pentad and LAMMPS can go on with the same energy.

mod pairs;
mod tables;

pub use tables::TABLES;

use super::lammps::Note;
use super::{Case, Interaction, bond_length, exclusions, table};
use crate::bonded::{BondRow, slot};
use crate::checks::type_index;
use crate::settings::{Angle, Bond, TypeName};
use pentad_core::report::Sheet;
use pentad_io::particles::{CoefficientRow, Coefficients, LAMMPS_NOTE, PENTAD_NOTE};
use std::io::{self, Write};
use tables::Curve;

/// No bond is taken to hold more than so many times the mean energy of all.
const MOST_ENERGY: f64 = 64.0;

/// The sections of coefficients, and the comments and tables that complete them.
#[derive(Default)]
pub struct ForceField {
    pub sections: Vec<Coefficients>,
    /// Those that come before LAMMPS reads the file, and those after.
    pub notes: Vec<String>,
    pub closing_notes: Vec<String>,
    curves: Vec<Curve>,
}

/// A style of LAMMPS, and the coefficients of one type in it.
type Row = (&'static str, Vec<f64>);

fn words(numbers: &[f64]) -> Vec<String> {
    numbers.iter().map(|number| format!("{number:?}")).collect()
}

/// The type as its number in the data file.
fn numbered(name: &TypeName, names: &[String]) -> TypeName {
    type_index("", name, names).map_or_else(|_| name.clone(), |index| TypeName::Number(index as u32 + 1))
}

/// The names of the copies of the case's pair tables, from which Pentad goes on, and the means to fill each.
pub fn pair_tables(case: &Case) -> impl Iterator<Item = (String, impl Fn() -> Sheet)> {
    case.tables.iter().map(|(entry, rows)| (table::file_name(*entry), || table::sheet(rows)))
}

/// Whether LAMMPS has no style for some potential.
pub fn has_tables(case: &Case) -> bool {
    case.interactions.iter().flatten().any(|part| matches!(part, Interaction::Other { .. }))
        || case.settings.bond.iter().any(|bond| bond_row(bond).is_none())
        || case.settings.angle.iter().any(|angle| angle_row(angle).is_none())
}

/// A length that no bond with these coefficients passes, if the bonds have this mean energy.
fn longest_bond(case: &Case, c: &BondRow, mean_energy: f64) -> f64 {
    if c[slot::FENE_STIFFNESS] > 0.0 {
        return bond_length(c);
    }
    let rest = c[slot::LENGTH].max(c[slot::CORE + 2].sqrt());
    let stretch = (2.0 * MOST_ENERGY * mean_energy / c[slot::STIFFNESS]).sqrt();
    let diagonal = case.start.lengths.iter().fold(0.0, |sum: f64, &side| sum.hypot(side));
    rest + stretch.min(diagonal).max(rest)
}

/// LAMMPS's harmonic styles have no factor ½. Other potentials and sums have no style, and become tables.
fn bond_row(bond: &Bond) -> Option<Row> {
    match bond.given()[..] {
        ["harmonic"] => {
            bond.harmonic.as_ref().map(|spring| ("harmonic", vec![spring.stiffness / 2.0, spring.length]))
        }
        ["fene"] | ["fene", "wca"] => {
            let (epsilon, sigma) = bond.wca.as_ref().map_or((0.0, 0.0), |core| (core.epsilon, core.sigma));
            bond.fene.as_ref().map(|fene| ("fene", vec![fene.stiffness, fene.max_length, epsilon, sigma]))
        }
        _ => None,
    }
}

fn angle_row(angle: &Angle) -> Option<Row> {
    match angle.given()[..] {
        ["harmonic"] => {
            angle.harmonic.as_ref().map(|spring| ("harmonic", vec![spring.stiffness / 2.0, spring.degrees]))
        }
        ["cosine"] => angle.cosine.as_ref().map(|cosine| ("cosine", vec![cosine.stiffness])),
        _ => None,
    }
}

impl ForceField {
    /// `bond_energy` is that of all bonds, and tells how far they are stretched.
    pub fn new(case: &Case, bond_energy: f64) -> Self {
        let (start, settings, mut field) = (&case.start, &case.settings, Self::default());
        let names = |entries: usize| crate::checks::numbered(entries.min(1));
        let (bond_names, angle_names) = start.census().map_or_else(
            || (names(settings.bond.len()), names(settings.angle.len())),
            |census| (census.bonds.names.clone(), census.angles.names.clone()),
        );
        let has_molecules = start.given().is_some_and(|all| !all.molecules.is_empty());
        let atom_style = match (angle_names.is_empty(), bond_names.is_empty() && !has_molecules) {
            (false, _) => "angle",
            (true, false) => "bond",
            (true, true) => "atomic",
        };
        let flags =
            [0, 1, 2].map(|axis| if start.periodic[axis] || axis == start.dimensions { "p" } else { "f" });
        field.command(format!("units {}", start.units.in_lammps()));
        field.command(format!("dimension {}", start.dimensions));
        field.command(format!("boundary {}", flags.join(" ")));
        field.command(format!("atom_style {atom_style}"));
        field.add_pairs(case);

        let bonds = settings.bond.iter().map(|bond| {
            let r#type = bond.r#type.as_ref().map(|name| numbered(name, &bond_names));
            (r#type.clone(), bond_row(bond), Note::Bond(Bond { r#type, ..bond.clone() }))
        });
        let chained = |length: u32| u64::from(start.count - start.count / length);
        let count = start.census().map(|census| census.bonds.total()).or(start.chain_length().map(chained));
        let mean_energy = bond_energy / count.unwrap_or(0).max(1) as f64;
        let longest =
            Vec::from_iter(case.model.bonded.bonds().iter().map(|c| longest_bond(case, c, mean_energy)));
        field.add_bonded("Bond", bond_names.len(), bonds.collect(), |kind| Curve::Bond {
            kind,
            longest: longest[kind],
        });
        let angles = settings.angle.iter().map(|angle| {
            let r#type = angle.r#type.as_ref().map(|name| numbered(name, &angle_names));
            (r#type.clone(), angle_row(angle), Note::Angle(Angle { r#type, ..angle.clone() }))
        });
        field.add_bonded("Angle", angle_names.len(), angles.collect(), |kind| Curve::Angle { kind });
        if !settings.bond.is_empty() {
            field.command(format!(
                "special_bonds {}",
                exclusions::special_bonds(settings.exclusion_depth.unwrap_or(0))
            ));
            // LAMMPS finds a bond's other end only among the ghosts that the pair potential asks for.
            let reach = longest.into_iter().fold(0.0, f64::max);
            if reach > case.model.pairs.cutoff() {
                field.command(format!("comm_modify cutoff {reach:?}"));
            }
        }
        field
    }

    fn command(&mut self, command: String) {
        self.notes.push(format!("{LAMMPS_NOTE}{command}"));
    }

    fn note(&mut self, note: &Note) {
        for (key, value) in toml::Table::try_from(note).unwrap_or_default() {
            self.notes.push(format!("{PENTAD_NOTE}{key} = {value}").replace(['\n', '\r'], " "));
        }
    }

    fn section(&mut self, name: &str, style: &str, rows: impl Iterator<Item = (Vec<u32>, Vec<String>)>) {
        let rows = rows.map(|(types, words)| CoefficientRow { line: 0, types, words }).collect();
        self.sections.push(Coefficients {
            section: format!("{name} Coeffs"),
            style: Some(style.into()),
            line: 0,
            rows,
        });
    }

    fn tabulate(&mut self, curve: Curve) -> Curve {
        self.curves.push(curve);
        curve
    }

    /// Writes the file [`TABLES`].
    pub fn write_tables(&self, case: &Case, out: &mut dyn Write) -> io::Result<()> {
        tables::write(case, &self.curves, out)
    }

    /// Adds the bonds or the angles of so many types, from each entry's type, row and note. A type without a row
    /// gets a table of its `curve`.
    fn add_bonded(
        &mut self,
        name: &str,
        types: usize,
        entries: Vec<(Option<TypeName>, Option<Row>, Note)>,
        curve: impl Fn(usize) -> Curve,
    ) {
        if entries.is_empty() {
            return;
        }
        let of_type = |wanted: Option<TypeName>| entries.iter().find(|entry| entry.0 == wanted);
        // A type that nothing has needs a row too.
        let row = |kind: usize| match &of_type(Some(TypeName::Number(kind as u32 + 1)))
            .or(of_type(None))
            .unwrap_or(&entries[0])
            .1
        {
            Some((style, numbers)) => (*style, words(numbers)),
            None => ("table", self.tabulate(curve(kind)).words(types)),
        };
        let rows: Vec<_> = (0..types).map(row).collect();
        let mut styles: Vec<_> = rows.iter().map(|row| row.0).collect();
        styles.sort_unstable();
        styles.dedup();
        let is_hybrid = styles.len() > 1;
        if is_hybrid || styles == ["table"] {
            entries.iter().for_each(|entry| self.note(&entry.2));
        }
        styles.splice(..0, is_hybrid.then_some("hybrid"));
        let arguments = styles.join(" ").replace("table", tables::STYLE);
        self.command(format!("{}_style {arguments}", name.to_lowercase()));
        let row = |(kind, (style, words)): (u32, (&str, Vec<String>))| {
            (vec![kind], is_hybrid.then(|| style.into()).into_iter().chain(words).collect())
        };
        self.section(name, styles[0], (0..).zip(rows).map(row));
    }

    /// Whether a file's section says what one of these does.
    pub fn holds(&self, section: &Coefficients) -> bool {
        let rows = |section: &'_ Coefficients| {
            Vec::from_iter(section.rows.iter().map(|row| (row.types.clone(), row.words.clone())))
        };
        let is_same = |own: &Coefficients| {
            (&own.section, &own.style) == (&section.section, &section.style) && rows(own) == rows(section)
        };
        self.sections.iter().any(is_same)
    }
}
