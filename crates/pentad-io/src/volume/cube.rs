//! Gaussian cube files: two lines of comment, the grid, the atoms, and the values, as a rule with z fastest.

use super::axes::{direction, is_permutation};
use super::grid::{Fastest, Grid, triple};
use super::numbers::{DeclaredNumbers, TextSize, count, places, vector};
use super::{Atom, LengthUnit, Placement, Volume, shape, within};
use crate::array::Array;
use crate::choice::{Entry, choose, refuse_name};
use crate::text::{Line, Text, number};
use pentad_core::Result;
use std::path::Path;

/// The lines from the one with the origin on. Editors add and drop lines among the comments.
fn body(text: &Text) -> Option<impl Iterator<Item = Line<'_>>> {
    let is_header = |line: &Line<'_>| {
        (4..=5).contains(&line.words().count()) && line.words().all(|word| number(word).is_some())
    };
    let starts = [2, 0, 1].into_iter().chain(3..12);
    let mut bodies = starts.map(|skipped| text.raw_lines().skip(skipped).filter_map(Line::content));
    bodies.find(|lines| lines.clone().take(4).filter(is_header).count() == 4)
}

/// The axes of the loops over the values, outermost first, if a comment says
/// `OUTER LOOP: X, MIDDLE LOOP: Y, INNER LOOP: Z` or the like.
fn stated_loops<'a>(text: &'a Text, origin: Line<'_>) -> Result<Option<(Line<'a>, [usize; 3])>> {
    let comments =
        text.raw_lines().take(origin.number - 1).filter(|line| line.number > 1 || origin.number == 2);
    let words = |line: Line<'_>| {
        let words = line.text.split(|mark: char| !mark.is_alphanumeric()).filter(|word| !word.is_empty());
        Vec::from_iter(words.map(str::to_uppercase))
    };
    let after = |words: &[String], level: &str| {
        words
            .windows(3)
            .find(|three| three[0].ends_with(level) && three[1] == "LOOP")
            .map(|three| three[2].clone())
    };
    let mut stated =
        comments.map(|line| (line, words(line))).filter(|(_, words)| after(words, "OUTER").is_some());
    let Some((line, words)) = stated.next() else { return Ok(None) };
    let axis =
        |level| after(&words, level).and_then(|word| ["X", "Y", "Z"].iter().position(|&name| name == word));
    match ["OUTER", "MIDDLE", "INNER"].map(axis) {
        [Some(outer), Some(middle), Some(inner)] if is_permutation([outer, middle, inner]) => {
            Ok(Some((line, [outer, middle, inner])))
        }
        _ => Err(line
            .error("the order of the loops does not name X, Y and Z once each")
            .with_remedy("write it as OUTER LOOP: X, MIDDLE LOOP: Y, INNER LOOP: Z")),
    }
}

/// Which of the header's three axes each loop runs along, outermost first.
fn loops(text: &Text, origin: Line<'_>, points: [usize; 3], steps: [[f64; 3]; 3]) -> Result<[usize; 3]> {
    match stated_loops(text, origin)? {
        Some((line, loops)) if loops != steps.map(direction) => {
            // ASE takes the header's counts for those of the loops, and its vectors for those of x, y and z.
            if loops.map(|axis| points[axis]) != points {
                return Err(line
                    .error(format_args!(
                        "the counts {points:?} may be those of these loops, or those of the axes beside them"
                    ))
                    .with_remedy(
                        "put the three lines of the axes in the order of the loops, outermost first",
                    ));
            }
            Ok(loops)
        }
        _ => Ok([0, 1, 2]),
    }
}

