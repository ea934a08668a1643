//! The pixel stage on the GPU: a few launches for a whole batch.

#![allow(unsafe_code)]

mod abi;
mod agenda;
mod data;
mod descriptor;
mod kernels;
mod resize;
mod steps;

use std::sync::Arc;

use agenda::{Agenda, Input, Placed};
use cuda_stream::{
    DeviceBuffer, DeviceSlice, DeviceSliceMut, Operation, Pending, PinnedBuffer, Stream,
};
use kernels::Kernels;

use super::Surface;
use super::plan::{Plan, lower, reserve};
use crate::gpu::tuning::Tuning;
use crate::gpu::{Gpu, memory};
use crate::request::{Space, Tone, View};
use crate::{Layout, Result};

/// Some memory, a surface that lies in it, and what to make of that.
pub(crate) struct Painting<'p, 'a> {
    pub memory: DeviceSlice<'p, u8>,
    pub surface: &'p Surface,
    pub view: &'p mut View<'a>,
}

pub(crate) struct Painter {
    kernels: Kernels,
    gpu: Arc<Gpu>,
    tuning: Tuning,
}

/// Queued paintings, and the pixels that are on their way to the host.
#[must_use]
pub(crate) struct Delivery {
    /// What the launches have been told.
    sent: Option<Pending<PinnedBuffer<u8>>>,
    download: Option<Download>,
}

struct Download {
    pixels: Pending<PinnedBuffer<u8>>,
    /// For each view that goes to the host, where it is in the pixels.
    offsets: Vec<Option<usize>>,
    _scratch: DeviceBuffer<u8>,
}

/// A painting whose memory has been found.
struct Planned<'p> {
    memory: DeviceSlice<'p, u8>,
    surface: &'p Surface,
    space: Space,
    plan: Plan<'p>,
    /// Where the plan's memory is in the batch's.
    scratch_offset: usize,
    canvas: Canvas<'p>,
    layout: Layout,
    tone: Tone,
}

enum Canvas<'p> {
    Own(DeviceSliceMut<'p, u8>),
    /// At this offset, on its way to the host.
    Scratch(usize),
}

impl Painter {
    pub fn new(gpu: Arc<Gpu>, tuning: Tuning) -> Self {
        Self { kernels: Kernels::new(gpu.clone()), gpu, tuning }
    }

    pub fn warm_up(&self) -> Result<()> {
        self.kernels.load_all()
    }

    /// Queues the making of each view, and the copy of those that go to the host.
    pub fn enqueue(&self, stream: &Stream, paintings: Vec<Painting<'_, '_>>) -> Result<Delivery> {
        if paintings.is_empty() {
            return Ok(Delivery { sent: None, download: None });
        }
        let mut scratch_end = 0;
        let offsets = Vec::from_iter(paintings.iter().map(|Painting { view, .. }| {
            (!view.accepts_device()).then(|| reserve(&mut scratch_end, view.layout.byte_len()))
        }));
        let host_bytes = scratch_end;
        let sizes = paintings.iter().map(|painting| painting.surface.size);
        let pixels = sizes.map(|(width, height)| u64::from(width) * u64::from(height)).sum();
        let turns = self.tuning.turns(pixels);
        let mut planned = Vec::with_capacity(paintings.len());
        for (painting, &offset) in paintings.into_iter().zip(&offsets) {
            planned.push(self.plan(painting, offset, &mut scratch_end, stream)?);
        }

        let span = self.gpu.span(stream, "pixels")?;
        // SAFETY: the kernels write each image in it before it is read. The gaps between the images
        // are downloaded, but only to pinned memory that is private to `Delivery`.
        let allocate = || unsafe { memory::scratch::<u8>(stream, scratch_end) };
        let mut scratch = (scratch_end > 0).then(allocate).transpose()?;
        let sent = stream.enqueue(|op| {
            let scratch = match &mut scratch {
                Some(scratch) => op.write(scratch)? as u64,
                None => 0,
            };
            let mut agenda = Agenda::new(&self.kernels, turns);
            let added =
                planned.into_iter().try_for_each(|own| own.add_to(&mut agenda, op, scratch));
            // SAFETY: each pass reads inside its picture's memory, as `check_bounds` found, or what an
            // earlier one has written. It writes the memory that its plan has counted, or an image
            // whose layout fits its memory. The enclosing operation tracks them all.
            Ok(added.and_then(|()| unsafe { agenda.launch(stream) }))
        })??;
        drop(span);

        let Some(scratch) = scratch.filter(|_| host_bytes > 0) else {
            return Ok(Delivery { sent: Some(sent), download: None });
        };
        let _span = self.gpu.span(stream, "copy to host")?;
        let pinned = memory::staging(stream.device(), host_bytes)?;
        let pixels = stream.download_into(scratch.slice(..host_bytes)?, pinned)?;
        Ok(Delivery {
            sent: Some(sent),
            download: Some(Download { pixels, offsets, _scratch: scratch }),
        })
    }

    /// New memory is allocated on `stream`, and every pixel of it must then be painted.
    fn plan<'p>(
        &self,
        Painting { memory, surface, view }: Painting<'p, '_>,
        host_offset: Option<usize>,
        scratch_end: &mut usize,
        stream: &Stream,
    ) -> Result<Planned<'p>> {
        let View { source, steps, layout, tone, place, .. } = view;
        let plan = lower(*source, steps, (layout, tone), surface.sample_bytes);
        // Loading takes long, and must not be done inside the operation.
        for pass in &plan.passes {
            self.kernels.load_for(pass, surface, source.space)?;
        }
        let scratch_offset = reserve(scratch_end, plan.scratch_bytes);
        let (layout, canvas) = match host_offset {
            Some(offset) => (layout.clone(), Canvas::Scratch(offset)),
            None => {
                // SAFETY: the kernels write every pixel, and a failure to queue them fails the batch.
                let (layout, own) =
                    unsafe { place.on_device(layout, stream) }?.into_device_parts()?;
                (layout, Canvas::Own(own))
            }
        };
        Ok(Planned {
            memory,
            surface,
            space: source.space,
            plan,
            scratch_offset,
            canvas,
            layout,
            tone: *tone,
        })
    }
}

impl<'p> Planned<'p> {
    /// Also declares its memory to `op`.
    fn add_to(self, agenda: &mut Agenda<'_>, op: &Operation<'p>, scratch: u64) -> Result<()> {
        let address = op.read(self.memory)? as u64;
        agenda.add(&Placed {
            plan: &self.plan,
            decoded: Input { surface: self.surface, address, len: self.memory.len() },
            space: self.space,
            scratch: scratch + self.scratch_offset as u64,
            address: match self.canvas {
                Canvas::Own(memory) => op.write(memory)? as u64,
                Canvas::Scratch(offset) => scratch + offset as u64,
            },
            layout: &self.layout,
            tone: &self.tone,
        })
    }
}

impl Delivery {
    /// Copies the pixels of the host views, once the stream has passed them. `views` are those of
    /// the paintings, in their order.
    pub fn finish<'v, 'a: 'v>(self, views: impl Iterator<Item = &'v mut View<'a>>) -> Result<()> {
        self.sent.map(Pending::wait).transpose()?;
        let Some(download) = self.download else { return Ok(()) };
        let pixels = download.pixels.wait()?;
        for (view, offset) in views.zip(download.offsets) {
            let Some(offset) = offset else { continue };
            let layout = view.layout.clone();
            view.on_host()?.copy_from(&pixels[offset..], &layout);
        }
        Ok(())
    }
}
