//! The energy and the walls' charges, where the case's own solve cannot give them.
//!
//! On the grid a point charge is a spline, whose energy depends on the spacing. So the energy is put together:
//! that of the point charges by Ewald's sum, that of the smooth source and the walls' gradients, the point
//! charges times the potential of those, and that of the walls' values. The field of the last is orthogonal
//! to the rest, whose potential vanishes on those walls.

use super::PoissonSolver;
use super::survey::Summary;
use crate::balance::Balance;
use crate::case::Case;
use crate::case::jumps::Jumps;
use crate::coulomb;
use crate::problem::Wall;
use crate::settings::Kernel;
use pentad_core::domain::Domain;
use pentad_core::number::Float;
use pentad_core::{Result, Warning};
use std::sync::Arc;

/// What replaces the numbers of a case's own solve. NaN stands for an infinite result.
#[derive(Clone, Debug, Default)]
pub struct Corrections {
    energy: Option<f64>,
    wall_charges: Option<[[f64; 2]; 3]>,
    /// What is added to the charge of each wall.
    induced: [[f64; 2]; 3],
    /// Why the energy is missing, if the point charges are the cause.
    pub warning: Option<Warning>,
}

impl Corrections {
    /// Solves the parts of a case one after another, each in no more memory than the whole. All ranks must call it.
    pub fn new<T: Float>(case: &Case, jumps: &Jumps, domain: &Domain) -> Result<Self> {
        // No number that is taken from a part depends on its balance.
        let solver = |part: Case| PoissonSolver::<T>::plain(Arc::new(part), Balance::default(), domain);
        let by_differences = |mut part: Case| {
            part.problem.kernel = Kernel::Fd2;
            solver(part)?.summary()
        };
        let (charges, mut corrections) = (&case.cloud.charges, Self::default());
        let is_spectral = case.problem.kernel == Kernel::Spectral;
        if jumps.reason.is_some() {
            corrections.energy = Some(f64::NAN);
        } else if !charges.is_empty() || is_spectral && case.has_nonzero(Wall::Value) {
            let sum = coulomb::energy(&case.problem, charges, domain)?;
            let mut energy = *sum.as_ref().unwrap_or(&f64::NAN);
            if !case.source.is_zero() || case.has_nonzero(Wall::Gradient) {
                energy += solver(case.smooth_part(Wall::Value))?
                    .survey(|survey| Ok(survey.summary()?.energy + survey.energy_of(charges)?))?;
            }
            if case.has_nonzero(Wall::Value) {
                let mut part = case.smooth_part(Wall::Gradient);
                part.source.clear();
                energy += by_differences(part)?.energy;
            }
            (corrections.energy, corrections.warning) = (Some(energy), sum.err());
        }
        // Only the seven-point equation makes the differences at a wall its flux.
        if is_spectral && case.problem.walls().any(|(.., wall)| wall == Wall::Value) {
            corrections.wall_charges = Some(by_differences(case.clone())?.wall_charges);
        }
        let absorbed = case.cloud.absorbed();
        for (axis, side, _) in case.problem.walls().filter(|&(.., wall)| wall == Wall::Value) {
            corrections.induced[axis][side] =
                if jumps.at_edge[axis][side] { f64::NAN } else { -absorbed[axis][side] };
        }
        Ok(corrections)
    }

    /// The summary of the case, from that of its own solve.
    pub fn apply(&self, own: Summary) -> Summary {
        let charges = self.wall_charges.unwrap_or(own.wall_charges);
        let wall_charges =
            [0, 1, 2].map(|axis| [0, 1].map(|side| charges[axis][side] + self.induced[axis][side]));
        Summary { energy: self.energy.unwrap_or(own.energy), wall_charges, ..own }
    }
}
