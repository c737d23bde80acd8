//! A `series.csv` with the columns `a` and `b`, as a resumed run and the report read it.

#![no_main]

#[path = "../../crates/pentad/src/report/series.rs"]
mod plotted;

use pentad_fuzz::file;
use pentad_io::series::{self, Series};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (path, columns) = (file(bytes), ["a".to_owned(), "b".to_owned()]);
    if let Ok(series) = plotted::Series::read(&path, &["a", "b"]) {
        assert!(series.plot("", "", &columns).curves.iter().all(|curve| curve.points.len() <= bytes.len()));
    }
    if let Ok(Some(numbers)) = series::read(&path, &columns, 10) {
        assert_eq!(numbers.rchunks(4).next().map(|row| row[0]), Some(10.0));
    }
    Series::resume(&path, &columns, 10).unwrap();
    assert!(bytes.starts_with(&std::fs::read(&path).unwrap()));
});
