//! The native encoder, whose kernels `encode.cu` describes.
//!
//! All of them are queued at once, those that fit Huffman tables too. The host only puts the headers
//! around the scans, and the stuffing into them.

mod abi;
mod batch;
mod download;
mod file;
mod fit;
mod picture;
mod progression;
mod script;
mod sequential;
mod stuffing;
mod tables;

use std::sync::Arc;

use abi::Picture;
use batch::{Batch, Modules};
use cuda_stream::{DeviceSlice, Stream};
use download::{Downloading, Encoding};
use file::Outline;
use script::Coding;

use crate::engines::planes::{self, Planes, StagedPixels, Uploads};
use crate::engines::{Admission, Backend, Encoder, Platform, Prepared, Progress};
use crate::gpu::tuning::BatchLimits;
use crate::request::EncodeWork;
use crate::syntax::write::frame_header;
use crate::{Layout, PixelFormat, Process, Result};

pub(crate) struct NativeEncoder {
    modules: Modules,
    platform: Arc<Platform>,
}

pub(crate) struct StagedPicture {
    pixels: StagedPixels,
    picture: Picture,
    outline: Outline,
}

pub(crate) struct Flight {
    outlines: Vec<Outline>,
    stage: Stage,
}

/// A batch for each coding that the pictures have, with the indices of its members.
type Batches<State> = Vec<(Vec<usize>, State)>;

enum Stage {
    Encoding { batches: Batches<Encoding>, _uploads: Uploads, _planes: Planes },
    Downloading(Batches<Downloading>),
}

/// The kernels read RGB and gray as they are. YUV first goes through the pixel stage, which gives it
/// the file's range, matrix and subsampling. So does what must be laid on a background.
fn needs_painting(work: &EncodeWork<'_>) -> bool {
    let format = work.pixels.view().layout().format();
    format.subsampling().is_some() || format.has_alpha()
}

/// What the kernels read.
fn source_layout(work: &EncodeWork<'_>) -> Result<Layout> {
    let given = work.pixels.view().layout().clone();
    if given.format().has_alpha() {
        Layout::new(given.width(), given.height(), PixelFormat::Rgb)
    } else if needs_painting(work) {
        planes::layout_of(work)
    } else {
        Ok(given)
    }
}

impl NativeEncoder {
    pub fn new(platform: Arc<Platform>) -> Self {
        Self { modules: Modules::new(platform.gpu.clone()), platform }
    }

    fn stage(&self, work: &EncodeWork<'_>) -> Result<StagedPicture> {
        let layout = planes::layout_of(work)?;
        let quantization = tables::quantization(work.options.quality);
        let picture = Picture::new(&layout, &source_layout(work)?, &quantization);
        let process =
            if work.options.progressive { Process::Progressive } else { Process::Baseline };
        let outline = Outline {
            frame_header: frame_header(&layout, process, &quantization, &work.segments)?,
            components: picture.components(),
            coding: Coding::of(&work.options),
        };
        Ok(StagedPicture {
            pixels: StagedPixels::new(&self.platform, &work.pixels.view())?,
            picture,
            outline,
        })
    }

    fn assemble(
        &self,
        outlines: &[Outline],
        batches: Batches<Downloading>,
    ) -> Result<Vec<Result<Vec<u8>>>> {
        let _span = self.platform.gpu.host_span("assemble");
        let mut files = Vec::from_iter(outlines.iter().map(|_| Ok(Vec::new())));
        for (members, batch) in batches {
            batch.finish(|mut coded| {
                for member in members {
                    files[member] = coded.next_file(&outlines[member]);
                }
            })?;
        }
        Ok(files)
    }
}

impl Backend for NativeEncoder {
    fn limits(&self) -> BatchLimits {
        self.platform.tuning.native_encoder()
    }

    fn warm_up(&self, _: usize) -> Result<()> {
        self.modules.load_all()?;
        self.platform.painter.warm_up()
    }
}

impl Encoder for NativeEncoder {
    type Staged = Vec<StagedPicture>;
    type Flight = Flight;

    fn prepare(&self, works: &[&EncodeWork<'_>]) -> Result<Prepared<Self::Staged, Vec<u8>>> {
        let _span = self.platform.gpu.host_span("prepare");
        let mut staged = Vec::with_capacity(works.len());
        let admit = |work: &&EncodeWork<'_>| {
            Admission::staged_unless(self.stage(work).map(|picture| staged.push(picture)))
        };
        let admissions = works.iter().map(admit).collect();
        Ok(Prepared { staged, admissions })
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
        let mut memories = uploads.memories(works.iter().map(|work| work.pixels.view()))?;
        let painted = Vec::from_iter((0..works.len()).filter(|&at| needs_painting(works[at])));
        let sources = painted.iter().map(|&at| (works[at], memories[at]));
        let planes = Planes::enqueue(&self.platform, stream, sources, source_layout)?;
        for (&at, image) in painted.iter().zip(&planes.images) {
            memories[at] = image.buffer().as_slice();
        }

        let _span = self.platform.gpu.span(stream, "encode")?;
        let mut batches = Vec::new();
        for coding in Coding::ALL {
            let is_member = |&at: &usize| outlines[at].coding == coding;
            let members = Vec::from_iter((0..works.len()).filter(is_member));
            if members.is_empty() {
                continue;
            }
            let (pictures, memories): (Vec<Picture>, Vec<DeviceSlice<'_, u8>>) =
                members.iter().map(|&at| (pictures[at], memories[at])).collect();
            #[allow(unsafe_code)]
            // SAFETY: each picture was described from its work's `source_layout`, which is that of
            // its painting if it has one, and otherwise that of its pixels.
            let batch =
                unsafe { Batch::enqueue(&self.modules, stream, coding, pictures, &memories) }?;
            batches.push((members, Encoding::follow(batch, stream)?));
        }
        let stage = Stage::Encoding { batches, _uploads: uploads, _planes: planes };
        Ok(Flight { outlines, stage })
    }

    fn finish(&self, flight: Flight, stream: &Stream) -> Result<Progress<Flight, Vec<u8>>> {
        let Flight { outlines, stage } = flight;
        match stage {
            Stage::Encoding { batches, .. } => {
                let download = |(members, batch): (_, Encoding)| {
                    Ok((members, batch.download(&self.platform.gpu, &self.modules, stream)?))
                };
                let batches = batches.into_iter().map(download).collect::<Result<_>>()?;
                Ok(Progress::Again(Flight { outlines, stage: Stage::Downloading(batches) }))
            }
            Stage::Downloading(batches) => self.assemble(&outlines, batches).map(Progress::Done),
        }
    }
}
