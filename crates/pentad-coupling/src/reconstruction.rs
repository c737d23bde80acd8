//! A flow that is free of divergence within a cell, from the mass that passes its faces. All is in lattice units.
//!
//! An interpolation between the cells' velocities converges at some places beside a wall. Particles collect there until they stop.
//! The fluid's own fluxes conserve mass, and the polynomial of Balsara (J. Comput. Phys. 174 (2001) 614) carries that to every
//! point. So an even cloud stays even. Both engines gather a cell's [`FaceProfile`]s, and use the formulas here.

use pentad_core::number::Real;

/// The flux through a face, and its slopes along the next axis and the one after, in cyclic order. A wall has zeros.
pub type FaceProfile<R> = [R; 3];

/// The steps to the cells whose upper faces give a cell's profiles. The first 8 serve in 2D.
#[rustfmt::skip]
pub const STEPS: [[i32; 3]; 16] = [
    [0, 0, 0], [-1, 0, 0], [1, 0, 0], [0, -1, 0], [0, 1, 0], [-1, -1, 0], [-1, 1, 0], [1, -1, 0],
    [0, 0, -1], [0, 0, 1], [-1, 0, -1], [-1, 0, 1], [1, 0, -1], [0, -1, -1], [0, -1, 1], [0, 1, -1],
];

/// How many of them serve in so many dimensions.
pub fn cell_count(dimensions: usize) -> usize {
    8 * (dimensions - 1)
}

/// The slope of a face's flux, from the fluxes of the faces on its two sides. Where `walls` has a 1, there is a wall at the face's
/// edge instead, and the value is the wall's velocity.
#[inline(always)]
pub fn slope<R: Real>(flux: R, [below, above]: [R; 2], walls: [R; 2]) -> R {
    let (zero, two) = (flux.lit(0.0), flux.lit(2.0));
    let (is_wall_below, is_wall_above) = (zero.less(walls[0]), zero.less(walls[1]));
    R::select(
        is_wall_below,
        R::select(is_wall_above, above - below, two * (flux - below)),
        R::select(is_wall_above, two * (above - flux), flux.lit(0.5) * (above - below)),
    )
}

/// Fills in the faces of a cell that are inlets or outlets, for which `is_passed` has a 1. Together they pass what the others leave.
#[inline(always)]
pub fn complete<R: Real>(faces: &mut [FaceProfile<R>; 6], is_passed: [R; 6]) {
    let zero = is_passed[0].lit(0.0);
    let (mut outflow, mut count) = (zero, zero);
    for face in 0..6 {
        let opposite = faces[face ^ 1];
        for (part, copy) in faces[face].iter_mut().zip(opposite) {
            *part = R::select(zero.less(is_passed[face]), copy, *part);
        }
        outflow = if face % 2 == 1 { outflow + faces[face][0] } else { outflow - faces[face][0] };
        count = count + is_passed[face];
    }
    let excess = outflow / R::select(zero.less(count), count, zero.lit(1.0));
    for face in 0..6 {
        faces[face][0] =
            is_passed[face].mul_add(if face % 2 == 1 { -excess } else { excess }, faces[face][0]);
    }
}

/// The velocity at an offset from the centre of a cell with this density. Face `2 × axis + side` has the profile of that number.
#[inline(always)]
pub fn velocity<R: Real>(faces: &[FaceProfile<R>; 6], offset: [R; 3], density: R) -> [R; 3] {
    let (half, inverse, mut velocity) = (density.lit(0.5), density.lit(1.0) / density, offset);
    for axis in 0..3 {
        let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
        let ([lower, upper], [to_upper, to_lower]) =
            ([faces[2 * axis], faces[2 * axis + 1]], [half - offset[axis], half + offset[axis]]);
        let lower = lower[1].mul_add(offset[next], lower[2].mul_add(offset[last], lower[0]));
        let upper = upper[1].mul_add(offset[next], upper[2].mul_add(offset[last], upper[0]));
        // This takes up the divergence that the other faces' slopes along the axis would leave.
        let bulge =
            (faces[2 * next + 1][2] - faces[2 * next][2]) + (faces[2 * last + 1][1] - faces[2 * last][1]);
        velocity[axis] =
            lower.mul_add(to_upper, (half * bulge).mul_add(to_upper, upper) * to_lower) * inverse;
    }
    velocity
}

#[cfg(test)]
mod tests {
    use super::*;

    fn faces() -> [FaceProfile<f64>; 6] {
        std::array::from_fn(|face| [0, 1, 2].map(|part| ((3 * face + part) as f64).powi(2).sin()))
    }

    fn outflow(faces: &[FaceProfile<f64>; 6]) -> f64 {
        faces.chunks(2).map(|pair| pair[1][0] - pair[0][0]).sum()
    }

    #[test]
    fn the_divergence_is_the_cell_s_outflow_at_every_point() {
        for point in [[0.0; 3], [0.3, -0.2, 0.45], [-0.5, 0.1, -0.3]] {
            let at = |axis: usize, shift: f64| {
                velocity(&faces(), [0, 1, 2].map(|a| point[a] + if a == axis { shift } else { 0.0 }), 1.0)
                    [axis]
            };
            let divergence: f64 = (0..3).map(|axis| at(axis, 0.5) - at(axis, -0.5)).sum();
            assert!((divergence - outflow(&faces())).abs() < 1e-14);
        }
    }

    #[test]
    fn each_face_has_its_own_profile() {
        for (face, [flux, next, last]) in faces().into_iter().enumerate() {
            let (axis, mut point) = (face / 2, [0.0; 3]);
            (point[axis], point[(axis + 1) % 3], point[(axis + 2) % 3]) =
                ((face % 2) as f64 - 0.5, 0.2, -0.4);
            assert!(
                (2.0 * velocity(&faces(), point, 2.0)[axis] - (flux + 0.2 * next - 0.4 * last)).abs() < 1e-14
            );
        }
    }

    #[test]
    fn open_faces_pass_what_the_others_leave() {
        for is_passed in [[1.0, 0.0, 0.0, 0.0, 0.0, 0.0], [0.0, 1.0, 1.0, 0.0, 0.0, 1.0]] {
            let mut completed = faces();
            complete(&mut completed, is_passed);
            assert!(outflow(&completed).abs() < 1e-14);
            assert!((0..6).all(|face| is_passed[face] == 1.0 || completed[face] == faces()[face]));
        }
    }
}
