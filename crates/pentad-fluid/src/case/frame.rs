//! The grid of a case, and its coordinates.

use crate::settings::{Fluid, Lattice};
use pentad_core::grid::AXIS_NAMES;
use pentad_core::number::Real;
use pentad_core::report::significant;
use pentad_core::shape::Space;
use pentad_core::{Error, Result};

/// The most cells along one axis.
const LONGEST_AXIS: usize = 1 << 24;

/// The most cells of a grid, far above any memory, so that sizes in bytes cannot overflow.
const MOST_CELLS: f64 = 1e16;

/// A grid on the solver's axes. A *position* is a real cell index, so a cell's centre is a whole number.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// The set of velocities.
    pub lattice: Lattice,
    /// The cells along each axis.
    pub cells: [usize; 3],
    /// The side of a cell in the case's units.
    pub spacing: f64,
    /// Whether each axis wraps.
    pub periodic: [bool; 3],
}

/// `value` if it is finite and above zero.
pub fn positive(key: &str, value: f64) -> Result<f64> {
    if value > 0.0 && value.is_finite() {
        return Ok(value);
    }
    Err(Error::input(format!("is {value}, but must be above 0"))
        .at(key)
        .with_remedy("give a positive number"))
}

/// Checks that a list has an entry for each axis.
pub fn one_per_axis(key: &str, lattice: Lattice, entries: usize) -> Result<()> {
    let needed = lattice.dimensions();
    if entries == needed {
        return Ok(());
    }
    Err(Error::input(format!("has {entries} entries, but {lattice:?} has {needed} dimensions"))
        .at(key)
        .with_remedy(format!("give [{}], or choose another lattice", AXIS_NAMES[..needed].join(", "))))
}

impl Frame {
    /// The grid that the settings describe.
    pub fn new(fluid: &Fluid, periodic: [bool; 3]) -> Result<Self> {
        let (lattice, cells) = (fluid.lattice, &fluid.cells);
        one_per_axis("fluid.cells", lattice, cells.len())?;
        if cells.iter().any(|side| !(1..=LONGEST_AXIS).contains(side)) {
            return Err(Error::input(format!(
                "is {cells:?}, but each side must be from 1 to {LONGEST_AXIS}"
            ))
            .at("fluid.cells")
            .with_remedy("give the number of cells along each axis"));
        }
        let count: f64 = cells.iter().map(|&side| side as f64).product();
        if count > MOST_CELLS {
            return Err(Error::input(format!(
                "is {cells:?}: {count:.1e} cells need more memory than there is"
            ))
            .at("fluid.cells")
            .with_remedy("use fewer cells"));
        }
        let spacing = fluid.size.as_ref().map_or(Ok(1.0), |size| spacing(lattice, cells, size))?;
        Ok(Self { lattice, cells: lattice.embed(cells, 1), spacing, periodic })
    }

    /// The number of cells.
    pub fn count(&self) -> u64 {
        self.cells.iter().map(|&side| side as u64).product()
    }

    /// The shape of an array with a value for each cell.
    pub fn shape(&self) -> Vec<usize> {
        self.lattice.project(self.cells).rev().collect()
    }

    /// A finite vector of the case on the solver's axes.
    pub fn vector(&self, key: &str, vector: &[f64]) -> Result<[f64; 3]> {
        one_per_axis(key, self.lattice, vector.len())?;
        if !vector.iter().all(|value| value.is_finite()) {
            return Err(Error::input(format!("is {vector:?}, which is not finite"))
                .at(key)
                .with_remedy("give numbers"));
        }
        Ok(self.lattice.embed(vector, 0.0))
    }

    /// The position of a point of the case.
    pub fn position(&self, key: &str, point: &[f64]) -> Result<[f64; 3]> {
        let point = self.vector(key, point)?;
        let position: Vec<_> = self.lattice.project(point).map(|x| x / self.spacing - 0.5).collect();
        Ok(self.lattice.embed(&position, 0.0))
    }

