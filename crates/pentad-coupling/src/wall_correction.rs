//! How far particles that push the fluid follow the [reconstructed](crate::reconstruction) flow, and where.
//!
//! Their friction must use the weights that spread their impulses. With those, a flow that turns at a wall leaves them there
//! unless they diffuse away in time. So near walls their paths are corrected. That has no part in the thermal balance, and
//! is done only as far as it is needed.

use pentad_core::Result;
use pentad_core::domain::Domain;
use pentad_core::field::Field;
use pentad_core::grid::{Region, Subdomain};
use pentad_fluid::coupled::{FaceKind, Medium, SOLID};

/// The layers of cells beyond the first that count as near a wall.
const NEAR_LAYERS: usize = 2;

/// The Péclet number of a cell at which half the correction is made.
const EVEN_PECLET: f64 = 300.0;

/// The noise of the whole correction heats stiff bonds by this times kT m/γ, as a share of kT. It is measured for the chains of Kremer
/// and Grest, with beads of one cell.
const HEATING: f64 = 150.0;

/// The most that they may be heated.
const MOST_HEATING: f64 = 0.01;

/// The share of the correction that is made, given each type's friction and mass in lattice units. A fluid that `is_coasting` moves
/// by its start alone.
pub fn share(medium: &Medium, types: &[[f64; 2]], is_coasting: bool) -> f64 {
    let has_walls = medium.has_bodies() || (0..6).any(|face| medium.face(face) == FaceKind::Wall);
    let (driven, temperature) = (&medium.driven_axes()[..medium.dimensions()], medium.temperature());
    let turns = !driven.contains(&false);
    match medium.sustained_speed().filter(|_| temperature > 0.0) {
        _ if !has_walls => 0.0,
        None => f64::from(turns || is_coasting && !driven.contains(&true)),
        Some(_) if !turns => 0.0,
        Some(speed) => {
            // At a wall, the mobility is one over the friction.
            let peclet = types.iter().map(|[friction, _]| speed * friction / temperature).fold(0.0, f64::max);
            let heating = types
                .iter()
                .map(|[friction, mass]| HEATING * temperature * mass / friction)
                .fold(0.0, f64::max);
            (1.0 / (1.0 + (EVEN_PECLET / peclet).powi(2))).min((MOST_HEATING / heating).sqrt())
        }
    }
}

/// A 1 for each cell of a block and its halos that is solid or near a wall, given their [`walls`](crate::grid::walls). All ranks must call it.
pub fn near_walls(
    domain: &Domain,
    block: &Subdomain,
    medium: &Medium,
    walls: Option<&Field<u8>>,
) -> Result<Field<u8>> {
    let whole = Region::whole(block.size());
    let walls = walls.map_or_else(|| Ok(vec![0; whole.cells()]), |walls| walls.values.to_vec())?;
    let mut near = Vec::from_iter(walls.iter().map(|walls| u8::from(walls & SOLID != 0)));
    let within_reach = |axis: usize, index: usize| {
        let (size, wraps) =
            (whole.size[axis], !block.is_split(axis) && medium.face(2 * axis) == FaceKind::Periodic);
        let all =
            (index..=index + 2 * NEAR_LAYERS).map(move |shifted| shifted as isize - NEAR_LAYERS as isize);
        all.filter(move |index| wraps || (0..size as isize).contains(index))
            .map(move |index| index.rem_euclid(size as isize) as usize)
    };
    for [x, y, z] in
        (0..walls.len()).filter(|&place| walls[place] & !SOLID != 0).map(|place| whole.cell(place))
    {
        for (y, z) in within_reach(2, z).flat_map(|z| within_reach(1, y).map(move |y| (y, z))) {
            within_reach(0, x).for_each(|x| near[whole.index([x, y, z])] = 1);
        }
    }
    for (axis, side) in
        (0..6).filter(|&face| medium.face(face) == FaceKind::Wall).map(|face| (face / 2, face % 2))
    {
        let is_near = |&index: &usize| {
            block.to_global(axis, index).abs_diff(side * (block.global[axis] - 1)) <= NEAR_LAYERS
        };
        for layer in whole.range(axis).filter(is_near).map(|index| whole.with_range(axis, index..index + 1)) {
            whole.rows_of(layer).for_each(|row| near[row].fill(1));
        }
    }
    let mut field = Field::zeros(domain, block)?;
    field.values.write(0, &near)?;
    field.exchange_halos(domain).map(|()| field)
}
