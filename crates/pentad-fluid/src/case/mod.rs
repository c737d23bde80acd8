//! Checked settings, on the solver's axes and with their units resolved.

mod absorption;
mod assumptions;
pub mod bodies;
mod body_shape;
mod boundary_layer;
pub mod collision_choice;
pub mod connectivity;
pub mod decomposition;
pub mod drives;
pub mod extract;
pub mod faces;
pub mod frame;
pub mod heat;
mod inflow_turbulence;
mod initial_pressure;
pub mod limits;
mod mask;
mod mesh_placement;
pub mod motion;
mod outline;
pub mod outputs;
pub mod probes;
pub mod quantity;
pub mod resistance;
pub mod rest_pressure;
mod rheology;
pub mod scan;
mod segmentation;
pub mod shapes;
mod sponge;
pub mod stored;
pub mod survey;
mod temperature;
mod timing;
pub mod units;
mod wind_tunnel;

use crate::collision::CONSTANTS;
use crate::lattice::SOUND;
use crate::noise::Noise;
use crate::settings::{Collision, Fluid, Storage};
use crate::sponge::Sponge;
use absorption::Absorption;
use bodies::{Body, MOST_BODIES};
use collision_choice::{Choice, FAST};
use connectivity::Connectivity;
use drives::Drives;
use faces::Faces;
use frame::{Frame, positive};
use heat::Heat;
use motion::Motion;
use outputs::Outputs;
use pentad_core::number::Float;
use pentad_core::solver::{Context, Length, Precision, Tuning};
use pentad_core::{Assumption, Error, Result, Warning};
use probes::Probe;
use quantity::{Quantity, Resolver};
use rest_pressure::RestPressure;
use rheology::Rheology;
use scan::Scan;
use shapes::Solid;
use units::Units;

/// The most steps in one pass over memory.
pub const DEEPEST: usize = 12;

/// How the body force varies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forcing {
    /// There is none.
    None,
    /// It is the same everywhere and always.
    Constant,
    /// It is the same everywhere, and changes in time.
    Timed,
    /// It changes from cell to cell.
    Field,
    /// It changes from cell to cell and in time.
    TimedField,
}

impl Forcing {
    /// Whether each cell holds its own force.
    pub fn is_field(self) -> bool {
        matches!(self, Self::Field | Self::TimedField)
    }
}

/// A case that can run.
#[derive(Debug)]
pub struct Case {
    /// The settings as they were given, with the time step, the directions of the drag and any stored defaults.
    pub settings: Fluid,
    /// The grid.
    pub frame: Frame,
    /// The lattice's units.
    pub units: Units,
    /// Whether the time step is the one that Pentad derives.
    pub has_default_step: bool,
    /// The pressure at rest, which the faces, the force and the initial pressure below are free of.
    pub rest_pressure: RestPressure,
    /// The type in which populations rest.
    pub storage: Storage,
    /// The collision, and Smagorinsky's constant or 0.
    pub collision: Collision,
    pub smagorinsky: f64,
    /// The magic parameter, with TRT.
    pub magic: Option<f64>,
    /// The relaxation rates of the even and the odd parts.
    pub rates: [f64; 2],
    /// The viscosity at each stress, if it depends on the shear rate.
    pub rheology: Option<Rheology>,
    /// The thermal noise, if there is a temperature.
    pub noise: Option<Noise>,
    /// Whether particles that are driven through it may keep up a flow.
    pub is_stirred: bool,
    /// The conditions at the faces.
    pub faces: Faces,
    /// The faces that absorb sound.
    pub absorption: Absorption,
    /// The layers that absorb sound and vortices.
    pub sponge: Option<Sponge>,
    /// The face that has a turbulent inflow, and its velocity without the turbulence.
    pub mean_inflow: Option<(usize, [Quantity; 3])>,
    /// The body force.
    pub force: [Quantity; 3],
    /// The temperature that the flow carries.
    pub heat: Option<Heat>,
    /// The initial density, or the initial pressure if the settings give that.
    pub initial_level: Quantity,
    /// The initial velocity.
    pub initial_velocity: [Quantity; 3],
    /// Whether Pentad solves for the pressure of the start.
    pub finds_initial_pressure: bool,
    /// The bodies. Where they overlap, a cell belongs to the first.
    pub bodies: Vec<Body>,
    /// Which pores percolate, if a body is a mask.
    pub connectivity: Option<Connectivity>,
    /// The probes.
    pub probes: Vec<Probe>,
    /// The results that it asks for beyond the usual ones.
    pub outputs: Outputs,
    /// The reference velocity in the case's units, if the case has one.
    pub reference_velocity: Option<f64>,
    /// The reference length in the case's units.
    pub reference_length: f64,
    /// The highest speed that the case prescribes.
    pub top_speed: f64,
    /// With a temperature, the reference velocity, or else an estimate of the speed that the force keeps up.
    pub sustained_speed: Option<f64>,
    /// The steps before those of the run, if the case gives them.
    pub burn_in: Option<u64>,
    /// The steps between samples.
    pub measure_every: u64,
    /// The distance to the steady state at which to stop.
    pub until_steady: Option<f64>,
    /// With that, the last step at which a prescribed value changes.
    pub last_change: u64,
    /// Choices that change only the speed.
    pub tuning: Tuning,
    /// What is allowed but unwise.
    pub warnings: Vec<Warning>,
    /// What was chosen for want of a setting.
    pub assumptions: Vec<Assumption>,
}

