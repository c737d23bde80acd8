//! Cases that leave the optional keys out give the right number, or none and the reason.

use crate::{assert_near, cpu, run};
use pentad_core::solver::Length::{Steps, Time};
use pentad_core::solver::{Context, Length};
use pentad_fluid::settings::Lattice::{D2Q9, D3Q19};
use pentad_fluid::settings::{Body, Boundary, Face, Fluid, Initial, Shape};
use pentad_fluid::validation::Trial;
use std::f64::consts::PI;

fn steady(fluid: &Fluid) -> Trial {
    let trial = Trial::run(&cpu(), fluid, Steps(2_000_000), Some(1e-3)).unwrap();
    assert!(trial.solver.is_steady());
    trial
}

fn warnings(trial: &mut Trial) -> String {
    format!("{:?}", trial.solver.report().unwrap().notices.warnings)
}

fn water(cells: [usize; 2], spacing: f64) -> Fluid {
    Fluid::new(D2Q9, cells).size(cells.map(|side| side as f64 * spacing)).density(1000.0).viscosity(1e-6)
}

/// A channel of 80 µm by 1 mm, with a parabola of this peak at its inlet.
fn microchannel(peak: f64, outlet: f64) -> Fluid {
    let inflow = Face::velocity([format!("4*{peak}*y*(8e-5 - y)/8e-5^2").as_str(), "0"]);
    let faces = Boundary::new().y(Face::WALL).x_min(inflow).x_max(Face::pressure(outlet));
    water([200, 16], 5e-6).boundary(faces).probe("p", [2.5e-4, 3.75e-5])
}

#[test]
fn the_default_time_step_keeps_slow_flows_incompressible() {
    for peak in [1e-5, 1e-3, 0.05] {
        let mut trial = steady(&microchannel(peak, 0.0));
        assert_near(trial.result("/probes/p/velocity/0").unwrap(), peak * 255.0 / 256.0, 0.01);
        assert_near(trial.result("/probes/p/pressure").unwrap(), 8e-3 * peak / 6.4e-9 * 7.5e-4, 0.02);
        assert_eq!(warnings(&mut trial), "[]");
    }
    // Grains that the empty channel's resistance says nothing of.
    let grains = Shape::Expression("2e-4 < x < 8e-4 and cos(pi*x/4e-5) + cos(pi*y/4e-5) > 0.8".into());
    let chip = |outlet: Boundary, solid: &str| {
        let faces = outlet.all(Face::WALL).x_min(Face::velocity([0.01, 0.0]));
        water([60, 60], 5e-6).boundary(faces).body("chip", Shape::Expression(solid.into()))
    };
    for fluid in [
        microchannel(1e-2, 0.0).body("grains", grains),
        // A narrow branch, and a serpentine.
        chip(Boundary::new().y_max(Face::pressure(0.0)), "j > 20 and abs(i - 45) > 3"),
        chip(
            Boundary::new().x_max(Face::pressure(0.0)),
            "(j % 10 > 7 and if(j % 20 < 10, i < 52, i > 7)) or (i < 2 and j > 7) or (i > 57 and j < 50)",
        ),
    ] {
        assert!(steady(&fluid).result("/density_change").unwrap() < 0.01);
    }
}

#[test]
fn a_pressure_or_a_force_alone_fixes_the_time_step() {
    let slit = water([48, 16], 1e-5).probe("p", [2.4e-4, 7.5e-5]);
    let walls = Boundary::new().y(Face::WALL);
    let ends = walls.clone().x_min(Face::pressure(0.048)).x_max(Face::pressure(0.0));
    let mut forced = steady(&slit.clone().boundary(walls).force([100.0, 0.0]));
    assert_near(forced.result("/probes/p/velocity/0").unwrap(), 100.0 / 2e-3 * 7.5e-5 * 8.5e-5, 2e-3);
    assert_near(forced.result("/permeability").unwrap(), 1.6e-4_f64.powi(2) / 12.0, 5e-3);
    let mut pressed = steady(&slit.boundary(ends));
    assert_near(pressed.result("/permeability").unwrap(), 1.6e-4_f64.powi(2) / 12.0, 0.01);
}

