//! What `resize.cuh` is told about a picture, and how it is cut into blocks.

use super::abi::{
    self, QUAD, RESIZE_THREADS, RESIZE_TILE, Resize, SLAB_BREADTH, SLAB_BYTES, SLAB_OUTPUTS,
    Source, Target,
};
use crate::Filter;
use crate::pixels::plan::{self, Resizing, quads_each};
use crate::request::Axis;
use crate::syntax::frame::MAX_SIDE;

const _: () = assert!(QUAD == plan::QUAD);
const _: () = assert!(MAX_SIDE / QUAD + 2 <= u16::MAX as u32, "the tables count quads in 16 bits");

/// With fewer outputs than this, too much of a slab would be converted for its neighbour too.
const FEWEST_SLAB_OUTPUTS: u32 = SLAB_OUTPUTS / 2;
/// A block then takes so many, over several slabs.
const STREAMED_OUTPUTS: u32 = 2 * SLAB_OUTPUTS;
/// More outputs would leave an enlargement with too few blocks.
const MOST_SLAB_OUTPUTS: u32 = 8 * SLAB_OUTPUTS;
/// All pictures of a launch get as many as one of them wants.
const MOST_WEIGHING_BLOCKS: u32 = 16;
/// About so many quads are the work of a thread of the second pass, which has at most so many rows.
const QUADS_FOR_A_THREAD: u32 = 48;
const MOST_ROWS_FOR_A_THREAD: u32 = 16;

impl Resize {
    /// Its places in the launches are left open.
    pub(super) fn new(
        resizing: &Resizing<'_>,
        (source, sample_bytes): (Source, usize),
        target: Target,
        scratch: u64,
        turns: u32,
    ) -> Self {
        let [across, down] = &resizing.resampling.axes;
        let slabs_along = across.outputs.div_ceil(most_slab_outputs(across, sample_bytes));
        let thread_rows = (QUADS_FOR_A_THREAD / quads_each(down)).clamp(1, MOST_ROWS_FOR_A_THREAD);
        let slab_outputs = across.outputs.div_ceil(slabs_along);
        // A block that takes several slabs along has work enough.
        let slabs_each = (f64::from(slab_outputs) * across.step) as u32 / SLAB_BYTES + 1;
        let turns = turns.div_ceil(slabs_each);
        let padding = resizing.padding;
        Self {
            source,
            target,
            axes: [0, 1].map(|index| describe_axis(resizing, index, scratch)),
            halfway: scratch + resizing.halfway as u64,
            is_turned: resizing.reading.orienting.swaps_axes().into(),
            left: padding.map_or(0, |padding| padding.left as u32),
            top: padding.map_or(0, |padding| padding.top as u32),
            padding: padding.map_or([0; 3], |padding| padding.color.map(i32::from)),
            first_slab: 0,
            slabs_along,
            slab_outputs,
            slab_lines: turns * SLAB_BREADTH,
            unused: 0,
            first_tile: 0,
            tiles_across: (target.width as u32).div_ceil(RESIZE_TILE),
            tile_rows: thread_rows * (RESIZE_THREADS / RESIZE_TILE),
        }
    }

    /// How many are worth having for each axis.
    pub(super) fn weighing_blocks(&self) -> u32 {
        let quads = self.axes.iter().map(|axis| axis.outputs * axis.quads_each).fold(0, u32::max);
        quads.div_ceil(2 * RESIZE_THREADS).min(MOST_WEIGHING_BLOCKS)
    }

    pub(super) fn slabs(&self) -> u64 {
        u64::from(self.slabs_along) * u64::from(self.axes[1].quads.div_ceil(self.slab_lines))
    }

    pub(super) fn tiles(&self) -> u64 {
        let tiles_down = (self.target.height as u32).div_ceil(self.tile_rows);
        u64::from(self.tiles_across) * u64::from(tiles_down)
    }
}

/// As many as have their taps in one slab, unless those are few.
fn most_slab_outputs(axis: &Axis, sample_bytes: usize) -> u32 {
    // A slab begins at an even quad, and the outputs' first taps are rounded.
    let spare = 2 * QUAD + axis.most_taps();
    let room = (SLAB_BYTES / sample_bytes as u32).saturating_sub(spare);
    let fitting = (f64::from(room) / axis.step).min(f64::from(MOST_SLAB_OUTPUTS - 1)) as u32 + 1;
    if fitting >= FEWEST_SLAB_OUTPUTS { fitting } else { STREAMED_OUTPUTS }
}

fn describe_axis(resizing: &Resizing<'_>, index: usize, scratch: u64) -> abi::Axis {
    let axis = &resizing.resampling.axes[index];
    let orienting = &resizing.reading.orienting;
    let [across, down] = [orienting.right, orienting.down][index];
    let stored_origin = orienting.origin[usize::from(across == 0)];
    let sign = across + down;
    let span = axis.span();
    let [near, far] =
        [span.start, span.end - 1].map(|tap| (stored_origin + sign * tap as i32) as u32);
    let first_quad = near.min(far) / (2 * QUAD) * 2;
    abi::Axis {
        origin: axis.origin,
        step: axis.step,
        support: axis.support(),
        slope: axis.slope(),
        first_nearest: if axis.filter == Filter::Nearest { axis.first_nearest() } else { 0.0 },
        filter: match axis.filter {
            Filter::Bilinear => abi::FILTER_BILINEAR,
            Filter::Bicubic => abi::FILTER_BICUBIC,
            Filter::Lanczos => abi::FILTER_LANCZOS,
            Filter::Nearest => abi::FILTER_NEAREST,
        },
        side: axis.side,
        skipped: axis.skipped,
        outputs: axis.outputs,
        table: scratch + resizing.tables[index] as u64,
        heights: scratch + resizing.heights[index] as u64,
        quads_each: quads_each(axis),
        stored_origin,
        sign,
        first_quad,
        quads: near.max(far) / QUAD + 1 - first_quad,
        unused: 0,
    }
}
