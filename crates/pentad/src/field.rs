//! A field, copied out of a simulation.

use pentad_core::array::{ArrayInfo, ElementType, Elements};
use pentad_core::solver::Component;
use pentad_core::{Error, Result};

/// A copy of a field in the case's units, as in `final/`: C order, x fastest, components last.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    shape: Vec<usize>,
    data: FieldData,
}

/// The values of a [`Field`], in the type that the simulation holds them in.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum FieldData {
    /// Labels, such as which cells are solid.
    U8(Vec<u8>),
    /// Real numbers of 32 bits.
    F32(Vec<f32>),
    /// Real numbers of 64 bits.
    F64(Vec<f64>),
}

impl Field {
    pub(crate) fn read(solver: &mut dyn Component, info: ArrayInfo) -> Result<Self> {
        let mut data = match info.element {
            ElementType::U8 => FieldData::U8(zeros(&info)?),
            ElementType::F32 => FieldData::F32(zeros(&info)?),
            ElementType::F64 => FieldData::F64(zeros(&info)?),
        };
        let bytes: &mut [u8] = match &mut data {
            FieldData::U8(values) => values,
            FieldData::F32(values) => bytemuck::cast_slice_mut(values),
            FieldData::F64(values) => bytemuck::cast_slice_mut(values),
        };
        fill(solver, &info, bytes)?;
        Ok(Self { shape: info.shape, data })
    }

    /// The extents, slowest first: `(nz, ny, nx)` or `(ny, nx)`, then any components.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The values.
    pub fn data(&self) -> &FieldData {
        &self.data
    }

    /// The values, without a copy.
    pub fn into_data(self) -> FieldData {
        self.data
    }

    /// The values as `f64`, whatever the simulation's precision.
    pub fn to_f64(&self) -> Vec<f64> {
        match &self.data {
            FieldData::U8(values) => values.iter().map(|&value| value.into()).collect(),
            FieldData::F32(values) => values.iter().map(|&value| value.into()).collect(),
            FieldData::F64(values) => values.clone(),
        }
    }
}

/// Copies a field into bytes of its size.
pub fn fill(solver: &mut dyn Component, info: &ArrayInfo, bytes: &mut [u8]) -> Result<()> {
    solver.read(&info.name, &mut |offset, piece: Elements<'_>| {
        let piece = piece.bytes();
        bytes[offset as usize * info.element.bytes()..][..piece.len()].copy_from_slice(piece);
        Ok(())
    })
}

fn zeros<T: bytemuck::Zeroable>(info: &ArrayInfo) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(info.elements() as usize).map_err(|()| {
        let size = pentad_core::report::binary_size(info.bytes());
        Error::failure(format!("there is no memory for a copy of {}, which takes {size}", info.name))
    })
}
