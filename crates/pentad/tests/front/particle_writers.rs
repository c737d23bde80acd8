//! The readers of tables, charges and particles, on files that users' programs write during the test.

use crate::particles::{assert_near, results};
use crate::sandbox::{Ran, Sandbox};
use pentad_io::charges::Charges;
use pentad_io::text::Text;
use std::process::Command;

/// Runs a script of LAMMPS in a folder, and gives its potential energy, kinetic energy and pressure at the end.
pub fn lammps(sandbox: &Sandbox, folder: &str, script: &str) -> Vec<f64> {
    let end =
        "thermo_style custom pe ke press\nthermo_modify norm no\nrun 0\nprint 'found $(pe) $(ke) $(press)'";
    sandbox.write(&format!("{folder}/in"), format!("{script}\n{end}\n"));
    let mut command = Command::new(std::env::var_os("PENTAD_LAMMPS").unwrap_or_else(|| "lmp".into()));
    let ran =
        Ran::of(command.args(["-in", "in"]).current_dir(sandbox.path(folder)).output().unwrap()).exits(0);
    let line = ran.stdout.lines().find_map(|line| line.strip_prefix("found ")).unwrap();
    line.split(' ').map(|word| word.parse().unwrap()).collect()
}

/// Asserts that the run in `case.out` ended with what [`lammps`] gave, to this share of each number.
#[track_caller]
pub fn assert_as_lammps(sandbox: &Sandbox, theirs: &[f64], tolerance: f64) {
    let ours = results(sandbox, "case.out", ["potential_energy", "kinetic_energy", "pressure"]);
    let ratios = Vec::from_iter(theirs.iter().zip(ours).map(|(theirs, ours)| theirs / ours));
    assert_near(&ratios, &vec![1.0; theirs.len()], tolerance);
}

#[test]
#[ignore = "needs Python with pandas, ase and gsd"]
fn what_pandas_numpy_ase_and_gsd_write_is_read() {
    let sandbox = Sandbox::new();
    let kinds = ["charges", "particles", "bonds", "pair"];
    kinds.iter().for_each(|kind| std::fs::create_dir(sandbox.path(kind)).unwrap());
    let mut python = Command::new(std::env::var_os("PENTAD_PYTHON").unwrap_or_else(|| "python3".into()));
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/front/write_tables.py"));
    Ran::of(python.current_dir(sandbox.path("")).output().unwrap()).exits(0);

    let positions = [[4.5, 5.0, 6.0], [8.0, 7.0, 9.0], [10.0, 11.0, 4.25]];
    sandbox.write("two.csv", "x,y\n1,1\n2.1,1\n");
    for (kind, name) in
        kinds.iter().flat_map(|&kind| sandbox.files(kind).into_keys().map(move |name| (kind, name)))
    {
        let file = format!("{kind}/{}", name.display());
        let table = match kind {
            "charges" => format!("[poisson]\nspacing = 2\ncharges.file = '{file}'"),
            "particles" => format!("file = '{file}'\nbox = [12, 12, 12]\npair = [{{ ideal = true }}]"),
            "bonds" => {
                format!("run.steps = 1\n[spins]\nsites = [2, 2]\ntemperatures = 1\nbonds.file = '{file}'")
            }
            _ => format!("file = 'two.csv'\nbox = [9, 9]\npair = [{{ table.file = '{file}' }}]"),
        };
        let head = "run = { steps = 0, precision = 'f64' }\n[particles]\ntime_step = 1\n";
        sandbox.write("case.toml", if table.starts_with("file") { format!("{head}{table}") } else { table });
        if file.contains("ambiguous") {
            sandbox.run("--force").exits(2).tells(&file).tells("line ");
        } else if kind == "charges" {
            let all = Charges::parse(&Text::open(&sandbox.path(&file)).unwrap()).unwrap().charges;
            let found: (Vec<_>, Vec<_>) = all.iter().map(|one| (one.position, one.charge)).unzip();
            assert_eq!(found, (positions.into(), vec![1.0, 2.0, 4.0]), "{file}");
        } else if kind == "particles" {
            let frame = pentad_io::particles::open(&sandbox.path(&file)).unwrap();
            assert_eq!(frame.configuration.positions, positions, "{file}");
        } else if kind == "bonds" {
            sandbox.run("--force").exits(0);
            let negative = sandbox.numbers("case.out/final/negative_bonds.npy");
            assert_eq!(negative, [0, 1, 0, 0, 1, 1, 0, 0].map(f64::from), "{file}");
        } else {
            sandbox.run("--force").exits(0);
            assert_near(&results(&sandbox, "case.out", ["potential_energy"]), &[1.9 * 1.9], 1e-12);
        }
    }
}

/// A small liquid after some steps.
fn melt(dimensions: usize) -> String {
    let (lattice, z) = if dimensions == 2 { ("sq", "-0.5 0.5") } else { ("sc", "0 5") };
    format!(
        "dimension {dimensions}\nlattice {lattice} 0.2\nregion all block 0 5 0 5 {z}\ncreate_box 1 all\n\
         create_atoms 1 box\nmass 1 1\nvelocity all create 2 7\npair_style lj/cut 2.5\npair_coeff * * 1 1\n\
         neigh_modify delay 0 every 1\nfix 1 all nve\nrun 200\nwrite_data melt.data\n"
    )
}

const MELT: &str =
    "run = { steps = 0, precision = 'f64' }\n[particles]\nfile = 'melt.data'\ntime_step = 0.005";

