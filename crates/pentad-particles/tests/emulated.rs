//! The CUDA kernels and their launch code, run on the host's emulator.

use pentad_core::backend::Backend;
use pentad_core::communicator::on_thread_ranks;
use pentad_core::solver::Precision;
use pentad_core::stopwatch::Activity;
use pentad_particles::settings::{
    Barostat, Bound, Boundary, Cells, Integrator, Lattice, LennardJones, Particles, RadialDistribution,
    Repulsion, Thermostat,
};
use pentad_particles::validation::scenes::{Scene, batched, drift, fcc, flood, hot, melt, scenes};
use pentad_particles::validation::{Trial, batches, kernels, lists};
use std::time::Instant;

fn named(name: &str) -> Scene {
    scenes().unwrap().into_iter().find(|scene| scene.name == name).unwrap()
}

fn compare(backend: &Backend, names: &[&str]) {
    let all = names.iter().flat_map(|name| kernels::scene(backend, &named(name)).unwrap());
    let failed: Vec<_> = all.filter(|comparison| !comparison.passes()).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

#[pentad_emulator::test]
fn bricks_equal_all_pairs() {
    compare(&pentad_emulator::backend(), &["melt", "mixture"]);
}

#[pentad_emulator::test]
fn bricks_take_walls_voids_and_chains() {
    compare(&pentad_emulator::backend(), &["film of chains"]);
}

#[pentad_emulator::test]
fn bricks_take_a_long_cutoff() {
    compare(&pentad_emulator::backend(), &["long cutoff"]);
}

#[pentad_emulator::test]
fn a_team_shares_a_long_list() {
    compare(&pentad_emulator::backend(), &["long list"]);
}

#[pentad_emulator::test]
fn lists_that_outlast_half_the_skin_miss_no_pair() {
    let all = Vec::from_iter(
        hot().iter().flat_map(|scene| lists::scene(&pentad_emulator::backend(), scene).unwrap()),
    );
    assert!(all.iter().all(|comparison| comparison.passes()), "{all:#?}");
}

#[pentad_emulator::test]
fn lists_that_overflow_grow_or_give_way() {
    compare(&pentad_emulator::backend(), &["collapse", "barostat"]);
}

#[pentad_emulator::test]
fn the_plain_list_equals_all_pairs() {
    compare(
        &pentad_emulator::backend(),
        &[
            "polymer",
            "two dimensions",
            "small box",
            "narrow box",
            "droplet",
            "kick and drift",
            "sums in id order",
        ],
    );
}

#[pentad_emulator::test]
fn the_list_of_rare_types_completes_either_traversal() {
    compare(&pentad_emulator::backend(), &["rare types", "dopants", "doped droplet"]);
}

#[pentad_emulator::test]
fn tiles_equal_the_plain_list_to_the_bit() {
    let gas = Particles::on_lattice(Lattice::Square(Cells::new([47, 41], 0.3)))
        .boundary(Boundary::default().all(Bound::Wall))
        .integrator(Integrator::KickDrift)
        .time_step(0.02)
        .initial_temperature(3.0)
        .pair(Repulsion::new(1.0).compliance(0.05));
    let backend = pentad_emulator::backend();
    let [mut tiled, mut listed] =
        [60, 0].map(|steps| Trial::run(&backend, &gas, Precision::F64, steps).unwrap());
    // Single steps are too few for tiles, which build no lists.
    (0..60).for_each(|_| listed.advance(1).unwrap());
    assert!(tiled.traversal_and_builds().1 <= 2 && listed.traversal_and_builds().1 > 5);
    assert_eq!(tiled.array("coordinate").unwrap(), listed.array("coordinate").unwrap());
}

#[pentad_emulator::test]
fn the_thermostat_leaves_a_flow_alone() {
    compare(&pentad_emulator::backend(), &["driven"]);
}

#[pentad_emulator::test]
fn a_thermostat_acts_on_its_group_as_on_the_cpu() {
    compare(&pentad_emulator::backend(), &["Bussi on a group", "Langevin on a group"]);
    compare_ranks(&[named("Bussi on a group")], 3);
    compare_batches(&["group"]);
}

fn compare_ranks(scenes: &[Scene], count: usize) {
    let all =
        scenes.iter().flat_map(|scene| kernels::on_ranks(&pentad_emulator::backend(), scene, count).unwrap());
    let failed: Vec<_> = all.filter(|comparison| !comparison.passes()).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

#[pentad_emulator::test]
fn three_ranks_equal_one() {
    compare_ranks(&[named("droplet"), named("melt"), flood()], 3);
}

#[pentad_emulator::test]
fn rare_types_reach_across_ranks() {
    compare_ranks(&[named("rare types")], 3);
}

#[pentad_emulator::test]
fn bonded_terms_migrate_between_ranks_that_meet_along_edges() {
    compare_ranks(&[named("polymer"), drift().unwrap()], 6);
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_kernels_for_old_and_new_cards() {
    let backend = pentad_emulator::backend_with_nvrtc();
    for (name, precision) in [
        ("melt", Precision::F32),
        ("film of chains", Precision::F64),
        ("long cutoff", Precision::F32),
        ("rare types", Precision::F32),
        ("two dimensions", Precision::F32),
        ("sums in id order", Precision::F64),
    ] {
        let settings = named(name).settings.radial_distribution(RadialDistribution::default());
        Trial::run(&backend, &settings, precision, 1).unwrap();
    }
    Trial::as_if_large(&backend, &named("long list").settings, Precision::F32).unwrap();
    let chains = drift().unwrap().settings.radial_distribution(RadialDistribution::default());
    on_thread_ranks(2, |ranks| Trial::on_rank(&backend, &chains, Precision::F32, ranks).map(drop).unwrap());
}

fn compare_batches(names: &[&str]) {
    let scenes = batched().into_iter().filter(|scene| names.contains(&scene.name));
    let all =
        Vec::from_iter(scenes.flat_map(|scene| batches::scene(&pentad_emulator::backend(), &scene).unwrap()));
    assert!(all.len() == 2 * names.len() && all.iter().all(|comparison| comparison.passes()), "{all:#?}");
}

#[pentad_emulator::test]
fn thermostats_and_the_barostat_act_within_a_batch_as_on_the_host() {
    compare_batches(&["Bussi and the barostat", "Langevin and the barostat", "flow"]);
}

#[pentad_emulator::test]
fn fire_acts_within_a_batch_as_on_the_host() {
    compare_batches(&["FIRE"]);
}

#[pentad_emulator::test]
fn bricks_and_rare_types_are_measured_within_a_batch() {
    compare_batches(&["dopants"]);
}

#[pentad_emulator::test]
fn a_batch_fails_at_the_step_and_with_the_words_of_single_steps() {
    let (backend, liquid) = (pentad_emulator::backend(), melt([3; 3]).measure_every(4));
    let crushing = Barostat::new("if(t < 0.11, 1, 1e6)").compressibility(0.01);
    for (settings, cause) in [
        (liquid.clone().thermostat(Thermostat::bussi("if(t < 0.11, 1, 1e5)", 0.01)), "particle"),
        (liquid.clone().thermostat(Thermostat::bussi(1.0, 0.1)).barostat(crushing), "barostat unstable"),
        (liquid.thermostat(Thermostat::langevin("0.11 - t", 0.1)), "at t = 0.115"),
    ] {
        let [at_once, one_by_one] = [60, 1].map(|steps| {
            let mut trial = Trial::run(&backend, &settings, Precision::F32, 0).unwrap();
            (0..60 / steps).try_for_each(|_| trial.advance(steps)).unwrap_err().to_string()
        });
        assert!(at_once == one_by_one && at_once.contains(cause), "{at_once}\n{one_by_one}");
    }
}

#[pentad_emulator::test]
fn the_host_does_not_wait_at_each_stop() {
    let (backend, log) = pentad_emulator::backend_with_log();
    let settings = melt([3; 3])
        .thermostat(Thermostat::bussi(1.0, 0.1))
        .barostat(Barostat::new(0.0).coupling_time(500.0).compressibility(0.01))
        .measure_every(5)
        .radial_distribution(RadialDistribution::default().range(2.0).bins(20));
    let mut trial = Trial::run(&backend, &settings, Precision::F32, 250).unwrap();
    let before = log.lock().unwrap().copies;
    trial.advance(250).unwrap();
    // There are 50 stops.
    let copies = log.lock().unwrap().copies - before;
    assert!((1..=10).contains(&copies), "{copies}");
}

#[pentad_emulator::test]
fn a_small_case_takes_little_memory() {
    let backend = pentad_emulator::backend();
    let free = || backend.gpu.as_ref().unwrap().free_bytes().unwrap();
    // Among the cases whose particles have 32 threads each, this has the most.
    let (settings, before) = (fcc([8; 3], 0.86).pair(LennardJones::new(1, 1, 3)), free());
    let _trial = Trial::run(&backend, &settings, Precision::F32, 0).unwrap();
    assert!((1 << 20..5 << 20).contains(&(before - free())), "{}", before - free());
}

#[pentad_emulator::test]
fn lists_and_samples_are_timed_by_the_device() {
    let backend = pentad_emulator::backend();
    let mut trial = Trial::run(&backend, &melt([4; 3]).measure_every(5), Precision::F32, 0).unwrap();
    let (began, stepping) = (Instant::now(), backend.stopwatch().time(Activity::Stepping));
    trial.advance(40).unwrap();
    drop(stepping);
    let whole = began.elapsed().as_secs_f64();
    let parts = Vec::from_iter(backend.stopwatch().seconds().filter(|&(name, _)| name != "compiling"));
    let [("stepping", steps), ("measuring", samples), ("neighbour_lists", lists)] = parts[..] else {
        panic!("{parts:?}")
    };
    assert!(
        steps.min(samples).min(lists) > 0.01 * whole && steps + samples + lists <= whole,
        "{parts:?} {whole}"
    );
}

#[pentad_emulator::test]
fn a_snapshot_is_the_same_with_and_without_the_store() {
    let backend = pentad_emulator::backend();
    let mut trial = Trial::run(&backend, &melt([7; 3]), Precision::F32, 12).unwrap();
    let passed = trial.configuration().unwrap();
    let velocities = trial.array("velocity").unwrap();
    assert!(passed.velocities.as_flattened() == velocities && passed == trial.configuration().unwrap());
}
