//! Tabulated potentials: reads their rows, and joins them by cubics on equal intervals.

mod text;

pub use text::Request;

use pentad_core::report::{Cell, Sheet};
use pentad_core::{Error, Result};
use pentad_io::text::Text;
use pentad_io::value::ArraySource;
use std::path::Path;

/// The equal intervals that replace unequal ones.
const RESAMPLED: usize = 8192;

/// A table as the kernels use it.
pub struct Cubics {
    pub first: f64,
    pub last: f64,
    /// Each interval's cubic in its fraction, from the constant up.
    pub knots: Vec<[f64; 4]>,
}

/// The tables of a case.
#[derive(Default)]
pub struct Tables {
    /// The cubics of all, one after another.
    pub knots: Vec<[f64; 4]>,
    /// The place of each among the pair potentials, and its rows.
    pub rows: Vec<(usize, Vec<Row>)>,
}

/// The distance, the energy, and the force if there is one.
pub type Row = (f64, f64, Option<f64>);

fn read(source: &ArraySource, folder: &Path, request: Request<'_>) -> Result<Vec<Row>> {
    let mut source = source.clone();
    source.make_absolute(folder);
    if let ArraySource::Path(path) = &source
        && !source.is_array()
    {
        return text::rows(&Text::open(path)?, request);
    }
    request.require_no_section()?;
    let array = source.open(folder)?;
    let &[count, width @ (2 | 3)] = array.shape() else {
        return Err(Error::input(format!("the array has the shape {:?}", array.shape()))
            .with_remedy("give (n, 2) or (n, 3)"));
    };
    let at = |row: usize, column: usize| array.get(row * width + column);
    Ok((0..count).map(|row| (at(row, 0), at(row, 1), (width == 3).then(|| at(row, 2)))).collect())
}

/// The slope at the first of three rows of the parabola through them.
fn end_slope([a, b, c]: [Row; 3]) -> f64 {
    let (near, far) = ((b.1 - a.1) / (b.0 - a.0), (c.1 - b.1) / (c.0 - b.0));
    near + (a.0 - b.0) * (far - near) / (c.0 - a.0)
}

/// The slopes of the spline whose second derivative is continuous, by elimination in its tridiagonal system.
fn spline_slopes(rows: &[Row]) -> Vec<f64> {
    let last = rows.len() - 1;
    let (mut upper, mut slopes) = (vec![0.0; rows.len()], vec![0.0; rows.len()]);
    slopes[0] = end_slope([rows[0], rows[1], rows[2]]);
    slopes[last] = end_slope([rows[last], rows[last - 1], rows[last - 2]]);
    for k in 1..last {
        let (before, after) = ((rows[k].0 - rows[k - 1].0).recip(), (rows[k + 1].0 - rows[k].0).recip());
        let wanted = 3.0
            * ((rows[k].1 - rows[k - 1].1) * before * before + (rows[k + 1].1 - rows[k].1) * after * after);
        let pivot = 2.0 * (before + after) - before * upper[k - 1];
        (upper[k], slopes[k]) = (after / pivot, (wanted - before * slopes[k - 1]) / pivot);
    }
    (1..last).rev().for_each(|k| slopes[k] -= upper[k] * slopes[k + 1]);
    slopes
}

/// The cubic between two points of a distance, a value and a slope.
fn hermite([start, low, low_slope]: [f64; 3], [end, high, high_slope]: [f64; 3]) -> [f64; 4] {
    let (rise, a, b) = (high - low, low_slope * (end - start), high_slope * (end - start));
    [low, a, 3.0 * rise - 2.0 * a - b, a + b - 2.0 * rise]
}

pub fn cubics(source: &ArraySource, folder: &Path, request: Request<'_>) -> Result<(Cubics, Vec<Row>)> {
    let mut rows = read(source, folder, request)?;
    end_at_jump_to_zero(&mut rows);
    Ok((join(&rows)?, rows))
}

