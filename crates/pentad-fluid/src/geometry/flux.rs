//! The integral of a face's velocity over the part of the face that belongs to one cell.

use crate::case::Case;
use crate::case::frame::Frame;
use crate::case::quantity::Quantity;
use crate::case::resistance::{in_layer, is_solid};
use crate::case::shapes::Solid;
use crate::case::survey;

/// The errors of the outer and of the inner of two quadratures, as shares of the highest value, at which they are not
/// refined. A wall's outline is long, and gets coarser ones.
const TOLERANCES: [f64; 2] = [1e-7; 2];
const TOLERANCES_AT_WALLS: [f64; 2] = [3e-5, 3e-6];

/// The most halvings in a quadrature.
const HALVINGS: usize = 22;

/// Half the side of a cell, less enough that a jump on its border does not count.
const HALF: f64 = 0.5 - 1e-9;

/// The points of a face at which a value that changes in time is searched for times when it flows.
const POINTS: usize = 64;

/// The flux through a cell's part of a face, as a velocity along the axis in the case's units.
pub struct Flux {
    /// The flux.
    pub value: f64,
    /// The time at which it was taken.
    pub time: f64,
    /// The velocity of the largest magnitude there.
    pub peak: f64,
    /// Where that is.
    pub peak_position: [f64; 3],
}

/// A face with a velocity across it.
pub struct Inlet<'a> {
    frame: &'a Frame,
    face: usize,
    /// The axes along the face.
    along: Vec<usize>,
    velocity: &'a Quantity,
    /// The bodies that may touch it.
    solids: Vec<&'a Solid>,
    /// Times among which each part of it has one when it flows.
    times: Vec<f64>,
}

/// The mean of a function from −1/2 to 1/2, by Simpson's rule. The worst piece is halved until it is within the tolerance.
fn mean(tolerance: f64, function: &mut dyn FnMut(f64) -> f64) -> f64 {
    // A piece is its start, its length, and five evenly spaced values.
    let mut piece = |start: f64, length: f64, known: Option<[f64; 3]>| {
        let mut at = |quarter: usize| match known {
            Some(known) if quarter.is_multiple_of(2) => known[quarter / 2],
            _ => function((start + length * quarter as f64 / 4.0).clamp(-HALF, HALF)),
        };
        (start, length, [at(0), at(1), at(2), at(3), at(4)])
    };
    type Piece = (f64, f64, [f64; 5]);
    let error =
        |&(_, length, [a, b, c, d, e]): &Piece| length * (a - 4.0 * (b + d) + 6.0 * c + e).abs() / 12.0;
    let mut pieces = vec![piece(-0.5, 1.0, None)];
    let limit = tolerance * pieces[0].2.iter().fold(0.0, |top, value| value.abs().max(top));
    for _ in 0..HALVINGS {
        let worst = (0..pieces.len()).max_by(|&a, &b| error(&pieces[a]).total_cmp(&error(&pieces[b])));
        let Some(worst) = worst.filter(|&worst| error(&pieces[worst]) > limit) else { break };
        let (start, length, [a, b, c, d, e]) = pieces[worst];
        pieces[worst] = piece(start, length / 2.0, Some([a, b, c]));
        pieces.push(piece(start + length / 2.0, length / 2.0, Some([c, d, e])));
    }
    // One step of Richardson's extrapolation makes that Boole's rule.
    let boole =
        |&(_, length, [a, b, c, d, e]): &Piece| length * (7.0 * (a + e) + 32.0 * (b + d) + 12.0 * c) / 90.0;
    pieces.iter().map(boole).sum()
}

impl<'a> Inlet<'a> {
    /// The face with this number, if it has a velocity across it.
    pub fn new(case: &'a Case, face: usize) -> Option<Self> {
        let (velocity, frame, axis) = (case.mean_velocity(face)?, &case.frame, face / 2);
        let (velocity, layer) = (&velocity[axis], face % 2 * (frame.cells[axis] - 1));
        let mut times = vec![0.0];
        if velocity.timed().is_some() {
            let first_flow = |point| {
                let speeds = survey::all_times().map(|time| (time, velocity.at(point, time).abs()));
                let speeds: Vec<_> = speeds.filter(|(_, speed)| speed.is_finite()).collect();
                let peak =
                    speeds.iter().fold(0.0, |peak, (_, speed)| speed.max(peak)).min(case.units.velocity());
                speeds.iter().find(|(_, speed)| *speed >= 0.7 * peak).map_or(0.0, |&(time, _)| time)
            };
            let points = survey::points(frame, Some(face), |axis| velocity.varies_along(axis), POINTS);
            times = points.into_iter().map(first_flow).collect();
            times.sort_by(f64::total_cmp);
            times.dedup();
        }
        let solids: Vec<_> = case.bodies.iter().map(|body| &body.solid).collect();
        (!velocity.is_zero()).then(|| Self {
            frame,
            face,
            along: frame.lattice.axes().iter().copied().filter(|&other| other != axis).collect(),
            velocity,
            solids: in_layer(&solids, axis, layer),
            times,
        })
    }

