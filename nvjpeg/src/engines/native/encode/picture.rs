//! Describes a picture to the kernels.

use bytemuck::Zeroable;

use super::abi::{Channel, Picture, TILE_BLOCKS};
use crate::Layout;
use crate::pixels::Matrix;
use crate::request::Space;

impl Picture {
    /// A picture whose components have the layout of `planes`, and whose samples are in `source`:
    /// RGB or gray pixels, or those very planes. Its addresses count from the first sample, and its
    /// place in the launch is left open.
    pub(super) fn new(planes: &Layout, source: &Layout, quantization: &[[u8; 64]; 2]) -> Self {
        let components = planes.planes();
        let luma_and_chroma = [components[0], components[components.len() - 1]];
        let (h, v) = planes.format().ratios(1);
        let mcus_across = planes.width().div_ceil(8 * h);
        let mcu_count = mcus_across * planes.height().div_ceil(8 * v);
        let mcu_blocks = h * v + components.len() as u32 - 1;
        let tile_mcus = TILE_BLOCKS / mcu_blocks;
        let mut picture = Self {
            widths: luma_and_chroma.map(|plane| plane.row_bytes as i32),
            heights: luma_and_chroma.map(|plane| plane.rows as i32),
            h_shift: h.ilog2(),
            v_shift: v.ilog2(),
            mcus_across,
            mcu_count,
            mcu_blocks,
            tile_mcus,
            tile_count: mcu_count.div_ceil(tile_mcus),
            reciprocals: quantization.map(|table| table.map(reciprocal)),
            ..Self::zeroed()
        };
        picture.read_from(source);
        picture
    }

    pub(super) fn components(&self) -> usize {
        if self.mcu_blocks == 1 { 1 } else { 3 }
    }

    fn read_from(&mut self, source: &Layout) {
        let channels = source.channels();
        let start = source.extent().start;
        let mut order = [0, 1, 2].map(|index: usize| index.min(channels.len() - 1));
        if Space::of(source) == Space::Rgb {
            order.sort_by_key(|&index| channels[index].offset);
            self.is_rgb = 1;
            self.matrix = to_ycbcr(order);
        }
        self.step = channels[0].step as u32;
        self.channels = order.map(|index| Channel {
            address: (channels[index].offset - start) as u64,
            pitch: channels[index].pitch as u64,
        });
    }
}

fn reciprocal(step: u8) -> i32 {
    // The DCT leaves its results eight times too large.
    const WHOLE: i32 = ((1u64 << 32) / 8) as i32;
    WHOLE / i32::from(step) + 1
}

/// libjpeg's conversion, for red, green and blue in this `order`.
fn to_ycbcr(order: [usize; 3]) -> [[i32; 4]; 3] {
    let rows = Matrix::new(Space::Rgb, Space::YCBCR, 8).rows;
    let mut matrix = rows.map(|row| [order[0], order[1], order[2], 3].map(|at| row[at] as i32));
    // Chroma's ties go down, so that pure blue and pure red stay within a byte.
    matrix[1][3] -= 1;
    matrix[2][3] -= 1;
    matrix
}
