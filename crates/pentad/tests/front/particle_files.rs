//! What a file says of its particles is taken, and `final/particles.data` says all that it takes to go on.

use crate::particle_defaults::remarks;
use crate::particle_writers::{assert_as_lammps, lammps};
use crate::particles::{DATA, MOLECULE, assert_near, results};
use crate::sandbox::Sandbox;

/// A case without steps that starts from a file.
fn starting(file: &str, rest: &str) -> Sandbox {
    let sandbox = Sandbox::with_case(&format!(
        "run = {{ steps = 0, precision = 'f64' }}\n[particles]\nfile = 'start'\ntime_step = 0.005\n{rest}"
    ));
    sandbox.write("start", file);
    sandbox
}

fn assumed(sandbox: &Sandbox, key: &str) -> String {
    remarks(sandbox, "case.out", "assumptions", &format!("particles.{key}"))
}

const IDEAL: &str = "pair = [{ ideal = true }]";

#[test]
fn units_and_the_choices_that_a_data_file_leaves_open_are_told() {
    let sandbox = starting(&DATA.replace("a test", "a test, units = real"), "cutoff = 8");
    sandbox.run("--out given --set particles.units=real").exits(0);
    sandbox.run("").exits(0);
    assert_eq!(results(&sandbox, "case.out", ["temperature"]), results(&sandbox, "given", ["temperature"]));
    assert!(assumed(&sandbox, "units").is_empty() && assumed(&sandbox, "masses").is_empty());
    for (key, told) in [
        ("boundary", "x, y, z are periodic"),
        ("mixing", "geometric rule: 1-2"),
        ("exclusion_depth", "3 bonds"),
    ] {
        assert!(assumed(&sandbox, key).contains(told), "{key}");
        sandbox.pentad("check case.toml").exits(0).prints(told);
    }
    sandbox.write("start", DATA.replace("a test", "a test, units = si"));
    sandbox.run("--force").exits(2).tells("particles.units");
    sandbox.write("start", DATA.replace("0.1 3.0", "0.1 3.0 7").replace("0.25 3.4", "0.25 3.4 7"));
    sandbox.run("--force").exits(2).tells("particles.cutoff");
}

#[test]
fn elements_have_their_masses_and_ase_s_momenta_its_energy() {
    let head = "2\nLattice=\"9 0 0 0 9 0 0 0 9\" Properties=species:S:1:pos:R:3";
    let sandbox = starting(&format!("{head}:momenta:R:3\nNe 1 1 1 2 0 0\nKr 5 5 5 -2 0 0\n"), IDEAL);
    let electronvolts = 2.0 / 20.1797 + 2.0 / 83.798;
    for (units, unit) in [("", 1.0), ("metal", 1.0), ("real", 23.060_548), ("reduced", 1.0)] {
        sandbox.run(&format!("--force --set particles.units={units}")).exits(0);
        assert_near(&[results(&sandbox, "case.out", ["kinetic_energy"])[0] / unit], &[electronvolts], 1e-7);
    }
    sandbox.write("start", format!("{head}\nNe 1 1 1\nKr 5 5 5\n"));
    for (units, masses) in [("metal", [20.1797, 83.798]), ("reduced", [1.0; 2])] {
        sandbox.run(&format!("--force --set particles.units={units}")).exits(0);
        let last = pentad_io::particles::open(&sandbox.path("case.out/final/particles.data")).unwrap();
        assert!(last.configuration.masses == masses && !assumed(&sandbox, "masses").is_empty());
    }
    sandbox.write("start", format!("{head}\nhead 1 1 1\ntail 5 5 5\n"));
    sandbox.run("--force --set particles.units=real").exits(2).tells("particles.masses");
}

