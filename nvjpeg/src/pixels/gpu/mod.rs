//! The pixel stage on the GPU: at most one launch of each kernel for a whole batch.

#![allow(unsafe_code)]

mod abi;
mod descriptor;

use std::sync::Arc;

use abi::Descriptor;
use cuda_stream::{
    DeviceBuffer, DeviceSlice, DeviceSliceMut, Kernel, LaunchConfig, Operation, Pending,
    PinnedBuffer, Stream,
};
use descriptor::{Launch, check_bounds, check_whole_runs};

use super::Surface;
use crate::gpu::{Code, Gpu, Lazy, code, memory};
use crate::request::{Geometry, Output, Space, Tone};
use crate::{Layout, PixelFormat, Result};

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
    gpu: Arc<Gpu>,
}

/// Queued paintings, and the pixels that are on their way to the host.
#[must_use]
pub(crate) struct Delivery {
    descriptors: Vec<Pending<PinnedBuffer<Descriptor>>>,
    download: Option<Download>,
}

struct Download {
    pixels: Pending<PinnedBuffer<u8>>,
    /// For each output that goes to the host, where it is in the pixels.
    offsets: Vec<Option<usize>>,
    _scratch: DeviceBuffer<u8>,
}

enum Canvas<'p> {
    Own(DeviceSliceMut<'p, u8>),
    /// At this offset, on its way to the host.
    Scratch(usize),
}

/// A painting whose memory has been found.
struct Planned<'p> {
    memory: DeviceSlice<'p, u8>,
    surface: &'p Surface,
    module: Module,
    geometry: Geometry,
    tone: Tone,
    /// The resize kernel writes no subsampled planes, so YUV goes through RGB in the scratch memory.
    between: Option<(usize, Layout)>,
    layout: Layout,
    canvas: Canvas<'p>,
}

fn takes_two_steps(output: &Output<'_>) -> bool {
    output.working_space() != Space::of(&output.layout)
}

/// The offset of an image from `*end` on. Moves `*end` past it.
fn reserve(end: &mut usize, layout: &Layout) -> usize {
    let offset = end.next_multiple_of(16);
    *end = offset + layout.byte_len();
    offset
}

impl<'p> Planned<'p> {
    /// New memory is allocated on `stream`, and every pixel of it must then be painted.
    fn new(
        Painting { memory, surface, output }: Painting<'p, '_>,
        host_offset: Option<usize>,
        scratch_end: &mut usize,
        stream: &Stream,
    ) -> Result<Self> {
        check_bounds(surface, &output.geometry, memory.len())?;
        let mut between = None;
        if takes_two_steps(output) {
            let (width, height) = output.layout.size();
            let rgb = match surface.sample_bytes {
                1 => Layout::new(width, height, PixelFormat::Rgb)?,
                _ => Layout::new_u16(width, height, PixelFormat::Rgb, surface.precision)?,
            };
            between = Some((reserve(scratch_end, &rgb), rgb));
        }
        let module = Module::for_first_step(surface, output);
        let geometry = output.geometry;
        let tone = output.tone;
        let (layout, canvas) = match host_offset {
            Some(offset) => (output.layout.clone(), Canvas::Scratch(offset)),
            None => {
                // SAFETY: the kernels write every pixel, and a failure to queue them fails the batch.
                let (layout, own) = unsafe { output.device_view(stream) }?.into_device_parts()?;
                (layout, Canvas::Own(own))
            }
        };
        Ok(Self { memory, surface, module, geometry, tone, between, layout, canvas })
    }

