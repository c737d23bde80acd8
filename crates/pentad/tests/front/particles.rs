//! Particles as their users meet them.

use crate::sandbox::Sandbox;
use crate::spins::column;

const CHAINS: &str = include_str!("../fixtures/particles-1/case.toml");

/// Four atoms with gaps in their ids, a box away from the origin, image counts, and coefficients in real units.
pub const DATA: &str = "written for a test

4 atoms
2 atom types
2 bonds
1 bond types
1 angles
1 angle types

-5 15 xlo xhi
2 22 ylo yhi
0 20 zlo zhi

Masses

1 12.0
2 40.0

Pair Coeffs # lj/cut

1 0.1 3.0
2 0.25 3.4

Bond Coeffs # harmonic

1 300 1.5

Angle Coeffs # harmonic

1 50 109.5

Atoms # angle

7 1 1 14.5 10.0 10.0 -1 0 0
3 1 1 -3.9 10.2 10.0 0 0 0
12 1 1 -3.5 11.6 10.3 0 0 0
20 2 2 -2.0 8.0 13.0 0 2 0

Velocities

7 0.001 0.002 0
3 -0.003 0 0.001
12 0 -0.002 0.002
20 0.001 0.001 -0.001

Bonds

1 1 7 3
2 1 3 12

Angles

1 1 7 3 12
";

pub const MOLECULE: &str = "[run]\nsteps = 200\nprecision = \"f64\"\n[particles]\nfile = \"start.data\"\n\
    units = \"real\"\ntime_step = 0.5\ncutoff = 8.0\n";

fn sandbox(case: &str) -> Sandbox {
    let sandbox = Sandbox::with_case(case);
    sandbox.write("start.data", DATA);
    sandbox
}

#[track_caller]
pub fn assert_near(found: &[f64], wanted: &[f64], tolerance: f64) {
    let worst = pentad_particles::validation::largest_difference(found, wanted);
    assert!(
        worst <= tolerance,
        "off by {worst:e}: {:?} for {:?}",
        &found[..found.len().min(9)],
        &wanted[..wanted.len().min(9)]
    );
}

pub fn results<const N: usize>(sandbox: &Sandbox, out: &str, names: [&str; N]) -> [f64; N] {
    names.map(|name| sandbox.summary(out)["particles"][name].as_f64().unwrap())
}

#[test]
fn the_last_state_is_whole_beyond_one_piece_and_names_its_units() {
    let case = "run.steps = 2\n[particles]\nlattice.cubic = { cells = [26, 26, 27], density = 0.05 }\nunits = 'real'\n\
        time_step = 1\ninitial_temperature = 90\npair = [{ wca = { epsilon = 0.2, sigma = 2 } }]";
    let sandbox = Sandbox::with_case(case);
    sandbox.run("").exits(0);
    let mut frames = pentad_io::particles::frames(&sandbox.path("case.out/final/particles.data")).unwrap();
    let all = frames.next().unwrap().unwrap().configuration;
    assert!(all.ids.iter().copied().eq(1..=26 * 26 * 27) && all.units.as_deref() == Some("real"));
    assert_eq!(all.velocities.as_flattened(), sandbox.numbers("case.out/final/velocity.npy"));
}

#[test]
fn a_resumed_run_and_its_trajectory_equal_a_whole_one() {
    let sandbox = sandbox(CHAINS);
    sandbox.run("--out whole").exits(0);
    assert!(sandbox.has("whole/fields/trajectory.gsd") && sandbox.has("whole/final/radial_distribution.csv"));
    sandbox.run("--set run.steps=11").exits(0);
    sandbox.run("--set run.steps=58 --resume").exits(0).tells("Resuming at step 41");
    sandbox.pentad("run case.toml --resume --threads 2").exits(0);
    sandbox.assert_same_results("whole", "case.out");
    assert_eq!(sandbox.text("whole/results.csv"), sandbox.text("case.out/results.csv"));
    sandbox.run("--force").exits(0);
    sandbox.assert_same_results("whole", "case.out");
    sandbox.run("--resume --set particles.skin=0.2").exits(2).tells("particles.skin");
    // The filled-in case is the same case.
    sandbox.pentad("run whole/case.toml --out again").exits(0);
    sandbox.assert_same_results("whole", "again");
}

