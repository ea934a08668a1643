//! Other libraries' arrays, taken in by DLPack without a copy.

use std::borrow::Cow;
use std::slice;

use bytes::Bytes;
use dlpark::AllocationDeleter;
use dlpark::ffi::{DLDataType, DLDevice, DLDeviceType};
use dlpark::python::{dlpack_device, from_dlpack};
use nvjpeg::cuda_stream::{DeviceBuffer, Stream};
use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::codec::Codec;
use crate::errors::{exception, invalid};

/// Keeps an array's memory. It is a Python object so that the producer's deleter, which may take
/// the GIL, never runs on a codec's thread: PyO3 defers such a drop to a thread that has the GIL.
#[pyclass(frozen)]
struct Keeper(#[expect(dead_code, reason = "it is there to be dropped")] AllocationDeleter);

/// A host array, from its lowest byte to its highest.
struct HostBytes {
    address: usize,
    len: usize,
    _keeper: Py<PyAny>,
}

impl AsRef<[u8]> for HostBytes {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: these bytes lie between two elements of one array, which the keeper keeps. The
        // package's contract is that nothing writes an array while a job reads it.
        unsafe { slice::from_raw_parts(self.address as *const u8, self.len) }
    }
}

/// Asks for the capsule here, since dlpark passes `max_version` even to the libraries that predate
/// it, and refuses the pinned tensors that call themselves by two kinds of device.
fn capsule_of<'py>(
    array: &Bound<'py, PyAny>,
    stream: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let request = PyDict::new(array.py());
    if let Some(stream) = stream {
        request.set_item("stream", stream)?;
    }
    let versioned = request.copy()?;
    versioned.set_item("max_version", (1, 0))?;
    match array.call_method("__dlpack__", (), Some(&versioned)) {
        Err(error) if error.is_instance_of::<PyTypeError>(array.py()) => {
            array.call_method("__dlpack__", (), Some(&request))
        }
        capsule => capsule,
    }
}

/// The GPU's number, or `None` for the host.
fn gpu_of(device: DLDevice) -> PyResult<Option<i32>> {
    match device.device_type {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => Ok(None),
        DLDeviceType::CUDA => Ok(Some(device.device_id)),
        _ => Err(invalid("an array must be on the CPU or on an NVIDIA GPU")),
    }
}

#[derive(Clone, Copy)]
pub struct Axis {
    pub len: usize,
    /// In elements. That of an axis with one element means nothing.
    pub stride: isize,
}

impl Axis {
    pub const SINGLE: Self = Self { len: 1, stride: 0 };

    pub fn steps_by(self, stride: usize) -> bool {
        self.len == 1 || self.stride == stride as isize
    }
}

/// An array's memory, from its lowest byte to its highest.
pub enum Span {
    Host(Bytes),
    /// With the stream that the producer has made wait for its work.
    Device(DeviceBuffer<u8>, Stream),
}

impl Span {
    pub fn on_host(&self, py: Python<'_>) -> PyResult<Cow<'_, [u8]>> {
        match self {
            Self::Host(bytes) => Ok(Cow::Borrowed(bytes)),
            Self::Device(buffer, stream) => {
                py.detach(|| stream.download_vec(buffer)).map(Cow::Owned).map_err(exception)
            }
        }
    }
}

pub struct Imported {
    /// That of its first element.
    pub address: usize,
    pub axes: Vec<Axis>,
    /// 1 or 2.
    pub element_bytes: usize,
    pub span: Span,
    /// Where the first element is in the span, in bytes. It is not 0 if an axis runs backwards.
    pub first: usize,
}

/// An array as its library describes it.
struct Description {
    address: usize,
    axes: Vec<Axis>,
    element_bytes: usize,
    keeper: Py<PyAny>,
}

/// DLPack's word for an import that is to wait for nothing.
const NO_STREAM: isize = -1;
const ELEMENTS: &str = "an array must hold uint8 or uint16";

impl Description {
    fn of_capsule(capsule: &Bound<'_, PyAny>, gpu: Option<i32>) -> PyResult<Self> {
        let imported = from_dlpack(capsule.as_borrowed(), None, None)?;
        let describe = || {
            let tensor = imported.validate()?;
            let strides = tensor.strides_or_compact()?;
            let axes = tensor.shape().iter().zip(&*strides);
            let axes = axes
                .map(|(&len, &stride)| Axis { len: len as usize, stride: stride as isize })
                .collect();
            let address = tensor.data_ptr() as usize + tensor.byte_offset() as usize;
            Ok((address, axes, tensor.dtype(), tensor.device()))
        };
        let (address, axes, dtype, device) =
            describe().map_err(|error: dlpark::tensor::Error| invalid(error.to_string()))?;
        if gpu_of(device)? != gpu {
            return Err(invalid("the array is not on the device that it named"));
        }
        let is_deep = dtype.matches(DLDataType::U16);
        if !is_deep && !dtype.matches(DLDataType::U8) {
            return Err(invalid(ELEMENTS));
        }
        let keeper = Py::new(capsule.py(), Keeper(imported.into_deleter()))?.into_any();
        Ok(Self { address, axes, element_bytes: 1 + usize::from(is_deep), keeper })
    }

