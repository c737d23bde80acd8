//! The fluid's derived defaults, as the command shows them and as a resumed run keeps them.

use crate::sandbox::Sandbox;

#[test]
fn a_folder_of_format_1_resumes_with_the_defaults_that_it_began_with() {
    let sandbox = Sandbox::with_fixture("fluid-defaults-1");
    sandbox.run("--resume").exits(0).tells("Resuming at step 240");
    let stored = &sandbox.summary("case.out")["fluid"];
    let number = |path: &str| stored.pointer(path).unwrap().as_f64().unwrap();
    // What the release wrote: Mach 0.1, drag along x on the frontal area, and all of the pressure on the lattice.
    for (path, released) in [
        ("/time_step", 0.01 / 3f64.sqrt()),
        ("/bodies/post/reference_area", 0.3),
        ("/bodies/post/drag_direction/0", 1.0),
        ("/probes/wake/pressure", 0.79406450),
    ] {
        assert!((number(path) / released - 1.0).abs() < 1e-6, "{path}: {}", number(path));
    }
    sandbox.run("--resume --set run.steps=300").exits(0).tells("Resuming at step 240");
    sandbox.run("--resume --set run.steps=400").exits(0).tells("Resuming at step 300");
    assert_eq!(sandbox.summary("case.out")["fluid"]["time_step"], stored["time_step"]);

    sandbox.run("--out new").exits(0);
    let new = &sandbox.summary("new")["fluid"];
    assert!(new["time_step"].as_f64() < stored["time_step"].as_f64());
    assert_eq!(new["bodies"]["post"]["drag_direction"][1], 1.0);
}

#[test]
fn derived_defaults_survive_a_resume_and_the_filled_in_case() {
    let sandbox = Sandbox::with_fixture("fluid-defaults-1");
    sandbox.run("--out whole --set run.steps=900").exits(0).prints("assumed: fluid.reference_pressure");
    sandbox.run("--out parts").exits(0);
    sandbox.run("--out parts --set run.steps=900 --resume").exits(0);
    sandbox.assert_same_results("whole", "parts");
    sandbox.pentad("run whole/case.toml --out again").exits(0);
    sandbox.assert_same_results("whole", "again");
}

#[test]
fn warnings_and_assumptions_reach_the_summary_the_terminal_and_the_report() {
    let sandbox = Sandbox::with_fixture("fluid-defaults-1");
    sandbox
        .pentad("check case.toml")
        .exits(0)
        .prints("assumed: fluid.bodies.post.drag_direction: drag along (0, 1)");
    sandbox
        .run("--out short --set run.steps=100")
        .exits(0)
        .tells("warning: fluid.burn_in: no mean of post.cd");
    let run = &sandbox.summary("short")["run"];
    let has = |list: &str, key: &str| run[list].as_array().unwrap().iter().any(|entry| entry["key"] == key);
    assert!(has("warnings", "fluid.burn_in") && has("assumptions", "fluid.mach"), "{run}");
    assert!(sandbox.text("short/report.html").contains("<code>fluid.hydrostatic</code>"));
}

#[test]
fn lengths_of_time_may_be_in_the_units_of_the_case() {
    let sandbox = Sandbox::with_fixture("fluid-defaults-1");
    let timed = "--out timed --set fluid.omega=1.25 --set run.time=0.5 --set fluid.burn_in.time=0.5";
    // A step is 0.02.
    let timed = format!("{timed} --set fluid.boundary.y_min.velocity.1=0.1");
    sandbox.run(&format!("{timed} --set output.series_every.time=0.244")).exits(0);
    assert_eq!(sandbox.rows("timed"), [0, 12, 24, 37, 49, 50]);
    for key in ["output.fields_every", "fluid.measure_every"] {
        sandbox
            .run(&format!("{timed} --force --set {key}.time=1e-3"))
            .exits(2)
            .tells(key)
            .tells("half a step");
    }
}
