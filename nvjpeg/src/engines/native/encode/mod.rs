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
mod sequential;
mod stuffing;

use std::sync::Arc;

use abi::Picture;
use batch::{Batch, Modules};
use cuda_stream::{DeviceSlice, Stream};
use download::{Downloading, Encoding};
use file::Outline;
use sequential::Start;

use crate::coefficients::script::Coding;
use crate::engines::planes::{self, Planes, StagedPixels, Uploads};
use crate::engines::{Admission, Backend, Encoder, Platform, Prepared, Progress};
use crate::gpu::tuning::BatchLimits;
use crate::request::{Encodable, EncodeWork};
use crate::{Layout, PixelFormat, Result};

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

/// A batch for each start and coding that the pictures have, with the indices of its members.
type Batches<State> = Vec<(Vec<usize>, State)>;

enum Stage {
    Encoding { batches: Batches<Encoding>, _uploads: Uploads, _planes: Planes },
    Downloading(Batches<Downloading>),
}

/// The kernels read RGB and gray as they are. YUV first goes through the pixel stage, which gives it
/// the file's range, matrix and subsampling. So does what must be laid on a background.
fn needs_painting(work: &EncodeWork<'_>) -> bool {
    let Encodable::Pixels(pixels) = &work.input else { return false };
    let format = pixels.view().layout().format();
    format.subsampling().is_some() || format.has_alpha()
}

fn start_of(work: &EncodeWork<'_>) -> Start {
    if let Encodable::Pixels(_) = work.input { Start::Samples } else { Start::Coefficients }
}

/// The samples that the kernels read.
fn source_layout(work: &EncodeWork<'_>) -> Result<Layout> {
    let given = work.pixels()?.layout().clone();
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
        let header = work.header();
        let source = (start_of(work) == Start::Samples).then(|| source_layout(work)).transpose()?;
        let picture = Picture::new(&header, source.as_ref());
        let coding = work.options.coding(header.frame.precision);
        let outline = Outline {
            frame_header: header.write(work.options.progressive, &work.segments)?,
            script: coding.script(&header.frame),
            frame: header.frame,
            coding,
        };
        let pixels = StagedPixels::new(&self.platform, work.input.memory()?)?;
        Ok(StagedPicture { pixels, picture, outline })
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
        let mut memories = uploads.memories(works.iter().map(|work| work.input.memory()))?;
        let painted = Vec::from_iter((0..works.len()).filter(|&at| needs_painting(works[at])));
        let sources = painted.iter().map(|&at| (works[at], memories[at]));
        let planes = Planes::enqueue(&self.platform, stream, sources, source_layout)?;
        for (&at, image) in painted.iter().zip(&planes.images) {
            memories[at] = image.buffer().as_slice();
        }

        let _span = self.platform.gpu.span(stream, "encode")?;
        let mut batches = Vec::new();
        let kinds = [Start::Samples, Start::Coefficients]
            .map(|start| Coding::ALL.map(|coding| (start, coding)));
        for &kind in kinds.as_flattened() {
            let is_member = |&at: &usize| (start_of(works[at]), outlines[at].coding) == kind;
            let members = Vec::from_iter((0..works.len()).filter(is_member));
            if members.is_empty() {
                continue;
            }
            let (pictures, memories): (Vec<Picture>, Vec<DeviceSlice<'_, u8>>) =
                members.iter().map(|&at| (pictures[at], memories[at])).collect();
            let scripts = Vec::from_iter(members.iter().map(|&at| &outlines[at].script));
            #[allow(unsafe_code)]
            // SAFETY: each picture was described from the header of its work's coefficients, or from
            // its `source_layout`: that of its painting if it has one, and otherwise of its pixels.
            let batch = unsafe {
                Batch::enqueue(&self.modules, stream, kind, pictures, &scripts, &memories)
            }?;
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
