//! Bodies, and the references for the forces on them.

use super::frame::{Frame, positive};
use super::motion::Motion;
use super::quantity::{BATCH, in_batches, thinning};
use super::scan::not_finite;
use super::shapes::{Solid, direction};
use crate::settings;
use pentad_core::expression::Column;
use pentad_core::grid::Region;
use pentad_core::shape::{Cuboid, cross, dot};
use pentad_core::{Error, Result};
use rayon::prelude::*;

/// The most bodies of a case. A mask or an expression holds any number of grains.
pub const MOST_BODIES: usize = 4096;

/// The most points at which a shape is sampled to find its cells, and to find its shadow.
const BUDGETS: [usize; 2] = [1 << 26, 1 << 23];

/// The width or the area, in cells, below which a body has none.
const FLAT: f64 = 1e-6;

/// The most rays across a cell when a shadow is sampled.
const FINEST: f64 = 32.0;

/// The points between two cells at which a shape that holds no cell is sought, and the links that it must cut.
const BETWEEN: usize = 32;
const FEWEST_LINKS: u64 = 4;

/// What a body's reference area is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AreaKind {
    Given,
    /// Its shadow along the drag.
    Frontal,
    /// Its larger shadow across the drag, for a sheet that has none along it.
    Planform,
    /// In 2D, a reference length that is given.
    Length,
}

/// A body on the grid. Lengths are in cells.
#[derive(Clone, Debug)]
pub struct Body {
    /// Its name in the case.
    pub name: String,
    /// Its shape.
    pub solid: Solid,
    /// How it moves within its outline, unless it is at rest.
    pub motion: Option<Motion>,
    /// Its centre, or else that of its cells.
    middle: [f64; 3],
    /// A box around its cells, in one piece if it crosses a periodic face.
    pub extent: Cuboid,
    /// The position that the torque is taken about.
    pub pivot: [f64; 3],
    /// The direction of the drag.
    pub drag: [f64; 3],
    /// The direction of the lift.
    pub lift: [f64; 3],
    /// The area in the force coefficients.
    pub area: f64,
    /// What that is.
    pub area_kind: AreaKind,
    /// The length in the Strouhal number.
    pub length: f64,
    /// Roughly how many fluid cells touch it.
    pub touching: u64,
}

/// The cells inside a shape.
#[derive(Clone, Copy)]
struct SolidCells {
    count: u64,
    /// The walls that all rows along x cross.
    crossings: u64,
    sum: [u64; 3],
    low: [usize; 3],
    high: [usize; 3],
    /// Along each axis, the cells below this one are counted a period further on.
    first: [usize; 3],
}

impl SolidCells {
    const EMPTY: Self =
        Self { count: 0, crossings: 0, sum: [0; 3], low: [usize::MAX; 3], high: [0; 3], first: [0; 3] };

    fn of_cell(cell: [usize; 3]) -> Self {
        Self { count: 1, sum: cell.map(|index| index as u64), low: cell, high: cell, ..Self::EMPTY }
    }