    /// Declares its memory to `op`, and adds it to the launches.
    fn describe(
        self,
        op: &Operation<'p>,
        scratch: u64,
        launches: &mut [Launches; MODULES.len()],
    ) -> Result<()> {
        let Launches { resizes, paints } = &mut launches[self.module as usize];
        let from = (op.read(self.memory)? as u64, self.surface);
        if self.module == Module::Plain {
            check_whole_runs(from, self.memory.len())?;
        }
        let address = match self.canvas {
            Canvas::Own(memory) => op.write(memory)? as u64,
            Canvas::Scratch(offset) => scratch + offset as u64,
        };
        let to = (address, &self.layout);
        let Some((offset, rgb)) = &self.between else {
            let launch = if self.geometry.resize.is_some() { resizes } else { paints };
            return launch.add(from, &self.geometry, &self.tone, to);
        };
        let between = scratch + *offset as u64;
        resizes.add(from, &self.geometry, &self.tone, (between, rgb))?;
        let resized = Surface::of_image(rgb);
        let paints = &mut launches[Module::for_any(&resized) as usize].paints;
        paints.add((between, &resized), &Geometry::identity(rgb.size()), &Tone::default(), to)
    }
}

impl Painter {
    pub fn new(gpu: Arc<Gpu>) -> Self {
        Self { kernels: Default::default(), gpu }
    }

    fn kernels(&self, module: usize) -> Result<&Kernels> {
        self.kernels[module].get(|| {
            let (code, suffix) = MODULES[module];
            let module = code.load(self.gpu.device()?)?;
            let kernel = |name| module.kernel(&format!("{name}{suffix}"));
            Ok(Kernels { paint: kernel("paint")?, resize: kernel("resize")? })
        })
    }

    pub fn warm_up(&self) -> Result<()> {
        (0..MODULES.len()).try_for_each(|module| self.kernels(module).map(drop))
    }

    /// Queues the making of each output, and the copy of those that go to the host.
    pub fn enqueue(&self, stream: &Stream, paintings: Vec<Painting<'_, '_>>) -> Result<Delivery> {
        // Loading takes long, and must not be done inside the operation.
        for Painting { surface, output, .. } in &paintings {
            self.kernels(Module::for_first_step(surface, output) as usize)?;
            if takes_two_steps(output) {
                self.kernels(Module::for_any(surface) as usize)?;
            }
        }
        let span = self.gpu.span(stream, "pixels")?;
        let mut scratch_end = 0;
        let offsets = Vec::from_iter(paintings.iter().map(|Painting { output, .. }| {
            (!output.accepts_device()).then(|| reserve(&mut scratch_end, &output.layout))
        }));
        let host_bytes = scratch_end;
        let mut planned = Vec::with_capacity(paintings.len());
        for (painting, &offset) in paintings.into_iter().zip(&offsets) {
            planned.push(Planned::new(painting, offset, &mut scratch_end, stream)?);
        }

        // SAFETY: the kernels write each image in it before it is read. The gaps between the images
        // are downloaded, but only to pinned memory that is private to `Delivery`.
        let allocate = || unsafe { memory::scratch::<u8>(stream, scratch_end) };
        let mut scratch = (scratch_end > 0).then(allocate).transpose()?;
        let descriptors = stream.enqueue(|op| {
            let scratch = match &mut scratch {
                Some(scratch) => op.write(scratch)? as u64,
                None => 0,
            };
            let mut launches = <[Launches; MODULES.len()]>::default();
            let described = planned
                .into_iter()
                .try_for_each(|picture| picture.describe(op, scratch, &mut launches));
            let used = launches.into_iter().enumerate().filter(|(_, own)| !own.is_empty());
            // SAFETY: each descriptor reads inside its memory, as `check_bounds` found, and writes
            // an image whose layout fits its memory. The enclosing operation tracks them all.
            let launch = |(module, own)| unsafe { self.kernels(module)?.launch(stream, own) };
            Ok(described.and_then(|()| used.map(launch).collect::<Result<_>>()))
        })??;
        drop(span);

        let Some(scratch) = scratch.filter(|_| host_bytes > 0) else {
            return Ok(Delivery { descriptors, download: None });
        };
        let _span = self.gpu.span(stream, "copy to host")?;
        let pinned = memory::staging(stream.device(), host_bytes)?;
        let pixels = stream.download_into(scratch.slice(..host_bytes)?, pinned)?;
        Ok(Delivery {
            descriptors,
            download: Some(Download { pixels, offsets, _scratch: scratch }),
        })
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
        for sent in self.descriptors {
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