/// The steps over which values that change in time are checked, if a run ends only at its steady state.
const STEPS_TO_STEADY: u64 = 1_000_000;

fn storage(fluid: &Fluid, precision: Option<Precision>) -> Result<Storage> {
    match (fluid.storage, precision) {
        (None | Some(Storage::F64), Some(Precision::F64)) | (Some(Storage::F64), None) => Ok(Storage::F64),
        (None, _) => Ok(Storage::F32),
        (Some(narrow), None | Some(Precision::F32)) if narrow != Storage::F64 => Ok(narrow),
        (Some(storage), _) => {
            Err(Error::input(format!("is {storage:?}, which does not fit run.precision").to_lowercase())
                .at("fluid.storage")
                .with_remedy("f16 and f32 storage go with precision = \"f32\", and f64 storage with \"f64\""))
        }
    }
}

fn check_tuning(tuning: &Tuning) -> Result<()> {
    let within = |key: &str, value: Option<usize>, most: usize| match value {
        Some(value) if !(1..=most).contains(&value) => {
            Err(Error::input(format!("is {value}, but must be from 1 to {most}"))
                .at(format!("tuning.{key}"))
                .with_remedy("leave it out, and Pentad chooses"))
        }
        _ => Ok(()),
    };
    within("steps_per_pass", tuning.steps_per_pass, DEEPEST)?;
    within("march", tuning.march, 1 << 24)?;
    tuning.tile.into_iter().flatten().try_for_each(|side| within("tile", Some(side), 1024))
}

/// The initial density, or the initial pressure.
fn initial_level(fluid: &Fluid, resolver: Resolver<'_>) -> Result<Quantity> {
    match (&fluid.initial.density, &fluid.initial.pressure) {
        (Some(_), Some(_)) => {
            Err(Error::input("cannot be given together with the density: each fixes the other")
                .at("fluid.initial.pressure")
                .with_remedy("remove one of them"))
        }
        (Some(density), None) => resolver.scalar("fluid.initial.density", density),
        (None, Some(pressure)) => resolver.scalar("fluid.initial.pressure", pressure),
        (None, None) => Ok(Quantity::constant("fluid.initial.pressure", resolver.frame, 0.0)),
    }
}

fn solids(fluid: &Fluid, resolver: Resolver<'_>) -> Result<Vec<Solid>> {
    if fluid.bodies.len() > MOST_BODIES {
        return Err(Error::input(format!("has {} entries; the limit is {MOST_BODIES}", fluid.bodies.len()))
            .at("fluid.bodies")
            .with_remedy("join them in one mask"));
    }
    let solid = |(name, body): (_, &crate::settings::Body)| {
        Solid::new(&format!("fluid.bodies.{name}.shape"), &body.shape, resolver)
    };
    let mut solids = fluid.bodies.iter().map(solid).collect::<Result<Vec<_>>>()?;
    shapes::centre_free_boxes(&mut solids);
    Ok(solids)
}

/// The bodies, and the reference length. A length that is given is also the first body's, and in 2D its area, but
/// a run that began in format 1 keeps its frontal areas, which go into its settings.
fn bodies(
    fluid: &mut Fluid,
    solids: impl Iterator<Item = (Solid, Option<Motion>)>,
    frame: &Frame,
    is_format_1: bool,
) -> Result<(Vec<Body>, f64)> {
    let common =
        fluid.reference_length.map(|length| positive("fluid.reference_length", length)).transpose()?;
    let mut bodies = Vec::new();
    for ((name, settings), (solid, motion)) in fluid.bodies.iter_mut().zip(solids) {
        let mut body = Body::new(name, settings, solid, motion, *frame)?;
        let width = body.length * frame.spacing;
        let differs = |length: &f64| bodies.is_empty() && (length / width - 1.0).abs() > 1e-9;
        match settings.reference_length.or(common.filter(differs)) {
            Some(_) if is_format_1 => {
                let area = body.area * frame.spacing.powi(frame.lattice.dimensions() as i32 - 1);
                settings.reference_area.get_or_insert(area);
                settings.reference_length.get_or_insert(width);
            }
            Some(length) => body.measure_by(frame, length, settings.reference_area.is_some()),
            None => {}
        }
        bodies.push(body);
    }
    let shortest = fluid.cells.iter().min().map_or(1.0, |&side| side as f64);
    let length = common.unwrap_or(bodies.first().map_or(shortest, |body| body.length) * frame.spacing);
    Ok((bodies, length))
}