#[test]
fn an_absolute_pressure_changes_only_the_pressure() {
    let [mut gauge, mut absolute] = [0.0, 101_325.0].map(|outlet| run(&microchannel(1e-3, outlet), 500));
    assert_eq!(gauge.array("velocity").unwrap(), absolute.array("velocity").unwrap());
    let pairs = gauge.array("pressure").unwrap().into_iter().zip(absolute.array("pressure").unwrap());
    assert!(pairs.into_iter().all(|(gauge, absolute)| (absolute - 101_325.0 - gauge).abs() < 1e-6));
    let probe = absolute.result("/probes/p/pressure").unwrap() - 101_325.0;
    assert_near(probe, gauge.result("/probes/p/pressure").unwrap(), 1e-9);

    let between = |level: &str| {
        let inlet = Face::pressure(format!("{level} + 0.1*min(1, t/1e-3)").as_str());
        let faces = Boundary::new().y(Face::WALL).x_min(inlet).x_max(Face::pressure(level));
        run(&water([32, 8], 1e-5).boundary(faces), 900).result("/max_speed").unwrap()
    };
    assert_near(between("2e5"), between("0"), 1e-5);
}

#[test]
fn gravity_changes_only_the_pressure_and_buoys_bodies_up() {
    let lid = Boundary::new().all(Face::WALL).y_max(Face::moving_wall([0.01, 0.0]));
    let cavity = water([40, 40], 1e-4).boundary(lid).probe("p", [1e-3, 5e-4]);
    let cavity = cavity.body("b", Shape::circle([2e-3, 1.7e-3], 8e-4));
    let [mut light, mut heavy] = [cavity.clone(), cavity.force([0.0, -9810.0])].map(|fluid| run(&fluid, 600));
    assert_eq!(light.array("velocity").unwrap(), heavy.array("velocity").unwrap());
    let mut gain = |path: &str| heavy.result(path).unwrap() - light.result(path).unwrap();
    assert_near(gain("/probes/p/pressure"), 9810.0 * 1.5e-3, 1e-9);
    assert_near(gain("/bodies/b/force/1"), 9810.0 * PI * 6.4e-7, 0.04);
    assert_eq!(gain("/bodies/b/cl"), 0.0);
    let pressure = heavy.array("pressure").unwrap();
    assert_near(pressure[5] - pressure[20 * 40 + 5], 9810.0 * 2e-3, 0.01);
    assert!(heavy.result("/permeability").is_err());

    // A vessel that is a body, and a channel whose outlet has one pressure.
    let vessel =
        water([24, 24], 1e-3).body("wall", Shape::Expression("hypot(x - 0.012, y - 0.012) > 0.01".into()));
    let vessel = vessel.force([0.0, -9810.0]).reference_velocity(1e-3);
    assert_eq!(run(&vessel, 100).result("/max_speed").unwrap(), 0.0);
    let [level, tilted] =
        [[0.0; 2], [-3000.0, -9000.0]].map(|g| run(&microchannel(1e-3, 1e5).force(g), 300).array("velocity"));
    assert_eq!(level.unwrap(), tilted.unwrap());
}

#[test]
fn unbalanced_velocity_faces_are_refused() {
    let closed = |outlet: Face| {
        let faces =
            Boundary::new().y(Face::WALL).x_min(Face::velocity(["0.12*y*(16 - y)/256", "0"])).x_max(outlet);
        let context = Context { length: Some(Steps(1000)), ..Context::default() };
        pentad_fluid::plan(&Fluid::new(D2Q9, [32, 16]).viscosity(0.05).boundary(faces), &context).map(drop)
    };
    closed(Face::velocity([0.02, 0.0])).unwrap();
    for outlet in [Face::WALL, Face::velocity([0.0202, 0.0]), Face::velocity(["0.02*min(1, t/100)", "0"])] {
        let error = closed(outlet).unwrap_err();
        assert!(error.key() == Some("fluid.boundary") && error.message().contains("0.32 enters"), "{error}");
    }
}

