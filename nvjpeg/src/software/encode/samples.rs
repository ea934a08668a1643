//! From gray, RGB or YUV pixels to the samples of a row of MCUs. The loops are written to be vectorised.
//!
//! RGB is converted, downsampled and padded as in libjpeg. YUV gets the samples that the pixel stage
//! would give it, which are its own if it has the file's range, matrix and subsampling.

use smallvec::SmallVec;

use crate::coefficients::LANES;
use crate::error::try_zeros;
use crate::image::Channel;
use crate::pixels::Matrix;
use crate::pixels::cpu::Sample;
use crate::request::Space;
use crate::syntax::frame::Frame;
use crate::{Layout, Result};

/// One component's samples in a row of MCUs. Past the picture, they repeat its edges.
pub(super) struct Plane {
    pub samples: Vec<i16>,
    pub pitch: usize,
}

impl Plane {
    fn row_mut(&mut self, y: usize) -> &mut [i16] {
        &mut self.samples[y * self.pitch..][..self.pitch]
    }

    /// Repeats the last of its first `rows`.
    fn pad_below(&mut self, rows: usize) {
        for start in (rows * self.pitch..self.samples.len()).step_by(self.pitch) {
            self.samples.copy_within(start - self.pitch..start, start);
        }
    }
}

#[derive(Clone, Copy)]
enum Conversion {
    /// The channels are the components.
    None,
    FromRgb,
    /// From bytes, which are laid on this colour.
    FromRgba([u8; 3]),
    FromYuv([[i32; 4]; 3]),
}

pub(super) struct McuRows<'a, T> {
    pub frame: &'a Frame,
    pixels: &'a [T],
    channels: SmallVec<[Channel; 4]>,
    conversion: Conversion,
    planes: SmallVec<[Plane; 3]>,
    /// Each chroma at full size, in the rows that make one of its own.
    chroma: [Plane; 2],
    alpha: Vec<i16>,
}

impl<'a, T: Sample> McuRows<'a, T> {
    /// Pixels with an alpha must be bytes.
    pub fn new(
        pixels: &'a [T],
        layout: &Layout,
        background: [u8; 3],
        frame: &'a Frame,
    ) -> Result<Self> {
        let conversion = match Space::of(layout) {
            Space::Rgb if layout.format().has_alpha() => Conversion::FromRgba(background),
            Space::Rgb => Conversion::FromRgb,
            Space::YCBCR if layout.format().ratios(1) == frame.max => Conversion::None,
            space @ Space::Yuv(_) => {
                let rows = Matrix::new(space, Space::YCBCR, frame.precision).rows;
                Conversion::FromYuv(rows.map(|row| row.map(|factor| factor as i32)))
            }
            _ => Conversion::None,
        };
        let groups = frame.mcus().0.div_ceil(LANES);
        let plane = |h: u32, rows: u32| -> Result<Plane> {
            let pitch = groups * LANES * 8 * h as usize;
            Ok(Plane { samples: try_zeros(pitch * rows as usize)?, pitch })
        };
        let planes = frame.components().iter().map(|own| plane(own.h.into(), 8 * u32::from(own.v)));
        let (h, v) = frame.max;
        Ok(Self {
            frame,
            pixels,
            channels: layout.channels(),
            conversion,
            planes: planes.collect::<Result<_>>()?,
            chroma: [plane(h, v)?, plane(h, v)?],
            alpha: try_zeros(frame.width as usize)?,
        })
    }

