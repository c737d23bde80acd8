//! The force, the operator and the solver against sums over paths, in every precision and storage.

use super::paths::{Matrix, Reference, adjoint, momentum, packed, product};
use super::trial::{Scene, Trial, distance, drawn};
use crate::lattice::{Site, describe};
use crate::noise;
use crate::paths::Coefficients;
use crate::settings::{
    Condensate, Flow, FlowAction, Mass, Operator, Pion, PionSource, Propagator, Qcd, QuarkAction, Quarks,
    Storage,
};
use num_complex::Complex64;
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::{Comparison, largest};
use pentad_core::communicator::on_thread_ranks;
use pentad_core::solver::Precision::{self, F32, F64};

/// A precision and a storage.
pub type Variant = (Precision, Storage);

/// Every variant.
pub const VARIANTS: [Variant; 8] = [
    (F32, Storage::TwoRows),
    (F64, Storage::TwoRows),
    (F32, Storage::Whole),
    (F64, Storage::Whole),
    (F32, Storage::Eight),
    (F64, Storage::Eight),
    (F32, Storage::SixteenBits),
    (F64, Storage::SixteenBits),
];

/// Extents that differ on every axis. They overhang the GPU's tiles, and one is longer than its march.
pub const UNEVEN: Site = [6, 2, 10, 4];

/// Weights that are unlike each other and any action's.
const UNLIKE: [f64; 6] = [0.7, -0.11, -0.13, 0.05, -0.017, -0.19];

/// The error that is allowed, relative to the largest number: some tens of roundings of a link's entry.
fn rounding((precision, storage): Variant) -> f64 {
    match precision {
        _ if storage == Storage::SixteenBits => 3e-4,
        F32 => 3e-6,
        _ => 1e-14,
    }
}

fn label((precision, storage): Variant) -> String {
    format!("{precision:?}, storage {}", storage.name()).to_lowercase()
}

fn small(name: impl Into<String>, value: f64, tolerance: f64) -> Comparison {
    Comparison::absolute(name, value, 0.0, tolerance)
}

