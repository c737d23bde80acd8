//! Points at which the flow is recorded.

use super::bodies::Body;
use super::frame::Frame;
use pentad_core::shape::{cross, dot};
use pentad_core::{Error, Result};

/// How far from a probe at a wall cells are taken, in cells.
const REACH: f64 = 2.0;

/// The share of the way from a cell to a probe in which a wall hides the cell.
const ALMOST: f64 = 0.99;

/// A variance that is added along every axis, so that cells in one line or plane give no slope across it.
const RIDGE: f64 = 1e-4;

/// A point, as the fluid cells around it.
#[derive(Clone, Debug)]
pub struct Probe {
    /// Its name in the case.
    pub name: String,
    /// Where it is.
    pub position: [f64; 3],
    /// The cells, with weights that sum to 1.
    pub cells: Vec<([usize; 3], f64)>,
}

impl Probe {
    /// The probe that a setting describes.
    pub fn new(name: &str, point: &[f64], frame: &Frame, bodies: &[Body]) -> Result<Self> {
        let key = format!("fluid.probes.{name}");
        let position = frame.position(&key, point)?;
        if (0..3).any(|a| position[a] < -0.5 - 1e-9 || position[a] > frame.cells[a] as f64 - 0.5 + 1e-9) {
            return Err(Error::input(format!("is {point:?}, outside the domain"))
                .at(key)
                .with_remedy(format!("move it inside, where the domain has {}", frame.describe_domain())));
        }
        let is_fluid = |position: [f64; 3]| !bodies.iter().any(|body| body.solid.contains(position));
        let around: Vec<_> = frame.surrounding(position).collect();
        let is_near = |body: &&Body| around.iter().any(|(cell, _)| body.solid.bounds().contains(*cell));
        let walls: Vec<_> = bodies.iter().filter(|body| body.solid.is_smooth()).filter(is_near).collect();
        // A point behind a thin wall is of no use. The probe itself may lie on a wall, or just inside.
        let is_outside = is_fluid(position);
        let is_fluid = |point: [f64; 3]| {
            let way = frame.separation(point, position).map(|part| part * ALMOST);
            is_fluid(point)
                && !(is_outside && walls.iter().any(|body| body.solid.first_inside(point, way).is_some()))
        };
        let fluid = around.iter().filter(|(cell, _)| is_fluid(cell.map(|index| index as f64))).count();
        if fluid == 0 {
            return Err(Error::input(format!("is {point:?}, inside a body"))
                .at(key)
                .with_remedy("move it into the fluid"));
        }
        let is_enclosed =
            |a: usize| frame.periodic[a] || (0.0..=(frame.cells[a] - 1) as f64).contains(&position[a]);
        let enclosed = fluid == around.len() && (0..3).all(is_enclosed);
        Ok(Self {
            name: name.into(),
            position,
            cells: if enclosed { around } else { extrapolation(frame, position, is_fluid) },
        })
    }
}

/// The weights of a least-squares plane through the fluid cells near a position at a wall. Nearer
/// cells count more, and those behind a thin body not at all.
fn extrapolation(
    frame: &Frame,
    position: [f64; 3],
    is_fluid: impl Fn([f64; 3]) -> bool,
) -> Vec<([usize; 3], f64)> {
    let mut near = Vec::new();
    for corner in 0..64 {
        let centre = [0, 1, 2].map(|a| position[a].floor() + f64::from(corner >> (2 * a) & 3) - 1.0);
        let offset = [0, 1, 2].map(|a| centre[a] - position[a]);
        let exists = |a: usize| {
            (frame.periodic[a] && frame.cells[a] > 1) || (0.0..frame.cells[a] as f64).contains(&centre[a])
        };
        let cell = [0, 1, 2].map(|a| (centre[a] as i64).rem_euclid(frame.cells[a] as i64) as usize);
        let is_adjacent = offset.iter().all(|offset| offset.abs() < 1.0);
        let is_visible = || is_adjacent || is_fluid([0, 1, 2].map(|a| position[a] + offset[a] / 2.0));
        if (0..3).all(exists)
            && dot(offset, offset) < REACH * REACH
            && is_fluid(cell.map(|index| index as f64))
            && is_visible()
        {
            near.push((cell, offset, (1.0 - dot(offset, offset) / (REACH * REACH)).powi(2)));
        }
    }
    let total: f64 = near.iter().map(|(.., weight)| weight).sum();
    let mean = |term: &dyn Fn([f64; 3]) -> f64| {
        near.iter().map(|(_, offset, weight)| weight * term(*offset)).sum::<f64>() / total
    };
    let middle = [0, 1, 2].map(|a| mean(&|offset| offset[a]));
    let spread = [0, 1, 2].map(|a| {
        [0, 1, 2].map(|b| mean(&|r| (r[a] - middle[a]) * (r[b] - middle[b])) + RIDGE * f64::from(a == b))
    });
    // Cramer's rule for spread · lever = middle.
    let cofactors = [0, 1, 2].map(|a| cross(spread[(a + 1) % 3], spread[(a + 2) % 3]));
    let lever = cofactors.map(|cofactor| dot(cofactor, middle) / dot(cofactors[0], spread[0]));
    near.iter()
        .map(|&(cell, offset, weight)| {
            (cell, weight / total * (1.0 - dot(lever, offset) + dot(lever, middle)))
        })
        .collect()
}
