//! The first steps of both GPU encoders: pixels get to the device and, where the encoder needs
//! them, become JPEG's own planes.

use cuda_stream::{DeviceBuffer, DeviceSlice, Pending, PinnedBuffer, Stream};

use super::Platform;
use crate::gpu::memory;
use crate::image::Memory;
use crate::pixels::Surface;
use crate::pixels::gpu::{Delivery, Painting};
use crate::request::{EncodeWork, Output, Place};
use crate::{DeviceImage, Error, ImageView, Layout, PixelFormat, Result};

/// A picture's pixels, if they are on the host.
pub(crate) struct StagedPixels(Option<PinnedBuffer<u8>>);

impl StagedPixels {
    pub(super) fn new(platform: &Platform, view: &ImageView<'_>) -> Result<Self> {
        let Memory::Host(pixels) = view.memory else { return Ok(Self(None)) };
        let pixels = &pixels[view.layout().extent()];
        let mut pinned = memory::pinned(platform.gpu.device()?, pixels.len())?;
        pinned.extend_from_slice(pixels)?;
        Ok(Self(Some(pinned)))
    }
}

/// The layout of the planes of `work`.
pub(super) fn layout_of(work: &EncodeWork<'_>) -> Result<Layout> {
    let view = work.pixels.view();
    let format = match view.layout().format() {
        PixelFormat::Gray => PixelFormat::Gray,
        _ => PixelFormat::Yuv(work.options.subsampling),
    };
    Layout::new(view.layout().width(), view.layout().height(), format)
}

type Upload = (DeviceBuffer<u8>, Pending<PinnedBuffer<u8>>);

/// For each picture that is on the host, its copy on the device.
pub(crate) struct Uploads(Vec<Option<Upload>>);

impl Uploads {
    pub fn enqueue(
        platform: &Platform,
        stream: &Stream,
        staged: impl IntoIterator<Item = StagedPixels>,
    ) -> Result<Self> {
        let upload = |pinned| -> Result<_> {
            let _span = platform.gpu.span(stream, "copy to device")?;
            Ok(stream.upload(pinned)?)
        };
        let uploads = staged.into_iter().map(|pixels| pixels.0.map(upload).transpose());
        Ok(Self(uploads.collect::<Result<_>>()?))
    }

    /// The device memory of each picture's pixels, from its first sample to its last.
    pub fn memories<'a>(
        &'a self,
        views: impl IntoIterator<Item = ImageView<'a>>,
    ) -> Result<Vec<DeviceSlice<'a, u8>>> {
        let memory =
            |(view, upload): (ImageView<'a>, &'a Option<Upload>)| match (view.memory, upload) {
                (Memory::Device(pixels), _) => Ok(pixels.slice(view.layout().extent())?),
                (Memory::Host(_), Some((uploaded, _))) => Ok(uploaded.as_slice()),
                (Memory::Host(_), None) => Err(Error::internal("an upload is missing")),
            };
        views.into_iter().zip(&self.0).map(memory).collect()
    }
}

/// The planes of some pictures, with what their making needs until the stream has passed it.
pub(super) struct Planes {
    pub images: Vec<DeviceImage>,
    _delivery: Option<Box<Delivery>>,
}

impl Planes {
    /// Each work comes with its [memory](Uploads::memories). `layout` says what it becomes.
    pub fn enqueue<'a>(
        platform: &Platform,
        stream: &Stream,
        sources: impl Iterator<Item = (&'a EncodeWork<'a>, DeviceSlice<'a, u8>)>,
        layout: fn(&EncodeWork<'_>) -> Result<Layout>,
    ) -> Result<Self> {
        let mut planned = Vec::new();
        for (work, memory) in sources {
            let given = work.pixels.view().layout().clone().rebased();
            let surface = Surface::on_background(&given, work.options.background);
            planned.push((
                memory,
                surface,
                Output::plain(layout(work)?.made_from(&given), Place::NewDevice),
            ));
        }
        if planned.is_empty() {
            return Ok(Self { images: Vec::new(), _delivery: None });
        }
        let paintings = planned.iter_mut().map(|(memory, surface, output)| Painting {
            memory: *memory,
            surface,
            output,
        });
        let delivery = platform.painter.enqueue(stream, paintings.collect())?;

        let images = planned.into_iter().map(|(.., output)| match output.place {
            Place::Device(image) => Ok(image),
            _ => Err(Error::internal("the planes are not on the device")),
        });
        Ok(Self { images: images.collect::<Result<_>>()?, _delivery: Some(Box::new(delivery)) })
    }
}
