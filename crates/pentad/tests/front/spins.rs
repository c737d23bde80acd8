//! Spins through the command: results, restarts, refusals and `compat ising2d`.

use crate::sandbox::{Ran, Sandbox};
use serde_json::Value as Json;

/// Two glasses with all that has state: samples, tempering, sums and bins.
const GLASS: &str = include_str!("../fixtures/spins-1/case.toml");

const MAGNET: &str = "[run]\nsteps = 4000\n[spins]\nsites = [16, 16]\ntemperatures = [2.0, 3.0]\n";

fn sandbox(case: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("case.toml", case);
    sandbox
}

/// A column of a CSV text.
pub fn column(text: &str, name: &str) -> Vec<f64> {
    let index = text.lines().next().unwrap().split(',').position(|column| column == name);
    let index = index.unwrap_or_else(|| panic!("there is no column {name}"));
    text.lines().skip(1).map(|row| row.split(',').nth(index).unwrap().parse().unwrap()).collect()
}

#[track_caller]
pub fn assert_same(sandbox: &Sandbox, a: &str, b: &str, names: &[&str]) {
    assert_eq!(sandbox.files(&format!("{a}/final")), sandbox.files(&format!("{b}/final")));
    for name in names {
        assert_eq!(sandbox.text(&format!("{a}/{name}")), sandbox.text(&format!("{b}/{name}")), "{name}");
    }
}

#[test]
fn a_restart_and_the_number_of_threads_change_nothing() {
    let sandbox = sandbox(GLASS);
    sandbox.pentad("run case.toml --set run.steps=777 --out whole --threads 1").exits(0);
    sandbox.pentad("run case.toml --set run.steps=131 --threads 3").exits(0);
    sandbox
        .pentad("run case.toml --set run.steps=777 --resume --threads 2")
        .exits(0)
        .tells("Resuming at step 151");
    assert_same(&sandbox, "whole", "case.out", &["results.csv", "samples.csv", "series.csv"]);
    assert!(column(&sandbox.text("whole/results.csv"), "round_trips")[0] > 1.0);
    assert!(sandbox.text("whole/report.html").contains("class=\"bars\""));
}

#[test]
fn threads_that_share_the_rows_of_a_lattice_change_nothing() {
    let sandbox = sandbox("[run]\nsteps = 9\n[spins]\nsites = [1001, 703]\ntemperatures = 2.3\n");
    sandbox.pentad("run case.toml --out one --threads 1").exits(0);
    sandbox.pentad("run case.toml --out three --threads 3").exits(0);
    assert_same(&sandbox, "one", "three", &["results.csv"]);
}

#[test]
fn the_first_checkpoint_of_spins_still_resumes() {
    let sandbox = Sandbox::with_fixture("spins-1");
    sandbox.run("--set run.steps=90 --resume").exits(0).tells("Resuming at step 70");
    sandbox.run("--set run.steps=90 --out whole").exits(0);
    assert_same(&sandbox, "whole", "case.out", &["results.csv", "samples.csv"]);
}

#[test]
fn a_sample_is_the_same_in_any_job() {
    let sandbox = sandbox(GLASS);
    sandbox.run("--out all").exits(0);
    sandbox.run("--out last --set spins.samples=1 --set spins.first_sample=1").exits(0);
    let (all, last) = (sandbox.text("all/samples.csv"), sandbox.text("last/samples.csv"));
    assert!(last.lines().count() == 7 && last.lines().all(|row| all.contains(row)), "{last}");
}

#[test]
fn a_run_from_another_takes_its_spins_and_new_random_numbers() {
    let sandbox = sandbox(MAGNET);
    sandbox.run("--set run.steps=100 --out first").exits(0);
    sandbox.run("--set run.steps=200 --out whole").exits(0);
    sandbox.run("--set run.steps=100 --set run.from=first --out second").exits(0);
    assert_same(&sandbox, "whole", "second", &[]);
    assert_eq!(sandbox.summary("second")["spins"]["measurements"], 100);
    sandbox.run("--set run.from=first --set spins.sites=[8,8]").exits(2).tells("no spins on 8x8");
}

#[test]
fn short_runs_are_warned_of_and_good_ones_are_not() {
    let sandbox = sandbox(MAGNET);
    sandbox.run("--out good --set spins.burn_in=500 --set spins.replicas=4").exits(0);
    assert_eq!(sandbox.summary("good")["spins"]["warnings"], Json::Array(Vec::new()));
    let large = "--set spins.sites=[256,256] --set run.steps=600";
    sandbox.run(&format!("{large} --out short --set spins.temperatures=2.27")).exits(0).tells("run longer");
}

