//! NumPy's arrays, which the package has made dense and of a field's type.

use numpy::{PyReadonlyArrayDyn, PyReadwriteArrayDyn, PyUntypedArrayMethods};
use pentad_core::array::{ArrayInfo, ElementType, Elements};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// An array to read.
#[derive(FromPyObject)]
pub enum Host<'py> {
    F32(PyReadonlyArrayDyn<'py, f32>),
    F64(PyReadonlyArrayDyn<'py, f64>),
    U8(PyReadonlyArrayDyn<'py, u8>),
}

/// An array to fill.
#[derive(FromPyObject)]
pub enum HostMut<'py> {
    F32(PyReadwriteArrayDyn<'py, f32>),
    F64(PyReadwriteArrayDyn<'py, f64>),
    U8(PyReadwriteArrayDyn<'py, u8>),
}

/// NumPy's name for a type.
pub fn type_name(element: ElementType) -> &'static str {
    match element {
        ElementType::U8 => "uint8",
        ElementType::F32 => "float32",
        ElementType::F64 => "float64",
    }
}

/// Raises unless an array is in C order, and has the shape and the type that are wanted.
pub fn require(
    wanted: &ArrayInfo,
    shape: &[usize],
    element: Option<ElementType>,
    is_dense: bool,
) -> PyResult<()> {
    if is_dense && shape == wanted.shape && element == Some(wanted.element) {
        return Ok(());
    }
    let ArrayInfo { name, shape, element } = wanted;
    Err(PyValueError::new_err(format!(
        "{name} must be an aligned array of {} in C order, of the shape {shape:?}",
        type_name(*element)
    )))
}

impl Host<'_> {
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::F32(array) => array.shape(),
            Self::F64(array) => array.shape(),
            Self::U8(array) => array.shape(),
        }
    }

    /// The elements, if they are in C order.
    pub fn elements(&self) -> PyResult<Elements<'_>> {
        match self {
            Self::F32(array) if array.is_c_contiguous() => Ok(Elements::F32(array.as_slice()?)),
            Self::F64(array) if array.is_c_contiguous() => Ok(Elements::F64(array.as_slice()?)),
            Self::U8(array) if array.is_c_contiguous() => Ok(Elements::U8(array.as_slice()?)),
            _ => Err(PyValueError::new_err("the array is not in C order")),
        }
    }

    /// The elements, if they are those of such an array.
    pub fn like(&self, wanted: &ArrayInfo) -> PyResult<Elements<'_>> {
        let element = match self {
            Self::F32(_) => ElementType::F32,
            Self::F64(_) => ElementType::F64,
            Self::U8(_) => ElementType::U8,
        };
        require(wanted, self.shape(), Some(element), true)?;
        self.elements()
    }
}

impl HostMut<'_> {
    /// The bytes, if they are those of such an array.
    pub fn like(&mut self, wanted: &ArrayInfo) -> PyResult<&mut [u8]> {
        fn bytes<'a, T: numpy::Element + bytemuck::Pod>(
            array: &'a mut PyReadwriteArrayDyn<'_, T>,
            element: ElementType,
            wanted: &ArrayInfo,
        ) -> PyResult<&'a mut [u8]> {
            require(wanted, array.shape(), Some(element), array.is_c_contiguous())?;
            Ok(bytemuck::cast_slice_mut(array.as_slice_mut()?))
        }
        match self {
            Self::F32(array) => bytes(array, ElementType::F32, wanted),
            Self::F64(array) => bytes(array, ElementType::F64, wanted),
            Self::U8(array) => bytes(array, ElementType::U8, wanted),
        }
    }
}
