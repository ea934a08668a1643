//! The first step of both GPU encoders: any pixels become JPEG's own planes, in device memory.

use cuda_stream::{DeviceBuffer, Pending, PinnedBuffer, Stream};

use super::Platform;
use crate::gpu::memory;
use crate::image::Memory;
use crate::pixels::Surface;
use crate::pixels::gpu::{Delivery, Painting};
use crate::request::{EncodeWork, Output, Place};
use crate::{DeviceImage, Error, Layout, PixelFormat, Result};

/// A picture's pixels, if they are on the host.
pub(crate) struct StagedPixels(Option<PinnedBuffer<u8>>);

impl StagedPixels {
    pub(super) fn new(platform: &Platform, work: &EncodeWork<'_>) -> Result<Self> {
        let view = work.pixels.view();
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

/// The planes of each picture, with what their making needs until the stream has passed it.
pub(super) struct Planes {
    pub images: Vec<DeviceImage>,
    _uploads: Vec<Option<Upload>>,
    _delivery: Delivery,
}

impl Planes {
    pub fn enqueue(
        platform: &Platform,
        stream: &Stream,
        staged: impl IntoIterator<Item = StagedPixels>,
        works: &[&EncodeWork<'_>],
    ) -> Result<Self> {
        let upload = |pinned| -> Result<_> {
            let _span = platform.gpu.span(stream, "copy to device")?;
            Ok(stream.upload(pinned)?)
        };
        let uploads = staged.into_iter().map(|pixels| pixels.0.map(upload).transpose());
        let uploads: Vec<_> = uploads.collect::<Result<_>>()?;

        let views = Vec::from_iter(works.iter().map(|work| work.pixels.view()));
        let surface =
            |view: &crate::ImageView<'_>| Surface::of_image(&view.layout().clone().rebased());
        let surfaces = Vec::from_iter(views.iter().map(surface));
        let output = |work: &&EncodeWork<'_>| Ok(Output::plain(layout_of(work)?, Place::NewDevice));
        let mut outputs: Vec<_> = works.iter().map(output).collect::<Result<_>>()?;

        let mut paintings = Vec::with_capacity(works.len());
        for (index, output) in outputs.iter_mut().enumerate() {
            let memory = match (views[index].memory, &uploads[index]) {
                (Memory::Device(pixels), _) => pixels.slice(views[index].layout().extent())?,
                (Memory::Host(_), Some((uploaded, _))) => uploaded.as_slice(),
                (Memory::Host(_), None) => return Err(Error::internal("an upload is missing")),
            };
            paintings.push(Painting { memory, surface: &surfaces[index], output });
        }
        let delivery = platform.painter.enqueue(stream, paintings)?;

        let images = outputs.into_iter().map(|output| match output.place {
            Place::Device(image) => Ok(image),
            _ => Err(Error::internal("the planes are not on the device")),
        });
        Ok(Self { images: images.collect::<Result<_>>()?, _uploads: uploads, _delivery: delivery })
    }
}
