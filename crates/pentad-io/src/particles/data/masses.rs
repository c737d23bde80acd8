//! Masses that differ within a type. LAMMPS has one mass for each type, so a data file gets a copy of the type for
//! each further mass, and reading it merges the copies again.

use crate::particles::{CoefficientRow, Coefficients, Frame};
use std::collections::HashMap;

/// Begins the comment after the mass of a copy.
pub(super) const COPY_OF: &str = "a copy of type ";

/// The section with the mass of each atom, for LAMMPS's `fix property/atom rmass`.
pub(super) const OWN_MASSES: &str = "ParticleMasses";

/// The most copies. The rows of pair coefficients grow with the square of their number.
const MOST_COPIES: usize = 64;

/// The types of a file: those of the configuration, and then the copies.
pub(super) struct TypeMasses {
    /// For each, the configuration's type and the mass. A type without particles has the mass 1.
    pub types: Vec<(u32, f64)>,
    /// Whether there are too many masses for copies, so that they go into the section [`OWN_MASSES`].
    pub is_by_atom: bool,
    originals: usize,
}

impl TypeMasses {
    /// From the number of types, and the type and the mass of each particle.
    pub fn new(originals: usize, particles: impl Iterator<Item = (u32, f64)>) -> Self {
        let (mut first, mut copies) = (vec![None; originals], Vec::new());
        for (kind, mass) in particles {
            let differs = *first[kind as usize].get_or_insert(mass) != mass;
            if differs && copies.len() <= MOST_COPIES && !copies.contains(&(kind, mass)) {
                copies.push((kind, mass));
            }
        }
        let is_by_atom = copies.len() > MOST_COPIES;
        let types = (0..).zip(first).map(|(kind, mass)| (kind, mass.unwrap_or(1.0)));
        Self {
            types: types.chain(copies.into_iter().filter(|_| !is_by_atom)).collect(),
            is_by_atom,
            originals,
        }
    }

    /// A particle's type in the file.
    pub fn index(&self, kind: u32, mass: f64) -> u32 {
        let copy = self.types[self.originals..].iter().position(|&copy| copy == (kind, mass));
        copy.map_or(kind, |copy| (self.originals + copy) as u32)
    }

    /// A section of pair coefficients with rows for the copies too. Any other is left as it is.
    pub fn with_copies(&self, section: &Coefficients) -> Coefficients {
        if self.types.len() == self.originals || !section.section.starts_with("Pair") {
            return section.clone();
        }
        let rows: HashMap<_, _> = section.rows.iter().map(|row| (&row.types[..], row)).collect();
        let row = |types: Vec<u32>| {
            let mut originals: Vec<_> = types.iter().map(|&kind| self.types[kind as usize].0).collect();
            originals.sort_unstable();
            rows.get(&originals[..]).map(|&row| CoefficientRow { types, ..row.clone() })
        };
        let count = self.types.len() as u32;
        let rows = match section.section.as_str() {
            "Pair Coeffs" => (0..count).filter_map(|a| row(vec![a])).collect(),
            _ => (0..count).flat_map(|a| (a..count).map(move |b| vec![a, b])).filter_map(row).collect(),
        };
        Coefficients { rows, ..section.clone() }
    }
}

/// Gives the particles of each copy their original type, if the copies come after all originals.
pub(super) fn merge_copies(frame: &mut Frame, originals: &[u32]) {
    let count = (0..).zip(originals).take_while(|(kind, original)| kind == *original).count() as u32;
    if originals.iter().any(|&original| original >= count) {
        return;
    }
    let all = &mut frame.configuration;
    all.types.iter_mut().for_each(|kind| *kind = originals[*kind as usize]);
    all.type_names.truncate(count as usize);
    for section in frame.coefficients.iter_mut().filter(|section| section.section.starts_with("Pair")) {
        section.rows.retain(|row| row.types.iter().all(|&kind| kind < count));
    }
}
