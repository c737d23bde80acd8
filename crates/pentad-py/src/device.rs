//! Arrays on a GPU, which come and go through DLPack.

use crate::errors::OrRaise;
use crate::host::{require, type_name};
use dlpark::ffi::{DLDataType, DLDevice, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned};
use dlpark::metadata::Dynamic;
use dlpark::python::{DlpackExporter, ExportRequest, ImportedDlpack, export_dlpack, from_dlpack};
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use pentad_core::array::{ArrayInfo, ElementType};
use pentad_core::gpu::{Buffer, Gpu};
use pyo3::exceptions::{PyBufferError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use std::sync::Arc;

/// DLPack's number for the memory of a CUDA GPU.
const CUDA: i32 = 2;

/// What the kernels ask of an array's address.
const ALIGNMENT: u64 = 16;

fn data_type(element: ElementType) -> DLDataType {
    match element {
        ElementType::U8 => DLDataType::of::<u8>(),
        ElementType::F32 => DLDataType::of::<f32>(),
        ElementType::F64 => DLDataType::of::<f64>(),
    }
}

fn buffer_error(cause: impl ToString) -> PyErr {
    PyBufferError::new_err(cause.to_string())
}

/// Another library's array, taken from a DLPack capsule.
#[pyclass(module = "pentad._native", frozen, unsendable)]
pub struct Lent {
    tensor: ImportedDlpack,
    #[pyo3(get)]
    shape: Vec<usize>,
    element: Option<ElementType>,
    device: DLDevice,
    pub address: u64,
    /// Whether it is in C order and aligned, as the kernels need.
    #[pyo3(get)]
    is_dense: bool,
}

#[pymethods]
impl Lent {
    #[new]
    fn new(capsule: &Bound<'_, PyAny>) -> PyResult<Self> {
        let tensor = from_dlpack(capsule.as_borrowed(), None, None)?;
        let view = tensor.validate().map_err(buffer_error)?;
        let address = view.data_ptr().addr() as u64 + view.byte_offset();
        let mut elements = [ElementType::U8, ElementType::F32, ElementType::F64].into_iter();
        Ok(Self {
            shape: view.shape().iter().map(|&extent| extent as usize).collect(),
            element: elements.find(|&element| view.dtype().matches(data_type(element))),
            device: view.device(),
            is_dense: view.is_compact().map_err(buffer_error)? && address.is_multiple_of(ALIGNMENT),
            address,
            tensor,
        })
    }

    /// Whether its owner forbids writing to it.
    #[getter]
    fn is_read_only(&self) -> bool {
        self.tensor.flags().contains(DlpackFlags::READ_ONLY)
    }

    /// NumPy's name for its type, if a field can have that.
    #[getter]
    fn dtype(&self) -> Option<&'static str> {
        self.element.map(type_name)
    }
}

impl Lent {
    /// Raises unless it is such an array on this GPU, and may be written if it `is_target`.
    pub fn require<'a>(
        &self,
        wanted: &ArrayInfo,
        gpu: Option<&'a Gpu>,
        is_target: bool,
    ) -> PyResult<&'a Gpu> {
        require(wanted, &self.shape, self.element, self.is_dense)?;
        if is_target && self.is_read_only() {
            return Err(PyValueError::new_err(format!("{} is read-only", wanted.name)));
        }
        // Managed memory moves to whichever GPU touches it.
        let is_there = |gpu: &&Gpu| {
            self.device.device_type == DLDeviceType::CUDAMANAGED
                || self.device == DLDevice::cuda(gpu.number() as i32)
        };
        gpu.filter(is_there)
            .ok_or_else(|| PyValueError::new_err(format!("{} is on another device", wanted.name)))
    }
}

/// A copy of a field on a GPU, for `torch.from_dlpack`, `cupy.from_dlpack` or `jax.numpy.from_dlpack`.
///
/// Its values are complete, and it outlives its simulation.
#[pyclass(module = "pentad", frozen)]
pub struct DeviceArray {
    info: ArrayInfo,
    number: i32,
    buffer: Arc<Buffer<u8>>,
}

impl DeviceArray {
    /// A new array, which `fill` completes.
    pub fn new(
        gpu: &Gpu,
        info: ArrayInfo,
        fill: impl FnOnce(&mut Buffer<u8>) -> pentad::Result<()>,
    ) -> pentad::Result<Self> {
        let mut buffer = gpu.zeroed(info.bytes() as usize)?;
        fill(&mut buffer)?;
        Ok(Self { info, number: gpu.number() as i32, buffer: Arc::new(buffer) })
    }

    fn export<M: ManagedTensorBase>(&self) -> PyResult<Managed<M>> {
        let shape = &self.info.shape[..];
        let strides: Vec<usize> = (1..=shape.len()).map(|next| shape[next..].iter().product()).collect();
        let prepared = Dynamic::new(shape, &strides[..]).prepare_as::<M>().map_err(buffer_error)?;
        let mut tensor = prepared.initialize(Arc::clone(&self.buffer));
        tensor.set_data(std::ptr::without_provenance_mut(self.buffer.address() as usize));
        tensor.set_dtype(data_type(self.info.element));
        tensor.set_device(self.device());
        // SAFETY: the description is that of the buffer, which the tensor keeps alive.
        Ok(unsafe { tensor.finish() })
    }
}

impl DlpackExporter for DeviceArray {
    fn device(&self) -> DLDevice {
        DLDevice::cuda(self.number)
    }

    fn flags(&self) -> DlpackFlags {
        DlpackFlags::empty()
    }

    /// No stream has anything to wait for.
    fn prepare_export(&self, _: Python<'_>, _: &ExportRequest<'_>) -> PyResult<()> {
        Ok(())
    }

    fn export_legacy(&self, _: Python<'_>) -> PyResult<Managed<DLManagedTensor>> {
        self.export()
    }

    fn export_versioned(&self, _: Python<'_>) -> PyResult<Managed<DLManagedTensorVersioned>> {
        self.export()
    }
}

#[pymethods]
impl DeviceArray {
    /// The extents, slowest first.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.info.shape)
    }

    /// The name of the elements' type.
    #[getter]
    fn dtype(&self) -> &'static str {
        type_name(self.info.element)
    }

    /// A copy on the host, as a NumPy array.
    fn numpy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let array = py.import("numpy")?.call_method1("empty", (self.shape(py)?, self.dtype()))?;
        let mut target = array.extract::<crate::host::HostMut<'_>>()?;
        let bytes = target.like(&self.info)?;
        py.detach(|| self.buffer.read(0, bytes)).or_raise()?;
        Ok(array.clone())
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        (CUDA, self.number)
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__(
        &self,
        py: Python<'_>,
        stream: Option<&Bound<'_, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        export_dlpack(self, py, ExportRequest::parse(stream, max_version, dl_device, copy)?)
    }

    fn __repr__(&self) -> String {
        format!("<pentad.DeviceArray {:?} of {} on cuda:{}>", self.info.shape, self.dtype(), self.number)
    }
}
