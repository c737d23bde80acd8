//! The faces of the domain.

use super::quantity::{Quantity, Resolver};
use crate::lattice::directions;
use crate::settings::{Boundary, Face, Lattice};
use pentad_core::boundary::face_key;
use pentad_core::{Error, Result};

/// What holds at a face.
#[derive(Clone, Debug)]
pub enum Condition {
    /// Nothing: the axis wraps.
    Periodic,
    /// A wall at rest.
    Wall,
    /// A wall that slides with this velocity.
    MovingWall([Quantity; 3]),
    /// A wall without shear, which reflects populations as a mirror does.
    Slip,
    /// An inlet or outlet with this velocity.
    Velocity([Quantity; 3]),
    /// An outlet or inlet at this pressure.
    Pressure(Quantity),
    /// An open end that lets sound and vortices leave, at a mean pressure of 0.
    Outflow,
}

impl Condition {
    /// Whether it lets through whatever flux arrives.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Pressure(_) | Self::Outflow)
    }

    /// Whether it lets nothing through.
    pub fn is_impermeable(&self) -> bool {
        matches!(self, Self::Wall | Self::MovingWall(_) | Self::Slip)
    }

    /// The values that it prescribes.
    pub fn values(&self) -> &[Quantity] {
        match self {
            Self::Periodic | Self::Wall | Self::Slip | Self::Outflow => &[],
            Self::MovingWall(velocity) | Self::Velocity(velocity) => velocity,
            Self::Pressure(pressure) => std::slice::from_ref(pressure),
        }
    }
}

/// The conditions at the six faces: the lower and the upper one of each of the solver's axes.
pub type Faces = [Condition; 6];

/// The setting that decides a face of the case's axis, and its key.
fn setting(boundary: &Boundary, axis: usize, side: usize) -> (String, &Face) {
    let (key, face) = boundary.face(axis, side);
    (format!("fluid.boundary.{key}"), face)
}

/// Which of the solver's axes wrap.
pub fn periodic_axes(boundary: &Boundary, lattice: Lattice) -> Result<[bool; 3]> {
    if let Some(name) = boundary.key_along(2).filter(|_| lattice.dimensions() == 2) {
        return Err(Error::input(format!("{lattice:?} has no z axis"))
            .at(format!("fluid.boundary.{name}"))
            .with_remedy("remove this key, or choose a 3D lattice"));
    }
    let mut periodic = [true; 3];
    for (index, &axis) in lattice.axes().iter().enumerate() {
        let sides = [0, 1].map(|side| setting(boundary, index, side));
        let wraps = sides.each_ref().map(|(_, face)| **face == Face::Periodic);
        if wraps[0] != wraps[1] {
            let other = face_key(index, usize::from(wraps[1]));
            return Err(Error::input(format!(
                "closes this face, but the opposite one, {other}, is periodic"
            ))
            .at(&sides[usize::from(wraps[0])].0)
            .with_remedy(format!(
                "give {other} a wall, \"slip\", a velocity, a pressure or \"outflow\" too"
            )));
        }
        periodic[axis] = wraps[0];
    }
    Ok(periodic)
}

/// The conditions that the settings describe.
pub fn resolve(boundary: &Boundary, resolver: Resolver<'_>) -> Result<Faces> {
    let mut faces = [const { Condition::Periodic }; 6];
    for (index, &axis) in resolver.frame.lattice.axes().iter().enumerate() {
        let resolver = Resolver { across: Some(axis), ..resolver };
        for side in 0..2 {
            let (key, face) = setting(boundary, index, side);
            faces[2 * axis + side] = match face {
                Face::Periodic => Condition::Periodic,
                Face::Slip => Condition::Slip,
                Face::Outflow => Condition::Outflow,
                Face::Wall { velocity } => {
                    let velocity = resolver.vector(&format!("{key}.wall.velocity"), velocity.as_ref())?;
                    if velocity.iter().all(Quantity::is_zero) {
                        Condition::Wall
                    } else {
                        Condition::MovingWall(velocity)
                    }
                }
                Face::Velocity(velocity) => {
                    Condition::Velocity(resolver.vector(&format!("{key}.velocity"), Some(velocity))?)
                }
                Face::Pressure(pressure) => {
                    Condition::Pressure(resolver.scalar(&format!("{key}.pressure"), pressure)?)
                }
            };
        }
    }
    Ok(faces)
}

/// The key of the first slip face, if there is one.
pub fn first_slip(boundary: &Boundary, lattice: Lattice) -> Option<String> {
    let mut settings = (0..2 * lattice.dimensions()).map(|face| setting(boundary, face / 2, face % 2));
    settings.find(|(_, face)| **face == Face::Slip).map(|(key, _)| key)
}

/// Whether any face prescribes a flow through it.
pub fn has_inlet(faces: &Faces) -> bool {
    faces.iter().any(|face| matches!(face, Condition::Velocity(_)))
}

/// The face that a link belongs to when it leaves through all whose bits are set, or `None` for a resting wall.
///
/// At an edge or a corner a resting wall wins, and two moving walls count as one at rest. Otherwise an
/// inlet comes before a moving wall and that before an open face, which keeps a uniform stream uniform. A slip face
/// comes last, since the mirror image of the other face goes on beyond it.
pub fn owner(faces: &Faces, crossed: u32) -> Option<usize> {
    let rank = |face: &usize| match faces[*face] {
        Condition::Wall | Condition::Periodic => 0,
        Condition::Velocity(_) => 1,
        Condition::MovingWall(_) => 2,
        Condition::Pressure(_) => 3,
        Condition::Outflow => 4,
        Condition::Slip => 5,
    };
    let moving = directions(crossed).filter(|face| rank(face) == 2).count();
    directions(crossed).min_by_key(rank).filter(|face| rank(face) != 0 && (rank(face) != 2 || moving == 1))
}
