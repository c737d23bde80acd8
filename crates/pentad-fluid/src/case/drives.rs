//! What sets the fluid in motion, and the scales that follow: the reference speed, the direction of the flow, and
//! the speed of sound that keeps it nearly incompressible.

use super::faces::{Condition, Faces};
use super::frame::Frame;
use super::motion::Motion;
use super::quantity::Quantity;
use super::resistance::{FlowResistance, open_area};
use super::shapes::Solid;
use super::survey::ValueProfile;
use super::units::DEFAULT_MACH;
use crate::lattice::SOUND;
use pentad_core::Result;
use pentad_core::shape::dot;
use std::f64::consts::TAU;

/// The relative change of density that the default time step allows. The velocity is off by as much.
const COMPRESSION: f64 = 0.008;

/// The highest viscosity in lattice units by default. Beyond it, populations fly further than a cell between collisions.
pub const THICKEST: f64 = 0.25;

/// A wall that slides towards a corner or past a body builds up about this times μU/L of pressure.
const STOKES_PRESSURE: f64 = 15.0;

/// The highest speed in a passage, over the mean speed that its resistance suggests for the narrowest place.
const PEAK_TO_MEAN: f64 = 4.0;

/// The share of the drop of pressure that the bodies' form takes, from which they count as bluff.
const BLUFF: f64 = 0.25;

/// A mean velocity below this share of the highest counts as none.
const NO_FLUX: f64 = 0.01;

/// The surveys of all that a case prescribes.
#[derive(Debug)]
pub struct Drives {
    frame: Frame,
    /// The velocities of the faces that have one, and the pressures of the open ones.
    speeds: Vec<(usize, ValueProfile)>,
    pressures: Vec<(usize, ValueProfile)>,
    /// The walls of the bodies that move.
    bodies: Vec<ValueProfile>,
    force: ValueProfile,
    initial_velocity: ValueProfile,
}

/// Where the default reference velocity comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A face that the fluid crosses.
    Inflow,
    /// A face or a body that moves along itself.
    Wall,
    /// The initial state.
    Start,
    /// The free-fall velocity of a temperature.
    Buoyancy,
}

fn length(vector: [f64; 3]) -> f64 {
    dot(vector, vector).sqrt()
}

impl Drives {
    /// Surveys a case whose run ends at the time `end`, if that is known.
    pub fn new(
        frame: &Frame,
        faces: &Faces,
        motions: &[Option<Motion>],
        force: &[Quantity; 3],
        initial_velocity: &[Quantity; 3],
        end: Option<f64>,
    ) -> Result<Self> {
        let (mut speeds, mut pressures) = (Vec::new(), Vec::new());
        for (face, condition) in faces.iter().enumerate() {
            let survey = || {
                Ok::<_, pentad_core::Error>((
                    face,
                    ValueProfile::new(frame, Some(face), condition.values(), end)?,
                ))
            };
            match condition {
                Condition::Velocity(_) | Condition::MovingWall(_) => speeds.push(survey()?),
                open if open.is_open() => pressures.push(survey()?),
                _ => {}
            }
        }
        let force = ValueProfile::new(frame, None, force, end)?;
        let initial_velocity = ValueProfile::at_start(frame, initial_velocity)?;
        let bodies = motions.iter().flatten().map(|motion| motion.profile(end)).collect::<Result<_>>()?;
        Ok(Self { frame: *frame, speeds, pressures, bodies, force, initial_velocity })
    }

    /// The velocities of the faces and of the bodies.
    fn velocities(&self) -> impl Iterator<Item = &ValueProfile> {
        self.speeds.iter().map(|(_, survey)| survey).chain(&self.bodies)
    }

    fn side(&self, axis: usize) -> f64 {
        self.frame.cells[axis] as f64 * self.frame.spacing
    }

    /// The area of the faces across an axis.
    fn area(&self, axis: usize) -> f64 {
        self.frame
            .lattice
            .axes()
            .iter()
            .filter(|&&other| other != axis)
            .map(|&other| self.side(other))
            .product()
    }

    /// The flux into the domain through a face with a velocity, if no solid covered it.
    fn flux(&self, face: usize, velocity: &ValueProfile) -> f64 {
        velocity.mean[face / 2] * self.area(face / 2) * if face.is_multiple_of(2) { 1.0 } else { -1.0 }
    }

