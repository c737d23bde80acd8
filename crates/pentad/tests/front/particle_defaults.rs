//! The ordinary job of particles, with the optional keys left out, gives the right number or none.

use crate::particles::{assert_near, results};
use crate::sandbox::Sandbox;
use crate::spins::column;

const LENNARD_JONES: &str = "pair = [{ lennard_jones = { epsilon = 1, sigma = 1, cutoff = 2.5 } }]";

/// The text of a run's warnings or assumptions under a key.
pub fn remarks(sandbox: &Sandbox, out: &str, list: &str, key: &str) -> String {
    let summary = sandbox.summary(out);
    let all = summary["run"][list].as_array().unwrap().iter();
    all.filter(|remark| remark["key"] == key).map(|remark| remark["message"].as_str().unwrap()).collect()
}

/// Asserts that a mean lies within four of its errors of a value, and that the error is below `largest_error`.
#[track_caller]
fn assert_mean(sandbox: &Sandbox, name: &str, wanted: f64, largest_error: f64) {
    let averages = &sandbox.summary("case.out")["particles"]["averages"];
    let [mean, error] = ["", "_err"].map(|end| averages[format!("{name}{end}")].as_f64().unwrap_or(f64::NAN));
    assert!((mean - wanted).abs() < 4.0 * error && error < largest_error, "{name}: {mean} ± {error}");
}

fn radial_distribution(sandbox: &Sandbox) -> Vec<f64> {
    column(&sandbox.text("case.out/final/radial_distribution.csv"), "g")
}

#[test]
fn means_leave_out_the_transient_and_are_null_while_they_drift() {
    let sandbox = Sandbox::with_case(
        "run.steps = 6000\n[particles]\nlattice.cubic = { cells = [6, 6, 6], density = 1 }\ntime_step = 0.01\n\
         initial_temperature = 30\nthermostat.langevin.temperature = 1\nmeasure_every = { time = 0.2 }\n\
         pair = [{ ideal = true }]",
    );
    sandbox.run("").exits(0);
    assert_mean(&sandbox, "temperature", 1.0, 0.03);
    assert!(
        remarks(&sandbox, "case.out", "assumptions", "particles.burn_in").contains("leave out the first")
    );
    assert!(!sandbox.text("case.out/case.toml").contains("burn_in"));

    sandbox
        .run("--force --set particles.burn_in.time=30 --set 'particles.thermostat.langevin.temperature=1+t'")
        .exits(0);
    let summary = sandbox.summary("case.out");
    assert!(summary["run"]["steps"] == 9000 && summary["particles"]["averages"]["temperature"].is_null());
    assert!(remarks(&sandbox, "case.out", "warnings", "run.steps").contains("drift"));
}

#[test]
fn the_barostat_brings_gases_of_atoms_and_of_stiff_molecules_to_their_pressure() {
    let sandbox = Sandbox::with_case(
        "run.steps = 60000\n[particles]\nlattice.cubic = { cells = [4, 4, 4], density = 1e-3 }\ntime_step = 0.01\n\
         thermostat.langevin.temperature = 2\nbarostat.pressure = 1e-4\npair = [{ ideal = true }]",
    );
    sandbox.run("").exits(0);
    assert_mean(&sandbox, "volume", 65.0 * 2.0 / 1e-4, 5e4);

    let dimers = "--force --set particles.chain_length=2 --set particles.lattice.cubic.density=1 \
        --set 'particles.box=[12,12,12]' --set particles.barostat.pressure=0.01 --set run.steps=200000 \
        --set 'particles.bond=[{harmonic={stiffness=1500,length=1}}]'";
    sandbox.run(dimers).exits(0);
    assert_mean(&sandbox, "volume", 33.0 * 2.0 / 0.01, 400.0);
}

#[test]
fn molecules_stay_whole_under_the_barostat() {
    let sandbox = Sandbox::with_case(
        "run.steps = 4000\n[particles]\nfile = 'a.data'\ntime_step = 0.01\nthermostat.bussi.temperature = 2\n\
         barostat.pressure = 0.05\npair = [{ ideal = true }]\nbond = [{ harmonic = { stiffness = 400, length = 1 } }]",
    );
    // Each dimer lies across a face, and there are no image counts.
    let atoms = (0..16).map(|k| format!("{} {} 1 {} {} 3\n", k + 1, k / 2 + 1, [0.5, 7.5][k % 2], k / 2));
    let bonds = (1..=8).map(|k| format!("{k} 1 {} {}\n", 2 * k - 1, 2 * k));
    let head =
        "dimers\n\n16 atoms\n8 bonds\n1 atom types\n1 bond types\n0 8 xlo xhi\n0 8 ylo yhi\n0 8 zlo zhi";
    let [atoms, bonds] = [String::from_iter(atoms), String::from_iter(bonds)];
    sandbox.write("a.data", format!("{head}\n\nAtoms # bond\n\n{atoms}\nBonds\n\n{bonds}"));
    sandbox.run("").exits(0);
    let positions = sandbox.numbers("case.out/final/position.npy");
    let length = |ends: &[f64]| (0..3).map(|axis| (ends[axis] - ends[3 + axis]).powi(2)).sum::<f64>().sqrt();
    // Five times the bond's thermal spread.
    assert_near(&positions.chunks(6).map(length).collect::<Vec<_>>(), &[1.0; 8], 0.35);
    let last =
        pentad_io::particles::open(&sandbox.path("case.out/final/particles.data")).unwrap().configuration;
    assert_near(&(0..16).flat_map(|index| last.unwrapped(index)).collect::<Vec<_>>(), &positions, 1e-9);
}

