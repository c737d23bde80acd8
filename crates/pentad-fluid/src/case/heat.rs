//! The checked settings of the temperature, and the scales that follow from them.

use super::Case;
use super::faces::Faces;
use super::frame::{Frame, positive};
use super::quantity::{Quantity, Resolver};
use super::scan::Scan;
use super::survey::{ValueProfile, points};
use super::units::lattice_viscosity;
use crate::lattice::SOUND;
use crate::settings::{self, Fluid, HeatCondition, Storage};
use pentad_core::boundary::face_key;
use pentad_core::report::{Fact, significant};
use pentad_core::shape::dot;
use pentad_core::{Assumption, Error, Result, Warning};

const TURBULENT_PRANDTL: f64 = 0.85;

/// The steps of the flow that may make one of the temperature by default.
const INTERVALS: [u64; 7] = [12, 8, 6, 4, 3, 2, 1];

/// In one of those, the most cells that the fluid may move, the most square cells that heat or momentum may diffuse, and the
/// most radians of a gravity wave or of a prescribed oscillation.
const FURTHEST: f64 = 0.75;
const MOST_DIFFUSION: f64 = 0.5;
const MOST_PHASE: f64 = 0.25;

/// The lattice speed that every step of the temperature is ready for.
const LEAST_SPEED: f64 = 0.04;

/// The highest strain rate that the eddy diffusivity follows, in lattice units.
const HIGHEST_STRAIN_RATE: f64 = 0.2;

/// The highest diffusivity in lattice units at the default time step, and at any.
const HIGHEST_DIFFUSIVITY: [f64; 2] = [4.0, 100.0];

/// The speed of sound, in free-fall velocities, at which buoyancy compresses the fluid by under 1%.
const SOUND_PER_FREE_FALL: f64 = 8.0;

/// The highest speed of natural convection, in free-fall velocities.
const CONVECTION: f64 = 0.5;

/// The free-fall velocity over the cube root of the buoyancy flux times the height, where that flux is prescribed.
const PLUME: f64 = 3.0;

/// The Péclet number of one cell at a moving wall above which the balance of heat there is off by over 1%.
const MIXING_PECLET: f64 = 2.0;

/// How a surface acts on the temperature.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// It holds its value.
    Value,
    /// It conducts its value times this factor, which gives a temperature times a velocity.
    Flux(f64),
    /// It conducts nothing, and fluid that enters has the value that it had at the start.
    Inflow,
}

/// Where a surface lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// On this one of the solver's faces.
    Face(usize),
    /// On the body with this number.
    Body(usize),
}

/// A face or a body through which heat may pass.
#[derive(Clone, Debug)]
pub struct Surface {
    /// The face's key, or the body's name.
    pub name: String,
    pub place: Place,
    pub kind: Kind,
    /// The temperature less the reference, or the flux.
    pub value: Quantity,
    /// Whether fluid may cross it.
    pub is_permeable: bool,
}

impl Surface {
    fn face(&self) -> Option<usize> {
        if let Place::Face(face) = self.place { Some(face) } else { None }
    }

    /// Whether its value changes in time.
    pub fn is_timed(&self) -> bool {
        self.kind != Kind::Inflow && self.value.timed().is_some()
    }
}

/// The temperature of a case, in the case's units.
#[derive(Debug)]
pub struct Heat {
    pub diffusivity: f64,
    /// The density times the specific heat, or 1.
    pub capacity: f64,
    /// The acceleration per unit of temperature, on the solver's axes.
    pub buoyancy: [f64; 3],
    pub reference: f64,
    /// The temperature at the start, less the reference.
    pub initial: Quantity,
    pub source: Quantity,
    pub turbulent_prandtl: f64,
    /// All faces and bodies but the periodic and the insulated ones.
    pub surfaces: Vec<Surface>,
    /// √(buoyancy · height · the range of the temperature).
    pub free_fall: f64,
    /// The highest angular frequency of the prescribed values.
    frequency: f64,
    /// The steps of the flow that make one of the temperature.
    pub step_every: u64,
    /// For each body, the Péclet number of one cell at the highest speed of its wall, unless that is at rest or runs along the cells.
    pub wall_peclet: Vec<f64>,
}

fn refusal<T>(key: &str, message: impl Into<String>, remedy: impl Into<String>) -> Result<T> {
    Err(Error::input(message.into()).at(key).with_remedy(remedy.into()))
}

