use super::*;
use crate::fluid::{Boundary, Collision, Face, Lattice, Shape};
use proptest::prelude::*;
use std::num::NonZeroU64;

const CASE: &str = r#"# Schäfer's channel
[run]
time = 2

[output]
series_every = 1e3

[fluid]
lattice = "d2q9"
cells = [6.4e1, 32]
collision = "BGK"
viscosity = 1

[fluid.boundary]
y = "Wall"

[fluid.bodies."a.b"]
shape = { Circle = { center = [9, 9], radius = 2 } }
"#;

fn changed(changes: &[(&str, &str)]) -> Result<Case> {
    let mut case = Case::from_toml(CASE)?;
    changes.iter().try_for_each(|(key, value)| case.set(key, value).map(drop))?;
    Ok(case)
}

#[test]
fn numbers_and_choices_are_read_as_people_write_them() {
    let settings = Case::from_toml(CASE).unwrap().settings().unwrap();
    let fluid = Fluid::new(Lattice::D2Q9, [64, 32])
        .collision(Collision::Bgk)
        .viscosity(1.0)
        .boundary(Boundary::new().y(Face::WALL))
        .body("a.b", Shape::circle([9.0, 9.0], 2.0));
    assert_eq!(settings.fluid, Some(fluid));
    assert_eq!(settings.run.time, Some(2.0));
    assert_eq!(settings.output.series_every, NonZeroU64::new(1000).map(Schedule::Steps));
}

