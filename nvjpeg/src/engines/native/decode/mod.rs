//! The native decoder, whose kernels `decode.cu` and `progressive.cu` describe.
//!
//! A whole batch takes a handful of launches. The GPU unpacks sound Huffman-coded files itself;
//! all others are unpacked by the software decoder, and only transformed on the GPU.

mod abi;
mod batch;
mod content;
mod flight;
mod input;
mod kept;
mod kernels;
mod plan;
mod progression;
mod sequential;
mod stuffed;
#[cfg(target_arch = "x86_64")]
mod uncached;
mod verdict;

use std::sync::Arc;

use batch::Batch;
use content::Content;
use cuda_stream::{Attribute, Stream};
use flight::Flight;
use input::Input;
use kernels::{ChainKernels, Kernels, Unpacked};
use plan::Plan;

use crate::Result;
use crate::engines::{Admission, Backend, Decoder, Platform, Prepared, Progress, Target};
use crate::gpu::tuning::{BatchLimits, LONG_PROGRESSION_BYTES};
use crate::gpu::{Lazy, memory};
use crate::request::{DecodeWork, Flaws};

/// How the entropy decoding is done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unpacking {
    /// On the GPU, for sequential and lossless files.
    InPieces,
    /// On the GPU, for progressive files.
    InChains,
    OnHost,
}

pub(crate) struct NativeDecoder {
    kernels: Arc<Lazy<Kernels>>,
    chain_kernels: Lazy<ChainKernels>,
    /// Whether kernels find all pinned memory at the host's addresses.
    can_fetch: Lazy<bool>,
    unpacking: Unpacking,
    platform: Arc<Platform>,
}

impl NativeDecoder {
    pub fn new(platform: Arc<Platform>, unpacking: Unpacking) -> Self {
        Self {
            kernels: Arc::default(),
            chain_kernels: Lazy::default(),
            can_fetch: Lazy::default(),
            unpacking,
            platform,
        }
    }

    /// A decoder with the same kernels.
    pub fn with_unpacking(&self, unpacking: Unpacking) -> Self {
        Self { kernels: self.kernels.clone(), ..Self::new(self.platform.clone(), unpacking) }
    }

    fn kernels(&self) -> Result<&Kernels> {
        self.kernels.get(|| Kernels::load(self.platform.gpu.device()?))
    }

    fn chain_kernels(&self) -> Result<&ChainKernels> {
        self.chain_kernels.get(|| ChainKernels::load(self.platform.gpu.device()?))
    }

    fn can_fetch(&self) -> Result<bool> {
        let attribute = Attribute::CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM;
        self.can_fetch.get(|| Ok(self.platform.gpu.device()?.attribute(attribute)? != 0)).copied()
    }

    /// Queues the entropy decoding, unless the host has done it.
    #[allow(unsafe_code)]
    fn unpack(&self, target: Target<'_>, batch: &mut Batch) -> Result<Option<Unpacked>> {
        if self.unpacking == Unpacking::OnHost {
            return Ok(None);
        }
        let Target { stream, is_callers, .. } = target;
        let kernels = self.kernels()?;
        let _span = self.platform.gpu.span(stream, "huffman")?;
        let unstuffed = kernels.unstuff(stream, batch)?;
        // SAFETY: `prepare` has added every image in this decoder's one way.
        let unpacked = unsafe {
            match self.unpacking {
                Unpacking::InChains => self.chain_kernels()?.unpack(stream, batch, unstuffed),
                // On a caller's stream there is no second try.
                _ => kernels.unpack(stream, batch, unstuffed, is_callers),
            }
        }?;
        Ok(Some(unpacked))
    }
}

impl Backend for NativeDecoder {
    fn limits(&self) -> BatchLimits {
        match self.unpacking {
            Unpacking::InPieces => self.platform.tuning.native_decoder(),
            Unpacking::InChains => self.platform.tuning.native_progressive(),
            Unpacking::OnHost => self.platform.tuning.native_from_host(),
        }
    }

    fn warm_up(&self, _: usize) -> Result<()> {
        self.kernels()?;
        if self.unpacking == Unpacking::InChains {
            self.chain_kernels()?;
        }
        self.platform.painter.warm_up()
    }
}

impl Decoder for NativeDecoder {
    type Staged = Plan;
    type Flight = Flight;

    /// A batch of chains lasts as long as the longest, so long files keep to themselves.
    fn group(&self, work: &DecodeWork<'_>) -> u32 {
        let is_long = work.source.jpeg.as_bytes().len() > LONG_PROGRESSION_BYTES;
        u32::from(self.unpacking == Unpacking::InChains && is_long)
    }

    fn prepare(&self, works: &mut [&mut DecodeWork<'_>]) -> Result<Prepared<Plan, ()>> {
        let gpu = &self.platform.gpu;
        let on_host = self.unpacking == Unpacking::OnHost;
        let _span = gpu.host_span(if on_host { "huffman" } else { "prepare" });
        let can_fetch = !on_host && self.can_fetch()?;
        let mut bytes = 0;
        let contents = Vec::from_iter(works.iter().map(|work| {
            let content = Content::read(work, self.unpacking)?;
            let owner = can_fetch.then(|| work.source.jpeg.pinned_owner()).flatten();
            bytes += content.input_bound(work.source.frame(), owner.is_some());
            Ok((content, owner))
        }));
        let pinned = memory::staging(gpu.device()?, bytes)?;
        let is_lone = matches!(&*works, [work] if work.is_lone);
        let mut plan = Plan::new(Input { pinned, is_lone }, works.len());
        let added =
            Vec::from_iter(works.iter().zip(contents).map(|(work, read): (_, Result<_>)| {
                read.and_then(|(content, owner)| plan.add(work, &content, owner))
            }));

        let admit = |(work, flaws): (&mut &mut DecodeWork<'_>, Result<Flaws>)| {
            Admission::staged_unless(flaws.map(|flaws| work.flaws = flaws))
        };
        let admissions = works.iter_mut().zip(added).map(admit).collect();
        Ok(Prepared { staged: plan, admissions })
    }

    fn enqueue(
        &self,
        target: Target<'_>,
        parts: Vec<Plan>,
        works: &mut [&mut DecodeWork<'_>],
    ) -> Result<Flight> {
        let Target { stream, is_callers, is_early } = target;
        let span = self.platform.gpu.span(stream, "copy to device")?;
        let plane_bytes = self.platform.tuning.plane_bytes(is_callers);
        let mut batch = Batch::upload(stream, parts, self.unpacking, plane_bytes)?;
        drop(span);
        let unpacked = self.unpack(target, &mut batch)?;
        let mut flight = Flight::new(batch, unpacked, works);
        // Chains take so long that most pictures in flight are in them, and need no room for pixels yet.
        // Painted late, each slice has a turn, so that its consumer can be done with it before the next exist.
        let paints_late = is_early || (self.unpacking == Unpacking::InChains && !is_callers);
        if !paints_late {
            flight.paint_all(self, target, works)?;
        }
        Ok(flight)
    }

    fn finish(
        &self,
        flight: Flight,
        stream: &Stream,
        works: &mut [&mut DecodeWork<'_>],
    ) -> Result<Progress<Flight, ()>> {
        flight.advance(self, stream, works)
    }
}
