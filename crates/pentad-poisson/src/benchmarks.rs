//! The cases that `pentad bench` times.

use crate::plan::timed_solves;
use crate::settings::{Face, Poisson};
use crate::validation::{NOISE, rounding};
use pentad_core::backend::Backend;
use pentad_core::catalog::Benchmark;
use pentad_core::solver::Precision::{self, F32, F64};

/// A name, a summary, the side of the cube, its faces and the precision.
type Row = (&'static str, &'static str, usize, Face, Precision);

fn benchmark((name, summary, side, face, precision): Row, on_gpu: bool) -> Benchmark {
    let poisson = Poisson::new([side; 3]).source(NOISE[2]).boundary(face);
    let (word, bytes) = if precision == F32 { ("f32", 4.0) } else { ("f64", 8.0) };
    let table =
        toml::Table::from_iter(toml::Value::try_from(&poisson).ok().map(|table| ("poisson".into(), table)));
    let case =
        format!("run = {{ steps = {}, precision = '{word}' }}\n{table}", timed_solves(side.pow(3), on_gpu));
    let check = move |backend: &Backend| Ok(vec![rounding(backend, name, &poisson, precision)?]);
    Benchmark { name, summary, case, bytes_per_work: 2.0 * bytes, check: Box::new(check) }
}

/// The standard cases for a CPU or a GPU.
pub fn all(backend: &Backend) -> Vec<Benchmark> {
    use Face::{Open, Periodic};
    let mut rows: Vec<Row> = vec![
        ("periodic-128-f32", "128³, periodic, f32", 128, Periodic, F32),
        ("periodic-128-f64", "128³, periodic, f64", 128, Periodic, F64),
        ("periodic-256-f32", "256³, periodic, f32", 256, Periodic, F32),
        ("periodic-256-f64", "256³, periodic, f64", 256, Periodic, F64),
        ("dirichlet-256-f32", "256³, at a potential of 0, f32", 256, Face::value(0), F32),
        ("neumann-256-f32", "256³, without a gradient, f32", 256, Face::gradient(0), F32),
        ("open-256-f32", "256³, open, f32", 256, Open, F32),
    ];
    let on_gpu = backend.gpu.is_some();
    if on_gpu {
        rows.extend([
            ("dirichlet-256-f64", "256³, at a potential of 0, f64", 256, Face::value(0), F64),
            ("open-256-f64", "256³, open, f64", 256, Open, F64),
            ("neumann-256-f64", "256³, without a gradient, f64", 256, Face::gradient(0), F64),
            ("periodic-125-f32", "125³, periodic, f32", 125, Periodic, F32),
            ("periodic-243-f64", "243³, periodic, f64", 243, Periodic, F64),
            ("periodic-257-f32", "257³, periodic, f32", 257, Periodic, F32),
            ("periodic-384-f32", "384³, periodic, f32", 384, Periodic, F32),
            ("periodic-384-f64", "384³, periodic, f64", 384, Periodic, F64),
            ("periodic-512-f32", "512³, periodic, f32", 512, Periodic, F32),
            ("periodic-512-f64", "512³, periodic, f64", 512, Periodic, F64),
            ("periodic-1024-f32", "1024³, periodic, f32", 1024, Periodic, F32),
            ("periodic-1024-f64", "1024³, periodic, f64", 1024, Periodic, F64),
        ]);
    }
    rows.into_iter().map(|row| benchmark(row, on_gpu)).collect()
}
