//! What the pixel kernels are told about each picture.

use bytemuck::Zeroable;

use super::abi::{self, Descriptor};
use crate::pixels::Surface;
use crate::pixels::color::Matrix;
use crate::pixels::surface::Ink;
use crate::request::{Filter, Geometry, Space, Tone};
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

fn describe_source(
    address: u64,
    surface: &Surface,
    geometry: &Geometry,
    target: Space,
) -> Result<abi::Source> {
    let mut from = [abi::Channel::zeroed(); 4];
    for (described, channel) in from.iter_mut().zip(&surface.channels) {
        let (across, down) = surface.interpolates(channel, target);
        let smooth = u32::from(across) * abi::SMOOTH_ACROSS + u32::from(down) * abi::SMOOTH_DOWN;
        *described = abi::Channel { smooth, ..describe_channel(address, channel)? };
    }
    let luma_only = surface.space == Space::YCBCR && target == Space::Gray;
    let matrix = Matrix::new(surface.space, target, surface.precision);
    Ok(abi::Source {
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
        reduce: geometry.reduce as i32,
        max: (1 << surface.precision) - 1,
        matrix: matrix.rows,
        origin: geometry.origin,
        right: geometry.right,
        down: geometry.down,
    })
}

pub(super) fn filter_code(filter: Filter) -> u32 {
    match filter {
        Filter::Bilinear => abi::FILTER_BILINEAR,
        Filter::Bicubic => abi::FILTER_BICUBIC,
        Filter::Lanczos => abi::FILTER_LANCZOS,
        Filter::Nearest => abi::FILTER_NEAREST,
    }
}

/// How an output is cut into the tiles of the thread blocks.
struct Tiling {
    across: u32,
    down: u32,
    tile_width: u32,
}

impl Tiling {
    fn of(geometry: &Geometry) -> Self {
        let (width, height) = geometry.size;
        let Some(resize) = geometry.resize.filter(|resize| resize.filter == Filter::Bilinear)
        else {
            let side = abi::PAINT_TILE as u32;
            return Self {
                across: width.div_ceil(side),
                down: height.div_ceil(side),
                tile_width: side,
            };
        };
        // The resize kernel works in stored order, and is fastest if the source columns of a tile
        // fit one chunk.
        let (width, height, step) = match geometry.right {
            [0, _] => (height, width, resize.step[1]),
            _ => (width, height, resize.step[0]),
        };
        let fitting = (f64::from(abi::CHUNK - 1) - 2.0 * step.max(1.0)) / step + 1.0;
        let widest = (fitting as u32).clamp(1, (abi::COLUMNS_EACH * abi::RESIZE_THREADS) as u32);
        let tile_width = width.div_ceil(width.div_ceil(widest));
        let down = height.div_ceil(abi::RESIZE_ROWS as u32);
        Self { across: width.div_ceil(tile_width), down, tile_width }
    }
}

/// Counts `more` among a launch's `tiles`. Returns the number of the first.
pub(super) fn add_tiles(tiles: &mut u32, more: u64) -> Result<u32> {
    let sum = u32::try_from(u64::from(*tiles) + more)
        .map_err(|_| Error::unsupported("the output is too large for one launch"))?;
    Ok(std::mem::replace(tiles, sum))
}

/// The pictures of one launch.
#[derive(Default)]
pub(super) struct Launch {
    pub descriptors: Vec<Descriptor>,
    pub tiles: u32,
}

impl Launch {
    /// Adds the step from `surface` at the address `from` to an image of `layout` at `to`.
    pub fn add(
        &mut self,
        (from, surface): (u64, &Surface),
        geometry: &Geometry,
        tone: &Tone,
        (to, layout): (u64, &Layout),
    ) -> Result<()> {
        let tiling = Tiling::of(geometry);
        let mut descriptor = Descriptor {
            source: describe_source(from, surface, geometry, Space::of(layout))?,
            to_count: layout.format().channels() as u32,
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
            padding: tone.padding.map(i32::from),
            opaque: (u16::MAX >> (16 - layout.precision())).into(),
            window: [geometry.window.0 as i32, geometry.window.1 as i32],
            first_tile: add_tiles(
                &mut self.tiles,
                u64::from(tiling.across) * u64::from(tiling.down),
            )?,
            tiles_across: tiling.across,
            tile_width: tiling.tile_width,
            ..Descriptor::zeroed()
        };
        for (described, channel) in descriptor.to.iter_mut().zip(&layout.channels()) {
            *described = describe_channel(to, channel)?;
        }
        if let Some(resize) = geometry.resize {
            let content = resize.content;
            descriptor.start = resize.start().map(|start| start as f32);
            descriptor.step = resize.step.map(|step| step as f32);
            descriptor.content_start = [content.x as i32, content.y as i32];
            descriptor.content_size = [content.width as i32, content.height as i32];
        }
        self.descriptors.push(descriptor);
        Ok(())
    }
}

/// Checks that the kernels, which trust their descriptors, read only inside `len` bytes.
pub(super) fn check_bounds(surface: &Surface, geometry: &Geometry, len: usize) -> Result<()> {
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
    let window_fits = [(0, surface.size.0), (1, surface.size.1)].into_iter().all(|(axis, side)| {
        let inside = 0..side.div_ceil(geometry.reduce) as i32;
        let far = geometry.origin[axis]
            + geometry.right[axis] * (geometry.window.0 as i32 - 1)
            + geometry.down[axis] * (geometry.window.1 as i32 - 1);
        inside.contains(&geometry.origin[axis]) && inside.contains(&far)
    });
    if channels_fit && window_fits {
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
