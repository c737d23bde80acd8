//! Slip faces, which must leave a stream alone and stand for the mirror image of the domain.

use super::{Trial, largest};
use crate::settings::Lattice::{D2Q9, D3Q19, D3Q27};
use crate::settings::{Boundary, Face, Fluid, Initial, Lattice, Shape, Storage};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Length::Steps;
use pentad_io::value::{Value, Vector};

const SPEED: f64 = 0.05;

/// The cells of a domain along x, and those of half of it across.
const LENGTH: usize = 20;
const HALF: usize = 7;

fn along_x(lattice: Lattice, speed: impl Into<Value>) -> Vector {
    Vector::Components([speed.into(), 0.0.into(), 0.0.into()][..lattice.dimensions()].into())
}

fn duct(lattice: Lattice, width: usize, faces: Boundary) -> Fluid {
    let cells = &[LENGTH, width, width][..lattice.dimensions()];
    Fluid::new(lattice, cells).viscosity(0.05).magic(0.1).storage(Storage::F64).boundary(faces)
}

/// How far a uniform stream between slip faces changes, as a share of its speed.
fn stream(backend: &Backend, lattice: Lattice) -> Result<f64> {
    let velocity = along_x(lattice, SPEED);
    let faces =
        Boundary::new().all(Face::Slip).x_min(Face::velocity(velocity.clone())).x_max(Face::pressure(0.0));
    let fluid = duct(lattice, 5, faces).initial(Initial::new().velocity(velocity));
    let velocities = Trial::run(backend, &fluid, Steps(100), None)?.array("velocity")?;
    let error =
        |(index, value): (usize, &f64)| value / SPEED - f64::from(index.is_multiple_of(lattice.dimensions()));
    Ok(largest(velocities.iter().enumerate().map(error)))
}

/// The flow past a ball in a duct, against that in the half or the quarter that slip faces cut off: the largest difference
/// of the velocities as a share of the inflow's, and the ratio of the drags.
fn part_and_whole(backend: &Backend, lattice: Lattice) -> Result<[f64; 2]> {
    let dimensions = lattice.dimensions();
    let run = |width: usize, middle: Face| {
        let inflow = along_x(lattice, format!("{SPEED}*sin(pi*y/{})", 2 * HALF).as_str());
        let faces = Boundary::new().all(Face::WALL).x_min(Face::velocity(inflow)).x_max(Face::Outflow);
        let (faces, axis) = (faces.y_max(middle.clone()), HALF as f64);
        let (faces, ball) = match lattice {
            D2Q9 => (faces, Shape::circle([8.3, axis], 2.8)),
            _ => (faces.z_max(middle), Shape::sphere([8.3, axis, axis], 2.8)),
        };
        let fluid = duct(lattice, width, faces).reference_velocity(SPEED).body("ball", ball);
        let mut trial = Trial::run(backend, &fluid, Steps(150), None)?;
        Ok::<_, pentad_core::Error>((trial.array("velocity")?, trial.result("/bodies/ball/force/0")?))
    };
    let ((part, drag), (whole, whole_drag)) = (run(HALF, Face::Slip)?, run(2 * HALF, Face::WALL)?);
    let row = LENGTH * dimensions;
    let difference = |(index, value): (usize, &f64)| {
        let (y, z) = (index / row % HALF, index / row / HALF);
        (value - whole[(z * 2 * HALF + y) * row + index % row]) / SPEED
    };
    Ok([
        largest(part.iter().enumerate().map(difference)),
        drag * f64::from(1 << (dimensions - 1)) / whole_drag,
    ])
}

/// The relative change of mass in a box whose lid drags the fluid along slip faces, and past a ball that one of them cuts.
fn mass_change(backend: &Backend) -> Result<f64> {
    let faces =
        Boundary::new().all(Face::Slip).x_min(Face::WALL).y_max(Face::moving_wall([SPEED, 0.0, 0.02]));
    let fluid = duct(D3Q27, HALF, faces).body("ball", Shape::sphere([9.1, 0.6, 1.2], 2.9));
    let mass = |steps| Trial::run(backend, &fluid, Steps(steps), None)?.result("/mass");
    Ok(mass(200)? / mass(0)? - 1.0)
}

/// All of those. A wall is found to a ten-billionth of its link, which bounds the agreement of a part with its whole.
pub fn symmetry(backend: &Backend) -> Result<Vec<Comparison>> {
    let mut comparisons =
        vec![Comparison::absolute("change of mass in a closed box", mass_change(backend)?, 0.0, 1e-13)];
    for lattice in [D2Q9, D3Q19, D3Q27] {
        let [velocity, drag] = part_and_whole(backend, lattice)?;
        comparisons.extend([
            Comparison::absolute(
                format!("{lattice:?}: change of a uniform stream"),
                stream(backend, lattice)?,
                0.0,
                1e-13,
            ),
            Comparison::absolute(
                format!("{lattice:?}: velocity of a part beside the whole's"),
                velocity,
                0.0,
                1e-8,
            ),
            Comparison::relative(format!("{lattice:?}: its share of the drag"), drag, 1.0, 1e-8),
        ]);
    }
    Ok(comparisons)
}
