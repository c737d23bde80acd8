//! Makes the settings of the fluid and of the particles agree, and checks the coupling's own.

use crate::interpolation::POINTS;
use crate::methods::{Coupling, Kind, Scales};
use crate::wall_correction;
use pentad_core::grid::{Region, Subdomain};
use pentad_core::number::Precision;
use pentad_core::random::{Key, Purpose};
use pentad_core::report::significant;
use pentad_core::solver::{Context, Tuning};
use pentad_core::{Assumption, Error, Result};
use pentad_fluid::FluidPlan;
use pentad_fluid::medium::{FaceKind, Medium};
use pentad_fluid::settings::{Fluid, Storage};
use pentad_particles::ParticlePlan;
use pentad_particles::coupled::{LONGEST_MOVE, Obstacles, Solute, Solvent};
use pentad_particles::settings::Particles;
use std::sync::Arc;

/// The share by which the particles' steps may miss the fluid's, as the digits of a third make them.
const SAME_TIME: f64 = 1e-5;

/// How far before a body's wall particles are reflected, in cells. It keeps their rounding from taking them across.
pub const MARGIN: f64 = 1e-4;

/// The most steps of the particles in one of the fluid.
const MOST_SUBSTEPS: f64 = 1e6;

/// The most cells of fluid that a particle may outweigh unless its mass is given.
const HEAVIEST_DEFAULT: f64 = 1e4;

/// The viscosity in lattice units beyond which momentum would spread further in a step than the lattice can carry it.
const MOST_VISCOUS: f64 = 0.25;

/// A coupling that can run.
#[derive(Clone)]
pub struct Case {
    pub medium: Medium,
    pub solute: Solute,
    pub method: Kind,
    /// The method's coefficient for each type.
    pub coefficients: Vec<f64>,
    /// The particles' steps in one of the fluid.
    pub substeps: u64,
    /// Whether particles that leave along an axis come back on the other side.
    pub wraps: [bool; 3],
    /// Whether the particles follow the [reconstructed](crate::reconstruction) flow. If they act on the fluid, they do so only
    /// [near walls](wall_correction).
    pub reconstructs: bool,
    /// Whether the particles [change the flow](wall_correction::changes_flow) so much that a mean flow must feel them.
    pub changes_flow: bool,
    /// The key of the noise.
    pub key: Key,
    pub assumptions: Vec<Assumption>,
}

