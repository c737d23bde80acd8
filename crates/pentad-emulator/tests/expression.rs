//! Expressions traced to CUDA give the bits of the scalar evaluation.

use pentad_core::expression::{Expression, function_names};
use pentad_core::gpu::Arg;
use pentad_core::number::{Float, Tape};

/// A call of every function, and the operators.
fn expressions() -> Vec<Expression> {
    let parse = |text: &str| Expression::parse(text, &["x", "y"]);
    let call = |name| ["x", "x, y", "x, y, 2"].iter().find_map(|list| parse(&format!("{name}({list})")).ok());
    let operators =
        ["-x^3 + y^-2 * (x - 0.1) / y", "(0 < x <= y) + 2*(x == y or not y > 1) + 4*(x != 1 and y)"];
    function_names()
        .map(|name| call(name).unwrap())
        .chain(operators.map(|text| parse(text).unwrap()))
        .collect()
}

/// A kernel whose thread n evaluates every expression for the n-th pair of arguments.
fn source<T: Float>(expressions: &[Expression]) -> String {
    let (tape, real, count) = (Tape::<T>::default(), T::CUDA, expressions.len());
    let variables = [tape.number("pair[0]"), tape.number("pair[1]")];
    for (n, expression) in expressions.iter().enumerate() {
        tape.statement(format_args!("out[{n}] = {}", expression.evaluate(&variables)));
    }
    let function = tape.function(&format!("void formulas(const {real}* pair, {real}* out)"));
    format!(
        "{function}
extern \"C\" __global__ void evaluate(const {real}* pairs, {real}* out) {{
  const int n = blockIdx.x * blockDim.x + threadIdx.x;
  formulas(pairs + 2 * n, out + {count} * n);
}}"
    )
}

fn traced_matches_scalar<T: Float>() {
    let sizes = [
        0.0,
        1e-310,
        1e-40,
        1e-3,
        0.4,
        0.9,
        1.0,
        2.5,
        3.0,
        17.3,
        88.0,
        7e4,
        1e30,
        1e300,
        f64::INFINITY,
        f64::NAN,
    ];
    let values: Vec<T> = sizes.iter().flat_map(|&x| [x, -x]).map(T::from_f64).collect();
    let pairs: Vec<[T; 2]> = values.iter().flat_map(|&x| values.iter().map(move |&y| [x, y])).collect();
    let (gpu, expressions) = (pentad_emulator::gpu(), expressions());
    let kernel = gpu.compile("expressions", &source::<T>(&expressions)).unwrap().kernel("evaluate").unwrap();
    let input = gpu.upload(pairs.as_flattened()).unwrap();
    let output = gpu.zeroed::<T>(pairs.len() * expressions.len()).unwrap();
    // SAFETY: there is a thread for each pair, which writes its own row of the output.
    unsafe { kernel.launch([values.len(), 1, 1], values.len(), &[Arg::of(&input), Arg::of(&output)]) }
        .unwrap();

    for (pair, row) in pairs.iter().zip(output.to_vec().unwrap().chunks(expressions.len())) {
        for (expression, traced) in expressions.iter().zip(row) {
            let (traced, scalar) = (traced.to_f64(), expression.evaluate(pair).to_f64());
            let same = traced.to_bits() == scalar.to_bits() || (traced.is_nan() && scalar.is_nan());
            assert!(same, "{expression:?} of {pair:?} is {traced:e}, not {scalar:e}");
        }
    }
}

#[pentad_emulator::test]
fn traced_f32_matches_scalar() {
    traced_matches_scalar::<f32>();
}

#[pentad_emulator::test]
fn traced_f64_matches_scalar() {
    traced_matches_scalar::<f64>();
}

#[test]
#[ignore = "needs NVRTC"]
fn traced_expressions_compile_for_a_card() {
    for source in [source::<f32>(&expressions()), source::<f64>(&expressions())] {
        let report = pentad_emulator::nvrtc_check(&source, 70).unwrap();
        assert!(report.contains("registers"), "{report}");
    }
}
