//! Turns a LAMMPS data file's coefficient sections and notes into entries of the case, where it has none of its own.

use super::exclusions;
use super::given::Census;
use super::start::Start;
use crate::checks::{positive, refusal};
use crate::settings::{
    Angle, Bond, Cosine, Fene, HarmonicAngle, HarmonicBond, LennardJones, Mixing, Pair, Particles, Shift,
    TypeName, Wca,
};
use pentad_core::solver::Context;
use pentad_core::{Error, Result};
use pentad_io::particles::{CoefficientRow, Coefficients, LAMMPS_NOTE, PENTAD_NOTE};
use pentad_io::text::number;
use serde::{Deserialize, Serialize};

/// The suffixes of LAMMPS's accelerated styles, which mean the same.
const SUFFIXES: [&str; 5] = ["/opt", "/omp", "/gpu", "/intel", "/kk"];

/// What a comment says of a potential that Pentad reads from no section.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    Pair(Box<Pair>),
    Mixing(Mixing),
    Bond(Bond),
    Angle(Angle),
}

/// What a file has beside the entries that the case took from it.
#[derive(Default)]
pub struct Adopted<'a> {
    /// The sections that are not used, each with the reason.
    pub unused: Vec<(&'a Coefficients, &'static str)>,
    /// The depth of exclusions that it notes, if the case has bonds of the same kind.
    pub depth: Option<u32>,
}

/// The arguments of each noted command of LAMMPS with this name.
fn commands<'a>(census: &'a Census, name: &'a str) -> impl Iterator<Item = Vec<&'a str>> {
    let arguments =
        census.notes.iter().filter_map(move |note| note.strip_prefix(LAMMPS_NOTE)?.strip_prefix(name));
    arguments.map(|arguments| arguments.split_whitespace().collect())
}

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

    fn pairs(&self, start: &Start, census: &Census, cutoff: Option<f64>) -> Result<Vec<Pair>> {
        let is_set = |option| {
            commands(census, "pair_modify").any(|words| words.chunks(2).any(|set| set == [option, "yes"]))
        };
        let shift = match self.style(&["lj/cut", "lj/smooth/linear"])? {
            "lj/cut" if is_set("shift") => Shift::Energy,
            "lj/cut" => Shift::None,
            _ => Shift::Force,
        };
        let tail_correction = is_set("tail");
        let entry = |row: &CoefficientRow| {
            let numbers = self.numbers(row, &[2, 3])?;
            let cutoff = numbers.get(2).copied().or(cutoff).ok_or_else(|| {
                let message = format!("{}, line {}: the coefficients have no cutoff", self.file, row.line);
                refusal("cutoff", message, "give that of the input script's pair_style here")
            })?;
            let [first, second] =
                [0, row.types.len() - 1].map(|place| &*start.type_names[row.types[place] as usize]);
            if cutoff == 0.0 {
                return Ok(Pair::ideal().between(first, second));
            }
            // Zeros are the usual way to switch a type off.
            let sigma = if numbers[..2] == [0.0; 2] { cutoff } else { numbers[1] };
            let pair = Pair { shift, tail_correction, ..LennardJones::new(numbers[0], sigma, cutoff).into() };
            Ok(pair.between(first, second))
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

/// The potentials that a file's comments give.
fn noted(census: &Census, file: &str) -> Result<Particles> {
    let mut noted = Particles::default();
    for text in census.notes.iter().filter_map(|note| note.strip_prefix(PENTAD_NOTE)) {
        let note = toml::from_str(text).map_err(|cause| {
            let message = format!("{file}: the comment `{text:.60}` cannot be read: {}", cause.message());
            refusal("file", message, "remove it, and give that potential in the case")
        })?;
        match note {
            Note::Pair(mut pair) => {
                if let Some(table) = &mut pair.table {
                    table.file.make_absolute(std::path::Path::new(file).parent().unwrap_or("".as_ref()));
                }
                noted.pair.push(*pair);
            }
            Note::Mixing(rule) => noted.mixing = Some(rule),
            Note::Bond(bond) => noted.bond.push(bond),
            Note::Angle(angle) => noted.angle.push(angle),
        }
    }
    Ok(noted)
}

/// Fills in what the file gives.
pub fn adopt<'a>(settings: &mut Particles, start: &'a Start, context: &Context) -> Result<Adopted<'a>> {
    let cutoff = settings.cutoff.map(|cutoff| positive("cutoff", cutoff)).transpose()?;
    let adopted = start.census().map(|census| adopt_from(census, settings, start, cutoff)).transpose()?;
    let takes = |pair: &Pair| pair.lennard_jones.as_ref().is_some_and(|own| Some(own.cutoff) == cutoff);
    match (cutoff, settings.cutoff) {
        (_, Some(_)) => Err(refusal(
            "cutoff",
            "this applies only to a data file's pair coefficients",
            "give each potential its own cutoff",
        )),
        (Some(_), None) if !settings.pair.iter().any(takes) && context.stored.is_none() => Err(refusal(
            "cutoff",
            "the file's pair coefficients all have other cutoffs of their own",
            "leave it out, or give [[particles.pair]] entries, which replace them",
        )),
        _ => Ok(adopted.unwrap_or_default()),
    }
}