/// Does some work for each item. Compiling takes most of a GPU's time here, so a real one gets a thread for each.
fn each<I: Sync, T: Send>(
    backend: &Backend,
    items: &[I],
    work: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    if backend.gpu.as_ref().is_none_or(|gpu| gpu.properties().emulated) {
        return items.iter().map(work).collect();
    }
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// The force on a scene against the sum over paths.
pub fn force_on(
    backend: &Backend,
    name: &str,
    scene: &Scene,
    coefficients: [f64; 6],
    variants: &[Variant],
) -> Result<Vec<Comparison>> {
    let weights: Vec<_> = (0..scene.vectors()).map(|k| 1.0 - 0.3 * k as f64).collect();
    let (phased, qcd) = (scene.phased(), scene.settings()?.force(scene.force(&weights, coefficients)?));
    let reference = Reference::new(scene.extents, &phased, coefficients);
    let expected =
        backend.cpu.pool.install(|| reference.kicked(&scene.momenta, &scene.quarks, &weights, 1.0));
    each(backend, variants, |&variant| {
        let found = Trial::run(backend, &qcd.clone().storage(variant.1), variant.0)?.field("momenta")?;
        Ok(small(
            format!("force, {name}, {}", label(variant)),
            distance(&found, &expected),
            rounding(variant),
        ))
    })
}

/// The force in some variants, on awkward extents and on unit links.
pub fn force_in(backend: &Backend, variants: &[Variant]) -> Result<Vec<Comparison>> {
    let mut all = force_on(backend, &describe(UNEVEN), &Scene::new(UNEVEN, None, 2), UNLIKE, variants)?;
    all.extend(force_on(backend, "unit links", &Scene::new([2, 4, 2, 2], Some(0.0), 2), UNLIKE, variants)?);
    Ok(all)
}

/// The force on other extents, with other numbers of vectors, and with each coefficient zero in turn.
pub fn force_cases(backend: &Backend) -> Result<Vec<Comparison>> {
    let mut all = Vec::new();
    for (extents, vectors) in [([2; 4], 9), ([12, 4, 2, 6], 1), ([4, 10, 6, 2], 5), ([2, 6, 4, 18], 2)] {
        let name = format!("{}, {vectors} vectors", describe(extents));
        all.extend(force_on(backend, &name, &Scene::new(extents, None, vectors), UNLIKE, &VARIANTS[1..2])?);
    }
    for zero in 0..6 {
        let coefficients = std::array::from_fn(|kind| if kind == zero { 0.0 } else { UNLIKE[kind] });
        all.extend(force_on(
            backend,
            &format!("c{zero} = 0"),
            &Scene::new([4, 2, 2, 4], None, 2),
            coefficients,
            &VARIANTS[1..2],
        )?);
    }
    Ok(all)
}

/// The force against the change of the action along a random direction in the group.
pub fn finite_difference(backend: &Backend) -> Result<Vec<Comparison>> {
    const SHIFT: f64 = 1e-3;
    let (mut scene, weights) = (Scene::new([4, 2, 6, 4], None, 2), [0.8, -0.5]);
    scene.momenta.fill(0.0);
    let force = Trial::run(backend, &scene.settings()?.force(scene.force(&weights, UNLIKE)?), F64)?
        .field("momenta")?;
    let directions: Vec<_> = drawn(scene.extents, 40, 4, noise::gaussian)
        .chunks(10)
        .map(|p| momentum(&packed(&momentum(p))))
        .collect();
    let action = |length: f64| {
        let phased = scene.phased();
        let moved = bytemuck::cast_slice::<f64, Matrix>(&phased).iter().zip(&directions).map(|(link, a)| {
            (1..8).rev().fold(*link, |sum, n| {
                let term = product(a, &sum);
                [0, 1, 2].map(|i| [0, 1, 2].map(|j| link[i][j] + term[i][j] * length / f64::from(n)))
            })
        });
        Reference::new(scene.extents, bytemuck::cast_slice(&moved.collect::<Vec<_>>()), UNLIKE)
            .action(&scene.quarks, &weights)
    };
    let slope = (8.0 * (action(SHIFT) - action(-SHIFT)) - action(2.0 * SHIFT) + action(-2.0 * SHIFT))
        / (12.0 * SHIFT);
    let traces = directions
        .iter()
        .zip(force.chunks(10))
        .map(|(a, p)| product(a, &momentum(p)))
        .map(|m| m[0][0] + m[1][1] + m[2][2]);
    Ok(vec![Comparison::relative("Σ tr(A G) against dS/ds", traces.sum::<Complex64>().re / 2.0, slope, 1e-8)])
}

/// The operator on a scene against the sum over paths, and its anti-Hermiticity in rounded storage.
pub fn operator_on(
    backend: &Backend,
    name: &str,
    scene: &Scene,
    coefficients: [f64; 6],
    variants: &[Variant],
) -> Result<Vec<Comparison>> {
    let quarks = Quarks::from(QuarkAction::Asqtad).path_coefficients(coefficients);
    let qcd = scene.settings()?.quarks(quarks).operator(Operator::default().quarks(scene.quark_array()?));
    let expected = Reference::new(scene.extents, &scene.phased(), coefficients).operator(&scene.quarks);
    let results = each(backend, variants, |&variant| {
        let found = Trial::run(backend, &qcd.clone().storage(variant.1), variant.0)?.field("dslash")?;
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let cosine =
            dot(&scene.quarks, &found) / (dot(&scene.quarks, &scene.quarks) * dot(&found, &found)).sqrt();
        Ok([
            small(format!("D, {name}, {}", label(variant)), distance(&found, &expected), rounding(variant)),
            small("  Re(v† D v) / |v| |D v|", cosine, rounding((variant.0, Storage::Whole)) / 30.0),
        ])
    });
    Ok(results?.concat())
}

/// The operator in some variants, on awkward extents and on unit links.
pub fn operator_in(backend: &Backend, variants: &[Variant]) -> Result<Vec<Comparison>> {
    let mut all = operator_on(backend, &describe(UNEVEN), &Scene::new(UNEVEN, None, 1), UNLIKE, variants)?;
    all.extend(operator_on(backend, "unit links", &Scene::new([4; 4], Some(0.0), 1), UNLIKE, variants)?);
    Ok(all)
}

/// The operator on several vectors at once, and that of naive quarks.
pub fn operator_cases(backend: &Backend) -> Result<Vec<Comparison>> {
    let mut all =
        operator_on(backend, "15 vectors", &Scene::new([2, 4, 2, 6], None, 15), UNLIKE, &VARIANTS[..1])?;
    all.extend(operator_on(
        backend,
        "naive",
        &Scene::new([4, 8, 4, 4], None, 1),
        Coefficients::NAIVE.into(),
        &VARIANTS[4..5],
    )?);
    Ok(all)
}

/// Solves with a Naik correction, whose residuals are taken by sums over paths. A precision here is that of the iterations.
pub fn solves_in(backend: &Backend, variants: &[Variant]) -> Result<Vec<Comparison>> {
    let (scene, mass, naik) = (Scene::new([4, 2, 6, 4], Some(0.4), 1), 0.1, -0.3);
    let propagator =
        Propagator::new(Mass::Corrected { mass, naik }).quarks(scene.quark_array()?).tolerance(1e-12);
    let qcd = scene.settings()?.quarks(Quarks::from(QuarkAction::Asqtad).u0(0.9)).propagator(propagator);
    let mut coefficients: [f64; 6] = Coefficients::asqtad(0.9).into();
    (coefficients[0], coefficients[1]) = (coefficients[0] + naik / 8.0, coefficients[1] * (1.0 + naik));
    let results = each(backend, variants, |&(precision, storage)| {
        let mut qcd = qcd.clone().storage(storage);
        qcd.solver.mixed = precision == F32;
        let mut trial = Trial::run(backend, &qcd, F64)?;
        let solution = trial.field("propagator")?;
        let image = Reference::new(scene.extents, &scene.phased(), coefficients).operator(&solution);
        let restored: Vec<_> = solution.iter().zip(image).map(|(x, image)| 2.0 * mass * x + image).collect();
        // The residual of the whole system is that of the even one over 2m, whose right side is about 3 |b|.
        Ok([
            small(
                format!("(2m + D) x − b, iterations in {}", label((precision, storage))),
                distance(&restored, &scene.quarks),
                3e-11,
            ),
            small("  the true residual that it reports", trial.number("/true_residual"), 1e-12),
        ])
    });
    Ok(results?.concat())
}

/// A case with every measurement and task.
fn everything(scene: &Scene) -> Result<Qcd> {
    let qcd =
        scene.settings()?.quarks(QuarkAction::Hisq).flow(Flow::new(FlowAction::Symanzik, 0.1).step(0.05));
    let operator = Operator::default().quarks(scene.quark_array()?);
    Ok(qcd
        .pion(Pion::new([0.3, 0.6]).tolerance(1e-13))
        .operator(operator)
        .force(scene.force(&[1.0], UNLIKE)?))
}

/// Compares the numbers that do not depend on the gauge.
fn invariants(trials: [&mut Trial; 2], what: &str) -> Result<Vec<Comparison>> {
    let mut results: Vec<[Vec<f64>; 4]> = Vec::new();
    for trial in trials {
        let loops =
            ["/plaquette", "/polyakov_real", "/polyakov_imaginary"].map(|name| trial.number(name)).into();
        let pions = [trial.numbers("/pions/0/pion"), trial.numbers("/pions/1/pion")].concat();
        results.push([loops, pions, [trial.flow(1)?, trial.flow(2)?].concat(), trial.flow(5)?]);
    }
    let names =
        ["plaquette and Polyakov loop", "HISQ pions", "energy along the flow", "charge along the flow"];
    let compare = |(index, name): (usize, &str)| {
        small(format!("{name}, {what}"), distance(&results[1][index], &results[0][index]), 1e-11)
    };
    Ok(names.into_iter().enumerate().map(compare).collect())
}

/// A gauge transformation turns the force and the operator, and changes no measurement.
pub fn covariance(backend: &Backend) -> Result<Vec<Comparison>> {
    let mut scene = Scene::new([2, 4, 6, 4], Some(0.4), 1);
    scene.momenta.fill(0.0);
    let mut plain = Trial::run(backend, &everything(&scene)?, F64)?;
    let mut turned = Trial::run(backend, &everything(&scene.transformed())?, F64)?;
    let (rotations, momenta) = (scene.rotations(), plain.field("momenta")?);
    let rotate = |(link, p): (usize, &[f64])| {
        packed(&product(&product(&rotations[link / 4], &momentum(p)), &adjoint(&rotations[link / 4])))
    };
    let momenta: Vec<_> = momenta.chunks(10).enumerate().flat_map(rotate).collect();
    let mut all = vec![
        small("force, transformed", distance(&turned.field("momenta")?, &momenta), 1e-13),
        small(
            "HISQ operator, transformed",
            distance(&turned.field("dslash")?, &scene.rotated(&plain.field("dslash")?)),
            1e-13,
        ),
    ];
    all.extend(invariants([&mut plain, &mut turned], "transformed")?);
    Ok(all)
}

/// So many ranks give the results of one.
pub fn ranks(backend: &Backend, extents: Site, count: usize) -> Result<Vec<Comparison>> {
    let mut qcd = everything(&Scene::new(extents, Some(0.4), 1))?
        .condensate(Condensate::new(0.5).vectors(3).tolerance(1e-13));
    qcd.pion.iter_mut().for_each(|pion| (pion.source, pion.slice) = (PionSource::RandomWall, extents[3] - 1));
    let fields = |trial: &mut Trial| {
        Ok([trial.field("momenta")?, trial.field("dslash")?, vec![trial.number("/condensate")]])
    };
    let mut alone = Trial::run(backend, &qcd, F64)?;
    let outcomes = on_thread_ranks(count, |ranks| -> Result<_> {
        let mut trial = Trial::on_rank(backend, &qcd, F64, ranks)?;
        Ok((fields(&mut trial)?, trial))
    });
    let (mut outcomes, expected) = (outcomes.into_iter().collect::<Result<Vec<_>>>()?, fields(&mut alone)?);
    let what = format!("{} on {count} ranks", describe(extents));
    let worst =
        |index: usize| largest(outcomes.iter().map(|(found, _)| distance(&found[index], &expected[index])));
    let limits = [("force", 1e-14), ("HISQ operator", 1e-14), ("condensate", 1e-11)].into_iter().enumerate();
    let mut all: Vec<_> =
        limits.map(|(index, (name, limit))| small(format!("{name}, {what}"), worst(index), limit)).collect();
    all.extend(invariants([&mut alone, &mut outcomes[count - 1].1], &what)?);
    Ok(all)
}
