//! A family with four members, which only the tests have.

use super::{FamilyFormula, Forces, OfArms, cross, dot};
use pentad_core::number::Real;

/// U = ½kV² for the triple product V of the three bonds, which keeps them in a plane.
pub struct Torsion;

impl FamilyFormula for Torsion {
    const MEMBERS: usize = 4;
    const ROW: usize = 4;

    #[inline(always)]
    fn forces<R: Real>(&[a, b, c]: &OfArms<R>, coefficients: &[R], _: u32) -> Forces<R> {
        let (k, volume) = (coefficients[0], dot(a, cross(b, c)));
        let on_arms = [cross(b, c), cross(c, a), cross(a, b)];
        Forces { factor: -(k * volume), on_arms, energy: k.lit(0.5) * k * volume * volume }
    }
}

#[cfg(test)]
mod tests {
    use crate::bonded::Family;
    use crate::case::{Topology, along_chains};
    use crate::settings::Cosine;
    use crate::validation::scenes::kremer_grest;
    use crate::validation::{Trial, largest_difference};
    use pentad_core::backend::{Backend, Device};
    use pentad_core::communicator::{Communicator, on_thread_ranks};
    use pentad_core::solver::Precision::F64;

    const STIFFNESS: f64 = 7.0;

    /// The positions, the forces and the energies after some steps of chains with torsions.
    fn outcome(backend: &Backend, ranks: Communicator) -> (Vec<f64>, Trial) {
        let settings = kremer_grest([6, 5, 8], 5).angle(Cosine::new(1));
        let mut case = Trial::case(&settings, F64, &ranks).unwrap();
        case.model.bonded.0[Family::Torsion as usize] = vec![STIFFNESS, 0.0, 0.0, 0.0];
        case.topology = Topology::new(&case.start, &case.model.bonded, 0, &ranks).unwrap();
        case.model.most_bonded_terms = case.topology.most();
        let mut trial = Trial::of(backend, case, ranks).unwrap();
        trial.advance(40).unwrap();
        let mut numbers = ["position", "force"].map(|name| trial.array(name).unwrap()).concat();
        numbers.extend(["potential_energy", "pressure_xy"].map(|name| trial.value(name).unwrap()));
        (numbers, trial)
    }

    #[test]
    fn four_members_feel_the_gradient_of_their_energy() {
        let (_, mut trial) = outcome(&Backend::open(Device::Cpu, Some(1)).unwrap(), Communicator::default());
        let state = trial.configuration().unwrap();
        let sides = state.bounds.unwrap().size();
        let of_term = |members: &[u32; 4]| {
            let [u, v, w] = [0, 1, 2].map(|bond| {
                let [from, to] = [bond, bond + 1].map(|place| state.positions[members[place] as usize]);
                [0, 1, 2].map(|a| to[a] - from[a] - sides[a] * ((to[a] - from[a]) / sides[a]).round())
            });
            0.5 * STIFFNESS * super::dot(u, super::cross(v, w)).powi(2)
        };
        let wanted: f64 = along_chains(240, 5).members.iter().map(of_term).sum();
        let others: f64 = ["pair", "bond", "angle"]
            .map(|part| trial.value(&format!("{part}_energy")).unwrap())
            .iter()
            .sum();
        let found = trial.value("potential_energy").unwrap() - others;
        assert!(wanted > 1.0 && (found - wanted).abs() < 1e-9, "{found} is not {wanted}");

        let forces = trial.array("force").unwrap();
        for id in 0..5 {
            let mut moved_by = |shift: f64| {
                let moved = |particle: &mut crate::store::Particle| {
                    particle.position[1] += if particle.id == id { shift } else { 0.0 };
                };
                trial.solver.reload(moved).unwrap();
                trial.value("potential_energy").unwrap()
            };
            let [ahead, behind, _] = [1e-6, -2e-6, 1e-6].map(&mut moved_by);
            let (slope, force) = ((ahead - behind) / 2e-6, forces[3 * id as usize + 1]);
            // Energies of some thousands are rounded to 1e-12, and the slope to 1e-6.
            assert!((force + slope).abs() < 1e-4, "bead {id}: {force} against {slope}");
        }
    }

    #[pentad_emulator::test]
    fn ranks_and_a_gpu_agree_with_one_cpu() {
        let cpu = Backend::open(Device::Cpu, Some(1)).unwrap();
        let (wanted, _) = outcome(&cpu, Communicator::default());
        for (backend, ranks) in [(cpu, 3), (pentad_emulator::backend(), 1), (pentad_emulator::backend(), 3)] {
            let found = on_thread_ranks(ranks, |ranks| outcome(&backend, ranks).0);
            let apart = largest_difference(&found[0], &wanted);
            assert!(apart < 1e-8, "{ranks} ranks are {apart} apart");
        }
    }
}
