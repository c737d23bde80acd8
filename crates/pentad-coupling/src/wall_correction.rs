//! Whether particles that push the fluid follow the [reconstructed](crate::reconstruction) flow, and where.
//!
//! Their friction must use the weights that spread their impulses. With those, a flow that turns at a wall leaves them there
//! unless they diffuse away in time. So near walls they also move by the reconstructed flow less the interpolated one. The noise of
//! that difference would heat stiff bonds by half, so with a temperature it is taken from the [mean flow](crate::fluids).

use pentad_core::Result;
use pentad_core::domain::Domain;
use pentad_core::field::Field;
use pentad_core::grid::{Region, Subdomain};
use pentad_fluid::coupled::SOLID;
use pentad_fluid::medium::{FaceKind, Medium};

/// The layers of cells beyond the first that count as near a wall.
const NEAR_LAYERS: usize = 2;

/// The Péclet number of a cell below which diffusion keeps the density beside a body even to 2%.
const LEAST_PECLET: f64 = 1.0;

/// The particles' mass over the fluid's from which their inertia changes the flow beside a body.
const LEAST_LOADING: f64 = 0.1;

/// Whether the mean flow must take the particles' impulses, given their mass over the fluid's and whether any force acts on them.
///
/// Without those, it misses what the particles do to the flow, and at a loading of 1 the density in a body's corners is off by 70%.
/// With them it has some of their noise, which adds 10% there.
pub fn changes_flow(loading: f64, has_forces: bool) -> bool {
    has_forces || loading > LEAST_LOADING
}

/// Whether the paths are corrected, given the largest friction in lattice units. A fluid that `is_coasting` moves by its start alone.
pub fn is_needed(medium: &Medium, friction: f64, is_coasting: bool) -> bool {
    let has_walls = medium.has_bodies() || (0..6).any(|face| medium.face(face) == FaceKind::Wall);
    let (driven, temperature) = (&medium.driven_axes()[..medium.dimensions()], medium.temperature());
    // At a wall, the mobility is one over the friction.
    let is_fast = medium.sustained_speed().is_none_or(|speed| speed * friction > LEAST_PECLET * temperature);
    has_walls && (!driven.contains(&false) && is_fast || is_coasting && !driven.contains(&true))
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
