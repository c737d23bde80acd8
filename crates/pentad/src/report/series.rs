//! `series.csv`, thinned as it is read, so that any length fits in memory and on the page.

use pentad_core::report::{Curve, Plot};
use pentad_core::{Error, Result};
use pentad_io::sheet::as_text;
use std::collections::HashMap;
use std::path::Path;

/// A long column ends up with between half this many buckets and this many: about one a pixel.
const MOST_BUCKETS: usize = 1024;

/// A time and a value.
type Point = (f64, f64);

/// Columns of the series against time.
#[derive(Default)]
pub struct Series {
    columns: HashMap<String, Vec<Point>>,
}

impl Series {
    /// Reads those of the `wanted` columns that the file has.
    pub fn read(path: &Path, wanted: &[&str]) -> Result<Self> {
        if wanted.is_empty() {
            return Ok(Self::default());
        }
        Self::parse(path, wanted).map_err(|cause| Error::file("read", path, &cause.into()))
    }

    fn parse<'a>(path: &Path, wanted: &[&'a str]) -> csv::Result<Self> {
        let mut reader = csv::ReaderBuilder::new().flexible(true).from_path(path)?;
        let header = reader.headers()?.clone();
        let Some(time_index) = header.iter().position(|name| name == "time") else {
            return Ok(Self::default());
        };
        let places: HashMap<_, _> = header.iter().zip(0..).collect();
        let column = |&name: &&'a str| Some((*places.get(&*as_text(name))?, name, Envelope::new()));
        let mut columns: Vec<_> = wanted.iter().filter_map(column).collect();
        let mut row = csv::StringRecord::new();
        while reader.read_record(&mut row)? {
            // A run that ran out of disk may have left half a row.
            if row.len() < header.len() {
                continue;
            }
            let number = |index: usize| row[index].parse().unwrap_or(f64::NAN);
            let time = number(time_index);
            for (index, _, envelope) in &mut columns {
                envelope.push((time, number(*index)));
            }
        }
        let columns = columns.into_iter().map(|(_, name, envelope)| (name.into(), envelope.points()));
        Ok(Self { columns: columns.collect() })
    }

    /// A plot of those of the `columns` that were read.
    pub fn plot(&self, title: &str, y_label: &str, columns: &[String]) -> Plot {
        let curve =
            |name: &String| Some(Curve { label: name.clone(), points: self.columns.get(name)?.clone() });
        let curves = columns.iter().filter_map(curve).collect();
        Plot { title: title.into(), x_label: "time".into(), y_label: y_label.into(), curves }
    }
}

/// The lowest and the highest point of some consecutive rows.
#[derive(Clone, Copy)]
struct Bucket {
    low: Point,
    high: Point,
}

impl Bucket {
    /// A value that is not finite survives only where there is no other, and leaves a gap there.
    fn merged(self, later: Self) -> Self {
        if !self.low.1.is_finite() {
            later
        } else if !later.low.1.is_finite() {
            self
        } else {
            Self {
                low: if later.low.1 < self.low.1 { later.low } else { self.low },
                high: if later.high.1 > self.high.1 { later.high } else { self.high },
            }
        }
    }
}

/// The extremes of a column in buckets of equally many rows, which double as the rows come in.
/// Unlike every n-th row, they neither miss a spike nor alias an oscillation.
struct Envelope {
    buckets: Vec<Bucket>,
    rows_per_bucket: usize,
    rows: usize,
    /// The first and the last point, which keep the time axis whole.
    ends: Option<(Point, Point)>,
}

impl Envelope {
    fn new() -> Self {
        Self { buckets: Vec::new(), rows_per_bucket: 1, rows: 0, ends: None }
    }

    fn push(&mut self, point: Point) {
        if self.rows == MOST_BUCKETS * self.rows_per_bucket {
            self.buckets = self.buckets.chunks_exact(2).map(|pair| pair[0].merged(pair[1])).collect();
            self.rows_per_bucket *= 2;
        }
        let bucket = Bucket { low: point, high: point };
        match self.buckets.get_mut(self.rows / self.rows_per_bucket) {
            Some(open) => *open = open.merged(bucket),
            None => self.buckets.push(bucket),
        }
        self.rows += 1;
        self.ends.get_or_insert((point, point)).1 = point;
    }

    fn points(self) -> Vec<Point> {
        let extremes = self.buckets.iter().flat_map(|bucket| [bucket.low, bucket.high]);
        let mut points: Vec<Point> =
            extremes.chain(self.ends.into_iter().flat_map(<[Point; 2]>::from)).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        points.dedup_by_key(|point| point.0);
        points
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_column_is_found_whatever_its_name(name in "[-=+@',;\"<é \t\r\n]{0,4}cd") {
            let file = tempfile::NamedTempFile::new().unwrap();
            let columns = [format!("'{name}"), name.clone()];
            let mut series = pentad_io::series::Series::create(file.path(), &columns).unwrap();
            series.push(0, 0.5, &[1.0, 2.0]).unwrap();
            drop(series);
            let series = Series::read(file.path(), &[&name]).unwrap();
            prop_assert_eq!(series.columns, HashMap::from([(name, vec![(0.5, 2.0)])]));
        }

        #[test]
        fn any_rows_give_points_in_the_order_of_time(rows in "([-0-9.,,,\"\r\né]|NaN|inf|1,2,3\n){0,30}") {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, format!("step,time,a\n{rows}")).unwrap();
            let points = &Series::read(file.path(), &["a"]).unwrap().columns["a"];
            prop_assert!(points.is_sorted_by(|a, b| a.0.total_cmp(&b.0).is_le()));
        }
    }

    #[test]
    fn thinning_keeps_the_ends_and_every_spike() {
        let mut envelope = Envelope::new();
        for row in 0..1_000_000 {
            let value = match row {
                123_457 => 50.0,
                123_458 => f64::NAN,
                123_459 => -70.0,
                _ => f64::from(row).sin(),
            };
            envelope.push((f64::from(row), value));
        }
        let points = envelope.points();
        assert!((MOST_BUCKETS..=2 * MOST_BUCKETS + 2).contains(&points.len()), "{}", points.len());
        assert!(points.contains(&(123_457.0, 50.0)) && points.contains(&(123_459.0, -70.0)));
        assert_eq!((points[0].0, points[points.len() - 1].0), (0.0, 999_999.0));
    }

    #[test]
    fn a_short_file_is_read_whole_but_for_a_torn_row() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "step,time,\"a,b\",c\n0,0,1.5,9\n10,0.5,-2e-3,9\n20,1,7").unwrap();
        let series = Series::read(file.path(), &["a,b", "absent"]).unwrap();
        assert_eq!(series.columns, HashMap::from([("a,b".into(), vec![(0.0, 1.5), (0.5, -2e-3)])]));
    }
}
