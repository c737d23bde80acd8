//! `pentad convert` on particles and gauge fields.

use crate::sandbox::{Ran, Sandbox};
use std::process::Command;

const MOVIE: &str =
    "2\nstep=0\nAr 0.1 1 2\nKr 3 4 5\n2\nstep=5\nAr 0.2 1 2\nKr 3 4 5\n2\nstep=9\nAr 0.3 1 2\nKr 3 4 5\n";

/// Two sites in NERSC's format, without a checksum, whose links are this number times the unit matrix.
fn diagonal_links(number: f64) -> Vec<u8> {
    let header = "BEGIN_HEADER\nDATATYPE = 4D_SU3_GAUGE_3x3\nDIMENSION_1 = 2\nDIMENSION_2 = 1\nDIMENSION_3 = 1\n\
        DIMENSION_4 = 1\nFLOATING_POINT = IEEE64BIG\nEND_HEADER\n";
    let parts = (0..8 * 18).map(|index| if index % 18 % 8 == 0 { number } else { 0.0 });
    header.bytes().chain(parts.flat_map(f64::to_be_bytes)).collect()
}

fn python(script: &str) -> Ran {
    let sandbox = Sandbox::new();
    let mut python = Command::new(std::env::var_os("PENTAD_PYTHON").unwrap_or_else(|| "python3".into()));
    python
        .arg(format!("{}/tests/front/{script}", env!("CARGO_MANIFEST_DIR")))
        .arg(env!("CARGO_BIN_EXE_pentad"));
    Ran::of(python.current_dir(sandbox.path("")).output().unwrap()).exits(0)
}

#[test]
#[ignore = "needs Python with ase, gsd and MDAnalysis"]
fn users_readers_get_the_same_particles() {
    python("read_particles.py").prints("types ['1', '2'] read back");
}

#[test]
#[ignore = "needs Python with latqcdtools"]
fn users_readers_get_the_same_links() {
    python("read_gauge.py").prints("f64 read back");
}

#[test]
fn trajectories_go_whole_or_by_a_frame() {
    let sandbox = Sandbox::new();
    sandbox.write("movie", MOVIE);
    sandbox
        .pentad("convert movie a.gsd")
        .exits(0)
        .tells("in 3 frames")
        .tells("has no box")
        .tells("single precision");
    sandbox.pentad("convert movie b.gsd --box 8 --origin -1,0,0 --precision f64").exits(0);
    sandbox.pentad("convert b.gsd b.data").exits(0).tells("the last of 3");
    assert!(
        sandbox.text("b.data").contains("timestep = 9") && sandbox.text("b.data").contains("-1.0 7.0 xlo")
    );
    for frame in ["1", "-2"] {
        sandbox
            .pentad(&format!("convert movie one --to csv --frame {frame} --force"))
            .exits(0)
            .tells("cannot hold the step");
        assert_eq!(sandbox.text("one"), "id,type,name,x,y,z\n1,1,Ar,0.2,1.0,2.0\n2,2,Kr,3.0,4.0,5.0\n");
    }
    sandbox.pentad("convert movie c.xyz --frame 3").exits(2).tells("from -3 to 2");
    sandbox.pentad("convert b.gsd c.xyz --box 3").exits(2).tells("a box of its own");

    sandbox.write("cut", &MOVIE[..MOVIE.len() - 9]);
    sandbox.pentad("convert cut c.xyz").exits(2).tells("cut, line 9").tells("truncated");
    assert!(!sandbox.has("c.xyz") && !sandbox.has("c.xyz.pentad.part"));
}

#[test]
fn gauge_fields_go_through_every_format() {
    let sandbox = Sandbox::new();
    sandbox.write("lat.1", diagonal_links(1.0));
    sandbox
        .pentad("convert lat.1 lat.2 --to milc --byte-order big")
        .exits(0)
        .tells("no checksum")
        .tells("MILC, f32, big");
    sandbox.pentad("convert lat.2 a.ildg").exits(0).tells("to ILDG, f32");
    sandbox.pentad("convert a.ildg a.npy").exits(0).tells("to .npy, f64");
    sandbox.pentad("convert a.npy a.nersc --rows 2").exits(0).tells("two rows");
    assert!(
        String::from_utf8_lossy(&std::fs::read(sandbox.path("a.nersc")).unwrap())
            .contains("PLAQUETTE = 1.0000")
    );
    sandbox.pentad("convert a.npy a.milc --rows 2").exits(2).tells("does not store 2 rows");

    sandbox.write("lat.1", diagonal_links(1.0 + 1e-12));
    sandbox.pentad("convert lat.1 a.milc").exits(0).tells("rounded to single precision");
    sandbox.write("lat.1", diagonal_links(1.1));
    sandbox.pentad("convert lat.1 b.milc").exits(2).tells("far from unitary");
}