    /// The face with the largest inflow, or if none has any, the one with the largest outflow.
    fn inflow(&self) -> Option<&(usize, ValueProfile)> {
        let flux = |(face, survey): &(usize, ValueProfile)| self.flux(*face, survey);
        let rank = |entry| (flux(entry) > 0.0, flux(entry).abs().to_bits());
        self.speeds.iter().rev().filter(|entry| flux(entry) != 0.0).max_by_key(|entry| rank(entry))
    }

    /// That face, and its mean velocity.
    pub fn mean_inflow(&self) -> Option<(usize, [f64; 3])> {
        self.inflow().map(|(face, survey)| (*face, survey.mean))
    }

    /// The highest speed at the face with the largest inflow, and the width in cells of a parabola with that peak
    /// and that flux. Both are 0 without an inflow.
    pub fn inflow_profile(&self) -> [f64; 2] {
        self.inflow().map_or([0.0; 2], |&(face, survey)| {
            let along = || self.frame.lattice.axes().iter().filter(|&&axis| axis != face / 2);
            let sides = || along().map(|&axis| self.frame.cells[axis] as f64);
            let area = sides().product::<f64>() * survey.mean[face / 2].abs() / survey.peak;
            let width = if along().count() == 2 { area.sqrt() } else { area };
            [survey.peak, 1.5 * sides().fold(width, f64::min)]
        })
    }

    /// The force per volume with which the faces' pressures and the force push the fluid.
    pub fn push(&self) -> [f64; 3] {
        let mut push = self.force.mean;
        for &(face, survey) in &self.pressures {
            push[face / 2] += survey.mean[0] * if face % 2 == 0 { 1.0 } else { -1.0 } / self.side(face / 2);
        }
        push
    }

    fn is_pushed(&self) -> bool {
        self.force.peak > 0.0 || self.pressures.iter().any(|(_, survey)| survey.peak > 0.0)
    }

    /// The default reference velocity. Where a force or a pressure drives the flow, the initial state is only a
    /// perturbation, and gives one only if one `is_needed`.
    fn reference_velocity(&self, is_needed: bool) -> Option<(f64, Origin)> {
        let fastest = self.velocities().max_by(|a, b| a.peak.total_cmp(&b.peak));
        let (survey, speed, origin) = match (self.inflow(), fastest.filter(|survey| survey.peak > 0.0)) {
            (Some((_, survey)), _) => (survey, survey.peak_along_mean, Origin::Inflow),
            (None, Some(survey)) => (survey, survey.peak, Origin::Wall),
            (None, None) if is_needed || !self.is_pushed() => {
                (&self.initial_velocity, self.initial_velocity.peak_along_mean, Origin::Start)
            }
            (None, None) => return None,
        };
        (speed > 0.0 && !survey.is_unbounded).then_some((speed, origin))
    }

    /// The same, if a buoyancy has this free-fall velocity. That counts where nothing else drives the flow.
    pub fn reference_with_buoyancy(&self, is_needed: bool, free_fall: f64) -> Option<(f64, Origin)> {
        let usual = self.reference_velocity(is_needed);
        let is_weaker = usual.map_or(is_needed || !self.is_pushed(), |(speed, origin)| {
            origin == Origin::Start && speed < free_fall
        });
        if is_weaker && free_fall > 0.0 { Some((free_fall, Origin::Buoyancy)) } else { usual }
    }

    /// The direction of the flow, of length 1: that of the inflow, the push, the walls or the initial state, or else x.
    pub fn direction(&self) -> [f64; 3] {
        let walls = [0, 1, 2].map(|axis| self.velocities().map(|survey| survey.mean[axis]).sum());
        let inflow = self.inflow().map_or([0.0; 3], |(_, survey)| survey.mean);
        let start = Some(self.initial_velocity).filter(|start| length(start.mean) > 0.1 * start.peak);
        let mut candidates = [inflow, self.push(), walls, start.unwrap_or_default().mean].into_iter();
        let found = candidates.find(|&vector| length(vector).is_normal());
        found.map_or([1.0, 0.0, 0.0], |vector| vector.map(|part| part / length(vector)))
    }

