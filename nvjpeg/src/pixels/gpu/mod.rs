//! The pixel stage on the GPU: a few launches for a whole batch.

#![allow(unsafe_code)]

mod abi;
mod chain;
mod convolve;
mod descriptor;
mod plan;

use std::sync::Arc;

use abi::Descriptor;
use chain::{Chain, ChainKernels, ChainLaunches};
use convolve::{ConvolveKernels, ConvolveLaunches};
use cuda_stream::{DeviceBuffer, DeviceSlice, Kernel, LaunchConfig, Pending, PinnedBuffer, Stream};
use descriptor::Launch;
use plan::{Planned, Way};

use super::Surface;
use crate::Result;
use crate::gpu::{Code, Gpu, Lazy, code, memory};
use crate::request::{Output, Space};

/// Some memory, a surface that lies in it, and what to make of that.
pub(crate) struct Painting<'p, 'a> {
    pub memory: DeviceSlice<'p, u8>,
    pub surface: &'p Surface,
    pub output: &'p mut Output<'a>,
}

struct Kernels {
    paint: Kernel,
    resize: Kernel,
}

/// What a batch has for each [`Kernels`].
#[derive(Default)]
struct Launches {
    resizes: Launch,
    paints: Launch,
}

/// All of a batch's launches, in their order.
#[derive(Default)]
struct Agenda {
    convolutions: ConvolveLaunches,
    first: [Launches; MODULES.len()],
    chain: ChainLaunches,
    /// The paintings that end the chains.
    last: [Launches; MODULES.len()],
}

/// The code of each [`Module`], and the end of its kernels' names.
static MODULES: [(Code, &str); 3] =
    [(code!("plain"), "_plain"), (code!("pixels"), ""), (code!("deep"), "_deep")];

/// The kernels for one kind of source. Each is loaded when it is first needed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Module {
    Plain,
    Bytes,
    Deep,
}

impl Module {
    fn for_any(surface: &Surface) -> Self {
        if surface.sample_bytes == 1 { Self::Bytes } else { Self::Deep }
    }

    fn for_first_step(surface: &Surface, output: &Output<'_>) -> Self {
        let gives_rgb = output.working_space() == Space::Rgb && output.geometry.reduce == 1;
        if gives_rgb && surface.is_plain() { Self::Plain } else { Self::for_any(surface) }
    }
}

pub(crate) struct Painter {
    kernels: [Lazy<Kernels>; MODULES.len()],
    can_convolve: Lazy<bool>,
    convolve_kernels: Lazy<ConvolveKernels>,
    chain_kernels: Lazy<ChainKernels>,
    gpu: Arc<Gpu>,
}

/// Queued paintings, and the pixels that are on their way to the host.
#[must_use]
pub(crate) struct Delivery {
    sent: Sent,
    download: Option<Download>,
}

/// What the launches have been told.
#[derive(Default)]
struct Sent {
    descriptors: Vec<Pending<PinnedBuffer<Descriptor>>>,
    steps: Vec<Pending<PinnedBuffer<u8>>>,
}

struct Download {
    pixels: Pending<PinnedBuffer<u8>>,
    /// For each output that goes to the host, where it is in the pixels.
    offsets: Vec<Option<usize>>,
    _scratch: DeviceBuffer<u8>,
}

/// The offset of `bytes` from `*end` on, aligned for the widest load. Moves `*end` past them.
fn reserve(end: &mut usize, bytes: usize) -> usize {
    let offset = end.next_multiple_of(16);
    *end = offset + bytes;
    offset
}

