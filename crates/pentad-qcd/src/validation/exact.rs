//! Measurements on fields for which they are known in closed form. Each is hidden by a gauge transformation.

use super::paths::Matrix;
use super::trial::{Scene, Trial, distance};
use crate::lattice::{Site, TIME, site_at, volume};
use crate::settings::{Condensate, Flow, FlowAction, Mass, Pion, PionSource, QuarkAction};
use num_complex::Complex64;
use pentad_core::Result;
use pentad_core::backend::Backend;
use pentad_core::catalog::Comparison;
use pentad_core::solver::Precision::{F32, F64};
use std::f64::consts::{PI, TAU};

const FREE: Site = [4, 2, 6, 8];

/// Links diag(e^{iθ}, e^{−iθ}, 1), for the angle θ of each site and direction.
fn abelian(extents: Site, angle: impl Fn(Site, usize) -> f64) -> Scene {
    let links = (0..4 * volume(extents)).map(|link| -> Matrix {
        let turn = Complex64::cis(angle(site_at(link / 4, extents), link % 4));
        [0, 1, 2].map(|i| {
            [0, 1, 2].map(|j| if i == j { [turn, turn.conj(), Complex64::ONE][i] } else { Complex64::ZERO })
        })
    });
    Scene { links: bytemuck::cast_vec(links.collect()), ..Scene::new(extents, None, 1) }.transformed()
}

/// The pion's correlator and the condensate of free quarks whose hops of one and three sites have these weights.
///
/// With s = 2 (near sin p + far sin 3p) along each axis, the propagator is (2m − i Σ η s) / (4m² + Σ s²). Its
/// five terms reach different sites, so their squares add.
fn free_quarks(mass: f64, [near, far]: [f64; 2]) -> (Vec<f64>, f64) {
    let sites = volume(FREE);
    let momenta: Vec<[f64; 4]> = (0..sites)
        .map(|index| site_at(index, FREE))
        .map(|n| {
            [0, 1, 2, 3]
                .map(|axis| (TAU * n[axis] as f64 + if axis == TIME { PI } else { 0.0 }) / FREE[axis] as f64)
        })
        .collect();
    let (mut correlator, mut at_origin) = (vec![0.0; FREE[TIME]], 0.0);
    for site in (0..sites).map(|index| site_at(index, FREE)) {
        let mut terms = [Complex64::ZERO; 5];
        for p in &momenta {
            let [a, b, c, d] = p.map(|p| 2.0 * (near * p.sin() + far * (3.0 * p).sin()));
            let numerators = [2.0 * mass, a, b, c, d];
            let wave = Complex64::cis((0..4).map(|axis| p[axis] * site[axis] as f64).sum()) / sites as f64;
            let denominator: f64 = numerators.iter().map(|number| number * number).sum();
            terms
                .iter_mut()
                .zip(numerators)
                .for_each(|(term, numerator)| *term += wave * numerator / denominator);
        }
        correlator[site[TIME]] += 3.0 * terms.iter().map(Complex64::norm_sqr).sum::<f64>();
        if site == [0; 4] {
            at_origin = terms[0].re;
        }
    }
    (correlator, 3.0 * at_origin)
}

/// The weights of HISQ's and asqtad's hops on unit links, with a Naik correction.
fn improved(naik: f64) -> [f64; 2] {
    [(9.0 + naik) / 8.0, -(1.0 + naik) / 24.0]
}

/// Free pions for each action, with several masses in one multi-shift solve.
pub fn free_pions(backend: &Backend) -> Result<Vec<Comparison>> {
    let (free, mut all) = (abelian(FREE, |_, _| 0.0).settings()?, Vec::new());
    let masses =
        [Mass::Plain(0.2), Mass::Corrected { mass: 0.6, naik: -0.2 }, Mass::Plain(0.02), Mass::Plain(0.07)];
    let cases = [
        (QuarkAction::Hisq, &masses[..], true),
        (QuarkAction::Asqtad, &masses[2..], false),
        (QuarkAction::Naive, &masses[..1], true),
    ];
    for (action, masses, mixed) in cases {
        let mut qcd = free
            .clone()
            .quarks(action)
            .pion(Pion { slice: 5, ..Pion::new(masses.to_vec()).tolerance(1e-12) });
        qcd.solver.mixed = mixed;
        let trial = Trial::run(backend, &qcd, F64)?;
        for (index, (mass, naik)) in masses.iter().map(|mass| mass.parts()).enumerate() {
            let (expected, _) =
                free_quarks(mass, if action == QuarkAction::Naive { [1.0, 0.0] } else { improved(naik) });
            let error = distance(&trial.numbers(&format!("/pions/{index}/pion")), &expected);
            all.push(Comparison::absolute(
                format!("{action:?} pion, m = {mass}, ε = {naik}"),
                error,
                0.0,
                1e-10,
            ));
        }
    }
    Ok(all)
}