impl Case {
    /// Checks all three tables.
    pub fn new(
        fluid: &Fluid,
        particles: &Particles,
        coupling: &Coupling,
        context: &Context,
    ) -> Result<(Self, FluidPlan, ParticlePlan)> {
        let ((method, key), mut assumptions) = (coupling.method()?, Vec::new());
        context.refuse_tuning("a fluid with particles in it takes one step a pass")?;
        let (mut fluid, mut particles) = (fluid.clone(), particles.clone());
        (fluid.burn_in, particles.burn_in) =
            (fluid.burn_in.or(particles.burn_in), particles.burn_in.or(fluid.burn_in));
        let of_fluid = Context {
            tuning: one_step_a_pass(&context.tuning),
            // The particles may have a use for the seed where the fluid has none.
            seed: if fluid.temperature.is_some_and(|temperature| temperature != 0.0) {
                context.seed
            } else {
                0
            },
            ..context.clone()
        };
        let is_stirred = method.acts_on_fluid() && particles.force.is_some();
        let plan = |fluid: &Fluid| FluidPlan::immersing(fluid, &of_fluid, is_stirred);
        let (fluid_plan, substeps) = with_substeps(&fluid, particles.time_step, plan, &mut assumptions)?;
        let medium = fluid_plan.medium();
        let ([spacing, step, cell_mass], cells) = (medium.units(), medium.cells());
        if method.acts_on_fluid() && medium.has_narrow_storage() {
            return Err(Error::input("16 bits would lose the momentum that particles give the fluid")
                .at("fluid.storage")
                .with_remedy("leave it out"));
        }

        let (wraps, time_step) = (
            [0, 1, 2].map(|axis| axis < medium.dimensions() && medium.face(2 * axis) == FaceKind::Periodic),
            step / substeps as f64,
        );
        let is_free = (0..6).all(|face| medium.face(face) == FaceKind::Periodic) && !medium.has_bodies();
        let fluid_mass = cell_mass * Region::whole(cells).cells() as f64;
        let solvent = Solvent {
            sides: cells[..medium.dimensions()].iter().map(|&cells| cells as f64 * spacing).collect(),
            periodic: wraps,
            spacing,
            substeps,
            obstacles: medium.has_bodies().then(|| obstacles(&medium, wraps)),
            stirred: medium.driven_axes(),
            free_mass: (is_free && method.acts_on_fluid()).then_some(fluid_mass),
            is_thermal: medium.temperature() > 0.0,
            has_tracers: !method.has_inertia(),
        };
        let precision = (fluid.storage == Some(Storage::F64)).then_some(Precision::F64).or(context.precision);
        let (of_particles, has_masses) =
            (Context { precision, ..context.clone() }, particles.masses.is_some());
        let particle_plan = ParticlePlan::immersed(&particles.time_step(time_step), &of_particles, solvent)?;
        let scales = Scales {
            key,
            time_step,
            cell_mass,
            dimensions: medium.dimensions(),
            masses: particle_plan.lightest()?,
        };
        if method.has_inertia() && !has_masses {
            refuse_unit_masses(&scales)?;
        }
        let coefficients = coupling.coefficients(&scales)?;
        let friction = substeps as f64 * coefficients.iter().copied().fold(0.0, f64::max);
        // With a temperature, a stored state moves even in equilibrium.
        let continues_flow = context.start_digest != 0 && medium.temperature() == 0.0;
        let is_coasting = !is_stirred && (medium.starts_in_motion() || continues_flow);
        let start = [context.start_digest as u32, (context.start_digest >> 32) as u32, 0];
        let solute = particle_plan.solute();
        let heaviest = scales.masses.iter().copied().filter(|mass| mass.is_finite()).fold(0.0, f64::max);
        let loading = solute.count as f64 * heaviest / fluid_mass;
        let case = Self {
            reconstructs: !method.acts_on_fluid()
                || wall_correction::is_needed(&medium, friction, is_coasting),
            changes_flow: wall_correction::changes_flow(loading, is_stirred || solute.interacts),
            medium,
            solute,
            method,
            coefficients,
            substeps,
            wraps,
            key: Key::new(context.seed, Purpose::Friction, start),
            assumptions,
        };
        Ok((case, fluid_plan, particle_plan))
    }

    /// Whether the fluid has a [mean flow](crate::fluids) beside it.
    pub fn has_mean_flow(&self) -> bool {
        self.reconstructs && self.method.acts_on_fluid() && self.medium.temperature() > 0.0
    }

    /// The cells of a particle's stencil.
    pub fn stencil_len(&self) -> usize {
        POINTS.pow(self.medium.dimensions() as u32)
    }

    /// Whether the fluid may pass through face `2 × axis + side`.
    pub fn is_passable(&self, face: usize) -> bool {
        matches!(self.medium.face(face), FaceKind::Inlet | FaceKind::Open)
    }

    /// Whether it may through any.
    pub fn has_outlets(&self) -> bool {
        (0..6).any(|face| self.is_passable(face))
    }

    /// A rank's cells, with halos that hold all those which its particles can touch.
    pub fn block(&self, parts: [usize; 3], rank: usize) -> Result<Subdomain> {
        // The particles' blocks are equal, and so reach up to a cell beyond the fluid's. Their stencils reach further.
        let reach = 2.0 + LONGEST_MOVE;
        let halo = (self.solute.half_skin / self.medium.units()[0] + reach).ceil() as usize;
        let block = Subdomain::new(self.medium.cells(), self.wraps, parts, rank, halo).map_err(|error| {
            error.at("fluid.cells").with_remedy("use fewer ranks, a larger grid or a thinner particles.skin")
        })?;
        if Region::whole(block.size()).cells() >= i32::MAX as usize {
            return Err(Error::input("a rank with particles cannot have 2³¹ cells")
                .at("fluid.cells")
                .with_remedy("use more ranks"));
        }
        Ok(block)
    }
}

/// The default mass of 1 is a kilogram in SI units, which nobody means.
fn refuse_unit_masses(&Scales { cell_mass, ref masses, .. }: &Scales) -> Result<()> {
    if !masses.contains(&1.0) || cell_mass * HEAVIEST_DEFAULT > 1.0 {
        return Ok(());
    }
    let message =
        format!("is missing, and a mass of 1 is that of {} cells of fluid", significant(1.0 / cell_mass, 3));
    Err(Error::input(message).at("particles.masses").with_remedy("give the mass of each type"))
}

