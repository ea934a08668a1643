//! The native encoder, whose kernels `encode.cu` describes.
//!
//! All of them are queued at once, those that fit Huffman tables too. The host only puts the headers
//! around the scans. A file that is found by trying takes more turns; see
//! `search`.

mod abi;
mod batch;
mod compact;
mod depth;
mod download;
mod file;
mod files;
mod fit;
mod frames;
mod modules;
mod picture;
mod progression;
mod room;
mod search;
mod sequential;
mod stuffing;
mod trials;

use std::sync::Arc;

use abi::Picture;
use cuda_stream::{DeviceSlice, Stream};
use download::{Downloading, Encoding};
use file::Outline;
use files::{Described, Files};
pub use frames::{CapturedEncoder, FrameEncoder};
use modules::Modules;
pub(crate) use search::NativeSearcher;
use sequential::Start;

use crate::engines::planes::{self, Planes, StagedPixels, Uploads};
use crate::engines::{Backend, Encoder, Platform, Prepared, Progress};
use crate::gpu::tuning::BatchLimits;
use crate::request::{Encodable, EncodeWork};
use crate::{Layout, PixelFormat, Result};

#[derive(Clone)]
pub(crate) struct NativeEncoder {
    modules: Arc<Modules>,
    platform: Arc<Platform>,
}

pub(crate) struct StagedPicture {
    pixels: StagedPixels,
    picture: Picture,
    outline: Outline,
}

pub(crate) struct Flight(Stage);

enum Stage {
    Encoding { files: Files<Encoding>, _uploads: Uploads, _planes: Planes },
    Downloading(Files<Downloading>),
}

/// The kernels read RGB and gray as they are. YUV first goes through the pixel stage, which gives it
/// the file's range, matrix and subsampling. So does what must be laid on a background. A compact file is
/// always made from RGB or gray.
fn needs_painting(work: &EncodeWork<'_>) -> bool {
    let Encodable::Pixels(pixels) = &work.input else { return false };
    let format = pixels.view().layout().format();
    format.subsampling().is_some() || format.has_alpha()
}

fn start_of(work: &EncodeWork<'_>) -> Start {
    match &work.input {
        Encodable::Pixels(pixels) if work.options.is_deep(pixels.view().layout()) => {
            Start::DeepSamples
        }
        Encodable::Pixels(_) => Start::Samples,
        Encodable::Coefficients(_) => Start::Coefficients,
    }
}

/// The samples that the kernels read.
fn source_layout(work: &EncodeWork<'_>) -> Result<Layout> {
    let given = work.pixels()?.layout().clone();
    if given.format().has_alpha() || (work.options.compact && needs_painting(work)) {
        Layout::new(given.width(), given.height(), PixelFormat::Rgb)
    } else if needs_painting(work) {
        planes::layout_of(work)
    } else {
        Ok(given)
    }
}

/// Paints those of `works` that need it.
fn paint(
    platform: &Platform,
    stream: &Stream,
    works: &[&EncodeWork<'_>],
    uploads: &Uploads,
) -> Result<Planes> {
    let memories = uploads.memories(works.iter().map(|work| work.input.memory()))?;
    let painted = works.iter().copied().zip(memories).filter(|(work, _)| needs_painting(work));
    Planes::enqueue(platform, stream, painted, source_layout)
}

/// The memory that the kernels read, for each of `works`.
fn sources<'a>(
    works: &[&'a EncodeWork<'_>],
    uploads: &'a Uploads,
    planes: &'a Planes,
) -> Result<Vec<DeviceSlice<'a, u8>>> {
    let mut memories = uploads.memories(works.iter().map(|work| work.input.memory()))?;
    let painted = memories.iter_mut().zip(works).filter(|(_, work)| needs_painting(work));
    for ((memory, _), image) in painted.zip(&planes.images) {
        *memory = image.buffer().as_slice();
    }
    Ok(memories)
}

impl NativeEncoder {
    pub fn new(platform: Arc<Platform>) -> Self {
        Self { modules: Arc::new(Modules::new(platform.gpu.clone())), platform }
    }

    /// The engine for files that are found by trying, with the same kernels.
    pub fn searcher(&self) -> NativeSearcher {
        NativeSearcher::new(self.modules.clone(), self.platform.clone())
    }

    fn stage(&self, work: &EncodeWork<'_>) -> Result<StagedPicture> {
        let header = work.header();
        let picture = match &work.input {
            _ if start_of(work) == Start::DeepSamples => {
                Picture::of_deep_samples(&header, &source_layout(work)?)
            }
            Encodable::Pixels(_) => Picture::of_samples(&header, &source_layout(work)?),
            Encodable::Coefficients(own) => Picture::of_blocks(&header.frame, own.turn.as_deref()),
        };
        let outline = Outline {
            place: work.place.clone(),
            ..Outline::usual(&header, &work.options, &work.segments)?
        };
        let pixels = StagedPixels::new(&self.platform, work.input.memory()?)?;
        Ok(StagedPicture { pixels, picture, outline })
    }
}

impl Backend for NativeEncoder {
    fn limits(&self) -> BatchLimits {
        self.platform.tuning.native_encoder()
    }

    fn warm_up(&self, _: usize) -> Result<()> {
        self.modules.load_usual()?;
        self.platform.painter.warm_up()
    }
}

impl Encoder for NativeEncoder {
    type Staged = Vec<StagedPicture>;
    type Flight = Flight;

    fn prepare(&self, works: &[&EncodeWork<'_>]) -> Result<Prepared<Self::Staged, Vec<u8>>> {
        let _span = self.platform.gpu.host_span("prepare");
        Ok(Prepared::one_by_one(works, |work| self.stage(work)))
    }

    fn enqueue(
        &self,
        stream: &Stream,
        parts: Vec<Self::Staged>,
        works: &[&EncodeWork<'_>],
    ) -> Result<Flight> {
        let staged = parts.into_iter().flatten();
        let (pixels, pictures, outlines): (Vec<_>, Vec<_>, Vec<_>) =
            staged.map(|staged| (staged.pixels, staged.picture, staged.outline)).collect();
        let uploads = Uploads::enqueue(&self.platform, stream, pixels)?;
        let planes = paint(&self.platform, stream, works, &uploads)?;
        let memories = sources(works, &uploads, &planes)?;

        let _span = self.platform.gpu.span(stream, "encode")?;
        let describe =
            |(at, memory)| Described { start: start_of(works[at]), picture: pictures[at], memory };
        let described = Vec::from_iter(memories.into_iter().enumerate().map(describe));
        #[allow(unsafe_code)]
        // SAFETY: each picture was described from the header of its outline, and from its work's
        // coefficients or its `source_layout`: that of its painting if it has one, and otherwise of its pixels.
        // The route leaves other files with restart markers to the CPU.
        let files = unsafe { Files::enqueue(&self.modules, stream, &described, outlines, None) }?;
        Ok(Flight(Stage::Encoding { files, _uploads: uploads, _planes: planes }))
    }

    fn finish(&self, flight: Flight, stream: &Stream) -> Result<Progress<Flight, Vec<u8>>> {
        let gpu = &self.platform.gpu;
        Ok(match flight.0 {
            Stage::Encoding { files, .. } => Progress::Again(Flight(Stage::Downloading(
                files.measure()?.download(gpu, &self.modules, stream)?,
            ))),
            Stage::Downloading(files) => Progress::Done(files.assemble(gpu, stream, |_| true)?),
        })
    }
}
