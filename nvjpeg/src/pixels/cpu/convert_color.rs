//! From components to interleaved pixels, on the CPU. The loops are written to be vectorised.

use std::ops::Range;

use smallvec::SmallVec;

use super::steps::Reducer;
use super::{Picture, Sample};
use crate::Result;
use crate::image::Channel;
use crate::pixels::Surface;
use crate::pixels::color::Matrix;
use crate::pixels::surface::Ink;
use crate::request::{Excerpt, Space};

/// Every component has a sample that begins at a multiple of this many pixels.
const COMMON_PERIOD: u32 = 12;

/// Makes a picture from the top down, as the rows of its components arrive.
pub(crate) struct ColorConverter<T> {
    pub picture: Picture<T>,
    excerpt: Excerpt,
    /// If the excerpt is reduced: the means so far, and room for a stored row.
    reducer: Option<(Reducer, Vec<T>)>,
    next_row: u32,
    /// How many rows of MCUs the planes hold, before they are used again from the top.
    held_mcu_rows: u32,
    matrix: Matrix,
    rows: [Vec<T>; 4],
    sums: Vec<u16>,
}

/// The whole of `surface`, which lies in `memory`, in the space `target`.
pub(crate) fn convert_color<T: Sample>(
    memory: &[T],
    surface: &Surface,
    target: Space,
) -> Result<Picture<T>> {
    convert_excerpt(memory, surface, &Excerpt::whole(surface.size), target)
}

/// As [`convert_color`], for an `excerpt`.
pub(crate) fn convert_excerpt<T: Sample>(
    memory: &[T],
    surface: &Surface,
    excerpt: &Excerpt,
    target: Space,
) -> Result<Picture<T>> {
    let mut converter = ColorConverter::new(surface, excerpt, target, u32::MAX)?;
    converter.advance(memory, surface, surface.size.1);
    Ok(converter.picture)
}

impl<T: Sample> ColorConverter<T> {
    pub fn new(
        surface: &Surface,
        excerpt: &Excerpt,
        target: Space,
        held_mcu_rows: u32,
    ) -> Result<Self> {
        let width = excerpt.region.width;
        let reducer = (excerpt.reduce > 1).then(|| {
            let row = vec![T::zeroed(); width as usize * target.channels()];
            (Reducer::new(excerpt.reduce, width, target.channels()), row)
        });
        Ok(Self {
            picture: Picture::for_excerpt(excerpt, target)?,
            excerpt: *excerpt,
            reducer,
            next_row: excerpt.region.y,
            held_mcu_rows,
            matrix: Matrix::new(surface.space, target, surface.precision),
            rows: Default::default(),
            sums: Vec::new(),
        })
    }