#[test]
fn the_scales_come_from_the_inflow() {
    let stream = |axis: usize, inflow: &str, ball: Body| {
        let (mut cells, mut velocity) = ([12; 3], ["0"; 3]);
        (cells[axis], velocity[axis]) = (24, inflow);
        let (inlet, outlet) = (Face::velocity(velocity), Face::pressure(0.0));
        let faces = match axis {
            0 => Boundary::new().x_min(inlet).x_max(outlet),
            _ => Boundary::new().z_max(inlet).z_min(outlet),
        };
        let kick = Initial::new().velocity(["0", "0.03*exp(-(x - 3)^2 - (z - 3)^2)", "0"]);
        run(&Fluid::new(D3Q19, cells).viscosity(0.1).boundary(faces).initial(kick).body("b", ball), 1500)
    };
    let mut along_x = stream(0, "0.01*min(1, t/50)", Shape::sphere([12.0, 6.0, 6.0], 3.0).into());
    let mut down_z = stream(2, "-0.01*min(1, t/50)", Shape::sphere([6.0, 6.0, 12.0], 3.0).into());
    assert_eq!(
        [&mut along_x, &mut down_z].map(|trial| trial.result("/reference_velocity").unwrap()),
        [0.01; 2]
    );
    assert_near(down_z.result("/bodies/b/cd").unwrap(), along_x.result("/bodies/b/cd").unwrap(), 5e-3);
    assert_eq!(down_z.result("/bodies/b/drag_direction/2").unwrap(), -1.0);
}

#[test]
fn a_given_length_is_the_chord_of_a_plate() {
    let faces = Boundary::new().x_min(Face::velocity([0.01, 0.0])).x_max(Face::pressure(0.0));
    let plate = Body::new(Shape::Box { min: vec![10.0, 9.0], max: vec![20.0, 11.0] });
    let base = Fluid::new(D2Q9, [40, 20]).viscosity(0.05).boundary(faces);
    let frontal = run(&base.clone().body("b", plate.clone()), 200).result("/bodies/b/cd").unwrap();
    for fluid in [
        base.clone().reference_length(10.0).body("b", plate.clone()),
        base.body("b", plate.reference_length(10.0)),
    ] {
        let mut trial = run(&fluid, 200);
        assert_near(trial.result("/bodies/b/cd").unwrap(), frontal / 5.0, 1e-12);
        assert_near(trial.result("/reynolds").unwrap(), 2.0, 1e-12);
    }
}

#[test]
fn a_permeability_needs_a_slow_and_steady_flow() {
    let square = Shape::Box { min: vec![11.0; 2], max: vec![21.0; 2] };
    let array =
        |force: f64| Fluid::new(D2Q9, [32, 32]).viscosity(0.05).force([force, 0.0]).body("b", square.clone());
    let slow = steady(&array(1e-7)).result("/permeability").unwrap();
    assert_near(run(&array(4e-6), 8000).result("/permeability").unwrap(), slow, 0.01);
    for (mut trial, reason) in [(steady(&array(6e-5)), "not slow"), (run(&array(1e-7), 1500), "steady state")]
    {
        assert!(trial.result("/permeability").unwrap().is_nan() && warnings(&mut trial).contains(reason));
    }
}

#[test]
fn a_compressed_flow_has_no_coefficients() {
    let post = Shape::circle([5e-4, 4e-5], 1.5e-5);
    let mut trial = run(&microchannel(1e-3, 0.0).mach(0.02).body("b", post), 20_000);
    assert!(trial.result("/bodies/b/cd").unwrap().is_nan() && trial.result("/density_change").unwrap() > 0.1);
    assert!(warnings(&mut trial).contains("give fluid.mach = 0.00"));

    // A dead end fills up, whatever the time step.
    let plug = Shape::Box { min: vec![5e-5, -1.0], max: vec![7e-5, 1.0] };
    let faces = Boundary::new().y(Face::WALL).x_min(Face::velocity([0.01, 0.0])).x_max(Face::pressure(0.0));
    let error =
        Trial::run(&cpu(), &water([20, 8], 5e-6).boundary(faces).body("b", plug), Steps(5000), None).err();
    assert_eq!(error.unwrap().key(), Some("fluid.mach"));
}

