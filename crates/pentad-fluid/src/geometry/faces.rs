//! What the faces add to the links that cross them.
//!
//! A velocity adds 6 w c·u to a link. Its part along the face moves mass from one cell to a neighbour, whose link
//! crosses at the same point, so it is left out where that neighbour is missing. Its part across the face sums to a
//! quadrature over the cell, and the link that is square to the face makes up the difference to the exact flux.

use super::flux::Inlet;
use super::obstacles::Obstacle;
use super::timeline::{self, FIELDS};
use crate::case::Case;
use crate::case::faces;
use crate::case::limits::vector_key;
use crate::case::scan::not_finite;
use crate::lattice::{C, MOST, directions};
use crate::rules;
use pentad_core::Result;

/// A flux that is nearer than this share to the exact one is left as it is, so that equal cells look equal.
const ROUNDING: f64 = 1e-13;

/// A link, the face whose values may change its number in time, and the entry of that number.
pub type Link = (usize, usize, [f64; FIELDS]);

/// The faces of a case, for populations with some unit of density.
pub struct FaceLinks<'a> {
    case: &'a Case,
    unit: f64,
    inlets: [Option<Inlet<'a>>; 6],
}

/// Where link `q` of the cell at a position crosses a face.
fn crossing(position: [f64; 3], q: usize) -> [f64; 3] {
    [0, 1, 2].map(|axis| position[axis] - f64::from(C[q][axis]) / 2.0)
}

impl<'a> FaceLinks<'a> {
    /// Prepares the faces.
    pub fn new(case: &'a Case, unit: f64) -> Self {
        Self { case, unit, inlets: std::array::from_fn(|face| Inlet::new(case, face)) }
    }

    fn entry(&self, face: usize, position: [f64; 3], factors: [f64; 3]) -> Result<[f64; FIELDS]> {
        let values = self.case.faces[face].values();
        let entry = timeline::entry(values, position, factors);
        if !entry[FIELDS - 1].is_finite() {
            let place = format!(" at {}", self.case.frame.describe(position));
            return Err(not_finite(vector_key(values), entry[FIELDS - 1], &place));
        }
        Ok(entry)
    }

    /// The numbers of a cell's links, in order, from what stands on each.
    pub fn entries(&self, position: [f64; 3], found: &[Option<Obstacle>; MOST]) -> Result<Vec<Link>> {
        let (case, lattice) = (self.case, self.case.frame.lattice);
        // For each face, the links that carry its flux.
        let (mut links, mut carriers) = (Vec::new(), [0; 6]);
        let owner = |faces: u32| faces::owner(&case.faces, faces);
        for (q, found) in found.iter().enumerate() {
            match *found {
                Some(Obstacle::Open { faces, .. }) => {
                    let factor = rules::pressure_factor(lattice, q) * self.unit / case.units.pressure();
                    let Some(face) = owner(faces) else { continue };
                    links.push((q, face, self.entry(face, crossing(position, q), [factor, 0.0, 0.0])?));
                }
                Some(Obstacle::Closed { faces, body, .. }) => {
                    let mut link: Option<Link> = None;
                    for face in directions(faces).filter(|&face| case.faces[face].values().len() == 3) {
                        let counts = |axis: usize| match directions(faces).find(|other| other / 2 == axis) {
                            Some(other) if !case.faces[other].is_open() => other == face,
                            beyond => owner(faces) == Some(face) && (beyond.is_some() || body.is_none()),
                        };
                        let all = self.velocity_factors(q);
                        let factors = [0, 1, 2].map(|axis| if counts(axis) { all[axis] } else { 0.0 });
                        let mut new = (q, face, self.entry(face, crossing(position, q), factors)?);
                        if let Some(mut old) = link {
                            // Only one face can change a link in time. The other's flux is made up below.
                            match [old.2, new.2].map(|entry| timeline::is_timed(&entry)) {
                                [true, true] => continue,
                                [true, false] => std::mem::swap(&mut old, &mut new),
                                _ => {}
                            }
                            new.2[FIELDS - 1] += old.2[FIELDS - 1];
                        }
                        link = Some(new);
                        carriers[face] |= 1 << q;
                    }
                    links.extend(link);
                }
                _ => {}
            }
        }
        for face in (0..6).filter(|&face| carriers[face] != 0) {
            self.make_exact(face, position, carriers[face], &mut links)?;
        }
        Ok(links)
    }

    fn velocity_factors(&self, q: usize) -> [f64; 3] {
        let factors = rules::velocity_factors(self.case.frame.lattice, q);
        factors.map(|factor| factor * self.unit / self.case.units.velocity())
    }

    /// Changes a cell's link that is square to a face, so that its `carriers` together bring the exact flux.
    fn make_exact(&self, face: usize, position: [f64; 3], carriers: u32, links: &mut [Link]) -> Result<()> {
        let (Some(inlet), Some(velocity)) = (&self.inlets[face], self.case.mean_velocity(face)) else {
            return Ok(());
        };
        let (axis, lattice) = (face / 2, self.case.frame.lattice);
        let Some(link) =
            links.iter_mut().find(|(q, ..)| carriers >> q & 1 == 1 && crate::lattice::shell(*q) == 1)
        else {
            return Ok(());
        };
        let (square, flux) = (link.0, inlet.flux(crossing(position, link.0)));
        let share = |q: usize| 6.0 * lattice.weight(q) * velocity[axis].at(crossing(position, q), flux.time);
        let others: f64 = directions(carriers).filter(|&q| q != square).map(share).sum();
        let (wanted, centre) = (flux.value - others, crossing(position, square));
        if (wanted - share(square)).abs() <= ROUNDING * flux.peak.abs() || !others.is_finite() {
            return Ok(());
        }
        let scale = self.velocity_factors(square)[axis] / (6.0 * lattice.weight(square));
        if self.case.faces[face].values()[axis].timed().is_none() {
            link.2[FIELDS - 1] = scale * wanted;
            if !wanted.is_finite() {
                let place = format!(" near {}", self.case.frame.describe(centre));
                return Err(not_finite(&velocity[axis].key, wanted, &place));
            }
            return Ok(());
        }
        // The link follows the value at one point, which keeps the flux exact while the profile keeps its shape.
        let is_typical = velocity[axis].at(centre, flux.time).abs() > flux.peak.abs() / 4.0;
        let point = if is_typical { centre } else { flux.peak_position };
        let factor = scale * wanted / velocity[axis].at(point, flux.time);
        if factor.is_finite() {
            link.2 = self.entry(face, point, [0, 1, 2].map(|a| if a == axis { factor } else { 0.0 }))?;
        }
        Ok(())
    }
}