    /// The lowest speed of sound at which compressibility costs under 1%, unless the case has no scale of speed.
    ///
    /// `reference` is the reference velocity, and `initial_pressure` the largest excess at the start.
    pub fn speed_of_sound(
        &self,
        faces: &Faces,
        solids: &[&Solid],
        [viscosity, density]: [f64; 2],
        reference: Option<f64>,
        initial_pressure: f64,
        thermal_speed: Option<f64>,
    ) -> Option<f64> {
        let speeds = self.velocities().map(|survey| survey.peak);
        let mut speed = speeds.chain(reference).fold(self.initial_velocity.peak, f64::max);
        let prescribed =
            self.pressures.iter().map(|(_, survey)| survey.peak).fold(initial_pressure, f64::max);
        // All pressures from here on are divided by the density.
        let (mut pressure, mut wave) = (prescribed / density, 0.0_f64);
        let passage = |axis, from| FlowResistance::new(&self.frame, faces, solids, axis, from);

        let area = |face| open_area(&self.frame, faces, solids, face);
        if let Some(&(face, inflow)) = self.inflow().filter(|&&(face, _)| area(face) > 0.0) {
            let (axis, side) = (face / 2, face % 2);
            let is_through = faces[face ^ 1].is_open() || matches!(faces[face ^ 1], Condition::Velocity(_));
            let outlets = self.pressures.iter().map(|&(face, _)| area(face)).reduce(|a, b| a + b);
            let section = outlets
                .filter(|&outlets| outlets > 0.0)
                .map_or(area(face), |outlets| outlets.min(area(face)));
            let way = passage(axis, (!is_through).then_some(side)).or_winding(section);
            let [inward, outward] = [1.0, -1.0].map(|sign: f64| {
                let crosses = |(face, survey): &&(usize, ValueProfile)| sign * self.flux(*face, survey) > 0.0;
                let most = |(face, survey): &(usize, ValueProfile)| {
                    let mean = survey.mean[face / 2].abs() + survey.amplitude;
                    (mean * self.area(face / 2)).min(survey.peak * area(*face))
                };
                self.speeds.iter().filter(crosses).map(most).sum::<f64>()
            });
            let flux = inward.max(outward);
            speed = speed.max(flux / way.narrowest);
            pressure = pressure.max(way.pressure_drop(viscosity, flux));
            wave = self.wave(face, &inflow);
        } else if self.is_pushed() {
            let (axis, _) = self.drive();
            let drop = (self.force.peak * self.side(axis) + prescribed) / density;
            if !solids.is_empty() || !self.frame.periodic[axis] {
                pressure = pressure.max(self.force.peak * self.side(axis) / density / 2.0);
            }
            wave = self.pressures.iter().map(|(face, survey)| self.wave(*face, survey)).fold(0.0, f64::max);
            if reference.is_none() {
                speed = speed.max(self.pushed_speed(&passage(axis, None), viscosity, drop, axis));
            }
        }

        let closed = self.frame.lattice.axes().iter().filter(|&&axis| !self.frame.periodic[axis]);
        let gap = closed.map(|&axis| self.side(axis)).fold(f64::INFINITY, f64::min);
        for (face, wall) in self.speeds.iter().filter(|(face, wall)| wall.mean[face / 2] == 0.0) {
            let ends = |axis: usize| axis != face / 2 && wall.mean[axis] != 0.0 && !self.frame.periodic[axis];
            if !solids.is_empty() || (0..3).any(ends) {
                pressure = pressure.max(STOKES_PRESSURE * viscosity * wall.peak / gap);
                // Without an open face, the pressure at rest lies in the middle of the range.
                let share = if self.pressures.is_empty() { 0.5 } else { 1.0 };
                for axis in (0..3).filter(|&axis| wall.mean[axis] != 0.0) {
                    pressure = pressure.max(share * passage(axis, None).lubrication * viscosity * wall.peak);
                }
            }
        }

        let shortest =
            self.frame.lattice.axes().iter().map(|&axis| self.side(axis)).fold(f64::INFINITY, f64::min);
        for wall in &self.bodies {
            pressure = pressure.max(STOKES_PRESSURE * viscosity * wall.peak / shortest);
        }

        let sound = (speed / DEFAULT_MACH).max((pressure / COMPRESSION).sqrt());
        // An oscillation so fast that it asks for ten times that is meant to be sound.
        let sound = sound.max((wave / COMPRESSION).sqrt().min(10.0 * sound));
        // The density's relative fluctuation is the thermal speed over that of sound.
        let sound = sound.max(thermal_speed.unwrap_or(0.0) / COMPRESSION);
        (sound > 0.0).then(|| sound.max(SOUND * viscosity / (THICKEST * self.frame.spacing)))
    }

