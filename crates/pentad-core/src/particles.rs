//! Particles in a box, as solvers and files hand them to each other.

use serde::{Deserialize, Serialize};

/// An orthorhombic box. In two dimensions z runs from −0.5 to 0.5, as in LAMMPS.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// The lowest corner, which is the box's origin.
    pub low: [f64; 3],
    /// The highest corner.
    pub high: [f64; 3],
    /// Whether each axis is periodic.
    pub periodic: [bool; 3],
}

impl Bounds {
    /// Gives a box of two dimensions its conventional third.
    pub fn flatten(&mut self) {
        (self.low[2], self.high[2], self.periodic[2]) = (-0.5, 0.5, true);
    }

    /// The lengths of the sides.
    pub fn size(&self) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.high[axis] - self.low[axis])
    }
}

/// Bonds (`N` = 2) or angles (`N` = 3, with the vertex in the middle).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Groups<const N: usize> {
    /// The name of each type. Where a file has only numbers, they are the names: `1`, `2` and so on.
    pub type_names: Vec<String>,
    /// The type of each group, as an index into the names.
    pub types: Vec<u32>,
    /// The particles of each group, as indices into the configuration's arrays.
    pub members: Vec<[u32; N]>,
}

/// Particles at one moment, in the order of their ids.
///
/// The arrays have an entry for each particle, but those called optional may be empty instead.
/// In two dimensions every z is 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Configuration {
    /// The step of the simulation.
    pub step: u64,
    /// 2 or 3.
    pub dimensions: usize,
    /// The units, if they are known, in LAMMPS's words: `lj`, `real`, `metal` and so on.
    pub units: Option<String>,
    /// The box, which plain XYZ and tables lack.
    pub bounds: Option<Bounds>,
    /// The name of each type. Where a file has only numbers, they are the names: `1`, `2` and so on.
    pub type_names: Vec<String>,
    /// The ids, which ascend and may have gaps. Where a file has none they count from 1.
    pub ids: Vec<u64>,
    /// The types, as indices into the names. LAMMPS's number of a type is its index plus 1.
    pub types: Vec<u32>,
    /// The positions, which may lie outside the box.
    pub positions: Vec<[f64; 3]>,
    /// Optional: the box lengths to add to each position to unwrap it.
    pub images: Vec<[i32; 3]>,
    /// Optional: the velocities.
    pub velocities: Vec<[f64; 3]>,
    /// Optional: the mass of each particle.
    pub masses: Vec<f64>,
    /// Optional: the id of each particle's molecule.
    pub molecules: Vec<u64>,
    /// The bonds.
    pub bonds: Groups<2>,
    /// The angles.
    pub angles: Groups<3>,
}

/// Where the particles of one piece lie among all those of a frame, which may be too large to hold at once.
///
/// The pieces come in order, and have the same arrays. Only the first has the bonds and angles, whose indices are
/// those of the whole frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The particles of the pieces before it.
    pub before: usize,
    /// The particles of the frame.
    pub total: usize,
}

/// Takes a frame's pieces.
pub type PieceSink<'a> = dyn FnMut(Configuration, Span) -> crate::Result<()> + 'a;

impl Configuration {
    /// Its place as the only piece of a frame.
    pub fn span(&self) -> Span {
        Span { before: 0, total: self.len() }
    }

    /// Empties the particles' columns, and keeps all else.
    pub fn clear_particles(&mut self) {
        self.ids.clear();
        self.types.clear();
        self.positions.clear();
        self.images.clear();
        self.velocities.clear();
        self.masses.clear();
        self.molecules.clear();
    }

    /// The number of particles.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether there are no particles.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// The position of the particle with this index, with its image counts added.
    pub fn unwrapped(&self, index: usize) -> [f64; 3] {
        let position = self.positions[index];
        let (Some(image), Some(bounds)) = (self.images.get(index), self.bounds) else { return position };
        [0, 1, 2].map(|axis| position[axis] + f64::from(image[axis]) * bounds.size()[axis])
    }
}
