//! The gpu and hybrid engines: nvJPEG's three-phase decoder, with a state for each picture.

use std::sync::Arc;

use cuda_stream::{Pending, Stream};

use super::{Intermediate, Intermediates, open, validate};
use crate::Result;
use crate::engines::{Admission, Backend, Decoder, Platform, Prepared, Progress, Target, views};
use crate::gpu::tuning::BatchLimits;
use crate::gpu::{Lazy, Pool};
use crate::handle::{self, DecodeParameters, Handle, HostDecoded, ValidJpeg};
use crate::pixels::gpu::Delivery;
use crate::request::{DecodeWork, Source};

pub(crate) struct PhasedDecoder {
    /// A state that has failed is dropped rather than put back.
    states: Pool<handle::PhasedDecoder>,
    handle: Lazy<Handle>,
    backend: handle::Backend,
    platform: Arc<Platform>,
}

pub(crate) struct Flight {
    states: Vec<Pending<(handle::PhasedDecoder, ValidJpeg)>>,
    delivery: Delivery,
    _intermediates: Intermediates,
}

impl PhasedDecoder {
    pub fn new(platform: Arc<Platform>, backend: handle::Backend) -> Self {
        Self { states: Pool::default(), handle: Lazy::default(), backend, platform }
    }

    fn handle(&self) -> Result<&Handle> {
        self.handle.get(|| open(&self.platform, self.backend))
    }

    fn new_state(&self) -> Result<handle::PhasedDecoder> {
        handle::PhasedDecoder::new(self.handle()?)
    }

    fn decode_host(&self, source: &Source<'_>) -> Result<(HostDecoded, Intermediate)> {
        let jpeg = validate(self.handle()?, source)?;
        let intermediate = Intermediate::planes(source)?;
        let parameters = DecodeParameters::new().format(intermediate.layout.format());
        let state = self.states.take(|| self.new_state())?;
        Ok((state.decode_host(jpeg, &parameters)?, intermediate))
    }
}

impl Backend for PhasedDecoder {
    fn limits(&self) -> BatchLimits {
        self.platform.tuning.phased()
    }

    fn warm_up(&self, threads: usize) -> Result<()> {
        self.states.stock(threads, || self.new_state())?;
        self.platform.painter.warm_up()
    }
}

impl Decoder for PhasedDecoder {
    type Staged = Vec<(HostDecoded, Intermediate)>;
    type Flight = Flight;

    fn prepare(&self, works: &mut [&mut DecodeWork<'_>]) -> Result<Prepared<Self::Staged, ()>> {
        let _span = self.platform.gpu.host_span("prepare");
        let mut staged = Vec::with_capacity(works.len());
        let admit = |work: &&mut DecodeWork<'_>| {
            Admission::staged_unless(self.decode_host(&work.source).map(|half| staged.push(half)))
        };
        let admissions = works.iter().map(admit).collect();
        Ok(Prepared { staged, admissions })
    }

    fn enqueue(
        &self,
        Target { stream, .. }: Target<'_>,
        parts: Vec<Self::Staged>,
        works: &mut [&mut DecodeWork<'_>],
    ) -> Result<Flight> {
        let (halves, pictures): (Vec<_>, _) = parts.into_iter().flatten().unzip();
        let mut intermediates = Intermediates::zeroed(stream, pictures)?;
        let is_hybrid = self.backend == handle::Backend::Hybrid;
        let span = self
            .platform
            .gpu
            .span(stream, if is_hybrid { "hybrid decode" } else { "gpu decode" })?;
        let mut states = Vec::with_capacity(halves.len());
        for (half, view) in halves.into_iter().zip(intermediates.views()?) {
            states.push(half.decode_device(stream, view)?);
        }
        drop(span);
        let delivery = intermediates.paint(&self.platform, stream, works)?;
        Ok(Flight { states, delivery, _intermediates: intermediates })
    }

    fn finish(
        &self,
        flight: Flight,
        _: &Stream,
        works: &mut [&mut DecodeWork<'_>],
    ) -> Result<Progress<Flight, ()>> {
        for state in flight.states {
            self.states.put(state.wait()?.0);
        }
        flight.delivery.finish(views(works))?;
        Ok(Progress::Done(vec![Ok(()); works.len()]))
    }
}
