//! The one place where a case's units become the lattice's.

use super::frame::{Frame, positive};
use crate::lattice::SOUND;
use crate::settings::{Collision, Fluid};
use pentad_core::report::significant;
use pentad_core::{Error, Result};

/// The highest Mach number of the default time step.
pub const DEFAULT_MACH: f64 = 0.1;

/// The magic parameter at which bounce-back puts a straight wall exactly half-way along its links.
pub const DEFAULT_MAGIC: f64 = 3.0 / 16.0;

/// The Reynolds numbers of one cell from which the default magic parameter falls, at the earliest and at the latest.
///
/// Faces are unstable from about 10. Before that, an inlet's profile overshoots by about Λ times that number over its
/// width in cells, so the fall begins at this number for each cell of that width.
const FALLING: [f64; 2] = [1.5, 5.0];
const FALLING_PER_CELL: f64 = 0.075;

/// What one lattice unit is in the case's units.
#[derive(Clone, Copy, Debug)]
pub struct Units {
    /// The side of a cell.
    pub length: f64,
    /// The time step.
    pub time: f64,
    /// The reference density.
    pub density: f64,
    /// The number of dimensions.
    dimensions: i32,
}

impl Units {
    /// The unit of velocity.
    pub fn velocity(&self) -> f64 {
        self.length / self.time
    }

    /// The unit of kinematic viscosity.
    pub fn viscosity(&self) -> f64 {
        self.length * self.velocity()
    }

    /// The unit of pressure.
    pub fn pressure(&self) -> f64 {
        self.density * self.velocity().powi(2)
    }

    /// The unit of force per volume.
    pub fn force_density(&self) -> f64 {
        self.pressure() / self.length
    }

    /// The unit of area, which is a length in 2D.
    pub fn area(&self) -> f64 {
        self.length.powi(self.dimensions - 1)
    }

    /// The unit of force, which is per unit of depth in 2D.
    pub fn force(&self) -> f64 {
        self.pressure() * self.area()
    }

    /// The unit of mass, which is per unit of depth in 2D.
    pub fn mass(&self) -> f64 {
        self.density * self.area() * self.length
    }

    /// The Mach number of a speed of the case.
    pub fn mach(&self, speed: f64) -> f64 {
        speed / self.velocity() / SOUND
    }
}

/// The kinematic viscosity in lattice units at a relaxation rate.
pub fn lattice_viscosity(omega: f64) -> f64 {
    (1.0 / omega - 0.5) / 3.0
}

fn clash(key: &str, other: &str, reason: &str) -> Error {
    Error::input(format!("cannot be given together with {other}: {reason}"))
        .at(key)
        .with_remedy("remove one of them")
}

/// Fixes the time step of a case in physical units, by the Mach number of its reference velocity `speed` or else by
/// omega, so that the lattice has this speed of sound.
pub fn set_sound(fluid: &mut Fluid, frame: &Frame, speed: Option<f64>, sound: f64) {
    // A few digits make the case's file easier to read, and the result the same on every system.
    let short = |value: f64, digits| significant(value, digits).parse().unwrap_or(value);
    match speed {
        Some(speed) => fluid.mach = Some(short(speed / sound, 3)),
        None => {
            let viscosity = fluid.viscosity.unwrap_or(0.0) * SOUND / (sound * frame.spacing);
            fluid.omega = Some(short(1.0 / (3.0 * viscosity + 0.5), 9));
        }
    }
}

