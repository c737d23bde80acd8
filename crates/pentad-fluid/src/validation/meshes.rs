//! Bodies from meshes, against the same bodies from formulas.

use super::Trial;
use crate::settings::Lattice::D3Q19;
use crate::settings::{Body, Fluid, Mesh, Shape, Storage};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Length::Steps;
use pentad_io::array::Array;
use pentad_io::mesh::Triangle;
use std::f64::consts::{PI, TAU};

/// Two triangles for each cell of a grid over a surface, whose points are given for coordinates from 0 to 1.
pub fn tessellate([across, along]: [usize; 2], point: impl Fn(f64, f64) -> [f64; 3]) -> Vec<Triangle> {
    // A seam's two sides differ by rounding alone, and are to be the same points.
    let at = |i: usize, j: usize| {
        point(i as f64 / across as f64, j as f64 / along as f64).map(|x| (x * 1e9).round() / 1e9)
    };
    let cell =
        |(i, j)| [[at(i, j), at(i + 1, j), at(i + 1, j + 1)], [at(i, j), at(i + 1, j + 1), at(i, j + 1)]];
    (0..across).flat_map(|i| (0..along).map(move |j| (i, j))).flat_map(cell).collect()
}

/// A sphere about the origin, from its pole on the x axis down to this share of the way to the other.
pub fn sphere(radius: f64, share: f64) -> Vec<Triangle> {
    tessellate([48, 96], |u, v| {
        let ((sine, cosine), turn) = ((PI * share * u).sin_cos(), TAU * v);
        [radius * cosine, radius * sine * turn.cos(), radius * sine * turn.sin()]
    })
}

/// A tube along the x axis from the origin on, with open ends.
pub fn tube(radius: f64, length: f64) -> Vec<Triangle> {
    tessellate([96, 1], |u, v| [length * v, radius * (TAU * u).cos(), radius * (TAU * u).sin()])
}

fn mesh(triangles: Vec<Triangle>) -> Result<Mesh> {
    Array::new([triangles.len(), 3, 3], triangles.into_flattened().into_flattened()).map(Mesh::new)
}

/// The mean velocity along x that a force keeps up past a body, in a periodic box.
fn mean_velocity(
    backend: &Backend,
    cells: [usize; 3],
    force: [f64; 3],
    body: impl Into<Body>,
) -> Result<f64> {
    let fluid = Fluid::new(D3Q19, cells).viscosity(0.5).storage(Storage::F64).force(force).body("body", body);
    Trial::run(backend, &fluid, Steps(3000), Some(1e-5))?.result("/mean_velocity/0")
}

/// The flow past a sphere that crosses periodic faces, whole and with faults, through a pipe, and along a sheet.
pub fn against_formulas(backend: &Backend) -> Result<Vec<Comparison>> {
    let (along, center) = ([1e-7, 0.0, 0.0], [2.2, 10.1, 18.7]);
    let past = |body: Body| mean_velocity(backend, [20; 3], along, body);
    let ball = |triangles| past(mesh(triangles)?.rotate([10.0, 20.0, 30.0]).translate(center).into());
    let mut faulty = sphere(6.0, 0.96);
    faulty.iter_mut().step_by(7).for_each(|corners| corners.swap(0, 1));
    faulty.extend(sphere(3.0, 1.0));
    let exact = past(Shape::sphere(center, 6.0).into())?;

    let through = |body: Body| mean_velocity(backend, [4, 16, 16], along, body);
    let pipe = mesh(tube(6.3, 4.0))?.translate([0.0, 8.1, 7.9]).invert(true);
    let outside = Shape::Expression("hypot(y - 8.1, z - 7.9) > 6.3".into());

    // Between a sheet and its image, the parabola's mean over the cells' centres is known.
    let sheet = mesh(tessellate([3, 2], |u, v| [4.0 * u, 3.3, 4.0 * v]))?;
    let heights = (0..10).map(|cell| (f64::from(cell) + 0.5 - 3.3).rem_euclid(10.0));
    let parabola = heights.map(|y| 1e-7 * y * (10.0 - y)).sum::<f64>() / 10.0;
    Ok(vec![
        Comparison::relative("flow past a sphere", ball(sphere(6.0, 1.0))?, exact, 0.01),
        Comparison::relative(
            "the same with a hole, flipped faces and an inner part",
            ball(faulty)?,
            exact,
            0.01,
        ),
        Comparison::relative(
            "flow through a pipe with open ends",
            through(pipe.into())?,
            through(outside.into())?,
            0.01,
        ),
        Comparison::relative(
            "flow along a sheet",
            mean_velocity(backend, [4, 10, 4], [1e-7, 1e-7, 0.0], sheet)?,
            parabola,
            0.01,
        ),
    ])
}
