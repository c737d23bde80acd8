//! Stopping and going on is invisible in the results.

use crate::sandbox::{ENDLESS, LAST, Sandbox};
use std::time::Instant;

#[test]
fn runs_killed_at_any_moment_end_as_if_they_never_were() {
    let sandbox = Sandbox::new();
    // Most of this run's time goes into its files, so that is where most kills land.
    let options = "--set run.steps=3000 --set output.fields_every=110 --set output.checkpoint_every=50";
    let start = Instant::now();
    sandbox.run(&format!("{options} --out whole")).exits(0);
    let whole = start.elapsed();

    let mut kills = 0;
    for round in 0..3 {
        let out = format!("killed-{round}");
        let options = format!("{options} --out {out} --resume");
        for attempt in 0..12 {
            let run = sandbox.start(&options);
            // Multiples of the golden ratio spread the moments evenly.
            std::thread::sleep(whole.mul_f64((f64::from(12 * round + attempt) * 0.618_034).fract() / 4.0));
            match run.signal("KILL") {
                ran if ran.status.is_none() => kills += 1,
                ran => drop(ran.exits(0)),
            }
        }
        sandbox.run(&options).exits(0);
        assert_eq!(sandbox.summary(&out)["run"]["warnings"], sandbox.summary("whole")["run"]["warnings"]);
        sandbox.assert_same_results("whole", &out);
        assert_eq!(sandbox.files(&out).len(), sandbox.files("whole").len(), "litter is left");
    }
    assert!(kills >= 3, "only {kills} runs were killed in time");
}

#[test]
fn signals_and_the_wall_clock_save_and_exit_75() {
    for cause in ["INT", "TERM", "USR1", "clock"] {
        let sandbox = Sandbox::new();
        let ran = if cause == "clock" {
            sandbox.run(&format!("{ENDLESS} --max-wall 100ms"))
        } else {
            let run = sandbox.start(ENDLESS);
            sandbox.wait_for("case.out/series.csv");
            run.signal(cause)
        };
        ran.exits(75).prints("--resume");
        let run = &sandbox.summary("case.out")["run"];
        assert_eq!(run["status"], "stopped");
        assert!(sandbox.has("case.out/report.html") && !sandbox.has("case.out/final"));

        let (step, seconds) = (run["steps"].as_u64().unwrap(), run["seconds"].as_f64().unwrap());
        let longer = format!("{ENDLESS} --set run.steps={}", step + 100);
        sandbox.run(&format!("{longer} --resume")).exits(0).tells(&format!("Resuming at step {step}\n"));
        assert!(sandbox.summary("case.out")["run"]["seconds"].as_f64().unwrap() > seconds);
        sandbox.run(&format!("{longer} --out whole")).exits(0);
        sandbox.assert_same_results("whole", "case.out");
    }
}

#[test]
fn checkpoints_follow_the_clock() {
    let sandbox = Sandbox::new();
    let run = sandbox.start(&format!("{ENDLESS} --set output.checkpoint_every=20ms"));
    sandbox.wait_for("case.out/checkpoint/manifest.json");
    drop(run);
    let ran = sandbox.run(&format!("{ENDLESS} --resume --max-wall 1ms")).exits(75).tells("Resuming at step");
    assert!(!ran.stderr.contains("at step 0\n"));
}

#[test]
fn a_stop_without_a_checkpoint_is_not_worth_requeueing() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run(&format!("{ENDLESS} --set output.checkpoint_every=never --max-wall 1ms"));
    ran.exits(1).tells("cannot be resumed");
    assert!(!sandbox.has("case.out/checkpoint"));
}

#[test]
fn a_finished_run_can_be_extended_or_resumed_again() {
    for storage in ["run.precision=f32", "run.precision=f64", "fluid.storage=f16"] {
        let sandbox = Sandbox::new();
        let options = format!("--set {storage} --set output.fields_every=250");
        sandbox.run(&format!("{options} --out whole")).exits(0);
        sandbox.run(&format!("{options} --set run.steps=333")).exits(0);
        for _ in 0..2 {
            sandbox.pentad(&format!("run case.toml {options} --resume --threads 3")).exits(0);
            sandbox.assert_same_results("whole", "case.out");
        }
    }
}