    fn join(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            crossings: self.crossings + other.crossings,
            sum: [0, 1, 2].map(|a| self.sum[a] + other.sum[a]),
            low: [0, 1, 2].map(|a| self.low[a].min(other.low[a])),
            high: [0, 1, 2].map(|a| self.high[a].max(other.high[a])),
            ..self
        }
    }

    /// Counts the cells, or a sample of them in a very large shape. One that crosses a periodic face, and leaves the
    /// middle of that axis free, is taken in one piece. A cell counts if the shape stands at a share of its `link` along an axis.
    fn take(key: &str, frame: &Frame, solid: &Solid, link: (usize, f64)) -> Result<Self> {
        let steps =
            thinning(solid.bounds(), if solid.center().is_some() { BUDGETS[1] / 8 } else { BUDGETS[0] });
        let (count, side) = (|first| Self::count(key, frame, solid, steps, first, link), frame.cells);
        let plain = count([0; 3])?;
        let spans =
            |census: &Self, a: usize| census.high[a].saturating_sub(census.low[a]) + steps[a] >= side[a];
        let first = [0, 1, 2].map(|a| if frame.periodic[a] && spans(&plain, a) { side[a] / 2 } else { 0 });
        if first == [0; 3] {
            return Ok(plain);
        }
        let mut turned = count(first)?;
        for a in (0..3).filter(|&a| spans(&turned, a)).collect::<Vec<_>>() {
            (turned.sum[a], turned.low[a], turned.high[a], turned.first[a]) =
                (plain.sum[a], plain.low[a], plain.high[a], 0);
        }
        Ok(turned)
    }

    /// The cells beside a wall that passes between them, if the shape is one.
    fn of_sheet(key: &str, frame: &Frame, solid: &Solid) -> Result<Option<Self>> {
        for &axis in frame.lattice.axes() {
            for share in solid.between_cells(axis, BETWEEN) {
                let census = Self::take(key, frame, solid, (axis, share))?;
                let is_between = frame.periodic[axis] || census.low[axis] < frame.cells[axis] - 1;
                if census.count >= FEWEST_LINKS && is_between {
                    return Ok(Some(census));
                }
            }
        }
        Ok(None)
    }

    fn count(
        key: &str,
        frame: &Frame,
        solid: &Solid,
        steps: [usize; 3],
        first: [usize; 3],
        (axis, share): (usize, f64),
    ) -> Result<Self> {
        let bounds = solid.bounds();
        let place = |cell: [usize; 3]| {
            [0, 1, 2].map(|a| cell[a] + if cell[a] < first[a] { frame.cells[a] } else { 0 })
        };
        let rows = Region::whole([1, bounds.size[1].div_ceil(steps[1]), bounds.size[2].div_ceil(steps[2])]);
        let count_row = |number: usize| {
            let [y, z] = [1, 2].map(|axis| bounds.start[axis] + rows.row(number)[axis - 1] * steps[axis]);
            let (mut census, mut hole, mut was_inside) = (Self::EMPTY, None, false);
            in_batches(bounds.range(0).step_by(steps[0]), |_, xs| {
                let inside = &mut [false; BATCH][..xs.len()];
                hole = hole.or(solid.stands_between(axis, share, xs, [y as f64, z as f64], inside));
                let entries =
                    inside.iter().filter(|&&inside| !std::mem::replace(&mut was_inside, inside) && inside);
                census.crossings += (2 * entries.count() * steps[1] * steps[2]) as u64;
                let cells = xs.iter().zip(inside).filter(|(_, inside)| **inside);
                census = cells
                    .fold(census, |census, (&x, _)| census.join(Self::of_cell(place([x as usize, y, z]))));
            });
            hole.map_or(Ok(census), |at| {
                Err(not_finite(key, f64::NAN, &format!(" at {}", frame.describe(at))))
            })
        };
        let rows = (0..rows.rows()).into_par_iter().with_min_len(64).map(count_row);
        rows.reduce(|| Ok(Self::EMPTY), |a, b| Ok(a?.join(b?))).map(|census| Self { first, ..census })
    }
}

