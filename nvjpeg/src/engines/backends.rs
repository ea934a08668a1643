//! Every lane's decoder or encoder behind one interface, which tests replace with a model.

use std::any::Any;
use std::sync::Arc;

use cuda_stream::{Event, Stream};

use super::cpu::{CpuDecoder, CpuEncoder};
use super::native::{NativeDecoder, NativeEncoder, Repainter, Unpacking};
use super::nvjpeg::{HardwareDecoder, NvjpegEncoder, PhasedDecoder};
use super::{Backend, Decoder, Encoder, Lane, Platform, Prepared, Progress, Target};
use crate::gpu::tuning::BatchLimits;
use crate::gpu::{EventPoll, Gpu, LentStream};
use crate::request::{DecodeWork, EncodeWork, Work};
use crate::{Error, Result, handle};

/// What a backend has staged or has in flight. It goes back only to that backend.
pub(crate) type Opaque = Box<dyn Any + Send>;
/// An encode's file. That of a decode is empty, as its outputs are filled in place.
pub(crate) type Product = Vec<u8>;
pub(crate) type Works<'w, 'a> = [&'w mut Work<'a>];

/// The methods are those of [`Decoder`].
pub(crate) trait Engines: Send + Sync {
    fn limits(&self, lane: Lane) -> BatchLimits;
    fn group(&self, lane: Lane, work: &Work<'_>) -> u32;
    fn prepare(&self, lane: Lane, works: &mut Works<'_, '_>) -> Result<Prepared<Opaque, Product>>;

    /// On the caller's stream if there is one, and otherwise on one for this batch alone.
    /// [`Target`] explains `is_early`.
    fn enqueue(
        &self,
        lane: Lane,
        callers_stream: Option<&Stream>,
        is_early: bool,
        parts: Vec<Opaque>,
        works: &mut Works<'_, '_>,
    ) -> Result<Box<dyn Flight>>;
}

/// A batch that has been enqueued. It may be dropped at any time.
pub(crate) trait Flight: Send {
    /// Whether its stream has done it, or has failed.
    fn has_passed(&self, poll: &mut EventPoll) -> bool;
    fn finish(
        self: Box<Self>,
        works: &mut Works<'_, '_>,
    ) -> Result<Progress<Box<dyn Flight>, Product>>;
}

/// A [`Decoder`] or an [`Encoder`], without its types.
trait Codes: Send + Sync {
    fn backend(&self) -> &dyn Backend;
    fn group(&self, work: &Work<'_>) -> u32;
    fn prepare(&self, works: &mut Works<'_, '_>) -> Result<Prepared<Opaque, Product>>;
    fn enqueue(
        &self,
        target: Target<'_>,
        parts: Vec<Opaque>,
        works: &mut Works<'_, '_>,
    ) -> Result<Opaque>;
    fn finish(
        &self,
        flight: Opaque,
        stream: &Stream,
        works: &mut Works<'_, '_>,
    ) -> Result<Progress<Opaque, Product>>;
}

fn hide<T: Send + 'static>(value: T) -> Opaque {
    Box::new(value)
}

fn reveal<T: 'static>(opaque: Opaque) -> Result<T> {
    let known = opaque.downcast().map_err(|_| Error::internal("a batch went to another engine"))?;
    Ok(*known)
}

fn reveal_all<T: 'static>(parts: Vec<Opaque>) -> Result<Vec<T>> {
    parts.into_iter().map(reveal).collect()
}

fn decodes<'w, 'a>(works: &'w mut Works<'_, 'a>) -> Vec<&'w mut DecodeWork<'a>> {
    works.iter_mut().filter_map(|work| work.as_decode()).collect()
}

fn encodes<'w, 'a>(works: &'w Works<'_, 'a>) -> Vec<&'w EncodeWork<'a>> {
    works.iter().filter_map(|work| work.as_encode()).collect()
}

struct Decoding<D>(D);

impl<D: Decoder> Codes for Decoding<D> {
    fn backend(&self) -> &dyn Backend {
        &self.0
    }

    fn group(&self, work: &Work<'_>) -> u32 {
        if let Work::Decode(work) = work { self.0.group(work) } else { 0 }
    }

    fn prepare(&self, works: &mut Works<'_, '_>) -> Result<Prepared<Opaque, Product>> {
        Ok(self.0.prepare(&mut decodes(works))?.map(hide, |()| Product::new()))
    }

    fn enqueue(
        &self,
        target: Target<'_>,
        parts: Vec<Opaque>,
        works: &mut Works<'_, '_>,
    ) -> Result<Opaque> {
        self.0.enqueue(target, reveal_all(parts)?, &mut decodes(works)).map(hide)
    }

    fn finish(
        &self,
        flight: Opaque,
        stream: &Stream,
        works: &mut Works<'_, '_>,
    ) -> Result<Progress<Opaque, Product>> {
        let progress = self.0.finish(reveal(flight)?, stream, &mut decodes(works))?;
        Ok(progress.map(hide, |()| Product::new()))
    }
}

struct Encoding<E>(E);

impl<E: Encoder> Codes for Encoding<E> {
    fn backend(&self) -> &dyn Backend {
        &self.0
    }

    fn group(&self, _: &Work<'_>) -> u32 {
        0
    }

