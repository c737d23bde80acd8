//! Expressions as users write them, rightly and wrongly.

mod counting;

use pentad_core::ErrorKind;
use pentad_core::expression::{Column, DEEPEST_NESTING, Expression, LONGEST_TEXT, function_names};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use std::f64::consts::PI;

const NAMES: [&str; 3] = ["x", "y", "t"];

fn parse(text: &str) -> Expression {
    Expression::parse(text, &NAMES).unwrap_or_else(|error| panic!("{error}"))
}

fn refusal(text: &str) -> String {
    let error = Expression::parse(text, &NAMES).expect_err(text);
    assert!(error.kind() == ErrorKind::Input && error.remedy().is_some(), "{error:?}");
    error.to_string()
}

fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

#[test]
fn operators_bind_as_in_mathematics() {
    for (text, expected) in [
        ("-x^2", -9.0),
        ("(-x)^2", 9.0),
        ("2^x^2", 512.0),
        ("2^-1", 0.5),
        ("2**-x*8", 1.0),
        ("y^-3", -0.125),
        ("y^x", -8.0),
        ("y^17", -131072.0),
        ("x^0", 1.0),
        ("(x+1)^0.5", 2.0),
        ("1 + x*y", -5.0),
        ("x - y - 1", 4.0),
        ("12/x/2", 2.0),
        ("x*-y", 6.0),
        ("+x - -y", 1.0),
        ("y % x", 1.0),
        ("7 mod x*2", 2.0),
        ("mod(x, y)", -1.0),
        ("1e3 + .5 + 2. + 25E-2", 1002.75),
        ("2*pi", 2.0 * PI),
        ("x\n +\ty", 1.0),
        ("0 < x < 2", 0.0),
        ("0 < x < 4", 1.0),
        ("4 > x > 2", 1.0),
        ("y < t <= t < x != 4", 1.0),
        ("2 < 1 < x", 0.0),
        ("1 < 2 < x", 1.0),
        ("3 > 2 > 1", 1.0),
        ("(0 < x) < 2", 1.0),
        ("x + 1 >= 4", 1.0),
        ("x == 3", 1.0),
        ("x or y and 0", 1.0),
        ("x > 0 && y > 0 || t > 1", 0.0),
        ("not x < 1", 1.0),
        ("not x or y", 1.0),
        ("x and not y", 0.0),
        ("!(x < 1) * 5", 5.0),
        ("if(x < 0, sqrt(y), 7)", 7.0),
        ("where(y, x, t)", 3.0),
        ("min(x, 1, y, t)", -2.0),
        ("max(y, x, t)", 3.0),
        ("clamp(x, y, t)", 0.5),
        ("clamp(y, t, x)", 0.5),
    ] {
        assert_eq!(parse(text).evaluate(&[3.0, -2.0, 0.5]), expected, "{text}");
        assert_eq!(parse(text).evaluate(&[3.0f32, -2.0, 0.5]), expected as f32, "{text} in f32");
    }
}

#[test]
fn each_name_calls_its_own_function() {
    let (x, y) = (0.7f64, -1.6f64);
    for (text, expected) in [
        ("sin(x)", x.sin()),
        ("cos(x)", x.cos()),
        ("tan(x)", x.tan()),
        ("asin(x)", x.asin()),
        ("acos(x)", x.acos()),
        ("atan(x)", x.atan()),
        ("atan2(y, x)", y.atan2(x)),
        ("sinh(x)", x.sinh()),
        ("cosh(x)", x.cosh()),
        ("tanh(x)", x.tanh()),
        ("exp(x)", x.exp()),
        ("ln(x)", x.ln()),
        ("log(x)", x.ln()),
        ("log2(x)", x.log2()),
        ("log10(x)", x.log10()),
        ("sqrt(x)", x.sqrt()),
        ("cbrt(y)", y.cbrt()),
        ("pow(x, y)", x.powf(y)),
        ("hypot(x, y)", x.hypot(y)),
        ("erf(x)", 0.6778011938374184),
        ("abs(y)", 1.6),
        ("sign(y)", -1.0),
        ("floor(x)", 0.0),
        ("ceil(y)", -1.0),
        ("round(y) + round(x)", -1.0),
    ] {
        assert!((parse(text).evaluate(&[x, y]) - expected).abs() < 1e-15, "{text}");
    }
}

