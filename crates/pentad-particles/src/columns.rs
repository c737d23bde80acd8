//! The particles' columns that a run changes, and that a checkpoint therefore holds.

use crate::store::{Particle, Store};

/// An array of a checkpoint.
pub struct Saved {
    pub name: &'static str,
    /// Whether it has a number for each axis, and not only the first.
    pub is_vector: bool,
    /// The row of the particle at a sorted index.
    pub get: fn(&Store, usize) -> [f64; 3],
    pub set: fn(&mut Particle, [f64; 3]),
}

impl Saved {
    const fn vector(
        name: &'static str,
        get: fn(&Store, usize) -> [f64; 3],
        set: fn(&mut Particle, [f64; 3]),
    ) -> Self {
        Self { name, is_vector: true, get, set }
    }
}

/// The velocities without their pending kick.
pub const OPEN_VELOCITY: &str = "open_velocity";

/// The columns that change in a run, under the names that the checkpoint format has for them.
pub const SAVED: [Saved; 7] = [
    Saved::vector("coordinate", |store, at| store.position[at], |to, row| to.position = row),
    Saved::vector("anchor", |store, at| store.reference_position[at], |to, row| to.reference_position = row),
    Saved::vector(OPEN_VELOCITY, |store, at| store.velocity[at], |to, row| to.velocity = row),
    Saved::vector(
        "travel",
        |store, at| store.get(at).unwrapped_path.offset,
        |to, row| to.unwrapped_path.offset = row,
    ),
    Saved::vector(
        "origin",
        |store, at| store.get(at).unwrapped_path.origin,
        |to, row| to.unwrapped_path.origin = row,
    ),
    Saved::vector(
        "image",
        |store, at| store.get(at).unwrapped_path.image.map(f64::from),
        |to, row| to.unwrapped_path.image = row.map(|crossings| crossings as i32),
    ),
    Saved {
        name: "path",
        is_vector: false,
        get: |store, at| [store.get(at).path_length; 3],
        set: |to, row| to.path_length = row[0],
    },
];
