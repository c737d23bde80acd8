//! A viscosity that depends on the shear rate.

use crate::{assert_near, assert_refused, run};
use pentad_core::solver::Context;
use pentad_fluid::FluidPlan;
use pentad_fluid::settings::Lattice::D2Q9;
use pentad_fluid::settings::{Boundary, Collision, Face, Fluid, Shape, Storage};

fn fluid(formula: &str) -> Fluid {
    Fluid::new(D2Q9, [4, 12]).viscosity(0.1).apparent_viscosity(formula)
}

#[test]
fn a_wall_feels_the_stress_of_its_shear_rate() {
    let lid = Boundary::new().y_min(Face::WALL).y_max(Face::moving_wall([0.05, 0.0]));
    let floor = Shape::Expression("y < 2.3".into());
    let mut trial = run(&fluid("0.01/sqrt(shear_rate)").boundary(lid).body("floor", floor), 8000);
    assert_near(trial.result("/bodies/floor/force/0").unwrap(), 4.0 * 0.01 * (0.05_f64 / 9.7).sqrt(), 1e-3);
}

#[test]
fn what_its_collision_cannot_do_is_refused() {
    assert_refused([
        (fluid("0.1 - shear_rate"), "apparent_viscosity", "is -"),
        (fluid("sqrt(shear_rate - 0.01)"), "apparent_viscosity", "NaN"),
        (fluid("1e-4/shear_rate^1.5"), "apparent_viscosity", "falls"),
        (fluid("0.1").collision(Collision::Bgk), "collision", "TRT"),
        (fluid("0.1").smagorinsky(0.1), "smagorinsky", "eddy viscosity"),
        (fluid("0.1").temperature(1e-4), "temperature", "noise"),
        (fluid("0.1").storage(Storage::F16), "storage", "16 bits"),
    ]);
    for refusal in [
        FluidPlan::new(&fluid("0.1*x"), &Context::default()),
        FluidPlan::immersing(&fluid("0.1"), &Context::default(), false),
    ] {
        assert_eq!(refusal.err().unwrap().key(), Some("fluid.apparent_viscosity"));
    }
}
