//! The formulas of the temperature, written once for every back end.
//!
//! A cell's temperature follows ∂T/∂t + j·∇T = ∇·(κ∇T) + s, with j the mass flux over the reference density. Each face carries the
//! difference between its own temperature and the cell's, so a uniform temperature stays so in any flow. Heun's method takes the steps.

use crate::collision::{Site, eddy_viscosity};
use crate::lattice::Lattice;
use pentad_core::number::Real;

#[inline(always)]
fn least<R: Real>(a: R, b: R) -> R {
    R::select(a.less(b), a, b)
}

#[inline(always)]
fn positive_part<R: Real>(value: R) -> R {
    R::select(value.less(value.lit(0.0)), value.lit(0.0), value)
}

/// The heat that a face carries beyond that of the cell upwind, from the differences across the face and across the two beside it.
///
/// The interpolation is of third order and biased upwind, or central where a wall closes the face upwind. The limiter is that of Koren
/// (Notes Numer. Fluid Mech. 45, 117), but allows as much more as conduction across the face makes up for.
#[inline(always)]
fn beyond_upwind<R: Real>(flow: R, diffusivity: R, [before, across, after]: [R; 3], open: [R::Mask; 2]) -> R {
    let (rises, sign, speed) = (flow.lit(0.0).less(flow), flow.lit(1.0).copysign(across), flow.abs());
    let (own, upwind) = (across.abs(), sign * R::select(rises, before, after));
    let slope = R::select((rises & open[0]) | (!rises & open[1]), upwind, own);
    let smooth = speed * least(own, own * own.lit(1.0 / 3.0) + slope * own.lit(1.0 / 6.0));
    sign * positive_part(least(smooth, speed * positive_part(upwind) + diffusivity * own))
}

/// The heat that the middle one of five cells in a line gains from its two neighbours.
///
/// `open` tells which of the four faces between them no wall closes. The mass fluxes are those through the inner two,
/// and any eddy diffusivities those of the middle three cells.
#[inline(always)]
pub fn exchange<R: Real>(
    values: [R; 5],
    open: [R::Mask; 4],
    [lower_flow, upper_flow]: [R; 2],
    diffusivity: R,
    eddies: Option<[R; 3]>,
) -> R {
    let (zero, half) = (diffusivity.lit(0.0), diffusivity.lit(0.5));
    let [far_below, below, above, far_above] = [
        R::select(open[0], values[1] - values[0], zero),
        R::select(open[1], values[2] - values[1], zero),
        R::select(open[2], values[3] - values[2], zero),
        R::select(open[3], values[4] - values[3], zero),
    ];
    let entering = beyond_upwind(lower_flow, diffusivity, [far_below, below, above], [open[0], open[2]]);
    let leaving = beyond_upwind(upper_flow, diffusivity, [below, above, far_above], [open[1], open[3]]);
    let (from_below, from_above) =
        (diffusivity + positive_part(lower_flow), diffusivity + positive_part(-upper_flow));
    let gained = (entering - leaving) + (from_above * above - from_below * below);
    match eddies {
        Some([a, b, c]) => gained + half * ((b + c) * above - (a + b) * below),
        None => gained,
    }
}

/// The mass flux through a face of the domain, which is what leaves the cell there without divergence.
///
/// The cell's `own` fluxes along that axis are 0 at the face itself. `spreading` leaves it along the other axes.
#[inline(always)]
pub fn through_end<R: Real>(is_upper: R::Mask, [lower, upper]: [R; 2], spreading: R) -> R {
    R::select(is_upper, lower - spreading, upper + spreading)
}

/// A wall's value at some `progress` between two times.
#[inline(always)]
pub fn between<R: Real>([first, last]: [R; 2], progress: R) -> R {
    first + progress * (last - first)
}

/// The heat that a cell gains through a link with this [`HeatLink`](super::walls::HeatLink)'s numbers, from a surface with this value.
#[inline(always)]
pub fn gain<R: Real>([conductance, area, inward]: [R; 3], surface: R, own: R, flow: R) -> R {
    (conductance + positive_part(inward * flow)) * (surface - own) + area * surface
}

/// The share of its heat that a cell takes up, if its conductances sum to `stiffness`.
///
/// A wall may pass close to a cell's centre, and the cell would then overshoot. So it follows the wall within one step and no
/// faster, and the wall withholds the rest. No steady state depends on this.
#[inline(always)]
pub fn damping<R: Real>(stiffness: R, duration: R) -> R {
    let (one, demand) = (duration.lit(1.0), stiffness * duration);
    one / R::select(demand.less(one), one, demand)
}

/// The first stage: the predicted temperature, and the remainder with this stage's half of the change.
#[inline(always)]
pub fn predict<R: Real>([value, remainder]: [R; 2], rate: R, duration: R) -> [R; 2] {
    let change = duration * rate;
    [value + change, remainder + change.lit(0.5) * change]
}

/// The second stage: the new temperature and its remainder. As in Kahan's sum, no change is too small to count.
#[inline(always)]
pub fn correct<R: Real>([value, remainder]: [R; 2], rate: R, duration: R) -> [R; 2] {
    let change = remainder + rate.lit(0.5) * (duration * rate);
    let sum = value + change;
    [sum, change - (sum - value)]
}

/// The equal parts of a step of this duration in which no new extreme can arise, below a speed and with the two [diffusivities](crate::case::Case::diffusivities).
pub fn substeps(lattice: Lattice, duration: u64, speed: f64, [own, eddies]: [f64; 2]) -> u64 {
    let dimensions = lattice.dimensions() as f64;
    let rate = 2.0 * dimensions.sqrt() * speed + (2.0 * dimensions + 1.0) * (own + eddies);
    ((duration as f64 * rate).ceil() as u64).max(1)
}

/// The constants of an eddy diffusivity.
#[derive(Clone, Copy, Debug)]
pub struct Eddies {
    pub smagorinsky: f64,
    /// The fluid's own viscosity. Only what the eddies add to it counts.
    pub viscosity: f64,
    pub prandtl: f64,
    pub most: f64,
}

/// The mass flux through a face, with its [share](super::shares) of one more link, whose ends have sent these populations.
#[inline(always)]
pub fn with_link<R: Real>(flux: R, share: R, forth: R, back: R) -> R {
    flux + share * (forth - back)
}

/// The eddy diffusivity of a cell that has just collided under `force`.
#[inline(always)]
pub fn eddy_diffusivity<R: Real>(
    lattice: Lattice,
    unit: f64,
    eddies: &Eddies,
    force: [R; 3],
    f: &impl Site<R>,
) -> R {
    let viscosity = eddy_viscosity(lattice, unit, eddies.smagorinsky, force, f);
    let added = positive_part(viscosity - viscosity.lit(eddies.viscosity));
    least(added * added.lit(1.0 / eddies.prandtl), added.lit(eddies.most))
}

/// Boussinesq's force on a cell, from one of the [`buoyancies`](super::buoyancies).
#[inline(always)]
pub fn buoyant_force<R: Real>([constant, factor]: [f64; 2], value: R) -> R {
    value.lit(constant) + value.lit(factor) * value
}
