//! Spins with the optional keys left out: the right number, or none and the reason.

use crate::sandbox::Sandbox;
use crate::spins::{assert_same, column};
use serde_json::Value as Json;

/// Runs so many sweeps of a `[spins]` table, and returns the summary.
fn run(steps: u64, spins: &str) -> Json {
    let sandbox = Sandbox::with_case(&format!("run.steps = {steps}\n[spins]\n{spins}"));
    sandbox.run("").exits(0);
    sandbox.summary("case.out")
}

/// Holds a result within four of its errors, which are above 0 and at most `widest`, of the exact value.
#[track_caller]
fn assert_agrees(row: &Json, name: &str, exact: f64, widest: f64) {
    let [value, error] = [name, &format!("{name}_err")].map(|key| row[key].as_f64().unwrap_or(f64::NAN));
    assert!(
        (value - exact).abs() <= 4.0 * error && error > 0.0 && error <= widest,
        "{name}, not {exact}: {row}"
    );
}

/// Onsager's energy and specific heat at T = 1.5 and at T = 3, where a side of 64 is as good as infinite.
const COLD: [f64; 2] = [-1.951_117, 0.197_275];
const WARM: [f64; 2] = [-0.817_310, 0.401_380];

#[test]
fn magnets_order_in_the_cold() {
    for (keys, order) in
        [("", "abs_m"), ("bonds = 'antiferromagnet'", "abs_ms"), ("update = 'wolff'\nclusters = 1", "abs_m")]
    {
        let row = &run(2000, &format!("sites = [64, 64]\ntemperatures = 1.5\n{keys}"))["spins"]["results"][0];
        assert_agrees(row, "e", COLD[0], 1e-3);
        assert_agrees(row, "c", COLD[1], 2e-2);
        assert_agrees(row, order, 0.986_500, 3e-4);
    }
}

#[test]
fn an_odd_antiferromagnet_has_one_wall_whose_place_is_unknown() {
    let summary = run(1000, "sites = [21, 20]\ntemperatures = 0.4\nbonds = 'antiferromagnet'");
    let row = &summary["spins"]["results"][0];
    assert!((row["e"].as_f64().unwrap() + 2.0 - 2.0 / 21.0).abs() < 1e-3 && row["abs_ms"].is_null(), "{row}");
    assert!(summary["run"]["warnings"].to_string().contains("give even sides"));
}

#[test]
fn a_weak_field_weighs_both_signs() {
    // With so few flipped spins, the lattice is one large spin of 0.9865 × 144.
    let exact = 0.9865 * (0.01 * 0.9865 * 144.0 / 1.5_f64).tanh();
    for sign in [1.0, -1.0] {
        let keys = format!("sites = [12, 12]\ntemperatures = 1.5\nfield = {}", 0.01 * sign);
        let row = &run(5000, &keys)["spins"]["results"][0];
        assert!((row["m"].as_f64().unwrap() - sign * exact).abs() < 3e-3, "{row}");
    }
    let against = run(500, "sites = [32, 32]\ntemperatures = 1.5\nfield = 0.02\nstart = 'down'");
    assert!(against["spins"]["results"][0]["m"].is_null());
    assert!(against["run"]["warnings"].to_string().contains("against the field"));
}

#[test]
fn tiny_and_hot_lattices_visit_every_state() {
    // Two states have H = −8, twelve 0 and two 8.
    let exact = -2.0 * 8f64.sinh() / (8f64.cosh() + 3.0);
    let tiny = run(4000, "sites = [2, 2]\ntemperatures = 1\nreplicas = 64");
    assert_agrees(&tiny["spins"]["results"][0], "e", exact, 1e-3);
    let hot = &run(5000, "sites = [16, 16]\ntemperatures = [2, 1e6]")["spins"]["results"][1];
    assert_agrees(hot, "m2", 1.0 / 256.0, 2e-4);
    assert!((0.3..0.8).contains(&hot["tau_e"].as_f64().unwrap()), "{hot}");
}

#[test]
fn a_run_that_sees_no_flip_still_has_an_error() {
    let row = &run(1000, "sites = [16, 16]\ntemperatures = 0.6")["spins"]["results"][0];
    assert_agrees(row, "e", -2.0 + 8.0 * (-8.0 / 0.6_f64).exp(), 1e-4);
}

#[test]
fn the_transient_is_left_out_of_replicas_and_of_each_sample() {
    let warm = "sites = [128, 128]\ntemperatures = 3\nstart = 'aligned'";
    let summary = run(600, &format!("{warm}\nreplicas = 16"));
    assert_agrees(&summary["spins"]["results"][0], "c", WARM[1], 2e-2);
    assert!(summary["run"]["assumptions"].to_string().contains("leave out the first"));

    let samples = format!("run.steps = 600\n[spins]\n{warm}\nbonds.random.negative = 0\nsamples = 4");
    let sandbox = Sandbox::with_case(&samples);
    sandbox.run("--out whole").exits(0);
    let table = sandbox.text("whole/samples.csv");
    assert!(column(&table, "c").iter().all(|c| (c - WARM[1]).abs() < 0.12), "{table}");
    assert!(column(&table, "e").iter().all(|e| (e - WARM[0]).abs() < 4e-3), "{table}");
    sandbox.run("--set run.steps=555").exits(0);
    sandbox.run("--resume").exits(0);
    assert_same(&sandbox, "whole", "case.out", &["results.csv", "samples.csv"]);
}

