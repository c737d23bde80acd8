//! The faces of the domain.

use crate::problem::{Ends, Wall};
use crate::settings::{Boundary, Face};
use pentad_core::boundary::face_key;
use pentad_core::grid::AXIS_NAMES;
use pentad_core::{Error, Result};

/// The setting that decides a face, and its key.
pub fn setting(boundary: &Boundary, axis: usize, side: usize) -> (String, &Face) {
    let (key, face) = boundary.face(axis, side);
    (format!("poisson.boundary.{key}"), face)
}

fn wall(face: &Face) -> Option<Wall> {
    match face {
        Face::Value(_) => Some(Wall::Value),
        Face::Gradient(_) => Some(Wall::Gradient),
        Face::Periodic | Face::Open => None,
    }
}

fn of_axis(boundary: &Boundary, axis: usize) -> Result<Ends> {
    let sides = [0, 1].map(|side| setting(boundary, axis, side));
    let [lower, upper] = sides.each_ref().map(|&(_, face)| face);
    match (wall(lower).zip(wall(upper)), lower) {
        (Some(walls), _) => return Ok(Ends::Walls(walls.into())),
        (None, Face::Periodic) if lower == upper => return Ok(Ends::Periodic),
        (None, _) if lower == upper => return Ok(Ends::Open),
        _ => {}
    }
    let (lone, kind) = match [lower, upper].iter().position(|&face| *face == Face::Periodic) {
        Some(side) => (side, "periodic"),
        None => (usize::from(*upper == Face::Open), "open"),
    };
    let [name, other] = [lone, 1 - lone].map(|side| face_key(axis, side));
    // The key of a face that is periodic by default appears nowhere in the case.
    let is_given = boundary.face(axis, lone).0 == name && boundary.given(axis, lone).is_some();
    Err(Error::input(format!("{name} is {kind}, but the opposite face, {other}, is not"))
        .at(&sides[if is_given { lone } else { 1 - lone }].0)
        .with_remedy(format!("make both {kind}, or give each a value or a gradient")))
}

/// Opens the faces that the case leaves out, along the axes that a file's `pbc` says are not periodic.
pub fn open_where_told(boundary: &mut Boundary, periodic: [bool; 3]) {
    for axis in (0..3).filter(|&axis| !periodic[axis]) {
        if (0..2).all(|side| boundary.given(axis, side).is_none()) {
            *boundary.entries()[1 + axis] = Some(Face::Open);
        }
    }
}

/// How each axis ends.
pub fn ends(boundary: &Boundary, dimensions: usize) -> Result<[Ends; 3]> {
    let mut ends = [Ends::Periodic; 3];
    for axis in 0..3 {
        if axis < dimensions {
            ends[axis] = of_axis(boundary, axis)?;
        } else if let Some(key) = boundary.key_along(axis) {
            return Err(Error::input(format!("a grid in {dimensions}D has no {} axis", AXIS_NAMES[axis]))
                .at(format!("poisson.boundary.{key}"))
                .with_remedy("remove this key, or give the grid that axis"));
        }
    }
    let walled = ends.iter().position(|ends| matches!(ends, Ends::Walls(_)));
    if let Some((open, walled)) = ends.iter().position(|&ends| ends == Ends::Open).zip(walled) {
        let (name, other) = (AXIS_NAMES[walled], AXIS_NAMES[open]);
        return Err(Error::input(format!(
            "{name} has walls, which would have no end along the open {other}"
        ))
        .at(setting(boundary, walled, 0).0)
        .with_remedy("beside an open axis, make each other one open or periodic"));
    }
    Ok(ends)
}