/// The time at which the run ends, if that is known before the time step is.
fn end_time(fluid: &Fluid, context: &Context) -> Option<f64> {
    let time = |length| match length {
        Length::Time(time) => Some(time),
        Length::Steps(steps) => (steps == 0 || fluid.size.is_none()).then_some(steps as f64),
    };
    Some(time(context.length?)? + fluid.burn_in.and_then(time).unwrap_or(0.0))
}

impl Case {
    /// Checks the settings.
    pub fn new(given: &Fluid, context: &Context) -> Result<Self> {
        check_tuning(&context.tuning)?;
        let mut fluid =
            context.stored.as_ref().map_or(given.clone(), |stored| stored::with_stored(given, stored));
        let frame = Frame::new(&fluid, faces::periodic_axes(&fluid.boundary, fluid.lattice)?)?;
        let resolver = Resolver { frame, folder: &context.folder, across: None };
        let mut faces = faces::resolve(&fluid.boundary, resolver)?;
        let mut force = resolver.vector("fluid.force", fluid.force.as_ref())?;
        let mut initial_level = initial_level(&fluid, resolver)?;
        let initial_velocity = resolver.vector("fluid.initial.velocity", fluid.initial.velocity.as_ref())?;
        let solids = solids(&fluid, resolver)?;
        let shapes: Vec<_> = solids.iter().collect();
        let initial_pressure = fluid.initial.pressure.is_some().then_some(&mut initial_level);
        let rest_pressure =
            RestPressure::separate(&fluid, &frame, &shapes, &mut faces, &mut force, initial_pressure)?;

        let motions = motion::resolve(&fluid, &shapes, resolver)?;
        let drives =
            Drives::new(&frame, &faces, &motions, &force, &initial_velocity, end_time(&fluid, context))?;
        let heat = Heat::resolve(&fluid, &faces, resolver, end_time(&fluid, context))?;
        let derived = drives
            .reference_with_buoyancy(given.mach.is_some(), heat.as_ref().map_or(0.0, |heat| heat.free_fall));
        let reference_velocity = match fluid.reference_velocity {
            Some(speed) => Some(positive("fluid.reference_velocity", speed)?),
            None => derived.map(|(speed, _)| speed).filter(|_| context.stored.is_none()),
        };
        let mut has_default_step = false;
        if let (Some(_), Some(viscosity), None, None) =
            (&given.size, given.viscosity, given.mach, given.omega)
        {
            let density = positive("fluid.density", fluid.density.unwrap_or(1.0))?;
            let properties = [positive("fluid.viscosity", viscosity)?, density];
            let scan = Scan { frame, face: None, until: 0.0 };
            let initial = fluid.initial.pressure.as_ref().map(|_| scan.range(&initial_level)).transpose()?;
            let initial = initial.map_or(0.0, |[low, high]| high.value.max(-low.value));
            let (mut chosen, thermal) = (given.clone(), temperature::thermal_speed(&fluid, &frame)?);
            let sound =
                drives.speed_of_sound(&faces, &shapes, properties, reference_velocity, initial, thermal);
            if let Some(sound) =
                heat.as_ref().map(|heat| heat.speed_of_sound(&frame, viscosity, sound)).or(sound)
            {
                units::set_sound(&mut chosen, &frame, reference_velocity, sound);
            }
            if (fluid.mach, fluid.omega) == (None, None) {
                (fluid.mach, fluid.omega) = (chosen.mach, chosen.omega);
            }
            has_default_step = (fluid.mach, fluid.omega) == (chosen.mach, chosen.omega);
        }
        let (units, omega) = units::resolve(&fluid, &frame, reference_velocity)?;
        let [inflow, width] = drives.inflow_profile();
        let properties = [units::lattice_viscosity(omega) * units.viscosity(), units.density];
        let through = match reference_velocity {
            _ if !faces.iter().any(faces::Condition::is_open) => 0.0,
            Some(speed) => speed,
            None => drives.driven_speed(&faces, &shapes, properties),
        };
        let is_driven = !faces::has_inlet(&faces) && !shapes.is_empty();
        let wake = is_driven.then(|| drives.driven_wake(&faces, &shapes, properties)).flatten();
        let is_eddying = drives.is_eddying();
        let sustained_speed = fluid
            .temperature
            .map(|_| reference_velocity.unwrap_or_else(|| drives.driven_speed(&faces, &shapes, properties)));
        let speed = match reference_velocity {
            Some(speed) => speed.max(inflow),
            // Only a thin fluid can be fast enough to matter, and the estimate takes time.
            None if units::lattice_viscosity(omega) * FAST > SOUND => 0.0,
            None => drives.driven_speed(&faces, &shapes, properties),
        };
        let speed = speed.max(heat.as_ref().map_or(0.0, Heat::convection_speed));
        let cell_reynolds = (speed / units.velocity()).min(SOUND) / units::lattice_viscosity(omega);
        let Choice { collision, smagorinsky, assumptions } =
            collision_choice::choose(&fluid, given, &faces, cell_reynolds)?;
        let magic = units::magic(
            &fluid,
            collision,
            omega,
            [inflow, through].map(|speed| speed / units.velocity()),
            width,
        )?;

        for body in fluid.bodies.values_mut() {
            body.drag_direction.get_or_insert_with(|| frame.lattice.project(drives.direction()).collect());
        }
        let connectivity = Connectivity::of(&frame, &shapes);
        let is_format_1 = context.stored.as_ref().is_some_and(|stored| stored.format == 1);
        let (bodies, reference_length) =
            bodies(&mut fluid, solids.into_iter().zip(motions), &frame, is_format_1)?;
        let probes = fluid
            .probes
            .iter()
            .map(|(name, point)| Probe::new(name, point, &frame, &bodies))
            .collect::<Result<_>>()?;

        let mut case = Self {
            frame,
            units,
            has_default_step,
            rest_pressure,
            storage: storage(&fluid, context.precision)?,
            collision,
            smagorinsky,
            magic,
            rates: units::rates(omega, magic),
            noise: None,
            rheology: None,
            sponge: None,
            mean_inflow: None,
            is_stirred: false,
            faces,
            absorption: Absorption::default(),
            force,
            heat,
            initial_level,
            initial_velocity,
            finds_initial_pressure: false,
            bodies,
            connectivity,
            probes,
            outputs: Outputs::default(),
            reference_velocity,
            reference_length,
            top_speed: 0.0,
            sustained_speed,
            burn_in: fluid
                .burn_in
                .map(|length| length.checked_steps(units.time, "fluid.burn_in"))
                .transpose()?,
            measure_every: 0,
            until_steady: context.until_steady,
            last_change: 0,
            tuning: context.tuning.clone(),
            warnings: Vec::new(),
            assumptions: Vec::new(),
            settings: fluid,
        };
        case.noise = case.choose_noise(context)?;
        case.absorption = case.choose_absorption(resolver, wake, is_eddying)?;
        let is_resumed = context.stored.as_ref().is_some_and(|stored| stored.step > 0);
        let is_unbalanced = !context.is_continued && case.noise.is_none() && case.starts_unbalanced();
        case.finds_initial_pressure = is_unbalanced && !is_resumed;
        case.measure_every = case.choose_measure_every()?;
        let origin =
            derived.filter(|&(speed, _)| Some(speed) == reference_velocity).map(|(_, origin)| origin);
        case.assumptions = case.list_assumptions(given, origin, is_unbalanced);
        case.assumptions.extend(assumptions);
        case.choose_rheology()?;
        case.check_run(given, context)?;
        case.choose_sponge(drives.mean_inflow().map(|(_, velocity)| velocity))?;
        case.choose_outputs(context)?;
        case.warnings.extend(case.unresolved_bodies(case.top_speed).1);
        for Body { solid, .. } in &case.bodies {
            case.warnings.extend_from_slice(&solid.notices.warnings);
            case.assumptions.extend_from_slice(&solid.notices.assumptions);
        }
        case.add_inflow_turbulence(drives.mean_inflow(), resolver, context.seed)?;
        case.warnings
            .extend(context.unused_seed().filter(|_| case.noise.is_none() && case.mean_inflow.is_none()));
        Ok(case)
    }

