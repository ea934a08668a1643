//! nvJPEG's engines, on the public [`handle`](crate::handle) layer.

mod encode;
mod hardware;
mod phased;

use cuda_stream::{DeviceBuffer, Stream};
pub(crate) use encode::NvjpegEncoder;
pub(crate) use hardware::HardwareDecoder;
pub(crate) use phased::PhasedDecoder;

use super::Platform;
use crate::gpu::memory::zeroed_scratch;
use crate::handle::{Backend, Handle, ValidJpeg};
use crate::pixels::gpu::{Delivery, Painting};
use crate::pixels::{ALIGNMENT, Surface};
use crate::request::{DecodeWork, Source};
use crate::{Chroma, ImageViewMut, Layout, PixelFormat, Result};

fn open(platform: &Platform, backend: Backend) -> Result<Handle> {
    let device = platform.gpu.device()?;
    // Smooth chroma is left to the pixel stage, which has libjpeg-turbo's.
    Handle::with_chroma(device, backend, Chroma::Nearest)
}

fn validate(handle: &Handle, source: &Source<'_>) -> Result<ValidJpeg> {
    let validator = handle.validator().limits(source.limits.clone());
    let validator = validator.color_space(source.info.color_space());
    match &source.tables {
        Some(tables) => validator.tables(tables.as_bytes()).validate(source.jpeg.as_bytes()),
        None => validator.validate(source.jpeg.as_bytes()),
    }
}

/// What nvJPEG writes for one picture: as an image for it, and as a surface for the pixel stage.
pub(crate) struct Intermediate {
    layout: Layout,
    surface: Surface,
    bytes: usize,
}

impl Intermediate {
    /// The file's own components.
    fn planes(source: &Source<'_>) -> Result<Self> {
        let mut bytes = 0;
        let surface = Surface::of_components(source, 1, &mut bytes);
        let format = source.info.subsampling().map_or(PixelFormat::Gray, PixelFormat::Yuv);
        let places = surface.channels.iter().map(|channel| (channel.offset, channel.pitch));
        let layout = Layout::new(source.info.width(), source.info.height(), format)?;
        let layout = layout.with_planes(&Vec::from_iter(places))?;
        Ok(Self { layout, surface, bytes: bytes.next_multiple_of(ALIGNMENT) })
    }

    fn rgb(source: &Source<'_>) -> Result<Self> {
        let layout = Layout::new(source.info.width(), source.info.height(), PixelFormat::Rgb)?;
        let bytes = layout.byte_len().next_multiple_of(ALIGNMENT);
        Ok(Self { surface: Surface::of_image(&layout), layout, bytes })
    }
}

/// A batch's intermediates, one after the other in device memory.
struct Intermediates {
    pictures: Vec<Intermediate>,
    memory: DeviceBuffer<u8>,
}

impl Intermediates {
    /// Queues zeros, so that nothing shows through wherever nvJPEG may leave a sample unwritten.
    fn zeroed(stream: &Stream, pictures: Vec<Intermediate>) -> Result<Self> {
        let bytes = pictures.iter().map(|picture| picture.bytes).sum();
        Ok(Self { memory: zeroed_scratch(stream, bytes)?, pictures })
    }

    fn views(&mut self) -> Result<Vec<ImageViewMut<'_>>> {
        let mut rest = self.memory.as_mut_slice();
        let mut views = Vec::with_capacity(self.pictures.len());
        for picture in &self.pictures {
            let own;
            (own, rest) = rest.split_at(picture.bytes)?;
            views.push(ImageViewMut::from_device(own, picture.layout.clone())?);
        }
        Ok(views)
    }

    /// Queues the making of the outputs of `works`.
    fn paint(
        &self,
        platform: &Platform,
        stream: &Stream,
        works: &mut [&mut DecodeWork<'_>],
    ) -> Result<Delivery> {
        let mut paintings = Vec::with_capacity(works.len());
        let mut start = 0;
        for (Intermediate { surface, bytes, .. }, work) in self.pictures.iter().zip(works) {
            let memory = self.memory.slice(start..start + bytes)?;
            paintings.extend(work.views.iter_mut().map(|view| Painting { memory, surface, view }));
            start += bytes;
        }
        platform.painter.enqueue(stream, paintings)
    }
}
