//! Holds the fast kernels to the plain program, and several ranks to one.

use super::reference::{Model, Reference};
use super::{CRITICAL, Trial};
use crate::case::Case;
use crate::ising::REVERSAL_EVERY;
use crate::ising::engine::Coupling;
use crate::ising::moments::{MOMENTS, Moments, Order, moment};
use crate::scan::Scan;
use crate::settings::{Bonds, Sites, Spins, Start, Temperatures, Update};
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::communicator::{Communicator, on_thread_ranks};
use pentad_core::solver::{Context, Tuning};
use rayon::prelude::*;

/// The measured sweeps of a comparison.
const STEPS: u64 = 7;

const SEED: u64 = 0x1234_5678_9abc;

/// Metropolis from random spins, in which every class of spin occurs.
fn quenched(sites: impl Into<Sites>, temperatures: impl Into<Temperatures>) -> Spins {
    Spins::new(sites, temperatures).start(Start::Random).update(Update::Metropolis)
}

/// Cases that between them take every branch of the layout and every rule.
pub fn scenarios() -> Vec<(&'static str, Spins)> {
    use Update::{HeatBath, SwendsenWang};
    let glass = || Bonds::Random { negative: Some(0.4) };
    vec![
        ("64x64", quenched([64, 64], [0.0, CRITICAL, 9.0]).burn_in(2)),
        ("2x2 heat bath", quenched([2, 2], [3.0]).update(HeatBath).replicas(5)),
        (
            "37x75 antiferromagnet in a field",
            quenched([37, 75], [1.5, 1.6]).bonds(Bonds::Antiferromagnet).field(-2.5).tempering_every(3),
        ),
        ("1030x70 glass, annealed", quenched([1030, 70], ["3 - t/4"]).bonds(glass()).measure_every(3)),
        (
            "22x3 heat bath, driven",
            quenched([22, 3], [1.0, 2.0]).update(HeatBath).field("sin(t)").start(Start::Down),
        ),
        (
            "16x16x16 glass, tempered",
            quenched([16; 3], [1.5, 1.52, 1.54]).bonds(glass()).samples(2).first_sample(7).tempering_every(2),
        ),
        (
            "9x7x11 glass in a field",
            quenched([9, 7, 11], [2.0, 2.1])
                .bonds(glass())
                .field(0.3)
                .replicas(3)
                .tempering_every(2)
                .measure_every(3),
        ),
        ("12x10x6 heat bath", quenched([12, 10, 6], [4.5]).update(HeatBath).start(Start::Staggered)),
        ("3x131x135", quenched([3, 131, 135], [4.5])),
        ("301x121", quenched([301, 121], [CRITICAL])),
        ("40x13x25 glass", quenched([40, 13, 25], [2.0]).bonds(glass())),
        // A CPU goes row by row only where those are long or many.
        ("259x5x7 glass in a field", quenched([259, 5, 7], [2.0]).bonds(glass()).field(0.3)),
        ("258x3 antiferromagnet", quenched([258, 3], [2.0]).bonds(Bonds::Antiferromagnet)),
        ("30x18, cold and hot by default", Spins::new([30, 18], [1.5, 9.0])),
        (
            "11x71 in a field, reversed",
            Spins::new([11, 71], [2.0, 2.02, 5.0]).field(-0.001).replicas(2).burn_in(46).tempering_every(5),
        ),
        ("13x71, heated and annealed", quenched([13, 71], ["2 + t", "5 - t/2"]).field(0.3).replicas(2)),
        // A GPU cuts these into tiles.
        (
            "1030x258 glass, in tiles",
            quenched([1030, 258], ["3 - t/4"]).bonds(glass()).replicas(1).measure_every(3),
        ),
        ("2064x128, in tiles", quenched([2064, 128], [CRITICAL]).burn_in(9)),
        ("1027x259 glass, in tiles", quenched([1027, 259], [2.0]).bonds(glass()).replicas(1).burn_in(9)),
        ("1029x301, in tiles", quenched([1029, 301], [CRITICAL]).burn_in(4)),
        ("1032x257, in tiles", quenched([1032, 257], [CRITICAL]).burn_in(4).measure_every(2)),
        ("517x32x16, in tiles", quenched([517, 32, 16], [4.5]).burn_in(5)),
        (
            "516x32x16, tempered, in tiles",
            quenched([516, 32, 16], [4.5, 4.501]).burn_in(5).tempering_every(6),
        ),
        ("45x33 clusters", quenched([45, 33], [2.2, CRITICAL]).update(SwendsenWang).tempering_every(2)),
        (
            "10x6x8 antiferromagnet, clusters",
            quenched([10, 6, 8], [4.5]).bonds(Bonds::Antiferromagnet).update(SwendsenWang),
        ),
    ]
}

