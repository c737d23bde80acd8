//! An expression in `x`, `y` and `t`, with its values and its derivative.

#![no_main]

use pentad_core::expression::{Column, Expression};
use pentad_fuzz::accepted;

const POINT: [f64; 3] = [0.75, -2.0, 0.0];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(expression) = accepted(Expression::parse(text, &["x", "y", "t"])) else { return };
    for expression in accepted(expression.derivative(0)).iter().chain([&expression]) {
        let (one, mut many) = (expression.evaluate(&POINT), [0.0]);
        expression.evaluate_many(
            &[Column::Each(&POINT[..1]), Column::Same(POINT[1]), Column::Same(POINT[2])],
            &mut many,
        );
        assert!(one == many[0] || one.is_nan() && many[0].is_nan(), "{one} alone, but {many:?} in a batch");
    }
});
