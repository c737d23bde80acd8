//! Small cases of awkward sizes that between them reach every rule, model and traversal.

use crate::settings::Lattice::{D2Q9, D3Q19, D3Q27};
use crate::settings::{
    AngularVelocity, Body, Boundary, Collision, Face, Fluid, InflowTurbulence, Initial, Lattice, Motion,
    Shape, Sponge, Storage,
};
use pentad_io::value::{Value, Vector};

fn vector(cells: &[usize], components: [&str; 3]) -> Vector {
    Vector::Components(components[..cells.len()].iter().map(|&text| Value::from(text)).collect())
}

fn periodic(lattice: Lattice, cells: &[usize]) -> Fluid {
    let velocity = vector(cells, ["0.03*sin(i*j)", "0.02*cos(i + 3*j)", "0.02*sin(k*k + i)"]);
    Fluid::new(lattice, cells)
        .omega(1.7)
        .initial(Initial::new().density("1 + 0.01*cos(i*i + j)").velocity(velocity))
}

/// An inlet that changes in time, a pressure face, a moving wall, a round body and one that touches a wall.
fn channel(lattice: Lattice, cells: &[usize]) -> Fluid {
    let at = |fractions: [f64; 3]| -> Vec<f64> {
        cells.iter().zip(fractions).map(|(&side, part)| side as f64 * part).collect()
    };
    let (center, radius) = (at([0.47, 0.52, 0.46]), cells[1].min(40) as f64 / 4.3);
    let round =
        if cells.len() == 2 { Shape::Circle { center, radius } } else { Shape::Sphere { center, radius } };
    let faces = Boundary::new()
        .all(Face::WALL)
        .x_min(Face::velocity(vector(cells, ["0.04*(1 + sin(t/3 + y/5))", "0.001*j/8", "0"])))
        .x_max(Face::pressure(if cells.len() == 2 { "0.002*cos(t/4)" } else { "0.001*sin(y)" }))
        .y_max(Face::moving_wall(vector(cells, ["0.05*cos(x/9)", "0", "0.01"])));
    let step = Shape::Box { min: at([0.78, -0.1, 0.2]), max: at([0.83, 0.23, 1.1]) };
    periodic(lattice, cells)
        .omega(1.96)
        .magic(0.01)
        .boundary(faces)
        .body("round", round)
        .body("step", step)
        .probe("wake", at([0.7, 0.6, 0.5]))
}

/// Open faces on every axis and at edges, a slanted wall thinner than a cell, and a body that leaves through a face.
fn open(lattice: Lattice, cells: &[usize]) -> Fluid {
    let inlet = Face::velocity(vector(cells, ["0.03*(y > 3.3)", "0.004", "0"]));
    let faces = Boundary::new().all(Face::Outflow).x_min(inlet).y_min(Face::pressure("1e-4*sin(x/7 + t/5)"));
    let sheet = format!("abs(0.8*x - y - 6.2{}) < 0.21", if cells.len() == 2 { "" } else { " + 0.3*z" });
    let (min, max) = (cells.iter().map(|&side| side as f64 - 4.3), cells.iter().map(|&side| side as f64));
    periodic(lattice, cells)
        .boundary(faces)
        .body("sheet", Shape::Expression(sheet))
        .body("corner", Shape::Box { min: min.collect(), max: max.collect() })
}

/// A pipe or a slit at a slant to the rows, whose pressure face absorbs sound once the inflow has risen.
fn ramped(lattice: Lattice, cells: &[usize]) -> Fluid {
    let inlet = Face::velocity(vector(cells, ["0", "-0.03*min(t/9, 1)", "0"]));
    let wall = if cells.len() == 2 { "sin(x/5 + y/19) > 0.8" } else { "hypot(x - 9 - y/7, z - 1) < 4.4" };
    periodic(lattice, cells)
        .boundary(Boundary::new().y_min(Face::pressure(0.0)).y_max(inlet))
        .body("wall", Shape::Expression(wall.into()))
}

/// Slip faces that meet each other and every other kind of face, and a round body that they cut.
fn mirrored(lattice: Lattice, cells: &[usize]) -> Fluid {
    let inlet = Face::velocity(vector(cells, ["0.002", "-0.03*(1 + sin(t/3))", "0.001"]));
    let faces = match lattice {
        D2Q9 => Boundary::new().all(Face::Slip).x_max(Face::Outflow),
        D3Q19 => Boundary::new().all(Face::Slip).x_max(Face::WALL).y_max(inlet).y_min(Face::pressure(0.0)),
        D3Q27 => Boundary::new().all(Face::Slip).y_max(Face::Outflow),
    };
    let ball =
        if cells.len() == 2 { "hypot(x - 11.2, y - 1.3)" } else { "hypot(hypot(x - 2.2, y - 5.1), z - 1.3)" };
    periodic(lattice, cells).boundary(faces).body("ball", Shape::Expression(format!("{ball} < 3.9")))
}

