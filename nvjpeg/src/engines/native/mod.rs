//! The native engine: this crate's own kernels, which `native.cu` describes.
//!
//! A whole batch takes one upload and a handful of launches. The GPU unpacks plain sequential files
//! itself; all others are unpacked by the careful decoder, and only transformed on the GPU.

#![allow(unsafe_code)]

mod plan;

use std::sync::Arc;

use cuda_stream::{DeviceBuffer, DeviceSlice, Kernel, LaunchConfig, Stream};
use plan::{CHUNK, PIECE_WORDS, Plan, TRANSFORM_THREADS};

use super::gpu::{Lazy, admit, zeroed_scratch};
use super::turns::Turns;
use super::{Appetite, Backend, Platform, Verdicts, Wait};
use crate::pixels::Output;
use crate::pixels::device::scratch_size;
use crate::work::{Source, Work};
use crate::{Error, Result};

pub(super) const SCAN_THREADS: u32 = 256;

/// Bits of an image's status word.
const SURPLUS: u32 = 4;
const OUT_OF_STEP: u32 = 8;

struct Kernels {
    synchronize: Kernel,
    stitch: Kernel,
    unpack: Kernel,
    integrate: Kernel,
    transform: Kernel,
}

pub(super) struct Native {
    kernels: Lazy<Kernels>,
    unpacks_on_host: bool,
    turns: Turns,
    platform: Arc<Platform>,
}

/// A plan, once it is on the device.
struct Uploaded<'a> {
    input: &'a DeviceBuffer<u8>,
    images: DeviceSlice<'a, u8>,
    count: u32,
}

impl Native {
    pub fn new(platform: Arc<Platform>, unpacks_on_host: bool) -> Self {
        Self { kernels: Lazy::default(), unpacks_on_host, turns: Turns::default(), platform }
    }

    fn kernels(&self) -> Result<&Kernels> {
        self.kernels.get(|| {
            let module = self.platform.device()?.load_ptx(include_str!("native.ptx"))?;
            Ok(Kernels {
                synchronize: module.kernel("synchronize")?,
                stitch: module.kernel("stitch")?,
                unpack: module.kernel("unpack")?,
                integrate: module.kernel("integrate")?,
                transform: module.kernel("transform")?,
            })
        })
    }

    /// Queues the Huffman decoding. Returns the status words and the coefficients.
    ///
    /// # Safety
    ///
    /// The arguments must come from one plan, made with [`Plan::add_scan`].
    unsafe fn unpack(
        &self,
        stream: &Stream,
        &Uploaded { input, images, count }: &Uploaded<'_>,
        chunks: u32,
        zeroed_bytes: usize,
    ) -> Result<DeviceBuffer<u8>> {
        let (kernels, _span) = (self.kernels()?, self.platform.span(stream, "huffman")?);
        let (by_chunk, by_image) =
            (LaunchConfig::new(chunks, CHUNK), LaunchConfig::new(count, SCAN_THREADS));
        let mut zeroed = zeroed_scratch(stream, zeroed_bytes)?;
        // SAFETY: the arguments are those in native.cu, and each kernel reads only the pieces that an
        // earlier one wrote. Whatever the scans hold, reads stay within the pieces and their padding,
        // and writes within the blocks that the plan made room for.
        unsafe {
            let mut pieces = stream.uninitialized::<u32>(scratch_size(
                chunks as usize * CHUNK as usize * PIECE_WORDS,
            ))?;
            stream.launch(&kernels.synchronize, &by_chunk, (images, count, input, &mut pieces))?;
            stream.launch(&kernels.stitch, &by_image, (images, input, &mut pieces))?;
            stream.launch(
                &kernels.unpack,
                &by_chunk,
                (images, count, input, &pieces, &mut zeroed),
            )?;
            stream.launch(&kernels.integrate, &by_image, (images, &mut zeroed))?;
        }
        Ok(zeroed)
    }
}