#[test]
fn an_expression_knows_what_it_is() {
    assert_eq!(parse("max(2^3, sqrt(16)) / (1 < 2 < 3)").constant(), Some(8.0));
    assert_eq!(parse("0 * t").constant(), None);
    assert_eq!([0, 1, 2].map(|n| parse("x * sin(t)").uses(n)), [true, false, true]);
    for text in [
        "x < 1",
        "(0 < x < 1)",
        "not x",
        "x or y",
        "(x<1)*(y<1)",
        "max(x<1, y<1, !t)",
        "if(t, x<1, y<1)",
        "1<2",
    ] {
        assert!(parse(text).is_condition(), "{text}");
    }
    for text in
        ["x", "2*(x<1)", "(x<1)*2", "(x<1)+(y<1)", "-(x<1)", "min(x<1, y)", "if(x<1, 2, 3)", "sin(x<1)"]
    {
        assert!(!parse(text).is_condition(), "{text}");
    }
}

#[test]
fn errors_give_the_place_the_cause_and_the_cure() {
    for (text, parts) in [
        ("2x", ["column 2", "operator is missing", "`2*x`"]),
        ("2exp(x)", ["column 2", "before `exp`", "`*`"]),
        ("x (y)", ["column 3", "operator is missing", "`*`"]),
        ("1 + sqr(x)", ["column 5", "unknown function `sqr`", "did you mean `sqrt`"]),
        ("arctan(x)", ["column 1", "`arctan`", "did you mean `atan`"]),
        ("2*PI", ["column 3", "unknown name `PI`", "did you mean `pi`"]),
        ("x + z", ["column 5", "unknown name `z`", "; the names here are x, y, t, pi"]),
        ("e^x", ["column 1", "unknown name `e`", "`exp(x)`"]),
        ("sin(2*(x + 1)", ["column 4", "never closed", "`)`"]),
        ("(x))", ["column 4", "no opening", "`(`"]),
        ("atan2(x)", ["column 1", "takes 2 arguments but has 1", "`atan2(y, x)`"]),
        ("sin(x, y)", ["column 1", "takes 1 argument but has 2", "`sin(x)`"]),
        ("min()", ["column 1", "at least 2 arguments but has 0", "`min(a, b, …)`"]),
        ("sin x", ["column 1", "needs brackets", "`sin(x)`"]),
        ("x +", ["column 4", "ends where a value", "spare operator"]),
        ("x + * y", ["column 5", "missing before `*`", "spare operator"]),
        ("x = 1", ["column 3", "`=`", "`==`"]),
        ("x < 1 & y < 1", ["column 7", "`&`", "`and`"]),
        ("0,5", ["column 2", "comma", "point"]),
        ("1.2.3", ["column 1", "not a number", "1e-3"]),
        ("1e999", ["column 1", "too large", "1.8e308"]),
        ("2 * not x", ["column 5", "`not`", "brackets"]),
        ("x +\n y²", ["line 2, column 3", "`²`", "`x^2`"]),
        (" ", ["expression", "empty", "formula"]),
    ] {
        let message = refusal(text);
        assert!(parts.iter().all(|part| message.contains(part)), "{message}");
    }
}

fn assert_batch_matches(expression: &Expression, points: usize) {
    let x: Vec<f64> = (0..points).map(|n| 0.25 * n as f64 - 3.0).collect();
    let y: Vec<f64> = (0..points).map(|n| (n as f64).sin()).collect();
    let mut out = vec![f64::MAX; points];
    expression.evaluate_many(&[Column::Each(&x), Column::Each(&y), Column::Same(0.3)], &mut out);
    for n in 0..points {
        assert!(same(out[n], expression.evaluate(&[x[n], y[n], 0.3])), "point {n} of {expression:?}");
    }
}