/// The file beside the last state that holds the table of a pair potential.
pub fn file_name(entry: usize) -> String {
    format!("pair_{entry}.csv")
}

/// Rows as a table that gives the same cubics again.
pub fn sheet(rows: &[Row]) -> Sheet {
    let names = ["r", "energy"].into_iter().chain(rows[0].2.map(|_| "force"));
    let cells = |&(r, energy, force): &Row| [r, energy].into_iter().chain(force).map(Cell::Real).collect();
    Sheet { header: names.map(Into::into).collect(), rows: rows.iter().map(cells).collect() }
}

/// LAMMPS's `pair_write` gives zeros from the cutoff on. A curve down to those would have a spike of force, so a
/// potential that jumps there is carried on to the first of them, and ends.
fn end_at_jump_to_zero(rows: &mut Vec<Row>) {
    let Some(last) = rows.iter().rposition(|row| row.1 != 0.0 || row.2.is_some_and(|force| force != 0.0))
    else {
        return;
    };
    let Some(&[before, near, (r, ..)]) = rows.get(last.wrapping_sub(1)..last + 2) else { return };
    let (step, ratio) = (r - near.0, (r - near.0) / (near.0 - before.0));
    let force = near.2.zip(before.2).map(|(near, before)| near + (near - before) * ratio);
    let change = near.2.zip(force).map_or((near.1 - before.1) * ratio, |(a, b)| -0.5 * (a + b) * step);
    if near.1.abs() > 2.0 * change.abs() {
        rows.truncate(last + 1);
        rows.push((r, near.1 + change, force));
    }
}

