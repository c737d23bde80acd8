//! The case's potentials as a data file holds them, so that Pentad and LAMMPS can go on with the same energy.

use super::checks::type_index;
use super::lammps::Note;
use super::{Case, Interaction, bond_length, exclusions};
use crate::bonded::slot;
use crate::potential::{CUTOFF_SQUARED, Form};
use crate::settings::{Angle, Bond, Pair, Shift, TypeName};
use pentad_io::particles::{CoefficientRow, Coefficients, LAMMPS_NOTE, PENTAD_NOTE};
use std::io::{self, Write};

/// The file beside the data file that gives LAMMPS the pair potentials for which Pentad knows no style.
pub const TABLES: &str = "particles.table";

/// The rows of each table, and the most types that get tables.
const ROWS: usize = 5000;
const MOST_TABULATED: usize = 16;

/// The sections of coefficients, and the comments that complete them.
#[derive(Default)]
pub struct ForceField {
    pub sections: Vec<Coefficients>,
    pub notes: Vec<String>,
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

/// Each pair of types, with the lower first.
fn type_pairs(case: &Case) -> impl Iterator<Item = [u32; 2]> + use<> {
    let types = case.start.type_names.len() as u32;
    (0..types).flat_map(move |a| (a..types).map(move |b| [a, b]))
}

/// The shift and the tail correction, if every pair has a Lennard-Jones potential with the same ones, or none.
fn common_options(case: &Case) -> Option<(Shift, bool)> {
    let mut options = case.interactions.iter().filter_map(|interaction| match *interaction {
        Interaction::Nothing => None,
        Interaction::LennardJones { shift, has_tail, .. } => Some(Some((shift, has_tail))),
        Interaction::Other => Some(None),
    });
    let first = options.next().unwrap_or(Some((Shift::None, false)));
    first.filter(|_| options.all(|other| other == first))
}

pub fn has_tables(case: &Case) -> bool {
    common_options(case).is_none() && case.start.type_names.len() <= MOST_TABULATED
}

/// The distances between which a pair is tabulated.
fn table_range(case: &Case, [a, b]: [u32; 2]) -> [f64; 2] {
    let pairs = &case.model.pairs;
    let terms =
        pairs.terms.iter().map(|term| (&term.form, term.coefficients[a as usize * pairs.types + b as usize]));
    let acting = terms.filter(|(_, c)| c[CUTOFF_SQUARED] > 0.0);
    let last =
        acting.clone().map(|(_, c)| c[CUTOFF_SQUARED].sqrt()).reduce(f64::max).unwrap_or(pairs.cutoff());
    let mut first =
        acting.filter(|(form, _)| matches!(form, Form::Table)).map(|(_, c)| c[1]).fold(0.02 * last, f64::max);
    // A formula may have no value inside a hard core.
    let is_undefined = |r: f64| !pairs.between(a, b, r * r).iter().all(|value| value.is_finite());
    let step = (last - first) / ROWS as f64;
    if let Some(row) = (0..ROWS).rfind(|&row| is_undefined(first + row as f64 * step)) {
        first += (row + 1) as f64 * step;
    }
    [first, last]
}

/// Writes a section of LAMMPS's `pair_style table` for each pair of types.
pub fn write_tables(case: &Case, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "# The pair potentials of particles.data: row, distance, energy and force")?;
    for [a, b] in type_pairs(case) {
        let [first, last] = table_range(case, [a, b]);
        writeln!(out, "\nPAIR_{}_{}\nN {ROWS} R {first:?} {last:?}\n", a + 1, b + 1)?;
        for row in 0..ROWS {
            let r = first + (last - first) * row as f64 / (ROWS - 1) as f64;
            // The last row has the limit from inside the cutoff.
            let [force_over_r, energy] =
                case.model.pairs.between(a, b, (r * r).min(last * last * (1.0 - 1e-14)));
            writeln!(out, "{} {r:?} {energy:?} {:?}", row + 1, force_over_r * r)?;
        }
    }
    Ok(())
}

/// LAMMPS's harmonic styles have no factor ½.
fn bond_row(bond: &Bond) -> Option<Row> {
    match (&bond.harmonic, &bond.fene, &bond.wca) {
        (Some(spring), None, None) => Some(("harmonic", vec![spring.stiffness / 2.0, spring.length])),
        (None, Some(fene), core) => {
            let (epsilon, sigma) = core.as_ref().map_or((0.0, 0.0), |core| (core.epsilon, core.sigma));
            Some(("fene", vec![fene.stiffness, fene.max_length, epsilon, sigma]))
        }
        _ => None,
    }
}

fn angle_row(angle: &Angle) -> Option<Row> {
    match (&angle.harmonic, &angle.cosine) {
        (Some(spring), None) => Some(("harmonic", vec![spring.stiffness / 2.0, spring.degrees])),
        (None, Some(cosine)) => Some(("cosine", vec![cosine.stiffness])),
        _ => None,
    }
}

