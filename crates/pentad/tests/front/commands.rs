//! The commands besides `run`.

use crate::sandbox::{Ran, Sandbox};

#[test]
fn check_prints_the_derived_numbers_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let ran = sandbox.pentad("check case.toml").exits(0);
    ran.prints("Reynolds").prints("640, of which 40 are burn-in").prints("every 7 steps").prints(" needed, ");
    assert_eq!(sandbox.files("").len(), 1);
}

#[test]
fn check_refuses_what_shows_only_in_the_first_state() {
    let sandbox = Sandbox::new();
    sandbox.run("").exits(0);
    for (change, cause) in [
        ("fluid.probes= --set fluid.bodies.post.shape.circle.radius=100", "leave no fluid"),
        ("run.from=case.out --set fluid.cells.0=50", "the stored ones have"),
    ] {
        sandbox.pentad(&format!("check case.toml --set {change}")).exits(2).tells(cause);
    }
}

#[test]
fn a_seed_that_nothing_uses_is_named() {
    let warning = "run.seed: this solver draws no random numbers";
    Sandbox::new().pentad("check case.toml --set run.seed=1").exits(0).tells(warning);
    let poisson = "run.seed = 1\npoisson = { cells = [8], size = [1], source = 'sin(2*pi*x)' }";
    Sandbox::with_case(poisson).run("").exits(0).tells(warning);
}

#[test]
fn every_example_passes_check_without_a_warning() {
    let sandbox = Sandbox::new();
    let list = sandbox.pentad("new").exits(0).stdout;
    let names: Vec<_> = list.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(names.len() > 1 && (1..names.len()).all(|at| !names[..at].contains(&names[at])));
    for name in &names {
        sandbox.pentad(&format!("new {name}")).exits(0);
        assert_eq!(sandbox.pentad(&format!("check {name}.toml")).exits(0).stderr, "", "{name}");
    }

    let (new, file) = (format!("new {}", names[0]), format!("{}.toml", names[0]));
    sandbox.pentad(&new).exits(0);
    sandbox.write(&file, "# mine");
    sandbox.pentad(&new).exits(2).tells("--force");
    assert_eq!(sandbox.text(&file), "# mine");
    sandbox.pentad(&format!("{new} --force")).exits(0);
    assert!(sandbox.text(&file).contains("[run]"));
}

#[test]
fn the_manual_s_case_passes_check() {
    let page = include_str!("../../../../docs/case-file.md");
    let sandbox = Sandbox::new();
    sandbox.write("case.toml", page.split("```").nth(1).unwrap().strip_prefix("toml").unwrap());
    sandbox.pentad("check case.toml").exits(0).prints("20000");
}

#[test]
fn validate_gives_values_references_and_verdicts() {
    let ran = Sandbox::new().pentad("validate fluid --only periodic --json").exits(0);
    let results = ran.tells("reference").tells("pass").json();
    assert_eq!(results["passed"], true);
    let comparison = &results["checks"][0]["comparisons"][0];
    let number = |key: &str| comparison[key].as_f64().unwrap();
    assert!((number("value") - number("reference")).abs() <= number("tolerance"));
}

#[test]
fn bench_times_a_whole_job_and_fails_with_it() {
    let (sandbox, bench) =
        (Sandbox::new(), "bench jobs --only charges --json --device cpu --set poisson.cells");
    let case = &sandbox.pentad(&format!("{bench}=[24,24,24]")).exits(0).json()["cases"][0];
    let parts: f64 = case["timing"].as_object().unwrap().values().map(|part| part.as_f64().unwrap()).sum();
    assert!(parts > 0.0 && parts < case["seconds"].as_f64().unwrap(), "{case}");
    sandbox.pentad(&format!("{bench}=[24,24,0]")).exits(1).tells("poisson.cells");
}

#[test]
fn bench_times_what_fits_and_skips_what_does_not() {
    let sandbox = Sandbox::new();
    let bench = |cells: &str| {
        let arguments =
            format!("bench fluid --only d2q9 --json --set run.steps=12 --set fluid.cells={cells}");
        sandbox.pentad(&arguments).exits(0).json()
    };
    let results = bench("[64,64]");
    let case = &results["cases"][0];
    assert!(results["copy_bandwidth"].as_f64().unwrap() > 1e8);
    assert!(case["rate"].as_f64().unwrap() > 0.0 && case["steps_per_pass"].as_u64().unwrap() >= 1);
    assert_eq!(case["passed"], true);
    assert!(bench("[1e6,1e6]")["cases"][0]["skipped"].as_str().unwrap().contains("TiB"));
}

#[test]
fn info_tells_the_version_and_the_processors() {
    Sandbox::new().pentad("info").exits(0).prints(env!("CARGO_PKG_VERSION")).prints("SIMD").prints("CUDA");
}

#[test]
fn the_device_comes_from_the_option_or_else_the_environment() {
    let sandbox = Sandbox::new();
    let check = |option: &str| {
        let mut command = sandbox.command("", &format!("check case.toml {option}"));
        Ran::of(command.env("PENTAD_DEVICE", "cuda:99").output().unwrap())
    };
    check("").exits(2);
    check("--device cpu").exits(0).prints("cpu");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    for arguments in ["info", "new", "--help", "check case.toml", "run case.toml"] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = sandbox.command("", arguments);
        command.stdout(closed.try_clone().unwrap()).stderr(closed);
        assert_eq!(command.status().unwrap().code(), Some(0), "{arguments}");
    }
}

#[test]
fn lbm_stress_keeps_the_original_s_lines() {
    let sandbox = Sandbox::new();
    let ran = sandbox.pentad("compat lbm-stress --seconds 0.3 --size 50").exits(0);
    let ran = ran.prints("Grid: 50x50 (2500 cells)\n").prints("Check: PASSED");
    let number = |label: &str| {
        let rest = ran.stdout.lines().rev().find_map(|line| line.strip_prefix(label)).expect(label);
        rest.split(' ').next().unwrap().parse::<f64>().unwrap()
    };
    assert_eq!(number("  Steps: "), number("Total steps: "));
    assert!((number("Total steps: ") / number("Average: ") - number("Total time: ")).abs() < 0.06);

    for arguments in ["--size 0", "--size 1000000", "--seconds -1", "--seconds nan", "--colour"] {
        sandbox.pentad(&format!("compat lbm-stress {arguments}")).exits(1).tells("error");
    }
}

#[test]
fn completions_know_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish"] {
        Sandbox::new().pentad(&format!("completions {shell}")).exits(0).prints("validate").prints("max-wall");
    }
}
