//! Ctrl-C in the middle of work that takes long.

use crate::qcd::write_links;
use crate::sandbox::{Ran, Running, Sandbox};
use std::time::{Duration, Instant};

#[track_caller]
fn stops_within_two_seconds(run: Running) -> Ran {
    std::thread::sleep(Duration::from_millis(300));
    let asked = Instant::now();
    let ran = run.signal("INT").exits(75);
    assert!(asked.elapsed() < Duration::from_secs(2), "{:?}", asked.elapsed());
    ran
}

#[test]
fn a_solve_or_a_flow_of_qcd_is_given_up() {
    for table in [
        "quarks.action = 'asqtad'\ncondensate = { mass = 0.001, vectors = 1000 }",
        "flow = { action = 'wilson', step = 0.01, time = 500 }",
    ] {
        let sandbox =
            Sandbox::with_case(&format!("[qcd]\nextents = [8, 8, 8, 8]\nlinks = 'random'\n{table}"));
        let run = sandbox.start("");
        sandbox.wait_for("case.out/series.csv");
        stops_within_two_seconds(run);
        assert_eq!(
            (&sandbox.summary("case.out")["run"]["status"], sandbox.saved_step()),
            (&"stopped".into(), 0)
        );
    }
}

#[test]
fn the_configurations_before_it_are_kept() {
    let sandbox =
        Sandbox::with_case("[qcd]\nfile = 'lat.*'\nflow = { action = 'wilson', step = 0.01, time = 10 }");
    (1..=30).for_each(|number| write_links(&sandbox, &format!("lat.{number}"), 0.01 * f64::from(number)));
    let run = sandbox.start("--set output.checkpoint_every=1");
    sandbox.wait_for("case.out/checkpoint/manifest.json");
    run.signal("INT").exits(75);
    assert!((1..30).contains(&sandbox.saved_step()));
    sandbox.run("--resume --set run.steps=30").exits(0);
    sandbox.run("--out whole").exits(0);
    assert_eq!(sandbox.text("case.out/samples.csv"), sandbox.text("whole/samples.csv"));
}

#[test]
fn a_start_is_given_up_and_leaves_the_results_that_it_would_replace() {
    let sandbox = Sandbox::new();
    sandbox.run("").exits(0);
    let before = sandbox.files("case.out");
    let eddies = "['0.05*sin(pi*y/1000)', '0.05*sin(pi*x/1000)']";
    let fluid = "[fluid]\nlattice = 'D2Q9'\ncells = [2000, 2000]\nviscosity = 0.1\ninitial.velocity";
    sandbox.write("case.toml", format!("run.steps = 1\n{fluid} = {eddies}"));
    stops_within_two_seconds(sandbox.start("--force").begun());
    assert!(sandbox.files("case.out") == before);
}
