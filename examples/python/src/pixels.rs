//! Other libraries' arrays, taken in by DLPack without a copy.

use std::slice;

use bytes::Bytes;
use dlpark::AllocationDeleter;
use dlpark::ffi::{DLDataType, DLDevice, DLDeviceType};
use dlpark::python::{dlpack_device, from_dlpack};
use nvjpeg::cuda_stream::{DeviceBuffer, Stream};
use nvjpeg::{DeviceImage, EncodeInput, Layout, PixelFormat};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::codec::Codec;
use crate::errors::{exception, invalid};

/// Keeps an array's memory. It is a Python object so that the producer's deleter, which may take
/// the GIL, never runs on a codec's thread: PyO3 defers such a drop to a thread that has the GIL.
#[pyclass(frozen)]
struct Keeper(#[expect(dead_code, reason = "it is there to be dropped")] AllocationDeleter);

/// The part of a host array that a layout describes.
struct HostBytes {
    address: usize,
    len: usize,
    _keeper: Py<Keeper>,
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
    stream: Option<&Stream>,
) -> PyResult<Bound<'py, PyAny>> {
    let request = PyDict::new(array.py());
    if let Some(stream) = stream {
        request.set_item("stream", stream.as_raw() as usize)?;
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
struct Axis {
    len: usize,
    /// In elements. That of an axis with one element means nothing.
    stride: i64,
}

impl Axis {
    const SINGLE: Self = Self { len: 1, stride: 0 };

    fn steps_by(self, stride: usize) -> bool {
        self.len == 1 || self.stride == stride as i64
    }
}

pub struct Imported {
    address: usize,
    axes: Vec<Axis>,
    is_deep: bool,
    /// If it is on the GPU, the stream that the producer has made wait for its work.
    stream: Option<Stream>,
    keeper: Py<Keeper>,
}

impl Imported {
    pub fn new(array: &Bound<'_, PyAny>, codec: Option<&Codec>) -> PyResult<Self> {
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
        let imported = from_dlpack(capsule_of(array, stream.as_ref())?.as_borrowed(), None, None)?;
        let describe = || {
            let tensor = imported.validate()?;
            let strides = tensor.strides_or_compact()?;
            let axes = tensor.shape().iter().zip(&*strides);
            let axes = axes.map(|(&len, &stride)| Axis { len: len as usize, stride }).collect();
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
            return Err(invalid("an array must hold uint8 or uint16"));
        }
        let keeper = Py::new(array.py(), Keeper(imported.into_deleter()))?;
        Ok(Self { address, axes, is_deep, stream, keeper })
    }

    /// Its bytes, if it has one axis and so is no picture.
    pub fn copy_of_file(&self) -> PyResult<Option<Vec<u8>>> {
        let &[axis] = &self.axes[..] else { return Ok(None) };
        if axis.len == 0 {
            return Ok(Some(Vec::new()));
        }
        if self.is_deep || self.stream.is_some() || !axis.steps_by(1) {
            return Err(invalid("a file in an array must be contiguous uint8 on the CPU"));
        }
        // SAFETY: these are the elements of a host array, which `self` keeps.
        Ok(Some(unsafe { slice::from_raw_parts(self.address as *const u8, axis.len) }.to_vec()))
    }

    /// `precision` counts for 16-bit samples alone.
    pub fn into_pixels(
        self,
        format: Option<PixelFormat>,
        precision: u8,
    ) -> PyResult<EncodeInput<'static>> {
        let layout = self.layout(format, precision)?;
        let Self { address, keeper, .. } = self;
        let len = layout.byte_len();
        let pixels = match self.stream {
            None => EncodeInput::from_bytes(
                Bytes::from_owner(HostBytes { address, len, _keeper: keeper }),
                layout,
            ),
            Some(stream) => {
                // SAFETY: the layout ends at the array's last element, on the stream's device. The
                // producer has ordered its work on the stream, and nothing writes it while it is read.
                let buffer =
                    unsafe { DeviceBuffer::from_raw(&stream, address as *mut u8, len, keeper) };
                DeviceImage::from_buffer(buffer, layout).map(EncodeInput::from)
            }
        };
        pixels.map_err(exception)
    }

    /// The rows, the columns and the channels.
    fn picture_axes(&self, format: Option<PixelFormat>) -> PyResult<[Axis; 3]> {
        use PixelFormat::{BgrPlanar, RgbPlanar, RgbaPlanar};
        let is_planar = format.map(|format| matches!(format, RgbPlanar | BgrPlanar | RgbaPlanar));
        let are_channels = |axis: Axis| {
            format.map_or(matches!(axis.len, 1 | 3 | 4), |format| format.channels() == axis.len)
        };
        match self.axes[..] {
            [rows, columns] if are_channels(Axis::SINGLE) => Ok([rows, columns, Axis::SINGLE]),
            [rows, columns, channels] if are_channels(channels) && is_planar != Some(true) => {
                Ok([rows, columns, channels])
            }
            [channels, rows, columns] if are_channels(channels) => Ok([rows, columns, channels]),
            _ => {
                let shape = Vec::from_iter(self.axes.iter().map(|axis| axis.len));
                Err(invalid(format!(
                    "an array of the shape {shape:?} is no picture of that format: it must be (height, width), \
                     (height, width, channels) or (channels, height, width)"
                )))
            }
        }
    }

    /// It goes by the strides, so that a permuted or cropped view needs no copy.
    fn layout(&self, format: Option<PixelFormat>, precision: u8) -> PyResult<Layout> {
        use PixelFormat::*;
        let [rows, columns, channels] = self.picture_axes(format)?;
        let is_interleaved = channels.steps_by(1) && columns.steps_by(channels.len);
        let goes_forward = rows.stride >= 0 && channels.stride >= 0;
        if !(goes_forward && (is_interleaved || columns.steps_by(1))) {
            return Err(invalid(
                "the pixels of the array's rows do not follow each other: make it contiguous",
            ));
        }
        let format = match (format, channels.len, is_interleaved) {
            (_, 1, _) => Gray,
            (Some(Bgr | BgrPlanar), _, true) => Bgr,
            (Some(Bgr | BgrPlanar), _, false) => BgrPlanar,
            (Some(format @ Components(_)), ..) => {
                return Err(invalid(format!("pixels cannot be given as {format:?}")));
            }
            (_, 3, true) => Rgb,
            (_, 3, false) => RgbPlanar,
            (_, _, true) => Rgba,
            (_, _, false) => RgbaPlanar,
        };
        let [width, height] =
            [columns, rows].map(|axis| u32::try_from(axis.len).unwrap_or(u32::MAX));
        let layout = match self.is_deep {
            true => Layout::new_u16(width, height, format, precision),
            false => Layout::new(width, height, format),
        };
        let layout = layout.map_err(exception)?;
        let bytes = |axis: Axis| axis.stride as usize * layout.sample_type().size();
        let pitch = if rows.len == 1 { layout.planes()[0].row_bytes } else { bytes(rows) };
        let places = Vec::from_iter(
            (0..layout.planes().len()).map(|plane| (plane * bytes(channels), pitch)),
        );
        layout
            .with_planes(&places)
            .map_err(|error| exception(error.context("make the array contiguous")))
    }
}
