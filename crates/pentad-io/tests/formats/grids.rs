//! Grid files of our own making: what each format can say, and what is refused.

use crate::assert_refused;
use crate::mangle::{damages, mangled, seeded};
use base64::Engine;
use pentad_core::Result;
use pentad_io::volume::Volume;
use proptest::prelude::*;
use std::io::Write;

fn open(bytes: impl AsRef<[u8]>, name: Option<&str>) -> Result<Volume> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Volume::open_array(file.path(), name)
}

#[track_caller]
fn values(bytes: impl AsRef<[u8]>, name: Option<&str>) -> Vec<f64> {
    let array = open(bytes, name).unwrap().values;
    (0..array.len()).map(|index| array.get(index)).collect()
}

fn place(bytes: impl AsRef<[u8]>) -> [[f64; 3]; 2] {
    open(bytes, None).unwrap().placement.map(|placement| [placement.first, placement.spacing()]).unwrap()
}

fn legacy(kind: &str, body: &str) -> String {
    format!("# vtk DataFile Version 5.1\nBINARY\nASCII\nDATASET {kind}\n{body}\n")
}

/// Four points in a plane, with these arrays.
fn plane(arrays: &str) -> String {
    legacy("STRUCTURED_POINTS", &format!("DIMENSIONS 2 2 1\nASPECT_RATIO 2 2 0\nPOINT_DATA 4\n{arrays}"))
}

fn binary_plane() -> Vec<u8> {
    let head = plane("SCALARS a short\nLOOKUP_TABLE default").replace("ASCII", "BINARY");
    let numbers = [10i16, -2, 0x2323, 0x0d0a].map(i16::to_be_bytes);
    [head.as_bytes(), numbers.as_flattened(), b"\nFIELD f 1\nb 1 4 unsigned_char\n\x01\x02\x03\xff\n"]
        .concat()
}

/// An image of four points in a row.
fn image(attributes: &str, pieces: &[(&str, &str)]) -> String {
    let piece = |(extent, array): &(&str, &str)| {
        format!(
            "<Piece Extent='{extent} 0 0 0 0'><PointData>\n<DataArray Name='a' {array}</DataArray></PointData></Piece>\n"
        )
    };
    let pieces: String = pieces.iter().map(piece).collect();
    format!("<VTKFile {attributes}>\n<ImageData WholeExtent='1 4 0 0 0 0'>\n{pieces}</ImageData></VTKFile>")
}

fn lz4_image() -> String {
    let block = lz4_flex::block::compress([7i16, -1, 300, 7].map(i16::to_be_bytes).as_flattened());
    let header = [1, 8, 0, block.len() as u64].map(u64::to_be_bytes);
    let [header, block] =
        [header.as_flattened(), &block].map(|part| base64::prelude::BASE64_STANDARD.encode(part));
    image(
        "compressor='vtkLZ4DataCompressor' byte_order='BigEndian' header_type='UInt64'",
        &[("1 4", &format!("type='Int16' format='binary'>{header}{block}"))],
    )
}

