//! Particles in flows that turn at walls, where a flow that is not free of divergence would collect them.

use super::thermal::means;
use super::{Scene, Trial};
use pentad_core::backend::Backend;
use pentad_core::catalog::{Comparison, largest};
use pentad_core::device_array::DeviceArray;
use pentad_core::domain::Domain;
use pentad_core::field::CellList;
use pentad_core::grid::{Region, Subdomain};
use pentad_core::solver::{Context, Precision};
use pentad_core::{Error, Result};
use pentad_fluid::FluidPlan;

/// Fluids with a curved body, solids that share only an edge, and thin walls that end in the flow.
const AMONG_BODIES: [(&str, &str); 3] = [("D2Q9", IN_2D), ("D3Q19", IN_3D), ("D3Q27", IN_3D)];

const IN_2D: &str = r#"
    cells = [37, 9]
    force = [1e-4, 3e-5]
    boundary.y.wall = {}
    bodies.disc.shape.circle = { center = [7.2, 3.9], radius = 2.7 }
    bodies.one.shape.box = { min = [14, 2], max = [16, 4] }
    bodies.other.shape.box = { min = [16, 4], max = [18, 6] }
    bodies.plate.shape.box = { min = [26.7, 3.9], max = [33.2, 4.1] }"#;

const IN_3D: &str = r#"
    cells = [37, 7, 6]
    force = [1e-4, 3e-5, -5e-5]
    boundary.y.wall = {}
    bodies.ball.shape.sphere = { center = [7.2, 3.4, 2.9], radius = 2.3 }
    bodies.one.shape.box = { min = [14, 1, 1], max = [16, 3, 3] }
    bodies.other.shape.box = { min = [16, 3, 2], max = [18, 5, 5] }
    bodies.plate.shape.box = { min = [29.7, 2.9, 1.2], max = [33.2, 3.1, 4.3] }"#;

/// The most by which a cell's loss of mass in a step differs from the sum of its face fluxes, over the largest flux.
fn imbalance(backend: &Backend, (lattice, text): (&str, &str)) -> Result<Comparison> {
    let settings = toml::from_str(&format!("lattice = '{lattice}'\nviscosity = 0.1\n{text}"))
        .map_err(|cause| Error::input(cause.to_string()))?;
    let context = Context { precision: Some(Precision::F64), ..Context::default() };
    let (medium, domain) = (FluidPlan::new(&settings, &context)?.medium(), Domain::alone(backend)?);
    let (mut fluid, whole) = (medium.build(&domain)?, Region::whole(medium.cells()));
    let block = Subdomain::new(whole.size, [false; 3], [1; 3], 0, 1)?;
    let mut list = CellList::with_capacity(&domain, &block, whole.cells())?;
    list.cells.write(0, &Vec::from_iter(0..whole.cells() as u32))?;
    list.len.write(0, &[whole.cells() as u32])?;
    let mut values = DeviceArray::zeros(&domain.backend, whole.cells())?;
    fluid.prepare(None, true)?;
    let mut read_after = |steps| {
        fluid.advance(steps)?;
        fluid.read_fluxes(&list, &mut values)?;
        values.to_vec()
    };
    let (before, after) = (read_after(15)?, read_after(1)?);
    // A wall's flux is 0, so the lowest cells may take that of the highest.
    let misses = whole.iter().enumerate().map(|(place, cell)| {
        let outflow = |axis: usize| {
            let mut below = cell;
            below[axis] = (cell[axis] + whole.size[axis] - 1) % whole.size[axis];
            before[place][1 + axis] - before[whole.index(below)][1 + axis]
        };
        before[place][0] - after[place][0] - (0..3).map(outflow).sum::<f64>()
    });
    let miss = largest(misses) / largest(before.iter().map(|values| values[1]));
    Ok(Comparison::absolute(format!("{lattice}: mass that the fluxes leave unexplained"), miss, 0.0, 1e-11))
}

/// The fluxes that particles read account for all the mass that each cell loses.
pub fn face_fluxes(backend: &Backend) -> Result<Vec<Comparison>> {
    AMONG_BODIES.into_iter().map(|fluid| imbalance(backend, fluid)).collect()
}

const TRACERS: &str = "coupling.tracers = true";
const LIGHT_BEADS: &str =
    "coupling.friction = 0.01\nparticles.masses = [0.01]\nparticles.pair = [{ ideal = true }]";

const DISC: &str = r#"
    particles.lattice.square = { cells = [48, 48], density = 16 }
    [fluid]
    lattice = "D2Q9"
    cells = [12, 12]
    force = [5e-4, 3.1e-4]
    bodies.disc.shape.circle = { center = [6.1, 5.9], radius = 3.4 }"#;

const CAVITY: &str = r#"
    particles.lattice.square = { cells = [48, 48], density = 16 }
    [fluid]
    lattice = "D2Q9"
    cells = [12, 12]
    boundary = { all.wall = {}, y_max.wall.velocity = [0.1, 0] }"#;