fn one_step_a_pass(tuning: &Tuning) -> Tuning {
    let mut tuning = tuning.clone();
    tuning.steps_per_pass = Some(1);
    tuning
}

/// The fluid's plan, and the particles' steps in one of its own. A time step that is the fluid's to choose becomes a
/// multiple of the particles'.
fn with_substeps(
    fluid: &Fluid,
    time_step: Option<f64>,
    plan: impl Fn(&Fluid) -> Result<FluidPlan>,
    assumptions: &mut Vec<Assumption>,
) -> Result<(FluidPlan, u64)> {
    const KEY: &str = "particles.time_step";
    let Some(time_step) = time_step else {
        let plan = plan(fluid)?;
        let step = significant(plan.medium().units()[1], 5);
        assumptions.push(Assumption::new(KEY, format!("the particles take the fluid's time step of {step}")));
        return Ok((plan, 1));
    };
    if !(time_step > 0.0 && time_step.is_finite()) {
        return Err(Error::input(format!("is {time_step}, but must be above 0"))
            .at(KEY)
            .with_remedy("give a positive number, or leave it out"));
    }
    let is_free = fluid.size.is_some() && fluid.mach.is_none() && fluid.omega.is_none();
    let spacing = fluid
        .size
        .iter()
        .flatten()
        .zip(&fluid.cells)
        .next()
        .map_or(1.0, |(side, &cells)| side / cells as f64);
    let per_step = fluid.viscosity.unwrap_or(0.0) * time_step / (spacing * spacing);
    let mut at_multiple = |substeps: f64| {
        let viscosity = substeps * per_step;
        let message = format!("the fluid takes one step for every {substeps} of the particles");
        assumptions.push(Assumption::new("fluid.omega", message));
        Ok((plan(&fluid.clone().omega(1.0 / (3.0 * viscosity + 0.5)))?, substeps as u64))
    };
    // Nothing may give the fluid a scale of time.
    let has_no_scale = |error: &Error| {
        is_free && fluid.reference_velocity.is_none() && error.key() == Some("fluid.reference_velocity")
    };
    let own = match plan(fluid) {
        Err(error) if has_no_scale(&error) && per_step > MOST_VISCOUS * (1.0 + SAME_TIME) => {
            return Err(Error::input("is too long for the fluid's viscosity").at(KEY).with_remedy(format!(
                "give at most {}",
                significant(time_step * MOST_VISCOUS / per_step, 7)
            )));
        }
        Err(error) if has_no_scale(&error) => return at_multiple(1.0),
        own => own?,
    };
    // The default step for a temperature is well below the longest, which the fluid knows itself.
    let suits_the_flow = || {
        let mut cold = fluid.clone();
        cold.temperature = None;
        plan(&cold).map_or_else(|error| has_no_scale(&error), |cold| cold.medium().units()[1] >= time_step)
    };
    let step = own.medium().units()[1];
    let (ratio, nearest) = (step / time_step, (step / time_step).round());
    let remedy = if ratio > MOST_SUBSTEPS {
        format!("give at least {}", significant(step / MOST_SUBSTEPS, 9))
    } else if (ratio - nearest).abs() <= SAME_TIME * nearest {
        return Ok((own, nearest as u64));
    } else if is_free && (ratio > 1.0 || suits_the_flow()) {
        return at_multiple(ratio.floor().max(1.0));
    } else {
        format!("give {}, or leave it out", significant(step / ratio.ceil(), 9))
    };
    Err(Error::input(format!(
        "{time_step} does not divide the fluid's time step of {}",
        significant(step, 9)
    ))
    .at(KEY)
    .with_remedy(remedy))
}

/// A position lies in a body unless it is within rounding of a fluid cell.
fn obstacles(medium: &Medium, wraps: [bool; 3]) -> Obstacles {
    let (medium, cells, spacing) = (medium.clone(), medium.cells(), medium.units()[0]);
    Obstacles(Arc::new(move |position| {
        let body_at = |corner: usize| {
            medium.body_at([0, 1, 2].map(|axis| {
                let shift = if corner >> axis & 1 == 1 { 0.5 } else { -0.5 } * MARGIN;
                let (index, cells) = ((position[axis] / spacing + shift).floor() as i64, cells[axis] as i64);
                (if wraps[axis] { index.rem_euclid(cells) } else { index.clamp(0, cells - 1) }) as usize
            }))
        };
        (0..8).try_fold("", |_, corner| body_at(corner)).map(String::from)
    }))
}