/// The mean of a value over the domain at the start.
fn mean_at_start(frame: &Frame, value: &Quantity) -> f64 {
    value.number().unwrap_or_else(|| {
        let points = points(frame, None, |axis| value.varies_along(axis), 1 << 14);
        let values = || points.iter().map(|&point| value.at(point, 0.0));
        let (mean, largest) =
            (values().sum::<f64>() / points.len() as f64, values().fold(0.0, |a, b| b.abs().max(a)));
        // A few digits are easier to read, and the same on every system.
        if mean.abs() > 1e-9 * largest { significant(mean, 9).parse().unwrap_or(mean) } else { 0.0 }
    })
}

impl Heat {
    /// Checks the settings of a fluid that has the table, and whose run ends at the time `end` if that is known.
    pub fn resolve(
        fluid: &Fluid,
        faces: &Faces,
        resolver: Resolver<'_>,
        end: Option<f64>,
    ) -> Result<Option<Self>> {
        let (Some(given), frame) = (&fluid.heat, resolver.frame) else { return Ok(None) };
        if !(given.diffusivity >= 0.0 && given.diffusivity.is_finite()) {
            let message = format!("is {}, but must be 0 or more", given.diffusivity);
            return refusal(
                "fluid.heat.diffusivity",
                message,
                "give the conductivity over the density and the specific heat",
            );
        }
        if let Some(reference) = given.reference.filter(|reference| !reference.is_finite()) {
            return refusal(
                "fluid.heat.reference",
                format!("is {reference}, but must be finite"),
                "give a temperature",
            );
        }
        let scalar = |name: &str, value: &Option<_>, default: f64| {
            let key = format!("fluid.heat.{name}");
            value
                .as_ref()
                .map_or(Ok(Quantity::constant(&key, frame, default)), |value| resolver.scalar(&key, value))
        };
        let initial = scalar("initial", &given.initial, given.reference.unwrap_or(0.0))?;
        Scan { frame, face: None, until: 0.0 }.range(&initial)?;
        let reference = given.reference.unwrap_or_else(|| mean_at_start(&frame, &initial));
        let capacity = match given.specific_heat {
            Some(value) => {
                positive("fluid.heat.specific_heat", value)?
                    * positive("fluid.density", fluid.density.unwrap_or(1.0))?
            }
            None => 1.0,
        };
        let mut heat = Self {
            diffusivity: given.diffusivity,
            capacity,
            buoyancy: given
                .buoyancy
                .as_ref()
                .map_or(Ok([0.0; 3]), |vector| frame.vector("fluid.heat.buoyancy", vector))?,
            reference,
            initial: initial.less(reference, [0.0; 3])?,
            source: scalar("source", &given.source, 0.0)?,
            turbulent_prandtl: positive(
                "fluid.heat.turbulent_prandtl",
                given.turbulent_prandtl.unwrap_or(TURBULENT_PRANDTL),
            )?,
            surfaces: Vec::new(),
            free_fall: 0.0,
            frequency: 0.0,
            step_every: 1,
            wall_peclet: Vec::new(),
        };
        heat.add_faces(given, faces, resolver)?;
        for (name, condition) in &given.bodies {
            let key = format!("fluid.heat.bodies.{name}");
            let Some(body) = fluid.bodies.keys().position(|known| known == name) else {
                return refusal(
                    &key,
                    "names no body of the fluid",
                    format!("give its shape in [fluid.bodies.{name}], or correct the name"),
                );
            };
            heat.add_surface(&key, (name, Place::Body(body), false), condition, resolver)?;
        }
        heat.survey(&frame, end)?;
        Ok(Some(heat))
    }

