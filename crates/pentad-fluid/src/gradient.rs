//! The gradient of the velocity, and the fields that follow from it.
//!
//! Along each axis it is the slope of the parabola through the cell and the points on both sides. Those are the neighbouring
//! cells, a wall with its own velocity, or the cell's mirror image beyond a slip face. At an inlet or an open face it is one-sided.

use crate::face_flux::upwards;
use crate::lattice::{C, opposite};
use crate::walls::Walls;

/// The share of a link within which a cell is left out of its own slope. The parabola divides the cell's error by that distance.
const NEAREST: f64 = 0.25;

/// For each axis, the derivative of the velocity along it.
pub type Gradient = [[f64; 3]; 3];

/// A point beside a cell: its distance, and the velocity there.
type Side = Option<(f64, [f64; 3])>;

fn slope(below: Side, own: [f64; 3], above: Side) -> [f64; 3] {
    match (below, above) {
        (Some((a, low)), Some((b, high))) if a.min(b) >= NEAREST => {
            [0, 1, 2].map(|i| (b / a * (own[i] - low[i]) + a / b * (high[i] - own[i])) / (a + b))
        }
        (None, None) => [0.0; 3],
        _ => {
            let [(a, low), (b, high)] = [below, above].map(|side| side.unwrap_or((0.0, own)));
            [0, 1, 2].map(|i| (high[i] - low[i]) / (a + b).max(NEAREST))
        }
    }
}

/// The gradient in an owned fluid cell, in lattice units and on the case's axes. `velocity` gives that of the cell and its neighbours.
pub fn gradient(walls: &Walls<'_>, cell: [usize; 3], velocity: impl Fn([usize; 3]) -> [f64; 3]) -> Gradient {
    let (own, lattice, geometry) = (velocity(cell), walls.problem.lattice(), &walls.problem.geometry);
    let edge = walls.edge(cell);
    let [open, reflected] =
        edge.and_then(|edge| walls.rules(edge)).map_or([0; 2], |rules| [rules.open, rules.reflected]);
    let side = |q: usize| -> Side {
        match edge {
            Some(edge) if edge.cut >> q & 1 == 1 => {
                let wall = walls.on_link(cell, edge, q);
                (!wall.is_inlet).then_some((wall.fraction, wall.velocity))
            }
            _ if open >> q & 1 == 1 => None,
            _ if reflected >> q & 1 == 1 => {
                Some((1.0, [0, 1, 2].map(|a| if C[q][a] == 0 { own[a] } else { -own[a] })))
            }
            _ => Some((1.0, velocity(geometry.neighbour(cell, C[opposite(q)])))),
        }
    };
    let mut gradient = [[0.0; 3]; 3];
    for (along, &axis) in gradient.iter_mut().zip(lattice.axes()) {
        *along = lattice.on_case_axes(slope(side(upwards(axis)), own, side(opposite(upwards(axis)))), 0.0);
    }
    gradient
}

/// ∇ × u.
pub fn vorticity([x, y, z]: Gradient) -> [f64; 3] {
    [y[2] - z[1], z[0] - x[2], x[1] - y[0]]
}

/// Q = (|Ω|² − |S|²) / 2 = −∂ᵢuⱼ ∂ⱼuᵢ / 2, of Hunt, Wray and Moin (1988).
pub fn q_criterion([x, y, z]: Gradient) -> f64 {
    -(x[0] * x[0] + y[1] * y[1] + z[2] * z[2]) / 2.0 - (x[1] * y[0] + y[2] * z[1] + z[0] * x[2])
}
