//! What must hold of a configuration, wherever it comes from.

use pentad_core::particles::{Configuration, Groups};
use pentad_core::{Error, Result};

/// Fails unless a configuration is all that the documentation of its fields says, and its numbers are finite.
pub fn check(configuration: &Configuration) -> Result<()> {
    check_piece(configuration, configuration.len())
}

/// The same for a piece of a frame of `total` particles.
pub(super) fn check_piece(piece: &Configuration, total: usize) -> Result<()> {
    match fault(piece, total) {
        Some(fault) => Err(Error::input(fault).with_remedy("mend the particles")),
        None => Ok(()),
    }
}

pub(super) fn fault(configuration: &Configuration, total: usize) -> Option<String> {
    let Configuration { dimensions, ids, types, positions, images, velocities, masses, molecules, .. } =
        configuration;
    let count = ids.len();
    if let Some(count) = [count, total].into_iter().find(|count| !(1..=u32::MAX as usize).contains(count)) {
        return Some(format!("there are {count} particles, and not from 1 to {}", u32::MAX));
    }
    if !matches!(dimensions, 2 | 3) {
        return Some(format!("there are {dimensions} dimensions, and not 2 or 3"));
    }
    let required = [("types", types.len()), ("positions", positions.len())];
    let optional = [
        ("image counts", images.len()),
        ("velocities", velocities.len()),
        ("masses", masses.len()),
        ("molecule ids", molecules.len()),
    ];
    let mut arrays = required.into_iter().chain(optional.into_iter().filter(|&(_, length)| length > 0));
    if let Some((name, length)) = arrays.find(|&(_, length)| length != count) {
        return Some(format!("there are {length} {name} for {count} particles"));
    }
    if let Some(pair) = ids.windows(2).find(|pair| pair[0] >= pair[1]) {
        return Some(format!("the id {} follows {}, but ids must ascend and not repeat", pair[1], pair[0]));
    }
    let size = configuration.bounds.map(|bounds| bounds.size());
    if let Some(size) = size.filter(|size| !size.iter().all(|side| side.is_finite() && *side > 0.0)) {
        return Some(format!("the sides of the box are {size:?}, but each must be finite and above 0"));
    }
    (0..count)
        .find_map(|index| Some(format!("particle {} has {}", ids[index], flaw(configuration, index)?)))
        .or_else(|| group_fault(&configuration.bonds, "bond", total))
        .or_else(|| group_fault(&configuration.angles, "angle", total))
}

fn flaw(configuration: &Configuration, index: usize) -> Option<String> {
    let Configuration { dimensions, type_names, types, positions, velocities, masses, .. } = configuration;
    let is_sound = |vector: &[f64; 3]| {
        vector.iter().all(|component| component.is_finite()) && (*dimensions == 3 || vector[2] == 0.0)
    };
    for (name, vectors) in [("position", positions), ("velocity", velocities)] {
        if let Some(vector) = vectors.get(index).filter(|vector| !is_sound(vector)) {
            return Some(format!(
                "the {name} {vector:?}, which is not a finite one in {dimensions} dimensions"
            ));
        }
    }
    if let Some(mass) = masses.get(index).filter(|mass| !(mass.is_finite() && **mass > 0.0)) {
        return Some(format!("the mass {mass:?}, which is not finite and above 0"));
    }
    (types[index] as usize >= type_names.len())
        .then(|| format!("the type index {}, but there are {} types", types[index], type_names.len()))
}

fn group_fault<const N: usize>(groups: &Groups<N>, noun: &str, particles: usize) -> Option<String> {
    let Groups { type_names, types, members } = groups;
    if types.len() != members.len() {
        return Some(format!("there are {} {noun} types for {} {noun}s", types.len(), members.len()));
    }
    types.iter().zip(members).enumerate().find_map(|(index, (&kind, members))| {
        let fault = if kind as usize >= type_names.len() {
            format!("has the type index {kind}, but there are {} {noun} types", type_names.len())
        } else if let Some(missing) = members.iter().find(|&&member| member as usize >= particles) {
            format!("joins the particle with index {missing}, which is missing: there are {particles}")
        } else if repeats(members) {
            format!("joins a particle to itself: {members:?}")
        } else {
            return None;
        };
        Some(format!("the {noun} with index {index} {fault}"))
    })
}

pub(super) fn repeats(members: &[u32]) -> bool {
    (1..members.len()).any(|index| members[..index].contains(&members[index]))
}
