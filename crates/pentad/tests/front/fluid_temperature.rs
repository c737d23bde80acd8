//! A fluid with a temperature, as the command runs it.

use crate::sandbox::Sandbox;

const WARM: &str = "run = { steps = 200, seed = 3 }
    [fluid]
    lattice = 'D2Q9'
    cells = [24, 20]
    viscosity = 0.3
    temperature = 1e-4";

fn velocities(sandbox: &Sandbox, out: &str) -> Vec<f64> {
    sandbox.numbers(&format!("{out}/final/velocity.npy"))
}

#[test]
fn the_noise_follows_the_seed_and_goes_on_after_a_resume() {
    let sandbox = Sandbox::with_case(WARM);
    sandbox.run("").exits(0);
    assert_eq!(sandbox.summary("case.out")["run"]["warnings"], serde_json::json!([]));
    sandbox.run("--out parts --set run.steps=77").exits(0);
    sandbox.run("--out parts --resume").exits(0);
    sandbox.assert_same_results("case.out", "parts");
    sandbox.run("--out other --set run.seed=4").exits(0);
    sandbox.run("--out next --set run.from=case.out").exits(0);
    // The fluid forgets its start in 50 steps, so the same noise would bring the same velocities.
    for out in ["other", "next"] {
        let [a, b] = ["case.out", out].map(|out| velocities(&sandbox, out));
        let overlap = a.iter().zip(&b).map(|(a, b)| a * b).sum::<f64>() / a.len() as f64;
        assert!(overlap.abs() < 2e-5, "{out}: {overlap}");
    }
}

#[test]
fn water_in_si_units_has_its_temperature_and_poiseuille_s_mean_flow() {
    let sandbox = Sandbox::new();
    sandbox.pentad("new fluctuations").exits(0);
    sandbox.pentad("run fluctuations.toml --out driven").exits(0);
    let middle = &sandbox.summary("driven")["fluid"]["probes"]["middle"];
    let [mean, error] = ["velocity_mean", "velocity_mean_err"].map(|key| middle[key][0].as_f64().unwrap());
    assert!((mean - 7.2).abs() < 3.0 * error && error < 0.1, "{mean} {error}");
    let across = Vec::from_iter(velocities(&sandbox, "driven").into_iter().skip(2).step_by(3));
    let temperature = 1000.0 * 1e-24 * across.iter().map(|u| u * u).sum::<f64>() / across.len() as f64;
    assert!((temperature / 4.14e-21 - 1.0).abs() < 0.04, "{temperature}");
}

#[test]
fn what_cannot_keep_a_temperature_is_refused_with_the_cure() {
    let sandbox = Sandbox::with_case(WARM);
    for (change, cure) in [
        ("fluid.temperature=1", "at most 3e-4"),
        ("fluid.temperature=-1", "fluid.temperature"),
        ("fluid.boundary.x=outflow", "fluid.force"),
        ("run.until_steady=1e-3", "run.steps"),
    ] {
        sandbox.run(&format!("--set {change}")).exits(2).tells(cure);
    }
}
