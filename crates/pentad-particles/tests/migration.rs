//! Migration between ranks, on the CPU.

use pentad_core::backend::{Backend, Device};
use pentad_particles::settings::Barostat;
use pentad_particles::validation::kernels::on_ranks;
use pentad_particles::validation::scenes::{Scene, kob_andersen};

#[test]
fn a_block_s_interior_closes_the_gaps_that_a_stream_leaves() {
    let backend = Backend::open(Device::Cpu, Some(1)).unwrap();
    for (force, ranks) in [("700 * mass", 2), ("-700 * mass", 2), ("700 * mass", 3), ("-700 * mass", 4)] {
        let settings = (kob_andersen([4, 4, 27]).masses([1.0, 0.4]).in_box([6.0, 6.0, 64.0]))
            .barostat(Barostat::new(5.0).coupling_time(20.0).every(7))
            .force(["-20 * mass".into(), 0.into(), force.into()]);
        let comparisons =
            on_ranks(&backend, &Scene { name: force, settings, traversals: [0; 2] }, ranks).unwrap();
        assert!(comparisons.iter().all(|comparison| comparison.passes()), "{comparisons:#?}");
    }
}
