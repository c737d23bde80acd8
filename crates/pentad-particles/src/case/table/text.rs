//! The rows of a potential in a text file: a plain table, or a section for LAMMPS's `pair_style table`.

use super::Row;
use crate::checks::refusal;
use crate::settings::Units;
use pentad_core::Result;
use pentad_io::text::{Line, Table, Text, number};

/// What the columns of the distance, the energy and the force are called, in lower case.
const NAMES: [&[&str]; 3] =
    [&["r", "distance", "x"], &["energy", "potential", "u", "v", "e"], &["force", "f", "-du/dr", "-dv/dr"]];

/// The parameters of a section, each with the number of its values. `FP` is the older name of `FPRIME`.
const PARAMETERS: [(&str, usize); 6] =
    [("N", 1), ("R", 2), ("RSQ", 2), ("BITMAP", 2), ("FPRIME", 2), ("FP", 2)];

/// An electronvolt in kcal/mol, as LAMMPS converts tables.
const ELECTRONVOLT: f64 = 23.060_549;

/// What a case says of a file.
#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    /// The keyword of a section.
    pub section: Option<&'a str>,
    /// The key that gives it, without `particles.`.
    pub key: &'a str,
    /// The units, if the case or its start names them.
    pub units: Option<Units>,
    /// Whether its rows are to be taken as they stand.
    pub as_written: bool,
}

impl Request<'_> {
    /// For what has no sections.
    pub fn require_no_section(&self) -> Result<()> {
        match self.section {
            Some(_) => Err(refusal(self.key, "only a table of LAMMPS has sections", "leave it out")),
            None => Ok(()),
        }
    }
}

pub fn rows(text: &Text, request: Request<'_>) -> Result<Vec<Row>> {
    let sections = sections(text);
    if sections.is_empty() {
        request.require_no_section()?;
        return plain_rows(&text.table(&NAMES)?);
    }
    let mut chosen =
        sections.iter().filter(|section| request.section.is_none_or(|name| name == section.keyword));
    let (Some(section), None) = (chosen.next(), chosen.next()) else {
        let keywords = Vec::from_iter(sections.iter().map(|section| section.keyword)).join(", ");
        let error = text.error(format_args!("its sections are {keywords:.400}"));
        return Err(refusal(
            request.key,
            error.message(),
            "give the keyword of one, which no other may have",
        ));
    };
    let unit = if request.as_written { 1.0 } else { energy_unit(text, request.units)? };
    Ok(section
        .rows(request.as_written)?
        .into_iter()
        .map(|(r, energy, force)| (r, unit * energy, force.map(|f| unit * f)))
        .collect())
}

fn push(rows: &mut Vec<Row>, row: Row, line: Line<'_>) -> Result<()> {
    if rows.last().is_some_and(|last| row.0 <= last.0) {
        return Err(line.error("the distance does not rise").with_remedy("sort the rows by distance"));
    }
    rows.push(row);
    Ok(())
}

/// The columns of a counter, the distance, the energy and the force: by name, or else in that order.
fn columns(table: &Table<'_>) -> Result<(Option<usize>, usize, usize, Option<usize>)> {
    let named = NAMES.map(|names| table.column(names));
    if let [Some(distance), Some(energy), force] = named {
        return Ok((None, distance, energy, force));
    }
    table.require_order(&NAMES[1..])?;
    let (start, width) = (table.columns.start, table.columns.len());
    let first = start + usize::from(width == 4);
    let is_in_order = named.iter().zip(first..).all(|(column, place)| column.is_none_or(|at| at == place));
    // A further column under another name is as likely an error, a slope or a second potential.
    let has_unknown_force = width > 2 && !table.header.is_empty() && named[2].is_none();
    if !(2..=4).contains(&width) || !is_in_order || has_unknown_force {
        return Err(table.unknown_columns("r, energy and optionally force"));
    }
    Ok(((width == 4).then_some(start), first, first + 1, (width > 2).then_some(first + 2)))
}

/// Rows of two or three numbers, or of four with a counter in front.
fn plain_rows(table: &Table<'_>) -> Result<Vec<Row>> {
    let (counter, distance, energy, force) = columns(table)?;
    let (mut rows, mut before) = (Vec::new(), None);
    table.each_row(|row| {
        if let Some(column) = counter {
            let count = row.real(column, "the counter")?;
            if !before.replace(count).map_or(count == 0.0 || count == 1.0, |before| count == before + 1.0) {
                let error =
                    row.line.error(format_args!("{:.40} is not the number of this row", row.field(column)));
                return Err(error.with_remedy("give the table a header with r, energy and optionally force"));
            }
        }
        let (r, u) = (row.real(distance, "the distance")?, row.real(energy, "the energy")?);
        push(&mut rows, (r, u, force.map(|column| row.real(column, "the force")).transpose()?), row.line)
    })?;
    Ok(rows)
}

/// A line with a keyword, a line of parameters such as `N 500 R 1 10`, and rows that begin with a counter.
struct Section<'a> {
    keyword: &'a str,
    parameters: Line<'a>,
    lines: Vec<Line<'a>>,
}

