//! Blurring and sharpening.

use std::borrow::Cow;

use super::adjust::blend;
use super::{Picture, Sample};
use crate::Result;
use crate::request::{BLUR_BITS, Blurring, Border};

pub(super) fn blur<T: Sample>(picture: &Picture<T>, blurring: &Blurring) -> Result<Picture<T>> {
    let mut blurred = Picture::zeros(picture.size, picture.space)?;
    let (width, height) = picture.size;
    let channels = picture.space.channels();
    let radius = blurring.weights.len() as i32 - 1;
    let reflected = |position, side| Border::Reflect.source_of(position, side).unwrap_or(0);
    let mut sums = vec![0; picture.row_len()];
    let mut extended = Vec::new();
    for (y, row) in (0..).zip(blurred.rows_mut()) {
        if !blurring.is_down {
            let own = picture.row(y as u32);
            let pixel = |x| &own[reflected(x, width) as usize * channels..][..channels];
            extended.clear();
            extended.extend((-radius..0).flat_map(pixel));
            extended.extend_from_slice(own);
            extended.extend((0..radius).flat_map(|x| pixel(width as i32 + x)));
        }
        sums.fill(1u32 << (BLUR_BITS - 1));
        for tap in -radius..=radius {
            let weight = u32::from(blurring.weights[tap.unsigned_abs() as usize]);
            let line = match blurring.is_down {
                true => picture.row(reflected(y + tap, height)),
                false => &extended[(radius + tap) as usize * channels..],
            };
            for (sum, &sample) in sums.iter_mut().zip(line) {
                *sum += weight * u32::from(sample.into());
            }
        }
        for (sample, sum) in row.iter_mut().zip(&sums) {
            *sample = T::narrow((sum >> BLUR_BITS) as u16);
        }
    }
    Ok(blurred)
}

/// The outermost pixels stay as they are.
pub(super) fn sharpen<T: Sample>(
    picture: &Picture<T>,
    factor: f32,
    max: u16,
) -> Result<Picture<T>> {
    let mut sharpened = Picture::own(Cow::Borrowed(picture))?;
    let channels = picture.space.channels();
    for y in 1..picture.size.1 - 1 {
        let rows = [y - 1, y, y + 1].map(|y| picture.row(y));
        let row = sharpened.row_mut(y);
        for at in channels..row.len() - channels {
            let three =
                |row: &[T]| [at - channels, at, at + channels].map(|at| u32::from(row[at].into()));
            let square = rows.map(three);
            // The middle counts five times.
            let smoothed = (square.as_flattened().iter().sum::<u32>() + 4 * square[1][1] + 6) / 13;
            row[at] = T::narrow(blend(square[1][1] as u16, smoothed as f32, factor, max));
        }
    }
    Ok(sharpened)
}