#[test]
fn long_and_deep_expressions_work_up_to_the_limits() {
    let sum = parse(&format!("{}x", "x+".repeat(LONGEST_TEXT / 2 - 1)));
    assert_eq!(sum.evaluate(&[2.0]), LONGEST_TEXT as f64);
    assert_batch_matches(&sum, 3);
    assert!(refusal(&"1".repeat(LONGEST_TEXT + 1)).contains("limit"));

    let horner = parse(&format!("{}t{}", "y*(1+".repeat(80), ")".repeat(80)));
    assert_eq!(horner.evaluate(&[0.0, 1.0, 0.5]), 80.5);
    assert_batch_matches(&horner, 200);

    for (open, close) in [("(", ")"), ("abs(", ")"), ("-", ""), ("not ", ""), ("x^", "")] {
        let nested = |depth| format!("{}x{}", open.repeat(depth), close.repeat(depth));
        assert_eq!(parse(&nested(DEEPEST_NESTING)).evaluate(&[1.0]), 1.0, "{open}");
        let message = refusal(&nested(100_000));
        assert!(message.contains("nested") && message.len() < 400, "{message}");
    }
}

#[test]
fn evaluating_allocates_nothing() {
    let expression =
        parse("if(0 < x < 9, 4*1.5*y*(0.41 - y)/0.41^2 * sin(pi*t/8), exp(-((x-2)^2 + (y-1)^2)/3))");
    let (x, mut out) = ([0.2; 300], [0.0; 300]);
    let before = counting::allocations();
    expression.evaluate_many(&[Column::Each(&x), Column::Same(0.1), Column::Same(1.0)], &mut out);
    assert_eq!(out[299], expression.evaluate(&[0.2, 0.1, 1.0]));
    assert_eq!(counting::allocations(), before);
}

#[test]
fn the_manual_names_every_function_and_limit() {
    let page = include_str!("../../../docs/expressions.md");
    for name in function_names() {
        assert!(page.contains(&format!("`{name}(")), "{name} is missing from docs/expressions.md");
    }
    assert!(page.contains(&format!("{DEEPEST_NESTING} levels")));
    assert!(page.replace(',', "").contains(&format!("{LONGEST_TEXT} bytes")));
}

const OPERATORS: [&str; 14] = ["+", "-", "*", "/", "%", "^", "<", "<=", ">", ">=", "==", "!=", "and", "or"];

fn valid_text() -> impl Strategy<Value = String> {
    let leaf = select(&["x", "y", "t", "pi", "0", "2", "0.5", "-3", "1e20"][..]).prop_map(String::from);
    leaf.prop_recursive(5, 40, 3, |inner| {
        let call =
            (select(function_names().collect::<Vec<_>>()), [inner.clone(), inner.clone(), inner.clone()]);
        prop_oneof![
            (inner.clone(), select(&OPERATORS[..]), inner.clone())
                .prop_map(|(a, sign, b)| format!("{a} {sign} {b}")),
            (select(&["", "-", "!"][..]), inner).prop_map(|(sign, a)| format!("{sign}({a})")),
            call.prop_map(|(name, arguments)| {
                let mut calls =
                    (1..=3).rev().map(|count| format!("{name}({})", arguments[..count].join(", ")));
                calls.find(|call| Expression::parse(call, &NAMES).is_ok()).expect("some count is right")
            }),
        ]
    })
}

fn any_text() -> impl Strategy<Value = String> {
    let pieces =
        ["x", "t", "2", "e", ".", "(", ")", ",", "-", "^", "<", "!", "not", "mod", "min(", "if(", " ", "é"];
    prop_oneof![
        ".{0,20}",
        prop::collection::vec(select(pieces.to_vec()), 0..9).prop_map(|pieces| pieces.concat())
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn batches_match_single_points(text in valid_text(), points in 0..300usize) {
        assert_batch_matches(&parse(&text), points);
    }

    #[test]
    fn any_text_is_evaluated_or_refused(text in any_text()) {
        match Expression::parse(&text, &NAMES) {
            Ok(expression) => assert_batch_matches(&expression, 9),
            Err(_) => prop_assert!(refusal(&text).contains("column") || text.trim().is_empty()),
        }
    }
}
