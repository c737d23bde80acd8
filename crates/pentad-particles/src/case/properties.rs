//! The values of each [`Property`](crate::property::Property).

use super::{Constants, Start};
use crate::property::PROPERTIES;

/// Where a property comes from. A restart asks the start again, so checkpoints do not hold it.
pub struct Definition {
    /// Kernels get it from `NAME_of(w, local_index)`.
    pub name: &'static str,
    /// That of the particle with an id and a type. Rank 0 is asked for a start that only it has read.
    pub initial: fn(&Start, u32, u32) -> f64,
    /// That of all particles, if they have the same. It is then never sorted, and a constant on a GPU. All ranks must agree.
    pub common: fn(&Start) -> Option<f64>,
}

/// One for each property, in their order.
pub const DEFINITIONS: [Definition; PROPERTIES] = [
    Definition {
        name: "mass",
        initial: |start, id, kind| start.mass(id, kind) * Constants::of(start.units).mass,
        common: |start| Some(start.common_mass()? * Constants::of(start.units).mass),
    },
    #[cfg(test)]
    Definition { name: "tag", initial: |_, id, _| f64::from(id) + 0.5, common: |_| None },
];

#[cfg(test)]
mod tests {
    use crate::property::Property;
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