#[test]
fn a_frame_of_many_pieces_holds_the_last_state() {
    let sandbox = Sandbox::with_case(
        "run.steps = 2\noutput = { fields_every = 1, report = false }\n[particles]\nchain_length = 8\n\
         lattice.cubic = { cells = [32, 32, 33], density = 0.8 }\ninitial_temperature = 1\ntime_step = 0.005\n\
         pair = [{ wca = { epsilon = 1, sigma = 1 } }]\nbond = [{ harmonic = { stiffness = 100, length = 1 } }]",
    );
    let open = |name: &str| pentad_io::particles::open(&sandbox.path(name)).unwrap().configuration;
    for (format, tolerance) in [("gsd", 1e-5), ("dump", 0.0), ("xyz", 0.0)] {
        sandbox.run(&format!("--force --set output.trajectory_format={format}")).exits(0);
        let frame = open(&format!("case.out/fields/trajectory.{format}"));
        let last = open("case.out/final/particles.data");
        assert_eq!((frame.step, frame.len()), (2, 32 * 32 * 33));
        assert!(frame.ids == last.ids && frame.molecules == last.molecules, "{format}");
        assert!(format != "gsd" || frame.bonds == last.bonds);
        assert_near(frame.positions.as_flattened(), last.positions.as_flattened(), tolerance);
        assert_near(frame.velocities.as_flattened(), last.velocities.as_flattened(), tolerance);
    }
}

#[test]
fn the_first_checkpoint_of_particles_still_resumes() {
    let sandbox = Sandbox::with_fixture("particles-1");
    sandbox.run("--resume").exits(0).tells("Resuming at step 100");
    let manifest: serde_json::Value =
        serde_json::from_str(&sandbox.text("case.out/checkpoint/manifest.json")).unwrap();
    let observers = &manifest["record"]["observers"];
    assert!(observers["averages"]["count"] == 30 && observers["histogram"]["samples"] == 30);
    sandbox.run("--resume --set run.steps=130").exits(0).tells("Resuming at step 150");
}

#[test]
fn a_data_file_s_coefficients_and_units_give_what_lammps_does() {
    let sandbox = sandbox(MOLECULE);
    let names = ["pair_energy", "bond_energy", "angle_energy", "kinetic_energy", "temperature", "pressure"];
    // LAMMPS of 22 July 2025, with pair_style lj/cut 8, after 200 steps.
    sandbox.run("--out real").exits(0);
    assert_near(
        &results(&sandbox, "real", names),
        &[
            -0.228_030_188_673,
            3.282_445_413_94,
            0.001_612_426_498,
            1.213_667_269_18,
            135.720_072_601,
            -224.834_883_074,
        ],
        1e-7,
    );
    sandbox.run("--out metal --set particles.units=metal --set particles.time_step=0.0001").exits(0);
    assert_near(
        &results(&sandbox, "metal", names),
        &[
            -0.197_737_392_124,
            2.464_277_792_98,
            0.059_500_091_557,
            1.467_856_530_36,
            3_785.277_435_06,
            -5_495.410_962_16,
        ],
        1e-5,
    );
}

#[test]
fn ids_types_the_origin_and_images_survive() {
    let sandbox = sandbox(MOLECULE);
    sandbox.run("--set run.steps=0").exits(0);
    let unwrapped = [-3.9, 10.2, 10.0, -5.5, 10.0, 10.0, -3.5, 11.6, 10.3, -2.0, 48.0, 13.0];
    assert_near(&sandbox.numbers("case.out/final/position.npy"), &unwrapped, 1e-13);
    let [before, after] = ["start.data", "case.out/final/particles.data"]
        .map(|name| pentad_io::particles::open(&sandbox.path(name)).unwrap().configuration);
    assert_near(after.positions.as_flattened(), before.positions.as_flattened(), 1e-13);
    assert_eq!(after.units.as_deref(), Some("real"));
    assert_eq!(
        pentad_core::particles::Configuration { positions: before.positions.clone(), units: None, ..after },
        before
    );
}

