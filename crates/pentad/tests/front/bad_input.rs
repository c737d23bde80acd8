//! Bad input exits 2 before any work, and names the key, the value and the limit.

use crate::sandbox::{CASE, Sandbox};

#[test]
fn run_and_check_refuse_a_bad_case_and_show_its_line() {
    let sandbox = Sandbox::new();
    let inlet = "0.05 * min(t/100, 1) * (1 + 0.1*sin(t/30))";
    for (right, wrong, words) in [
        ("omega = 1.6", "omgea = 1.6", &["fluid.omgea", "did you mean `omega`?"][..]),
        ("omega = 1.6", "omega = 2.5", &["fluid.omega", "2.5", "2"]),
        ("omega = 1.6", "omega = 0", &["fluid.omega", "0", "2"]),
        ("omega = 1.6", "omega = 1,6", &["not valid TOML"]),
        ("[48, 21]", "[48, 0]", &["fluid.cells", "0"]),
        ("[48, 21]", "[1e6, 1e5]", &["fluid.cells", "TiB", "free"]),
        (
            "reference_velocity = 0.05",
            "reference_velocity = 0.4",
            &["fluid.reference_velocity", "Mach", "0.6"],
        ),
        (inlet, "sqrt(y - 5)/100", &["fluid.boundary.x_min", "finite"]),
        (inlet, "y/20", &["fluid.boundary.x_min", "Mach", "0.6"]),
        (inlet, "0.05 * (y", &["fluid.boundary.x_min"]),
        ("[14, 10]", "[140, 10]", &["fluid.bodies.post", "outside"]),
        ("steps = 600", "seed = 1", &["run.steps", "no length"]),
        ("steps = 600", "time = -1", &["run.time", "-1"]),
        ("steps = 600", "time = 0.1", &["run.time", "less than half a step"]),
        ("steps = 600", "time = 1e300", &["run.time", "limit"]),
        ("steps = 600", "steps = 1\ntime = 1", &["run.time", "keep one"]),
        ("steps = 600", "until_steady = 0", &["run.until_steady", "between 0 and 1"]),
        ("steps = 600", "steps = 1\nfrom = 'none.out'", &["run.from", "no checkpoint"]),
        ("series_every = 7", "series_every = '5s'", &["output.series_every", "number of steps"]),
        ("[output]", "[particles]", &["particles.series_every"]),
    ] {
        sandbox.write("case.toml", CASE.replacen(right, wrong, 1));
        for command in ["run", "check"] {
            let ran = sandbox.pentad(&format!("{command} case.toml")).exits(2).tells(" --> case.toml:");
            let message = ran.stderr.lines().find(|line| line.starts_with("error: ")).unwrap();
            assert!(words.iter().all(|word| message.contains(word)), "{wrong}: {message}");
        }
        assert!(!sandbox.has("case.out"), "{wrong}");
    }
}

#[test]
fn bad_arguments_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("empty.toml", "");
    for (arguments, complaint) in [
        ("run missing.toml", "cannot read missing.toml"),
        ("run .", "cannot read ."),
        ("run empty.toml", "no solver"),
        ("run case.toml --set fluid.omega", "KEY=VALUE"),
        ("run case.toml --set fluid.omega=3", "--set fluid.omega=3"),
        ("run case.toml --device abacus", "abacus"),
        ("run case.toml --device cuda:99", "error"),
        ("run case.toml --threads 0", "--threads"),
        ("run case.toml --max-wall 60", "with its unit"),
        ("run case.toml --resume --force", "cannot be used with"),
        ("run case.toml --out empty.toml", "is a file"),
        ("run case.toml --out empty.toml/below", "cannot create"),
        ("validate liquid", "the solvers are: fluid"),
        ("validate --only nothing-like-it", "no name contains"),
        ("bench plasma", "there is no solver `plasma`"),
        ("new nothing", "no example"),
    ] {
        sandbox.pentad(arguments).exits(2).tells(complaint);
        assert!(!sandbox.has("case.out"), "{arguments}");
    }
}

#[test]
fn bad_input_spares_the_results_even_with_force() {
    let sandbox = Sandbox::new();
    sandbox.run("").exits(0);
    let before = sandbox.files("case.out");
    sandbox.run("--force --set fluid.omega=2").exits(2);
    sandbox.run("--force --set run.from=case.out").exits(2).tells("the checkpoint that it starts from");
    assert!(sandbox.files("case.out") == before);
}

#[test]
fn an_unwise_case_runs_with_a_warning() {
    let sandbox = Sandbox::new();
    let ran =
        sandbox.run("--quiet --set fluid.reference_velocity=0.2").exits(0).tells("warning").tells("Mach");
    assert_eq!(ran.stdout, "");
}
