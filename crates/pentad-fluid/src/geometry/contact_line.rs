//! The pressure on the line where a body meets a face of the domain.
//!
//! A diagonal link that ends on that line belongs to both. At an open face the body gets all of its momentum, and at a
//! closed one none. The body's true share of the pressure is the part along the face, so the difference is added to its
//! force. Without that, a pipe's wall would be off by a sixth of a cell times its perimeter and the pressure.

use crate::lattice::C;
use pentad_core::shape::cross;

/// A fluid cell whose pressure counts towards one body's share.
#[derive(Clone, Copy, Debug)]
pub struct ContactLineCell {
    /// The body.
    pub body: usize,
    /// The cell.
    pub cell: [usize; 3],
    /// The force and the moment to add for a pressure of 1 there, in lattice units.
    pub load: [f64; 6],
}

/// That load for link `q` of this `weight`, whose part along the faces is `step`. `arm` is the cell's lever arm.
pub fn load(q: usize, weight: f64, step: [i32; 3], is_counted: bool, arm: [i32; 3]) -> [f64; 6] {
    // A link carries twice its population, whose excess is 3 w p.
    let force = [0, 1, 2].map(|a| 6.0 * weight * f64::from(i32::from(is_counted) * C[q][a] - step[a]));
    let moment = cross([0, 1, 2].map(|a| f64::from(arm[a]) - f64::from(C[q][a]) / 2.0), force);
    [force[0], force[1], force[2], moment[0], moment[1], moment[2]]
}

impl ContactLineCell {
    /// Adds its load at a pressure to the sums of all bodies.
    pub fn add(&self, pressure: f64, sums: &mut [[f64; 6]]) {
        sums[self.body].iter_mut().zip(self.load).for_each(|(sum, part)| *sum += pressure * part);
    }
}