fn join(rows: &[Row]) -> Result<Cubics> {
    let is_sound = |row: &Row| row.0 >= 0.0 && (row.0 + row.1 + row.2.unwrap_or(0.0)).is_finite();
    let rises = rows.windows(2).all(|two| two[0].0 < two[1].0);
    if !(4..=1 << 20).contains(&rows.len()) || !rows.iter().all(is_sound) || !rises {
        let remedy = "give from 4 to a million rows of finite numbers, whose distances rise from 0 or more";
        return Err(Error::input(format!("these {} rows are no table", rows.len())).with_remedy(remedy));
    }
    let given: Option<Vec<f64>> = rows.iter().map(|row| row.2.map(|force| -force)).collect();
    let slopes = given.unwrap_or_else(|| spline_slopes(rows));
    let points: Vec<[f64; 3]> = rows.iter().zip(slopes).map(|(row, slope)| [row.0, row.1, slope]).collect();
    if points.windows(2).map(|two| (two[1][1] - two[0][1]) * (two[0][2] + two[1][2])).sum::<f64>() < 0.0 {
        let remedy = "the last column is the force −dU/dr: change its sign, or leave it out";
        return Err(Error::input("the table's forces push uphill").with_remedy(remedy));
    }
    let (first, last) = (rows[0].0, rows[rows.len() - 1].0);
    let spaced = |k: usize, intervals: usize| first + (last - first) * k as f64 / intervals as f64;
    let is_even =
        rows.iter().enumerate().all(|(k, row)| (row.0 - spaced(k, rows.len() - 1)).abs() < 1e-9 * last);
    let intervals = if is_even { rows.len() - 1 } else { RESAMPLED.max(rows.len()) };
    let point = |k: usize| {
        let r = spaced(k, intervals);
        let after = points.partition_point(|point| point[0] <= r).clamp(1, points.len() - 1);
        let (low, high) = (points[after - 1], points[after]);
        let ([k0, k1, k2, k3], width) = (hermite(low, high), high[0] - low[0]);
        let t = (r - low[0]) / width;
        [r, k0 + t * (k1 + t * (k2 + t * k3)), (k1 + t * (2.0 * k2 + 3.0 * t * k3)) / width]
    };
    let knots: Vec<_> = (0..intervals).map(|k| hermite(point(k), point(k + 1))).collect();
    if !knots.as_flattened().iter().all(|coefficient| coefficient.is_finite()) {
        let remedy = "leave out the rows with the largest numbers, or with distances that nearly coincide";
        return Err(Error::input("the curve through the table's rows is not finite").with_remedy(remedy));
    }
    Ok(Cubics { first, last, knots })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Units;
    use proptest::prelude::*;

    const ROWS: [Row; 4] =
        [(0.5, 4.5, Some(6.0)), (1.0, 2.0, Some(4.0)), (1.5, 0.5, Some(2.0)), (2.0, 0.0, Some(0.0))];
    const CSV: &str = "r,energy,force\n0.5,4.5,6\n1,2,4\n1.5,0.5,2\n2,0,0\n";
    const LAMMPS: &str = "# A well\nWELL\nN 4 R 0.5 2\n\n1 0.5 4.5 6\n2 1 2 4\n3 1.5 0.5 2\n4 2 0 0\n";

    fn parsed(content: &str) -> Result<Vec<Row>> {
        text::rows(&Text::new("well", content), Request::default())
    }

    #[test]
    fn a_table_is_the_same_however_it_is_saved() {
        for content in [
            CSV,
            LAMMPS,
            &LAMMPS.to_lowercase().replace(' ', "\t").replace("4.5", "0.45D+01"),
            &format!("Well 7;;\r\n{}", CSV.replace(',', ";").replace('.', ",")),
            &CSV.replace("r,energy,force", "# The energy as a function of r").replace(',', " "),
            &CSV.replace("r,energy,force", "N 4\nr,U_well,F"),
            ",0,1,2\n0,0.5,4.5,6\n1,1,2,4\n2,1.5,0.5,2\n3,2,0,0\n",
            "0 0.5 4.5 6\n1 1 2 4\n2 1.5 0.5 2\n3 2 0 0\n",
            // LAMMPS reads neither the counter nor, after `R`, the distance.
            "WELL\nR 0.5 2 FPRIME -4 -4 N 4\n\n0 1 4.5 6\n1 1 2 4\n2 2 0.5 2\n3 2 0 0\n",
            "F(r),note,r (nm),U(r)\n6,core,0.5,4.5\n4,,1,2\n2,,1.5,0.5\n0,,2,0\n",
        ] {
            assert_eq!(parsed(content).unwrap(), ROWS, "{content}");
        }
        assert_eq!(parsed(&CSV.replace("force", "error")).unwrap(), ROWS.map(|(r, u, _)| (r, u, None)));
    }

    #[test]
    fn a_key_chooses_a_section_whose_spacing_and_units_act() {
        let second = LAMMPS.replace("WELL", "12 and a remark").replace("R 0.5 2", "RSQ 1 5");
        let text = Text::new("wells", format!("# UNITS: metal\n{LAMMPS}{second}"));
        let rows = |section, units| {
            text::rows(&text, Request { section: Some(section), units: Some(units), ..Request::default() })
        };
        assert_eq!(rows("WELL", Units::Metal).unwrap(), ROWS);
        for (row, (square, given)) in
            rows("12", Units::Real).unwrap().iter().zip([1.0, 9.0, 17.0, 25.0].iter().zip(ROWS))
        {
            assert!((row.0 * row.0 - square).abs() < 1e-13 && row.1 == 23.060_549 * given.1);
        }
        assert!(rows("well", Units::Metal).unwrap_err().message().contains("WELL, 12"));
        let unsaid = text::rows(&text, Request { section: Some("WELL"), ..Request::default() });
        assert!(unsaid.unwrap_err().to_string().contains("particles.units"));
        let reduced = Text::new("well", format!("# UNITS: lj\n{LAMMPS}"));
        assert!(text::rows(&reduced, Request { units: Some(Units::Real), ..Request::default() }).is_err());
        assert!(
            text::rows(&Text::new("well", CSV), Request { section: Some("A"), ..Request::default() })
                .is_err()
        );
    }

    #[test]
    fn zeros_after_a_jump_make_no_spike() {
        let row = |r: f64| (r, -r.powi(-6), Some(-6.0 * r.powi(-7)));
        let whole = Vec::from_iter((0..=100).map(|k| row(1.5 + 0.01 * f64::from(k))));
        let mut cut = [&whole[..100], &[(2.5, 0.0, Some(0.0)), (2.51, 0.0, Some(0.0))]].concat();
        end_at_jump_to_zero(&mut cut);
        let ((r, energy, force), wanted) = (cut[cut.len() - 1], row(2.5));
        assert!(r == 2.5 && (energy / wanted.1 - 1.0).abs() < 1e-4);
        assert!((force.unwrap() / wanted.2.unwrap() - 1.0).abs() < 2e-3);
        // One that comes down to zero stays as it is.
        let mut smooth = ROWS.to_vec();
        end_at_jump_to_zero(&mut smooth);
        assert_eq!(smooth, ROWS);
    }

    #[test]
    fn text_and_arrays_are_known_by_their_content() {
        let folder = tempfile::tempdir().unwrap();
        let numbers = ROWS.iter().flat_map(|&(r, u, force)| [r, u, force.unwrap()]).collect();
        let array = pentad_io::volume::Volume::from(pentad_io::array::Array::new([4, 3], numbers).unwrap());
        array.save(&folder.path().join("array"), pentad_io::volume::Format::Npy, "well").unwrap();
        std::fs::write(folder.path().join("text.npy"), CSV).unwrap();
        for name in ["array", "text.npy"] {
            assert_eq!(read(&name.into(), folder.path(), Request::default()).unwrap(), ROWS, "{name}");
        }
    }

    #[test]
    fn a_faulty_table_is_refused_with_its_cause() {
        for (content, cause) in [
            ("r,force\n1,2\n", "line 1: the columns are named `r, force`"),
            (&CSV.replace("r,energy,force", "# dist frc pot"), "line 1: the comment may name the columns"),
            (
                &CSV.replace("r,energy,force", "# r, then force and energy"),
                "line 1: it speaks of the columns",
            ),
            (&CSV.replace("r,energy,force", "r,U_AA,U_AB"), "line 1: the columns are named"),
            (&CSV.replace("r,energy,force", "0,1,2"), "line 1: 0, 1, … could be a row"),
            (&CSV.replace("r,energy,force\n", "core,"), "line 1: `core,0.5,4.5,6` is no row"),
            (&LAMMPS.replace("R 0.5", "BITMAP 0.5"), "line 3: a BITMAP table"),
            (&LAMMPS.replace("R 0.5 2", "EQ 1"), "line 3: `EQ` is no parameter"),
            (&LAMMPS.replace("R 0.5 2", "R 2 0.5"), "line 3: the distance does not rise"),
            (&CSV.replace("1,2,4", "1,2,"), "line 3: the force is missing"),
            (&CSV.replace("1.5,", "1,"), "line 4: the distance does not rise"),
            (&LAMMPS.replace("N 4", "N 4e12"), "4 of the 4000000000000 rows"),
            (&(LAMMPS.replace("WELL", "1-1") + LAMMPS), "its sections are 1-1, WELL"),
            ("0 1e308\n1 -1e308\n2 1e308\n3 0\n", "not finite"),
        ] {
            let error = parsed(content).and_then(|rows| join(&rows)).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_damaged_table_gives_a_finite_curve_or_an_error(
            text in prop::sample::select(&[CSV, LAMMPS][..]),
            start: prop::sample::Index,
            length in 0..4usize,
            inserted in "([-0-9.,;\"#Né \t\n]|e308|e-320|nan){0,3}",
        ) {
            let start = start.index(text.len() - length);
            let text = format!("{}{inserted}{}", &text[..start], &text[start + length..]);
            match parsed(&text).and_then(|rows| join(&rows)) {
                Ok(cubics) => prop_assert!(cubics.knots.as_flattened().iter().all(|value| value.is_finite())),
                Err(error) => prop_assert!(error.remedy().is_some()),
            }
        }
    }
}
