//! What a solvent asks of the particles' settings.

use super::{Case, Source, Start};
use crate::checks::refusal;
use crate::coupled::Solvent;
use crate::force;
use crate::settings::{Bound, Integrator, Pair, Particles, Units};
use pentad_core::grid::AXIS_NAMES;
use pentad_core::report::significant;
use pentad_core::solver::Context;
use pentad_core::{Assumption, Error, Result};

/// The share of a side by which a box may differ from the solvent's, as the digits of a density make it.
const SAME_SIDE: f64 = 1e-4;

/// The thickest default skin, in cells. Half of it is part of the halos between ranks.
pub const THICKEST_SKIN: f64 = 2.0;

/// The steps between samples, if there should be fewer than usual. Friction renews the velocities within tens of
/// steps, and the means of few particles need all those samples.
pub fn samples_every(solvent: &Solvent, count: u32) -> Option<u64> {
    (solvent.is_thermal && !solvent.has_tracers && count <= 1000).then_some(10)
}

fn listed(sides: &[f64]) -> String {
    format!("[{}]", sides.iter().map(|&side| significant(side, 9)).collect::<Vec<_>>().join(", "))
}

impl Case {
    /// The case of particles in a solvent.
    pub fn immersed(given: &Particles, context: &Context, solvent: Solvent) -> Result<Self> {
        let mut settings = given.clone();
        refuse_own_dynamics(&settings, solvent.has_tracers)?;
        if solvent.obstacles.is_some() && settings.radial_distribution.is_some() {
            let message = "g(r) is normalised for an open box, and the fluid's bodies would distort it";
            return Err(refusal("radial_distribution", message, "leave it out"));
        }
        if solvent.has_tracers && settings.pair.is_empty() {
            settings.pair.push(Pair::ideal());
        }
        let boundary = &mut settings.boundary;
        let bounds =
            [&mut boundary.x, &mut boundary.y, &mut boundary.z].into_iter().take(solvent.sides.len());
        for (axis, bound) in bounds.enumerate() {
            let (wanted, word) =
                if solvent.periodic[axis] { (Bound::Periodic, "periodic") } else { (Bound::Wall, "wall") };
            if bound.or(boundary.all).is_some_and(|bound| bound != wanted) {
                let key = format!("boundary.{}", if bound.is_some() { AXIS_NAMES[axis] } else { "all" });
                let message = format!("it differs from the fluid's faces across {}", AXIS_NAMES[axis]);
                return Err(refusal(
                    key,
                    message,
                    format!("leave it out, or give {} = \"{word}\"", AXIS_NAMES[axis]),
                ));
            }
            *bound = Some(wanted);
        }
        let mut case = Self::checked(&settings, context, Some(solvent))?;
        let Start { units, origin, dimensions, .. } = case.start;
        if units != Units::Reduced {
            let message =
                format!("they are {}, but the fluid has no constants between its units", units.in_lammps());
            return Err(refusal(
                "units",
                message,
                "give all numbers in one consistent system, with kT as an energy",
            ));
        }
        if case.has_tracers() && !case.topology.is_empty() {
            let remedy =
                "leave out the bonds and angles, or give coupling.friction in place of coupling.tracers";
            return Err(refusal(
                case.start.key,
                "it joins particles, but tracers only follow the flow",
                remedy,
            ));
        }
        if origin != [0.0; 3] {
            let message =
                format!("the box's corner {} lies at the fluid's origin", listed(&origin[..dimensions]));
            case.assumptions.push(Assumption::new("particles.file", message));
        }
        Ok(case)
    }

    /// The name of the body in which a position lies, if it does. Positions count from the box's corner.
    pub fn body_at(&self, position: [f64; 3]) -> Option<String> {
        self.solvent.as_ref()?.obstacles.as_ref()?.0(position)
    }

    /// Refuses the box and the positions that `run.from` brings, unless they fit any solvent.
    pub fn check_fit(&self, sides: [f64; 3], mut positions: impl Iterator<Item = [f64; 3]>) -> Result<()> {
        let Some(solvent) = &self.solvent else { return Ok(()) };
        let message = if sides.iter().zip(&solvent.sides).any(|(a, b)| (a - b).abs() > 1e-9 * b) {
            format!(
                "its box is {}, but the fluid's domain is {}",
                listed(&sides[..solvent.sides.len()]),
                listed(&solvent.sides)
            )
        } else if let Some(body) = positions.find_map(|position| self.body_at(position)) {
            format!("one of its particles lies in a cell of the body {body}")
        } else {
            return Ok(());
        };
        Err(Error::input(message).at("run.from").with_remedy("start from particles that fit the fluid"))
    }
}

