//! Lattice QCD as its users meet it.

use crate::particles::assert_near;
use crate::sandbox::{Ran, Sandbox};
use crate::shared_spins::shared;
use crate::spins::column;

pub const MEASUREMENTS: &str = include_str!("../fixtures/qcd-1/case.toml");

/// Asserts that two folders have the same pions, condensates and flows, to rounding.
#[track_caller]
pub fn assert_same_measurements(sandbox: &Sandbox, folders: [&str; 2]) {
    for (file, name) in
        [("pion_samples.csv", "pion"), ("samples.csv", "condensate"), ("samples.csv", "charge_squared")]
    {
        let [a, b] = folders.map(|folder| column(&sandbox.text(&format!("{folder}/{file}")), name));
        assert!(a.len() > 1);
        assert_near(&a, &b, 1e-8);
    }
}

/// A `.npy` file of 4⁴ sites, whose links along x have a phase for each site.
pub fn diagonal_links(phase: impl Fn(usize) -> f64) -> Vec<u8> {
    let link = |index: usize| {
        let angle = if index.is_multiple_of(4) { phase(index / 4) } else { 0.0 };
        let mut matrix = [0.0; 18];
        [matrix[0], matrix[1], matrix[8], matrix[9], matrix[16]] =
            [angle.cos(), angle.sin(), angle.cos(), -angle.sin(), 1.0];
        matrix
    };
    let values: Vec<f64> = (0..4 * 256).flat_map(link).collect();
    let header =
        format!("{:117}\n", "{'descr': '<c16', 'fortran_order': False, 'shape': (4, 4, 4, 4, 4, 3, 3)}");
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), bytemuck::cast_slice(&values)].concat()
}

/// Writes a configuration whose phase grows along y.
pub fn write_links(sandbox: &Sandbox, name: &str, phase: f64) {
    sandbox.write("links.npy", diagonal_links(|site| phase * (site / 4 % 4) as f64));
    sandbox.pentad(&format!("convert links.npy {name} --to nersc")).exits(0);
}

#[test]
fn the_first_checkpoints_of_qcd_still_resume() {
    let [measurements, force] = ["qcd-1", "qcd-force-1"].map(|name| {
        let sandbox = Sandbox::with_fixture(name);
        sandbox.run("--resume").exits(0).tells("Resuming at step 2");
        sandbox.run("--out whole").exits(0);
        sandbox
    });
    assert_same_measurements(&measurements, ["case.out", "whole"]);
    assert_near(
        &force.numbers("case.out/final/momenta.npy"),
        &force.numbers("whole/final/momenta.npy"),
        1e-12,
    );
}

