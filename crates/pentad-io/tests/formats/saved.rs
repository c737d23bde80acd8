//! Every text format as people save it, damaged, and at a size that only a linear reader gets through.

use crate::assert_refused;
use crate::mangle::{damages, mangled, seeded};
use pentad_core::Result;
use pentad_io::charges::Charges;
use pentad_io::particles;
use pentad_io::text::Text;
use pentad_io::volume::Volume;
use proptest::prelude::*;
use std::io::Write;
use std::path::Path;

/// Gives the numbers of a file, which in every sample are [`NUMBERS`].
type Reader = fn(&Path) -> Result<Vec<f64>>;

const NUMBERS: [f64; 4] = [0.25, -1.5, 3.0, 4.0];

fn positions(path: &Path) -> Result<Vec<f64>> {
    Ok(particles::open(path)?.configuration.positions.iter().flat_map(|&[x, y, _]| [x, y]).collect())
}

fn charges(path: &Path) -> Result<Vec<f64>> {
    let file = Charges::parse(&Text::open(path)?)?;
    Ok(file.charges.iter().flat_map(|charge| [charge.position[0], charge.charge]).collect())
}

fn grid(path: &Path) -> Result<Vec<f64>> {
    let values = Volume::open(path)?.values;
    Ok((0..values.len()).map(|index| values.get(index)).collect())
}

const DATA: &str = "Two\n\n2 atoms\n1 atom types\n-9 9 xlo xhi\n-9 9 ylo yhi\n-9 9 zlo zhi\n\nAtoms # atomic\n\n\
    1 1 0.25 -1.5 1\n2 1 3 4 1\n";
const DUMP: &str = "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n2\nITEM: BOX BOUNDS pp pp pp\n-9 9\n-9 9\n-9 9\n\
    ITEM: ATOMS x y z\n0.25 -1.5 1\n3 4 1\n";
const PQR: &str =
    "REMARK two\nATOM 1 N ALA 1 0.25 1.0 2.0 -1.5 1.2\nHETATM 2 O HOH 2 3.0 1.0 2.0 4.0 1.5\nEND\n";
const CUBE: &str = "Four\nvalues\n1 0 0 0\n4 1 0 0\n1 0 1 0\n1 0 0 1\n8 8.0 0 0 0\n0.25 -1.5\n3 4\n";
const DX: &str = "object 1 class gridpositions counts 4 1 1\norigin 0 0 0\ndelta 1 0 0\ndelta 0 1 0\ndelta 0 0 1\n\
    object 3 class array type double rank 0 items 4 data follows\n0.25 -1.5 3\n4\n";
const VTK: &str = "# vtk DataFile Version 3.0\nOrigin of 4 values\nASCII\nDATASET STRUCTURED_POINTS\n\
    DIMENSIONS 4 1 1\nCELL_DATA 3\nPOINT_DATA 4\nSCALARS u double\nLOOKUP_TABLE default\n0.25 -1.5\n3 4\n";
const VTI: &str = "<VTKFile type='ImageData'>\n<ImageData WholeExtent='0 3 0 0 0 0' Origin='0 0 0'\n\
    Spacing = '1 1 1'>\n<Piece><PointData>\n<!-- <DataArray format='ascii'>9 9 9 9</DataArray> -->\n\
    <DataArray Name=\"u > 0 format='no'\" type='Float32' format='ascii'>\n0.25 -1.5\n3 4\n</DataArray>\n\
    </PointData></Piece></ImageData></VTKFile>\n";

const SAMPLES: [(Reader, &str); 11] = [
    (positions, DATA),
    (positions, DUMP),
    (positions, "2\nTwo\nA 0.25 -1.5 1\nB 3 4 1\n"),
    (positions, "y, x\n-1.5, 0.25\n4, 3\n"),
    (charges, PQR),
    (charges, "2\nProperties=species:S:1:charge:R:1:pos:R:3\nA -1.5 0.25 1 1\nB 4 3 1 1\n"),
    (charges, "charge x y\n-1.5 0.25 1\n4 3 1\n"),
    (grid, CUBE),
    (grid, DX),
    (grid, VTK),
    (grid, VTI),
];

fn read(reader: Reader, name: &str, bytes: impl AsRef<[u8]>) -> Result<Vec<f64>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    reader(&path)
}

fn packed(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes.as_ref()).unwrap();
    packer.finish().unwrap()
}

#[test]
fn every_format_gives_its_numbers_however_it_is_saved_and_named() {
    for (reader, text) in SAMPLES {
        let mut texts = vec![
            format!("\u{feff}{text}"),
            text.replace('\n', " \r\n"),
            text.replace('\n', "\r\r\n"),
            text.replace('\n', "\r"),
            text.replacen('\n', "\r", 2),
            text.replace('\n', "\n\n"),
            format!("\n{}", text.trim_end()),
            format!("{text}\x1a"),
            text.replace(' ', "\t"),
            text.replace(' ', "\t\t"),
            text.replace("0.25", "2.5D-01"),
            text.replace("0.25", "0.25d0").replace("-1.5", "−1.5"),
        ];
        if text != VTI {
            texts.extend([text.to_lowercase(), text.to_uppercase(), format!("# é\n{text}# the end\n")]);
        }
        let utf16: Vec<u8> = texts[0].encode_utf16().flat_map(u16::to_le_bytes).collect();
        let halves = text.split_at(text.len() / 2);
        let others = [packed(text), packed(&utf16), [packed(halves.0), packed(halves.1)].concat(), utf16];
        let files = texts.into_iter().map(String::into_bytes).chain(others);
        for (bytes, name) in files.zip(["a", "Schäfer's file.npy", "é.GSD"].into_iter().cycle()) {
            let found = read(reader, name, &bytes);
            assert_eq!(found, Ok(NUMBERS.into()), "{}", String::from_utf8_lossy(&bytes));
        }
    }
}

