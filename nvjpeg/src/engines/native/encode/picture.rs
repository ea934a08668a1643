//! Describes a picture to the kernels.

use bytemuck::Zeroable;

use super::abi::{Channel, Picture, TILE_BLOCKS};
use crate::Layout;
use crate::coefficients::{Block, Header};
use crate::pixels::Matrix;
use crate::request::Space;

impl Picture {
    /// A picture of 8 bits and a plain subsampling. Its `source` has RGB or gray pixels, or the
    /// components' planes; without one, it comes as coefficients. Its addresses count from the first of
    /// those, and its place in the launch is left open.
    pub(super) fn new(header: &Header, source: Option<&Layout>) -> Self {
        let frame = &header.frame;
        let components = frame.components();
        let luma_and_chroma = [0, components.len() - 1];
        let sizes = luma_and_chroma.map(|index| frame.samples(&components[index]));
        let (h, v) = frame.max;
        let mcus_across = frame.mcus().0 as u32;
        let mcu_count = mcus_across * frame.mcus().1 as u32;
        let mcu_blocks = h * v + components.len() as u32 - 1;
        let tile_mcus = TILE_BLOCKS / mcu_blocks;
        let mut picture = Self {
            widths: sizes.map(|(width, _)| width as i32),
            heights: sizes.map(|(_, height)| height as i32),
            h_shift: h.ilog2(),
            v_shift: v.ilog2(),
            mcus_across,
            mcu_count,
            mcu_blocks,
            tile_mcus,
            tile_count: mcu_count.div_ceil(tile_mcus),
            ..Self::zeroed()
        };
        if let Some(source) = source {
            picture.reciprocals =
                luma_and_chroma.map(|index| header.quantization[index].map(reciprocal));
            picture.read_from(source);
            return picture;
        }
        for (index, (channel, component)) in picture.channels.iter_mut().zip(components).enumerate()
        {
            channel.address = (size_of::<Block>() * frame.unit_range(index).start) as u64;
            channel.pitch = (size_of::<Block>() * frame.padded_units(component).0) as u64;
        }
        picture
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

fn reciprocal(step: u16) -> i32 {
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
