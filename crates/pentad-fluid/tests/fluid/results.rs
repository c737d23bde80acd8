//! Time averages, derived fields, extracts and the flux through planes.

use crate::{assert_all_pass, assert_near, cpu, run, scene};
use pentad_core::Result;
use pentad_core::array::{ArrayInfo, Source};
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::grid::Region;
use pentad_core::solver::{Context, Restart};
use pentad_fluid::settings::DerivedField::{QCriterion, Vorticity};
use pentad_fluid::settings::Lattice::{D2Q9, D3Q19, D3Q27};
use pentad_fluid::settings::{
    Average, Body, Boundary, Extract, Face, Fluid, Initial, Motion, Plane, Shape, Storage,
};
use pentad_fluid::validation::{Trial, averages, derived, largest};

const AVERAGED: [&str; 3] = ["velocity_mean", "pressure_mean", "reynolds_stress"];

#[derive(Clone, PartialEq)]
struct Checkpoint(Vec<(ArrayInfo, Vec<f64>)>);

impl Checkpoint {
    fn of(trial: &mut Trial) -> Self {
        let arrays = trial.solver.contents().checkpoint.into_iter();
        Self(arrays.map(|info| (info.clone(), trial.array(&info.name).unwrap())).collect())
    }
}

impl Source for Checkpoint {
    fn info(&self, name: &str) -> Option<ArrayInfo> {
        self.0.iter().map(|array| array.0.clone()).find(|info| info.name == name)
    }

    fn read(&mut self, name: &str, offset: u64, values: &mut [f64]) -> Result<()> {
        let (_, stored) = self.0.iter().find(|array| array.0.name == name).unwrap();
        values.copy_from_slice(&stored[offset as usize..][..values.len()]);
        Ok(())
    }
}

fn assert_averages_resume(backend: &pentad_core::backend::Backend, count: usize) {
    let fluid = scene("D3Q19 moving f32").average(Average::new().start(3).every(2));
    let (mut first, mut whole) = (run(&fluid, 81), run(&fluid, 150));
    let (stored, observers) = (Checkpoint::of(&mut first), first.solver.observers());
    let ends = on_thread_ranks(count, |ranks| {
        let mut trial = Trial::start(backend, &fluid, &Context::default(), ranks).unwrap();
        trial
            .solver
            .restore(&mut stored.clone(), Restart::Resume { step: 81, observers: &observers })
            .unwrap();
        trial.solver.advance(69).unwrap();
        (Checkpoint::of(&mut trial), AVERAGED.map(|name| trial.array(name).unwrap()))
    });
    assert_eq!((stored.0.len(), whole.result("/average/samples").unwrap()), (3, 74.0));
    assert!(ends[0] == (Checkpoint::of(&mut whole), AVERAGED.map(|name| whole.array(name).unwrap())));
}

#[test]
fn one_ranks_averages_go_on_under_four() {
    assert_averages_resume(&cpu(), 4);
}

#[test]
fn a_new_run_begins_its_averages_again() {
    let fluid = scene("D2Q9 porous f64").average(Average::new().every(1));
    let (mut old, mut new) = (run(&fluid, 40), run(&fluid, 35));
    let (observers, physics) = (&old.solver.observers(), &serde_json::Value::Null);
    new.solver.restore(&mut Checkpoint::of(&mut old), Restart::Anew { observers, physics }).unwrap();
    assert!(new.array("velocity_mean").unwrap().iter().any(|value| value.is_nan()));
    new.solver.advance(1).unwrap();
    assert_eq!(new.array("velocity_mean").unwrap(), new.array("velocity").unwrap());
    assert_eq!(largest(new.array("reynolds_stress").unwrap()), 0.0);
}

#[test]
fn the_stress_of_thermal_motion_is_the_temperature() {
    let fluid =
        Fluid::new(D3Q19, [8; 3]).omega(1.0).temperature(1e-4).average(Average::new().start(200).every(5));
    let stress = run(&fluid, 3000).array("reynolds_stress").unwrap();
    let mean = |component: usize| stress.iter().skip(component).step_by(6).sum::<f64>() / 512.0;
    // 287,000 samples of each component give an error of 0.3%.
    (0..3).for_each(|component| assert_near(mean(component), 1e-4, 0.015));
    assert!((3..6).all(|component| mean(component).abs() < 1e-6));
}

