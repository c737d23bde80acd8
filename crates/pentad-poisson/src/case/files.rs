//! The files that a case names, each read once, and the unit of length that they share.

use crate::settings::{Face, LengthUnit, Poisson};
use pentad_core::{Error, Result, Warning};
use pentad_io::charges::Charges;
use pentad_io::text::Text;
use pentad_io::value::{ArraySource, Value};
use pentad_io::volume::Volume;
use std::path::Path;

/// Every array that the settings name, with its key.
pub fn sources(settings: &mut Poisson) -> Vec<(String, &mut ArraySource)> {
    let faces =
        pentad_core::boundary::KEYS.iter().zip(settings.boundary.entries()).filter_map(|(key, face)| {
            match face {
                Some(Face::Value(value) | Face::Gradient(value)) => {
                    Some((format!("poisson.boundary.{key}"), value))
                }
                _ => None,
            }
        });
    let values = settings.source.iter_mut().map(|value| ("poisson.source".to_owned(), value)).chain(faces);
    values.filter_map(|(key, value)| Some((key, value.sources_mut().pop()?))).collect()
}

/// The content of a case's files, with lengths in the case's unit.
pub struct Files {
    grids: Vec<(ArraySource, Volume, f64)>,
    /// The point charges of `charges.file`.
    pub charges: Option<Charges>,
    /// The case's unit of length, if anything tells it.
    pub unit: Option<LengthUnit>,
    /// What the files hold beyond that.
    pub warnings: Vec<Warning>,
}

impl Files {
    /// Reads the files of settings whose paths are absolute.
    pub fn open(settings: &mut Poisson) -> Result<Self> {
        let (given, file) =
            (settings.length_unit, settings.charges.as_ref().and_then(|charges| charges.file.clone()));
        let (mut grids, mut units) = (Vec::<(ArraySource, Volume, f64)>::new(), Vec::new());
        let mut warnings = Vec::new();
        for (key, source) in sources(settings) {
            if grids.iter().any(|(known, ..)| known == source) {
                continue;
            }
            let volume = match source {
                ArraySource::Path(path) if path.exists() => Volume::open(path),
                _ => source.open(Path::new("")).map(Volume::from),
            };
            let volume = volume.map_err(|error| error.at(&key))?;
            let message = "the file has several arrays, of which only the first is read";
            warnings.extend(volume.has_more.then(|| Warning::new(&key, message)));
            units.extend(volume.placement.and_then(|placement| Some((key, placement.unit?))));
            grids.push((source.clone(), volume, 1.0));
        }
        let key = "poisson.charges.file";
        let charges = file
            .map(|file| match &file {
                ArraySource::Path(path) if !file.is_array() => Charges::parse(&Text::open(path)?),
                _ => Charges::from_array(&file.open(Path::new(""))?),
            })
            .transpose();
        let mut charges = charges.map_err(|error| error.at(key))?;
        units.extend(charges.as_ref().and_then(|charges| Some((key.into(), charges.unit?))));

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
        Ok(Self { grids, charges, unit, warnings })
    }

    /// The file of a value, if it has one, and the factor by which its lengths were converted.
    pub fn grid(&self, value: &Value) -> Option<(&Volume, f64)> {
        let Value::Array { file } = value else { return None };
        self.grids.iter().find(|(source, ..)| source == file).map(|(_, volume, factor)| (volume, *factor))
    }
}
