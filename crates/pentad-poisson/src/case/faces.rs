//! The faces of the domain.

use crate::problem::{AXIS_NAMES, Ends, Wall};
use crate::settings::{Boundary, Face};
use pentad_core::{Error, Result};

/// The keys of the boundary table, in the order of [`Boundary::entries`].
pub const KEYS: [&str; 10] = ["all", "x", "y", "z", "x_min", "x_max", "y_min", "y_max", "z_min", "z_max"];

/// The setting that decides a face, and its key.
pub fn setting(boundary: &Boundary, axis: usize, side: usize) -> (String, Face) {
    let (entries, own) = (boundary.clone().entries().map(Option::take), 4 + 2 * axis + side);
    let given = [own, 1 + axis, 0].into_iter().find_map(|index| Some((index, entries[index].clone()?)));
    let (index, face) = given.unwrap_or((own, Face::Periodic));
    (format!("poisson.boundary.{}", KEYS[index]), face)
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
    let [lower, upper] = sides.each_ref().map(|(_, face)| face);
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
    let [name, other] = [lone, 1 - lone].map(|side| KEYS[4 + 2 * axis + side]);
    // The key of a face that is periodic by default appears nowhere in the case.
    let is_given = boundary.clone().entries()[4 + 2 * axis + lone].is_some();
    Err(Error::input(format!("{name} is {kind}, but the opposite face, {other}, is not"))
        .at(&sides[if is_given { lone } else { 1 - lone }].0)
        .with_remedy(format!("make both {kind}, or give each a value or a gradient")))
}

/// How each axis ends.
pub fn ends(boundary: &Boundary, dimensions: usize) -> Result<[Ends; 3]> {
    let mut keys = boundary.clone();
    let keys = keys.entries();
    let mut ends = [Ends::Periodic; 3];
    for axis in 0..3 {
        if axis < dimensions {
            ends[axis] = of_axis(boundary, axis)?;
        } else if let Some(index) =
            [1 + axis, 4 + 2 * axis, 5 + 2 * axis].into_iter().find(|&index| keys[index].is_some())
        {
            return Err(Error::input(format!("a grid in {dimensions}D has no {} axis", AXIS_NAMES[axis]))
                .at(format!("poisson.boundary.{}", KEYS[index]))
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