#[test]
fn a_plane_has_two_dimensions_and_an_ambiguous_file_is_refused() {
    let atoms = "a plane\n\n4 atoms\n2 atom types\n0 8 xlo xhi\n0 8 ylo yhi\n-9 9 zlo zhi\n\nAtoms\n\n\
        1 1 1 1 0\n2 1 3 1 0\n3 1 1 3 0\n4 2 3 3 0\n";
    let sandbox = starting(&format!("{atoms}\nVelocities\n\n1 3 0 0\n2 -3 0 0\n3 0 0 0\n4 0 0 0\n"), IDEAL);
    sandbox.run("").exits(0);
    assert_near(
        &results(&sandbox, "case.out", ["temperature", "pressure"]),
        &[18.0 / 6.0, 9.0 / 64.0],
        1e-12,
    );
    assert!(assumed(&sandbox, "dimensions").contains("two"));
    sandbox.write("start", atoms);
    sandbox.run("--force").exits(2).tells("particles.dimensions");
    sandbox.run("--force --set particles.dimensions=3").exits(0);
    assert_eq!(sandbox.summary("case.out")["particles"]["box"][2], 18.0);
    sandbox.write(
        "start",
        "ions or molecules\n\n1 atoms\n2 atom types\n0 8 xlo xhi\n0 8 ylo yhi\n\nAtoms\n\n1 1 2 3 4 0\n",
    );
    sandbox.run("--force").exits(2).tells("particles.file").tells("atom style");
}

#[test]
fn exclusions_follow_the_kind_of_bond_wherever_it_is_written() {
    let sandbox = Sandbox::with_case(MOLECULE);
    sandbox.write("start.data", DATA);
    sandbox.run("--out file").exits(0);
    sandbox.run("--out case --set 'particles.bond=[{harmonic={stiffness=600,length=1.5}}]'").exits(0);
    assert_eq!(
        results(&sandbox, "file", ["potential_energy"]),
        results(&sandbox, "case", ["potential_energy"])
    );

    // Kremer and Grest's bond, with its core in the bond or in the pair potential.
    let sandbox = Sandbox::with_case(
        "run = { steps = 0, precision = 'f64' }\n[particles]\nlattice.cubic = { cells = [4, 4, 4], density = 0.9 }\n\
         chain_length = 8\ntime_step = 0.01\npair = [{ wca = { epsilon = 1, sigma = 1 } }]\n\
         bond = [{ fene = { stiffness = 30, max_length = 1.5 } }]",
    );
    sandbox.run("--out bare").exits(0);
    sandbox.run("--out core --set 'particles.bond.0.wca={epsilon=1,sigma=1}'").exits(0);
    let [bare, core] = ["bare", "core"].map(|out| results(&sandbox, out, ["potential_energy"]));
    assert_near(&bare, &core, 1e-9);
}

/// Potentials and starts that between them need every part of a data file, and the share of the energy to which
/// LAMMPS can agree.
const FORCE_FIELDS: [(&str, f64); 18] = [
    (
        "pair = [{ lennard_jones = { epsilon = 1, sigma = 1, cutoff = 2 }, tail_correction = true }, { types = [1, 2], ideal = true }]",
        1e-11,
    ),
    (
        "pair = [{ lennard_jones = { epsilon = 1, sigma = 1, cutoff = 2 }, shift = 'force' }, { types = [2, 2], ideal = true }]\nboundary.y = 'wall'",
        1e-11,
    ),
    (
        "pair = [{ wca = { epsilon = 1, sigma = 1 } }]\nchain_length = 4\nbond = [{ fene = { stiffness = 30, max_length = 1.5 } }]\n\
         angle = [{ cosine = { stiffness = 2 } }]\nthermostat.langevin.temperature = 1\nbarostat.pressure = 3",
        1e-11,
    ),
    (
        "pair = [{ types = [1, 1], lennard_jones = { epsilon = 1, sigma = 1, cutoff = 2 }, shift = 'energy' },\n\
         { types = [2, 2], lennard_jones = { epsilon = 2, sigma = 0.8, cutoff = 2 }, shift = 'energy' }]\n\
         mixing = 'lorentz_berthelot'\nchain_length = 4\nexclusion_depth = 2\n\
         bond = [{ harmonic = { stiffness = 50, length = 1 } }]\nangle = [{ harmonic = { stiffness = 9, degrees = 120 } }]",
        1e-11,
    ),
    (
        "pair = [{ ideal = true }]\nchain_length = 4\nbond = [{ harmonic = { stiffness = 50, length = 1 } }]",
        1e-11,
    ),
    (
        "pair = [{ yukawa = { strength = 3, kappa = 1, cutoff = 2 } }, { types = [1, 2], expression = { energy = '1/r^8', cutoff = 1.7 } }]",
        1e-7,
    ),
    (
        "pair = [{ wca = { epsilon = 1, sigma = 1 } }, { types = [1, 1], lennard_jones = { epsilon = 1, sigma = 1, cutoff = 2 } }]",
        1e-7,
    ),
    (
        "pair = [{ lennard_jones = { epsilon = 1, sigma = 1, cutoff = 2 }, yukawa = { strength = 3, kappa = 1, cutoff = 1.1 }, \
         tail_correction = true }, { types = [1, 1], ideal = true }, { types = [2, 2], wca = { epsilon = 1, sigma = 1.1 }, \
         lennard_jones = { epsilon = 1, sigma = 0.9, cutoff = 2 }, shift = 'energy' }]",
        1e-7,
    ),
    (
        "pair = [{ repulsion.cutoff = 1.5, expression = { energy = 'exp(-r^2)', cutoff = 1.1 }, shift = 'force' }]\n\
         composition = [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]",
        1e-7,
    ),
    (
        "pair = [{ lennard_jones = { epsilon = 1, sigma = 1, cutoff = 2 }, tail_correction = true }]\n\
         lattice.square = { cells = [6, 6], density = 0.8 }",
        1e-11,
    ),
    (
        "pair = [{ ideal = true }]\nchain_length = 4\nangle = [{ harmonic = { stiffness = 9, degrees = 120 }, cosine.stiffness = 2 }]\n\
         bond = [{ harmonic = { stiffness = 50, length = 1 }, wca = { epsilon = 1, sigma = 1 } }]",
        1e-7,
    ),
    (
        "pair = [{ ideal = true }]\nchain_length = 4\n\
         bond = [{ harmonic = { stiffness = 50, length = 1 }, fene = { stiffness = 30, max_length = 1.5 } }]",
        1e-7,
    ),
    ("soft bonds", 1e-11),
    ("types of bonds", 1e-7),
    ("few masses, two potentials", 1e-7),
    ("many masses, two potentials", 1e-7),
    ("few masses", 1e-11),
    ("many masses", 1e-11),
];

