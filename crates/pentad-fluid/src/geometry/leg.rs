//! The part of a cut link on which its wall is sought.

use crate::case::shapes::Solid;
use crate::lattice::C;

/// Half a link, less enough that its end on a face is still within the domain.
const TO_FACE: f64 = 0.5 - 1e-9;

/// A straight way from a position outside a body to one inside.
#[derive(Clone, Copy)]
pub struct Leg {
    pub from: [f64; 3],
    pub way: [f64; 3],
    /// The shares of the link that lie before it, and on it.
    before: f64,
    reach: f64,
}

impl Leg {
    /// The leg of link `q` of the cell at a position, if the body stands on it. `step` is the link without its parts across faces.
    /// Along the axes whose bits are set in `reflected`, the link goes to a slip face and comes back.
    pub fn to_wall(
        solid: &Solid,
        position: [f64; 3],
        q: usize,
        step: [i32; 3],
        reflected: u32,
        ends_inside: bool,
    ) -> Option<Self> {
        let leg = |from: [f64; 3], way: [f64; 3], [before, length]: [f64; 2], ends_inside: bool| {
            let reach = if ends_inside { 1.0 } else { solid.first_inside(from, way)? };
            Some(Self { from, way: way.map(|part| part * reach), before, reach: reach * length })
        };
        let along = step.map(|step| f64::from(-step));
        if reflected == 0 {
            return leg(position, along, [0.0, 1.0], ends_inside);
        }
        let [out, back] = [-1.0, 1.0].map(|sign| {
            [0, 1, 2]
                .map(|a| along[a] / 2.0 + sign * TO_FACE * f64::from(C[q][a] * (reflected >> a & 1) as i32))
        });
        let turn = [0, 1, 2].map(|a| position[a] + out[a]);
        leg(position, out, [0.0, 0.5], solid.contains(turn))
            .or_else(|| leg(turn, back, [0.5, 0.5], ends_inside))
    }

    /// The share of the whole link at this fraction of the leg.
    pub fn share_of_link(&self, fraction: f64) -> f64 {
        self.before + fraction * self.reach
    }
}