#[test]
fn a_quench_only_loses_energy_and_a_cycle_of_the_field_opens_a_loop() {
    let sandbox = sandbox(MAGNET);
    sandbox
        .run("--out quench --set spins.temperatures=0 --set spins.sites=[65,64] --set run.steps=60")
        .exits(0);
    let energy = column(&sandbox.text("quench/series.csv"), "e");
    assert!(
        energy.len() == 61 && energy.iter().rev().is_sorted() && energy[0].abs() < 0.1 && energy[60] < -1.7
    );

    sandbox.pentad("new hysteresis").exits(0);
    sandbox.pentad("run hysteresis.toml --set run.steps=2000").exits(0);
    let series = sandbox.text("hysteresis.out/series.csv");
    let (field, m) = (column(&series, "field"), column(&series, "m_0"));
    assert!(field[100].abs() < 1e-9 && m[100] > 0.9 && field[300].abs() < 1e-9 && m[300] < -0.9);
}

#[test]
fn the_example_finds_the_critical_temperature() {
    let sandbox = Sandbox::new();
    sandbox.pentad("new ising").exits(0);
    sandbox.pentad("run ising.toml").exits(0).prints("T_c");
    let critical = sandbox.summary("ising.out")["spins"]["t_c"].as_f64().unwrap();
    assert!((critical / 2.269_185 - 1.0).abs() < 2e-3, "{critical}");
}

#[test]
fn several_temperatures_end_with_a_table_that_is_abridged_if_it_is_long() {
    let sandbox = sandbox(MAGNET);
    let table = |options: &str, title: &str| -> Vec<Vec<String>> {
        let ran = sandbox.run(options).exits(0).prints(&format!("\n{title}\n"));
        let lines = ran.stdout.lines().skip_while(|line| *line != title).skip(1);
        let words = |line: &str| line.split_whitespace().map(String::from).collect();
        lines.take_while(|line| line.starts_with("  ")).map(words).collect()
    };
    let rows = table("", "results");
    assert_eq!(rows[0], ["sites", "T", "e", "c", "abs_m", "binder"]);
    let results = sandbox.text("case.out/results.csv");
    assert_eq!(rows.len(), 3);
    for (index, row) in rows[1..].iter().enumerate() {
        assert_eq!(row[..2], ["16x16", ["2", "3"][index]]);
        for (name, words) in rows[0][2..].iter().zip(row[2..].chunks(3)) {
            let [value, error] =
                [name.clone(), format!("{name}_err")].map(|name| column(&results, &name)[index]);
            let is_close =
                |word: &str, number: f64| (word.parse::<f64>().unwrap() - number).abs() < 0.06 * error;
            assert!(is_close(&words[0], value) && words[1] == "±" && is_close(&words[2], error), "{row:?}");
        }
    }
    assert!(sandbox.text("case.out/report.html").contains("<div class=\"lines\"><dt>results</dt>"));

    sandbox.write("case.toml", MAGNET.replace("[2.0, 3.0]", "{ from = 3, to = 5, count = 21 }"));
    let rows =
        table("--out many --set spins.sites=[[6,6],[8,8]]", "results, 16 of the 42 rows of results.csv");
    assert_eq!(rows.len(), 17);
    assert_eq!([1, 8, 9, 16].map(|row| rows[row][..2].join(" ")), ["6x6 3", "6x6 5", "8x8 3", "8x8 5"]);
}

#[test]
fn check_names_the_device_that_wolff_s_update_will_run_on() {
    let sandbox = sandbox(MAGNET);
    let check = sandbox.pentad("check case.toml --device auto --set spins.update=wolff");
    check.exits(0).prints("because the case's method needs it");
}

