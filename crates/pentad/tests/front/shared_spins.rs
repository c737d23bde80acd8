//! The shared cases of spins, and every update against the shared exact tables.

use crate::sandbox::Sandbox;
use crate::spins::column;
use std::path::Path;

pub fn shared(name: &str) -> String {
    let folder = std::env::var_os("PENTAD_SHARED").expect("PENTAD_SHARED names the shared folder");
    Path::new(&folder).join(name).canonicalize().unwrap().display().to_string()
}

/// The header of an exact table and its rows that pass a test of their fields.
fn exact(name: &str, test: impl Fn(&[&str]) -> bool) -> String {
    let text = std::fs::read_to_string(shared(&format!("reference/spins/{name}.csv"))).unwrap();
    let rows = text.lines().skip(1).filter(|row| test(&row.split(',').collect::<Vec<_>>()));
    text.lines().take(1).chain(rows).collect::<Vec<_>>().join("\n")
}

/// Holds each row of the results within 4.5 of its errors, which are at most `widest`, of the exact row.
#[track_caller]
fn assert_agree(results: &str, exact: &str, names: &[&str], widest: f64, what: &str) {
    let temperatures = column(exact, "T");
    for name in names {
        let (values, errors) = (column(results, name), column(results, &format!("{name}_err")));
        for (row, temperature) in column(results, "temperature").into_iter().enumerate() {
            let exact =
                column(exact, name)[temperatures.iter().position(|&other| other == temperature).unwrap()];
            let (value, error) = (values[row], errors[row]);
            let fits = (value - exact).abs() <= 4.5 * error
                && error < if *name == "c" { 20.0 * widest } else { widest };
            assert!(fits, "{what}, T = {temperature}: {name} is {value} ± {error}, not {exact}");
        }
    }
}

fn run_shared(case: &str) -> String {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("", "run --out out \"$CASE\"");
    crate::sandbox::Ran::of(command.env("CASE", shared(&format!("cases/{case}.toml"))).output().unwrap())
        .exits(0);
    sandbox.text("out/results.csv")
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_ising_case_gives_kaufmans_values() {
    let results = run_shared("spins_ising");
    assert!(results.lines().nth(1).unwrap().starts_with("16x16,2.0,"));
    assert_agree(&results, &exact("ising2d_kaufman", |row| row[0] == "16"), &["e", "c"], 1e-3, "16x16");
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_glass_case_gives_the_transfer_matrixs_values() {
    assert_agree(
        &run_shared("spins_glass"),
        &exact("glass8x8_exact", |_| true),
        &["e", "c", "m2", "q2"],
        5e-3,
        "8x8",
    );
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn every_update_gives_the_exact_values_of_small_lattices() {
    let sandbox = Sandbox::new();
    for (shape, field) in
        [("3x3", "0.1"), ("5x5", "0"), ("6x6", "0.5"), ("3x3x3", "0"), ("3x3x3", "0.2"), ("4x4x4", "0")]
    {
        let table = match shape {
            "4x4x4" => exact("ising3d_4x4x4_exact", |row| row[1] == field),
            _ => exact("ising_small_exact", |row| row[0] == shape && row[2] == field),
        };
        let updates = ["metropolis", "heat_bath", "swendsen_wang", "wolff"];
        for update in &updates[..if field == "0" { 4 } else { 2 }] {
            let (sides, temperatures) = (shape.replace('x', ","), column(&table, "T"));
            let temperatures = &temperatures[temperatures.len() - 2..];
            let steps = if *update == "wolff" { 1000 } else { 4000 };
            let case = format!(
                "[run]\nsteps = {steps}\n[spins]\nsites = [{sides}]\ntemperatures = {temperatures:?}\nfield = {field}\n\
                 update = \"{update}\"\nstart = \"aligned\"\nburn_in = 200\nreplicas = 32\n"
            );
            sandbox.write("case.toml", case);
            sandbox.run("--force").exits(0);
            let names = &["e", "m2", "m4", "accept"]
                [..if *update == "metropolis" && shape != "4x4x4" { 4 } else { 3 }];
            assert_agree(
                &sandbox.text("case.out/results.csv"),
                &table,
                names,
                8e-3,
                &format!("{shape}, {update}"),
            );
        }
    }
}
