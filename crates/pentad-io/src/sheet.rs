//! Tables of results, as CSV whose numbers read back exactly.

use crate::atomic;
use pentad_core::report::{Cell, Sheet};
use pentad_core::{Error, Result};
use std::path::Path;

/// Replaces the file with the table. A number that the run could not tell is written `NaN`.
pub fn write(path: &Path, sheet: &Sheet) -> Result<()> {
    let text = |cell: &Cell| match cell {
        Cell::Text(text) => text.clone(),
        Cell::Whole(number) => number.to_string(),
        Cell::Real(number) => format!("{number:?}"),
    };
    let lines = || -> std::io::Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(&sheet.header)?;
        sheet.rows.iter().try_for_each(|row| writer.write_record(row.iter().map(text)))?;
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    };
    atomic::write(path, lines().map_err(|cause| Error::file("write", path, &cause))?)
}
