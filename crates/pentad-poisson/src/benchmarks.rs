//! The cases that `pentad bench` times.

use crate::case::Case;
use crate::problem::Ends;
use crate::settings::{Face, Poisson};
use crate::transform;
use crate::validation::{NOISE, rounding};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Benchmark;
use pentad_core::device_array::DeviceArray;
use pentad_core::number::Float;
use pentad_core::solver::Precision::{self, F32, F64};

/// A name, a summary, the side of the cube, its faces and the precision.
type Row = (&'static str, &'static str, usize, Face, Precision);

/// The solves of one timed stretch on a grid of so many points.
fn timed_solves(points: usize, on_gpu: bool) -> usize {
    (if on_gpu { 1 << 31 } else { 1 << 27 } / points).clamp(2, 1000)
}

/// cuFFT's seconds for the same periodic grid, or for the doubled one of open space.
fn time_library<T: Float>(backend: &Backend, poisson: &Poisson) -> Result<Option<f64>> {
    let mut problem = Case::resumed(poisson, "".as_ref(), None)?.problem;
    let Some(gpu) = &backend.gpu else { return Ok(None) };
    for axis in problem.axes.iter_mut().filter(|axis| axis.ends == Ends::Open) {
        (axis.points, axis.ends) = (2 * axis.points, Ends::Periodic);
    }
    let Some(library) = transform::library::<T>(gpu, &problem)? else { return Ok(None) };
    let (mut source, potential) = (
        DeviceArray::<T>::zeros(backend, problem.count())?,
        DeviceArray::<T>::zeros(backend, problem.count())?,
    );
    // A card draws less power on zeros, and runs faster for it.
    let varied: Vec<T> =
        (0..problem.count().min(1 << 22)).map(|index| T::from_f64((index as f64).powi(2).sin())).collect();
    for offset in (0..problem.count()).step_by(varied.len()) {
        source.write(offset, &varied[..varied.len().min(problem.count() - offset)])?;
    }
    let solves = timed_solves(problem.count(), true);
    // SAFETY: both arrays have the size of the problem, and outlive the timing's wait.
    let part = |part: usize| unsafe { library.run(part % 3, source.address(), potential.address()) };
    let stretch = || (0..3 * solves).try_for_each(part);
    let mut seconds = (0..4).map(|_| gpu.time(stretch)).collect::<Result<Vec<_>>>()?.split_off(1);
    seconds.sort_by(f64::total_cmp);
    Ok(Some(seconds[1] / solves as f64))
}

fn benchmark((name, summary, side, face, precision): Row, on_gpu: bool) -> Benchmark {
    let library = if face == Face::Open { "cuFFT on the doubled grid" } else { "cuFFT" };
    let poisson = Poisson::new([side; 3]).source(NOISE[2]).boundary(face);
    let (word, bytes) = if precision == F32 { ("f32", 4.0) } else { ("f64", 8.0) };
    let table =
        toml::Table::from_iter(toml::Value::try_from(&poisson).ok().map(|table| ("poisson".into(), table)));
    let case =
        format!("run = {{ steps = {}, precision = '{word}' }}\n{table}", timed_solves(side.pow(3), on_gpu));
    let (time, same) =
        (if precision == F32 { time_library::<f32> } else { time_library::<f64> }, poisson.clone());
    let peer = Some((library, Box::new(move |backend: &Backend| time(backend, &same)) as _));
    let check = move |backend: &Backend| Ok(vec![rounding(backend, name, &poisson, precision)?]);
    Benchmark { name, summary, case, bytes_per_work: 2.0 * bytes, check: Box::new(check), peer }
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