    /// The point of the case at a position.
    pub fn point(&self, position: [f64; 3]) -> Vec<f64> {
        self.lattice.project(position).map(|index| (index + 0.5) * self.spacing).collect()
    }

    /// A position in words, for messages.
    pub fn describe(&self, position: [f64; 3]) -> String {
        let point: Vec<_> = self.point(position).into_iter().map(|x| significant(x, 5)).collect();
        format!("({}) = ({})", AXIS_NAMES[..point.len()].join(", "), point.join(", "))
    }

    /// The extent of the domain in words, for messages.
    pub fn describe_domain(&self) -> String {
        let ends = self.lattice.project(self.cells).map(|side| significant(side as f64 * self.spacing, 6));
        let ranges: Vec<_> =
            ends.zip(AXIS_NAMES).map(|(end, name)| format!("{name} from 0 to {end}")).collect();
        ranges.join(", ")
    }

    /// The domain, in positions.
    pub fn space(&self) -> Space {
        let size = self.cells.map(|side| side as f64);
        Space { center: size.map(|side| (side - 1.0) / 2.0), size, periodic: self.periodic }
    }

    /// The way from `from` to the nearest periodic image of `to`.
    pub fn separation(&self, from: [f64; 3], to: [f64; 3]) -> [f64; 3] {
        self.space().separation(from, to)
    }

    /// The cells around a position, with their weights in a multilinear interpolation.
    pub fn surrounding(&self, position: [f64; 3]) -> impl Iterator<Item = ([usize; 3], f64)> {
        let corner = move |corner: usize| {
            let (mut cell, mut weight) = ([0; 3], 1.0);
            for axis in 0..3 {
                let (side, below) = (self.cells[axis] as i64, position[axis].floor());
                let (upper, fraction) = (corner >> axis & 1, position[axis] - below);
                let index = below as i64 + upper as i64;
                cell[axis] =
                    if self.periodic[axis] { index.rem_euclid(side) } else { index.clamp(0, side - 1) }
                        as usize;
                weight *= if upper == 1 { fraction } else { 1.0 - fraction };
            }
            (cell, weight)
        };
        (0..8).map(corner).filter(|(_, weight)| *weight > 0.0)
    }

    /// The names that an expression may use: the coordinates, the indices, and last the time.
    pub fn variable_names(&self) -> &'static [&'static str] {
        match self.lattice {
            Lattice::D2Q9 => &["x", "y", "i", "j", "t"],
            _ => &["x", "y", "z", "i", "j", "k", "t"],
        }
    }

    /// The values of [`variable_names`](Self::variable_names), followed by padding in 2D.
    #[inline(always)]
    pub fn variables<R: Real>(&self, position: [R; 3], time: R) -> [R; 7] {
        let (mut variables, axes) = ([time; 7], self.lattice.axes());
        for (index, &axis) in axes.iter().enumerate() {
            variables[index] = (position[axis] + time.lit(0.5)) * time.lit(self.spacing);
            variables[axes.len() + index] = position[axis];
        }
        variables
    }
}

fn spacing(lattice: Lattice, cells: &[usize], size: &[f64]) -> Result<f64> {
    one_per_axis("fluid.size", lattice, size.len())?;
    size.iter().try_for_each(|&length| positive("fluid.size", length).map(drop))?;
    let spacing = size[0] / cells[0] as f64;
    if size.iter().zip(cells).any(|(length, &side)| (length / side as f64 / spacing - 1.0).abs() > 1e-5) {
        let fitting: Vec<_> = cells.iter().map(|&side| significant(side as f64 * spacing, 8)).collect();
        return Err(Error::input(format!("is {size:?}, which on {cells:?} cells does not make them square"))
            .at("fluid.size")
            .with_remedy(format!("change the cells, or give [{}]", fitting.join(", "))));
    }
    Ok(spacing)
}
