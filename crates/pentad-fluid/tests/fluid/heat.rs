//! The temperature: its stored state, its defaults, and what is refused or withheld.

use crate::{assert_near, assert_refused, cpu, run};
use pentad_core::Result;
use pentad_core::array::{ArrayInfo, Elements, Source};
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::solver::{Context, Given, Length, Restart};
use pentad_fluid::FluidPlan;
use pentad_fluid::settings::Lattice::D2Q9;
use pentad_fluid::settings::{
    Body, Boundary, Face, Fluid, Heat, HeatBoundary, HeatCondition, Initial, Motion, Shape, Storage,
};
use pentad_fluid::validation::{Trial, heat_kernels, largest};
use serde_json::Value as Json;

#[derive(Clone)]
struct Checkpoint(Vec<(ArrayInfo, Vec<f64>)>);

impl Checkpoint {
    fn of(trial: &mut Trial) -> (Self, Json) {
        let arrays = trial
            .solver
            .contents()
            .checkpoint
            .into_iter()
            .map(|info| (info.clone(), trial.array(&info.name).unwrap()));
        (Self(arrays.collect()), serde_json::from_str(&trial.solver.observers().to_string()).unwrap())
    }
}

impl Source for Checkpoint {
    fn info(&self, name: &str) -> Option<ArrayInfo> {
        self.0.iter().find(|(info, _)| info.name == name).map(|(info, _)| info.clone())
    }

    fn read(&mut self, name: &str, offset: u64, values: &mut [f64]) -> Result<()> {
        let (_, stored) = self.0.iter().find(|(info, _)| info.name == name).unwrap();
        values.copy_from_slice(&stored[offset as usize..][..values.len()]);
        Ok(())
    }
}

fn start(fluid: &Fluid, ranks: Communicator) -> Trial {
    Trial::start(&cpu(), fluid, &Context::default(), ranks).unwrap()
}

fn state(trial: &mut Trial) -> Vec<f64> {
    ["temperature", "heat", "populations"].map(|name| trial.array(name).unwrap()).concat()
}

fn slab(cells: usize, heat: Heat) -> Fluid {
    Fluid::new(D2Q9, [4, cells]).viscosity(0.1).boundary(Boundary::new().y(Face::WALL)).heat(heat)
}

fn between(low: f64, high: f64) -> HeatBoundary {
    HeatBoundary::new().y_min(HeatCondition::value(low)).y_max(HeatCondition::value(high))
}

#[test]
fn a_restart_between_two_of_its_steps_is_invisible_on_any_ranks() {
    for (name, fluid) in heat_kernels::scenes() {
        let fluid = fluid.measure_every(4);
        let (mut first, mut whole) = (run(&fluid, 13), run(&fluid, 30));
        let (observed, (stored, observers)) = (first.solver.observe().unwrap(), Checkpoint::of(&mut first));
        let resume = |ranks| {
            let mut trial = start(&fluid, ranks);
            trial
                .solver
                .restore(&mut stored.clone(), Restart::Resume { step: 13, observers: &observers })
                .unwrap();
            let observed = trial.solver.observe().unwrap();
            trial.solver.advance(17).unwrap();
            (observed, state(&mut trial), trial.solver.report().unwrap().results)
        };
        assert!(
            resume(Communicator::default())
                == (observed, state(&mut whole), whole.solver.report().unwrap().results),
            "{name}"
        );
        assert!(on_thread_ranks(3, resume)[2].1 == state(&mut whole), "{name}");
    }
}

#[test]
fn looking_at_every_step_changes_nothing() {
    let (_, fluid) = heat_kernels::scenes().remove(0);
    let mut watched = run(&fluid, 0);
    for _ in 0..29 {
        watched.solver.observe().unwrap();
        watched.solver.advance(1).unwrap();
    }
    assert!(state(&mut watched) == state(&mut run(&fluid, 29)));
}

#[test]
fn a_new_run_takes_a_stored_temperature_at_its_own_reference_or_else_its_initial_one() {
    let heat = Heat::new(0.1).initial("300 + y").boundary(between(300.0, 290.0));
    let anew = |from: &mut Trial| {
        let ((mut stored, observers), mut trial) =
            (Checkpoint::of(from), run(&slab(8, heat.clone().reference(280.0)), 0));
        trial
            .solver
            .restore(&mut stored, Restart::Anew { observers: &observers, physics: &Json::Null })
            .unwrap();
        trial.array("temperature").unwrap()
    };
    let mut old = run(&slab(8, heat.clone()), 48);
    assert!(largest(anew(&mut old).iter().zip(old.array("temperature").unwrap()).map(|(a, b)| a - b)) < 1e-5);
    assert_eq!(anew(&mut run(&Fluid::new(D2Q9, [4, 8]).viscosity(0.1), 5))[4], 301.5);
}

#[test]
fn a_written_temperature_is_read_back_and_goes_on_from_its_step() {
    let mut trial = run(&slab(4, Heat::new(0.0).initial(20.0).source(0.5).step_every(12)), 7);
    let values = Vec::from_iter((0..16).map(f64::from));
    trial.solver.write("temperature", Given::Host(Elements::F64(&values))).unwrap();
    assert_eq!(trial.array("temperature").unwrap(), values);
    trial.solver.advance(10).unwrap();
    assert_near(trial.result("/heat/mean_temperature").unwrap(), 7.5 + 5.0, 1e-6);
}

#[test]
fn single_precision_keeps_changes_below_its_last_digit() {
    let fluid = slab(2, Heat::new(0.01).initial(1.0).reference(0.0).source(1e-9));
    assert_near(run(&fluid, 20_000).result("/heat/mean_temperature").unwrap() - 1.0, 2e-5, 0.01);
}

