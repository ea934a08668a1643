//! Encoding with libjpeg-turbo-rs.

use std::sync::Arc;

use cuda_stream::{Pending, PinnedBuffer, Stream};
use libjpeg_turbo_rs as turbo;

use crate::engines::{Admission, Backend, Encoder, Platform, Prepared, Progress};
use crate::error::{check_room, try_with_capacity};
use crate::gpu::memory;
use crate::gpu::tuning::BatchLimits;
use crate::image::Memory;
use crate::pixels::Surface;
use crate::pixels::cpu::{convert_color, render};
use crate::request::{EncodeWork, Output, Place, Space, encoding_bytes, is_encoded_from_planes};
use crate::syntax::metadata::append_with_segments;
use crate::{EncodeOptions, Error, Layout, PixelFormat, Result, Subsampling};

pub(crate) struct CpuEncoder(pub Arc<Platform>);

/// Device pixels on their way to the host, and how to encode them there.
pub(crate) struct Download {
    pixels: Pending<PinnedBuffer<u8>>,
    layout: Layout,
    options: EncodeOptions,
    segments: Vec<u8>,
}

impl CpuEncoder {
    fn encode(
        &self,
        bytes: &[u8],
        layout: &Layout,
        options: &EncodeOptions,
        segments: &[u8],
    ) -> Result<Vec<u8>> {
        let _span = self.0.gpu.host_span("cpu encode");
        check_room(encoding_bytes(layout, options))?;
        let jpeg = if options.is_deep(layout) {
            super::encode_deep::encode(bytes, layout, options)?
        } else if is_encoded_from_planes(layout, options) {
            recode(from_planes(bytes, layout, options)?, options)?
        } else {
            from_pixels(bytes, layout, options)?
        };
        if segments.is_empty() {
            return Ok(jpeg);
        }
        let mut tagged = try_with_capacity(jpeg.len() + segments.len())?;
        append_with_segments(&mut tagged, &jpeg, segments);
        Ok(tagged)
    }
}

impl Backend for CpuEncoder {
    fn limits(&self) -> BatchLimits {
        self.0.tuning.cpu()
    }
}

impl Encoder for CpuEncoder {
    type Staged = ();
    type Flight = Vec<Download>;

    fn prepare(&self, works: &[&EncodeWork<'_>]) -> Result<Prepared<(), Vec<u8>>> {
        let admit = |work: &&EncodeWork<'_>| {
            let view = work.pixels.view();
            let Memory::Host(bytes) = view.memory else { return Admission::Staged };
            let bytes = &bytes[view.layout().extent()];
            let layout = view.layout().clone().rebased();
            let jpeg = self.encode(bytes, &layout, &work.options, &work.segments);
            jpeg.map_or_else(Admission::Refused, Admission::Done)
        };
        Ok(Prepared { staged: (), admissions: works.iter().map(admit).collect() })
    }

    fn enqueue(
        &self,
        stream: &Stream,
        _: Vec<()>,
        works: &[&EncodeWork<'_>],
    ) -> Result<Self::Flight> {
        let _span = self.0.gpu.span(stream, "copy to host")?;
        let download = |work: &&EncodeWork<'_>| {
            let view = work.pixels.view();
            let Memory::Device(bytes) = view.memory else {
                return Err(Error::internal("host pixels were staged"));
            };
            let bytes = bytes.slice(view.layout().extent())?;
            Ok(Download {
                pixels: stream
                    .download_into(bytes, memory::pinned(stream.device(), bytes.len())?)?,
                layout: view.layout().clone().rebased(),
                options: work.options.clone(),
                segments: work.segments.clone(),
            })
        };
        works.iter().map(download).collect()
    }

    fn finish(
        &self,
        downloads: Self::Flight,
        _: &Stream,
    ) -> Result<Progress<Self::Flight, Vec<u8>>> {
        let encode = |Download { pixels, layout, options, segments }| {
            self.encode(&pixels.wait()?, &layout, &options, &segments)
        };
        Ok(Progress::Done(downloads.into_iter().map(encode).collect()))
    }
}

pub(super) fn sampling(subsampling: Subsampling) -> turbo::Subsampling {
    match subsampling {
        Subsampling::S444 => turbo::Subsampling::S444,
        Subsampling::S422 => turbo::Subsampling::S422,
        Subsampling::S420 => turbo::Subsampling::S420,
        Subsampling::S440 => turbo::Subsampling::S440,
        Subsampling::S411 => turbo::Subsampling::S411,
        Subsampling::S410 => turbo::Subsampling::S410,
    }
}

fn from_pixels(bytes: &[u8], layout: &Layout, options: &EncodeOptions) -> Result<Vec<u8>> {
    let converted;
    let (pixels, format) = match (layout.is_packed(), layout.format()) {
        (true, PixelFormat::Rgb) => (bytes, turbo::PixelFormat::Rgb),
        (true, PixelFormat::Bgr) => (bytes, turbo::PixelFormat::Bgr),
        (true, PixelFormat::Gray) => (bytes, turbo::PixelFormat::Grayscale),
        (_, format) => {
            let gray = format == PixelFormat::Gray;
            converted = convert_color(
                bytes,
                &Surface::on_background(layout, options.background),
                if gray { Space::Gray } else { Space::Rgb },
            )?;
            (
                &converted.samples[..],
                if gray { turbo::PixelFormat::Grayscale } else { turbo::PixelFormat::Rgb },
            )
        }
    };
    turbo::Encoder::new(pixels, layout.width() as usize, layout.height() as usize, format)
        .quality(options.quality)
        .force_baseline(true)
        .subsampling(sampling(if layout.format() == PixelFormat::Gray {
            Subsampling::S444
        } else {
            options.subsampling
        }))
        .optimize_huffman(options.optimize)
        .progressive(options.progressive)
        .encode()
        .map_err(Error::internal)
}

fn from_planes(bytes: &[u8], layout: &Layout, options: &EncodeOptions) -> Result<Vec<u8>> {
    let (width, height) = layout.size();
    let planar = Layout::new(width, height, PixelFormat::Yuv(options.subsampling))?;
    let picture = convert_color(bytes, &Surface::of_image(layout), Space::YCBCR)?;
    let image = render(picture, &Output::plain(planar, Place::NewHost))?;

    let planes = [0, 1, 2].map(|index| image.layout().planes()[index]);
    let samples = planes.map(|plane| &image.as_bytes()[plane.extent()]);
    let widths = planes.map(|plane| plane.row_bytes);
    let heights = planes.map(|plane| plane.rows);
    turbo::compress_raw(
        &samples,
        &widths,
        &heights,
        width as usize,
        height as usize,
        options.quality,
        sampling(options.subsampling),
    )
    .map_err(Error::internal)
}

/// The entry for planes writes only baseline files with the standard tables. Any other is made from
/// such a file's coefficients, which a detour through RGB would change.
fn recode(baseline: Vec<u8>, options: &EncodeOptions) -> Result<Vec<u8>> {
    if !options.fits_tables() {
        return Ok(baseline);
    }
    let coefficients = turbo::read_coefficients(&baseline).map_err(Error::internal)?;
    drop(baseline);
    let recoded = if options.progressive {
        turbo::write_coefficients_progressive(&coefficients, None)
    } else {
        turbo::write_coefficients_optimized(&coefficients)
    };
    recoded.map_err(Error::internal)
}
