//! The running analyses, on series whose answers are known.

mod counting;

use pentad_core::statistics::{Cycle, History, Oscillation, Steadiness};
use std::f64::consts::TAU;

/// Numbers of mean 0 and variance 1, from a linear congruential generator.
fn noise(seed: u64) -> impl FnMut() -> f64 {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state as i64 as f64 / i64::MAX as f64 * 3f64.sqrt()
    }
}

/// The series xₙ = ρ xₙ₋₁ + √(1 − ρ²) noise, with variance 1 and τ = (1 + ρ)/(2(1 − ρ)).
fn autoregressive(rho: f64, seed: u64) -> impl Iterator<Item = f64> {
    let mut noise = noise(seed);
    std::iter::successors(Some(noise()), move |x| Some(rho * x + (1.0 - rho * rho).sqrt() * noise()))
}

/// The cycle of a lift, beside a drag of 3.
fn cycle_of(samples: u32, mut lift: impl FnMut(f64) -> f64) -> Option<Cycle> {
    let mut history = Oscillation::new(2, 4096);
    (0..samples).for_each(|n| history.push(&[3.0, lift(n.into())]));
    history.analyse(1)
}

#[test]
fn shedding_is_measured_to_a_thousandth_after_its_transient() {
    for period in [12.0, 12.37, 31.9, 407.3] {
        for length in [40.0, 40.3, 40.6, 400.1] {
            let mut history = Oscillation::new(2, 4096);
            for n in 0..(length * period) as u32 {
                let t = f64::from(n) / period;
                let (growth, kick) = (1.0 / (1.0 + (12.0 - t).exp()), 30.0 * (-t).exp() * (37.0 * t).cos());
                history.push(&[
                    3.2 + 0.05 * (2.0 * TAU * t + 1.0).sin() + kick,
                    growth * (TAU * t).sin() - 0.02 + kick,
                ]);
            }
            let cycle = history.analyse(1).unwrap();
            assert!((cycle.period / period - 1.0).abs() < 1e-4, "{cycle:?}");
            let (found, exact) = (cycle.maxima, [3.25, 0.98]);
            assert!(found.iter().zip(exact).all(|(found, exact)| (found - exact).abs() < 2e-4), "{found:?}");
        }
    }
}

#[test]
fn a_cycle_is_found_under_harmonics_and_noise_and_when_it_is_long() {
    let mut noise = noise(1);
    let rough = cycle_of(3000, |t| (TAU * t / 90.0).sin() + 0.3 * (TAU * t / 30.0).sin() + 0.005 * noise());
    assert!((rough.unwrap().period / 90.0 - 1.0).abs() < 1e-3);
    for samples in (5000..6400).step_by(100) {
        assert!((cycle_of(samples, |t| (TAU * t / 1360.0).sin()).unwrap().period - 1360.0).abs() < 1e-3);
    }
}

#[test]
fn other_signals_have_no_cycle() {
    let wave = |t: f64| (TAU * t / 20.0).sin();
    for samples in 0..40 {
        assert_eq!(cycle_of(samples, wave), None, "{samples} samples");
    }
    assert_eq!(cycle_of(1000, |_| 0.3), None);
    assert_eq!(cycle_of(1000, |t| t), None);
    assert_eq!(cycle_of(1000, |t| 1e-6 * wave(t)), None);
    assert_eq!(cycle_of(1000, |t| if t < 900.0 { wave(t) } else { 0.0 }), None);
    assert_eq!(cycle_of(1000, |t| (t / 100.0).exp() * wave(t)), None);
    for lifetime in [50.0, 500.0, 5000.0] {
        assert_eq!(cycle_of(1000, |t| (-t / lifetime).exp() * wave(t)), None, "lifetime {lifetime}");
    }
    for seed in 1..100 {
        let mut series = autoregressive([0.0, 0.9][seed as usize % 2], seed);
        assert_eq!(cycle_of(500, |_| series.next().unwrap()), None, "seed {seed}");
    }
}

/// The estimate after each sample of a state that is a fixed profile times `amplitude(t)`.
fn distances(mut amplitude: impl FnMut(f64) -> f64) -> impl Iterator<Item = (f64, Option<f64>)> {
    let mut history = Steadiness::new(3);
    (0..).map(f64::from).map(move |t| {
        let amplitude = amplitude(t);
        history.push(&[0.05, -0.02, 0.0].map(|profile| profile * amplitude));
        (t, history.distance())
    })
}

/// The first time, of 100,000, at which the estimate is below `tolerance`.
fn stop(tolerance: f64, amplitude: impl FnMut(f64) -> f64) -> Option<f64> {
    let mut estimates = distances(amplitude).take(100_000);
    estimates.find(|(_, distance)| distance.is_some_and(|distance| distance < tolerance)).map(|(t, _)| t)
}

