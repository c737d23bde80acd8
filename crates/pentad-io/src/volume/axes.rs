//! Finds the axes of a grid, and turns them to point along x, y and z.

use super::{Placement, Volume, shape};
use crate::array::Array;
use pentad_core::{Error, Result};
use std::array::from_fn;

/// The coordinate along which a vector mostly points.
pub(super) fn direction(vector: [f64; 3]) -> usize {
    (0..3).max_by(|&a, &b| vector[a].abs().total_cmp(&vector[b].abs())).unwrap_or_default()
}

/// Whether these are the three axes, each once.
pub(super) fn is_permutation(axes: [usize; 3]) -> bool {
    (0..3).all(|axis| axes.contains(&axis))
}

/// The even grid on which a file's points lie. `position` gives that of the point with these indices.
pub(super) fn even_grid(points: [usize; 3], position: impl Fn([usize; 3]) -> [f64; 3]) -> Result<Placement> {
    let first = position([0; 3]);
    let ends: [_; 3] = from_fn(|axis| position(from_fn(|at| if at == axis { points[axis] - 1 } else { 0 })));
    let long = Vec::from_iter((0..3).filter(|&axis| points[axis] > 1));
    let mut steps = [[0.0; 3]; 3];
    for &axis in &long {
        steps[axis] = from_fn(|along| (ends[axis][along] - first[along]) / (points[axis] - 1) as f64);
    }
    let shortest =
        long.iter().map(|&axis| steps[axis][direction(steps[axis])].abs()).fold(f64::MAX, f64::min);
    let farthest = ends.as_flattened().iter().chain(&first).fold(0.0, |most, length| length.abs().max(most));
    // VTK writes six digits, and people fewer.
    let tolerance = (1e-5 * farthest).max(1e-3 * shortest).min(0.05 * shortest);
    for &axis in &long {
        let is_rounding = |step: f64| step.abs() * (points[axis] - 1) as f64 <= tolerance;
        steps[axis] = steps[axis].map(|step| if is_rounding(step) { 0.0 } else { step });
    }

    let [nx, ny, nz] = points;
    for indices in (0..nz).flat_map(|k| (0..ny).flat_map(move |j| (0..nx).map(move |i| [i, j, k]))) {
        let due: [f64; 3] = from_fn(|along| {
            first[along] + (0..3).map(|axis| indices[axis] as f64 * steps[axis][along]).sum::<f64>()
        });
        let found = position(indices);
        if !(0..3).all(|along| (found[along] - due[along]).abs() <= tolerance) {
            return Err(Error::input(format!(
                "its points are not evenly spaced: point {indices:?} lies at {found:?}, and not at {due:?}"
            ))
            .with_remedy(RESAMPLE));
        }
    }
    let taken = Vec::from_iter(long.iter().map(|&axis| direction(steps[axis])));
    let (flat, free) = ((0..3).filter(|axis| !long.contains(axis)), (0..3).filter(|at| !taken.contains(at)));
    flat.zip(free).for_each(|(axis, along)| steps[axis][along] = 1.0);
    Ok(Placement { first, steps, unit: None })
}

/// The cure for values that lie on no even grid.
pub(super) const RESAMPLE: &str = "resample it to an image, as with ParaView's Resample To Image";

impl Placement {
    /// The place of the point with these indices, which need not be whole.
    pub(super) fn position(&self, indices: [f64; 3]) -> [f64; 3] {
        from_fn(|along| {
            (0..3).fold(self.first[along], |sum, axis| sum + indices[axis] * self.steps[axis][along])
        })
    }

    /// The centres of the cells between so many points.
    pub(super) fn of_cells(self, points: [usize; 3]) -> Self {
        Self { first: self.position(points.map(|points| if points > 1 { 0.5 } else { 0.0 })), ..self }
    }
}

/// The cells between so many points. A plane of points has one layer of them.
pub(super) fn cells(points: [usize; 3]) -> [usize; 3] {
    points.map(|points| (points - 1).max(1))
}

/// Where the points of a VTK image lie, of which the first has the indices `lowest`. The columns of the
/// matrix `direction` are its axes.
pub(super) fn image(
    points: [usize; 3],
    lowest: [f64; 3],
    origin: [f64; 3],
    spacing: Option<[f64; 3]>,
    direction: Option<[[f64; 3]; 3]>,
) -> Placement {
    let spacing = spacing.unwrap_or([1.0; 3]);
    // Writers give a plane no thickness.
    let spacing = from_fn(|axis| if points[axis] == 1 && spacing[axis] == 0.0 { 1.0 } else { spacing[axis] });
    let mut placement = Placement::upright(origin, spacing, None);
    if let Some(matrix) = direction {
        placement.steps = from_fn(|axis| matrix.map(|row| row[axis] * spacing[axis]));
    }
    Placement { first: placement.position(lowest), ..placement }
}

/// The same values at the same places, on axes that run along x, y and z in this order and upwards.
/// A grid whose axes cannot be put so is left as it is.
pub(super) fn straightened(volume: Volume) -> Result<Volume> {
    let Some(old) = volume.placement else { return Ok(volume) };
    let directions = old.steps.map(direction);
    let falls: [bool; 3] = from_fn(|axis| old.steps[axis][directions[axis]] < 0.0);
    let is_straight = directions == [0, 1, 2] && falls == [false; 3];
    if is_straight || !is_permutation(directions) {
        return Ok(volume);
    }
    let (points, components) = volume.extents()?;
    let sources: [usize; 3] =
        from_fn(|along| directions.iter().position(|&at| at == along).unwrap_or_default());
    let steps = sources.map(|axis| old.steps[axis].map(|step| if falls[axis] { 0.0 - step } else { step }));
    if super::require_upright(&steps, "").is_err() {
        return Ok(volume);
    }
    let first = old.position(from_fn(|axis| if falls[axis] { (points[axis] - 1) as f64 } else { 0.0 }));
    let (encoding, big_endian, old_bytes) = volume.values.to_bytes();
    let each = components * encoding.bytes();
    let strides = [each, each * points[0], each * points[0] * points[1]];
    let along = |new: usize, start: usize| {
        let (axis, count) = (sources[new], points[sources[new]]);
        (0..count)
            .map(move |index| start + strides[axis] * if falls[axis] { count - 1 - index } else { index })
    };
    let starts = along(2, 0).flat_map(|start| along(1, start)).flat_map(|start| along(0, start));
    let mut bytes = Vec::with_capacity(old_bytes.len());
    starts.for_each(|start| bytes.extend_from_slice(&old_bytes[start..][..each]));
    let values =
        Array::from_bytes(shape(sources.map(|axis| points[axis]), components), encoding, big_endian, bytes);
    Ok(Volume { values, placement: Some(Placement { first, steps, ..old }), ..volume })
}
