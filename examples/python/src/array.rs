//! Images and tensors, handed out by DLPack without a copy.

use std::sync::Arc;

use dlpark::ffi::{DLDataType, DLDevice};
use dlpark::metadata::Dynamic;
use dlpark::python::ExportRequest;
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use nvjpeg::cuda_stream::DeviceBuffer;
use nvjpeg::{Layout, PixelFormat, SampleType};
use pyo3::exceptions::{PyBufferError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::errors::exception;
use crate::fork;
use crate::marks::Marks;
use crate::memory::Memory;

#[derive(Clone, Copy)]
pub struct Dtype(pub &'static str, pub DLDataType);

impl Dtype {
    pub const U8: Self = Self("uint8", DLDataType::U8);
    pub const U16: Self = Self("uint16", DLDataType::U16);

    fn of_samples(sample_type: SampleType, is_signed: bool) -> Self {
        match (sample_type == SampleType::U16, is_signed) {
            (false, false) => Self::U8,
            (true, false) => Self::U16,
            (false, true) => Self("int8", DLDataType::I8),
            (true, true) => Self("int16", DLDataType::I16),
        }
    }
}

/// An image or a tensor, on the CPU or the GPU.
///
/// Pass it to `torch.from_dlpack`, `numpy.from_dlpack` or the like, which share its memory. The
/// elements are complete, so any stream can use them at once.
#[pyclass(frozen, module = "nvjpeg_rs")]
pub struct Array {
    memory: Arc<Memory>,
    shape: Vec<usize>,
    dtype: Dtype,
    marks: Marks,
}

impl Array {
    pub fn new(memory: Memory, shape: Vec<usize>, dtype: Dtype, marks: Marks) -> Self {
        Self { memory: Arc::new(memory), shape, dtype, marks }
    }

    /// The layout must have no padding, and no subsampled planes.
    pub fn image(mut memory: Memory, layout: Layout, is_signed: bool, marks: Marks) -> Self {
        let (height, width) = (layout.height() as usize, layout.width() as usize);
        let shape = match (layout.format(), layout.planes().len()) {
            (PixelFormat::Gray, _) => vec![height, width],
            (format, 1) => vec![height, width, format.channels()],
            (_, planes) => vec![planes, height, width],
        };
        let dtype = Dtype::of_samples(layout.sample_type(), is_signed);
        memory.image = Some(layout);
        Self::new(memory, shape, dtype, marks)
    }

    pub fn buffer(&self) -> Option<&DeviceBuffer<u8>> {
        self.memory.buffer()
    }

    fn copy(&self, py: Python<'_>, to_host: bool) -> PyResult<Self> {
        if !self.memory.is_on_host() {
            fork::require_the_gpu()?;
        }
        let memory = py.detach(|| self.memory.copy(to_host)).map_err(exception)?;
        Ok(Self::new(memory, self.shape.clone(), self.dtype, self.marks))
    }

    fn export<M: ManagedTensorBase>(&self, py: Python<'_>) -> PyResult<Managed<M>> {
        let described =
            Dynamic::compact(self.shape.clone()).initialize_as::<M>(self.memory.clone());
        let mut tensor = described.map_err(|error| PyBufferError::new_err(error.to_string()))?;
        let address = self.memory.export(py);
        tensor.set_data(address as *mut _).set_dtype(self.dtype.1).set_device(self.memory.device);
        // SAFETY: the memory holds that shape's elements without gaps, and the tensor keeps it alive.
        Ok(unsafe { tensor.finish() })
    }
}

#[pymethods]
impl Array {
    /// The lengths of the axes.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.shape)
    }

    /// The type of an element, by NumPy's and PyTorch's name for it.
    #[getter]
    fn dtype(&self) -> &'static str {
        self.dtype.0
    }

    /// `"cpu"`, or `"cuda:"` and the GPU's number.
    #[getter]
    fn device(&self) -> String {
        if self.memory.is_on_host() {
            "cpu".into()
        } else {
            format!("cuda:{}", self.memory.device.device_id)
        }
    }

    /// Whether an image's file, or any of a tensor's, was cut off; see the option `allow_truncated`.
    #[getter]
    fn is_truncated(&self) -> bool {
        self.marks.is_truncated
    }

    /// Likewise, whether it was damaged; see the option `allow_damaged`.
    #[getter]
    fn is_damaged(&self) -> bool {
        self.marks.is_damaged
    }

    /// Likewise, whether its ICC profile could not be used, so that the colours are the stored ones.
    #[getter]
    fn is_profile_ignored(&self) -> bool {
        self.marks.is_profile_ignored
    }

    /// Likewise, whether its colour space is a guess; see the option `color_space`.
    #[getter]
    fn is_color_space_guessed(&self) -> bool {
        self.marks.is_color_space_guessed
    }

    /// The ICC profile that an image's values are in, or `None` for sRGB.
    #[getter]
    fn icc_profile(&self) -> Option<&[u8]> {
        self.memory.image.as_ref()?.icc_profile()
    }

    /// The bits in use in an image's samples, or `None` for a tensor.
    #[getter]
    fn precision(&self) -> Option<u8> {
        self.memory.image.as_ref().map(Layout::precision)
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<&Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        let is_for_host = dl_device.is_some_and(|(kind, _)| kind == DLDevice::CPU.device_type.0);
        let must_move = is_for_host && !self.memory.is_on_host();
        let wants_a_copy = copy.unwrap_or(must_move);
        let copied = wants_a_copy.then(|| self.copy(py, is_for_host)).transpose()?;
        let array = copied.as_ref().unwrap_or(self);
        let request = ExportRequest::parse(stream, max_version, dl_device, None)?;
        let flags = DlpackFlags::empty();
        request.export_zero_copy(
            py,
            array.memory.device,
            flags,
            || array.export(py),
            || array.export(py),
        )
    }

    fn __dlpack_device__(&self) -> (u32, i32) {
        (self.memory.device.device_type.0, self.memory.device.device_id)
    }

    /// Without this, `numpy.asarray` would silently wrap the object itself.
    #[pyo3(signature = (dtype = None, copy = None))]
    fn __array__<'py>(
        this: Bound<'py, Self>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if !this.get().memory.is_on_host() {
            return Err(PyTypeError::new_err(
                "the array is on the GPU; ask for device='cpu', or use torch.from_dlpack",
            ));
        }
        let numpy = this.py().import("numpy")?;
        let shared = numpy.call_method1("from_dlpack", (this,))?;
        let result = numpy
            .call_method1(if copy == Some(true) { "array" } else { "asarray" }, (&shared, dtype))?;
        if copy == Some(false) && !result.is(&shared) {
            return Err(PyValueError::new_err(
                "another dtype takes a copy, which copy=False forbids",
            ));
        }
        Ok(result)
    }

    fn __repr__(&self) -> String {
        format!("<nvjpeg_rs.Array of {:?} {} on {}>", self.shape, self.dtype.0, self.device())
    }
}
