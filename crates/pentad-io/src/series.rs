//! Observables over time, as CSV whose numbers read back exactly.

use pentad_core::{Error, Result};
use std::fmt::Write as _;
use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// A table that grows by one row at a time: the step, the time, and the observables.
pub struct Series {
    file: BufWriter<File>,
    path: PathBuf,
    row: String,
}

impl Series {
    /// Starts a table with these observables.
    pub fn create(path: &Path, columns: &[String]) -> Result<Self> {
        let create = || {
            let mut file = File::create(path)?;
            file.write_all(&header(columns)?)?;
            Ok(Self::appending_to(file, path))
        };
        create().map_err(|cause| Error::file("write", path, &cause))
    }

    /// Goes on with a table after its row of step `last`, dropping whatever follows that.
    ///
    /// Returns `None`, and changes nothing, if the file has no such row or other columns.
    pub fn resume(path: &Path, columns: &[String], last: u64) -> Result<Option<Self>> {
        let resume = || {
            // Windows cannot shorten a file that is opened to append.
            let mut file = OpenOptions::new().read(true).write(true).open(path)?;
            let Some(length) = length_through(&file, &header(columns)?, last)? else { return Ok(None) };
            file.set_len(length)?;
            file.seek(SeekFrom::End(0))?;
            io::Result::Ok(Some(Self::appending_to(file, path)))
        };
        match resume() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            series => series.map_err(|cause| Error::file("go on with", path, &cause)),
        }
    }

    fn appending_to(file: File, path: &Path) -> Self {
        Self { file: BufWriter::with_capacity(1 << 16, file), path: path.into(), row: String::new() }
    }

    /// Adds a row. It stays in memory until enough have gathered, or until a flush.
    pub fn push(&mut self, step: u64, time: f64, values: &[f64]) -> Result<()> {
        self.row.clear();
        // Debug prints the shortest digits that read back exactly, and an exponent where that is shorter.
        let _ = write!(self.row, "{step},{time:?}");
        for value in values {
            let _ = write!(self.row, ",{value:?}");
        }
        self.row.push('\n');
        self.file.write_all(self.row.as_bytes()).map_err(|cause| Error::file("write", &self.path, &cause))
    }

    /// Lets other programs see all rows.
    pub fn flush(&mut self) -> Result<()> {
        self.file.flush().map_err(|cause| Error::file("write", &self.path, &cause))
    }

    /// Waits until all rows are on the disk.
    pub fn sync(&mut self) -> Result<()> {
        self.flush()?;
        self.file.get_ref().sync_all().map_err(|cause| Error::file("write", &self.path, &cause))
    }
}

/// The numbers of a table's rows up to that of step `last`, if it has that row and these observables.
pub fn read(path: &Path, columns: &[String], last: u64) -> Result<Option<Vec<f64>>> {
    let read = || {
        let header = header(columns)?;
        let Some(length) = length_through(&File::open(path)?, &header, last)? else { return Ok(None) };
        let text = io::read_to_string(File::open(path)?.take(length))?;
        let mut numbers = Vec::new();
        let is_sound = |row: &str| {
            let start = numbers.len();
            let is_read = row.split(',').try_for_each(|word| word.parse().map(|value| numbers.push(value)));
            is_read.is_ok() && numbers.len() - start == 2 + columns.len()
        };
        io::Result::Ok(text[header.len()..].lines().all(is_sound).then_some(numbers))
    };
    match read() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        rows => rows.map_err(|cause| Error::file("read", path, &cause)),
    }
}

fn header(columns: &[String]) -> io::Result<Vec<u8>> {
    let names = columns.iter().map(|name| crate::sheet::as_text(name));
    let mut header = csv::Writer::from_writer(Vec::new());
    header.write_record(["step".into(), "time".into()].into_iter().chain(names))?;
    header.into_inner().map_err(|error| error.into_error())
}

/// The length of the header and the rows up to that of step `last`.
fn length_through(file: &File, header: &[u8], last: u64) -> io::Result<Option<u64>> {
    let mut reader = BufReader::new(file);
    let mut line = Vec::new();
    while line.len() < header.len() && reader.read_until(b'\n', &mut line)? > 0 {}
    if line != header {
        return Ok(None);
    }
    let start = format!("{last},");
    let mut length = header.len() as u64;
    loop {
        line.clear();
        length += reader.read_until(b'\n', &mut line)? as u64;
        if !line.ends_with(b"\n") {
            return Ok(None);
        }
        if line.starts_with(start.as_bytes()) {
            return Ok(Some(length));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_file_gives_whole_rows_up_to_the_step_or_none(rows in "(([0-2],0\\.5,-1e3\n)|[-0-2.,eé\r\n]){0,12}") {
            let (file, columns) = (tempfile::NamedTempFile::new().unwrap(), ["a".to_owned()]);
            let text = format!("step,time,a\n{rows}");
            std::fs::write(&file, &text).unwrap();
            if let Some(numbers) = read(file.path(), &columns, 1).unwrap() {
                prop_assert!(numbers.len() % 3 == 0 && numbers[numbers.len() - 3] == 1.0, "{numbers:?}");
            }
            let is_resumed = Series::resume(file.path(), &columns, 1).unwrap().is_some();
            let kept = std::fs::read_to_string(&file).unwrap();
            prop_assert!(text.starts_with(&kept) && kept.ends_with('\n') || !is_resumed);
            prop_assert!(is_resumed || kept == text);
        }

        #[test]
        fn numbers_read_back_exactly(values in prop::collection::vec(any::<f64>(), 3)) {
            let file = tempfile::NamedTempFile::new().unwrap();
            let mut series = Series::create(file.path(), &["a".into(), "b".into()]).unwrap();
            series.push(7, values[0], &values[1..]).unwrap();
            series.flush().unwrap();
            let row = csv::Reader::from_path(file.path()).unwrap().records().next().unwrap().unwrap();
            for (text, value) in row.iter().skip(1).zip(values) {
                prop_assert_eq!(text.parse::<f64>().unwrap().to_bits(), value.to_bits());
            }
        }
    }

    #[test]
    fn names_stay_text_and_resuming_cuts_back() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let columns = ["a,\"b\"\nc".to_owned(), "=1+1".to_owned()];
        let mut series = Series::create(file.path(), &columns).unwrap();
        for step in [0, 1, 10, 11] {
            series.push(step, 0.5, &[1.0, 1e-9]).unwrap();
        }
        drop(series);

        assert!(Series::resume(file.path(), &columns, 5).unwrap().is_none());
        assert!(Series::resume(file.path(), &columns[..1], 1).unwrap().is_none());
        Series::resume(file.path(), &columns, 1).unwrap().unwrap().push(2, 1.0, &[2.0, 3.0]).unwrap();
        assert_eq!(
            std::fs::read_to_string(file.path()).unwrap(),
            "step,time,\"a,\"\"b\"\"\nc\",'=1+1\n0,0.5,1.0,1e-9\n1,0.5,1.0,1e-9\n2,1.0,2.0,3.0\n"
        );
    }
}
