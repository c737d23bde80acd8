//! How many bonds apart the pair potentials skip particles.

use crate::checks::{refusal, warning};
use crate::settings::{Bond, Particles};
use pentad_core::{Result, Warning};

/// Whether nothing in a bond keeps its ends apart.
fn is_bare(bond: &Bond) -> bool {
    bond.given() == ["fene"]
}

/// The depth that goes with these bonds, unless they call for different ones. It is LAMMPS's default for harmonic
/// bonds, and gives Kremer and Grest's model with FENE bonds, whose core is in the bond or else the pair potential.
pub fn usual_depth(bonds: &[Bond]) -> Option<u32> {
    match bonds.iter().filter(|bond| is_bare(bond)).count() {
        0 => Some(if bonds.iter().any(|bond| bond.fene.is_some()) { 1 } else { 3 }),
        bare => (bare == bonds.len()).then_some(0),
    }
}

/// Whether a pair potential is too wide to be the core of a FENE bond.
fn has_pair_wider_than_bonds(settings: &Particles) -> bool {
    let diameters = settings.pair.iter().flat_map(|pair| {
        [pair.lennard_jones.as_ref().map(|own| own.sigma), pair.wca.as_ref().map(|own| own.sigma)]
    });
    let narrowest = diameters.flatten().reduce(f64::min).unwrap_or(0.0);
    settings.bond.iter().flat_map(|bond| &bond.fene).any(|fene| fene.max_length <= narrowest)
}

/// The arguments of LAMMPS's `special_bonds` for a depth.
pub fn special_bonds(depth: u32) -> String {
    let [first, second, third] = [1, 2, 3].map(|apart| u32::from(apart > depth));
    format!("lj {first} {second} {third}")
}

/// The depth, which is 0 for no exclusions, with the defaults filled in. `noted` is that of the start's file.
pub fn depth(settings: &mut Particles, noted: Option<u32>, warnings: &mut Vec<Warning>) -> Result<u32> {
    let usual =
        usual_depth(&settings.bond).map(|depth| depth.max(has_pair_wider_than_bonds(settings).into()));
    let depth = match (settings.exclude_bonded, settings.exclusion_depth, noted.or(usual)) {
        (Some(false), Some(_), _) => {
            return Err(refusal(
                "exclusion_depth",
                "nothing is excluded",
                "leave out this or exclude_bonded",
            ));
        }
        (Some(false), None, _) => 0,
        (_, Some(depth @ 1..=3), _) | (None, None, Some(depth)) => depth,
        (_, Some(depth), _) => {
            let message = format!("{depth} is not from 1 to 3");
            return Err(refusal("exclusion_depth", message, "for none, give exclude_bonded = false"));
        }
        (Some(true), None, usual) => usual.unwrap_or(1).max(1),
        (None, None, None) => {
            let message = "some FENE bonds have no core, and other bonds keep their ends apart by themselves";
            let remedy =
                "give those bonds a wca core, or say here whether pair potentials skip bonded particles";
            return Err(refusal("exclude_bonded", message, remedy));
        }
    };
    settings.exclude_bonded = Some(depth > 0);
    if depth > 0 && !settings.bond.is_empty() {
        settings.exclusion_depth = Some(depth);
    }
    if depth == 0 && settings.bond.iter().any(|bond| bond.wca.is_some()) {
        warnings.push(warning(
            "exclude_bonded",
            "bonded particles feel both the bond's core and the pair potential",
        ));
    } else if depth > 0 && settings.bond.iter().any(is_bare) {
        let message = "nothing keeps the ends of a FENE bond apart; for the Kremer–Grest model give exclude_bonded = false";
        warnings.push(warning("exclude_bonded", message));
    }
    Ok(depth)
}