    /// Makes the checks that look at prescribed values over the whole run.
    fn check_run(&mut self, given: &Fluid, context: &Context) -> Result<()> {
        let after_burn_in = |steps: u64| steps.saturating_add(self.burn_in.unwrap_or(0));
        let last = context.length.map(|length| after_burn_in(length.steps(self.units.time)));
        let unknown = after_burn_in(if context.until_steady.is_some() { STEPS_TO_STEADY } else { 0 });
        let until = self.time(last.unwrap_or(unknown));
        self.check_heat(until)?;
        (self.top_speed, self.warnings) = self.check_limits(until)?;
        self.check_balance(until)?;
        self.choose_heat_step(given, until)?;
        if let Some(tolerance) = self.until_steady {
            self.last_change = self.find_last_change(last, tolerance)?;
        }
        Ok(())
    }

    /// The kinematic viscosity in the case's units.
    pub fn viscosity(&self) -> f64 {
        units::lattice_viscosity(self.rates[0]) * self.units.viscosity()
    }

    /// The default is a multiple of 24, which most depths of a pass divide. It is short enough that
    /// a divergence has not yet spread over the domain, and that a shed vortex gets about 50 samples.
    fn choose_measure_every(&self) -> Result<u64> {
        match self.settings.measure_every {
            Some(length) => length.interval(self.units.time, "fluid.measure_every"),
            None => {
                let crossing = self.frame.cells.into_iter().max().unwrap_or(1) as f64 / 2.0;
                let speed = self.reference_velocity.map_or(0.05, |speed| speed / self.units.velocity());
                let steps =
                    self.bodies.iter().map(|body| body.length / speed / 10.0).fold(crossing, f64::min);
                Ok((steps as u64 / 24).clamp(1, 20) * 24)
            }
        }
    }

