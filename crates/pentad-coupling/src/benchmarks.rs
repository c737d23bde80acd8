//! The cases that `pentad bench` times.

use crate::validation::engines::{SCENES, against_one_thread};
use pentad_core::backend::Backend;
use pentad_core::catalog::Benchmark;
use pentad_core::solver::Precision;

/// The fluid of `d3q19-256-thermal` with particles in it, and a melt with about one bead to a cell.
pub fn all(backend: &Backend) -> Vec<Benchmark> {
    let case = |name, summary, side: usize, particles: &str, [on_cpu, on_gpu]: [u64; 2]| Benchmark {
        name,
        summary,
        case: format!(
            r#"
            run.steps = {}
            coupling.friction = 1
            [fluid]
            lattice = "D3Q19"
            cells = [{side}, {side}, {side}]
            omega = 1.7
            temperature = 1e-4
            initial.velocity = ["0.01 + 0.02*sin(i/7)*cos(j/5)", "0.02*cos(i/9)*sin(j/6)", "0.01*sin(i/8)*cos(k/7)"]
            [particles]
            box = [{side}, {side}, {side}]
            masses = [20]
            pair = [{{ wca = {{ epsilon = 1e-4, sigma = 1 }} }}]
            {particles}"#,
            if backend.gpu.is_some() { on_gpu } else { on_cpu }
        ),
        peer: None,
        bytes_per_work: (2 * 19 * size_of::<f32>()) as f64,
        check: Box::new(|backend| Ok(vec![against_one_thread(backend, SCENES[0], Precision::F32)?])),
    };
    vec![
        case(
            "suspension-256",
            "108,000 particles in D3Q19 256³ with a temperature, f32",
            256,
            "lattice.fcc = { cells = [30, 30, 30], density = 0.0064373016357421875 }",
            [24, 600],
        ),
        case(
            "melt-64",
            "216,000 beads of chains in D3Q19 64³ with a temperature, f32",
            64,
            "lattice.cubic = { cells = [60, 60, 60], density = 0.823974609375 }
            chain_length = 20
            bond = [{ fene = { stiffness = 3e-3, max_length = 1.5 } }]",
            [24, 2400],
        ),
    ]
}
