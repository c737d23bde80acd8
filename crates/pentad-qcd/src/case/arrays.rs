//! The vectors and momenta that a case gives as arrays.

use crate::field::{MOMENTUM, VECTOR};
use crate::lattice::{Site, volume};
use crate::noise;
use pentad_core::random::Key;
use pentad_core::{Error, Result};
use pentad_io::array::Array;
use pentad_io::value::ArraySource;
use std::path::Path;

/// The most vectors of noise that a case can ask for.
pub const MOST_VECTORS: usize = 1_000_000;

/// Colour vectors on all sites.
pub enum Vectors {
    /// So many in an array.
    Given(Array, usize),
    /// So many of Gaussian noise.
    Noise(Key, usize),
}

fn open(
    source: &mut ArraySource,
    folder: &Path,
    key: &str,
    fits: impl Fn(&[usize]) -> bool,
    wanted: String,
) -> Result<Array> {
    source.make_absolute(folder);
    let array = source.open_complex(folder).map_err(|error| error.at(key))?;
    if !fits(array.shape()) {
        let message = format!(
            "the array has the shape {:?}, counting a complex number as two real ones",
            array.shape()
        );
        return Err(Error::input(message).at(key).with_remedy(format!("these links need {wanted}")));
    }
    Ok(array)
}

/// The momenta in an array.
pub fn momenta(source: &mut ArraySource, folder: &Path, [x, y, z, t]: Site) -> Result<Array> {
    let shape = [t, z, y, x, 4, MOMENTUM];
    open(
        source,
        folder,
        "qcd.force.momenta",
        |found| found == shape,
        format!("real numbers of shape {shape:?}"),
    )
}

impl Vectors {
    /// The vectors in an array, which may leave out the axis that counts them if there is one.
    pub fn open(source: &mut ArraySource, folder: &Path, key: &str, extents: Site) -> Result<Self> {
        let [x, y, z, t] = extents;
        let fits = |shape: &[usize]| {
            matches!(shape.strip_prefix(&[t, z, y, x]), Some([1..=usize::MAX, 3, 2] | [3, 2]))
        };
        let array = open(
            source,
            folder,
            key,
            fits,
            format!("complex numbers of shape [{t}, {z}, {y}, {x}, vectors, 3]"),
        )?;
        let count = array.len() / volume(extents) / VECTOR;
        Ok(Self::Given(array, count))
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        let (Self::Given(_, count) | Self::Noise(_, count)) = *self;
        count
    }

    /// The array that holds them.
    pub fn array(&self) -> Option<&Array> {
        if let Self::Given(array, _) = self { Some(array) } else { None }
    }

    /// Fills `numbers` with the vectors from `first` on at a global site. Those beyond the last stay as they are.
    pub fn read(&self, site: usize, first: usize, numbers: &mut [f64]) {
        for (index, vector) in (first..self.count()).zip(numbers.chunks_mut(VECTOR)) {
            match self {
                Self::Given(array, count) => array.read((site * count + index) * VECTOR, vector),
                Self::Noise(key, _) => noise::gaussian(key, site | index << 32, vector),
            }
        }
    }
}

/// Fails unless every number is finite in `f32`, with room for products.
pub fn check_numbers(key: &str, array: &Array) -> Result<()> {
    let mut piece = vec![0.0; 1 << 14];
    for offset in (0..array.len()).step_by(piece.len()) {
        piece.truncate(array.len() - offset);
        array.read(offset, &mut piece);
        if let Some(at) = piece.iter().position(|number| number.is_nan() || number.abs() > 1e15) {
            return Err(Error::input(format!("real number {} of the array is {:e}", offset + at, piece[at]))
                .at(key)
                .with_remedy("give finite numbers below 1e15 in magnitude"));
        }
    }
    Ok(())
}
