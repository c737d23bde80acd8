//! The shapes of bodies, in positions on the grid.

use super::body_shape::BodyShape;
use super::frame::{Frame, positive};
use super::mask::Mask;
use super::mesh_placement;
use super::quantity::{BATCH, Resolver};
use crate::settings::{Scan, Shape};
use pentad_core::expression::{Column, Expression};
use pentad_core::grid::Region;
use pentad_core::report::Notices;
use pentad_core::shape::{Ball, Cuboid, Cylinder, Implicit, Space, dot};
use pentad_core::{Error, Result};
use std::sync::Arc;

/// The cells by which a shape whose ends meet across a periodic face is lengthened, so that no gap is left there.
pub(super) const OVERLAP: f64 = 1e-6;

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
fn cylinder(frame: &Frame, center: [f64; 3], axis: [f64; 3], radius: f64, half: f64) -> Result<Cylinder> {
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
    Ok(Cylinder { center, axis, radius, half, images: periods.map(|periods| periods > 0.5) })
}

/// A shape on the grid. Where an axis is periodic, it repeats.
#[derive(Clone, Debug)]
pub struct Solid {
    frame: Frame,
    space: Space,
    shape: Arc<dyn BodyShape>,
    /// How far it has been moved from where the case puts it.
    pub shift: [f64; 3],
    /// What there is to say of its file.
    pub notices: Notices,
}

/// Centres each box that stands free on the cells that it holds, which moves it by up to half a cell.
///
/// The flow round a sharp corner depends on where that lies in its cell, so a box whose corners lie differently would
/// feel a false lift. That error goes as one cell over its side, and the error of moving it as one cell over the gap
/// around it. So a box is free if no face and no body is nearer than its longest side.
pub fn centre_free_boxes(solids: &mut [Solid]) {
    let shifts: Vec<_> = (0..solids.len()).map(|index| centring_shift(solids, index)).collect();
    for (solid, shift) in solids.iter_mut().zip(shifts) {
        if let Some(Cuboid { center, half }) = solid.shape.as_box() {
            let center = [0, 1, 2].map(|a| center[a] + shift[a]);
            (solid.shape, solid.shift) = (Arc::new(Cuboid { center, half }), shift);
        }
    }
}