/// The area of a shape's shadow along `drag` and the shadow's width along `lift`, found by rays.
fn cast_shadow(
    frame: &Frame,
    solid: &Solid,
    census: &SolidCells,
    drag: [f64; 3],
    lift: [f64; 3],
) -> [f64; 2] {
    let basis = [drag, lift, cross(drag, lift)];
    let corners = [0, 1, 2].map(|a| [census.low[a] as f64 - 1.5, census.high[a] as f64 + 1.5]);
    let ranges = basis.map(|along| {
        let ends = |a: usize| corners[a].map(|end| end * along[a]);
        [f64::min, f64::max].map(|pick| (0..3).map(|a| pick(ends(a)[0], ends(a)[1])).sum::<f64>())
    });
    let lengths = ranges.map(|[low, high]| high - low);
    let across = frame.lattice.dimensions() - 1;
    let is_flat = |a: usize| frame.cells[a] > 1 && census.low[a] == census.high[a];
    // Whole steps would pass over a wall that is thinner than a cell.
    let is_sheet = solid.is_smooth() && (census.crossings >= 2 * census.count || (0..3).any(is_flat));
    let stride = if is_sheet { 1.0 / BETWEEN as f64 } else { 1.0 };
    let volume = lengths[..=across].iter().product::<f64>() / stride;
    let fineness = (BUDGETS[1] as f64 / volume).powf(1.0 / across as f64).min(if solid.is_smooth() {
        FINEST
    } else {
        4.0
    });
    let gap = if fineness >= 1.0 { fineness.floor().recip() } else { fineness.recip().ceil() };
    let rays = [1, 2].map(|a| if a <= across { (lengths[a] / gap).ceil() as usize } else { 1 });

    let hits = |ray: &usize| {
        let sideways = ranges[1][0] + gap * ((ray % rays[0]) as f64 + 0.5);
        let upwards = if across == 2 { ranges[2][0] + gap * ((ray / rays[0]) as f64 + 0.5) } else { 0.0 };
        let mut hit = false;
        in_batches(0..(lengths[0] / stride).ceil() as usize, |_, steps| {
            let (mut points, mut count) = ([[0.0; BATCH]; 3], 0);
            for step in steps.iter().take_while(|_| !hit) {
                let point = [0, 1, 2].map(|a| {
                    dot(
                        basis.map(|along| along[a]),
                        [ranges[0][0] + (step + 0.5) * stride, sideways, upwards],
                    )
                });
                if (0..3).all(|a| {
                    (-0.5..frame.cells[a] as f64 - 0.5).contains(&(point[a] - census.first[a] as f64))
                }) {
                    let point = solid.wrapped(point);
                    (0..3).for_each(|a| points[a][count] = point[a]);
                    count += 1;
                }
            }
            let inside = &mut [false; BATCH][..count];
            solid.contains_many(points.each_ref().map(|column| Column::Each(&column[..count])), inside);
            hit |= inside.contains(&true);
        });
        hit
    };
    let shadow =
        (0..rays[0] * rays[1]).into_par_iter().filter(hits).map(|ray| (1, ray % rays[0], ray % rays[0]));
    let (count, first, last) =
        shadow.reduce_with(|a, b| (a.0 + b.0, a.1.min(b.1), a.2.max(b.2))).unwrap_or((1, 0, 0));
    [count as f64 * gap.powi(across as i32), (last - first + 1) as f64 * gap]
}

