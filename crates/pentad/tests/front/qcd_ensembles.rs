//! Ensembles of gauge configurations: their transients, correlations, copies and changes.

use crate::qcd::{diagonal_links, write_links};
use crate::sandbox::Sandbox;
use crate::spins::column;
use pentad_core::random::{Key, Purpose};
use serde_json::{Value as Json, json};

/// Uniform noise between −1 and 1.
fn noise(index: usize) -> f64 {
    f64::from(Key::new(5, Purpose::GaugeLinks, [0; 3]).draw([index as u32, 0, 0, 0])[0]) / 2f64.powi(31) - 1.0
}

/// Writes a chain of configurations, numbered from 1, with these phases.
fn write_chain(sandbox: &Sandbox, stream: &str, phases: impl Iterator<Item = f64>) {
    for (number, phase) in (1..).zip(phases) {
        sandbox
            .write(&format!("{stream}.{number}.npy"), diagonal_links(|site| phase * (site / 4 % 4) as f64));
    }
}

fn measure(sandbox: &Sandbox, arguments: &str) -> Json {
    sandbox.run(&format!("--force {arguments}")).exits(0);
    sandbox.summary("case.out")
}

fn number(summary: &Json, key: &str) -> f64 {
    summary["qcd"][key].as_f64().unwrap_or(f64::NAN)
}

#[test]
fn the_start_of_each_chain_is_left_out_and_named() {
    let sandbox = Sandbox::with_case("[qcd]\nfile = '*.npy'");
    let phase = |index: usize| 0.5 + 0.01 * noise(index) - 0.4 * 0.3_f64.powi((index % 40) as i32);
    write_chain(&sandbox, "a", (0..40).map(phase));
    write_chain(&sandbox, "b", (40..80).map(phase));
    let summary = measure(&sandbox, "");
    let left_out = summary["qcd"]["unthermalised"].as_array().unwrap();
    assert!(["a.1.npy", "a.3.npy", "b.1.npy", "b.3.npy"].iter().all(|name| left_out.contains(&json!(name))));
    assert!(
        left_out.len() < 24 && summary["run"]["assumptions"].to_string().contains("a.1.npy"),
        "{summary}"
    );
    let exact = (5.0 + (1.0 + (3.0 * 0.5_f64.cos() + 1.5_f64.cos()) / 2.0) / 3.0) / 6.0;
    let error = number(&summary, "plaquette_err");
    assert!((number(&summary, "plaquette") - exact).abs() < 3.0 * error && error < 2e-4, "{summary}");

    let few = measure(&sandbox, "--set qcd.file=a.[1-4].npy");
    let plaquettes = column(&sandbox.text("case.out/samples.csv"), "plaquette");
    assert!((number(&few, "plaquette") - plaquettes.iter().sum::<f64>() / 4.0).abs() < 1e-14);
    assert!(few["run"]["assumptions"].to_string().contains("too few to test"));
}

#[test]
fn errors_allow_for_correlation_and_a_drift_has_no_mean() {
    let sandbox = Sandbox::with_case("[qcd]\nfile = 'slow.*'");
    // Each phase stays for four configurations, but for a small change that makes them differ.
    write_chain(
        &sandbox,
        "slow",
        (0..256).map(|index| 0.5 + 0.05 * noise(index / 4) + 1e-3 * (index % 4) as f64),
    );
    let [found, naive] = ["", "--set qcd.bin=1"].map(|bin| number(&measure(&sandbox, bin), "plaquette_err"));
    assert!((1.4..2.8).contains(&(found / naive)), "{found} and {naive}, whose ratio is about 2");

    write_chain(&sandbox, "drift", (0..30).map(|index| 0.1 + 0.01 * index as f64 + 0.002 * noise(index)));
    let summary = measure(&sandbox, "--set qcd.file=drift.*");
    assert!(
        summary["qcd"]["plaquette"].is_null() && summary["run"]["warnings"].to_string().contains("drift")
    );
}

#[test]
fn a_copy_in_any_form_counts_once() {
    let sandbox = Sandbox::with_case("[qcd]\nfile = 'lat.*'");
    write_links(&sandbox, "lat.1", 0.1);
    write_links(&sandbox, "lat.2", 0.2);
    let distinct = measure(&sandbox, "");
    std::fs::copy(sandbox.path("lat.2"), sandbox.path("lat.0")).unwrap();
    std::os::unix::fs::symlink("lat.1", sandbox.path("lat.first")).unwrap();
    sandbox.pentad("convert lat.1 lat.3 --to milc").exits(0);
    sandbox.run("--resume").exits(0).prints("lat.3 is lat.1");
    for summary in [sandbox.summary("case.out"), measure(&sandbox, "")] {
        assert!(
            summary["qcd"]["configurations"] == 2
                && summary["qcd"]["duplicates"].as_array().unwrap().len() == 3
        );
        assert!((number(&summary, "plaquette_err") - number(&distinct, "plaquette_err")).abs() < 1e-15);
    }
}