#[test]
fn a_drift_of_the_whole_is_neither_heat_nor_diffusion() {
    let sandbox = Sandbox::with_case(
        "run = { steps = 100, precision = 'f64' }\n[particles]\nfile = 'a.csv'\nbox = [9, 9]\ntime_step = 0.01\n\
         pair = [{ ideal = true }]",
    );
    // About the centre of mass, which moves at 10, the velocities are 0.3 and -0.1.
    sandbox.write("a.csv", "x,y,vx,vy,mass\n1,1,10.3,0,1\n5,5,9.9,0,3\n");
    sandbox.run("").exits(0);
    let names = ["temperature", "pressure_xx", "mean_squared_displacement"];
    assert_near(&results(&sandbox, "case.out", names), &[0.12 / 2.0, 0.12 / 81.0, 0.05], 1e-10);
}

#[test]
fn a_force_that_stirs_along_every_axis_leaves_no_temperature() {
    let sandbox = Sandbox::with_case(
        "run.steps = 10\n[particles]\nlattice.square = { cells = [5, 5], density = 1 }\ntime_step = 0.01\n\
         thermostat.bussi.temperature = 1\nforce = ['x * y', 'x^2 / 2']\npair = [{ ideal = true }]",
    );
    sandbox.run("--out gradient").exits(0);
    let vortex = "--set 'particles.force=[\"-y\",\"x\"]'";
    sandbox.run(vortex).exits(2).tells("particles.thermostat").tells("langevin");
    sandbox.run(&format!("{vortex} --set particles.thermostat=")).exits(0).tells("no temperature");
    assert!(sandbox.summary("case.out")["particles"]["temperature"].is_null());
}

#[test]
fn g_is_1_for_an_ideal_gas_between_walls_and_leaves_out_the_lattice() {
    for (lattice, rest) in [
        ("cubic = { cells = [6, 6, 6], density = 1 }", "boundary.all = 'wall'\nradial_distribution.bins = 4"),
        (
            "cubic = { cells = [14, 14, 1], density = 1 }",
            "boundary.z = 'wall'\nradial_distribution = { bins = 4, range = 4 }",
        ),
        ("square = { cells = [14, 14], density = 1 }", "boundary.all = 'wall'\nradial_distribution.bins = 4"),
        // A crystal in a corner of the box takes a while to fill it.
        ("cubic = { cells = [6, 6, 6], density = 1 }", "box = [20, 6, 6]\nradial_distribution.bins = 3"),
    ] {
        let sandbox = Sandbox::with_case(&format!(
            "run.steps = 12000\n[particles]\nlattice.{lattice}\n{rest}\ntime_step = 0.02\nmeasure_every = 20\n\
             thermostat.langevin = {{ temperature = 1, coupling_time = 2 }}\npair = [{{ ideal = true }}]"
        ));
        sandbox.run("").exits(0);
        let g = radial_distribution(&sandbox);
        // The first bin counts some 50,000 independent pairs.
        assert_near(&g, &vec![1.0; g.len()], 0.02);
    }
}

#[test]
fn jobs_that_start_from_each_other_s_files_have_noise_of_their_own() {
    let sandbox = Sandbox::with_case(
        "run.steps = 200\noutput = { fields_every = 200, trajectory_format = 'dump' }\n[particles]\ntime_step = 0.01\n\
         lattice.cubic = { cells = [7, 7, 7], density = 0.1 }\npair = [{ ideal = true }]\n\
         thermostat.langevin = { temperature = 1, coupling_time = 0.2 }",
    );
    sandbox.run("--out a").exits(0);
    for (out, file) in [("b", "a/final/particles.data"), ("c", "b/fields/trajectory.dump")] {
        sandbox.run(&format!("--out {out} --set particles.lattice= --set particles.file={file}")).exits(0);
    }
    let [a, b, c] = ["a", "b", "c"].map(|out| sandbox.numbers(&format!("{out}/final/velocity.npy")));
    let correlation =
        |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() / a.len() as f64;
    assert_near(
        &[correlation(&a, &b), correlation(&b, &c), correlation(&a, &c)],
        &[0.0; 3],
        4.0 / 1029_f64.sqrt(),
    );
}