#[test]
fn numbers_that_touch_are_parted() {
    let pqr = "ATOM      1  N   ALA A   1       0.2501000.0001000.000 -1.5000 1.2000\n\
               HETATMA0000  O   HOH A   2       3.000-100.000-100.000  4.0000 1.5000\n";
    assert_eq!(read(charges, "a", pqr).unwrap(), NUMBERS);
    assert_refused(read(charges, "a", pqr.replace("ALA", "ALA ")), &["line 1", "put blanks"]);
    let cube = CUBE.replace("0.25 -1.5\n3 4", "1.0E-01-2.0E-100 0.3-100-0.4-100");
    assert_eq!(read(grid, "a", cube).unwrap(), [0.1, -2e-100, 0.3e-100, -0.4e-100]);
}

#[test]
fn a_cube_that_is_cut_in_its_last_number_is_refused() {
    let cube = CUBE.replace("4 1 0 0", "9 1 0 0").replace("0.25 -1.5\n3 4\n", &" -1.25000E-12".repeat(9));
    assert_eq!(read(grid, "a", &cube).unwrap(), [-1.25e-12; 9]);
    for cut in 1..14 {
        assert_refused(read(grid, "a", &cube[..cube.len() - cut]), &[]);
    }
}

#[test]
fn base64_may_be_broken_into_lines() {
    let text = VTI.replace("'ascii'>\n0.25 -1.5\n3 4", "'binary'>\nEAAAAAAAgD\r\n  4AAMC/AABAQAAAgEA=");
    assert_eq!(read(grid, "a", text).unwrap(), NUMBERS);
}

#[test]
fn what_could_be_misread_is_refused_with_its_cause() {
    let pdb = "ATOM      1  N   ALA A   1       1.000   2.000   3.000  1.00 20.00           N\n";
    let cases: [(Reader, Vec<u8>, &[&str]); 12] = [
        (charges, pdb.into(), &["line 1", "PDB file"]),
        (charges, format!("model 1\n{PQR}model 2\n{PQR}").into(), &["line 6", "second model"]),
        (charges, "1\n\nA 1 2 3 0.1 0.2 0.3\n".into(), &["line 3", "7 fields", "Properties"]),
        (charges, "1\nProperties=pos:R:2:charge:R:1\n1 2 3\n".into(), &["line 2", "pos:R:3"]),
        (charges, "x,z,charge\n1,2,3\n".into(), &["x, y, z and charge"]),
        (charges, "x,q\n1,2\n".encode_utf16().flat_map(u16::to_le_bytes).collect(), &["zero byte", "UTF-8"]),
        (charges, packed(PQR)[..30].into(), &["gzip", "truncated"]),
        (positions, " \n".into(), &["empty"]),
        (positions, b"2\n\nA\xe4 0 0 0\nA\xf6 1 1 1\n".into(), &["line 3", "not UTF-8"]),
        (positions, "x y z\n1 2 3\n4 5\n".into(), &["line 3: it has 2 fields, but line 1 has 3"]),
        (grid, VTK.replace("STRUCTURED_POINTS", "POLYDATA").into(), &["line 4", "not a uniform grid"]),
        (grid, VTI.replace("Origin", "Direction='0,5' Origin").into(), &["Direction is `0,5`"]),
    ];
    for (reader, bytes, parts) in cases {
        assert_refused(read(reader, "a", bytes), parts);
    }
}

#[test]
fn a_header_that_promises_more_than_memory_holds_is_refused() {
    let cases: [(Reader, String); 8] = [
        (positions, DATA.replace("2 atoms", "9e15 atoms")),
        (positions, DUMP.replace("\n2\n", "\n9e15\n")),
        (positions, "9000000000000000\n\nA 0 0 0\n".into()),
        (grid, CUBE.replace("4 1 0 0", "9e15 1 0 0")),
        (grid, DX.replace("4 1 1", "9e15 1 1")),
        (grid, VTK.replace("4 1 1", "9e15 9e15 9e15")),
        (grid, VTI.replace("0 3 0", "0 9e15 0").replace("'ascii'>\n", "'binary'>\n")),
        (charges, "9000000000000000\n\nA 0 0 0 1\n".into()),
    ];
    for (reader, text) in cases {
        assert_refused(read(reader, "a", text), &["promises"]);
    }
}

/// A reader that went back over a line or a file for each of its parts would take many minutes.
#[test]
fn long_lines_and_long_prose_are_refused_in_linear_time() {
    for piece in ["some words\n", "1\t", "1-", "a#", "\"", "<!--"] {
        let text = piece.repeat(200_000);
        for reader in [positions, charges, grid] {
            assert_refused(read(reader, "a", &text), &[]);
        }
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_damaged_file_gives_few_numbers_or_an_error_with_a_cure(damages in damages()) {
        for (reader, text) in SAMPLES {
            let bytes = mangled(text.as_bytes(), usize::MAX, &damages);
            for bytes in [bytes, mangled(&packed(text), usize::MAX, &damages)] {
                match read(reader, "a", bytes) {
                    Ok(numbers) => prop_assert!(numbers.len() <= 2 * NUMBERS.len()),
                    error => assert_refused(error, &[]),
                }
            }
        }
    }
}
