//! The pair potentials: one section of a Lennard-Jones style, or else a style for each part, laid over each other.

use super::tables::{self, Curve};
use super::{ForceField, numbered, words};
use crate::case::lammps::Note;
use crate::case::{Case, Interaction, table};
use crate::settings::{LennardJones, Pair, Shift, Table};
use pentad_io::particles::{LAMMPS_NOTE, OVERLAY};
use std::collections::HashMap;

/// The shift of a Lennard-Jones potential, and whether it has the tail correction.
type Options = (Shift, bool);

/// Each pair of types with the lower first, its place among all pairs, and what acts between them.
fn type_pairs(case: &Case) -> impl Iterator<Item = (Vec<u32>, usize, &[Interaction])> {
    let types = case.start.type_names.len();
    let pair = move |a: usize, b: usize| {
        (vec![a as u32, b as u32], a * types + b, &*case.interactions[a * types + b])
    };
    (0..types).flat_map(move |a| (a..types).map(move |b| pair(a, b)))
}

/// The options, if every pair has one Lennard-Jones potential with the same ones, or none.
fn common_options(case: &Case) -> Option<Options> {
    let mut options = case.interactions.iter().filter_map(|parts| match parts[..] {
        [] => None,
        [Interaction::LennardJones { shift, has_tail, .. }] => Some(Some((shift, has_tail))),
        _ => Some(None),
    });
    let first = options.next().unwrap_or(Some((Shift::None, false)));
    first.filter(|_| options.all(|other| other == first))
}

fn style(options: Option<Options>) -> &'static str {
    match options {
        Some((Shift::Force, _)) => "lj/smooth/linear",
        Some(_) => "lj/cut",
        None => "table",
    }
}

/// The arguments of `pair_modify`.
fn modification(options: Options) -> Option<&'static str> {
    match options {
        (Shift::Energy, _) => Some("shift yes"),
        (_, true) => Some("shift no tail yes"),
        _ => None,
    }
}

fn coefficients(potential: &LennardJones) -> Vec<String> {
    words(&[potential.epsilon, potential.sigma, potential.cutoff])
}

/// A sub-style of `hybrid/overlay`, which gives a pair of types at most one potential.
struct Layer {
    /// Tables have none.
    options: Option<Options>,
    rows: Vec<(Vec<u32>, Vec<String>)>,
}

impl ForceField {
    pub(super) fn add_pairs(&mut self, case: &Case) {
        // LAMMPS refuses the tail correction in two dimensions.
        let has_plane_tail = case.start.dimensions == 2 && case.tail.energy != 0.0;
        if let Some(options) = common_options(case).filter(|_| !has_plane_tail) {
            return self.add_lennard_jones(case, options);
        }
        let names = &case.start.type_names;
        for (index, pair) in case.settings.pair.iter().enumerate() {
            let types = pair.types.as_ref().map(|both| both.each_ref().map(|name| numbered(name, names)));
            let copy =
                |own: &Table| Table { cutoff: own.cutoff, ..Table::new(table::file_name(index).as_str()) };
            let table = pair.table.as_ref().map(copy);
            self.note(&Note::Pair(Box::new(Pair { types, table, ..pair.clone() })));
        }
        case.settings.mixing.into_iter().for_each(|rule| self.note(&Note::Mixing(rule)));
        self.add_overlay(case);
        if has_plane_tail {
            self.command("variable zero equal 0".into());
            self.command(format!("variable tail atom {:?}/vol/atoms", case.tail.energy));
            let commands = ["fix tail all addforce v_zero 0 0 energy v_tail", "fix_modify tail energy yes"];
            self.closing_notes.extend(commands.map(|command| format!("{LAMMPS_NOTE}{command}")));
        }
    }

    fn add_lennard_jones(&mut self, case: &Case, options @ (shift, has_tail): Options) {
        let (style, cutoff) = (style(Some(options)), case.model.pairs.cutoff());
        self.command(format!("pair_style {style} {:?}", if cutoff > 0.0 { cutoff } else { 1.0 }));
        if let Some(modification) = modification(options) {
            self.command(format!("pair_modify {modification}"));
        }
        let rows = type_pairs(case).map(|(types, _, parts)| match parts {
            [Interaction::LennardJones { potential, .. }] => (types, coefficients(potential)),
            // LAMMPS divides by the cutoff for a tail and for a shift of the force.
            _ if has_tail || shift == Shift::Force => (types, words(&[0.0, 0.0, cutoff])),
            _ => (types, words(&[0.0; 3])),
        });
        self.section("PairIJ", style, rows);
    }

    /// Sorts the parts into layers, and the idle pairs out. Equal potentials share a table.
    fn layers(&mut self, case: &Case) -> Vec<Layer> {
        let (pairs, mut layers, mut curves) = (&case.model.pairs, Vec::<Layer>::new(), HashMap::new());
        for (types, place, parts) in type_pairs(case) {
            for part in parts {
                let (options, words) = match *part {
                    Interaction::LennardJones { ref potential, shift, has_tail } => {
                        (Some((shift, has_tail && case.start.dimensions == 3)), coefficients(potential))
                    }
                    Interaction::Other { term } => {
                        let key = (term, pairs.terms[term].coefficients[place].map(f64::to_bits));
                        let curve =
                            curves.entry(key).or_insert_with(|| self.tabulate(Curve::Pair { term, place }));
                        (None, curve.words(pairs.types))
                    }
                };
                let is_free = |layer: &Layer| {
                    layer.options == options && layer.rows.last().is_none_or(|row| row.0 != types)
                };
                let index = layers.iter().position(is_free).unwrap_or_else(|| {
                    layers.push(Layer { options, rows: Vec::new() });
                    layers.len() - 1
                });
                layers[index].rows.push((types.clone(), words));
            }
        }
        layers
    }

    /// One table of the sum would smear the jump at each shorter cutoff, and could have no tail correction.
    fn add_overlay(&mut self, case: &Case) {
        let mut layers = self.layers(case);
        // `pair_modify` sets each option for the whole overlay too, which must end with the tail and without the shift.
        layers.sort_by_key(|layer| matches!(layer.options, Some((_, true))));
        let styles: Vec<_> = layers.iter().map(|layer| style(layer.options)).collect();
        let arguments = |&style: &&str| match style {
            "table" => tables::STYLE.into(),
            _ => format!("{style} {:?}", case.model.pairs.cutoff()),
        };
        self.command(format!(
            "pair_style {OVERLAY} {}",
            Vec::from_iter(styles.iter().map(arguments)).join(" ")
        ));
        let idle = type_pairs(case).filter(|pair| pair.2.is_empty());
        self.section("PairIJ", OVERLAY, idle.map(|(types, ..)| (types, vec!["none".into()])));
        for (index, Layer { options, rows }) in layers.into_iter().enumerate() {
            // A style that comes several times is told apart by a number.
            let count = |among: &[&str]| among.iter().filter(|&&style| style == styles[index]).count();
            let name = match count(&styles) {
                1 => styles[index].into(),
                _ => format!("{} {}", styles[index], count(&styles[..=index])),
            };
            if let Some(modification) = options.and_then(modification) {
                self.command(format!("pair_modify pair {name} {modification}"));
            }
            let rows = rows.into_iter().map(|(types, words)| (types, [vec![name.clone()], words].concat()));
            self.section("PairIJ", OVERLAY, rows);
        }
    }
}
