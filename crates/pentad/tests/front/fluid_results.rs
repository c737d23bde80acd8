//! The fluid's averages, extracts, films and surfaces in the output folder.

use crate::coupling::SUSPENSION;
use crate::sandbox::{CASE, Ran, Sandbox};
use std::process::Command;

const RESULTS: &str = "
[fluid.average]
start = 100
every = 7

[fluid.extracts]
film = { stride = 2, every = 50, film = 'vorticity' }
wake = { x = 25, fields = ['velocity_mean', 'reynolds_stress'] }

[fluid.planes]
middle = { center = [24, 10], normal = [1, 0] }
";

fn with_results() -> Sandbox {
    let keys = "burn_in = 40\nderived_fields = ['vorticity', 'q_criterion']\nsurfaces = ['post']";
    Sandbox::with_case(&(CASE.replace("burn_in = 40", keys) + RESULTS))
}

fn names(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    sandbox.files(folder).into_keys().map(|path| path.display().to_string()).collect()
}

#[test]
fn a_resumed_run_has_the_same_averages_snapshots_and_film() {
    let sandbox = with_results();
    sandbox.run("--out whole").exits(0).prints("last flux through middle");
    // One run ends on the film's schedule, and one off it.
    for steps in [260, 431, 600] {
        sandbox.run(&format!("--resume --set run.steps={steps}")).exits(0);
    }
    sandbox.assert_same_results("whole", "case.out");
    assert_eq!(names(&sandbox, "whole/fields/wake"), ["fields.pvd", "step_000000640.vti"]);
    assert_eq!(names(&sandbox, "whole/fields/film").len(), 15);
    let [whole, resumed] = ["whole", "case.out"].map(|out| {
        let page = sandbox.text(&format!("{out}/report.html"));
        assert!(
            page.contains("14 frames from t = 0 to 640") && page.contains("The mean flow, from 77 samples")
        );
        page.split("base64,").nth(1).unwrap().split('"').next().unwrap().to_string()
    });
    assert!(whole == resumed);
    assert_eq!(sandbox.summary("whole")["fluid"]["average"]["times"], serde_json::json!([105.0, 637.0]));
}

#[test]
fn a_resumed_run_may_add_results_but_not_change_its_samples() {
    let (sandbox, later) = (with_results(), "--set fluid.average.start=300");
    sandbox.write("plain.toml", CASE);
    sandbox.pentad("run plain.toml --out case.out --set run.steps=260").exits(0);
    let before = sandbox.files("case.out");
    sandbox
        .run("--resume")
        .exits(2)
        .tells("fluid.average")
        .tells("which has none")
        .tells("300 steps or more");
    assert!(sandbox.files("case.out") == before);
    sandbox.run(&format!("--resume {later}")).exits(0);
    sandbox.run(&format!("--out whole {later}")).exits(0);
    assert!(sandbox.files("whole/final") == sandbox.files("case.out/final"));

    let longer = format!("--resume --set run.steps=700 {later}");
    sandbox.run(&format!("{longer} --set fluid.average.every=5")).exits(2).tells("start = 300 and every = 7");
    // The film leaves out the frames of other cells.
    sandbox.run(&format!("{longer} --set fluid.extracts.film.stride=3")).exits(0);
    assert!(sandbox.text("case.out/report.html").contains("3 frames from t = 650 to 740"));
}

#[test]
fn a_new_run_removes_the_extracts_of_the_old_one_and_nothing_else() {
    let sandbox = with_results();
    sandbox.run("").exits(0);
    sandbox.write("case.out/fields/film/notes.txt", "mine");
    sandbox.write("case.out/fields/copy/step_000000050.vti", "mine");
    sandbox.write("case.toml", CASE);
    sandbox.run("--force").exits(0);
    assert_eq!(names(&sandbox, "case.out/fields"), ["copy/step_000000050.vti", "film/notes.txt"]);
    assert!(!sandbox.has("case.out/final/post.vtp") && !sandbox.has("case.out/fields/wake"));
}

#[test]
fn averages_without_a_sample_are_nan_and_say_so() {
    let sandbox = with_results();
    sandbox.run("--set run.steps=20").exits(0).tells("NaN until their first sample, at step 105");
    assert!(sandbox.numbers("case.out/final/velocity_mean.npy")[0].is_nan());
    assert_eq!(sandbox.summary("case.out")["run"]["warnings"].to_string().matches("NaN until").count(), 1);
}