#[test]
fn after_run_from_a_changed_start_acts_or_is_refused() {
    let sandbox = Sandbox::with_case(&format!(
        "run = {{ steps = 40, precision = 'f64' }}\n[particles]\nlattice.fcc = {{ cells = [3, 3, 3], density = 0.8 }}\n\
         initial_temperature = 2\ntime_step = 0.005\nthermostat.langevin.temperature = 1\n{LENNARD_JONES}"
    ));
    sandbox.run("--out first").exits(0);
    let next = |changes: &str| sandbox.run(&format!("--force --set run.from=first {changes}"));
    next("").exits(0);
    let check = |changes: &str| sandbox.pentad(&format!("check case.toml {changes}")).exits(0).stdout;
    assert!(check("").contains("density") && !check("--set run.from=first").contains("density"));
    sandbox.run("--out whole --set run.steps=80").exits(0);
    let positions = |out: &str| sandbox.numbers(&format!("{out}/final/position.npy"));
    assert_near(&positions("case.out"), &positions("whole"), 1e-9);
    assert!(
        remarks(&sandbox, "case.out", "assumptions", "particles.initial_temperature").contains("run.from")
    );

    next("--set run.steps=0 --set particles.lattice.fcc.density=0.1").exits(0);
    assert_near(&positions("case.out"), &Vec::from_iter(positions("first").iter().map(|x| 2.0 * x)), 1e-12);
    next("--set run.steps=0 --set particles.initial_temperature=0.1").exits(0);
    assert_near(&results(&sandbox, "case.out", ["temperature"]), &[0.1], 1e-12);
    next("--set 'particles.box=[8,8,8]'").exits(2).tells("particles.box");
    next("--set 'particles.lattice.fcc.cells=[9,3,1]'").exits(2).tells("particles.lattice");
    next("--set particles.units=metal").exits(2).tells("particles.units");
    next("--set tuning.march=4").exits(2).tells("tuning.march");
}

#[test]
fn folders_of_the_first_release_resume_with_the_defaults_that_they_had() {
    // The energies are those at which that release ended these cases.
    for (fixture, energies) in [
        ("particles-1-chain", [0.051_394_204_381, 6.996_054_870_662]),
        ("particles-1-elements", [-0.002_979_439_873, 0.000_403_726_345]),
    ] {
        let sandbox = Sandbox::with_fixture(fixture);
        sandbox.run("--resume --set run.steps=90").exits(0).tells("Resuming at step 60");
        sandbox.run("--resume").exits(0).tells("Resuming at step 90");
        assert_near(&results(&sandbox, "case.out", ["potential_energy", "kinetic_energy"]), &energies, 1e-10);
        sandbox.run("--resume --set 'particles.masses=[7]'").exits(2).tells("particles.masses");
    }
}

#[test]
fn a_run_of_format_1_keeps_its_table_as_written() {
    let sandbox = Sandbox::with_fixture("particles-1-table");
    sandbox.run("--resume --set run.steps=90").exits(0).tells("Resuming at step 60");
    sandbox.run("--resume --set run.steps=120").exits(0).tells("Resuming at step 90");
    let energies = results(&sandbox, "case.out", ["potential_energy", "kinetic_energy"]);
    assert_near(&energies, &[6.141_782_062_194, 4.115_237_833_619], 1e-10);
    sandbox.write("well.table", sandbox.text("well.table").replace("0.44", "0.45"));
    sandbox.run("--resume --set run.steps=150").exits(2).tells("particles.pair.0.table.file");
}

#[test]
fn a_new_density_acts_on_a_state_of_format_1() {
    let sandbox = Sandbox::with_fixture("particles-1");
    let from =
        "--set run.from=case.out --set run.steps=0 --set particles.burn_in=0 --set particles.barostat=";
    sandbox.run(&format!("{from} --out thin --set particles.lattice.cubic.density=0.5")).exits(0);
    sandbox.run(&format!("{from} --out cold --set particles.initial_temperature=0.1")).exits(0);
    let sides = sandbox.summary("thin")["particles"]["box"].take();
    assert_near(&[(0..3).map(|axis| sides[axis].as_f64().unwrap()).product()], &[96.0], 1e-10);
    assert!(results(&sandbox, "cold", ["temperature"])[0] < 0.2);
}