/// The units and the relaxation rate of a case whose reference velocity is `speed`.
pub fn resolve(fluid: &Fluid, frame: &Frame, speed: Option<f64>) -> Result<(Units, f64)> {
    if let Some(omega) = fluid.omega.filter(|omega| !(*omega > 0.0 && *omega < 2.0)) {
        return Err(Error::input(format!("is {omega}, but must lie between 0 and 2"))
            .at("fluid.omega")
            .with_remedy("choose it inside (0, 2), where the viscosity (1/omega - 1/2)/3 is positive"));
    }
    let viscosity = fluid.viscosity.map(|value| positive("fluid.viscosity", value)).transpose()?;
    let mach = fluid.mach.map(|value| positive("fluid.mach", value)).transpose()?;
    let missing = |remedy: &str| Error::input("is missing").at("fluid.viscosity").with_remedy(remedy);
    let time = match (fluid.size.is_some(), viscosity, fluid.omega, mach) {
        (false, _, _, Some(_)) => {
            return Err(Error::input("fixes the time step, which is 1 in lattice units")
                .at("fluid.mach")
                .with_remedy("give fluid.size to work in physical units, or remove it"));
        }
        (false, Some(_), Some(_), _) => {
            return Err(clash("fluid.omega", "viscosity", "in lattice units each fixes the other"));
        }
        (false, None, None, _) => return Err(missing("give the kinematic viscosity, or omega")),
        (false, ..) => 1.0,
        (true, None, ..) => return Err(missing("physical units need the kinematic viscosity")),
        (true, _, Some(_), Some(_)) => return Err(clash("fluid.omega", "mach", "each fixes the time step")),
        (true, Some(viscosity), Some(omega), None) => {
            lattice_viscosity(omega) * frame.spacing.powi(2) / viscosity
        }
        (true, _, None, mach) => {
            let speed = speed.ok_or_else(|| {
                Error::input("is missing, and the time step follows from its Mach number")
                    .at("fluid.reference_velocity")
                    .with_remedy("give the flow's typical speed, or fix the time step by omega")
            })?;
            mach.unwrap_or(DEFAULT_MACH) * SOUND * frame.spacing / speed
        }
    };
    let density = positive("fluid.density", fluid.density.unwrap_or(1.0))?;
    let units = Units { length: frame.spacing, time, density, dimensions: frame.lattice.dimensions() as i32 };
    let omega = fluid.omega.unwrap_or(1.0 / (3.0 * viscosity.unwrap_or(0.0) / units.viscosity() + 0.5));
    if !(omega > 0.0 && omega < 2.0 && units.force().is_normal() && units.force_density().is_normal()) {
        let step = significant(time, 4);
        return Err(Error::input(format!(
            "gives omega = {omega} at a time step of {step}, but omega must lie between 0 and 2"
        ))
        .at("fluid.viscosity")
        .with_remedy("check the units of the viscosity, the size and the velocity"));
    }
    Ok((units, omega))
}

/// TRT's magic parameter Λ = (1/ω⁺ − 1/2)(1/ω⁻ − 1/2), given the typical lattice speeds at any inlet and at any
/// open face, and the inlet's width in cells. As the speeds grow, the default falls smoothly to that of equal rates.
pub fn magic(
    fluid: &Fluid,
    collision: Collision,
    omega: f64,
    [inflow, through]: [f64; 2],
    width: f64,
) -> Result<Option<f64>> {
    let onset = (FALLING_PER_CELL * width).clamp(FALLING[0], FALLING[1]);
    let excess = (inflow / onset).max(through / FALLING[1]) / lattice_viscosity(omega);
    let equal_rates = (1.0 / omega - 0.5).powi(2);
    match (collision.has_magic(), fluid.magic) {
        (false, Some(_)) => {
            let name = collision.name();
            let reason = format!("{} has a single rate", name.to_uppercase());
            Err(clash("fluid.magic", &format!("collision = \"{name}\""), &reason))
        }
        (false, None) => Ok(None),
        (true, Some(magic)) => positive("fluid.magic", magic).map(Some),
        (true, None) => {
            Ok(Some((DEFAULT_MAGIC / (excess * excess * excess)).max(equal_rates).min(DEFAULT_MAGIC)))
        }
    }
}

/// The rates of the even and the odd parts.
pub fn rates(omega: f64, magic: Option<f64>) -> [f64; 2] {
    [omega, magic.map_or(omega, |magic| 1.0 / (0.5 + magic / (1.0 / omega - 0.5)))]
}
