//! The shapes of bodies, in positions on the grid.

use super::frame::{Frame, positive};
use super::quantity::{BATCH, Resolver, evaluate, evaluate_many, position};
use crate::settings::Shape;
use pentad_core::expression::{Column, Expression};
use pentad_core::grid::Region;
use pentad_core::{Error, Result};
use pentad_io::array::Array;
use std::f64::consts::PI;

/// The halvings that find a wall on a link, to a ten-billionth of its length.
const HALVINGS: usize = 33;

/// The points of a link that are tried for the inside of a thin wall.
const TRIALS: usize = 256;

/// The cells by which a shape whose ends meet across a periodic face is lengthened, so that no gap is left there.
const OVERLAP: f64 = 1e-6;

/// The scalar product.
pub fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The vector product.
pub fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [0, 1, 2].map(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
}

/// A vector of length 1 in the direction that a setting gives.
pub fn direction(frame: &Frame, key: &str, vector: &[f64]) -> Result<[f64; 3]> {
    let embedded = frame.vector(key, vector)?;
    let length = dot(embedded, embedded).sqrt();
    if !length.is_normal() {
        return Err(Error::input(format!("is {vector:?}, which has no direction"))
            .at(key)
            .with_remedy("give a vector that is not zero"));
    }
    Ok(embedded.map(|component| component / length))
}

/// Half the length of a shape along a direction, after it has been joined to its image if the two just touch.
fn closed(frame: &Frame, along: [f64; 3], half: f64) -> f64 {
    let period = |axis: usize| frame.cells[axis] as f64 / along[axis].abs();
    let mut axes = (0..3).filter(|&axis| along[axis] != 0.0);
    let first = axes.clone().next().map_or(0.0, period);
    let is_ring = axes.all(|axis| frame.periodic[axis] && (period(axis) - first).abs() < OVERLAP);
    if is_ring && half > first / 2.0 - OVERLAP { first / 2.0 + OVERLAP } else { half }
}

/// A cylinder, cut to the part that matters if it crosses periodic faces at a slant.
fn cylinder(frame: &Frame, center: [f64; 3], axis: [f64; 3], radius: f64, half: f64) -> Result<Form> {
    let (mut half, side) = (closed(frame, axis, half), frame.cells.map(|side| side as f64));
    let is_slanted = |a: usize| frame.periodic[a] && axis[a] != 0.0 && axis[a].abs() != 1.0;
    if (0..3).any(is_slanted) {
        let to_wall =
            |a: usize| ((center[a] + 0.5).max(side[a] - 0.5 - center[a]) + radius + 1.0) / axis[a].abs();
        half = (0..3).filter(|&a| !frame.periodic[a]).map(to_wall).fold(half, f64::min);
    }
    let periods =
        [0, 1, 2].map(|a| if is_slanted(a) { (half * axis[a].abs() + radius) / side[a] } else { 0.0 });
    if periods.iter().any(|&periods| periods > 1.5) {
        return Err(Error::input("crosses the periodic faces at a slant more than twice")
            .with_remedy("give it a shorter length, or describe the body by an expression"));
    }
    Ok(Form::Cylinder { axis, radius, half, images: periods.map(|periods| periods > 0.5) })
}

#[derive(Clone, Debug)]
enum Form {
    Ball {
        radius: f64,
    },
    Box {
        half: [f64; 3],
    },
    /// Along the axes with `images`, it may hold a position in another image than the nearest.
    Cylinder {
        axis: [f64; 3],
        radius: f64,
        half: f64,
        images: [bool; 3],
    },
    Expression(Expression),
    Mask {
        array: Array,
        invert: bool,
    },
}

/// A set of points. Where an axis is periodic, it repeats.
#[derive(Clone, Debug)]
pub struct Solid {
    frame: Frame,
    form: Form,
    center: [f64; 3],
    /// How far it has been moved from where the case puts it.
    pub shift: [f64; 3],
}

