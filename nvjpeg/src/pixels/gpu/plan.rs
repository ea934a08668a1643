//! Finds each painting's memory, and its steps.

use cuda_stream::{DeviceSlice, DeviceSliceMut, Operation, Stream};

use super::chain::Chain;
use super::descriptor::{check_bounds, check_whole_runs};
use super::{Agenda, Launches, Module, Painting, reserve};
use crate::pixels::Surface;
use crate::request::{Geometry, Output, Space, Tone};
use crate::{Layout, PixelFormat, Result};

enum Canvas<'p> {
    Own(DeviceSliceMut<'p, u8>),
    /// At this offset, on its way to the host.
    Scratch(usize),
}

/// A painting whose memory has been found.
pub(super) struct Planned<'p> {
    memory: DeviceSlice<'p, u8>,
    surface: &'p Surface,
    module: Module,
    geometry: Geometry,
    tone: Tone,
    /// The resize kernel writes no subsampled planes, so YUV goes through RGB in the scratch memory.
    between: Option<(usize, Layout)>,
    chain: Option<Box<Chain>>,
    layout: Layout,
    canvas: Canvas<'p>,
}

pub(super) fn takes_two_steps(output: &Output<'_>) -> bool {
    output.is_chained() || output.working_space() != Space::of(&output.layout)
}

impl<'p> Planned<'p> {
    /// New memory is allocated on `stream`, and every pixel of it must then be painted.
    pub fn new(
        Painting { memory, surface, output }: Painting<'p, '_>,
        host_offset: Option<usize>,
        scratch_end: &mut usize,
        stream: &Stream,
    ) -> Result<Self> {
        check_bounds(surface, &output.geometry, memory.len())?;
        let mut between = None;
        let mut chain = None;
        if output.is_chained() {
            chain = Some(Box::new(Chain::new(surface, output, scratch_end)?));
        } else if takes_two_steps(output) {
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
        Ok(Self { memory, surface, module, geometry, tone, between, chain, layout, canvas })
    }

    /// Declares its memory to `op`, and adds it to the launches.
    pub fn describe(self, op: &Operation<'p>, scratch: u64, agenda: &mut Agenda) -> Result<()> {
        let from = (op.read(self.memory)? as u64, self.surface);
        if self.module == Module::Plain {
            check_whole_runs(from, self.memory.len())?;
        }
        let address = match self.canvas {
            Canvas::Own(memory) => op.write(memory)? as u64,
            Canvas::Scratch(offset) => scratch + offset as u64,
        };
        let to = (address, &self.layout);
        if let Some(chain) = &self.chain {
            return chain.add_to(
                agenda,
                scratch,
                (self.module, from),
                (&self.geometry, &self.tone),
                to,
            );
        }
        let Launches { resizes, paints } = &mut agenda.first[self.module as usize];
        let Some((offset, rgb)) = &self.between else {
            let launch = if self.geometry.resize.is_some() { resizes } else { paints };
            return launch.add(from, &self.geometry, &self.tone, to);
        };
        let between = scratch + *offset as u64;
        resizes.add(from, &self.geometry, &self.tone, (between, rgb))?;
        let resized = Surface::of_image(rgb);
        let paints = &mut agenda.first[Module::for_any(&resized) as usize].paints;
        paints.add((between, &resized), &Geometry::identity(rgb.size()), &Tone::default(), to)
    }
}
