//! What comes back along a link that a boundary cuts, written once for every back end.
//!
//! Link `q` of a cell is the one by which population `q` arrives. If it is cut, the cell gets back its
//! own opposite population, which is a resting wall half-way along the link. If it crosses an open face, it
//! brings what the nearest cell inside sent the same way, so the velocity and the stress have no gradient
//! across the face. At a slip face it brings what that cell sent in the mirrored direction. The rules here amend those. Each result is rounded to the type of storage.

use crate::collision::{Site, moments};
use crate::lattice::{C, SOUND, directions, shell};
use crate::settings::Lattice;
use pentad_core::number::Real;

/// The population of open link `q` when the density at the face is raised by `density`, and so that of the
/// ghost cell beyond it by twice as much.
///
/// A face takes off the cell's own excess of density in this way, and adds that of its pressure.
#[inline(always)]
pub fn raised<R: Real>(lattice: Lattice, q: usize, population: R, density: R) -> R {
    population + density.lit(2.0 * lattice.weight(q)) * density
}

/// How an open face yields to sound. Its pressure p leaves the prescribed p₀ as
///
/// ∂p/∂t = ζ ρ c (∂u/∂t − U ∇·v) − K (p − p₀),
///
/// where u is the outward velocity and ∇·v the divergence along the face. With ζ = 1 this is the characteristic
/// condition of Poinsot and Lele, J. Comput. Phys. 101 (1992) 104. The term in U cancels the change of u that a
/// vortex brings as it is carried out, and sums to zero over the face.
#[derive(Clone, Copy, Debug)]
pub struct Absorber {
    /// The face.
    pub face: usize,
    /// ζ, the impedance as a share of that of sound.
    pub impedance: f64,
    /// K, in lattice units.
    pub relaxation: f64,
    /// U, in lattice units.
    pub convection: f64,
}

impl Absorber {
    /// ζ/c, with the sign of the outward normal.
    fn slope(&self) -> f64 {
        self.impedance / SOUND * if self.face % 2 == 1 { 1.0 } else { -1.0 }
    }

    /// The amplitude of the wave that enters at a cell with these populations. Between those that a cell sent and
    /// those that arrive, the populations along the face differ by 6 w times the flux that converges on it.
    #[inline(always)]
    pub fn wave<R: Real>(&self, lattice: Lattice, f: &impl Site<R>) -> R {
        let ((excess, j), axis) = (moments(lattice, f), self.face / 2);
        let wave = excess - excess.lit(self.slope()) * j[axis];
        if self.convection == 0.0 {
            return wave;
        }
        let factor = excess.lit(self.slope().abs() * self.convection / (6.0 * lattice.weight(1)));
        let along = (1..lattice.velocities()).filter(|&q| shell(q) == 1 && C[q][axis] == 0);
        along.fold(wave, |wave, q| wave - factor * f.get(q))
    }

    /// The factor of [`density`](Self::density) for a cell with these open links.
    pub fn gain(&self, lattice: Lattice, open: u32) -> f64 {
        let mass: f64 = directions(open).map(|q| 2.0 * lattice.weight(q)).sum();
        1.0 / (self.relaxation + (1.0 + self.slope().abs()) * mass)
    }

    /// How far the face's density is to be [`raised`] above the prescribed one, from the [`wave`](Self::wave) of
    /// what the cell sent out in the last step, and the populations that arrive under the prescribed one.
    #[inline(always)]
    pub fn density<R: Real>(&self, lattice: Lattice, gain: R, sent: R, f: &impl Site<R>, force: [R; 3]) -> R {
        gain * (sent - self.wave(lattice, f) + gain.lit(self.slope()) * force[self.face / 2])
    }
}

/// What a face's velocity adds to link `q`, per unit of each component: 6 w c.
pub fn velocity_factors(lattice: Lattice, q: usize) -> [f64; 3] {
    crate::lattice::C[q].map(|c| 6.0 * lattice.weight(q) * f64::from(c))
}

/// What an open face's pressure adds to link `q`, per unit of pressure: 2 w / c_s².
pub fn pressure_factor(lattice: Lattice, q: usize) -> f64 {
    6.0 * lattice.weight(q)
}

/// The coefficient of [`curved`] for a wall at this fraction of the link from the cell's centre.
pub fn curved_coefficient(fraction: f64) -> f64 {
    (1.0 - 2.0 * fraction) / (1.0 + 2.0 * fraction)
}

/// Central linear interpolation, of Ginzburg, Verhaeghe and d'Humières, Commun. Comput. Phys. 3 (2008) 427.
/// With TRT it leaves a steady flow independent of the viscosity.
///
/// `towards` and `away` are the cell's own populations that left towards the wall and away from
/// it, and `following` is the one that follows `towards` from the next cell.
#[inline(always)]
pub fn curved<R: Real>(coefficient: R, towards: R, away: R, following: R) -> R {
    towards + coefficient * (following - away)
}

/// A cell's population at rest, less the mass that a [`curved`] wall made by sending `back` for `towards`.
#[inline(always)]
pub fn conserving<R: Real>(rest: R, towards: R, back: R) -> R {
    rest - (back - towards)
}

/// The velocity of a rigid body at an arm from its centre, from its velocity and its angular velocity.
#[inline(always)]
pub fn wall_velocity<R: Real>([u, v, w, a, b, c]: [R; 6], [x, y, z]: [R; 3]) -> [R; 3] {
    [u + (b * z - c * y), v + (c * x - a * z), w + (a * y - b * x)]
}

/// The mass that link `q` brings from a body with this velocity, 6 w c·u. A rigid body has the same c·u all along a link, so
/// the velocity may be that at the cell, and the sum over a closed wall is 0.
#[inline(always)]
pub fn dragged<R: Real>(lattice: Lattice, q: usize, velocity: [R; 3]) -> R {
    let along = (0..3).fold(velocity[0].lit(0.0), |sum, axis| match C[q][axis] {
        0 => sum,
        1 => sum + velocity[axis],
        _ => sum - velocity[axis],
    });
    along.lit(6.0 * lattice.weight(q)) * along
}

/// What a moving wall sends back in place of what a `resting` one with this [`curved`] coefficient would. The cell is to gain
/// only the [`dragged`] mass, so a fluid that moves with the body is left as it is.
#[inline(always)]
pub fn moving<R: Real>(coefficient: R, resting: R, dragged: R) -> R {
    resting + (dragged + coefficient * dragged)
}