/// Centres each box that stands free on the cells that it holds, which moves it by up to half a cell.
///
/// The flow round a sharp corner depends on where that lies in its cell, so a box whose corners lie differently would
/// feel a false lift. That error goes as one cell over its side, and the error of moving it as one cell over the gap
/// around it. So a box is free if no face and no body is nearer than its longest side.
pub fn centre_free_boxes(solids: &mut [Solid]) {
    let shifts: Vec<_> = (0..solids.len()).map(|index| centring_shift(solids, index)).collect();
    for (solid, shift) in solids.iter_mut().zip(shifts) {
        (solid.center, solid.shift) = ([0, 1, 2].map(|a| solid.center[a] + shift[a]), shift);
    }
}

fn centring_shift(solids: &[Solid], index: usize) -> [f64; 3] {
    let (solid, frame) = (&solids[index], &solids[index].frame);
    let Form::Box { half } = solid.form else { return [0.0; 3] };
    let axes = || (0..3).filter(|&a| 2.0 * half[a] < frame.cells[a] as f64);
    let longest = axes().map(|a| 2.0 * half[a]).fold(0.0, f64::max);
    let is_clear = |other: &Solid| {
        let separation = frame.separation(solid.center, other.center);
        other.reach().is_some_and(|reach| (0..3).any(|a| separation[a].abs() - reach[a] - half[a] >= longest))
    };
    // A slab has no corners.
    if axes().count() < 2 || !solids.iter().enumerate().all(|(other, it)| other == index || is_clear(it)) {
        return [0.0; 3];
    }
    [0, 1, 2].map(|a| {
        let ([low, high], side) = (solid.span(a), frame.cells[a] as f64);
        let gap = if frame.periodic[a] { side - 2.0 * half[a] } else { (low + 0.5).min(side - 0.5 - high) };
        // Sides that pass through cells' centres count as a little further on.
        let [first, last] = [(low + OVERLAP).ceil(), (high + OVERLAP).floor()];
        let shift = first.midpoint(last) - solid.center[a];
        if gap >= longest && first <= last && shift.abs() > 1e-9 { shift } else { 0.0 }
    })
}

impl Solid {
    /// The shape that a setting describes.
    pub fn new(key: &str, shape: &Shape, resolver: Resolver<'_>) -> Result<Self> {
        let frame = resolver.frame;
        let length = |name: &str, value: f64| {
            Ok::<_, Error>(positive(&format!("{key}.{name}"), value)? / frame.spacing)
        };
        let point = |name: &str, point: &[f64]| frame.position(&format!("{key}.{name}"), point);
        let needs = |dimensions: usize, name: &str, instead: &str| {
            if frame.lattice.dimensions() == dimensions {
                return Ok(());
            }
            let message =
                format!("a {name} needs {dimensions} dimensions, which {:?} does not have", frame.lattice);
            Err(Error::input(message).at(key).with_remedy(format!("use {instead}")))
        };
        let (form, center) = match shape {
            Shape::Circle { center, radius } => {
                needs(2, "circle", "a sphere or a cylinder")?;
                (Form::Ball { radius: length("circle.radius", *radius)? }, point("circle.center", center)?)
            }
            Shape::Sphere { center, radius } => {
                needs(3, "sphere", "a circle")?;
                (Form::Ball { radius: length("sphere.radius", *radius)? }, point("sphere.center", center)?)
            }
            Shape::Box { min, max } => {
                let (low, high) = (point("box.min", min)?, point("box.max", max)?);
                if min.iter().zip(max).any(|(low, high)| low >= high) {
                    return Err(Error::input(format!(
                        "is {max:?}, which is not above min = {min:?} on every axis"
                    ))
                    .at(format!("{key}.box.max"))
                    .with_remedy("give the lowest and the highest corner"));
                }
                let half = [0, 1, 2].map(|a| if high[a] > low[a] { (high[a] - low[a]) / 2.0 } else { 0.5 });
                let half = [0, 1, 2].map(|a| closed(&frame, [0, 1, 2].map(|b| f64::from(a == b)), half[a]));
                (Form::Box { half }, [0, 1, 2].map(|a| (high[a] + low[a]) / 2.0))
            }
            Shape::Cylinder { center, axis, radius, length: long } => {
                needs(3, "cylinder", "a circle")?;
                let axis = direction(&frame, &format!("{key}.cylinder.axis"), axis)?;
                let half = long.map_or(Ok(f64::INFINITY), |long| length("cylinder.length", long))? / 2.0;
                let (radius, center) =
                    (length("cylinder.radius", *radius)?, point("cylinder.center", center)?);
                (cylinder(&frame, center, axis, radius, half).map_err(|error| error.at(key))?, center)
            }
            Shape::Expression(text) => {
                let (key, names) = (format!("{key}.expression"), frame.variable_names());
                let expression = Expression::parse(text, names).map_err(|error| error.at(&key))?;
                if expression.uses(names.len() - 1) {
                    return Err(Error::input("depends on t, but bodies are at rest")
                        .at(key)
                        .with_remedy("remove t"));
                }
                (Form::Expression(expression), [0.0; 3])
            }
            Shape::Mask { file, invert } => {
                let (array, _) = resolver.array(&format!("{key}.mask.file"), file, None)?;
                (Form::Mask { array, invert: *invert }, [0.0; 3])
            }
        };
        Ok(Self { frame, form, center, shift: [0.0; 3] })
    }

