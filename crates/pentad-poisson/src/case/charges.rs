//! Point charges, spread on the grid by B-splines.

use super::files::Files;
use crate::problem::{Ends, Problem, Wall};
use crate::settings::{Centering, Charges};
use pentad_core::grid::{AXIS_NAMES, Region};
use pentad_core::number::Float;
use pentad_core::report::significant;
use pentad_core::{Error, Result};
use pentad_io::charges::Charge;

/// The cubic spline.
pub const DEFAULT_ORDER: usize = 4;

const HIGHEST_ORDER: usize = 12;

/// The most charges whose footprints are held at once.
pub const BATCH: usize = 1 << 13;

/// Along each axis, the points of a region that a charge reaches, counted from the region's corner, and their
/// weights. The weight of a point in space is the product of the three.
pub type Footprint = [Vec<(usize, f64)>; 3];

/// The part in a region of the points and weights that `shares` gives along each axis of the whole grid.
pub fn footprint_in(region: Region, shares: impl Fn(usize) -> Vec<(usize, f64)>) -> Footprint {
    [0, 1, 2].map(|axis| {
        let mut shares = shares(axis);
        shares.retain(|(index, _)| region.range(axis).contains(index));
        shares.iter_mut().for_each(|(index, _)| *index -= region.start[axis]);
        shares
    })
}

/// The charges that a case lists, then those of its file. A listed one has the line 0.
pub fn gather(settings: Option<&Charges>, files: &Files) -> Result<Vec<Charge>> {
    let Some(settings) = settings else { return Ok(Vec::new()) };
    let mut charges = Vec::new();
    for (index, numbers) in settings.points.iter().flatten().enumerate() {
        let is_sound = (2..=4).contains(&numbers.len()) && numbers.iter().all(|number| number.is_finite());
        let Some((&charge, coordinates)) = numbers.split_last().filter(|_| is_sound) else {
            return Err(Error::input(format!("{numbers:?} is not a charge"))
                .at(format!("poisson.charges.points.{index}"))
                .with_remedy("give its one to three coordinates and then its charge"));
        };
        let position = [0, 1, 2].map(|axis| coordinates.get(axis).copied().unwrap_or(0.0));
        charges.push(Charge { position, charge, line: 0 });
    }
    charges.extend(files.charges.iter().flat_map(|file| &file.charges));
    if charges.is_empty() {
        return Err(Error::input("there are no charges")
            .at("poisson.charges")
            .with_remedy("give a file or points"));
    }
    Ok(charges)
}

/// The least and the largest coordinate of some charges along an axis.
pub fn extremes(charges: &[Charge], axis: usize) -> [f64; 2] {
    let positions = charges.iter().map(|charge| charge.position[axis]);
    positions.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], x| [low.min(x), high.max(x)])
}

fn order(settings: Option<&Charges>) -> usize {
    settings.and_then(|settings| settings.order).unwrap_or(DEFAULT_ORDER)
}

/// The spacings that a charge must keep from an open face, beyond which there are no points to spread on.
pub fn open_margin(settings: Option<&Charges>, centering: Centering) -> f64 {
    (order(settings) as f64 / 2.0 - 1.0 + centering.offset()).max(0.0)
}

/// The first of the points that a spline around `position` covers at unit spacing, and their weights.
fn spline(position: f64, order: usize) -> (i64, [f64; HIGHEST_ORDER]) {
    let left = position - order as f64 / 2.0;
    let (mut weights, fraction) = ([0.0; HIGHEST_ORDER], left - left.floor());
    weights[0] = 1.0;
    // De Boor's recurrence, from the highest point down so that it can work in place.
    for degree in 1..order {
        for point in (0..=degree).rev() {
            let below =
                if point > 0 { (fraction + (degree - point) as f64) * weights[point - 1] } else { 0.0 };
            weights[point] = (below + (point as f64 + 1.0 - fraction) * weights[point]) / degree as f64;
        }
    }
    (left.floor() as i64 + 1, weights)
}

/// Charges that are known to lie on a grid.
#[derive(Clone, Debug)]
pub struct PointCharges {
    /// The charges, with positions from the domain's corner.
    pub charges: Vec<Charge>,
    order: usize,
    problem: Problem,
}

impl PointCharges {
    /// Checks the charges against a grid, and folds them into it along its periodic axes.
    pub fn new(
        settings: Option<&Charges>,
        files: &Files,
        mut charges: Vec<Charge>,
        problem: &Problem,
    ) -> Result<Self> {
        let order = order(settings);
        if !(1..=HIGHEST_ORDER).contains(&order) {
            return Err(Error::input(format!("{order} is not between 1 and {HIGHEST_ORDER}"))
                .at("poisson.charges.order")
                .with_remedy("leave it out for the cubic spline"));
        }
        let listed = settings
            .iter()
            .flat_map(|settings| settings.points.iter().flatten())
            .map(|point| point.len() - 1);
        let mut counts = listed.chain(files.charges.as_ref().map(|file| file.dimensions));
        if let Some(count) = counts.find(|&count| count != problem.dimensions) {
            return Err(Error::input(format!(
                "a charge has {count} coordinates, but the grid has {} axes",
                problem.dimensions
            ))
            .at("poisson.charges")
            .with_remedy("give one coordinate for each axis"));
        }
        let mut cloud = Self { charges: Vec::new(), order, problem: *problem };
        for (index, charge) in charges.iter_mut().enumerate() {
            for (axis, along) in problem.axes[..problem.dimensions].iter().enumerate() {
                let (x, length) =
                    (charge.position[axis] - problem.origin[axis], along.length(problem.centering));
                match along.ends {
                    Ends::Periodic => {}
                    Ends::Open => {
                        cloud.check(index, charge, axis, open_margin(settings, problem.centering))?
                    }
                    Ends::Walls(_) => cloud.check(index, charge, axis, 0.0)?,
                }
                charge.position[axis] = if along.ends == Ends::Periodic { x.rem_euclid(length) } else { x };
            }
        }
        cloud.charges = charges;
        Ok(cloud)
    }

