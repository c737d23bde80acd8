//! What the method cannot do, and what it does badly.

use super::Case;
use super::collision_choice::{FAST, for_fast_flows};
use super::faces::{Condition, first_slip, has_inlet};
use super::quantity::Quantity;
use super::scan::{Finding, Scan};
use super::units::lattice_viscosity;
use crate::lattice::SOUND;
use crate::settings::Storage;
use pentad_core::report::significant;
use pentad_core::{Error, Result, Warning};

/// The Mach number above which a case is refused.
pub const MACH_LIMIT: f64 = 0.6;

/// The Mach number above which the error of compressibility, about its square, deserves a warning.
pub const MACH_WARNING: f64 = 0.3;

/// The relative change of density above which a flow is no longer nearly incompressible.
pub const DENSITY_WARNING: f64 = 0.1;

/// The Reynolds number of one cell above which an inlet is unstable, unless the magic parameter is this small.
const INLET_REYNOLDS: f64 = 15.0;
const SAFE_MAGIC: f64 = 0.01;

/// The key of a vector, from those of its components.
pub fn vector_key(vector: &[Quantity]) -> &str {
    let key = &vector[0].key;
    key.strip_suffix(".0").unwrap_or(key)
}

/// The highest speed that each face prescribes up to a time, and that of the initial state.
fn speeds(scan: Scan, faces: &[Condition], initial: &[Quantity; 3]) -> Result<Vec<Finding>> {
    let mut speeds = vec![Scan { until: 0.0, ..scan }.longest(vector_key(initial), initial)?];
    for (index, face) in faces.iter().enumerate() {
        let scan = Scan { face: Some((index / 2, index % 2)), ..scan };
        if let Condition::MovingWall(velocity) | Condition::Velocity(velocity) = face {
            speeds.push(scan.longest(vector_key(velocity), velocity)?);
        }
        if let Condition::MovingWall(velocity) = face {
            let through = scan.longest(vector_key(velocity), &velocity[index / 2..][..1])?;
            if through.value > 0.0 {
                let speed = significant(through.value, 4);
                return Err(Error::input(format!(
                    "crosses the wall at a speed of {speed}{}, but must lie along it",
                    through.place
                ))
                .at(through.key)
                .with_remedy("make that component 0, or use { velocity = […] } for an inlet"));
            }
        }
    }
    Ok(speeds)
}

