//! The native encoder's lane for files that are found by trying: those that are compact, or have
//! `max_bytes`. It keeps what it needs of the pixels, and makes files of that in `rounds`.

mod rounds;
mod routine;

use std::sync::Arc;

use cuda_stream::{DeviceSlice, Stream};
use rounds::{Content, Member, Rounds};
use routine::Routine;

use super::compact::{Analyses, Original};
use super::modules::Modules;
use super::{needs_painting, paint, source_layout, sources};
use crate::engines::planes::{StagedPixels, Uploads};
use crate::engines::{Backend, Encoder, Platform, Prepared, Progress};
use crate::gpu::tuning::BatchLimits;
use crate::request::{Encodable, EncodeWork, Pixels};
use crate::{DeviceImage, Error, Result};

pub(crate) struct NativeSearcher {
    modules: Arc<Modules>,
    platform: Arc<Platform>,
}

impl NativeSearcher {
    pub(super) fn new(modules: Arc<Modules>, platform: Arc<Platform>) -> Self {
        Self { modules, platform }
    }
}

/// What is kept of `work` for its later turns. Its pixels have been analysed if it is compact, and are in `memory`.
fn content_of(
    work: &EncodeWork<'_>,
    memory: DeviceSlice<'_, u8>,
    stream: &Stream,
) -> Result<Content> {
    let pixels = match &work.input {
        Encodable::Coefficients(own) => return Ok(Content::Blocks(own.clone())),
        Encodable::Pixels(_) if work.options.compact => {
            return Ok(Content::Analysed(source_layout(work)?));
        }
        Encodable::Pixels(pixels) => pixels,
    };
    let layout = source_layout(work)?;
    let kept = match pixels {
        _ if !pixels.is_on_device() && !needs_painting(work) => None,
        Pixels::Device(image) if !needs_painting(work) => Some(image.clone()),
        // On a caller's stream, borrowed pixels may change as soon as the call has returned.
        _ => {
            let mut copy = DeviceImage::zeros(stream, layout.clone().rebased())?;
            stream.copy(memory, copy.buffer_mut())?;
            Some(copy.into())
        }
    };
    Ok(Content::Samples { layout, kept })
}

impl Backend for NativeSearcher {
    fn limits(&self) -> BatchLimits {
        self.platform.tuning.native_searcher()
    }

    fn warm_up(&self, _: usize) -> Result<()> {
        self.modules.compact().map(drop)
    }
}

impl Encoder for NativeSearcher {
    type Staged = Vec<StagedPixels>;
    type Flight = Routine;

    fn prepare(&self, works: &[&EncodeWork<'_>]) -> Result<Prepared<Self::Staged, Vec<u8>>> {
        let _span = self.platform.gpu.host_span("prepare");
        Ok(Prepared::one_by_one(works, |work| {
            StagedPixels::new(&self.platform, work.input.memory()?)
        }))
    }

    fn enqueue(
        &self,
        stream: &Stream,
        parts: Vec<Self::Staged>,
        works: &[&EncodeWork<'_>],
    ) -> Result<Routine> {
        let uploads = Uploads::enqueue(&self.platform, stream, parts.into_iter().flatten())?;
        let planes = paint(&self.platform, stream, works, &uploads)?;
        let mut members = Vec::with_capacity(works.len());
        let mut originals = Vec::new();
        for (work, memory) in works.iter().zip(sources(works, &uploads, &planes)?) {
            let content = content_of(work, memory, stream)?;
            if let Content::Analysed(layout) = &content {
                let subsampling = work.options.usual_subsampling();
                originals.push(Original { layout: layout.clone(), memory, subsampling });
            }
            let (options, segments) = (work.options.clone(), work.segments.clone());
            members.push(Member { content, options, segments });
        }
        let (modules, gpu) = (self.modules.clone(), self.platform.gpu.clone());
        let analyse = || {
            let _span = gpu.span(stream, "analyse")?;
            #[allow(unsafe_code)]
            // SAFETY: there are some, and `sources` gives the memory of each `source_layout`.
            unsafe {
                Analyses::enqueue(modules.clone(), stream, &originals)
            }
        };
        let analyses = (!originals.is_empty()).then(analyse).transpose()?;
        let routine = Routine::new(stream, |turns| async move {
            let _in_use = planes;
            Rounds { modules, gpu, turns, members, uploads, analyses }.run().await
        });
        match routine.advance(stream)? {
            Progress::Again(routine) => Ok(routine),
            _ => Err(Error::internal("a search has ended without the GPU")),
        }
    }

    fn finish(&self, routine: Routine, stream: &Stream) -> Result<Progress<Routine, Vec<u8>>> {
        routine.advance(stream)
    }
}