#[test]
fn other_physics_or_a_shorter_run_is_refused_with_or_without_a_checkpoint() {
    for checkpoints in ["10min", "never"] {
        let sandbox = Sandbox::new();
        let resume = format!("--resume --set output.checkpoint_every={checkpoints}");
        sandbox.run(&resume).exits(0);
        let before = sandbox.files("case.out");
        for (key, value) in [
            ("fluid.omega", "1.5"),
            ("fluid.bodies.post.shape.circle.center.1", "11"),
            ("run.precision", "f64"),
            ("run.seed", "1"),
            ("run.from", "other.out"),
            ("run.steps", "599"),
        ] {
            sandbox.run(&format!("{resume} --set {key}={value}")).exits(2).tells(&format!("error: {key}: "));
        }
        assert!(sandbox.files("case.out") == before);

        sandbox.run(&resume).exits(0);
        assert_eq!(
            sandbox.text("case.out/summary.json").as_bytes(),
            before[std::path::Path::new("summary.json")]
        );
        let (status, last) = if checkpoints == "never" { (2, LAST) } else { (0, LAST + 100) };
        sandbox.run(&format!("{resume} --set run.steps=700 --set tuning.steps_per_pass=1")).exits(status);
        assert_eq!(sandbox.summary("case.out")["run"]["steps"], last);
    }
}

#[test]
fn a_series_that_no_longer_fits_is_set_aside() {
    let sandbox = Sandbox::new();
    sandbox.run("").exits(0);
    sandbox.write("case.out/series.csv", "step;time\n0;0,0\n");
    sandbox.run("--resume --set run.steps=610").exits(0).tells("series.1.csv");
    assert_eq!(sandbox.text("case.out/series.1.csv"), "step;time\n0;0,0\n");
    assert_eq!(sandbox.rows("case.out"), [644, 650]);
}

#[test]
fn from_takes_the_state_and_starts_the_clock_again() {
    let sandbox = Sandbox::new();
    sandbox.run("--out warm.out").exits(0);
    let from = "--set run.from=warm.out --set fluid.burn_in=0";
    sandbox.run(&format!("{from} --set run.steps=0 --set fluid.omega=1.2 --out copy")).exits(0);
    assert_eq!(sandbox.rows("copy"), [0]);
    assert!(sandbox.files("copy/final") == sandbox.files("warm.out/final"));
    sandbox.run(&format!("{from} --set fluid.cells.0=50")).exits(2).tells("fluid.cells");
    assert!(!sandbox.has("case.out"));

    sandbox.run(&format!("{from} --set run.precision=f64 --out whole")).exits(0);
    sandbox.run(&format!("{from} --set run.precision=f64 --set run.steps=100")).exits(0);
    std::fs::remove_dir_all(sandbox.path("warm.out")).unwrap();
    sandbox.run(&format!("{from} --set run.precision=f64 --resume")).exits(0);
    sandbox.assert_same_results("whole", "case.out");
}

#[test]
fn a_run_to_the_steady_state_waits_for_a_late_drive_and_checks_it() {
    let lid = |speed: &str| {
        let fluid = "[fluid]\nlattice = 'D2Q9'\nviscosity = 0.1\ncells = [16, 16]\nboundary.all = 'wall'";
        Sandbox::with_case(&format!(
            "run.until_steady = 1e-4\n{fluid}\nboundary.y_max.wall.velocity = ['{speed}', 0]"
        ))
    };
    let late = lid("0.05 * clamp((t - 1000) / 500, 0, 1)");
    late.run("").exits(0);
    assert!(late.summary("case.out")["run"]["steps"].as_u64() > Some(1500));
    lid("0.5 * tanh(t / 500)").run("").exits(2).tells("Mach 0.866");
}
