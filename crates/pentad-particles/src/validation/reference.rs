//! Plain sums over all pairs and images, which share only the formulas with the engines.

use crate::bonded::{Family, Forces};
use crate::case::Case;
use crate::space::axes;
use crate::sums::TENSOR;
use pentad_core::particles::Configuration;
use std::collections::HashSet;

/// The forces of a configuration.
#[derive(Default)]
pub struct Reference {
    pub forces: Vec<[f64; 3]>,
    /// Whether a particle has a pair so near a cutoff that `f32` may put it on either side.
    pub is_borderline: Vec<bool>,
    /// The potential energy without a tail, and the sum of its terms' magnitudes.
    pub energy: [f64; 2],
    /// Σ r ⊗ F, and the sum of its terms' magnitudes.
    pub virial: ([f64; 6], f64),
}

fn squared(d: [f64; 3]) -> f64 {
    d[0] * d[0] + d[1] * d[1] + d[2] * d[2]
}

/// The pairs that are at most so many bonds apart, in both orders.
fn within_bonds(state: &Configuration, depth: u32) -> HashSet<[usize; 2]> {
    let mut partners = vec![Vec::new(); state.len()];
    for &[a, b] in &state.bonds.members {
        partners[a as usize].push(b as usize);
        partners[b as usize].push(a as usize);
    }
    let mut pairs: HashSet<_> = (0..state.len()).map(|index| [index; 2]).collect();
    for _ in 0..depth {
        let further: Vec<_> =
            pairs.iter().flat_map(|&[a, b]| partners[b].iter().map(move |&c| [a, c])).collect();
        pairs.extend(further);
    }
    pairs
}

impl Reference {
    pub fn new(case: &Case, state: &Configuration) -> Self {
        let (count, model) = (state.len(), &case.model);
        let mut sums =
            Self { forces: vec![[0.0; 3]; count], is_borderline: vec![false; count], ..Self::default() };
        let (sides, cutoff) = (state.bounds.map_or([1.0; 3], |bounds| bounds.size()), model.pairs.cutoff());
        let along = |a: usize, b: usize, axis: usize| {
            let d = state.positions[a][axis] - state.positions[b][axis];
            if case.start.periodic[axis] && d.abs() > sides[axis] / 2.0 {
                d - sides[axis].copysign(d)
            } else {
                d
            }
        };
        let nearest = |a: u32, b: u32| axes(|axis| along(a as usize, b as usize, axis));
        let depth = if case.settings.exclude_bonded == Some(true) {
            case.settings.exclusion_depth.unwrap_or(1)
        } else {
            0
        };
        let excluded = within_bonds(state, depth);
        let [nx, ny, nz] =
            axes(|axis| if case.start.periodic[axis] { (cutoff / sides[axis] + 0.5) as i32 } else { 0 });
        let images: Vec<_> = (-nx..=nx)
            .flat_map(|x| (-ny..=ny).flat_map(move |y| (-nz..=nz).map(move |z| [x, y, z])))
            .collect();
        let far = 1.001 * cutoff;
        for (a, b) in (0..count).flat_map(|a| (a..count).map(move |b| (a, b))) {
            if (0..3).rev().any(|axis| along(a, b, axis).abs() > far) {
                continue;
            }
            for image in &images {
                let d = axes(|axis| along(a, b, axis) + f64::from(image[axis]) * sides[axis]);
                if squared(d) > far * far || (*image == [0; 3] && excluded.contains(&[a, b])) {
                    continue;
                }
                let pair = state.types[a] as usize * model.pairs.types + state.types[b] as usize;
                if model
                    .pairs
                    .terms
                    .iter()
                    .any(|term| (term.coefficients[pair][0] / squared(d) - 1.0).abs() < 2e-6)
                {
                    (sums.is_borderline[a], sums.is_borderline[b]) = (true, true);
                }
                // A particle meets each of its own images from both sides.
                let weight = if a == b { 0.5 } else { 1.0 };
                let [force_over_r, energy] =
                    model.pairs.between(state.types[a], state.types[b], squared(d)).map(|part| weight * part);
                sums.add(a as u32, b as u32, d, d.map(|d| force_over_r * d), energy);
            }
        }
        let mut add_term = |family: Family, members: &[u32], kind: u32| {
            let ends = [&members[..1], &members[2..]].concat();
            let arms = Vec::from_iter(ends.iter().map(|&end| nearest(end, members[1])));
            let Forces { factor, on_arms, mut energy } = model.bonded.forces(family, kind, &arms);
            for ((end, arm), on) in ends.into_iter().zip(arms).zip(on_arms) {
                sums.add(end, members[1], arm, on.map(|part| factor * part), std::mem::take(&mut energy));
            }
        };
        let Configuration { bonds, angles, .. } = state;
        bonds.members.iter().zip(&bonds.types).for_each(|(of, &kind)| add_term(Family::Bond, of, kind));
        angles.members.iter().zip(&angles.types).for_each(|(of, &kind)| add_term(Family::Angle, of, kind));
        for (index, [x, y, z]) in state.positions.iter().copied().enumerate() {
            let time = state.step as f64 * case.dynamics.time_step;
            let variables = [x, y, z, time, f64::from(state.types[index] + 1), state.masses[index]];
            for (force, expression) in sums.forces[index].iter_mut().zip(model.external.iter().flatten()) {
                *force += expression.evaluate(&variables);
            }
        }
        sums
    }

    /// Adds a force on `a`, which lies at `d` from `b`, and its opposite on `b`.
    fn add(&mut self, a: u32, b: u32, d: [f64; 3], force: [f64; 3], energy: f64) {
        for (axis, component) in force.into_iter().enumerate() {
            self.forces[a as usize][axis] += component;
            self.forces[b as usize][axis] -= component;
        }
        self.energy = [self.energy[0] + energy, self.energy[1] + energy.abs()];
        self.virial.0.iter_mut().zip(TENSOR).for_each(|(sum, (i, j))| *sum += d[i] * force[j]);
        self.virial.1 += (squared(d) * squared(force)).sqrt();
    }
}