/// The sections, or none if no line of parameters stands just above the first row.
fn sections(text: &Text) -> Vec<Section<'_>> {
    let is_parameters = |line: &Line<'_>| {
        line.text.starts_with(char::is_alphabetic)
            && (line.words().zip(line.words().skip(1)))
                .any(|(name, value)| name.eq_ignore_ascii_case("N") && number(value).is_some())
    };
    let is_row = |line: &Line<'_>| line.words().take(4).filter_map(number).count() == 4;
    let (mut sections, mut above) = (Vec::<Section<'_>>::new(), None::<Line<'_>>);
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        if is_parameters(&line) && lines.peek().is_some_and(|below| is_row(below) || !sections.is_empty()) {
            // The line above is no row of the section before.
            if let Some(section) = sections.last_mut() {
                section.lines.pop();
            }
            let keyword = above.and_then(|line| line.words().next()).unwrap_or_default();
            sections.push(Section { keyword, parameters: line, lines: Vec::new() });
        } else if let Some(section) = sections.last_mut() {
            section.lines.push(line);
        } else if is_row(&line) {
            break;
        }
        above = Some(line);
    }
    sections
}

/// The distances that `R` or `RSQ` puts in place of those of the rows.
#[derive(Clone, Copy)]
struct Spacing {
    is_squared: bool,
    ends: [f64; 2],
}

impl Spacing {
    /// The distance at a share of the way through the rows.
    fn at(self, share: f64) -> f64 {
        let [low, high] = self.ends.map(|end| if self.is_squared { end * end } else { end });
        let between = low * (1.0 - share) + high * share;
        if self.is_squared { between.sqrt() } else { between }
    }
}

impl Section<'_> {
    /// The number of rows and their spacing. `FPRIME` only steers the ends of LAMMPS's own spline through the forces.
    fn parameters(&self) -> Result<(i64, Option<Spacing>)> {
        let (line, mut count, mut spacing) = (self.parameters, 0, None);
        let mut words = line.words();
        while let Some(word) = words.next() {
            let Some(&(name, values)) = PARAMETERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word))
            else {
                let error = line.error(format_args!("`{word:.40}` is no parameter of a pair table"));
                return Err(error.with_remedy("give N, and optionally R or RSQ, and FPRIME"));
            };
            let (mut numbers, what) = ([0.0; 2], format!("a value of {name}"));
            for number in &mut numbers[..values] {
                *number = line.real(words.next().unwrap_or_default(), &what)?;
            }
            match name {
                "N" => count = numbers[0] as i64,
                "R" | "RSQ" => spacing = Some(Spacing { is_squared: name == "RSQ", ends: numbers }),
                "BITMAP" => {
                    let error =
                        line.error("a BITMAP table has its rows in the order of the bits of r², not of r");
                    return Err(error.with_remedy("write it again with the style r or rsq of pair_write"));
                }
                _ => {}
            }
        }
        Ok((count, spacing))
    }

    fn rows(&self, as_written: bool) -> Result<Vec<Row>> {
        let ((count, spacing), found) = (self.parameters()?, self.lines.len());
        if count != found as i64 {
            let error =
                self.parameters.error(format_args!("it has {found} of the {count} rows that it announces"));
            return Err(error.with_remedy("mend N, or see whether the file was cut short"));
        }
        let read = |line: &Line<'_>| {
            let row = line.row();
            row.require_width(4)?;
            Ok((row.real(1, "the distance")?, row.real(2, "the energy")?, Some(row.real(3, "the force")?)))
        };
        let written: Vec<Row> = self.lines.iter().map(read).collect::<Result<_>>()?;
        let spaced = |spacing: Spacing, index: usize| spacing.at(index as f64 / (found.max(2) - 1) as f64);
        let (spacing, mut rows) = (spacing.filter(|_| !as_written), Vec::new());
        for (index, (&(r, energy, force), &line)) in written.iter().zip(&self.lines).enumerate() {
            let (r, line) = spacing.map_or((r, line), |spacing| (spaced(spacing, index), self.parameters));
            push(&mut rows, (r, energy, force), line)?;
        }
        Ok(rows)
    }
}

/// The file's unit of energy in the case's, from the `UNITS:` that its first line may note.
fn energy_unit(text: &Text, units: Option<Units>) -> Result<f64> {
    let Some(line) = text.raw_lines().next() else { return Ok(1.0) };
    match (line.words().skip_while(|&word| word != "UNITS:").nth(1), units) {
        (Some("metal"), Some(Units::Real)) => Ok(ELECTRONVOLT),
        (Some("real"), Some(Units::Metal)) => Ok(ELECTRONVOLT.recip()),
        (Some(noted @ ("real" | "metal")), None) => {
            let error = line.error(format_args!("its units are {noted}, and the case names none"));
            Err(error.with_remedy(format!("give particles.units = \"{noted}\"")))
        }
        (Some(noted), Some(units @ (Units::Real | Units::Metal))) if noted != units.in_lammps() => {
            let error =
                line.error(format_args!("its units are {noted:.40}, and the case's {}", units.in_lammps()));
            Err(error.with_remedy("write the table in the case's units"))
        }
        _ => Ok(1.0),
    }
}