    /// Its centre, where a formula gives it.
    pub fn center(&self) -> Option<[f64; 3]> {
        self.reach().map(|_| self.center)
    }

    /// Whether its walls lie between the cells and need interpolation.
    pub fn is_smooth(&self) -> bool {
        !matches!(self.form, Form::Mask { .. })
    }

    /// How far it reaches from its centre along each axis, where a formula gives that.
    fn reach(&self) -> Option<[f64; 3]> {
        match self.form {
            Form::Ball { radius } => Some([radius; 3]),
            Form::Box { half } => Some(half),
            Form::Cylinder { axis, radius, half, .. } => Some(axis.map(|c| {
                if c == 0.0 { radius } else { half * c.abs() + radius * (1.0 - c * c).max(0.0).sqrt() }
            })),
            _ => None,
        }
    }

    /// The lowest and the highest position that it reaches along an axis, without its images.
    fn span(&self, axis: usize) -> [f64; 2] {
        let reach = self.reach().map_or(f64::INFINITY, |reach| reach[axis]);
        [self.center[axis] - reach, self.center[axis] + reach]
    }

    /// Whether it lies wholly outside the domain.
    pub fn is_outside(&self) -> bool {
        (0..3).any(|axis| {
            self.span(axis)[1] <= -0.5 || self.span(axis)[0] >= self.frame.cells[axis] as f64 - 0.5
        })
    }

    /// A box of cells that holds all those inside it.
    pub fn bounds(&self) -> Region {
        (0..3).fold(Region::whole(self.frame.cells), |region, axis| {
            let ([low, high], side) = (self.span(axis), self.frame.cells[axis]);
            if self.frame.periodic[axis] && (low < -1.0 || high > side as f64) {
                return region;
            }
            region.with_range(
                axis,
                (low.max(0.0) as usize).min(side)..((high + 1.0).max(0.0) as usize).min(side),
            )
        })
    }

    /// Whether a closed face takes off a part of its round side.
    fn is_cut(&self) -> bool {
        let is_round = |a: usize| match self.form {
            Form::Ball { .. } => true,
            Form::Cylinder { axis, .. } => axis[a] == 0.0,
            _ => false,
        };
        self.frame.lattice.axes().iter().any(|&a| {
            let [low, high] = self.span(a).map(|end| end + 0.5);
            is_round(a)
                && !self.frame.periodic[a]
                && (low < -OVERLAP || high > self.frame.cells[a] as f64 + OVERLAP)
        })
    }

