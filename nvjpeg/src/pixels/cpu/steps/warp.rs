//! Affine maps, and patches.

use multiversion::multiversion;

use super::{Picture, Sample};
use crate::Result;
use crate::request::{Patching, Warping};

pub(super) fn warp<T: Sample>(
    picture: &Picture<T>,
    warping: &Warping,
    max: u16,
) -> Result<Picture<T>> {
    let mut warped = Picture::zeros(picture.size, picture.space)?;
    for (y, row) in (0..).zip(warped.rows_mut()) {
        match picture.space.channels() {
            1 => warp_row::<T, 1>(picture, warping, y, row, max),
            _ => warp_row::<T, 3>(picture, warping, y, row, max),
        }
    }
    Ok(warped)
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn warp_row<T: Sample, const CHANNELS: usize>(
    picture: &Picture<T>,
    warping: &Warping,
    y: u32,
    row: &mut [T],
    max: u16,
) {
    let (width, height) = picture.size;
    let halves = [width, height].map(|side| side as f32 / 2.0);
    let pixels = picture.samples.as_chunks::<CHANNELS>().0;
    let at = |x: f32, y: f32| {
        let is_inside = x >= 0.0 && x < width as f32 && y >= 0.0 && y < height as f32;
        is_inside.then(|| pixels[y as usize * width as usize + x as usize])
    };
    let fill: [u16; CHANNELS] =
        std::array::from_fn(|channel| warping.fill.unwrap_or_default()[channel]);
    let down = y as f32 + 0.5 - halves[1];
    for (x, pixel) in row.as_chunks_mut::<CHANNELS>().0.iter_mut().enumerate() {
        let across = x as f32 + 0.5 - halves[0];
        let mut source = [0.0; 2];
        for ((source, row), half) in source.iter_mut().zip(warping.rows).zip(halves) {
            *source = (down.mul_add(row[1], across * row[0]) + row[2] + 1.0) * half - 0.5;
        }
        let [x, y] = source;
        if !warping.is_bilinear {
            *pixel = at(x.round_ties_even(), y.round_ties_even()).unwrap_or(fill.map(T::narrow));
            continue;
        }
        let (left, top) = (x.floor(), y.floor());
        let mut sums = [0.0; CHANNELS];
        let mut cover = 0.0;
        for (right, below) in [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0)] {
            let Some(corner) = at(left + right, top + below) else { continue };
            let weight = (1.0 - (x - left - right).abs()) * (1.0 - (y - top - below).abs());
            cover += weight;
            for (sum, sample) in sums.iter_mut().zip(corner) {
                *sum += weight * f32::from(sample.into());
            }
        }
        for ((sample, sum), fill) in pixel.iter_mut().zip(sums).zip(fill.map(f32::from)) {
            let level = if warping.fill.is_some() { (sum - fill) * cover + fill } else { sum };
            *sample = T::narrow((level.round_ties_even() as u16).min(max));
        }
    }
}

pub(super) fn patch<T: Sample>(picture: &Picture<T>, patching: &Patching) -> Result<Picture<T>> {
    let mut patches = Picture::zeros(patching.size(picture.size), picture.space)?;
    let channels = picture.space.channels();
    for (number, row) in (0..).zip(patches.rows_mut()) {
        let (left, top) = patching.corner_of(number, picture.size.0);
        let lines = row.chunks_exact_mut(patching.side as usize * channels);
        for (line, y) in lines.zip((top..top + patching.side).cycle()) {
            line.copy_from_slice(&picture.row(y)[left as usize * channels..][..line.len()]);
        }
    }
    Ok(patches)
}
