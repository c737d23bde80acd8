//! Turns a LAMMPS data file's coefficient sections into entries of the case, where it has none of its own.

use super::checks::{positive, refusal, warning};
use super::given::Census;
use super::start::Start;
use crate::settings::{
    Angle, Bond, Cosine, Fene, HarmonicAngle, HarmonicBond, LennardJones, Mixing, Pair, Particles, TypeName,
    Wca,
};
use pentad_core::{Error, Result, Warning};
use pentad_io::particles::{CoefficientRow, Coefficients};
use pentad_io::text::number;

/// The suffixes of LAMMPS's accelerated styles, which mean the same.
const SUFFIXES: [&str; 5] = ["/opt", "/omp", "/gpu", "/intel", "/kk"];

struct Section<'a> {
    file: &'a str,
    coefficients: &'a Coefficients,
    /// The key of the entries that would replace it.
    key: &'a str,
}

impl Section<'_> {
    fn error(&self, line: usize, message: impl std::fmt::Display) -> Error {
        let remedy =
            format!("correct the section, or give [[particles.{}]] entries, which replace it", self.key);
        refusal("file", format!("{}, line {line}: {message}", self.file), remedy)
    }

    /// The style, which must be one of these.
    fn style(&self, known: &[&'static str]) -> Result<&'static str> {
        let Coefficients { section, style, line, .. } = self.coefficients;
        let plain = style
            .as_deref()
            .map(|style| SUFFIXES.iter().fold(style, |style, suffix| style.trim_end_matches(suffix)));
        known.iter().copied().find(|&name| Some(name) == plain).ok_or_else(|| {
            let found = style
                .as_ref()
                .map_or("names no style in a comment".into(), |style| format!("has the style {style}"));
            self.error(
                *line,
                format_args!("{section} {found}, and Pentad reads `# {}`", known.join("` or `# ")),
            )
        })
    }

    /// The row's numbers, if they are as many as one of `counts`.
    fn numbers(&self, row: &CoefficientRow, counts: &[usize]) -> Result<Vec<f64>> {
        let read = |word: &String| number(word).filter(|&value| value >= 0.0 && value.is_finite());
        let numbers: Option<Vec<f64>> = row.words.iter().map(read).collect();
        numbers.filter(|numbers| counts.contains(&numbers.len())).ok_or_else(|| {
            let expected = counts.iter().map(usize::to_string).collect::<Vec<_>>().join(" or ");
            self.error(
                row.line,
                format_args!("expected {expected} coefficients from 0 up, found `{}`", row.words.join(" ")),
            )
        })
    }

    fn pairs(&self, start: &Start, cutoff: Option<f64>) -> Result<Vec<Pair>> {
        self.style(&["lj/cut"])?;
        let entry = |row: &CoefficientRow| {
            let numbers = self.numbers(row, &[2, 3])?;
            let cutoff = numbers.get(2).copied().or(cutoff).ok_or_else(|| {
                let message = format!("{}, line {}: the coefficients have no cutoff", self.file, row.line);
                refusal("cutoff", message, "give that of the input script's pair_style here")
            })?;
            let [first, second] =
                [0, row.types.len() - 1].map(|place| &*start.type_names[row.types[place] as usize]);
            // Zeros are the usual way to switch a type off.
            let sigma = if numbers[..2] == [0.0; 2] { cutoff } else { numbers[1] };
            Ok(Pair::from(LennardJones::new(numbers[0], sigma, cutoff)).between(first, second))
        };
        self.coefficients.rows.iter().map(entry).collect()
    }

    fn name(names: &[String], row: &CoefficientRow) -> Option<TypeName> {
        names.get(row.types[0] as usize).map(|name| name.as_str().into())
    }

    fn bonds(&self, names: &[String]) -> Result<Vec<Bond>> {
        let style = self.style(&["harmonic", "fene"])?;
        let entry = |row: &CoefficientRow| {
            let bond = if style == "harmonic" {
                let c = self.numbers(row, &[2])?;
                Bond::from(HarmonicBond::new(2.0 * c[0], c[1]))
            } else {
                let c = self.numbers(row, &[4])?;
                Bond {
                    wca: (c[2] > 0.0 && c[3] > 0.0).then(|| Wca::new(c[2], c[3])),
                    ..Fene::new(c[0], c[1]).into()
                }
            };
            Ok(Bond { r#type: Self::name(names, row), ..bond })
        };
        self.coefficients.rows.iter().map(entry).collect()
    }

    fn angles(&self, names: &[String]) -> Result<Vec<Angle>> {
        let style = self.style(&["harmonic", "cosine"])?;
        let entry = |row: &CoefficientRow| {
            let angle: Angle = if style == "harmonic" {
                let c = self.numbers(row, &[2])?;
                HarmonicAngle::new(2.0 * c[0], c[1]).into()
            } else {
                Cosine::new(self.numbers(row, &[1])?[0]).into()
            };
            Ok(Angle { r#type: Self::name(names, row), ..angle })
        };
        self.coefficients.rows.iter().map(entry).collect()
    }
}

/// Fills in what the sections give, and warns of each one that is ignored.
pub fn adopt(settings: &mut Particles, start: &Start, warnings: &mut Vec<Warning>) -> Result<()> {
    let cutoff = settings.cutoff.map(|cutoff| positive("cutoff", cutoff)).transpose()?;
    let (has_pairs, has_bonds, has_angles) =
        (!settings.pair.is_empty(), !settings.bond.is_empty(), !settings.angle.is_empty());
    let file = &settings.file.as_ref().map(|file| file.display().to_string()).unwrap_or_default();
    let sections =
        start.census().into_iter().flat_map(|census| census.coefficients.iter().map(move |c| (census, c)));
    for (Census { bonds, angles, .. }, coefficients) in sections {
        let section = |key| Section { file, coefficients, key };
        let mut ignore = |reason: &str| {
            let Coefficients { line, section, .. } = coefficients;
            warnings.push(warning(
                "file",
                format!("{file}, line {line}: {section} is ignored, because {reason}"),
            ));
        };
        match coefficients.section.as_str() {
            "Pair Coeffs" | "PairIJ Coeffs" if has_pairs => ignore("the case has pair potentials of its own"),
            "Pair Coeffs" | "PairIJ Coeffs" => {
                settings.pair.extend(section("pair").pairs(start, cutoff)?);
                settings.mixing.get_or_insert(Mixing::Geometric);
                settings.cutoff = None;
            }
            "Bond Coeffs" if has_bonds => ignore("the case has bond potentials of its own"),
            "Bond Coeffs" if bonds.total() > 0 => {
                settings.bond.extend(section("bond").bonds(&bonds.names)?);
                // LAMMPS's default, but for FENE bonds, which it warns of without `special_bonds fene`.
                if settings.exclude_bonded != Some(false)
                    && settings.bond.iter().all(|bond| bond.fene.is_none())
                {
                    settings.exclusion_depth.get_or_insert(3);
                }
            }
            "Angle Coeffs" if has_angles => ignore("the case has angle potentials of its own"),
            "Angle Coeffs" if angles.total() > 0 => {
                settings.angle.extend(section("angle").angles(&angles.names)?);
            }
            _ => ignore("nothing in the file uses it"),
        }
    }
    match settings.cutoff {
        Some(_) => Err(refusal(
            "cutoff",
            "this applies only to a data file's pair coefficients",
            "give each potential its own cutoff",
        )),
        None => Ok(()),
    }
}
