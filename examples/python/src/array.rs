//! Images and tensors, handed out by DLPack without a copy.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dlpark::ffi::{DLDataType, DLDevice};
use dlpark::metadata::Dynamic;
use dlpark::python::ExportRequest;
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use nvjpeg::cuda_stream::{DeviceBuffer, Event};
use nvjpeg::{Layout, PixelFormat, SampleType};
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::withheld;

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

enum Owner {
    Host(#[expect(dead_code, reason = "it is there to be dropped")] Box<dyn Any + Send + Sync>),
    Device(Option<DeviceBuffer<u8>>),
}

/// Elements that nothing on the Rust side uses any more, so that consumers may also write them.
pub struct Memory {
    address: usize,
    device: DLDevice,
    was_exported: AtomicBool,
    owner: Owner,
}

impl Memory {
    pub fn on_host<T: Send + Sync + 'static>(mut elements: Vec<T>) -> Self {
        let address = elements.as_mut_ptr() as usize;
        let owner = Owner::Host(Box::new(elements));
        Self { address, device: DLDevice::CPU, was_exported: false.into(), owner }
    }

    /// It waits for the buffer's last uses, so the elements are ready on every consumer's stream.
    pub fn on_device(mut buffer: DeviceBuffer<u8>) -> nvjpeg::Result<Self> {
        buffer.as_mut_slice().pending_uses()?.iter().try_for_each(Event::wait)?;
        let address = buffer.as_raw() as usize;
        let device = DLDevice::cuda(buffer.device().ordinal() as i32);
        let owner = Owner::Device(Some(buffer));
        Ok(Self { address, device, was_exported: false.into(), owner })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Owner::Device(buffer) = &mut self.owner
            && let Some(buffer) = buffer.take()
        {
            withheld::take_back(buffer, *self.was_exported.get_mut());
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
    /// Whether an image's file, or any of a tensor's, was cut off; see the option `allow_truncated`.
    #[pyo3(get)]
    is_truncated: bool,
}

impl Array {
    pub fn new(memory: Memory, shape: Vec<usize>, dtype: Dtype, is_truncated: bool) -> Self {
        Self { memory: Arc::new(memory), shape, dtype, is_truncated }
    }

    /// The layout must have no padding, and no subsampled planes.
    pub fn image(memory: Memory, layout: &Layout, is_signed: bool, is_truncated: bool) -> Self {
        let (height, width) = (layout.height() as usize, layout.width() as usize);
        let shape = match (layout.format(), layout.planes().len()) {
            (PixelFormat::Gray, _) => vec![height, width],
            (format, 1) => vec![height, width, format.channels()],
            (_, planes) => vec![planes, height, width],
        };
        Self::new(memory, shape, Dtype::of_samples(layout.sample_type(), is_signed), is_truncated)
    }

    fn export<M: ManagedTensorBase>(&self) -> PyResult<Managed<M>> {
        let Memory { address, device, was_exported, .. } = &*self.memory;
        let described =
            Dynamic::compact(self.shape.clone()).initialize_as::<M>(self.memory.clone());
        let mut tensor = described.map_err(|error| PyBufferError::new_err(error.to_string()))?;
        tensor.set_data(*address as *mut _).set_dtype(self.dtype.1).set_device(*device);
        was_exported.store(true, Relaxed);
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
        match self.memory.owner {
            Owner::Host(_) => "cpu".into(),
            Owner::Device(..) => format!("cuda:{}", self.memory.device.device_id),
        }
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
        let request = ExportRequest::parse(stream, max_version, dl_device, copy)?;
        let (device, flags) = (self.memory.device, DlpackFlags::empty());
        request.export_zero_copy(py, device, flags, || self.export(), || self.export())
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
        let numpy = this.py().import("numpy")?;
        let shared = numpy.call_method1("from_dlpack", (this,))?;
        numpy.call_method1(if copy == Some(true) { "array" } else { "asarray" }, (shared, dtype))
    }

    fn __repr__(&self) -> String {
        format!("<nvjpeg_rs.Array of {:?} {} on {}>", self.shape, self.dtype.0, self.device())
    }
}
