//! Text and tables in the forms that people save them in.

use pentad_core::Result;
use pentad_io::text::{self, Names, Text};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::io::Write;

const NAMES: Names<'_> = &[&["x"], &["q"]];

/// The header, and the columns x and q.
fn numbers(text: &str) -> Result<(Vec<String>, Vec<[f64; 2]>)> {
    let (text, mut rows) = (Text::new("t.csv", text), Vec::new());
    let table = text.table(NAMES)?;
    let [x, q] = [0, 1].map(|place| table.column(NAMES[place]).unwrap_or(table.columns.start + place));
    table.each_row(|row| {
        rows.push([row.real(x, "x")?, row.real(q, "q")?]);
        Ok(())
    })?;
    Ok((table.header, rows))
}

#[test]
fn tables_are_the_same_however_they_are_saved() {
    let rows = vec![[1.0, -2.5], [0.0015, 4.0]];
    for text in [
        "x,q\n1,-2.5\n0.0015,4\n",
        "X , Q\r\n\r\n1 , -2.5 # first, of two\r\n1.5D-3,4,\r\n,,\r\n",
        "Charges of 2024;\n;\nx;q\n1;-2,5\n1,5e-3;4\n",
        "Run 7\n\"x\",\"q\"\n\"1\",\"-2.5\"\n0.0015,4",
        "# saved by hand\nx\tq\n1\t-2,5\n0,0015\t4\n\x1a",
        "# Saved by NumPy\n# x q\n1 -2.5\n0.0015 4\n",
        "Run 7 of 2024\n# Columns: x q\n# in nanometres\n1,-2.5\n0.0015,4\n",
        "#x,q\n1,-2.5\n#3,\"3\n0.0015,4\n",
        "T,300\nbox,9,9,9\nCharges along x and y\nx,q\n1,-2.5\n0.0015,4\n",
        "x,\tq\n1,\t-2.5\n0.0015,\t4\n",
        "\tx\t\tq\n\t1\t\t-2.5\n0.0015\t4\n",
        "x (nm) q (e)\n1 -2.5 # the first\n0.0015\t4\n",
        "  x   q\r  1  -2.5\r  .0015  +4\r",
    ] {
        assert_eq!(numbers(text), Ok((vec!["x".into(), "q".into()], rows.clone())), "{text:?}");
    }
    for text in [
        "1 -2.5\n0.0015 4",
        "The three charges\n1,-2.5\n0.0015,4",
        ",0,1\n0,1,-2.5\n1,0.0015,4\n",
        "\t0\t1\n0\t1\t-2.5\n1\t0.0015\t4\n",
    ] {
        assert_eq!(numbers(text), Ok((Vec::new(), rows.clone())), "{text:?}");
    }
}

#[test]
fn a_field_stays_in_its_column_whatever_its_neighbours_hold() {
    for (content, note) in [
        ("note,q,x\n,2,1\n", ""),
        ("q,x,note\n2,1,\n", ""),
        ("q,x,note\n2,1 # none\n", ""),
        ("q\tnote\tx\n2\t\t1\n", ""),
        ("\tq\tnote\tx\n0\t2\ttwo words\t1\n", "two words"),
        ("note,q,x\n\"a;b, #c\",2,1\n", "a;b, #c"),
        ("q,x,note\n2,1,\"ion #1\"\n", "ion #1"),
        ("note,q,x\nion #1;a,2,1\n# off,3,3\n", "ion #1;a"),
        ("note,q,x\n\"#1\",2,1\n", "#1"),
        ("note,q,x\n\"two\nlines\",2,1\n", "two\nlines"),
        ("\"note\" \"q\" \"x\"\n\"a b\" 2 1\n", "a b"),
        ("# note q x\nH5\"a 2 1\n", "H5\"a"),
        ("Atom #,note,q,x\n7,C#1,2,1 # the first\n", "C#1"),
        ("a,b,c,note,q,x\nd,e,f,g,2,1\n", "g"),
    ] {
        let (text, mut rows) = (Text::new("t.csv", content), Vec::new());
        let table = text.table(NAMES).unwrap();
        let columns = ["x", "q", "note"].map(|name| table.column(&[name]).expect(content));
        let read = table.each_row(|row| {
            rows.push(columns.map(|column| row.field(column).to_owned()));
            Ok(())
        });
        assert_eq!(read, Ok(()), "{content:?}");
        assert_eq!(rows, [["1", "2", note]], "{content:?}");
    }
}

#[test]
fn a_table_that_could_be_misread_is_refused_with_its_line() {
    for (content, cause) in [
        ("x;q\n1,5;2\n1.234;2\n", "line 2: `1,5` has a comma, but `1.234` on line 3 a point"),
        ("x,q\n1,5,2,5\n", "line 2: it has 4 fields, but line 1 has 2"),
        ("x y q\n1 2 3\n1 3\n", "line 3: it has 2 fields, but line 1 has 3"),
        ("# x q\n0 2 3\n", "line 2: it has 3 fields, but line 1 has 2"),
        ("x,q,X (nm)\n1,2,3\n", "line 1: two columns are named `x`"),
        ("x,q\nnm,e\n1,2\n", "line 2: x is `nm`"),
        ("x (nm),q\n\n1,2\n1.5,NaN\n", "t.csv, line 4: q is `NaN`"),
        ("x,q,note\n1,2,\"two\nlines\"\n3", "line 4: q is missing"),
        ("x,q\n1,2\nx,q\n3,4\n", "line 3: x is `x`"),
        ("1,2\n#N/A,3", "line 2: x is `#N/A`"),
        ("n/a,n/a,1\n1,2,3\n", "line 1: `n/a,n/a,1` is no row"),
        ("1:2\n3 4\n", "line 1: `1:2` is no row"),
        ("a,1,2\nname,x,q\nb,3,4\n", "line 1: a row stands above the header of line 2"),
        ("x,q,note\n1,2,\"open\n3,4,b\n", "line 2: a quote is not closed"),
        ("note,x,q\n\",1,2\n\",3,4\n", "line 2: a quote is not closed"),
        ("name,x,q\na,1,2\nb,3,4\nTotal,4,6\n", "line 4: the row `Total`"),
        ("x,q\n", "no row"),
    ] {
        let error = numbers(content).expect_err(content);
        assert!(error.message().contains(cause), "{content:?}: {error}");
    }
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
    fn a_table_has_a_row_or_is_refused(text in "[-0-9a-exq,;.\"#\t\r\n é]{0,60}") {
        match numbers(&text) {
            Ok((_, rows)) => prop_assert!(!rows.is_empty()),
            Err(error) => prop_assert!(error.remedy().is_some()),
        }
    }
}
