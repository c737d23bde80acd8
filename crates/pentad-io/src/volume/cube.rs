//! Gaussian cube files: two lines of comment, the grid, the atoms, and the values with z fastest.

use super::write::{Fastest, Grid, triple};
use super::{Atom, LengthUnit, Placement, Volume, count, shape, values, vector};
use crate::array::Array;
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

pub(super) fn read(text: &Text) -> Result<Volume> {
    let mut lines = body(text).ok_or_else(|| {
        text.error("it is not a .npy, VTK, cube or DX file, or its header is truncated")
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
    // A negative number of atoms announces a list of orbitals.
    let (list, place) = if atom_count < 0 { (next()?, 0) } else { (origin, 4) };
    if list.words().nth(place).is_some() && whole(list, place, "the number of values at a point")? > 1 {
        return Err(list
            .error("the file holds several values at each point")
            .with_remedy("write one quantity"));
    }
    let values = Array::new(shape(points, 1), values(text, lines, &points, true)?)?;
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
