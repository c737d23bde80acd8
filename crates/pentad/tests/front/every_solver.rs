//! The faults that every solver must come through without losing anything.

use crate::coupling::SUSPENSION;
use crate::sandbox::{CASE, Ran, Sandbox};
use std::time::Duration;

pub const SPINS: &str = include_str!("../fixtures/spins-1/case.toml");
pub const POISSON: &str = include_str!("../fixtures/poisson-1/case.toml");
pub const FORCE: &str = include_str!("../fixtures/qcd-force-1/case.toml");
const LIQUID: &str = "run.steps = 20\n[particles]\nlattice.fcc = { cells = [4, 4, 4], density = 0.8 }\ntime_step = 0.005\n\
    thermostat.langevin.temperature = 1\npair = [{ wca = { epsilon = 1, sigma = 1 } }]";

/// The solvers that have checkpoints.
const STEPPING: [&str; 5] = [CASE, SPINS, LIQUID, FORCE, SUSPENSION];

const ENDLESS: &str = "--set run.steps=1e9";

/// Asserts that `case.out` resumes, with these arguments, to what an undisturbed run gives.
#[track_caller]
fn assert_nothing_lost(sandbox: &Sandbox, arguments: &str) {
    sandbox.run(&format!("{arguments} --resume")).exits(0);
    sandbox.run(&format!("{arguments} --out whole --force")).exits(0);
    assert!(
        !sandbox.files("whole/final").is_empty()
            && sandbox.files("whole/final") == sandbox.files("case.out/final")
    );
    if sandbox.has("whole/series.csv") {
        assert_eq!(sandbox.text("whole/series.csv"), sandbox.text("case.out/series.csv"));
    }
}

#[test]
fn a_kill_among_checkpoints_loses_nothing_and_a_second_run_is_refused() {
    for (case, delay) in STEPPING.into_iter().flat_map(|case| [0, 3, 11].map(|delay| (case, delay))) {
        let sandbox = Sandbox::with_case(case);
        // Nearly all of this run's time goes into its checkpoints.
        let running = sandbox.start(&format!("{ENDLESS} --set output.checkpoint_every=1"));
        sandbox.wait_for("case.out/checkpoint/manifest.json");
        if delay == 0 {
            sandbox.run("--force").exits(2).tells("another run is using");
        }
        std::thread::sleep(Duration::from_millis(delay));
        running.signal("KILL");
        assert_nothing_lost(&sandbox, &format!("--set run.steps={}", sandbox.saved_step() + 5));
    }
    let sandbox = Sandbox::with_case(POISSON);
    let running = sandbox.start(ENDLESS);
    sandbox.wait_for("case.out/case.toml");
    sandbox.run("--force").exits(2).tells("another run is using");
    running.signal("KILL");
    assert_nothing_lost(&sandbox, "");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux, for /dev/full")]
fn a_full_disk_loses_nothing() {
    for case in STEPPING {
        let sandbox = Sandbox::with_case(case);
        sandbox.run("--set run.steps=2").exits(0);
        let checkpoint = sandbox.files("case.out/checkpoint");
        std::os::unix::fs::symlink(
            "/dev/full",
            sandbox.path("case.out/checkpoint/manifest.json.pentad.part"),
        )
        .unwrap();
        sandbox.run("--resume").exits(1).tells("the disk is full").tells("is kept");
        assert!(sandbox.files("case.out/checkpoint") == checkpoint);
        assert_nothing_lost(&sandbox, "");
    }
    let sandbox = Sandbox::with_case(POISSON);
    Ran::of(sandbox.command("ulimit -f 12", "run case.toml").output().unwrap())
        .exits(1)
        .tells("File too large");
    assert_eq!(sandbox.summary("case.out")["run"]["status"], "failed");
    assert_nothing_lost(&sandbox, "");
}

#[test]
fn damage_to_any_file_of_a_checkpoint_is_refused() {
    for case in STEPPING {
        let sandbox = Sandbox::with_case(case);
        sandbox.run("--set run.steps=2").exits(0);
        let files = sandbox.files("case.out/checkpoint");
        assert!(files.len() > 1);
        for (path, sound) in files {
            let (name, mut flipped) = (format!("case.out/checkpoint/{}", path.display()), sound.clone());
            flipped[sound.len() - 9] ^= 1;
            sandbox.write(&name, flipped);
            let before = sandbox.files("case.out");
            sandbox.run("--resume").exits(2).tells("is damaged");
            assert!(sandbox.files("case.out") == before);
            sandbox.write(&name, sound);
        }
        assert_nothing_lost(&sandbox, "");
    }
}
