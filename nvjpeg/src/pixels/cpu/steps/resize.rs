//! Resizing with Pillow's integer arithmetic: across and then down, rounded and clipped after each.
//!
//! Both passes add up whole lines of samples, which the compiler vectorises. For the pass across, a
//! band of rows is first turned, so that each column of it is such a line.

use std::array;

use super::weights::{WEIGHT_BITS, Weights};
use super::{Picture, Sample};
use crate::Result;
use crate::error::try_zeros;
use crate::request::{Resampling, Space};

/// The rows of a band.
const BAND: usize = 8;
/// The samples that the pass down makes at a time.
const STRIDE: usize = 32;

pub(super) fn resize<T: Sample>(
    picture: &Picture<T>,
    resampling: &Resampling,
    max: u16,
) -> Result<Picture<T>> {
    let [across, down] = &resampling.axes;
    let needed = resampling.input_region();
    let channels = picture.space.channels();
    let left = (needed.x - picture.corner.0) as usize * channels;
    let top = needed.y - picture.corner.1;
    let row_len = needed.width as usize * channels;
    let row = |y: u32| &picture.row(top + y.min(needed.height - 1))[left..][..row_len];

    let weights = Weights::new(across, needed.x)?;
    let pitch = halfway_pitch(resampling, picture.space);
    let mut halfway = try_zeros(pitch * (needed.height as usize).next_multiple_of(BAND))?;
    let mut columns = try_zeros(row_len)?;
    let mut filtered = try_zeros(pitch)?;
    for (first, band) in (0..).step_by(BAND).zip(halfway.chunks_exact_mut(BAND * pitch)) {
        rows_to_columns(array::from_fn(|y| row(first + y as u32)), &mut columns);
        filter_across(&columns, channels, &weights, max, &mut filtered);
        columns_to_rows(&filtered, band);
    }

    let mut resized = Picture::zeros(resampling.size(), picture.space)?;
    filter_down(&halfway, pitch, &Weights::new(down, needed.y)?, max, &mut resized);
    Ok(resized)
}

fn halfway_pitch(resampling: &Resampling, space: Space) -> usize {
    (resampling.size().0 as usize * space.channels()).next_multiple_of(STRIDE)
}

/// What [`resize`] allocates besides its result, were the samples bytes.
pub(super) fn working_samples(resampling: &Resampling, space: Space) -> u64 {
    let needed = resampling.input_region();
    let halfway_rows = u64::from(needed.height) + 2 * BAND as u64;
    let columns = u64::from(needed.width) * (BAND * space.channels()) as u64;
    let weights: u64 = resampling.axes.iter().map(Weights::bytes).sum();
    halfway_rows * halfway_pitch(resampling, space) as u64 + columns + weights
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn rows_to_columns<T: Sample>(rows: [&[T]; BAND], columns: &mut [[T; BAND]]) {
    let len = columns.len();
    let [a, b, c, d, e, f, g, h] = rows;
    let (a, b, c, d) = (&a[..len], &b[..len], &c[..len], &d[..len]);
    let (e, f, g, h) = (&e[..len], &f[..len], &g[..len], &h[..len]);
    for x in 0..len {
        columns[x] = [a[x], b[x], c[x], d[x], e[x], f[x], g[x], h[x]];
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn columns_to_rows<T: Sample>(columns: &[[T; BAND]], rows: &mut [T]) {
    for (y, row) in (0..BAND).zip(rows.chunks_exact_mut(columns.len())) {
        row.iter_mut().zip(columns).for_each(|(sample, column)| *sample = column[y]);
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn filter_across<T: Sample>(
    columns: &[[T; BAND]],
    channels: usize,
    weights: &Weights,
    max: u16,
    out: &mut [[T; BAND]],
) {
    let (columns, out) = (columns.as_flattened(), out.as_flattened_mut());
    match channels {
        1 => filter_columns::<T, BAND>(columns, weights, max, out),
        2 => filter_columns::<T, { 2 * BAND }>(columns, weights, max, out),
        3 => filter_columns::<T, { 3 * BAND }>(columns, weights, max, out),
        _ => filter_columns::<T, { 4 * BAND }>(columns, weights, max, out),
    }
}

/// A column of pixels has `LEN` samples.
#[inline(always)]
fn filter_columns<T: Sample, const LEN: usize>(
    columns: &[T],
    weights: &Weights,
    max: u16,
    out: &mut [T],
) {
    let columns = columns.as_chunks::<LEN>().0;
    for ((first, weights), out) in weights.iter().zip(out.as_chunks_mut().0) {
        *out = weighted_sum(columns[first..].iter(), weights, max);
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn filter_down<T: Sample>(
    halfway: &[T],
    pitch: usize,
    weights: &Weights,
    max: u16,
    resized: &mut Picture<T>,
) {
    let strides = halfway.as_chunks::<STRIDE>().0;
    let per_row = pitch / STRIDE;
    for ((first, weights), row) in weights.iter().zip(resized.rows_mut()) {
        for (x, out) in row.chunks_mut(STRIDE).enumerate() {
            let lines = (first..).map(|y| &strides[y * per_row + x]);
            let sum = weighted_sum(lines, weights, max);
            match out.as_chunks_mut() {
                ([whole], _) => *whole = sum,
                (_, rest) => rest.copy_from_slice(&sum[..rest.len()]),
            }
        }
    }
}

/// Sums of bytes fit 32 bits, and those of deeper samples take 64.
#[inline(always)]
fn weighted_sum<'a, T: Sample, const LEN: usize>(
    lines: impl Iterator<Item = &'a [T; LEN]>,
    weights: &[i32],
    max: u16,
) -> [T; LEN] {
    macro_rules! sum_as {
        ($sum:ty) => {{
            let mut sums = [1 << (WEIGHT_BITS - 1); LEN];
            for (&weight, line) in weights.iter().zip(lines) {
                // Without this, the compiler vectorises over the taps, which is four times as slow.
                std::hint::black_box(());
                for index in 0..LEN {
                    sums[index] += <$sum>::from(line[index].into()) * <$sum>::from(weight);
                }
            }
            let mut out = [T::zeroed(); LEN];
            for index in 0..LEN {
                let sum: $sum = sums[index];
                out[index] = T::narrow((sum >> WEIGHT_BITS).max(0).min(max.into()) as u16);
            }
            out
        }};
    }
    if size_of::<T>() == 1 { sum_as!(i32) } else { sum_as!(i64) }
}
