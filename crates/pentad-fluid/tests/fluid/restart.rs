//! Stored states.

use crate::{assert_near, cpu, run, scene};
use pentad_core::Result;
use pentad_core::array::{ArrayInfo, Source};
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::solver::{Context, Restart};
use pentad_fluid::settings::{Boundary, Face, Fluid, Lattice};
use pentad_fluid::validation::{Trial, scenes};

#[derive(Clone)]
struct Stored(ArrayInfo, Vec<f64>);

impl Stored {
    fn of(trial: &mut Trial) -> Self {
        Self(trial.solver.contents().checkpoint.remove(0), trial.array("populations").unwrap())
    }
}

impl Source for Stored {
    fn info(&self, name: &str) -> Option<ArrayInfo> {
        (name == self.0.name).then(|| self.0.clone())
    }

    fn read(&mut self, _: &str, offset: u64, values: &mut [f64]) -> Result<()> {
        values.copy_from_slice(&self.1[offset as usize..][..values.len()]);
        Ok(())
    }
}

fn start(fluid: &Fluid, ranks: Communicator) -> Trial {
    Trial::start(&cpu(), fluid, &Context::default(), ranks).unwrap()
}

#[test]
fn a_restart_is_invisible_in_every_scene() {
    for (name, fluid) in scenes::all() {
        let fluid = fluid.measure_every(4);
        let (mut first, mut whole, mut second) =
            (run(&fluid, 13), run(&fluid, 30), start(&fluid, Communicator::default()));
        let observers = serde_json::from_str(&first.solver.observers().to_string()).unwrap();
        second
            .solver
            .restore(&mut Stored::of(&mut first), Restart::Resume { step: 13, observers: &observers })
            .unwrap();
        assert_eq!(second.solver.observe().unwrap(), first.solver.observe().unwrap(), "{name}");
        second.solver.advance(17).unwrap();
        assert!(Stored::of(&mut second).1 == Stored::of(&mut whole).1, "{name}");
        assert_eq!(second.solver.report().unwrap().results, whole.solver.report().unwrap().results, "{name}");
    }
}

#[test]
fn one_ranks_state_goes_on_under_four() {
    let fluid = scene("D3Q19 channel f32");
    let mut first = run(&fluid, 9);
    let (stored, observers) = (Stored::of(&mut first), first.solver.observers());
    let ends = on_thread_ranks(4, |ranks| {
        let mut trial = start(&fluid, ranks);
        trial
            .solver
            .restore(&mut stored.clone(), Restart::Resume { step: 9, observers: &observers })
            .unwrap();
        trial.solver.advance(10).unwrap();
        trial.array("pressure").unwrap()
    });
    assert!(ends[3] == run(&fluid, 19).array("pressure").unwrap());
}

#[test]
fn a_new_run_with_another_time_step_keeps_the_physical_flow() {
    let lid = Boundary::new().all(Face::WALL).y_max(Face::moving_wall([1.0, 0.0]));
    let cavity = Fluid::new(Lattice::D2Q9, [24; 2])
        .size([1.0; 2])
        .viscosity(0.02)
        .boundary(lid)
        .probe("p", [0.8, 0.8]);
    let (mut old, mut new) =
        (run(&cavity.clone().mach(0.2), 2000), start(&cavity.mach(0.05), Communicator::default()));
    let observers = old.solver.observers();
    new.solver
        .restore(
            &mut Stored::of(&mut old),
            Restart::Anew { observers: &observers, physics: &serde_json::Value::Null },
        )
        .unwrap();
    for path in ["/probes/p/velocity/1", "/probes/p/pressure"] {
        assert_near(new.result(path).unwrap(), old.result(path).unwrap(), 1e-5);
    }
}

#[test]
fn a_state_of_another_grid_is_refused() {
    let mut stored = Stored::of(&mut run(&scene("D2Q9 porous f64"), 0));
    let mut other = run(&scene("D2Q9 periodic f32"), 0);
    let error = other
        .solver
        .restore(
            &mut stored,
            Restart::Anew { observers: &serde_json::Value::Null, physics: &serde_json::Value::Null },
        )
        .unwrap_err();
    assert!(error.to_string().contains("[41, 134, 9], but the stored ones have [37, 67, 9]"), "{error}");
}