#[test]
fn a_change_in_the_middle_of_a_file_is_no_copy_and_stops_a_resume() {
    let sandbox = Sandbox::with_case("[qcd]\nfile = 'lat.*'");
    let with_phase = |phase: f64| diagonal_links(|site| if site == 100 { phase } else { 0.0 });
    sandbox.write("lat.1.npy", with_phase(0.1));
    sandbox.write("lat.2.npy", with_phase(0.2));
    assert_eq!(measure(&sandbox, "")["qcd"]["configurations"], 2);
    sandbox.write("lat.2.npy", with_phase(0.2 + 1e-12));
    sandbox.run("--resume").exits(2).tells("lat.2.npy, which has since changed");
}

#[test]
fn files_of_a_folder_of_format_1_are_known_by_their_plaquettes() {
    let sandbox = Sandbox::with_fixture("qcd-files-1");
    let sound = std::fs::read(sandbox.path("lat.1.npy")).unwrap();
    // Two links in the middle, of 72 bytes each, change places.
    let mut changed = sound.clone();
    changed[sound.len() - 30 * 72..][..144].rotate_left(72);
    sandbox.write("lat.1.npy", changed);
    sandbox.run("--resume").exits(2).tells("has since changed");
    sandbox.write("lat.1.npy", sound);
    sandbox.run("--resume").exits(0).tells("Resuming at step 2");
    sandbox.run("--resume").exits(0);
    sandbox.run("--out whole").exits(0);
    assert_eq!(sandbox.text("whole/results.csv"), sandbox.text("case.out/results.csv"));
}

#[test]
fn a_folder_of_format_1_that_measured_a_copy_goes_on_without_it() {
    let sandbox = Sandbox::with_fixture("qcd-copies-1");
    let data = |name: &str| {
        std::fs::read(format!("{}/tests/fixtures/qcd-files-1/{name}", env!("CARGO_MANIFEST_DIR")))
    };
    // It has measured the first two.
    for (name, links) in [("lat.1.npy", "lat.1.npy"), ("lat.2.npy", "lat.1.npy"), ("lat.3.npy", "lat.3.npy")]
    {
        sandbox.write(name, data(links).unwrap());
    }
    sandbox.run("--resume").exits(0).tells("Resuming at step 2");
    sandbox.run("--resume").exits(0);
    sandbox.run("--out whole").exits(0);
    assert_eq!(sandbox.text("whole/results.csv"), sandbox.text("case.out/results.csv"));
}

#[test]
fn no_mass_comes_from_rounding_or_from_the_tolerance() {
    let sandbox = Sandbox::with_case(
        "[qcd]\nlinks = 'unit'\nextents = [4, 4, 4, 4]\nquarks.action = 'naive'\npion.mass = 0.3",
    );
    for precision in ["f32", "f64"] {
        let summary = measure(&sandbox, &format!("--set qcd.storage=8 --set run.precision={precision}"));
        let masses = &summary["qcd"]["effective_mass"];
        assert!(masses[0].is_number() && masses[1].is_null(), "{masses}");
        assert!(summary["run"]["warnings"].to_string().contains("lost in rounding"));
    }
    let heavy =
        "--set qcd.links=random --set qcd.extents=[2,2,2,32] --set qcd.pion.mass=1 --set qcd.pion.tolerance=";
    let [loose, tight] = ["1e-6", "1e-14"].map(|tolerance| measure(&sandbox, &format!("{heavy}{tolerance}")));
    let mass = |summary: &Json, t: usize| summary["qcd"]["effective_mass"][t].as_f64();
    assert!(mass(&loose, 3).is_some() && mass(&loose, 14).is_none() && mass(&tight, 14).is_some());
    assert!(
        (0..15).all(|t| mass(&loose, t).is_none_or(|loose| (loose - mass(&tight, t).unwrap()).abs() < 5e-3))
    );
    sandbox.run("--force --set qcd.pion=").exits(2).tells("qcd.quarks");
}