    /// Sound of frequency ω changes the flux that a face pulses by (ωL/c)²/2 along the way. This is that times c².
    fn wave(&self, face: usize, survey: &ValueProfile) -> f64 {
        (survey.frequency * self.side(face / 2)).powi(2) / 2.0 * (survey.amplitude / survey.peak).min(1.0)
    }

    /// The axis that the flow runs along, and the pressure that the faces and the force have to drive it there.
    fn drive(&self) -> (usize, f64) {
        let along = self.direction().map(f64::abs);
        let axis = (0..3).max_by(|&a, &b| along[a].total_cmp(&along[b])).unwrap_or(0);
        let prescribed = self.pressures.iter().map(|(_, survey)| survey.peak).fold(0.0, f64::max);
        (axis, self.force.peak * self.side(axis) + prescribed)
    }

    /// Whether the flow is only the eddies that it starts with: nothing drives it, and it has no net flux.
    pub fn is_eddying(&self) -> bool {
        let start = &self.initial_velocity;
        self.velocities().next().is_none() && !self.is_pushed() && length(start.mean) < NO_FLUX * start.peak
    }

    /// An estimate of the highest speed at which the pressures and the force drive the fluid through the domain.
    pub fn driven_speed(&self, faces: &Faces, solids: &[&Solid], [viscosity, density]: [f64; 2]) -> f64 {
        let (axis, drop) = self.drive();
        self.pushed_speed(
            &FlowResistance::new(&self.frame, faces, solids, axis, None),
            viscosity,
            drop / density,
            axis,
        )
    }

    /// If they drive it past a bluff body to an open face: that face, and a time in which the flow gets going.
    pub fn driven_wake(
        &self,
        faces: &Faces,
        solids: &[&Solid],
        [viscosity, density]: [f64; 2],
    ) -> Option<(usize, f64)> {
        let (axis, drop) = self.drive();
        let outlet = Some(2 * axis + usize::from(self.direction()[axis] > 0.0))
            .filter(|&face| faces[face].is_open())?;
        let (way, drop) = (FlowResistance::new(&self.frame, faces, solids, axis, None), drop / density);
        let flux = way.flux(viscosity, drop);
        // Against a drag that goes as its square, the speed approaches its last value U as tanh(a t / U).
        let time = 2.0 * flux / way.narrowest * self.side(axis) / drop;
        (way.pressure_drop(0.0, flux) > BLUFF * drop && time.is_finite()).then_some((outlet, time))
    }

    /// The highest speed that a `drop` of pressure over density along an axis may bring about, or 0 if it has no limit.
    fn pushed_speed(&self, way: &FlowResistance, viscosity: f64, drop: f64, axis: usize) -> f64 {
        let acceleration = drop / self.side(axis);
        let mut speed = PEAK_TO_MEAN * way.flux(viscosity, drop) / way.narrowest;
        if self.push() == [0.0; 3] {
            // A force without a mean is borne by the shear of the longest wave.
            let longest = (0..3).map(|axis| self.side(axis)).fold(0.0, f64::max);
            speed = speed.min(acceleration * (longest / TAU).powi(2) / viscosity);
        }
        let pushes = self.pressures.iter().map(|(_, survey)| survey).chain([&self.force]);
        if let Some(push) =
            pushes.max_by(|a, b| a.peak.total_cmp(&b.peak)).filter(|push| push.frequency > 0.0)
        {
            // Inertia limits the part that oscillates.
            let steady = (1.0 - push.amplitude / push.peak).max(0.0);
            speed = speed
                .min(2.0 * acceleration / push.frequency + if steady > 0.01 { steady * speed } else { 0.0 });
        }
        if speed.is_finite() { speed } else { 0.0 }
    }
}