#[test]
fn a_steady_state_waits_for_every_prescribed_change() {
    let couette = |speed: &str| {
        let faces = Boundary::new().y(Face::WALL).y_max(Face::moving_wall([speed, "0"]));
        Fluid::new(D2Q9, [2, 8]).viscosity(0.2).boundary(faces)
    };
    for (speed, last) in [("0.01 + 0.01*(t > 30000)", 0.02), ("0.01 + 0.01*(abs(t - 30000) < 2)", 0.01)] {
        let mut trial = Trial::run(&cpu(), &couette(speed), Steps(100_000), Some(1e-3)).unwrap();
        assert!(trial.solver.is_steady() && (30_000..35_000).contains(&trial.solver.step()));
        assert_near(trial.result("/mean_velocity/0").unwrap(), last / 2.0, 1e-3);
    }
    let endless = Context { until_steady: Some(1e-3), ..Context::default() };
    let error = pentad_fluid::plan(&couette("0.01*sin(t/500)"), &endless).err().unwrap();
    assert_eq!(error.key(), Some("run.until_steady"));
}

#[test]
fn means_leave_out_the_start_by_themselves() {
    // The periods fall on and beside the bins' lengths.
    for period in [0.37, 0.384, 0.385, 1.1] {
        let speed = format!("0.5*min(1, t/10) + 0.1*sin(2*pi*t/{period})");
        let faces = Boundary::new().y(Face::WALL).y_max(Face::moving_wall([speed.as_str(), "0"]));
        let fluid = Fluid::new(D2Q9, [1, 10]).size([0.1, 1.0]).viscosity(1.0).omega(1.25).boundary(faces);
        let fluid = fluid.measure_every(Length::Time(0.024)).probe("p", [0.05, 0.85]);
        let mut long = Trial::run(&cpu(), &fluid, Time(40.0), None).unwrap();
        let [mean, error] =
            ["mean", "mean_err"].map(|name| long.result(&format!("/probes/p/velocity_{name}/0")).unwrap());
        assert!((mean - 0.425).abs() < 2.0 * error && error < 0.01, "{period}: {mean} ± {error}");
        let mut short = Trial::run(&cpu(), &fluid, Time(9.0), None).unwrap();
        assert!(
            short.result("/probes/p/velocity_mean/0").unwrap().is_nan()
                && warnings(&mut short).contains("p.velocity_x")
        );
    }
}

#[test]
fn a_pulsing_drive_has_coefficients_only_with_a_given_speed() {
    let post = Fluid::new(D2Q9, [16, 16]).viscosity(0.1).body("b", Shape::circle([8.0, 8.0], 3.0));
    let pulsing = post.clone().force(["1e-5*sin(t/50)", "0"]);
    let mut trial = run(&pulsing, 2000);
    assert!(
        ["/reynolds", "/bodies/b/cd", "/bodies/b/cd_mean"]
            .iter()
            .all(|key| trial.result(key).unwrap().is_nan())
    );
    assert!(
        warnings(&mut trial).contains("give a speed") && trial.result("/bodies/b/force/0").unwrap() != 0.0
    );
    for fluid in [pulsing.reference_velocity(1e-3), post.force(["1e-5*min(1, t/50)", "0"])] {
        assert!(run(&fluid, 2000).result("/bodies/b/cd").unwrap().is_finite());
    }
}

#[test]
fn a_vortex_between_pressure_faces_finds_its_pressure() {
    // Taylor's vortex has u = a r exp(-r²/R²) and a core pressure of -a²R²/4. R² grows by 4νt, and a falls as R⁻⁴.
    let (rate, viscosity, steps) = (0.01, 0.004, 1500);
    let swirl = |lever: &str| format!("{rate}*{lever}*exp(-((x - 32)^2 + (y - 32)^2)/64)");
    let velocity = [swirl("(32 - y)"), swirl("(x - 32)")];
    let fluid = Fluid::new(D2Q9, [64, 64])
        .viscosity(viscosity)
        .boundary(Boundary::new().all(Face::pressure(0.0)))
        .initial(Initial::new().velocity([velocity[0].as_str(), velocity[1].as_str()]))
        .probe("core", [32.0, 32.0]);
    for steps in [steps, steps + 20, steps + 40] {
        let growth = 1.0 + 4.0 * viscosity * steps as f64 / 64.0;
        let exact = -rate * rate * 16.0 / growth.powi(3);
        assert_near(run(&fluid, steps).result("/probes/core/pressure").unwrap(), exact, 0.03);
    }
}

