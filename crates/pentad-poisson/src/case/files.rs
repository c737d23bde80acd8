//! The files that a case names, each read once, and the unit of length that they share.

use crate::settings::{Face, LengthUnit, Poisson};
use pentad_core::{Assumption, Error, Result};
use pentad_io::charges::Charges;
use pentad_io::text::Text;
use pentad_io::value::{ArraySource, Value};
use pentad_io::volume::{Choice, Volume};
use std::path::Path;

/// Every setting that may name an array, with its key.
pub fn values(settings: &mut Poisson) -> Vec<(String, &mut Value)> {
    let faces =
        pentad_core::boundary::KEYS.iter().zip(settings.boundary.entries()).filter_map(|(key, face)| {
            match face {
                Some(Face::Value(value) | Face::Gradient(value)) => {
                    Some((format!("poisson.boundary.{key}"), value))
                }
                _ => None,
            }
        });
    settings.source.iter_mut().map(|value| ("poisson.source".to_owned(), value)).chain(faces).collect()
}

/// The point charges of `charges.file`, if there is one.
fn open_charges(settings: &Poisson) -> Result<Option<Charges>> {
    let Some(settings) = &settings.charges else { return Ok(None) };
    let refusal = |error: Error| error.at("poisson.charges.array");
    if settings.file.is_none() && settings.array.is_some() {
        return Err(refusal(Error::input("there is no file to take it from").with_remedy("give `file` too")));
    }
    let file = settings.file.clone().map(|file| file.with_name(settings.array.clone())).transpose();
    let charges = match (&file.map_err(refusal)?, settings.column.as_deref()) {
        (Some(file @ ArraySource::Path(path)), column) if !file.is_array() => {
            Text::open(path).and_then(|text| Charges::parse_column(&text, column))
        }
        (_, Some(_)) => {
            return Err(Error::input("only a table or an XYZ file names its columns")
                .at("poisson.charges.column")
                .with_remedy("leave it out"));
        }
        (Some(file), None) => file.open(Path::new("")).and_then(|array| Charges::from_array(&array)),
        (None, None) => return Ok(None),
    };
    charges.map(Some).map_err(|error| error.at("poisson.charges.file"))
}

/// The content of a case's files, with lengths in the case's unit.
pub struct Files {
    grids: Vec<(Value, Volume, f64)>,
    /// The point charges of `charges.file`.
    pub charges: Option<Charges>,
    /// The case's unit of length, if anything tells it.
    pub unit: Option<LengthUnit>,
    /// The arrays that were chosen from files of several.
    pub assumptions: Vec<Assumption>,
}

impl Files {
    /// Reads the files of settings whose paths are absolute.
    pub fn open(settings: &mut Poisson) -> Result<Self> {
        let (given, mut assumptions) = (settings.length_unit, Vec::new());
        let (mut grids, mut units) = (Vec::<(Value, Volume, f64)>::new(), Vec::new());
        for (key, value) in values(settings) {
            if grids.iter().any(|(known, ..)| known == value) {
                continue;
            }
            let Value::Array { file } = &*value else { continue };
            let volume = file.open_grid(Path::new("")).map_err(|error| error.at(&key))?;
            if let Some(Choice { name, others }) = &volume.choice {
                let message =
                    format!("the file's array `{name}` is read, and not {:.200}", others.join(", "));
                assumptions.push(Assumption::new(&key, message));
            }
            units.extend(volume.placement.and_then(|placement| Some((key, placement.unit?))));
            grids.push((value.clone(), volume, 1.0));
        }
        let mut charges = open_charges(settings)?;
        units.extend(
            charges.as_ref().and_then(|charges| Some(("poisson.charges.file".into(), charges.unit?))),
        );

        if let (None, [(first, unit), others @ ..]) = (given, &units[..])
            && let Some((key, other)) = others.iter().find(|(_, other)| other != unit)
        {
            return Err(Error::input(format!(
                "its lengths are in {other}, but those of {first} are in {unit}"
            ))
            .at(key)
            .with_remedy("give poisson.length_unit, to have both converted to it"));
        }
        let unit = given.or(units.first().map(|&(_, unit)| unit));
        let scale = |own: Option<LengthUnit>| own.zip(unit).map_or(1.0, |(own, unit)| own.in_units_of(unit));
        for (_, volume, factor) in &mut grids {
            *factor = scale(volume.placement.and_then(|placement| placement.unit));
            volume.placement = volume.placement.map(|placement| placement.converted(unit));
            volume
                .atoms
                .iter_mut()
                .for_each(|atom| atom.position = atom.position.map(|length| length * *factor));
        }
        if let Some(file) = &mut charges {
            let (factor, positions) =
                (scale(file.unit), file.charges.iter_mut().map(|charge| &mut charge.position));
            positions
                .chain(file.bounds.iter_mut().flatten())
                .for_each(|lengths| *lengths = lengths.map(|length| length * factor));
        }
        Ok(Self { grids, charges, unit, assumptions })
    }

    /// The file of a value, if it has one, and the factor by which its lengths were converted.
    pub fn grid(&self, value: &Value) -> Option<(&Volume, f64)> {
        self.grids.iter().find(|(known, ..)| known == value).map(|(_, volume, factor)| (volume, *factor))
    }
}