    /// Makes the excerpt's stored rows before `end`. Interpolation looks one row further.
    pub fn advance(&mut self, memory: &[T], surface: &Surface, end: u32) {
        let region = self.excerpt.region;
        let end = end.clamp(self.next_row, region.y + region.height);
        convert_rows(self, memory, surface, end);
        self.next_row = end;
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn convert_rows<T: Sample>(
    converter: &mut ColorConverter<T>,
    memory: &[T],
    surface: &Surface,
    end: u32,
) {
    let ColorConverter { picture, excerpt, reducer, next_row, held_mcu_rows, matrix, rows, sums } =
        converter;
    let target = picture.space;
    let region = excerpt.region;
    let needed = excerpt.needed_columns();
    let columns = needed.start / COMMON_PERIOD * COMMON_PERIOD..needed.end;
    let margin = (region.x - columns.start) as usize;
    let is_gray =
        surface.space == Space::Gray || (surface.space, target) == (Space::YCBCR, Space::Gray);
    let channels = &surface.channels[..if is_gray { 1 } else { surface.channels.len() }];
    let plane = |channel| {
        Plane::new(memory, channel, &columns, surface.interpolates(channel, target), *held_mcu_rows)
    };
    let planes: SmallVec<[_; 4]> = channels.iter().map(plane).collect();

    for y in *next_row..end {
        let picture_row = picture.row_mut((y - region.y) / excerpt.reduce);
        let out = reducer.as_mut().map_or(&mut *picture_row, |(_, row)| row);
        let mut full: [&[T]; 4] = [&[]; 4];
        for ((plane, row), full) in planes.iter().zip(&mut *rows).zip(&mut full) {
            *full = &plane.upsample(y, sums, row)[margin..][..region.width as usize];
        }
        let [first, second, third, _] = full;
        match (surface.space, target) {
            (_, Space::Components(count)) => {
                for (index, row) in full.iter().enumerate().take(count.into()) {
                    let own = out[index..].iter_mut().step_by(count.into());
                    own.zip(*row).for_each(|(sample, &stored)| *sample = stored);
                }
            }
            (_, Space::Gray) if is_gray => out.copy_from_slice(first),
            (Space::Gray, Space::Rgb) => interleave([first; 3], out, |gray| gray),
            (Space::YCBCR, Space::Rgb) if surface.precision == 8 => {
                interleave([first, second, third], out, to_rgb)
            }
            (_, Space::Rgb) if surface.background.is_some() => flatten(full, surface, out),
            (space, _) if space == target && surface.ink == Ink::None => {
                interleave([first, second, third], out, |same| same)
            }
            _ => convert(full, surface, matrix, out, target.channels()),
        }
        if let Some((reducer, row)) = reducer {
            reducer.add(row, y + 1 == region.y + region.height, picture_row);
        }
    }
}

#[inline(always)]
fn interleave<T: Sample>(
    [first, second, third]: [&[T]; 3],
    out: &mut [T],
    convert: impl Fn([u16; 3]) -> [u16; 3],
) {
    for (pixel, ((&a, &b), &c)) in
        out.as_chunks_mut().0.iter_mut().zip(first.iter().zip(second).zip(third))
    {
        let [a, b, c] = convert([a.into(), b.into(), c.into()]);
        *pixel = [T::narrow(a), T::narrow(b), T::narrow(c)];
    }
}

/// The colour of a pixel with an `alpha`, on `background`.
#[inline(always)]
fn blend(color: [u16; 3], alpha: u32, background: [u16; 3], max: u32) -> [u16; 3] {
    let alpha = alpha.min(max);
    let mix = |own: u16, behind: u16| {
        ((u32::from(own) * alpha + u32::from(behind) * (max - alpha) + max / 2) / max) as u16
    };
    [mix(color[0], background[0]), mix(color[1], background[1]), mix(color[2], background[2])]
}

/// Lays RGBA on the surface's background.
#[inline(always)]
fn flatten<T: Sample>([red, green, blue, alpha]: [&[T]; 4], surface: &Surface, out: &mut [T]) {
    let background = surface.background.unwrap_or_default();
    // Known to the compiler for bytes, which spares their divisions.
    let max = if size_of::<T>() == 1 { 255 } else { (1 << surface.precision) - 1 };
    let colors = red.iter().zip(green).zip(blue);
    for (pixel, (((&r, &g), &b), &a)) in out.as_chunks_mut().0.iter_mut().zip(colors.zip(alpha)) {
        let [r, g, b] = blend([r.into(), g.into(), b.into()], a.into().into(), background, max);
        *pixel = [T::narrow(r), T::narrow(g), T::narrow(b)];
    }
}

/// JFIF's matrix for 8 bits, with its factors split so that nearly all of it is done in 16 bits.
#[inline(always)]
fn to_rgb([luma, blue, red]: [u16; 3]) -> [u16; 3] {
    let (luma, blue, red) = (luma as i16, blue as i16 - 128, red as i16 - 128);
    let scale = |value: i16, factor: i32| (((i32::from(2 * value) * factor) >> 16) as i16 + 1) >> 1;
    let green = ((i32::from(blue) * -22554 + i32::from(red) * 18734 + 32768) >> 16) as i16;
    let byte = |offset: i16| (luma + offset).clamp(0, 255) as u16;
    [byte(red + scale(red, 26345)), byte(green - red), byte(2 * blue + scale(blue, -14942))]
}

/// Any conversion. Components that are not there are empty.
fn convert<T: Sample>(
    rows: [&[T]; 4],
    surface: &Surface,
    matrix: &Matrix,
    out: &mut [T],
    channels: usize,
) {
    let ycck = (surface.ink == Ink::Ycck)
        .then(|| Matrix::new(Space::YCBCR, Space::Rgb, surface.precision));
    let max = (1u32 << surface.precision) - 1;
    for (x, pixel) in out.chunks_exact_mut(channels).enumerate() {
        let [a, b, c, fourth] = rows.map(|row| row.get(x).map_or(0, |&sample| sample.into()));
        let mut color = [a, b, c];
        if let Some(background) = surface.background {
            color = blend(color, fourth.into(), background, max);
        } else if surface.ink != Ink::None {
            let invert = |level: u16| (max as u16).saturating_sub(level);
            let mut inks =
                ycck.as_ref().map_or_else(|| color.map(invert), |ycck| ycck.apply(color));
            let mut white = u32::from(fourth);
            if surface.has_plain_inks {
                inks = inks.map(invert);
                white = invert(fourth).into();
            }
            color = inks.map(|ink| (white - (u32::from(ink) * white + max / 2) / max) as u16);
        }
        pixel
            .iter_mut()
            .zip(matrix.apply(color))
            .for_each(|(sample, value)| *sample = T::narrow(value));
    }
}

struct Plane<'a, T> {
    /// From the first column that is read to the end of the memory.
    samples: &'a [T],
    /// The columns that are read. Their ends are treated as edges.
    width: usize,
    channel: &'a Channel,
    /// Across and down.
    interpolated: (bool, bool),
    held_rows: u32,
}

impl<'a, T: Sample> Plane<'a, T> {
    fn new(
        memory: &'a [T],
        channel: &'a Channel,
        columns: &Range<u32>,
        interpolated: (bool, bool),
        held_mcu_rows: u32,
    ) -> Self {
        let held_rows = held_mcu_rows.saturating_mul(8 * channel.density[1].0);
        let (h, max_h) = channel.density[0];
        let first = (columns.start * h / max_h) as usize;
        let end = channel.size.0.min((columns.end * h).div_ceil(max_h)) as usize;
        Self {
            samples: &memory[(channel.offset + first * channel.step) / size_of::<T>()..],
            width: end - first,
            channel,
            interpolated,
            held_rows,
        }
    }

