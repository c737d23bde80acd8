//! What a run writes, and what it leaves alone.

use crate::sandbox::{CASE, ENDLESS, LAST, Sandbox};
use std::path::Path;

#[test]
fn a_run_fills_its_folder() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run("--set 'output.fields_every={ log = 1 }'").exits(0);
    ran.tells("Device: cpu").prints("Finished after 640 steps").prints("Report: case.out/report.html");

    let summary = sandbox.summary("case.out");
    let run = &summary["run"];
    assert_eq!(run["status"], "finished");
    assert_eq!([&run["steps"], &run["ranks"], &run["seed"]], [LAST, 1, 0]);
    assert_eq!([&run["precision"], &run["version"]], ["f32", env!("CARGO_PKG_VERSION")]);
    assert!(run["device"].as_str().unwrap().starts_with("cpu"));
    assert!(run["seconds"].as_f64().unwrap() > 0.0 && run["steady"].is_null());
    let timing = run["timing"].as_object().unwrap();
    assert_eq!(Vec::from_iter(timing.keys()), ["start_up", "stepping", "writing", "measuring"]);
    assert!(timing["stepping"].as_f64() < run["seconds"].as_f64(), "the samples are among the seconds");
    assert!(summary["fluid"]["bodies"]["post"]["cd"].as_f64().unwrap() > 0.0);

    assert_eq!(sandbox.rows("case.out"), (0..LAST).step_by(7).chain([LAST]).collect::<Vec<_>>());
    let index = sandbox.text("case.out/fields/fields.pvd");
    for step in [0, 1, 10, 100, LAST] {
        let name = format!("step_{step:09}.vti");
        assert!(index.contains(&name) && sandbox.has(&format!("case.out/fields/{name}")), "{name}");
    }
    assert_eq!(sandbox.files("case.out/fields").len(), 6);
    assert!(sandbox.text("case.out/report.html").contains("post"));
    assert!(sandbox.text("case.out/report.html").contains("start-up"));
}

#[test]
fn the_filled_in_case_gives_the_same_run_from_anywhere() {
    let sandbox = Sandbox::new();
    sandbox.run("--out warm.out").exits(0);
    sandbox.write("cases/a.toml", CASE.replace("[run]", "[run]\nfrom = '../warm.out'"));
    sandbox.pentad("run cases/a.toml").exits(0);
    let case = sandbox.text("a.out/case.toml");
    for default in ["precision = \"f32\"", "seed = 0", "checkpoint_every = \"10min\"", "collision = \"trt\""]
    {
        assert!(case.contains(default), "no {default} in:\n{case}");
    }

    sandbox.write("else/where/b.toml", &case);
    sandbox.pentad("run else/where/b.toml").exits(0);
    sandbox.assert_same_results("a.out", "b.out");
    assert_eq!(sandbox.text("b.out/case.toml"), case);
    sandbox.pentad("run else/where/b.toml --out a.out --resume").exits(0);
}

#[test]
fn output_can_be_turned_off() {
    let sandbox = Sandbox::new();
    let off = "{ series_every = 'never', checkpoint_every = 'never', final = false, report = false }";
    sandbox.run(&format!("--set \"output={off}\"")).exits(0);
    let names: Vec<_> = sandbox.files("case.out").into_keys().collect();
    assert_eq!(names, [".pentad", "case.toml", "summary.json"].map(Path::new));
}

#[test]
fn a_run_ends_when_steady_or_warns_that_it_is_not() {
    let sandbox = Sandbox::new();
    let channel =
        "fluid = { lattice = 'D2Q9', cells = [4, 12], omega = 1, force = [1e-5, 0], boundary.y = 'wall' }";
    sandbox.write("case.toml", format!("run.until_steady = 1e-4\n{channel}"));
    sandbox.run("--out whole").exits(0).prints("Steady after");
    let run = &sandbox.summary("whole")["run"];
    assert_eq!(run["steady"], true);
    assert_eq!(sandbox.rows("whole").last(), run["steps"].as_u64().as_ref());

    sandbox.run("--set run.steps=30").exits(0).tells("ended before it was steady");
    assert_eq!(sandbox.summary("case.out")["run"]["steady"], false);
    for _ in 0..2 {
        sandbox.run("--resume").exits(0);
        sandbox.assert_same_results("whole", "case.out");
    }
}

#[test]
fn force_removes_what_pentad_wrote_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.run("--set output.fields_every=300").exits(0);
    let mine = ["notes.txt", "final/mine.npy", "fields/step_1.vti", "checkpoint/generation-old/a.npy"];
    mine.iter().for_each(|name| sandbox.write(&format!("case.out/{name}"), "mine"));
    let before = sandbox.files("case.out");
    sandbox.run("").exits(2).tells("--force").tells("--resume");
    assert!(sandbox.files("case.out") == before);

    let off = "{ series_every = 'never', checkpoint_every = 'never', final = false, report = false }";
    sandbox.run(&format!("--force --set \"output={off}\"")).exits(0);
    let mut left = sandbox.files("case.out");
    assert!(mine.iter().all(|name| left.remove(Path::new(name)).unwrap() == b"mine"));
    assert_eq!(left.into_keys().collect::<Vec<_>>(), [".pentad", "case.toml", "summary.json"].map(Path::new));
}

#[test]
fn a_user_s_file_with_one_of_our_names_is_never_replaced() {
    let sandbox = Sandbox::new();
    sandbox.write("theirs/summary.json", "mine");
    let before = sandbox.files("");
    for arguments in ["--out . --force", "--out . --resume", "--out theirs --force"] {
        sandbox.run(arguments).exits(2).tells("Pentad did not write it");
    }
    assert!(sandbox.files("") == before);
}

#[test]
fn a_second_run_on_a_folder_is_refused() {
    let sandbox = Sandbox::new();
    let first = sandbox.start(ENDLESS);
    sandbox.wait_for("case.out/series.csv");
    for option in ["", "--force", "--resume"] {
        sandbox.run(option).exits(2).tells("another run is using case.out");
    }
    first.signal("TERM").exits(75);
}

#[test]
fn a_user_s_table_stays_though_another_solver_writes_one_of_its_name() {
    let sandbox = Sandbox::new();
    sandbox.run("").exits(0);
    let names = ["case.out/flow.csv", "case.out/results.csv"];
    names.iter().for_each(|name| sandbox.write(name, "mine"));
    for arguments in ["--resume", "--force"] {
        sandbox.run(arguments).exits(0);
        assert_eq!(names.map(|name| sandbox.text(name)), ["mine"; 2]);
    }
}
