//! The shared cases of particles, against LAMMPS, NIST and the course's own file.

use crate::particles::{assert_near, results};
use crate::sandbox::{Ran, Sandbox};
use crate::shared_spins::shared;
use crate::spins::column;

/// The rows of numbers of a reference file.
fn rows(name: &str) -> Vec<Vec<f64>> {
    let text = std::fs::read_to_string(shared(&format!("reference/particles/{name}"))).unwrap();
    let numbers =
        |line: &str| line.split_whitespace().map(|word| word.parse().ok()).collect::<Option<Vec<_>>>();
    text.lines().filter_map(numbers).filter(|row| row.len() > 3).collect()
}

fn run(case: &str, arguments: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("", &format!("run --out out \"$CASE\" {arguments}"));
    Ran::of(command.env("CASE", shared(&format!("cases/{case}.toml"))).output().unwrap()).exits(0);
    sandbox
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_melt_the_small_box_and_the_polymer_follow_lammps() {
    for (case, name) in
        [("particles_lj", "lj_melt"), ("particles_lj", "lj_smallbox"), ("particles_polymer", "kg_melt")]
    {
        let start =
            format!("--set particles.file=../reference/particles/{name}.data --set output.series_every=1");
        let (sandbox, dump) = (run(case, &start), rows(&format!("{name}.dump")));
        let (first, last) = dump.split_at(dump.len() / 2);
        let vectors = |frame: &[Vec<f64>], from: usize| {
            frame.iter().flat_map(|row| row[from..from + 3].to_vec()).collect::<Vec<_>>()
        };
        for (field, from) in [("position", 1), ("velocity", 4), ("force", 7)] {
            assert_near(&sandbox.numbers(&format!("out/final/{field}.npy")), &vectors(last, from), 1e-9);
        }
        let (series, thermo) = (sandbox.text("out/series.csv"), rows(&format!("{name}.thermo")));
        let names = "temperature - - kinetic_energy total_energy pressure pressure_xx pressure_yy pressure_zz pressure_xy pressure_xz pressure_yz";
        for (index, name) in (1..).zip(names.split(' ')).filter(|(_, name)| *name != "-") {
            let wanted: Vec<_> = thermo.iter().map(|row| row[index]).collect();
            assert_near(&column(&series, name), &wanted, 1e-10 * wanted[0].abs().max(10.0));
        }

        let single = run(case, &format!("{start} --set run.precision=f32 --set run.steps=0"));
        let (found, wanted) = (single.numbers("out/final/force.npy"), vectors(first, 7));
        let error: f64 = found.iter().zip(&wanted).map(|(a, b)| (a - b).powi(2)).sum();
        assert!((error / wanted.iter().map(|force| force * force).sum::<f64>()).sqrt() < 1e-5);
    }
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_benchmark_starts_as_it_says() {
    let sandbox = run("particles_melt", "--set run.steps=0");
    assert_near(&results(&sandbox, "out", ["potential_energy_per_particle"]), &[-6.77337], 1e-5);
    assert_near(&results(&sandbox, "out", ["temperature"]), &[1.44], 1e-12);
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn nist_s_configurations_have_their_energies_virials_and_forces() {
    let table = std::fs::read_to_string(shared("reference/particles/nist_lj_energies.csv")).unwrap();
    assert!(table.lines().count() > 1);
    for row in table.lines().skip(1).map(|row| row.split(',').collect::<Vec<_>>()) {
        let (sandbox, atoms) = (Sandbox::new(), rows(&format!("nist_lj_{}.txt", row[0])));
        let lines: String =
            atoms.iter().map(|atom| format!("Ar {} {} {}\n", atom[0], atom[1], atom[2])).collect();
        sandbox.write("start.xyz", format!("{}\n\n{lines}", atoms.len()));
        let [side, cutoff, energy, virial, tail] =
            [2, 4, 8, 9, 10].map(|column| row[column].parse::<f64>().unwrap());
        let shift = if row[3] == "truncated" { "none" } else { "force" };
        let case = format!(
            "[run]\nsteps = 0\nprecision = \"f64\"\n[particles]\nfile = \"start.xyz\"\nbox = [{side}, {side}, {side}]\ntime_step = 1\n\
             [[particles.pair]]\nlennard_jones = {{ epsilon = 1, sigma = 1, cutoff = {cutoff} }}\nshift = \"{shift}\"\n"
        );
        sandbox.write("case.toml", case);
        sandbox.run("").exits(0);
        let [found, pressure] = results(&sandbox, "case.out", ["potential_energy", "pressure"]);
        assert_near(&[found / energy, 3.0 * side.powi(3) * pressure / virial], &[1.0; 2], 1e-10);
        if shift == "none" {
            sandbox.run("--out tail --set particles.pair.0.tail_correction=true").exits(0);
            assert_near(&results(&sandbox, "tail", ["potential_energy"]), &[found + tail], 1e-9);
        }
        if (shift, cutoff) == ("none", 3.0) {
            let forces: Vec<_> = atoms.iter().flat_map(|atom| atom[3..].to_vec()).collect();
            assert_near(&sandbox.numbers("case.out/final/force.npy"), &forces, 1e-9);
        }
    }
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn compat_gives_the_course_s_file_byte_for_byte_and_the_first_edition_s_start() {
    use pentad_compat::particles::gas::{Cs267, Seed};
    use pentad_core::backend::{Backend, Device};
    let sandbox = Sandbox::new();
    sandbox.pentad("compat particles -n 1000 -s 1 -o gas.txt").exits(0);
    let expected = std::fs::read_to_string(shared("reference/particles/cs267_new_n1000_seed1.out")).unwrap();
    assert!(sandbox.text("gas.txt") == expected);

    let mut gas = Cs267::new(1000, Seed::Posix(1), &Backend::open(Device::Cpu, Some(1)).unwrap()).unwrap();
    gas.advance(300).unwrap();
    let last = rows("cs267_old_n1000_seed1.txt").into_iter().filter(|row| row[0] == 300.0);
    assert_near(
        gas.positions().unwrap().as_flattened(),
        &last.flat_map(|row| [row[2], row[3]]).collect::<Vec<_>>(),
        0.0,
    );
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_files_that_were_misread_give_what_lammps_and_ase_do() {
    let sandbox = Sandbox::new();
    let run = |file: &str, rest: &str| {
        let folder = shared("faults/files");
        let (file, rest) = (format!("{folder}/{file}"), rest.replace("FOLDER", &folder));
        let head = "run = { steps = 0, precision = 'f64' }\n[particles]\ntime_step = 0.001";
        sandbox.write("case.toml", format!("{head}\nfile = '{file}'\n{rest}"));
        sandbox.run("--force")
    };
    for table in ["rounded.table", "zero.table"] {
        run("ka.data", &format!("pair = [{{ table.file = 'FOLDER/{table}' }}]")).exits(0);
        assert_near(&results(&sandbox, "case.out", ["pressure"]), &[-3.90505], 1e-5);
    }
    run("ka.data", "pair = [{ table.file = 'FOLDER/two.table' }]").exits(2).tells("A, B");
    run("ka.data", "pair = [{ table = { file = 'FOLDER/two.table', section = 'B' } }]").exits(0);
    run("ka_ij.data", "cutoff = 1.5").exits(2).tells("particles.cutoff");
    run("twodd.data", "cutoff = 2.5").exits(0);
    assert_near(&results(&sandbox, "case.out", ["temperature", "potential_energy"]), &[1.0, -2.285568], 1e-6);
    run("ase_default.xyz", "pair = [{ ideal = true }]").exits(0);
    // ASE counts three more degrees of freedom.
    assert_near(&results(&sandbox, "case.out", ["temperature"]), &[100.0 * 108.0 / 107.0], 1e-3);
    run("slab0.xyz", "pair = [{ ideal = true }]").exits(2).tells("no third edge");
}
