//! The native decoder, whose kernels `decode.cu` describes.
//!
//! A whole batch takes a handful of launches. The GPU unpacks plain sequential files itself; all
//! others are unpacked by the software decoder, and only transformed on the GPU.

mod abi;
mod batch;
mod kernels;
mod plan;

use std::sync::Arc;

use batch::Batch;
use cuda_stream::{DeviceBuffer, Pending, PinnedBuffer, Stream};
use kernels::Kernels;
use plan::Plan;

use crate::engines::{Admission, Backend, Decoder, Platform, Prepared, Progress, Target, outputs};
use crate::gpu::tuning::BatchLimits;
use crate::gpu::{Lazy, memory};
use crate::pixels::gpu::{Delivery, Painting};
use crate::request::DecodeWork;
use crate::{Error, Result};

/// Where the entropy decoding is done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unpacking {
    OnGpu,
    OnHost,
}

pub(crate) struct NativeDecoder {
    kernels: Arc<Lazy<Kernels>>,
    unpacking: Unpacking,
    platform: Arc<Platform>,
}

pub(crate) struct Flight {
    /// `None` if the host did the unpacking.
    statuses: Option<Pending<PinnedBuffer<u32>>>,
    /// For each picture, whether it was to be decoded strictly.
    strict: Vec<bool>,
    delivery: Delivery,
    _sent: Vec<Pending<PinnedBuffer<u8>>>,
    _scratch: Vec<DeviceBuffer<u8>>,
}

impl NativeDecoder {
    pub fn new(platform: Arc<Platform>, unpacking: Unpacking) -> Self {
        Self { kernels: Arc::default(), unpacking, platform }
    }

    /// A decoder with the same kernels.
    pub fn with_unpacking(&self, unpacking: Unpacking) -> Self {
        Self { kernels: self.kernels.clone(), unpacking, platform: self.platform.clone() }
    }

    fn kernels(&self) -> Result<&Kernels> {
        self.kernels.get(|| Kernels::load(self.platform.gpu.device()?))
    }
}

fn judge(status: u32, strict: bool) -> Result<()> {
    match status {
        0 => Ok(()),
        abi::SURPLUS if !strict => Ok(()),
        _ if status & abi::OUT_OF_STEP != 0 => {
            Err(Error::unsupported("its Huffman codes do not fall into step"))
        }
        _ => Err(Error::malformed("its scan is damaged")),
    }
}

impl Backend for NativeDecoder {
    fn limits(&self) -> BatchLimits {
        match self.unpacking {
            Unpacking::OnGpu => self.platform.tuning.native_decoder(),
            Unpacking::OnHost => self.platform.tuning.native_from_host(),
        }
    }

    fn warm_up(&self, _: usize) -> Result<()> {
        self.kernels()?;
        self.platform.painter.warm_up()
    }
}

impl Decoder for NativeDecoder {
    type Staged = Plan;
    type Flight = Flight;

    fn prepare(&self, works: &mut [&mut DecodeWork<'_>]) -> Result<Prepared<Plan, ()>> {
        let gpu = &self.platform.gpu;
        let on_host = self.unpacking == Unpacking::OnHost;
        let _span = gpu.host_span(if on_host { "huffman" } else { "prepare" });
        let bound = works.iter().map(|work| plan::input_bound(&work.source, on_host)).sum();
        let mut plan = Plan::new(memory::staging(gpu.device()?, bound)?, works.len());
        let mut add = |work: &mut DecodeWork<'_>| {
            if on_host {
                work.truncated = plan.add_coefficients(&work.source)?;
                return Ok(());
            }
            plan.add_scan(&work.source)
        };
        let admissions = works.iter_mut().map(|work| Admission::staged_unless(add(work))).collect();
        Ok(Prepared { staged: plan, admissions })
    }

    #[allow(unsafe_code)]
    fn enqueue(
        &self,
        Target { stream, is_callers }: Target<'_>,
        parts: Vec<Plan>,
        works: &mut [&mut DecodeWork<'_>],
    ) -> Result<Flight> {
        let kernels = self.kernels()?;
        let gpu = &self.platform.gpu;
        let span = gpu.span(stream, "copy to device")?;
        let (batch, sent) = Batch::upload(stream, parts)?;
        drop(span);

        let mut unpacked = None;
        let mut statuses = None;
        if self.unpacking == Unpacking::OnGpu {
            let _span = gpu.span(stream, "huffman")?;
            // On a caller's stream there is no second try.
            let must_finish = is_callers;
            // SAFETY: this decoder's `prepare` has added every image as a scan.
            unpacked = Some(unsafe { kernels.unpack(stream, &batch, must_finish) }?);
        }
        let span = gpu.span(stream, "inverse DCT")?;
        let coefficients = unpacked.as_ref().unwrap_or(&batch.input);
        // SAFETY: they were unpacked just above, or else all by this decoder's `prepare`.
        let planes = unsafe { kernels.transform(stream, &batch, coefficients) }?;
        drop(span);

        let mut paintings = Vec::with_capacity(works.len());
        for (surface, work) in batch.surfaces.iter().zip(&mut *works) {
            let memory = planes.as_slice();
            paintings.extend(work.outputs.iter_mut().map(|output| Painting {
                memory,
                surface,
                output,
            }));
        }
        let delivery = self.platform.painter.enqueue(stream, paintings)?;
        if let Some(unpacked) = &unpacked {
            let words = unpacked.slice(..4 * works.len())?.cast::<u32>()?;
            statuses =
                Some(stream.download_into(words, memory::pinned(stream.device(), words.len())?)?);
        }

        // The next batch on the same stream can have the memory at once. For any other stream, the
        // pool would have to ask the driver whether it is free yet.
        let scratch = [batch.input, planes].into_iter().chain(unpacked);
        Ok(Flight {
            statuses,
            strict: works.iter().map(|work| work.source.strict).collect(),
            delivery,
            _sent: sent,
            _scratch: if is_callers { Vec::new() } else { scratch.collect() },
        })
    }

    fn finish(
        &self,
        flight: Flight,
        _: &Stream,
        works: &mut [&mut DecodeWork<'_>],
    ) -> Result<Progress<Flight, ()>> {
        flight.delivery.finish(outputs(works))?;
        let Some(statuses) = flight.statuses else {
            return Ok(Progress::Done(vec![Ok(()); flight.strict.len()]));
        };
        let statuses = statuses.wait()?;
        let verdicts =
            statuses.iter().zip(flight.strict).map(|(&status, strict)| judge(status, strict));
        Ok(Progress::Done(verdicts.collect()))
    }
}
