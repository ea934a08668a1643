//! Changes of colour. `gpu/steps/colors.cuh` takes the same operations in the same order.

use super::{Picture, Sample};
use crate::Region;
use crate::request::{Adjustment, Balancing, Space};

fn float<T: Sample>(sample: T) -> f32 {
    f32::from(sample.into())
}

fn gray_of<T: Sample>(pixel: &[T]) -> u16 {
    match *pixel {
        [red, green, blue] => {
            (float(red) * 0.2989 + float(green) * 0.587 + float(blue) * 0.114) as u16
        }
        _ => pixel[0].into(),
    }
}

/// `sample`, at `factor` times its distance from `base`.
pub(super) fn blend(sample: u16, base: f32, factor: f32, max: u16) -> u16 {
    ((f32::from(sample) * factor + base * (1.0 - factor)) as u16).min(max)
}

fn turn_hue(pixel: [u16; 3], turns: f32, max: u16) -> [u16; 3] {
    let [red, green, blue] = pixel.map(f32::from);
    let highest = red.max(green).max(blue);
    let range = highest - red.min(green).min(blue);
    // In sixths of the wheel: where the strongest primary lies, and how far the colour leans from it.
    let (primary, lean) = if highest == red {
        (0.0, green - blue)
    } else if highest == green {
        (2.0, blue - red)
    } else {
        (4.0, red - green)
    };
    let hue = primary + lean / range.max(1.0) + 6.0 * turns;
    // torchvision goes through floats from 0 to 1, and back with this gain.
    let gain = (f32::from(max) + 0.999) / f32::from(max);
    [0.0, 2.0, 4.0].map(|own: f32| {
        let apart = (hue - own).abs();
        let distance = apart.min((apart - 6.0).abs());
        (((highest - range * (distance - 1.0).clamp(0.0, 1.0)) * gain) as u16).min(max)
    })
}

fn map_colors<T: Sample>(
    mut picture: Picture<T>,
    change: impl Fn([u16; 3]) -> [u16; 3],
) -> Picture<T> {
    debug_assert_eq!(picture.space, Space::Rgb);
    for pixel in picture.samples.as_chunks_mut::<3>().0 {
        *pixel = change(pixel.map(Into::into)).map(T::narrow);
    }
    picture
}

pub(super) fn adjust<T: Sample>(
    picture: Picture<T>,
    adjustment: Adjustment,
    max: u16,
) -> Picture<T> {
    match adjustment {
        Adjustment::Brightness(factor) => picture.map(|sample| blend(sample, 0.0, factor, max)),
        Adjustment::Saturation(factor) => map_colors(picture, |pixel| {
            let gray = gray_of(&pixel).into();
            pixel.map(|sample| blend(sample, gray, factor, max))
        }),
        Adjustment::Hue(turns) => map_colors(picture, |pixel| turn_hue(pixel, turns, max)),
        Adjustment::Gray => map_colors(picture, |pixel| [gray_of(&pixel); 3]),
        Adjustment::Solarize(threshold) => picture.map(|sample| {
            if u32::from(sample) >= threshold { max.saturating_sub(sample) } else { sample }
        }),
        Adjustment::Posterize(mask) => picture.map(|sample| sample & mask),
    }
}

pub(super) fn balance<T: Sample>(
    mut picture: Picture<T>,
    balancing: Balancing,
    max: u16,
) -> Picture<T> {
    let channels = picture.space.channels();
    if let Balancing::Contrast(factor) = balancing {
        let pixels = picture.samples.chunks_exact(channels);
        let count = pixels.len() as f64;
        let sum: u64 = pixels.map(|pixel| u64::from(gray_of(pixel))).sum();
        let mean = (sum as f64 / count) as f32;
        return picture.map(|sample| blend(sample, mean, factor, max));
    }
    for channel in 0..channels {
        let samples = &mut picture.samples[channel..];
        match balancing {
            Balancing::Equalize => equalize(samples, channels, max),
            _ => stretch(samples, channels, max),
        }
    }
    picture
}

/// Spreads every `stride`-th sample from 0 to `max`.
fn stretch<T: Sample>(samples: &mut [T], stride: usize, max: u16) {
    let own = || samples.iter().step_by(stride).map(|&sample| sample.into());
    let (low, high) = (own().fold(u16::MAX, u16::min), own().fold(0, u16::max));
    if low == high {
        return;
    }
    let unit = f32::from(high - low) * (1.0 / f32::from(max));
    for sample in samples.iter_mut().step_by(stride) {
        *sample = T::narrow((((float(*sample) - f32::from(low)) / unit) as u16).min(max));
    }
}

/// Flattens the histogram of every `stride`-th sample. It has 256 bins at any depth.
fn equalize<T: Sample>(samples: &mut [T], stride: usize, max: u16) {
    let precision = max.count_ones();
    let bin = |sample: T| ((u32::from(sample.into().min(max)) << 8) >> precision) as usize;
    let mut counts = [0u64; 256];
    samples.iter().step_by(stride).for_each(|&sample| counts[bin(sample)] += 1);
    let last = counts.iter().rposition(|&count| count > 0).unwrap_or(0);
    let step = counts[..last].iter().sum::<u64>() / 255;
    if step == 0 {
        return;
    }
    let mut below = step / 2;
    let levels = counts.map(|count| {
        let level = (below / step).min(255);
        below += count;
        T::narrow((level * u64::from(max) / 255) as u16)
    });
    samples.iter_mut().step_by(stride).for_each(|sample| *sample = levels[bin(*sample)]);
}

pub(super) fn erase<T: Sample>(
    mut picture: Picture<T>,
    region: Region,
    color: [u16; 3],
) -> Picture<T> {
    let channels = picture.space.channels();
    for y in region.y..region.y + region.height {
        let pixels = picture.row_mut(y).chunks_exact_mut(channels).skip(region.x as usize);
        for pixel in pixels.take(region.width as usize) {
            pixel.copy_from_slice(&color.map(T::narrow)[..channels]);
        }
    }
    picture
}