#[test]
fn bad_input_exits_2_and_names_its_cause() {
    let sandbox = sandbox(MAGNET);
    sandbox.write("bonds.csv", "x,y,J_right,J_down\n0,0,1,1\n16,0,1,1\n");
    for (settings, cause) in [
        ("temperatures=[2,-1]", "-1.0 is negative"),
        ("temperatures=[nan]", "spins.temperatures.0"),
        ("temperatures=[inf]", "finite"),
        ("temperatures=2-t/1000", "is negative"),
        ("temperatures=[]", "0 temperatures"),
        ("temperatures={from=1,to=2,count=0}", "spins.temperatures.count"),
        ("sites=[16,1]", "a side of 1"),
        ("sites=[16]", "has 1 sides"),
        ("sites=[1e9,1e9]", "limit of 2^39"),
        ("replicas=0", "spins.replicas"),
        ("replicas=4e9", "limit"),
        ("samples=3", "single sample"),
        ("bonds.file=bonds.csv", "line 3: x = 16 is out of range"),
        ("bonds.file=absent.csv", "absent.csv"),
        ("update=wolff field=0.1", "wrong in a field"),
        ("update=swendsen_wang bonds=random", "a glass"),
        ("update=wolff bonds=antiferromagnet sites=[5,4]", "odd side"),
        ("tempering_every=5 temperatures=[1,3,2]", "not in order"),
        ("tempering_every=5 temperatures=[0,1]", "above 0"),
    ] {
        let arguments: Vec<_> = settings.split(' ').map(|setting| format!("--set spins.{setting}")).collect();
        sandbox.run(&arguments.join(" ")).exits(2).tells(cause);
    }
    assert!(!sandbox.has("case.out"));
}

#[test]
fn ising2d_keeps_its_contract_and_not_its_defects() {
    let sandbox = Sandbox::new();
    let ising2d = |arguments: &str, temperatures: &str| {
        sandbox.write("temperatures", temperatures);
        let mut command = sandbox.command("", &format!("compat ising2d {arguments}"));
        command.stdin(std::fs::File::open(sandbox.path("temperatures")).unwrap()).output().unwrap()
    };
    let table = String::from_utf8(ising2d("5 -0.5 2 200000 7", "3 \n0\n").stdout).unwrap();
    let header = "D,L,h_ext,sweeps_per_sample,seed,temperature,sample,accept_rate,<m^2>,<m^4>,time_s";
    assert!(table.starts_with(&format!("{header}\n2,5,-0.5,200000,7,3,0,")), "{table}");
    assert_eq!(
        (column(&table, "temperature"), column(&table, "sample")),
        (vec![3.0, 0.0, 3.0, 0.0], vec![0.0, 0.0, 1.0, 1.0])
    );
    // The transfer matrix of 5 × 5 gives the first. The quench has come to rest.
    assert!(
        (column(&table, "<m^2>")[2] - 0.6376).abs() < 5e-3 && column(&table, "accept_rate")[3] == 0.0,
        "{table}"
    );
    for (arguments, temperatures, cause) in [
        ("8 0 1 10 1", "2 x 3", "`x`"),
        ("8 0 1 10 1", "2\n-1", "line 2: the temperature -1 is negative"),
        ("8 0 1 10 1", "", "no temperature"),
        ("8 0 1 0 1", "2", "SWEEPS_PER_SAMPLE"),
        ("8 nan 1 10 1", "2", "field"),
        ("8 0 1", "2", "Usage"),
    ] {
        Ran::of(ising2d(arguments, temperatures)).exits(1).tells(cause);
    }
}

#[test]
fn a_glass_from_another_run_gives_each_sample_its_own_spins() {
    let sandbox = sandbox(
        "run.steps = 300\n[spins]\nsites = [16, 16]\ntemperatures = 0.5\nbonds = 'random'\nsamples = 4",
    );
    sandbox.run("--out first").exits(0);
    let from =
        |changes: &str| sandbox.run(&format!("--force --set run.from=first --set run.steps=1 {changes}"));
    for changes in ["--set spins.replicas=6", "--set spins.first_sample=2 --set spins.samples=2"] {
        from(changes).exits(0);
        assert!(column(&sandbox.text("case.out/series.csv"), "e")[0] < -1.3, "{changes}");
    }
    from("--set spins.first_sample=2").exits(2).tells("samples 0 to 3");
    from("--set run.seed=77").exits(2).tells("give that seed");
}

#[test]
fn columns_of_bonds_with_unknown_names_are_not_taken_by_their_places() {
    let sandbox =
        sandbox("run.steps = 1\n[spins]\nsites = [2, 2]\ntemperatures = 1\nbonds.file = 'bonds.csv'");
    for (header, status) in
        [("", 0), ("x,y,J_right,J_down\n", 0), ("row,col,J_right,J_down\n", 2), ("x,y,J_left,J_up\n", 2)]
    {
        sandbox.write("bonds.csv", format!("{header}0,0,1,1\n1,0,1,-1\n0,1,-1,1\n1,1,1,1\n"));
        sandbox.run("--force").exits(status);
    }
}
