//! No run destroys what it reads or what is not Pentad's, and none passes off a stale result.

use crate::sandbox::{ENDLESS, Sandbox};
use std::fs;

const GAS: &str = "run.steps = 20
    [particles]
    lattice = { cubic = { cells = [3, 3, 3], density = 0.1 } }
    initial_temperature = 1
    time_step = 0.01
    pair = [{ ideal = true }]";

/// A project whose Poisson case reads a table of charges.
fn with_charges() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a/charges.csv", "x,y,z,charge\n2,2,2,1\n5,5,5,-1\n");
    sandbox.write(
        "a/case.toml",
        "[poisson]\ncells = [8, 8, 8]\nspacing = 1\ncharges = { file = 'charges.csv' }",
    );
    sandbox
}

#[test]
fn a_run_never_replaces_its_own_input() {
    let sandbox = Sandbox::new();
    sandbox.run("").exits(0);
    sandbox.run("--out s --sweep fluid.omega=1.5,1.6").exits(0);
    std::os::unix::fs::symlink("case.out/final/velocity.npy", sandbox.path("link.npy")).unwrap();
    let before = sandbox.files("");
    for (arguments, key) in [
        ("--set fluid.initial.velocity.file=case.out/final/velocity.npy", "fluid.initial.velocity.file"),
        ("--set fluid.initial.velocity.file=link.npy", "fluid.initial.velocity.file"),
        ("--set run.from=case.out --sweep fluid.omega=1.5,1.6", "run.from"),
        ("--out s --set run.from=s/fluid.omega=1.6 --sweep fluid.omega=1.5,1.6", "run.from"),
    ] {
        sandbox.run(&format!("--force {arguments}")).exits(2).tells(key).tells("would replace");
        assert!(sandbox.files("") == before, "{arguments}");
    }
}

#[test]
fn a_sweep_finds_bad_input_before_it_empties_its_points() {
    let sandbox = Sandbox::new();
    let sweep = "--force --sweep fluid.omega=1.5,1.6";
    sandbox.run(sweep).exits(0);
    let before = sandbox.files("case.out");
    for fault in
        ["run.from=nowhere", "'fluid.bodies.post.shape={ expression = \"x > -1\" }' --set fluid.probes="]
    {
        sandbox.run(&format!("{sweep} --set {fault}")).exits(2);
        assert!(sandbox.files("case.out") == before, "{fault}");
    }
    for option in ["", "--resume", "--force"] {
        sandbox.run(option).exits(2).tells("holds the runs of a sweep");
    }
    sandbox.run("--resume --sweep fluid.omega=1.5,1.6,1.7").exits(0);
}

#[test]
fn a_user_s_file_outlives_a_run_that_wants_its_name() {
    let sandbox = Sandbox::with_case(GAS);
    sandbox.run("--set output.final=false").exits(0);
    let names = ["fields/trajectory.xyz", "final/position.npy"];
    names.iter().for_each(|name| sandbox.write(&format!("case.out/{name}"), "mine"));
    sandbox.run("--force --set output.fields_every=10 --set output.final=false").exits(0);
    assert_eq!(names.map(|name| sandbox.text(&format!("case.out/{name}"))), ["mine"; 2]);

    let xyz = "--force --set output.fields_every=10 --set output.trajectory_format=xyz";
    sandbox.run(xyz).exits(0).tells("trajectory.1.xyz");
    sandbox.run("--force").exits(0);
    assert_eq!(sandbox.files("case.out/fields").into_values().collect::<Vec<_>>(), [b"mine"]);
    assert_eq!(sandbox.text("case.out/final/position.1.npy"), "mine");
}

#[test]
fn convert_keeps_an_input_whose_name_ends_in_part() {
    let sandbox = Sandbox::new();
    let table = "x,y,z\n1,2,3\n";
    sandbox.write("a.csv.part", table);
    sandbox.pentad("convert a.csv.part a.csv").exits(0);
    assert_eq!(sandbox.text("a.csv.part"), table);
}

#[test]
fn a_solve_is_not_resumed_after_its_file_has_changed() {
    let sandbox = with_charges();
    let runs = [
        "run a/case.toml --resume --out one",
        "run a/case.toml --resume --out many --sweep poisson.permittivity=1,2",
    ];
    runs.iter().for_each(|run| drop(sandbox.pentad(run).exits(0)));
    sandbox.write("a/charges.csv", "x,y,z,charge\n2,2,2,2\n5,5,5,-2\n");
    runs.iter().for_each(|run| drop(sandbox.pentad(run).exits(2).tells("poisson.charges")));
}

#[test]
fn a_project_that_has_moved_resumes_and_its_filled_in_case_runs() {
    let sandbox = with_charges();
    sandbox.pentad("run a/case.toml --out a/out").exits(0);
    fs::rename(sandbox.path("a"), sandbox.path("b")).unwrap();
    sandbox.pentad("run b/out/case.toml --out again").exits(0);
    sandbox.pentad("run b/case.toml --out b/out --resume").exits(0);
    assert_eq!(sandbox.numbers("again/final/potential.npy"), sandbox.numbers("b/out/final/potential.npy"));
}

