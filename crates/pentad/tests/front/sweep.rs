//! `pentad run --sweep`.

use crate::sandbox::Sandbox;
use crate::spins::column;

const CASE: &str = "run.steps = 50\n[fluid]\nlattice = 'D2Q9'\ncells = [16, 16]\nomega = 1\nforce = [1e-5, 0]\nboundary.y = 'wall'";

#[test]
fn each_point_is_the_run_that_set_gives_and_the_table_has_its_results() {
    let sandbox = Sandbox::with_case(CASE);
    let sweep = "--sweep fluid.omega=1.5,0.8 --sweep 'fluid.cells=[16,8],[8,8]'";
    sandbox.run(sweep).exits(0).prints("Finished 4 of 4 runs");
    sandbox.run("--out single --set fluid.omega=0.8 --set fluid.cells=[8,8]").exits(0);
    assert!(
        sandbox.files("single/final") == sandbox.files("case.out/fluid.omega=0.8,fluid.cells=[8,8]/final")
    );

    let mut table = csv::Reader::from_path(sandbox.path("case.out/results.csv")).unwrap();
    let rows: Vec<std::collections::HashMap<String, String>> =
        table.deserialize().map(Result::unwrap).collect();
    assert_eq!(
        [&rows[3]["fluid.omega"], &rows[3]["fluid.cells"], &rows[3]["status"]],
        ["0.8", "[8,8]", "finished"]
    );
    assert_eq!(
        sandbox.summary("single")["fluid"]["kinetic_energy"],
        rows[3]["kinetic_energy"].parse::<f64>().unwrap()
    );
    assert!(sandbox.text("case.out/report.html").contains("<svg"));

    sandbox.run(sweep).exits(2).tells("--resume");
    sandbox.run(&format!("{sweep} --out single")).exits(2).tells("a single run");
    sandbox.run(&format!("{sweep} --force")).exits(0);
}

#[test]
fn a_sweep_that_is_always_out_of_time_still_ends_and_takes_more_values() {
    let sandbox = Sandbox::with_case(CASE);
    let job =
        || sandbox.run("--sweep fluid.omega=0.8,1.2,1.5 --set run.steps=2 --resume --max-wall 0s").status;
    assert_eq!([(); 6].map(|()| job()), [75, 75, 75, 75, 75, 0].map(Some));
    sandbox.run("--sweep fluid.omega=0.8,1.0,1.2,1.5 --resume").exits(0).tells("Resuming at step 2");
    sandbox.run("--sweep fluid.omega=0.8,1.0,1.2,1.5 --out whole").exits(0);
    assert_eq!(sandbox.text("whole/results.csv"), sandbox.text("case.out/results.csv"));
    assert_eq!(column(&sandbox.text("whole/results.csv"), "run.steps"), [50.0; 4]);
}

#[test]
fn a_resumed_sweep_keeps_the_rows_of_values_that_it_leaves_out() {
    let sandbox = Sandbox::with_case(CASE);
    let omegas = |arguments: &str| {
        sandbox.run(&format!("--resume {arguments} --sweep 'fluid.cells=[8, 8]'")).exits(0);
        let mut table = csv::Reader::from_path(sandbox.path("case.out/results.csv")).unwrap();
        Vec::from_iter(table.records().map(|row| row.unwrap()[0].to_owned()))
    };
    assert_eq!(omegas("--sweep fluid.omega=0.8,1.5"), ["0.8", "1.5"]);
    assert_eq!(omegas("--sweep fluid.omega=1.2"), ["1.2", "0.8", "1.5"]);
    // Runs of another case do not belong in the same table.
    assert_eq!(omegas("--sweep fluid.omega=0.9 --set fluid.force.0=2e-5"), ["0.9"]);
}

#[test]
fn a_bad_value_stops_all_and_a_failed_run_only_itself() {
    let sandbox = Sandbox::with_case(CASE);
    sandbox.run("--sweep fluid.omega=1,3").exits(2).tells("fluid.omega=3");
    sandbox.run("--sweep fluid.omega=1,1").exits(2).tells("twice");
    assert!(!sandbox.has("case.out"));
    let ran = sandbox.run("--set run.steps=2000 --set fluid.boundary= --sweep fluid.force.0=1e-3,1e-6");
    ran.exits(1).tells("diverged").prints("Finished 1 of 2 runs");
    assert!(
        sandbox.text("case.out/results.csv").contains("failed")
            && sandbox.has("case.out/fluid.force.0=1e-6/final")
    );
}

#[test]
fn a_refused_sweep_leaves_the_folder_as_it_was() {
    let sandbox = Sandbox::with_case(CASE);
    sandbox.run("--sweep 'fluid.cells=[8,8],[200000,200000]'").exits(2).tells("memory");
    assert!(!sandbox.has("case.out"));
    sandbox.run("--sweep fluid.omega=1,1.2").exits(0);
    let before = sandbox.files("case.out");
    sandbox.run("--sweep fluid.omega=1,1.2 --resume --set fluid.force.0=2e-5").exits(2).tells("fluid.force");
    sandbox.run("--sweep fluid.omega=1.4").exits(2).tells("--resume");
    assert!(sandbox.files("case.out") == before);
}

#[test]
fn a_sweep_that_stops_without_a_checkpoint_does_not_ask_to_be_requeued() {
    let never = "--set output.checkpoint_every=never --set run.steps=1e9 --max-wall 0s";
    Sandbox::with_case(CASE)
        .run(&format!("--sweep fluid.omega=1,1.2 {never}"))
        .exits(1)
        .tells("without a checkpoint");
}
