//! The Poisson solver, `convert` and `compat poisson`, as their users meet them.

use crate::sandbox::{Ran, Sandbox};
use pentad::Array;
use pentad_io::volume::Volume;
use std::path::{Path, PathBuf};
use std::process::Command;

const FIXTURE: &str = include_str!("../fixtures/poisson-1/case.toml");

const CUBE: &str = "a\nb\n0 0 0 0\n2 1 0 0\n2 0 1 0\n2 0 0 1\n1 0 0 0 0 0 0 2\n";

fn shared(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("PENTAD_SHARED").unwrap()).join(name)
}

fn values(path: &Path) -> Vec<f64> {
    let array: Array = Volume::open(path).unwrap().values;
    (0..array.len()).map(|index| array.get(index)).collect()
}

/// The relative distance in the Euclidean norm.
fn distance(found: &[f64], exact: &[f64]) -> f64 {
    assert_eq!(found.len(), exact.len());
    let squares = found.iter().zip(exact).map(|(a, b)| (a - b).powi(2));
    (squares.sum::<f64>() / exact.iter().map(|b| b * b).sum::<f64>()).sqrt()
}

fn with_case(table: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("case.toml", format!("[poisson]\n{table}"));
    sandbox.write("a.cube", CUBE);
    sandbox.write("a.pqr", "ATOM 1 I ION 1 0.3 0.2 0.1 -3.0 1.0\n");
    sandbox
}

fn result(sandbox: &Sandbox, out: &str, name: &str) -> f64 {
    sandbox.summary(out)["poisson"][name].as_f64().unwrap()
}

#[test]
fn every_wall_takes_its_values_from_a_file_of_the_whole_grid() {
    let sandbox = with_case(
        "source.file = 'zero.cube'\ncentering = 'node'\nkernel = 'fd2'\nboundary.all.value.file = 'walls.cube'",
    );
    let linear = |[x, y, z]: [usize; 3]| (x + 10 * y + 100 * z) as f64;
    for (name, factor) in [("zero", 0.0), ("walls", 1.0)] {
        let values: String =
            (0..120).map(|n| format!("{}\n", factor * linear([n / 30, n / 6 % 5, n % 6]))).collect();
        sandbox.write(&format!("{name}.cube"), format!("a\nb\n0 0 0 0\n4 1 0 0\n5 0 1 0\n6 0 0 1\n{values}"));
    }
    sandbox.run("").exits(0);
    let exact = Vec::from_iter((0..120).map(|n| linear([n % 4, n / 4 % 5, n / 20])));
    assert!(distance(&sandbox.numbers("case.out/final/potential.npy"), &exact) < 1e-13);
}

#[test]
fn a_case_of_version_1_runs_without_steps_and_again_from_its_own_record() {
    let sandbox = Sandbox::new();
    sandbox.write("case.toml", FIXTURE);
    sandbox.run("").exits(0).prints("energy");
    // Version 0.1 measured formulas from the corner, and found this least potential.
    let shifted = "--out shifted --set 'poisson.source=sin(pi*(x + 1)) * y'";
    sandbox.run(shifted).exits(0);
    assert!((result(&sandbox, "shifted", "potential_min") / -0.17070201230294815 - 1.0).abs() < 1e-12);
    assert_eq!(sandbox.summary("case.out")["run"]["steps"], 0);
    assert!(!sandbox.has("case.out/checkpoint") && !sandbox.has("case.out/series.csv"));
    assert!(sandbox.text("case.out/report.html").contains("Residual"));
    sandbox.run("--resume").exits(0);
    sandbox.pentad("run case.out/case.toml --out again").exits(0);
    assert_eq!(sandbox.files("again/final"), sandbox.files("case.out/final"));
    sandbox.run("--force --set poisson.formats=[]").exits(0);
    assert_eq!(sandbox.files("case.out/final").len(), 3);
}

#[test]
fn only_a_real_net_charge_gets_a_warning() {
    let sandbox = with_case("cells = [10, 6]\nsource = '0.25 + sin(pi*x/5)'");
    let ran = sandbox.run("--quiet").exits(0).tells("net charge is 15,");
    assert_eq!(ran.stderr.matches("warning").count(), 1);
    assert_eq!(sandbox.run("--quiet --force --set 'poisson.source=sin(pi*x/5)'").exits(0).stderr, "");
    assert_eq!(sandbox.run("--quiet --force --set poisson.screening_length=2").exits(0).stderr, "");
}

