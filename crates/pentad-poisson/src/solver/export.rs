//! The potential and the field in the formats of other programs.

use super::PoissonSolver;
use crate::case::Case;
use crate::settings::Format;
use pentad_core::Result;
use pentad_core::grid::{AXIS_NAMES, Region};
use pentad_core::number::Float;
use pentad_core::solver::{State, Stepper};
use pentad_io::array::Array;
use pentad_io::volume::{self, Part, Volume};
use std::path::Path;

/// One file.
pub struct Export {
    /// Its name.
    pub name: String,
    format: volume::Format,
    /// The axis, if it holds one component of the field.
    component: Option<usize>,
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
        let mut add = |stem: &str, component| {
            exports.push(Export { name: format!("{stem}.{ending}"), format, component })
        };
        add("potential", None);
        if format == volume::Format::Vti {
            add("field", None);
        } else {
            (0..case.problem.dimensions)
                .for_each(|axis| add(&format!("field_{}", AXIS_NAMES[axis]), Some(axis)));
        }
    }
    exports
}

impl<T: Float> PoissonSolver<T> {
    /// Writes this rank's parts of the files.
    pub(super) fn write_exports(&mut self, folder: &Path) -> Result<()> {
        let mut field = Vec::new();
        for Export { name, format, component } in list(&self.case) {
            let (path, stem) = (folder.join(&name), name.split('.').next().unwrap_or(&name));
            if format == volume::Format::Vti {
                self.write_image(&path, stem)?;
                continue;
            }
            self.advance(0)?;
            let (case, dimensions) = (&self.case, self.case.problem.dimensions);
            let Region { start, size: [nx, ny, nz] } = case.problem.slab(&self.domain);
            let values = if let Some(axis) = component {
                if field.is_empty() {
                    field.reserve_exact(nx * ny * nz * dimensions);
                    self.field(|piece| {
                        field.extend_from_slice(piece);
                        Ok(())
                    })?;
                }
                // The field is per length, so it follows the file's lengths into the format's unit.
                let scale =
                    case.placement.unit.zip(format.unit()).map_or(1.0, |(own, unit)| unit.in_units_of(own));
                let component = field.iter().skip(axis).step_by(dimensions);
                component.map(|value| T::from_f64(scale * value.to_f64())).collect()
            } else {
                self.potential.to_vec()?
            };
            let values = match bytemuck::try_cast_vec::<T, f32>(values) {
                Ok(narrow) => Array::new([nz, ny, nx], narrow)?,
                Err((_, wide)) => Array::new::<f64>([nz, ny, nx], bytemuck::cast_vec(wide))?,
            };
            let volume =
                Volume { placement: Some(case.placement), atoms: case.atoms.clone(), ..values.into() };
            let part = Part { points: case.problem.points(), start, ranks: &self.domain.ranks };
            volume.save_part(&path, format, stem, part)?;
        }
        Ok(())
    }

    /// Writes the array of this name as an image, a piece at a time.
    fn write_image(&mut self, path: &Path, name: &str) -> Result<()> {
        let info = self.contents().find(name)?.clone();
        let (points, placement) = (self.case.problem.points(), self.case.placement);
        let mut image = volume::start_image(path, points, &placement, info, &self.domain.ranks)?;
        self.read(name, &mut |offset, piece| image.write(0, offset, piece.bytes()))?;
        image.finish()
    }
}