fn context(tuning: Tuning) -> Context {
    Context { seed: SEED, tuning, ..Context::default() }
}

fn tuned(steps_per_pass: Option<usize>, tile: Option<[usize; 2]>) -> Tuning {
    let mut tuning = Tuning::default();
    (tuning.steps_per_pass, tuning.tile) = (steps_per_pass, tile);
    tuning
}

fn on_cpu(backend: &Backend) -> Backend {
    Backend { gpu: None, ..backend.clone() }
}

fn unlike<T: PartialEq>(a: &[T], b: &[T]) -> f64 {
    (a.iter().zip(b).filter(|(a, b)| a != b).count() + a.len().abs_diff(b.len())) as f64
}

/// The model of each sample of a trial.
pub(super) fn models(trial: &mut Trial, case: &Case) -> Result<Vec<Model>> {
    let design = &case.designs[0];
    let bonds = design.rule.dimensions * design.layout.sites();
    let negative = match design.coupling {
        Coupling::Glass => trial.bytes("negative_bonds")?,
        uniform => vec![u8::from(uniform == Coupling::Antiferro); bonds],
    };
    let model = |negative: &[u8]| Model {
        sides: design.layout.sides.clone(),
        bonds: negative.iter().map(|&bit| 1 - 2 * i32::from(bit)).collect(),
    };
    Ok(negative.chunks(bonds).map(model).collect())
}

/// One measurement of a system, by the definitions.
fn measure(plain: &Reference<'_>, system: usize, field: f64) -> Moments {
    let (design, model, spins) = (&plain.case.designs[0], plain.model(system), &plain.spins[system]);
    let (replica, sites) = (system / design.temperature_count, spins.len() as f64);
    let partner = (replica - replica % design.overlap_group_size + (replica + 1) % design.overlap_group_size)
        * design.temperature_count
        + system % design.temperature_count;
    let factor = |site: usize| match design.order {
        Order::Uniform => 1,
        Order::Staggered => model.stagger(site),
        Order::Overlap => plain.spins[partner][site],
    };
    let order: Vec<_> = (0..spins.len()).map(|site| spins[site] * factor(site)).collect();
    let [m, q] = [spins, &order].map(|values| f64::from(values.iter().sum::<i32>()) / sites);
    let (e, accept) = (model.energy(spins, field) / sites, plain.flips[system] as f64 / sites);
    let reversed = e + 2.0 * field * m;
    let odds = ((e - reversed) * sites
        / plain.case.ensemble.controls.temperature(system % design.temperature_count, 1))
    .exp();
    let mean = |own: f64, other: f64| if design.reverses { (own + odds * other) / (1.0 + odds) } else { own };
    [
        mean(e, reversed),
        mean(e * e, reversed * reversed),
        mean(m, -m),
        m.abs(),
        m * m,
        m.powi(4),
        accept,
        q.abs(),
        q * q,
        q.powi(4),
        model.wave(&order),
    ]
}

/// The plain program's last spins followed by any lowest ones, and its sums by slot.
fn expected(backend: &Backend, spins: &Spins) -> Result<(Vec<u8>, Vec<Moments>)> {
    let case = Case::new(spins, &context(Tuning::default()))?;
    let (design, ensemble) = (&case.designs[0], &case.ensemble);
    let mut start = Trial::run(&on_cpu(backend), &spins.clone().burn_in(0), SEED, 0)?;
    let signs = |bits: &[u8]| bits.iter().map(|&bit| 2 * i32::from(bit) - 1).collect();
    let first = start.bytes("spins")?.chunks(design.layout.sites()).map(signs).collect();
    let mut plain = Reference {
        case: &case,
        models: models(&mut start, &case)?,
        spins: first,
        flips: vec![0; design.slots()],
    };
    let mut sums = vec![[0.0; MOMENTS]; design.slots()];
    let energy = |plain: &Reference<'_>, system: usize| {
        plain.model(system).energy(&plain.spins[system], ensemble.controls.field(1))
    };
    let mut lowest: Vec<_> =
        (0..design.slots()).map(|system| (energy(&plain, system), plain.spins[system].clone())).collect();
    for step in 1..=ensemble.burn_in + STEPS {
        plain.sweep(step - 1);
        if step > ensemble.burn_in && (step - ensemble.burn_in).is_multiple_of(ensemble.measure_every) {
            for (system, lowest) in lowest.iter_mut().enumerate() {
                if design.anneals && energy(&plain, system) < lowest.0 {
                    *lowest = (energy(&plain, system), plain.spins[system].clone());
                }
                let sums = &mut sums
                    [design.slot(system / design.temperature_count, system % design.temperature_count)];
                sums.iter_mut()
                    .zip(measure(&plain, system, ensemble.controls.field(step)))
                    .for_each(|(sum, value)| *sum += value);
            }
        }
        if ensemble.tempering_every.is_some_and(|every| step.is_multiple_of(every)) {
            plain.swap(step - 1);
        }
        if design.reverses && step.is_multiple_of(REVERSAL_EVERY) {
            plain.reverse(step - 1);
        }
    }
    for sample in lowest.chunks(design.replicas * design.temperature_count).filter(|_| design.anneals) {
        plain.spins.extend(sample.iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, spins)| spins.clone()));
    }
    Ok((plain.spins.concat().into_iter().map(|spin| u8::from(spin > 0)).collect(), sums))
}

