//! What the motion of bodies adds to the forces on them. It does not depend on the flow, so the engines leave it out.

use crate::case::Case;
use crate::case::faces::Condition;
use crate::case::motion::TWIST;
use crate::case::survey::all_times;
use crate::engine::Problem;
use crate::lattice::{C, directions};
use crate::rules::{dragged, moving, wall_velocity};
use pentad_core::communicator::Communicator;
use pentad_core::shape::cross;
use pentad_core::{Error, Result};

/// The sums over a body's links: the force, the moment, and last the mass that the fluid gains.
const SUMS: usize = 7;

/// The mass, as a share of what the fastest link drags along, that is only rounding.
const ROUNDING: f64 = 1e-6;

/// For each body that moves, the sums that each part of its twist makes, over all ranks.
pub struct MovingWalls(Vec<[[f64; SUMS]; TWIST]>);

impl MovingWalls {
    /// Sums over the links. Fails if a body would fill or empty a closed domain. All ranks must call it.
    pub fn new(problem: &Problem, ranks: &Communicator) -> Result<Self> {
        let Problem { case, block, geometry, .. } = problem;
        let mut bodies = Vec::new();
        for (number, motion) in case.motions() {
            let mut sums = [[0.0; SUMS]; TWIST];
            for contact in &geometry.contacts[number] {
                let arm = motion.arm([0, 1, 2].map(|a| block.to_global(a, contact.cell[a] as usize) as f64));
                let record = &geometry.records[contact.record as usize];
                for (part, sums) in sums.iter_mut().enumerate() {
                    let velocity = wall_velocity(std::array::from_fn(|other| f64::from(other == part)), arm);
                    for q in directions(contact.links) {
                        let mass = dragged(problem.lattice(), q, velocity);
                        let force = C[q].map(|c| -f64::from(c) * moving(record.coefficient(q), 0.0, mass));
                        let terms =
                            force.into_iter().chain(cross(contact.arm.map(f64::from), force)).chain([mass]);
                        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
                    }
                }
            }
            bodies.push(sums);
        }
        if !bodies.is_empty() {
            ranks.sum(bodies.as_flattened_mut().as_flattened_mut())?;
        }
        let walls = Self(bodies);
        walls.check_mass(case).map(|()| walls)
    }

    /// Where a turning wall dips into another, its steps carry a little more fluid in than out, or less.
    fn check_mass(&self, case: &Case) -> Result<()> {
        if case.faces.iter().any(Condition::is_open) {
            return Ok(());
        }
        let bodies = || case.motions().zip(&self.0).map(|((_, motion), sums)| (motion, sums));
        for time in all_times().take(if case.is_timed() { usize::MAX } else { 1 }) {
            let gains = bodies().map(|(motion, sums)| {
                let gain: f64 =
                    motion.twist(time).iter().zip(sums).map(|(part, sums)| part * sums[SUMS - 1]).sum();
                (motion, gain)
            });
            let gains = Vec::from_iter(gains);
            let total = gains.iter().map(|(_, gain)| gain).sum::<f64>().abs();
            let worst = gains.into_iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
            if let Some((motion, _)) = worst.filter(|(motion, _)| {
                total > ROUNDING * case.top_speed && total > ROUNDING * motion.speed(time)
            }) {
                return Err(Error::input("would fill or empty the closed domain, since the body's wall runs into a face or another body")
                    .at(&motion.key)
                    .with_remedy("leave a gap of two cells between them, or make one face { pressure = 0 }"));
            }
        }
        Ok(())
    }

    /// Adds the force and the moment in the step that follows state `step` to the sums of all bodies, whose unit of density is `unit`.
    pub fn add_loads(&self, case: &Case, step: u64, unit: f64, loads: &mut [[f64; 6]]) {
        let (time, scale) = (case.time(step) + case.units.time / 2.0, unit / case.units.velocity());
        for ((number, motion), sums) in case.motions().zip(&self.0) {
            for (part, sums) in motion.twist(time).into_iter().zip(sums) {
                loads[number].iter_mut().zip(sums).for_each(|(load, sum)| *load += scale * part * sum);
            }
        }
    }
}