    /// The same grid without charges.
    pub fn emptied(&self) -> Self {
        Self { charges: Vec::new(), ..*self }
    }

    /// Fails unless a charge lies in the box along an axis, by a margin of so many spacings.
    fn check(&self, index: usize, charge: &Charge, axis: usize, margin: f64) -> Result<()> {
        let (along, corner) = (self.problem.axes[axis], self.problem.origin[axis]);
        let (x, length, margin) =
            (charge.position[axis], along.length(self.problem.centering), margin * along.spacing);
        let is_within =
            |margin: f64| (x - corner - length / 2.0).abs() <= length / 2.0 - margin + 1e-9 * along.spacing;
        if is_within(margin) {
            return Ok(());
        }
        let [x, low, high, margin] = [x, corner, corner + length, margin].map(|value| significant(value, 6));
        let fault = if is_within(0.0) {
            format!("within its spline's reach, {margin}, of an open face of")
        } else {
            "outside".into()
        };
        let (key, which) = match charge.line {
            0 => (format!("points.{index}"), "the charge".into()),
            line => ("file".into(), format!("the charge on line {line}")),
        };
        Err(Error::input(format!(
            "{which} has {} = {x}, {fault} the box from {low} to {high}",
            AXIS_NAMES[axis]
        ))
        .at(format!("poisson.charges.{key}"))
        .with_remedy("enlarge the box, move it with poisson.origin, or let charges.padding fit it"))
    }

    /// The points along an axis that a charge reaches, with their shares. Walls reflect it as an image.
    fn shares(&self, charge: &Charge, axis: usize) -> Vec<(usize, f64)> {
        let (along, centering) = (self.problem.axes[axis], self.problem.centering);
        if axis >= self.problem.dimensions {
            return vec![(0, 1.0)];
        }
        let (first, weights) = spline(charge.position[axis] / along.spacing - centering.offset(), self.order);
        let place = |(index, weight): (i64, &f64)| {
            let (index, sign) = along.fold(centering, index);
            let own_image = along.wall_at(centering, index).map_or(1.0, |wall| 1.0 + wall.parity());
            (index, sign * weight * own_image)
        };
        (first..).zip(&weights[..self.order]).map(place).collect()
    }

    /// By axis and side, the charge that the images in each wall take from the splines. The field at the wall
    /// misses it, so it belongs to the charge that is induced there.
    pub fn absorbed(&self) -> [[f64; 2]; 3] {
        let (problem, mut absorbed) = (&self.problem, [[0.0; 2]; 3]);
        for charge in self.charges.iter().filter(|_| problem.walls().any(|(.., wall)| wall == Wall::Value)) {
            let lost = [0, 1, 2].map(|axis| {
                let weight = |index| problem.axes[axis].weight(problem.centering, index);
                let kept: f64 =
                    self.shares(charge, axis).into_iter().map(|(index, share)| share * weight(index)).sum();
                (1.0 - kept).max(0.0)
            });
            let (total, sum) =
                (1.0 - lost.iter().map(|lost| 1.0 - lost).product::<f64>(), lost.iter().sum::<f64>());
            for (axis, along) in problem.axes.iter().enumerate().filter(|&(axis, _)| lost[axis] > 0.0) {
                let nearer = usize::from(2.0 * charge.position[axis] > along.length(problem.centering));
                let side = if along.wall(nearer) == Some(Wall::Value) { nearer } else { 1 - nearer };
                absorbed[axis][side] += charge.charge * total * lost[axis] / sum;
            }
        }
        absorbed
    }

    /// A charge's density in a region.
    pub fn footprint(&self, charge: &Charge, region: Region) -> Footprint {
        let mut footprint = footprint_in(region, |axis| self.shares(charge, axis));
        let density = charge.charge / self.problem.cell_volume();
        footprint[2].iter_mut().for_each(|(_, weight)| *weight *= density);
        footprint
    }

    /// Adds the charges' density to the values of a region.
    pub fn spread<T: Float>(&self, region: Region, values: &mut [T]) {
        let [nx, ny, _] = region.size;
        for charge in &self.charges {
            let [xs, ys, zs] = self.footprint(charge, region);
            for (&(z, in_z), &(y, in_y)) in zs.iter().flat_map(|z| ys.iter().map(move |y| (z, y))) {
                for &(x, in_x) in &xs {
                    let value = &mut values[(z * ny + y) * nx + x];
                    *value = T::from_f64(value.to_f64() + in_z * in_y * in_x);
                }
            }
        }
    }
}
