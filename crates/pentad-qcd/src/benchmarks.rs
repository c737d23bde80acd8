//! The cases that `pentad bench` times.

use crate::paths::Coefficients;
use crate::settings::Storage::{SixteenBits, TwoRows};
use crate::validation::Scene;
use crate::validation::kernels::{UNEVEN, Variant, force_on, operator_on, solves_in};
use pentad_core::backend::Backend;
use pentad_core::catalog::Benchmark;
use pentad_core::solver::Precision::{self, F32, F64};

/// A name and a summary.
type Title = (&'static str, &'static str);

fn size(precision: Precision) -> f64 {
    crate::field::Element::from(precision).bytes() as f64
}

fn case(side: usize, steps: usize, precision: Precision, rest: &str) -> String {
    let (precision, extents) = (format!("{precision:?}").to_lowercase(), [side; 4]);
    format!(
        "run = {{ steps = {steps}, precision = '{precision}' }}\n\
         [qcd]\nextents = {extents:?}\nlinks = 'random'\n{rest}"
    )
}

fn force((name, summary): Title, side: usize, precision: Precision, on_gpu: bool) -> Benchmark {
    let variant = (precision, crate::force::default_storage(on_gpu));
    let check = move |backend: &Backend| {
        force_on(backend, name, &Scene::new(UNEVEN, None, 2), Coefficients::asqtad(1.0).into(), &[variant])
    };
    let case = case(side, if on_gpu { 20 } else { 2 }, precision, "force.step = 0.02");
    // The links and two vectors are read, and the momenta are read and written.
    Benchmark {
        name,
        summary,
        case,
        peer: None,
        bytes_per_work: (48.0 + 12.0 + 80.0) * size(precision),
        check: Box::new(check),
    }
}

/// The bytes that D moves for each site of one parity.
fn operator_bytes((precision, storage): Variant, vectors: usize) -> f64 {
    256.0 * storage.element(precision).bytes() as f64 + 12.0 * vectors as f64 * size(precision)
}

fn operator((name, summary): Title, variant: Variant, vectors: usize, on_gpu: bool) -> Benchmark {
    let scene = move || Scene::new([2, 4, 2, 6], None, vectors);
    let check =
        move |backend: &Backend| operator_on(backend, name, &scene(), Coefficients::HISQ.into(), &[variant]);
    let rest = format!(
        "storage = '{}'\nquarks.action = 'hisq'\noperator = {{ vectors = {vectors}, even_only = true }}",
        variant.1.name()
    );
    let case = if on_gpu { case(32, 100, variant.0, &rest) } else { case(16, 20, variant.0, &rest) };
    Benchmark {
        name,
        summary,
        case,
        peer: None,
        bytes_per_work: operator_bytes(variant, vectors) / 2.0,
        check: Box::new(check),
    }
}

fn solve((name, summary): Title, variant: Variant, on_gpu: bool) -> Benchmark {
    let (mixed, storage) = (variant.0 == F32, variant.1.name());
    let rest = format!(
        "storage = '{storage}'\nquarks.action = 'hisq'\nsolver.mixed = {mixed}\npropagator = {{ mass = 0.05, tolerance = 1e-10 }}"
    );
    let check = move |backend: &Backend| solves_in(backend, &[variant]);
    let case = case(if on_gpu { 32 } else { 12 }, 1, F64, &rest);
    // Such a solve takes about 560 iterations, each of which applies D to both parities.
    Benchmark {
        name,
        summary,
        case,
        peer: None,
        bytes_per_work: 560.0 * operator_bytes(variant, 1),
        check: Box::new(check),
    }
}

/// The standard cases for a CPU or a GPU.
pub fn all(backend: &Backend) -> Vec<Benchmark> {
    let on_gpu = backend.gpu.is_some();
    let mut all = if on_gpu {
        vec![
            force(("force-24-f32", "the asqtad force of two vectors, 24⁴, f32"), 24, F32, true),
            force(("force-32-f32", "the same on 32⁴"), 32, F32, true),
            force(("force-24-f64", "the same on 24⁴ in f64"), 24, F64, true),
        ]
    } else {
        vec![
            force(("force-16-f32", "the asqtad force of two vectors, 16⁴, f32"), 16, F32, false),
            force(("force-16-f64", "the same in f64"), 16, F64, false),
        ]
    };
    let [operators, solves] = match on_gpu {
        true => ["the HISQ operator on one parity, 32⁴, f64", "a HISQ solve to 1e-10, 32⁴, m = 0.05, f64"],
        false => ["the HISQ operator on one parity, 16⁴, f64", "a HISQ solve to 1e-10, 12⁴, m = 0.05, f64"],
    };
    all.extend([
        operator(("operator-f64", operators), (F64, TwoRows), 1, on_gpu),
        operator(("operator-f32", "the same in f32"), (F32, TwoRows), 1, on_gpu),
        operator(("operator-16-bit", "the same with 16-bit links"), (F32, SixteenBits), 1, on_gpu),
        operator(
            ("operator-8-vectors", "the same in f32, on eight vectors at once"),
            (F32, TwoRows),
            8,
            on_gpu,
        ),
        solve(("solve-f64", solves), (F64, TwoRows), on_gpu),
        solve(("solve-mixed", "the same with iterations in f32"), (F32, TwoRows), on_gpu),
        solve(("solve-16-bit", "the same with iterations on 16-bit links"), (F32, SixteenBits), on_gpu),
    ]);
    all
}
