//! Text and tables in the forms that people save them in.

use pentad_io::text::{self, Text};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::io::Write;

fn numbers(text: &str) -> (Vec<String>, Vec<Vec<f64>>) {
    let text = Text::new("t.csv", text);
    let table = text.table().unwrap();
    let row = |row: &text::Row<'_>| (0..row.fields.len()).map(|n| row.real(n, "it").unwrap()).collect();
    (table.header.clone(), table.rows.iter().map(row).collect())
}

#[test]
fn tables_are_the_same_however_they_are_saved() {
    let rows = vec![vec![1.0, -2.5], vec![0.0015, 4.0]];
    for text in [
        "x,q\n1,-2.5\n0.0015,4\n",
        "X , Q\r\n\r\n1 , -2.5 # first\r\n1.5D-3,4,\r\n,,\r\n",
        "Charges of 2024;\n;\nx;q\n1;-2,5\n1,5e-3;4\n",
        "Run 7\n\"x\",\"q\"\n\"1\",\"-2.5\"\n0.0015,4",
        "# saved by hand\nx\tq\n1\t-2,5\n0,0015\t4\n\x1a",
        "# Saved by NumPy\n# x q\n1 -2.5\n0.0015 4\n",
        "#x,q\n1,-2.5\n0.0015,4\n",
        "T,300\nsteps,100\nCharges along x and y\nx,q\n1,-2.5\n0.0015,4\n",
        "x,\tq\n1,\t-2.5\n0.0015,\t4\n",
        "\tx\t\tq\n\t1\t\t-2.5\n0.0015\t4\n",
        "x (nm) q (e)\n1 -2.5\n0.0015 4\n",
        "  x   q\r  1  -2.5\r  .0015  +4\r",
    ] {
        assert_eq!(numbers(text), (vec!["x".into(), "q".into()], rows.clone()), "{text:?}");
    }
    for text in
        ["1 -2.5\n0.0015 4", "The three charges\n1,-2.5\n0.0015,4", "Run 7, cold\n# x in\n1 -2.5\n0.0015 4"]
    {
        assert_eq!(numbers(text), (Vec::new(), rows.clone()), "{text:?}");
    }
}

#[test]
fn a_field_stays_in_its_column_whatever_its_neighbours_hold() {
    for (content, note) in [
        ("note,q,x\n,2,1\n", ""),
        ("q,x,note\n2,1,\n", ""),
        ("q\tnote\tx\n2\t\t1\n", ""),
        ("\tq\tnote\tx\n0\t2\ttwo words\t1\n", "two words"),
        ("note,q,x\n\"a;b, #c\",2,1\n", "a;b, #c"),
        ("Atom #,note,q,x\n7,C#1,2,1 # the first\n", "C#1"),
        ("a,b,c,note,q,x\nd,e,f,g,2,1\n", "g"),
    ] {
        let text = Text::new("t.csv", content);
        let table = text.table().unwrap();
        let fields = ["x", "q", "note"].map(|name| table.rows[0].field(table.column(&[name]).unwrap()));
        assert_eq!((table.rows.len(), fields), (1, ["1", "2", note]), "{content:?}");
    }
}

#[test]
fn a_table_that_could_be_misread_is_refused() {
    for (content, cause) in [
        ("x;q\n1,5;2\n1.234;2\n", "line 2: `1,5` has a comma, but `1.234` on line 3 a point"),
        ("x,q\n1,5,2,5\n", "line 2: it has 4 fields, but line 1 has 2"),
        ("x y q\n1 2 3\n1 3\n", "line 3: it has 2 fields, but line 1 has 3"),
        ("x,q,X\n1,2,3\n", "line 1: two columns are named `x`"),
        ("x,q\nnm,e\n1,2\n", "line 2: x is `nm`"),
        ("n/a,n/a,1\n1,2,3\n", "line 1: x is `n/a`"),
    ] {
        let text = Text::new("t.csv", content);
        let error = text.table().and_then(|table| table.rows[0].real(0, "x")).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn errors_name_the_line_and_the_field() {
    let text = Text::new("t.csv", "x (nm),q\n\n1,2\n1.5,NaN\n3");
    let table = text.table().unwrap();
    assert_eq!(table.column(&["x"]), Some(0));
    assert_eq!(table.rows[1].real(1, "q").unwrap_err().message(), "t.csv, line 4: q is `NaN`");
    assert_eq!(table.rows[1].whole(0, "x").unwrap_err().message(), "t.csv, line 4: x is `1.5`");
    assert_eq!(table.rows[2].real(1, "q").unwrap_err().message(), "t.csv, line 5: q is missing");
    assert!(Text::new("t.csv", "1,2\n#N/A,3").table().unwrap().rows[1].real(0, "x").is_err());
    assert!(Text::new("t.csv", "x,q\n").table().is_err());
}

#[test]
fn fortran_exponents_are_read() {
    assert_eq!(["1.5D+2", "-1.5d2", "0.15-100"].map(text::number), [150.0, -150.0, 0.15e-100].map(Some));
    assert_eq!(["2024-01", "1.5-2.5", "", "-"].map(text::number), [None; 4]);
}

#[test]
fn marks_and_gzip_are_undone_within_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    let utf16: Vec<u8> = "\u{feff}é 1".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(&utf16).unwrap();
    std::fs::write(&path, "\u{feff}a\n\u{feff}b").unwrap();
    assert_eq!(text::read(&path, 9).unwrap(), "a\nb");
    for bytes in ["\u{feff}é 1".into(), utf16, packer.finish().unwrap()] {
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(text::read(&path, 8).unwrap(), "é 1");
        assert!(text::read(&path, 6).unwrap_err().message().contains("limit"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_table_has_a_row_or_is_refused(text in "[-0-9a-e,;.\"#\t\r\n é]{0,60}") {
        let text = Text::new("t", text);
        prop_assert!(text.table().map_or(true, |table| !table.rows.is_empty()));
    }
}