#[test]
fn walls_through_cell_centres_are_stable_at_an_outlet() {
    let duct = Shape::Expression("max(abs(j - 6), abs(k - 6)) > 4".into());
    let inlet = || Face::velocity([0.01, 0.0, 0.0]);
    let ends = [
        (inlet(), Face::Outflow),
        (inlet(), Face::pressure(0.0)),
        (Face::pressure(5e-4), Face::pressure(0.0)),
    ];
    for (inlet, outlet) in ends {
        let faces = Boundary::new().all(Face::WALL).x_min(inlet).x_max(outlet);
        let fluid =
            Fluid::new(D3Q19, [24, 12, 12]).viscosity(0.03).boundary(faces).body("duct", duct.clone());
        let [early, late] = [4000, 12_000].map(|steps| run(&fluid, steps).result("/max_speed").unwrap());
        assert_near(late, early, 1e-3);
    }
}

#[test]
fn a_slider_bearing_carries_reynolds_load() {
    // The gap halves, so the load is 6 μ U (L / h)² (ln 2 − 2/3).
    let (faces, pad) = (Boundary::new().x(Face::pressure(0.0)).y_max(Face::WALL), "y > 2e-4 - 0.025*x");
    let bearing = Fluid::new(D2Q9, [240, 15]).size([4e-3, 0.25e-3]).viscosity(1e-4).density(900.0);
    let bearing = bearing
        .boundary(faces.y_min(Face::moving_wall([1.0, 0.0])))
        .body("pad", Shape::Expression(pad.into()));
    let mut trial = steady(&bearing);
    let [load, error] =
        ["mean", "mean_err"].map(|part| trial.result(&format!("/bodies/pad/force_{part}/1")).unwrap());
    assert_near(load, 6.0 * 0.09 * 1600.0 * (2f64.ln() - 2.0 / 3.0), 0.01);
    assert!(trial.result("/density_change").unwrap() < 0.008);
    let distance = run(&bearing, 4 * trial.solver.step()).result("/bodies/pad/force/1").unwrap() - load;
    assert!(distance.abs() < 1.2 * error && error < 0.01 * load, "{distance} ± {error}");
}

#[test]
fn a_pulsing_pressure_drives_no_steady_flow() {
    let faces =
        Boundary::new().y(Face::WALL).x_min(Face::pressure("0.5*sin(2*pi*t)")).x_max(Face::pressure(0.0));
    let slit = water([60, 12], 1e-3 / 6.0).boundary(faces).probe("p", [5e-3, 1e-3]);
    let mut trial = Trial::run(&cpu(), &slit, Time(5.0), None).unwrap();
    let period = (1.0 / trial.result("/time_step").unwrap()).round();
    let column = trial.solver.columns().iter().position(|name| name == "p.velocity_x").unwrap();
    let mut next = || trial.solver.advance(1).and_then(|()| trial.solver.observe()).unwrap()[column];
    let (sum, peak) =
        (0..period as u64).map(|_| next()).fold((0.0, 0.0), |(sum, peak), u| (sum + u, u.max(peak)));
    assert_near(peak, 8.967e-3, 0.015);
    assert!((sum / period).abs() < 0.005 * peak, "{}", sum / period / peak);
}

#[test]
fn thermal_noise_does_not_bias_the_mean_drag_coefficient() {
    // The mean velocity is twice its noise, and the mean of each step's coefficient would be far too low.
    let post = Shape::Box { min: vec![5.0; 2], max: vec![11.0; 2] };
    let fluid = Fluid::new(D2Q9, [16, 16]).viscosity(0.1).force([1.5e-5, 0.0]).body("post", post);
    let (mut quiet, warm) = (run(&fluid, 3000), fluid.temperature(1e-4).measure_every(1));
    let mut noisy = run(&warm, 60_000);
    for (path, of_quiet) in
        [("/bodies/post/cd_mean", "/bodies/post/cd"), ("/mean_velocity_mean/0", "/mean_velocity/0")]
    {
        let error = noisy.result(&path.replace("_mean", "_mean_err")).unwrap();
        let (found, wanted) = (noisy.result(path).unwrap(), quiet.result(of_quiet).unwrap());
        assert!(
            (found - wanted).abs() < 3.0 * error && error < 0.1 * wanted,
            "{path}: {found} ± {error}, {wanted}"
        );
    }
    assert!(run(&warm.force([1e-7, 0.0]), 3000).result("/bodies/post/cd_mean").unwrap().is_nan());
}
