//! Our files, in the readers that users have and in later versions of Pentad.

use crate::sandbox::{Ran, Sandbox};
use std::process::Command;

#[test]
#[ignore = "needs Python with vtk"]
fn vtk_and_numpy_read_the_same_fields() {
    let sandbox = Sandbox::new();
    let python = std::env::var_os("PENTAD_PYTHON").unwrap_or_else(|| "python3".into());
    let in_space = "run = { steps = 25, precision = 'f64' }
        [fluid]
        lattice = 'D3Q19'
        cells = [7, 6, 5]
        size = [3.5, 3, 2.5]
        viscosity = 0.1
        omega = 1.2
        initial.velocity = ['0.01*sin(y)', '0.01*sin(z)', '0.01*sin(x)']
        bodies.ball.shape.sphere = { center = [1.5, 1.5, 1.2], radius = 0.8 }";
    sandbox.write("space.toml", in_space);
    sandbox.pentad("run space.toml --set output.fields_every=10").exits(0);
    sandbox.run("--set output.fields_every=300").exits(0);

    let mut read = Command::new(python);
    read.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/front/read_back.py"));
    read.args([sandbox.path("case.out"), sandbox.path("space.out")]);
    let ran = Ran::of(read.output().unwrap()).exits(0);
    ran.prints("4 images of (21, 48) cells, 1.0 wide").prints("4 images of (5, 6, 7) cells, 0.5 wide");
}

#[test]
fn a_fluid_checkpoint_of_format_1_still_resumes() {
    let sandbox = Sandbox::with_fixture("fluid-1");
    sandbox.run("--resume").exits(0).tells("Resuming at step 240");
    // What the release gave for this state. The mean shows that the stored averages were taken up.
    for (result, released) in [("probes/wake/pressure_mean", 0.657078), ("probes/wake/pressure", -0.0384277)]
    {
        let resumed =
            sandbox.summary("case.out").pointer(&format!("/fluid/{result}")).unwrap().as_f64().unwrap();
        assert!((resumed / released - 1.0).abs() < 1e-5, "{result}: {resumed}");
    }
    sandbox.run("--set run.steps=250 --resume").exits(0).tells("Resuming at step 240");
}

#[test]
fn checkpoints_of_format_2_still_resume() {
    for solver in ["fluid", "spins", "particles", "qcd"] {
        let sandbox = Sandbox::with_fixture(&format!("{solver}-2"));
        let step = sandbox.saved_step();
        sandbox.run("--resume").exits(0).tells(&format!("Resuming at step {step}"));
        assert_eq!(sandbox.summary("case.out")["run"]["steps"], step);
    }
}
