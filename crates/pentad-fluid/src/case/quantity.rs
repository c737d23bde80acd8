//! Settings that vary in space and time, ready to be evaluated in the case's units.

use super::frame::{Frame, one_per_axis};
use pentad_core::expression::{Column, Expression};
use pentad_core::grid::Region;
use pentad_core::number::Real;
use pentad_core::shape::{self, Coordinates, point_at};
use pentad_core::{Error, Result};
use pentad_io::array::Array;
use pentad_io::value::{ArraySource, Value, Vector};
use pentad_io::volume::Volume;
use std::path::Path;

/// The points that are evaluated at once.
pub const BATCH: usize = shape::BATCH;

/// How far the spacings of a file's axes may differ, relative to each other, by the rounding of its numbers.
const SAME_SPACING: f64 = 1e-3;

#[derive(Clone, Debug)]
enum Source {
    Number(f64),
    /// A formula, and its text.
    Expression(Expression, String),
    Array {
        array: Array,
        first: usize,
        strides: [usize; 3],
    },
}

impl Source {
    fn parse(key: &str, text: &str, frame: &Frame) -> Result<Self> {
        let expression = Expression::parse(text, frame.variable_names()).map_err(|error| error.at(key))?;
        Ok(expression.constant().map_or(Self::Expression(expression, text.into()), Self::Number))
    }
}

/// A scalar on the grid, or on one of its faces.
#[derive(Clone, Debug)]
pub struct Quantity {
    /// The setting that it came from.
    pub key: String,
    frame: Frame,
    source: Source,
}

/// Turns settings into quantities.
#[derive(Clone, Copy)]
pub struct Resolver<'a> {
    /// The grid.
    pub frame: Frame,
    /// The folder that paths start from.
    pub folder: &'a Path,
    /// For values on a face, the axis across it, which their arrays lack.
    pub across: Option<usize>,
}

impl Resolver<'_> {
    /// A scalar setting.
    pub fn scalar(&self, key: &str, value: &Value) -> Result<Quantity> {
        let source = match value {
            Value::Number(number) => Source::Number(*number),
            Value::Expression(text) => Source::parse(key, text, &self.frame)?,
            Value::Array { file } => {
                let (array, strides) = self.array(key, file, None)?;
                Source::Array { array, first: 0, strides }
            }
            _ => return Err(Error::input("is of a kind that the fluid cannot use").at(key)),
        };
        Ok(Quantity { key: key.into(), frame: self.frame, source })
    }

    /// A vector setting on the solver's axes. An absent one is zero.
    pub fn vector(&self, key: &str, vector: Option<&Vector>) -> Result<[Quantity; 3]> {
        let lattice = self.frame.lattice;
        let mut components = [0; 3].map(|_| Quantity::constant(key, self.frame, 0.0));
        match vector {
            None => {}
            Some(Vector::Components(values)) => {
                one_per_axis(key, lattice, values.len())?;
                for (index, (value, &axis)) in values.iter().zip(lattice.axes()).enumerate() {
                    components[axis] = self.scalar(&format!("{key}.{index}"), value)?;
                }
            }
            Some(Vector::Array { file }) => {
                let (array, strides) = self.array(key, file, Some(lattice.dimensions()))?;
                for (first, &axis) in lattice.axes().iter().enumerate() {
                    components[axis].source = Source::Array { array: array.clone(), first, strides };
                }
            }
            Some(_) => return Err(Error::input("is of a kind that the fluid cannot use").at(key)),
        }
        Ok(components)
    }

    /// An array with a value for each cell, and the step in it along each axis.
    pub fn array(
        &self,
        key: &str,
        file: &ArraySource,
        components: Option<usize>,
    ) -> Result<(Array, [usize; 3])> {
        let volume = file.open_grid(self.folder).map_err(|error| error.at(key))?;
        let components = components.map(|wanted| stored_components(&volume, wanted));
        let (mut strides, mut shape) = ([0; 3], Vec::from_iter(components));
        for &axis in self.frame.lattice.axes().iter().filter(|&&axis| Some(axis) != self.across) {
            strides[axis] = shape.iter().product();
            shape.insert(0, self.frame.cells[axis]);
        }
        let Volume { values: array, placement, choice, .. } = volume;
        // The formats that place their points give three axes to a plane and to a line too.
        let long = |shape: &[usize]| Vec::from_iter(shape.iter().copied().filter(|&extent| extent > 1));
        let is_padded = array.shape().get(3).copied() == components && long(array.shape()) == long(&shape);
        if array.shape() != shape && !(placement.is_some() && is_padded) {
            let order = match (array.is_picture(), components) {
                _ if choice.is_some() => "choose another of the file's arrays, with `array`",
                _ if placement.is_some() => "write it with one point for each cell",
                (true, _) => "a picture needs one pixel for each cell, and these are (height, width)",
                (_, Some(_)) => "save it with x as the last axis before the components",
                (_, None) => "save it with x as the last axis",
            };
            return Err(Error::input(format!(
                "has the shape {:?}, but the cells need {shape:?}",
                array.shape()
            ))
            .at(key)
            .with_remedy(order));
        }
        if let Some(spacing) = placement.map(|placement| placement.spacing()) {
            let steps =
                Vec::from_iter((0..3).filter(|axis| array.shape()[2 - axis] > 1).map(|axis| spacing[axis]));
            if steps.iter().any(|step| (step / steps[0] - 1.0).abs() > SAME_SPACING) {
                return Err(Error::input(format!(
                    "its points lie {steps:?} apart, but the fluid's cells are cubes"
                ))
                .at(key)
                .with_remedy("resample it to one spacing, or convert it to .npy to drop its own"));
            }
        }
        Ok((array, strides))
    }
}