impl Painter {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self {
            kernels: Default::default(),
            can_convolve: Lazy::default(),
            convolve_kernels: Lazy::default(),
            chain_kernels: Lazy::default(),
            gpu,
        }
    }

    fn kernels(&self, module: usize) -> Result<&Kernels> {
        self.kernels[module].get(|| {
            let (code, suffix) = MODULES[module];
            let module = code.load(self.gpu.device()?)?;
            let kernel = |name| module.kernel(&format!("{name}{suffix}"));
            Ok(Kernels { paint: kernel("paint")?, resize: kernel("resize")? })
        })
    }

    fn chain_kernels(&self) -> Result<&ChainKernels> {
        self.chain_kernels.get(|| ChainKernels::load(self.gpu.device()?))
    }

    fn convolve_kernels(&self) -> Result<&ConvolveKernels> {
        self.convolve_kernels.get(|| ConvolveKernels::load(self.gpu.device()?))
    }

    fn can_convolve(&self) -> Result<bool> {
        let ask =
            || Ok(self.gpu.properties()?.compute_capability >= convolve::OLDEST_COMPUTE_CAPABILITY);
        self.can_convolve.get(ask).copied()
    }

    /// Chooses the way to a painting's output, and loads the kernels on it.
    fn way_to(&self, Painting { surface, output, .. }: &Painting<'_, '_>) -> Result<Way> {
        let way = Way::of(surface, output, self.can_convolve()?);
        if matches!(way, Way::Convolved(_)) {
            self.convolve_kernels()?;
        } else {
            self.kernels(Module::for_first_step(surface, output) as usize)?;
        }
        if matches!(way, Way::Chained) {
            self.chain_kernels()?;
            self.kernels(Chain::module(surface) as usize)?;
        } else if way.paints_again(output) {
            self.kernels(Module::for_any(surface) as usize)?;
        }
        Ok(way)
    }

    pub fn warm_up(&self) -> Result<()> {
        if self.can_convolve()? {
            self.convolve_kernels()?;
        }
        self.chain_kernels()?;
        (0..MODULES.len()).try_for_each(|module| self.kernels(module).map(drop))
    }

    /// Queues the making of each output, and the copy of those that go to the host.
    pub fn enqueue(&self, stream: &Stream, paintings: Vec<Painting<'_, '_>>) -> Result<Delivery> {
        // Loading takes long, and must not be done inside the operation.
        let ways: Vec<Way> =
            paintings.iter().map(|painting| self.way_to(painting)).collect::<Result<_>>()?;
        let span = self.gpu.span(stream, "pixels")?;
        let mut scratch_end = 0;
        let offsets = Vec::from_iter(paintings.iter().map(|Painting { output, .. }| {
            (!output.accepts_device()).then(|| reserve(&mut scratch_end, output.layout.byte_len()))
        }));
        let host_bytes = scratch_end;
        let mut planned = Vec::with_capacity(paintings.len());
        for ((painting, way), &offset) in paintings.into_iter().zip(ways).zip(&offsets) {
            planned.push(Planned::new(painting, way, offset, &mut scratch_end, stream)?);
        }

        // SAFETY: the kernels write each image in it before it is read. The gaps between the images
        // are downloaded, but only to pinned memory that is private to `Delivery`.
        let allocate = || unsafe { memory::scratch::<u8>(stream, scratch_end) };
        let mut scratch = (scratch_end > 0).then(allocate).transpose()?;
        let sent = stream.enqueue(|op| {
            let scratch = match &mut scratch {
                Some(scratch) => op.write(scratch)? as u64,
                None => 0,
            };
            let mut agenda = Agenda::default();
            let described = planned
                .into_iter()
                .try_for_each(|picture| picture.describe(op, scratch, &mut agenda));
            // SAFETY: each step reads inside its picture's memory, as `check_bounds` found, or an image
            // that an earlier step has written whole, and writes an image whose layout fits its
            // memory. The enclosing operation tracks them all.
            Ok(described.and_then(|()| unsafe { self.launch(stream, agenda) }))
        })??;
        drop(span);

        let Some(scratch) = scratch.filter(|_| host_bytes > 0) else {
            return Ok(Delivery { sent, download: None });
        };
        let _span = self.gpu.span(stream, "copy to host")?;
        let pinned = memory::staging(stream.device(), host_bytes)?;
        let pixels = stream.download_into(scratch.slice(..host_bytes)?, pinned)?;
        Ok(Delivery { sent, download: Some(Download { pixels, offsets, _scratch: scratch }) })
    }

    /// # Safety
    ///
    /// The steps' addresses must be valid for what they describe, until the launches end.
    unsafe fn launch(&self, stream: &Stream, agenda: Agenda) -> Result<Sent> {
        let mut sent = Sent::default();
        if !agenda.convolutions.is_empty() {
            // SAFETY: the caller vouches for it.
            sent.steps
                .push(unsafe { self.convolve_kernels()?.launch(stream, agenda.convolutions) }?);
        }
        let mut paint = |launches: [Launches; MODULES.len()]| -> Result<()> {
            for (module, own) in launches.into_iter().enumerate().filter(|(_, own)| !own.is_empty())
            {
                // SAFETY: the caller vouches for it.
                sent.descriptors.push(unsafe { self.kernels(module)?.launch(stream, own) }?);
            }
            Ok(())
        };
        paint(agenda.first)?;
        if !agenda.chain.is_empty() {
            // SAFETY: the caller vouches for it.
            sent.steps.push(unsafe { self.chain_kernels()?.launch(stream, agenda.chain) }?);
        }
        paint(agenda.last)?;
        Ok(sent)
    }
}

impl Launches {
    fn is_empty(&self) -> bool {
        self.resizes.tiles == 0 && self.paints.tiles == 0
    }
}

impl Kernels {
    /// # Safety
    ///
    /// The descriptors' addresses must be valid for what they describe, until the launches end.
    unsafe fn launch(
        &self,
        stream: &Stream,
        Launches { resizes, paints }: Launches,
    ) -> Result<Pending<PinnedBuffer<Descriptor>>> {
        let split = resizes.descriptors.len();
        let mut all = resizes.descriptors;
        all.extend(paints.descriptors);
        let (descriptors, sent) = memory::upload(stream, &all)?;
        for (kernel, threads, tiles, range) in [
            (&self.resize, abi::RESIZE_THREADS, resizes.tiles, 0..split),
            (&self.paint, abi::PAINT_THREADS, paints.tiles, split..all.len()),
        ] {
            if tiles == 0 {
                continue;
            }
            let own = descriptors.slice(range)?;
            let config = LaunchConfig::new(tiles, threads as u32);
            // SAFETY: the arguments are those in pixels.cu, and the caller vouches for the rest.
            unsafe { stream.launch(kernel, &config, (own, own.len() as u32)) }?;
        }
        Ok(sent)
    }
}

impl Delivery {
    /// Copies the pixels of the host outputs, once the stream has passed them. `outputs` are those of
    /// the paintings, in their order.
    pub fn finish<'o, 'a: 'o>(
        self,
        outputs: impl Iterator<Item = &'o mut Output<'a>>,
    ) -> Result<()> {
        for sent in self.sent.descriptors {
            sent.wait()?;
        }
        for sent in self.sent.steps {
            sent.wait()?;
        }
        let Some(download) = self.download else { return Ok(()) };
        let pixels = download.pixels.wait()?;
        for (output, offset) in outputs.zip(download.offsets) {
            let Some(offset) = offset else { continue };
            let layout = output.layout.clone();
            output.host_view()?.copy_from(&pixels[offset..], &layout);
        }
        Ok(())
    }
}