    /// NumPy before 2.1 gives no read-only array by DLPack, such as that of a Pillow image.
    fn of_numpy(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let interface = array.getattr("__array_interface__")?;
        let own_order = if cfg!(target_endian = "little") { "<u2" } else { ">u2" };
        let element_bytes = match interface.get_item("typestr")?.extract::<String>()?.as_str() {
            "|u1" => 1,
            name if name == own_order => 2,
            _ => return Err(invalid(format!("{ELEMENTS}, in this machine's byte order"))),
        };
        let (address, _is_read_only): (usize, bool) = interface.get_item("data")?.extract()?;
        let shape: Vec<usize> = array.getattr("shape")?.extract()?;
        let strides: Vec<isize> = array.getattr("strides")?.extract()?;
        if strides.iter().any(|stride| stride % element_bytes as isize != 0) {
            return Err(invalid("the array's elements are not aligned: make it contiguous"));
        }
        let axis =
            |(len, stride): (usize, isize)| Axis { len, stride: stride / element_bytes as isize };
        let axes = shape.into_iter().zip(strides).map(axis).collect();
        Ok(Self { address, axes, element_bytes, keeper: array.clone().unbind() })
    }
}

impl Imported {
    pub fn new(array: &Bound<'_, PyAny>, codec: Option<&Codec>) -> PyResult<Self> {
        Self::open(array, codec, false)
    }

    /// If it `is_ordered`, an import that has just been made has ordered its producer's work on it too.
    pub fn open(
        array: &Bound<'_, PyAny>,
        codec: Option<&Codec>,
        is_ordered: bool,
    ) -> PyResult<Self> {
        if !array.hasattr("__dlpack__")? {
            let kind = array.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "pixels must be an array, as of NumPy or PyTorch, not {kind}"
            )));
        }
        let gpu = gpu_of(dlpack_device(array.as_borrowed())?)?;
        let stream = match (gpu, codec) {
            (None, _) => None,
            (Some(gpu), Some(codec)) => Some(codec.import_stream(array.py(), gpu)?),
            (Some(_), None) => return Err(invalid("this call cannot read an array on a GPU")),
        };

        let waiting_stream = stream
            .as_ref()
            .map(|stream| if is_ordered { NO_STREAM } else { stream.as_raw() as isize });
        let Description { address, axes, element_bytes, keeper } =
            match capsule_of(array, waiting_stream) {
                Err(error)
                    if error.is_instance_of::<PyBufferError>(array.py())
                        && gpu.is_none()
                        && array.hasattr("__array_interface__")? =>
                {
                    Description::of_numpy(array)?
                }
                capsule => Description::of_capsule(&capsule?, gpu)?,
            };
        if axes.iter().any(|axis| axis.len == 0) {
            return Ok(Self {
                address,
                axes,
                element_bytes,
                span: Span::Host(Bytes::new()),
                first: 0,
            });
        }
        let reach = |axis: &Axis| axis.stride.unsigned_abs() * (axis.len - 1) * element_bytes;
        let first: usize = axes.iter().filter(|axis| axis.stride < 0).map(reach).sum();
        let len = axes.iter().map(reach).sum::<usize>() + element_bytes;
        let lowest = address - first;
        let span = match stream {
            None => {
                Span::Host(Bytes::from_owner(HostBytes { address: lowest, len, _keeper: keeper }))
            }
            Some(stream) => {
                // SAFETY: these bytes lie between two elements of one array, on the stream's device. The
                // producer has ordered its work on the stream, and nothing writes it while it is read.
                let buffer =
                    unsafe { DeviceBuffer::from_raw(&stream, lowest as *mut u8, len, keeper) };
                Span::Device(buffer, stream)
            }
        };
        Ok(Self { address, axes, element_bytes, span, first })
    }

    /// Its bytes, if it is a file: if it has one axis, or is one row or column that begins as a JPEG
    /// does, as OpenCV gives it.
    pub fn copy_of_file(&self, py: Python<'_>) -> PyResult<Option<Vec<u8>>> {
        let has_one_axis = self.axes.len() == 1;
        let mut long_axes = self.axes.iter().filter(|axis| axis.len != 1);
        let axis = long_axes.next().copied().unwrap_or(Axis::SINGLE);
        if has_one_axis && self.element_bytes != 1 && axis.len > 0 {
            return Err(invalid("a file in an array must be uint8"));
        }
        if long_axes.next().is_some() || (self.element_bytes != 1 && !has_one_axis) {
            return Ok(None);
        }
        let bytes = self.span.on_host(py)?;
        if !axis.steps_by(1) && axis.len > 0 {
            return if has_one_axis {
                Err(invalid("a file in an array must be contiguous"))
            } else {
                Ok(None)
            };
        }
        Ok((has_one_axis || bytes.starts_with(&[0xFF, 0xD8, 0xFF])).then(|| bytes.into_owned()))
    }
}