#[test]
fn files_are_read_however_they_were_saved() {
    let windows = format!("\u{feff}{}", CASE.replace('\n', "\r\n"));
    let encodings: [Vec<u8>; 6] = [
        windows.clone().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        CASE.replace('\n', "\r").into(),
        format!("{}\x1a", CASE.replacen('\n', "\r", 3).replace('\n', "\r\r\n").replace(" = ", "\t=\t"))
            .into(),
        CASE.chars().map(|latin1| latin1 as u8).collect(),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in encodings {
        std::fs::write(&file, bytes).unwrap();
        assert_eq!(Case::from_file(&file).unwrap().settings(), changed(&[]).unwrap().settings());
    }

    std::fs::write(&file, b"[run]\nfrom = 'Sch\xe4fer.out'").unwrap();
    assert!(Case::from_file(&file).unwrap_err().to_string().contains("not UTF-8"));
}

#[test]
fn a_mistake_names_its_key_and_shows_its_line() {
    for (right, wrong, complaint) in [
        ("viscosity = 1", "viscocity = 1", "fluid.viscocity: unknown key; did you mean `viscosity`?"),
        ("viscosity = 1", "viscosity = nan", "fluid.viscosity: expected a finite number, found NaN"),
        ("viscosity = 1", "viscosity = '1'", "expected a number, found \"1\"; leave out the quotes"),
        ("viscosity = 1", "force = [0, -inf]", "fluid.force.1: expected a finite number, found -inf"),
        ("viscosity = 1", "steps = 1", "fluid.steps: unknown key; it belongs under [run]"),
        ("32]", "32.5]", "fluid.cells.1: expected a whole number, found 32.5"),
        ("32]", "-32]", "fluid.cells.1: expected a whole number from 0, found -32"),
        ("time = 2", "steps = 1e17", "run.steps: expected a whole number, in all its digits"),
        ("\"d2q9\"", "\"D2Q8\"", "fluid.lattice: unknown choice \"D2Q8\"; did you mean `D2Q9`?"),
        ("\"Wall\"", "\"pressure\"", "fluid.boundary.y: \"pressure\" needs a value; write { pressure = … }"),
        (
            "\"Wall\"",
            "{ wall = {}, pressure = 0 }",
            "a choice is a table with one key, its kind, but this has 2",
        ),
        (
            "radius = 2",
            "raduis = 2",
            "fluid.bodies.a.b.shape.circle.raduis: unknown key; did you mean `radius`?",
        ),
        ("radius = 2", "friction = 2", "radius (`friction` belongs under [coupling])"),
        (", radius = 2 }", "  }", "fluid.bodies.a.b.shape.circle.radius: this key is missing"),
        ("= 1e3", "= 0", "output.series_every: expected a whole number of steps from 1"),
        ("= 1e3", "= { lg = 3 }", "output.series_every.lg: unknown key; did you mean `log`?"),
        ("[output]", "[outptu]", "outptu: unknown key; did you mean `output`?"),
    ] {
        let case = Case::from_toml(&CASE.replacen(right, wrong, 1)).unwrap();
        let error = case.settings().unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
        let origin = case.origin(error.key().unwrap()).unwrap();
        assert!(origin.contains(wrong), "{error}\n{origin}");
    }
}

#[test]
fn a_mistake_in_the_syntax_shows_its_line_and_the_usual_cures() {
    for (line, cure) in [
        ("collision = BGK", "must be quoted"),
        ("collision = “BGK”", "straight quotes"),
        ("omega = 1,5", "decimal point"),
        ("omega = 1.5D-1", "exponent with e"),
        ("omega = 15d-1", "exponent with e"),
        ("omega = .5", "digit on both sides"),
        ("omega = −1", "plain hyphen"),
        ("omega\u{a0}= 1", "special space"),
        (r#"file = "C:\Users\mask.png""#, "single quotes"),
        (r#"file = "D:\masks""#, "single quotes"),
    ] {
        let error = Case::from_toml(&CASE.replace("collision = \"BGK\"", line)).unwrap_err().to_string();
        assert!(error.contains(cure) && error.contains(&format!("11 | {line}")), "{error}");
    }
}

#[test]
fn a_vast_or_deep_case_is_refused_at_once() {
    for (text, cause) in [
        (format!("[fluid]\n{} = 1", "a".repeat(1 << 22)), "unknown key"),
        (format!("a = {}", "[".repeat(10_000)), "recursion"),
        (format!("{}a = 1", "a.".repeat(10_000)), "recursion"),
    ] {
        let error = Case::from_toml(&text).and_then(|case| case.settings()).unwrap_err();
        assert!(error.message().contains(cause), "{:.200}", error.message());
    }
}

#[test]
fn keys_are_set_replaced_and_removed() {
    let case = changed(&[
        ("run.steps", "1e2"),
        ("output.checkpoint_every", "1h 30min"),
        ("fluid.cells.1", "16"),
        ("fluid.collision", "trt"),
        ("fluid.viscosity", ""),
        ("fluid.boundary", "{ x = 'wall' }"),
        ("fluid.boundary.x.wall.velocity", "[0, 'sin(t)']"),
        ("fluid.bodies.\"a.b\"", ""),
        ("fluid.probes.none", ""),
    ]);
    let settings = case.unwrap().settings().unwrap();
    let lid = Face::moving_wall([crate::Value::from(0.0), "sin(t)".into()]);
    assert_eq!(
        settings.fluid,
        Some(Fluid::new(Lattice::D2Q9, [64, 16]).collision(Collision::Trt).boundary(Boundary::new().x(lid)))
    );
    assert_eq!((settings.run.steps, settings.run.time), (Some(100), None));
    assert_eq!(settings.output.checkpoint_every.unwrap().to_string(), "every 1h 30min");
}

#[test]
fn a_bad_change_is_blamed_and_not_the_file() {
    assert!(changed(&[("fluid.cells.2", "1")]).unwrap_err().to_string().contains("has 2 entries"));
    assert!(changed(&[("fluid.cells", "[1, ")]).unwrap_err().to_string().contains("not a TOML value"));
    assert!(changed(&[("fluid..cells", "1")]).unwrap_err().to_string().contains("not a key"));

    let case = changed(&[("fluid.viscosity", "thick")]).unwrap();
    let error = case.settings().unwrap_err();
    assert_eq!(case.origin(error.key().unwrap()).unwrap(), " --> --set fluid.viscosity=thick");
}

#[test]
fn settings_from_rust_keep_their_arrays_when_the_run_is_set() {
    let density = crate::Array::new([2, 2], vec![1.0; 4]).unwrap();
    let fluid = Fluid::new(Lattice::D2Q9, [2, 2]).initial(crate::fluid::Initial::new().density(density));
    let mut case = Case::from(fluid.clone());
    let settings = case.set("run.steps", 5).unwrap().settings().unwrap();
    assert_eq!((settings.run.steps, settings.fluid), (Some(5), Some(fluid)));

    let settings = case.set("fluid.omega", 1.5).unwrap().settings().unwrap();
    assert_eq!((settings.run.steps, settings.fluid.unwrap().omega), (Some(5), Some(1.5)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn written_settings_read_back_whatever_their_names(name in "(?s).{0,6}", radius in 1e-300..1e300) {
        prop_assume!(!name.contains(char::REPLACEMENT_CHARACTER));
        let mut settings = changed(&[("output.fields_every", "{ log = 4 }")]).unwrap().settings().unwrap();
        let fluid = settings.fluid.take().unwrap();
        settings.fluid = Some(fluid.body(&name, Shape::circle([0.1, 1e-7], radius)).probe(&name, [1.0, 2.0]));
        let text = to_toml(serde_json::to_value(&settings).unwrap()).unwrap();
        prop_assert_eq!(Case::from_toml(&text).unwrap().settings().unwrap(), settings);
    }

    #[test]
    fn a_mangled_case_is_read_or_refused_as_bad_input(
        start in 0..CASE.len(),
        length in 0..12usize,
        inserted in "[\\]\\[{}=,.\"'#\n\t 0-9a-zé∞-]{0,4}",
    ) {
        let (start, end) = (CASE.floor_char_boundary(start), CASE.floor_char_boundary(start + length));
        let case = Case::from_toml(&format!("{}{inserted}{}", &CASE[..start], &CASE[end..]));
        if let Err(error) = case.as_ref().map_err(Clone::clone).and_then(Case::settings) {
            prop_assert_eq!(error.kind(), crate::ErrorKind::Input);
            if let Ok(case) = case {
                prop_assert!(case.origin(error.key().unwrap()).is_some(), "{error}");
            }
        }
    }
}
