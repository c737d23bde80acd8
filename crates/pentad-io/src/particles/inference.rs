//! What a file leaves open, and what its particles show of that.

use super::{Format, Frame};
use pentad_core::particles::Configuration;
use pentad_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// What a file does not say, so that its frame holds a guess.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unstated {
    /// The number of dimensions.
    pub dimensions: bool,
    /// Which axes are periodic.
    pub boundary: bool,
    /// The masses. With momenta the frame has those of the elements, and else none.
    pub masses: bool,
    /// The units of a file with ASE's momenta. The frame is in metal units, whose energies and lengths are ASE's.
    pub units_of_momenta: bool,
    /// The units of a data file by ASE, which writes velocities in metal or in real ones and does not say which.
    pub units_of_velocities: bool,
    /// The line of a data file's `Atoms`, if they suit the styles `charge` and `molecular`. They are read as the second.
    pub atom_style: Option<usize>,
}

/// LAMMPS does not record the dimensions. In two, all particles lie and move in the plane z = 0 inside the box.
pub(super) fn is_planar(all: &Configuration) -> bool {
    all.bounds.is_some_and(|bounds| bounds.low[2] < 0.0 && bounds.high[2] > 0.0)
        && all.positions.iter().chain(&all.velocities).all(|vector| vector[2] == 0.0)
}

impl Frame {
    /// Fails if the columns of the atoms can be read in two ways.
    pub fn require_atom_style(&self) -> Result<()> {
        let Some(line) = self.unstated.atom_style else { return Ok(()) };
        Err(Error::input(format!("line {line}: the atom style could be charge or molecular")).with_remedy(
            "if the second column is the molecule, write `Atoms # molecular` there; charges are not supported yet",
        ))
    }

    /// Makes a planar frame of LAMMPS two-dimensional, however thick its box, and fails if it could as well be a
    /// sheet at rest in three dimensions.
    pub fn infer_dimensions(&mut self) -> Result<()> {
        let all = &mut self.configuration;
        let is_open = self.unstated.dimensions && matches!(self.format, Format::Data | Format::Dump);
        let Some(mut bounds) = all.bounds.filter(|_| is_open && all.dimensions == 3 && is_planar(all)) else {
            return Ok(());
        };
        if all.velocities.iter().all(|&velocity| velocity == [0.0; 3]) {
            // Any three points lie in a plane.
            if all.len() <= 3 {
                return Ok(());
            }
            let [x, y, z] = bounds.size();
            let spacing = (x * y / all.len() as f64).sqrt();
            if z > 2.0 * spacing {
                return Err(Error::input(
                    "all particles rest in the plane z = 0 of a thick box, so it could have two dimensions or three",
                ));
            }
        }
        bounds.flatten();
        (all.dimensions, all.bounds) = (2, Some(bounds));
        Ok(())
    }
}
