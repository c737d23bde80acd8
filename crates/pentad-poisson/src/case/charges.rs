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
pub struct Cloud {
    /// The charges, with positions from the domain's corner.
    pub charges: Vec<Charge>,
    order: usize,
    problem: Problem,
}

impl Cloud {
    /// Checks the charges against a grid whose corner is at `origin`.
    pub fn new(
        settings: Option<&Charges>,
        files: &Files,
        mut charges: Vec<Charge>,
        problem: &Problem,
        origin: [f64; 3],
    ) -> Result<Self> {
        let order = settings.and_then(|settings| settings.order).unwrap_or(DEFAULT_ORDER);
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
            for (axis, corner) in origin.into_iter().enumerate().take(problem.dimensions) {
                cloud.check(index, charge, axis, corner)?;
                charge.position[axis] -= corner;
            }
        }
        cloud.charges = charges;
        Ok(cloud)
    }

    fn check(&self, index: usize, charge: &Charge, axis: usize, corner: f64) -> Result<()> {
        let (along, centering) = (self.problem.axes[axis], self.problem.centering);
        let (x, length) = (charge.position[axis], along.intervals(centering) as f64 * along.spacing);
        // Beyond an open face there are no points to spread on.
        let margin = if along.ends == Ends::Open {
            (self.order as f64 / 2.0 - 1.0 + centering.offset()).max(0.0) * along.spacing
        } else {
            0.0
        };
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
        let (last, gap) = (along.points as i64 - 1, i64::from(centering == Centering::Cell));
        let place = |(mut index, &(mut weight)): (i64, &f64)| {
            while let (Ends::Walls(walls), false) = (along.ends, (0..=last).contains(&index)) {
                weight *= if walls[usize::from(index > 0)] == Wall::Value { -1.0 } else { 1.0 };
                index = if index < 0 { -index - gap } else { 2 * last + gap - index };
            }
            let index =
                if along.ends == Ends::Periodic { index.rem_euclid(last + 1) } else { index.clamp(0, last) }
                    as usize;
            let own_image = along
                .wall_at(centering, index)
                .map_or(1.0, |wall| if wall == Wall::Value { 0.0 } else { 2.0 });
            (index, weight * own_image)
        };
        (first..).zip(&weights[..self.order]).map(place).collect()
    }

    /// Adds the charges' density to the values of a region.
    pub fn spread<T: Float>(&self, region: Region, values: &mut [T]) {
        let [nx, ny, _] = region.size;
        for charge in &self.charges {
            let density = charge.charge / self.problem.cell_volume();
            let [xs, ys, zs] = [0, 1, 2].map(|axis| {
                let inside = self
                    .shares(charge, axis)
                    .into_iter()
                    .filter(|(index, _)| region.range(axis).contains(index));
                inside.map(|(index, share)| (index - region.start[axis], share)).collect::<Vec<_>>()
            });
            for (&(z, in_z), &(y, in_y)) in zs.iter().flat_map(|z| ys.iter().map(move |y| (z, y))) {
                for &(x, in_x) in &xs {
                    let value = &mut values[(z * ny + y) * nx + x];
                    *value = T::from_f64(value.to_f64() + density * in_z * in_y * in_x);
                }
            }
        }
    }
}