#[test]
fn results_that_cannot_be_meant_are_refused() {
    let sandbox = with_results();
    for (change, told) in [
        ("average.every=0", "cannot be 0 steps"),
        ("average=", "add the table [fluid.average]"),
        ("derived_fields=[\\\"helicity\\\"]", "q_criterion"),
        ("extracts.wake.x=48.5", "outside the domain"),
        ("extracts.wake.z=1", "no z axis"),
        ("extracts.wake.y=1", "use a probe"),
        ("extracts.wake.stride=0", "from 1 to 48"),
        ("extracts.wake.min=[0,30]", "no cell between"),
        ("extracts.wake.max=[1,2,3]", "2 dimensions"),
        ("extracts.wake.fields=[]", "is empty"),
        ("extracts.wake.film=velocity", "needs a slice"),
        ("extracts.film.every=", "needs snapshots"),
        ("extracts.film.every=0", "cannot be 0 steps"),
        ("extracts.film.film=speed", "no field `speed`"),
        ("extracts.film.film=reynolds_stress", "tensor"),
        ("extracts.a/b.x=3", "cannot be a part of a file's name"),
        ("planes.middle.center=[0,10]", "not among the cells"),
        ("planes.middle.center=[24,22]", "not among the cells"),
        ("planes.middle.normal=[0,0]", "no direction"),
        ("planes.middle.radius=0.5", "less than a cell"),
        ("surfaces=[\\\"pole\\\"]", "no body `pole`"),
    ] {
        sandbox.run(&format!("--set fluid.{change}")).exits(2).tells(told);
    }
    assert!(!sandbox.has("case.out"));
}

#[test]
fn a_run_with_particles_has_averages_and_extracts() {
    let more =
        "\n[fluid.average]\nevery = 1\n[fluid.extracts]\nslice = { z = 2, every = 5, film = 'velocity' }";
    let sandbox = Sandbox::with_case(&format!("{SUSPENSION}{more}"));
    sandbox.run("--out whole --set run.steps=45").exits(0);
    sandbox.run("--set run.steps=33").exits(0);
    sandbox.run("--resume --set run.steps=45").exits(0);
    sandbox.assert_same_results("whole", "case.out");
    assert_eq!(sandbox.summary("whole")["fluid"]["average"]["samples"], 45);
    assert!(
        sandbox.text("whole/report.html").contains("10 frames")
            && sandbox.has("whole/final/fluid.reynolds_stress.npy")
    );
    let post = "--set fluid.bodies.post.shape.expression='x<1' --set 'fluid.surfaces=[\"post\"]'";
    sandbox.run(&format!("--force {post}")).exits(0);
    assert!(sandbox.has("case.out/final/post.vtp"));
}

#[test]
#[ignore = "needs Python with vtk"]
fn vtk_reads_the_extracts_and_the_surfaces() {
    let (sandbox, python) =
        (with_results(), std::env::var_os("PENTAD_PYTHON").unwrap_or_else(|| "python3".into()));
    let in_space = "run.steps = 900
        [fluid]
        lattice = 'D3Q19'
        cells = [40, 24, 24]
        size = [0.4, 0.24, 0.24]
        density = 1000
        viscosity = 0.001
        omega = 1.2
        force = [0, -9810, 0]
        boundary = { all = 'slip', x_min.velocity = [0.01, 0, 0], x_max.pressure = 101325 }
        bodies.ball.shape.sphere = { center = [0.11, 0.123, 0.118], radius = 0.06 }
        bodies.brick.shape.box = { min = [0.25, 0.07, 0.08], max = [0.33, 0.17, 0.16] }
        surfaces = ['ball', 'brick']
        average = {}
        extracts.slice = { y = 0.1, stride = 3, every = 300, film = 'vorticity', fields = ['reynolds_stress'] }
        extracts.line = { y = 0.1, z = 0.2 }";
    sandbox.write("space.toml", in_space);
    sandbox.pentad("run space.toml").exits(0);
    sandbox.run("").exits(0);

    let mut read = Command::new(python);
    read.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/front/read_results.py"));
    read.args([sandbox.path("case.out"), sandbox.path("space.out")]);
    let ran = Ran::of(read.output().unwrap()).exits(0);
    ran.prints("post: closed")
        .prints("ball: closed")
        .prints("brick: closed")
        .prints("14 frames")
        .prints("slice: 4 images");
}