#[test]
fn the_mean_pressure_includes_the_one_at_rest() {
    let water = Fluid::new(D2Q9, [4, 10]).size([0.4, 1.0]).density(1000.0).viscosity(0.01).omega(1.0);
    let water =
        water.force([0.0, -9810.0]).reference_pressure(101_325.0).boundary(Boundary::new().y(Face::WALL));
    let line = Extract::new().x(0.1).fields(["pressure_mean", "pressure"]);
    let mut trial = run(&water.average(Average::new().every(2)).extract("line", line), 10);
    for name in ["line.pressure_mean", "line.pressure"] {
        assert_near(trial.array(name).unwrap()[1], 101_325.0 + 9810.0 * 0.35, 1e-12);
    }
    assert_near(trial.array("pressure_mean").unwrap()[4], 101_325.0 + 9810.0 * 0.35, 1e-12);
}

#[test]
fn extracts_are_parts_of_the_whole_fields() {
    let names = ["density", "pressure", "velocity", "vorticity", "q_criterion", "solid"];
    let names = Vec::from_iter(names.into_iter().chain(AVERAGED));
    let extracts = [
        ("slice", Extract::new().x(33.0), [33, 0, 0], 1, [1, 19, 23], vec![23, 19]),
        ("line", Extract::new().x(70.0).z(10.9).stride(2), [69, 0, 10], 2, [1, 10, 1], vec![10]),
        ("coarse", Extract::new().stride(3), [1, 1, 1], 3, [23, 6, 8], vec![8, 6, 23]),
        (
            "box",
            Extract::new().min([20.5, -3.0, 4.6]).max([40.4, 6.5, 99.0]),
            [20, 0, 5],
            1,
            [20, 7, 18],
            vec![18, 7, 20],
        ),
    ];
    let fluid =
        scene("D3Q19 channel f32").derived_fields([Vorticity, QCriterion]).average(Average::new().every(2));
    let fluid = extracts
        .iter()
        .fold(fluid, |fluid, entry| fluid.extract(entry.0, entry.1.clone().fields(names.clone())));
    let (mut trial, grid) = (run(&fluid, 9), Region::whole([70, 19, 23]));
    for (extract, _, first, stride, count, shape) in extracts {
        for name in &names {
            let (whole, own) = (trial.array(name).unwrap(), format!("{extract}.{name}"));
            let each = whole.len() / grid.cells();
            let cells =
                Region::whole(count).iter().map(|cell| [0, 1, 2].map(|a| first[a] + stride * cell[a]));
            let expected =
                Vec::from_iter(cells.flat_map(|cell| whole[grid.index(cell) * each..][..each].to_vec()));
            assert!(trial.array(&own).unwrap() == expected, "{own}");
            assert!(trial.solver.contents().find(&own).unwrap().shape.starts_with(&shape), "{own}");
        }
        assert_eq!(trial.result(&format!("/extracts/{extract}/first/0")).unwrap(), first[0] as f64 + 0.5);
    }
}

#[test]
fn an_extract_takes_the_temperature_too() {
    let text = "lattice = 'D2Q9'\ncells = [14, 11]\nviscosity = 0.05\nheat = { diffusivity = 0.05, initial = 'x + 100*y' }\n\
                extracts.part = { min = [3, 0], stride = 3, fields = ['temperature'] }";
    let fluid: Fluid = toml::from_str(text).unwrap();
    let parts = on_thread_ranks(2, |ranks| {
        Trial::start(&cpu(), &fluid, &Context::default(), ranks).unwrap().array("part.temperature").unwrap()
    });
    let expected = Region::whole([4, 4, 1]).iter().map(|[i, j, _]| (3 * i + 300 * j) as f64 + 154.5);
    assert!(
        parts[0].len() == 16 && largest(parts[0].iter().zip(expected).map(|(a, b)| a - b)) < 1e-3,
        "{parts:?}"
    );
}

#[test]
fn the_vorticity_is_right_beside_a_sliding_face() {
    let faces = Boundary::new().z_min(Face::WALL).z_max(Face::moving_wall([0.02, -0.01, 0.0]));
    let fluid = Fluid::new(D3Q27, [2, 3, 5]).viscosity(0.3).boundary(faces).storage(Storage::F64);
    let mut trial = run(&fluid.derived_fields([Vorticity, QCriterion]), 1000);
    let vorticity = trial.array("vorticity").unwrap();
    assert!(largest(vorticity.iter().zip([0.002, 0.004, 0.0].iter().cycle()).map(|(a, b)| a - b)) < 1e-6);
    assert!(largest(trial.array("q_criterion").unwrap()) < 1e-12);
}