fn refuse_own_dynamics(settings: &Particles, has_tracers: bool) -> Result<()> {
    let reason = "tracers only follow the flow";
    let has_pairs = settings.pair.iter().any(|pair| pair.ideal != Some(true));
    let refused = [
        ("thermostat", settings.thermostat.is_some(), "the fluid keeps the particles at fluid.temperature"),
        ("barostat", settings.barostat.is_some(), "the fluid's domain cannot change"),
        (
            "integrator",
            settings.integrator != Integrator::VelocityVerlet,
            "particles in a fluid move by velocity Verlet",
        ),
        ("pair", has_tracers && has_pairs, reason),
        ("bond", has_tracers && !settings.bond.is_empty(), reason),
        ("force", has_tracers && settings.force.is_some(), reason),
        ("initial_temperature", has_tracers && settings.initial_temperature.is_some(), reason),
    ];
    let terms = force::keyed(settings).into_iter().map(|(key, _)| (key, has_tracers, reason));
    match refused.into_iter().chain(terms).find(|&(_, is_given, _)| is_given) {
        Some((key, _, message)) if message == reason => {
            Err(refusal(key, message, "leave it out, or give coupling.friction in place of coupling.tracers"))
        }
        Some((key, _, message)) => Err(refusal(key, message, "leave it out")),
        None => Ok(()),
    }
}

/// Makes the solvent's domain the box, unless the case or its start has another.
pub fn take_box(settings: &mut Particles, source: &mut Source, solvent: &Solvent) -> Result<()> {
    let (sides, dimensions) = (&solvent.sides, solvent.sides.len());
    let (key, own, own_dimensions) = match &*source {
        Source::Crystal(crystal) => ("lattice", Some(crystal.lengths()), crystal.dimensions),
        Source::Given(given) => {
            let key = if settings.file.is_some() { "file" } else { "arrays" };
            (key, given.census.bounds.map(|bounds| bounds.size()), given.census.dimensions)
        }
    };
    // A file's particles may lie in a plane of a larger space.
    let own_dimensions =
        settings.dimensions.unwrap_or(if key == "file" { dimensions } else { own_dimensions });
    if own_dimensions != dimensions {
        let message = format!("the particles have {own_dimensions} dimensions, and the fluid {dimensions}");
        return Err(refusal(key, message, "give both the same"));
    }
    let differs = |found: &[f64]| {
        found.len() != dimensions || found.iter().zip(sides).any(|(a, b)| (a - b).abs() > SAME_SIDE * b)
    };
    let mismatch =
        |found: &[f64]| format!("the box is {}, but the fluid's domain is {}", listed(found), listed(sides));
    match (&settings.r#box, own) {
        (Some(given), _) if differs(given) => {
            return Err(refusal("box", mismatch(given), format!("give box = {}", listed(sides))));
        }
        (None, Some(own)) if differs(&own[..dimensions]) => {
            let fits = own.iter().zip(sides).all(|(own, side)| own < &(side * (1.0 + SAME_SIDE)));
            let stretch = sides[0] / own[0];
            let mut cures = Vec::new();
            if let Source::Crystal(crystal) = &*source
                && !differs(&own.map(|side| side * stretch)[..dimensions])
            {
                let density = significant(crystal.density / stretch.powi(dimensions as i32), 9);
                cures.push(format!("give the lattice density = {density}"));
            }
            cures.extend(
                fits.then(|| format!("put the particles in the domain with box = {}", listed(sides))),
            );
            cures.push(format!("make the fluid's domain {}", listed(&own[..dimensions])));
            return Err(refusal(key, mismatch(&own[..dimensions]), cures.join(", or ")));
        }
        _ => {}
    }
    if let (Source::Crystal(crystal), Some(own)) = (source, own) {
        let fitting =
            (0..dimensions).filter(|&axis| (own[axis] - sides[axis]).abs() <= SAME_SIDE * sides[axis]);
        fitting.for_each(|axis| crystal.fit(axis, sides[axis]));
    }
    (settings.r#box, settings.dimensions) = (Some(sides.clone()), Some(dimensions));
    Ok(())
}

/// Leaves out the sites of a crystal that lie in bodies, and gives their number. Any other particle there is refused.
pub fn avoid_obstacles(start: &mut Start, settings: &Particles, solvent: &Solvent) -> Result<u32> {
    let Some(obstacles) = &solvent.obstacles else { return Ok(0) };
    let before = start.count;
    if let Source::Crystal(crystal) = &mut start.source
        && crystal.chain_length.is_none()
    {
        crystal.retain(settings, |position| obstacles.0(position).is_none())?;
        (start.count, start.populations) = (crystal.count, crystal.populations.clone());
        return Ok(before - start.count);
    }
    let known = start.given().map_or(start.count, |given| given.len() as u32);
    match (0..known).find_map(|id| Some((id, obstacles.0(start.position(id))?))) {
        Some((id, body)) => {
            let message = format!("particle {} lies in a cell of the body {body}", start.name(id));
            Err(refusal(start.key, message, "start it in the fluid"))
        }
        None => Ok(0),
    }
}