pub(super) fn read(text: &Text, name: Option<&str>) -> Result<Volume> {
    let mut lines = body(text).ok_or_else(|| {
        text.error("it is not a .npy, .npz, VTK, cube or DX file, or its header is truncated")
            .with_remedy("check that it is the right file")
    })?;
    let mut next = || {
        lines
            .next()
            .ok_or_else(|| text.error("it is truncated among its atoms").with_remedy("write it again"))
    };
    let whole = |line: Line<'_>, place, what| line.whole(line.words().nth(place).unwrap_or_default(), what);

    let origin = next()?;
    let (atom_count, first) = (whole(origin, 0, "the number of atoms")?, vector(origin, 1, "the origin")?);
    let (mut points, mut steps, mut unit) = ([0; 3], [[0.0; 3]; 3], LengthUnit::Bohr);
    for axis in 0..3 {
        let line = next()?;
        let signed = whole(line, 0, "the number of points")?;
        // A negative first count is how a file says that it is in ångström.
        if axis == 0 && signed < 0 {
            unit = LengthUnit::Angstrom;
        }
        (points[axis], steps[axis]) = (count(line, signed.abs() as f64)?, vector(line, 1, "an axis")?);
    }
    let mut atoms = Vec::new();
    for _ in 0..atom_count.abs() {
        let line = next()?;
        let charge = line.real(line.words().nth(1).unwrap_or_default(), "an atom's charge")?;
        let position = vector(line, 2, "an atom's position")?;
        atoms.push(Atom { number: whole(line, 0, "an atomic number")?, charge, position });
    }
    // A negative number of atoms announces a list of orbitals: how many, and their numbers, on one line or more.
    let mut orbitals = Vec::new();
    while atom_count < 0 && orbitals.first().is_none_or(|&count| orbitals.len() as i64 <= count) {
        let line = next()?;
        for word in line.words() {
            orbitals.push(line.whole(word, "the number of an orbital")?);
        }
    }
    let stated =
        if origin.words().count() == 5 { whole(origin, 4, "the number of values at a point")? } else { 1 };
    let (orbitals, stated) = (orbitals.get(1..).unwrap_or_default(), stated.max(1) as usize);
    let each = if orbitals.len() > 1 { orbitals.len() } else { stated };
    let extents = [&points[..], &[each][..usize::from(each > 1)]].concat();
    let promise = DeclaredNumbers::new(origin, &extents, TextSize::of(text))?;

    let label = |index: usize| if orbitals.len() == each { orbitals[index] } else { index as i64 + 1 };
    let chosen = match (each, orbitals) {
        (1, []) => refuse_name(name).map(|()| 0),
        _ => choose((0..each).map(|index| Entry::plain(label(index), index)).collect(), name)
            .map(|(entry, _)| entry.place),
    };
    let mut others = chosen.map_err(|error| within(text, &error))?;
    let mut places = places(points, loops(text, origin, points, steps)?);
    let mut values = vec![0.0; promise.total / each];
    promise.read(lines, |value| match others {
        0 => (values[places.next().unwrap_or_default()], others) = (value, each - 1),
        _ => others -= 1,
    })?;
    let values = Array::new(shape(points, 1), values)?;
    Ok(Volume { placement: Some(Placement { first, steps, unit: Some(unit) }), atoms, ..values.into() })
}

/// `scale` takes the atoms' positions to bohr.
pub(super) fn write(path: &Path, grid: &Grid<'_>, atoms: &[Atom], scale: f64) -> Result<()> {
    let Placement { first, steps, .. } = grid.placement;
    let mut head = format!("{}, written by Pentad\nLengths in bohr; z runs fastest\n", grid.name);
    head += &format!("{:5} {}\n", atoms.len(), triple(first));
    for (points, step) in grid.points.into_iter().zip(steps) {
        head += &format!("{points:5} {}\n", triple(step));
    }
    for Atom { number, charge, position } in atoms {
        head += &format!("{number:5} {charge:.6} {}\n", triple(position.map(|length| length * scale)));
    }
    let ends_line = |count: usize| (count % grid.points[2]).is_multiple_of(6);
    grid.write_text(path, [&head, ""], Fastest::Z, ends_line)
}