#[test]
fn a_section_that_is_not_used_is_reported() {
    let sandbox =
        sandbox(&MOLECULE.replace("cutoff = 8.0", "pair = [{ wca = { epsilon = 0.1, sigma = 3 } }]"));
    sandbox.run("").exits(0).tells("line 19: Pair Coeffs is ignored");
}

#[test]
fn bad_files_exit_2_and_name_the_line() {
    let sandbox = sandbox(MOLECULE);
    for (from, to, told) in [
        ("\n1 1 7 3 12\n", "", "start.data"),
        ("12 1 1 -3.5", "7 1 1 -3.5", "line 36"),
        ("2 1 3 12", "2 1 3 13", "line 49"),
        ("0 20 zlo zhi\n", "0 20 zlo zhi\n1 0 0 xy xz yz\n", "line 13"),
        ("1 angles\n", "1 angles\n1 dihedrals\n", "line 8"),
        ("# lj/cut", "# morse", "line 19: Pair Coeffs has the style morse"),
        ("1 300 1.5", "1 300", "line 26: expected 2 coefficients"),
    ] {
        sandbox.write("start.data", DATA.replace(from, to));
        sandbox.run("").exits(2).tells("start.data").tells(told);
        assert!(!sandbox.has("case.out"));
    }
}

#[test]
fn bad_settings_exit_2_and_name_the_key() {
    let sandbox = sandbox(CHAINS);
    let lj = "lennard_jones={epsilon=1,sigma=1,cutoff=2}";
    for (change, told) in [
        (format!("pair=[{{types=[1,1],{lj}}}]"), "type 2 has no pair potential"),
        (format!("pair=[{{types=[1,1],{lj}}},{{types=[2,2],{lj}}}]"), "types 1 and 2 have no pair potential"),
        (format!("pair=[{{types=[1,3],{lj}}}]"), "there is no type 3"),
        (format!("pair=[{{{lj}}},{{{lj}}}]"), "entry 0 gives the same types"),
        ("pair=[{shift=\"force\"}]".into(), "the entry has no potential"),
        ("pair=[{expression={energy=\"1/x\",cutoff=2}}]".into(), "particles.pair.0.expression.energy"),
        ("pair.0.lennard_jones.sigma=3e-10".into(), "beyond the range"),
        ("pair.0.lennard_jones.cutoff=100".into(), "times the box's side"),
        ("bond=[]".into(), "bonds of type 1 have no potential"),
        ("chain_length=5".into(), "48 sites do not make chains of 5"),
        ("masses=[1]".into(), "1 masses for 2 types"),
        ("time_step=0".into(), "not a positive number"),
        ("boundary.x=wall".into(), "the barostat cannot move walls"),
        ("integrator=fire".into(), "only velocity Verlet takes a thermostat"),
        ("thermostat.langevin.temperature=\"1-2*t\"".into(), "from 0 up"),
        ("box=[3,9,9]".into(), "the crystal is"),
        ("file=start.data".into(), "several starts"),
    ] {
        sandbox.run(&format!("--set run.precision=f32 --set 'particles.{change}'")).exits(2).tells(told);
    }
}

#[test]
fn faults_exit_1_with_the_step_the_ids_and_a_cure() {
    let sandbox = sandbox(MOLECULE);
    let with_atom = |place: &str| sandbox.write("start.data", DATA.replace("-2.0 8.0 13.0", place));
    with_atom("-3.5 11.6 10.3");
    sandbox.run("--force").exits(1).tells("at step 0, particles 12 and 20 overlap").tells("move one of them");
    with_atom("-3.4 11.9 10.6");
    sandbox.run("--force").exits(1).tells("at step 0, particles 12 and 20 overlap").tells("\"fire\"");
    assert_eq!(sandbox.summary("case.out")["run"]["status"], "failed");
    with_atom("-2.0 8.0 13.0");
    let weak = "--force --set run.steps=2000 --set 'particles.bond=[{fene={stiffness=1e-9,max_length=1.7}}]'";
    sandbox
        .run(weak)
        .exits(1)
        .tells("the FENE bond between particles 3 and 7 is overstretched")
        .tells("time_step");
    sandbox
        .run("--force --set 'particles.force=[0,\"sqrt(5-t)*(type==2)*0\",0]'")
        .exits(1)
        .tells("at step 11, the force on particle");
}