/// Two wheels that share cells, of which one changes its rate, over a belt thinner than a cell.
fn moving(lattice: Lattice, cells: &[usize]) -> Fluid {
    let wheel = |[x, y]: [f64; 2], rate: &str| {
        let (shape, rate) = match lattice {
            D2Q9 => (Shape::circle([x, y], 3.2), AngularVelocity::from(rate)),
            _ => (Shape::sphere([x, y, 1.4], 3.2), ["0.002", "-0.003", rate].into()),
        };
        Body::new(shape).motion(Motion::new().angular_velocity(rate))
    };
    let belt = Motion::new().velocity(["0.03*cos(t/5)", "0", "0.01"].into_iter().take(cells.len()));
    periodic(lattice, cells)
        .body("belt", Body::new(Shape::Expression("abs(y - 1.9) < 0.2".into())).motion(belt))
        .body("left", wheel([1.1, 6.6], "0.01"))
        .body("right", wheel([8.4, 7.3], "-0.01*sin(t/3)"))
}

/// Grains and gaps down to one cell, across periodic faces.
fn porous(lattice: Lattice, cells: &[usize]) -> Fluid {
    let grains = if cells.len() == 2 {
        "sin(x*y/90) + cos(x/2.1) > 0.9"
    } else {
        "sin(x*y/20 + z) + cos(x/2.1 - z/3) > 0.9"
    };
    periodic(lattice, cells).body("grains", Shape::Expression(grains.into()))
}

/// A turbulent inflow with a profile, between a wall and a slip face. Its formula is too long to repeat in every variant.
pub fn turbulent_inflow() -> Fluid {
    let faces = Boundary::new()
        .x_min(Face::velocity(["0.01*sqrt(y)", "0"]))
        .x_max(Face::Outflow)
        .y_min(Face::WALL)
        .y_max(Face::Slip);
    periodic(D2Q9, &[14, 37]).boundary(faces).inflow_turbulence(InflowTurbulence::new(0.1))
}

/// A collision on each lattice, without a force and with one.
fn of_collision(collision: Collision) -> impl Iterator<Item = (String, Fluid)> {
    let grids: [(_, &[usize]); 3] = [(D2Q9, &[67, 37]), (D3Q19, &[33, 13, 20]), (D3Q27, &[35, 11, 13])];
    grids.into_iter().filter(move |&(lattice, _)| collision.suits(lattice)).flat_map(
        move |(lattice, cells)| {
            let (name, fluid) = (collision.name(), porous(lattice, cells).collision(collision));
            let fluid = if collision.has_eddy_viscosity() { fluid.smagorinsky(0.2) } else { fluid };
            let forced =
                fluid.clone().force(vector(cells, ["1e-4*cos(y)", "2e-5", "-1e-5"])).storage(Storage::F64);
            [(format!("{lattice:?} {name} f32"), fluid), (format!("{lattice:?} forced {name} f64"), forced)]
        },
    )
}

/// The scenes with their names. A collision that none of the listed ones uses gets scenes of its own.
pub fn all() -> Vec<(String, Fluid)> {
    let listed = listed();
    let is_missing =
        |collision: &&Collision| listed.iter().all(|(_, fluid)| fluid.collision != Some(**collision));
    let more = Vec::from_iter(Collision::ALL.iter().filter(is_missing).copied().flat_map(of_collision));
    listed.into_iter().map(|(name, fluid)| (name.into(), fluid)).chain(more).collect()
}