#[test]
fn a_slow_approach_stops_at_the_tolerance() {
    for tau in [10.0, 130.0, 5000.0] {
        for (start, tolerance) in [(1.0, 1e-2), (1.0, 1e-4), (1.0, 1e-7), (0.01, 1e-4)] {
            let left = |t: f64| start * (-t / tau).exp();
            let ratio = left(stop(tolerance, |t| 1.0 - left(t)).unwrap()) / tolerance;
            assert!((0.7..1.02).contains(&ratio), "τ = {tau} from {start} to {tolerance}: {ratio}");
        }
    }
    let (mut noise, left) = (noise(1), |t: f64| (-t / 300.0).exp());
    let ratio = left(stop(1e-4, |t| 1.0 - left(t) + 1e-6 * noise()).unwrap()) / 1e-4;
    assert!((0.7..1.05).contains(&ratio), "with noise: {ratio}");
    let left = |t: f64| 0.9 * (-t / 20.0).exp() + 0.1 * (-t / 900.0).exp();
    let ratio = left(stop(1e-4, |t| 1.0 - left(t)).unwrap()) / 1e-4;
    assert!((0.7..1.02).contains(&ratio), "two rates: {ratio}");
}

#[test]
fn dying_waves_are_not_missed_at_any_period() {
    // Periods that divide a segment, that nearly equal the interval, and that are longer than the decay.
    for period in [2.0, 4.0, 7.3, 16.0, 64.0, 256.0, 1.001, 0.5003, 900.0, 3000.0] {
        for phase in [0.3, 1.2, 2.5] {
            let envelope = |t: f64| 0.3 * (-t / 400.0).exp();
            let t = stop(1e-4, |t| 1.0 + envelope(t) * (TAU * t / period + phase).cos()).unwrap();
            // Sampled twice a period, a wave shows only the part cos(phase) of its amplitude.
            let ratio = envelope(t) / 1e-4 * if period == 2.0 { phase.cos().abs() } else { 1.0 };
            assert!(ratio < 1.2, "period {period}, phase {phase}: {ratio}");
            // The estimate errs on the safe side, most of all for a wave that is, or looks, slow.
            let needed = 400.0 * (0.3f64 / 1e-4).ln();
            assert!(
                t < needed * if (2.0..300.0).contains(&period) { 1.1 } else { 2.5 },
                "period {period}, phase {phase}: {t}"
            );
        }
    }
}

#[test]
fn ramps_and_lasting_cycles_are_never_steady() {
    assert_eq!(stop(0.1, |t| t), None);
    assert_eq!(stop(0.1, |t| 1.0 + 1e-6 * t), None);
    for period in [3.0, 8.0, 33.0, 64.0, 77.7, 190.0, 700.0, 2048.0] {
        for phase in (0..31).map(|n| 0.1 * f64::from(n)) {
            let wave = |t: f64| 1.0 + 0.01 * (TAU * t / period + phase).sin();
            let least = distances(wave).take(5000).filter_map(|(_, distance)| distance).fold(1.0, f64::min);
            assert!(least > 5e-3, "period {period}, phase {phase}: {least}");
        }
    }
}

#[test]
fn rest_is_steady_only_after_a_while() {
    let shortest = (Steadiness::SHORTEST_HISTORY - 1) as f64;
    assert_eq!(stop(1e-12, |_| 0.0), Some(shortest));
    assert_eq!(stop(1e-12, |_| 1.0), Some(shortest));
    let left = |t: f64| (-(t - 30.0).max(0.0) / 50.0).exp();
    assert!(left(stop(1e-4, |t| 1.0 - left(t)).unwrap()) < 1.02e-4);
    assert!((3e-7..1e-6).contains(&left(stop(1e-4, left).unwrap())), "a flow that comes to rest");
}

#[test]
fn a_converged_state_reports_its_rounding_noise() {
    let (mut history, mut noise) = (Steadiness::new(500), noise(7));
    for n in 0..3000 {
        let amplitude = 1.0 - (-f64::from(n) / 20.0).exp();
        history.push(&[(); 500].map(|()| f64::from((amplitude + 1e-7 * noise()) as f32)));
        if n >= 1000 {
            assert!((1e-7..5e-7).contains(&history.distance().unwrap()), "{n}: {:?}", history.distance());
        }
    }
}

#[test]
fn pushing_allocates_nothing_and_json_restores_everything() {
    type All = (History, Oscillation, Steadiness);
    let feed = |all: &mut All, seed| {
        let before = counting::allocations();
        for (n, x) in autoregressive(0.5, seed).take(5001).enumerate() {
            let x = if n == 100 && seed == 2 { f64::INFINITY } else { x };
            all.0.push(&[x]);
            all.1.push(&[x, 1e-300 * x]);
            all.2.push(&[x, 1e100 * x]);
        }
        assert_eq!(counting::allocations(), before);
    };
    let mut original = (History::new(1), Oscillation::new(2, 4096), Steadiness::new(2));
    for seed in 1..4 {
        let mut restored: All = serde_json::from_str(&serde_json::to_string(&original).unwrap()).unwrap();
        feed(&mut original, seed);
        feed(&mut restored, seed);
        assert!(original == restored);
    }
}