impl Body {
    /// The body that a setting describes, with its shape and its motion resolved.
    pub fn new(
        name: &str,
        body: &settings::Body,
        solid: Solid,
        motion: Option<Motion>,
        frame: Frame,
    ) -> Result<Self> {
        let lattice = frame.lattice;
        let key = |setting: &str| format!("fluid.bodies.{name}.{setting}");
        if let Some(center) = solid.center().filter(|_| solid.is_outside()) {
            return Err(Error::input(format!(
                "lies outside the domain: its centre is at {}",
                frame.describe(center)
            ))
            .at(key("shape"))
            .with_remedy(format!("move it inside, where the domain has {}", frame.describe_domain())));
        }
        let held = SolidCells::take(&key("shape"), &frame, &solid, (0, 0.0))?;
        let found =
            if held.count > 0 { Some(held) } else { SolidCells::of_sheet(&key("shape"), &frame, &solid)? };
        let Some(census) = found else {
            return Err(Error::input(format!(
                "holds no cell's centre in the domain, which has {}",
                frame.describe_domain()
            ))
            .at(key("shape"))
            .with_remedy(
                "move it inside, enlarge it or refine the grid; a formula is solid where it is negative",
            ));
        };

        let given = |setting: &str, vector: &Option<Vec<f64>>| {
            vector.as_ref().map(|v| direction(&frame, &key(setting), v)).transpose()
        };
        let drag = given("drag_direction", &body.drag_direction)?.unwrap_or([1.0, 0.0, 0.0]);
        let (y, x) = (lattice.axes()[1], 0);
        let turned = if drag[x].hypot(drag[y]) > 1e-9 { [-drag[y], drag[x], 0.0] } else { [1.0, 0.0, 0.0] };
        let across = direction(&frame, "", &turned[..lattice.dimensions()])?;
        let lift = given("lift_direction", &body.lift_direction)?.unwrap_or(across);
        // Widths are taken along the part of the lift that is square to the drag.
        let square = [0, 1, 2].map(|a| lift[a] - dot(lift, drag) * drag[a]);
        let size = dot(square, square).sqrt();
        let across = if lift != across && size > 1e-9 { square.map(|part| part / size) } else { across };

        let cells = |setting: &str, value: Option<f64>, power: usize| {
            value
                .map(|value| {
                    Ok::<_, Error>(positive(&key(setting), value)? / frame.spacing.powi(power as i32))
                })
                .transpose()
        };
        let area = cells("reference_area", body.reference_area, lattice.dimensions() - 1)?;
        let length = cells("reference_length", body.reference_length, 1)?;
        let usable = |value: &f64| *value > 0.0 && value.is_finite();
        let (mut known, mut area_kind) = (
            [area.or_else(|| solid.shadow(drag)), length.or_else(|| solid.width(across))],
            AreaKind::Frontal,
        );
        if area.is_some() {
            area_kind = AreaKind::Given;
        } else if known[0].is_some_and(|area| area < FLAT) {
            let shadows = [across, cross(drag, across)].map(|along| solid.shadow(along).unwrap_or(0.0));
            (known[0], area_kind) = (Some(shadows[0].max(shadows[1])), AreaKind::Planform);
        }
        known[1] = known[1].filter(|&width| width > FLAT).or_else(|| known[1].and(solid.width(drag)));
        let known = known.map(|value| value.filter(usable));
        let sampled =
            if known.contains(&None) { cast_shadow(&frame, &solid, &census, drag, across) } else { [0.0; 2] };
        let [area, length] = [0, 1].map(|index| known[index].unwrap_or(sampled[index]));

        let centroid = census.sum.map(|sum| sum as f64 / census.count as f64);
        let middle = solid.center().unwrap_or_else(|| solid.wrapped(centroid));
        let extent = Cuboid {
            center: [0, 1, 2].map(|a| (census.low[a] + census.high[a]) as f64 / 2.0),
            half: [0, 1, 2].map(|a| (census.high[a] - census.low[a] + 1) as f64 / 2.0),
        };
        let pivot = match body
            .torque_center
            .as_ref()
            .or(body.motion.as_ref().and_then(|motion| motion.center.as_ref()))
        {
            Some(point) => {
                let given = frame.position(&key("torque_center"), point)?;
                [0, 1, 2].map(|a| given[a] + solid.shift[a])
            }
            None => middle,
        };
        // A surface that faces every way has twice the area that rows cross, and diagonal links reach past it.
        let touching = census.crossings * 5 / 2;
        Ok(Self {
            name: name.into(),
            solid,
            motion,
            middle,
            extent,
            pivot,
            drag,
            lift,
            area,
            area_kind,
            length,
            touching,
        })
    }

    /// Takes a given length, such as an aerofoil's chord, for its own. In 2D that is its area too, unless
    /// it `has_area`.
    pub fn measure_by(&mut self, frame: &Frame, length: f64, has_area: bool) {
        self.length = length / frame.spacing;
        if frame.lattice.dimensions() == 2 && !has_area {
            (self.area, self.area_kind) = (self.length, AreaKind::Length);
        }
    }

    /// The arm from the pivot to a cell at the wall. A body that crosses a periodic face is taken in one piece.
    pub fn arm(&self, frame: &Frame, position: [f64; 3]) -> [f64; 3] {
        let offset = frame.separation(self.middle, position);
        [0, 1, 2].map(|a| offset[a] + self.middle[a] - self.pivot[a])
    }
}