/// The components that a file has for a vector of `wanted`. VTK gives a vector in a plane a third one, of zero.
fn stored_components(volume: &Volume, wanted: usize) -> usize {
    let array = &volume.values;
    let is_padded = wanted == 2
        && volume.placement.is_some()
        && array.shape().get(3) == Some(&3)
        && (2..array.len()).step_by(3).all(|index| array.get(index) == 0.0);
    wanted + usize::from(is_padded)
}

impl Quantity {
    /// The same value everywhere and always.
    pub fn constant(key: &str, frame: Frame, value: f64) -> Self {
        Self { key: key.into(), frame, source: Source::Number(value) }
    }

    /// Whether it is the number 0.
    pub fn is_zero(&self) -> bool {
        matches!(self.source, Source::Number(0.0))
    }

    /// Its value, if that is the same everywhere and always.
    pub fn number(&self) -> Option<f64> {
        if let Source::Number(number) = self.source { Some(number) } else { None }
    }

    /// It as a formula, unless it is an array.
    pub fn text(&self) -> Option<String> {
        match &self.source {
            Source::Number(number) => Some(format!("{number:e}")),
            Source::Expression(_, text) => Some(text.clone()),
            Source::Array { .. } => None,
        }
    }

    /// The same less `level + gradient · x`. The gradient must lie along axes that it varies along.
    pub fn less(&self, level: f64, gradient: [f64; 3]) -> Result<Self> {
        let source = match &self.source {
            _ if level == 0.0 && gradient == [0.0; 3] => self.source.clone(),
            Source::Number(number) => Source::Number(number - level),
            Source::Expression(_, text) => {
                let slopes = self.frame.lattice.project(gradient).zip(self.frame.variable_names());
                let terms: String = slopes
                    .filter(|(slope, _)| *slope != 0.0)
                    .map(|(slope, x)| format!(" - ({slope:e})*{x}"))
                    .collect();
                Source::parse(&self.key, &format!("({text}) - ({level:e}){terms}"), &self.frame)?
            }
            &Source::Array { ref array, first, strides } => {
                let value = |index: usize| {
                    let centre = |a: usize| (index / strides[a].max(1) % self.frame.cells[a]) as f64 + 0.5;
                    array.get(index)
                        - level
                        - self.frame.spacing * (0..3).map(|a| gradient[a] * centre(a)).sum::<f64>()
                };
                let values: Vec<_> = (0..array.len()).map(value).collect();
                Source::Array { array: Array::new(array.shape(), values)?, first, strides }
            }
        };
        Ok(Self { source, ..self.clone() })
    }

    /// Its formula, if it depends on the time.
    pub fn timed(&self) -> Option<&Expression> {
        match &self.source {
            Source::Expression(expression, _) if expression.uses(self.frame.variable_names().len() - 1) => {
                Some(expression)
            }
            _ => None,
        }
    }

    /// Whether it may change along an axis.
    pub fn varies_along(&self, axis: usize) -> bool {
        let axes = self.frame.lattice.axes();
        match (&self.source, axes.iter().position(|&used| used == axis)) {
            (Source::Expression(expression, _), Some(index)) => {
                expression.uses(index) || expression.uses(axes.len() + index)
            }
            (Source::Array { strides, .. }, _) => strides[axis] != 0,
            _ => false,
        }
    }