/// Runs a force field for a while in `case.out`.
fn after_some_steps(force_field: &str) -> Sandbox {
    let head =
        "run = { steps = 30, precision = 'f64' }\n[particles]\ntime_step = 0.004\ninitial_temperature = 1";
    let sandbox = Sandbox::new();
    if let Some((number, more)) = force_field.split_once(" masses") {
        let masses = if number == "few" { 3 } else { 125 };
        let row = |k: u32| {
            format!(
                "{},{},{},{},{}\n",
                k % 5,
                k / 5 % 5,
                k / 25,
                1 + k % 2,
                1.0 + f64::from(k % masses) / 7.0
            )
        };
        sandbox.write("a.csv", format!("x,y,z,type,mass\n{}", String::from_iter((0..125).map(row))));
        let pairs = "pair = [{ wca = { epsilon = 1, sigma = 1 } }, { types = [1, 2], wca = { epsilon = 2, sigma = 0.9 } }]";
        let second = if more.is_empty() { "" } else { ", yukawa = { strength = 3, kappa = 1, cutoff = 2 }" };
        let pairs = pairs.replace("0.9 }", &format!("0.9 }}{second}"));
        sandbox.write("case.toml", format!("{head}\nfile = 'a.csv'\nbox = [5, 5, 5]\n{pairs}"));
    } else if force_field.ends_with("bonds") {
        // The first bond crosses a face, and both its ends are far from that.
        let data = "a chain\n\n4 atoms\n1 atom types\n3 bonds\n2 bond types\n2 angles\n2 angle types\n\
            0 20 xlo xhi\n0 20 ylo yhi\n0 20 zlo zhi\n\nAtoms # angle\n\n1 1 1 17 5 5\n2 1 1 3 5 5\n3 1 1 3 6 5\n\
            4 1 1 3 6 6\n\nBonds\n\n1 1 1 2\n2 2 2 3\n3 2 3 4\n\nAngles\n\n1 1 1 2 3\n2 2 2 3 4\n";
        let (bond, angle) = match force_field {
            "soft bonds" => ("", ""),
            _ => (
                "{ type = 2, harmonic = { stiffness = 50, length = 1 }, wca = { epsilon = 1, sigma = 1 } }",
                "{ type = 1, harmonic = { stiffness = 9, degrees = 120 }, cosine.stiffness = 2 }",
            ),
        };
        let entries = format!(
            "bond = [{{ harmonic = {{ stiffness = 0.5, length = 0 }} }}, {bond}]\nangle = [{{ cosine.stiffness = 2 }}, {angle}]"
        );
        sandbox.write("a.data", data);
        sandbox.write("case.toml", format!("{head}\nfile = 'a.data'\n{IDEAL}\n{entries}"));
    } else {
        let usual = [
            ("lattice", "lattice.cubic = { cells = [4, 4, 5], density = 0.8 }\n"),
            ("composition", "composition = [1, 1]\nmasses = [1, 3]"),
        ];
        let start =
            String::from_iter(usual.iter().filter(|(key, _)| !force_field.contains(key)).map(|set| set.1));
        sandbox.write("case.toml", format!("{head}\n{start}\n{force_field}"));
    }
    sandbox.run("").exits(0);
    sandbox
}