#[test]
fn what_has_not_settled_is_null_with_its_reason() {
    for (steps, keys, reason) in [
        (500, "sites = [256, 256]\ntemperatures = 1.5\nstart = 'random'", "run longer"),
        (3, "sites = [16, 16]\ntemperatures = 3", "too few"),
        (2000, "sites = [16, 16]\ntemperatures = 0.1\nbonds = 'random'\nreplicas = 16", "not equilibrated"),
        (
            2000,
            "sites = [2, 2]\ntemperatures = 1\nreplicas = 64\nupdate = 'metropolis'\nstart = 'random'",
            "not equilibrated",
        ),
    ] {
        let summary = run(steps, keys);
        assert!(summary["spins"]["results"][0]["e"].is_null(), "{summary}");
        assert!(summary["run"]["warnings"].to_string().contains(reason), "{summary}");
    }
}

#[test]
fn the_error_of_t_c_covers_a_coarse_grid() {
    let spins = &run(
        10_000,
        "sites = [[16, 16], [32, 32]]\ntemperatures = [1.9, 2.1, 2.3, 2.5]\nreplicas = 16",
    )["spins"];
    let [value, error] = ["t_c", "t_c_err"].map(|key| spins[key].as_f64().unwrap());
    assert!((value - 2.269_185).abs() < error && error < 0.2, "{value} ± {error}");
}

#[test]
fn an_anneal_keeps_its_lowest_state_through_a_restart() {
    // It is heated again, so that the lowest state is long gone at the end.
    let sandbox = Sandbox::with_case(
        "run.steps = 400\n[spins]\nsites = [10, 9]\nbonds = 'random'\ntemperatures = 'abs(2 - t/100)'\nreplicas = 1",
    );
    sandbox.run("--out whole").exits(0).prints("lowest energy");
    let energies = column(&sandbox.text("whole/series.csv"), "e");
    let lowest = (90.0 * energies.iter().copied().fold(0.0, f64::min)).round();
    assert!(
        sandbox.summary("whole")["spins"]["lowest_energy"] == lowest && lowest < 90.0 * energies[400] - 1.0
    );
    let results = sandbox.text("whole/results.csv");
    assert_eq!([column(&results, "lowest_energy"), column(&results, "e")], [[lowest], [energies[400]]]);

    let [spins, bonds] =
        ["lowest_spins", "negative_bonds"].map(|name| sandbox.numbers(&format!("whole/final/{name}.npy")));
    let bond = |index: usize| {
        let site = index % 90;
        let next = if index < 90 { site - site % 10 + (site + 1) % 10 } else { (site + 10) % 90 };
        if (spins[site] == spins[next]) == (bonds[index] == 0.0) { -1.0 } else { 1.0 }
    };
    assert_eq!((0..180).map(bond).sum::<f64>(), lowest);

    sandbox.run("--set run.steps=350").exits(0);
    sandbox.run("--resume").exits(0);
    assert_same(&sandbox, "whole", "case.out", &["results.csv", "samples.csv"]);
}

#[test]
fn a_folder_of_format_1_resumes_with_its_own_start_and_update() {
    let sandbox = Sandbox::with_fixture("spins-defaults-1");
    sandbox.run("--resume --set run.steps=40").exits(0).tells("Resuming at step 12");
    sandbox.run("--resume --set run.steps=70").exits(0).tells("Resuming at step 40");
    sandbox
        .run("--out whole --set run.steps=70 --set spins.start=random --set spins.update=metropolis")
        .exits(0);
    assert_same(&sandbox, "whole", "case.out", &[]);
    assert!(!sandbox.text("case.out/case.toml").contains("burn_in"));
}

#[test]
fn lengths_take_times_and_idle_keys_are_refused() {
    let sandbox = Sandbox::with_case("run.steps = 40\n[spins]\nsites = [8, 8]\ntemperatures = 3");
    sandbox.run("--set spins.burn_in.time=7 --set spins.measure_every.time=4").exits(0);
    let summary = sandbox.summary("case.out");
    assert!(summary["run"]["steps"] == 47 && summary["spins"]["measurements"] == 10);
    for (key, value) in [("run.precision", "f32"), ("tuning.march", "4"), ("spins.measure_every", "0")] {
        sandbox.run(&format!("--force --set {key}={value}")).exits(2).tells(key);
    }
}

#[test]
fn states_that_a_run_has_not_reached_leave_no_mean() {
    let sandbox = Sandbox::with_case(
        "run.steps = 20000\n[spins]\nsites = [8, 8]\nbonds = 'random'\ntemperatures = [0.4, 2]",
    );
    let row = |index: usize| sandbox.summary("case.out")["spins"]["results"][index].clone();
    for seed in 0..4 {
        sandbox.run(&format!("--force --set run.seed={seed}")).exits(0).tells("tempering_every");
        assert!(row(0)["m2"].is_null() && row(1)["m2"].is_number(), "{seed}");
    }
    // The transfer matrix gives chi = 1.716.
    sandbox.write("case.toml", "[spins]\nsites = [64, 8]\nfield = 0.02\ntemperatures = 2");
    sandbox.run("--force --set run.steps=20000").exits(0).tells("reversed domains");
    assert!(row(0)["chi"].is_null() && row(0)["e"].is_number());
    sandbox.run("--resume --set run.steps=600000").exits(0);
    let [chi, error] = ["chi", "chi_err"].map(|name| row(0)[name].as_f64().unwrap());
    assert!((chi - 1.716).abs() < 4.0 * error, "{chi} ± {error}");
}