    /// Its value at a position. An array is interpolated.
    pub fn at(&self, position: [f64; 3], time: f64) -> f64 {
        match &self.source {
            Source::Number(number) => *number,
            Source::Expression(expression, _) => evaluate(&self.frame, expression, position, time),
            Source::Array { array, first, strides } => {
                let value =
                    |cell: [usize; 3]| array.get(first + (0..3).map(|a| cell[a] * strides[a]).sum::<usize>());
                self.frame.surrounding(position).map(|(cell, weight)| weight * value(cell)).sum()
            }
        }
    }

    /// Its values at up to [`BATCH`] positions.
    pub fn at_many(&self, positions: [Column<'_>; 3], time: f64, values: &mut [f64]) {
        match &self.source {
            Source::Number(number) => values.fill(*number),
            Source::Expression(expression, _) => {
                evaluate_many(&self.frame, expression, positions, time, values)
            }
            Source::Array { .. } => {
                for (index, value) in values.iter_mut().enumerate() {
                    *value = self.at(point_at(positions, index), time);
                }
            }
        }
    }

    /// Its values at up to [`BATCH`] cells of one row, whose indices along the row are `xs`.
    pub fn in_row(&self, xs: &[f64], [y, z]: [usize; 2], time: f64, values: &mut [f64]) {
        if let Source::Array { array, first, strides } = &self.source {
            let row = first + y * strides[1] + z * strides[2];
            values
                .iter_mut()
                .zip(xs)
                .for_each(|(value, &x)| *value = array.get(row + x as usize * strides[0]));
        } else {
            self.at_many([Column::Each(xs), Column::Same(y as f64), Column::Same(z as f64)], time, values);
        }
    }
}

/// An expression at a position.
pub fn evaluate<R: Real>(frame: &Frame, expression: &Expression, position: [R; 3], time: R) -> R {
    expression.evaluate(&frame.variables(position, time)[..frame.variable_names().len()])
}

/// [`evaluate`] at up to [`BATCH`] positions, with the same bits.
pub fn evaluate_many(
    frame: &Frame,
    expression: &Expression,
    positions: [Column<'_>; 3],
    time: f64,
    values: &mut [f64],
) {
    let axes = frame.lattice.axes();
    let mut coordinates = [[0.0; BATCH]; 3];
    let mut columns = [Column::Same(time); 7];
    for (index, (&axis, scratch)) in axes.iter().zip(&mut coordinates).enumerate() {
        let coordinate = |index: f64| (index + 0.5) * frame.spacing;
        columns[axes.len() + index] = positions[axis];
        columns[index] = match positions[axis] {
            Column::Same(index) => Column::Same(coordinate(index)),
            Column::Each(indices) => {
                scratch.iter_mut().zip(indices).for_each(|(x, &index)| *x = coordinate(index));
                Column::Each(&scratch[..indices.len()])
            }
        };
    }
    expression.evaluate_many(&columns[..frame.variable_names().len()], values);
}

/// Shapes are at rest, so their time is 0.
impl Coordinates for Frame {
    fn evaluate(&self, expression: &Expression, position: [f64; 3]) -> f64 {
        evaluate(self, expression, position, 0.0)
    }

    fn evaluate_many(&self, expression: &Expression, positions: [Column<'_>; 3], values: &mut [f64]) {
        evaluate_many(self, expression, positions, 0.0, values);
    }
}

/// Calls `visit` with the indices of up to [`BATCH`] cells at a time, and the number of those before them.
pub fn in_batches(mut indices: impl Iterator<Item = usize>, mut visit: impl FnMut(usize, &[f64])) {
    let (mut batch, mut done) = ([0.0; BATCH], 0);
    loop {
        let count = batch.iter_mut().zip(&mut indices).map(|(slot, index)| *slot = index as f64).count();
        if count == 0 {
            return;
        }
        visit(done, &batch[..count]);
        done += count;
    }
}

/// One of `count` things from each of so many equal shares, shifted by the golden ratio so that they do not line up.
pub fn scattered(count: u64, shares: u64, share: u64) -> u64 {
    let [start, end] =
        [share, share + 1].map(|n| (u128::from(count) * u128::from(n) / u128::from(shares)) as u64);
    start + ((share as f64 * 0.618_033_988_749_895).fract() * (end - start) as f64) as u64
}

/// The steps along each axis that leave at most `budget` of a region's cells.
pub fn thinning(region: Region, budget: usize) -> [usize; 3] {
    let mut steps = [1; 3];
    let kept = |steps: [usize; 3]| [0, 1, 2].map(|axis| region.size[axis].div_ceil(steps[axis]));
    while kept(steps).iter().product::<usize>() > budget.max(1) {
        let longest = (0..3).max_by_key(|&axis| kept(steps)[axis]).unwrap_or(0);
        steps[longest] += steps[longest].div_ceil(2);
    }
    steps
}
