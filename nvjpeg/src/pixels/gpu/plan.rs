//! Finds each painting's memory, and its steps.

use cuda_stream::{DeviceSlice, DeviceSliceMut, Operation, Stream};

use super::chain::Chain;
use super::convolve::Passes;
use super::descriptor::{check_bounds, check_whole_runs};
use super::{Agenda, Launches, Module, Painting, reserve};
use crate::pixels::Surface;
use crate::request::{Geometry, Output, Scaling, Space, Tone};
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
    /// The resize kernels write no subsampled planes, so YUV goes through RGB in the scratch memory.
    between: Option<(usize, Layout)>,
    steps: Steps,
    layout: Layout,
    canvas: Canvas<'p>,
}

/// The kernels that make an output.
#[derive(Clone, Copy)]
pub(super) enum Way {
    Fused,
    Convolved(Scaling),
    Chained,
}

/// A [`Way`], laid out in the scratch memory.
enum Steps {
    Fused,
    Convolved(Passes),
    Chained(Box<Chain>),
}

impl Way {
    pub fn of(surface: &Surface, output: &Output<'_>, can_convolve: bool) -> Self {
        match output.convolution() {
            Some(&scaling) if can_convolve && surface.is_plain() => Self::Convolved(scaling),
            _ if output.takes_passes() => Self::Chained,
            _ => Self::Fused,
        }
    }

    /// Whether a painting of an image in the scratch memory ends it.
    pub fn paints_again(&self, output: &Output<'_>) -> bool {
        matches!(self, Self::Chained) || output.working_space() != Space::of(&output.layout)
    }
}

impl<'p> Planned<'p> {
    /// New memory is allocated on `stream`, and every pixel of it must then be painted.
    pub fn new(
        Painting { memory, surface, output }: Painting<'p, '_>,
        way: Way,
        host_offset: Option<usize>,
        scratch_end: &mut usize,
        stream: &Stream,
    ) -> Result<Self> {
        check_bounds(surface, &output.geometry, memory.len())?;
        let mut between = None;
        if !matches!(way, Way::Chained) && way.paints_again(output) {
            let (width, height) = output.layout.size();
            let rgb = match surface.sample_bytes {
                1 => Layout::new(width, height, PixelFormat::Rgb)?,
                _ => Layout::new_u16(width, height, PixelFormat::Rgb, surface.precision)?,
            };
            between = Some((reserve(scratch_end, rgb.byte_len()), rgb));
        }
        let steps = match &way {
            Way::Fused => Steps::Fused,
            Way::Convolved(scaling) => {
                Steps::Convolved(Passes::new(&output.geometry, scaling, scratch_end))
            }
            Way::Chained => Steps::Chained(Box::new(Chain::new(surface, output, scratch_end)?)),
        };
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
        Ok(Self { memory, surface, module, geometry, tone, between, steps, layout, canvas })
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
        let first_to = match &self.between {
            Some((offset, rgb)) => (scratch + *offset as u64, rgb),
            None => to,
        };
        let shape = (&self.geometry, &self.tone);
        match &self.steps {
            Steps::Fused => {
                let Launches { resizes, paints } = &mut agenda.first[self.module as usize];
                let launch = if self.geometry.resize.is_some() { resizes } else { paints };
                launch.add(from, &self.geometry, &self.tone, first_to)?;
            }
            Steps::Convolved(passes) => {
                agenda.convolutions.add((passes, scratch), from, shape, first_to)?;
            }
            Steps::Chained(chain) => {
                chain.add_to(agenda, scratch, (self.module, from), shape, to)?
            }
        }
        if self.between.is_none() {
            return Ok(());
        }
        let (between, rgb) = first_to;
        let resized = Surface::of_image(rgb);
        let paints = &mut agenda.first[Module::for_any(&resized) as usize].paints;
        paints.add((between, &resized), &Geometry::identity(rgb.size()), &Tone::default(), to)
    }
}
