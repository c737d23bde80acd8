//! Which voxels of a scan are solid.

use crate::settings::Scan;
use pentad_core::report::significant;
use pentad_core::{Assumption, Error, Result};
use pentad_io::array::Array;

/// The values that are decoded at once.
const PIECE: usize = 4096;

/// The most distinct values that a message lists.
const LISTED: usize = 6;

fn for_pieces(values: &Array, mut visit: impl FnMut(&[f64])) {
    let mut piece = [0.0; PIECE];
    for offset in (0..values.len()).step_by(PIECE) {
        let piece = &mut piece[..PIECE.min(values.len() - offset)];
        values.read(offset, piece);
        visit(piece);
    }
}

/// The values that a scan has.
struct Levels {
    /// In rising order: all of them, or else one more than [`LISTED`].
    distinct: Vec<f64>,
    range: [f64; 2],
    has_nan: bool,
}

impl Levels {
    fn of(values: &Array) -> Self {
        let (mut distinct, mut range, mut has_nan) = (Vec::new(), [f64::INFINITY, f64::NEG_INFINITY], false);
        for_pieces(values, |piece| {
            for &value in piece {
                (range, has_nan) = ([range[0].min(value), range[1].max(value)], has_nan || value.is_nan());
                if distinct.len() <= LISTED && !distinct.contains(&value) {
                    distinct.push(value);
                }
            }
        });
        distinct.sort_by(f64::total_cmp);
        Self { distinct, range, has_nan }
    }

    fn describe(&self) -> String {
        let show = |value: &f64| significant(*value, 7);
        match &self.distinct[..] {
            [only] => format!("only the value {}", show(only)),
            few if few.len() <= LISTED => {
                format!("the values {}", Vec::from_iter(few.iter().map(show)).join(", "))
            }
            _ => format!("values from {} to {}", show(&self.range[0]), show(&self.range[1])),
        }
    }
}

/// An array that is true at the solid voxels, and the assumption if the settings do not say which those are.
///
/// Solid absorbs more X-rays than a pore does, so of two values the higher is the solid's.
pub fn solid_voxels(key: &str, settings: &Scan, values: &Array) -> Result<(Array, Option<Assumption>)> {
    let refuse = |name: &str, message: String, remedy: &str| {
        Err(Error::input(message).at(format!("{key}.{name}")).with_remedy(remedy))
    };
    let levels = Levels::of(values);
    if levels.has_nan {
        return refuse(
            "file",
            "has voxels that are NaN".into(),
            "give those a value, and check the type of raw voxels",
        );
    }
    let (name, [least, most]) = match (settings.threshold, settings.label, &levels.distinct[..]) {
        (Some(_), Some(_), _) => {
            return refuse("label", "cannot be given together with a threshold".into(), "remove one of them");
        }
        (Some(threshold), None, _) => ("threshold", [threshold, f64::INFINITY]),
        (None, Some(label), _) => ("label", [label; 2]),
        (None, None, &[_, higher]) => ("label", [higher; 2]),
        (None, None, [_]) => {
            return refuse("file", format!("has {}", levels.describe()), "check that it is the right scan");
        }
        (None, None, _) => {
            return refuse(
                "file",
                format!("has {}, and the case does not say which are solid", levels.describe()),
                "give `threshold`, the least value of the solid, or `label`, its one value; with `invert = true` they name the pores",
            );
        }
    };
    let mut solid = Vec::with_capacity(values.len());
    for_pieces(values, |piece| {
        solid.extend(piece.iter().map(|value| (least..=most).contains(value) != settings.invert));
    });
    let pores = solid.iter().filter(|&&is_solid| !is_solid).count();
    if pores == 0 || pores == solid.len() {
        let missing = if pores == 0 { "pore" } else { "solid" };
        let message = format!("is {least}, which leaves no {missing}: the scan has {}", levels.describe());
        return refuse(
            name,
            message,
            "give a value as the file stores it, which parts the solid from the pores",
        );
    }
    let assumption = (settings.threshold.is_none() && settings.label.is_none()).then(|| {
        let [pore, grain] =
            [0, 1].map(|end| significant(levels.range[end ^ usize::from(settings.invert)], 7));
        let porosity = significant(pores as f64 / solid.len() as f64, 4);
        let message = format!(
            "voxels of {grain} are solid and those of {pore} are pores, for a porosity of {porosity}"
        );
        Assumption::new(format!("{key}.label"), message)
    });
    Ok((Array::new(values.shape(), solid)?, assumption))
}