#[test]
fn kinds_of_data_do_not_mix() {
    let sandbox = Sandbox::new();
    sandbox.write("movie", MOVIE);
    sandbox.write("lat", diagonal_links(1.0));
    sandbox.write("grid", "object 1 class gridpositions counts 1 1 2\norigin 0 0 0\ndelta 1 0 0\ndelta 0 1 0\ndelta 0 0 1\n\
        object 2 class gridconnections counts 1 1 2\nobject 3 class array type double rank 0 items 2 data follows\n1 2\n");
    for (input, kind, outputs) in [
        ("movie", "particles", ["npy", "milc"]),
        ("lat", "a gauge field", ["vti", "xyz"]),
        ("grid", "a grid", ["gsd", "ildg"]),
    ] {
        for output in outputs {
            sandbox
                .pentad(&format!("convert {input} out.{output}"))
                .exits(2)
                .tells(&format!("{input} holds {kind}"));
        }
        sandbox.pentad(&format!("convert {input} out.txt")).exits(2).tells(&format!("for {kind}"));
    }
    sandbox.pentad("convert movie out.xyz --density").exits(2).tells("only for grids");
    sandbox.run("--set output.trajectory_format=xyz").exits(2).tells("[fluid] has no trajectory");
}

#[test]
fn a_dump_keeps_the_units_of_its_first_frame() {
    let frame = "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n1\nITEM: BOX BOUNDS pp pp pp\n0 4\n0 4\n0 4\n\
                 ITEM: ATOMS id type x y z\n1 1 1 2 3\n";
    let sandbox = Sandbox::new();
    sandbox.write("a.dump", format!("ITEM: UNITS\nreal\n{frame}{frame}"));
    sandbox.pentad("convert a.dump a.data").exits(0);
    assert!(sandbox.text("a.data").contains("units = real"));
}

#[test]
fn a_grid_s_further_arrays_and_atoms_are_not_dropped_silently() {
    let sandbox = Sandbox::new();
    sandbox.run("--set output.fields_every=600").exits(0);
    let snapshot =
        sandbox.files("case.out/fields").into_keys().find(|path| path.extension().unwrap() == "vti").unwrap();
    let convert = format!("convert case.out/fields/{} a.vtk", snapshot.display());
    sandbox.pentad(&convert).exits(2).tells("several arrays").tells("`velocity`");
    sandbox.pentad(&format!("{convert} --array density")).exits(0);
    assert!(!sandbox.pentad("convert a.vtk a.npy").exits(0).stderr.contains("several"));
    let text = sandbox.text("a.vtk");
    let numbers = text.split_once("default").unwrap().1;
    sandbox.write("b.vtk", format!("{text}FIELD more 1\nother 1 1008 float{numbers}"));
    sandbox.pentad("convert b.vtk b.npy").exits(0).tells("`values` is converted, and not other");

    sandbox.write("a.cube", "a\nb\n1 0 0 0\n1 1 0 0\n1 0 1 0\n2 0 0 1\n8 8.0 0.5 0 0\n1 2\n");
    sandbox.pentad("convert a.cube a.dx").exits(0).tells("atoms are left out");
    sandbox.pentad("convert a.cube b.cube --origin 10,0,0").exits(0);
    let moved = pentad_io::volume::Volume::open(&sandbox.path("b.cube")).unwrap();
    assert_eq!(moved.atoms[0].position, [10.5, 0.0, 0.0]);
}

#[test]
fn bad_input_from_a_pipe_is_refused_without_opening_it_again() {
    let sandbox = Sandbox::new();
    let output =
        sandbox.command("mkfifo pipe; echo garbage > pipe &", "convert pipe a.xyz").output().unwrap();
    Ran::of(output).exits(2).tells("pipe");
}
