//! The registry of the particles' columns.
//!
//! A [`Property`] is a number that a particle keeps for the whole run. Sorting, migration, ghosts, transfers to a GPU and
//! restarts all go through the list below, so a new one is one entry. What a run changes is in [`SAVED`].

use crate::case::{Constants, Start};
use crate::store::{Particle, Store};

/// Takes entries of `Variant: Definition;`.
macro_rules! properties {
    ($($(#[doc = $about:literal])* $(#[cfg($condition:meta)])? $name:ident: $definition:expr;)*) => {
        /// The place of a column among a particle's properties.
        #[derive(Clone, Copy)]
        pub enum Property {
            $($(#[doc = $about])* $(#[cfg($condition)])? $name,)*
        }

        pub const DEFINITIONS: [Definition; PROPERTIES] = [$($(#[cfg($condition)])? $definition),*];

        /// The number of properties.
        pub const PROPERTIES: usize = [$($(#[cfg($condition)])? Property::$name),*].len();
    };
}

properties! {
    /// In units of energy × (time/length)².
    Mass: Definition {
        name: "mass",
        initial: |start, id, kind| start.mass(id, kind) * Constants::of(start.units).mass,
        common: |start| Some(start.common_mass()? * Constants::of(start.units).mass),
    };
    /// A number that tells the tests whose it is.
    #[cfg(test)]
    Tag: Definition { name: "tag", initial: |_, id, _| f64::from(id) + 0.5, common: |_| None };
}

/// Where a property comes from. A restart asks the start again, so checkpoints do not hold it.
pub struct Definition {
    /// Kernels get it from `NAME_of(w, local_index)`.
    pub name: &'static str,
    /// That of the particle with an id and a type. Rank 0 is asked for a start that only it has read.
    pub initial: fn(&Start, u32, u32) -> f64,
    /// That of all particles, if they have the same. It is then never sorted, and a constant on a GPU. All ranks must agree.
    pub common: fn(&Start) -> Option<f64>,
}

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::validation::Trial;
    use crate::validation::scenes::{drift, flood};
    use pentad_core::backend::{Backend, Device};
    use pentad_core::communicator::on_thread_ranks;
    use pentad_core::solver::Precision::F32;

    /// Both scenes stream through the ranks' blocks, one with bonds and one without.
    fn assert_tags_follow_their_particles(backend: &Backend) {
        for scene in [flood(), drift().unwrap()] {
            on_thread_ranks(3, |ranks| {
                let [mut first, mut resumed] =
                    [(); 2].map(|()| Trial::on_rank(backend, &scene.settings, F32, ranks.clone()).unwrap());
                first.advance(20).unwrap();
                resumed.take_over(&mut first, true).unwrap();
                resumed.advance(12).unwrap();
                for mut trial in [first, resumed] {
                    let store = trial.solver.engine().store().unwrap();
                    let wanted = Vec::from_iter(store.id.iter().map(|&id| f64::from(id) + 0.5));
                    assert_eq!(store.properties[Property::Tag as usize], wanted);
                    assert!(store.owned == 0 || store.len() > store.owned, "{} has no ghosts", scene.name);
                }
            });
        }
    }

    #[test]
    fn a_property_follows_its_particle_and_its_ghosts() {
        assert_tags_follow_their_particles(&Backend::open(Device::Cpu, Some(1)).unwrap());
    }

    #[pentad_emulator::test]
    fn a_property_follows_them_on_a_gpu() {
        assert_tags_follow_their_particles(&pentad_emulator::backend());
    }
}
