//! Checked settings, on the solver's axes and with their units resolved.

pub mod bodies;
pub mod faces;
pub mod frame;
pub mod limits;
pub mod probes;
pub mod quantity;
pub mod scan;
pub mod shapes;
pub mod units;

use crate::collision::Operator;
use crate::settings::{Collision, Fluid, Storage};
use bodies::{Body, MOST_BODIES};
use faces::Faces;
use frame::{Frame, positive};
use pentad_core::solver::{Context, Length, Precision, Tuning};
use pentad_core::{Error, Result, Warning};
use probes::Probe;
use quantity::{Quantity, Resolver};
use scan::Scan;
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
    /// The settings as they were given.
    pub settings: Fluid,
    /// The grid.
    pub frame: Frame,
    /// The lattice's units.
    pub units: Units,
    /// The type in which populations rest.
    pub storage: Storage,
    /// The magic parameter, with TRT.
    pub magic: Option<f64>,
    /// The relaxation rates of the even and the odd parts.
    pub rates: [f64; 2],
    /// The conditions at the faces.
    pub faces: Faces,
    /// The body force.
    pub force: [Quantity; 3],
    /// The initial density, or the initial pressure if the settings give that.
    pub initial_level: Quantity,
    /// The initial velocity.
    pub initial_velocity: [Quantity; 3],
    /// The bodies. Where they overlap, a cell belongs to the first.
    pub bodies: Vec<Body>,
    /// The probes.
    pub probes: Vec<Probe>,
    /// The reference velocity in the case's units, if the case has one.
    pub reference_velocity: Option<f64>,
    /// The reference length in the case's units.
    pub reference_length: f64,
    /// The highest speed that the case prescribes.
    pub top_speed: f64,
    /// The steps between samples.
    pub measure_every: u64,
    /// The distance to the steady state at which to stop.
    pub until_steady: Option<f64>,
    /// Choices that change only the speed.
    pub tuning: Tuning,
    /// What is allowed but unwise.
    pub warnings: Vec<Warning>,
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

impl Case {
    /// Checks the settings.
    pub fn new(fluid: &Fluid, context: &Context) -> Result<Self> {
        check_tuning(&context.tuning)?;
        let frame = Frame::new(fluid, faces::periodic_axes(&fluid.boundary, fluid.lattice)?)?;
        let resolver = Resolver { frame, folder: &context.folder, across: None };
        let faces = faces::resolve(&fluid.boundary, resolver)?;
        let initial_velocity = resolver.vector("fluid.initial.velocity", fluid.initial.velocity.as_ref())?;

        // A speed that changes in time gives no default, which would depend on the length of the run.
        let timed = |face: &faces::Condition| {
            face.values().len() == 3 && face.values().iter().any(|v| v.timed().is_some())
        };
        let reference_velocity = match fluid.reference_velocity {
            Some(speed) => Some(positive("fluid.reference_velocity", speed)?),
            None if faces.iter().any(timed) => None,
            None => {
                let speeds =
                    limits::speeds(Scan { frame, face: None, until: 0.0 }, &faces, &initial_velocity)?;
                speeds.iter().map(|speed| speed.value).filter(|&speed| speed > 0.0).reduce(f64::max)
            }
        };
        let (units, omega) = units::resolve(fluid, &frame, reference_velocity)?;
        let inflow = reference_velocity.filter(|_| faces::has_inlet(&faces)).unwrap_or(0.0);
        let magic = units::magic(fluid, omega, inflow / units.velocity())?;
        let initial_level = match (&fluid.initial.density, &fluid.initial.pressure) {
            (Some(_), Some(_)) => {
                return Err(Error::input("cannot be given together with the density: each fixes the other")
                    .at("fluid.initial.pressure")
                    .with_remedy("remove one of them"));
            }
            (Some(density), None) => resolver.scalar("fluid.initial.density", density)?,
            (None, Some(pressure)) => resolver.scalar("fluid.initial.pressure", pressure)?,
            (None, None) => Quantity::constant("fluid.initial.pressure", frame, 0.0),
        };

        if fluid.bodies.len() > MOST_BODIES {
            return Err(Error::input(format!(
                "has {} entries; the limit is {MOST_BODIES}",
                fluid.bodies.len()
            ))
            .at("fluid.bodies")
            .with_remedy("join them in one mask"));
        }
        let bodies = fluid
            .bodies
            .iter()
            .map(|(name, body)| Body::new(name, body, resolver))
            .collect::<Result<Vec<_>>>()?;
        let probes = fluid
            .probes
            .iter()
            .map(|(name, point)| Probe::new(name, point, &frame, &bodies))
            .collect::<Result<_>>()?;
        let shortest = fluid.cells.iter().min().map_or(1.0, |&side| side as f64);
        let reference_length = match fluid.reference_length {
            Some(length) => positive("fluid.reference_length", length)?,
            None => bodies.first().map_or(shortest, |body| body.length) * frame.spacing,
        };

        let mut case = Self {
            settings: fluid.clone(),
            frame,
            units,
            storage: storage(fluid, context.precision)?,
            magic,
            rates: units::rates(omega, magic),
            faces,
            force: resolver.vector("fluid.force", fluid.force.as_ref())?,
            initial_level,
            initial_velocity,
            bodies,
            probes,
            reference_velocity,
            reference_length,
            top_speed: 0.0,
            measure_every: 0,
            until_steady: context.until_steady,
            tuning: context.tuning.clone(),
            warnings: Vec::new(),
        };
        case.measure_every = case.choose_measure_every()?;
        let unknown = if context.until_steady.is_some() { STEPS_TO_STEADY } else { 0 };
        let steps = context.length.map_or(unknown, |length: Length| length.steps(units.time));
        (case.top_speed, case.warnings) =
            case.check_limits((fluid.burn_in as f64 + steps as f64) * units.time)?;
        Ok(case)
    }

    /// The default is a multiple of 24, which most depths of a pass divide. It is short enough that
    /// a divergence has not yet spread over the domain, and that a shed vortex gets about 50 samples.
    fn choose_measure_every(&self) -> Result<u64> {
        match self.settings.measure_every {
            Some(0) => Err(Error::input("is 0, but must be at least 1")
                .at("fluid.measure_every")
                .with_remedy("give a number of steps")),
            Some(steps) => Ok(steps),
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

    /// Whether a face or the force changes in time.
    pub fn is_timed(&self) -> bool {
        self.faces
            .iter()
            .flat_map(faces::Condition::values)
            .chain(&self.force)
            .any(|part| part.timed().is_some())
    }

    /// How the body force varies.
    pub fn forcing(&self) -> Forcing {
        let timed = self.force.iter().any(|part| part.timed().is_some());
        let spatial = self.force.iter().any(|part| (0..3).any(|axis| part.varies_along(axis)));
        match (spatial, timed) {
            _ if self.force.iter().all(Quantity::is_zero) => Forcing::None,
            (false, false) => Forcing::Constant,
            (false, true) => Forcing::Timed,
            (true, false) => Forcing::Field,
            (true, true) => Forcing::TimedField,
        }
    }

    /// The form of the collision.
    pub fn operator(&self) -> Operator {
        match (self.forcing(), self.settings.collision) {
            (Forcing::None, Collision::Bgk) => Operator::Bgk,
            (Forcing::None, Collision::Trt) => Operator::Trt,
            _ => Operator::Forced,
        }
    }

    /// The time of a step in the case's units.
    pub fn time(&self, step: u64) -> f64 {
        step as f64 * self.units.time
    }
}
