//! Decides what each patch of a mesh stands for: the outside of a part, the wall of a hollow, or a sheet.

use super::bounds_of;
use super::patches::Patch;
use super::tree::Bounds;
use super::triangle::{self, Point, Triangle, moved};
use super::volume::Volume;
use pentad_core::shape::Space;
use rayon::prelude::*;

/// The most points at which a patch is examined.
const SAMPLES: usize = 32;

/// How far beside a patch they lie, in cells.
const BESIDE: f64 = 1e-5;

/// The mean distance of the winding number from a whole one, beside a patch, above which that is a sheet. It is 0 for a closed
/// surface, 0.07 for a cube without one face, 0.21 for a bowl and 0.5 for a flat plate.
const OPENNESS: f64 = 0.15;

/// How near to a face, in cells, a rim counts as reaching it.
const REACH: f64 = 0.25;

/// How far beyond that face its patch is continued, in sizes of the domain.
const CONTINUED: f64 = 10.0;

/// Some points just in front of a patch, spread evenly over the area of those triangles that lie near the domain.
fn samples(patch: &Patch, domain: &Bounds) -> Vec<Point> {
    let near = || patch.triangles.iter().filter(|&&corners| Bounds::of(corners).overlaps(domain));
    let (mut passed, mut points) = (0.0, Vec::new());
    let share = near().map(triangle::area).sum::<f64>() / SAMPLES as f64;
    for corners in near() {
        let (area, before) = (triangle::area(corners), passed);
        passed += area / share;
        let point = moved(triangle::centroid(corners), BESIDE / area, triangle::area_vector(corners));
        let count = (passed.round() - before.round()) as usize;
        points.extend(std::iter::repeat_n(
            point,
            if patch.triangles.len() == 1 { count.min(1) } else { count },
        ));
    }
    points
}

fn volume(patch: &Patch, apex: Point) -> f64 {
    patch.triangles.iter().map(|corners| triangle::volume(corners, apex)).sum()
}

/// Turns a mesh that is inside out, and then each closed part that is and lies in no other. One that does is a hollow.
pub fn face_outwards(patches: &mut [Patch], bounds: &Bounds) {
    let volumes =
        |patches: &[Patch]| Vec::from_iter(patches.iter().map(|patch| volume(patch, bounds.center())));
    for patch in patches.iter_mut().filter(|patch| patch.is_two_sided && volume(patch, bounds.center()) < 0.0)
    {
        patch.flip();
    }
    if volumes(patches).iter().sum::<f64>() < 0.0 {
        patches.iter_mut().filter(|patch| !patch.is_two_sided).for_each(Patch::flip);
    }
    let is_hollow = Vec::from_iter(
        patches.iter().zip(volumes(patches)).map(|(patch, volume)| patch.rim.is_empty() && volume < 0.0),
    );
    if is_hollow.contains(&true) {
        let parts = Volume::new(
            patches.iter().zip(&is_hollow).filter(|(_, is_hollow)| !**is_hollow).map(|(patch, _)| patch),
        );
        let free = patches.par_iter_mut().zip(is_hollow).filter(|(patch, is_hollow)| {
            *is_hollow && !samples(patch, bounds).into_iter().all(|point| parts.contains(point))
        });
        free.for_each(|(patch, _)| patch.flip());
    }
}

/// Along a periodic axis that a mesh spans whole, its open patches are continued, and do not repeat. A few images of a short
/// pipe would enclose nothing.
pub fn space_of_open_patches(bounds: &Bounds, space: &Space) -> Space {
    let inner = bounds_of(space).widened(-REACH);
    let spans = |axis: usize| bounds.low[axis] < inner.low[axis] && bounds.high[axis] > inner.high[axis];
    Space { periodic: [0, 1, 2].map(|axis| space.periodic[axis] && !spans(axis)), ..*space }
}

/// Continues a patch far beyond the faces that its rim reaches, such as a pipe's ends or a house without a floor.
pub fn continue_beyond(patch: &mut Patch, domain: &Bounds, periodic: [bool; 3]) -> Vec<Triangle> {
    let (far, inner) = (CONTINUED * triangle::length(domain.sides()), domain.widened(-REACH));
    let (mut added, mut rim) = (Vec::new(), Vec::new());
    for &[from, to] in &patch.rim {
        let way = |axis: usize| {
            let (is_below, is_above) =
                (from[axis].max(to[axis]) < inner.low[axis], from[axis].min(to[axis]) > inner.high[axis]);
            (!periodic[axis] && (is_below || is_above))
                .then(|| [0, 1, 2].map(|a| f64::from(a == axis) * if is_below { -1.0 } else { 1.0 }))
        };
        let Some(way) = (0..3).find_map(way) else {
            rim.push([from, to]);
            continue;
        };
        let [far_from, far_to] = [from, to].map(|end| moved(end, far, way));
        added.extend([[to, from, far_from], [to, far_from, far_to]]);
        rim.extend([[from, far_from], [far_from, far_to], [far_to, to]]);
    }
    // Neighbouring strips share their long edges.
    let key = |ends: [Point; 2]| ends.map(|end| end.map(f64::to_bits));
    let all: std::collections::HashSet<_> =
        rim.iter().filter(|_| !added.is_empty()).map(|&ends| key(ends)).collect();
    rim.retain(|&[from, to]| !all.contains(&key([to, from])));
    patch.rim = rim;
    added
}

/// The points at which it is to be seen whether a patch is a sheet.
pub fn probes(patch: &Patch, domain: &Bounds) -> Vec<Point> {
    if patch.rim.is_empty() { Vec::new() } else { samples(patch, domain) }
}

/// Whether a patch with these [`probes`] is a sheet, as it encloses nothing even together with the others.
pub fn is_sheet(probes: &[Point], all: &Volume) -> bool {
    let misses =
        probes.iter().map(|&point| all.winding(point)).map(|winding| (winding - winding.round()).abs());
    misses.sum::<f64>() > OPENNESS * probes.len() as f64
}