    /// From the start of row `y` to the end of the memory.
    #[inline(always)]
    fn row(&self, y: u32) -> &'a [T] {
        &self.samples[(y % self.held_rows) as usize * self.channel.pitch / size_of::<T>()..]
    }

    /// Sets `sums` to row `near`; or to three times that, and row `far`.
    #[inline(always)]
    fn blend_rows(&self, near: u32, far: Option<u32>, sums: &mut [u16]) {
        let (near, far, weight) =
            (self.row(near), self.row(far.unwrap_or(near)), u16::from(far.is_some()));
        let blend = |(sum, (&near, &far)): (&mut u16, (&T, &T))| {
            *sum = (1 + 2 * weight) * near.into() + weight * far.into()
        };
        match self.channel.step / size_of::<T>() {
            1 => sums.iter_mut().zip(near.iter().zip(far)).for_each(blend),
            step => sums.iter_mut().zip(near.iter().zip(far).step_by(step)).for_each(blend),
        }
    }

    /// The picture's row `y` over the columns that are read: where it lies, or else in `out`.
    /// An interpolated sample is 3/4 of the nearer and 1/4 of the further neighbour.
    #[inline(always)]
    fn upsample(&self, y: u32, sums: &mut Vec<u16>, out: &'a mut Vec<T>) -> &'a [T] {
        let [(h, max_h), (v, max_v)] = self.channel.density;
        let (width, height) = (self.width, self.channel.size.1);
        let (across, down) = self.interpolated;
        let near = if down {
            y / 2
        } else if v == max_v {
            y
        } else {
            y * v / max_v
        };
        if h == max_h && !down && self.channel.step == size_of::<T>() {
            return self.row(near);
        }
        // With one more at each end, which repeats the edge.
        sums.resize(width + 2, 0);
        let far = if y % 2 == 1 { (near + 1).min(height - 1) } else { near.saturating_sub(1) };
        self.blend_rows(near, down.then_some(far), &mut sums[1..=width]);
        (sums[0], sums[width + 1]) = (sums[1], sums[width]);

        if out.is_empty() {
            out.resize((width * max_h as usize).div_ceil(h as usize), T::zeroed());
        }
        let (rounding, shift) = if down { (1 + y as u16 % 2, 2) } else { (0, 0) };
        let plain = |sum: u16| T::narrow((sum + rounding) >> shift);
        if across {
            let ([even, odd], shift) = if down { ([8, 7], 4) } else { ([1, 2], 2) };
            let neighbours = sums.iter().zip(&sums[1..]).zip(&sums[2..]);
            for (pair, ((left, sum), right)) in out.as_chunks_mut().0.iter_mut().zip(neighbours) {
                *pair = [
                    T::narrow((3 * sum + left + even) >> shift),
                    T::narrow((3 * sum + right + odd) >> shift),
                ];
            }
        } else if h == max_h {
            out.iter_mut().zip(&sums[1..]).for_each(|(sample, &sum)| *sample = plain(sum));
        } else if 2 * h == max_h {
            out.as_chunks_mut()
                .0
                .iter_mut()
                .zip(&sums[1..])
                .for_each(|(pair, &sum)| *pair = [plain(sum); 2]);
        } else {
            (0..)
                .zip(&mut *out)
                .for_each(|(x, sample)| *sample = plain(sums[1 + (x * h / max_h) as usize]));
        }
        out
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_split_factors_give_what_the_matrix_gives() {
        let matrix = Matrix::new(Space::YCBCR, Space::Rgb, 8);
        for (luma, chroma) in [0, 77, 128, 255]
            .into_iter()
            .flat_map(|luma| (0..=u16::MAX).map(move |chroma| (luma, chroma)))
        {
            let color = [luma, chroma >> 8, chroma & 255];
            assert_eq!(to_rgb(color), matrix.apply(color), "{color:?}");
        }
    }
}