#[test]
fn stages_chain_from_a_minimum_to_a_measurement() {
    let liquid = "[particles]\nlattice = { fcc = { cells = [4, 4, 4], density = 0.8 } }\ninitial_temperature = 2.0\n\
        time_step = 0.005\npair = [{ lennard_jones = { epsilon = 1, sigma = 1, cutoff = 2.5 }, shift = \"force\" }]\n";
    let sandbox = sandbox(liquid);
    let stage = |arguments: &str| sandbox.run(&format!("--set run.precision=f64 {arguments}")).exits(0);
    stage("--set run.steps=300 --out melt");
    stage("--set run.steps=100 --out on --set run.from=melt");
    stage("--set run.steps=400 --out whole");
    assert_near(
        &sandbox.numbers("on/final/position.npy"),
        &sandbox.numbers("whole/final/position.npy"),
        1e-9,
    );

    stage("--set run.steps=1e4 --out least --set run.from=melt --set particles.integrator=fire");
    assert_eq!(sandbox.summary("least")["particles"]["converged"], true);
    assert!(sandbox.summary("least")["run"]["steps"].as_u64() < Some(10_000));
    stage(
        "--set run.steps=200 --out hot --set run.from=least --set particles.thermostat.bussi.temperature=2 --set particles.barostat.pressure=1",
    );
    let (series, [least]) =
        (sandbox.text("hot/series.csv"), results(&sandbox, "least", ["potential_energy"]));
    let first =
        ["potential_energy", "temperature", "mean_squared_displacement"].map(|name| column(&series, name)[0]);
    assert_near(&first, &[least, 2.0, 0.0], 1e-9);
    stage("--set run.steps=0 --out last --set run.from=hot");
    let [before, after] = ["hot", "last"].map(|out| results(&sandbox, out, ["total_energy", "pressure"]));
    assert_near(&after, &before, 1e-9);
    sandbox
        .run("--set run.steps=1 --set run.from=hot --set particles.lattice.fcc.cells=[3,3,3]")
        .exits(2)
        .tells("256 particles");
}

#[test]
fn a_table_is_read_as_people_and_lammps_write_it() {
    let sandbox = sandbox(&MOLECULE.replace("cutoff = 8.0", "pair = [{ table = { file = \"u.txt\" } }]"));
    let energy = |heading: &str, row: &dyn Fn(u32, f64) -> String| {
        let rows: Vec<_> = (1..=17).map(|k| row(k, 0.5 * f64::from(k))).collect();
        sandbox.write("u.txt", format!("{heading}{}\n", rows.join("\n")));
        sandbox.run("--force --set run.steps=0").exits(0);
        results(&sandbox, "case.out", ["pair_energy"])[0]
    };
    let found = [
        energy("r;U\n", &|_, r| format!("{r};{}", r * r)),
        energy("# a comment\nSQUARE\nN 17\n\n", &|k, r| format!("{k} {r} {} {}", r * r, -2.0 * r)),
    ];
    assert_near(&found, &[25.25 + 17.45 + 22.5; 2], 1e-10);
    sandbox.write("u.txt", "SQUARE\nN 17\n1 1 1 -2\n2 2 4 -4\n3 3 9 -6\n4 4 16 -8\n");
    sandbox.run("--force").exits(2).tells("4 of the 17 rows");
    sandbox.write("u.txt", "1 1 2\n2 4 4\n3 9 6\n4 16 8\n");
    sandbox.run("--force").exits(2).tells("push uphill");
}

