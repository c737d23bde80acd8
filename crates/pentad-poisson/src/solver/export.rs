//! The potential and the field in the formats of other programs.

use crate::case::Case;
use crate::settings::Format;
use pentad_core::Result;
use pentad_core::domain::Domain;
use pentad_core::grid::{AXIS_NAMES, Region};
use pentad_core::number::Float;
use pentad_io::array::Array;
use pentad_io::volume::{self, Part, Volume};
use std::path::Path;

/// One file.
pub struct Export {
    /// Its name.
    pub name: String,
    format: volume::Format,
    content: Content,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Potential,
    Field,
    Component(usize),
}

/// The files that a case asks for.
pub fn list(case: &Case) -> Vec<Export> {
    let mut exports = Vec::new();
    for format in &case.settings.formats {
        let (format, ending) = match format {
            Format::Vtk => (volume::Format::Vti, "vti"),
            Format::Cube => (volume::Format::Cube, "cube"),
            Format::Dx => (volume::Format::Dx, "dx"),
        };
        let mut add =
            |stem: &str, content| exports.push(Export { name: format!("{stem}.{ending}"), format, content });
        add("potential", Content::Potential);
        if format == volume::Format::Vti {
            add("field", Content::Field);
        } else {
            (0..case.problem.dimensions)
                .for_each(|axis| add(&format!("field_{}", AXIS_NAMES[axis]), Content::Component(axis)));
        }
    }
    exports
}

/// Writes this rank's parts of the files, from its parts of the potential and the field.
pub fn write<T: Float>(
    case: &Case,
    domain: &Domain,
    folder: &Path,
    potential: &[T],
    field: &[T],
) -> Result<()> {
    let (Region { start, size: [nx, ny, nz] }, dimensions) =
        (case.problem.slab(domain), case.problem.dimensions);
    let part = Part { points: case.problem.points(), start, ranks: &domain.ranks };
    for Export { name, format, content } in list(case) {
        let (shape, values) = match content {
            Content::Potential => (vec![nz, ny, nx], potential.to_vec()),
            Content::Field => (vec![nz, ny, nx, dimensions], field.to_vec()),
            Content::Component(axis) => {
                // The field is per length, so it follows the file's lengths into the format's unit.
                let scale =
                    case.placement.unit.zip(format.unit()).map_or(1.0, |(own, unit)| unit.in_units_of(own));
                let component = field.iter().skip(axis).step_by(dimensions);
                (vec![nz, ny, nx], component.map(|value| T::from_f64(scale * value.to_f64())).collect())
            }
        };
        let values = match bytemuck::try_cast_vec::<T, f32>(values) {
            Ok(narrow) => Array::new(shape, narrow)?,
            Err((_, wide)) => Array::new::<f64>(shape, bytemuck::cast_vec(wide))?,
        };
        let volume = Volume { placement: Some(case.placement), atoms: case.atoms.clone(), ..values.into() };
        volume.save_part(&folder.join(&name), format, name.split('.').next().unwrap_or(&name), part)?;
    }
    Ok(())
}
