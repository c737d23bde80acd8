//! The key `array`, which chooses from a file of several arrays, in every solver and in `pentad convert`.

use crate::sandbox::Sandbox;
use pentad::Array;
use pentad_io::volume::{Format, Volume};
use std::io::Write;

/// Writes each array as `NAME.npy`, and all of them as `all.npz`.
fn save(sandbox: &Sandbox, arrays: &[(&str, &[usize], Vec<f64>)]) {
    let mut archive = zip::ZipWriter::new(std::fs::File::create(sandbox.path("all.npz")).unwrap());
    for (name, shape, values) in arrays {
        let extents: String = shape.iter().map(|extent| format!("{extent},")).collect();
        let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({extents})}}\n");
        let mut file = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat();
        file.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        sandbox.write(&format!("{name}.npy"), &file);
        archive.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&file).unwrap();
    }
    archive.finish().unwrap();
}

/// Asserts that a case gives the same `result` from `.npy` files, from their names in the archive, and from the
/// case that this run has saved. In the case, `<NAME>` stands for the keys of a table, and `'NAME.npy'` for a path.
#[track_caller]
fn assert_chosen(sandbox: &Sandbox, case: &str, names: &[&str], result: &str) {
    let [mut plain, mut named] = [case; 2].map(String::from);
    for name in names {
        let keys = format!("file = 'all.npz', array = '{name}'");
        plain = plain.replace(&format!("<{name}>"), &format!("file = '{name}.npy'"));
        named = named
            .replace(&format!("<{name}>"), &keys)
            .replace(&format!("'{name}.npy'"), &format!("{{ {keys} }}"));
    }
    sandbox.write("plain.toml", plain);
    sandbox.write("named.toml", &named);
    let results = ["plain.toml", "named.toml", "1/case.toml"].iter().zip(0..).map(|(case, out)| {
        sandbox.pentad(&format!("run {case} --threads 1 --out {out}")).exits(0);
        std::fs::read(sandbox.path(&format!("{out}/{result}"))).unwrap()
    });
    let results = Vec::from_iter(results);
    assert!(results[0] == results[1] && results[0] == results[2]);
    for name in names {
        sandbox.write("case.toml", named.replace(&format!(", array = '{name}'"), ""));
        sandbox.run("").exits(2).tells("several arrays").tells(&format!("`{name}`"));
    }
    assert!(!sandbox.has("case.out"));
}

fn waves(count: usize, mean: f64, height: f64) -> Vec<f64> {
    (0..count).map(|index| mean + height * (index as f64).sin()).collect()
}

#[test]
fn the_fluid_takes_values_vectors_and_masks() {
    let sandbox = Sandbox::new();
    let solid = (0..48).map(|index| f64::from(index == 20)).collect();
    save(
        &sandbox,
        &[
            ("rho", &[6, 8], waves(48, 1.0, 0.01)),
            ("u", &[6, 8, 2], waves(96, 0.0, 0.01)),
            ("solid", &[6, 8], solid),
        ],
    );
    let case = "run.steps = 4\n[fluid]\nlattice = 'D2Q9'\ncells = [8, 6]\nomega = 1\n\
                initial = { density = { <rho> }, velocity = { <u> } }\nbodies.a.shape.mask = { <solid> }";
    assert_chosen(&sandbox, case, &["rho", "u", "solid"], "final/velocity.npy");
    sandbox.pentad("run named.toml --out 1 --resume --set run.steps=6").exits(0).tells("Resuming at step 4");
}

#[test]
fn the_fluid_starts_from_its_own_snapshot_and_refuses_cells_that_are_not_cubes() {
    let sandbox = Sandbox::with_case(
        "run.steps = 2\noutput.fields_every = 2\n[fluid]\nlattice = 'D2Q9'\ncells = [8, 6]\nomega = 1\n\
         initial.velocity = ['0.01*sin(y)', '0.02*cos(x)']",
    );
    sandbox.run("--out first").exits(0);
    let start = |out: &str, keys: &str| {
        sandbox.run(&format!("--out {out} --set 'fluid.initial.velocity={{ {keys} }}'"))
    };
    start("a", "file = \"first/final/velocity.npy\"").exits(0);
    start("b", "file = \"first/fields/step_000000002.vti\", array = \"velocity\"").exits(0);
    assert_eq!(sandbox.numbers("a/final/velocity.npy"), sandbox.numbers("b/final/velocity.npy"));

    let mask = Array::new([6, 8], (0..48).map(|index| index == 20).collect()).unwrap();
    Volume::from(mask).save(&sandbox.path("mask.npy"), Format::Npy, "solid").unwrap();
    for (spacing, status) in [("2,2,7", 0), ("2,3,2", 2)] {
        sandbox.pentad(&format!("convert mask.npy mask.vti --spacing {spacing} --force")).exits(0);
        let ran =
            sandbox.pentad("check case.toml --set fluid.bodies.a.shape.mask.file=mask.vti").exits(status);
        assert_eq!(ran.stderr.contains("cells are cubes"), status == 2);
    }
}