#[test]
fn a_run_is_steady_only_once_its_temperature_is() {
    for buoyancy in [0.0, 1e-5] {
        let heat = Heat::new(0.01).buoyancy([0.0, buoyancy]).boundary(between(0.0, 1.0));
        let mut trial =
            Trial::run(&cpu(), &slab(16, heat).probe("p", [2.0, 4.0]), Length::Steps(1_000_000), Some(1e-4))
                .unwrap();
        assert!(trial.solver.is_steady(), "{buoyancy}");
        assert_near(trial.result("/heat/flux/y_max_mean").unwrap(), 0.01 / 16.0, 1e-3);
        assert_near(trial.result("/probes/p/temperature").unwrap(), 0.25, 1e-3);
    }
}

#[test]
fn an_inlet_brings_the_initial_temperature_unless_it_has_its_own() {
    let stream = |heat: Heat| {
        let faces = Boundary::new().x_min(Face::velocity([0.05, 0.0])).x_max(Face::Outflow);
        let fluid = Fluid::new(D2Q9, [20, 3])
            .viscosity(0.01)
            .boundary(faces)
            .initial(Initial::new().velocity([0.05, 0.0]));
        run(&fluid.heat(heat.initial(5.0).source(1e-3)), 2400)
    };
    for (inlet, heat) in [
        (5.0, Heat::new(0.0)),
        (7.0, Heat::new(0.0).boundary(HeatBoundary::new().x_min(HeatCondition::value(7.0)))),
    ] {
        let mut trial = stream(heat);
        assert_near(trial.result("/heat/temperature/x_max").unwrap(), inlet + 1e-3 * 20.0 / 0.05, 1e-5);
        let [into, out] = ["x_min", "x_max"].map(|face| trial.result(&format!("/heat/rate/{face}")).unwrap());
        assert_near(into + out, -1e-3 * 60.0, 1e-4);
    }
}

#[test]
fn a_wall_whose_layer_is_not_resolved_has_no_flux() {
    let mut trial = run(&slab(16, Heat::new(1e-5).boundary(between(1.0, 0.0))), 480);
    assert!(
        trial.result("/heat/flux/y_min").unwrap().is_nan()
            && trial.result("/heat/flux/y_min_mean").unwrap().is_nan()
    );
    let warnings = trial.solver.report().unwrap().notices.warnings;
    assert!(warnings.iter().any(|warning| warning.message.contains("no heat flux of y_min")), "{warnings:?}");
}

#[test]
fn a_turning_rod_has_its_flux_only_while_its_wall_does_not_mix() {
    let rate = |diffusivity: f64| {
        let rod = Body::new(Shape::circle([16.2, 15.9], 7.0)).motion(Motion::new().angular_velocity(0.005));
        let heat = Heat::new(diffusivity)
            .body("rod", HeatCondition::value(1.0))
            .body("cup", HeatCondition::value(0.0));
        let cup = Shape::Expression("hypot(x - 16.2, y - 15.9) > 14".into());
        let fluid = Fluid::new(D2Q9, [32; 2]).viscosity(0.1).body("rod", rod).body("cup", cup).heat(heat);
        run(&fluid, 6000).result("/heat/bodies/rod/rate").unwrap() / diffusivity
    };
    assert_near(rate(0.05), std::f64::consts::TAU / 2f64.ln(), 0.02);
    assert!(rate(0.005).is_nan());
}

#[test]
fn bad_settings_name_their_key_and_their_cure() {
    let heat = || Heat::new(0.1).boundary(between(1.0, 0.0));
    let (lifted, hot) = (|| heat().buoyancy([0.0, 1e-4]), || HeatCondition::value(1.0));
    assert_refused([
        (slab(8, Heat::new(-1.0)), "heat.diffusivity", "0 or more"),
        (slab(8, Heat::new(1e3)), "heat.diffusivity", "limit"),
        (slab(8, Heat::new(0.0).boundary(between(1.0, 0.0))), "heat.boundary.y_min", "diffusivity is 0"),
        (slab(8, heat().boundary(HeatBoundary::new().x_min(hot()))), "heat.boundary.x_min", "periodic"),
        (slab(8, heat().boundary(HeatBoundary::new().z(hot()))), "heat.boundary.z", "no z axis"),
        (
            slab(8, heat().body("ball", hot())).body("disc", Shape::circle([2.0, 4.0], 1.2)),
            "heat.bodies.ball",
            "no body",
        ),
        (slab(8, heat().buoyancy([0.0, 1.0, 0.0])), "heat.buoyancy", "2 dimensions"),
        (slab(8, heat().buoyancy([0.0, 1.0])), "heat.buoyancy", "free-fall"),
        (slab(8, heat().step_every(13)), "heat.step_every", "from 1 to 12"),
        (slab(8, heat().initial("sqrt(y - 3)")), "heat.initial", "finite"),
        (slab(8, heat().source("sqrt(500 - t)")), "heat.source", "finite"),
        (slab(8, heat().specific_heat(0.0)), "heat.specific_heat", "above 0"),
        (slab(8, heat()).temperature(1e-4), "heat", "fluid.temperature"),
        (slab(8, lifted()).storage(Storage::F16), "storage", "buoyancy"),
        (slab(8, lifted()).force(["0", "1e-6*sin(t)"]), "force.1", "same axis"),
    ]);
    let immersed = FluidPlan::immersing(&slab(8, heat()), &Context::default(), false);
    assert_eq!(immersed.err().unwrap().key(), Some("fluid.heat"));
}