#[test]
fn every_section_of_a_steady_flow_passes_the_inflow() {
    let faces =
        Boundary::new().all(Face::WALL).x_min(Face::velocity([0.01, 0.0, 0.0])).x_max(Face::pressure(0.0));
    let fluid = Fluid::new(D3Q19, [20, 10, 6]).viscosity(0.2).boundary(faces).storage(Storage::F64);
    let fluid = fluid
        .body("wall", Shape::Box { min: vec![6.0, 4.0, -1.0], max: vec![15.0, 7.0, 7.0] })
        .plane("straight", Plane::new([3.5, 5.0, 3.0], [2.0, 0.0, 0.0]))
        .plane("oblique", Plane::new([9.3, 5.0, 3.0], [-1.0, 0.7, 0.4]))
        .plane("wide", Plane::new([10.0, 1.0, 3.0], [1.0, 0.0, 0.0]).radius(5.0))
        .plane("narrow", Plane::new([10.0, 10.0, 3.0], [1.0, 0.0, 0.0]).radius(5.0));
    let mut trial = run(&fluid, 6000);
    let [straight, oblique, wide, narrow] = ["straight", "oblique", "wide", "narrow"]
        .map(|name| trial.result(&format!("/planes/{name}/flux")).unwrap());
    [straight, -oblique, wide + narrow].into_iter().for_each(|flux| assert_near(flux, 0.6, 1e-6));
    assert!(wide > narrow && narrow > 0.1, "{wide} {narrow}");
}

#[test]
fn a_uniform_stream_has_its_flux_between_faces_of_any_kind() {
    let stream = [0.03, 0.0, 0.0];
    for side in [Face::Periodic, Face::Slip, Face::Outflow, Face::moving_wall(stream), Face::velocity(stream)]
    {
        let fluid = Fluid::new(D3Q27, [6, 5, 4])
            .viscosity(0.1)
            .storage(Storage::F64)
            .boundary(Boundary::new().y(side.clone()));
        let fluid = fluid.initial(Initial::new().density(1.0).velocity(stream));
        let flux = run(&fluid.plane("p", Plane::new([3.0, 1.0, 1.0], [1.0, 0.0, 0.0])), 0)
            .result("/planes/p/flux")
            .unwrap();
        assert!((flux - 0.6).abs() < 1e-12, "{side:?}: {flux}");
    }
}

#[test]
fn a_belt_between_cells_carries_the_fluid_up_to_its_wall() {
    let belt = Body::new(Shape::Expression("y < 2.3".into())).motion(Motion::new().velocity([0.03, 0.0]));
    let fluid =
        Fluid::new(D2Q9, [5, 9]).viscosity(0.1).storage(Storage::F64).boundary(Boundary::new().y(Face::Slip));
    let fluid = fluid.body("belt", belt).initial(Initial::new().density(1.0).velocity([0.03, 0.0]));
    let mut trial = run(&fluid.plane("p", Plane::new([2.2, 4.0], [1.0, 0.0])), 5);
    assert_near(trial.result("/planes/p/flux").unwrap(), 0.03 * 6.7, 1e-6);
}

#[test]
fn a_plane_of_many_boxes_counts_each_link_once() {
    let fluid = Fluid::new(D2Q9, [300, 200])
        .viscosity(0.1)
        .storage(Storage::F64)
        .boundary(Boundary::new().y(Face::Slip));
    let fluid = fluid.initial(Initial::new().density(1.0).velocity([0.03, 0.0]));
    let fluid = fluid.plane("p", Plane::new([150.0, 100.0], [1.0, 0.9]));
    let mut trial = Trial::start(&cpu(), &fluid, &Context::default(), Communicator::default()).unwrap();
    assert_near(trial.result("/planes/p/flux").unwrap(), 6.0, 1e-12);
}

#[pentad_emulator::test]
fn a_gpu_averages_as_the_cpu_does() {
    for name in ["D2Q9 force field f16", "D2Q9 porous f64", "D3Q19 moving f32", "D3Q19 timed force field f32"]
    {
        assert_all_pass(averages::compare_scenes(&pentad_emulator::backend(), name).unwrap());
    }
    assert_averages_resume(&pentad_emulator::backend(), 1);
}

#[pentad_emulator::test]
fn a_gpu_gives_the_derived_results_of_the_cpu() {
    assert_all_pass(derived::compare_scenes(&pentad_emulator::backend(), "D3Q19 moving f32").unwrap());
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_kernels_of_the_averages() {
    for name in ["D2Q9 force field f16", "D3Q19 moving f32"] {
        assert_all_pass(averages::compare_scenes(&pentad_emulator::backend_with_nvrtc(), name).unwrap());
    }
}