    fn add_faces(&mut self, given: &settings::Heat, faces: &Faces, resolver: Resolver<'_>) -> Result<()> {
        let frame = resolver.frame;
        for (index, side) in (0..6).map(|face| (face / 2, face % 2)) {
            let (setting, name) = (given.boundary.given(index, side), face_key(index, side));
            let key = format!("fluid.heat.boundary.{}", setting.map_or(name, |(key, _)| key));
            let axis = frame.lattice.axes().get(index).copied();
            let Some(axis) = axis.filter(|&axis| !frame.periodic[axis]) else {
                match setting {
                    Some(("all", _)) if frame.periodic != [true; 3] => continue,
                    None => continue,
                    _ if axis.is_none() => {
                        return refusal(
                            &key,
                            format!("{:?} has no z axis", frame.lattice),
                            "remove this key",
                        );
                    }
                    _ => {
                        return refusal(
                            &key,
                            "is given where the fluid is periodic",
                            "make it a wall in fluid.boundary, or remove this key",
                        );
                    }
                }
            };
            let (place, is_permeable) =
                (Place::Face(2 * axis + side), !faces[2 * axis + side].is_impermeable());
            if let Some((_, condition)) = setting {
                self.add_surface(
                    &key,
                    (name, place, is_permeable),
                    condition,
                    Resolver { across: Some(axis), ..resolver },
                )?;
            } else if is_permeable {
                let value = self.initial.clone();
                self.surfaces.push(Surface {
                    name: name.into(),
                    place,
                    kind: Kind::Inflow,
                    value,
                    is_permeable,
                });
            }
        }
        Ok(())
    }

    fn add_surface(
        &mut self,
        key: &str,
        (name, place, is_permeable): (&str, Place, bool),
        condition: &HeatCondition,
        resolver: Resolver<'_>,
    ) -> Result<()> {
        let scalar = |name: &str, value| resolver.scalar(&format!("{key}.{name}"), value);
        let (kind, value) = match condition {
            HeatCondition::Value(value) => {
                (Kind::Value, scalar("value", value)?.less(self.reference, [0.0; 3])?)
            }
            HeatCondition::Flux(flux) => (Kind::Flux(1.0 / self.capacity), scalar("flux", flux)?),
            HeatCondition::Gradient(gradient) => {
                (Kind::Flux(self.diffusivity), scalar("gradient", gradient)?)
            }
        };
        if !is_permeable && kind != Kind::Value && value.is_zero() {
            return Ok(());
        }
        if !is_permeable && self.diffusivity == 0.0 {
            return refusal(
                key,
                "needs conduction from the wall, but the diffusivity is 0",
                "give fluid.heat.diffusivity above 0",
            );
        }
        self.surfaces.push(Surface { name: name.into(), place, kind, value, is_permeable });
        Ok(())
    }

    /// Estimates the free-fall velocity from the temperatures and the fluxes that are prescribed.
    fn survey(&mut self, frame: &Frame, end: Option<f64>) -> Result<()> {
        let profile = |face, value| ValueProfile::new(frame, face, std::slice::from_ref(value), end);
        let mut range =
            Scan { frame: *frame, face: None, until: 0.0 }.range(&self.initial)?.map(|found| found.value);
        let sides = frame.cells.map(|side| side as f64 * frame.spacing);
        let lift = dot(self.buoyancy.map(f64::abs), sides);
        let height = lift / dot(self.buoyancy, self.buoyancy).sqrt();
        let source = profile(None, &self.source)?;
        // A small source makes a faster plume than its mean would.
        let mut flux =
            height * (source.mean[0].abs().max(0.01 * source.peak) * source.peak).sqrt() / self.capacity;
        self.frequency = source.frequency;
        for surface in self.surfaces.iter().filter(|surface| surface.kind != Kind::Inflow) {
            let ValueProfile { mean: [mean, ..], peak, frequency, .. } =
                profile(surface.face(), &surface.value)?;
            self.frequency = self.frequency.max(frequency);
            match surface.kind {
                Kind::Flux(factor) => flux = flux.max(factor * peak),
                _ => {
                    range = [
                        range[0].min(if mean > 0.0 { 0.0 } else { -peak }),
                        range[1].max(if mean < 0.0 { 0.0 } else { peak }),
                    ]
                }
            }
        }
        if self.is_buoyant() {
            let conducted = if flux > 0.0 { (lift * flux * height / self.diffusivity).sqrt() } else { 0.0 };
            let held = (lift * (range[1].max(0.0) - range[0].min(0.0))).sqrt();
            self.free_fall = held.max(conducted.min(PLUME * (lift * flux).cbrt()));
        }
        Ok(())
    }

    /// Whether it acts on the flow.
    pub fn is_buoyant(&self) -> bool {
        self.buoyancy != [0.0; 3]
    }

    /// Writes the defaults that it has taken into its settings.
    pub fn fill_defaults(&self, given: &mut settings::Heat) {
        given.initial.get_or_insert(self.reference.into());
        (given.reference, given.step_every) = (Some(self.reference), Some(self.step_every));
        given.turbulent_prandtl = Some(self.turbulent_prandtl);
    }

