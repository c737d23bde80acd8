//! Settings that vary in space: the source, and the values on the walls.

use super::files::Files;
use super::grid::SAME_LENGTH;
use crate::problem::{Problem, Wall};
use pentad_core::expression::{Column, Expression};
use pentad_core::grid::AXIS_NAMES;
use pentad_core::number::Real;
use pentad_core::{Error, Result};
use pentad_io::array::Array;
use pentad_io::value::Value;
use pentad_io::volume::Placement;

#[derive(Clone, Debug)]
enum Source {
    Number(f64),
    Expression(Expression),
    Array { array: Array, strides: [usize; 3], scale: f64 },
}

/// A scalar on the grid, or on one of its faces.
#[derive(Clone, Debug)]
pub struct Quantity {
    /// The setting that it came from.
    pub key: String,
    problem: Problem,
    /// The axis and the side of its face.
    face: Option<[usize; 2]>,
    source: Source,
}

/// Fails unless a file's points are the grid's, along these axes.
fn check_placement(file: &Placement, grid: &Placement, axes: impl Iterator<Item = usize>) -> Result<()> {
    for axis in axes {
        let [(step, first), (spacing, wanted)] = [file, grid].map(|at| (at.spacing()[axis], at.first[axis]));
        if (step / spacing - 1.0).abs() > SAME_LENGTH || (first - wanted).abs() > 0.01 * spacing {
            return Err(Error::input(format!(
                "along {} its points start at {first:?} and lie {step:?} apart, but the grid's start at \
                 {wanted:?} and lie {spacing:?} apart",
                AXIS_NAMES[axis]
            ))
            .with_remedy("leave out size, spacing and origin, or convert the file to .npy to drop its own"));
        }
    }
    Ok(())
}

impl Quantity {
    /// A setting on a grid whose points lie as `placement` says, or on one of its faces.
    pub fn new(
        key: String,
        value: &Value,
        face: Option<[usize; 2]>,
        (problem, placement): (&Problem, &Placement),
        files: &Files,
    ) -> Result<Self> {
        let dimensions = problem.dimensions;
        let source = match (value, files.grid(value)) {
            (Value::Number(number), _) => Source::Number(*number),
            (Value::Expression(text), _) => {
                let names = [&AXIS_NAMES[..dimensions], &["i", "j", "k"][..dimensions]].concat();
                let expression = Expression::parse(text, &names).map_err(|error| error.at(&key))?;
                expression.constant().map_or(Source::Expression(expression), Source::Number)
            }
            (_, Some((volume, length))) => {
                let array = volume.values.clone();
                let (strides, is_whole) =
                    strides(problem, face, array.shape()).map_err(|error| error.at(&key))?;
                if let Some(file) = volume.placement.filter(|_| is_whole) {
                    let axes = (0..dimensions).filter(|&axis| problem.axes[axis].points > 1);
                    check_placement(&file, placement, axes).map_err(|error| error.at(&key))?;
                }
                // When its lengths are converted, a density keeps its charge and a gradient its potential.
                let power = match face.and_then(|[axis, side]| problem.axes[axis].wall(side)) {
                    None => -3,
                    Some(Wall::Gradient) => -1,
                    Some(Wall::Value) => 0,
                };
                Source::Array { array, strides, scale: length.powi(power) }
            }
            _ => return Err(Error::input("is of a kind that the Poisson solver cannot use").at(key)),
        };
        Ok(Self { key, problem: *problem, face, source })
    }

    /// Whether it is the number 0.
    pub fn is_zero(&self) -> bool {
        matches!(self.source, Source::Number(0.0))
    }

    /// Makes it the number 0.
    pub fn clear(&mut self) {
        self.source = Source::Number(0.0);
    }

    /// Whether it comes from an array of `f32`.
    pub fn is_single_precision(&self) -> bool {
        matches!(&self.source, Source::Array { array, .. } if array.is_single_precision())
    }

    /// The checksum of its array, if it has one.
    pub fn checksum(&self) -> Option<String> {
        if let Source::Array { array, .. } = &self.source { Some(array.checksum()) } else { None }
    }

