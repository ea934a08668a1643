//! The short way for the filters that overshoot: two passes, of which the first reads a plain source's
//! planes and the second writes the output.

mod abi;

use abi::{Axis, CONVOLVE_THREADS, Convolution, QUAD, SLAB_BREADTH, SLAB_LENGTH};
use cuda_stream::{Device, Kernel, LaunchConfig, Pending, PinnedBuffer, Stream};

use super::descriptor::{Launch, add_tiles, filter_code};
use super::reserve;
use crate::gpu::{code, memory};
use crate::pixels::Surface;
use crate::request::{Geometry, Scaling, Tone};
use crate::{Layout, Result};

/// The first with instructions for dot products. The architecture in `convolve.cu` is the same.
pub(super) const OLDEST_COMPUTE_CAPABILITY: (u32, u32) = (6, 1);

/// The bytes of each part of a table's entry.
const WEIGHTS_BYTES: usize = 8;
/// The bytes of a quad of pixels between the passes.
const COLORS_BYTES: usize = 16;

/// One output's passes, with their places in the batch's working memory for addresses.
pub(super) struct Passes(Convolution);

impl Passes {
    pub fn new(geometry: &Geometry, scaling: &Scaling, scratch_end: &mut usize) -> Self {
        let axes = scaling.order.map(|index| {
            let axis = describe_axis(geometry, scaling, index);
            let entry_bytes = (1 + axis.quads_each as usize) * WEIGHTS_BYTES;
            Axis { table: reserve(scratch_end, axis.outputs as usize * entry_bytes) as u64, ..axis }
        });
        let [first, second] = &axes;
        // A slab begins at an even quad, and the positions of the outputs are rounded.
        let room = (SLAB_LENGTH - first.quads_each - 2) * QUAD - 1;
        let most_outputs = (f64::from(room) / first.step).min(room.into()) as u32 + 1;
        let slabs_along = first.outputs.div_ceil(most_outputs);
        let first_move = [geometry.right, geometry.down][scaling.order[0]];
        let halfway_bytes = second.quads as usize * first.outputs as usize * COLORS_BYTES;
        Self(Convolution {
            axes,
            halfway: reserve(scratch_end, halfway_bytes) as u64,
            is_down_source: (first_move[0] == 0).into(),
            is_down_output: scaling.order[0] as u32,
            first_slab: 0,
            slabs_along,
            slab_outputs: first.outputs.div_ceil(slabs_along),
            unused: 0,
        })
    }
}

/// `index` is that of an axis of the output.
fn describe_axis(geometry: &Geometry, scaling: &Scaling, index: usize) -> Axis {
    let [across, down] = [geometry.right, geometry.down][index];
    let origin = geometry.origin[usize::from(across == 0)];
    let sign = across + down;
    let window = [geometry.window.0, geometry.window.1][index] as i32;
    let outputs = [scaling.content.width, scaling.content.height][index];
    let start = scaling.start()[index];
    let step = scaling.step[index];
    let support = scaling.support(index);

    let edges = [start - support, start + f64::from(outputs) * step + support];
    let [near, far] = edges.map(|edge| (origin + sign * (edge as i32).clamp(0, window - 1)) as u32);
    let first_quad = near.min(far) / (2 * QUAD) * 2;
    let most_taps = (2.0 * support).ceil() as u32;
    Axis {
        table: 0,
        start,
        step,
        support,
        slope: scaling.slope(index),
        filter: filter_code(scaling.filter),
        origin,
        sign,
        window,
        outputs,
        quads_each: (most_taps + QUAD - 1).div_ceil(QUAD),
        first_quad,
        quads: near.max(far) / QUAD + 1 - first_quad,
        unused: 0,
    }
}

/// A batch's convolutions.
#[derive(Default)]
pub(super) struct ConvolveLaunches {
    convolutions: Vec<Convolution>,
    slabs: u32,
    pictures: Launch,
}

impl ConvolveLaunches {
    pub fn is_empty(&self) -> bool {
        self.convolutions.is_empty()
    }

    pub fn add(
        &mut self,
        (passes, scratch): (&Passes, u64),
        from: (u64, &Surface),
        (geometry, tone): (&Geometry, &Tone),
        to: (u64, &Layout),
    ) -> Result<()> {
        let mut convolution = passes.0;
        convolution.halfway += scratch;
        for axis in &mut convolution.axes {
            axis.table += scratch;
        }
        let slabs_beside = convolution.axes[1].quads.div_ceil(SLAB_BREADTH);
        let slabs = u64::from(convolution.slabs_along) * u64::from(slabs_beside);
        convolution.first_slab = add_tiles(&mut self.slabs, slabs)?;
        self.convolutions.push(convolution);
        self.pictures.add(from, geometry, tone, to)
    }
}

pub(super) struct ConvolveKernels {
    weigh: Kernel,
    first_pass: Kernel,
    second_pass: Kernel,
}

impl ConvolveKernels {
    pub fn load(device: &Device) -> Result<Self> {
        let module = code!("convolve").load(device)?;
        Ok(Self {
            weigh: module.kernel("weigh")?,
            first_pass: module.kernel("first_pass")?,
            second_pass: module.kernel("second_pass")?,
        })
    }

    /// # Safety
    ///
    /// The addresses must be valid for what they describe, until the launches end.
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        ConvolveLaunches { convolutions, slabs, pictures }: ConvolveLaunches,
    ) -> Result<Pending<PinnedBuffer<u8>>> {
        let count = convolutions.len() as u32;
        let parts: [&[u8]; 2] =
            [bytemuck::cast_slice(&convolutions), bytemuck::cast_slice(&pictures.descriptors)];
        let (data, sent) = memory::upload(stream, &parts.concat())?;
        let blocks = |blocks| LaunchConfig::new(blocks, CONVOLVE_THREADS);
        // SAFETY: the argument is that in convolve.cu, and the caller vouches for the tables.
        unsafe { stream.launch(&self.weigh, &blocks(2 * count), (&data,)) }?;
        for (pass, tiles) in [(&self.first_pass, slabs), (&self.second_pass, pictures.tiles)] {
            let arguments = (&data, data.slice(parts[0].len()..)?, count);
            // SAFETY: the arguments are those in convolve.cu. The descriptors are aligned, as a
            // convolution's size is a multiple of 8. The caller vouches for the rest.
            unsafe { stream.launch(pass, &blocks(tiles), arguments) }?;
        }
        Ok(sent)
    }
}
