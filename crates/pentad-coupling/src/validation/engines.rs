//! Holds every way of running a case to the same result: devices, threads, ranks and restarts.

use super::{Scene, Trial};
use pentad_core::array::{ArrayInfo, Source};
use pentad_core::backend::{Backend, Device};
use pentad_core::catalog::{Comparison, largest};
use pentad_core::communicator::on_thread_ranks;
use pentad_core::solver::{Precision, Restart};
use pentad_core::{Error, Result};

/// The steps of a comparison, in which particles cross cells, walls and ranks, and lists are built several times.
const STEPS: u64 = 45;

/// The scenes, by name. Their sides along z or y do not divide by three. No bead that feels a force starts on a cell's face, where
/// rounding would decide between the reconstructed flows of the two cells.
pub const SCENES: [(&str, &str); 7] = [
    (
        "chains in shear",
        r#"
        coupling.friction = [1.5, 0.7]
        [fluid]
        lattice = "D3Q19"
        cells = [7, 6, 17]
        viscosity = 0.1
        temperature = 1e-4
        initial.velocity = [0, 0, 0.08]
        boundary.y_min.wall = {}
        boundary.y_max.wall.velocity = ["0.02*sin(t/9)", 0, "0.05 + 0.01*sin(2*pi*x/7)"]
        [particles]
        lattice.cubic = { cells = [7, 6, 15], density = 1 }
        box = [7, 6, 17]
        chain_length = 10
        composition = [0.5, 0.5]
        masses = [2, 5]
        time_step = 0.5
        pair = [{ wca = { epsilon = 1e-4, sigma = 0.9 } }]
        bond = [{ harmonic = { stiffness = 0.01, length = 1 } }]"#,
    ),
    (
        "sediment on a sphere",
        r#"
        coupling.friction = 0.4
        [fluid]
        lattice = "D3Q27"
        cells = [8, 8, 14]
        viscosity = 0.05
        bodies.ball.shape.sphere = { center = [4.2, 3.9, 4.5], radius = 2.4 }
        [particles]
        lattice.fcc = { cells = [4, 4, 7], density = 0.5 }
        masses = [3]
        force = [0, 0, -5e-3]
        initial_temperature = 0.005
        pair = [{ ideal = true }]"#,
    ),
    (
        "tracers in a channel",
        r#"
        coupling.tracers = true
        [fluid]
        lattice = "D2Q9"
        cells = [8, 26]
        viscosity = 0.05
        initial.velocity = [0, 0.06]
        boundary = { x.wall = {}, y_min.velocity = [0, "0.08*x*(8 - x)/16"], y_max.pressure = 0 }
        bodies.disc.shape.circle = { center = [4.3, 9], radius = 1.7 }
        [particles]
        lattice.square = { cells = [16, 52], density = 4 }"#,
    ),
    (
        "discs",
        r#"
        coupling.friction = 1
        fluid = { lattice = "D2Q9", cells = [10, 20], viscosity = 0.1, temperature = 2e-4, initial.velocity = [0.03, -0.07] }
        [particles]
        lattice.square = { cells = [5, 10], density = 0.25 }
        pair = [{ ideal = true }]"#,
    ),
    (
        "grains between a jet and a drain",
        r#"
        coupling.friction = 0.3
        [fluid]
        lattice = "D2Q9"
        cells = [7, 14]
        viscosity = 0.1
        boundary = { x_min.velocity = ["0.06*(4 < y < 9)", 0], x_max.wall = {}, y_min.pressure = 0, y_max.velocity = [0, 0.02] }
        [particles]
        lattice.square = { cells = [14, 28], density = 4 }
        masses = [2]
        force = [-1e-3, -1e-3]
        initial_temperature = 0.005
        pair = [{ ideal = true }]"#,
    ),
    (
        "tracers under a lid",
        r#"
        coupling.tracers = true
        [fluid]
        lattice = "D3Q19"
        cells = [6, 7, 14]
        viscosity = 0.1
        initial.velocity = [0, 0, 0.05]
        boundary = { y_min.wall = {}, y_max.wall.velocity = ["0.04*sin(t/9)", 0, "0.06 + 0.02*sin(pi*z/7)"] }
        bodies.ball.shape.sphere = { center = [2.8, 2.6, 4.4], radius = 1.8 }
        bodies.plate.shape.box = { min = [1.2, 3.9, 7.7], max = [4.3, 4.1, 11.2] }
        [particles]
        lattice.cubic = { cells = [6, 7, 14], density = 1 }
        time_step = 0.5"#,
    ),
    (
        "warm beads past a post under a lid",
        r#"
        coupling.friction = 0.5
        [fluid]
        lattice = "D2Q9"
        cells = [9, 20]
        viscosity = 0.1
        temperature = 1e-4
        initial.velocity = [0, 0.05]
        boundary = { x_min.wall = {}, x_max.wall.velocity = [0, 0.06] }
        bodies.post.shape.circle = { center = [4.3, 6.8], radius = 1.9 }
        [particles]
        lattice.square = { cells = [9, 20], density = 1 }
        time_step = 0.5
        pair = [{ ideal = true }]"#,
    ),
];