fn centring_shift(solids: &[Solid], index: usize) -> [f64; 3] {
    let (solid, frame) = (&solids[index], &solids[index].frame);
    let Some(Cuboid { center, half }) = solid.shape.as_box() else { return [0.0; 3] };
    let axes = || (0..3).filter(|&a| 2.0 * half[a] < frame.cells[a] as f64);
    let longest = axes().map(|a| 2.0 * half[a]).fold(0.0, f64::max);
    let is_clear = |other: &Solid| {
        other.shape.bounds().is_some_and(|other| {
            let separation = frame.separation(center, other.center);
            (0..3).any(|a| separation[a].abs() - other.half[a] - half[a] >= longest)
        })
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
        let shift = first.midpoint(last) - center[a];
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
        let mut notices = Notices::default();
        let shape: Arc<dyn BodyShape> = match shape {
            Shape::Circle { center, radius } => {
                needs(2, "circle", "a sphere or a cylinder")?;
                Arc::new(Ball {
                    radius: length("circle.radius", *radius)?,
                    center: point("circle.center", center)?,
                })
            }
            Shape::Sphere { center, radius } => {
                needs(3, "sphere", "a circle")?;
                Arc::new(Ball {
                    radius: length("sphere.radius", *radius)?,
                    center: point("sphere.center", center)?,
                })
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
                Arc::new(Cuboid { center: [0, 1, 2].map(|a| (high[a] + low[a]) / 2.0), half })
            }
            Shape::Cylinder { center, axis, radius, length: long } => {
                needs(3, "cylinder", "a circle")?;
                let axis = direction(&frame, &format!("{key}.cylinder.axis"), axis)?;
                let half = long.map_or(Ok(f64::INFINITY), |long| length("cylinder.length", long))? / 2.0;
                let (radius, center) =
                    (length("cylinder.radius", *radius)?, point("cylinder.center", center)?);
                Arc::new(cylinder(&frame, center, axis, radius, half).map_err(|error| error.at(key))?)
            }
            Shape::Expression(text) => {
                let (key, names) = (format!("{key}.expression"), frame.variable_names());
                let expression = Expression::parse(text, names).map_err(|error| error.at(&key))?;
                if expression.uses(names.len() - 1) {
                    return Err(Error::input("depends on t, but a body's outline stays in place")
                        .at(key)
                        .with_remedy(
                            "remove t; a body that turns or slides within its outline takes a motion",
                        ));
                }
                Arc::new(Implicit { expression, coordinates: frame })
            }
            Shape::Mesh(settings) => {
                needs(3, "mesh", "a picture as a mask, or D3Q19 with one periodic cell across")?;
                let mesh;
                (mesh, notices) = mesh_placement::place(&format!("{key}.mesh"), settings, resolver)?;
                Arc::new(mesh)
            }
            Shape::Mask { file, invert } => {
                let mask;
                let settings = Scan::new(file.clone()).invert(*invert);
                (mask, notices) = Mask::new(&format!("{key}.mask"), &settings, resolver)?;
                Arc::new(mask)
            }
            Shape::Scan(settings) => {
                let mask;
                (mask, notices) = Mask::new(&format!("{key}.scan"), settings, resolver)?;
                Arc::new(mask)
            }
        };
        Ok(Self { frame, space: frame.space(), shape, shift: [0.0; 3], notices })
    }

    /// Its centre, where a formula gives it.
    pub fn center(&self) -> Option<[f64; 3]> {
        self.shape.bounds().map(|bounds| bounds.center)
    }

    /// Itself, if it is a mask.
    pub fn as_mask(&self) -> Option<&Mask> {
        self.shape.as_mask()
    }

    /// Whether it is a box.
    pub fn is_box(&self) -> bool {
        self.shape.as_box().is_some()
    }

    /// Whether its walls lie between the cells and need interpolation.
    pub fn is_smooth(&self) -> bool {
        self.shape.is_smooth()
    }

    /// The lowest and the highest position that it reaches along an axis, without its images.
    fn span(&self, axis: usize) -> [f64; 2] {
        self.shape.bounds().map_or([f64::NEG_INFINITY, f64::INFINITY], |bounds| bounds.span(axis))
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

    /// [`BodyShape::shadow`].
    pub fn shadow(&self, along: [f64; 3]) -> Option<f64> {
        self.shape.shadow(&self.frame, along)
    }

    /// [`BodyShape::width`].
    pub fn width(&self, along: [f64; 3]) -> Option<f64> {
        self.shape.width(&self.frame, along)
    }

    /// [`BodyShape::between_cells`].
    pub fn between_cells(&self, axis: usize, count: usize) -> Vec<f64> {
        self.shape.between_cells(axis, count)
    }

    /// The image of a position that lies in the domain.
    pub fn wrapped(&self, position: [f64; 3]) -> [f64; 3] {
        self.space.wrapped(position)
    }

    /// Whether a position is inside.
    pub fn contains(&self, position: [f64; 3]) -> bool {
        self.shape.contains(&self.space, position)
    }

    /// [`contains`](Self::contains) for a batch of positions in the domain. Returns the first at
    /// which the shape is not a number.
    pub fn contains_many(&self, positions: [Column<'_>; 3], inside: &mut [bool]) -> Option<[f64; 3]> {
        self.shape.contains_many(&self.space, positions, inside)
    }

    /// For some cells of a row, whether it stands at one of its [`between_cells`](Self::between_cells) on the way to the next along an
    /// axis. A mesh has just one, which stands for the whole way. Returns the first position at which the shape is not a number.
    pub fn stands_between(
        &self,
        axis: usize,
        share: f64,
        xs: &[f64],
        [y, z]: [f64; 2],
        stands: &mut [bool],
    ) -> Option<[f64; 3]> {
        if let Some(mesh) = self.shape.as_mesh().filter(|_| share > 0.0) {
            mesh.cuts_in_row(axis, xs, [y, z], stands);
            return None;
        }
        let shifted = |a: usize, index: f64| {
            let (index, side) = (index + if a == axis { share } else { 0.0 }, self.frame.cells[a] as f64);
            if index > side - 0.5 { index - side } else { index }
        };
        let ([y, z], moved) =
            ([shifted(1, y), shifted(2, z)].map(Column::Same), &mut [0.0; BATCH][..xs.len()]);
        if axis > 0 || share == 0.0 {
            return self.contains_many([Column::Each(xs), y, z], stands);
        }
        moved.iter_mut().zip(xs).for_each(|(moved, &x)| *moved = shifted(0, x));
        self.contains_many([Column::Each(moved), y, z], stands)
    }

    /// Whether it stands between the cell at a position and the face beside that, at one of its
    /// [`between_cells`](Self::between_cells).
    pub fn stands_before(&self, face: usize, position: [f64; 3], shares: &[f64]) -> bool {
        let (axis, is_upper) = (face / 2, face % 2 == 1);
        let way =
            |length: f64| [0, 1, 2].map(|a| f64::from(a == axis) * if is_upper { length } else { -length });
        if let Some(mesh) = self.shape.as_mesh() {
            return mesh.first_wall(position, way(0.5)).is_some();
        }
        let distances = shares.iter().map(|share| if is_upper { *share } else { 1.0 - share });
        distances
            .filter(|&distance| distance <= 0.5)
            .any(|distance| self.contains([0, 1, 2].map(|a| position[a] + way(distance)[a])))
    }

    /// A share of the `way` from a position outside at which it has just been entered, if it is.
    pub fn first_inside(&self, from: [f64; 3], way: [f64; 3]) -> Option<f64> {
        self.shape.first_inside(&self.space, from, way)
    }

    /// For a batch of links, each from a position outside, the fraction of the way at which the wall stands.
    pub fn wall_fractions(&self, links: &[[[f64; 3]; 2]], fractions: &mut [f64]) {
        self.shape.intersect(&self.space, links, fractions);
    }
}