    pub fn read(&mut self, mcu_row: usize) -> &[Plane] {
        match self.conversion {
            Conversion::None => copy_planes(self, mcu_row),
            _ => convert_planes(self, mcu_row),
        }
        &self.planes
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn copy_planes<T: Sample>(source: &mut McuRows<'_, T>, mcu_row: usize) {
    for (plane, channel) in source.planes.iter_mut().zip(&source.channels) {
        let (width, height) = (channel.size.0 as usize, channel.size.1 as usize);
        let held = plane.samples.len() / plane.pitch;
        let rows = held.min(height - mcu_row * held);
        for y in 0..rows {
            let row = plane.row_mut(y);
            read_channel(source.pixels, channel, mcu_row * held + y, &mut row[..width]);
            pad_right(row, width);
        }
        plane.pad_below(rows);
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn convert_planes<T: Sample>(source: &mut McuRows<'_, T>, mcu_row: usize) {
    let McuRows { frame, pixels, channels, conversion, planes, chroma, alpha } = source;
    let [luma, chroma_planes @ ..] = &mut planes[..] else { return };
    let (width, height) = (frame.width as usize, frame.height as usize);
    let (h, v) = (frame.max.0 as usize, frame.max.1 as usize);
    let top = 8 * v * mcu_row;
    let chroma_rows = (height - top).div_ceil(v).min(8);
    for y in 0..chroma_rows * v {
        let [blue, red] = chroma;
        let mut rows = [luma.row_mut(y), blue.row_mut(y % v), red.row_mut(y % v)];
        let [first, second, third] = &mut rows;
        let mut real = [&mut first[..width], &mut second[..width], &mut third[..width]];
        let line = (top + y).min(height - 1);
        match conversion {
            Conversion::FromYuv(matrix) => read_yuv(pixels, channels, line, matrix, real),
            _ => {
                read_rgb(pixels, channels, line, &mut real);
                if let Conversion::FromRgba(background) = conversion {
                    read_channel(pixels, &channels[3], line, alpha);
                    for (row, &behind) in real.iter_mut().zip(&*background) {
                        blend(row, alpha, behind);
                    }
                }
                to_ycbcr(real, frame.precision);
            }
        }
        rows.iter_mut().for_each(|row| pad_right(row, width));
        if y % v + 1 < v {
            continue;
        }
        for (full, plane) in chroma.iter().zip(&mut *chroma_planes) {
            let row = plane.row_mut(y / v);
            let count = (h * v) as i16;
            if let Conversion::FromYuv(_) = conversion {
                downsample(full, (h, v), [(count - 1) / 2, count / 2], row);
                mend_last_cell(full, (h, v), width, row);
            } else {
                // libjpeg alternates ties only in cells that are two wide.
                downsample(full, (h, v), [count / 2 - i16::from(h == 2), count / 2], row);
            }
        }
    }
    luma.pad_below(chroma_rows * v);
    chroma_planes.iter_mut().for_each(|plane| plane.pad_below(chroma_rows));
}

#[inline(always)]
fn pad_right(row: &mut [i16], width: usize) {
    let edge = row[width - 1];
    row[width..].fill(edge);
}

/// From the start of row `y` of `channel` to the end of the pixels.
#[inline(always)]
fn row_of<'a, T>(pixels: &'a [T], channel: &Channel, y: usize) -> &'a [T] {
    &pixels[(channel.offset + y * channel.pitch) / size_of::<T>()..]
}

#[inline(always)]
fn read_channel<T: Sample>(pixels: &[T], channel: &Channel, y: usize, out: &mut [i16]) {
    let row = row_of(pixels, channel, y);
    match channel.step / size_of::<T>() {
        1 => read_every::<T, 1>(row, out),
        2 => read_every::<T, 2>(row, out),
        3 => read_every::<T, 3>(row, out),
        _ => read_every::<T, 4>(row, out),
    }
}

#[inline(always)]
fn read_every<T: Sample, const STEP: usize>(row: &[T], out: &mut [i16]) {
    // The pixels may end within the last step.
    let Some((last, out)) = out.split_last_mut() else { return };
    *last = row[out.len() * STEP].into() as i16;
    for (sample, pixel) in out.iter_mut().zip(row.as_chunks::<STEP>().0) {
        *sample = pixel[0].into() as i16;
    }
}

#[inline(always)]
fn read_rgb<T: Sample>(pixels: &[T], channels: &[Channel], y: usize, rows: &mut [&mut [i16]; 3]) {
    let [red, green, blue] = rows;
    if channels[0].step != 3 * size_of::<T>() {
        read_channel(pixels, &channels[0], y, red);
        read_channel(pixels, &channels[1], y, green);
        read_channel(pixels, &channels[2], y, blue);
    } else if channels[0].offset < channels[2].offset {
        split_triples(row_of(pixels, &channels[0], y), red, green, blue);
    } else {
        split_triples(row_of(pixels, &channels[2], y), blue, green, red);
    }
}

#[inline(always)]
fn blend(row: &mut [i16], alpha: &[i16], behind: u8) {
    for (sample, &alpha) in row.iter_mut().zip(alpha) {
        let (own, alpha) = (u16::from(*sample as u8), u16::from(alpha as u8));
        *sample = ((own * alpha + u16::from(behind) * (255 - alpha) + 127) / 255) as i16;
    }
}

/// JFIF's matrix in 16.16 fixed point, on the differences from green. Chroma's ties go down, so that pure
/// blue and pure red stay in range.
#[inline(always)]
fn to_ycbcr([red, green, blue]: [&mut [i16]; 3], precision: u8) {
    let middle = (1 << (precision + 15)) + 32767;
    for ((first, second), third) in red.iter_mut().zip(green).zip(blue) {
        let green = *second;
        let red = i32::from(first.wrapping_sub(green));
        let blue = i32::from(third.wrapping_sub(green));
        *first = green.wrapping_add(((19595 * red + 7471 * blue + 32768) >> 16) as i16);
        *second = ((32768 * blue - 11059 * red + middle) >> 16) as i16;
        *third = ((32768 * red - 5329 * blue + middle) >> 16) as i16;
    }
}

#[inline(always)]
fn split_triples<T: Sample>(row: &[T], first: &mut [i16], second: &mut [i16], third: &mut [i16]) {
    let outs = first.iter_mut().zip(second).zip(third);
    for (((first, second), third), &[a, b, c]) in outs.zip(row.as_chunks().0) {
        (*first, *second, *third) = (a.into() as i16, b.into() as i16, c.into() as i16);
    }
}

/// Gives Y, Cb and Cr, from bytes. Each pixel takes the nearest chroma.
#[inline(always)]
fn read_yuv<T: Sample>(
    pixels: &[T],
    channels: &[Channel],
    y: usize,
    matrix: &[[i32; 4]; 3],
    rows: [&mut [i16]; 3],
) {
    let [luma, blue, red] = rows;
    for (channel, row) in channels[1..].iter().zip([&mut *blue, &mut *red]) {
        let [across, down] = channel.density.map(|(samples, pixels)| (pixels / samples) as usize);
        // Luma's row is still free.
        let own = &mut luma[..channel.size.0 as usize];
        read_channel(pixels, channel, y / down, own);
        match across {
            1 => repeat::<1>(own, row),
            2 => repeat::<2>(own, row),
            _ => repeat::<4>(own, row),
        }
    }
    read_channel(pixels, &channels[0], y, luma);
    let matrix = *matrix;
    for ((first, second), third) in luma.iter_mut().zip(blue).zip(red) {
        let (y, u, v) = (i32::from(*first), i32::from(*second), i32::from(*third));
        let apply = |[a, b, c, offset]: [i32; 4]| {
            ((a * y + b * u + c * v + offset) >> 16).clamp(0, 255) as i16
        };
        (*first, *second, *third) = (apply(matrix[0]), apply(matrix[1]), apply(matrix[2]));
    }
}

#[inline(always)]
fn repeat<const TIMES: usize>(samples: &[i16], out: &mut [i16]) {
    let (cells, rest) = out.as_chunks_mut::<TIMES>();
    cells.iter_mut().zip(samples).for_each(|(cell, &sample)| *cell = [sample; TIMES]);
    rest.fill(samples[samples.len() - 1]);
}

/// Makes `out` from the cells of `full`. `rounding` is added to an even and to an odd cell's sum.
#[inline(always)]
fn downsample(full: &Plane, (h, v): (usize, usize), rounding: [i16; 2], out: &mut [i16]) {
    let upper = &full.samples[..full.pitch];
    let lower = &full.samples[(v - 1) * full.pitch..];
    match (h, v) {
        (1, 1) => out.copy_from_slice(upper),
        (1, _) => average::<1, 2>(upper, lower, rounding, out),
        (2, 1) => average::<2, 1>(upper, lower, rounding, out),
        (2, _) => average::<2, 2>(upper, lower, rounding, out),
        (_, 1) => average::<4, 1>(upper, lower, rounding, out),
        _ => average::<4, 2>(upper, lower, rounding, out),
    }
}

#[inline(always)]
fn average<const H: usize, const V: usize>(
    upper: &[i16],
    lower: &[i16],
    [even, odd]: [i16; 2],
    out: &mut [i16],
) {
    let cells = upper.as_chunks::<H>().0.iter().zip(lower.as_chunks::<H>().0);
    for (x, (mean, (upper, lower))) in out.iter_mut().zip(cells).enumerate() {
        let mut sum = even + (odd - even) * (x as i16 & 1);
        for index in 0..H {
            sum += if V == 2 { upper[index] + lower[index] } else { upper[index] };
        }
        *mean = sum >> (H * V).ilog2();
    }
}

/// Gives the cell at the picture's edge the mean of its real pixels, and repeats that.
fn mend_last_cell(full: &Plane, (h, v): (usize, usize), width: usize, out: &mut [i16]) {
    let last = (width - 1) / h;
    let rows = full.samples.chunks_exact(full.pitch);
    let sum: i16 = rows.flat_map(|row| &row[last * h..width]).sum();
    let count = ((width - last * h) * v) as i16;
    out[last..].fill((sum + (count - 1 + (last % 2) as i16) / 2) / count);
}
