//! Means of synthetic series, whose true values are known.

use pentad_core::statistics::{Average, Averaging, Block, Doubt, History, Mean, average};
use serde_json::json;
use std::f64::consts::TAU;

/// Gaussian numbers of mean 0 and variance 1, by Box and Muller from SplitMix64.
fn noise(seed: u64) -> impl FnMut() -> f64 {
    let mut state = seed.wrapping_mul(0xd134_2543_de82_ef95);
    let mut uniform = move || {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((z ^ z >> 31) as f64 + 1.0) / u64::MAX as f64
    };
    move || (-2.0 * uniform().ln()).sqrt() * (TAU * uniform()).cos()
}

/// A series of mean 0 and variance 1, whose correlation falls as exp(−t/`time`).
fn correlated(time: f64, seed: u64) -> impl Iterator<Item = f64> {
    let (mut noise, rho) = (noise(seed), (-1.0 / time).exp());
    std::iter::successors(Some(noise()), move |x| Some(rho * x + (1.0 - rho * rho).sqrt() * noise()))
}

fn with_transient(series: impl Iterator<Item = f64>, height: f64, time: f64) -> impl Iterator<Item = f64> {
    series.zip(0..).map(move |(x, t)| x + height * (-f64::from(t) / time).exp())
}

fn recorded(series: impl Iterator<Item = f64>) -> History {
    let mut history = History::new(1);
    series.for_each(|sample| history.push(&[sample]));
    history
}

fn averaged(series: impl Iterator<Item = f64>, rules: Averaging) -> Average {
    average(&recorded(series).blocks(), rules, <[f64]>::to_vec)
}

fn mean(series: impl Iterator<Item = f64>) -> Mean {
    averaged(series, Averaging::default()).means[0]
}

/// Asserts that nine in ten of 1,000 seeds give a result, and that one error covers the truth in 68 ± 5% of those.
fn assert_covers(name: &str, truth: f64, result: impl Fn(u64) -> Mean) {
    let told: Vec<_> = (0..1000).map(result).filter(|mean| mean.doubt.is_none()).collect();
    let within = |errors: f64| {
        let covers = |mean: &&Mean| (mean.estimate.value - truth).abs() <= errors * mean.estimate.error;
        told.iter().filter(covers).count() as f64 / told.len() as f64
    };
    let (one, four) = (within(1.0), within(4.0));
    println!("{name}: {} results, {one:.3} within one error, {four:.3} within four", told.len());
    assert!(told.len() >= 900 && (one - 0.68).abs() <= 0.05 && four >= 0.99, "{name}");
}

#[test]
fn one_error_covers_the_truth_two_times_in_three() {
    // The samples, the correlation time, and the height and the time of the transient.
    for (samples, time, height, decay) in [
        (50, 0.01, 0.0, 1.0),
        (6000, 0.01, 0.0, 1.0),
        (6000, 10.0, 0.0, 1.0),
        (6000, 100.0, 0.0, 1.0),
        (300, 2.0, 20.0, 5.0),
        (6000, 60.0, 3.0, 60.0),
        (6000, 60.0, 1000.0, 60.0),
        (6000, 10.0, 1.0, 300.0),
        (6000, 10.0, -5.0, 300.0),
        (6000, 10.0, 20.0, 500.0),
        (20_000, 200.0, 10.0, 1000.0),
    ] {
        let series = |seed| with_transient(correlated(time, seed), height, decay).take(samples);
        assert_covers(&format!("{samples} {time} {height} {decay}"), 0.0, |seed| mean(series(seed)));
    }
}

#[test]
fn a_few_independent_samples_have_their_mean_and_lose_a_short_transient() {
    for samples in [8, 12, 16] {
        let count = |height: f64, skipped: std::ops::Range<u64>| {
            let series = |seed| with_transient(correlated(0.01, seed), height, 0.5).take(samples);
            let averages = (0..500).map(|seed| averaged(series(seed), Averaging::default()));
            averages
                .filter(|average| average.means[0].doubt.is_none() && skipped.contains(&average.skipped))
                .count()
        };
        let (whole, cut) = (count(0.0, 0..1), count(30.0, 1..samples as u64 / 2 + 1));
        assert!(whole >= 470 && cut >= 440, "{samples}: {whole}, {cut}");
    }
}

#[test]
fn a_weak_slow_mode_under_noise_counts() {
    let series =
        |seed| correlated(100.0, seed).zip(correlated(1.0, !seed)).map(|(slow, fast)| 0.2 * slow + fast);
    assert_covers("two times", 0.0, |seed| mean(series(seed).take(10_000)));
}

#[test]
fn a_variance_is_free_of_a_transient_that_the_mean_hardly_shows() {
    assert_covers("variance", 1.0, |seed| {
        let mut history = History::new(2);
        with_transient(correlated(1.0, seed), 15.0, 1.0).take(10_000).for_each(|x| history.push(&[x, x * x]));
        average(&history.blocks(), Averaging::default(), |m| vec![m[1] - m[0] * m[0]]).means[0]
    });
}

#[test]
fn what_has_not_settled_has_no_mean() {
    let given = Averaging { has_burn_in: true, ..Averaging::default() };
    for seed in 0..100 {
        let ramp = || correlated(3.0, seed).zip(0..5000).map(|(x, t)| x + f64::from(t) / 1000.0);
        let slow = || with_transient(correlated(3.0, seed), 50.0, 3000.0).take(5000);
        for rules in [Averaging::default(), given] {
            for Mean { estimate, doubt } in
                [averaged(ramp(), rules).means[0], averaged(slow(), rules).means[0]]
            {
                assert!(estimate.value.is_nan() && doubt == Some(Doubt::Drifting), "{seed}: {doubt:?}");
            }
        }
    }
    let walks = (0..200).filter(|&seed| mean(correlated(1e4, seed).take(5000)).doubt.is_some());
    assert!(walks.count() > 170);
}