    /// Its shadow's area along a direction of length 1, where a formula gives it. In 2D that is a width.
    pub fn shadow(&self, along: [f64; 3]) -> Option<f64> {
        match self.form {
            _ if self.is_cut() => None,
            Form::Ball { radius } if self.frame.lattice.dimensions() == 2 => Some(2.0 * radius),
            Form::Ball { radius } => Some(PI * radius * radius),
            Form::Box { .. } => {
                let side = |axis: usize| self.length_inside([0, 1, 2].map(|a| f64::from(a == axis)));
                Some((0..3).map(|a| along[a].abs() * side((a + 1) % 3) * side((a + 2) % 3)).sum())
            }
            Form::Cylinder { axis, radius, .. } => {
                let cosine = dot(axis, along).abs().min(1.0);
                Some(
                    2.0 * radius * self.length_inside(axis) * (1.0 - cosine * cosine).sqrt()
                        + PI * radius * radius * cosine,
                )
            }
            _ => None,
        }
    }

    /// Its width along a direction of length 1, where a formula gives it. A cylinder's is its diameter.
    pub fn width(&self, along: [f64; 3]) -> Option<f64> {
        match self.form {
            _ if self.is_cut() => None,
            Form::Ball { radius } | Form::Cylinder { radius, .. } => Some(2.0 * radius),
            Form::Box { .. } => Some(
                (0..3)
                    .map(|a| along[a].abs() * self.length_inside([0, 1, 2].map(|b| f64::from(a == b))))
                    .sum(),
            ),
            _ => None,
        }
    }

    /// The length inside the domain of a box's or a cylinder's axis with this direction.
    fn length_inside(&self, along: [f64; 3]) -> f64 {
        let (half, images) = match self.form {
            Form::Box { half } => (dot(half, along), [false; 3]),
            Form::Cylinder { half, images, .. } => (half, images),
            _ => (0.0, [false; 3]),
        };
        let (mut from, mut to) = (-half, half);
        for axis in (0..3).filter(|&axis| along[axis] != 0.0 && !images[axis]) {
            let side = self.frame.cells[axis] as f64;
            let start = if self.frame.periodic[axis] { -side / 2.0 } else { -0.5 - self.center[axis] };
            let [a, b] = [start, start + side].map(|end| end / along[axis]);
            (from, to) = (from.max(a.min(b)), to.min(a.max(b)));
        }
        (to - from).max(0.0)
    }

    /// The image of a position that lies in the domain.
    pub fn wrapped(&self, position: [f64; 3]) -> [f64; 3] {
        let middle = self.frame.cells.map(|side| (side - 1) as f64 / 2.0);
        let separation = self.frame.separation(middle, position);
        [0, 1, 2].map(|a| {
            if (position[a] - middle[a]).abs() > middle[a] + 0.5 {
                middle[a] + separation[a]
            } else {
                position[a]
            }
        })
    }

    /// Whether a position is inside.
    pub fn contains(&self, position: [f64; 3]) -> bool {
        let offset = || self.frame.separation(self.center, position);
        match &self.form {
            Form::Ball { radius } => dot(offset(), offset()) < radius * radius,
            Form::Box { half } => offset().iter().zip(half).all(|(offset, half)| offset.abs() < *half),
            Form::Cylinder { axis, radius, half, images } => {
                let (near, size) = (offset(), images.map(|has_images| if has_images { 3 } else { 1 }));
                let shifts = Region::whole(size);
                (0..shifts.cells()).any(|number| {
                    let ([y, z], x) = (shifts.row(number / size[0]), number % size[0]);
                    let shift = [x, y, z].map(|index| [0.0, -1.0, 1.0][index]);
                    let offset = [0, 1, 2].map(|a| near[a] + shift[a] * self.frame.cells[a] as f64);
                    let across = cross(offset, *axis);
                    dot(offset, *axis).abs() < *half && dot(across, across) < radius * radius
                })
            }
            Form::Expression(expression) => {
                holds(expression, evaluate(&self.frame, expression, self.wrapped(position), 0.0))
            }
            Form::Mask { array, invert } => {
                let [x, y, z] =
                    [0, 1, 2].map(|a| (position[a].round() as usize).min(self.frame.cells[a] - 1));
                let value = array.get((z * self.frame.cells[1] + y) * self.frame.cells[0] + x);
                *invert != if array.is_picture() { value > 0.5 } else { value != 0.0 }
            }
        }
    }