    /// The density's relative excess for a value of [`initial_level`](Self::initial_level).
    pub fn initial_excess(&self, level: f64) -> f64 {
        match self.settings.initial.density {
            Some(_) => level / self.units.density - 1.0,
            None => 3.0 * level / self.units.pressure(),
        }
    }

    /// Whether it is BGK in a periodic box, which is left as the textbook has it.
    pub fn is_textbook(&self) -> bool {
        self.collision == Collision::Bgk && self.frame.periodic == [true; 3] && self.bodies.is_empty()
    }

    /// Whether a body's wall is interpolated. Only half-way walls keep a temperature.
    pub fn interpolates(&self, solid: &Solid) -> bool {
        solid.is_smooth() && self.noise.is_none()
    }

    /// The bodies that move, each with its number.
    pub fn motions(&self) -> impl Iterator<Item = (usize, &Motion)> {
        self.bodies.iter().enumerate().filter_map(|(number, body)| Some((number, body.motion.as_ref()?)))
    }

    /// Whether a face, a body, the force or particles can keep up a flow.
    pub fn is_driven(&self) -> bool {
        let values = self.faces.iter().flat_map(faces::Condition::values);
        self.is_stirred
            || self.motions().next().is_some()
            || values.chain(&self.force).any(|value| !value.is_zero())
    }

    /// Whether a face, a body's motion or the force changes in time.
    pub fn is_timed(&self) -> bool {
        self.timed_values().next().is_some()
    }

    /// The values that do, each with its face. Motions and the force have none.
    fn timed_values(&self) -> impl Iterator<Item = (Option<usize>, &Quantity)> {
        let faces = self.faces.iter().enumerate().map(|(face, condition)| (Some(face), condition.values()));
        faces
            .chain([(None, &self.force[..])])
            .chain(self.motions().map(|(_, motion)| (None, motion.values.as_flattened())))
            .flat_map(|(face, values)| values.iter().map(move |value| (face, value)))
            .filter(|(_, value)| value.timed().is_some())
    }

    /// How the body force varies.
    pub fn forcing(&self) -> Forcing {
        let timed = self.force.iter().any(|part| part.timed().is_some());
        let spatial =
            self.is_buoyant() || self.force.iter().any(|part| (0..3).any(|axis| part.varies_along(axis)));
        match (spatial, timed) {
            _ if !self.is_buoyant() && self.force.iter().all(Quantity::is_zero) => Forcing::None,
            (false, false) => Forcing::Constant,
            (false, true) => Forcing::Timed,
            (true, false) => Forcing::Field,
            (true, true) => Forcing::TimedField,
        }
    }

    /// Whether there is a body force.
    pub fn is_forced(&self) -> bool {
        self.forcing() != Forcing::None
    }

    /// The constants of the collision.
    pub fn collision_constants<T: Float>(&self) -> [T; CONSTANTS] {
        self.collision.constants(self.frame.lattice, self.rates, self.smagorinsky, self.is_forced())
    }

    /// The time of a step in the case's units.
    pub fn time(&self, step: u64) -> f64 {
        step as f64 * self.units.time
    }
}