    /// An estimate of the highest speed that it brings about.
    pub fn convection_speed(&self) -> f64 {
        CONVECTION * self.free_fall
    }

    /// The speed of sound of the default time step, given any that the rest of the case asks for.
    pub fn speed_of_sound(&self, frame: &Frame, viscosity: f64, asked: Option<f64>) -> f64 {
        let diffusion = (viscosity / super::drives::THICKEST).max(self.diffusivity / HIGHEST_DIFFUSIVITY[0]);
        asked.unwrap_or(0.0).max(SOUND_PER_FREE_FALL * self.free_fall).max(SOUND * diffusion / frame.spacing)
    }

    /// The values that change in time, each with its face.
    pub fn timed_values(&self) -> impl Iterator<Item = (Option<usize>, &Quantity)> {
        let surfaces = self.surfaces.iter().filter(|surface| surface.is_timed());
        surfaces
            .map(|surface| (surface.face(), &surface.value))
            .chain(self.source.timed().map(|_| (None, &self.source)))
    }

    /// Whether the source changes from cell to cell.
    pub fn has_source_field(&self) -> bool {
        (0..3).any(|axis| self.source.varies_along(axis))
    }
}

impl Case {
    /// The buoyancy along an axis per unit of temperature, in lattice units.
    pub fn buoyancy(&self, axis: usize) -> f64 {
        self.heat.as_ref().map_or(0.0, |heat| heat.buoyancy[axis] * self.units.time / self.units.velocity())
    }

    /// Whether a temperature acts on the flow.
    pub fn is_buoyant(&self) -> bool {
        self.heat.as_ref().is_some_and(Heat::is_buoyant)
    }

    /// The diffusivity in lattice units, and the most that eddies add to it.
    pub fn diffusivities(&self, heat: &Heat) -> [f64; 2] {
        let eddies = self.smagorinsky.powi(2) * HIGHEST_STRAIN_RATE / heat.turbulent_prandtl;
        [heat.diffusivity / self.units.viscosity(), eddies]
    }

    /// The lattice speed that the temperature's steps are ready for, before any is measured.
    pub fn expected_speed(&self, heat: &Heat) -> f64 {
        (self.top_speed.max(heat.convection_speed()) / self.units.velocity()).max(LEAST_SPEED)
    }

    /// Checks any temperature against the rest of the case, up to a time.
    pub(super) fn check_heat(&self, until: f64) -> Result<()> {
        let Some(heat) = &self.heat else { return Ok(()) };
        if self.noise.is_some() {
            let message = "cannot be given together with fluid.temperature, whose fluctuations would not carry it rightly";
            return refusal("fluid.heat", message, "remove one of them");
        }
        if let Some(part) =
            (0..3).find(|&axis| heat.buoyancy[axis] != 0.0 && self.force[axis].number().is_none())
        {
            let remedy = "give a number for this component, or leave out fluid.heat.buoyancy";
            return refusal(
                &self.force[part].key,
                "varies, and acts along the same axis as the buoyancy",
                remedy,
            );
        }
        if heat.is_buoyant() && self.storage == Storage::F16 {
            return refusal("fluid.storage", "is f16, which would round the buoyancy away", "leave it out");
        }
        let [diffusivity, _] = self.diffusivities(heat);
        if diffusivity > HIGHEST_DIFFUSIVITY[1] {
            let message = format!(
                "is {} in lattice units; the limit is {}",
                significant(diffusivity, 3),
                HIGHEST_DIFFUSIVITY[1]
            );
            return refusal("fluid.heat.diffusivity", message, "check its units, or shorten the time step");
        }
        if self.units.mach(heat.free_fall) > super::limits::MACH_LIMIT {
            let mach = significant(self.units.mach(heat.free_fall), 3);
            let message =
                format!("gives a free-fall velocity of Mach {mach}, which would compress the fluid");
            return refusal(
                "fluid.heat.buoyancy",
                message,
                format!("check fluid.heat.reference, or {}", self.slower()),
            );
        }
        for (face, value) in heat.timed_values() {
            Scan { frame: self.frame, face: face.map(|face| (face / 2, face % 2)), until }.range(value)?;
        }
        Ok(())
    }

