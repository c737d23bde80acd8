//! Slip faces and bodies in motion, as the command reads them.

use crate::sandbox::Sandbox;

const ROTOR: &str = "run.steps = 90
    [fluid]
    lattice = 'D2Q9'
    cells = [40, 20]
    viscosity = 0.05
    boundary = { y = 'slip', x_min.velocity = [0.03, 0], x_max = 'outflow' }
    [fluid.bodies.rotor]
    shape.circle = { center = [12, 10], radius = 4 }
    motion.angular_velocity = '0.01*sin(t/30)'";

#[test]
fn a_run_resumes_with_its_motion_and_not_with_another() {
    let sandbox = Sandbox::with_case(ROTOR);
    sandbox.run("--out whole").exits(0);
    sandbox.run("--set run.steps=37").exits(0);
    sandbox.run("--resume").exits(0);
    assert!(sandbox.files("whole/final") == sandbox.files("case.out/final"));
    assert_eq!(sandbox.summary("whole")["fluid"], sandbox.summary("case.out")["fluid"]);
    sandbox
        .run("--resume --set run.steps=120 --set fluid.bodies.rotor.motion.angular_velocity=0.01")
        .exits(2)
        .tells("angular_velocity");
}

#[test]
fn a_body_that_is_too_fast_or_would_travel_is_refused() {
    let sandbox = Sandbox::with_case(ROTOR);
    for (change, told) in [
        ("angular_velocity=1", "Mach"),
        ("velocity=[0.01,0]", "outline"),
        ("angular_velocity=true", "a formula in t"),
    ] {
        sandbox.run(&format!("--set fluid.bodies.rotor.motion.{change}")).exits(2).tells(told);
    }
    assert!(!sandbox.has("case.out"));
}

#[test]
fn particles_are_refused_at_both() {
    let tracers =
        "\n[particles]\nlattice.square = { cells = [20, 10], density = 0.25 }\n[coupling]\ntracers = true";
    let sandbox = Sandbox::with_case(&format!("{ROTOR}{tracers}"));
    sandbox.run("").exits(2).tells("fluid.boundary.y").tells("make it periodic");
    sandbox.run("--set fluid.boundary.y=wall").exits(2).tells("fluid.bodies.rotor.motion");
    sandbox.run("--set fluid.boundary.y=wall --set fluid.bodies.rotor.motion.angular_velocity=0").exits(0);
}
