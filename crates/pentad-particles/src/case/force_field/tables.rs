//! The potentials for which LAMMPS has no style, as sections for its styles `table`.

use crate::bonded::{self, Family, slot};
use crate::case::Case;
use crate::potential::{CUTOFF_SQUARED, FORCE_SHIFT, Form, shift};
use std::io::{self, Write};

/// The file of the sections, beside the data file.
pub const TABLES: &str = "particles.table";

const ROWS: usize = 5000;

/// The arguments of a style `table`: LAMMPS lays a finer table of its own over the rows.
pub const STYLE: &str = "table spline 20000";

/// A table begins at this share of its last distance, since LAMMPS stops if soft particles come any closer.
const INNERMOST: f64 = 1e-3;

/// What a section holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Curve {
    /// One term of the pair potential, with the coefficients at this place.
    Pair { term: usize, place: usize },
    /// A type of bond, up to a length.
    Bond { kind: usize, longest: f64 },
    /// A type of angle.
    Angle { kind: usize },
}

impl Curve {
    /// The file and the section's keyword, which are a type's coefficients.
    pub fn words(self, types: usize) -> Vec<String> {
        let keyword = match self {
            Self::Pair { term, place } => {
                format!("PAIR_{}_{}_{}", place / types + 1, place % types + 1, term + 1)
            }
            Self::Bond { kind, .. } => format!("BOND_{}", kind + 1),
            Self::Angle { kind } => format!("ANGLE_{}", kind + 1),
        };
        vec![TABLES.into(), keyword]
    }

    /// The energy and its negative slope at a distance, or at an angle in degrees.
    fn at(self, case: &Case, x: f64) -> [f64; 2] {
        let (pairs, bonded) = (&case.model.pairs, &case.model.bonded);
        let [force_over_r, energy] = match self {
            Self::Pair { term, place } => {
                let (form, c) = (&pairs.terms[term].form, &pairs.terms[term].coefficients[place]);
                shift(form.evaluate(x * x, c, pairs), x * x, c, c[FORCE_SHIFT] != 0.0)
            }
            Self::Bond { kind, .. } => bonded::bond(x * x, &bonded.bonds()[kind], bonded.parts(Family::Bond)),
            Self::Angle { kind } => {
                let at = |degrees: f64| {
                    let (sine, cosine) = degrees.to_radians().sin_cos();
                    bonded.forces(Family::Angle, kind as u32, &[[1.0, 0.0, 0.0], [cosine, sine, 0.0]])
                };
                // Straight arms have no force, so the first row and the last take that just beside them.
                return [at(x).energy, -at(x.clamp(1e-4, 180.0 - 1e-4)).on_arms[0][1].to_radians()];
            }
        };
        [energy, force_over_r * x]
    }

    /// The first row's distance or angle, and the last one's.
    fn range(self, case: &Case) -> [f64; 2] {
        let (least, last) = match self {
            Self::Pair { term, place } => {
                let term = &case.model.pairs.terms[term];
                let c = term.coefficients[place];
                (if matches!(term.form, Form::Table) { c[1] } else { 0.0 }, c[CUTOFF_SQUARED].sqrt())
            }
            Self::Bond { kind, longest } => {
                (0.0, longest.min(0.999 * case.model.bonded.bonds()[kind][slot::LONGEST_SQUARED].sqrt()))
            }
            Self::Angle { .. } => return [0.0, 180.0],
        };
        let first = least.max(INNERMOST * last);
        // A formula may have no value inside a hard core.
        let distance = |row: usize| first + (last - first) * row as f64 / ROWS as f64;
        let is_undefined = |&row: &usize| !self.at(case, distance(row)).iter().all(|value| value.is_finite());
        [(0..ROWS).rfind(is_undefined).map_or(first, |row| distance(row + 1)), last]
    }
}

pub fn write(case: &Case, curves: &[Curve], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "# The potentials of particles.data: row, distance or angle, energy and force")?;
    for &curve in curves {
        let [first, last] = curve.range(case);
        writeln!(out, "\n{}\nN {ROWS}\n", curve.words(case.model.pairs.types)[1])?;
        for row in 0..ROWS {
            let share = row as f64 / (ROWS - 1) as f64;
            let x = first * (1.0 - share) + last * share;
            let [energy, force] = curve.at(case, x);
            writeln!(out, "{} {x:?} {energy:?} {force:?}", row + 1)?;
        }
    }
    Ok(())
}