#[test]
fn the_poisson_solver_takes_sources_walls_and_charges() {
    let sandbox = Sandbox::new();
    save(
        &sandbox,
        &[
            ("rho", &[6, 8], waves(48, 0.0, 1.0)),
            ("lid", &[8], waves(8, 1.0, 1.0)),
            ("ions", &[1, 3], vec![3.0, 2.5, 1.0]),
        ],
    );
    let case = "[poisson]\nsource = { <rho> }\nspacing = 1\ncharges = { <ions> }\n\
                boundary = { x = 'periodic', y_min = { value = 0 }, y_max = { value = { <lid> } } }";
    assert_chosen(&sandbox, case, &["rho", "lid", "ions"], "final/potential.npy");

    sandbox.write("a.cube", "a\nb\n-1 0 0 0\n2 1 0 0\n1 0 1 0\n1 0 0 1\n1 1 0 0 0\n2 5 6\n1 10 2 20\n");
    sandbox.write("case.toml", "[poisson]\nsource = { file = 'a.cube', array = 6 }\nboundary.all = 'open'");
    sandbox.run("").exits(0);
    assert_eq!(sandbox.summary("case.out")["poisson"]["charge"], 30.0);
}

#[test]
fn the_spins_take_bonds() {
    let sandbox = Sandbox::new();
    let bonds = waves(32, 0.1, 1.0).into_iter().map(f64::signum).collect();
    save(&sandbox, &[("other", &[2, 4, 4], vec![1.0; 32]), ("J", &[2, 4, 4], bonds)]);
    let case = "run.steps = 4\n[spins]\nsites = [4, 4]\ntemperatures = 2\nbonds = { <J> }";
    assert_chosen(&sandbox, case, &["J"], "final/negative_bonds.npy");
}

#[test]
fn the_particles_take_their_start_and_a_table() {
    let sandbox = Sandbox::new();
    let table = vec![0.5, 4.0, 1.0, 2.0, 1.5, 0.5, 2.0, 0.0];
    save(&sandbox, &[("x", &[2, 2], vec![1.0, 1.0, 2.0, 1.5]), ("pair", &[4, 2], table)]);
    let case = "run.steps = 4\n[particles]\nbox = [8, 8]\ntime_step = 0.01\narrays.position = 'x.npy'\n\
                pair = [{ table = { <pair> } }]";
    assert_chosen(&sandbox, case, &["x", "pair"], "final/position.npy");
}

#[test]
fn lattice_qcd_takes_links_and_quarks_and_convert_takes_either_kind() {
    let sandbox = Sandbox::new();
    let links = (0..256 * 72).map(|index| f64::from(index % 18 % 8 == 0)).collect();
    let quarks = waves(256 * 6, 0.0, 1.0);
    save(
        &sandbox,
        &[
            ("U", &[4, 4, 4, 4, 4, 3, 3, 2], links),
            ("X", &[4, 4, 4, 4, 1, 3, 2], quarks),
            ("g", &[2], vec![3.0, 4.0]),
        ],
    );
    let case = "[qcd]\nfile = 'U.npy'\nquarks = { action = 'naive' }\noperator.quarks = 'X.npy'";
    assert_chosen(&sandbox, case, &["U", "X"], "final/dslash.npy");

    sandbox.pentad("convert all.npz a.milc --array U").exits(0).tells("4 × 4 × 4 × 4 sites");
    sandbox.pentad("convert all.npz a.npy --array g").exits(0);
    assert_eq!(sandbox.numbers("a.npy"), [3.0, 4.0]);
    for output in ["b.milc", "b.vti"] {
        sandbox.pentad(&format!("convert all.npz {output}")).exits(2).tells("`U`, `X`, `g`").tells("--array");
    }
    sandbox.pentad("convert a.milc b.ildg --array U").exits(2).tells("without a name");
}