fn listed() -> Vec<(&'static str, Fluid)> {
    let lid = |cells: &[usize]| {
        Boundary::new().all(Face::WALL).y_max(Face::moving_wall(vector(cells, ["0.1", "0", "0"])))
    };
    let force = |fluid: Fluid, components| fluid.clone().force(vector(&fluid.cells, components));
    vec![
        ("D2Q9 periodic f32", periodic(D2Q9, &[134, 41]).collision(Collision::Bgk)),
        ("D2Q9 channel f32", channel(D2Q9, &[331, 75])),
        (
            "D2Q9 porous f64",
            force(porous(D2Q9, &[67, 37]), ["1e-4*cos(t)", "2e-5", ""]).storage(Storage::F64),
        ),
        ("D2Q9 open f32", force(open(D2Q9, &[77, 43]), ["1e-5*cos(y)", "1e-5*sin(x + 1)", ""])),
        ("D2Q9 ramped f64", ramped(D2Q9, &[70, 29]).storage(Storage::F64)),
        (
            "D2Q9 force field f16",
            force(periodic(D2Q9, &[259, 5]), ["1e-3*sin(y)", "1e-3*cos(x)", ""]).storage(Storage::F16),
        ),
        (
            "D2Q9 timed force field f32",
            force(periodic(D2Q9, &[1, 33]), ["1e-4*sin(y + t)", "1e-5*j", ""])
                .boundary(lid(&[1, 33]).x(Face::Periodic)),
        ),
        (
            "D3Q19 timed force field f32",
            force(periodic(D3Q19, &[9, 5, 4]), ["1e-4*sin(y + t)", "1e-5*k*cos(t)", "1e-5*i"]),
        ),
        (
            "D2Q9 ramped, timed force field, sampled f16",
            force(ramped(D2Q9, &[135, 21]), ["1e-4*sin(x/3 + y - t)", "1e-4*cos(x + t/2)", ""])
                .storage(Storage::F16)
                .measure_every(1),
        ),
        (
            "D3Q19 ramped, timed force field, sampled f32",
            force(ramped(D3Q19, &[34, 11, 7]), ["1e-5*x*sin(z)", "1e-4*sin(x + y - z + t)", "1e-5*cos(t)"])
                .measure_every(1),
        ),
        (
            "D3Q19 cavity f16",
            periodic(D3Q19, &[37, 21, 19])
                .collision(Collision::Bgk)
                .boundary(lid(&[1; 3]))
                .storage(Storage::F16),
        ),
        ("D3Q19 channel f32", channel(D3Q19, &[70, 19, 23])),
        (
            "D3Q19 porous f64",
            force(porous(D3Q19, &[33, 13, 20]), ["1e-4", "0", "-2e-5"]).storage(Storage::F64),
        ),
        ("D3Q19 ramped f32", force(ramped(D3Q19, &[34, 17, 12]), ["0", "1e-5*min(t, 3)", "0"])),
        ("D3Q19 porous thermal f32", porous(D3Q19, &[35, 14, 13]).temperature(1e-4)),
        (
            "D2Q9 porous thermal f64",
            porous(D2Q9, &[141, 37]).temperature(2e-4).storage(Storage::F64).measure_every(1),
        ),
        ("D3Q27 thermal f16", periodic(D3Q27, &[33, 5, 9]).temperature(1e-4).storage(Storage::F16)),
        ("D3Q27 open f32", open(D3Q27, &[35, 13, 18])),
        ("D3Q27 channel f16", channel(D3Q27, &[35, 11, 13]).storage(Storage::F16).measure_every(1)),
        ("D2Q9 slip f32", mirrored(D2Q9, &[45, 19])),
        (
            "D2Q9 slip ring f64",
            porous(D2Q9, &[37, 13]).boundary(Boundary::new().y(Face::Slip)).storage(Storage::F64),
        ),
        ("D3Q19 slip f32", mirrored(D3Q19, &[19, 13, 9])),
        ("D3Q27 slip f32", mirrored(D3Q27, &[9, 11, 14])),
        ("D2Q9 moving f64", moving(D2Q9, &[35, 17]).storage(Storage::F64)),
        ("D3Q19 moving f32", force(moving(D3Q19, &[17, 13, 9]), ["1e-5*cos(t)", "0", "0"])),
        (
            "D2Q9 sheared, sponge f32",
            channel(D2Q9, &[71, 27])
                .apparent_viscosity("0.002*shear_rate^-0.4")
                .sponge(Sponge::new(["y"], 8.5)),
        ),
        (
            "D3Q19 sheared f64",
            force(porous(D3Q19, &[19, 13, 7]), ["1e-4", "1e-4*sin(x)", "0"])
                .apparent_viscosity("0.02 + 1e-4/shear_rate")
                .storage(Storage::F64),
        ),
        ("D3Q27 sheared f32", periodic(D3Q27, &[9, 5, 13]).apparent_viscosity("0.3*sqrt(shear_rate)")),
        (
            "D3Q19 sponge f16",
            porous(D3Q19, &[37, 5, 23])
                .sponge(Sponge::new(["x_max", "z"], 8.0).velocity([0.02, 0.0, -0.01]))
                .storage(Storage::F16),
        ),
        ("D3Q19 porous, in place f32", porous(D3Q19, &[9, 5, 67]).in_place(true).measure_every(1)),
        ("D3Q27 open, in place f16", open(D3Q27, &[10, 9, 43]).in_place(true).storage(Storage::F16)),
        ("D3Q27 thin periodic f32", periodic(D3Q27, &[3, 2, 27]).collision(Collision::Bgk)),
    ]
}