impl Case {
    /// How to lower the Mach number.
    pub fn slower(&self) -> &'static str {
        match (self.settings.size.is_some(), self.settings.omega.is_some()) {
            (false, _) => "lower the velocities, and the viscosity with them to keep the Reynolds number",
            (true, false) => "lower fluid.mach, which shortens the time step",
            (true, true) => "raise fluid.omega or use more cells, which shortens the time step",
        }
    }

    /// What makes a flow stable. A shorter time step also brings omega nearer to 2, where the method is least stable.
    pub fn cure_for_divergence(&self) -> String {
        let step = if self.settings.omega.is_some() && self.settings.size.is_some() {
            "leave fluid.omega out, so that Pentad chooses the time step"
        } else {
            self.slower()
        };
        let collision =
            match self.collision.has_eddy_viscosity() || self.noise.is_some() || self.rheology.is_some() {
                true => String::new(),
                false => format!("use collision = \"{}\", ", for_fast_flows(self.frame.lattice).name()),
            };
        format!("{collision}use more cells or a higher viscosity, start the flow gradually, or {step}")
    }

    /// The error for a speed above the limit.
    pub fn too_fast(&self, speed: &Finding) -> Error {
        let (value, mach) = (significant(speed.value, 4), significant(self.units.mach(speed.value), 3));
        Error::input(format!(
            "gives a speed of {value}{}, which is Mach {mach}; the limit is {MACH_LIMIT}",
            speed.place
        ))
        .at(&speed.key)
        .with_remedy(self.slower())
    }

    /// The error for a value that leaves no density.
    pub fn no_density(&self, found: &Finding, excess: f64) -> Error {
        let (value, density) =
            (significant(found.value, 4), significant(self.units.density * (1.0 + excess), 4));
        Error::input(format!(
            "is {value}{}, which makes the density {density}, but it must be above 0",
            found.place
        ))
        .at(&found.key)
        .with_remedy("keep the density near fluid.density; pressures count from fluid.reference_pressure")
    }

    /// Refuses the walls that particles in the fluid would meet wrongly.
    pub fn check_for_particles(&self) -> Result<()> {
        if let Some(key) = first_slip(&self.settings.boundary, self.frame.lattice) {
            return Err(Error::input(
                "is \"slip\", but particles in a fluid would find the flow at rest on that face",
            )
            .at(key)
            .with_remedy("make it periodic, or a wall, which may slide with the stream"));
        }
        let models = [
            ("heat", self.heat.is_some()),
            ("apparent_viscosity", self.rheology.is_some()),
            ("sponge", self.sponge.is_some()),
            ("inflow_turbulence", self.mean_inflow.is_some()),
        ];
        if let Some((key, _)) = models.into_iter().find(|&(_, is_given)| is_given) {
            return Err(Error::input("cannot be given for a fluid with particles in it")
                .at(format!("fluid.{key}"))
                .with_remedy("remove it, or the particles"));
        }
        if let Some((_, motion)) = self.motions().next() {
            return Err(Error::input(
                "moves a body, but particles in a fluid would find the flow at rest on its wall",
            )
            .at(&motion.key)
            .with_remedy("leave it out, and drive the flow by the faces or a force"));
        }
        Ok(())
    }

    /// Refuses what cannot run up to this time, and returns the highest speed and the warnings.
    pub(super) fn check_limits(&self, until: f64) -> Result<(f64, Vec<Warning>)> {
        let (scan, mut warnings) = (Scan { frame: self.frame, face: None, until }, Vec::new());
        let mut speeds = speeds(scan, &self.faces, &self.initial_velocity)?;
        for (_, motion) in self.motions() {
            speeds.push(motion.fastest(until)?);
        }
        let key = if self.settings.mach.is_some() && !self.has_default_step {
            "fluid.mach"
        } else {
            "fluid.reference_velocity"
        };
        let reference =
            Finding { key: key.into(), value: self.reference_velocity.unwrap_or(0.0), place: String::new() };
        // A Mach number that is too high in itself is blamed before the speeds that follow from it.
        if self.settings.mach.is_some_and(|mach| mach > MACH_LIMIT) {
            return Err(self.too_fast(&reference));
        }
        speeds.insert(0, reference);
        let fastest = speeds
            .iter()
            .fold(&speeds[0], |best, speed| if speed.value >= best.value { speed } else { best });
        let mach = self.units.mach(fastest.value);
        if mach > MACH_LIMIT * (1.0 + 1e-12) {
            return Err(self.too_fast(fastest));
        }
        if mach > MACH_WARNING * (1.0 + 1e-12) {
            let message = format!(
                "the Mach number reaches {}; above {MACH_WARNING} compressibility spoils the result: {}",
                significant(mach, 3),
                self.slower()
            );
            warnings.push(Warning::new(&fastest.key, message));
        }
        let cell_reynolds = mach * SOUND / lattice_viscosity(self.rates[0]);
        if cell_reynolds > FAST && !self.collision.has_eddy_viscosity() {
            let collision = format!(", or collision = \"{}\"", for_fast_flows(self.frame.lattice).name());
            let message = format!(
                "the Reynolds number of one cell is {}; above {FAST} a run often diverges: use more cells{}",
                significant(cell_reynolds, 3),
                if self.rheology.is_some() { "" } else { &collision }
            );
            warnings.push(Warning::new("fluid.cells", message));
        }
        let is_large =
            self.rates[1] < 0.99 * self.rates[0] && self.magic.is_some_and(|magic| magic > SAFE_MAGIC);
        if is_large && has_inlet(&self.faces) && cell_reynolds > INLET_REYNOLDS {
            let message = format!(
                "with unequal rates an inlet is unstable at a cell's Reynolds number of {}: use more cells, or \"bgk\"",
                significant(cell_reynolds, 3)
            );
            warnings.push(Warning::new("fluid.collision", message));
        }
        self.check_densities(scan, &mut warnings)?;
        self.check_force(scan, &mut warnings)?;
        Ok((fastest.value, warnings))
    }

    fn check_densities(&self, scan: Scan, warnings: &mut Vec<Warning>) -> Result<()> {
        let mut found = Vec::from(
            Scan { until: 0.0, ..scan }
                .range(&self.initial_level)?
                .map(|found| (self.initial_excess(found.value), found)),
        );
        for (index, face) in self.faces.iter().enumerate() {
            if let Condition::Pressure(pressure) = face {
                let range = Scan { face: Some((index / 2, index % 2)), ..scan }.range(pressure)?;
                found.extend(range.map(|found| (3.0 * found.value / self.units.pressure(), found)));
            }
        }
        if let Some((excess, found)) = found.iter().find(|(excess, _)| *excess <= -1.0) {
            return Err(self.no_density(found, *excess));
        }
        if let Some((excess, found)) = found.iter().find(|(excess, _)| excess.abs() > DENSITY_WARNING) {
            let message = format!(
                "changes the density by {}%, so the flow is not nearly incompressible: {}",
                significant(100.0 * excess, 3),
                self.slower()
            );
            warnings.push(Warning::new(&found.key, message));
        }
        Ok(())
    }

    fn check_force(&self, scan: Scan, warnings: &mut Vec<Warning>) -> Result<()> {
        let strongest = scan.longest("fluid.force", &self.force)?;
        let kick = strongest.value / self.units.force_density();
        if kick / SOUND > MACH_LIMIT {
            let (value, mach) = (significant(strongest.value, 4), significant(kick / SOUND, 3));
            let message = format!(
                "is {value}{}, which adds Mach {mach} in one step; the limit is {MACH_LIMIT}",
                strongest.place
            );
            return Err(Error::input(message)
                .at("fluid.force")
                .with_remedy("weaken the force, or shorten the time step"));
        }
        if kick > 0.0 && self.storage == Storage::F16 {
            let message = "16-bit storage rounds away a force that changes the velocity by less than a thousandth in a step; \
                           compare with f32 before trusting the result";
            warnings.push(Warning::new("fluid.storage", message));
        }
        Ok(())
    }
}
