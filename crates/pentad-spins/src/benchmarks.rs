//! The cases that `pentad bench` times.

use crate::settings::{Bonds, Range, Sites, Spins, Start, Update};
use crate::validation::{CRITICAL, kernels};
use pentad_core::backend::Backend;
use pentad_core::catalog::Benchmark;

/// The flips of one timed run on a CPU thread and on a GPU: a good fraction of a second.
const WORK: [f64; 2] = [1e9, 3e11];

/// The sweeps between measurements where they are rare.
const RARELY: u64 = 100;

/// The standard cases for a CPU or a GPU.
pub fn all(backend: &Backend) -> Vec<Benchmark> {
    let on_gpu = backend.gpu.is_some();
    let work = if on_gpu { WORK[1] } else { WORK[0] * backend.cpu.threads() as f64 };
    let case = |name, summary, spins: Spins| {
        let flips =
            crate::plan(&spins, &Default::default()).map_or(work, |plan| plan.outline().work_per_step.0);
        let slowness = if spins.update == Update::SwendsenWang { 100.0 } else { 1.0 };
        let steps = ((work / slowness / flips) as u64)
            .max(1)
            .next_multiple_of(spins.measure_every.map_or(10, |every| every.steps(1.0)));
        let case = format!("[run]\nsteps = {steps}\n\n[spins]\n");
        let table = toml::Table::try_from(&spins).unwrap_or_default();
        let case = table.iter().fold(case, |case, (key, value)| case + &format!("{key} = {value}\n"));
        // A sweep in two phases writes each spin's bit once and reads it twice, and each bond's twice.
        let bonds = if spins.bonds == Bonds::Ferromagnet { 0.0 } else { 6.0 };
        let check = Box::new(move |backend: &Backend| kernels::benchmark(backend, &spins));
        Benchmark { name, summary, case, peer: None, bytes_per_work: (3.0 + bonds) / 8.0, check }
    };
    let square = |side| Spins::new([side; 2], [CRITICAL]).start(Start::Aligned).measure_every(RARELY);
    let glass = |sites: Sites| Spins::new(sites, [1.1]).bonds(Bonds::Random { negative: None });
    let tempered = |samples| {
        Spins { temperatures: Range::new(1.0, 1.6, 20).into(), ..glass([16; 3].into()) }
            .samples(samples)
            .tempering_every(10)
    };
    let scan = |side| Spins::new([side; 2], Range::new(2.0, 2.5, 32));
    let mut cases = vec![
        case("ising-1000", "2D, L = 1000, Metropolis at T_c, rarely measured", square(1000)),
        case("ising-1024", "2D, L = 1024, Metropolis at T_c, rarely measured", square(1024)),
        case("ising-8192", "2D, L = 8192, Metropolis at T_c, rarely measured", square(8192)),
        case("scan-64", "2D, L = 64, 32 temperatures, measured every sweep", scan(64)),
        case("scan-1000", "2D, L = 1000, 32 temperatures, measured every sweep", scan(1000)),
        case("scan-1024", "2D, L = 1024, 32 temperatures, measured every sweep", scan(1024)),
        case(
            "clusters-1024",
            "2D, L = 1024, Swendsen–Wang at T_c",
            square(1024).update(Update::SwendsenWang).measure_every(10),
        ),
    ];
    if on_gpu {
        cases.extend([
            case("ising-65536", "2D, L = 65536, Metropolis at T_c, rarely measured", square(65_536)),
            case(
                "glass-1024",
                "3D ±J, 1024³, Metropolis, rarely measured",
                glass([1024; 3].into()).replicas(1).measure_every(RARELY),
            ),
            case(
                "glass-16",
                "3D ±J, 16³, 1024 samples × 2 replicas × 20 temperatures, tempered, measured every sweep",
                tempered(1024),
            ),
        ]);
    } else {
        cases.push(case(
            "glass-16",
            "3D ±J, 16³, 16 samples × 2 replicas × 20 temperatures, tempered, measured every sweep",
            tempered(16),
        ));
    }
    cases
}