#[test]
fn an_oscillation_hides_no_drift() {
    for (period, phase) in [(7.3, 0.0), (31.0, 1.0), (31.0, 4.0), (200.0, 2.5)] {
        for height in [-1.0, 4.0, 15.0] {
            let after = |cycles: f64, negligible: &[f64]| {
                let wave = (0..(cycles * period) as u32).map(|t| (TAU * f64::from(t) / period + phase).sin());
                let rules = Averaging { negligible, ..Averaging::default() };
                averaged(with_transient(wave, height, 10.0 * period), rules).means[0].estimate
            };
            for cycles in [5.0, 7.5, 10.0, 15.0, 20.0, 30.0, 45.0, 70.0] {
                let found = after(cycles, &[]);
                let is_right = found.value.is_nan() || found.value.abs() < 3.0 * found.error;
                assert!(is_right, "{period} {phase} {height} {cycles}: {found}");
            }
            // Bins of several periods beat slowly, by less than the fluid counts as negligible.
            let late = after(200.0, &[0.1]);
            assert!(late.value.abs() < late.error, "{period} {phase} {height}: {late}");
        }
    }
}

#[test]
fn a_series_without_noise_settles_within_what_is_negligible() {
    let approach = |time: f64| (0..1000).map(move |t| 3.0 + (-f64::from(t) / time).exp());
    let rules = Averaging { negligible: &[1e-3], ..Averaging::default() };
    let Average { skipped, means, .. } = averaged(approach(80.0), rules);
    assert!(
        (550..600).contains(&skipped)
            && (means[0].estimate.value - 3.0).abs() < 1.1 * means[0].estimate.error
    );
    assert!(means[0].estimate.error < 3e-4);
    assert_eq!(averaged(approach(300.0), rules).means[0].doubt, Some(Doubt::Drifting));

    let wave = with_transient((0..3000).map(|t| 3.0 + (f64::from(t) / 37.0).sin()), -3.0, 100.0);
    let wave = mean(wave).estimate;
    assert!((wave.value - 3.0).abs() < wave.error && wave.error < 0.2, "{wave}");
}

#[test]
fn short_constant_and_broken_series_say_what_they_cannot_tell() {
    let given = Averaging { has_burn_in: true, ..Averaging::default() };
    for samples in [0, 1, 7] {
        let found = averaged(correlated(1.0, 1).take(samples), Averaging::default());
        assert!(found.means[0].estimate.value.is_nan() && found.means[0].doubt == Some(Doubt::TooFew));
        assert!(
            found.warnings("key", |_| Some("x"))[0].message.starts_with("no mean of x: the run has too few")
        );
    }
    let short = averaged([1.0, 3.0].into_iter(), given).means[0].estimate;
    assert!(short.value == 2.0 && short.error.is_nan());
    let constant = mean(std::iter::repeat_n(0.1, 1000)).estimate;
    assert!((constant.value - 0.1).abs() < 1e-15 && constant.error < 1e-15);

    let mut history = History::new(2);
    correlated(1.0, 1).zip(0..300).for_each(|(x, t)| history.push(&[x, if t == 5 { f64::NAN } else { x }]));
    let history: History = serde_json::from_value(json!(history)).unwrap();
    let means = average(&history.blocks(), given, <[f64]>::to_vec).means;
    assert_eq!([means[0].doubt, means[1].doubt], [None, Some(Doubt::Undefined)]);
}

#[test]
fn a_history_stays_small_and_loses_no_sample() {
    for samples in [1, 127, 128, 129, 257, 100_001] {
        let blocks = recorded((0..samples).map(f64::from)).blocks();
        let samples = f64::from(samples);
        assert_eq!(
            Block::merged(&blocks),
            Block { count: samples, sums: vec![samples * (samples - 1.0) / 2.0] }
        );
        assert!(blocks.len() <= 128 && blocks.is_sorted_by(|a, b| a.means() < b.means()));
    }
}

#[test]
fn accumulators_of_format_1_keep_their_mean_and_their_error() {
    for count in [9_u32, 128, 1000, 70_001] {
        // Independent samples of variance 4.
        let level = |l: u32| json!({ "mean": 0.25, "squares": (f64::from(count >> l) - 1.0) * 4.0 / 2f64.powi(l as i32) });
        let levels: Vec<_> = (0..32).map(level).collect();
        let stored = json!([{ "count": count, "origin": 7.0, "spoilt": false, "levels": levels }]);
        let mut history = History::from_format_1(&stored).unwrap();
        let estimate = average(&history.blocks(), Averaging::default(), <[f64]>::to_vec).means[0].estimate;
        assert!((estimate.value - 7.25).abs() < 1e-12);
        assert!((estimate.error / (4.0 / f64::from(count)).sqrt() - 1.0).abs() < 0.2, "{count}: {estimate}");
        (0..count).for_each(|_| history.push(&[9.25]));
        assert!((Block::merged(&history.blocks()).means()[0] - 8.25).abs() < 1e-12);
    }
}

#[test]
fn a_settled_result_keeps_its_mean_beside_one_with_a_long_transient() {
    assert_covers("beside", 0.0, |seed| {
        let (mut history, slow) = (History::new(2), with_transient(correlated(1.0, !seed), 30.0, 500.0));
        correlated(100.0, seed).zip(slow).take(6000).for_each(|(x, y)| history.push(&[x, y]));
        average(&history.blocks(), Averaging::default(), <[f64]>::to_vec).means[0]
    });
}
