//! Writes a finished picture in an image's format and sample type.

use half::{bf16, f16};

use super::{Picture, Sample};
use crate::pixels::color::Matrix;
use crate::request::{Erasure, Space, Tone};
use crate::{ImageViewMut, Layout, PixelFormat, SampleType};

/// Whether the rows of a picture in `space` are the rows of an image with `layout`.
pub(super) fn is_laid_out<T: Sample>(space: Space, layout: &Layout) -> bool {
    matches!(
        (space, layout.format()),
        (Space::Rgb, PixelFormat::Rgb)
            | (Space::Gray, PixelFormat::Gray)
            | (Space::Components(_), _)
    ) && !layout.sample_type().is_float()
        && layout.sample_type().size() == size_of::<T>()
}

/// A gray picture serves for RGB too. Otherwise the spaces may differ only in three channels.
pub(super) fn store<T: Sample>(
    picture: Picture<T>,
    tone: &Tone,
    is_signed: bool,
    image: &mut ImageViewMut<'_>,
) {
    store_samples(picture, tone, is_signed, image);
    if let Some(erasure) = &tone.erasure {
        erase(erasure, image);
    }
}

/// `image` is a tensor's, with one channel or three.
fn erase(Erasure { region, blank }: &Erasure, image: &mut ImageViewMut<'_>) {
    let layout = image.layout().clone();
    let size = layout.sample_type().size();
    for (channel, &(plane, first, step)) in layout.format().arrangement().iter().enumerate() {
        for y in region.y..region.y + region.height {
            let row = image.row_mut(plane, y as usize);
            for x in region.x..region.x + region.width {
                let element = &mut row[(first + x as usize * step) * size..][..size];
                let value = blank.at(x, y, channel);
                match layout.sample_type() {
                    SampleType::U8 => element[0] = value as u8,
                    SampleType::U16 => element.copy_from_slice(&(value as u16).to_ne_bytes()),
                    SampleType::F16 => element.copy_from_slice(&f16::from_f32(value).to_ne_bytes()),
                    SampleType::Bf16 => {
                        element.copy_from_slice(&bf16::from_f32(value).to_ne_bytes())
                    }
                    SampleType::F32 => element.copy_from_slice(&value.to_ne_bytes()),
                }
            }
        }
    }
}

fn store_samples<T: Sample>(
    mut picture: Picture<T>,
    tone: &Tone,
    is_signed: bool,
    image: &mut ImageViewMut<'_>,
) {
    let layout = image.layout().clone();
    if is_laid_out::<T>(picture.space, &layout) {
        for (y, row) in picture.rows_mut().enumerate() {
            image.row_mut(0, y).copy_from_slice(bytemuck::cast_slice(row));
        }
        return;
    }
    if picture.space != Space::Gray && picture.space != Space::of(&layout) {
        let matrix = Matrix::new(picture.space, Space::of(&layout), layout.precision());
        for pixel in picture.samples.as_chunks_mut().0 {
            *pixel = matrix.apply(pixel.map(Into::into)).map(T::narrow);
        }
    }

    let (channels, size) = (picture.space.channels(), layout.sample_type().size());
    let mut values = Vec::new();
    for (channel, &(plane, first, step)) in layout.format().arrangement().iter().enumerate() {
        let (across, down) = layout.format().ratios(channel);
        let (width, from) = (layout.width().div_ceil(across), channel.min(channels - 1));
        let number =
            |value: u16| if is_signed { f32::from(value as i16) } else { f32::from(value) };
        let float = |value| number(value) * tone.gain[channel.min(2)] + tone.bias[channel.min(2)];
        for y in 0..layout.height().div_ceil(down) {
            values.clear();
            if channel == 3 && channels < 4 {
                values.resize(width as usize, u16::MAX >> (16 - layout.precision()));
            } else if (across, down) == (1, 1) {
                let row = &picture.samples[y as usize * picture.row_len()..][..picture.row_len()];
                values.extend(row.chunks_exact(channels).map(|pixel| pixel[from].into()));
            } else {
                values
                    .extend((0..width).map(|x| {
                        picture.mean(from, (x * across, y * down), (across, down), x % 2)
                    }));
            }
            if is_signed && size_of::<T>() == 1 {
                values.iter_mut().for_each(|value| *value = i16::from(*value as i8) as u16);
            }
            let row = &mut image.row_mut(plane, y as usize)[first * size..];
            match layout.sample_type() {
                SampleType::U8 => scatter(&values, row, step, |value| [value as u8]),
                SampleType::U16 => scatter(&values, row, step, u16::to_ne_bytes),
                SampleType::F16 => {
                    scatter(&values, row, step, |value| f16::from_f32(float(value)).to_ne_bytes())
                }
                SampleType::Bf16 => {
                    scatter(&values, row, step, |value| bf16::from_f32(float(value)).to_ne_bytes())
                }
                SampleType::F32 => scatter(&values, row, step, |value| float(value).to_ne_bytes()),
            }
        }
    }
}

fn scatter<const SIZE: usize>(
    values: &[u16],
    row: &mut [u8],
    step: usize,
    encode: impl Fn(u16) -> [u8; SIZE],
) {
    for (sample, &value) in row.as_chunks_mut().0.iter_mut().step_by(step).zip(values) {
        *sample = encode(value);
    }
}