#[test]
fn bad_input_names_its_cause() {
    for (table, cause) in [
        ("cells = [4, 4]\nsource = 'sqrt(2 - x)'", "NaN at the point with the indices [2, 0]"),
        ("cells = [4]\nboundary.x_min = { value = 1 }", "x_max is periodic, but the opposite face"),
        ("cells = [4, 4]\nboundary = { x = 'open', y = { value = 0 } }", "y has walls"),
        (
            "cells = [4, 4]\ncharges.points = [[1, 4.5, 1]]\nboundary.y.value = 0",
            "y = 4.5, outside the box from 0 to 4",
        ),
        ("source.file = 'skewed.cube'", "skewed"),
        ("source.file = 'short.cube'", "ends after 7"),
        (
            "source.file = 'a.cube'\ncharges.file = 'a.pqr'",
            "are in angstrom, but those of poisson.source are in bohr",
        ),
        ("source.file = 'a.cube'\nspacing = 0.5", "1.0 apart"),
        ("cells = [4]\n[tuning]\nmarch = 4", "tuning.march"),
        ("source = { file = 'a.cube', array = 'rho' }", "without a name"),
        ("cells = [4, 4, 4]\ncharges = { file = 'a.pqr', column = 'q' }", "no names"),
        ("cells = [4, 0]", "poisson.cells"),
        ("cells = [9000, 9000, 9000]\nsource = 'x'", "of memory"),
        ("cells = [4]\npermittivity = 0", "poisson.permittivity"),
    ] {
        let sandbox = with_case(table);
        sandbox.write("skewed.cube", CUBE.replace("2 1 0 0", "2 1 0.1 0"));
        sandbox.write("short.cube", CUBE.replace(" 2\n", "\n"));
        sandbox.run("").exits(2).tells(cause);
        sandbox.pentad("check case.toml").exits(2).tells(cause);
        assert!(!sandbox.has("case.out"));
    }
}

#[test]
fn converted_units_keep_the_charge() {
    let sandbox = with_case("source.file = 'a.cube'\ncharges.file = 'a.pqr'\nlength_unit = 'nanometer'");
    sandbox.run("").exits(0);
    assert!(result(&sandbox, "case.out", "charge").abs() < 1e-14);
    sandbox.pentad("convert a.cube a.dx --density").exits(0).tells("from bohr to angstrom");
    sandbox.pentad("convert a.cube a.dx").exits(2).tells("--force");
    sandbox.run("--out dx --set poisson.source.file=a.dx").exits(0);
    assert!((result(&sandbox, "dx", "energy") / result(&sandbox, "case.out", "energy") - 1.0).abs() < 1e-12);
}