    fn prepare(&self, works: &mut Works<'_, '_>) -> Result<Prepared<Opaque, Product>> {
        Ok(self.0.prepare(&encodes(works))?.map(hide, |file| file))
    }

    fn enqueue(
        &self,
        target: Target<'_>,
        parts: Vec<Opaque>,
        works: &mut Works<'_, '_>,
    ) -> Result<Opaque> {
        self.0.enqueue(target.stream, reveal_all(parts)?, &encodes(works)).map(hide)
    }

    fn finish(
        &self,
        flight: Opaque,
        stream: &Stream,
        _: &mut Works<'_, '_>,
    ) -> Result<Progress<Opaque, Product>> {
        Ok(self.0.finish(reveal(flight)?, stream)?.map(hide, |file| file))
    }
}

pub(crate) struct Backends {
    /// In the order of [`Lane::ALL`].
    lanes: [Arc<dyn Codes>; Lane::ALL.len()],
    gpu: Arc<Gpu>,
}

impl Backends {
    pub fn new(platform: &Arc<Platform>) -> Self {
        let gpu = platform.gpu.clone();
        let platform = || platform.clone();
        let native = NativeDecoder::new(platform(), Unpacking::InPieces);
        let native = |unpacking| Arc::new(Decoding(native.with_unpacking(unpacking)));
        let encoder = NativeEncoder::new(platform());
        let phased = |backend| Arc::new(Decoding(PhasedDecoder::new(platform(), backend)));
        let lanes = Lane::ALL.map(|lane| -> Arc<dyn Codes> {
            match lane {
                Lane::Native => native(Unpacking::InPieces),
                Lane::NativeProgressive => native(Unpacking::InChains),
                Lane::NativeFromHost => native(Unpacking::OnHost),
                Lane::NativePixels => Arc::new(Decoding(Repainter(platform()))),
                Lane::Hardware => Arc::new(Decoding(HardwareDecoder::new(platform()))),
                Lane::Gpu => phased(handle::Backend::GpuHybrid),
                Lane::Hybrid => phased(handle::Backend::Hybrid),
                Lane::Cpu => Arc::new(Decoding(CpuDecoder(platform()))),
                Lane::NativeEncoder => Arc::new(Encoding(encoder.clone())),
                Lane::NativeSearcher => Arc::new(Encoding(encoder.searcher())),
                Lane::NvjpegEncoder => Arc::new(Encoding(NvjpegEncoder::new(platform()))),
                Lane::CpuEncoder => Arc::new(Encoding(CpuEncoder(platform()))),
            }
        });
        Self { lanes, gpu }
    }

    pub fn of(&self, lane: Lane) -> &dyn Backend {
        self.lanes[lane as usize].backend()
    }
}

impl Engines for Backends {
    fn limits(&self, lane: Lane) -> BatchLimits {
        self.of(lane).limits()
    }

    fn group(&self, lane: Lane, work: &Work<'_>) -> u32 {
        self.lanes[lane as usize].group(work)
    }

    fn prepare(&self, lane: Lane, works: &mut Works<'_, '_>) -> Result<Prepared<Opaque, Product>> {
        self.lanes[lane as usize].prepare(works)
    }

    fn enqueue(
        &self,
        lane: Lane,
        callers_stream: Option<&Stream>,
        is_early: bool,
        parts: Vec<Opaque>,
        works: &mut Works<'_, '_>,
    ) -> Result<Box<dyn Flight>> {
        let mut own_stream = None;
        let stream = match callers_stream {
            Some(stream) => stream,
            None => &own_stream.insert(self.gpu.take_stream()?).stream,
        };
        let is_callers = callers_stream.is_some();
        let backend = self.lanes[lane as usize].clone();
        let held = backend.enqueue(Target { stream, is_callers, is_early }, parts, works)?;
        let end = stream.record()?;

        Ok(Box::new(OnStream { held, end, own_stream, backend, gpu: self.gpu.clone() }))
    }
}

struct OnStream {
    held: Opaque,
    end: Event,
    /// Any more work goes on a stream of the codec's, and so does not wait for the caller's.
    own_stream: Option<LentStream>,
    backend: Arc<dyn Codes>,
    gpu: Arc<Gpu>,
}

impl Flight for OnStream {
    fn has_passed(&self, poll: &mut EventPoll) -> bool {
        poll.has_passed(&self.end)
    }

    fn finish(
        self: Box<Self>,
        works: &mut Works<'_, '_>,
    ) -> Result<Progress<Box<dyn Flight>, Product>> {
        let Self { held, end, own_stream, backend, gpu } = *self;
        end.wait()?;
        let lent = own_stream.map_or_else(|| gpu.take_stream(), Ok)?;
        let progress = backend.finish(held, &lent.stream, works)?;
        let again = |held, lent: LentStream, gpu| -> Result<Box<dyn Flight>> {
            let end = lent.stream.record()?;
            Ok(Box::new(Self { held, end, own_stream: Some(lent), backend, gpu }))
        };
        Ok(match progress {
            Progress::Again(held) => Progress::Again(again(held, lent, gpu)?),
            Progress::Partly(outcomes, held) => Progress::Partly(outcomes, again(held, lent, gpu)?),
            Progress::Done(outcomes) => {
                gpu.return_stream(lent);
                Progress::Done(outcomes)
            }
        })
    }
}