    /// [`contains`](Self::contains) for up to [`BATCH`] positions in the domain. Returns the first at
    /// which the shape is not a number.
    pub fn contains_many(&self, positions: [Column<'_>; 3], inside: &mut [bool]) -> Option<[f64; 3]> {
        let Form::Expression(expression) = &self.form else {
            inside
                .iter_mut()
                .enumerate()
                .for_each(|(index, inside)| *inside = self.contains(position(positions, index)));
            return None;
        };
        let values = &mut [0.0; BATCH][..inside.len()];
        evaluate_many(&self.frame, expression, positions, 0.0, values);
        inside.iter_mut().zip(&*values).for_each(|(inside, &value)| *inside = holds(expression, value));
        values.iter().position(|value| value.is_nan()).map(|index| position(positions, index))
    }

    /// The shares of the way between two cells along an axis at which it may lie though it holds neither: so
    /// many evenly spaced ones, and that of its centre if it is flat.
    pub fn between_cells(&self, axis: usize, count: usize) -> Vec<f64> {
        let (is_flat, count) = match self.form {
            Form::Mask { .. } => (false, 0),
            Form::Box { half } => (half[axis] <= 0.5, 0),
            Form::Cylinder { half, .. } => (half <= 0.5, count),
            _ => (false, count),
        };
        let even = (0..count).map(|point| (point as f64 + 0.5) / count as f64);
        even.chain(is_flat.then_some(self.center[axis].rem_euclid(1.0))).collect()
    }

    /// A share of the `way` from a position outside at which it has just been entered, if it is.
    pub fn first_inside(&self, from: [f64; 3], way: [f64; 3]) -> Option<f64> {
        let to_centre = self.frame.separation(from, self.center);
        let level = (0..3).map(|a| to_centre[a] / way[a]).filter(|share| (0.0..1.0).contains(share));
        let mut even = (0..TRIALS).map(|point| (point as f64 + 0.5) / TRIALS as f64);
        let is_inside = |share: &f64| self.contains([0, 1, 2].map(|a| from[a] + share * way[a]));
        even.find(is_inside).or_else(|| level.into_iter().find(is_inside))
    }

    /// For up to [`BATCH`] links, each from a position outside, the fraction of the way at which the wall stands.
    pub fn wall_fractions(&self, links: &[[[f64; 3]; 2]], fractions: &mut [f64]) {
        let (mut points, mut inside, mut step) = ([[0.0; BATCH]; 3], [false; BATCH], 0.5);
        fractions.fill(step);
        for _ in 0..HALVINGS {
            for (index, ([from, link], fraction)) in links.iter().zip(&*fractions).enumerate() {
                let point = self.wrapped([0, 1, 2].map(|a| from[a] + fraction * link[a]));
                (0..3).for_each(|a| points[a][index] = point[a]);
            }
            self.contains_many(
                points.each_ref().map(|column| Column::Each(&column[..links.len()])),
                &mut inside[..links.len()],
            );
            step /= 2.0;
            fractions
                .iter_mut()
                .zip(inside)
                .for_each(|(fraction, inside)| *fraction += if inside { -step } else { step });
        }
    }
}

fn holds(expression: &Expression, value: f64) -> bool {
    if expression.is_condition() { value > 0.0 } else { value < 0.0 }
}
