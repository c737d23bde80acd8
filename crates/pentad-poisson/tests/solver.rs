//! The solver on the CPU and on the emulated GPU, and the plan that solves many times.

#[path = "../../pentad-core/tests/counting/mod.rs"]
mod counting;

use pentad_core::backend::{Backend, Device};
use pentad_core::catalog::Comparison;
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::solver::{Context, Precision};
use pentad_poisson::Plan;
use pentad_poisson::settings::{Boundary, Centering, Charges, Face, Kernel, Poisson, Spacing};
use pentad_poisson::validation::{self, Trial, discrete, results};

fn cpu(threads: usize) -> Backend {
    Backend::open(Device::Cpu, Some(threads)).unwrap()
}

#[track_caller]
fn assert_all_pass(comparisons: Vec<Comparison>) {
    assert!(!comparisons.is_empty());
    let failed: Vec<_> = comparisons.iter().filter(|comparison| !comparison.passes()).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

#[test]
fn every_simd_level_solves_awkward_sizes() {
    for level in cpu(1).cpu.levels() {
        assert_all_pass(discrete::sizes(&Backend { cpu: level, ..cpu(1) }).unwrap());
    }
}

/// Whole groups of columns take another way than the rest, and a level's lanes decide which columns those are.
#[test]
fn every_simd_level_solves_whole_and_partial_groups_with_each_first_radix() {
    let sizes: &[[usize; 3]] = &[[45, 14, 10], [46, 5, 7], [33, 8, 3], [36, 2, 64], [41, 32, 49]];
    let faces = ["pp pp pp", "oo oo oo", "vg pp pp", "pp gv pp", "pp pp vv", "pp oo pp"];
    let grids: Vec<discrete::Size> = sizes
        .iter()
        .flat_map(|cells| faces.map(|faces| (&cells[..], faces, Centering::Cell, Precision::F64)))
        .collect();
    for level in cpu(1).cpu.levels() {
        assert_all_pass(discrete::on_sizes(&Backend { cpu: level, ..cpu(1) }, &grids).unwrap());
    }
}

#[test]
fn threads_do_not_change_a_bit() {
    let scene = discrete::scene(&[40, 37, 19], "gg vg pp", Centering::Cell);
    let [one, three] =
        [1, 3].map(|threads| Trial::new(&cpu(threads), &scene).unwrap().array("potential").unwrap());
    assert_eq!(one, three);
}

#[test]
fn equal_parts_are_transposed_in_place() {
    let faces = ["pp pp pp", "vg gg gv", "oo oo oo", "pp pp oo", "oo pp pp", "pp oo pp"];
    for (faces, split) in
        faces.iter().flat_map(|faces| [[1, 1, 2], [1, 1, 3], [1, 2, 3]].map(|split| (faces, split)))
    {
        for (cells, kernel) in
            [([7, 6, 6], Kernel::Fd2), ([7, 6, 12], Kernel::Spectral), ([20, 12, 6], Kernel::Spectral)]
        {
            let scene = discrete::scene(&cells, faces, Centering::Cell).kernel(kernel);
            assert_all_pass(vec![discrete::on_ranks(&cpu(1), faces, &scene, &split).unwrap()]);
        }
    }
}

/// Whether ranks on CPUs send less than half of what they would on GPUs, which never sweep.
fn is_swept(scene: &Poisson, ranks: usize) -> bool {
    let plan = pentad_poisson::plan(scene, &Default::default()).unwrap();
    let [on_gpus, on_cpus] = [true, false].map(|on_gpu| plan.split(on_gpu, ranks).unwrap().bytes_per_step);
    on_cpus < 0.5 * on_gpus
}

#[test]
fn sweeps_along_z_give_the_transform_s_result_between_any_walls() {
    let all = ["pp", "vv", "gg", "vg", "gv"];
    for (index, faces) in
        all.iter().flat_map(|z| all.map(|x| format!("{x} {} {z}", all[usize::from(x != "pp")]))).enumerate()
    {
        for centering in [Centering::Cell, Centering::Node] {
            let scene = discrete::scene(&[5 + index % 2, 7, 23 + index], &faces, centering);
            let scene = match index % 3 {
                0 => scene.screening_length([0.3, 1e4][index % 2]),
                _ => scene,
            };
            assert!(is_swept(&scene, 2));
            let splits = [[1, 1, 2], [1, 1, 5], [1, 2, 3]];
            assert_all_pass(
                splits.map(|split| discrete::on_ranks(&cpu(2), &faces, &scene, &split).unwrap()).into(),
            );
        }
    }
}

#[test]
fn sweeps_keep_their_digits_on_slow_and_on_fast_decays() {
    for (cells, spacing, swept) in [
        ([700, 3, 1200], [1.0, 1.0, 1.0], true),
        ([6, 5, 4000], [900.0, 1000.0, 1.0], true),
        ([150, 140, 300], [1.0, 1.0, 1.0], true),
        ([6, 5, 300], [1.0, 1.0, 3000.0], true),
        ([6, 5, 40], [1000.0, 1000.0, 1.0], false),
    ] {
        for faces in ["pp pp pp", "gg pp vv", "vg pp pp"] {
            let scene =
                discrete::scene(&cells, faces, Centering::Cell).spacing(Spacing::Each(spacing.into()));
            assert_eq!(is_swept(&scene, 3), swept);
            for (precision, allowed) in [(Precision::F64, 1e-14), (Precision::F32, 3e-6)] {
                let context = Context { precision: Some(precision), ..Context::default() };
                let potential = |ranks| {
                    Trial::in_context(&cpu(1), &scene, &context, ranks).unwrap().array("potential").unwrap()
                };
                let apart = validation::distance([
                    &on_thread_ranks(3, potential)[0],
                    &potential(Communicator::default()),
                ]);
                assert!(apart < allowed, "{cells:?} {faces} {precision:?}: {apart}");
            }
        }
    }
}

#[pentad_emulator::test]
fn the_gpu_kernels_solve_awkward_sizes() {
    assert_all_pass(discrete::sizes(&pentad_emulator::backend()).unwrap());
}

#[pentad_emulator::test]
fn the_gpu_kernel_that_joins_two_passes_solves() {
    let size = (&[128, 128, 210][..], "pp pp pp", Centering::Cell, Precision::F64);
    assert_all_pass(discrete::on_sizes(&pentad_emulator::backend(), &[size]).unwrap());
}

#[pentad_emulator::test]
fn slabs_and_pencils_on_gpus_give_the_result_of_one_rank() {
    let scene = discrete::scene(&[6, 7], "oo pp", Centering::Cell).kernel(Kernel::Spectral);
    assert_all_pass(vec![discrete::on_ranks(&pentad_emulator::backend(), "strip", &scene, &[1, 3]).unwrap()]);
    let scene = discrete::scene(&[4, 4, 4], "pp oo pp", Centering::Cell);
    assert_all_pass(vec![
        discrete::on_ranks(&pentad_emulator::backend(), "slab", &scene, &[1, 2, 2]).unwrap(),
    ]);
}

#[pentad_emulator::test]
fn sources_and_results_are_the_host_s_point_by_point() {
    for backend in [cpu(2), pentad_emulator::backend()] {
        assert_all_pass(results::pointwise(&backend).unwrap());
    }
}

#[pentad_emulator::test]
fn a_gpu_gives_the_cpu_s_energy_and_spectral_field() {
    let charges = Charges::new().points([vec![0.2, 1.0, 2.9, 1.0], vec![3.0, 5.2, 2.5, -2.0]]);
    let mixed = discrete::scene(&[9, 10, 7], "gg pp vv", Centering::Cell).charges(charges);
    let mixed = mixed.boundary(Boundary::new().z(Face::value("sin(2*pi*j/10)")));
    let spectral = mixed.clone().source("sin(2*pi*j/10) * sin(pi*(k + 0.5)/7)").kernel(Kernel::Spectral);
    for scene in [mixed, spectral] {
        let [on_gpu, on_cpu] = [pentad_emulator::backend(), cpu(1)].map(|backend| {
            let mut trial = Trial::new(&backend, &scene).unwrap();
            [trial.array("field").unwrap(), vec![trial.result("energy").unwrap()]]
        });
        for (found, expected) in on_gpu.iter().zip(&on_cpu) {
            assert!(validation::distance([found, expected]) < 1e-13);
        }
    }
}

#[pentad_emulator::test]
fn a_gpu_s_arrays_stay_there_until_they_are_read() {
    let scene = Poisson::new([72, 64, 64]).charges(Charges::new().points([vec![3.0, 4.0, 5.0, 1.0]]));
    let (backend, log) = pentad_emulator::backend_with_log();
    let mut trial = Trial::new(&backend, &scene).unwrap();
    assert!(trial.result("backward_error").unwrap() < 1e-15);
    trial.sections().unwrap();
    let copied = log.lock().unwrap().copied_bytes;
    assert!(copied < 72 * 64 * 64 * size_of::<f64>() / 3, "{copied}");

    // The field has more than one piece.
    let expected = Trial::new(&cpu(1), &scene).unwrap().array("field").unwrap();
    assert!(validation::distance([&trial.array("field").unwrap(), &expected]) < 1e-12);
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_kernels_for_old_and_new_cards() {
    let sizes = [(&[15_000, 3][..], "gv pp", Centering::Cell, Precision::F64)];
    assert_all_pass(discrete::on_sizes(&pentad_emulator::backend_with_nvrtc(), &sizes).unwrap());
    assert_all_pass(results::pointwise(&pentad_emulator::backend_with_nvrtc()).unwrap());
}

#[pentad_emulator::test]
fn a_plan_takes_new_sources_and_walls_without_allocating() {
    let plates = Poisson::new([6, 8]).size([1.0, 2.0]).boundary(Boundary::new().y(Face::value(0)));
    for (backend, kernel) in
        [(cpu(1), Kernel::Fd2), (cpu(1), Kernel::Spectral), (pentad_emulator::backend(), Kernel::Fd2)]
    {
        let mut plan = Plan::<f64>::on(&plates.clone().kernel(kernel), &backend).unwrap();
        let (mut source, mut potential) = (plan.array().unwrap(), plan.array().unwrap());
        for (density, voltage) in [(5.0, 1.0), (0.0, 4.0)] {
            let before = counting::allocations();
            source.write(0, &[density; 48]).unwrap();
            plan.wall(1, 1).unwrap().write(0, &[voltage; 6]).unwrap();
            plan.solve(&source, &mut potential).unwrap();
            // The emulator allocates for its own threads.
            assert!(backend.gpu.is_some() || counting::allocations() == before);
        }
        for (index, value) in potential.to_vec().unwrap().into_iter().enumerate() {
            assert!((value - ((index / 6) as f64 + 0.5) / 2.0).abs() < 1e-14, "{value} at {index}");
        }
        assert!(plan.wall(0, 0).is_err());
        let other = Plan::<f64>::on(&Poisson::new([5]), &cpu(1)).unwrap().array().unwrap();
        assert!(plan.solve(&other, &mut potential).is_err());
    }
}

#[test]
fn memory_beside_the_source_stays_within_bounds() {
    for (side, face, most) in [(256, Face::Periodic, 1.1), (259, Face::Periodic, 1.1), (256, Face::Open, 6.0)]
    {
        let plan =
            pentad_poisson::plan(&Poisson::new([side; 3]).boundary(face), &Context::default()).unwrap();
        let arrays = plan.memory(true, 1).gpu as f64 / (8 * side.pow(3)) as f64 - 1.0;
        assert!((1.0..most).contains(&arrays), "{arrays}");
    }
}

#[test]
fn a_charge_by_a_wall_acts_with_its_image() {
    let solve = |cells: usize, points: Vec<Vec<f64>>, boundary: Boundary| {
        let case =
            Poisson::new([cells, 8]).charges(Charges::new().points(points).order(6)).boundary(boundary);
        Trial::new(&cpu(1), &case.screening_length(3.0)).unwrap().array("potential").unwrap()
    };
    for (wall, image) in [(Face::value(0), -1.0), (Face::gradient(0), 1.0)] {
        let walled = solve(6, vec![vec![0.7, 3.2, 1.0]], Boundary::new().x(wall));
        let mirrored = solve(12, vec![vec![0.7, 3.2, 1.0], vec![11.3, 3.2, image]], Boundary::new());
        let half = mirrored.chunks(12).flat_map(|row| &row[..6]);
        assert!(walled.iter().zip(half).all(|(a, b)| (a - b).abs() < 1e-14));
    }
}
