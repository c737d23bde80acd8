//! Flows that are fast for their grid finish with the default collision.

use crate::sandbox::Sandbox;

const SPHERE: &str = "run.steps = 300
    [fluid]
    lattice = 'D3Q27'
    cells = [36, 18, 18]
    viscosity = 3e-7
    boundary = { x_min.velocity = [0.05, 0, 0], x_max.pressure = 0 }
    bodies.ball.shape.sphere = { center = [11, 9.2, 8.9], radius = 3 }";

#[test]
fn a_sphere_at_a_reynolds_number_of_a_million_lasts_twenty_crossings() {
    for (lattice, collision) in [("D3Q27", "the cumulant collision"), ("D3Q19", "the regularized collision")]
    {
        let sandbox = Sandbox::with_case(SPHERE);
        sandbox
            .run(&format!("--set run.steps=14400 --set fluid.lattice={lattice}"))
            .exits(0)
            .prints(collision)
            .prints("an eddy viscosity")
            .tells("does not resolve the boundary layer");
        let speed = sandbox.summary("case.out")["fluid"]["max_speed"].as_f64().unwrap();
        assert!((0.05..0.1).contains(&speed), "{lattice}: {speed}");
        let ball = &sandbox.summary("case.out")["fluid"]["bodies"]["ball"];
        assert!(["cd", "cd_mean", "force", "force_mean"].iter().all(|key| ball[key].is_null()), "{ball}");
    }
}

#[test]
fn an_outflow_in_3d_is_stable_at_moderate_reynolds_numbers() {
    for (lattice, viscosity) in [("D3Q19", 0.007), ("D3Q19", 0.003), ("D3Q27", 0.005)] {
        let sandbox =
            Sandbox::with_case(&SPHERE.replace("x_max.pressure = 0", "x_max = 'outflow', all = 'slip'"));
        sandbox
            .run(&format!(
                "--set run.steps=6000 --set fluid.lattice={lattice} --set fluid.viscosity={viscosity}"
            ))
            .exits(0);
        let speed = sandbox.summary("case.out")["fluid"]["max_speed"].as_f64().unwrap();
        assert!((0.05..0.08).contains(&speed), "{lattice}: {speed}");
    }
}

#[test]
fn a_fast_channel_has_poiseuille_s_pressure_drop() {
    let sandbox = Sandbox::with_case(
        "run.steps = 60_000
        [fluid]
        lattice = 'D2Q9'
        cells = [100, 24]
        viscosity = 1e-3
        boundary = { y = 'wall', x_min.velocity = ['0.05*y*(24 - y)/144', 0], x_max.pressure = 0 }
        probes = { a = [30, 12], b = [80, 12] }",
    );
    sandbox.run("").exits(0).prints("the Reynolds number of one cell is 50");
    let probes = &sandbox.summary("case.out")["fluid"]["probes"];
    let drop = probes["a"]["pressure"].as_f64().unwrap() - probes["b"]["pressure"].as_f64().unwrap();
    assert!((drop / (8.0 * 1e-3 * 0.05 * 50.0 / 576.0) - 1.0).abs() < 0.02, "{drop}");
}

#[test]
fn a_resumed_run_keeps_the_collision_that_it_began_with() {
    let sandbox = Sandbox::with_case(SPHERE);
    for (given, options) in [("", "default"), ("--set fluid.smagorinsky=0.2", "given")] {
        sandbox.run(&format!("{given} --out whole-{options}")).exits(0);
        sandbox.run(&format!("{given} --out {options} --set run.steps=120")).exits(0);
        sandbox.run(&format!("--out {options} --resume")).exits(0);
        assert!(
            sandbox.files(&format!("whole-{options}/final")) == sandbox.files(&format!("{options}/final"))
        );
    }
    assert!(sandbox.files("default/final") != sandbox.files("given/final"));
}

#[test]
fn a_collision_that_does_not_fit_is_refused_with_the_one_that_does() {
    let sandbox = Sandbox::with_case(SPHERE);
    for (change, told) in [
        ("collision=regularized", "collision = \"cumulant\""),
        ("collision=cumulant --set fluid.lattice=D3Q19", "collision = \"regularized\""),
        ("collision=bgk --set fluid.smagorinsky=0.1", "collision = \"cumulant\""),
        ("smagorinsky=-1", "from 0 to 1"),
    ] {
        sandbox.run(&format!("--set fluid.{change}")).exits(2).tells(told);
    }
    sandbox.pentad("check case.toml --set fluid.collision=trt").exits(0).tells("collision = \"cumulant\"");
}
