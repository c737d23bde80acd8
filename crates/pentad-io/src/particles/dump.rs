//! LAMMPS's text dump: frames of `ITEM:` headings, each followed by its lines.

use super::columns::{Column, write_rows};
use super::listing::{Listing, Setting, natural};
use super::types::{TYPE_LIMIT, Types, are_elements, are_numbered, as_words};
use super::{Format, Frame, tilted, unsupported};
use crate::text::{Cursor, Line, Text};
use pentad_core::Result;
use pentad_core::particles::{Bounds, Configuration, Span};
use std::io::{self, Write};

/// The lines before the rows of a frame that Pentad writes.
pub(super) const HEAD_LINES: usize = 9;

/// Begins the names of the types, after the heading of the number of atoms, where other readers pass over
/// them. ASE fails on a column of names, unless they are elements.
const TYPE_NAMES: &str = "# types:";

/// Begins the units, in the same place. Not all readers know LAMMPS's `ITEM: UNITS`.
const UNITS: &str = "# units:";

fn is_item(line: &Line<'_>) -> bool {
    line.text.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("ITEM:"))
}

pub(super) fn is_dump(text: &Text) -> bool {
    text.lines().next().is_some_and(|line| is_item(&line))
}

/// Reads the frame after the cursor, which must have a line after it.
pub(super) fn read(text: &Text, cursor: &mut Cursor, types: &mut Types) -> Result<Frame> {
    let (mut step, mut count, mut bounds, mut units) = (0, None, None, None);
    let mut last = None;
    let mut next = |cursor: &mut Cursor| match text.next(cursor) {
        Some(line) => Ok(*last.insert(line)),
        None => {
            let message = "the file is truncated in the head of a frame";
            let error = last.map_or_else(|| text.error(message), |line: Line<'_>| line.error(message));
            Err(error.with_remedy("remove the last frame, or get the whole file"))
        }
    };
    loop {
        let mut before = *cursor;
        let heading = next(cursor)?;
        let item = if is_item(&heading) { heading.text[5..].to_lowercase() } else { String::new() };
        match item.split_whitespace().collect::<Vec<_>>()[..] {
            ["timestep"] => step = natural(&next(cursor)?.row(), 0, "the step")?,
            ["time"] => drop(next(cursor)?),
            ["units"] => units = Some(next(cursor)?.text.to_lowercase()),
            ["number", "of", "atoms"] => {
                count = Some(natural(&next(cursor)?.row(), 0, "the number of atoms")?);
                let raw = std::iter::from_fn(|| text.next_raw(&mut before))
                    .find(|raw| raw.number == heading.number);
                if let Some((_, rest)) = raw.and_then(|raw| raw.text.split_once(UNITS)) {
                    units = rest.split_whitespace().next().map(Into::into);
                }
                if let Some((_, names)) = raw.and_then(|raw| raw.text.split_once(TYPE_NAMES)) {
                    *types =
                        Types::declared(names.split_whitespace().take(TYPE_LIMIT).map(Into::into).collect());
                }
            }
            ["box", "bounds", ref words @ ..] => {
                bounds = Some(read_bounds(words, heading, [next(cursor)?, next(cursor)?, next(cursor)?])?);
            }
            ["atoms", ref columns @ ..] => {
                let (Some(count), Some(_)) = (count, bounds) else {
                    let error = heading.error("the atoms come before their number or their box");
                    return Err(error.with_remedy("give ITEM: NUMBER OF ATOMS and ITEM: BOX BOUNDS first"));
                };
                let setting = Setting { format: Format::Dump, line: heading, step, bounds, dimensions: None };
                let rows = rows(text, cursor, count, heading)?;
                let listing = Listing::new(columns, heading)?;
                let frame = listing.read(rows.into_iter().map(Line::row), &setting, types)?;
                return Ok(frame.in_units(units));
            }
            _ if is_item(&heading) => {
                return Err(unsupported(heading.error(format_args!("it holds `{:.40}`", heading.text))));
            }
            _ => {
                let error =
                    heading.error(format_args!("`{:.40}` stands where an ITEM: should", heading.text));
                return Err(error.with_remedy("check the number of atoms of the frame before it"));
            }
        }
    }
}

fn rows<'a>(text: &'a Text, cursor: &mut Cursor, count: u64, heading: Line<'_>) -> Result<Vec<Line<'a>>> {
    let rows: Vec<_> = (0..count).map_while(|_| text.next(cursor).filter(|line| !is_item(line))).collect();
    if rows.len() as u64 == count {
        return Ok(rows);
    }
    Err(heading
        .error(format_args!("the frame is truncated: it promises {count} atoms, but {} follow", rows.len()))
        .with_remedy("remove the frame, or get the whole file"))
}

/// `words` follow `BOX BOUNDS`: perhaps `xy xz yz`, and then a flag such as `pp` or `fs` for each axis.
fn read_bounds(words: &[&str], heading: Line<'_>, lines: [Line<'_>; 3]) -> Result<Bounds> {
    if words.contains(&"abc") {
        return Err(tilted(heading.error("the box is a general triclinic one, which may be tilted")));
    }
    let flags = words.strip_prefix(&["xy", "xz", "yz"]);
    let mut bounds = Bounds { low: [0.0; 3], high: [0.0; 3], periodic: [true; 3] };
    for (axis, row) in lines.into_iter().map(Line::row).enumerate() {
        (bounds.low[axis], bounds.high[axis]) = super::data::interval(&row)?;
        if row.fields.len() > 2 && row.real(2, "the tilt")? != 0.0 {
            return Err(tilted(row.line.error(format_args!("the box is tilted by {:.40}", row.field(2)))));
        }
        bounds.periodic[axis] = flags.unwrap_or(words).get(axis).is_none_or(|flag| flag.starts_with('p'));
    }
    Ok(bounds)
}

pub(super) fn write(out: &mut dyn Write, all: &Configuration, span: Span, bounds: &Bounds) -> io::Result<()> {
    use Column::{Id, Image, Mass, Molecule, Name, Position, Type, Velocity};
    let name = are_elements(&all.type_names).then_some(Name("element"));
    let columns = [Id, Type, Position, Image, Velocity, Mass, Molecule].into_iter().chain(name);
    let columns = Column::present(columns, all);
    if span.before > 0 {
        return write_rows(out, all, &columns, 3, ' ');
    }
    write!(out, "ITEM: TIMESTEP\n{}\nITEM: NUMBER OF ATOMS", all.step)?;
    if let Some(units) = super::physical_units(all) {
        write!(out, " {UNITS} {}", as_words(&[units.into()])[0])?;
    }
    if name.is_none() && !are_numbered(&all.type_names) {
        write!(out, " {TYPE_NAMES} {}", as_words(&all.type_names).join(" "))?;
    }
    writeln!(out, "\n{}", span.total)?;
    let flags = bounds.periodic.map(|periodic| if periodic { "pp" } else { "ff" });
    writeln!(out, "ITEM: BOX BOUNDS {}", flags.join(" "))?;
    (0..3).try_for_each(|axis| writeln!(out, "{:?} {:?}", bounds.low[axis], bounds.high[axis]))?;
    writeln!(out, "ITEM: ATOMS {}", Column::headings(&columns, 3).join(" "))?;
    write_rows(out, all, &columns, 3, ' ')
}

/// The step and the number of rows in the head of a frame that Pentad wrote.
pub(super) fn step_and_count(head: &[&str]) -> Option<(u64, u64)> {
    Some((head.get(1)?.parse().ok()?, head.get(3)?.parse().ok()?))
}