fn judge(status: u32, source: &Source<'_>) -> Result<()> {
    match status {
        0 => Ok(()),
        SURPLUS if !source.strict => Ok(()),
        _ if status & OUT_OF_STEP != 0 => {
            Err(Error::unsupported("its Huffman codes do not fall into step"))
        }
        _ => Err(Error::malformed("its scan is damaged")),
    }
}

impl Backend for Native {
    fn appetite(&self) -> Appetite {
        let (min_weight, max_weight) =
            if self.unpacks_on_host { (0, 4 << 20) } else { (6 << 20, 48 << 20) };
        Appetite { max_images: 512, min_weight, max_weight, scratch: 3, ..Appetite::ONE_AT_A_TIME }
    }

    fn warm_up(&self, _: usize) -> Result<()> {
        self.kernels().and(self.platform.painter()).map(drop)
    }

    fn run(&self, batch: &mut [&mut Work<'_>], wait: Wait) -> Verdicts {
        let (kernels, preparing) = (
            self.kernels()?,
            self.platform.host_span(if self.unpacks_on_host { "huffman" } else { "prepare" }),
        );
        let bound = batch
            .iter_mut()
            .map(|work| Ok(plan::input_bound(&work.as_decode()?.source, self.unpacks_on_host)))
            .sum::<Result<usize>>()?;
        let mut plan = Plan::new(self.platform.staging(bound)?, batch.len());
        let (mut members, mut verdicts) = admit(batch, |work| {
            let surface;
            (surface, work.truncated) = if self.unpacks_on_host {
                plan.add_coefficients(&work.source)?
            } else {
                (plan.add_scan(&work.source)?, false)
            };
            Ok((surface, ()))
        });
        let images_at = plan.seal()?;
        drop(preparing);
        if members.is_empty() {
            return Ok(verdicts);
        }

        // A thread that copies pixels to the host spends most of its time off the GPU.
        let stays_on_device =
            members.iter().flat_map(|member| &member.work.outputs).all(Output::accepts_device);
        let _turn = stays_on_device.then(|| self.turns.take());
        let statuses = self.platform.with_stream(|stream| {
            let copying = self.platform.span(stream, "copy to device")?;
            let (input, _sent) = stream.upload(plan.input)?;
            drop(copying);
            let uploaded = Uploaded {
                images: input.slice(images_at..)?,
                input: &input,
                count: members.len() as u32,
            };
            // SAFETY: they are all of this plan, which has chunks only from `add_scan`.
            let zeroed = (plan.chunks > 0)
                .then(|| unsafe { self.unpack(stream, &uploaded, plan.chunks, plan.zeroed_bytes) })
                .transpose()?;
            let transforming = self.platform.span(stream, "inverse DCT")?;
            // SAFETY: the arguments are those in native.cu, and the coefficients are where the plan
            // says. The kernel writes every block of every plane, and only those are read later.
            let planes = unsafe {
                let mut planes = stream.uninitialized::<u8>(scratch_size(plan.plane_bytes))?;
                let arguments = (
                    uploaded.images,
                    uploaded.count,
                    zeroed.as_ref().unwrap_or(&input),
                    &mut planes,
                );
                stream.launch(
                    &kernels.transform,
                    &LaunchConfig::new(plan.tiles, TRANSFORM_THREADS),
                    arguments,
                )?;
                planes
            };
            drop(transforming);
            let statuses = zeroed
                .as_ref()
                .map(|zeroed| stream.download(zeroed.slice(..4 * members.len())?.cast::<u32>()?))
                .transpose()?;
            self.platform.deliver(stream, planes.as_slice(), &mut members, wait)?;
            Ok(statuses.map(cuda_stream::Pending::wait).transpose()?)
        })?;
        for (member, &status) in members.iter().zip(statuses.as_deref().unwrap_or_default()) {
            verdicts[member.index] = judge(status, &member.work.source);
        }
        Ok(verdicts)
    }
}
