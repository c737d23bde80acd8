//! Converts values on a grid.

use super::Arguments;
use pentad_core::{Error, Result};
use pentad_io::array::Array;
use pentad_io::console::note;
use pentad_io::volume::{Atom, Choice, Format, LengthUnit, Placement, Volume};

pub fn parse_unit(text: &str) -> Result<LengthUnit, &'static str> {
    serde_json::from_value(text.to_lowercase().into()).map_err(|_| "choose angstrom, bohr or nanometer")
}

/// An option of one or three numbers above `least`, if it is given.
pub fn triple(option: &str, numbers: &[f64], least: f64) -> Result<Option<[f64; 3]>> {
    let is_sound = numbers.iter().all(|number| number.is_finite() && *number > least);
    match *numbers {
        [] => Ok(None),
        [same] if is_sound => Ok(Some([same; 3])),
        [x, y, z] if is_sound => Ok(Some([x, y, z])),
        _ => Err(Error::input(format!("{option} is {numbers:?}"))
            .with_remedy("give one or three finite numbers, which for lengths are above 0")),
    }
}

fn placement(arguments: &Arguments, own: Option<Placement>) -> Result<Placement> {
    let own = own.unwrap_or(Placement::upright([0.0; 3], [1.0; 3], None));
    if let Some((unit, given)) = own.unit.zip(arguments.unit).filter(|(unit, given)| unit != given) {
        return Err(Error::input(format!("--unit is {given}, but the input's format is in {unit}"))
            .with_remedy("leave it out"));
    }
    let first = triple("--origin", &arguments.origin, f64::NEG_INFINITY)?.unwrap_or(own.first);
    let spacing = triple("--spacing", &arguments.spacing, 0.0)?.unwrap_or(own.spacing());
    Ok(Placement::upright(first, spacing, own.unit.or(arguments.unit)))
}

pub fn convert(arguments: &Arguments, format: Format) -> Result<()> {
    let mut volume = Volume::open_array(&arguments.input, arguments.array.as_deref())?;
    if volume.placement.is_none() && arguments.spacing.is_empty() && format != Format::Npy {
        note("warning: the input has no spacing, so it is taken to be 1; give --spacing for another");
    }
    if let Some(Choice { name, others }) = &volume.choice {
        let others = others.join(", ");
        note(format_args!(
            "warning: the input has several arrays; `{name}` is converted, and not {others:.200}; --array chooses"
        ));
    }
    if !volume.atoms.is_empty() && format != Format::Cube {
        note("warning: the input's atoms are left out, as only a cube holds them");
    }
    let placement = placement(arguments, volume.placement)?;
    if let Some(old) = volume.placement.replace(placement).filter(|old| *old != placement) {
        let stretch = |axis: usize| placement.spacing()[axis] / old.spacing()[axis];
        for Atom { position, .. } in &mut volume.atoms {
            *position = [0, 1, 2]
                .map(|axis| placement.first[axis] + (position[axis] - old.first[axis]) * stretch(axis));
        }
    }
    match (placement.unit, format.unit()) {
        (Some(old), Some(new)) if old != new && (arguments.density || arguments.field) => {
            let (what, power) = if arguments.density { ("density", 3) } else { ("field", 1) };
            let mut values = vec![0.0; volume.values.len()];
            volume.values.read(0, &mut values);
            values.iter_mut().for_each(|value| *value /= old.in_units_of(new).powi(power));
            volume.values = Array::new(volume.values.shape(), values)?;
            note(format_args!("The lengths and the {what} go from {old} to {new}"));
        }
        (Some(old), Some(new)) if old != new => {
            note(format_args!(
                "The lengths go from {old} to {new}, and the values stay; for a density or a field, give --density or --field"
            ));
        }
        (None, Some(new)) => note(format_args!(
            "warning: the input's lengths are taken to be in {new}; give --unit for another"
        )),
        (Some(old), None) => {
            note(format_args!("The input is in {old}, which the output's format does not record"))
        }
        _ => {}
    }
    volume.save(&arguments.output, format, "values")
}
