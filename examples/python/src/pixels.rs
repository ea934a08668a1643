//! An imported array as a picture.

use nvjpeg::{DeviceImage, EncodeInput, HostImage, Layout, PixelFormat};
use pyo3::prelude::*;

use crate::errors::{exception, invalid};
use crate::imported::{Axis, Imported, Span};
use crate::memory;

/// An array that repeats its elements may claim any size, and is written out only up to this.
const MOST_REPEATED_BYTES: usize = 1 << 30;

/// How an array is to be read.
#[derive(Clone, Copy)]
pub struct Reading {
    pub format: Option<PixelFormat>,
    /// The caller's word on 16-bit samples.
    pub precision: Option<u8>,
    /// What holds without that, unless the codec has made the array itself.
    pub usual_precision: u8,
    /// Whether the samples will be scaled by their precision, so that a wrong one must not be assumed.
    pub is_scaled: bool,
    /// Whether the array may change as soon as it has been handed over.
    pub must_copy: bool,
}

/// An array's rows, columns and channels.
#[derive(Clone, Copy)]
struct PictureAxes {
    rows: Axis,
    columns: Axis,
    channels: Axis,
}

impl PictureAxes {
    fn of(axes: &[Axis], format: Option<PixelFormat>) -> PyResult<Self> {
        use PixelFormat::{BgrPlanar, RgbPlanar, RgbaPlanar};
        let is_planar = format.map(|format| matches!(format, RgbPlanar | BgrPlanar | RgbaPlanar));
        let are_channels = |axis: Axis| {
            format.map_or(matches!(axis.len, 1 | 3 | 4), |format| format.channels() == axis.len)
        };
        match *axes {
            [rows, columns] if are_channels(Axis::SINGLE) => {
                Ok(Self { rows, columns, channels: Axis::SINGLE })
            }
            [rows, columns, channels] if are_channels(channels) && is_planar != Some(true) => {
                Ok(Self { rows, columns, channels })
            }
            [channels, rows, columns] if are_channels(channels) => {
                Ok(Self { rows, columns, channels })
            }
            _ => {
                let shape = Vec::from_iter(axes.iter().map(|axis| axis.len));
                Err(invalid(format!(
                    "an array of the shape {shape:?} is no picture of that format: it must be (height, width), \
                     (height, width, channels) or (channels, height, width)"
                )))
            }
        }
    }

    fn is_interleaved(self) -> bool {
        self.channels.steps_by(1) && self.columns.steps_by(self.channels.len)
    }

    /// The format of its pixels, if they were interleaved.
    fn format(self, stated: Option<PixelFormat>) -> PyResult<PixelFormat> {
        use PixelFormat::*;
        match (stated, self.channels.len) {
            (_, 1) => Ok(Gray),
            (Some(format @ Components(_)), _) => {
                Err(invalid(format!("pixels cannot be given as {format:?}")))
            }
            (Some(BgrPlanar), _) => Ok(Bgr),
            (Some(format @ (Bgr | Bgra | Rgbx | Bgrx)), _) => Ok(format),
            (_, 3) => Ok(Rgb),
            _ => Ok(Rgba),
        }
    }

    /// The same pixels' format, if each channel is a plane and there is a format for that.
    fn planar(self, interleaved: PixelFormat) -> Option<PixelFormat> {
        match interleaved {
            _ if self.is_interleaved() || !self.columns.steps_by(1) => None,
            PixelFormat::Rgb => Some(PixelFormat::RgbPlanar),
            PixelFormat::Bgr => Some(PixelFormat::BgrPlanar),
            PixelFormat::Rgba => Some(PixelFormat::RgbaPlanar),
            _ => None,
        }
    }

    /// `packed` with the array's strides, if a layout can have those.
    fn in_place(self, packed: &Layout) -> Option<Layout> {
        let bytes =
            |axis: Axis| Some(usize::try_from(axis.stride).ok()? * packed.sample_type().size());
        let planes = packed.planes();
        let pitch = if self.rows.len == 1 { planes[0].row_bytes } else { bytes(self.rows)? };
        let plane_step = if planes.len() == 1 {
            self.is_interleaved().then_some(0)?
        } else {
            bytes(self.channels)?
        };
        let places = Vec::from_iter((0..planes.len()).map(|plane| (plane * plane_step, pitch)));
        packed.clone().with_planes(&places).ok()
    }
}

