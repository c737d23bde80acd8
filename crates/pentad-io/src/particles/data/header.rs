//! The title and the header of a data file.

use crate::particles::listing::natural;
use crate::particles::types::TYPE_LIMIT;
use crate::particles::{tilted, unsupported};
use crate::text::{Line, Row, Text, number};
use pentad_core::Result;
use pentad_core::particles::Bounds;

/// A header is looked for in this many lines.
const LONGEST_HEADER: usize = 100;

/// What a header says. Arrays are for atoms, bonds and angles.
#[derive(Default)]
pub(super) struct Header<'a> {
    /// The counts, each with its line.
    pub counts: [Option<(u64, Line<'a>)>; 3],
    pub types: [usize; 3],
    intervals: [Option<(f64, f64)>; 3],
    title: String,
}

/// The words after the numbers that a line begins with, in lower case, if it begins with any.
fn keyword(line: &Line<'_>) -> Option<String> {
    number(line.words().next()?)?;
    let words: Vec<_> = line.words().skip_while(|word| number(word).is_some()).collect();
    Some(words.join(" ").to_lowercase())
}

pub fn is_data(text: &Text) -> bool {
    let has = |word| text.lines().take(LONGEST_HEADER).any(|line| keyword(&line).as_deref() == Some(word));
    // The comment of an XYZ file may well be `100 atoms`.
    has("atom types") || has("xlo xhi") || has("atoms") && !crate::xyz::is_xyz(text)
}

/// The two bounds that a row begins with.
pub fn interval(row: &Row<'_>) -> Result<(f64, f64)> {
    let (low, high) = (row.real(0, "the lower bound")?, row.real(1, "the upper bound")?);
    if high <= low {
        let error = row.line.error(format_args!("the box runs from {low:?} to {high:?}"));
        return Err(error.with_remedy("give the lower bound first, and a higher one second"));
    }
    Ok((low, high))
}

impl<'a> Header<'a> {
    pub fn new(text: &Text) -> Self {
        let is_title = |line: &Line<'_>| line.text.contains(char::is_alphabetic);
        let title = text.raw_lines().find(is_title).map(|line| line.text.to_lowercase());
        Self { title: title.unwrap_or_default(), ..Self::default() }
    }

    /// Takes a line of the header, and tells whether it is one.
    pub fn read(&mut self, line: Line<'a>) -> Result<bool> {
        let Some(keyword) = keyword(&line) else { return Ok(false) };
        let (row, what) = (line.row(), format!("the number of {keyword}"));
        let among = |keywords: [&str; 3]| keywords.iter().position(|known| *known == keyword);
        if let Some(kind) = among(["atoms", "bonds", "angles"]) {
            self.counts[kind] = Some((natural(&row, 0, &what)?, line));
        } else if let Some(kind) = among(["atom types", "bond types", "angle types"]) {
            self.types[kind] = natural(&row, 0, &what)? as usize;
            if self.types[kind] > TYPE_LIMIT {
                let error = line.error(format_args!("{what} passes the limit of {TYPE_LIMIT}"));
                return Err(error.with_remedy("declare only the types that there are"));
            }
        } else if let Some(axis) = among(["xlo xhi", "ylo yhi", "zlo zhi"]) {
            self.intervals[axis] = Some(interval(&row)?);
        } else {
            return Self::read_other(&keyword, &row, &what);
        }
        Ok(true)
    }

    fn read_other(keyword: &str, row: &Row<'_>, what: &str) -> Result<bool> {
        match keyword {
            "xy xz yz" => {
                let tilts = [row.real(0, "xy")?, row.real(1, "xz")?, row.real(2, "yz")?];
                if tilts != [0.0; 3] {
                    return Err(tilted(row.line.error(format_args!("the box is tilted by {tilts:?}"))));
                }
            }
            "avec" | "bvec" | "cvec" | "abc origin" => {
                return Err(tilted(
                    row.line.error("the box is a general triclinic one, which may be tilted"),
                ));
            }
            "dihedrals" | "impropers" | "crossterms" | "ellipsoids" | "lines" | "triangles" | "bodies" => {
                if natural(row, 0, what)? > 0 {
                    return Err(unsupported(
                        row.line.error(format_args!("it has {} {keyword}", row.field(0))),
                    ));
                }
            }
            "dihedral types" | "improper types" => {}
            _ => return Ok(keyword.starts_with("extra ")),
        }
        Ok(true)
    }

    pub fn is_by_ase(&self) -> bool {
        self.title.contains("written by ase")
    }

    /// The value of `key = value` in the title, where LAMMPS notes the step and the units.
    pub fn noted(&self, key: &str) -> Option<&str> {
        let value =
            self.title.split(',').find_map(|part| part.trim().strip_prefix(key)?.trim().strip_prefix('='));
        value.map(str::trim)
    }

    /// The box, which is periodic unless the title notes another boundary.
    pub fn bounds(&self, text: &Text) -> Result<Bounds> {
        let [Some(x), Some(y), z] = self.intervals else {
            return Err(text
                .error("its header lacks the box")
                .with_remedy("give the lines `xlo xhi` and `ylo yhi`; the file may be truncated"));
        };
        let intervals = [x, y, z.unwrap_or((-0.5, 0.5))];
        let mut flags = self.noted("boundary").unwrap_or_default().split_whitespace();
        let periodic = [(); 3].map(|()| flags.next().is_none_or(|flag| flag.starts_with('p')));
        Ok(Bounds { low: intervals.map(|(low, _)| low), high: intervals.map(|(_, high)| high), periodic })
    }
}
