//! Tables of results, as CSV whose numbers read back exactly.

use crate::atomic;
use pentad_core::report::{Cell, Sheet};
use pentad_core::{Error, Result};
use std::path::Path;

/// Users' text as a field that a spreadsheet shows and does not run: what starts like a formula gets an
/// apostrophe in front. So does the same behind apostrophes of its own, so that different texts stay different.
pub fn as_text(text: &str) -> String {
    let start = text.trim_start_matches(['\'', ' ']);
    match start.starts_with(['=', '+', '-', '@', '\t', '\r', '\n']) {
        true => format!("'{text}"),
        false => text.into(),
    }
}

/// Replaces the file with the table. A number that the run could not tell is written `NaN`.
pub fn write(path: &Path, sheet: &Sheet) -> Result<()> {
    let text = |cell: &Cell| match cell {
        Cell::Text(text) => as_text(text),
        Cell::Whole(number) => number.to_string(),
        Cell::Real(number) => format!("{number:?}"),
    };
    let lines = || -> std::io::Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(sheet.header.iter().map(|name| as_text(name)))?;
        sheet.rows.iter().try_for_each(|row| writer.write_record(row.iter().map(text)))?;
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    };
    atomic::write(path, lines().map_err(|cause| Error::file("write", path, &cause))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_stays_text_and_numbers_stay_numbers() {
        let names = ["=1+1", "+a", "-a", "@a", " =a", "'=a", "a,\"b\"\nc", "'a'", "a-b"];
        let shown = ["'=1+1", "'+a", "'-a", "'@a", "' =a", "''=a", "a,\"b\"\nc", "'a'", "a-b"];
        let rows = names.map(|name| vec![Cell::Text(name.into()), Cell::Real(-0.5)]).into();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.csv");
        write(&path, &Sheet { header: vec!["file".into(), "=mean".into()], rows }).unwrap();

        let mut reader = csv::Reader::from_path(path).unwrap();
        assert_eq!(reader.headers().unwrap(), vec!["file", "'=mean"]);
        let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
        assert_eq!(rows, shown.map(|name| vec![name, "-0.5"]));
    }
}