#[test]
fn compat_writes_the_first_edition_s_file_and_refuses_bad_arguments() {
    let sandbox = Sandbox::new();
    let ran = sandbox.pentad("compat particles -n 50 -o gas.txt").exits(0).tells("--srand48");
    ran.prints("CPU-GPU copy time = ").prints("n = 50, simulation time = ");
    let text = sandbox.text("gas.txt");
    assert!(text.starts_with("50 0.158114\n") && text.lines().count() == 5001 && !text.contains("\n\n"));
    sandbox.pentad("compat particles -h").exits(0).prints("-n <N>");
    sandbox.pentad("compat particles -n 0").exits(1).tells("cannot simulate 0 particles");
    sandbox.pentad("compat particles -n many").exits(1).tells("many");
    sandbox.pentad("compat particles -o no/such/folder").exits(1).tells("cannot create no/such/folder");
}

/// Two dimers in a cube, with these sides, places along x and image counts.
fn dimers(side: f64, atoms: [(f64, i32); 4], rest: &str) -> Sandbox {
    let sandbox = Sandbox::with_case(&format!(
        "run.steps = 0\n[particles]\nfile = 'a.data'\ntime_step = 0.005\n{rest}\n\
         pair = [{{ lennard_jones = {{ epsilon = 1, sigma = 1, cutoff = 2 }} }}]\n\
         bond = [{{ harmonic = {{ stiffness = 1, length = 1 }} }}]"
    ));
    let rows =
        (1..).zip(atoms).map(|(id, (x, image))| format!("{id} {} 1 {x} 5 5 {image} 0 0\n", (id + 1) / 2));
    let sides = ["x", "y", "z"].map(|axis| format!("0 {side} {axis}lo {axis}hi\n")).concat();
    let (head, rows) = ("dimers\n\n4 atoms\n2 bonds\n1 atom types\n1 bond types\n", String::from_iter(rows));
    sandbox.write("a.data", format!("{head}{sides}\nAtoms # bond\n\n{rows}\nBonds\n\n1 1 1 2\n2 1 3 4\n"));
    sandbox
}

#[test]
fn molecules_stay_whole_and_in_place_in_another_box() {
    for (atoms, sides) in [
        ([(1.0, 0), (2.0, 0), (5.5, 3), (6.5, 3)], "box = [11, 10, 10]"),
        ([(0.5, 0), (9.5, 0), (5.0, 0), (6.0, 0)], "box = [30, 10, 10]"),
    ] {
        let sandbox = dimers(10.0, atoms, sides);
        sandbox.run("").exits(0);
        assert!(
            sandbox.numbers("case.out/final/force.npy").iter().all(|force| force.abs() < 1e-4),
            "{sides}"
        );
    }
}

#[test]
fn lengths_that_an_engine_cannot_resolve_are_refused() {
    for far in [260.0, 135.0, 510.0] {
        let sandbox = dimers(1000.0, [(9.0, 0), (far, 0), (700.0, 0), (701.0, 0)], "");
        sandbox.run("").exits(1).tells("particles 1 and 2 is overstretched");
        sandbox.run("--force --set run.precision=f64").exits(0);
    }
    let flat = "run.steps = 1\n[particles]\nfile = 'a.csv'\nbox = [10, 10, 1e-20]\nboundary.z = 'wall'\ntime_step = 0.005\n\
                initial_temperature = 1\npair = [{ wca = { epsilon = 1, sigma = 1 } }]";
    let sandbox = Sandbox::with_case(flat);
    sandbox.write("a.csv", "x,y,z\n1,1,0\n5,5,0\n");
    sandbox.run("").exits(2).tells("walls are 1e-20 apart");
}

#[test]
fn bussi_s_thermostat_starts_particles_at_rest_at_its_temperature() {
    let sandbox = Sandbox::with_case(
        "run.steps = 50\n[particles]\nlattice.fcc = { cells = [3, 3, 3], density = 0.8 }\ntime_step = 0.005\n\
         thermostat.bussi.temperature = 1.5\npair = [{ wca = { epsilon = 1, sigma = 1 } }]",
    );
    sandbox.run("--out rest").exits(0);
    sandbox.run("--out drawn --set particles.initial_temperature=1.5").exits(0);
    assert_eq!(sandbox.numbers("rest/final/velocity.npy"), sandbox.numbers("drawn/final/velocity.npy"));
}