#[test]
#[ignore = "needs LAMMPS, as lmp or in PENTAD_LAMMPS"]
fn the_data_files_and_dumps_of_lammps_give_its_energy_and_pressure() {
    for dimensions in [2, 3] {
        let sandbox = Sandbox::with_case(MELT);
        let dumps = "write_dump all custom custom.dump id type xu yu zu vx vy vz modify format float %.17g\n\
            write_dump all atom atom.dump\nwrite_dump all xyz plain.xyz\nwrite_data pairs.data pair ij";
        let theirs = lammps(&sandbox, ".", &format!("{}{dumps}", melt(dimensions)));
        let pair = "'particles.pair=[{lennard_jones={epsilon=1,sigma=1,cutoff=2.5}}]'";
        for (file, setting) in
            [("melt.data", "particles.cutoff=2.5"), ("pairs.data", "run.steps=0"), ("custom.dump", pair)]
        {
            sandbox.run(&format!("--force --set particles.file={file} --set {setting}")).exits(0);
            assert_as_lammps(&sandbox, &theirs, 1e-11);
        }
        sandbox
            .run("--force --set particles.file=pairs.data --set particles.cutoff=2")
            .exits(2)
            .tells("cutoff");

        // These have six digits.
        let positions =
            |file| pentad_io::particles::open(&sandbox.path(file)).unwrap().configuration.positions;
        assert_near(positions("atom.dump").as_flattened(), positions("melt.data").as_flattened(), 1e-4);
        assert_near(positions("plain.xyz").as_flattened(), positions("melt.data").as_flattened(), 1e-4);
    }
}

#[test]
#[ignore = "needs LAMMPS, as lmp or in PENTAD_LAMMPS"]
fn the_sections_of_a_table_act_as_in_lammps() {
    let sandbox = Sandbox::with_case(&format!("{MELT}\npair = [{{ table.file = 'u.table' }}]"));
    let sections = "pair_write 1 1 900 r 0.7 2.4 u.table R\npair_coeff * * 2 0.9\n\
        pair_write 1 1 3000 rsq 0.7 2.3 u.table RSQ\npair_write 1 1 10 bitmap 0.7 2.4 u.table BITS";
    lammps(&sandbox, ".", &format!("{}{sections}", melt(3)));
    // The distances lose their digits, so only the line of parameters has them right.
    let rounded = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["N", ..] => format!("{line} FPRIME -9e4 0.1\n"),
        [count, r, energy, force] => format!("{count} {:.2} {energy} {force}\n", r.parse::<f64>().unwrap()),
        _ => format!("{line}\n"),
    };
    sandbox.write("u.table", String::from_iter(sandbox.text("u.table").lines().map(rounded)));
    sandbox.run("").exits(2).tells("particles.pair.0.table.section").tells("R, RSQ, BITS");
    sandbox.run("--set particles.pair.0.table.section=BITS").exits(2).tells("BITMAP");
    for section in ["R", "RSQ"] {
        let script =
            "pair_style lj/cut 1\nread_data melt.data\npair_style table spline 9000\npair_coeff * * u.table";
        let theirs = lammps(&sandbox, ".", &format!("{script} {section}"));
        sandbox.run(&format!("--force --set particles.pair.0.table.section={section}")).exits(0);
        // The two interpolate differently.
        assert_as_lammps(&sandbox, &theirs, 1e-6);
    }
}

#[test]
#[ignore = "needs Python with ase"]
fn ase_finds_the_kinetic_energy_in_what_pentad_writes() {
    let crystal =
        "masses = [40]\ninitial_temperature = 90\nlattice.cubic = { cells = [3, 3, 3], density = 0.025 }";
    let output = "output = { fields_every = 1, trajectory_format = 'xyz' }";
    let sandbox = Sandbox::with_case(&format!(
        "run.steps = 0\n{output}\n[particles]\ntime_step = 0.002\npair = [{{ ideal = true }}]\n{crystal}"
    ));
    for units in ["real", "metal"] {
        sandbox.run(&format!("--force --set particles.units={units}")).exits(0);
        let mut python = Command::new(std::env::var_os("PENTAD_PYTHON").unwrap_or_else(|| "python3".into()));
        python.args([
            "-c",
            "import ase.io; print(ase.io.read('case.out/fields/trajectory.xyz').get_kinetic_energy())",
        ]);
        let ran = Ran::of(python.current_dir(sandbox.path("")).output().unwrap()).exits(0);
        assert_near(
            &[ran.stdout.trim().parse::<f64>().unwrap() / (39.0 * 90.0 * 8.617_333e-5)],
            &[1.0],
            1e-5,
        );
    }
}

#[test]
#[ignore = "needs Python with ase"]
fn ase_s_fixed_atoms_and_velocities_without_units_are_refused() {
    let sandbox =
        Sandbox::with_case("run.steps = 0\n[particles]\npair = [{ ideal = true }]\ntime_step = 0.001");
    let script = "import ase, ase.constraints\n\
        atoms = ase.Atoms('Ar2', [(1, 1, 1), (4, 4, 4)], cell=[9, 9, 9], pbc=True, velocities=[(0.1, 0, 0), (-0.1, 0, 0)])\n\
        atoms.write('a.data', format='lammps-data', masses=True, velocities=True)\n\
        atoms.set_constraint(ase.constraints.FixAtoms([1]))\n\
        atoms.write('a.xyz')";
    let mut python = Command::new(std::env::var_os("PENTAD_PYTHON").unwrap_or_else(|| "python3".into()));
    Ran::of(python.args(["-c", script]).current_dir(sandbox.path("")).output().unwrap()).exits(0);
    sandbox.run("--set particles.file=a.xyz").exits(2).tells("line 4: move_mask");
    sandbox.run("--set particles.file=a.data").exits(2).tells("particles.units");
    sandbox.run("--set particles.file=a.data --set particles.units=metal").exits(0);
    assert_near(&results(&sandbox, "case.out", ["kinetic_energy"]), &[39.948 * 0.01], 1e-5);
}