/// The particles' positions and velocities, and the fluid's populations.
fn state(trial: &mut Trial) -> Result<Vec<f64>> {
    let arrays =
        ["particles.position", "particles.velocity", "fluid.populations"].map(|name| trial.array(name));
    Ok(arrays.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

fn difference(a: &[f64], b: &[f64]) -> f64 {
    largest(a.iter().zip(b).map(|(a, b)| a - b))
}

/// Compares a scene on a back end with one thread of the CPU. On the CPU they are equal to the bit.
pub fn against_one_thread(
    backend: &Backend,
    (name, text): (&str, &str),
    precision: Precision,
) -> Result<Comparison> {
    let (scene, plain) = (Scene::new(text)?.with(precision), Backend::open(Device::Cpu, Some(1))?);
    let [found, expected] = [backend, &plain].map(|backend| state(&mut scene.run(backend, STEPS)?));
    // A GPU holds positions in `f32` to 10⁻⁷, and adds forces in another order.
    let on_gpu = if precision == Precision::F64 { 1e-11 } else { 1e-4 };
    let tolerance = if backend.gpu.is_some() { on_gpu } else { 0.0 };
    Ok(Comparison::absolute(
        format!("{name}, {precision:?}"),
        difference(&found?, &expected?),
        0.0,
        tolerance,
    ))
}

/// All scenes in both precisions.
pub fn all_scenes(backend: &Backend) -> Result<Vec<Comparison>> {
    let cases = SCENES.into_iter().flat_map(|scene| [(scene, Precision::F32), (scene, Precision::F64)]);
    cases.map(|(scene, precision)| against_one_thread(backend, scene, precision)).collect()
}

/// Compares a scene on so many ranks, as threads, with one. Only the order of the particles' forces differs.
pub fn on_ranks(backend: &Backend, (name, text): (&str, &str), count: usize) -> Result<Comparison> {
    let scene = Scene::new(text)?.with(Precision::F64);
    let expected = state(&mut scene.run(backend, STEPS)?)?;
    let misses = on_thread_ranks(count, |ranks| {
        let mut trial = scene.start_on(backend, ranks)?;
        trial.solver.advance(STEPS)?;
        Ok(difference(&state(&mut trial)?, &expected))
    });
    let miss = largest(misses.into_iter().collect::<Result<Vec<_>>>()?);
    Ok(Comparison::absolute(format!("{name} on {count} ranks"), miss, 0.0, 1e-11))
}

/// All scenes on three ranks, whose parts differ in size.
pub fn three_ranks(backend: &Backend) -> Result<Vec<Comparison>> {
    SCENES.into_iter().map(|scene| on_ranks(backend, scene, 3)).collect()
}

/// The arrays of a checkpoint, in memory.
struct Saved(Vec<(ArrayInfo, Vec<f64>)>);

impl Source for Saved {
    fn info(&self, name: &str) -> Option<ArrayInfo> {
        self.0.iter().find(|(info, _)| info.name == name).map(|(info, _)| info.clone())
    }

    fn read(&mut self, name: &str, offset: u64, values: &mut [f64]) -> Result<()> {
        let (_, all) = self
            .0
            .iter()
            .find(|(info, _)| info.name == name)
            .ok_or_else(|| Error::failure(format!("{name} was not saved")))?;
        values.copy_from_slice(&all[offset as usize..][..values.len()]);
        Ok(())
    }
}

/// Compares a scene that is saved on the way and resumed with one that is not.
pub fn resumed(backend: &Backend, (name, text): (&str, &str)) -> Result<Comparison> {
    let (scene, step) = (Scene::new(text)?, STEPS / 2);
    let (mut first, mut second) = (scene.run(backend, step)?, scene.run(backend, 0)?);
    let arrays = first
        .solver
        .contents()
        .checkpoint
        .into_iter()
        .map(|info| Ok((info.clone(), first.array(&info.name)?)));
    let mut saved = Saved(arrays.collect::<Result<_>>()?);
    second.solver.restore(&mut saved, Restart::Resume { step, observers: &first.solver.observers() })?;
    second.solver.advance(STEPS - step)?;
    let miss = difference(&state(&mut second)?, &state(&mut scene.run(backend, STEPS)?)?);
    Ok(Comparison::absolute(format!("{name}, resumed"), miss, 0.0, 0.0))
}

/// All scenes, resumed.
pub fn resume(backend: &Backend) -> Result<Vec<Comparison>> {
    SCENES.into_iter().map(|scene| resumed(backend, scene)).collect()
}