/// The last and the lowest spins, the sums and the swap statistics after a scenario.
fn outcome(backend: &Backend, spins: &Spins, tuning: Tuning, ranks: Communicator) -> Result<[Vec<u8>; 3]> {
    let mut trial = Trial::on_rank(backend, spins, &context(tuning), STEPS, ranks)?;
    let mut bits = trial.bytes("spins")?;
    if trial.summary["lowest_energy"].is_number() {
        bits.extend(trial.bytes("lowest_spins")?);
    }
    Ok([bits, trial.bytes("sums")?, trial.bytes("ledgers")?])
}

/// Compares a scenario with the reference: at every SIMD level, or in so many of the GPU's arrangements.
pub fn scenario(
    backend: &Backend,
    name: &str,
    spins: &Spins,
    arrangements: usize,
) -> Result<Vec<Comparison>> {
    let tunings =
        [Tuning::default(), tuned(Some(1), None), tuned(None, Some([4, 4])), tuned(None, Some([2, 64]))];
    let variants: Vec<_> = match &backend.gpu {
        Some(_) if spins.update == Update::SwendsenWang => vec![(backend.clone(), Tuning::default())],
        Some(_) => tunings.into_iter().take(arrangements).map(|tuning| (backend.clone(), tuning)).collect(),
        None => backend
            .cpu
            .levels()
            .into_iter()
            .map(|cpu| (Backend { cpu, ..backend.clone() }, Tuning::default()))
            .collect(),
    };
    let (plain_spins, plain_sums) = expected(backend, spins)?;
    let [_, cpu_sums, cpu_swap_statistics] =
        outcome(&on_cpu(backend), spins, Tuning::default(), Communicator::default())?;
    let mut wrong = 0.0;
    for (backend, tuning) in variants {
        let [bits, sums, swap_statistics] = outcome(&backend, spins, tuning, Communicator::default())?;
        wrong += unlike(&bits, &plain_spins)
            + unlike(&sums, &cpu_sums)
            + unlike(&swap_statistics, &cpu_swap_statistics);
    }
    // The wave comes from a table with 12 bits or more, and all else from exact counts.
    let error = |(index, (sum, plain)): (usize, (&f64, &f64))| {
        (sum - plain).abs() / if index % MOMENTS == moment::WAVE { 1e-3 * plain + 1e-9 } else { 1e-12 }
    };
    let cpu_sums: Vec<f64> = bytemuck::pod_collect_to_vec(&cpu_sums);
    let worst = cpu_sums.iter().zip(plain_sums.as_flattened()).enumerate().map(error).max_by(f64::total_cmp);
    Ok(vec![
        Comparison::absolute(format!("{name}: wrong spins and counts"), wrong, 0.0, 0.0),
        Comparison::absolute(
            format!("{name}: error of the sums, in their rounding"),
            worst.unwrap_or(f64::NAN),
            0.0,
            1.0,
        ),
    ])
}