const ENERGIES: [&str; 2] = ["potential_energy", "kinetic_energy"];

#[test]
fn the_last_state_goes_on_with_the_same_energy() {
    for (force_field, _) in FORCE_FIELDS {
        let sandbox = after_some_steps(force_field);
        let next = "run = { steps = 0, precision = 'f64' }\nparticles = { file = 'case.out/final/particles.data', time_step = 1 }";
        sandbox.write("case.toml", next);
        sandbox.run("--out next").exits(0);
        assert_near(&results(&sandbox, "next", ENERGIES), &results(&sandbox, "case.out", ENERGIES), 1e-9);
        let run = &sandbox.summary("next")["run"];
        let assumptions = run["assumptions"].as_array().unwrap().len();
        assert!(
            run["warnings"][0].is_null() && assumptions == usize::from(force_field.contains("wall")),
            "{run}"
        );
    }
}

#[test]
#[ignore = "needs LAMMPS, as lmp or in PENTAD_LAMMPS"]
fn lammps_goes_on_with_the_same_energy() {
    for (force_field, tolerance) in FORCE_FIELDS {
        println!("{force_field}");
        let sandbox = after_some_steps(force_field);
        let data = sandbox.text("case.out/final/particles.data");
        let commands = Vec::from_iter(data.lines().filter_map(|line| line.strip_prefix("# LAMMPS: ")));
        let theirs = lammps(&sandbox, "case.out/final", &commands.join("\n"));
        // The pressure shows the forces. In the plane, that of LAMMPS lacks the tail correction.
        let differs = force_field.contains("square");
        assert_as_lammps(&sandbox, &theirs[..3 - usize::from(differs)], tolerance);
    }
}

#[test]
fn a_job_that_starts_from_a_trajectory_keeps_its_units() {
    let argon = "time_step = 0.002\npair = [{ lennard_jones = { epsilon = 0.01, sigma = 3.4, cutoff = 8 } }]";
    let crystal = "units = 'metal'\nmasses = [40]\ninitial_temperature = 90\nlattice.fcc = { cells = [4, 4, 4], density = 0.025 }";
    let sandbox = Sandbox::with_case(&format!(
        "run.steps = 0\noutput.fields_every = 1\n[particles]\n{argon}\n{crystal}"
    ));
    for format in ["gsd", "dump", "xyz"] {
        sandbox.run(&format!("--out {format} --set output.trajectory_format={format}")).exits(0);
        let file = format!("file = '{format}/fields/trajectory.{format}'");
        sandbox.write("next.toml", format!("run.steps = 0\n[particles]\n{argon}\n{file}"));
        sandbox.pentad("run next.toml --force").exits(0);
        assert_near(&results(&sandbox, "next.out", ["temperature"]), &[90.0], 1e-5);
    }
}

#[test]
fn the_last_state_needs_no_table_from_elsewhere() {
    let sandbox = Sandbox::with_fixture("particles-1-table");
    sandbox.run("--force").exits(0);
    std::fs::remove_file(sandbox.path("well.table")).unwrap();
    std::fs::rename(sandbox.path("case.out"), sandbox.path("moved")).unwrap();
    let next = "run = { steps = 0, precision = 'f64' }\nparticles = { file = 'moved/final/particles.data', time_step = 5 }";
    sandbox.write("case.toml", next);
    sandbox.run("").exits(0);
    let [before, after] = ["moved", "case.out"].map(|out| results(&sandbox, out, ["potential_energy"]));
    assert_near(&after, &before, 1e-12);
}