fn adopt_from<'a>(
    census: &'a Census,
    settings: &mut Particles,
    start: &Start,
    cutoff: Option<f64>,
) -> Result<Adopted<'a>> {
    let (has_pairs, has_bonds, has_angles) =
        (!settings.pair.is_empty(), !settings.bond.is_empty(), !settings.angle.is_empty());
    let file = &settings.file.as_ref().map(|file| file.display().to_string()).unwrap_or_default();
    // A case with all its own potentials has no use for a comment, even one that cannot be read.
    let is_complete =
        has_pairs && (has_bonds || census.bonds.total() == 0) && (has_angles || census.angles.total() == 0);
    let mut own = noted(census, file)
        .or_else(|error| if is_complete { Ok(Particles::default()) } else { Err(error) })?;
    let mut unused = Vec::new();
    for coefficients in &census.coefficients {
        let section = |key| Section { file, coefficients, key };
        let mut ignore = |reason| unused.push((coefficients, reason));
        match coefficients.section.as_str() {
            "Pair Coeffs" | "PairIJ Coeffs" if has_pairs => ignore("the case has pair potentials of its own"),
            "Pair Coeffs" | "PairIJ Coeffs" => {
                settings.pair.extend(section("pair").pairs(start, census, cutoff)?);
                settings.mixing.get_or_insert(Mixing::Geometric);
                settings.cutoff = None;
            }
            "Bond Coeffs" if has_bonds => {
                ignore("the case has bond potentials of its own");
                own.bond.extend(section("bond").bonds(&census.bonds.names).unwrap_or_default());
            }
            "Bond Coeffs" if !own.bond.is_empty() => {}
            "Bond Coeffs" if census.bonds.total() > 0 => {
                own.bond = section("bond").bonds(&census.bonds.names)?
            }
            "Angle Coeffs" if has_angles => ignore("the case has angle potentials of its own"),
            "Angle Coeffs" if !own.angle.is_empty() => {}
            "Angle Coeffs" if census.angles.total() > 0 => {
                own.angle = section("angle").angles(&census.angles.names)?
            }
            _ => ignore("nothing in the file uses it"),
        }
    }
    let is_alike =
        !has_bonds || exclusions::usual_depth(&own.bond) == exclusions::usual_depth(&settings.bond);
    if settings.pair.is_empty() {
        (settings.pair, settings.mixing) = (own.pair, settings.mixing.or(own.mixing));
    }
    if !has_bonds {
        settings.bond = own.bond;
    }
    if !has_angles {
        settings.angle = own.angle;
    }
    let depth = |words: Vec<&str>| (0..=3).find(|&depth| words.join(" ") == exclusions::special_bonds(depth));
    Ok(Adopted { unused, depth: commands(census, "special_bonds").find_map(depth).filter(|_| is_alike) })
}