/// Compares the brief measurements of `pentad compat ising2d` with the plain program's.
pub fn brief(backend: &Backend, sides: [usize; 2]) -> Result<Comparison> {
    let spins = quenched(sides, [2.0, 3.0]);
    let (means, (_, sums)) = (Scan::new(&spins, SEED, backend)?.run(STEPS)?, expected(backend, &spins)?);
    let errors = means.iter().zip(sums).flat_map(|(means, sums)| {
        [(means.accept, moment::ACCEPT), (means.m2, moment::ABS_M + 1), (means.m4, moment::ABS_M + 2)]
            .map(|(mean, index)| (mean - sums[index] / STEPS as f64).abs())
    });
    Ok(Comparison::absolute(
        format!("{}x{}: error of the brief means", sides[0], sides[1]),
        errors.sum(),
        0.0,
        1e-12,
    ))
}

/// Compares every scenario in every variant. Each run has its own stream, so they compile side by side.
pub fn all_scenarios(backend: &Backend) -> Result<Vec<Comparison>> {
    let compare = |(name, spins): (&str, Spins)| scenario(backend, name, &spins, usize::MAX);
    let mut comparisons = backend
        .cpu
        .pool
        .install(|| scenarios().into_par_iter().map(compare).collect::<Result<Vec<_>>>())?
        .concat();
    comparisons.extend([brief(backend, [33, 33])?, brief(backend, [601, 450])?, brief(backend, [600, 450])?]);
    Ok(comparisons)
}

/// Compares a scenario on one rank with the same on ranks that are threads: those of `split`, or else three.
pub fn on_ranks(
    backend: &Backend,
    name: &str,
    spins: &Spins,
    split: Option<[usize; 3]>,
) -> Result<Comparison> {
    let mut tuning = Tuning::default();
    tuning.split = split.map(Vec::from);
    let run = |ranks| outcome(backend, spins, tuning.clone(), ranks).map(|arrays| arrays.concat());
    let count = split.map_or(3, |parts| parts.iter().product());
    let (alone, shared) = (run(Communicator::default())?, on_thread_ranks(count, run));
    let wrong = shared.into_iter().map(|theirs| Ok(unlike(&theirs?, &alone))).sum::<Result<f64>>()?;
    let how = split.map_or("3".into(), |[a, b, c]| format!("{a} × {b} × {c}"));
    Ok(Comparison::absolute(format!("{name}: values unlike one rank's, on {how}"), wrong, 0.0, 0.0))
}

/// Compares the scenarios in three slabs, whose sizes differ, and split by replicas and by temperatures.
pub fn three_ranks(backend: &Backend) -> Result<Vec<Comparison>> {
    let mut trials = Vec::new();
    for (name, spins) in scenarios() {
        let layers = Case::new(&spins, &Context::default())?.designs[0].layout.layers.len();
        let mut splits = match name {
            "2x2 heat bath" => vec![Some([3, 1, 1])],
            "16x16x16 glass, tempered" => vec![Some([1, 3, 1]), Some([2, 2, 1])],
            "13x71, heated and annealed" => vec![Some([1, 2, 2])],
            "37x75 antiferromagnet in a field" | "11x71 in a field, reversed" => vec![Some([1, 2, 2])],
            "45x33 clusters" | "22x3 heat bath, driven" => vec![Some([1, 2, 1])],
            _ => Vec::new(),
        };
        if spins.update != Update::SwendsenWang && (backend.gpu.is_none() || name.contains("in a field")) {
            splits.push(Some([1, 1, layers.min(3)]));
        }
        splits.extend(backend.gpu.is_none().then_some(None));
        trials.extend(splits.into_iter().map(|split| (name, spins.clone(), split)));
    }
    trials.iter().map(|(name, spins, split)| on_ranks(backend, name, spins, *split)).collect()
}

/// Checks a benchmark's settings on a small lattice against the plain program. On a GPU, a sweep of the
/// whole case must also give the CPU's counts.
pub fn benchmark(backend: &Backend, spins: &Spins) -> Result<Vec<Comparison>> {
    let sides = Case::new(spins, &Context::default())?.designs[0].layout.sides.clone();
    let small =
        Sites::One(sides.iter().map(|&side| side.min(if sides.len() == 2 { 64 } else { 8 })).collect());
    let small = Spins { sites: small, samples: None, ..spins.clone().measure_every(2) };
    let mut comparisons = scenario(&on_cpu(backend), "a small lattice", &small, 1)?;
    if backend.gpu.is_some() {
        let counts = |backend| Trial::run(backend, &spins.clone().measure_every(1), SEED, 2)?.bytes("sums");
        let wrong = unlike(&counts(backend)?, &counts(&on_cpu(backend))?);
        comparisons.push(Comparison::absolute("counts unlike the CPU's after two sweeps", wrong, 0.0, 0.0));
    }
    Ok(comparisons)
}
