//! Particles in a fluid, as the command runs them.

use crate::sandbox::Sandbox;

pub const SUSPENSION: &str = include_str!("../fixtures/coupling-2/case.toml");

const CHANNEL: &str = "run.steps = 300
    [fluid]
    lattice = 'D2Q9'
    cells = [40, 16]
    viscosity = 0.05
    boundary = { y = 'wall', x_min.velocity = [0.03, 0], x_max.pressure = 0 }
    bodies.disc.shape.circle = { center = [12, 8], radius = 3 }";

const TRACERS: &str =
    "\n[particles]\nlattice.square = { cells = [20, 8], density = 0.25 }\n[coupling]\ntracers = true";

fn number(summary: &serde_json::Value, path: &str) -> f64 {
    summary.pointer(path).and_then(|value| value.as_f64()).unwrap_or_else(|| panic!("no {path} in {summary}"))
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_shared_suspension_has_its_temperature_and_no_momentum() {
    let path = format!("{}/cases/coupled_suspension.toml", std::env::var("PENTAD_SHARED").unwrap());
    let sandbox = Sandbox::with_case(&std::fs::read_to_string(path).unwrap());
    sandbox.run("").exits(0);
    let summary = sandbox.summary("case.out");
    for path in ["/particles/averages/temperature", "/fluid/temperature"] {
        assert!((number(&summary, path) / 1e-4 - 1.0).abs() < 0.01, "{summary}");
    }
    // One particle's momentum is about 0.04.
    assert!(
        (0..3).all(|axis| number(&summary, &format!("/coupling/momentum/{axis}")).abs() < 1e-4),
        "{summary}"
    );
}

#[test]
fn one_folder_holds_both_and_its_case_runs_and_resumes_alike() {
    let sandbox = Sandbox::with_case(SUSPENSION);
    sandbox.run("--set output.fields_every=20").exits(0);
    let files = [
        "final/fluid.velocity.npy",
        "final/particles.position.npy",
        "final/particles.data",
        "fields/trajectory.gsd",
        "fields/fields.pvd",
        "report.html",
    ];
    assert!(files.iter().all(|name| sandbox.has(&format!("case.out/{name}"))));
    assert!(sandbox.text("case.out/series.csv").lines().next().unwrap().ends_with(",coupling.momentum_z"));
    assert_eq!(sandbox.summary("case.out")["coupling"]["substeps"], 2);
    for part in ["stepping", "fluid", "coupling", "neighbour_lists"] {
        assert!(number(&sandbox.summary("case.out"), &format!("/run/timing/{part}")) > 0.0);
    }
    sandbox.pentad("run case.out/case.toml --out again").exits(0);
    sandbox.run("--set output.fields_every=20 --out parts --set run.steps=33").exits(0);
    sandbox.run("--set output.fields_every=20 --out parts --resume").exits(0);
    ["again", "parts"].iter().for_each(|out| sandbox.assert_same_results("case.out", out));
    sandbox.run("--out parts --resume --set coupling.friction=0.3").exits(2).tells("coupling.friction");
}

#[test]
fn a_stored_checkpoint_resumes() {
    let sandbox = Sandbox::with_fixture("coupling-2");
    sandbox.run("--resume").exits(0).tells("Resuming at step 30");
    sandbox.run("--out whole").exits(0);
    let [resumed, whole] =
        ["case.out", "whole"].map(|out| sandbox.numbers(&format!("{out}/final/particles.position.npy")));
    assert!(!whole.is_empty() && resumed.iter().zip(whole).all(|(a, b)| (a - b).abs() < 1e-5));
}

#[test]
fn tracers_leave_the_flow_alone_and_start_in_one_that_has_developed() {
    let sandbox = Sandbox::with_case(CHANNEL);
    sandbox.write("both.toml", format!("{CHANNEL}{TRACERS}"));
    sandbox.run("").exits(0);
    sandbox.run("--out longer --set run.from=case.out").exits(0);
    sandbox
        .pentad("run both.toml --set run.from=case.out")
        .exits(0)
        .prints("sites that lie in bodies are left out");
    assert_eq!(
        sandbox.numbers("longer/final/velocity.npy"),
        sandbox.numbers("both.out/final/fluid.velocity.npy")
    );
    let summary = sandbox.summary("both.out");
    assert!(
        summary["particles"].get("temperature").is_none() && number(&summary, "/particles/count") < 160.0
    );
    // The flow passes nine cells, and with them the particles of nine columns.
    assert!((number(&summary, "/coupling/exited") / 36.0 - 1.0).abs() < 0.1, "{summary}");

    sandbox.run("--out after-both --set run.from=both.out").exits(0);
    sandbox.run("--out after-longer --set run.from=longer").exits(0);
    assert!(sandbox.files("after-both/final") == sandbox.files("after-longer/final"));
    let moved = "--set fluid.bodies.disc.shape.circle.center=[28,8]";
    sandbox
        .pentad(&format!("run both.toml --out moved --set run.from=both.out {moved}"))
        .exits(2)
        .tells("body disc");
}

#[test]
fn particles_leave_with_the_volume_that_flows_out() {
    let step = "run.steps = 600\n[fluid]\nlattice = 'D2Q9'\ncells = [48, 16]\nviscosity = 0.1
        boundary = { y = 'wall', x_min.velocity = [0.04, 0], x_max.pressure = 0 }
        bodies.step.shape.box = { min = [-1, -1], max = [12, 8] }
        [particles]\nlattice.square = { cells = [144, 48], density = 9 }\n";
    let grains = "masses = [0.01]\npair = [{ ideal = true }]\n[coupling]\nfriction = 0.01";
    for coupling in ["[coupling]\ntracers = true", grains] {
        let sandbox = Sandbox::with_case(&format!("{step}{coupling}"));
        sandbox.run("").exits(0);
        let summary = sandbox.summary("case.out");
        // The rising pressure has stored a part of the inflow.
        let outflow = 8.0 * 0.04 * 600.0 - (number(&summary, "/fluid/mass") - 672.0);
        let exited = number(&summary, "/coupling/exited");
        assert!((exited / (9.0 * outflow) - 1.0).abs() < 0.03, "{coupling}: {exited}");
        let positions = sandbox.numbers("case.out/final/particles.position.npy");
        assert_eq!(
            positions.chunks(2).filter(|at| at[0] > 48.0 - 1e-4).count().abs_diff(exited as usize) / 4,
            0
        );
    }
    let repelling = grains.replace("ideal = true", "wca = { epsilon = 1e-9, sigma = 0.1 }");
    Sandbox::with_case(&format!("{step}{repelling}")).run("").exits(1).tells("has reached an outlet");
}

#[test]
fn what_does_not_match_is_refused_with_a_value_that_works() {
    let sandbox = Sandbox::with_case(SUSPENSION);
    for (change, told, cure) in [
        ("fluid.cells=[8,8,9]", "box = [8, 8, 9]", "particles.box=[8,8,9]"),
        ("particles.lattice.cubic.density=0.1", "density = 0.125", "particles.lattice.cubic.density=0.125"),
        ("particles.box=[8,8,9]", "box = [8, 8, 8]", "particles.box=[8,8,8]"),
        ("particles.time_step=0.3", "give 0.25", "particles.time_step=0.25"),
        ("particles.time_step=2", "give 1,", "particles.time_step=1"),
        ("coupling.friction=40", "at most 10.6,", "coupling.friction=10.6"),
        ("coupling.friction=40", "time_step = 0.125", "particles.time_step=0.125"),
        ("particles.boundary.y=wall", "y = \"periodic\"", "particles.boundary.y=periodic"),
    ] {
        sandbox.run(&format!("--set {change}")).exits(2).tells(told);
        sandbox.pentad(&format!("check case.toml --set {change} --set {cure}")).exits(0);
    }
    for (change, told) in [
        ("coupling=", "tracers = true"),
        ("fluid=", "no [fluid]"),
        ("coupling.tracers=true", "remove one"),
        ("coupling.friction=[1,2]", "one for each type"),
        ("coupling.friction=0", "above 0"),
        ("particles.thermostat.langevin.temperature=1", "fluid.temperature"),
        ("particles.units=real", "consistent"),
        ("fluid.storage=f16", "16 bits"),
        ("tuning.steps_per_pass=2", "one step a pass"),
    ] {
        sandbox.run(&format!("--set {change}")).exits(2).tells(told);
    }
    sandbox.write("case.toml", format!("{CHANNEL}{TRACERS}"));
    sandbox.run("--set particles.force=[0,-1]").exits(2).tells("only follow the flow");
    assert!(!sandbox.has("case.out"));
}

#[test]
fn a_driven_particle_has_the_velocity_with_which_it_moves() {
    let sandbox = Sandbox::with_case(
        "run.steps = 500
        coupling.friction = 1
        fluid = { lattice = 'D3Q19', cells = [8, 8, 8], viscosity = 0.1, boundary.z = 'wall' }
        [particles]
        lattice.cubic = { cells = [1, 1, 1], density = 1 }
        box = [8, 8, 8]
        pair = [{ ideal = true }]
        force = [1e-5, 0, 0]",
    );
    sandbox.run("").exits(0);
    sandbox.run("--out next --set run.from=case.out --set run.steps=2").exits(0);
    let speed = number(&sandbox.summary("next"), "/particles/mean_displacement_x") / 2.0;
    let velocity = sandbox.numbers("case.out/final/particles.velocity.npy")[0];
    let energy = number(&sandbox.summary("case.out"), "/particles/kinetic_energy");
    for found in [velocity, (2.0 * energy).sqrt()] {
        assert!((found / speed - 1.0).abs() < 0.01, "{found} {speed}");
    }
}

#[test]
fn a_driven_particle_has_that_velocity_under_langevin_dynamics_too() {
    let sandbox = Sandbox::with_case(
        "run.steps = 200
        [particles]
        lattice.cubic = { cells = [2, 2, 2], density = 0.01 }
        pair = [{ ideal = true }]
        force = [2, 0, 0]
        time_step = 0.01
        thermostat.langevin = { temperature = 1e-12, coupling_time = 0.05 }",
    );
    sandbox.run("").exits(0);
    sandbox.run("--out next --set run.from=case.out --set run.steps=10").exits(0);
    let speed = number(&sandbox.summary("next"), "/particles/mean_displacement_x") / 0.1;
    let velocity = sandbox.numbers("case.out/final/velocity.npy")[0];
    assert!((velocity / speed - 1.0).abs() < 1e-3, "{velocity} {speed}");
}

#[test]
fn a_body_takes_no_part_in_the_pressure_and_has_no_drag_coefficient_at_rest() {
    let sandbox = Sandbox::with_case(
        "run.steps = 3000
        coupling.friction = 0.5
        [fluid]
        lattice = 'D3Q19'
        cells = [6, 6, 6]
        viscosity = 0.1
        temperature = 1e-4
        bodies.block.shape.box = { min = [1, 1, 1], max = [5, 5, 5] }
        [particles]
        lattice.cubic = { cells = [6, 6, 6], density = 1 }
        pair = [{ ideal = true }]",
    );
    sandbox.run("--set particles.radial_distribution.bins=9").exits(2).tells("bodies would distort");
    sandbox.run("").exits(0).tells("the case prescribes no flow");
    let summary = sandbox.summary("case.out");
    // Each fluid cell has one particle.
    assert!((number(&summary, "/particles/averages/pressure") / 1e-4 - 1.0).abs() < 0.02, "{summary}");
    assert!(
        summary["fluid"]["bodies"]["block"]["cd_mean"].is_null() && summary["fluid"]["reynolds"].is_null()
    );
}

#[test]
fn tracers_that_a_file_joins_are_refused() {
    let sandbox = Sandbox::with_case(SUSPENSION);
    sandbox.run("").exits(0);
    sandbox.write(
        "tracers.toml",
        "run.steps = 1
        fluid = { lattice = 'D3Q19', cells = [8, 8, 8], viscosity = 0.1 }
        particles.file = 'case.out/final/particles.data'
        coupling.tracers = true",
    );
    sandbox.pentad("run tracers.toml").exits(2).tells("tracers only follow the flow");
}

#[test]
fn slips_in_si_units_are_named() {
    let sandbox = Sandbox::with_case(
        "run.steps = 4
        coupling.friction = 2e-10
        [fluid]
        lattice = 'D3Q19'
        cells = [6, 6, 6]
        size = [6e-7, 6e-7, 6e-7]
        viscosity = 1e-6
        density = 1000
        temperature = 4.14e-21
        [particles]
        lattice.cubic = { cells = [2, 2, 2], density = 3.7037037e19 }
        masses = [5.5e-19]
        pair = [{ ideal = true }]",
    );
    for (change, told) in [
        ("fluid.temperature=300", "4.14e-21 J"),
        ("particles.masses=", "particles.masses"),
        ("fluid.density=", "fluid.density"),
        ("fluid.temperature= --set particles.time_step=1e-8", "at most 2.5e-9"),
    ] {
        sandbox.run(&format!("--set {change}")).exits(2).tells(told);
    }
    sandbox.pentad("check case.toml --set fluid.temperature= --set particles.time_step=2.5e-9").exits(0);
    sandbox.run("--set fluid.storage=f64").exits(0);
    assert_eq!(sandbox.summary("case.out")["run"]["precision"], "f64");
    sandbox.pentad("run case.out/case.toml --out again").exits(0);
}

#[test]
fn a_polymer_tumbles_in_shear_and_keeps_its_temperature() {
    let sandbox = Sandbox::new();
    sandbox.pentad("new tumbling").exits(0);
    sandbox.pentad("run tumbling.toml --set output.trajectory_format=dump").exits(0);
    let summary = sandbox.summary("tumbling.out");
    let [mean, error] =
        ["temperature", "temperature_err"].map(|key| number(&summary, &format!("/particles/averages/{key}")));
    assert!((mean - 1.0).abs() < 3.0 * error && error < 0.01, "{mean} {error}");
    // The chain diffuses slowly between faster and slower layers, so the means with its kinetic energy may not settle.
    for warning in summary["run"]["warnings"].as_array().unwrap() {
        assert!(
            warning["message"].as_str().unwrap().contains("of kinetic_energy, total_energy:"),
            "{warning}"
        );
    }
    let frames = pentad_io::particles::frames(&sandbox.path("tumbling.out/fields/trajectory.dump")).unwrap();
    let spans = frames
        .map(|frame| frame.unwrap().configuration)
        .map(|chain| chain.unwrapped(15)[0] - chain.unwrapped(0)[0]);
    // A coil at rest spans about 3 along x.
    let mut stretched = Vec::from_iter(spans.filter(|span| span.abs() > 6.0).map(f64::signum));
    stretched.dedup();
    assert!(stretched.len() > 3, "{stretched:?}");
}
