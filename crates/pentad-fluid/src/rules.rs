//! What comes back along a link that a boundary cuts, written once for every back end.
//!
//! Link `q` of a cell is the one by which population `q` arrives. If it is cut, the cell gets back its
//! own opposite population, which is a resting wall half-way along the link. The rules here amend
//! that. Each result is rounded to the type of storage.

use crate::collision::{Rates, Site, along, moments};
use crate::lattice::opposite;
use crate::settings::Lattice;
use pentad_core::number::Real;

/// The Reynolds numbers of one cell between which an open face starts and completes its damping.
///
/// Plain anti-bounce-back is linearly unstable from about 10, where it feeds the stress back into
/// the flow. Damping acts like a viscous layer, so slower flows, which it would disturb, get none.
const DAMPED: [f64; 2] = [5.0, 9.0];

/// The flow in a cell at an open face, from its own populations after the last collision.
pub struct OpenCell<R> {
    lattice: Lattice,
    excess: R,
    momentum: [R; 3],
    level: R,
    curve: R,
    /// The share of the even part out of equilibrium that is not sent back.
    damping: R,
}

impl<R: Real> OpenCell<R> {
    /// Takes the moments of the cell's `own` populations.
    #[inline(always)]
    pub fn new(lattice: Lattice, unit: f64, rates: &Rates<R>, own: &impl Site<R>) -> Self {
        let (excess, j) = moments(lattice, own);
        let k = |value: f64| excess.lit(value);
        let (inverse, square) = ((k(unit) + excess).reciprocal(), j[0] * j[0] + j[1] * j[1] + j[2] * j[2]);
        let [start, end] = DAMPED.map(|reynolds| reynolds * reynolds);
        let fluidity = inverse * rates.fluidity();
        let share = (square * fluidity * fluidity - k(start)) * k(1.0 / (end - start));
        let damping = R::select(share.less(k(0.0)), k(0.0), R::select(k(1.0).less(share), k(1.0), share));
        Self {
            lattice,
            excess,
            momentum: j,
            level: k(-1.5) * inverse * square,
            curve: k(4.5) * inverse,
            damping,
        }
    }

    /// Anti-bounce-back at zero pressure: twice the even equilibrium, less the population that left.
    #[inline(always)]
    pub fn incoming(&self, q: usize, own: &impl Site<R>) -> R {
        let (flux, left) = (along(q, self.momentum), own.get(opposite(q)));
        let (weight, even) = (flux.lit(self.lattice.weight(q)), self.level + self.curve * flux * flux);
        let stress = flux.lit(0.5) * (own.get(q) + left) - weight * (self.excess + even);
        (weight + weight) * even - left + self.damping * stress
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
