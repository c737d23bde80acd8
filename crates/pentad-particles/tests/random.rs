//! Random systems: forces against all pairs at every SIMD level, and several ranks against one.

use pentad_core::backend::{Backend, Device};
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::solver::Precision::{F32, F64};
use pentad_io::array::Array;
use pentad_particles::settings::*;
use pentad_particles::validation::{Trial, kernels, largest_difference, scenes};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A place along an axis: inside the box, a rounding error from an edge, or some boxes away.
fn fraction() -> impl Strategy<Value = (f64, i32)> {
    let edges = prop::sample::select(vec![0.0, -1e-17, 1e-17, 1.0, 1_f64.next_down(), 1_f64.next_up(), 0.5]);
    (prop_oneof![9 => 0.0..1.0, 1 => edges], prop_oneof![4 => Just(0), 1 => -50..50])
}

prop_compose! {
    /// Soft particles of three types and any masses, some of them in a chain, in a box of any shape.
    fn system()(
        dimensions in 2..=3_usize,
        axes in prop::array::uniform3((prop_oneof![1.0..6.0, 6.0..25.0, Just(4000.0)], any::<bool>())),
        particles in prop::collection::vec((prop::array::uniform3(fraction()), 1..=3_u8, 0.5..4.0), 5..250),
        cutoffs in prop::array::uniform2(0.8..3.0),
        skin in 0.02..0.8,
        depth in 0..=3_u32,
    ) -> Particles {
        let (axes, count) = (&axes[..dimensions], particles.len());
        let coordinate = |(&(side, is_walled), &(fraction, boxes)): (&(f64, bool), &(f64, i32))| match (side > 100.0, is_walled) {
            // In a huge box the particles gather at a corner.
            (true, true) => 8.0 * fraction.abs(),
            (true, false) => 8.0 * (fraction - 0.5) + side * f64::from(boxes),
            (false, true) => side * fraction,
            (false, false) => side * (fraction + f64::from(boxes)),
        };
        let positions = particles.iter().flat_map(|(place, ..)| axes.iter().zip(place).map(coordinate)).collect();
        let arrays = Arrays::new(Array::new([count, dimensions], positions).unwrap())
            .types(Array::new([count], (0..count).map(|k| if k == 0 { 3 } else { particles[k].1 }).collect::<Vec<u8>>()).unwrap())
            .mass(Array::new([count], particles.iter().map(|particle| particle.2).collect::<Vec<f64>>()).unwrap())
            .bonds(Array::new([4, 3], (1..5).flat_map(|id| [1, id, id + 1]).collect::<Vec<u8>>()).unwrap());
        let bound = |axis: usize| axes.get(axis).map(|&(_, is_walled)| if is_walled { Bound::Wall } else { Bound::Periodic });
        let mut settings = Particles::from_arrays(arrays, axes.iter().map(|axis| axis.0).collect::<Vec<_>>())
            .pair(Repulsion::new(cutoffs[0]).min_distance(0.7).compliance(3.0))
            .pair(Pair::from(Repulsion::new(cutoffs[1]).min_distance(0.6)).between(1, 3))
            // Without a stiffness it does not matter which image a bond takes, and exclusions are still tried.
            .bond(HarmonicBond::new(0, 3))
            .exclude_bonded(depth > 0)
            .initial_temperature(5.0)
            .time_step(0.01)
            .skin(skin);
        (settings.boundary.x, settings.boundary.y, settings.boundary.z) = (bound(0), bound(1), bound(2));
        settings.exclusion_depth = Some(depth).filter(|&depth| depth > 0);
        settings
    }
}

fn check(backend: &Backend, settings: &Particles) -> Result<(), TestCaseError> {
    for (precision, allowed) in [(F32, 2e-5), (F64, 1e-10)] {
        let errors = kernels::errors(&mut Trial::run(backend, settings, precision, 12).unwrap()).unwrap();
        prop_assert!(errors.iter().all(|&error| error < allowed), "{precision:?}: {errors:?}");
    }
    Ok(())
}

fn check_ranks(backend: &Backend, settings: &Particles, count: usize) -> Result<(), TestCaseError> {
    let positions = |ranks| {
        let mut trial = Trial::on_rank(backend, settings, F64, ranks).unwrap();
        trial.advance(20).unwrap();
        trial.array("position").unwrap()
    };
    let apart =
        largest_difference(&on_thread_ranks(count, positions)[0], &positions(Communicator::default()));
    prop_assert!(apart < 1e-8, "{apart}");
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 200, ..ProptestConfig::default() })]

    #[test]
    fn no_pair_is_missed_on_the_cpu(settings in system(), level in 0..3_usize) {
        let backend = Backend::open(Device::Cpu, Some(1)).unwrap();
        let levels = backend.cpu.levels();
        check(&Backend { cpu: levels[level % levels.len()].clone(), ..backend }, &settings)?;
    }

    #[test]
    fn ranks_equal_one_on_the_cpu(settings in system(), count in 2..=8_usize) {
        check_ranks(&Backend::open(Device::Cpu, Some(1)).unwrap(), &settings, count)?;
    }
}

proptest! {
    // Each case compiles two modules.
    #![proptest_config(ProptestConfig { cases: 4, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[pentad_emulator::test]
    fn no_pair_is_missed_on_the_emulated_gpu(settings in system()) {
        check(&pentad_emulator::backend(), &settings)?;
    }

    #[pentad_emulator::test]
    fn ranks_equal_one_on_the_emulated_gpu(settings in system(), count in 2..=8_usize) {
        check_ranks(&pentad_emulator::backend(), &settings, count)?;
    }
}

#[test]
fn threads_and_vector_widths_change_no_bit() {
    for settings in [scenes::kob_andersen([6; 3]), scenes::kremer_grest([9; 3], 9)] {
        let run =
            |backend: &Backend| Trial::run(backend, &settings, F32, 40).unwrap().array("position").unwrap();
        let (expected, several) = (
            run(&Backend::open(Device::Cpu, Some(1)).unwrap()),
            Backend::open(Device::Cpu, Some(3)).unwrap(),
        );
        for cpu in several.cpu.levels() {
            assert_eq!(largest_difference(&run(&Backend { cpu, ..several.clone() }), &expected), 0.0);
        }
    }
}
