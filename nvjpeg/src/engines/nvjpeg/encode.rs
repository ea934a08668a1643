//! nvJPEG's encoder, with a state for each picture.

use std::sync::Arc;

use cuda_stream::{Pending, Stream};

use super::open;
use crate::Result;
use crate::engines::planes::{Planes, StagedPixels, Uploads, layout_of};
use crate::engines::{Backend, Encoder, Platform, Prepared, Progress};
use crate::gpu::tuning::BatchLimits;
use crate::gpu::{Lazy, Pool};
use crate::handle::{self, Handle};
use crate::request::EncodeWork;

pub(crate) struct NvjpegEncoder {
    states: Pool<handle::Encoder>,
    handle: Lazy<Handle>,
    platform: Arc<Platform>,
}

pub(crate) struct Flight {
    states: Vec<Pending<handle::Encoder>>,
    _uploads: Uploads,
    _planes: Planes,
}

impl NvjpegEncoder {
    pub fn new(platform: Arc<Platform>) -> Self {
        Self { states: Pool::default(), handle: Lazy::default(), platform }
    }

    fn handle(&self) -> Result<&Handle> {
        self.handle.get(|| open(&self.platform, handle::Backend::Default))
    }

    fn new_state(&self) -> Result<handle::Encoder> {
        handle::Encoder::new(self.handle()?)
    }
}

impl Backend for NvjpegEncoder {
    fn limits(&self) -> BatchLimits {
        self.platform.tuning.nvjpeg_encoder()
    }

    fn warm_up(&self, threads: usize) -> Result<()> {
        self.states.stock(threads.min(self.limits().in_flight), || self.new_state())?;
        self.platform.painter.warm_up()
    }
}

impl Encoder for NvjpegEncoder {
    type Staged = Vec<StagedPixels>;
    type Flight = Flight;

    fn prepare(&self, works: &[&EncodeWork<'_>]) -> Result<Prepared<Self::Staged, Vec<u8>>> {
        self.handle()?;
        Ok(Prepared::one_by_one(works, |work| {
            StagedPixels::new(&self.platform, work.input.memory()?)
        }))
    }

    /// nvJPEG is given planes, so that both encoders take every format and make libjpeg's chroma.
    fn enqueue(
        &self,
        stream: &Stream,
        parts: Vec<Self::Staged>,
        works: &[&EncodeWork<'_>],
    ) -> Result<Flight> {
        let uploads = Uploads::enqueue(&self.platform, stream, parts.into_iter().flatten())?;
        let sources = works
            .iter()
            .copied()
            .zip(uploads.memories(works.iter().map(|work| work.input.memory()))?);
        let planes = Planes::enqueue(&self.platform, stream, sources, layout_of)?;
        let _span = self.platform.gpu.span(stream, "encode")?;
        let mut states = Vec::with_capacity(works.len());
        for (image, work) in planes.images.iter().zip(works) {
            let state = self.states.take(|| self.new_state())?;
            match state.encode(stream, image, &work.options) {
                Ok(encoding) => states.push(encoding),
                Err(refused) => {
                    let error = refused.error().clone();
                    if error.kind().is_bad_input() {
                        self.states.put(refused.recover()?);
                    }
                    return Err(error);
                }
            }
        }
        Ok(Flight { states, _uploads: uploads, _planes: planes })
    }

    fn finish(&self, flight: Flight, _: &Stream) -> Result<Progress<Flight, Vec<u8>>> {
        let retrieve = |encoding: Pending<handle::Encoder>| {
            let mut state = encoding.wait()?;
            let jpeg = state.retrieve()?;
            self.states.put(state);
            Ok(jpeg)
        };
        Ok(Progress::Done(flight.states.into_iter().map(retrieve).collect()))
    }
}
