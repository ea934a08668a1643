//! What the kernels are told about the pictures that they read and write.

use bytemuck::Zeroable;

use super::abi::{self, Paint, Source, Target};
use crate::pixels::Surface;
use crate::pixels::color::Matrix;
use crate::pixels::plan::Reading;
use crate::pixels::surface::Ink;
use crate::request::{Orienting, Space, Tone};
use crate::{Error, Layout, Result, SampleType};

fn describe_channel(base: u64, channel: &crate::image::Channel) -> Result<abi::Channel> {
    let pitch = u32::try_from(channel.pitch)
        .map_err(|_| Error::unsupported("the row pitch is 4 GiB or more"))?;
    let [across, down] = channel.density.map(|(samples, pixels)| (pixels / samples) as u16);
    Ok(abi::Channel {
        address: base + channel.offset as u64,
        pitch,
        step: channel.step as u32,
        width: channel.size.0 as i32,
        height: channel.size.1 as i32,
        across,
        down,
        smooth: 0,
    })
}

/// The `surface` at `address`, as it is read in the space `target`.
pub(super) fn describe_source(
    address: u64,
    surface: &Surface,
    reading: &Reading<'_>,
    target: Space,
) -> Result<Source> {
    let mut from = [abi::Channel::zeroed(); 4];
    for (described, channel) in from.iter_mut().zip(&surface.channels) {
        let (across, down) = surface.interpolates(channel, target);
        let smooth = u32::from(across) * abi::SMOOTH_ACROSS + u32::from(down) * abi::SMOOTH_DOWN;
        *described = abi::Channel { smooth, ..describe_channel(address, channel)? };
    }
    let luma_only = surface.space == Space::YCBCR && target == Space::Gray;
    let matrix = Matrix::new(surface.space, target, surface.precision);
    Ok(Source {
        from,
        from_count: if luma_only { 1 } else { surface.channels.len() as u32 },
        fourth: match surface.ink {
            Ink::None if surface.background.is_some() => abi::FOURTH_ALPHA,
            Ink::None => abi::FOURTH_NONE,
            Ink::Cmyk => abi::FOURTH_CMYK,
            Ink::Ycck => abi::FOURTH_YCCK,
        },
        background: surface.background.unwrap_or_default(),
        has_plain_inks: surface.has_plain_inks.into(),
        stored_width: surface.size.0 as i32,
        stored_height: surface.size.1 as i32,
        reduce: reading.reduce as i32,
        width: surface.size.0.div_ceil(reading.reduce) as i32,
        height: surface.size.1.div_ceil(reading.reduce) as i32,
        max: (1 << surface.precision) - 1,
        matrix: matrix.rows,
        origin: reading.orienting.origin,
        right: reading.orienting.right,
        down: reading.orienting.down,
        table: abi::NO_TABLE,
        unused: 0,
    })
}

/// The image of `layout` at `address`.
pub(super) fn describe_target(address: u64, layout: &Layout, tone: &Tone) -> Result<Target> {
    let mut channels = [abi::Channel::zeroed(); 4];
    for (described, channel) in channels.iter_mut().zip(&layout.channels()) {
        *described = describe_channel(address, channel)?;
    }
    Ok(Target {
        channels,
        count: layout.format().channels() as u32,
        sample_type: match layout.sample_type() {
            SampleType::U8 => abi::TYPE_U8,
            SampleType::U16 => abi::TYPE_U16,
            SampleType::F16 => abi::TYPE_F16,
            SampleType::Bf16 => abi::TYPE_BF16,
            SampleType::F32 => abi::TYPE_F32,
        },
        width: layout.width() as i32,
        height: layout.height() as i32,
        gain: tone.gain,
        bias: tone.bias,
        opaque: (u16::MAX >> (16 - layout.precision())).into(),
        unused: 0,
    })
}

impl Paint {
    /// In square tiles. Its place in the launch is left open.
    pub(super) fn new(source: Source, target: Target) -> Self {
        let tile_rows = abi::PAINT_TILE as u32;
        let tiles_across = (target.width as u32).div_ceil(tile_rows);
        Self { source, target, first_tile: 0, tiles_across, tile_rows, unused: 0 }
    }

    pub(super) fn tiles(&self) -> u64 {
        self.tiles_for(self.target.height)
    }

    /// The same for `paint_rows.cuh`, and its number of tiles, if the picture and its target suit that.
    pub(super) fn in_rows(self, turns: u32) -> Option<(Self, u64)> {
        let Self { source, target, .. } = self;
        let is_upright = (source.right, source.down) == ([1, 0], [0, 1]);
        let has_triples =
            target.sample_type == abi::TYPE_U8 && target.count == 3 && target.channels[0].step == 3;
        let [left, top] = source.origin;
        let tiles_across = ((left % abi::RUN + target.width) as u32).div_ceil(abi::ROWS_TILE_WIDTH);
        let paint = Self { tiles_across, tile_rows: turns * abi::ROWS_TURN_HEIGHT, ..self };
        (is_upright && has_triples).then(|| (paint, paint.tiles_for(top % 2 + target.height)))
    }

    fn tiles_for(&self, rows: i32) -> u64 {
        u64::from(self.tiles_across) * u64::from((rows as u32).div_ceil(self.tile_rows))
    }
}

/// Checks that the kernels, which trust their descriptors, read only inside `len` bytes as they take
/// the pixels of `part` from a surface that is reduced by `reduce`.
pub(super) fn check_bounds(
    surface: &Surface,
    reduce: u32,
    part: &Orienting,
    len: usize,
) -> Result<()> {
    let channels_fit = surface.channels.iter().all(|channel| {
        let ([(h, max_h), (v, max_v)], (width, height)) = (channel.density, channel.size);
        max_h.is_multiple_of(h)
            && max_v.is_multiple_of(v)
            && width * (max_h / h) >= surface.size.0
            && height * (max_v / v) >= surface.size.1
            && channel.offset
                + (height as usize - 1) * channel.pitch
                + (width as usize - 1) * channel.step
                + surface.sample_bytes
                <= len
    });
    let [columns, rows] =
        [surface.size.0, surface.size.1].map(|side| 0..side.div_ceil(reduce) as i32);
    let part_fits = part.corners().iter().all(|[x, y]| columns.contains(x) && rows.contains(y));
    if channels_fit && part_fits {
        Ok(())
    } else {
        Err(Error::internal("a surface does not fit its memory"))
    }
}

/// Checks that the plain kernels, which read a run at once, are aligned and inside `len` bytes.
pub(super) fn check_whole_runs((address, surface): (u64, &Surface), len: usize) -> Result<()> {
    let has_whole_runs = |channel: &crate::image::Channel| {
        let end = channel.offset + channel.size.1 as usize * channel.pitch;
        let starts = [address as usize, channel.offset, channel.pitch];
        starts.iter().all(|start| start.is_multiple_of(abi::RUN as usize)) && end <= len
    };
    if surface.channels.iter().all(has_whole_runs) {
        Ok(())
    } else {
        Err(Error::internal("a surface is not aligned"))
    }
}