    fn choose_step_every(&self, heat: &Heat) -> Result<u64> {
        match self.settings.heat.as_ref().and_then(|given| given.step_every) {
            Some(steps) if (1..=INTERVALS[0]).contains(&steps) => return Ok(steps),
            Some(steps) => {
                let message = format!("is {steps}, but must be from 1 to {}", INTERVALS[0]);
                return refusal("fluid.heat.step_every", message, "leave it out, and Pentad chooses");
            }
            None => {}
        }
        let height = dot(heat.buoyancy.map(f64::abs), self.frame.cells.map(|side| side as f64))
            / dot(heat.buoyancy, heat.buoyancy).sqrt();
        // The fastest gravity wave is that on a front of one cell.
        let waves =
            if heat.is_buoyant() { heat.free_fall / self.units.velocity() / height.sqrt() } else { 0.0 };
        let diffusion = self.diffusivities(heat)[0].max(lattice_viscosity(self.rates[0]));
        let longest = (FURTHEST / self.expected_speed(heat))
            .min(MOST_DIFFUSION / diffusion)
            .min(MOST_PHASE / waves.max(heat.frequency * self.units.time));
        let suits = |&steps: &u64| steps as f64 <= longest && self.measure_every.is_multiple_of(steps);
        Ok(INTERVALS.into_iter().find(suits).unwrap_or(1))
    }

    /// Chooses any temperature's step, once the speeds are known, and lists its assumptions and warnings.
    pub(super) fn choose_heat_step(&mut self, given: &Fluid, until: f64) -> Result<()> {
        let Some(mut heat) = self.heat.take() else { return Ok(()) };
        heat.step_every = self.choose_step_every(&heat)?;
        self.assumptions
            .extend(given.heat.iter().flat_map(|given| assumptions(&heat, given, self.smagorinsky)));
        heat.wall_peclet = vec![0.0; self.bodies.len()];
        for (body, motion) in self.motions().filter(|&(body, _)| !self.bodies[body].solid.is_box()) {
            heat.wall_peclet[body] = motion.fastest(until)?.value * self.frame.spacing / heat.diffusivity;
        }
        if let Some(body) = heat.wall_peclet.iter().position(|&peclet| peclet > MIXING_PECLET) {
            let message = format!(
                "the Péclet number of one cell is {} at the moving wall of {}; above {MIXING_PECLET} its steps mix the fluid, and make or lose \
                 some of the heat that crosses it: use more cells",
                significant(heat.wall_peclet[body], 3),
                self.bodies[body].name
            );
            self.warnings.push(Warning::new("fluid.cells", message));
        }
        self.heat = Some(heat);
        Ok(())
    }

    /// What `check` prints about any temperature.
    pub fn heat_facts(&self) -> Vec<Fact> {
        let Some(heat) = &self.heat else { return Vec::new() };
        let number = |value: f64| significant(value, 5);
        let mut facts = vec![Fact::new("temperature's step", format!("{} of the flow's", heat.step_every))];
        if heat.diffusivity > 0.0 {
            facts.push(Fact::new("Prandtl number", number(self.viscosity() / heat.diffusivity)));
        }
        facts.extend(heat.is_buoyant().then(|| Fact::new("free-fall velocity", number(heat.free_fall))));
        facts
    }
}

fn assumptions(heat: &Heat, given: &settings::Heat, smagorinsky: f64) -> Vec<Assumption> {
    let reference = significant(heat.reference, 9);
    let inflows =
        Vec::from_iter(heat.surfaces.iter().filter(|it| it.kind == Kind::Inflow).map(|it| &*it.name))
            .join(", ");
    let counts = heat.is_buoyant() || heat.surfaces.iter().any(|surface| surface.is_permeable);
    let choices = [
        ("initial", given.initial.is_none(), format!("a temperature of {reference} at the start")),
        (
            "reference",
            given.reference.is_none() && counts,
            format!("buoyancy and the heat that the flow carries count from a temperature of {reference}"),
        ),
        (
            "boundary",
            !inflows.is_empty(),
            format!("fluid that enters through {inflows} has the initial temperature"),
        ),
        (
            "turbulent_prandtl",
            given.turbulent_prandtl.is_none() && smagorinsky > 0.0,
            format!("a turbulent Prandtl number of {TURBULENT_PRANDTL}"),
        ),
    ];
    let chosen = choices.into_iter().filter(|(_, is_chosen, _)| *is_chosen);
    chosen.map(|(key, _, message)| Assumption::new(format!("fluid.heat.{key}"), message)).collect()
}
