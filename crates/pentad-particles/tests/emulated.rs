//! The CUDA kernels and their launch code, run on the host's emulator.

use pentad_core::backend::Backend;
use pentad_core::communicator::on_thread_ranks;
use pentad_core::solver::Precision;
use pentad_particles::settings::{
    Bound, Boundary, Cells, Integrator, Lattice, Particles, RadialDistribution, Repulsion,
};
use pentad_particles::validation::scenes::{Scene, drift, flood, scenes};
use pentad_particles::validation::{Trial, kernels};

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
    let chains = drift().unwrap().settings;
    on_thread_ranks(2, |ranks| Trial::on_rank(&backend, &chains, Precision::F32, ranks).map(drop).unwrap());
}