    /// Whether a point of the face is covered. Bodies count as they are in the first layer of cells.
    fn is_solid(&self, mut point: [f64; 3]) -> bool {
        point[self.face / 2] += if self.face.is_multiple_of(2) { 0.5 } else { -0.5 };
        is_solid(&self.solids, point)
    }

    /// The centres of the cells of the face around one, each with whether it shares a side with that.
    fn neighbours(&self, centre: [f64; 3]) -> impl Iterator<Item = ([f64; 3], bool)> {
        (1..3usize.pow(self.along.len() as u32)).filter_map(move |number| {
            let (mut point, steps) = (centre, [number % 3, number / 3]);
            for (&axis, step) in self.along.iter().zip(steps) {
                let (index, side) = (centre[axis] + [0.0, 1.0, -1.0][step], self.frame.cells[axis] as f64);
                if !self.frame.periodic[axis] && !(0.0..side).contains(&index) {
                    return None;
                }
                point[axis] = index.rem_euclid(side);
            }
            Some((point, steps.contains(&0)))
        })
    }

    /// The flux through the uncovered part of one cell, whose highest value goes into `flux`.
    fn integral(&self, centre: [f64; 3], is_at_wall: bool, flux: &mut Flux) -> f64 {
        let mut value = |point: [f64; 3]| {
            let value =
                if is_at_wall && self.is_solid(point) { 0.0 } else { self.velocity.at(point, flux.time) };
            if value.abs() > flux.peak.abs() {
                (flux.peak, flux.peak_position) = (value, point);
            }
            value
        };
        let moved = |mut point: [f64; 3], axis: usize, offset: f64| {
            point[axis] += offset;
            point
        };
        let varying: Vec<_> =
            self.along.iter().filter(|&&a| is_at_wall || self.velocity.varies_along(a)).collect();
        let [outer, inner] = if is_at_wall { TOLERANCES_AT_WALLS } else { TOLERANCES };
        match varying[..] {
            [&a] => mean(TOLERANCES[1], &mut |s| value(moved(centre, a, s))),
            [&a, &b] => mean(outer, &mut |s| mean(inner, &mut |t| value(moved(moved(centre, a, s), b, t)))),
            _ => value(centre),
        }
    }

    /// The flux that belongs to the fluid cell with this centre on the face: its own, and a share of what passes
    /// beside a wall through the solid cells around it.
    pub fn flux(&self, centre: [f64; 3]) -> Flux {
        let mut time = self.times[0];
        if self.times.len() > 1 {
            let points: Vec<_> = self.neighbours(centre).map(|(point, _)| point).chain([centre]).collect();
            let size =
                |time: f64| points.iter().map(|&point| self.velocity.at(point, time).abs()).sum::<f64>();
            let sizes =
                self.times.iter().map(|&time| (time, size(time))).filter(|(_, size)| size.is_finite());
            time = sizes.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(time, |(time, _)| time);
        }
        let mut flux = Flux { value: 0.0, time, peak: 0.0, peak_position: centre };
        let has_outline = self.solids.iter().any(|solid| solid.is_smooth());
        let solid: Vec<_> =
            self.neighbours(centre).filter(|&(point, _)| has_outline && self.is_solid(point)).collect();
        flux.value = self.integral(centre, !solid.is_empty(), &mut flux);
        for (point, shares_side) in solid {
            let fluid: Vec<_> = self.neighbours(point).filter(|&(other, _)| !self.is_solid(other)).collect();
            let beside = fluid.iter().filter(|(_, shares_side)| *shares_side).count();
            if shares_side || beside == 0 {
                let takers = if beside > 0 { beside } else { fluid.len() };
                flux.value += self.integral(point, true, &mut flux) / takers as f64;
            }
        }
        flux
    }
}