impl Imported {
    /// It goes by the strides, so that a permuted or cropped view needs no copy.
    pub fn into_pixels(self, py: Python<'_>, reading: Reading) -> PyResult<EncodeInput<'static>> {
        let axes = PictureAxes::of(&self.axes, reading.format)?;
        let origin = memory::image_at(py, self.address)
            .filter(|image| image.sample_type().size() == self.element_bytes);
        let known_precision = reading.precision.or(origin.as_ref().map(Layout::precision));
        let interleaved = axes.format(reading.format)?;
        let format = axes.planar(interleaved).unwrap_or(interleaved);
        let [width, height] =
            [axes.columns, axes.rows].map(|axis| u32::try_from(axis.len).unwrap_or(u32::MAX));
        let packed = match self.element_bytes {
            1 => Layout::new(width, height, format),
            _ => Layout::new_u16(
                width,
                height,
                format,
                known_precision.unwrap_or(reading.usual_precision),
            ),
        };
        let packed = origin.iter().fold(packed.map_err(exception)?, Layout::made_from);

        if self.element_bytes == 2 && known_precision.is_none() && reading.is_scaled {
            let image = self.gather(py, axes, packed)?;
            refuse_open_precision(&image)?;
            return Ok(image.into());
        }
        let Some(layout) = axes.in_place(&packed) else {
            return Ok(self.gather(py, axes, packed)?.into());
        };
        let pixels = match self.span {
            Span::Host(_) if reading.must_copy => Ok(self.gather(py, axes, packed)?.into()),
            Span::Host(bytes) => EncodeInput::from_bytes(bytes, layout),
            Span::Device(buffer, stream) if reading.must_copy => py.detach(|| {
                let mut copy = DeviceImage::zeros(&stream, layout)?;
                stream.copy(&buffer, copy.buffer_mut())?;
                // The producer's next write does not wait for this stream.
                stream.record()?.wait()?;
                Ok(copy.into())
            }),
            Span::Device(buffer, _) => {
                DeviceImage::from_buffer(buffer, layout).map(EncodeInput::from)
            }
        };
        pixels.map_err(exception)
    }

    /// A copy on the host, in the `packed` layout.
    fn gather(&self, py: Python<'_>, axes: PictureAxes, packed: Layout) -> PyResult<HostImage> {
        let source = self.span.on_host(py)?;
        if packed.byte_len() > source.len().max(MOST_REPEATED_BYTES) {
            return Err(invalid("the array repeats its elements, and is too large to write out"));
        }
        let PictureAxes { rows, columns, channels } = axes;
        let size = self.element_bytes;
        // The outer two axes, and the inner one or else a run of elements that follow each other.
        let (order, run) = match packed.planes().len() {
            1 if axes.is_interleaved() => {
                ([rows, Axis::SINGLE, Axis::SINGLE], columns.len * channels.len)
            }
            1 => ([rows, columns, channels], 1),
            _ => ([channels, rows, Axis::SINGLE], columns.len),
        };
        let mut image = HostImage::zeros(packed).map_err(exception)?;
        let mut runs = image.as_bytes_mut().chunks_exact_mut(run * size);
        let offsets = |axis: Axis| {
            (0..axis.len as isize).map(move |index| index * axis.stride * size as isize)
        };
        for outer in offsets(order[0]) {
            for middle in offsets(order[1]) {
                for (inner, to) in offsets(order[2]).zip(&mut runs) {
                    let from = self.first.wrapping_add_signed(outer + middle + inner);
                    match to {
                        // A call for each byte would take ten times as long.
                        [byte] => *byte = source[from],
                        _ => to.copy_from_slice(&source[from..][..to.len()]),
                    }
                }
            }
        }
        Ok(image)
    }
}

/// Nothing in an array tells 12-bit samples from very dark ones of 16 bits.
pub fn refuse_open_precision(image: &HostImage) -> PyResult<()> {
    let brightest = image.as_u16().and_then(|samples| samples.iter().max());
    if brightest.is_some_and(|sample| (1..4096).contains(sample)) {
        return Err(invalid(
            "a uint16 array uses only 12 bits or fewer; say precision=12, or precision=16 if it is that dark",
        ));
    }
    Ok(())
}