#[test]
fn files_sort_by_number_and_a_resumed_run_takes_the_new_ones() {
    let sandbox = Sandbox::with_case("[qcd]\nfile = 'lat.*'");
    let plaquette = |phase: f64| (5.0 + (1.0 + (3.0 * phase.cos() + (3.0 * phase).cos()) / 2.0) / 3.0) / 6.0;
    write_links(&sandbox, "lat.100", 0.3);
    write_links(&sandbox, "lat.20", 0.2);
    sandbox.run("").exits(0);
    write_links(&sandbox, "lat.3", 0.1);
    sandbox.run("--resume").exits(0).tells("Resuming at step 2");
    assert_near(
        &column(&sandbox.text("case.out/samples.csv"), "plaquette"),
        &[0.1, 0.2, 0.3].map(plaquette),
        1e-14,
    );

    sandbox.run(r#"--force --set 'qcd.file=["lat.3", "./lat.*"]'"#).exits(2).tells("named twice");
    let unsolved =
        "--set qcd.quarks.action=naive --set qcd.propagator.mass=0.1 --set qcd.file=lat.3 --set run.steps=0";
    sandbox.run(unsolved).exits(2).tells("no result to write");

    std::fs::remove_file(sandbox.path("lat.20")).unwrap();
    write_links(&sandbox, "lat.20", 0.25);
    sandbox.run("--resume").exits(2).tells("lat.20");
}

#[test]
fn bad_input_exits_2_and_a_solve_that_fails_exits_1() {
    let sandbox = Sandbox::with_case(MEASUREMENTS);
    sandbox.run("--set qcd.extents.1=3").exits(2).tells("qcd.extents");
    sandbox.run("--set qcd.extents.1=0").exits(2).tells("qcd.extents");
    sandbox.run("--set qcd.solver.max_iterations=3").exits(1).tells("its true residual is");

    write_links(&sandbox, "lat", 0.1);
    let (sound, from_file) =
        (std::fs::read(sandbox.path("lat")).unwrap(), "--out other --set qcd.links= --set qcd.file=lat");
    sandbox.run(from_file).exits(2).tells("4 × 4 × 4 × 4");
    let mut flipped = sound.clone();
    flipped[sound.len() - 9] ^= 1;
    for (bytes, told) in [(&flipped[..], "checksum"), (&sound[..sound.len() - 8], "bytes")] {
        sandbox.write("lat", bytes);
        sandbox.run(&format!("{from_file} --set qcd.extents=")).exits(2).tells(told);
        assert!(!sandbox.has("other"));
    }
}

#[test]
fn compat_verifies_the_force_in_every_precision() {
    let sandbox = Sandbox::new();
    for options in ["--prec double --recon 8", "--prec single --recon 18", "--prec half"] {
        let ran =
            sandbox.pentad(&format!("compat fermion-force --sdim 4 --tdim 6 --niter 1 --verify {options}"));
        ran.exits(0).prints("Test PASSED").prints("GFLOPS");
    }
    assert!(!sandbox.pentad("compat fermion-force --sdim 2 --tdim 2").exits(0).stdout.contains("Test"));
    sandbox.pentad("compat fermion-force --sdim 3").exits(1).tells("even");
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_shared_cases_give_qudas_force_and_milcs_pion() {
    let sandbox = Sandbox::new();
    for name in ["qcd_force", "qcd_measure"] {
        let mut command = sandbox.command("", "run \"$CASE\"");
        Ran::of(command.env("CASE", shared(&format!("cases/{name}.toml"))).output().unwrap()).exits(0);
    }
    let expected = sandbox.numbers(&shared("reference/qcd/force_4x4x4x4/mom_out.npy"));
    assert_near(&sandbox.numbers("qcd_force.out/final/momenta.npy"), &expected, 1e-12);

    let cases: Vec<pentad::Json> =
        serde_json::from_slice(&std::fs::read(shared("reference/qcd/quark_observables.json")).unwrap())
            .unwrap();
    let case = cases.iter().find(|case| {
        case["config"] == "lat.sample.l8888" && case["action"] == "hisq" && case["mass"] == 0.01
    });
    let numbers = |list: &pentad::Json| serde_json::from_value::<Vec<f64>>(list.clone()).unwrap();
    let (milc, found) =
        (numbers(&case.unwrap()["pion_milc"]), numbers(&sandbox.summary("qcd_measure.out")["qcd"]["pion"]));
    assert_near(&Vec::from_iter(found.iter().zip(milc).map(|(found, milc)| found / milc)), &[1.0; 8], 1e-6);
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_are_not_utf_8_are_matched_like_any_other() {
    use std::os::unix::ffi::OsStrExt;
    let sandbox = Sandbox::with_case("[qcd]\nfile = '*/lat.*'");
    let path = |name: &[u8]| sandbox.path("").join(std::ffi::OsStr::from_bytes(name));
    for (number, name) in
        (1..).zip([&b"a/lat.1"[..], b"a/lat.\xe9", b"\xe9/lat.3", b"a/caf\xe9", b".old/lat.5"])
    {
        write_links(&sandbox, "new", 0.1 * f64::from(number));
        std::fs::create_dir_all(path(name).parent().unwrap()).unwrap();
        std::fs::rename(sandbox.path("new"), path(name)).unwrap();
    }
    for arguments in ["", "--resume", "--force --set 'qcd.file=**/lat.*'"] {
        sandbox.run(arguments).exits(0);
        assert_eq!(sandbox.summary("case.out")["run"]["steps"], 3);
    }
}