#[test]
fn a_new_run_does_not_take_an_older_step_for_the_end() {
    let sandbox = Sandbox::new();
    sandbox.run("").exits(0);
    sandbox.run("--resume --set run.steps=700 --set output.checkpoint_every=never").exits(0);
    sandbox.run("--out next --set run.from=case.out").exits(2).tells("its checkpoint is of step 640");
    sandbox.run("--out next --set run.from=case.out/checkpoint").exits(0);
}

#[test]
fn a_finished_folder_of_format_1_without_a_checkpoint_is_not_run_again() {
    let sandbox = Sandbox::with_fixture("fluid-finished-1");
    let before = sandbox.files("case.out");
    sandbox.run("--resume").exits(0).prints("Finished after 30 steps");
    assert!(sandbox.files("case.out") == before);
}

#[test]
fn a_run_is_not_resumed_after_the_state_that_it_began_from_has_changed() {
    let sandbox = Sandbox::with_case(GAS);
    let runs = ["--out one", "--out many --sweep run.seed=1,2"]
        .map(|run| format!("--resume --set run.from=case.out {run}"));
    sandbox.run("").exits(0);
    runs.iter().for_each(|run| drop(sandbox.run(run).exits(0)));
    sandbox.run("--force").exits(0);
    runs.iter().for_each(|run| drop(sandbox.run(run).exits(0)));
    sandbox.run("--resume --set run.steps=30").exits(0);
    runs.iter().for_each(|run| drop(sandbox.run(run).exits(2).tells("run.from").tells("no longer")));

    fs::rename(sandbox.path("case.out"), sandbox.path("away")).unwrap();
    sandbox.run(&format!("{} --set run.steps=40", runs[0])).exits(0);
    fs::rename(sandbox.path("away"), sandbox.path("case.out")).unwrap();
    sandbox.run(&format!("{} --set run.steps=50", runs[0])).exits(2).tells("no longer");
}

#[test]
fn a_finished_run_without_a_checkpoint_is_not_thrown_away_to_extend_it() {
    let sandbox = Sandbox::with_case(GAS);
    sandbox.run("").exits(0);
    fs::remove_dir_all(sandbox.path("case.out/checkpoint")).unwrap();
    let before = sandbox.files("case.out");
    sandbox.run("--resume --set run.steps=30").exits(2).tells("cannot be extended");
    sandbox.run("--resume").exits(0);
    assert!(sandbox.files("case.out") == before);
}

#[test]
fn resuming_a_finished_run_keeps_the_user_s_notes_and_brings_back_what_is_missing() {
    let sandbox = Sandbox::with_case(GAS);
    sandbox.run("").exits(0);
    for name in ["series.csv", "case.toml", "final/particles.data"].map(|name| format!("case.out/{name}")) {
        sandbox.write(&name, sandbox.text(&name) + "# mine\n");
    }
    let before = sandbox.files("case.out");
    sandbox.run("--resume").exits(0);
    assert!(sandbox.files("case.out") == before);
    fs::remove_file(sandbox.path("case.out/final/position.npy")).unwrap();
    sandbox.run("--resume").exits(0);
    assert!(sandbox.has("case.out/final/position.npy"));
}

#[test]
fn a_sweep_keeps_every_digit_of_a_seed() {
    let sandbox = Sandbox::with_case(GAS);
    sandbox.run("--sweep run.seed=9007199254740993,1").exits(0);
    assert!(sandbox.text("case.out/results.csv").contains("\n9007199254740993,"));
}

#[cfg(unix)]
#[test]
fn a_hangup_and_the_warnings_of_batch_systems_leave_a_checkpoint() {
    // If the tests run under `nohup`, the run would inherit that and never stop.
    // SAFETY: the default action needs no handler.
    unsafe { libc::signal(libc::SIGHUP, libc::SIG_DFL) };
    for signal in ["HUP", "USR2", "XCPU"] {
        let sandbox = Sandbox::new();
        let run = sandbox.start(ENDLESS);
        sandbox.wait_for("case.out/series.csv");
        run.signal(signal).exits(75);
        assert!(sandbox.has("case.out/checkpoint/manifest.json"));
    }
}

#[test]
fn a_new_first_state_beside_run_from_is_refused() {
    for (fixture, start) in
        [("fluid-2", "fluid.initial.velocity=[0,0.1]"), ("spins-2", "spins.start=down --set spins.field=0")]
    {
        let (sandbox, from) = (Sandbox::with_fixture(fixture), "--set run.from=case.out --out next");
        sandbox.run(&format!("{from} --set {start}")).exits(2).tells("would have no effect");
        sandbox.run(from).exits(0);
    }
}