impl ForceField {
    pub fn new(case: &Case) -> Self {
        let (start, settings, mut field) = (&case.start, &case.settings, Self::default());
        let names = |entries: usize| super::checks::numbered(entries.min(1));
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
        field.add_bonded("Bond", bond_names.len(), bonds.collect());
        let angles = settings.angle.iter().map(|angle| {
            let r#type = angle.r#type.as_ref().map(|name| numbered(name, &angle_names));
            (r#type.clone(), angle_row(angle), Note::Angle(Angle { r#type, ..angle.clone() }))
        });
        field.add_bonded("Angle", angle_names.len(), angles.collect());
        if !settings.bond.is_empty() {
            field.command(format!(
                "special_bonds {}",
                exclusions::special_bonds(settings.exclusion_depth.unwrap_or(0))
            ));
            // LAMMPS finds a bond's other end only among the ghosts that the pair potential asks for.
            let length =
                |c: &[f64; 8]| if c[slot::FENE_STIFFNESS] > 0.0 { bond_length(c) } else { c[slot::LENGTH] };
            let longest = case.model.bonded.bonds.iter().map(length).fold(0.0, f64::max);
            if 2.0 * longest > case.model.pairs.cutoff() {
                field.command(format!("comm_modify cutoff {:?}", 2.0 * longest));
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

    fn add_pairs(&mut self, case: &Case) {
        let (names, cutoff) = (&case.start.type_names, case.model.pairs.cutoff());
        if let Some((shift, has_tail)) = common_options(case) {
            let style = if shift == Shift::Force { "lj/smooth/linear" } else { "lj/cut" };
            self.command(format!("pair_style {style} {:?}", if cutoff > 0.0 { cutoff } else { 1.0 }));
            for (option, _) in
                [("shift", shift == Shift::Energy), ("tail", has_tail)].iter().filter(|set| set.1)
            {
                self.command(format!("pair_modify {option} yes"));
            }
            let row = |[a, b]: [u32; 2]| {
                let numbers = match &case.interactions[a as usize * names.len() + b as usize] {
                    Interaction::LennardJones { potential, .. } => {
                        [potential.epsilon, potential.sigma, potential.cutoff]
                    }
                    // LAMMPS divides by the cutoff for a tail and for a shift of the force.
                    _ if has_tail || shift == Shift::Force => [0.0, 0.0, cutoff],
                    _ => [0.0; 3],
                };
                (vec![a, b], words(&numbers))
            };
            return self.section("PairIJ", style, type_pairs(case).map(row));
        }
        for pair in &case.settings.pair {
            let types = pair.types.as_ref().map(|both| both.each_ref().map(|name| numbered(name, names)));
            self.note(&Note::Pair(Box::new(Pair { types, ..pair.clone() })));
        }
        case.settings.mixing.into_iter().for_each(|rule| self.note(&Note::Mixing(rule)));
        if has_tables(case) {
            self.command(format!("pair_style table spline {}", 4 * ROWS));
            let row =
                |[a, b]: [u32; 2]| (vec![a, b], vec![TABLES.into(), format!("PAIR_{}_{}", a + 1, b + 1)]);
            self.section("PairIJ", "table", type_pairs(case).map(row));
        }
    }

    /// Adds the bonds or the angles of so many types, from each entry's type, row and note.
    fn add_bonded(&mut self, name: &str, types: usize, entries: Vec<(Option<TypeName>, Option<Row>, Note)>) {
        if entries.is_empty() {
            return;
        }
        let of_type = |wanted: Option<TypeName>| entries.iter().find(|entry| entry.0 == wanted);
        // A type that nothing has needs a row too.
        let row = |number| {
            of_type(Some(TypeName::Number(number))).or(of_type(None)).unwrap_or(&entries[0]).1.as_ref()
        };
        let rows: Vec<_> = (1..=types as u32).map(row).collect::<Option<_>>().unwrap_or_default();
        let mut styles: Vec<_> = rows.iter().map(|row| row.0).collect();
        styles.sort_unstable();
        styles.dedup();
        if styles.len() != 1 {
            entries.iter().for_each(|entry| self.note(&entry.2));
        }
        let (style, is_hybrid) = match styles[..] {
            [] => return,
            [style] => (style, false),
            _ => ("hybrid", true),
        };
        let parts = if is_hybrid { format!(" {}", styles.join(" ")) } else { String::new() };
        self.command(format!("{}_style {style}{parts}", name.to_lowercase()));
        let row = |(kind, (style, numbers)): (u32, &Row)| {
            (vec![kind], is_hybrid.then(|| (*style).into()).into_iter().chain(words(numbers)).collect())
        };
        self.section(name, style, (0..).zip(rows).map(row));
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