fn archive(members: &[(&str, u8)]) -> Vec<u8> {
    let header = b"\x93NUMPY\x01\x00\x38\x00{'descr': '|u1', 'fortran_order': False, 'shape': (2,)}\n";
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for &(name, value) in members {
        let stored =
            zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        archive.start_file(name, stored).unwrap();
        archive.write_all(&[&header[..], &[value, 9]].concat()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A cube of these counts, with this second line and this end of its header.
fn cube(comment: &str, first: &str, [x, y, z]: [usize; 3], list: &str, total: usize) -> String {
    let numbers: String = (0..total).map(|value| format!("{value}\n")).collect();
    format!("a\n{comment}\n{first}\n{x} 1 0 0\n{y} 0 2 0\n{z} 0 0 3\n1 1 0 0 0\n{list}{numbers}")
}

#[test]
fn legacy_files_give_bytes_as_bytes_and_pass_over_what_is_no_grid_data() {
    assert_eq!(values(plane("COLOR_SCALARS a 1\n0 0.00392157\n0.5 1"), None), [0.0, 1.0, 128.0, 255.0]);
    let timed = plane("SCALARS a float 1\nLOOKUP_TABLE own\n1 2 3 4\nLOOKUP_TABLE own 1\n0 0 0 1").replace(
        "DIMENSIONS",
        "FIELD FieldData 1\nTime 1 1 double\n1.5\nMETADATA\nINFORMATION 0\n\nDIMENSIONS",
    );
    assert_eq!(values(&timed, None), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(place(&timed), [[0.0; 3], [2.0, 2.0, 1.0]]);
    assert_eq!(values(binary_plane(), None), [10.0, -2.0, 8995.0, 3338.0]);
    assert_eq!(values(binary_plane(), Some("b")), [1.0, 2.0, 3.0, 255.0]);
}

#[test]
fn points_that_are_listed_must_lie_evenly() {
    let data = "POINT_DATA 6\nSCALARS a int\n1 2 3 4 5 6";
    let rectilinear = |x: &str| {
        let axes =
            format!("X_COORDINATES 3 float\n{x}\nY_COORDINATES 2 float\n9 7\nZ_COORDINATES 1 float\n5");
        legacy("RECTILINEAR_GRID", &format!("DIMENSIONS 3 2 1\n{axes}\n{data}"))
    };
    assert_eq!(values(rectilinear("1 1.5 2"), None), [4.0, 5.0, 6.0, 1.0, 2.0, 3.0]);
    assert_eq!(place(rectilinear("1 1.5 2")), [[1.0, 7.0, 5.0], [0.5, 2.0, 1.0]]);
    assert_refused(open(rectilinear("1 1.51 2"), None), &["not evenly spaced", "1.51"]);

    // As numpy.meshgrid gives them, with y first.
    let structured = |last: &str| {
        let points = format!("POINTS 6 float\n0 0 0 0 1 0 0 2 0 4 0 0 4 1 0 {last}");
        legacy("STRUCTURED_GRID", &format!("DIMENSIONS 3 2 1\n{points}\n{data}"))
    };
    assert_eq!(values(structured("4 2 0"), None), [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);
    assert_eq!(place(structured("4 2 0")), [[0.0; 3], [4.0, 1.0, 1.0]]);
    assert_refused(open(structured("4 2 1"), None), &["not evenly spaced", "[2, 1, 0]"]);
}

#[test]
fn an_image_is_joined_from_its_pieces_in_any_type() {
    let (left, right) = (("1 3", "format='ascii'>1 2 0"), ("3 4", "format='ascii'>3 4"));
    assert_eq!(values(image("", &[left, ("1 0", "format='ascii'>"), right]), None), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(place(image("", &[left, right])), [[1.0, 0.0, 0.0], [1.0; 3]]);
    assert_eq!(values(lz4_image(), None), [7.0, -1.0, 300.0, 7.0]);
    for pieces in [&[left][..], &[left, left]] {
        assert_refused(open(image("", pieces), None), &["line 2", "without values", ".pvti"]);
    }
    assert_refused(open(image("", &[left, ("4 5", right.1)]), None), &["line 5", "outside"]);
}

#[test]
fn a_key_chooses_among_arrays_and_without_one_the_choice_must_be_clear() {
    let [a, b] = ["a", "b%20c"].map(|name| format!("SCALARS {name} int\n{} 0 0 0\n", name.len()));
    let fields = "FIELD f 2\nu 2 4 int\n1 2 3 4 5 6 7 8\nvtkValidPointMask 1 4 char\n1 1 1 1\n";
    assert_eq!(values(plane(&format!("{a}{b}")), Some("b c"))[0], 5.0);
    assert_eq!(values(plane(&format!("{fields}{a}")), None)[0], 1.0);
    assert_eq!(values(plane(fields), None).len(), 8);
    assert_refused(open(plane(&format!("{a}{b}")), None), &["`a`, `b c`", "array = \"a\""]);
    assert_refused(open(plane(&a), Some("A")), &["no array `A`", "`a`"]);

    let two = archive(&[("a.npy", 1), ("b.npy", 2)]);
    assert_eq!(values(&two, Some("b")), [2.0, 9.0]);
    assert_eq!(values(archive(&[("notes.txt", 0), ("a.npy", 1)]), None), [1.0, 9.0]);
    assert_refused(open(&two, None), &["`a`, `b`"]);
    assert_refused(open(archive(&[("sheet.xml", 0)]), None), &["without arrays"]);
    let mut flipped = two.clone();
    flipped[two.windows(2).position(|pair| pair == [1, 9]).unwrap()] = 3;
    assert_refused(open(flipped, Some("a")), &["checksum"]);
}

#[test]
fn a_cube_may_have_several_values_at_a_point() {
    for first in ["-1 0 0 0", "-1 0 0 0 1", "-1 0 0 0 3"] {
        let orbitals = cube("b", first, [2, 1, 2], "3 5\n6 12\n", 12);
        assert_eq!(values(&orbitals, Some("6")), [1.0, 7.0, 4.0, 10.0]);
        assert_refused(open(&orbitals, None), &["`5`, `6`, `12`"]);
    }
    assert_eq!(values(cube("b", "-1 0 0 0", [2, 1, 1], "1 5\n", 2), Some("5")), [0.0, 1.0]);
    assert_eq!(values(cube("b", "1 0 0 0 4", [2, 1, 1], "", 8), Some("4")), [3.0, 7.0]);
    assert_refused(open(cube("b", "1 0 0 0 4", [2, 1, 1], "", 7), Some("1")), &["line 3", "ends after 7"]);
}

#[test]
fn a_cube_s_second_line_gives_the_order_of_its_loops() {
    let ordered = |[a, b, c]: [char; 3], counts: [usize; 3]| {
        let comment = format!(" OUTER LOOP: {a}, MIDDLE LOOP: {b}, INNER LOOP: {c}");
        cube(&comment, "1 0 0 0", counts, "", counts.iter().product())
    };
    let ascending = |count: u8| Vec::from_iter((0..count).map(f64::from));
    assert_eq!(values(ordered(['Z', 'Y', 'X'], [2, 3, 2]), None), ascending(12));
    assert_eq!(values(ordered(['Y', 'Z', 'X'], [2; 3]), None), [0.0, 1.0, 4.0, 5.0, 2.0, 3.0, 6.0, 7.0]);
    assert_refused(open(ordered(['Z', 'Y', 'Z'], [2; 3]), None), &["line 2", "once each"]);

    let unequal = ordered(['Z', 'Y', 'X'], [2, 1, 3]);
    assert_refused(open(&unequal, None), &["line 2", "[2, 1, 3]", "order of the loops"]);
    let cured = unequal.replace("2 1 0 0\n1 0 2 0\n3 0 0 3", "3 0 0 3\n1 0 2 0\n2 1 0 0");
    assert_eq!((values(&cured, None), place(&cured)[1]), (ascending(6), [1.0, 2.0, 3.0]));
    assert_eq!(open(cured, None).unwrap().values.shape(), [3, 1, 2]);
}

#[test]
fn what_is_no_whole_grid_is_refused_with_its_cause() {
    let whole = |attributes, array| image(attributes, &[("1 4", array)]);
    let vast = lz4_image().replace("1 4 0 0 0 0", "1 99999 1 9999 0 0");
    let cases: [(String, &[&str]); 15] = [
        (String::new(), &["empty"]),
        (legacy("UNSTRUCTURED_GRID", "POINTS 0 float"), &["line 4", "is a mesh", "Resample"]),
        ("# vtk DataFile Version 2.0\na\nASCII\nFIELD f 0\n".into(), &["without a grid"]),
        (plane("SCALARS a int\n1 2 3"), &["line 8", "ends after 3"]),
        (plane("SCALARS a int\n1 2 3 4 5"), &["more follow on line 9"]),
        (plane("SCALARS a real\n1 2 3 4"), &["line 8", "`real`"]),
        (plane("COLOR_SCALARS a 1\n1 2 3 4"), &["line 8", "a colour is 2"]),
        (plane("SCALARS a int\n1 2 3 4").replace("ASPECT_RATIO", "SPACNG"), &["line 6", "SPACNG"]),
        (plane("SCALARS a int\n1 2 3 4").replace("DATA 4", "DATA 5"), &["line 7", "5 values"]),
        (plane("SCALARS a double\n1 2 3 4").replace("ASCII", "BINARY"), &["line 8", "32 bytes"]),
        (whole("", "format='ascii'>1 2\n3 x"), &["line 5", "`x`"]),
        (whole("compressor='zstd'", "type='Int8' format='binary'>"), &["line 1", "`zstd`"]),
        (whole("", "format='ascii'>1 2 3 4").replace("</Piece>", ""), &["XML", "5:"]),
        ("<VTKFile type='PImageData'><PImageData/></VTKFile>".into(), &["`PImageData`", "one .vti"]),
        (vast, &["far too short"]),
    ];
    for (text, parts) in cases {
        assert_refused(open(text, None), parts);
    }
}

#[test]
#[ignore = "needs PENTAD_SHARED"]
fn the_files_that_were_misread_give_their_sums() {
    let file = |name: &str| std::fs::read(crate::reference("../faults/files").join(name)).unwrap();
    let sum = |name, array| values(file(name), array).iter().sum::<f64>();
    for name in ["v_grey.vtk", "v_time.vtk", "v_binary.vtk", "v_lz4.vti", "v_int32.vti", "one.npz"] {
        assert_eq!(sum(name, None), 276.0, "{name}");
    }
    assert_eq!(
        [sum("v_uint8.vti", None), sum("mo2.cube", Some("5")), sum("mo2.cube", Some("6"))],
        [12.0, 24.0, 32.0]
    );
    // What VTK's reader gives.
    assert!((sum("v_pieces.vti", None) - 3346.458704352379).abs() < 1e-9);
    assert_eq!(values(file("loop.cube"), None), Vec::from_iter((0..8).map(f64::from)));
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_damaged_grid_gives_few_values_or_an_error_with_a_cure(damages in damages()) {
        let pieces = image("", &[("1 3", "format='ascii'>1 2 3"), ("3 4", "format='ascii'>3 4")]);
        let listed = legacy("STRUCTURED_GRID", "DIMENSIONS 2 1 1\nPOINTS 2 float\n0 1 0 0 0 0\nCELL_DATA 1\nVECTORS a int\n1 2 3");
        let orbitals = cube("OUTER LOOP: Z, MIDDLE LOOP: Y, INNER LOOP: X", "-1 0 0 0", [2, 1, 2], "1 5\n", 4);
        let texts = [pieces, lz4_image(), listed, orbitals].map(String::into_bytes);
        for file in texts.into_iter().chain([binary_plane(), archive(&[("a.npy", 1)])]) {
            match open(mangled(&file, usize::MAX, &damages), None) {
                Ok(volume) => prop_assert!(volume.values.len() <= 8),
                error => assert_refused(error, &[]),
            }
        }
    }
}
