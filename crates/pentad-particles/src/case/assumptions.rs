//! What was chosen where neither the case nor its file said.

use super::Case;
use crate::settings::{Mixing, Particles, Units};
use pentad_core::Assumption;
use pentad_core::grid::AXIS_NAMES;
use pentad_core::report::significant;
use pentad_io::particles::Unstated;

/// The first few of some things.
fn some(things: impl ExactSizeIterator<Item = String>) -> String {
    let more = things.len().checked_sub(6).filter(|&more| more > 0).map(|more| format!("and {more} more"));
    things.take(6).chain(more).collect::<Vec<_>>().join(", ")
}

fn axis_names(case: &Case, is_meant: impl Fn(usize) -> bool) -> Option<String> {
    let names: Vec<_> =
        (0..case.start.dimensions).filter(|&axis| is_meant(axis)).map(|axis| AXIS_NAMES[axis]).collect();
    (!names.is_empty()).then(|| names.join(", "))
}

/// `given` has the settings as the user gave them, and `mixed` the pairs of types that the mixing rule served.
/// `has_noted_depth` tells whether the exclusions are the file's.
pub fn list(case: &Case, given: &Particles, mixed: &[[usize; 2]], has_noted_depth: bool) -> Vec<Assumption> {
    let (start, mut all) = (&case.start, Vec::new());
    let mut assume =
        |key: &str, message: String| all.push(Assumption::new(format!("particles.{key}"), message));
    let of_lattice = Unstated { boundary: true, masses: true, ..Unstated::default() };
    let unstated = start.census().map_or(of_lattice, |census| census.unstated);

    if given.units.is_none() && unstated.units_of_momenta && start.units == Units::Metal {
        assume("units", "the file has ASE's momenta, so units are metal: Å, ps, g/mol, eV, K and bar".into());
    } else if given.units.is_none()
        && !case.model.is_immersed
        && start.census().is_none_or(|census| census.units.is_none())
    {
        assume("units", "units are reduced, with Boltzmann's constant 1".into());
    }
    if given.dimensions.is_none() && unstated.dimensions {
        let message = match start.dimensions {
            2 => "the particles lie in a plane, so there are two dimensions",
            _ => "there are three dimensions",
        };
        assume("dimensions", message.into());
    }
    let bounds = [given.boundary.x, given.boundary.y, given.boundary.z];
    let is_open = |axis: usize| bounds[axis].or(given.boundary.all).is_none();
    if let Some(axes) = axis_names(case, |axis| is_open(axis) && start.periodic[axis] && unstated.boundary) {
        assume("boundary", format!("the faces across {axes} are periodic"));
    }
    if let Some(axes) = axis_names(case, |axis| is_open(axis) && !start.periodic[axis]) {
        assume(
            "boundary",
            format!("the faces across {axes}, which are not periodic in the file, are reflecting walls"),
        );
    }
    if given.masses.is_none() && unstated.masses && !case.has_tracers() {
        let message = match &case.settings.masses {
            Some(masses) if start.common_mass() != Some(1.0) => {
                let masses = start.type_names.iter().zip(masses).map(|(name, mass)| format!("{name} {mass}"));
                format!("the masses are those of the elements: {}", some(masses))
            }
            _ => "every mass is 1".into(),
        };
        assume("masses", message);
    }
    if given.mixing.is_none() && !mixed.is_empty() && case.settings.mixing == Some(Mixing::Geometric) {
        let types = start.type_names.len();
        let pair = |&[a, b]: &[usize; 2]| {
            let mut text = format!("{}-{}", start.type_names[a], start.type_names[b]);
            if let [super::Interaction::LennardJones { potential, .. }] =
                &case.interactions[a * types + b][..]
            {
                let [epsilon, sigma] =
                    [potential.epsilon, potential.sigma].map(|number| significant(number, 4));
                text += &format!(" (ε = {epsilon}, σ = {sigma})");
            }
            text
        };
        let pairs = some(mixed.iter().map(pair));
        assume(
            "mixing",
            format!("the file has like pairs only, so these are mixed by the geometric rule: {pairs}"),
        );
    }
    let is_settled =
        given.exclusion_depth.is_some() || given.exclude_bonded == Some(false) || has_noted_depth;
    if !is_settled && !case.settings.bond.is_empty() {
        match case.settings.exclusion_depth {
            None => {
                assume("exclude_bonded", "the FENE bonds have no core, so no bonded pair is excluded".into())
            }
            Some(1) => {
                assume("exclusion_depth", "pair potentials exclude particles that are 1 bond apart".into())
            }
            Some(depth) => {
                assume(
                    "exclusion_depth",
                    format!("pair potentials exclude particles up to {depth} bonds apart"),
                );
            }
        }
    }
    if let Some(axes) =
        axis_names(case, |axis| case.dynamics.flow.stirred[axis] && case.dynamics.tolerance.is_none())
    {
        let (key, cause) = if case.model.is_immersed {
            ("fluid", "the fluid may have")
        } else {
            ("particles.force", "the force may drive")
        };
        let message =
            format!("{cause} an uneven flow along {axes}, so the particles' temperature is that across it");
        all.push(Assumption::new(key, message));
    }
    all
}