    /// Its value at a position that has these indices, unless it is an array.
    pub fn at<R: Real>(&self, position: [R; 3], indices: [R; 3]) -> Option<R> {
        let dimensions = self.problem.dimensions;
        match &self.source {
            Source::Number(number) => Some(position[0].lit(*number)),
            Source::Expression(expression) => {
                Some(expression.evaluate(&[&position[..dimensions], &indices[..dimensions]].concat()))
            }
            Source::Array { .. } => None,
        }
    }

    /// The fastest axis of its points: x, or y on a face across x.
    pub fn row_axis(&self) -> usize {
        usize::from(matches!(self.face, Some([0, _])))
    }

    /// Its values at consecutive points along that axis, from `first` on. On a face, the index across it is ignored.
    pub fn row(&self, mut first: [usize; 3], values: &mut [f64]) {
        let Self { problem, face, .. } = self;
        let mut position = [0, 1, 2].map(|axis| problem.coordinate(axis, first[axis]));
        if let Some([axis, side]) = *face {
            let along = problem.axes[axis];
            first[axis] = side * (along.points - 1);
            position[axis] = problem.origin[axis] + side as f64 * along.length(problem.centering);
        }
        match &self.source {
            Source::Number(number) => values.fill(*number),
            Source::Array { array, strides, scale } => {
                let start = (0..3).map(|axis| first[axis] * strides[axis]).sum();
                match strides[self.row_axis()] {
                    1 => array.read(start, values),
                    // A face across x, in an array of the whole grid.
                    stride => values
                        .iter_mut()
                        .enumerate()
                        .for_each(|(at, value)| *value = array.get(start + at * stride)),
                }
                values.iter_mut().for_each(|value| *value *= scale);
            }
            Source::Expression(expression) => {
                let along = self.row_axis();
                let places = first[along]..first[along] + values.len();
                let indices = Vec::from_iter(places.clone().map(|index| index as f64));
                let positions = Vec::from_iter(places.map(|index| problem.coordinate(along, index)));
                let (dimensions, mut columns) = (problem.dimensions, [Column::Same(0.0); 6]);
                for axis in 0..dimensions {
                    [columns[axis], columns[dimensions + axis]] =
                        [position[axis], first[axis] as f64].map(Column::Same);
                }
                if values.len() > 1 {
                    [columns[along], columns[dimensions + along]] =
                        [Column::Each(&positions), Column::Each(&indices)];
                }
                expression.evaluate_many(&columns[..2 * dimensions], values);
            }
        }
    }

    /// [`row`](Self::row), which fails on a value whose magnitude is not below `largest`.
    pub fn checked_row(&self, first: [usize; 3], values: &mut [f64], largest: f64) -> Result<()> {
        self.row(first, values);
        let Some(index) = values.iter().position(|value| value.is_nan() || value.abs() > largest) else {
            return Ok(());
        };
        let (point, value) = ([first[0] + index, first[1], first[2]], values[index]);
        let remedy = if value.is_finite() {
            "use run.precision = \"f64\", or other units"
        } else {
            "give a finite number at every point"
        };
        Err(Error::input(format!(
            "is {value:e} at the point with the indices {:?}",
            &point[..self.problem.dimensions]
        ))
        .at(&self.key)
        .with_remedy(remedy))
    }
}

/// The step along each axis in an array of this shape, and whether it covers the whole grid.
fn strides(problem: &Problem, face: Option<[usize; 2]>, shape: &[usize]) -> Result<([usize; 3], bool)> {
    let layout = |without: Option<usize>| {
        let (mut strides, mut shape) = ([0; 3], Vec::new());
        for axis in (0..problem.dimensions).filter(|&axis| Some(axis) != without) {
            strides[axis] = shape.iter().product();
            shape.insert(0, problem.axes[axis].points);
        }
        (strides, shape)
    };
    let squeezed = |shape: &[usize]| shape.iter().copied().filter(|&extent| extent != 1).collect::<Vec<_>>();
    let layouts = [None, face.map(|[axis, _]| axis)].map(layout);
    let found = layouts.iter().position(|(_, wanted)| squeezed(wanted) == squeezed(shape));
    found.map(|index| (layouts[index].0, index == 0)).ok_or_else(|| {
        let other =
            if face.is_some() { format!(", or the face's {:?}", layouts[1].1) } else { String::new() };
        Error::input(format!("has the shape {shape:?}, but the grid needs {:?}{other}", layouts[0].1))
            .with_remedy("save it with x as the last axis")
    })
}