/// Estimates from noise, on links in `f32`.
pub fn free_noise(backend: &Backend) -> Result<Vec<Comparison>> {
    const VECTORS: usize = 96;
    let pion = Pion { source: PionSource::RandomWall, ..Pion::new(0.3).vectors(VECTORS).tolerance(1e-6) };
    let qcd = abelian(FREE, |_, _| 0.0).settings()?.quarks(QuarkAction::Hisq).pion(pion);
    let trial =
        Trial::run(backend, &qcd.condensate(Condensate::new(0.3).vectors(VECTORS).tolerance(1e-6)), F32)?;
    let ((correlator, condensate), error) =
        (free_quarks(0.3, improved(0.0)), trial.number("/condensate_err"));
    // A wall has 144 numbers, of which the lightest states take 24: they scatter by 1 / √(24 · 96) = 2%.
    Ok(vec![
        Comparison::absolute(
            "condensate, within 4 errors",
            trial.number("/condensate"),
            condensate,
            4.0 * error,
        ),
        Comparison::absolute("  its relative error", error / condensate, 0.0, 0.01),
        Comparison::relative("random-wall pion at t = 0", trial.number("/pion/0"), correlator[0], 0.04),
        Comparison::relative("random-wall pion at t = 3", trial.number("/pion/3"), correlator[3], 0.08),
    ])
}

/// A uniform field with one quantum of flux through each of the planes xy and zt. It rests under the flow.
pub fn uniform_flux(backend: &Backend) -> Result<Vec<Comparison>> {
    let extents = [4, 6, 4, 8];
    let [b, e] = [0, 2].map(|axis| TAU / (extents[axis] * extents[axis + 1]) as f64);
    let scene = abelian(extents, |site, mu| {
        let (first, field) = (mu & 2, if mu < 2 { b } else { e });
        let seam = if site[first] + 1 == extents[first] { extents[first] * site[first + 1] } else { 0 };
        field * if mu == first { -(seam as f64) } else { site[first] as f64 }
    });
    let (energy, mut all) = (2.0 * (b.sin().powi(2) + e.sin().powi(2)), Vec::new());
    for (action, precision, limit) in [(FlowAction::Wilson, F64, 1e-11), (FlowAction::Symanzik, F32, 1e-5)] {
        let trial =
            Trial::run(backend, &scene.settings()?.flow(Flow::new(action, 1.4).step(0.1)), precision)?;
        let known = [
            ("plaquette", (16.0 + 2.0 * (b.cos() + e.cos()) - 2.0) / 18.0),
            ("topological_charge", 2.0 * b.sin() / b * e.sin() / e),
            ("t0", (0.3 / energy).sqrt()),
            ("w0", (0.15 / energy).powf(0.25)),
        ];
        let compare = |(name, value)| {
            Comparison::relative(
                format!("{name}, {action:?}, {precision:?}"),
                trial.number(&format!("/{name}")),
                value,
                limit,
            )
        };
        all.extend(known.map(compare));
    }
    Ok(all)
}

/// A weak wave decays at the rate k² = 4 sin²(p / 2) under Wilson's flow, and at k² + k⁴ / 12 under Symanzik's.
/// A constant angle along time sets the Polyakov loop.
pub fn weak_wave(backend: &Backend) -> Result<Vec<Comparison>> {
    let (extents, time, twist, mut all) = ([2, 4, 6, 10], 0.4, 0.11, Vec::new());
    let p = TAU / extents[2] as f64;
    let scene = abelian(extents, |site, mu| [0.0, 1e-4 * (p * site[2] as f64).cos(), 0.0, twist][mu]);
    let squared = 4.0 * (p / 2.0).sin().powi(2);
    for (action, rate) in
        [(FlowAction::Wilson, squared), (FlowAction::Symanzik, squared + squared * squared / 12.0)]
    {
        let mut trial = Trial::run(backend, &scene.settings()?.flow(Flow::new(action, time)), F64)?;
        let energies = trial.flow(2)?;
        let found = (energies[0] / energies[energies.len() - 1]).ln() / (2.0 * time);
        // The scheme's own error in the rate is (rate · step)³ / 24 = 4·10⁻⁷.
        all.push(Comparison::relative(format!("rate of decay, {action:?}"), found, rate, 1e-6));
        let polyakov = (1.0 + 2.0 * (twist * extents[TIME] as f64).cos()) / 3.0;
        all.extend(
            (action == FlowAction::Wilson).then(|| {
                Comparison::absolute("Polyakov loop", trial.number("/polyakov_real"), polyakov, 1e-13)
            }),
        );
    }
    Ok(all)
}
