//! Decoders and encoders behind one interface, so that one scheduler serves both.

use std::any::Any;
use std::sync::Arc;

use cuda_stream::Stream;

use super::task::Work;
use crate::engines::{
    Backend, CpuDecoder, CpuEncoder, DecodeLane, Decoder, EncodeLane, Encoder, HardwareDecoder,
    Lane, NativeDecoder, NativeEncoder, NvjpegEncoder, PhasedDecoder, Platform, Prepared, Progress,
    Repainter, Target, Unpacking,
};
use crate::request::{DecodeWork, EncodeWork};
use crate::{Error, Result, handle};

/// What a backend has staged or has in flight. It goes back only to that backend.
pub(super) type Opaque = Box<dyn Any + Send>;

/// The methods are those of [`Decoder`].
pub(crate) trait Steps<W: Work>: Backend {
    fn group(&self, work: &W) -> u32;
    fn prepare(&self, works: &mut [&mut W]) -> Result<Prepared<Opaque, W::Product>>;
    fn enqueue(
        &self,
        target: Target<'_>,
        parts: Vec<Opaque>,
        works: &mut [&mut W],
    ) -> Result<Opaque>;
    fn finish(
        &self,
        flight: Opaque,
        stream: &Stream,
        works: &mut [&mut W],
    ) -> Result<Progress<Opaque, W::Product>>;
}

fn reveal<T: 'static>(opaque: Opaque) -> Result<T> {
    let known = opaque.downcast().map_err(|_| Error::internal("a batch went to another engine"))?;
    Ok(*known)
}

fn reveal_all<T: 'static>(parts: Vec<Opaque>) -> Result<Vec<T>> {
    parts.into_iter().map(reveal).collect()
}

fn hide_staged<S: Send + 'static, P>(prepared: Prepared<S, P>) -> Prepared<Opaque, P> {
    Prepared { staged: Box::new(prepared.staged), admissions: prepared.admissions }
}

fn hide_flight<F: Send + 'static, P>(progress: Progress<F, P>) -> Progress<Opaque, P> {
    match progress {
        Progress::Again(flight) => Progress::Again(Box::new(flight)),
        Progress::Done(outcomes) => Progress::Done(outcomes),
    }
}

impl<'a, D: Decoder> Steps<DecodeWork<'a>> for D {
    fn group(&self, work: &DecodeWork<'a>) -> u32 {
        Decoder::group(self, work)
    }

    fn prepare(&self, works: &mut [&mut DecodeWork<'a>]) -> Result<Prepared<Opaque, ()>> {
        Decoder::prepare(self, works).map(hide_staged)
    }

    fn enqueue(
        &self,
        target: Target<'_>,
        parts: Vec<Opaque>,
        works: &mut [&mut DecodeWork<'a>],
    ) -> Result<Opaque> {
        Ok(Box::new(Decoder::enqueue(self, target, reveal_all(parts)?, works)?))
    }

    fn finish(
        &self,
        flight: Opaque,
        stream: &Stream,
        works: &mut [&mut DecodeWork<'a>],
    ) -> Result<Progress<Opaque, ()>> {
        Decoder::finish(self, reveal(flight)?, stream, works).map(hide_flight)
    }
}

fn for_reading<'w, W>(works: &'w [&mut W]) -> Vec<&'w W> {
    works.iter().map(|work| &**work).collect()
}

impl<'a, E: Encoder> Steps<EncodeWork<'a>> for E {
    fn group(&self, _: &EncodeWork<'a>) -> u32 {
        0
    }

    fn prepare(&self, works: &mut [&mut EncodeWork<'a>]) -> Result<Prepared<Opaque, Vec<u8>>> {
        Encoder::prepare(self, &for_reading(works)).map(hide_staged)
    }

    fn enqueue(
        &self,
        target: Target<'_>,
        parts: Vec<Opaque>,
        works: &mut [&mut EncodeWork<'a>],
    ) -> Result<Opaque> {
        let works = for_reading(works);
        Ok(Box::new(Encoder::enqueue(self, target.stream, reveal_all(parts)?, &works)?))
    }

    fn finish(
        &self,
        flight: Opaque,
        stream: &Stream,
        _: &mut [&mut EncodeWork<'a>],
    ) -> Result<Progress<Opaque, Vec<u8>>> {
        Encoder::finish(self, reveal(flight)?, stream).map(hide_flight)
    }
}

pub(crate) type DynDecoder = Arc<dyn Steps<DecodeWork<'static>>>;
pub(crate) type DynEncoder = Arc<dyn Steps<EncodeWork<'static>>>;

/// A backend for each lane, in the order of [`Lane::ALL`].
#[derive(Clone)]
pub(crate) struct Backends {
    pub decoders: Vec<DynDecoder>,
    pub encoders: Vec<DynEncoder>,
}

impl Backends {
    pub fn new(platform: &Arc<Platform>) -> Self {
        let platform = || platform.clone();
        let native = Arc::new(NativeDecoder::new(platform(), Unpacking::InPieces));
        let decoder = |lane: &DecodeLane| -> DynDecoder {
            match lane {
                DecodeLane::Native => native.clone(),
                DecodeLane::NativeProgressive => {
                    Arc::new(native.with_unpacking(Unpacking::InChains))
                }
                DecodeLane::NativeFromHost => Arc::new(native.with_unpacking(Unpacking::OnHost)),
                DecodeLane::NativePixels => Arc::new(Repainter(platform())),
                DecodeLane::Hardware => Arc::new(HardwareDecoder::new(platform())),
                DecodeLane::Gpu => {
                    Arc::new(PhasedDecoder::new(platform(), handle::Backend::GpuHybrid))
                }
                DecodeLane::Hybrid => {
                    Arc::new(PhasedDecoder::new(platform(), handle::Backend::Hybrid))
                }
                DecodeLane::Cpu => Arc::new(CpuDecoder(platform())),
            }
        };
        let encoder = |lane: &EncodeLane| -> DynEncoder {
            match lane {
                EncodeLane::Native => Arc::new(NativeEncoder::new(platform())),
                EncodeLane::Nvjpeg => Arc::new(NvjpegEncoder::new(platform())),
                EncodeLane::Cpu => Arc::new(CpuEncoder(platform())),
            }
        };
        Self {
            decoders: DecodeLane::ALL.iter().map(decoder).collect(),
            encoders: EncodeLane::ALL.iter().map(encoder).collect(),
        }
    }
}
