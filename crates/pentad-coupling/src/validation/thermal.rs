//! Particles in a fluid with a temperature, against statistical mechanics.

use super::{Scene, Trial};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::{Comparison, largest};
use pentad_fluid::validation::spectrum;

const TEMPERATURE: f64 = 1e-4;

/// The means over so many samples, a few steps apart.
pub fn means(
    trial: &mut Trial,
    samples: usize,
    measure: impl Fn(&mut Trial) -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    let mut sums = Vec::new();
    for _ in 0..samples {
        trial.solver.advance(5)?;
        let values = measure(trial)?;
        sums.resize(values.len(), 0.0);
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value / samples as f64);
    }
    Ok(sums)
}

fn temperatures(name: &str, trial: &mut Trial) -> Result<[Comparison; 2]> {
    let [particles, fluid] = [("particles", "/averages/temperature"), ("fluid", "/temperature")]
        .map(|(of, path)| trial.result(of, path));
    Ok([("particles", particles?), ("fluid", fluid?)].map(|(of, found)| {
        Comparison::relative(
            format!("{name}: temperature of the {of} over kT"),
            found / TEMPERATURE,
            1.0,
            0.01,
        )
    }))
}

/// Both temperatures and the fluid's spectrum, with few particles and with several to a cell, near the largest friction.
pub fn suspensions(backend: &Backend) -> Result<Vec<Comparison>> {
    let mut comparisons = Vec::new();
    for (name, side, sites, mass, samples) in [("dilute", 12, 6, 4.0, 1600), ("dense", 8, 12, 1.5, 3000)] {
        let text = format!(
            r#"
            coupling.friction = 1.1
            fluid = {{ lattice = "D3Q19", cells = [{side}, {side}, {side}], viscosity = 0.2, temperature = {TEMPERATURE}, measure_every = 5 }}
            [particles]
            lattice.cubic = {{ cells = [{sites}, {sites}, {sites}], density = {} }}
            masses = [{mass}]
            burn_in = 300
            measure_every = 3
            pair = [{{ ideal = true }}]"#,
            (f64::from(sites) / side as f64).powi(3)
        );
        let mut trial = Scene::new(&text)?.run(backend, 300)?;
        let powers = means(&mut trial, samples, |trial| Ok(spectrum(&trial.array("fluid.velocity")?, side)))?;
        let unevenness = largest(powers.iter().map(|power| power / TEMPERATURE - 1.0));
        comparisons.extend(temperatures(name, &mut trial)?);
        comparisons.push(Comparison::absolute(
            format!("{name}: spectrum's distance from flat"),
            unevenness,
            0.0,
            0.01,
        ));
    }
    Ok(comparisons)
}

/// An ideal gas between walls, around a block and beside a plate that is thinner than a cell, which it cannot cross.
pub fn confined(backend: &Backend) -> Result<Vec<Comparison>> {
    let scene = Scene::new(
        r#"
        coupling.friction = 0.01
        [fluid]
        lattice = "D2Q9"
        cells = [6, 7]
        viscosity = 0.1
        temperature = 1e-4
        measure_every = 2
        boundary.y.wall = {}
        bodies.block.shape.box = { min = [2, 1], max = [4, 3] }
        bodies.plate.shape.box = { min = [-9, 4.9], max = [9, 5.1] }
        [particles]
        lattice.square = { cells = [30, 35], density = 25 }
        masses = [0.02]
        burn_in = 500
        measure_every = 5
        pair = [{ ideal = true }]"#,
    )?;
    let mut trial = scene.run(backend, 500)?;
    let counts = means(&mut trial, 3000, |trial| {
        let positions = trial.array("particles.position")?;
        let count = |is_in: &dyn Fn(f64, f64) -> bool| {
            positions.chunks(2).filter(|at| is_in(at[0].rem_euclid(6.0), at[1])).count() as f64
        };
        let near_block =
            |gap: f64| move |x: f64, y: f64| (x - 3.0).abs() < 1.0 + gap && (y - 2.0).abs() < 1.0 + gap;
        Ok(vec![
            count(&near_block(0.0)),
            count(&|_, y| y > 5.0),
            count(&near_block(0.25)),
            count(&|_, y| y < 0.25),
        ])
    })?;
    let mut comparisons = Vec::from(temperatures("confined", &mut trial)?);
    comparisons.extend([
        Comparison::absolute("particles in the block", counts[0], 0.0, 0.0),
        Comparison::absolute("particles beyond the plate", counts[1], 300.0, 1e-9),
        // The standard errors are 0.4%.
        Comparison::relative("density beside the block", counts[2] / 2.25, 25.0, 0.02),
        Comparison::relative("density beside a wall", counts[3] / 1.5, 25.0, 0.02),
    ]);
    Ok(comparisons)
}

/// A particle's drift under a force and its diffusion without one give D = kT μ. Both are means over all places in a cell.
pub fn diffusion(backend: &Backend) -> Result<Vec<Comparison>> {
    const FORCE: f64 = 2e-3;
    const LAG: usize = 30;
    let text = |fluid: &str, force: f64| {
        format!(
            r#"
            coupling.friction = 1
            fluid = {{ lattice = "D3Q19", cells = [6, 6, 6], viscosity = 0.1, {fluid} }}
            particles = {{ masses = [1], force = [{force}, {}, {}], pair = [{{ ideal = true }}] }}"#,
            0.7548 * force,
            0.5698 * force
        )
    };
    let opposite = [1.0, 0.7548, 0.5698].map(|share| -share * FORCE / 216.0);
    let mut pulled =
        Scene::new(&text(&format!("force = {opposite:?}"), FORCE))?.at(&[[0.0; 3]])?.run(backend, 6000)?;
    let mobility = pulled.array("particles.position")?[0] / 6000.0 / FORCE;
    let mut free = Scene::new(&text("temperature = 1e-4", 0.0))?.at(&[[0.0; 3]])?.run(backend, 0)?;
    let mut path = Vec::new();
    for _ in 0..6000 {
        free.solver.advance(LAG as u64)?;
        path.extend(free.array("particles.position")?);
    }
    let squared = |lags: usize| {
        path.iter().zip(&path[3 * lags..]).map(|(a, b)| (a - b).powi(2)).sum::<f64>()
            / (path.len() - 3 * lags) as f64
    };
    let diffusivity = (squared(2) - squared(1)) / (2 * LAG) as f64;
    // The standard error is 1.5%. The flow makes up a fifth of the mobility.
    Ok(vec![Comparison::relative("D over kT", diffusivity / TEMPERATURE, mobility, 0.05)])
}