const BALL: &str = r#"
    particles.lattice.cubic = { cells = [16, 16, 16], density = 8 }
    [fluid]
    lattice = "D3Q19"
    cells = [8, 8, 8]
    force = [8e-4, 5e-4, 3e-4]
    bodies.ball.shape.sphere = { center = [4.1, 3.9, 4], radius = 2.6 }"#;

/// An even cloud's density in the slowest fifth of the fluid's cells over its mean, in the second half of so many steps.
fn slow_density(backend: &Backend, coupling: &str, scene: &str, steps: u64) -> Result<f64> {
    const SAMPLES: usize = 20;
    let scene = Scene::new(&format!("{coupling}\n{scene}\nviscosity = 0.1"))?;
    let (mut trial, sides) = (scene.run(backend, steps / 2)?, &scene.fluid.cells);
    let squares = Vec::from_iter(
        trial.array("fluid.velocity")?.chunks(sides.len()).map(|u| u.iter().map(|u| u * u).sum::<f64>()),
    );
    let mut sorted = Vec::from_iter(squares.iter().copied().filter(|&square| square > 0.0));
    sorted.sort_by(f64::total_cmp);
    let (slow_cells, mut share) = (sorted.len() / 5, 0.0);
    for _ in 0..SAMPLES {
        trial.solver.advance(steps / 2 / SAMPLES as u64)?;
        let positions = trial.array("particles.position")?;
        let cell_of = |at: &[f64]| {
            at.iter()
                .zip(sides)
                .rev()
                .fold(0, |cell, (x, &side)| cell * side + x.rem_euclid(side as f64) as usize % side)
        };
        let slow = positions.chunks(sides.len()).filter(|at| squares[cell_of(at)] < sorted[slow_cells]);
        share += (slow.count() * sides.len()) as f64 / (positions.len() * SAMPLES) as f64;
    }
    Ok(share * sorted.len() as f64 / slow_cells as f64)
}

/// An even cloud stays even. In the interpolated flow, the density in the slow cells around the ball would rise by half.
pub fn even_cloud(backend: &Backend) -> Result<Vec<Comparison>> {
    [
        ("tracers around a disc", TRACERS, DISC, 3000),
        ("tracers in a cavity", TRACERS, CAVITY, 3000),
        ("tracers around a ball", TRACERS, BALL, 800),
        ("beads around a disc", LIGHT_BEADS, DISC, 3000),
        ("Brownian beads around a disc", LIGHT_BEADS, &format!("{DISC}\ntemperature = 1e-6"), 3000),
    ]
    .into_iter()
    .map(|(name, coupling, scene, steps)| {
        let name = format!("{name}: density in slow cells");
        Ok(Comparison::relative(name, slow_density(backend, coupling, scene, steps)?, 1.0, 0.03))
    })
    .collect()
}

/// The flow that corrects the paths is the fluid's, however the particles change that.
pub fn mean_flow(backend: &Backend) -> Result<Vec<Comparison>> {
    [
        ("heavy beads", "masses = [1]"),
        ("light beads with a force", "masses = [0.002]\nparticles.force = [-2e-5, 0]"),
    ]
    .into_iter()
    .map(|(name, beads)| {
        let scene = Scene::new(&format!(
            "coupling.friction = 0.003\nparticles.pair = [{{ ideal = true }}]\nparticles.{beads}\n{DISC}\n\
             viscosity = 0.1\ntemperature = 1e-14"
        ))?;
        let mut trial = scene.run(backend, 200)?;
        let (fluid, mean) = (trial.array("fluid.populations")?, trial.array("fluid.mean_flow.populations")?);
        let miss = largest(fluid.iter().zip(&mean).map(|(a, b)| a - b)) / largest(fluid);
        Ok(Comparison::absolute(format!("{name}: difference of the populations"), miss, 0.0, 1e-3))
    })
    .collect()
}

/// The correction of their paths does not heat heavy chains, in a closed box whose lid has soon stopped.
pub fn chains_near_walls(backend: &Backend) -> Result<Vec<Comparison>> {
    let scene = Scene::new(
        r#"
        coupling.friction = 1
        [fluid]
        lattice = "D3Q19"
        cells = [7, 7, 7]
        viscosity = 0.1
        temperature = 1e-4
        boundary = { x.wall = {}, y_min.wall = {}, y_max.wall.velocity = ["0.1*exp(-t/20)", 0, 0] }
        [particles]
        lattice.cubic = { cells = [4, 4, 4], density = 0.9 }
        box = [7, 7, 7]
        chain_length = 8
        masses = [20]
        pair = [{ wca = { epsilon = 1e-4, sigma = 1 } }]
        bond = [{ fene = { stiffness = 3e-3, max_length = 1.5 } }]"#,
    )?;
    let mean_square = |trial: &mut Trial| {
        let velocities = trial.array("particles.velocity")?;
        Ok(vec![velocities.iter().map(|v| v * v).sum::<f64>() / velocities.len() as f64])
    };
    let temperature = 20.0 * means(&mut scene.run(backend, 1000)?, 1600, mean_square)?[0] / 1e-4;
    // The standard error is 0.7%, and a correction with the fluid's noise would add 50%.
    Ok(vec![Comparison::relative("temperature of the chains over kT", temperature, 1.0, 0.04)])
}
