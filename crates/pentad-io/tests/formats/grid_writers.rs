//! Grids as VTK, NumPy and ASE write them.

use pentad_io::volume::Volume;
use serde::Deserialize;
use std::process::Command;

/// What a writer was given.
#[derive(Deserialize)]
struct Written {
    file: String,
    array: Option<String>,
    shape: Vec<usize>,
    values: Vec<f64>,
    /// The first point and the spacing.
    place: Option<[f64; 6]>,
}

/// Runs these functions of `write_grids.py`, reads all that they have written, and counts the arrays.
fn read_back(writers: &[&str]) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(std::env::var_os("PENTAD_PYTHON").unwrap_or_else(|| "python3".into()))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/write_grids.py"))
        .args(writers)
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let lines = String::from_utf8(output.stdout).unwrap();
    for line in lines.lines() {
        let Written { file, array, shape, values, place } = serde_json::from_str(line).unwrap();
        let volume = Volume::open_array(&folder.path().join(&file), array.as_deref()).unwrap();
        let mut found = vec![0.0; volume.values.len()];
        volume.values.read(0, &mut found);
        assert_eq!((volume.values.shape(), found), (&shape[..], values), "{file}, {array:?}");
        let found = volume.placement.map(|placement| [placement.first, placement.spacing()].concat());
        assert_eq!(found.is_some(), place.is_some(), "{file}");
        // Text has six digits.
        let mut lengths = found.iter().flatten().zip(place.iter().flatten());
        assert!(lengths.all(|(a, b)| (a - b).abs() < 1e-5), "{file}, {array:?}: {found:?} for {place:?}");
    }
    lines.lines().count()
}

#[test]
#[ignore = "needs Python with vtk and ase"]
fn legacy_vtk_is_read_in_text_and_in_binary() {
    assert_eq!(read_back(&["legacy", "rectilinear"]), 82);
}

#[test]
#[ignore = "needs Python with vtk and ase"]
fn vtk_images_are_read_in_every_type_encoding_and_layout_of_pieces() {
    assert_eq!(read_back(&["xml"]), 1092);
}

#[test]
#[ignore = "needs Python with vtk and ase"]
fn numpy_s_files_and_ase_s_cubes_are_read() {
    assert_eq!(read_back(&["numpy", "cubes"]), 54);
}