#[test]
fn compat_keeps_the_originals_lines_and_files() {
    let sandbox = Sandbox::new();
    let ran = sandbox.pentad("compat poisson 16 16 16 1 --output all").exits(0);
    assert_eq!(ran.stdout.matches("Execution time: ").count(), 3);
    assert!(ran.stdout.lines().last().unwrap().starts_with("Net device execution time: "));
    let file = |name: &str| values(&sandbox.path(&format!("{name}.vtk")));
    assert_eq!(file("charge").iter().sum::<f64>(), 515.0);
    assert!((file("charge_fft_gf_ifft")[(8 * 16 + 8) * 16 + 8] - 5.455_016).abs() < 1e-5);
    let (green, spectrum, product) = (file("gf"), file("charge_fft"), file("charge_fft_gf"));
    assert!(
        (spectrum[0] - 515.0 / 64.0).abs() < 1e-6 && green[1] == green[15] && spectrum[2] == spectrum[30]
    );
    assert!((green[1] * spectrum[2] - product[2]).abs() < 1e-4);
    sandbox.pentad("compat poisson info").exits(0).prints("Number of devices: ");
    sandbox.pentad("compat poisson 16 0 16 1").exits(1).tells("Ny is `0`");
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_shared_cases_give_their_references() {
    let (sandbox, reference) = (Sandbox::new(), |name: &str| shared("reference/poisson").join(name));
    let solve = |name: &str, more: &str, array: &str| {
        let case = shared(&format!("cases/poisson_{name}.toml"));
        sandbox.pentad(&format!("run '{}' --out out --force {more}", case.display())).exits(0);
        values(&sandbox.path(&format!("out/final/{array}.npy")))
    };
    let sphere = values(&reference("sphere_24x20x18_h0.75_phi.npy"));
    assert!(distance(&solve("periodic", "", "potential"), &sphere) < 1e-13);
    assert!(distance(&solve("periodic", "--set run.precision=f32", "potential"), &sphere) < 1e-5);
    assert!(distance(&solve("dirichlet", "", "potential"), &values(&reference("methanol_pot.dx"))) < 2e-6);

    let gaussian = (0..64 * 64 * 64).map(|n| {
        let r = [n % 64, n / 64 % 64, n / 4096]
            .map(|i| ((f64::from(i) - 31.5) / 64.0).powi(2))
            .iter()
            .sum::<f64>()
            .sqrt();
        pentad_core::number::elementary::erf(r / (0.05 * 2f64.sqrt())) / (4.0 * std::f64::consts::PI * r)
    });
    assert!(distance(&solve("open", "", "potential"), &gaussian.collect::<Vec<_>>()) < 1e-8);

    // The molecule's splines, added to APBS's own, double them. Those cover three points an axis.
    let doubled: Vec<f64> =
        values(&reference("methanol_charge.dx")).iter().map(|value| 2.0 * value).collect();
    let molecule = format!(
        "--set poisson.charges.order=3 --set 'poisson.charges.file={}'",
        reference("methanol.pqr").display()
    );
    assert!(distance(&solve("dirichlet", &molecule, "source"), &doubled) < 1e-6);

    let point = "--set 'poisson={ cells = [9, 3, 2], source = \"i + j + k == 0\", boundary.all = \"open\" }'";
    let (green, table) =
        (solve("open", point, "potential"), std::fs::read_to_string(reference("lattice_green.txt")).unwrap());
    let lines = Vec::from_iter(table.lines().filter(|line| !line.starts_with('#')));
    assert!(!lines.is_empty());
    for line in lines {
        let row: Vec<f64> = line.split(' ').map(|word| word.parse().unwrap()).collect();
        assert!((green[(row[0] + 9.0 * row[1] + 27.0 * row[2]) as usize] - row[3]).abs() < 1e-11, "{line}");
    }
}

#[test]
#[ignore = "needs Python with vtk, ase and GridDataFormats"]
fn other_programs_read_our_grids_and_we_read_vtks() {
    const SCRIPT: &str = "
import numpy as np, vtk, gridData, ase.io.cube
from vtk.util.numpy_support import vtk_to_numpy
potential, dx = np.load('potential.npy'), gridData.Grid('potential.dx')
assert (dx.grid.T == potential).all() and np.allclose([dx.origin, dx.delta], [[-1, 0, 0], [0.25, 0.2, 0.2]])
cube = ase.io.cube.read_cube(open('potential.cube'))
assert (cube['data'].T == potential).all() and np.allclose(cube['origin'], dx.origin)
reader = vtk.vtkXMLImageDataReader()
reader.SetFileName('field.vti')
reader.Update()
image = reader.GetOutput()
assert (vtk_to_numpy(image.GetPointData().GetArray('field')).ravel() == np.load('field.npy').ravel()).all()
assert image.GetOrigin() == (-1, 0, 0)
for mode in range(3):
    writer = vtk.vtkXMLImageDataWriter()
    writer.SetInputData(image)
    writer.SetDataMode(mode)
    writer.SetFileName(f'{mode}.vti')
    writer.Write()
";
    let sandbox = Sandbox::new();
    sandbox.write("case.toml", FIXTURE);
    sandbox.run("").exits(0);
    let (python, folder) = (
        std::env::var_os("PENTAD_PYTHON").unwrap_or_else(|| "python3".into()),
        sandbox.path("case.out/final"),
    );
    Ran::of(Command::new(python).args(["-c", SCRIPT]).current_dir(&folder).output().unwrap()).exits(0);
    for mode in 0..3 {
        assert!(
            distance(&values(&folder.join(format!("{mode}.vti"))), &values(&folder.join("field.npy")))
                < 1e-15
        );
    }
}

#[test]
fn charges_bring_the_corner_of_their_box() {
    let sandbox = Sandbox::with_case("[poisson]\ncells = [10, 10, 10]\ncharges.file = 'a.xyz'");
    sandbox.write(
        "a.xyz",
        "2\nLattice=\"10 0 0 0 10 0 0 0 10\" Origin=\"-5 -5 -4\"\nNa -2 0 0 1\nCl 2 0 0 -1\n",
    );
    sandbox.run("").exits(0);
    assert!(sandbox.text("case.out/case.toml").contains("origin = [-5.0, -5.0, -4.0]"));
}

#[test]
fn a_plane_stays_one_in_every_format() {
    let sandbox = Sandbox::with_case(
        "[poisson]\ncells = [16, 12]\nsource = 1\ncentering = 'cell'\nboundary.all.value = 0\nformats = ['vtk', 'dx']",
    );
    sandbox.run("--out first").exits(0);
    let [npy, vti, dx] = ["npy", "vti", "dx"].map(|ending| {
        sandbox.run(&format!("--force --set poisson.cells= --set poisson.source= --set poisson.source.file=first/final/potential.{ending}")).exits(0);
        sandbox.numbers("case.out/final/potential.npy")
    });
    assert!(npy == vti && npy == dx);
    sandbox.run("--force --set poisson.screening_length=1e23").exits(2).tells("screens nothing");
}
